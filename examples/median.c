/*
 * The median NDVI of many dates, whose files are paired and dated by their names:
 *
 *     median 'dates/2019*_red.tif' 'dates/2019*_nir.tif' OUT.tif
 */
#include <stdio.h>
#include <tilealg/tilealg.h>

int main(int argc, char **argv)
{
    if (argc != 4) {
        fprintf(stderr, "usage: median 'RED GLOB' 'NIR GLOB' OUT.tif\n");
        return 2;
    }
    ta_flow *flow;
    ta_error err;
    ta_status status = ta_flow_new(NULL, &flow, &err);
    if (status == TA_OK) {
        ta_scene_list *scenes = ta_scene_list_new(flow);
        ta_scene_list_add_globs(scenes, (ta_glob[]){{"red", argv[1]}, {"nir", argv[2]}}, 2);
        const ta_series *ndvi = ta_scene_list_compile(scenes, "ndvi", NULL);
        const ta_reducer median = {.reduction = TA_REDUCE_MEDIAN};
        ta_layer *result = ta_series_composite(ndvi, &median, 1, NULL, ta_cell_type_of(TA_FLOAT32), NULL);
        ta_geotiff_write(result, argv[3], NULL);
        status = ta_flow_run(flow, &err);
        ta_flow_free(flow);
    }
    if (status != TA_OK)
        fprintf(stderr, "median: %s\n", err.message);
    return status != TA_OK;
}

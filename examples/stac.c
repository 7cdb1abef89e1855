/*
 * A summer's median NDVI, straight from a STAC API. Only the blocks under the area are fetched:
 *
 *     stac https://HOST/v1 OUT.tif
 */
#include <stdio.h>
#include <tilealg/tilealg.h>

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: stac URL OUT.tif\n");
        return 2;
    }
    ta_flow *flow;
    ta_error err;
    ta_status status = ta_flow_new(TA_OPTIONS(ta_flow_options, .network = true), &flow, &err);
    if (status == TA_OK) {
        const char *collection = "sentinel-2-c1-l2a";
        const ta_grid_options area = {sizeof area, .bounds = {5.1, 50.8, 5.4, 51.0},
                                      .bounds_crs = ta_crs_from_epsg(flow, 4326)};
        ta_scene_list *scenes = ta_scene_list_new(flow);
        ta_scene_list_add_stac(scenes, argv[1],
                               TA_OPTIONS(ta_stac_options, .collections = &collection, .collection_count = 1,
                                          .first = {2024, 6, 1}, .last = {2024, 8, 31},
                                          .bounds = area.bounds));
        const ta_series *ndvi = ta_scene_list_compile(
            scenes, "ndvi",
            TA_OPTIONS(ta_series_options, .where = "cloud < 40", .mask = "clear", .grid = &area));
        const ta_reducer median = {.reduction = TA_REDUCE_MEDIAN};
        ta_layer *result = ta_series_composite(ndvi, &median, 1, NULL, ta_cell_type_of(TA_FLOAT32), NULL);
        ta_geotiff_write(result, argv[2], NULL);
        status = ta_flow_run(flow, &err);
        ta_flow_free(flow);
    }
    if (status != TA_OK)
        fprintf(stderr, "stac: %s\n", err.message);
    return status != TA_OK;
}

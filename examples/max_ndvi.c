/*
 * The greatest NDVI of each cell over several dates, which sees past clouds and gaps:
 *
 *     max_ndvi RED1.tif NIR1.tif RED2.tif NIR2.tif ... OUT.tif
 *
 * It is GeoTrellis's pipeline: map to NDVI, union the dates, reduce by key with a local maximum.
 */
#include <stdio.h>
#include <stdlib.h>
#include <tilealg/tilealg.h>

TA_FORMULA_DOUBLE(ndvi, (red, nir), (nir - red) / (nir + red))

static ta_status ndvi_tile(const ta_tile *tile, const ta_place *at, void *user, ta_tile **out, ta_error *err)
{
    return ndvi(tile, 0, 1, NULL, ta_cell_type_of(TA_FLOAT32), NULL, out, err);
}

/* TA_MAX_VALID skips NoData. TA_MAX would lose every cell that is missing on any date. */
static ta_status greater(const ta_tile *so_far, const ta_tile *next, const ta_place *at, void *user,
                         ta_tile **out, ta_error *err)
{
    return ta_local(so_far, TA_MAX_VALID, next, ta_cell_type_of(TA_FLOAT32), NULL, out, err);
}

static ta_status composite(ta_flow *flow, char **inputs, int date_count, const char *output, ta_error *err)
{
    ta_layer **dates = calloc((size_t)date_count, sizeof(ta_layer *));
    if (!dates)
        return ta_fail(err, TA_ERR_MEMORY, "out of memory");
    /* Mapping before the union lets the dates differ in cell type, marker and scaling. */
    for (int date = 0; date < date_count; date++, inputs += 2) {
        ta_layer *red = ta_layer_select_band(ta_geotiff_read(flow, inputs[0], NULL), 0);
        ta_layer *nir = ta_layer_select_band(ta_geotiff_read(flow, inputs[1], NULL), 0);
        ta_layer *both = ta_layer_stack((ta_layer *[]){red, nir}, 2);
        dates[date] = ta_layer_map(both, ndvi_tile, NULL, ta_cell_type_of(TA_FLOAT32));
    }
    ta_geotiff_write(ta_layer_reduce_by_key(ta_layer_union(dates, date_count), greater, NULL), output, NULL);
    free(dates);
    return ta_flow_run(flow, err);
}

int main(int argc, char **argv)
{
    if (argc < 4 || argc % 2 != 0) {
        fprintf(stderr, "usage: max_ndvi RED.tif NIR.tif [RED.tif NIR.tif]... OUT.tif\n");
        return 2;
    }
    ta_flow *flow;
    ta_error err;
    ta_status status = ta_flow_new(NULL, &flow, &err);
    if (status == TA_OK) {
        status = composite(flow, argv + 1, (argc - 2) / 2, argv[argc - 1], &err);
        ta_flow_free(flow);
    }
    if (status != TA_OK)
        fprintf(stderr, "max_ndvi: %s\n", err.message);
    return status != TA_OK;
}

/* NDVI from two GeoTIFFs. Build: cc -O2 ndvi.c $(pkg-config --cflags --libs tilealg) -lm -o ndvi */
#include <stdio.h>
#include <tilealg/tilealg.h>

static double ndvi(double red, double nir, void *user)
{
    return (nir - red) / (nir + red);
}

static ta_status ndvi_tile(const ta_tile *tile, const ta_place *at, void *user, ta_tile **out, ta_error *err)
{
    return ta_combine_double(tile, 0, 1, ndvi, NULL, ta_cell_type_of(TA_FLOAT32), NULL, out, err);
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fprintf(stderr, "usage: ndvi RED.tif NIR.tif OUT.tif\n");
        return 2;
    }
    ta_flow *flow;
    ta_error err;
    ta_status status = ta_flow_new(NULL, &flow, &err);
    if (status == TA_OK) {
        ta_layer *red = ta_layer_select_band(ta_geotiff_read(flow, argv[1], NULL), 0);
        ta_layer *nir = ta_layer_select_band(ta_geotiff_read(flow, argv[2], NULL), 0);
        ta_layer *both = ta_layer_stack((ta_layer *[]){red, nir}, 2);
        ta_geotiff_write(ta_layer_map(both, ndvi_tile, NULL, ta_cell_type_of(TA_FLOAT32)), argv[3], NULL);
        status = ta_flow_run(flow, &err); /* reports the first error of any step above */
        ta_flow_free(flow);
    }
    if (status != TA_OK)
        fprintf(stderr, "ndvi: %s\n", err.message);
    return status != TA_OK;
}

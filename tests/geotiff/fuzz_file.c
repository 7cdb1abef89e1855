/* Any bytes are read as a GeoTIFF, or refused with a message: tags, keys, blocks and masks. */
#include <stdlib.h>

#include <tilealg/geotiff.h>

#include "crs/crs.h"

static void check(ta_status status, const ta_error *err)
{
    if (status != TA_OK && (err->status != status || !err->message[0]))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ta_flow *flow;
    ta_error err = {0};
    if (size == 0 || ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 1, .memory = 1 << 24), &flow, &err))
        return 0;
    ta_layer *layer = ta_geotiff_read_from(flow, TA_OPTIONS(ta_geotiff_input, .length = size, .bytes = data),
                                           TA_OPTIONS(ta_geotiff_read_options, .overview = size % 8 == 7));
    const ta_grid *grid = ta_layer_grid(layer);
    /* Only user-defined keys, since PROJ's database would take most of the time. */
    ta_crs_geometry geometry;
    if (grid && grid->crs && ta_crs_definition_of(grid->crs)->code == 0 && size % 4 == 0)
        check(grid->crs->ops->get_geometry(grid->crs, &geometry, &err), &err);
    if (grid && (grid->cols > 999 || grid->rows > 999))
        layer = ta_layer_crop(layer, (ta_window){grid->cols - 1, 0, 1, 1});
    ta_tile *raster = NULL;
    ta_layer_stitch(layer, &raster);
    check(ta_flow_run(flow, &err), &err);
    ta_tile_release(raster);
    ta_flow_free(flow);
    return 0;
}

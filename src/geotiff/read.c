/* The calls that open a GeoTIFF and no other format. */
#include <tilealg/geotiff.h>

#include <string.h>

#include "flow/flow.h"
#include "geotiff/image.h"

static ta_status refuse(const ta_opening *opening, const unsigned char *start, ta_description *out,
                        ta_error *err)
{
    (void)start, (void)out;
    return TA_FAIL(err, TA_ERR_FORMAT, "it is %snot a TIFF file", opening->header->size ? "" : "empty, so ");
}

static ta_layer *read_from(ta_flow *flow, const ta_geotiff_input *input, const ta_geotiff_read_options *given)
{
    static const ta_driver *const drivers[] = {&ta_geotiff_driver, NULL};
    ta_error err;
    ta_geotiff_read_options own;
    if (!ta_flow_accept(flow, TA_READ_SIZED(ta_geotiff_read_options, &own, given, &err), &err))
        return NULL;
    const ta_raster_options options = {.size = sizeof options,
                                       .nodata = own.nodata,
                                       .raw = own.raw,
                                       .image = own.image,
                                       .overview = own.overview,
                                       .length = input->length,
                                       .bytes = input->bytes,
                                       .read = input->read,
                                       .user = input->user};
    return ta_raster_layer(flow, input->name, &options,
                           &(ta_formats){drivers, .describe_other = refuse, .takes_urls = false});
}

static bool can_read(ta_flow *flow, const void *source)
{
    if (!source)
        ta_flow_fail(flow, TA_ERR_ARGUMENT, "the GeoTIFF to read is NULL");
    return source && ta_flow_ok(flow);
}

ta_layer *ta_geotiff_read(ta_flow *flow, const char *path, const ta_geotiff_read_options *options)
{
    return can_read(flow, path) ? read_from(flow, &(ta_geotiff_input){.name = path}, options) : NULL;
}

ta_layer *ta_geotiff_read_from(ta_flow *flow, const ta_geotiff_input *input,
                               const ta_geotiff_read_options *options)
{
    ta_error err;
    ta_geotiff_input own;
    if (!can_read(flow, input) ||
        !ta_flow_accept(flow, TA_READ_SIZED(ta_geotiff_input, &own, input, &err), &err))
        return NULL;
    if (!own.bytes == !own.read)
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "ta_geotiff_input needs either `bytes` or `read`");
    own.name = own.name ? own.name : "the unnamed GeoTIFF";
    return read_from(flow, &own, options);
}

ta_status ta_geotiff_get_info(const ta_layer *layer, ta_geotiff_info *out, ta_error *err)
{
    TA_REQUIRE(layer, err);
    TA_REQUIRE(out, err);
    const ta_raster *raster = ta_layer_raster(layer);
    if (!raster || raster->image->driver != &ta_geotiff_driver)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "the layer doesn't come straight from a GeoTIFF");
    const ta_raster_info *known = &raster->info;
    const ta_geotiff_info info = {.size = sizeof info,
                                  .codec = known->codec,
                                  .predictor = known->predictor,
                                  .bits = known->bits,
                                  .block_cols = known->block_cols,
                                  .block_rows = known->block_rows,
                                  .tiled = known->tiled,
                                  .planar = known->planar,
                                  .bigtiff = strcmp(known->format, "BigTIFF") == 0,
                                  .cog = known->cog,
                                  .image_count = known->image_count,
                                  .overview_count = known->overview_count,
                                  .validity = known->validity,
                                  .metadata_count = known->metadata_count,
                                  .metadata = known->metadata};
    return ta_write_sized(out, &info, sizeof *out, "ta_geotiff_info", err);
}

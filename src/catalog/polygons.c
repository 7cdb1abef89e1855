#include "catalog/polygons.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "catalog/source.h"
#include "io/url.h"
#include "layer/layer.h"
#include "open/open.h"
#include "vector/burn.h"
#include "vector/open.h"

static bool ends_in(const char *path, const char *ending)
{
    const size_t length = strlen(path), own = strlen(ending);
    return length > own && ta_same_word(path + length - own, ending);
}

bool ta_source_is_vector(ta_flow *flow, const char *source)
{
    static const char *const endings[] = {".geojson", ".geojsonl", ".geojsons", ".json", ".shp",     ".shz",
                                          ".shp.zip", ".fgb",      ".kml",      ".kmz",  ".gml",     ".gdb",
                                          ".gdb.zip", ".sqlite",   ".tab",      ".mif",  ".parquet", ".dxf"};
    char *path = ta_flow_ok(flow) && source ? ta_flow_copy_text(flow, source) : NULL;
    if (!path)
        return false;
    ta_cut_selectors(path);
    const ta_url_text own = ta_url_path(path);
    for (size_t i = 0; i < TA_COUNT_OF(endings); i++)
        if (ends_in(own.text, endings[i]))
            return true;
    if (!ends_in(own.text, ".gpkg"))
        return false;
    /* One with several rasters asks for a choice. */
    const ta_status status =
        ta_try_opening(flow, path, TA_OPTIONS(ta_raster_options, .raw = true), &(ta_error){0});
    return status != TA_OK && status != TA_ERR_ARGUMENT;
}

/* A lone word is a field or, failing that, a layer. */
static ta_status load(ta_flow *flow, const char *path, ta_features_options *options, const char **field,
                      ta_features **out, ta_error *err)
{
    const ta_status status = ta_load_features(flow, path, options, out, err);
    if (!*field || options->layer)
        return status;
    if (status == TA_OK && ta_features_field(*out, *field, &(const ta_field *){NULL}, NULL) == TA_OK)
        return TA_OK;
    options->layer = *field;
    if (ta_load_features(flow, path, options, out, &(ta_error){0}) != TA_OK)
        return status;
    *field = NULL;
    return TA_OK;
}

ta_named_input ta_open_polygons(ta_flow *flow, const ta_asset *asset, ta_input_override given,
                                const ta_crs *usual_crs)
{
    ta_named_input input = {asset->name, .source = ta_flow_copy_text(flow, ta_url_shown(asset->source).text)};
    char *path = ta_flow_copy_text(flow, asset->source);
    if (!path)
        return input;
    const ta_selectors words = ta_cut_selectors(path);
    const char *field = words.band, *nodata = given.nodata ? given.nodata : asset->nodata;
    ta_features_options options = {sizeof options, TA_GEOMETRY_POLYGONS,
                                   words.variable != words.band ? words.variable : NULL,
                                   .crs = given.crs ? given.crs : asset->crs, .fallback_crs = usual_crs};
    ta_features *features = NULL;
    ta_error err;
    if (!ta_flow_accept(flow, load(flow, path, &options, &field, &features, &err), &err) || !features)
        return input;
    const bool nodata_outside = nodata && !ta_same_word(nodata, "none");
    input.layer = input.file = ta_layer_burn_later(
        flow, features, TA_OPTIONS(ta_burn_options, .field = field, .nodata_outside = nodata_outside));
    input.path = path;
    input.features = features;
    return input;
}

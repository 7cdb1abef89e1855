/* Features from a file or URL: GeoJSON here, and other formats through the plug-in. */
#include "vector/open.h"

#include <unistd.h>

#include "crs/crs.h"
#include "io/url.h"
#include "open/loader.h"
#include "raster/inputs.h"
#include "raster/network.h"
#include "vector/fit.h"
#include "vector/geojson.h"

/* Cuts a layer's name off `source`, unless all of it names a file. */
static const char *split_layer(char *source)
{
    const char *found = ta_is_url(source) ? ta_url_band(source) : strrchr(source, ':');
    if (!found || strchr(found, '/') || access(source, F_OK) == 0)
        return NULL;
    source[found - source] = '\0';
    return found + 1;
}

static ta_status read_by_plugin(ta_builder *builder, ta_input *input, const char *path, const char *layer,
                                ta_error *err)
{
    const ta_feature_sink sink = {builder,
                                  ta_builder_add_vertex,
                                  ta_builder_end_ring,
                                  ta_builder_set_field,
                                  ta_builder_end_feature,
                                  ta_builder_name_crs};
    ta_loaded_plugin plugin;
    ta_plugin_input *given;
    ta_error why;
    if (ta_load_plugin(builder->flow, &plugin, &why) != TA_OK)
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "it is not GeoJSON; if it is another vector format, %s",
                       why.message);
    TA_TRY(ta_plugin_input_new(builder->flow, input, path, &given, err));
    TA_TRY(plugin.calls->read_features(plugin.session, &given->source, layer, &sink, err));
    return ta_plugin_input_was_read(given, err);
}

static ta_status read_file(ta_builder *builder, const char *source, const char *layer, bool *is_json,
                           ta_error *err)
{
    ta_flow *flow = builder->flow;
    ta_input *input;
    const bool is_url = ta_is_url(source);
    const bool is_whole = !is_url && (ta_is_folder(source) || ta_is_gdal_path(source));
    TA_TRY(is_url     ? ta_open_url(flow, source, &input, err)
           : is_whole ? ta_open_given(flow, source, &(ta_raster_options){.bytes = ""}, &input, err)
                      : ta_open_path(flow, source, &input, err));
    if (!is_whole && input->medium.size == 0)
        return TA_FAIL(err, TA_ERR_FORMAT, "it is empty");
    TA_TRY(ta_read_geojson(&input->medium, builder, is_json, err));
    if (*is_json && layer)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "GeoJSON has no layers, and so none named \"%s\"", layer);
    return *is_json ? TA_OK : read_by_plugin(builder, input, is_url ? NULL : source, layer, err);
}

static ta_status find_crs(ta_flow *flow, const char *text, bool is_json, const ta_crs **out, ta_error *err)
{
    const char *last = text ? strpbrk(text, "[{") ? NULL : strstr(text, "CRS84") : NULL;
    if ((is_json && !text) || (last && strcmp(last, "CRS84") == 0))
        return ta_crs_define(flow, &(ta_crs_definition){TA_EPSG_WGS84, .geographic = true}, NULL, out, err);
    return ta_add_context(err, text ? ta_crs_parse(flow, text, out, err) : TA_OK,
                          "its CRS is not understood, so give it with --input-crs");
}

static ta_status load(ta_builder *builder, char *source, const ta_features_options *options, const char *name,
                      ta_features **out, ta_error *err)
{
    bool is_json;
    builder->columns.wanted = options->fields;
    const char *layer = options->layer ? options->layer : split_layer(source);
    TA_TRY(read_file(builder, source, layer, &is_json, err));
    const ta_crs *crs = options->crs;
    TA_TRY(crs ? TA_OK : find_crs(builder->flow, builder->crs_text, is_json, &crs, err));
    TA_TRY(ta_builder_finish(builder, name, options->kind, out, err));
    const bool falls_back =
        !options->crs && options->fallback_crs && (!crs || !ta_is_possible((*out)->info.bounds, crs));
    (*out)->info.crs = falls_back ? options->fallback_crs : crs;
    (*out)->is_from_file = true;
    (*out)->crs_is_implied = is_json && !options->crs && !falls_back && !builder->crs_text;
    return TA_OK;
}

ta_status ta_load_features(ta_flow *flow, const char *source, const ta_features_options *options,
                           ta_features **out, ta_error *err)
{
    char *copy = ta_flow_copy_text(flow, source);
    TA_KEPT(copy, err);
    const ta_url_text name = ta_url_shown(source);
    ta_builder builder = ta_builder_start(flow);
    ta_features *features = NULL;
    const ta_status status = load(&builder, copy, options, name.text, &features, err);
    ta_builder_free(&builder);
    *out = status == TA_OK ? features : *out;
    /* Failures of the network name the URL themselves. */
    if (status == TA_OK || (ta_is_url(copy) && strstr(err->message, ta_url_shown(copy).text)))
        return status;
    return ta_add_context(err, status, "%s", name.text);
}

const ta_features *ta_features_open(ta_flow *flow, const char *source, const ta_features_options *options)
{
    ta_error err;
    ta_features_options own;
    if (!ta_flow_ok(flow) ||
        !ta_flow_accept(flow, TA_READ_SIZED(ta_features_options, &own, options, &err), &err))
        return NULL;
    if (!source)
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "the name of the vector file to open is NULL");
    ta_features *features = NULL;
    ta_flow_accept(flow, ta_load_features(flow, source, &own, &features, &err), &err);
    return features;
}

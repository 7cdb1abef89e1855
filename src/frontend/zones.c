/* Whether zones are polygons or a raster. */
#include <string.h>

#include "base/text.h"
#include "catalog/polygons.h"
#include "flow/flow.h"
#include "frontend/frontend.h"

/* One that a URL's query or a layer's name may follow. */
static bool has_ending(const char *source, const char *const *endings)
{
    for (const char *dot = source; (dot = strchr(dot, '.')); dot++) {
        char word[8];
        ta_format(word, sizeof word, "%.*s", (int)strcspn(dot + 1, ":?"), dot + 1);
        for (const char *const *ending = endings; *ending; ending++)
            if (ta_same_word(word, *ending))
                return true;
    }
    return false;
}

static ta_status try_opening(const ta_flow *flow, const char *source, bool as_polygons)
{
    ta_flow *trial;
    ta_status status = ta_flow_new_scope(flow, NULL, &trial, NULL);
    if (status != TA_OK)
        return status;
    if (as_polygons)
        ta_features_open(trial, source, TA_OPTIONS(ta_features_options, .fields = (const char *[]){NULL}));
    else
        ta_inputs_add(ta_inputs_new(trial, NULL), TA_OPTIONS(ta_asset, .source = source));
    status = ta_flow_check(trial, NULL);
    ta_flow_free(trial);
    return status;
}

bool ta_source_is_polygons(ta_flow *flow, const char *source)
{
    static const char *const rasters[] = {"tif", "tiff", "vrt", "nc", "jp2", NULL};
    if (!source || !ta_flow_ok(flow) || has_ending(source, rasters))
        return false;
    if (ta_source_is_vector(flow, source))
        return true;
    const bool is_raster = try_opening(flow, source, false) == TA_OK;
    /* A GeoPackage may hold both, and then its polygons are meant. */
    if (is_raster != has_ending(source, (const char *[]){"gpkg", NULL}))
        return !is_raster;
    /* A vector file may be refused too, as for having several layers. */
    const ta_status status = try_opening(flow, source, true);
    return status == TA_OK || status == TA_ERR_ARGUMENT;
}

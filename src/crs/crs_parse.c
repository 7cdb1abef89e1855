/* From a code or a definition to GeoKeys: EPSG codes where they say the same, and otherwise WKT. */
#include <geotiff.h>
#include <geovalues.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "crs/crs.h"
#include "flow/flow.h"

enum { LONGEST_CITATION = 2399, LONGEST_DEFINITION = 1 << 16 }; /* the first is all that GDAL reads */

static ta_status from_keys(ta_flow *flow, const ta_key *keys, int count, ta_tag text, const ta_crs **out,
                           ta_error *err)
{
    /* GDAL reads a vertical CRS only from revision 1.1. */
    const bool vertical = keys[count - 1].id == VerticalCSTypeGeoKey;
    ta_key_directory directory = {{1, 1, vertical, (uint16_t)count}, 4 * ((size_t)count + 1)};
    memcpy(directory.values + 4, keys, (size_t)count * sizeof *keys);
    bool pixel_is_point;
    return ta_crs_from_tags(flow, (ta_tag){directory.values, directory.count}, (ta_tag){0}, text, out,
                            &pixel_is_point, err);
}

static ta_status from_codes(ta_flow *flow, int code, bool geographic, int vertical, const ta_crs **out,
                            ta_error *err)
{
    const ta_key keys[] = {{GTModelTypeGeoKey, 0, 1, geographic ? ModelTypeGeographic : ModelTypeProjected},
                           {geographic ? GeographicTypeGeoKey : ProjectedCSTypeGeoKey, 0, 1, (uint16_t)code},
                           {VerticalCSTypeGeoKey, 0, 1, (uint16_t)vertical}};
    return from_keys(flow, keys, vertical ? 3 : 2, (ta_tag){0}, out, err);
}

/* GDAL and ArcGIS read WKT from a citation. It gets the oldest dialect that loses nothing. */
static ta_status from_wkt(ta_flow *flow, PJ_CONTEXT *context, const PJ *object, const ta_crs **out,
                          ta_error *err)
{
    static const PJ_WKT_TYPE dialects[] = {PJ_WKT1_ESRI, PJ_WKT1_GDAL, PJ_WKT2_2019, PJ_WKT2_2019_SIMPLIFIED};
    for (size_t i = 0; i < TA_COUNT_OF(dialects); i++) {
        const char *wkt = proj_as_wkt(context, object, dialects[i], (const char *[]){"MULTILINE=NO", NULL});
        const size_t length = wkt ? strlen(TA_WKT_CITATION) + strlen(wkt) + 1 : SIZE_MAX;
        PJ *read_back = length <= LONGEST_CITATION ? ta_proj_from_wkt(context, wkt) : NULL;
        const bool faithful = ta_proj_equivalent(context, object, read_back);
        proj_destroy(read_back);
        if (!faithful)
            continue;
        char citation[LONGEST_CITATION + 1];
        ta_format(citation, sizeof citation, TA_WKT_CITATION "%s|", wkt);
        const ta_key keys[] = {{GTModelTypeGeoKey, 0, 1, KvUserDefined},
                               {PCSCitationGeoKey, TA_TAG_KEY_TEXT, (uint16_t)length, 0}};
        return from_keys(flow, keys, 2, (ta_tag){citation, length}, out, err);
    }
    return TA_FAIL(err, TA_ERR_UNSUPPORTED, "GeoTIFF cannot express it");
}

static int own_code(const PJ *object)
{
    const char *authority = object ? proj_get_id_auth_name(object, 0) : NULL;
    const long code =
        authority && strcmp(authority, "EPSG") == 0 ? strtol(proj_get_id_code(object, 0), NULL, 10) : 0;
    return code > 0 && code < KvUserDefined ? (int)code : 0;
}

/* The code of an equivalent CRS, or 0. A code that the CRS carries may be left over from before an edit. */
static int epsg_code(PJ_CONTEXT *context, const PJ *object)
{
    enum { LIKELY = 60 };
    int code = 0, *confidence = NULL;
    PJ *ordered = object && !own_code(object) && proj_get_type(object) == PJ_TYPE_GEOGRAPHIC_2D_CRS
                      ? proj_create(context, "EPSG:4326")
                      : NULL;
    /* PROJ takes WGS 84 with longitude first for OGC's CRS84. */
    if (ta_proj_equivalent(context, object, ordered))
        code = GCS_WGS_84;
    proj_destroy(ordered);
    PJ_OBJ_LIST *matches = object && !code ? proj_identify(context, object, "EPSG", NULL, &confidence) : NULL;
    for (int i = 0; matches && !code && i < proj_list_get_count(matches); i++) {
        PJ *match = proj_list_get(context, matches, i);
        if ((confidence[i] >= LIKELY || own_code(match) == own_code(object)) &&
            ta_proj_equivalent(context, object, match))
            code = own_code(match);
        proj_destroy(match);
    }
    proj_int_list_destroy(confidence);
    proj_list_destroy(matches);
    return code;
}

static ta_status from_object(ta_flow *flow, PJ_CONTEXT *context, const PJ *object, const ta_crs **out,
                             ta_error *err)
{
    const bool compound = proj_get_type(object) == PJ_TYPE_COMPOUND_CRS;
    PJ *horizontal = compound ? proj_crs_get_sub_crs(context, object, 0) : proj_clone(context, object);
    PJ *vertical = compound ? proj_crs_get_sub_crs(context, object, 1) : NULL;
    /* WKT 1 attaches a shift to WGS 84 even to a CRS with a code. */
    if (horizontal && proj_get_type(horizontal) == PJ_TYPE_BOUND_CRS) {
        PJ *source = proj_get_source_crs(context, horizontal);
        const bool coded = own_code(source) != 0;
        proj_destroy(coded ? horizontal : source);
        horizontal = coded ? source : horizontal;
    }
    const PJ_TYPE type = horizontal ? proj_get_type(horizontal) : PJ_TYPE_UNKNOWN;
    const bool geographic = type == PJ_TYPE_GEOGRAPHIC_2D_CRS || type == PJ_TYPE_GEOGRAPHIC_3D_CRS;
    const int code = geographic || type == PJ_TYPE_PROJECTED_CRS ? epsg_code(context, horizontal) : 0;
    const int vertical_code = epsg_code(context, vertical);
    proj_destroy(horizontal);
    proj_destroy(vertical);
    if (type == PJ_TYPE_VERTICAL_CRS || type == PJ_TYPE_GEOCENTRIC_CRS)
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "it is %s, and so cannot place a raster",
                       type == PJ_TYPE_VERTICAL_CRS ? "vertical" : "geocentric");
    if (code && (!compound || vertical_code))
        return from_codes(flow, code, geographic, vertical_code, out, err);
    return from_wkt(flow, context, object, out, err);
}

static ta_status from_definition(ta_flow *flow, const char *text, const ta_crs **out, ta_error *err)
{
    const size_t length = strlen(text);
    if (length > LONGEST_DEFINITION)
        return TA_FAIL(err, TA_ERR_LIMIT, "it is longer than %d bytes", LONGEST_DEFINITION);
    /* PROJ would search its names for anything else, and finds "foo" in Amersfoort. */
    if (!strpbrk(text, ":[="))
        return TA_FAIL(err, TA_ERR_FORMAT, "it is not a code such as EPSG:32631, WKT or a PROJ string");
    static const char as_crs[] = " +type=crs";
    const bool lacks_type = !strpbrk(text, "[{") && strchr(text, '=') && !strstr(text, "type=crs");
    char *whole = ta_alloc(length + sizeof as_crs, 1, err);
    if (!whole)
        return TA_ERR_MEMORY;
    ta_format(whole, length + sizeof as_crs, "%s%s", text, lacks_type ? as_crs : "");
    for (size_t end = strlen(whole); end > 0 && (unsigned char)whole[end - 1] <= ' '; end--)
        whole[end - 1] = '\0';
    PJ_CONTEXT *context;
    ta_status status = ta_proj_context_new(&context, err);
    if (status == TA_OK) {
        PJ *object = proj_create(context, whole);
        status = object && proj_is_crs(object) ? from_object(flow, context, object, out, err)
                                               : TA_FAIL(err, TA_ERR_FORMAT, "PROJ doesn't know it as a CRS");
        proj_destroy(object);
        proj_context_destroy(context);
    }
    free(whole);
    return status;
}

typedef struct parsed {
    const struct parsed *earlier;
    const char *text;
    const ta_crs *crs;
} parsed;

/* PROJ takes tens of milliseconds, and thousands of sidecars may hold the same text. */
static ta_status from_memory(ta_flow *flow, const char *text, const ta_crs **out, ta_error *err)
{
    static const char key;
    void **latest = ta_flow_slot(flow, &key);
    TA_KEPT(latest, err);
    const parsed *known = *latest;
    while (known && strcmp(known->text, text) != 0)
        known = known->earlier;
    if (!known) {
        parsed entry = {.earlier = *latest};
        TA_TRY(from_definition(flow, text, &entry.crs, err));
        TA_KEPT(entry.text = ta_flow_copy_text(flow, text), err);
        TA_KEPT(known = ta_flow_copy(flow, &entry, 1, sizeof entry), err);
        *latest = (void *)known;
    }
    *out = known->crs;
    return TA_OK;
}

ta_status ta_crs_parse(ta_flow *flow, const char *text, const ta_crs **out, ta_error *err)
{
    TA_CLEAR_OUT(out, err);
    TA_REQUIRE(flow, err);
    TA_REQUIRE(text, err);
    TA_TRY(ta_flow_check(flow, err));
    text += strspn(text, " \t\r\n");
    char *end = NULL;
    const long code = strncmp(text, "EPSG:", 5) == 0 ? strtol(text + 5, &end, 10) : 0;
    if (end && !*end && code == (int)code && (code == GCS_WGS_84 || ta_is_wgs84_utm((int)code)))
        return from_codes(flow, (int)code, code == GCS_WGS_84, 0, out, err);
    return ta_add_context(err, from_memory(flow, text, out, err), "cannot use the CRS \"%.200s\"", text);
}

const ta_crs *ta_crs_from_epsg(ta_flow *flow, int code)
{
    if (!ta_flow_ok(flow))
        return NULL;
    char text[32];
    ta_format(text, sizeof text, "EPSG:%d", code);
    ta_error err;
    const ta_crs *crs;
    ta_flow_accept(flow, ta_crs_parse(flow, text, &crs, &err), &err);
    return crs;
}

/* From text to a CRS: EPSG codes where they say the same, and otherwise WKT. */
#include <string.h>

#include "base/medium.h"
#include "base/memory.h"
#include "base/text.h"
#include "crs/proj_objects.h"
#include "crs/record.h"
#include "flow/flow.h"

enum { LONGEST_DEFINITION = 1 << 16 };

static ta_status from_codes(ta_flow *flow, int code, bool geographic, int vertical, const ta_crs **out,
                            ta_error *err)
{
    const ta_crs_definition definition = {.code = code, .vertical_code = vertical, .geographic = geographic};
    return ta_crs_define(flow, &definition, NULL, out, err);
}

/* Files get the same dialect, so that a CRS transforms alike before and after it is stored. */
static ta_status from_wkt(ta_flow *flow, PJ_CONTEXT *context, const PJ *object, const ta_crs **out,
                          ta_error *err)
{
    const ta_crs_definition definition = {.wkt = ta_proj_portable_wkt(context, object, SIZE_MAX)};
    if (!definition.wkt)
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "WKT cannot express it");
    return ta_crs_define(flow, &definition, definition.wkt, out, err);
}

static int own_code(const PJ *object)
{
    const char *authority = object ? proj_get_id_auth_name(object, 0) : NULL;
    const long code =
        authority && strcmp(authority, "EPSG") == 0 ? strtol(proj_get_id_code(object, 0), NULL, 10) : 0;
    return code > 0 && code <= TA_EPSG_LAST ? (int)code : 0;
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
        code = TA_EPSG_WGS84;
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

static ta_status from_text(ta_flow *flow, const char *text, const ta_crs **out, ta_error *err)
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
        ta_proj_reason reason = {""};
        ta_proj_listen(context, &reason);
        PJ *object = proj_create(context, whole);
        ta_proj_listen(context, NULL);
        status = object && proj_is_crs(object)
                     ? from_object(flow, context, object, out, err)
                     : ta_proj_fail(context, &reason, TA_ERR_FORMAT, "PROJ doesn't know it as a CRS", err);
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

static const char latest_parsed_key;

static const ta_crs *find_parsed(const ta_flow *flow, const char *text)
{
    for (; flow; flow = ta_flow_outer(flow))
        for (const parsed *known = ta_flow_peek_slot(flow, &latest_parsed_key); known; known = known->earlier)
            if (strcmp(known->text, text) == 0)
                return known->crs;
    return NULL;
}

/* PROJ takes tens of milliseconds, and thousands of files may hold the same text. */
static ta_status from_memory(ta_flow *flow, const char *text, const ta_crs **out, ta_error *err)
{
    *out = find_parsed(flow, text);
    if (*out)
        return TA_OK;
    void **latest = ta_flow_slot(flow, &latest_parsed_key);
    TA_KEPT(latest, err);
    parsed entry = {.earlier = *latest};
    TA_TRY(from_text(flow, text, &entry.crs, err));
    TA_KEPT(entry.text = ta_flow_copy_text(flow, text), err);
    parsed *kept = ta_flow_copy(flow, &entry, 1, sizeof entry);
    TA_KEPT(kept, err);
    *latest = kept;
    *out = kept->crs;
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
    if (end && !*end && ta_is_common_code(code))
        return from_codes(flow, (int)code, code == TA_EPSG_WGS84, 0, out, err);
    return ta_add_context(err, from_memory(flow, text, out, err), "cannot use the CRS \"%.200s\"", text);
}

ta_status ta_crs_from_code(ta_flow *flow, int code, const ta_crs **out, ta_error *err)
{
    char text[32];
    ta_format(text, sizeof text, "EPSG:%d", code);
    return ta_crs_parse(flow, text, out, err);
}

const ta_crs *ta_crs_from_epsg(ta_flow *flow, int code)
{
    if (!ta_flow_ok(flow))
        return NULL;
    ta_error err;
    const ta_crs *crs;
    ta_flow_accept(flow, ta_crs_from_code(flow, code, &crs, &err), &err);
    return crs;
}

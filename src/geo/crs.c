#include "geo/crs.h"

#include <geotiff.h>
#include <geovalues.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "flow/flow.h"

static const ta_key *find_key(const ta_geo_crs *crs, int id)
{
    for (int i = 0; i < crs->key_count; i++)
        if (crs->keys[i].id == id)
            return &crs->keys[i];
    return NULL;
}

int ta_crs_key(const ta_geo_crs *crs, int id)
{
    const ta_key *key = find_key(crs, id);
    return key && key->tag == 0 ? key->value : 0;
}

ta_tag ta_crs_key_text(const ta_geo_crs *crs, int id)
{
    const ta_key *key = find_key(crs, id);
    if (!key || key->tag != TA_TAG_KEY_TEXT)
        return (ta_tag){"", 0};
    const char *text = (const char *)crs->text.values + key->value;
    return (ta_tag){text, key->count - (size_t)(text[key->count - 1] == '|')};
}

/* Comparing */

static bool wkt_decides(const ta_geo_crs *crs, const ta_key *key)
{
    const ta_tag text = ta_crs_key_text(crs, key->id);
    return crs->code == 0 && memmem(text.values, text.count, TA_WKT_CITATION, strlen(TA_WKT_CITATION));
}

/* Whether `b` has every key of `a` that bears on horizontal positions. Citations seldom do. */
static bool has_keys_of(const ta_geo_crs *a, const ta_geo_crs *b)
{
    for (const ta_key *key = a->keys; key < a->keys + a->key_count; key++) {
        if (key->id >= VerticalCSTypeGeoKey || (key->tag == TA_TAG_KEY_TEXT && !wkt_decides(a, key)))
            continue;
        const ta_key *other = find_key(b, key->id);
        if (!other || other->tag != key->tag || other->count != key->count)
            return false;
        const bool is_text = key->tag == TA_TAG_KEY_TEXT;
        const size_t size = is_text ? 1 : sizeof(double);
        const char *ours = (is_text ? a->text : a->doubles).values;
        const char *theirs = (is_text ? b->text : b->doubles).values;
        if (key->tag == 0
                ? key->value != other->value
                : memcmp(ours + key->value * size, theirs + other->value * size, key->count * size) != 0)
            return false;
    }
    return true;
}

static bool is_wgs84_utm(int code)
{
    return (code >= 32601 && code <= 32660) || (code >= 32701 && code <= 32760);
}

static bool equal_by_proj(const ta_geo_crs *a, const ta_geo_crs *b)
{
    PJ_CONTEXT *context;
    PJ *first = NULL, *second = NULL;
    if (ta_proj_context_new(&context, NULL) != TA_OK)
        return false;
    const bool equal =
        ta_crs_to_proj(a, context, &first, NULL) == TA_OK &&
        ta_crs_to_proj(b, context, &second, NULL) == TA_OK &&
        proj_is_equivalent_to_with_ctx(context, first, second, PJ_COMP_EQUIVALENT_EXCEPT_AXIS_ORDER_GEOGCRS);
    proj_destroy(first);
    proj_destroy(second);
    proj_context_destroy(context);
    return equal;
}

/* A file may give a code and then another unit. 0 if only the database knows. */
static int linear_unit(const ta_geo_crs *crs)
{
    const int unit = ta_crs_key(crs, ProjLinearUnitsGeoKey);
    return crs->code == GCS_WGS_84 ? 0 : !unit && is_wgs84_utm(crs->code) ? Linear_Meter : unit;
}

static bool crs_equal(const ta_crs *first, const ta_crs *second)
{
    const ta_geo_crs *a = ta_crs_as_geo(first), *b = ta_crs_as_geo(second);
    if (a->code != 0 && a->code == b->code && linear_unit(a) == linear_unit(b) &&
        linear_unit(a) != KvUserDefined)
        return true;
    if (has_keys_of(a, b) && has_keys_of(b, a))
        return true;
    if (a->code != b->code && (is_wgs84_utm(a->code) || a->code == GCS_WGS_84) &&
        (is_wgs84_utm(b->code) || b->code == GCS_WGS_84))
        return false;
    return equal_by_proj(a, b);
}

static const ta_crs_ops geo_ops = {.equal = crs_equal};

const ta_geo_crs *ta_crs_as_geo(const ta_crs *crs)
{
    return crs && crs->ops == &geo_ops ? (const ta_geo_crs *)crs : NULL;
}

/* Reading and writing keys */

static int as_code(int value)
{
    return value < KvUserDefined ? value : 0;
}

static int horizontal_code(const ta_geo_crs *crs)
{
    const int model = ta_crs_key(crs, GTModelTypeGeoKey);
    const bool projection_keys = find_key(crs, ProjectedCSTypeGeoKey) ||
                                 find_key(crs, ProjCoordTransGeoKey) || find_key(crs, ProjectionGeoKey);
    if (model == ModelTypeGeographic || (model == 0 && !projection_keys))
        return as_code(ta_crs_key(crs, GeographicTypeGeoKey));
    return as_code(ta_crs_key(crs, ProjectedCSTypeGeoKey));
}

/* The name in a citation, which may be plain, "GCS Name = NAME|...", or WKT. */
static void cite(const ta_geo_crs *crs, char *name, size_t size)
{
    static const int ids[] = {GTCitationGeoKey, PCSCitationGeoKey, GeogCitationGeoKey};
    char citation[200] = "";
    for (size_t i = 0; i < TA_COUNT_OF(ids) && !citation[0]; i++) {
        const ta_tag text = ta_crs_key_text(crs, ids[i]);
        ta_format(citation, sizeof citation, "%.*s", (int)text.count, (const char *)text.values);
    }
    const char *start = strstr(citation, "[\"")   ? strstr(citation, "[\"") + 2
                        : strstr(citation, " = ") ? strstr(citation, " = ") + 3
                                                  : citation;
    int length = 0;
    while ((unsigned char)start[length] >= ' ' && start[length] != '|' && start[length] != '"')
        length++;
    ta_format(name, size, length ? "a user-defined CRS (%.*s)" : "a user-defined CRS", TA_MIN_OF(length, 80),
              start);
}

static const char *make_name(ta_flow *flow, const ta_geo_crs *crs)
{
    char name[128];
    const int vertical = as_code(ta_crs_key(crs, VerticalCSTypeGeoKey));
    if (crs->code && vertical)
        ta_format(name, sizeof name, "EPSG:%d+%d", crs->code, vertical);
    else if (crs->code)
        ta_format(name, sizeof name, "EPSG:%d", crs->code);
    else
        cite(crs, name, sizeof name);
    return ta_flow_copy_text(flow, name);
}

/* Brings a key's values within reach, or fails. A key that holds nothing gets a count of 0. */
static ta_status resolve_key(ta_key *key, ta_tag directory, ta_tag doubles, ta_tag text, ta_error *err)
{
    const size_t end = (size_t)key->value + key->count;
    if (key->tag == 0)
        key->count = 1;
    else if (key->tag == TA_TAG_KEY_TEXT) /* writers often miscount, and text is seldom more than a comment */
        key->count = (uint16_t)(TA_MIN_OF(end, text.count) - TA_MIN_OF(key->value, text.count));
    else if (key->tag == TA_TAG_KEYS && key->count > 0 && end <= directory.count)
        *key = (ta_key){key->id, 0, 1, ((const uint16_t *)directory.values)[key->value]};
    else if (key->count > 0 && (key->tag != TA_TAG_KEY_DOUBLES || end > doubles.count))
        return TA_FAIL(err, TA_ERR_FORMAT, "its GeoKey %d refers to values that the file doesn't have",
                       key->id);
    return TA_OK;
}

static void insert_key(ta_key *keys, int *count, ta_key key)
{
    int at = 0;
    while (at < *count && keys[at].id < key.id)
        at++;
    if (at == *count || keys[at].id != key.id)
        memmove(keys + at + 1, keys + at, (size_t)((*count)++ - at) * sizeof key);
    keys[at] = key;
}

ta_status ta_crs_from_tags(ta_flow *flow, ta_tag directory, ta_tag doubles, ta_tag text, ta_geo_crs **out,
                           bool *pixel_is_point, ta_error *err)
{
    *out = NULL;
    *pixel_is_point = false;
    if (directory.count < 4)
        return TA_OK;
    const uint16_t *values = directory.values;
    const size_t listed = TA_MIN_OF(values[3], directory.count / 4 - 1);
    if (listed >= TA_MAX_KEYS)
        return TA_FAIL(err, TA_ERR_LIMIT, "it has %zu GeoKeys; the limit is %d", listed, TA_MAX_KEYS - 1);
    /* A key's offset and count have 16 bits, so it cannot reach further. */
    doubles.count = TA_MIN_OF(doubles.count, UINT16_MAX);
    text.count = TA_MIN_OF(text.count, 2 * (size_t)UINT16_MAX);
    ta_key keys[TA_MAX_KEYS];
    int count = 0;
    for (const uint16_t *entry = values + 4; entry < values + 4 + 4 * listed; entry += 4) {
        ta_key key = {entry[0], entry[1], entry[2], entry[3]};
        TA_TRY(resolve_key(&key, directory, doubles, text, err));
        if (key.id == GTRasterTypeGeoKey)
            *pixel_is_point = key.tag == 0 && key.value == RasterPixelIsPoint;
        else if (key.id != 0 && key.count > 0)
            insert_key(keys, &count, key);
    }
    if (count == 0)
        return TA_OK;

    ta_geo_crs *crs = ta_flow_alloc(flow, 1, sizeof *crs);
    char *text_copy = ta_flow_alloc(flow, text.count + 1, 1);
    TA_KEPT(crs && text_copy, err);
    *crs = (ta_geo_crs){.base.ops = &geo_ops, .revision = values[2], .key_count = count};
    TA_KEPT(crs->keys = ta_flow_copy(flow, keys, (size_t)count, sizeof *keys), err);
    if (doubles.count)
        TA_KEPT(crs->doubles.values = ta_flow_copy(flow, doubles.values, doubles.count, sizeof(double)), err);
    crs->doubles.count = doubles.count;
    crs->text = (ta_tag){text.count ? memcpy(text_copy, text.values, text.count) : text_copy, text.count};
    crs->code = horizontal_code(crs);
    TA_KEPT(crs->base.name = make_name(flow, crs), err);
    *out = crs;
    return TA_OK;
}

ta_key_directory ta_crs_directory(const ta_geo_crs *crs, bool pixel_is_point)
{
    ta_key keys[TA_MAX_KEYS];
    int count = crs ? crs->key_count : 0;
    if (crs)
        memcpy(keys, crs->keys, (size_t)count * sizeof *keys);
    insert_key(keys, &count,
               (ta_key){GTRasterTypeGeoKey, 0, 1, pixel_is_point ? RasterPixelIsPoint : RasterPixelIsArea});
    ta_key_directory directory = {{1, 1, crs ? crs->revision : 0, (uint16_t)count}, 4 * ((size_t)count + 1)};
    memcpy(directory.values + 4, keys, (size_t)count * sizeof *keys);
    return directory;
}

/* From codes and definitions */

static ta_status from_keys(ta_flow *flow, const ta_key *keys, int count, ta_tag text, ta_geo_crs **out,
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

static ta_status from_codes(ta_flow *flow, int code, bool geographic, int vertical, ta_geo_crs **out,
                            ta_error *err)
{
    const ta_key keys[] = {{GTModelTypeGeoKey, 0, 1, geographic ? ModelTypeGeographic : ModelTypeProjected},
                           {geographic ? GeographicTypeGeoKey : ProjectedCSTypeGeoKey, 0, 1, (uint16_t)code},
                           {VerticalCSTypeGeoKey, 0, 1, (uint16_t)vertical}};
    return from_keys(flow, keys, vertical ? 3 : 2, (ta_tag){0}, out, err);
}

/* GDAL and ArcGIS read WKT from a citation, and write there what the keys cannot express. */
static ta_status from_wkt(ta_flow *flow, PJ_CONTEXT *context, const PJ *object, ta_geo_crs **out,
                          ta_error *err)
{
    static const char *const options[] = {"MULTILINE=NO", NULL};
    const PJ_TYPE type = proj_get_type(object);
    const bool esri_would_lose = type == PJ_TYPE_BOUND_CRS || type == PJ_TYPE_COMPOUND_CRS;
    const char *wkt = proj_as_wkt(context, object, esri_would_lose ? PJ_WKT1_GDAL : PJ_WKT1_ESRI, options);
    if (!wkt)
        wkt = proj_as_wkt(context, object, PJ_WKT2_2019, options);
    const size_t length = wkt ? strlen(TA_WKT_CITATION) + strlen(wkt) + 1 : SIZE_MAX;
    if (length > UINT16_MAX)
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "GeoTIFF cannot express the CRS");
    char *citation = ta_alloc(length + 1, 1, err);
    if (!citation)
        return TA_ERR_MEMORY;
    ta_format(citation, length + 1, TA_WKT_CITATION "%s|", wkt);
    const ta_key keys[] = {{GTModelTypeGeoKey, 0, 1, KvUserDefined},
                           {PCSCitationGeoKey, TA_TAG_KEY_TEXT, (uint16_t)length, 0}};
    const ta_status status = from_keys(flow, keys, 2, (ta_tag){citation, length}, out, err);
    free(citation);
    return status;
}

static int own_code(const PJ *object)
{
    const char *authority = proj_get_id_auth_name(object, 0);
    const long code =
        authority && strcmp(authority, "EPSG") == 0 ? strtol(proj_get_id_code(object, 0), NULL, 10) : 0;
    return code > 0 && code < KvUserDefined ? (int)code : 0;
}

/* The code that a CRS carries, or that of an equivalent one with the same name; otherwise 0. */
static int epsg_code(PJ_CONTEXT *context, const PJ *object)
{
    enum { SAME_BUT_FOR_SPELLING = 90 };
    int code = object ? own_code(object) : 0, *confidence = NULL;
    if (code || !object)
        return code;
    PJ_OBJ_LIST *matches = proj_identify(context, object, "EPSG", NULL, &confidence);
    if (matches && proj_list_get_count(matches) > 0 && confidence[0] >= SAME_BUT_FOR_SPELLING) {
        PJ *best = proj_list_get(context, matches, 0);
        code = best ? own_code(best) : 0;
        proj_destroy(best);
    }
    proj_int_list_destroy(confidence);
    proj_list_destroy(matches);
    return code;
}

static ta_status from_object(ta_flow *flow, PJ_CONTEXT *context, const PJ *object, ta_geo_crs **out,
                             ta_error *err)
{
    const bool compound = proj_get_type(object) == PJ_TYPE_COMPOUND_CRS;
    PJ *horizontal = compound ? proj_crs_get_sub_crs(context, object, 0) : proj_clone(context, object);
    PJ *vertical = compound ? proj_crs_get_sub_crs(context, object, 1) : NULL;
    /* WKT 1 attaches a shift to WGS 84 even to a CRS with a code. */
    if (horizontal && proj_get_type(horizontal) == PJ_TYPE_BOUND_CRS) {
        PJ *source = proj_get_source_crs(context, horizontal);
        const bool coded = source && own_code(source);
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
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "a vertical or geocentric CRS cannot place a raster");
    if (code && (!compound || vertical_code))
        return from_codes(flow, code, geographic, vertical_code, out, err);
    return from_wkt(flow, context, object, out, err);
}

ta_status ta_crs_from_text(ta_flow *flow, const char *text, const ta_crs **out, ta_error *err)
{
    PJ_CONTEXT *context;
    TA_TRY(ta_proj_context_new(&context, err));
    ta_geo_crs *crs = NULL;
    PJ *object = proj_create(context, text);
    const ta_status status = object && proj_is_crs(object)
                                 ? from_object(flow, context, object, &crs, err)
                                 : TA_FAIL(err, TA_ERR_FORMAT, "PROJ doesn't know the CRS \"%.200s\"", text);
    proj_destroy(object);
    proj_context_destroy(context);
    TA_TRY(status);
    if (crs && crs->code == 0)
        TA_KEPT(crs->definition = ta_flow_copy_text(flow, text), err);
    *out = (const ta_crs *)crs;
    return TA_OK;
}

const ta_crs *ta_crs_from_epsg(ta_flow *flow, int code)
{
    if (!ta_flow_ok(flow))
        return NULL;
    ta_error err;
    if (code == GCS_WGS_84 || is_wgs84_utm(code)) {
        ta_geo_crs *crs = NULL;
        ta_flow_accept(flow, from_codes(flow, code, code == GCS_WGS_84, 0, &crs, &err), &err);
        return (const ta_crs *)crs;
    }
    char text[32];
    ta_format(text, sizeof text, "EPSG:%d", code);
    const ta_crs *crs = NULL;
    ta_flow_accept(flow, ta_crs_from_text(flow, text, &crs, &err), &err);
    return crs;
}

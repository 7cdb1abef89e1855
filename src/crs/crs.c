#include "crs/crs.h"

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
    for (const ta_key *key = a->keys; key && key < a->keys + a->key_count; key++) {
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

static bool equal_by_proj(const ta_geo_crs *a, const ta_geo_crs *b)
{
    PJ_CONTEXT *context;
    PJ *first = NULL, *second = NULL;
    if (ta_proj_context_new(&context, NULL) != TA_OK)
        return false;
    const bool equal =
        ta_crs_to_proj(a, context, &first, NULL) == TA_OK &&
        ta_crs_to_proj(b, context, &second, NULL) == TA_OK &&
        (ta_proj_equivalent(context, first, second) || ta_proj_alike_and_nameless(context, first, second));
    proj_destroy(first);
    proj_destroy(second);
    proj_context_destroy(context);
    return equal;
}

/* PROJ takes milliseconds, and a job may compare each of thousands of scenes with one grid. */
static bool equal_by_memory(const ta_geo_crs *a, const ta_geo_crs *b)
{
    if (a->base.flow != b->base.flow)
        return equal_by_proj(a, b);
    for (int equal = false; equal <= true; equal++)
        if (a->last_compared[equal] == b || b->last_compared[equal] == a)
            return equal;
    const bool equal = equal_by_proj(a, b);
    ((ta_geo_crs *)a)->last_compared[equal] = b;
    ((ta_geo_crs *)b)->last_compared[equal] = a;
    return equal;
}

/* A file may give a code and then another unit. 0 if only the database knows. */
static int linear_unit(const ta_geo_crs *crs)
{
    const int unit = ta_crs_key(crs, ProjLinearUnitsGeoKey);
    return crs->code == GCS_WGS_84 ? 0 : !unit && ta_is_wgs84_utm(crs->code) ? Linear_Meter : unit;
}

static bool crs_equal(const ta_crs *first, const ta_crs *second)
{
    const ta_geo_crs *a = ta_crs_as_geo(first), *b = ta_crs_as_geo(second);
    if (a->code != 0 && a->code == b->code && linear_unit(a) == linear_unit(b) &&
        linear_unit(a) != KvUserDefined)
        return true;
    if (has_keys_of(a, b) && has_keys_of(b, a))
        return true;
    if (a->code != b->code && (ta_is_wgs84_utm(a->code) || a->code == GCS_WGS_84) &&
        (ta_is_wgs84_utm(b->code) || b->code == GCS_WGS_84))
        return false;
    return equal_by_memory(a, b);
}

static const ta_crs_ops geo_ops = {crs_equal, ta_crs_get_geometry, ta_transformer_new, ta_transformer_run,
                                   ta_transformer_free};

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

static bool same_values(ta_tag a, ta_tag b, size_t size)
{
    return a.count == b.count && (a.count == 0 || memcmp(a.values, b.values, a.count * size) == 0);
}

/* Copies a CRS to the flow, unless one of the latest there has the same tags. */
static ta_status keep(ta_flow *flow, const ta_geo_crs *given, const ta_crs **out, ta_error *err)
{
    enum { MOST_SEARCHED = 256 };
    static const char key;
    void **latest = ta_flow_slot(flow, &key);
    TA_KEPT(latest, err);
    const ta_geo_crs *known = *latest;
    const ta_tag keys = {given->keys, (size_t)given->key_count}, doubles = given->doubles, text = given->text;
    for (int i = 0; known && i < MOST_SEARCHED; i++, known = known->earlier)
        if (known->revision == given->revision &&
            same_values((ta_tag){known->keys, (size_t)known->key_count}, keys, sizeof(ta_key)) &&
            same_values(known->doubles, doubles, sizeof(double)) && same_values(known->text, text, 1)) {
            *out = &known->base;
            return TA_OK;
        }
    ta_geo_crs *crs = ta_flow_copy(flow, given, 1, sizeof *crs);
    char *text_copy = ta_flow_alloc(flow, text.count + 1, 1);
    TA_KEPT(crs && text_copy, err);
    TA_KEPT(crs->keys = ta_flow_copy(flow, keys.values, keys.count, sizeof(ta_key)), err);
    if (doubles.count)
        TA_KEPT(crs->doubles.values = ta_flow_copy(flow, doubles.values, doubles.count, sizeof(double)), err);
    crs->text.values = text.count ? memcpy(text_copy, text.values, text.count) : text_copy;
    crs->code = horizontal_code(crs);
    TA_KEPT(crs->base.name = make_name(flow, crs), err);
    crs->earlier = *latest;
    *latest = crs;
    *out = &crs->base;
    return TA_OK;
}

ta_status ta_crs_from_tags(ta_flow *flow, ta_tag directory, ta_tag doubles, ta_tag text, const ta_crs **out,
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
    const ta_geo_crs crs = {.base.ops = &geo_ops,
                            .base.flow = flow,
                            .revision = values[2],
                            .key_count = count,
                            .keys = keys,
                            .doubles = doubles,
                            .text = text};
    return count > 0 ? keep(flow, &crs, out, err) : TA_OK;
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

/* From GeoKeys to a CRS and back. */
#include <geotiff.h>
#include <geovalues.h>
#include <string.h>

#include <tilealg/geotiff.h>

#include "base/memory.h"
#include "base/text.h"
#include "flow/flow.h"
#include "geotiff/geokeys.h"

/* GDAL and ArcGIS read WKT from a citation that starts with this. */
#define WKT_PREFIX "ESRI PE String = "

enum { LONGEST_WKT = TA_LONGEST_CITATION - (sizeof WKT_PREFIX "|" - 1) };

static int horizontal_code(const ta_geokeys *keys)
{
    const int model = ta_geokey_number(keys, GTModelTypeGeoKey);
    const bool projection_keys = ta_geokey_find(keys, ProjectedCSTypeGeoKey) ||
                                 ta_geokey_find(keys, ProjCoordTransGeoKey) ||
                                 ta_geokey_find(keys, ProjectionGeoKey);
    if (model == ModelTypeGeographic || (model == 0 && !projection_keys))
        return ta_geokey_as_code(ta_geokey_number(keys, GeographicTypeGeoKey));
    return ta_geokey_as_code(ta_geokey_number(keys, ProjectedCSTypeGeoKey));
}

/* Keys as the encoding of a CRS */

static const void *copy_keys(ta_flow *flow, const void *encoding)
{
    ta_geokeys keys = *(const ta_geokeys *)encoding;
    char *text = ta_flow_alloc(flow, keys.text.count + 1, 1);
    if (!text)
        return NULL;
    if (keys.text.count)
        memcpy(text, keys.text.values, keys.text.count);
    keys.text.values = text;
    if (keys.doubles.count) {
        keys.doubles.values = ta_flow_copy(flow, keys.doubles.values, keys.doubles.count, sizeof(double));
        if (!keys.doubles.values)
            return NULL;
    }
    return ta_flow_copy(flow, &keys, 1, sizeof keys);
}

static bool same_values(ta_tag a, ta_tag b, size_t size)
{
    return a.count == b.count && (a.count == 0 || memcmp(a.values, b.values, a.count * size) == 0);
}

static bool identical_keys(const void *first, const void *second)
{
    const ta_geokeys *a = first, *b = second;
    return a->revision == b->revision && a->count == b->count &&
           memcmp(a->keys, b->keys, (size_t)a->count * sizeof *a->keys) == 0 &&
           same_values(a->doubles, b->doubles, sizeof(double)) && same_values(a->text, b->text, 1);
}

static bool bears_on_positions(const ta_geokeys *keys, const ta_geokey *key)
{
    if (key->id >= VerticalCSTypeGeoKey)
        return false;
    if (key->tag != TA_TAG_KEY_TEXT)
        return true;
    const ta_tag text = ta_geokey_text(keys, key->id);
    return horizontal_code(keys) == 0 && memmem(text.values, text.count, WKT_PREFIX, strlen(WKT_PREFIX));
}

static const void *values_of(const ta_geokeys *keys, const ta_geokey *key)
{
    if (key->tag == TA_TAG_KEY_TEXT)
        return (const char *)keys->text.values + key->value;
    if (key->tag == TA_TAG_KEY_DOUBLES)
        return (const double *)keys->doubles.values + key->value;
    return &key->value;
}

static size_t value_size(const ta_geokey *key)
{
    if (key->tag == TA_TAG_KEY_TEXT)
        return 1;
    return key->tag == TA_TAG_KEY_DOUBLES ? sizeof(double) : sizeof key->value;
}

/* Whether `b` has every key of `a` that bears on horizontal positions. */
static bool has_keys_of(const ta_geokeys *a, const ta_geokeys *b)
{
    for (const ta_geokey *key = a->keys; key < a->keys + a->count; key++) {
        if (!bears_on_positions(a, key))
            continue;
        const ta_geokey *other = ta_geokey_find(b, key->id);
        if (!other || other->tag != key->tag || other->count != key->count ||
            memcmp(values_of(a, key), values_of(b, other), key->count * value_size(key)) != 0)
            return false;
    }
    return true;
}

static bool same_horizontal_keys(const void *first, const void *second)
{
    return has_keys_of(first, second) && has_keys_of(second, first);
}

static const ta_crs_format geokeys_format = {copy_keys, identical_keys, same_horizontal_keys,
                                             ta_geokeys_get_parameters};

/* Writing */

static void keys_of_codes(const ta_crs_definition *crs, ta_geokeys *out)
{
    const bool vertical = crs->vertical_code != 0;
    *out = (ta_geokeys){
        .revision = vertical, /* GDAL reads a vertical CRS only from revision 1.1 */
        .count = vertical ? 3 : 2,
        .keys = {{GTModelTypeGeoKey, 0, 1, crs->geographic ? ModelTypeGeographic : ModelTypeProjected},
                 {crs->geographic ? GeographicTypeGeoKey : ProjectedCSTypeGeoKey, 0, 1, (uint16_t)crs->code},
                 {VerticalCSTypeGeoKey, 0, 1, (uint16_t)crs->vertical_code}}};
}

static void keys_of_wkt(const char *wkt, ta_citation *citation, ta_geokeys *out)
{
    ta_format(citation->text, sizeof citation->text, WKT_PREFIX "%s|", wkt);
    const size_t length = strlen(citation->text);
    *out = (ta_geokeys){.count = 2,
                        .keys = {{GTModelTypeGeoKey, 0, 1, KvUserDefined},
                                 {PCSCitationGeoKey, TA_TAG_KEY_TEXT, (uint16_t)length, 0}},
                        .text = {citation->text, length}};
}

ta_status ta_crs_to_geokeys(const ta_crs *crs, ta_citation *citation, ta_geokeys *out, ta_error *err)
{
    *out = (ta_geokeys){0};
    if (!crs)
        return TA_OK;
    const ta_crs_definition *definition = ta_crs_definition_of(crs);
    if (definition && definition->format == &geokeys_format) {
        *out = *(const ta_geokeys *)definition->encoding;
        return TA_OK;
    }
    if (definition && ta_geokey_as_code(definition->code) && !definition->unit_code) {
        keys_of_codes(definition, out);
        return TA_OK;
    }
    const char *whole = definition ? definition->wkt : NULL;
    if (definition && !whole)
        TA_TRY(ta_crs_wkt(crs, &whole, err));
    char wkt[LONGEST_WKT + 1] = "";
    if (whole)
        TA_TRY(ta_wkt_shorten(whole, wkt, sizeof wkt, err));
    if (!wkt[0])
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "GeoTIFF cannot express %s", ta_crs_name(crs));
    keys_of_wkt(wkt, citation, out);
    return TA_OK;
}

ta_status ta_geotiff_check_crs(const ta_crs *crs, ta_error *err)
{
    ta_citation citation;
    ta_geokeys keys;
    return ta_crs_to_geokeys(crs, &citation, &keys, err);
}

/* Reading */

/* The name in the first citation, which may be plain, "GCS Name = NAME|...", or WKT. */
static const char *find_title(const ta_geokeys *keys, char *buffer, size_t size)
{
    static const int ids[] = {GTCitationGeoKey, PCSCitationGeoKey, GeogCitationGeoKey};
    buffer[0] = '\0';
    for (size_t i = 0; i < TA_COUNT_OF(ids) && !buffer[0]; i++) {
        const ta_tag text = ta_geokey_text(keys, ids[i]);
        ta_format(buffer, size, "%.*s", (int)text.count, (const char *)text.values);
    }
    char *title = strstr(buffer, "[\"");
    if (!title) {
        char *equals = strstr(buffer, " = ");
        title = equals ? equals + strlen(" = ") : buffer;
    }
    title[strcspn(title, "|")] = '\0';
    return title;
}

/* `*out` is NULL if there is none. Free it. */
static ta_status copy_cited_wkt(const ta_geokeys *keys, char **out, ta_error *err)
{
    const ta_tag citation = ta_geokey_text(keys, PCSCitationGeoKey);
    const size_t prefix = strlen(WKT_PREFIX);
    *out = NULL;
    if (citation.count <= prefix || memcmp(citation.values, WKT_PREFIX, prefix) != 0)
        return TA_OK;
    *out = ta_alloc_zeroed(citation.count - prefix + 1, 1, err);
    if (!*out)
        return TA_ERR_MEMORY;
    memcpy(*out, (const char *)citation.values + prefix, citation.count - prefix);
    return TA_OK;
}

/* Whether the codes or the WKT alone would be written as these very keys. */
static bool implies_keys(const ta_crs_definition *definition, const ta_geokeys *keys)
{
    ta_citation citation;
    ta_geokeys written;
    if (definition->code)
        keys_of_codes(definition, &written);
    else if (definition->wkt && strlen(definition->wkt) <= LONGEST_WKT)
        keys_of_wkt(definition->wkt, &citation, &written);
    else
        return false;
    return identical_keys(&written, keys);
}

ta_status ta_crs_from_geokeys(ta_flow *flow, const ta_geokeys *keys, const ta_crs **out, ta_error *err)
{
    *out = NULL;
    if (keys->count == 0)
        return TA_OK;
    char *wkt;
    TA_TRY(copy_cited_wkt(keys, &wkt, err));
    const int unit = ta_geokey_number(keys, ProjLinearUnitsGeoKey);
    ta_crs_definition definition = {
        .code = horizontal_code(keys),
        .vertical_code = ta_geokey_as_code(ta_geokey_number(keys, VerticalCSTypeGeoKey)),
        .geographic = ta_geokey_number(keys, GTModelTypeGeoKey) == ModelTypeGeographic,
        .unit_code = unit == KvUserDefined ? TA_UNIT_WITHOUT_CODE : unit,
        .height_unit_code = ta_geokey_number(keys, VerticalUnitsGeoKey),
        .wkt = wkt};
    /* Otherwise it is the CRS that parsing gives, and the flow keeps one for both. */
    if (!implies_keys(&definition, keys)) {
        definition.format = &geokeys_format;
        definition.encoding = keys;
    }
    char title[200];
    const ta_status status =
        ta_crs_define(flow, &definition, find_title(keys, title, sizeof title), out, err);
    free(wkt);
    return status;
}

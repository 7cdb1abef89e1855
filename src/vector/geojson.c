#include "vector/geojson.h"

#include <jansson.h>

#include "base/text.h"
#include "vector/json_tokens.h"

enum { MOST_DEPTH = 32 };

typedef struct {
    ta_tokens *tokens;
    ta_builder *builder;
    char name[1024]; /* of the property in hand */
} reader;

typedef enum { FEATURES = 1, GEOMETRY = 2, GEOMETRIES = 4, COORDINATES = 8 } content;

static const struct {
    const char *name;
    content holds;
    int nesting; /* of its coordinates */
    ta_ring_role role;
} types[] = {{"FeatureCollection", FEATURES, 0, 0},
             {"Feature", GEOMETRY, 0, 0},
             {"GeometryCollection", GEOMETRIES, 0, 0},
             {"Point", COORDINATES, 1, TA_RING_POINTS},
             {"MultiPoint", COORDINATES, 2, TA_RING_POINTS},
             {"LineString", COORDINATES, 2, TA_RING_LINE},
             {"MultiLineString", COORDINATES, 3, TA_RING_LINE},
             {"Polygon", COORDINATES, 3, TA_RING_OUTLINE},
             {"MultiPolygon", COORDINATES, 4, TA_RING_OUTLINE}};

/* Members come in any order, so what an object is shows only at its end. */
typedef struct {
    int depth;
    bool is_geometry; /* it is within a feature, or a collection of geometries */
    int type;         /* or -1 */
    unsigned holds;
    int nesting;
    size_t first_ring;
    bool has_id;
} object;

static ta_status read_object(reader *r, int depth, bool is_geometry, ta_error *err);

/* `nesting` gets 1 for a position, one more for each array round that, and 0 if there is no position. */
static ta_status read_coordinates(reader *r, int depth, bool is_first, int *nesting, ta_error *err)
{
    ta_tokens *s = r->tokens;
    double xy[2] = {0};
    size_t count = 0;
    *nesting = 0;
    for (bool has_item;; count++) {
        TA_TRY(ta_tokens_item(s, '[', count, &has_item, err));
        if (!has_item)
            break;
        int inner = 0;
        const bool is_array = ta_tokens_peek(s) == '[' && depth < 4;
        if (is_array) {
            TA_TRY(read_coordinates(r, depth + 1, *nesting == 0, &inner, err));
        } else {
            ta_field_value value;
            TA_TRY(ta_tokens_value(s, &value, err));
            if (count < 2 && value.type == TA_VALUE_TEXT)
                return ta_tokens_fail(s, "a number", err);
            if (count < 2)
                xy[count] = value.type == TA_VALUE_REAL ? value.real
                            : value.type                ? (double)value.integer
                                                        : NAN;
        }
        if (is_array && inner == 0 && *nesting != 1)
            continue;
        if ((*nesting ? *nesting != inner + 1 : count > 0 && !is_array) || (is_array && inner == 0))
            return ta_tokens_fail(s, "coordinates that are nested evenly", err);
        *nesting = inner + 1;
    }
    if (*nesting == 1)
        return count < 2 ? ta_tokens_fail(s, "two coordinates", err)
                         : ta_builder_add_vertex(r->builder, xy[0], xy[1], err);
    return *nesting == 2 ? ta_builder_end_ring(r->builder, is_first ? TA_RING_OUTLINE : TA_RING_HOLE, err)
                         : TA_OK;
}

static ta_status read_property(reader *r, const char *name, ta_error *err)
{
    ta_field_value value;
    ta_format(r->name, sizeof r->name, "%s", name);
    TA_TRY(ta_tokens_value(r->tokens, &value, err));
    return ta_builder_set_field(r->builder, r->name, value, err);
}

static ta_status read_properties(reader *r, object *o, ta_error *err)
{
    bool has_item;
    for (size_t i = 0;; i++) {
        TA_TRY(ta_tokens_item(r->tokens, '{', i, &has_item, err));
        if (!has_item)
            return TA_OK;
        o->has_id |= strcmp(ta_tokens_text(r->tokens), "id") == 0;
        TA_TRY(read_property(r, ta_tokens_text(r->tokens), err));
    }
}

static ta_status read_list(reader *r, int depth, bool is_geometry, ta_error *err)
{
    bool has_item;
    for (size_t i = 0;; i++) {
        TA_TRY(ta_tokens_item(r->tokens, '[', i, &has_item, err));
        if (!has_item)
            return TA_OK;
        TA_TRY(read_object(r, depth, is_geometry, err));
    }
}

/* As before RFC 7946. A form that is not known stays as it is, and is refused unless a CRS is given. */
static ta_status read_crs(reader *r, ta_error *err)
{
    ta_field_value value;
    TA_TRY(ta_tokens_value(r->tokens, &value, err));
    json_t *json = json_loads(ta_tokens_text(r->tokens), 0, NULL);
    const json_t *properties = json_object_get(json, "properties"),
                 *code = json_object_get(properties, "code");
    const char *name = json_string_value(json_object_get(properties, "name"));
    char coded[64];
    if (json_is_string(code))
        ta_format(coded, sizeof coded, "EPSG:%s", json_string_value(code));
    else
        ta_format(coded, sizeof coded, "EPSG:%lld", (long long)json_integer_value(code));
    const ta_status status = ta_builder_name_crs(r->builder,
                                                 name   ? name
                                                 : code ? coded
                                                        : ta_tokens_text(r->tokens),
                                                 err);
    json_decref(json);
    return status;
}

static ta_status read_type(reader *r, object *o, ta_error *err)
{
    ta_field_value value;
    TA_TRY(ta_tokens_value(r->tokens, &value, err));
    for (o->type = 0; o->type < (int)TA_COUNT_OF(types); o->type++)
        if (ta_same_word(ta_tokens_text(r->tokens), types[o->type].name))
            return TA_OK;
    return TA_FAIL(err, TA_ERR_FORMAT,
                   "at line %zu: \"%.40s\" is not a type of GeoJSON: convert it with ogr2ogr",
                   ta_tokens_line(r->tokens), ta_tokens_text(r->tokens));
}

static ta_status read_member(reader *r, object *o, ta_error *err)
{
    ta_tokens *s = r->tokens;
    const int next = ta_tokens_peek(s);
    const char *name = next == TA_TOKEN_NULL ? "" : ta_tokens_text(s); /* null is as good as absent */
    if (strcmp(name, "type") == 0)
        return read_type(r, o, err);
    if (strcmp(name, "crs") == 0)
        return read_crs(r, err);
    if (strcmp(name, "coordinates") == 0 && !(o->holds & COORDINATES)) {
        o->holds |= COORDINATES;
        TA_TRY(read_coordinates(r, 1, true, &o->nesting, err));
        return ta_builder_end_ring(r->builder, TA_RING_POINTS, err);
    }
    if (strcmp(name, "geometries") == 0) {
        o->holds |= GEOMETRIES;
        return read_list(r, o->depth + 1, true, err);
    }
    if (o->is_geometry)
        return ta_tokens_skip(s, err);
    if (strcmp(name, "geometry") == 0) {
        o->holds |= GEOMETRY;
        return read_object(r, o->depth + 1, true, err);
    }
    if (strcmp(name, "features") == 0) {
        o->holds |= FEATURES;
        ta_columns_forget(&r->builder->columns, r->builder->count);
        return read_list(r, o->depth + 1, false, err);
    }
    if (strcmp(name, "properties") == 0 && next == '{' && !(o->holds & FEATURES))
        return read_properties(r, o, err);
    if (strcmp(name, "id") == 0 && !o->has_id && !(o->holds & FEATURES))
        return read_property(r, "id", err);
    return ta_tokens_skip(s, err);
}

static ta_status end_object(reader *r, const object *o, ta_error *err)
{
    ta_builder *b = r->builder;
    const size_t line = ta_tokens_line(r->tokens);
    if (o->type < 0 && o->holds != FEATURES && o->holds != GEOMETRY && !o->is_geometry)
        return TA_FAIL(err, TA_ERR_FORMAT, "at line %zu: an object has no \"type\", so it is not GeoJSON",
                       line);
    if (o->type < 0 && o->is_geometry)
        return TA_FAIL(err, TA_ERR_FORMAT, "at line %zu: a geometry has no \"type\": convert it with ogr2ogr",
                       line);
    const int type = o->type >= 0 ? o->type : o->holds == GEOMETRY;
    const content holds = types[type].holds;
    if (o->holds & ~holds || (o->is_geometry && holds <= GEOMETRY) ||
        (o->nesting && o->nesting != types[type].nesting))
        return TA_FAIL(err, TA_ERR_FORMAT, "at line %zu: a %s is out of place, or holds what it should not",
                       line, types[type].name);
    for (size_t i = o->first_ring; types[type].role != TA_RING_OUTLINE && i < b->ring_count; i++)
        b->rings[i].role = types[type].role;
    if (holds == FEATURES)
        ta_columns_forget(&b->columns, b->count);
    return o->is_geometry || holds == FEATURES ? TA_OK : ta_builder_end_feature(b, err);
}

static ta_status read_object(reader *r, int depth, bool is_geometry, ta_error *err)
{
    if (depth > MOST_DEPTH)
        return TA_FAIL(err, TA_ERR_LIMIT, "its collections are nested more than %d deep", MOST_DEPTH);
    object o = {depth, is_geometry, .type = -1, .first_ring = r->builder->ring_count};
    bool has_item;
    for (size_t i = 0;; i++) {
        TA_TRY(ta_tokens_item(r->tokens, '{', i, &has_item, err));
        if (!has_item) /* some write {} for no geometry */
            return i == 0 && is_geometry ? TA_OK : end_object(r, &o, err);
        TA_TRY(read_member(r, &o, err));
    }
}

ta_status ta_read_geojson(const ta_medium *medium, ta_builder *builder, bool *is_json, ta_error *err)
{
    reader r = {ta_tokens_new(medium, err), .builder = builder};
    if (!r.tokens)
        return TA_ERR_MEMORY;
    const int first = ta_tokens_peek(r.tokens);
    ta_status status = TA_OK;
    *is_json = first == '{' || first == '[';
    for (int next; *is_json && status == TA_OK && (next = ta_tokens_peek(r.tokens)) != TA_TOKEN_END;)
        status = next == '[' ? read_list(&r, 0, false, err) : read_object(&r, 0, false, err);
    const ta_status failure = ta_tokens_check(r.tokens, &(ta_error){0});
    if (status == TA_OK && (*is_json || (failure != TA_ERR_FORMAT && failure != TA_ERR_LIMIT)))
        status = ta_tokens_check(r.tokens, err);
    ta_tokens_free(r.tokens);
    return status;
}

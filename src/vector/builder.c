#include "vector/builder.h"

#include "base/hash.h"
#include "base/medium.h"
#include "base/text.h"
#include "flow/flow.h"

#define LARGEST_COORDINATE 1e15

ta_builder ta_builder_start(ta_flow *flow)
{
    return (ta_builder){flow, .memory = ta_flow_memory(flow)};
}

void ta_builder_free(ta_builder *builder)
{
    free(builder->vertices.at);
    free(builder->rings);
    free(builder->ring_ends);
    ta_columns_free(&builder->columns);
}

ta_status ta_check_vertices(size_t count, size_t bytes, size_t memory, ta_error *err)
{
    if (count > TA_MOST_VERTICES)
        return TA_FAIL(err, TA_ERR_LIMIT, "it has more than %d vertices or features: simplify or split it",
                       TA_MOST_VERTICES);
    if (bytes > memory)
        return TA_FAIL(
            err, TA_ERR_LIMIT,
            "its vertices and fields take more than the memory limit of %s: raise that, or simplify "
            "or split it",
            ta_bytes_text(memory).text);
    return TA_OK;
}

static ta_status check_size(const ta_builder *b, ta_error *err)
{
    if (ta_flow_cancelled(b->flow))
        return ta_fail_cancelled(err);
    const size_t geometry = b->vertices.count * sizeof(ta_point) + b->ring_count * sizeof *b->rings;
    const size_t each_row = sizeof *b->ring_ends + b->columns.kept_count * (sizeof(double) + sizeof(bool));
    return ta_check_vertices(TA_MAX_OF(b->vertices.count, b->count),
                             ta_size_add(geometry + b->columns.bytes, ta_size_mul(b->count, each_row)),
                             b->memory, err);
}

ta_status ta_builder_add_vertex(ta_builder *builder, double x, double y, ta_error *err)
{
    if (isnan(x) && isnan(y))
        return TA_OK;
    if (!(fabs(x) <= LARGEST_COORDINATE && fabs(y) <= LARGEST_COORDINATE))
        return TA_FAIL(err, TA_ERR_FORMAT, "feature %zu has a vertex at (%g, %g), which is no place",
                       builder->count, x, y);
    if (builder->vertices.count % 1024 == 0)
        TA_TRY(check_size(builder, err));
    return ta_path_add(&builder->vertices, (ta_point){x, y}, err);
}

ta_status ta_builder_end_ring(ta_builder *b, ta_ring_role role, ta_error *err)
{
    const size_t first = b->ring_start;
    if (b->vertices.count == first)
        return TA_OK;
    TA_TRY(ta_reserve(&b->rings, &b->ring_capacity, b->ring_count + 1, sizeof *b->rings, err));
    b->rings[b->ring_count++] =
        (ta_feature_ring){(uint32_t)first, (uint32_t)(b->vertices.count - first), role};
    b->ring_start = b->vertices.count;
    return TA_OK;
}

ta_status ta_builder_set_field(ta_builder *builder, const char *name, ta_field_value value, ta_error *err)
{
    TA_TRY(ta_columns_set(&builder->columns, name, builder->count, value, err));
    return check_size(builder, err);
}

ta_status ta_builder_end_feature(ta_builder *b, ta_error *err)
{
    TA_TRY(ta_reserve(&b->ring_ends, &b->capacity, b->count + 1, sizeof *b->ring_ends, err));
    b->ring_ends[b->count++] = (uint32_t)b->ring_count;
    return check_size(b, err);
}

ta_status ta_builder_name_crs(ta_builder *builder, const char *text, ta_error *err)
{
    if (builder->crs_text && strcmp(builder->crs_text, text) != 0)
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "it names two CRSs, %.80s and %.80s: split it",
                       builder->crs_text, text);
    if (builder->crs_text)
        return TA_OK;
    char *copy = ta_arena_alloc(&builder->columns.texts, strlen(text) + 1, 1, err);
    builder->crs_text = copy ? memcpy(copy, text, strlen(text) + 1) : NULL;
    return copy ? TA_OK : TA_ERR_MEMORY;
}

/* Finishing */

typedef enum { POLYGONS, POINTS, LINES, SORTS } sort;
static const char *const sort_names[] = {"polygons", "points", "lines"};

static sort sort_of(ta_ring_role role)
{
    return role == TA_RING_LINE ? LINES : role == TA_RING_POINTS ? POINTS : POLYGONS;
}

static ta_status choose_sort(const ta_builder *b, ta_geometry_kind kind, sort *out, ta_error *err)
{
    bool has[SORTS] = {false};
    for (size_t i = 0; i < b->ring_count; i++)
        has[sort_of(b->rings[i].role)] = true;
    *out = kind == TA_GEOMETRY_POINTS || (!kind && has[POINTS] && !has[POLYGONS]) ? POINTS : POLYGONS;
    if (has[*out] || b->ring_count == 0)
        return TA_OK;
    const sort other = has[POLYGONS] ? POLYGONS : has[POINTS] ? POINTS : LINES;
    return TA_FAIL(err, TA_ERR_UNSUPPORTED, "it has %s%s, where %s are needed: %s", sort_names[other],
                   other != LINES && has[LINES] ? " and lines" : "",
                   kind ? sort_names[*out] : "polygons or points",
                   *out == POINTS    ? "take points on them, or summarise polygons as zones"
                   : other == POINTS ? "buffer them into polygons, or sample at them"
                                     : "buffer them into polygons, or take points along them");
}

/* Returns how many features it has left empty. */
static size_t keep_only(ta_builder *b, sort wanted, uint32_t *first_rings, ta_features_info *info)
{
    size_t emptied = 0;
    uint32_t kept = 0;
    ta_bounds bounds = TA_NO_BOUNDS;
    for (size_t feature = 0, next = 0; feature < b->count; feature++) {
        const bool had_any = next < b->ring_ends[feature];
        for (; next < b->ring_ends[feature]; next++) {
            ta_feature_ring ring = b->rings[next];
            const ta_point *at = b->vertices.at + ring.first;
            if (sort_of(ring.role) != wanted)
                continue;
            ring.count -= wanted == POLYGONS && ring.count > 1 && at[0].x == at[ring.count - 1].x &&
                          at[0].y == at[ring.count - 1].y;
            bounds = ta_bounds_with(bounds, at, ring.count);
            info->vertex_count += ring.count;
            b->rings[kept++] = ring;
        }
        first_rings[feature + 1] = kept;
        emptied += had_any && kept == first_rings[feature];
    }
    info->bounds = kept ? bounds : (ta_bounds){0};
    return emptied;
}

ta_status ta_builder_finish(ta_builder *b, const char *name, ta_geometry_kind kind, ta_features **out,
                            ta_error *err)
{
    sort wanted;
    if ((unsigned)kind > TA_GEOMETRY_POINTS)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "%d is no kind of geometry", (int)kind);
    TA_TRY(choose_sort(b, kind, &wanted, err));
    ta_features *made = *out = ta_flow_alloc(b->flow, 1, sizeof *made);
    uint32_t *first_rings = ta_flow_alloc(b->flow, b->count + 1, sizeof *first_rings);
    TA_KEPT(made && first_rings, err);
    *made = (ta_features){&ta_features_ops,
                          {ta_flow_copy_text(b->flow, name),
                           wanted == POINTS ? TA_GEOMETRY_POINTS : TA_GEOMETRY_POLYGONS, .count = b->count},
                          .vertices = b->vertices.at,
                          .rings = b->rings,
                          .first_rings = first_rings};
    const size_t emptied = keep_only(b, wanted, first_rings, &made->info);
    made->digest = ta_hash(0, first_rings, (b->count + 1) * sizeof *first_rings);
    for (uint32_t i = 0; i < first_rings[b->count]; i++) {
        const ta_feature_ring ring = made->rings[i];
        made->digest = ta_hash(ta_hash_word(made->digest, ring.role), &made->vertices[ring.first],
                               ring.count * sizeof *made->vertices);
    }
    ta_flow_depend(b->flow, (ta_bytes){&made->info.bounds, sizeof made->info.bounds});
    ta_flow_depend(b->flow, (ta_bytes){first_rings, (b->count + 1) * sizeof *first_rings});
    TA_TRY(ta_columns_finish(&b->columns, b->flow, &made->info, err));
    const bool has_vertices = ta_flow_own(b->flow, b->vertices.at, free);
    b->vertices.at = NULL;
    const bool has_rings = ta_flow_own(b->flow, b->rings, free);
    b->rings = NULL;
    TA_KEPT(has_vertices && has_rings, err);
    if (emptied)
        ta_flow_warn(b->flow,
                     "%s: %zu of its %zu features are not %s, and count as empty: convert or remove them",
                     name, emptied, b->count, sort_names[wanted]);
    return TA_OK;
}

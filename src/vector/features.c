/* Features from a caller's arrays. */
#include "flow/flow.h"
#include "vector/builder.h"

static size_t start_of(const int64_t *starts, size_t index)
{
    return starts ? (size_t)starts[index] : index;
}

/* `count` items share out `total` of the next level. */
static ta_status check_starts(const int64_t *starts, const char *name, size_t count, size_t total,
                              ta_error *err)
{
    TA_TRY(ta_check_vertices(TA_MAX_OF(count, total), 0, 0, err));
    bool rises = start_of(starts, 0) == 0 && start_of(starts, count) == total;
    for (size_t i = 0; starts && i < count; i++)
        rises &= starts[i] <= starts[i + 1];
    if (rises)
        return TA_OK;
    return starts
               ? TA_FAIL(err, TA_ERR_ARGUMENT, "`%s` must rise from 0 to %zu", name, total)
               : TA_FAIL(err, TA_ERR_ARGUMENT, "`%s` is needed to share %zu among %zu", name, total, count);
}

static ta_status check_arrays(const ta_feature_arrays *a, bool are_points, ta_error *err)
{
    if ((a->vertex_count && !a->xy) || (a->field_count && !a->fields))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "`xy` or `fields` is NULL");
    if (are_points ? a->ring_starts || a->part_starts : !a->ring_starts)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "polygons need `ring_starts`, and points have no rings");
    const size_t parts = are_points ? a->vertex_count : a->part_starts ? a->part_count : a->ring_count;
    TA_TRY(check_starts(a->feature_starts, "feature_starts", a->count, parts, err));
    if (are_points)
        return TA_OK;
    TA_TRY(check_starts(a->part_starts, "part_starts", parts, a->ring_count, err));
    return check_starts(a->ring_starts, "ring_starts", a->ring_count, a->vertex_count, err);
}

static ta_status add_part(ta_builder *builder, const ta_feature_arrays *a, size_t part, ta_error *err)
{
    const size_t first = start_of(a->part_starts, part);
    for (size_t ring = first; ring < start_of(a->part_starts, part + 1); ring++) {
        for (size_t i = start_of(a->ring_starts, ring); i < start_of(a->ring_starts, ring + 1); i++) {
            const double x = a->xy[2 * i], y = a->xy[2 * i + 1];
            if (a->ring_starts || !(isnan(x) || isnan(y)))
                TA_TRY(ta_builder_add_vertex(builder, x, y, err));
        }
        const ta_ring_role role = ring == first ? TA_RING_OUTLINE : TA_RING_HOLE;
        TA_TRY(ta_builder_end_ring(builder, a->ring_starts ? role : TA_RING_POINTS, err));
    }
    return TA_OK;
}

static ta_status add_value(ta_builder *builder, const ta_field *given, size_t row, size_t rows, ta_error *err)
{
    ta_field field;
    TA_TRY(TA_READ_SIZED(ta_field, &field, given, err));
    if (!field.name || (rows && !!field.texts + !!field.integers + !!field.reals != 1))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a field needs a name, and just one array of values");
    ta_field_value value = {0};
    const bool has_value = row < rows && !(field.missing && field.missing[row]);
    if (has_value && field.integers)
        value = (ta_field_value){TA_VALUE_INTEGER, .integer = field.integers[row]};
    else if (has_value && field.reals)
        value = (ta_field_value){TA_VALUE_REAL, .real = field.reals[row]};
    else if (has_value && field.texts[row])
        value = (ta_field_value){TA_VALUE_TEXT, .text = field.texts[row]};
    return ta_builder_set_field(builder, field.name, value, err);
}

static ta_status build(ta_builder *builder, const ta_feature_arrays *a, ta_features **out, ta_error *err)
{
    const ta_geometry_kind kind = a->kind          ? a->kind
                                  : a->ring_starts ? TA_GEOMETRY_POLYGONS
                                                   : TA_GEOMETRY_POINTS;
    TA_TRY(check_arrays(a, kind == TA_GEOMETRY_POINTS, err));
    for (int i = 0; a->count == 0 && i < a->field_count; i++)
        TA_TRY(add_value(builder, a->fields[i], 0, 0, err));
    for (size_t row = 0; row < a->count; row++) {
        for (size_t part = start_of(a->feature_starts, row); part < start_of(a->feature_starts, row + 1);
             part++)
            TA_TRY(add_part(builder, a, part, err));
        for (int i = 0; i < a->field_count; i++)
            TA_TRY(add_value(builder, a->fields[i], row, a->count, err));
        TA_TRY(ta_builder_end_feature(builder, err));
    }
    TA_TRY(ta_builder_finish(builder, a->name, kind, out, err));
    (*out)->info.crs = a->crs;
    return TA_OK;
}

const ta_features *ta_features_new(ta_flow *flow, const ta_feature_arrays *arrays)
{
    ta_error err;
    ta_feature_arrays own;
    if (!ta_flow_ok(flow) ||
        !ta_flow_accept(flow, TA_READ_SIZED(ta_feature_arrays, &own, arrays, &err), &err))
        return NULL;
    own.name = own.name ? own.name : "the geometry";
    ta_builder builder = ta_builder_start(flow);
    ta_features *features = NULL;
    const ta_status status = build(&builder, &own, &features, &err);
    ta_builder_free(&builder);
    return ta_flow_accept(flow, ta_add_context(&err, status, "%s", own.name), &err) ? features : NULL;
}

const ta_features_info *ta_features_get_info(const ta_features *features)
{
    return features ? &features->info : NULL;
}

bool ta_require_kind(ta_flow *flow, const ta_features *features, ta_geometry_kind kind)
{
    const char *wanted = kind == TA_GEOMETRY_POINTS ? "points" : "polygons";
    if (!features)
        ta_flow_fail(flow, TA_ERR_ARGUMENT, "the %s are NULL", wanted);
    else if (features->info.kind != kind)
        ta_flow_fail(flow, TA_ERR_ARGUMENT, "%s has no %s", features->info.name, wanted);
    return ta_flow_ok(flow);
}

static const char *name_of(const ta_features *features)
{
    return features->info.name;
}

const ta_shape_ops ta_features_ops = {ta_features_bounds, ta_layer_clip, name_of};

/* Making features, a vertex at a time. Messages don't name the source. */
#ifndef TA_VECTOR_BUILDER_H
#define TA_VECTOR_BUILDER_H

#include "vector/fields.h"
#include "vector/path.h"

struct ta_builder {
    ta_flow *flow;
    size_t memory; /* the flow's limit */
    ta_path vertices;
    size_t ring_start; /* the first vertex that is in no ring yet */
    ta_feature_ring *rings;
    size_t ring_count, ring_capacity;
    uint32_t *ring_ends; /* of each feature */
    size_t count, capacity;
    ta_columns columns;
    const char *crs_text; /* as the file names it, or NULL */
};

ta_builder ta_builder_start(ta_flow *flow);
void ta_builder_free(ta_builder *builder);

/* A vertex with NaN for both is an empty point, and is left out. */
ta_status ta_builder_add_vertex(ta_builder *builder, double x, double y, ta_error *err);
/* Makes a ring of the vertices since the last, if there are any. */
ta_status ta_builder_end_ring(ta_builder *builder, ta_ring_role role, ta_error *err);
/* Of the feature that has not ended yet. */
ta_status ta_builder_set_field(ta_builder *builder, const char *name, ta_field_value value, ta_error *err);
ta_status ta_builder_end_feature(ta_builder *builder, ta_error *err);
/* Fails if it has named another. */
ta_status ta_builder_name_crs(ta_builder *builder, const char *text, ta_error *err);

/* Keeps the geometry of one kind. The flow owns the result, which has no CRS yet. Free the builder still. */
ta_status ta_builder_finish(ta_builder *builder, const char *name, ta_geometry_kind kind, ta_features **out,
                            ta_error *err);

/* Fails unless so many vertices, in so many bytes, are within the limits. */
ta_status ta_check_vertices(size_t count, size_t bytes, size_t memory, ta_error *err);

#endif

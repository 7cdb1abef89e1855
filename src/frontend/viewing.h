/*
 * What the command's map viewer needs beside a reader. Like frontend.h, it is exported but is not public. The
 * rules for building, errors, ownership and threads are those of flow.h.
 */
#ifndef TA_FRONTEND_VIEWING_H
#define TA_FRONTEND_VIEWING_H

#include <tilealg/expr.h>
#include <tilealg/vector.h>

TA_BEGIN_DECLS

/**
 * A rough count of the operations for one cell, by which to refuse a formula that would take too long. A
 * focal function counts the cells of its window. It is 0 for NULL.
 */
TA_API double ta_expr_work(const ta_expr *expr);

/** The same cells in another place: `grid` must have their size. Nothing is resampled. */
TA_API ta_layer *ta_layer_with_grid(ta_layer *layer, const ta_grid *grid);

/** `xy` has x and then y of each vertex, and is valid during the call. The first is not repeated. */
typedef void ta_outline_fn(const double *xy, size_t vertex_count, void *user);

/**
 * Calls `fn` with each ring of the polygons in `crs`, or in their own for NULL, as a step of building. Edges
 * that curve there gain vertices, and longitudes may pass 180. False after failing the flow.
 */
TA_API bool ta_features_outline(ta_flow *flow, const ta_features *polygons, const ta_crs *crs,
                                ta_outline_fn *fn, void *user);

TA_END_DECLS
#endif

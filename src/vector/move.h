/* Moving rings to another CRS, where their edges curve, and longitudes may jump. */
#ifndef TA_VECTOR_MOVE_H
#define TA_VECTOR_MOVE_H

#include "layer/projection.h"
#include "vector/features.h"
#include "vector/path.h"

typedef struct {
    ta_projection *projection; /* NULL in one CRS */
    ta_crs_geometry from, to;
    double tolerance; /* how far an edge may stray from its curve, in the target's unit */
    ta_bounds near;   /* in the source's CRS. What is outside cannot meet the grid, and may have no image */
    size_t memory;
    bool took_short_way; /* some edge jumped across the antimeridian */
    bool lost_some;      /* some ring has an image only in part */
    ta_path whole, piece, moved, scratch;
} ta_mover;

/* `grid` is in `target`, or is NULL for all the map. False after failing the flow. Free it in any case. */
bool ta_mover_init(ta_mover *mover, ta_flow *flow, const ta_features *features, const ta_crs *target,
                   const ta_grid *grid);
void ta_mover_free(ta_mover *mover);

/* NaN if it has no image. */
ta_point ta_move_point(const ta_mover *mover, ta_point point);

/* Calls `take` with each piece of the image. A piece has no jumps, so it may be some turns from the grid. */
typedef ta_status ta_ring_piece_fn(const ta_path *piece, void *user, ta_error *err);
ta_status ta_move_ring(ta_mover *mover, const ta_point *ring, size_t count, ta_ring_piece_fn *take,
                       void *user, ta_error *err);

#endif

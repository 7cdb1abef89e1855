/*
 * Features on one grid, indexed so that a window's work follows what is near it. A placement never changes,
 * and any thread may ask it. cover.h gives the cells of its polygons.
 */
#ifndef TA_VECTOR_PLACEMENT_H
#define TA_VECTOR_PLACEMENT_H

#include "layer/layer.h"
#include "vector/features.h"
#include "vector/untangle.h"

typedef struct {
    ta_point cell; /* from the grid's top left corner; it may be off the grid, or NaN if it is off the map */
    uint32_t feature;
} ta_placed_point;

typedef struct {
    const ta_features *features;
    ta_grid grid;
    int distinct_cols; /* fewer than the grid's, if it goes more than once round the globe */
    size_t met;        /* how many polygon features, or points, may be on the grid */
    size_t bytes;      /* that it and the features hold, for a plan of memory */

    ta_placed_point *points; /* for points: each of `vertex_count`, in order */

    /* The rest are private. */
    uint32_t *roots; /* of each feature's border; UINT32_MAX if it has none */
    ta_borders borders;
    ta_tree_nodes index; /* of polygons; a leaf's `first` is a feature */
} ta_placement;

/*
 * A step of building: NULL after failing the flow, which owns the result, and gives it again for the same
 * grid. It warns if all miss the grid, unless `may_miss`: with several grids, see ta_warn_of_miss().
 */
const ta_placement *ta_place_features(ta_flow *flow, const ta_features *features, const ta_grid *grid,
                                      bool may_miss);

/* The `bytes` that their placement will have. */
size_t ta_placed_points_bytes(const ta_features *points);

/* The cells round a polygon feature, within the grid; it may be empty. For TA_ALL_FEATURES, round all. */
#define TA_ALL_FEATURES SIZE_MAX
ta_window ta_placement_window(const ta_placement *placement, size_t feature);

/* Start it zeroed, use it again and again, and free `at`. */
typedef struct {
    uint32_t *at;
    size_t count, capacity;
} ta_found;

/* In rising order: the polygon features whose boxes meet a window. */
ta_status ta_placement_find(const ta_placement *placement, ta_window window, ta_found *found, ta_error *err);

/* The spots that are in a window's cells. */
static inline ta_spot_box ta_spot_box_of_window(ta_window w)
{
    return (ta_spot_box){w.col * TA_CELL, w.row * TA_CELL, ((int64_t)w.col + w.cols) * TA_CELL - 1,
                         ((int64_t)w.row + w.rows) * TA_CELL - 1};
}

#endif

/*
 * From a feature's rings, which may cross and overlap, to its border: the pieces of their edges that have the
 * feature on one side only. Signed areas under those add up to exact shares.
 */
#ifndef TA_VECTOR_UNTANGLE_H
#define TA_VECTOR_UNTANGLE_H

#include "vector/path.h"
#include "vector/tree.h"

/*
 * A leaf is a chain of `count` edges from spot `first`. With a sign of 1, the feature is to the right (at
 * higher x) of edges that go down (to higher y). Level edges add no area, and some are left out.
 */
typedef struct {
    ta_spot *spots;
    size_t count, capacity;
    ta_tree_nodes nodes;
} ta_borders;

/* Room to work in, for one feature after another. */
typedef struct ta_tangle ta_tangle;

ta_tangle *ta_tangle_new(ta_error *err);
/* Accepts NULL. */
void ta_tangle_free(ta_tangle *tangle);

/* `path` is in cells, and near the grid. Parts count from 0, in order. One may have several outlines. */
ta_status ta_tangle_add(ta_tangle *tangle, const ta_path *path, uint32_t part_index, bool is_hole,
                        ta_error *err);
/* Adds the leaves of the border, if there is one, and empties the tangle. */
ta_status ta_untangle(ta_tangle *tangle, ta_borders *borders, ta_error *err);

/* In cells. What is within rounding of a cell's edge goes onto it, and so leaves no sliver. */
static inline int64_t ta_snapped(double position)
{
    enum { SNAP = 40 }; /* a hundred-millionth of a cell */
    const int64_t exact = (int64_t)(position * (double)TA_CELL + copysign(0.5, position));
    const int64_t edge = (exact + SNAP) & -TA_CELL;
    return exact - edge <= SNAP ? edge : exact;
}

#endif

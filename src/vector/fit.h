/* Whether features can be where they say, and what to tell the user if not. */
#ifndef TA_VECTOR_FIT_H
#define TA_VECTOR_FIT_H

#include "layer/crs.h"
#include "vector/features.h"

/* All zero for NULL, and for a CRS that cannot say. */
ta_crs_geometry ta_geometry_of(const ta_crs *crs);
ta_bounds ta_bounds_of_grid(const ta_grid *grid);

/*
 * The CRS to take their coordinates in, on the way to `target`; NULL if they need no transforming. `grid` is
 * in that CRS, or is NULL. False after failing the flow.
 */
bool ta_choose_source_crs(ta_flow *flow, const ta_features *features, const ta_crs *target,
                          const ta_grid *grid, const ta_crs **out);

/* Whether coordinates within these bounds can be in the CRS. */
bool ta_is_possible(ta_bounds b, const ta_crs *crs);

/* The warning that none of them meets the grid, with both extents. */
void ta_warn_of_miss(ta_flow *flow, const ta_features *features, const ta_grid *grid);

#endif

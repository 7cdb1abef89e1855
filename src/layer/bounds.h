/* Areas that are given by their bounds, in any CRS. */
#ifndef TA_LAYER_BOUNDS_H
#define TA_LAYER_BOUNDS_H

#include <tilealg/regrid.h>

static inline bool ta_has_bounds(ta_bounds b)
{
    return b.x_min != 0 || b.y_min != 0 || b.x_max != 0 || b.y_max != 0;
}

/* As in GeoJSON, 170 to -170 is the way across the antimeridian. This makes it 170 to 190. */
ta_bounds ta_bounds_unwrapped(ta_bounds bounds, const ta_crs *crs);
/* Of bounds that are unwrapped. All zero passes. */
ta_status ta_check_bounds(ta_bounds bounds, ta_error *err);

/* A grid that stands for the area. */
ta_grid ta_grid_over(ta_bounds bounds, const ta_crs *crs);
/* The bounds of a grid's whole outline in `crs`. Longitudes may pass 180. False after failing the flow. */
bool ta_grid_bounds_in(ta_flow *flow, const ta_grid *grid, const ta_crs *crs, ta_bounds *out);

#endif

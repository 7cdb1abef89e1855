/* What may be wrong with where a layer's cells are. These are for the thread that builds. */
#ifndef TA_LAYER_PLACE_H
#define TA_LAYER_PLACE_H

#include "layer/crs.h"
#include "layer/grid.h"
#include "layer/layer.h"

/* All zero for NULL. */
static inline ta_crs_traits ta_traits_of(const ta_crs *crs)
{
    return crs ? crs->ops->get_traits(crs) : (ta_crs_traits){0};
}

/* The same cells and transform, said to be in `crs`. */
ta_layer *ta_layer_with_crs(ta_layer *layer, const ta_crs *crs);

/* Whether it has a place, but only by control points or RPCs. */
static inline bool ta_layer_needs_warping(const ta_layer *layer)
{
    return !ta_grid_has_transform(&layer->grid) && (layer->grid.control_point_count > 0 || layer->rpc);
}

/* Fails the flow, and returns false, if the layer has no transform. `purpose` is as "terrain". */
bool ta_layer_require_transform(const ta_layer *layer, const char *purpose);
/* The same, and it needs a CRS too. */
bool ta_layer_can_be_reprojected(const ta_layer *layer);
/* For a formula that reads coordinates: warns if the layer has a place, but no transform to give them. */
void ta_check_coordinates(const ta_layer *layer);

/* Tells of what is assumed about datums, horizontal and vertical, when the layer's cells go to `crs`. */
void ta_check_datums(const ta_layer *layer, const ta_crs *crs);
/* The horizontal part of that, at a point of `from`. An error of `tolerance` metres deserves no warning. */
void ta_check_datum_shift(ta_flow *flow, const ta_crs *from, const ta_crs *to, ta_point at, double tolerance);

#endif

/* Intersections and unions of boxes whose columns repeat after `turn`, which may be infinite. */
#ifndef TA_LAYER_EXTENT_H
#define TA_LAYER_EXTENT_H

#include "layer/mapping.h"

/* Where they meet at both ends, it has the columns of the narrower. */
ta_box ta_box_intersection(ta_box a, ta_box b, double turn);
/* The narrowest box round all. It may reorder them. */
ta_box ta_box_union(ta_box *boxes, int count, double turn);

#endif

/* Polygons as a layer that waits for its grid. */
#ifndef TA_VECTOR_BURN_H
#define TA_VECTOR_BURN_H

#include <tilealg/vector.h>

/* ta_layer_burn() as a loose layer: see layer/shapes.h. NULL after failing the flow. */
ta_layer *ta_layer_burn_later(ta_flow *flow, const ta_features *polygons, const ta_burn_options *options);

#endif

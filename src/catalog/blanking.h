/* NoData that a product marks in a second way, beside a band's own marker. */
#ifndef TA_CATALOG_BLANKING_H
#define TA_CATALOG_BLANKING_H

#include <tilealg/layer.h>

/*
 * The first band, with NoData wherever the last, which may be the same, stores `value`. The first must be
 * able to hold NoData. The layer as it is if the last cannot store that value.
 */
ta_layer *ta_layer_blank_where(ta_layer *layer, double value);

#endif

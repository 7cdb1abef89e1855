/*
 * Handing a selection of bands down through steps, so that only those are read and computed. This serves each
 * step's `select_bands`. All return NULL after failing the flow, and accept a NULL step or input.
 */
#ifndef TA_LAYER_BANDS_H
#define TA_LAYER_BANDS_H

#include "layer/layer.h"

typedef ta_layer *ta_select_bands_fn(ta_layer *layer, const int *bands, int count);

/* Gives a new map or buffered step, whose operations it shares with others, its own `select_bands`. */
ta_layer *ta_layer_selecting_by(ta_layer *step, ta_select_bands_fn *select);
/* Gives a new step the cells, scenes and labels that these bands have in `whole`. */
ta_layer *ta_layer_as_part_of(ta_layer *step, const ta_layer *whole, const int *bands, int count);

/* For a step that makes each band from the same of its one input, and whose state doesn't count them. */
ta_select_bands_fn ta_select_in_input;
/* What is left if nothing can be handed down: it reads every band, and drops the others. */
ta_select_bands_fn ta_select_after_reading;

/*
 * Splits a layer into runs of `size` bands, in a list that the flow owns. If they would repeat much of each
 * other's reading, or a step that counts its cells or cannot select bands, the layer is the only group. A
 * step with a `group_size` chooses for itself.
 */
ta_layer **ta_layer_band_groups(ta_layer *layer, int size, int *count);

/* ta_layer_scenes_as_bands() of some scenes. Its groups have whole scenes. */
ta_layer *ta_scene_range_as_bands(ta_layer *layer, int first, int scene_count);

#endif

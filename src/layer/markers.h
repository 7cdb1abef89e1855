/* Widening bands that have no NoData, so that they can mark the cells beyond their layer. */
#ifndef TA_LAYER_MARKERS_H
#define TA_LAYER_MARKERS_H

#include "layer/layer.h"

/* Whether it is a step that ta_layer_with_markers() added. */
bool ta_layer_adds_markers(const ta_layer *layer);

#endif

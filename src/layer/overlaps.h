/*
 * Which of many layers meet a window. Their ground is cut into slabs each way, and each slab has a bit for
 * each layer, so a search rules out 64 at a time whatever their order and sizes.
 */
#ifndef TA_LAYER_OVERLAPS_H
#define TA_LAYER_OVERLAPS_H

#include "layer/layer.h"

typedef struct ta_overlaps ta_overlaps;

/* Of the inputs of `step`, whose flow owns it. NULL after failing that. */
const ta_overlaps *ta_overlaps_new(const ta_layer *step);
/* The first input from `input` on whose extent meets the window, or their count. */
int ta_next_overlap(const ta_overlaps *overlaps, ta_window window, int input);

#endif

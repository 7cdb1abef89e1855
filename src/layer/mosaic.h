/* Scenes that are pieces of one picture, as one scene. */
#ifndef TA_LAYER_MOSAIC_H
#define TA_LAYER_MOSAIC_H

#include "layer/layer.h"

/*
 * Each cell is that of the last scene which has one. It keeps the bands' types and labels, and the first
 * scene's date. With `has_score` the last band is a score, and a cell's bands all come from one scene.
 */
ta_layer *ta_layer_mosaic(ta_layer *pieces, bool has_score);

/* Traces the scenes under a window, for a step that holds one at a time. Returns the most that one takes. */
size_t ta_trace_scenes_in_turn(const ta_layer *input, ta_window window, ta_tracer *tracer);

#endif

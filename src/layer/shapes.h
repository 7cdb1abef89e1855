/* Polygons are opaque to layers. Whoever makes features starts them with a pointer to these operations. */
#ifndef TA_LAYER_SHAPES_H
#define TA_LAYER_SHAPES_H

#include <tilealg/regrid.h>

#include "layer/layer.h"

/* As in vector.h. */
typedef struct {
    bool (*bounds)(ta_flow *flow, const ta_features *features, const ta_crs *crs, ta_bounds *out);
    ta_layer *(*clip)(ta_layer *layer, const ta_features *polygons, const ta_kernel_options *storing);
    const char *(*name)(const ta_features *features);
} ta_shape_ops;

static inline const ta_shape_ops *ta_ops_of_shapes(const ta_features *features)
{
    return *(const ta_shape_ops *const *)features;
}

/* The options' polygons, or NULL. */
const ta_features *ta_clip_of(const ta_grid_options *options);
/* The layer within `polygons`, or itself for NULL. */
ta_layer *ta_within_shapes(ta_layer *layer, const ta_features *polygons, const ta_kernel_options *storing);

/* Counts what lasts as long as the flow against every later plan of memory, once for each `owner`. */
void ta_hold_bytes(ta_flow *flow, const void *owner, size_t bytes);
size_t ta_held_bytes(const ta_flow *flow);

/* A loose layer has no cells of its own: it is drawn on whatever grid it is brought to. This starts its
 * state. */
typedef struct ta_drawing {
    ta_layer *(*draw)(const struct ta_drawing *drawing, ta_flow *flow, const ta_grid *grid);
} ta_drawing;

/* `area` only says where it is. It has no bands until they are set. */
ta_layer *ta_layer_new_loose(ta_flow *flow, ta_drawing *drawing, const ta_grid *area);
/* It may have been relabelled. */
bool ta_layer_is_loose(const ta_layer *layer);
ta_layer *ta_draw_loose(const ta_layer *layer, const ta_grid *grid);

#endif

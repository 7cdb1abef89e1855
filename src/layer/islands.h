/* Where a layer's scenes lie within a window, so that a reduction can leave the rest alone. */
#ifndef TA_LAYER_ISLANDS_H
#define TA_LAYER_ISLANDS_H

#include "layer/layer.h"

enum { TA_MOST_ISLANDS = 16 };

/* Parts of the window that don't overlap. All that a scene has in the window is in one of them. */
typedef struct {
    ta_window windows[TA_MOST_ISLANDS];
    int count;
    int scene_count;    /* of those that meet the window */
    size_t blank_cells; /* outside them all */
} ta_islands;

ta_islands ta_find_islands(const ta_layer *layer, ta_window window);

/* The part of the window where the scene may have cells. */
static inline ta_window ta_scene_within(const ta_layer *layer, int scene, ta_window window)
{
    return ta_window_intersect(window, ta_layer_scene_extent(layer, scene));
}

#endif

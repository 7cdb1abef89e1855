/*
 * Finding well-known fill values, such as -9999, that a file doesn't declare as NoData. A source shows the
 * tiles that it reads anyway, a few rows of each are looked at, and the flow warns when its run has
 * succeeded.
 */
#ifndef TA_LAYER_FILLS_H
#define TA_LAYER_FILLS_H

#include "layer/layer.h"

typedef struct ta_fill_watch ta_fill_watch;

/* For the layers whose `origin` is this very pointer. NULL if the storage can hold no such value. */
ta_fill_watch *ta_watch_fills(ta_flow *flow, const char *origin, ta_storage storage);
/* Says that a later step takes care of this stored value in the layer's file. */
void ta_expect_fill(const ta_layer *layer, double value);
/* The same of all negative fill values under `limit`. */
void ta_expect_fills_under(const ta_layer *layer, double limit);

/* Of the tile under `window`. It suits any thread, and accepts a NULL watch. */
void ta_look_for_fills(ta_fill_watch *watch, const ta_grid *grid, ta_window window, const ta_tile *tile);

/* The rows of a file to look at are the multiples of this. It is odd, so that they meet all rows of blocks.
 */
static inline int ta_rows_between_looks(const ta_grid *grid)
{
    enum { CELLS_SEEN_WHOLE = 1 << 15, MOST = 31 };
    const size_t times = ta_window_cells(ta_grid_window(grid)) / CELLS_SEEN_WHOLE;
    return times < MOST ? (int)times | 1 : MOST;
}

#endif

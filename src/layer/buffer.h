/* Steps that see a cell's neighbours. They read a larger window, so their reach may pass any number of tiles.
 */
#ifndef TA_LAYER_BUFFER_H
#define TA_LAYER_BUFFER_H

#include "algebra/focal.h"
#include "layer/circle.h"

/* `window` and the cells within `reach` of it, up to the grid's edge. */
static inline ta_window ta_window_buffered(ta_window window, int reach, const ta_grid *grid)
{
    return ta_window_is_empty(window)
               ? window
               : ta_window_intersect(ta_window_grow(window, reach), ta_grid_window(grid));
}

/* What a buffered step's tile holds: that, or on a grid round the globe its neighbours across the ends too.
 */
static inline ta_window ta_window_held(const ta_tile *tile, ta_window window, int reach, const ta_grid *grid)
{
    const ta_window held = ta_window_buffered(window, reach, grid);
    return tile && tile->cols > held.cols ? (ta_window){window.col - reach, held.row, tile->cols, held.rows}
                                          : held;
}

typedef struct {
    int reach;
    /* Its tile lies under ta_window_held() of the place's window, and is NULL if the input has none. */
    ta_layer_map_fn *fn;
    void *user;
    bool fills_gaps;               /* the step covers the whole grid */
    size_t task_bytes, cell_bytes; /* what `fn` needs: in all, and for each cell of its tile */
    ta_ring ring;                  /* set by ta_layer_new_buffered() */
} ta_buffering;

/* It has the input's bands until they are set. Where `fn` gives no tile, it has one of NoData. */
ta_layer *ta_layer_new_buffered(ta_layer *input, const ta_buffering *how);
bool ta_layer_is_buffered(const ta_layer *layer);
/* The `user` of such a step that was made with `fn`. NULL for any other layer. */
void *ta_layer_buffered_user(const ta_layer *layer, ta_layer_map_fn *fn);

/* Whether a step that stores so must make tiles where its input has none. */
static inline bool ta_output_fills_gaps(const ta_output *output)
{
    return output->options.counts || output->options.has_fill || !ta_holds_nodata(output->type);
}

#endif

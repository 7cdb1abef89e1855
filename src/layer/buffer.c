#include "layer/buffer.h"

static ta_window window_buffered(const ta_layer *layer, ta_window window)
{
    const ta_buffering *how = layer->state;
    return ta_window_is_empty(window)
               ? window
               : ta_window_intersect(ta_window_grow(window, how->reach),
                                     ta_ring_extent(how->ring, ta_grid_window(&layer->grid)));
}

static ta_status read_buffered(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err)
{
    const ta_buffering *how = layer->state;
    const ta_place wider = {place->task, window_buffered(layer, place->window), place->scene};
    ta_tile *tile;
    TA_TRY(ta_ring_read(how->ring, layer->inputs[0], &wider, &tile, err));
    const ta_status status = how->fn(tile, place, how->user, out, err);
    ta_tile_release(tile);
    return status != TA_OK || *out
               ? status
               : ta_layer_empty_tile(layer, place->window.cols, place->window.rows, out, err);
}

static size_t trace_buffered(const ta_layer *layer, ta_footprint footprint, ta_tracer *tracer)
{
    const ta_buffering *how = layer->state;
    footprint.window = window_buffered(layer, footprint.window);
    const size_t cells = ta_window_cells(footprint.window);
    return ta_size_add(ta_ring_trace(how->ring, layer->inputs[0], footprint, tracer),
                       ta_size_add(how->task_bytes, ta_size_mul(cells, how->cell_bytes)));
}

static const ta_layer_ops ops = {
    .read = read_buffered, .input_window = window_buffered, .trace = trace_buffered, .hides_gaps = true};

ta_layer *ta_layer_new_buffered(ta_layer *input, const ta_buffering *how)
{
    input = input && input->has_gaps ? ta_layer_with_markers(input) : input;
    ta_layer *layer = ta_layer_new_step(&input, 1, &ops, how, sizeof *how);
    if (!layer)
        return NULL;
    const ta_window whole = ta_grid_window(&layer->grid);
    ((ta_buffering *)layer->state)->ring = ta_ring_of(&layer->grid);
    const ta_window reached = window_buffered(layer, layer->extent);
    const bool wraps = reached.col < 0 || reached.col + reached.cols > whole.cols;
    layer->extent = how->fills_gaps ? whole
                    : wraps         ? (ta_window){0, reached.row, whole.cols, reached.rows}
                                    : reached;
    return layer;
}

bool ta_layer_is_buffered(const ta_layer *layer)
{
    return layer->ops->read == read_buffered;
}

void *ta_layer_buffered_user(const ta_layer *layer, ta_layer_map_fn *fn)
{
    const ta_buffering *how = ta_layer_is_buffered(layer) ? layer->state : NULL;
    return how && how->fn == fn ? how->user : NULL;
}

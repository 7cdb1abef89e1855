#include "layer/buffer.h"

static ta_status read_buffered(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err)
{
    const ta_buffering *how = layer->state;
    const ta_place wider = {place->task, ta_window_buffered(place->window, how->reach, &layer->grid),
                            place->scene};
    ta_tile *tile;
    TA_TRY(ta_layer_read(layer->inputs[0], &wider, &tile, err));
    const ta_status status = how->fn(tile, place, how->user, out, err);
    ta_tile_release(tile);
    return status != TA_OK || *out
               ? status
               : ta_layer_empty_tile(layer, place->window.cols, place->window.rows, out, err);
}

static ta_demand demand_buffered(const ta_layer *layer, int input, ta_demand demand)
{
    (void)input;
    const int reach = ((const ta_buffering *)layer->state)->reach;
    return (ta_demand){ta_window_buffered(demand.window, reach, &layer->grid),
                       TA_MIN_OF(demand.read_cols + 2 * reach, layer->grid.cols),
                       TA_MIN_OF(demand.read_rows + 2 * reach, layer->grid.rows),
                       .overlapping = demand.exact || demand.overlapping};
}

static ta_needs needs_of_buffered(const ta_layer *layer, const ta_demand *demand)
{
    const ta_buffering *how = layer->state;
    const ta_demand wider = demand_buffered(layer, 0, *demand);
    const size_t cells = (size_t)wider.read_cols * (size_t)wider.read_rows;
    return (ta_needs){.task_bytes = ta_size_add(how->task_bytes, ta_size_mul(cells, how->cell_bytes))};
}

static const ta_layer_ops ops = {
    .read = read_buffered, .input_demand = demand_buffered, .needs = needs_of_buffered, .hides_gaps = true};

ta_layer *ta_layer_new_buffered(ta_layer *input, const ta_buffering *how)
{
    input = input && input->has_gaps ? ta_layer_with_markers(input) : input;
    ta_layer *layer = ta_layer_new_step(&input, 1, &ops, how, sizeof *how);
    if (layer)
        layer->extent = how->fills_gaps ? ta_grid_window(&layer->grid)
                                        : ta_window_buffered(layer->extent, how->reach, &layer->grid);
    return layer;
}

void *ta_layer_buffered_user(const ta_layer *layer, ta_layer_map_fn *fn)
{
    const ta_buffering *how = layer->ops->read == read_buffered ? layer->state : NULL;
    return how && how->fn == fn ? how->user : NULL;
}

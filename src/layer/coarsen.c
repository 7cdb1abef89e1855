#include "layer/coarsen.h"

#include <math.h>

#include "layer/grid.h"
#include "layer/meet.h"

bool ta_is_first_mention(ta_flow *flow, const void *topic)
{
    void **slot = ta_flow_slot(flow, topic);
    if (!slot || *slot)
        return false;
    *slot = flow;
    return true;
}

static bool has_same_types(const ta_layer *a, const ta_layer *b)
{
    for (int band = 0; band < a->band_count; band++)
        if (!ta_cell_type_equal(a->bands[band].type, b->bands[band].type))
            return false;
    return true;
}

ta_layer *ta_layer_coarsened(ta_layer *layer, ta_coarsening wanted)
{
    if (!ta_layers_flow(&layer, 1))
        return NULL;
    ta_layer *coarse = layer->ops->coarsened ? layer->ops->coarsened(layer, wanted) : layer;
    if (!coarse || coarse == layer)
        return coarse;
    /* The steps above were built for these types, and regridding may have added a marker. */
    if (!has_same_types(coarse, layer))
        return layer;
    coarse->bands = layer->bands;
    coarse->dates = layer->dates;
    coarse->times = layer->times;
    coarse->origin = layer->origin;
    return coarse;
}

static double cells_of(const ta_layer *layer)
{
    return (double)layer->grid.cols * layer->grid.rows;
}

static int scaled_edge(int edge, int from, int to)
{
    return (int)lround((double)edge * to / from);
}

/* The cells of `grid` whose centres are in the layer's extent. */
static ta_window extent_on(const ta_layer *layer, const ta_grid *grid)
{
    const ta_window own = layer->extent;
    const int cols = layer->grid.cols, rows = layer->grid.rows;
    const int left = scaled_edge(own.col, cols, grid->cols), top = scaled_edge(own.row, rows, grid->rows);
    return (ta_window){left, top, scaled_edge(own.col + own.cols, cols, grid->cols) - left,
                       scaled_edge(own.row + own.rows, rows, grid->rows) - top};
}

/* The same step on other inputs. */
static ta_layer *copy_step(const ta_layer *layer, ta_layer *const *inputs)
{
    ta_layer *copy = ta_layer_new_step(inputs, layer->input_count, layer->ops, NULL, 1);
    if (copy) {
        copy->state = layer->state;
        copy->bands = layer->bands;
        copy->band_count = layer->band_count;
        copy->scene_count = layer->scene_count;
        copy->extent = extent_on(layer, &copy->grid);
        copy->has_gaps = layer->has_gaps;
        copy->counts = layer->counts;
        copy->earlier_passes = layer->earlier_passes;
    }
    return copy;
}

ta_layer *ta_coarsen_cellwise(ta_layer *layer, ta_coarsening wanted)
{
    ta_layer **inputs = ta_flow_alloc(layer->flow, (size_t)layer->input_count, sizeof(ta_layer *));
    const ta_layer *finest = NULL;
    for (int i = 0; inputs && i < layer->input_count; i++) {
        ta_layer *input = inputs[i] = ta_layer_input(layer, i);
        if (input && ta_window_is_empty(input->extent))
            continue; /* it is never read, so it needs no overviews */
        if (!(inputs[i] = ta_layer_coarsened(input, wanted)))
            return NULL;
        if (inputs[i] == input && !wanted.in_part)
            return layer;
        if (inputs[i] != input && (!finest || cells_of(inputs[i]) > cells_of(finest)))
            finest = inputs[i];
    }
    /* Files may have overviews of different sizes. */
    for (int i = 0; finest && i < layer->input_count; i++) {
        if (ta_grid_equal(&inputs[i]->grid, &finest->grid))
            continue;
        if (!ta_grid_has_transform(&finest->grid))
            return layer;
        if (!(inputs[i] = ta_layer_regrid(inputs[i], &finest->grid, TA_RESAMPLE_NEAREST)))
            return NULL;
        if (!has_same_types(inputs[i], layer->inputs[i]))
            return layer;
    }
    return finest ? copy_step(layer, inputs) : inputs ? layer : NULL;
}

ta_layer *ta_layer_coarsening_by(ta_layer *step, ta_coarsen_fn *coarsen)
{
    ta_layer_ops *ops = ta_layer_own_ops(step);
    if (ops)
        ops->coarsened = coarsen;
    return ops ? step : NULL;
}

static int shrunk(int cells, double by)
{
    return (int)fmax(1, ceil(cells / fmax(by, 1) - 1e-6));
}

ta_layer *ta_coarsen_view(ta_layer *layer, ta_layer *input, double across, double down, ta_resampling method,
                          ta_coarsening wanted)
{
    if (!ta_grid_has_transform(&layer->grid))
        return layer;
    ta_layer *coarse = ta_coarsen_for_method(input, method,
                                             (ta_coarsening){wanted.across * across, wanted.down * down,
                                                             wanted.classes, wanted.trial, wanted.in_part});
    if (!coarse || coarse == input)
        return coarse ? layer : NULL;
    /* Cells as large as the overview's, so that none of those is passed over. */
    const double gained_across = (double)input->grid.cols / coarse->grid.cols / across;
    const double gained_down = (double)input->grid.rows / coarse->grid.rows / down;
    const ta_grid grid =
        ta_grid_resized(&layer->grid, shrunk(layer->grid.cols, fmin(gained_across, wanted.across)),
                        shrunk(layer->grid.rows, fmin(gained_down, wanted.down)));
    return ta_regrid_overview(coarse, &grid, method);
}

ta_layer *ta_coarsen_for_method(ta_layer *layer, ta_resampling method, ta_coarsening wanted)
{
    wanted.classes |= method == TA_RESAMPLE_MODE;
    return method == TA_RESAMPLE_MIN || method == TA_RESAMPLE_MAX || method == TA_RESAMPLE_SUM
               ? layer
               : ta_layer_coarsened(layer, wanted);
}

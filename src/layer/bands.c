#include "layer/bands.h"

#include "base/memory.h"

ta_layer *ta_layer_selecting_by(ta_layer *step, ta_select_bands_fn *select)
{
    ta_layer_ops *ops = step ? ta_flow_copy(step->flow, step->ops, 1, sizeof *ops) : NULL;
    if (!ops)
        return NULL;
    ops->select_bands = select;
    step->ops = ops;
    return step;
}

ta_layer *ta_layer_as_part_of(ta_layer *step, const ta_layer *whole, const int *bands, int count)
{
    if (!step || !ta_layer_alloc_bands(step, count))
        return NULL;
    for (int i = 0; i < count; i++)
        step->bands[i] = whole->bands[bands[i]];
    step->origin = whole->origin;
    step->grid = whole->grid;
    step->extent = whole->extent;
    step->has_gaps = whole->has_gaps;
    step->tile_size = whole->tile_size;
    step->scene_count = whole->scene_count;
    step->dates = whole->dates;
    return step;
}

ta_layer *ta_select_in_input(ta_layer *layer, const int *bands, int count)
{
    ta_layer *input = ta_layer_select_bands(ta_layer_input(layer, 0), bands, count);
    ta_layer *step = ta_layer_new_step(&input, 1, layer->ops, NULL, 1);
    if (step)
        step->state = layer->state;
    return ta_layer_as_part_of(step, layer, bands, count);
}

static double bytes_read(const ta_layer *layer)
{
    return (double)(layer->input_count ? layer->source_bytes : ta_layer_cell_bytes(layer));
}

ta_layer **ta_layer_band_groups(ta_layer *layer, int size, int *count)
{
    const int wanted = ta_div_up(layer->band_count, size);
    ta_layer **groups = ta_flow_alloc(layer->flow, (size_t)wanted, sizeof(ta_layer *));
    int *bands = ta_flow_alloc(layer->flow, (size_t)size, sizeof *bands);
    if (!groups || !bands)
        return NULL;
    /* That leaves room for a mask that all share, but never for reading everything twice. */
    double allowance = 1.5 * bytes_read(layer);
    for (int group = 0; group < wanted && allowance >= 0; group++) {
        const int length = TA_MIN_OF(size, layer->band_count - group * size);
        for (int i = 0; i < length; i++)
            bands[i] = group * size + i;
        if (!(groups[group] = ta_layer_select_bands(layer, bands, length)))
            return NULL;
        allowance -= bytes_read(groups[group]);
    }
    *count = allowance >= 0 ? wanted : 1;
    if (*count == 1)
        groups[0] = layer;
    return groups;
}

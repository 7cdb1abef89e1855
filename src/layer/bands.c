#include "layer/bands.h"

#include "base/memory.h"

ta_layer *ta_layer_selecting_by(ta_layer *step, ta_select_bands_fn *select)
{
    ta_layer_ops *ops = ta_layer_own_ops(step);
    if (ops)
        ops->select_bands = select;
    return ops ? step : NULL;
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
    step->times = whole->times;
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

/* What one cell of a layer takes, over all its scenes. */
typedef struct {
    double bytes_read;
    double once_only; /* bands from steps that count their cells, or that can only compute all of theirs */
} work;

static void add_work(const ta_layer *layer, work *sum)
{
    if (layer->input_count == 0)
        sum->bytes_read += (double)ta_layer_cell_bytes(layer) * layer->scene_count;
    else if (layer->counts || (!layer->ops->select_bands && layer->band_count > 1))
        sum->once_only += layer->band_count;
    for (int i = 0; i < layer->input_count; i++)
        add_work(layer->inputs[i], sum);
}

ta_layer **ta_layer_band_groups(ta_layer *layer, int size, int *count)
{
    const bool chooses = layer->ops->group_size != NULL;
    size = chooses ? layer->ops->group_size(layer, size) : size;
    const int wanted = ta_div_up(layer->band_count, size);
    ta_layer **groups = ta_flow_alloc(layer->flow, (size_t)wanted, sizeof(ta_layer *));
    int *bands = ta_flow_alloc(layer->flow, (size_t)size, sizeof *bands);
    if (!groups || !bands)
        return NULL;
    work whole = {0}, parts = {0};
    add_work(layer, &whole);
    bool repeats = false;
    for (int group = 0; group < wanted && !repeats; group++) {
        const int length = TA_MIN_OF(size, layer->band_count - group * size);
        for (int i = 0; i < length; i++)
            bands[i] = group * size + i;
        if (!(groups[group] = ta_layer_select_bands(layer, bands, length)))
            return NULL;
        if (chooses)
            continue;
        add_work(groups[group], &parts);
        /* That leaves room for a mask that all share, but never for reading everything twice. */
        repeats = parts.bytes_read > 1.5 * whole.bytes_read || parts.once_only > whole.once_only;
    }
    *count = repeats ? 1 : wanted;
    if (*count == 1)
        groups[0] = layer;
    return groups;
}

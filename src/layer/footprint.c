#include "base/memory.h"
#include "layer/layer.h"

size_t ta_trace_inputs(const ta_layer *layer, ta_footprint footprint, ta_tracer *tracer)
{
    const ta_window window = ta_window_on_inputs(layer, footprint.window);
    size_t bytes = 0;
    for (int i = 0; i < layer->input_count; i++) {
        const ta_layer *input = layer->inputs[i];
        const ta_footprint part = {window, input->scene_count == 1 ? 0 : footprint.scene};
        bytes = ta_size_add(bytes, ta_layer_trace(input, part, tracer));
    }
    return bytes;
}

size_t ta_trace_scenes(const ta_layer *layer, ta_window window, ta_tracer *tracer)
{
    size_t bytes = 0;
    for (int scene = ta_next_scene_under(layer, window, 0); scene < layer->scene_count;
         scene = ta_next_scene_under(layer, window, scene + 1)) {
        const size_t own = ta_layer_trace(layer, (ta_footprint){window, scene}, tracer);
        bytes = TA_MAX_OF(bytes, own);
    }
    return bytes;
}

size_t ta_layer_trace(const ta_layer *layer, ta_footprint footprint, ta_tracer *tracer)
{
    if (ta_window_is_empty(ta_window_intersect(footprint.window, layer->extent)))
        return 0;
    if (tracer->step)
        tracer->step(tracer, layer, ta_window_intersect(footprint.window, layer->extent));
    const size_t tile = ta_size_mul(ta_window_cells(footprint.window), ta_layer_cell_bytes(layer));
    ta_window parts[2];
    if (ta_split_at_gap(layer, footprint.window, parts)) {
        const size_t first = ta_layer_trace(layer, (ta_footprint){parts[0], footprint.scene}, tracer),
                     second = ta_layer_trace(layer, (ta_footprint){parts[1], footprint.scene}, tracer);
        return ta_size_add(tile, ta_size_add(first, second));
    }
    const size_t within = (layer->ops->trace ? layer->ops->trace : ta_trace_inputs)(layer, footprint, tracer);
    return ta_size_add(within, layer->ops->shares_tiles ? 0 : tile);
}

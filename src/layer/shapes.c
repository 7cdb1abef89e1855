#include "layer/shapes.h"

#include "base/memory.h"
#include "layer/circle.h"
#include "layer/coarsen.h"
#include "layer/grid.h"

const ta_features *ta_clip_of(const ta_grid_options *options)
{
    ta_grid_options own;
    return TA_READ_SIZED(ta_grid_options, &own, options, NULL) == TA_OK ? own.clip : NULL;
}

ta_layer *ta_within_shapes(ta_layer *layer, const ta_features *polygons, const ta_kernel_options *storing)
{
    return polygons ? ta_ops_of_shapes(polygons)->clip(layer, polygons, storing) : layer;
}

const ta_grid *ta_layers_grid_with_margin(ta_layer *const *layers, int count, const ta_grid *grid, int cells,
                                          ta_window *within)
{
    ta_flow *flow = ta_layers_flow(layers, count);
    ta_grid own;
    if (flow && (!grid || !within || cells < 0 || cells > TA_MAX_SIDE / 4))
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "%s needs a grid, `within`, and a margin from 0",
                            __func__);
    if (!flow || !ta_flow_read_grid(flow, grid, &own))
        return NULL;
    /* The ends of a ring are each other's neighbours already. */
    const int across = ta_ring_of(&own).period ? 0 : cells;
    const ta_grid widest =
        ta_grid_of_window(&own, (ta_window){-across, -cells, own.cols + 2 * across, own.rows + 2 * cells});
    ta_window kept = {across, cells, own.cols, own.rows};
    for (int i = 0; i < count && ta_grid_has_transform(&own); i++) {
        const ta_layer *moved =
            ta_layer_is_loose(layers[i]) ? NULL : ta_layer_regrid(layers[i], &widest, TA_RESAMPLE_NEAREST);
        kept = moved ? ta_window_cover(kept, moved->extent) : kept;
    }
    *within = (ta_window){across - kept.col, cells - kept.row, own.cols, own.rows};
    own = ta_grid_of_window(&own, (ta_window){kept.col - across, kept.row - cells, kept.cols, kept.rows});
    return ta_flow_ok(flow) ? ta_flow_copy(flow, &own, 1, sizeof own) : NULL;
}

/* Memory */

static const char held_key = 0;

void ta_hold_bytes(ta_flow *flow, const void *owner, size_t bytes)
{
    void **slot = ta_is_first_mention(flow, owner) ? ta_flow_slot(flow, &held_key) : NULL;
    if (slot && (*slot || (*slot = ta_flow_alloc(flow, 1, sizeof bytes))))
        *(size_t *)*slot = ta_size_add(*(size_t *)*slot, bytes);
}

size_t ta_held_bytes(const ta_flow *flow)
{
    const size_t *held = ta_flow_peek_slot(flow, &held_key);
    return held ? *held : 0;
}

/* Loose layers */

static ta_status refuse_read(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err)
{
    (void)place, (void)out;
    return TA_FAIL(err, TA_ERR_MISMATCH, "%s has polygons, and no cells: bring it onto a grid first",
                   ta_layer_origin(layer));
}

static const ta_layer_ops loose_ops = {.read = refuse_read};

ta_layer *ta_layer_new_loose(ta_flow *flow, ta_drawing *drawing, const ta_grid *area)
{
    return ta_layer_new_source(flow, &loose_ops, drawing, area);
}

static const ta_layer *under_labels(const ta_layer *layer)
{
    while (layer->input_count == 1 && layer->band_count == 1 && layer->ops->shares_tiles &&
           !layer->ops->input_window)
        layer = layer->inputs[0];
    return layer;
}

bool ta_layer_is_loose(const ta_layer *layer)
{
    return layer && under_labels(layer)->ops == &loose_ops;
}

ta_layer *ta_draw_loose(const ta_layer *layer, const ta_grid *grid)
{
    const ta_drawing *drawing = under_labels(layer)->state;
    return ta_layer_with_band(drawing->draw(drawing, layer->flow, grid), 0, layer->bands);
}

/* Making layers, and their metadata. */
#include "layer/layer.h"

#include <string.h>

#include "base/memory.h"
#include "layer/grid.h"
#include "layer/labels.h"

enum { MAX_PALETTE = 1 << 16 };

ta_flow *ta_layer_flow(const ta_layer *layer)
{
    return layer ? layer->flow : NULL;
}

const ta_grid *ta_layer_grid(const ta_layer *layer)
{
    return layer ? &layer->grid : NULL;
}

int ta_layer_band_count(const ta_layer *layer)
{
    return layer ? layer->band_count : 0;
}

const ta_band_info *ta_layer_band(const ta_layer *layer, int band)
{
    return band >= 0 && band < ta_layer_band_count(layer) ? &layer->bands[band] : NULL;
}

int ta_layer_scene_count(const ta_layer *layer)
{
    return layer ? layer->scene_count : 0;
}

int ta_layer_tile_size(const ta_layer *layer)
{
    return layer ? layer->tile_size : 0;
}

ta_key_bounds ta_layer_key_bounds(const ta_layer *layer)
{
    if (!layer || ta_window_is_empty(layer->extent))
        return (ta_key_bounds){{0, 0}, {-1, -1}};
    const ta_window extent = layer->extent;
    const int size = layer->tile_size;
    return (ta_key_bounds){{extent.col / size, extent.row / size},
                           {(extent.col + extent.cols - 1) / size, (extent.row + extent.rows - 1) / size}};
}

size_t ta_layer_cell_bytes(const ta_layer *layer)
{
    size_t bytes = 0;
    for (int band = 0; band < layer->band_count; band++)
        bytes += ta_storage_size(layer->bands[band].type.storage);
    return bytes;
}

ta_flow *ta_layers_flow(ta_layer *const *layers, int count)
{
    ta_flow *flow = NULL;
    for (int i = 0; layers && i < count && !flow; i++)
        flow = ta_layer_flow(layers[i]);
    for (int i = 0; flow && i < count; i++)
        if (ta_layer_flow(layers[i]) != flow)
            return ta_flow_fail(flow, TA_ERR_ARGUMENT, "layer %d of %d is NULL or of another flow", i, count);
    return ta_flow_ok(flow) ? flow : NULL;
}

bool ta_flow_read_grid(ta_flow *flow, const ta_grid *grid, ta_grid *copy)
{
    ta_error err;
    if (!ta_flow_accept(flow, TA_READ_SIZED(ta_grid, copy, grid, &err), &err) ||
        !ta_flow_accept(flow, ta_grid_check(copy, &err), &err))
        return false;
    copy->control_points = copy->control_point_count == 0
                               ? NULL
                               : ta_flow_copy(flow, copy->control_points, (size_t)copy->control_point_count,
                                              sizeof *copy->control_points);
    return ta_flow_ok(flow);
}

bool ta_layer_set_grid(ta_layer *layer, const ta_grid *grid)
{
    ta_grid copy;
    if (!ta_flow_read_grid(layer->flow, grid, &copy))
        return false;
    layer->grid = copy;
    layer->extent = ta_grid_window(&copy);
    return true;
}

ta_layer *ta_layer_new_source(ta_flow *flow, const ta_layer_ops *ops, void *state, const ta_grid *grid)
{
    const ta_layer source = {
        flow, ops, state, .paths = 1, .scene_count = 1, .tile_size = TA_DEFAULT_TILE_SIZE};
    ta_layer *layer = ta_flow_ok(flow) ? ta_flow_copy(flow, &source, 1, sizeof source) : NULL;
    return layer && ta_layer_set_grid(layer, grid) ? layer : NULL;
}

/* Inputs are on one grid, so the RPCs of any hold for all, unless they differ. */
static void merge_rpc(ta_layer *step, const ta_layer *input)
{
    /* NOLINTNEXTLINE(*-memory-comparison,cert-exp42-c,cert-flp37-c): copies have the same bits */
    const bool differ = step->rpc && input->rpc && memcmp(step->rpc, input->rpc, sizeof *step->rpc) != 0;
    if (differ && !ta_grid_has_transform(&step->grid))
        ta_flow_warn(step->flow,
                     "%s and %s are placed only by RPCs, which differ, and yet meet cell by cell: apply "
                     "those first, with gdalwarp",
                     ta_layer_origin(step), ta_layer_origin(input));
    step->lost_rpc |= differ || input->lost_rpc;
    step->rpc = step->lost_rpc ? NULL : step->rpc ? step->rpc : input->rpc;
}

ta_layer *ta_layer_new_step(ta_layer *const *inputs, int count, const ta_layer_ops *ops, const void *state,
                            size_t state_size)
{
    ta_flow *flow = ta_layers_flow(inputs, count);
    if (!flow)
        return NULL;
    ta_layer step = *inputs[0];
    step.paths = step.source_bytes = 0;
    for (int i = 0; i < count; i++) {
        step.depth = TA_MAX_OF(step.depth, inputs[i]->depth + 1);
        step.earlier_passes = TA_MAX_OF(step.earlier_passes, inputs[i]->earlier_passes);
        step.paths = ta_size_add(step.paths, inputs[i]->paths);
        step.tile_size = TA_MAX_OF(step.tile_size, inputs[i]->tile_size);
        const size_t bytes =
            inputs[i]->input_count ? inputs[i]->source_bytes : ta_layer_cell_bytes(inputs[i]);
        step.source_bytes = ops->inputs_take_turns ? TA_MAX_OF(step.source_bytes, bytes)
                                                   : ta_size_add(step.source_bytes, bytes);
        merge_rpc(&step, inputs[i]);
        step.is_computed |= inputs[i]->is_computed;
        step.has_gaps |= inputs[i]->has_gaps;
        step.has_wide_blocks |= inputs[i]->has_wide_blocks;
        step.transport = step.transport ? step.transport : inputs[i]->transport;
        step.extent = ta_window_cover(step.extent, inputs[i]->extent);
    }
    if (step.depth > TA_MAX_FLOW_DEPTH)
        return ta_flow_fail(flow, TA_ERR_LIMIT, "a chain of steps is longer than the limit of %d",
                            TA_MAX_FLOW_DEPTH);
    if (step.paths > TA_MAX_PATHS)
        return ta_flow_fail(flow, TA_ERR_LIMIT, "a layer reads its sources more than the limit of %d times",
                            TA_MAX_PATHS);
    step.ops = ops;
    step.plan = NULL;
    step.output = NULL;
    step.counts = false;
    step.state = state ? ta_flow_copy(flow, state, 1, state_size) : ta_flow_alloc(flow, 1, state_size);
    step.inputs = ta_flow_copy(flow, inputs, (size_t)count, sizeof(ta_layer *));
    step.input_count = count;
    return ta_flow_ok(flow) ? ta_flow_copy(flow, &step, 1, sizeof step) : NULL;
}

ta_layer *ta_layer_borrow(ta_flow *scope, const ta_layer *layer)
{
    if (!layer || !ta_flow_is_within(scope, layer->flow))
        return ta_flow_fail(scope, TA_ERR_ARGUMENT,
                            "the layer to borrow is NULL, or its flow is not round the scope");
    if (!ta_flow_ok(scope) || layer->flow == scope)
        return ta_flow_ok(scope) ? (ta_layer *)layer : NULL;
    ta_layer *copy = ta_flow_copy(scope, layer, 1, sizeof *layer);
    if (copy) {
        copy->flow = scope;
        copy->plan = NULL;
    }
    return copy;
}

ta_layer *ta_layer_input(const ta_layer *layer, int input)
{
    return ta_layer_borrow(layer->flow, layer->inputs[input]);
}

ta_layer *ta_layer_new_reduction(ta_layer *input, const ta_layer_ops *ops, const void *state,
                                 size_t state_size)
{
    ta_layer *reduced = ta_layer_new_step(&input, 1, ops, state, state_size);
    if (reduced) {
        reduced->scene_count = 1;
        reduced->scenes_at_once = 0;
        reduced->dates = NULL;
        reduced->times = NULL;
    }
    return reduced;
}

static ta_status read_band_info(ta_band_info *copy, const ta_band_info *info, ta_error *err)
{
    TA_REQUIRE(info, err);
    TA_TRY(TA_READ_SIZED(ta_band_info, copy, info, err));
    TA_TRY(ta_cell_type_check(copy->type, err));
    TA_TRY(ta_scaling_check(copy->scaling, err));
    if (copy->palette_size < 0 || copy->palette_size > MAX_PALETTE ||
        (copy->palette_size > 0 && !copy->palette))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a palette of %d colours is missing, or past the limit of %d",
                       copy->palette_size, MAX_PALETTE);
    if ((unsigned)copy->meaning > TA_MEANS_ANGLES)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "there is no meaning %d", (int)copy->meaning);
    copy->scaling = ta_scaling_resolve(copy->quality ? (ta_scaling){0} : copy->scaling);
    return TA_OK;
}

bool ta_layer_alloc_bands(ta_layer *layer, int count)
{
    ta_error err;
    if (!ta_flow_accept(layer->flow, ta_check_size(layer->grid.cols, layer->grid.rows, count, &err), &err))
        return false;
    layer->band_count = count;
    layer->bands = ta_flow_alloc(layer->flow, (size_t)count, sizeof *layer->bands);
    return layer->bands != NULL;
}

bool ta_layer_set_band(ta_layer *layer, int band, const ta_band_info *info)
{
    ta_flow *flow = layer->flow;
    ta_band_info *copy = &layer->bands[band];
    const ta_band_info owned = *copy;
    ta_error err;
    ta_status status = read_band_info(copy, info, &err);
    if (status == TA_OK)
        status = ta_own_labels(flow, copy, &owned, &err);
    if (!ta_flow_accept(flow, ta_add_context(&err, status, "band %d", band), &err))
        return false;
    copy->name = ta_flow_copy_text(flow, copy->name);
    copy->unit = ta_flow_copy_text(flow, copy->unit);
    copy->palette = copy->palette_size == 0 ? NULL
                                            : ta_flow_copy(flow, copy->palette, (size_t)copy->palette_size,
                                                           sizeof *copy->palette);
    return ta_flow_ok(flow);
}

bool ta_layer_set_bands(ta_layer *layer, const ta_band_info *const *bands, int count)
{
    bool ok = ta_layer_alloc_bands(layer, count);
    for (int band = 0; ok && band < count; band++)
        ok = ta_layer_set_band(layer, band, bands ? bands[band] : NULL);
    return ok;
}

bool ta_layer_set_band_array(ta_layer *layer, const ta_band_info *bands, int count)
{
    bool ok = ta_layer_alloc_bands(layer, count);
    for (int band = 0; ok && band < count; band++) {
        ta_band_info sized = layer->bands[band] = bands[band];
        sized.size = sizeof sized;
        ok = ta_layer_set_band(layer, band, &sized);
    }
    return ok;
}

ta_layer_ops *ta_layer_own_ops(ta_layer *step)
{
    ta_layer_ops *ops = step ? ta_flow_copy(step->flow, step->ops, 1, sizeof *ops) : NULL;
    if (ops)
        step->ops = ops;
    return ops;
}

bool ta_layer_require_one_scene(const ta_layer *layer, const char *sink)
{
    if (layer->scene_count != 1)
        ta_flow_fail(layer->flow, TA_ERR_MISMATCH, "cannot %s a layer of %d scenes: reduce it by key first",
                     sink, layer->scene_count);
    return layer->scene_count == 1;
}

/* Steps that pick or relabel part of one layer, and copy no cells. */
#include "base/memory.h"
#include "layer/bands.h"
#include "layer/coarsen.h"
#include "layer/fills.h"
#include "layer/grid.h"
#include "layer/labels.h"
#include "layer/layer.h"

/* Bands. The state lists the input band behind each, whose label is then this layer's. */

static ta_status read_bands(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err)
{
    ta_tile *tile;
    TA_TRY(ta_layer_read(layer->inputs[0], place, &tile, err));
    const ta_status status =
        tile ? ta_tile_select_bands(tile, layer->state, layer->band_count, out, err) : TA_OK;
    for (int band = 0; *out && band < layer->band_count; band++) {
        (*out)->bands[band].memory.type = layer->bands[band].type;
        (*out)->bands[band].memory.scaling = layer->bands[band].scaling;
    }
    ta_tile_release(tile);
    return status;
}

static ta_layer *select_through(ta_layer *layer, const int *bands, int count);

static ta_layer *coarsen_bands(ta_layer *layer, ta_coarsening wanted)
{
    for (int band = 0; band < layer->band_count; band++)
        wanted.classes |= ta_band_has_classes(&layer->bands[band]);
    return ta_coarsen_cellwise(layer, wanted);
}

/* A NULL `bands` means the first `count`. */
static ta_layer *new_band_step(ta_layer *input, const int *bands, int count)
{
    static const ta_layer_ops ops = {
        .read = read_bands, .shares_tiles = true, .select_bands = select_through, .coarsened = coarsen_bands};
    ta_layer *layer = ta_layer_new_step(&input, 1, &ops, NULL, (size_t)count * sizeof(int));
    if (!layer || !ta_layer_alloc_bands(layer, count))
        return NULL;
    int *picked = layer->state;
    for (int i = 0; i < count; i++) {
        picked[i] = bands ? bands[i] : i;
        layer->bands[i] = input->bands[picked[i]];
    }
    return layer;
}

ta_layer *ta_select_after_reading(ta_layer *layer, const int *bands, int count)
{
    return new_band_step(layer, bands, count);
}

/* Hands the selection down, so that a file still skips its other bands after one was relabelled. */
static ta_layer *select_through(ta_layer *layer, const int *bands, int count)
{
    int *behind = ta_flow_alloc(layer->flow, (size_t)count, sizeof *behind);
    for (int i = 0; behind && i < count; i++)
        behind[i] = ((const int *)layer->state)[bands[i]];
    ta_layer *selected =
        new_band_step(ta_layer_select_bands(ta_layer_input(layer, 0), behind, count), NULL, count);
    for (int i = 0; selected && i < count; i++)
        selected->bands[i] = layer->bands[bands[i]];
    return selected;
}

static bool has_band(const ta_layer *layer, int band)
{
    ta_error err;
    const ta_status status = ta_check_band(band, layer->band_count, &err);
    return ta_flow_accept(layer->flow, ta_add_context(&err, status, "%s", ta_layer_origin(layer)), &err);
}

ta_layer *ta_layer_select_bands(ta_layer *layer, const int *bands, int count)
{
    if (!ta_layers_flow(&layer, 1))
        return NULL;
    if (!bands || count < 1 || count > TA_MAX_BANDS)
        return ta_flow_fail(layer->flow, TA_ERR_ARGUMENT,
                            "ta_layer_select_bands needs a list of 1 to %d bands", TA_MAX_BANDS);
    bool all_in_order = count == layer->band_count;
    for (int i = 0; i < count; i++) {
        if (!has_band(layer, bands[i]))
            return NULL;
        all_in_order &= bands[i] == i;
    }
    if (all_in_order)
        return layer;
    return (layer->ops->select_bands ? layer->ops->select_bands : new_band_step)(layer, bands, count);
}

ta_layer *ta_layer_select_band(ta_layer *layer, int band)
{
    return ta_layer_select_bands(layer, &band, 1);
}

ta_layer *ta_layer_with_band(ta_layer *layer, int band, const ta_band_info *info)
{
    if (!ta_layers_flow(&layer, 1) || !has_band(layer, band))
        return NULL;
    /* One step holds any number of relabellings, so that those of many bands don't make a deep chain. */
    const bool merges = layer->ops->read == read_bands;
    ta_layer *relabelled = new_band_step(merges ? ta_layer_input(layer, 0) : layer,
                                         merges ? layer->state : NULL, layer->band_count);
    for (int i = 0; relabelled && i < layer->band_count; i++)
        relabelled->bands[i] = layer->bands[i];
    if (!relabelled || !ta_layer_set_band(relabelled, band, info))
        return NULL;
    const ta_storage was = layer->bands[band].type.storage, now = relabelled->bands[band].type.storage;
    if (was != now)
        return ta_flow_fail(layer->flow, TA_ERR_MISMATCH,
                            "band %d is %s and cannot be relabelled as %s: convert it", band,
                            ta_storage_name(was), ta_storage_name(now));
    ta_expect_fill(layer, ta_marker_as_double(relabelled->bands[band].type));
    return relabelled;
}

/* Cells. Cell (0, 0) of the layer is this one of its input, and nothing outside the extent is read. */

typedef struct {
    int col, row;
} offset;

static ta_window on_input(const ta_layer *layer, ta_window window)
{
    const offset *origin = layer->state;
    return (ta_window){window.col + origin->col, window.row + origin->row, window.cols, window.rows};
}

static ta_status read_cells(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err)
{
    const ta_place shifted = {place->task, on_input(layer, place->window), place->scene};
    return ta_layer_read_within(layer->inputs[0], &shifted, on_input(layer, layer->extent), out, err);
}

static ta_window window_of_cells(const ta_layer *layer, ta_window window)
{
    return on_input(layer, ta_window_intersect(window, layer->extent));
}

static ta_layer *coarsen_cells(ta_layer *layer, ta_coarsening wanted)
{
    if (ta_grid_equal(&layer->grid, &layer->inputs[0]->grid))
        return ta_coarsen_cellwise(layer, wanted);
    return ta_coarsen_view(layer, ta_layer_input(layer, 0), 1, 1, TA_RESAMPLE_NEAREST, wanted);
}

static ta_layer *new_cell_step(ta_layer *input, offset origin)
{
    static const ta_layer_ops ops = {.read = read_cells,
                                     .input_window = window_of_cells,
                                     .shares_tiles = true,
                                     .select_bands = ta_select_in_input,
                                     .coarsened = coarsen_cells};
    return ta_layer_new_step(&input, 1, &ops, &origin, sizeof origin);
}

ta_layer *ta_layer_with_tile_size(ta_layer *layer, int tile_size)
{
    if (tile_size < 1 || tile_size > TA_MAX_SIDE)
        return ta_flow_fail(ta_layer_flow(layer), TA_ERR_ARGUMENT, "a tile's side is 1 to %d cells, not %d",
                            TA_MAX_SIDE, tile_size);
    ta_layer *retiled = new_cell_step(layer, (offset){0, 0});
    if (retiled)
        retiled->tile_size = tile_size;
    return retiled;
}

ta_layer *ta_layer_crop(ta_layer *layer, ta_window window)
{
    ta_layer *cropped = new_cell_step(layer, (offset){window.col, window.row});
    ta_error err;
    if (!cropped ||
        !ta_flow_accept(layer->flow, ta_check_window(window, layer->grid.cols, layer->grid.rows, &err), &err))
        return NULL;
    const ta_grid grid = ta_grid_of_window(&layer->grid, window);
    if (!ta_layer_set_grid(cropped, &grid))
        return NULL;
    for (int i = 0; i < grid.control_point_count; i++) {
        ta_control_point *own_copy = (ta_control_point *)&cropped->grid.control_points[i];
        own_copy->col -= window.col;
        own_copy->row -= window.row;
    }
    if (!ta_grid_equal(&grid, &layer->grid))
        ta_shift_labels(cropped, window.col, window.row);
    const ta_window extent = layer->extent;
    cropped->extent =
        ta_window_intersect(cropped->extent, (ta_window){extent.col - window.col, extent.row - window.row,
                                                         extent.cols, extent.rows});
    return cropped;
}

static int key_edge(int64_t key, int tile_size, int cells)
{
    return (int)TA_MAX_OF(0, TA_MIN_OF(key * tile_size, cells));
}

ta_layer *ta_layer_filter_keys(ta_layer *layer, ta_key_bounds bounds)
{
    ta_layer *filtered = new_cell_step(layer, (offset){0, 0});
    if (!filtered)
        return NULL;
    const int size = layer->tile_size, cols = layer->grid.cols, rows = layer->grid.rows;
    const int col = key_edge(bounds.min.col, size, cols), row = key_edge(bounds.min.row, size, rows);
    const ta_window kept = {col, row, key_edge(bounds.max.col + INT64_C(1), size, cols) - col,
                            key_edge(bounds.max.row + INT64_C(1), size, rows) - row};
    filtered->extent = ta_window_intersect(layer->extent, kept);
    filtered->has_gaps = true;
    ta_shift_labels(filtered, 0, 0);
    return filtered;
}

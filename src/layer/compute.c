/* Layers whose tiles come from functions: sources, maps and reductions. */
#include "base/memory.h"
#include "layer/bands.h"
#include "layer/coarsen.h"
#include "layer/facts.h"
#include "layer/labels.h"
#include "layer/layer.h"
#include "layer/rounding.h"

static ta_status callback_result(const ta_place *place, ta_status status, ta_error *err)
{
    status = ta_callback_result(err, status);
    if (status == TA_ERR_CANCELLED)
        return status;
    return ta_add_context(err, status, "in the tile at column %d, row %d", place->window.col,
                          place->window.row);
}

/* Sources */

typedef struct {
    ta_layer_source_fn *fn;
    void *user;
} source_state;

static ta_status read_source(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err)
{
    const source_state *source = layer->state;
    ta_error_clear(err);
    return callback_result(place, source->fn(place, source->user, out, err), err);
}

static ta_status cut_raster(const ta_place *place, void *raster, ta_tile **out, ta_error *err)
{
    return ta_tile_crop(raster, place->window, out, err);
}

static void identify_source(const ta_layer *layer, ta_window window, ta_facts *facts)
{
    const source_state *source = layer->state;
    facts->has_input = true;
    ta_identify_callback(layer, window, facts);
    ta_add_bytes(facts, layer->grid.transform, sizeof layer->grid.transform);
    for (int band = 0; band < layer->band_count; band++)
        ta_add_band(facts, &layer->bands[band]);
    const ta_tile *raster = source->fn == cut_raster ? source->user : NULL;
    for (int band = 0; raster && band < raster->band_count; band++) {
        const ta_band_memory *memory = &raster->bands[band].memory;
        const size_t size = ta_storage_size(memory->type.storage);
        const int step = memory->cell_stride == (ptrdiff_t)size ? window.cols : 1;
        for (int row = window.row; row < window.row + window.rows; row++)
            for (int col = window.col; col < window.col + window.cols; col += step)
                ta_add_bytes(facts, ta_cell_at(memory, col, row), (size_t)step * size);
    }
}

static ta_layer *new_source(ta_flow *flow, const ta_grid *grid, source_state source)
{
    static const ta_layer_ops ops = {.read = read_source, .identify = identify_source};
    if (!source.fn || !grid)
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "a layer source needs a grid and a function");
    return ta_flow_ok(flow)
               ? ta_layer_new_source(flow, &ops, ta_flow_copy(flow, &source, 1, sizeof source), grid)
               : NULL;
}

ta_layer *ta_layer_source(ta_flow *flow, const ta_grid *grid, const ta_band_info *const *bands,
                          int band_count, ta_layer_source_fn *fn, void *user)
{
    ta_layer *layer = new_source(flow, grid, (source_state){fn, user});
    return layer && ta_layer_set_bands(layer, bands, band_count) ? layer : NULL;
}

static void release_raster(void *raster)
{
    ta_tile_release(raster);
}

ta_layer *ta_layer_from_tile(ta_flow *flow, const ta_tile *raster, const ta_grid *grid)
{
    if (!raster)
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "ta_layer_from_tile: `raster` is NULL");
    const ta_grid unplaced = {sizeof unplaced, raster->cols, .rows = raster->rows};
    ta_layer *layer = new_source(flow, grid ? grid : &unplaced, (source_state){cut_raster, (void *)raster});
    if (!layer || !ta_flow_own(flow, ta_tile_retain(raster), release_raster))
        return NULL;
    if (layer->grid.cols != raster->cols || layer->grid.rows != raster->rows)
        return ta_flow_fail(flow, TA_ERR_MISMATCH, "the raster has %d x %d cells, and its grid %d x %d",
                            raster->cols, raster->rows, layer->grid.cols, layer->grid.rows);
    if (!ta_layer_alloc_bands(layer, raster->band_count))
        return NULL;
    for (int band = 0; band < raster->band_count; band++) {
        const ta_band_memory *memory = &raster->bands[band].memory;
        layer->bands[band] = (ta_band_info){sizeof(ta_band_info), memory->type, .scaling = memory->scaling};
    }
    return layer;
}

/* Maps */

typedef struct {
    ta_layer_map_fn *fn;
    void *user;
    bool fills_gaps;
} map_state;

static ta_status read_map(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err)
{
    const map_state *map = layer->state;
    ta_tile *tile;
    TA_TRY(ta_layer_read(layer->inputs[0], place, &tile, err));
    ta_error_clear(err);
    const ta_status status = tile || map->fills_gaps ? map->fn(tile, place, map->user, out, err) : TA_OK;
    ta_tile_release(tile);
    return callback_result(place, status, err);
}

ta_layer *ta_layer_new_map(ta_layer *input, ta_layer_map_fn *fn, void *user, bool fills_gaps)
{
    static const ta_layer_ops ops = {.read = read_map, .sees_gaps = true};
    if (!fn)
        return ta_flow_fail(ta_layer_flow(input), TA_ERR_ARGUMENT,
                            "a map needs a function, and `fn` is NULL");
    ta_layer *layer =
        ta_layer_new_step(&input, 1, &ops, &(map_state){fn, user, fills_gaps}, sizeof(map_state));
    if (layer && fills_gaps)
        layer->extent = ta_grid_window(&layer->grid);
    return layer;
}

void *ta_layer_map_user(const ta_layer *layer, ta_layer_map_fn *fn)
{
    const map_state *map = layer->ops->read == read_map ? layer->state : NULL;
    return map && map->fn == fn ? map->user : NULL;
}

ta_layer *ta_layer_map_bands(ta_layer *layer, ta_layer_map_fn *fn, void *user,
                             const ta_band_info *const *bands, int band_count)
{
    ta_layer *mapped =
        ta_layer_identifying_by(ta_layer_new_map(layer, fn, user, false), ta_identify_callback);
    return mapped && ta_layer_set_bands(mapped, bands, band_count) ? mapped : NULL;
}

ta_layer *ta_layer_map(ta_layer *layer, ta_layer_map_fn *fn, void *user, ta_cell_type type)
{
    const ta_band_info *band = TA_OPTIONS(ta_band_info, .type = type);
    return ta_layer_map_bands(layer, fn, user, &band, 1);
}

ta_output *ta_output_new(ta_flow *flow, int band_count, ta_cell_type type, const ta_kernel_options *options)
{
    ta_output output = {band_count, .type = type, .flow = flow};
    ta_error err;
    if (!ta_flow_accept(flow, TA_READ_SIZED(ta_kernel_options, &output.options, options, &err), &err) ||
        !ta_flow_accept(flow, ta_cell_type_check(type, &err), &err) ||
        !ta_flow_accept(flow, ta_scaling_check(output.options.pack, &err), &err))
        return NULL;
    if (output.options.into)
        return ta_flow_fail(flow, TA_ERR_ARGUMENT,
                            "a layer has many tiles, so its options cannot have `into`");
    if (output.options.counts)
        ta_flow_add_counters(flow, (uint64_t *)output.options.counts, sizeof(ta_counts) / sizeof(uint64_t));
    return ta_flow_copy(flow, &output, 1, sizeof output);
}

ta_layer *ta_layer_storing(ta_layer *step, const ta_output *output)
{
    if (step) {
        step->counts = output->options.counts != NULL;
        step->output = output;
    }
    return step;
}

ta_output *ta_output_select(ta_flow *flow, const ta_output *whole, const int *bands, int count)
{
    ta_output part = *whole;
    part.band_count = count;
    part.rounding = whole->rounding ? ta_flow_alloc(flow, (size_t)count, sizeof(void *)) : NULL;
    for (int i = 0; part.rounding && i < count; i++)
        part.rounding[i] = whole->rounding[bands[i]];
    return ta_flow_copy(flow, &part, 1, sizeof part);
}

ta_status ta_output_nodata(const ta_output *output, ta_window window, ta_tile **out, ta_error *err)
{
    ta_tile *nodata;
    TA_TRY(
        ta_tile_new(window.cols, window.rows, output->band_count, ta_cell_type_of(TA_UINT8), &nodata, err));
    const ta_status status = ta_convert(nodata, output->type, &output->options, out, err);
    ta_tile_release(nodata);
    return status;
}

static ta_status convert_tile(const ta_tile *tile, const ta_place *place, void *user, ta_tile **out,
                              ta_error *err)
{
    const ta_output *output = user;
    const int top = place->window.row;
    for (int row = top; tile && (row = ta_next_shown_row(output, row)) < top + tile->rows; row++)
        ta_show_row(output, row, tile, row - top);
    return tile ? ta_convert(tile, output->type, &output->options, out, err)
                : ta_output_nodata(output, place->window, out, err);
}

static ta_layer *select_converted(ta_layer *layer, const int *bands, int count);

static ta_layer *new_conversion(ta_layer *input, ta_output *output)
{
    const bool fills_gaps = output->options.has_fill && !output->type.has_marker;
    ta_layer *step = ta_layer_storing(ta_layer_new_map(input, convert_tile, output, fills_gaps), output);
    return ta_layer_coarsening_by(ta_layer_selecting_by(step, select_converted), ta_coarsen_cellwise);
}

static ta_layer *select_converted(ta_layer *layer, const int *bands, int count)
{
    ta_output *output = ta_output_select(layer->flow, ta_layer_map_user(layer, convert_tile), bands, count);
    if (!output)
        return NULL;
    ta_layer *input = ta_layer_select_bands(ta_layer_input(layer, 0), bands, count);
    return ta_layer_as_part_of(new_conversion(input, output), layer, bands, count);
}

ta_layer *ta_layer_convert(ta_layer *layer, ta_cell_type type, const ta_kernel_options *options)
{
    ta_flow *flow = ta_layers_flow(&layer, 1);
    ta_output *output = flow ? ta_output_new(flow, layer->band_count, type, options) : NULL;
    ta_layer *converted = output ? new_conversion(layer, output) : NULL;
    if (!converted || !ta_layer_alloc_bands(converted, layer->band_count))
        return NULL;
    for (int band = 0; band < layer->band_count; band++) {
        converted->bands[band] = ta_band_converted(&layer->bands[band], output);
        converted->bands[band].meaning = layer->bands[band].meaning;
    }
    return ta_watch_rounding(converted, output, 0);
}

ta_band_info ta_band_converted(const ta_band_info *band, const ta_output *output)
{
    const bool packed = ta_is_scaled(output->options.pack);
    const bool same_codes = !packed && (output->options.raw || !ta_is_scaled(band->scaling));
    ta_band_info converted = *band;
    converted.size = sizeof converted;
    converted.type = output->type;
    converted.scaling = ta_scaling_resolve(output->options.pack);
    converted.unit = output->options.raw && ta_is_scaled(band->scaling) ? NULL : band->unit;
    converted.quality = band->quality && !packed;
    converted.file_storage = 0;
    if (!same_codes)
        ta_forget_classes(output->flow, &converted);
    if (!same_codes || !ta_cell_type_equal(band->type, output->type))
        ta_forget_storage(output->flow, &converted);
    converted.meaning = ta_band_names_classes(&converted) ? TA_MEANS_CLASSES : TA_MEANS_AMOUNTS;
    return converted;
}

/* Reductions */

typedef struct {
    ta_layer_reduce_fn *fn;
    void *user;
} reduce_state;

/* Takes over `next`, and replaces `*so_far`. */
static ta_status fold_tile(const ta_layer *layer, const ta_place *place, ta_tile **so_far, ta_tile *next,
                           ta_error *err)
{
    const reduce_state *reduce = layer->state;
    ta_tile *combined = NULL;
    ta_error_clear(err);
    const ta_status status = reduce->fn(*so_far, next, place, reduce->user, &combined, err);
    ta_tile_release(next);
    ta_tile_release(*so_far);
    *so_far = combined;
    TA_TRY(callback_result(place, status, err));
    if (!combined)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a reduce function gave no tile");
    return ta_layer_check_tile(layer, combined, place->window, "a step gave", err);
}

static ta_status read_reduced(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err)
{
    const ta_layer *input = layer->inputs[0];
    for (ta_place scene = {place->task, place->window, 0}; scene.scene < input->scene_count; scene.scene++) {
        ta_tile *next;
        TA_TRY(ta_layer_read(input, &scene, &next, err));
        if (!*out)
            *out = next;
        else if (next)
            TA_TRY(fold_tile(layer, &scene, out, next, err));
    }
    return TA_OK;
}

static size_t trace_reduced(const ta_layer *layer, ta_footprint footprint, ta_tracer *tracer)
{
    const size_t so_far = ta_size_mul(ta_window_cells(footprint.window), ta_layer_cell_bytes(layer));
    return ta_size_add(so_far, ta_trace_scenes(layer->inputs[0], footprint.window, tracer));
}

ta_layer *ta_layer_reduce_by_key(ta_layer *layer, ta_layer_reduce_fn *fn, void *user)
{
    static const ta_layer_ops ops = {
        .read = read_reduced, .trace = trace_reduced, .identify = ta_identify_callback, .sees_gaps = true};
    if (!fn)
        return ta_flow_fail(ta_layer_flow(layer), TA_ERR_ARGUMENT, "ta_layer_reduce_by_key: `fn` is NULL");
    return ta_layer_new_reduction(layer, &ops, &(reduce_state){fn, user}, sizeof(reduce_state));
}

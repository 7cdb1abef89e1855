/* Before a formula's inputs are resampled: its masks hide their cells, and its classes are told from amounts.
 */
#include "algebra/resample.h"
#include "expr/masks.h"
#include "layer/bands.h"
#include "layer/calc.h"
#include "layer/coarsen.h"
#include "layer/labels.h"
#include "layer/meet.h"

/* A layer under a mask on its own grid */

static ta_status hide_band(const ta_tile *tile, int band, const ta_tile *mask, ta_tile *view, ta_error *err)
{
    const ta_band_memory *memory = &tile->bands[band].memory;
    ta_tile *single, *kept;
    TA_TRY(ta_tile_select_bands(tile, &band, 1, &single, err));
    const ta_status status =
        ta_local(single, TA_MASK, mask, memory->type, TA_OPTIONS(ta_kernel_options, .raw = true), &kept, err);
    ta_tile_release(single);
    TA_TRY(status);
    ta_view_set_band(view, band, kept, 0);
    view->bands[band].memory.scaling = memory->scaling;
    ta_tile_release(kept);
    return TA_OK;
}

static ta_status read_masked(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err)
{
    ta_tile *tiles[2] = {NULL, NULL};
    ta_status status = TA_OK;
    for (int i = 0; i < 2 && status == TA_OK; i++) {
        const ta_layer *input = layer->inputs[i];
        const ta_place part = {place->task, place->window, input->scene_count == 1 ? 0 : place->scene};
        status = ta_layer_read(input, &part, &tiles[i], err);
    }
    if (tiles[0] && tiles[1])
        status = ta_view_new(place->window.cols, place->window.rows, layer->band_count, out, err);
    for (int band = 0; tiles[0] && *out && status == TA_OK && band < layer->band_count; band++)
        status = hide_band(tiles[0], band, tiles[1], *out, err);
    ta_tile_release(tiles[0]);
    ta_tile_release(tiles[1]);
    return status;
}

static ta_layer *new_masked(ta_layer *values, ta_layer *mask);

static ta_layer *select_masked(ta_layer *layer, const int *bands, int count)
{
    return new_masked(ta_layer_select_bands(ta_layer_input(layer, 0), bands, count),
                      ta_layer_input(layer, 1));
}

static ta_layer *new_masked(ta_layer *values, ta_layer *mask)
{
    static const ta_layer_ops ops = {.read = read_masked, .select_bands = select_masked};
    ta_layer *masked =
        ta_layer_new_step((ta_layer *[]){ta_layer_with_markers(values), mask}, 2, &ops, NULL, 1);
    if (masked) {
        masked->extent = values->extent;
        masked->scene_count = TA_MAX_OF(values->scene_count, mask->scene_count);
        const ta_layer *dated = masked->scene_count == values->scene_count ? values : mask;
        masked->dates = dated->dates;
        masked->times = dated->times;
    }
    return masked;
}

/* Building */

/* A cell of the output in those of the layer, along its longer side; 0 if no cell is resampled. */
static double stretch_onto(ta_layer *layer, const ta_grid *grid)
{
    const ta_layer *moved = ta_layer_regrid(layer, grid, TA_RESAMPLE_NEAREST);
    const ta_point stretch = moved && moved != layer ? ta_regrid_stretch(moved) : (ta_point){0, 0};
    return fmax(stretch.x, stretch.y);
}

static bool is_coarsened(ta_layer *layer, const ta_grid *grid)
{
    return stretch_onto(layer, grid) > 1.05;
}

/* On the grid of its finest input, to which the others come by the nearest cell. */
static ta_layer *mask_layer(const ta_expr *keeps, ta_layer *const *layers, double days, const ta_grid *output)
{
    ta_calculation *calc = ta_calculation_new(keeps, layers);
    if (calc)
        calc->days = days;
    const ta_layer *finest = NULL;
    double most = 0;
    for (int i = 0; calc && i < calc->count; i++) {
        const double stretch = stretch_onto(calc->layers[i], output);
        if (!finest || (stretch > 0 ? stretch : 1) > most) {
            finest = calc->layers[i];
            most = stretch > 0 ? stretch : 1;
        }
    }
    ta_layer *mask =
        finest ? ta_calculation_layer(calc, &finest->grid, NULL, ta_cell_type_of(TA_UINT8), NULL, false)
               : NULL;
    /* It gives no band of the result, which may still be a copy. */
    if (mask)
        mask->is_computed = false;
    return mask;
}

static ta_layer *under_mask(ta_layer *values, ta_layer *mask, bool reads_classes, const ta_grid *output)
{
    if (!values || !mask)
        return NULL;
    const bool is_finer = is_coarsened(mask, &values->grid);
    /* Small fields say nothing against the large cells of a surface that is interpolated over them. */
    if (is_finer && !is_coarsened(values, output) &&
        (!reads_classes || stretch_onto(mask, &values->grid) > 6.5))
        return values;
    return new_masked(values,
                      ta_layer_regrid(mask, &values->grid, is_finer ? TA_RESAMPLE_MIN : TA_RESAMPLE_NEAREST));
}

/* The mask on the output's grid: whether a cell has anything to be made from. */
static ta_layer *resampled_mask(ta_layer *mask, bool by_majority, const ta_grid *grid, ta_resampling method)
{
    /* Only a sum reaches the cells that have no corner on the map. */
    if (method == TA_RESAMPLE_SUM)
        return ta_layer_regrid(mask, grid, method);
    return ta_layer_regrid(mask, grid,
                           !ta_takes_areas(method) ? TA_RESAMPLE_NEAREST
                           : by_majority           ? TA_RESAMPLE_MODE
                                                   : TA_RESAMPLE_MAX);
}

/* The formula's inputs, as the overviews that the options allow. */
static ta_layer **sources_of(const ta_calculation *calc, const ta_grid *grid, const ta_grid_options *options)
{
    ta_flow *flow = calc->layers[0]->flow;
    ta_layer **sources = ta_flow_copy(flow, calc->given, (size_t)calc->expr->input_count, sizeof(ta_layer *));
    for (int i = 0; sources && options->from_overviews && i < calc->count; i++) {
        ta_layer **source = &sources[calc->inputs[i]];
        const ta_layer *moved = ta_layer_regrid(*source, grid, TA_RESAMPLE_NEAREST);
        const ta_point stretch = moved && moved != *source ? ta_regrid_stretch(moved) : (ta_point){0, 0};
        bool classes = false;
        for (int band = 0; band < calc->layers[i]->band_count; band++)
            classes |= ta_band_has_classes(&calc->layers[i]->bands[band]);
        if (fmin(stretch.x, stretch.y) > 1)
            *source = ta_coarsen_for_method(*source, options->resampling,
                                            (ta_coarsening){stretch.x, stretch.y, .classes = classes});
    }
    return ta_flow_ok(flow) ? sources : NULL;
}

static ta_calculation *with_masks_first(const ta_calculation *calc, const ta_masks *found,
                                        const ta_grid *grid, const ta_grid_options *options)
{
    ta_flow *flow = calc->layers[0]->flow;
    ta_layer **sources = sources_of(calc, grid, options), *masks[TA_MAX_MASKS] = {NULL};
    ta_layer **layers = ta_flow_alloc(flow, (size_t)found->rest->input_count, sizeof(ta_layer *));
    for (int mask = 0; sources && mask < found->mask_count; mask++)
        if (found->masks[mask].keeps)
            masks[mask] = mask_layer(found->masks[mask].keeps, sources, calc->days, grid);
    for (int i = 0; sources && ta_flow_ok(flow) && i < found->rest->input_count; i++) {
        const ta_masked_input *input = &found->inputs[i];
        layers[i] = input->input < 0 ? NULL : sources[input->input];
        for (uint64_t left = input->masks; left; left &= left - 1) {
            const int mask = __builtin_ctzll(left);
            layers[i] = input->input < 0
                            ? resampled_mask(masks[mask], input->by_majority, grid, options->resampling)
                            : under_mask(layers[i], masks[mask], found->masks[mask].reads_classes, grid);
        }
    }
    return ta_flow_ok(flow) ? ta_calculation_new(found->rest, layers) : NULL;
}

/* A band that the formula only compares with codes, as in isin(C, [4, 5]), holds classes. */
static void keep_codes_whole(ta_calculation *calc)
{
    const ta_expr *expr = calc->expr;
    for (int n = 0; n < expr->graph.node_count; n++) {
        const ta_node *node = &expr->graph.nodes[n];
        if (!expr->uses[n] || node->is.op != TA_OP_BAND || !node->only_matched || expr->uses[node->twin])
            continue;
        int place = calc->places[node->is.input][node->is.band], i = 0;
        for (; place >= ta_layer_band_count(calc->layers[i]) && calc->layers[i]; i++)
            place -= calc->layers[i]->band_count;
        const ta_band_info *band = ta_layer_band(calc->layers[i], place);
        if (!band || band->quality || ta_is_scaled(band->scaling))
            continue;
        ta_band_info codes = *band;
        codes.quality = true;
        calc->layers[i] = ta_layer_with_band(calc->layers[i], place, &codes);
    }
}

/* Counts with a palette would be taken for classes, and lose their total. */
static void check_sums(const ta_calculation *calc, const ta_grid *grid)
{
    for (int result = 0; result < calc->expr->result_count; result++) {
        const int node = ta_expr_copied_band(calc->expr, calc->expr->results[result]);
        int band;
        ta_layer *input = node < 0 ? NULL : ta_calculation_input(calc, node, &band);
        if (input && ta_band_has_codes(&input->bands[band]) && stretch_onto(input, grid) > 0)
            ta_flow_warn(
                input->flow,
                "%s holds classes, so it takes the mode and not the sum: if they are counts, compute "
                "A * 1 to a file first",
                ta_layer_origin(input));
    }
}

static void free_masks(void *masks)
{
    ta_masks_free(masks);
}

bool ta_prepare_resampling(ta_calculation *calc, const ta_grid *grid, const ta_grid_options *given)
{
    static const char topic = 0;
    ta_flow *flow = calc->layers[0]->flow;
    ta_grid_options options;
    ta_error err;
    if (!ta_flow_accept(flow, TA_READ_SIZED(ta_grid_options, &options, given, &err), &err))
        return false;
    if (options.resampling == TA_RESAMPLE_SUM)
        check_sums(calc, grid);
    const bool takes_several = options.resampling > TA_RESAMPLE_NEAREST;
    bool mixes_cells = false;
    for (int i = 0; (takes_several || options.from_overviews) && i < calc->count; i++) {
        const ta_layer *layer = calc->layers[i];
        bool has_amounts = false;
        for (int band = 0; band < layer->band_count; band++)
            has_amounts |= !layer->bands[band].quality;
        mixes_cells |=
            has_amounts ? stretch_onto(calc->layers[i], grid) > 0 : is_coarsened(calc->layers[i], grid);
    }
    /* The few clear cells in a cloud are at its edges, and say little of the mean of all. */
    const bool classes_decide = options.resampling == TA_RESAMPLE_AVERAGE;
    ta_masks *found = mixes_cells ? ta_flow_alloc(flow, 1, sizeof *found) : NULL;
    if (found && ta_flow_own(flow, found, free_masks) &&
        ta_flow_accept(flow, ta_find_masks(calc->expr, classes_decide, found, &err), &err)) {
        if (found->rest && options.from_overviews && ta_is_first_mention(flow, &topic))
            ta_flow_notice(
                flow,
                "an overview was made without the mask, so its cells may hold some that the mask hides");
        if (found->obstacle && takes_several)
            ta_flow_warn(flow,
                         "%s, so cells that it hides may be resampled with the others: compute at the "
                         "inputs' resolution, and resample the result",
                         found->obstacle);
        const ta_calculation *masked =
            found->rest && takes_several ? with_masks_first(calc, found, grid, &options) : NULL;
        const size_t table_bytes = calc->table_bytes;
        const double days = calc->days;
        *calc = masked ? *masked : *calc;
        calc->days = days;
        calc->table_bytes = table_bytes;
    }
    if (ta_flow_ok(flow) && ta_blends(options.resampling))
        keep_codes_whole(calc);
    return ta_flow_ok(flow);
}

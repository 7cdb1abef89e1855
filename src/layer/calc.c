/* Formulas over layers. */
#include "layer/calc.h"

#include <string.h>

#include "algebra/apply.h"
#include "base/text.h"
#include "expr/expr.h"
#include "layer/bands.h"
#include "layer/buffer.h"
#include "layer/calc_nodes.h"
#include "layer/coarsen.h"
#include "layer/date.h"
#include "layer/facts.h"
#include "layer/fills.h"
#include "layer/globals.h"
#include "layer/meet.h"
#include "layer/rounding.h"
#include "layer/shapes.h"
#include "layer/unit_checks.h"

enum { UNUSED = 0, USED = 1, AS_FLAGS = 2 };

ta_expr_input ta_layer_as_input(const ta_layer *layer, const char *name)
{
    const ta_band_info **bands =
        layer ? ta_flow_alloc(layer->flow, (size_t)layer->band_count, sizeof(ta_band_info *)) : NULL;
    for (int band = 0; bands && band < layer->band_count; band++)
        bands[band] = &layer->bands[band];
    return (ta_expr_input){name, ta_layer_band_count(layer), bands};
}

static void release_expr(void *expr)
{
    ta_expr_release(expr);
}

/* Turns `places` from how each band is used into where it is, counting on from `*next`. */
static ta_layer *select_used(ta_layer *layer, int *places, int *next)
{
    int *bands = ta_flow_alloc(layer->flow, (size_t)layer->band_count, sizeof *bands), count = 0;
    for (int band = 0; bands && band < layer->band_count; band++)
        if (places[band] != UNUSED)
            bands[count++] = band;
    ta_layer *selected = bands ? ta_layer_select_bands(layer, bands, count) : NULL;
    const ta_layer *shared = selected;
    for (int i = 0; selected && i < count; i++) {
        ta_band_info info = selected->bands[i];
        info.quality = true;
        const bool relabels = places[bands[i]] & AS_FLAGS && !selected->bands[i].quality;
        /* A new step for each band would copy all the labels each time. */
        if (relabels && selected == shared)
            selected = ta_layer_with_band(selected, i, &info);
        else if (relabels && !ta_layer_set_band(selected, i, &info))
            return NULL;
        places[bands[i]] = (*next)++;
    }
    return selected;
}

/* A formula such as `A == -9999 ? nodata : A` knows of its input's fill value. */
static void expect_fills(const ta_expr *expr, ta_layer *const *layers)
{
    const ta_node *nodes = expr->graph.nodes;
    for (int n = 0; n < expr->graph.node_count; n++) {
        const int op = nodes[n].is.op;
        for (int k = 0; expr->uses[n] > 0 && op >= TA_EQUAL && op <= TA_GREATER_EQUAL && k < 2; k++) {
            const int *pair = ta_arguments_of(&expr->graph, n);
            if (ta_is_used_band(expr, pair[k]) && nodes[pair[!k]].is.op == TA_OP_CONSTANT)
                ta_expect_fill(layers[nodes[pair[k]].is.input], nodes[pair[!k]].is.number);
        }
    }
}

/* So does one that keeps only the cells where `condition` is `kept`, if that is a lower bound such as A > 0.
 */
static void expect_fills_hidden(const ta_expr *expr, ta_layer *const *layers, int condition, bool kept,
                                int depth)
{
    const ta_node *nodes = expr->graph.nodes;
    const int op = nodes[condition].is.op;
    const bool joins = op == (kept ? TA_AND : TA_OR), is_less = op == TA_LESS || op == TA_LESS_EQUAL;
    if (!joins && !is_less && op != TA_GREATER && op != TA_GREATER_EQUAL)
        return;
    const int *pair = ta_arguments_of(&expr->graph, condition), above = pair[is_less == kept];
    const ta_operation *band = &nodes[above].is, *bound = &nodes[pair[is_less != kept]].is;
    for (int k = 0; joins && depth > 0 && k < 2; k++)
        expect_fills_hidden(expr, layers, pair[k], kept, depth - 1);
    if (!joins && ta_is_used_band(expr, above) && bound->op == TA_OP_CONSTANT &&
        (band->raw || !ta_is_scaled(layers[band->input]->bands[band->band].scaling)))
        ta_expect_fills_under(layers[band->input], bound->number);
}

static void expect_fills_masked(const ta_expr *expr, ta_layer *const *layers)
{
    enum { MOST_DEPTH = 8 };
    for (int result = 0; result < expr->result_count; result++)
        if (expr->graph.nodes[expr->results[result]].is.op != TA_SELECT)
            return;
    const int *choice = ta_arguments_of(&expr->graph, expr->results[0]);
    if (choice[1] == TA_NODATA_NODE || choice[2] == TA_NODATA_NODE)
        expect_fills_hidden(expr, layers, choice[0], choice[2] == TA_NODATA_NODE, MOST_DEPTH);
}

ta_calculation *ta_calculation_new(const ta_expr *expr, ta_layer *const *layers)
{
    ta_flow *flow = NULL;
    bool uses_any = false;
    for (int input = 0; expr && layers && input < expr->input_count; input++) {
        flow = flow ? flow : ta_layer_flow(layers[input]);
        uses_any |= expr->inputs[input].used;
    }
    if (!flow || !ta_flow_ok(flow) || !ta_flow_own(flow, ta_expr_retain(expr), release_expr))
        return NULL;
    const size_t count = (size_t)expr->input_count;
    ta_calculation calc = {expr,
                           ta_flow_alloc(flow, count, sizeof(ta_layer *)),
                           ta_flow_alloc(flow, count, sizeof(int)),
                           .places = ta_flow_alloc(flow, count, sizeof(int *)),
                           .table_bytes = TA_TABLE_BYTES,
                           .results = expr->results,
                           .given = layers,
                           .days = NAN};
    ta_error err;
    for (int input = 0; input < expr->input_count && ta_flow_ok(flow); input++)
        if (expr->inputs[input].used &&
            ta_flow_accept(flow, ta_expr_check_input(expr, input, ta_layer_band_count(layers[input]), &err),
                           &err))
            calc.places[input] = ta_flow_alloc(flow, (size_t)layers[input]->band_count, sizeof(int));
    for (int n = 0; n < expr->graph.node_count && ta_flow_ok(flow); n++) {
        const ta_node *node = &expr->graph.nodes[n];
        if (ta_is_used_band(expr, n))
            calc.places[node->is.input][node->is.band] |= node->quality ? AS_FLAGS : USED;
    }
    for (int input = 0, next = 0; input < expr->input_count && ta_flow_ok(flow); input++)
        if (uses_any ? expr->inputs[input].used : layers[input] != NULL) {
            calc.inputs[calc.count] = input;
            calc.layers[calc.count++] =
                uses_any ? select_used(layers[input], calc.places[input], &next) : layers[input];
        }
    if (ta_flow_ok(flow)) {
        expect_fills(expr, layers);
        expect_fills_masked(expr, layers);
    }
    return ta_flow_ok(flow) ? ta_flow_copy(flow, &calc, 1, sizeof calc) : NULL;
}

ta_layer *ta_calculation_input(const ta_calculation *calc, int node, int *band)
{
    const ta_operation *is = &calc->expr->graph.nodes[node].is;
    ta_layer *const *layer = calc->layers;
    for (*band = calc->places[is->input][is->band]; *band >= (*layer)->band_count; layer++)
        *band -= (*layer)->band_count;
    return *layer;
}

typedef struct {
    const ta_calculation *calc;
    const ta_tile *tile;
} bound_tile;

static int compare_ints(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

/* Which band of the step's input has a place. */
static int band_at(const ta_calculation *calc, int place)
{
    if (!calc->kept)
        return place;
    const int *found = bsearch(&place, calc->kept, (size_t)calc->kept_count, sizeof place, compare_ints);
    return (int)(found - calc->kept);
}

static const ta_band_memory *band_in_stack(const void *user, const ta_operation *band)
{
    const bound_tile *bound = user;
    const int place = bound->calc->places[band->input][band->band];
    return bound->tile ? &bound->tile->bands[band_at(bound->calc, place)].memory : NULL;
}

static ta_storage storage_in_file(const void *user, const ta_operation *band)
{
    const ta_calculation *calc = ((const bound_tile *)user)->calc;
    return calc->bands[calc->places[band->input][band->band]].file_storage;
}

static bool is_unclipped(const ta_tile *tile, ta_window window, const ta_expr *expr)
{
    return tile && tile->cols == window.cols + 2 * expr->reach;
}

static const double *time_of(const ta_calculation *calc, int scene)
{
    return calc->times ? calc->times[scene] : NULL;
}

static bool find_times(ta_calculation *calc, const ta_layer *stack)
{
    const char *name = ta_expr_time_used(calc->expr);
    calc->times = name ? ta_flow_alloc(stack->flow, (size_t)stack->scene_count, sizeof *calc->times) : NULL;
    for (int scene = 0; calc->times && scene < stack->scene_count; scene++) {
        const double days = isnan(calc->days) ? ta_layer_days(stack, scene) : calc->days;
        if (isnan(days))
            return ta_flow_fail(stack->flow, TA_ERR_MISMATCH,
                                "no input is named `%s`, so it means a scene's time, and %s has none here: "
                                "that takes a list of scenes with dates, as in a composite",
                                name, ta_layer_origin(ta_layer_holding_scene(calc->layers[0], &(int){0})));
        ta_time_parts(days, calc->times[scene]);
    }
    return ta_flow_ok(stack->flow);
}

/* Computes one row of the window again, unrounded. */
static ta_status show_row(const ta_calculation *calc, const ta_tile *tile, const ta_place *place, int row,
                          ta_error *err)
{
    const ta_window window = place->window;
    const int reach = calc->expr->reach, top = TA_MAX_OF(row - reach, 0),
              end = TA_MIN_OF(row + reach + 1, calc->grid.rows);
    ta_tile *part, *exact;
    TA_TRY(ta_tile_crop(tile, (ta_window){0, top - TA_MAX_OF(window.row - reach, 0), tile->cols, end - top},
                        &part, err));
    const ta_expr_place where = {band_in_stack,
                                 &(bound_tile){calc, part},
                                 &calc->grid,
                                 {window.col, row, window.cols, 1},
                                 storage_in_file,
                                 0,
                                 is_unclipped(tile, window, calc->expr),
                                 time_of(calc, place->scene),
                                 ta_global_values(calc, place->scene)};
    const ta_status status = ta_expr_evaluate(
        calc->expr, calc->results, calc->output->band_count, &where, ta_cell_type_of(TA_FLOAT64),
        TA_OPTIONS(ta_kernel_options, .raw = calc->output->options.raw), &exact, err);
    ta_tile_release(part);
    TA_TRY(status);
    ta_show_row(calc->output, row, exact, 0);
    ta_tile_release(exact);
    return TA_OK;
}

static ta_expr_place place_of(bound_tile *bound, ta_window window, int scene)
{
    const ta_calculation *calc = bound->calc;
    return (ta_expr_place){band_in_stack,
                           bound,
                           &calc->grid,
                           window,
                           storage_in_file,
                           calc->table_bytes,
                           is_unclipped(bound->tile, window, calc->expr),
                           time_of(calc, scene),
                           ta_global_values(calc, scene)};
}

static ta_status calculate_tile(const ta_tile *tile, const ta_place *place, void *user, ta_tile **out,
                                ta_error *err)
{
    const ta_calculation *calc = user;
    const ta_expr *expr = calc->expr;
    const ta_output *output = calc->output;
    const ta_window window = place->window;
    if (!tile && expr->blank_gives_nodata && ta_holds_nodata(output->type) && !output->options.has_fill) {
        const ta_counts blank = {.nodata = (uint64_t)window.cols * (uint64_t)window.rows *
                                           (uint64_t)output->band_count};
        if (output->options.counts)
            ta_counts_add(output->options.counts, &blank);
        return TA_OK;
    }
    for (int row = window.row; tile && (row = ta_next_shown_row(output, row)) < window.row + window.rows;
         row++)
        TA_TRY(show_row(calc, tile, place, row, err));
    const ta_expr_place where = place_of(&(bound_tile){calc, tile}, window, place->scene);
    return ta_expr_evaluate(expr, calc->results, output->band_count, &where, output->type, &output->options,
                            out, err);
}

ta_status ta_calculate_nodes(const ta_calculation *calc, const ta_tile *tile, ta_window window, int scene,
                             const int *nodes, int count, ta_tile **out, ta_error *err)
{
    const ta_expr_place where = place_of(&(bound_tile){calc, tile}, window, scene);
    return ta_expr_evaluate(calc->expr, nodes, count, &where, ta_cell_type_of(TA_FLOAT64),
                            TA_OPTIONS(ta_kernel_options, .raw = calc->output->options.raw), out, err);
}

static ta_layer *select_results(ta_layer *layer, const int *bands, int count);

/* Whether its results would change with the size of the grid's cells. */
static bool sees_grid(const ta_expr *expr)
{
    for (int n = 0; n < expr->graph.node_count; n++) {
        const int op = expr->graph.nodes[n].is.op;
        if (expr->uses[n] > 0 &&
            (op == TA_OP_COL || op == TA_OP_ROW || op == TA_OP_GRID || op == TA_OP_FOCAL))
            return true;
    }
    return false;
}

static ta_layer *coarsen_formula(ta_layer *layer, ta_coarsening wanted)
{
    /* As when the formula is computed on the coarse grid itself: a mask with no overviews spoils no others.
     */
    wanted.in_part = true;
    return sees_grid(ta_calculation_of(layer)->expr) ? layer : ta_coarsen_cellwise(layer, wanted);
}

static ta_layer *new_formula_step(ta_layer *stack, ta_calculation *calc)
{
    const ta_expr *expr = calc->expr;
    const bool fills_gaps = !expr->blank_gives_nodata || ta_output_fills_gaps(calc->output);
    const ta_buffering buffering = {
        expr->reach, calculate_tile,    calc,
        fills_gaps,  expr->focal_bytes, .cell_bytes = ((size_t)expr->focal_count + 1) * sizeof(double)};
    ta_layer *step = expr->reach ? ta_layer_new_buffered(stack, &buffering)
                                 : ta_layer_new_map(stack, calculate_tile, calc, fills_gaps);
    if (step && calc->globals)
        step->earlier_passes += expr->passes;
    step = ta_layer_selecting_by(ta_layer_storing(step, calc->output), select_results);
    return ta_layer_identifying_by(ta_layer_coarsening_by(step, coarsen_formula), ta_identify_formula);
}

const ta_calculation *ta_calculation_of(const ta_layer *layer)
{
    const ta_calculation *calc = ta_layer_map_user(layer, calculate_tile);
    return calc ? calc : ta_layer_buffered_user(layer, calculate_tile);
}

/* Lists the places that the results of `part` read. If none, one of `whole` stays, to say where tiles are. */
static bool keep_places(ta_flow *flow, ta_calculation *part, const ta_calculation *whole)
{
    const ta_graph *graph = &part->expr->graph;
    ta_error err;
    int *uses = ta_alloc_zeroed((size_t)graph->node_count, 2 * sizeof *uses, &err);
    if (!uses)
        return ta_flow_accept(flow, TA_ERR_MEMORY, &err);
    for (int band = 0; band < part->output->band_count; band++)
        uses[part->results[band]] = 1;
    ta_graph_count_uses(graph, uses, TA_USES_IN_PASS);
    int *places = uses + graph->node_count, count = 0;
    for (int n = 0; n < graph->node_count; n++)
        if (uses[n] > 0 && graph->nodes[n].is.op == TA_OP_BAND)
            places[count++] = part->places[graph->nodes[n].is.input][graph->nodes[n].is.band];
    if (count == 0)
        places[count++] = whole->kept ? whole->kept[0] : 0;
    qsort(places, (size_t)count, sizeof *places, compare_ints);
    part->kept_count = 1;
    for (int i = 1; i < count; i++)
        if (places[i] != places[i - 1])
            places[part->kept_count++] = places[i];
    part->kept = ta_flow_copy(flow, places, (size_t)part->kept_count, sizeof *places);
    free(uses);
    return part->kept != NULL;
}

/* The step of `part`, which is `whole` with other results, over only the bands that those need. */
static ta_layer *new_part_step(ta_layer *stack, ta_calculation *part, const ta_calculation *whole)
{
    ta_flow *flow = ta_layer_flow(stack);
    int *needed = flow && keep_places(flow, part, whole)
                      ? ta_flow_alloc(flow, (size_t)part->kept_count, sizeof *needed)
                      : NULL;
    if (!needed)
        return NULL;
    for (int i = 0; i < part->kept_count; i++)
        needed[i] = band_at(whole, part->kept[i]);
    return new_formula_step(ta_layer_select_bands(stack, needed, part->kept_count), part);
}

ta_layer *ta_layer_of_nodes(const ta_calculation *whole, ta_layer *stack, const int *nodes, int count)
{
    ta_flow *flow = stack->flow;
    ta_calculation *part = ta_flow_copy(flow, whole, 1, sizeof *part);
    if (!part)
        return NULL;
    part->output = ta_output_new(flow, count, ta_cell_type_of(TA_FLOAT64),
                                 TA_OPTIONS(ta_kernel_options, .raw = whole->output->options.raw));
    part->results = ta_flow_copy(flow, nodes, (size_t)count, sizeof *nodes);
    part->table_bytes = whole->table_bytes / (size_t)whole->expr->global_count;
    part->globals = NULL;
    ta_layer *step = ta_flow_ok(flow) ? new_part_step(stack, part, whole) : NULL;
    if (!step || !ta_layer_alloc_bands(step, count))
        return NULL;
    for (int band = 0; band < count; band++)
        step->bands[band] = ta_band_converted(&(ta_band_info){0}, part->output);
    return step;
}

static ta_layer *select_results(ta_layer *layer, const int *bands, int count)
{
    ta_flow *flow = layer->flow;
    const ta_calculation *whole = ta_calculation_of(layer);
    ta_calculation *part = ta_flow_copy(flow, whole, 1, sizeof *part);
    ta_output *output = ta_output_select(flow, whole->output, bands, count);
    int *results = ta_flow_alloc(flow, (size_t)count, sizeof *results);
    if (!part || !output || !results)
        return NULL;
    for (int i = 0; i < count; i++)
        results[i] = whole->results[bands[i]];
    part->output = output;
    part->results = results;
    /* The formula keeps the tables of every selection, so they share the allowance. */
    part->table_bytes =
        whole->table_bytes * (size_t)TA_MIN_OF(count, layer->band_count) / (size_t)layer->band_count;
    return ta_layer_as_part_of(new_part_step(ta_layer_input(layer, 0), part, whole), layer, bands, count);
}

void ta_tell_of_scaling(const ta_flow *flow, const char *name, ta_scaling scaling, const char *remark)
{
    if (ta_is_scaled(scaling))
        ta_flow_notice(flow, "%s: applying scale %.10g and offset %.10g%s", name, scaling.scale,
                       scaling.offset, remark);
}

void ta_layer_report_scaling(const ta_layer *layer, const char *name)
{
    for (int band = 0; band < ta_layer_band_count(layer); band++)
        ta_tell_of_scaling(layer->flow, name ? name : ta_layer_origin(layer), layer->bands[band].scaling, "");
}

static void tell_of_scaling(const ta_calculation *calc, const ta_layer *stack)
{
    const ta_expr *expr = calc->expr;
    for (int i = 0; i < calc->count && !calc->output->options.raw; i++)
        for (int n = 0; n < expr->graph.node_count; n++) {
            const ta_operation *is = &expr->graph.nodes[n].is;
            if (!ta_is_used_band(expr, n) || is->input != calc->inputs[i] || is->raw)
                continue;
            const ta_scaling scaling = stack->bands[calc->places[is->input][is->band]].scaling;
            if (!ta_is_scaled(scaling))
                continue;
            ta_tell_of_scaling(stack->flow, expr->inputs[is->input].name, scaling,
                               calc->layers[i]->band_count > 1
                                   ? " to its first scaled band, and their own to the others"
                                   : "");
            break;
        }
}

static ta_layer *with_meanings(ta_layer *layer, const ta_calculation *calc)
{
    const ta_expr *expr = calc->expr;
    for (int band = 0; layer && band < layer->band_count; band++) {
        const int copied = ta_expr_copied_band(expr, expr->results[band]);
        const ta_operation *is = &expr->graph.nodes[TA_MAX_OF(copied, 0)].is;
        if (copied >= 0)
            layer->bands[band].meaning = calc->bands[calc->places[is->input][is->band]].meaning;
        if (expr->graph.nodes[expr->results[band]].gives_classes)
            layer->bands[band].meaning = TA_MEANS_CLASSES;
    }
    return layer;
}

static ta_layer *calculate_on(ta_calculation *calc, const ta_grid *grid, const ta_grid_options *regridding,
                              ta_cell_type type, const ta_kernel_options *options, bool tell)
{
    if (!grid || !ta_prepare_resampling(calc, grid, regridding))
        return NULL;
    const ta_expr *expr = calc->expr;
    ta_flow *flow = calc->layers[0]->flow;
    const bool reads = expr->inputs[calc->inputs[0]].used;
    if (!(calc->output = ta_output_new(flow, expr->result_count, type, options)))
        return NULL;
    if (calc->output->options.has_fill && calc->output->options.fill == 0)
        ta_look_through_alpha(calc);
    for (int i = 0; i < calc->count; i++) {
        ta_layer *given = calc->layers[i], *moved = ta_layer_regrid_with(given, grid, regridding);
        if (moved && moved != given && tell && reads)
            ta_flow_notice(flow, "%s: %s from %s", expr->inputs[calc->inputs[i]].name,
                           ta_regrid_action(moved), ta_grid_describe(&given->grid).text);
        calc->resamples |= moved && moved != given && ta_regrid_resamples(moved);
        calc->layers[i] = moved && moved->has_gaps ? ta_layer_with_markers(moved) : moved;
    }
    ta_layer *stack = ta_layer_stack(calc->layers, calc->count);
    if (!stack || !ta_layer_set_grid(stack, grid) || !find_times(calc, stack))
        return NULL;
    stack->extent = (ta_window){0};
    for (int i = 0; reads && i < calc->count; i++)
        stack->extent = ta_window_cover(stack->extent, calc->layers[i]->extent);
    calc->grid = (ta_expr_grid){.cols = stack->grid.cols, .rows = stack->grid.rows};
    memcpy(calc->grid.transform, stack->grid.transform, sizeof calc->grid.transform);
    calc->bands = stack->bands;
    if (tell)
        tell_of_scaling(calc, stack);
    ta_layer *result =
        ta_add_globals(calc, stack) ? ta_label_results(new_formula_step(stack, calc), calc) : NULL;
    if (!result)
        return NULL;
    ta_set_area_of_globals(calc, result->extent);
    ta_follow_units(result, calc);
    return with_meanings(result, calc);
}

/* Before any mask is moved to the inputs' grids. */
static bool draw_polygons(ta_calculation *calc, const ta_grid *grid)
{
    ta_flow *flow = calc->layers[0]->flow;
    ta_layer **given = NULL;
    for (int i = 0; i < calc->count; i++) {
        if (!ta_layer_is_loose(calc->layers[i]))
            continue;
        if (!given && !(calc->given = given = ta_flow_copy(flow, calc->given, (size_t)calc->expr->input_count,
                                                           sizeof(ta_layer *))))
            return false;
        given[calc->inputs[i]] = calc->layers[i] = ta_draw_loose(calc->layers[i], grid);
    }
    return ta_flow_ok(flow);
}

ta_layer *ta_calculation_layer(ta_calculation *calc, const ta_grid *grid, const ta_grid_options *regridding,
                               ta_cell_type type, const ta_kernel_options *options, bool tell)
{
    if (!grid)
        return NULL;
    ta_flow *flow = calc->layers[0]->flow;
    const ta_features *clip = ta_clip_of(regridding);
    const int margin = clip ? calc->expr->reach : 0;
    ta_window within = ta_grid_window(grid);
    const ta_grid *wider =
        margin ? ta_layers_grid_with_margin(calc->layers, calc->count, grid, margin, &within) : grid;
    ta_layer *whole = wider && draw_polygons(calc, wider)
                          ? calculate_on(calc, wider, regridding, type, options, tell)
                          : NULL;
    if (!whole || !clip)
        return whole;
    ta_layer *cropped = margin ? ta_layer_crop(whole, within) : whole;
    if (cropped)
        cropped->grid = *grid;
    ta_layer *clipped = ta_within_shapes(cropped, clip, &calc->output->options);
    void **slot = clipped ? ta_flow_slot(flow, clipped) : NULL;
    if (!slot)
        return NULL;
    *slot = whole; /* for ta_layer_explain() */
    calc->clip = clip;
    calc->within = within;
    ta_set_area_of_globals(calc, clipped->extent);
    return clipped;
}

ta_layer *ta_layer_calc(const ta_expr *expr, ta_layer *const *layers, const ta_grid_options *grid,
                        ta_cell_type type, const ta_kernel_options *storing)
{
    ta_calculation *calc = ta_calculation_new(expr, layers);
    const ta_grid *common = calc ? ta_layers_grid(calc->layers, calc->count, grid) : NULL;
    ta_kernel_options stored;
    ta_error err;
    if (!common || !ta_flow_accept(calc->layers[0]->flow,
                                   TA_READ_SIZED(ta_kernel_options, &stored, storing, &err), &err))
        return NULL;
    ta_choose_nodata(&calc, 1, common, ta_clip_of(grid) != NULL, &type, &stored);
    ta_layer *result = ta_calculation_layer(calc, common, grid, type, &stored, true);
    if (result && result->band_count == 1 && ta_stores_plain_bytes(calc->output))
        result->bands->meaning = TA_MEANS_CLASSES;
    return result ? ta_watch_rounding(result, calc->output, expr->reach) : NULL;
}

static void pass_warning_on(const char *text, void *flow)
{
    ta_flow_warn(flow, "%s", text);
}

ta_layer *ta_layer_formula(const char *formula, const char *const *names, ta_layer *const *layers, int count,
                           ta_cell_type type)
{
    ta_flow *flow = ta_layers_flow(layers, count);
    ta_expr_input *inputs = flow ? ta_flow_alloc(flow, (size_t)count, sizeof *inputs) : NULL;
    for (int i = 0; inputs && i < count; i++)
        inputs[i] = ta_layer_as_input(layers[i], names ? names[i] : NULL);
    ta_expr *expr = NULL;
    ta_error err;
    if (!ta_flow_ok(flow) ||
        !ta_flow_accept(flow,
                        ta_expr_compile(formula, inputs, count,
                                        TA_OPTIONS(ta_expr_options, .notice = pass_warning_on, .user = flow),
                                        &expr, &err),
                        &err))
        return NULL;
    ta_layer *result = ta_layer_calc(expr, layers, NULL, type, NULL);
    ta_expr_release(expr);
    return result;
}

/* Building a formula over layers: choosing the bands that it uses, and bringing them to one grid. */
#include "layer/calc.h"

#include <string.h>

#include "expr/expr.h"
#include "layer/calc_nodes.h"
#include "layer/date.h"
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
    if (ta_flow_ok(flow))
        ta_expect_formula_fills(expr, layers);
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

void ta_tell_of_scaling(const ta_flow *flow, const char *name, ta_scaling scaling, const char *remark)
{
    if (ta_is_scaled(scaling))
        ta_flow_notice(flow, "%s: applying scale %.10g and offset %.10g%s", name, scaling.scale,
                       scaling.offset, remark);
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
        ta_add_globals(calc, stack) ? ta_label_results(ta_new_formula_step(stack, calc), calc) : NULL;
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

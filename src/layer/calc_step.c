/* The step that runs a formula on its stacked inputs, and its copies that give only some results. */
#include "algebra/apply.h"
#include "layer/bands.h"
#include "layer/buffer.h"
#include "layer/calc_nodes.h"
#include "layer/coarsen.h"
#include "layer/facts.h"
#include "layer/globals.h"
#include "layer/rounding.h"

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

static ta_expr_place place_of(const bound_tile *bound, ta_window window, int scene)
{
    const ta_calculation *calc = bound->calc;
    return (ta_expr_place){
        .band = band_in_stack,
        .user = bound,
        .grid = &calc->grid,
        .window = window,
        .file_storage = storage_in_file,
        .table_bytes = calc->table_bytes,
        .passes_ends = bound->tile && bound->tile->cols == window.cols + 2 * calc->expr->reach,
        .time = calc->times ? calc->times[scene] : NULL,
        .globals = ta_global_values(calc, scene),
    };
}

ta_status ta_calculate_nodes(const ta_calculation *calc, const ta_tile *tile, ta_window window, int scene,
                             const int *nodes, int count, ta_tile **out, ta_error *err)
{
    ta_expr_place where = place_of(&(bound_tile){calc, tile}, window, scene);
    where.table_bytes = 0; /* these are few cells, and the allowance is for the step's own results */
    return ta_expr_evaluate(calc->expr, nodes, count, &where, ta_cell_type_of(TA_FLOAT64),
                            TA_OPTIONS(ta_kernel_options, .raw = calc->output->options.raw), out, err);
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
    const ta_status status =
        ta_calculate_nodes(calc, part, (ta_window){window.col, row, window.cols, 1}, place->scene,
                           calc->results, calc->output->band_count, &exact, err);
    ta_tile_release(part);
    TA_TRY(status);
    ta_show_row(calc->output, row, exact, 0);
    ta_tile_release(exact);
    return TA_OK;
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

ta_layer *ta_new_formula_step(ta_layer *stack, ta_calculation *calc)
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
    return ta_new_formula_step(ta_layer_select_bands(stack, needed, part->kept_count), part);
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

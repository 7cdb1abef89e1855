/*
 * Focal functions. To a program, each is an operand like a band: its argument is evaluated first, over as
 * much of the grid as its users' windows reach.
 */
#include "algebra/focal.h"
#include "expr/compiler.h"
#include "expr/engine/program.h"

/* Compiling */

static void read_window(ta_compiler *c, const ta_term *given, ta_focal_options *options)
{
    static const char *const lists[] = {
        [TA_SHAPE_ANNULUS] = "[inner, outer]", [TA_SHAPE_WEDGE] = "[radius, start, end]"};
    const bool is_named = given->name.start && !ta_span_is(given->name, "radius");
    while (is_named && ta_focal_shape_name(options->shape) &&
           !ta_span_is(given->name, ta_focal_shape_name(options->shape)))
        options->shape++;
    if (!ta_focal_shape_name(options->shape)) {
        ta_refuse(c, given->name,
                  "this is not a shape\nWrite a radius, or `square =`, `circle =`, `cross =`, `annulus =` or "
                  "`wedge =`.");
        return;
    }
    const int numbers = options->shape == TA_SHAPE_ANNULUS ? 2 : options->shape == TA_SHAPE_WEDGE ? 3 : 1;
    if (numbers > 1 && (given->kind == TA_TERM_VALUE || given->count != numbers)) {
        ta_refuse(c, given->span, "this shape is written `%s = %s`", ta_focal_shape_name(options->shape),
                  lists[options->shape]);
        return;
    }
    options->radius = ta_constant_of(c, numbers == 1 ? given : &given->items[numbers == 2]);
    if (numbers == 2)
        options->inner_radius = ta_constant_of(c, &given->items[0]);
    if (numbers == 3) {
        options->start_angle = ta_constant_of(c, &given->items[1]);
        options->end_angle = ta_constant_of(c, &given->items[2]);
    }
    if (options->radius == 0)
        ta_refuse(c, given->span, "a radius is in cells, and at least 1");
}

static bool is_same_window(const ta_expr_window *known, ta_focal_op op, const ta_focal_options *b)
{
    const ta_focal_options *a = &known->options;
    return known->near.op == op && a->shape == b->shape && a->radius == b->radius && a->sigma == b->sigma &&
           a->inner_radius == b->inner_radius && a->start_angle == b->start_angle &&
           a->end_angle == b->end_angle && a->fill_nodata == b->fill_nodata;
}

/* Its position among the formula's. */
static int keep_window(ta_compiler *c, ta_text_span at, ta_focal_op op, const ta_focal_options *options)
{
    ta_expr *expr = c->expr;
    for (int i = 0; i < expr->window_count; i++)
        if (is_same_window(&expr->windows[i], op, options))
            return i;
    if (expr->window_count == TA_MAX_EXPR_WINDOWS)
        ta_refuse(c, at, "a formula has at most %d different windows", TA_MAX_EXPR_WINDOWS);
    if (!ta_compiling(c) || !ta_graph_accept(c->graph, ta_reserve(&expr->windows, &expr->window_capacity,
                                                                  (size_t)expr->window_count + 1,
                                                                  sizeof *expr->windows, c->graph->err)))
        return 0;
    ta_expr_window *window = &expr->windows[expr->window_count];
    ta_error err;
    window->options = *options;
    const ta_status status = ta_neighbourhood_init(&window->near, op, options, &expr->arena, &err);
    if (status == TA_ERR_MEMORY)
        ta_graph_accept(c->graph, ta_fail(c->graph->err, status, "%s", err.message));
    else if (status != TA_OK)
        ta_refuse(c, at, "%s", err.message);
    return status == TA_OK ? expr->window_count++ : 0;
}

ta_term ta_focal_term(ta_compiler *c, ta_focal_op op, const ta_term *arguments, int count)
{
    const ta_term *window = &arguments[1], *fill = count > 2 ? &arguments[2] : NULL;
    ta_focal_options options = {.size = sizeof options};
    if (op != TA_FOCAL_GAUSSIAN)
        read_window(c, window, &options);
    else if (window->name.start && !ta_span_is(window->name, "sigma"))
        ta_refuse(c, window->name, "a Gaussian takes its sigma, in cells");
    else
        options.sigma = ta_constant_of(c, window);
    if (fill && !(fill->name.start && ta_span_is(fill->name, "fill")))
        ta_refuse(c, fill->span, "only `fill = 1` may follow the window, to give NoData cells a result too");
    options.fill_nodata = fill && ta_constant_of(c, fill) != 0;
    const int argument = ta_value_of(c, arguments), position = keep_window(c, window->span, op, &options);
    return (ta_term){
        .node = ta_graph_add(c->graph, (ta_operation){TA_OP_FOCAL, .number = position}, &argument, 1),
        .boolean = arguments->boolean && (op == TA_FOCAL_MIN || op == TA_FOCAL_MAX || op == TA_FOCAL_MODE)};
}

/* NULL unless the node is focal. */
static const ta_neighbourhood *window_of(const ta_expr *expr, int node)
{
    const ta_operation *is = &expr->graph.nodes[node].is;
    return is->op == TA_OP_FOCAL ? &expr->windows[(int)is->number].near : NULL;
}

/* How far round a cell each node's values are needed for `wanted`, or -1. Returns the farthest. */
static int find_margins(const ta_expr *expr, const int *wanted, int count, bool in_all_passes, int *margins)
{
    const ta_graph *graph = &expr->graph;
    int farthest = 0;
    for (int n = 0; n < graph->node_count; n++)
        margins[n] = -1;
    for (int k = 0; k < count; k++)
        margins[wanted[k]] = 0;
    for (int n = graph->node_count - 1; n >= 0; n--)
        for (int k = 0; margins[n] >= 0 && k < graph->nodes[n].argument_count; k++) {
            const ta_neighbourhood *near = window_of(expr, n);
            int *margin = &margins[ta_arguments_of(graph, n)[k]];
            if (graph->nodes[n].is.op != TA_OP_GLOBAL)
                *margin = TA_MAX_OF(*margin, margins[n] + (near ? near->reach : 0));
            else if (in_all_passes)
                *margin = TA_MAX_OF(*margin, 0);
            farthest = TA_MAX_OF(farthest, *margin);
        }
    return farthest;
}

void ta_measure_windows(ta_compiler *c)
{
    ta_expr *expr = c->expr;
    int *margins = expr->window_count ? ta_scratch(c, (size_t)c->graph->node_count, sizeof *margins) : NULL;
    if (!margins)
        return;
    expr->reach = find_margins(expr, expr->results, expr->result_count, true, margins);
    for (int n = 0; n < c->graph->node_count; n++) {
        const ta_neighbourhood *near = margins[n] >= 0 ? window_of(expr, n) : NULL;
        expr->focal_count += near != NULL;
        expr->focal_bytes =
            near ? TA_MAX_OF(expr->focal_bytes, ta_focal_scratch_bytes(near)) : expr->focal_bytes;
    }
    if (expr->reach > TA_MAX_FOCAL_RADIUS)
        ta_graph_accept(
            c->graph, TA_FAIL(c->graph->err, TA_ERR_LIMIT,
                              "the radii of nested focal functions add up to %d, past the limit of %d cells",
                              expr->reach, TA_MAX_FOCAL_RADIUS));
}

/* Evaluating */

typedef struct {
    const ta_expr *expr;
    const ta_expr_place *place;
    int *margins;
    ta_tile **results;     /* of each focal node, out to its margin */
    ta_band_memory *views; /* of each band and focal node, from the corner of `window` */
    ta_window window;      /* in hand */
} evaluation;

static ta_window out_to(const evaluation *e, int margin)
{
    const ta_expr_grid *grid = e->place->grid;
    const ta_window grown = ta_window_grow(e->place->window, margin);
    return ta_window_intersect(grown, e->place->passes_ends
                                          ? (ta_window){grown.col, 0, grown.cols, grid->rows}
                                          : (ta_window){0, 0, grid->cols, grid->rows});
}

static const ta_band_memory *view_of(const void *user, const ta_operation *is)
{
    const evaluation *e = user;
    const ptrdiff_t node = (const ta_node *)is - e->expr->graph.nodes;
    const bool is_focal = is->op == TA_OP_FOCAL;
    const ta_band_memory *whole =
        is_focal ? &e->results[node]->bands[0].memory : e->place->band(e->place->user, is);
    if (!whole)
        return NULL;
    const ta_window inside =
        ta_window_within(e->window, out_to(e, is_focal ? e->margins[node] : e->expr->reach));
    e->views[node] = *whole;
    e->views[node].cells = ta_cell_at(whole, inside.col, inside.row);
    return &e->views[node];
}

static ta_storage storage_of(const void *user, const ta_operation *is)
{
    const ta_expr_place *place = ((const evaluation *)user)->place;
    return is->op == TA_OP_FOCAL ? TA_FLOAT64 : place->file_storage(place->user, is);
}

static ta_status run_out_to(evaluation *e, int margin, const int *nodes, int count, ta_cell_type type,
                            const ta_kernel_options *options, ta_tile **out, ta_error *err)
{
    e->window = out_to(e, margin);
    const ta_expr_place place = {view_of,
                                 e,
                                 e->place->grid,
                                 e->window,
                                 e->place->file_storage ? storage_of : NULL,
                                 .table_bytes = e->place->table_bytes,
                                 .time = e->place->time,
                                 .globals = e->place->globals};
    return ta_program_run(e->expr, nodes, count, &place, type, options, out, err);
}

static ta_status evaluate_focal(evaluation *e, int node, bool raw, ta_error *err)
{
    const ta_neighbourhood *near = window_of(e->expr, node);
    const ta_cell_type exact = ta_cell_type_of(TA_FLOAT64);
    ta_tile *argument;
    TA_TRY(run_out_to(e, e->margins[node] + near->reach, ta_arguments_of(&e->expr->graph, node), 1, exact,
                      TA_OPTIONS(ta_kernel_options, .raw = raw), &argument, err));
    const ta_status status =
        ta_focal_window(argument, ta_window_within(out_to(e, e->margins[node]), e->window), near, exact, NULL,
                        &e->results[node], err);
    ta_tile_release(argument);
    return status;
}

ta_status ta_expr_evaluate(const ta_expr *expr, const int *nodes, int count, const ta_expr_place *place,
                           ta_cell_type type, const ta_kernel_options *options, ta_tile **out, ta_error *err)
{
    if (expr->reach == 0)
        return ta_program_run(expr, nodes, count, place, type, options, out, err);
    ta_kernel_options own;
    TA_TRY(TA_READ_SIZED(ta_kernel_options, &own, options, err));
    const int node_count = expr->graph.node_count;
    ta_arena arena = {0};
    evaluation e = {expr, place, TA_ARENA_NEW(&arena, int, node_count, err),
                    TA_ARENA_NEW(&arena, ta_tile *, node_count, err),
                    .views = TA_ARENA_NEW(&arena, ta_band_memory, node_count, err)};
    ta_status status = arena.failed ? TA_ERR_MEMORY : TA_OK;
    if (status == TA_OK)
        find_margins(expr, nodes, count, false, e.margins);
    for (int n = 0; status == TA_OK && n < node_count; n++)
        if (e.margins[n] >= 0 && window_of(expr, n))
            status = evaluate_focal(&e, n, own.raw, err);
    if (status == TA_OK)
        status = run_out_to(&e, 0, nodes, count, type, &own, out, err);
    for (int n = 0; e.results && n < node_count; n++)
        ta_tile_release(e.results[n]);
    ta_arena_free(&arena);
    return status;
}

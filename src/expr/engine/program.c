/* Finding and keeping programs and their plans. */
#include "expr/engine/program.h"

/* A caller who keeps changing the types plans each time, and the formula stays small. */
enum { MOST_PROGRAMS = 2 * TA_MAX_EXPR_WINDOWS };

static double grid_number(const ta_expr_grid *grid, int which)
{
    static const double unplaced[] = {0, 1, 0, 0, 0, 1};
    bool placed = false;
    for (size_t i = 0; i < TA_COUNT_OF(unplaced); i++)
        placed |= grid->transform[i] != 0;
    if (which >= TA_GRID_COLS)
        return which == TA_GRID_COLS ? grid->cols : grid->rows;
    return (placed ? grid->transform : unplaced)[which];
}

/* The storage that a band had before it was widened to gain a marker, or 0. */
static ta_storage storage_in_file(const ta_expr *expr, const ta_expr_place *place, const ta_operation *is)
{
    if (place->file_storage)
        return place->file_storage(place->user, is);
    const ta_storage *described = is->op == TA_OP_BAND ? expr->inputs[is->input].file_storages : NULL;
    return described ? described[is->band] : 0;
}

static ta_program_input describe_input(const ta_expr *expr, int n, const ta_expr_place *place, bool raw)
{
    const ta_node *node = &expr->graph.nodes[n];
    if (node->is.op == TA_OP_GRID)
        return (ta_program_input){n, true, .number = grid_number(place->grid, (int)node->is.number)};
    if (node->is.op == TA_OP_TIME) {
        const ta_cell_type type = ta_cell_type_of(TA_FLOAT64);
        return (ta_program_input){n, .type = type, .scaling = {1, 0}, .file_storage = type.storage};
    }
    if (node->is.op == TA_OP_GLOBAL)
        return (ta_program_input){n, true, .number = place->globals[node->position]};
    const ta_band_memory *band = place->band(place->user, &node->is);
    if (!band)
        return (ta_program_input){n, true, .number = TA_NODATA};
    const ta_storage before = storage_in_file(expr, place, &node->is);
    return (ta_program_input){n, .type = band->type,
                              .scaling =
                                  raw || node->is.raw || node->quality ? (ta_scaling){1, 0} : band->scaling,
                              .file_storage = before ? before : band->type.storage};
}

/* Zeros of two signs give different cells. */
static bool is_same_number(double a, double b)
{
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

static bool is_same_scaling(ta_scaling a, ta_scaling b)
{
    return a.scale == b.scale && is_same_number(a.offset, b.offset);
}

static bool is_same_input(ta_program_input a, ta_program_input b)
{
    if (a.is_constant || b.is_constant)
        return a.is_constant == b.is_constant && is_same_number(a.number, b.number);
    return ta_cell_type_equal(a.type, b.type) && is_same_scaling(a.scaling, b.scaling) &&
           a.file_storage == b.file_storage;
}

static bool suits(const ta_program *program, const ta_expr *expr, const int *nodes,
                  const ta_expr_place *place, bool raw, const ta_tile *result)
{
    bool same = program->result_count == result->band_count && program->table_bytes == place->table_bytes;
    for (int k = 0; same && k < program->result_count; k++) {
        const ta_band_memory *band = &result->bands[k].memory;
        same = program->results[k].node == nodes[k] &&
               ta_cell_type_equal(program->results[k].type, band->type) &&
               is_same_scaling(program->results[k].scaling, band->scaling);
    }
    for (int k = 0; same && k < program->input_count; k++)
        same = is_same_input(program->inputs[k], describe_input(expr, program->inputs[k].node, place, raw));
    return same;
}

static bool is_input(const ta_graph *graph, int node)
{
    const int op = graph->nodes[node].is.op;
    return op == TA_OP_BAND || op == TA_OP_FOCAL || op == TA_OP_TIME || op == TA_OP_GRID ||
           op == TA_OP_GLOBAL;
}

/* `uses` starts zeroed, and ends with each input's position. */
static void describe(ta_program *program, const ta_expr *expr, const int *nodes, const ta_expr_place *place,
                     bool raw, const ta_tile *result, int *uses, ta_error *err)
{
    const ta_graph *graph = &expr->graph;
    for (int k = 0; k < result->band_count; k++)
        uses[nodes[k]]++;
    ta_graph_count_uses(graph, uses, TA_USES_IN_CELL);
    int input_count = 0;
    for (int n = 0; n < graph->node_count; n++) {
        input_count += uses[n] && is_input(graph, n);
        program->sees_position |=
            uses[n] && (graph->nodes[n].is.op == TA_OP_COL || graph->nodes[n].is.op == TA_OP_ROW);
    }
    program->inputs = TA_ARENA_NEW(&program->arena, ta_program_input, input_count, err);
    program->results = TA_ARENA_NEW(&program->arena, ta_program_result, result->band_count, err);
    if (!program->results)
        return;
    for (int n = 0; n < graph->node_count; n++)
        if (uses[n] && is_input(graph, n)) {
            uses[n] = program->input_count++;
            program->inputs[uses[n]] = describe_input(expr, n, place, raw);
        }
    for (int k = 0; k < result->band_count; k++) {
        const ta_band_memory *band = &result->bands[k].memory;
        const int copied = ta_expr_copied_band(expr, nodes[k]);
        program->results[program->result_count++] =
            (ta_program_result){nodes[k], band->type, band->scaling, copied < 0 ? -1 : uses[copied]};
    }
}

static void free_plan(ta_step_plan *plan)
{
    if (plan)
        ta_arena_free(&plan->arena);
    free(plan);
}

static void free_program(ta_program *program)
{
    for (int kind = 0; kind < TA_PLAN_KINDS; kind++)
        free_plan(program->plans[kind]);
    ta_arena_free(&program->arena);
    free(program);
}

/* Two threads may add equal programs. Only the later is found afterwards. */
static void keep(const ta_expr *expr, ta_program *program)
{
    _Atomic(ta_program *) *list = &((ta_expr *)expr)->programs;
    program->next = atomic_load(list);
    do {
        const int count = program->next ? program->next->position : 0;
        program->position = count < MOST_PROGRAMS ? count + 1 : 0;
    } while (program->position && !atomic_compare_exchange_weak(list, &program->next, program));
}

ta_status ta_program_find(const ta_expr *expr, const int *nodes, const ta_expr_place *place, bool raw,
                          const ta_tile *result, ta_program **out, ta_error *err)
{
    const ta_cpu cpu = ta_cpu_path();
    for (*out = atomic_load(&((ta_expr *)expr)->programs); *out; *out = (*out)->next)
        if ((*out)->cpu == cpu && suits(*out, expr, nodes, place, raw, result))
            return TA_OK;
    int *uses = ta_alloc_zeroed((size_t)expr->graph.node_count, sizeof *uses, err);
    ta_program *program = uses ? ta_alloc_zeroed(1, sizeof *program, err) : NULL;
    if (program) {
        program->cpu = cpu;
        program->table_bytes = place->table_bytes;
        describe(program, expr, nodes, place, raw, result, uses, err);
    }
    free(uses);
    if (!program)
        return TA_ERR_MEMORY;
    if (program->arena.failed) {
        free_program(program);
        return TA_ERR_MEMORY;
    }
    keep(expr, program);
    *out = program;
    return TA_OK;
}

void ta_program_done(ta_program *program)
{
    if (program && program->position == 0)
        free_program(program);
}

void ta_programs_free(ta_program *first)
{
    while (first) {
        ta_program *next = first->next;
        free_program(first);
        first = next;
    }
}

ta_status ta_program_plan(const ta_expr *expr, ta_program *program, ta_plan_kind kind,
                          const ta_schedule **out, ta_error *err)
{
    ta_step_plan *kept = atomic_load(&program->plans[kind]);
    if (!kept) {
        ta_step_plan *plan = ta_alloc_zeroed(1, sizeof *plan, err);
        const ta_status status = plan ? ta_make_plan(expr, program, kind, plan, err) : TA_ERR_MEMORY;
        if (status == TA_OK && atomic_compare_exchange_strong(&program->plans[kind], &kept, plan))
            kept = plan;
        else
            free_plan(plan);
        TA_TRY(status);
    }
    *out = &kept->schedule;
    return TA_OK;
}

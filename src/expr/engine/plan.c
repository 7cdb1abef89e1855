/* From a program's nodes to its list of steps. */
#include "expr/engine/program.h"
#include "expr/engine/store.h"
#include "expr/engine/tabulate.h"

typedef struct {
    const ta_graph *graph;
    const ta_program *program;
    ta_graph steps;
    ta_arena scratch;
    int *uses;
    bool *needs_double; /* some use of the node sees more of it than a float32 holds */
    const ta_program_input **inputs;
    ta_planned *values;
    ta_planned *listed; /* room for the arguments of any node */
    int *listed_steps;
} planner;

/* Which way a cell moves off a marker depends on its value before rounding. */
static bool rounds_to_float32(const ta_program_result *result)
{
    return result->type.storage == TA_FLOAT32 && !ta_is_scaled(result->scaling) &&
           isnan(ta_marker_as_double(result->type));
}

static void find_uses(const planner *p)
{
    const ta_program *program = p->program;
    for (const ta_program_result *result = program->results;
         result < program->results + program->result_count; result++) {
        p->uses[result->node]++;
        p->needs_double[result->node] |= !rounds_to_float32(result);
    }
    ta_graph_count_uses(p->graph, p->uses, TA_USES_IN_CELL);
    for (int n = p->graph->node_count - 1; n >= 0; n--)
        for (int k = 0; p->uses[n] && k < p->graph->nodes[n].argument_count; k++) {
            const bool passes_on = p->graph->nodes[n].is.op == TA_SELECT && k > 0;
            p->needs_double[ta_arguments_of(p->graph, n)[k]] |= !passes_on || p->needs_double[n];
        }
    for (int k = 0; k < program->input_count; k++)
        p->inputs[program->inputs[k].node] = &program->inputs[k];
}

/* `~` keeps to an unsigned band's own width. */
static ta_planned flip_bits(planner *p, int argument)
{
    const ta_program_input *input = p->inputs[argument];
    const ta_planned a = p->values[argument];
    if (!input || input->is_constant || ta_is_float(input->file_storage) ||
        ta_is_signed_integer(input->file_storage))
        return ta_plan_operation(&p->steps, TA_BIT_NOT, a, a, false);
    const ta_planned all_set = ta_plan_constant(&p->steps, (double)ta_storage_max(input->file_storage));
    return ta_plan_operation(&p->steps, TA_BIT_XOR, a, all_set, false);
}

static ta_planned plan_node(planner *p, int n, bool careful)
{
    ta_graph *steps = &p->steps;
    const ta_program_input *input = p->inputs[n];
    if (input)
        return input->is_constant ? ta_plan_constant(steps, input->number)
                                  : ta_plan_band(steps, (int)(input - p->program->inputs), &input->type,
                                                 input->scaling, careful);
    const ta_operation *is = &p->graph->nodes[n].is;
    const int *arguments = ta_arguments_of(p->graph, n), count = p->graph->nodes[n].argument_count;
    for (int k = 0; k < count; k++)
        p->listed[k] = p->values[arguments[k]];
    switch (is->op) {
    case TA_OP_CONSTANT:
        return ta_plan_constant(steps, is->number);
    case TA_OP_COL:
    case TA_OP_ROW:
        return ta_plan_position(steps, is->op == TA_OP_COL ? TA_STEP_COL : TA_STEP_ROW);
    case TA_OP_RANK: /* only a pick takes a rank, and it does the work of both */
        return p->listed[0];
    case TA_OP_PICK: {
        const ta_operation *rank = &p->graph->nodes[arguments[0]].is;
        return ta_plan_table(steps, p->listed[0], p->graph->numbers + rank->table,
                             p->graph->numbers + is->table, rank->table_size);
    }
    case TA_OP_MEDIAN:
    case TA_OP_MODE:
        return ta_plan_order(steps, is, p->listed, p->listed_steps, count);
    case TA_SELECT:
        return ta_plan_select(steps, p->listed[0], p->listed[1], p->listed[2]);
    case TA_BIT_NOT:
        return flip_bits(p, arguments[0]);
    default:
        return ta_plan_operation(steps, is->op, p->listed[0], p->listed[count - 1], !p->needs_double[n]);
    }
}

/* A mask that costs little, and is set only where `mask` has the value `set`. */
static int cheap_part(ta_graph *steps, const double *costs, int mask, bool set, int depth)
{
    const double little = 1.3;
    if (costs[mask] <= little)
        return set ? mask : ta_mask_not(steps, mask);
    const ta_operation is = *ta_step_at(steps, mask);
    if (is.op != TA_STEP_AND || depth == 0)
        return TA_NEVER;
    const int a = ta_arguments_of(steps, mask)[0], b = ta_arguments_of(steps, mask)[1];
    const bool both = set == !(is.flags & TA_FLIP_RESULT);
    const int of_a = cheap_part(steps, costs, a, both == !(is.flags & TA_FLIP_A), depth - 1),
              of_b = cheap_part(steps, costs, b, both == !(is.flags & TA_FLIP_B), depth - 1);
    return (both ? ta_mask_and : ta_mask_or)(steps, of_a, of_b);
}

/* Where no result needs computing. Each result's masks are held until it is stored, so there must be few. */
static int find_hidden(planner *p, const int *stores)
{
    enum { MOST_RESULTS = 16, DEEPEST = 8 };
    const int count = p->program->result_count;
    const double *costs = count <= MOST_RESULTS ? ta_steps_costs(&p->steps, &p->scratch) : NULL;
    int hidden = costs ? TA_ALWAYS : TA_NEVER;
    for (int k = 0; costs && k < count && p->steps.status == TA_OK; k++) {
        const int nodata = ta_arguments_of(&p->steps, stores[k])[TA_STORE_NODATA];
        hidden = ta_mask_and(&p->steps, hidden, cheap_part(&p->steps, costs, nodata, true, DEEPEST));
    }
    return hidden;
}

/* `roots` has room for the hidden cells, a test of each input and a store of each result. */
static ta_status plan_with(planner *p, ta_plan_kind kind, int *roots, ta_step_plan *plan)
{
    const ta_program *program = p->program;
    ta_graph *steps = &p->steps;
    find_uses(p);
    int early_count = 1;
    for (int n = 0; n < p->graph->node_count && steps->status == TA_OK; n++) {
        if (!p->uses[n])
            continue;
        p->values[n] = plan_node(p, n, kind == TA_PLAN_CAREFUL);
        /* This test is what finds an unusual run, before anything is stored. */
        if (p->inputs[n] && !p->inputs[n]->is_constant && ta_is_float(p->inputs[n]->type.storage))
            roots[early_count++] = p->values[n].nodata;
    }
    int *stores = roots + early_count;
    for (int k = 0; k < program->result_count && steps->status == TA_OK; k++) {
        const ta_program_result *result = &program->results[k];
        stores[k] = ta_plan_store(steps, p->values[result->node], k, result->type, result->scaling);
    }
    if (kind == TA_PLAN_WITH_TABLES)
        ta_tabulate(steps, stores, program->result_count, program->table_bytes, &plan->arena);
    roots[0] = find_hidden(p, stores);
    TA_TRY(steps->status);
    return ta_schedule_steps(steps, roots, early_count + program->result_count, early_count,
                             program->input_count, &plan->arena, &plan->schedule, steps->err);
}

ta_status ta_make_plan(const ta_expr *expr, const ta_program *program, ta_plan_kind kind, ta_step_plan *plan,
                       ta_error *err)
{
    const ta_graph *graph = &expr->graph;
    int most_arguments = 0;
    for (int n = 0; n < graph->node_count; n++)
        most_arguments = TA_MAX_OF(most_arguments, graph->nodes[n].argument_count);
    planner p = {.graph = graph, .program = program};
    ta_steps_init(&p.steps, err);
    p.uses = TA_ARENA_NEW(&p.scratch, int, graph->node_count, err);
    p.needs_double = TA_ARENA_NEW(&p.scratch, bool, graph->node_count, err);
    p.inputs = TA_ARENA_NEW(&p.scratch, const ta_program_input *, graph->node_count, err);
    p.values = TA_ARENA_NEW(&p.scratch, ta_planned, graph->node_count, err);
    p.listed = TA_ARENA_NEW(&p.scratch, ta_planned, most_arguments, err);
    p.listed_steps = TA_ARENA_NEW(&p.scratch, int, most_arguments, err);
    int *roots = TA_ARENA_NEW(&p.scratch, int, 1 + program->input_count + program->result_count, err);
    const ta_status status =
        roots && p.steps.status == TA_OK ? plan_with(&p, kind, roots, plan) : TA_ERR_MEMORY;
    ta_graph_free(&p.steps);
    ta_arena_free(&p.scratch);
    return status;
}

#include "expr/program.h"

/* What the plan knows of a node. */
typedef struct {
    double bound;  /* no finite value is larger in size; infinite if one may overflow */
    bool infinite; /* an input's infinity may come through */
    bool guarded;
    bool absorbed; /* a fused step does its work */
    int op, count;
    const int *arguments;
    int fused[3];
    int last_use, slot;
} node_plan;

typedef struct {
    const ta_graph *graph;
    const ta_expr_place *place;
    bool raw;
    ta_program *program;
    node_plan *nodes; /* the graph's, then the constants that flip a band's bits */
    int node_count;
    int *uses;
} planner;

enum { UNPLACED = -1, FOREVER = INT32_MAX };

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

static ta_operand operand_of(const planner *plan, int n)
{
    const ta_node *node = &plan->graph->nodes[n];
    const ta_expr_place *place = plan->place;
    switch (node->is.op) {
    case TA_OP_COL:
        return (ta_operand){TA_OPERAND_COL, .constant = place->window.col};
    case TA_OP_ROW:
        return (ta_operand){TA_OPERAND_ROW, .constant = place->window.row};
    case TA_OP_GRID:
        return (ta_operand){TA_OPERAND_CONSTANT, .constant = grid_number(place->grid, (int)node->is.number)};
    case TA_OP_CONSTANT:
        return (ta_operand){TA_OPERAND_CONSTANT, .constant = node->is.number};
    default:
        break;
    }
    const ta_band_memory *band = place->band(place->user, &node->is);
    return (ta_operand){band ? TA_OPERAND_BAND : TA_OPERAND_CONSTANT,
                        plan->raw || node->is.raw || node->quality, band, TA_NODATA};
}

static void add_operand(planner *plan, node_plan *node, ta_operand operand)
{
    node->slot = plan->program->operand_count++;
    plan->program->operands[node->slot] = operand;
    if (operand.kind == TA_OPERAND_BAND) {
        const ta_storage storage = operand.band->type.storage;
        const ta_scaling scaling = operand.raw ? (ta_scaling){1, 0} : operand.band->scaling;
        const double stored = storage == TA_FLOAT64   ? INFINITY
                              : storage == TA_FLOAT32 ? 0x1p128
                                                      : TA_MAX_OF((double)ta_storage_max(storage),
                                                                  -(double)ta_storage_min(storage));
        node->bound = stored * fabs(scaling.scale) + fabs(scaling.offset);
        node->infinite = ta_is_float(storage) || !isfinite(node->bound);
    } else {
        node->infinite = isinf(operand.constant);
        node->bound = operand.kind != TA_OPERAND_CONSTANT ? TA_MAX_SIDE
                      : isfinite(operand.constant)        ? fabs(operand.constant)
                                                          : 0;
    }
}

static void fuse(node_plan *node, int op, int count, int a, int b, int c)
{
    node->op = op;
    node->count = count;
    node->fused[0] = a;
    node->fused[1] = b;
    node->fused[2] = c;
    node->arguments = node->fused;
}

/* `~` keeps to an unsigned band's own width. */
static void flip_within_width(planner *plan, node_plan *node)
{
    const int slot = plan->nodes[node->arguments[0]].slot;
    const ta_band_memory *band = slot == UNPLACED ? NULL : plan->program->operands[slot].band;
    if (!band)
        return;
    const ta_expr_place *place = plan->place;
    const ta_storage before =
        place->file_storage ? place->file_storage(place->user, &plan->graph->nodes[node->arguments[0]].is)
                            : 0;
    const ta_storage storage = before ? before : band->type.storage;
    if (ta_is_float(storage) || ta_is_signed_integer(storage))
        return;
    add_operand(plan, &plan->nodes[plan->node_count],
                (ta_operand){TA_OPERAND_CONSTANT, .constant = (double)ta_storage_max(storage)});
    fuse(node, TA_BIT_XOR, 2, node->arguments[0], plan->node_count++, 0);
}

/* Finds the node's bound, and whether it can be undefined. */
static void analyse(const planner *plan, node_plan *node)
{
    double largest = 0;
    for (int k = 0; k < node->count; k++) {
        largest = TA_MAX_OF(largest, plan->nodes[node->arguments[k]].bound);
        node->infinite |= plan->nodes[node->arguments[k]].infinite;
    }
    const node_plan *a = &plan->nodes[node->arguments[0]],
                    *b = &plan->nodes[node->arguments[node->count - 1]];
    const bool by_constant = b->op == TA_OP_CONSTANT && b->bound > 0;
    node->bound = INFINITY;
    switch (node->op) {
    case TA_EQUAL:
    case TA_NOT_EQUAL:
    case TA_LESS:
    case TA_LESS_EQUAL:
    case TA_GREATER:
    case TA_GREATER_EQUAL:
    case TA_AND:
    case TA_OR:
    case TA_XOR:
    case TA_NOT:
    case TA_SIGN:
    case TA_IS_NODATA:
    case TA_IS_VALID:
        node->bound = 1;
        node->infinite = false;
        return;
    case TA_MIN:
    case TA_MAX:
    case TA_MIN_VALID:
    case TA_MAX_VALID:
    case TA_MERGE:
    case TA_SELECT:
    case TA_OP_MODE:
    case TA_NEGATE:
    case TA_ABS:
    case TA_FLOOR:
    case TA_CEIL:
    case TA_ROUND:
    case TA_RINT:
    case TA_TRUNC:
        node->bound = largest + 1;
        return;
    case TA_OP_RANK:
    case TA_OP_PICK:
        node->infinite = true;
        return;
    case TA_ADD:
    case TA_SUBTRACT:
        node->bound = a->bound + b->bound;
        break;
    case TA_MULTIPLY:
        node->bound = a->bound * b->bound;
        break;
    case TA_DIVIDE:
        node->bound = by_constant ? a->bound / b->bound : INFINITY;
        break;
    case TA_SHIFT_RIGHT:
        node->bound = a->bound + 1;
        break;
    case TA_BIT_AND:
        if (largest < INT32_MAX && !node->infinite) {
            node->op = TA_NARROW_BIT_AND;
            node->bound = 2 * largest;
        }
        break;
    default:
        break;
    }
    node->bound = isnan(node->bound) ? INFINITY : node->bound;
    node->guarded = node->infinite || isinf(node->bound) || node->op == TA_SHIFT_RIGHT;
}

/* A step that cannot overflow needs no guard of its own: that of the fused step sees what it would. */
static bool can_absorb(const planner *plan, int n, int op)
{
    return plan->nodes[n].op == op && plan->uses[n] == 1 && isfinite(plan->nodes[n].bound);
}

static void fuse_common_shapes(const planner *plan, node_plan *node)
{
    if (node->count != 2)
        return;
    const int left = node->arguments[0], right = node->arguments[1];
    node_plan *a = &plan->nodes[left], *b = &plan->nodes[right];
    if (node->op == TA_DIVIDE && can_absorb(plan, left, TA_SUBTRACT) && can_absorb(plan, right, TA_ADD)) {
        const int *p = a->arguments, *q = b->arguments;
        a->absorbed = b->absorbed = (p[0] == q[0] && p[1] == q[1]) || (p[0] == q[1] && p[1] == q[0]);
        if (a->absorbed)
            fuse(node, TA_NORMALISED_DIFFERENCE, 2, p[0], p[1], 0);
    } else if (node->op == TA_ADD || node->op == TA_SUBTRACT) {
        node_plan *product = can_absorb(plan, left, TA_MULTIPLY)    ? a
                             : can_absorb(plan, right, TA_MULTIPLY) ? b
                                                                    : NULL;
        if (!product)
            return;
        product->absorbed = true;
        fuse(node,
             node->op == TA_ADD ? TA_MULTIPLY_ADD
             : product == a     ? TA_MULTIPLY_SUBTRACT
                                : TA_SUBTRACT_PRODUCT,
             3, product->arguments[0], product->arguments[1], product == a ? right : left);
    }
}

static void plan_node(planner *plan, int n)
{
    node_plan *node = &plan->nodes[n];
    *node = (node_plan){.op = plan->graph->nodes[n].is.op,
                        .count = plan->graph->nodes[n].argument_count,
                        .arguments = ta_arguments_of(plan->graph, n),
                        .slot = UNPLACED};
    node->count = node->op == TA_OP_FOCAL ? 0 : node->count;
    if (node->count == 0) {
        add_operand(plan, node, operand_of(plan, n));
        return;
    }
    if (node->op == TA_BIT_NOT)
        flip_within_width(plan, node);
    analyse(plan, node);
    fuse_common_shapes(plan, node);
}

static bool is_step(const planner *plan, int n)
{
    return plan->uses[n] > 0 && plan->nodes[n].count > 0 && !plan->nodes[n].absorbed;
}

/* A register is used again as soon as its last reader has run, so that few arrays share the cache. */
static void list_steps(const planner *plan, int *free_slots)
{
    ta_program *program = plan->program;
    const int first_register = program->slot_count;
    int free_count = 0;
    for (int n = 0; n < plan->graph->node_count; n++)
        for (int k = 0; is_step(plan, n) && k < plan->nodes[n].count; k++)
            plan->nodes[plan->nodes[n].arguments[k]].last_use = n;
    for (int n = 0; n < plan->graph->node_count; n++) {
        node_plan *node = &plan->nodes[n];
        if (!is_step(plan, n))
            continue;
        if (node->slot == UNPLACED)
            node->slot = free_count > 0 ? free_slots[--free_count] : program->slot_count++;
        const ta_operation *is = &plan->graph->nodes[n].is;
        program->steps[program->step_count++] =
            (ta_step){node->op,      node->slot,    program->argument_slots + program->argument_count,
                      node->count,   node->guarded, is->table_size ? plan->graph->numbers + is->table : NULL,
                      is->table_size};
        if (node->op == TA_OP_MEDIAN || node->op == TA_OP_MODE)
            program->deepest_stack = TA_MAX_OF(program->deepest_stack, node->count);
        for (int k = 0; k < node->count; k++) {
            node_plan *argument = &plan->nodes[node->arguments[k]];
            program->argument_slots[program->argument_count++] = argument->slot;
            if (argument->last_use == n && argument->slot >= first_register) {
                free_slots[free_count++] = argument->slot;
                argument->last_use = FOREVER; /* it may be an argument twice */
            }
        }
    }
}

ta_status ta_program_plan(const ta_expr *expr, const int *results, int count, const ta_expr_place *place,
                          bool raw, ta_arena *arena, ta_program *program, ta_error *err)
{
    const ta_graph *graph = &expr->graph;
    const size_t nodes = (size_t)graph->node_count;
    *program = (ta_program){TA_ARENA_NEW(arena, ta_operand, nodes, err),
                            TA_ARENA_NEW(arena, ta_step, nodes, err),
                            TA_ARENA_NEW(arena, int, count, err),
                            TA_ARENA_NEW(arena, int, count, err),
                            TA_ARENA_NEW(arena, int, (size_t)graph->argument_count + nodes, err),
                            .result_count = count};
    planner plan = {graph,
                    place,
                    raw,
                    program,
                    TA_ARENA_NEW(arena, node_plan, 2 * nodes, err),
                    graph->node_count,
                    TA_ARENA_NEW(arena, int, nodes, err)};
    int *free_slots = TA_ARENA_NEW(arena, int, nodes, err);
    if (!free_slots)
        return TA_ERR_MEMORY;
    for (int k = 0; k < count; k++)
        plan.uses[results[k]]++;
    ta_graph_count_uses(graph, plan.uses, true);
    for (int n = 0; n < graph->node_count; n++)
        if (plan.uses[n] > 0)
            plan_node(&plan, n);
    for (int k = 0; k < count; k++) {
        node_plan *node = &plan.nodes[results[k]];
        const int copied = ta_expr_copied_band(expr, results[k]);
        node->slot = node->slot == UNPLACED ? program->operand_count + k : node->slot;
        program->result_slots[k] = node->slot;
        program->sources[k] = copied < 0 ? -1 : plan.nodes[copied].slot;
    }
    program->slot_count = program->operand_count + count;
    list_steps(&plan, free_slots);
    return TA_OK;
}

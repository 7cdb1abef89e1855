#include "expr/engine/schedule.h"

#include <string.h>

enum {
    CACHE_LINE = 64,
    /* Leaves room in a first-level cache of 32 KiB for the stored cells that pass through. */
    ARRAYS_BYTES = 18 << 10,
    SHORTEST_RUN = 128,
    WIDEST_LANE = sizeof(double),
    FOREVER = INT32_MAX
};

typedef struct {
    bool listed;
    int unvisited; /* of its arrays, while it is being listed */
    int last_use, array;
} node_state;

typedef struct {
    const ta_graph *graph;
    ta_schedule *schedule;
    node_state *nodes;
    int *order, count; /* leaves too */
    /* For each width, a chain of the arrays that are free again, ending in 0. Each is its number plus 1. */
    int first_free[WIDEST_LANE + 1], *next_free;
} scheduler;

/* Depth first, so that a value is made just before it is needed and few are held at once. */
static void list_from(scheduler *s, int root, int *path)
{
    int depth = 0;
    for (int next = root;;) {
        if (!s->nodes[next].listed) {
            s->nodes[next] = (node_state){true, .unvisited = ta_array_count(s->graph, next)};
            path[depth++] = next;
        }
        while (depth > 0 && s->nodes[path[depth - 1]].unvisited == 0)
            s->order[s->count++] = path[--depth];
        if (depth == 0)
            return;
        const int node = path[depth - 1];
        next = ta_arguments_of(s->graph, node)[ta_array_count(s->graph, node) - s->nodes[node].unvisited--];
    }
}

static bool is_leaf(const ta_operation *is)
{
    return is->op == TA_STEP_CONSTANT || is->op == TA_STEP_CELLS;
}

static ta_array constant_array(const ta_operation *is, ta_arena *arena, ta_error *err)
{
    const bool is_mask = is->lane == TA_BOOL;
    void *cells = ta_arena_alloc(arena, TA_MAX_OF(TA_LONGEST_RUN, TA_BLOCK * WIDEST_LANE), 1, err);
    if (cells && is_mask)
        memset(cells, is->number != 0, TA_LONGEST_RUN);
    for (int i = 0; cells && !is_mask && i < TA_BLOCK; i++)
        if (is->lane == TA_FLOAT32)
            ((float *)cells)[i] = (float)is->number;
        else
            ((double *)cells)[i] = is->number;
    return (ta_array){cells, is_mask ? TA_BLOCK : 0};
}

static int take_array(scheduler *s, size_t width)
{
    const int array = s->first_free[width] ? s->first_free[width] - 1 : s->schedule->array_count++;
    s->first_free[width] = s->next_free[array];
    s->schedule->places[array].width = width;
    return array;
}

static void give_back(scheduler *s, int array)
{
    s->next_free[array] = s->first_free[s->schedule->places[array].width];
    s->first_free[s->schedule->places[array].width] = array + 1;
}

/* Returns how many of `operands` it has filled. */
static int add_step(scheduler *s, int position, int *operands)
{
    const int node = s->order[position], count = ta_array_count(s->graph, node);
    const int *arguments = ta_arguments_of(s->graph, node);
    const ta_operation *is = ta_step_at(s->graph, node);
    const bool stores = is->op == TA_STEP_STORE;
    s->nodes[node].array = stores ? is->band : take_array(s, ta_storage_size(is->lane));
    ta_step *step = &s->schedule->steps[s->schedule->step_count++];
    *step = (ta_step){ta_select_step(is->op, ta_lane_of(s->graph, count ? arguments[0] : node)),
                      operands,
                      s->nodes[node].array,
                      count,
                      is->flags,
                      is->table_size,
                      .data = is->data};
    step->numbers[0] = is->op == TA_STEP_STACK ? is->number : 0;
    for (int k = count; k < s->graph->nodes[node].argument_count; k++)
        step->numbers[k - count] = ta_step_at(s->graph, arguments[k])->number;
    for (int k = 0; k < count; k++) {
        node_state *operand = &s->nodes[arguments[k]];
        operands[k] = operand->array;
        if (operand->last_use == position && !is_leaf(ta_step_at(s->graph, arguments[k]))) {
            give_back(s, operand->array);
            operand->last_use = FOREVER; /* it may be an operand twice */
        }
    }
    return count;
}

static void lay_out(const scheduler *s, int deepest_stack)
{
    ta_schedule *schedule = s->schedule;
    size_t cell_bytes = 0;
    for (int array = schedule->input_count; array < schedule->array_count; array++)
        cell_bytes += s->schedule->places[array].width;
    schedule->run_length = TA_LONGEST_RUN;
    while (schedule->run_length > SHORTEST_RUN && schedule->run_length * cell_bytes > ARRAYS_BYTES)
        schedule->run_length /= 2;
    /* Loads wait on stores whose addresses end in the same 12 bits, so the arrays are staggered. */
    size_t offset = 0;
    for (int array = schedule->array_count - 1; array >= 0; array--) {
        schedule->places[array].offset = offset;
        offset += s->schedule->places[array].width
                      ? s->schedule->places[array].width * schedule->run_length + CACHE_LINE
                      : 0;
    }
    schedule->stack_offset = offset;
    schedule->run_bytes = offset + (size_t)deepest_stack * sizeof(ta_run_values);
}

static void assign_arrays(scheduler *s, int early_end, int *operands, ta_arena *arena, ta_error *err)
{
    ta_schedule *schedule = s->schedule;
    int deepest_stack = 0;
    for (int position = 0; position < s->count; position++) {
        const int node = s->order[position];
        const ta_operation *is = ta_step_at(s->graph, node);
        if (is->op == TA_STEP_CELLS) {
            s->nodes[node].array = is->input;
            s->schedule->places[is->input].width = ta_storage_size(is->lane);
        } else if (is->op == TA_STEP_CONSTANT) {
            s->nodes[node].array = schedule->array_count++;
            schedule->places[s->nodes[node].array].constant = constant_array(is, arena, err);
        } else {
            operands += add_step(s, position, operands);
        }
        if (is->op == TA_STEP_STACK)
            deepest_stack = TA_MAX_OF(deepest_stack, s->graph->nodes[node].argument_count + 1);
        if (position < early_end)
            schedule->early_count = schedule->step_count;
    }
    lay_out(s, deepest_stack);
}

ta_status ta_schedule_steps(const ta_graph *steps, const int *roots, int count, int early_count,
                            int input_count, ta_arena *arena, ta_schedule *schedule, ta_error *err)
{
    ta_arena scratch = {0};
    const int most_arrays = input_count + steps->node_count;
    scheduler s = {steps, schedule, TA_ARENA_NEW(&scratch, node_state, steps->node_count, err),
                   TA_ARENA_NEW(&scratch, int, steps->node_count, err),
                   .next_free = TA_ARENA_NEW(&scratch, int, most_arrays, err)};
    int *path = TA_ARENA_NEW(&scratch, int, steps->node_count, err);
    if (!path) {
        ta_arena_free(&scratch);
        return TA_ERR_MEMORY;
    }
    int early_end = 0;
    for (int k = 0; k < count; k++) {
        list_from(&s, roots[k], path);
        early_end = k < early_count ? s.count : early_end;
    }
    size_t operand_count = 0;
    for (int position = 0; position < s.count; position++)
        for (int k = ta_array_count(steps, s.order[position]) - 1; k >= 0; k--, operand_count++)
            s.nodes[ta_arguments_of(steps, s.order[position])[k]].last_use = position;
    s.nodes[roots[0]].last_use = FOREVER;

    *schedule = (ta_schedule){TA_ARENA_NEW(arena, ta_step, s.count, err),
                              .places = TA_ARENA_NEW(arena, ta_array_place, input_count + s.count, err),
                              .array_count = input_count, .input_count = input_count};
    int *operands = TA_ARENA_NEW(arena, int, operand_count, err);
    if (operands)
        assign_arrays(&s, early_end, operands, arena, err);
    schedule->watched = s.nodes[roots[0]].array;
    ta_arena_free(&scratch);
    return arena->failed ? TA_ERR_MEMORY : TA_OK;
}

ta_status ta_schedule_begin(const ta_schedule *schedule, ta_step_run *run, ta_error *err)
{
    const size_t list_bytes = (size_t)schedule->array_count * sizeof(ta_array);
    ta_array *arrays = ta_alloc(1, list_bytes + CACHE_LINE + schedule->run_bytes, err);
    *run = (ta_step_run){arrays, .loops = ta_select_run_loops(), .stack_loops = ta_select_stack_loops()};
    if (!arrays)
        return TA_ERR_MEMORY;
    char *memory = (char *)arrays + list_bytes;
    memory += -(uintptr_t)memory % CACHE_LINE;
    for (int array = 0; array < schedule->array_count; array++) {
        const ta_array_place *place = &schedule->places[array];
        arrays[array] =
            place->constant.cells ? place->constant : (ta_array){memory + place->offset, TA_BLOCK};
    }
    run->stack_levels = (ta_run_values *)(memory + schedule->stack_offset);
    return TA_OK;
}

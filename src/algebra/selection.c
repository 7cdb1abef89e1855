#include "algebra/selection.h"

#include <string.h>

enum { LOW, HIGH }; /* the ranks on either side of a quantile */
enum { GROUP = 8 }; /* levels that are counted in one pass over a run */

typedef struct {
    void (*load)(ta_selection *selection, int col, int row);
    void (*quantile)(const ta_selection *selection, double fraction, double *results);
} selection_loops;

/* What is taken from a cell to make it a signed key. */
static inline int short_bias(ta_storage storage)
{
    return storage == TA_UINT16 ? -INT16_MIN : 0;
}

/* The bits of negative floats run backwards. This turns them round, or back again. */
static inline int32_t turn_negatives(int32_t bits)
{
    return bits < 0 ? bits ^ INT32_MAX : bits;
}

static inline int32_t key_of_float(float value)
{
    int32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return turn_negatives(bits);
}

static inline float float_of_key(int32_t key)
{
    const int32_t bits = turn_negatives(key);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* A cell's value of this rank, which is known to round to `rounded`. */
static double break_tie(const ta_selection *selection, size_t cell, float rounded, int rank)
{
    size_t count = 0;
    for (int level = 0; level < selection->stack->depth; level++) {
        const double value = selection->stack->levels[level][cell];
        rank -= (float)value < rounded;
        if ((float)value == rounded)
            selection->ties[count++] = value;
    }
    ta_sort_doubles(selection->ties, count);
    return selection->ties[rank];
}

#define TA_TEMPLATE "algebra/selection.inc"
#include "base/each_cpu.h"

ta_selection ta_selection_new(ta_arena *arena, ta_stack *stack, int depth, ta_error *err)
{
    typedef int32_t run_keys[TA_RUN];
    return (ta_selection){stack, TA_ARENA_NEW(arena, run_keys, depth + GROUP, err),
                          .ties = TA_ARENA_NEW(arena, double, depth, err)};
}

/* Whether the cells can be read where they lie, and are in the order of their values. */
static bool cells_are_keys(const ta_loader *loaders, int depth)
{
    bool usable = !loaders->scaled || loaders->band.scaling.scale > 0;
    for (int level = 0; level < depth; level++)
        usable &= loaders[level].packed;
    return usable;
}

/* Costs are for one value, in the time that a pass of bisection takes over a 32-bit key. */

static double cost_of_sorting(int depth, int bits)
{
    const double doublings = log2(depth), exchanges = doublings * (doublings - 1) / 4 + 1;
    const double exchange = depth <= TA_MOST_IN_REGISTERS ? 1.5 : 4;
    return exchanges * exchange * bits / 32;
}

static double cost_of_bisecting(int bits, int quantile_count)
{
    const int passes = bits + 4; /* with those to find the next rank */
    return (double)passes * quantile_count * bits / 32;
}

static double cost_of_rounding(int quantile_count)
{
    return 2 + 12.0 * quantile_count;
}

void ta_selection_begin(ta_selection *selection, const ta_loader *loaders, int quantile_count)
{
    const int depth = selection->stack->depth;
    selection->loaders = loaders;
    selection->kind = TA_KEYS_NONE;
    if (depth == 0)
        return;
    const ta_storage storage = loaders->band.type.storage;
    const bool direct = cells_are_keys(loaders, depth),
               is_short = direct && storage != TA_BOOL && ta_storage_size(storage) <= 2 && depth <= INT16_MAX;
    const double sorting = cost_of_sorting(depth, is_short ? 16 : 32),
                 bisecting = cost_of_bisecting(is_short ? 16 : 32, quantile_count);
    selection->sorts = sorting <= bisecting;
    if (is_short)
        selection->kind = TA_KEYS_SHORT;
    else if (direct && storage == TA_FLOAT32)
        selection->kind = TA_KEYS_FLOAT;
    else if (fmin(sorting, bisecting) + cost_of_rounding(quantile_count) < cost_of_sorting(depth, 64))
        selection->kind = TA_KEYS_ROUNDED;
}

void ta_selection_load(ta_selection *selection, int col, int row)
{
    ta_stack *stack = selection->stack;
    if (selection->kind != TA_KEYS_NONE) {
        TA_SELECT_PATH(loops)->load(selection, col, row);
        return;
    }
    for (int level = 0; level < stack->depth; level++)
        ta_load(&selection->loaders[level], col, row, stack->length, stack->levels[level]);
    ta_select_stack_loops()->sort(stack);
}

void ta_selection_quantile(const ta_selection *selection, double fraction, double *results)
{
    if (selection->kind == TA_KEYS_NONE)
        ta_select_stack_loops()->quantile(selection->stack, fraction, results);
    else
        TA_SELECT_PATH(loops)->quantile(selection, fraction, results);
}

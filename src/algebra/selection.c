#include "algebra/selection.h"

#include <string.h>

enum { LOW, HIGH }; /* the ranks on either side of a quantile */
enum { GROUP = 8 }; /* levels that are counted in one pass over a run */
enum { HIGH_HALF_OF_INFINITY = 0x7ff00000 };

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

static inline double double_of_halves(int32_t key, uint32_t tail)
{
    const uint64_t bits = (uint64_t)(uint32_t)turn_negatives(key) << 32 | tail;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* The keys in the order of their tails. */
static inline void *keys_by_level(const ta_selection *selection)
{
    return selection->sorts ? selection->unsorted : selection->keys;
}

/* A cell's value of this rank, which is known to have this key. */
static double break_tie(const ta_selection *selection, size_t cell, int32_t key, int rank)
{
    int32_t(*levels)[TA_RUN] = keys_by_level(selection);
    size_t count = 0;
    for (int level = 0; level < selection->stack->depth; level++) {
        rank -= levels[level][cell] < key;
        if (levels[level][cell] == key)
            selection->ties[count++] = double_of_halves(key, selection->tails[level][cell]);
    }
    ta_sort_doubles(selection->ties, count);
    return selection->ties[rank];
}

/* A run in the double view: the band's own cells if they are that already, and otherwise `buffer`. */
static const double *doubles_of(const ta_loader *loader, int col, int row, size_t length, double *buffer)
{
    if (loader->band.type.storage != TA_FLOAT64 || !loader->packed || loader->scaled ||
        !isnan(loader->marker)) {
        ta_load(loader, col, row, length, buffer);
        return buffer;
    }
    const void *cells = ta_cell_at(&loader->band, col, row);
    ta_prefetch_after(cells, length * sizeof(double));
    return cells;
}

#define TA_TEMPLATE "algebra/selection.inc"
#include "base/each_cpu.h"

ta_selection ta_selection_new(ta_arena *arena, ta_stack *stack, int depth, ta_error *err)
{
    typedef int32_t run_keys[TA_RUN];
    /* Keys and tails take the room of the doubles that they replace. */
    run_keys *halves = (void *)stack->levels;
    return (ta_selection){stack, TA_ARENA_NEW(arena, run_keys, depth + GROUP, err), halves,
                          halves ? (void *)(halves + depth) : NULL,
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
    const double exchange = depth <= TA_MOST_IN_REGISTERS ? 1 : 3;
    return exchanges * exchange * bits / 32;
}

static double cost_of_bisecting(int bits, int quantile_count)
{
    const int passes = bits + 4; /* with those to find the next rank */
    return (double)passes * quantile_count * bits / 32;
}

static double cost_of_halving(int quantile_count)
{
    return 4 + 7.0 * quantile_count;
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
    else if (fmin(sorting, bisecting) + cost_of_halving(quantile_count) < cost_of_sorting(depth, 64))
        selection->kind = TA_KEYS_HALVES;
}

void ta_selection_load(ta_selection *selection, int col, int row)
{
    ta_stack *stack = selection->stack;
    if (selection->kind != TA_KEYS_NONE) {
        TA_SELECT_PATH(loops)->load(selection, col, row);
        return;
    }
    const ta_stack_loops *loops = ta_select_stack_loops();
    for (int level = 0; level < stack->depth; level++) {
        ta_run_values buffer;
        loops->put(stack, level, doubles_of(&selection->loaders[level], col, row, stack->length, buffer));
    }
    loops->sort_put(stack);
}

void ta_selection_quantile(const ta_selection *selection, double fraction, double *results)
{
    if (selection->kind == TA_KEYS_NONE)
        ta_select_stack_loops()->quantile(selection->stack, fraction, results);
    else
        TA_SELECT_PATH(loops)->quantile(selection, fraction, results);
}

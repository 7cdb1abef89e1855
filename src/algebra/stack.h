/* Order statistics across runs: each cell's median, quantiles and mode over a stack of values. */
#ifndef TA_ALGEBRA_STACK_H
#define TA_ALGEBRA_STACK_H

#include "tile/cells.h"

typedef double ta_run_values[TA_RUN];

/* Stacks up to this depth are sorted several times as fast. */
enum { TA_MOST_IN_REGISTERS = 16 };

typedef struct {
    ta_run_values *levels;
    int depth;
    size_t length;
    ta_run_values valid; /* set by the sort: how many of each cell's values are not NoData */
} ta_stack;

typedef struct {
    /* Puts each cell's valid values first, in rising order. The other two need this done. */
    void (*sort)(ta_stack *stack);
    /* These give NoData where no value is valid. The smallest value wins a tie for the mode. */
    void (*quantile)(const ta_stack *stack, double fraction, double *results);
    void (*mode)(const ta_stack *stack, double *results);
    /* A sort that saves a copy: `put` each level in turn from values kept elsewhere, then call `sort_put`. */
    void (*put)(ta_stack *stack, int level, const double *values);
    void (*sort_put)(ta_stack *stack);
} ta_stack_loops;

/* Those of the CPU path in use. */
const ta_stack_loops *ta_select_stack_loops(void);

/* Sorts plain values, none of which is NaN. */
void ta_sort_doubles(double *values, size_t count);
/* For qsort, of items that start with a double. */
int ta_compare_doubles(const void *a, const void *b);

/* The rank of a quantile among `count` values, with a fraction where it lies between two. */
static inline double ta_quantile_position(double fraction, double count)
{
    return fraction * (count > 0 ? count - 1 : 0);
}

/* The value `weight` of the way between two ranks, rounded as in numpy's quantile and, halfway, its median.
 */
static inline double ta_between_ranks(double low, double high, double weight)
{
    const double from_low = low + (high - low) * weight, from_high = high - (high - low) * (1 - weight);
    const double between = weight < 0.5 ? from_low : weight > 0.5 ? from_high : low * 0.5 + high * 0.5;
    return low == high ? low : between;
}

#endif

/*
 * The steps that a formula is planned into. Each is one vector loop from arrays to an array, over a run of
 * cells short enough to stay in the first-level cache.
 *
 * An array's type is its "lane": float32 wherever that gives the bits of float64, and TA_BOOL for masks,
 * which hold 0 or 1. Steps know nothing of NoData. They compute every cell, and masks say which results
 * count.
 */
#ifndef TA_EXPR_ENGINE_STEPS_H
#define TA_EXPR_ENGINE_STEPS_H

#include "algebra/stack.h"
#include "expr/graph.h"

enum {
    TA_BLOCK = 64, /* a run is a whole number of blocks, so no loop has a tail */
    TA_LONGEST_RUN = 1024,
    TA_STAIRS = 4,
    TA_MOST_NUMBERS = 10
};

/* The arrays a, b, c and d, then the numbers n0, n1 ..., are a node's arguments in a graph of steps. */
typedef enum {
    TA_STEP_CONSTANT = TA_OP_END, /* its `number` in every cell */
    TA_STEP_CELLS,                /* the stored cells of an `input` */
    TA_STEP_COL,
    TA_STEP_ROW,

    /* To masks */
    TA_STEP_IS_NODATA, /* of stored cells. A float past float32's range makes the run unusual */
    TA_STEP_NOT_FINITE,
    TA_STEP_LESS,
    TA_STEP_EQUAL,
    TA_STEP_AND, /* with the TA_FLIP flags */
    TA_STEP_XOR,

    /* Arithmetic. Multiplying by 1 and adding -0 change no bit, so one form serves many formulas. */
    TA_STEP_TO_FLOAT,  /* a * n0 + n1, from any lane */
    TA_STEP_TO_DOUBLE, /* the same */
    TA_STEP_SUM,       /* (a * n0 + b * n1) * n2 + n3 */
    TA_STEP_PRODUCT,   /* a * b * n0 + n1 */
    TA_STEP_RATIO,     /* (a * n0 + b * n1) * n2 / (c * n3 + d * n4 + n5) */
    /* The same with c = a and d = b, which it loads from stored cells as a * n6 + n7 and b * n8 + n9. */
    TA_STEP_FLOAT_INDEX,
    TA_STEP_DOUBLE_INDEX,
    TA_STEP_LONG_RATIO, /* of doubles: (a * n0 + b * n1) * n2 / (a * n3 + b * n4 + c * n5 + n6) */
    TA_STEP_MIDPOINT,   /* of narrow integers, in their lane: (a + b) / 2, rounded half away from zero */

    TA_STEP_MIN, /* these two, the comparisons and TA_STEP_SELECT also take narrow integers */
    TA_STEP_MAX,
    TA_STEP_MERGE, /* a, or b where a is NaN */
    TA_STEP_ABS,
    TA_STEP_FLOOR,
    TA_STEP_BIT_AND, /* these three take whole numbers within ta_bit_limit() */
    TA_STEP_BIT_OR,
    TA_STEP_BIT_XOR,
    TA_STEP_SELECT, /* a where the mask c is set, otherwise b */
    TA_STEP_STAIRS, /* the last of n4 ... n7 whose key, n0 ... n3, a has reached; otherwise b */
    TA_STEP_RANK,   /* to int32: how many of the rising doubles in `data` are not above a */

    /* The entry of `data` at a, a stored cell or a rank, taken as unsigned. They differ in the entry's size.
     */
    TA_STEP_LOOK_UP_8,
    TA_STEP_LOOK_UP_16,
    TA_STEP_LOOK_UP_32,
    TA_STEP_LOOK_UP_64,
    TA_STEP_INTERVALS, /* from narrow stored cells to bytes, by the ta_intervals in `data` */

    /* The loops that other kernels use too, on doubles with NaN for NoData. `flags` is the operation. */
    TA_STEP_CALL,
    TA_STEP_GUARDED_CALL,
    TA_STEP_STACK,

    /* To int32, half away from zero; TA_NODATA_INT where that cannot be done. */
    TA_STEP_ROUND,
    TA_STEP_PACK, /* of (a - n0) / n1 */

    /* The low bits of a whole number, which is within ta_bit_limit() if it is a float. */
    TA_STEP_LOW_8,
    TA_STEP_LOW_16,
    TA_STEP_LOW_32,

    TA_STEP_STORE, /* see store.h */
    TA_STEP_END
} ta_step_kind;

enum { TA_FLIP_A = 1, TA_FLIP_B = 2, TA_FLIP_RESULT = 4 };

/* Whole numbers smaller than this have their bits at the bottom of the lane, once 3 times it is added. */
static inline double ta_bit_limit(ta_storage lane)
{
    return lane == TA_FLOAT32 ? 0x1p22 : 0x1p51;
}

/* A cell's byte is that of the interval in which its `bits` lie, or 0. An interval may wrap round. */
enum { TA_MOST_INTERVALS = 12 };
typedef struct {
    uint16_t bits, first[TA_MOST_INTERVALS], span[TA_MOST_INTERVALS];
    uint8_t bytes[TA_MOST_INTERVALS];
    int count;
} ta_intervals;

/* A constant has one block, which serves the whole run with a stride of 0. A mask always has the whole run.
 */
typedef struct {
    void *cells;
    size_t stride; /* cells from one block to the next */
} ta_array;

typedef struct {
    ta_array *arrays;
    size_t blocks;
    int col, row;
    bool unusual; /* the run needs the plan that allows for infinite and huge inputs */
    const ta_run_loops *loops;
    const ta_stack_loops *stack_loops;
    ta_run_values *stack_levels;
} ta_step_run;

typedef struct ta_step ta_step;
typedef void ta_step_fn(const ta_step *step, ta_step_run *run);

struct ta_step {
    ta_step_fn *run;     /* NULL in a store */
    const int *operands; /* among the run's arrays; none is the result */
    int result;          /* an array or, in a store, a band */
    int operand_count, flags, data_count;
    const void *data;
    double numbers[TA_MOST_NUMBERS];
};

/* The loop for a step whose first array has that lane, on the CPU path in use. */
ta_step_fn *ta_select_step(ta_step_kind kind, ta_storage lane);

#endif

/*
 * Each cell's quantiles over a stack of bands, with the values that stack.h gives. The work is done on keys
 * of 16 or 32 bits that keep the values' order. Shallow stacks of keys are sorted. In deep ones each rank is
 * found bit by bit, in a time that grows only as the depth does.
 */
#ifndef TA_ALGEBRA_SELECTION_H
#define TA_ALGEBRA_SELECTION_H

#include "algebra/stack.h"
#include "base/memory.h"

/* For one thread. It borrows the stack, whose levels it overwrites, and its arrays belong to an arena. */
typedef struct {
    ta_stack *stack;
    void *keys;
    int32_t (*unsorted)[TA_RUN];
    uint32_t (*tails)[TA_RUN];
    double *ties;

    /* Set by ta_selection_begin() */
    const ta_loader *loaders;
    enum {
        TA_KEYS_NONE,   /* the doubles themselves are sorted */
        TA_KEYS_SHORT,  /* cells of 8 or 16 bits */
        TA_KEYS_FLOAT,  /* float32 cells */
        TA_KEYS_HALVES, /* the high halves of doubles */
    } kind;
    bool sorts;

    bool has_tails; /* the keys of the run that is loaded are not the whole of its values */
} ta_selection;

/* For up to `depth` levels, which the stack must have on the heap. A failure is left in the arena. */
ta_selection ta_selection_new(ta_arena *arena, ta_stack *stack, int depth, ta_error *err);

/*
 * Chooses the cheapest way to `quantile_count` quantiles. It borrows a loader for each level of the stack,
 * all of one type and scaling.
 */
void ta_selection_begin(ta_selection *selection, const ta_loader *loaders, int quantile_count);
/* Takes a run of the stack's length from each loader, and does the work that its quantiles share. */
void ta_selection_load(ta_selection *selection, int col, int row);
/* Skips NoData, and gives it where no value is valid. */
void ta_selection_quantile(const ta_selection *selection, double fraction, double *results);

#endif

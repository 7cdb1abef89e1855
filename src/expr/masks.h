/*
 * A formula's masks, taken out of it so that they can hide cells before those are resampled.
 *
 * A mask is a condition that chooses between a value and NoData: the formula's `mask` option, or one in its
 * text, unless that only sets thresholds on the values themselves. A condition on classes alone is a mask of
 * both its branches.
 */
#ifndef TA_EXPR_MASKS_H
#define TA_EXPR_MASKS_H

#include "expr/expr.h"

enum { TA_MAX_MASKS = 64 };

typedef struct {
    ta_expr *keeps; /* 1 for a cell to keep, over the inputs of the whole formula */
    bool reads_classes;
} ta_mask;

/* What an input of the rest of the formula is. */
typedef struct {
    int input;        /* one of the whole formula, or -1 for a mask itself, resampled */
    uint64_t masks;   /* a bit for each that hides the input's cells; or for that mask */
    bool by_majority; /* a mask holds where it does in most of the cells, and not in any */
} ta_masked_input;

typedef struct {
    ta_expr *rest; /* NULL if there is no mask */
    ta_masked_input *inputs;
    ta_mask masks[TA_MAX_MASKS];
    int mask_count;
    const char *obstacle; /* why some mask stays in the formula, or NULL */
} ta_masks;

/*
 * With `classes_decide`, a condition on classes also stays in the rest, to test those once they are
 * resampled. `expr` must outlive the result. Free that after a failure too.
 */
ta_status ta_find_masks(const ta_expr *expr, bool classes_decide, ta_masks *out, ta_error *err);
void ta_masks_free(ta_masks *masks);

#endif

/* A focal operation with its options checked, and its window as spans of rows, whatever its shape. */
#ifndef TA_ALGEBRA_NEIGHBOURHOOD_H
#define TA_ALGEBRA_NEIGHBOURHOOD_H

#include <tilealg/focal.h>

#include "base/memory.h"

typedef struct {
    int col, row, length; /* from the window's top left corner */
    double weight;
} ta_row_span;

typedef struct {
    ta_focal_op op;
    bool fill_nodata, normalize;
    int reach; /* cells from the centre to the window's edge */
    int cells;
    const ta_row_span *spans; /* those that differ only in their row are side by side */
    int span_count;
    bool separable; /* the spans are of one row, and serve down the columns too */
} ta_neighbourhood;

/* The spans live in `arena`. */
ta_status ta_neighbourhood_init(ta_neighbourhood *out, ta_focal_op op, const ta_focal_options *options,
                                ta_arena *arena, ta_error *err);

static inline bool ta_needs_order(ta_focal_op op)
{
    return op == TA_FOCAL_MEDIAN || op == TA_FOCAL_MODE;
}

#endif

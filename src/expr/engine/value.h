/*
 * What each operation of a formula means, in steps. A value is a step, two masks that say where it is
 * missing, and what is known of its other cells. That knowledge picks the lane, and leaves out checks that
 * cannot fail.
 */
#ifndef TA_EXPR_ENGINE_VALUE_H
#define TA_EXPR_ENGINE_VALUE_H

#include "expr/engine/build.h"

/* Of the finite values in cells that are not missing. */
typedef struct {
    double low, high;
    double grain; /* a power of two of which all are multiples, or 0 */
} ta_value_range;

typedef struct {
    int step;      /* anything at all where the value is missing */
    int nodata;    /* missing because an input is, or the text says so */
    int undefined; /* missing because an operation failed, unless `nodata` is set too */
    ta_value_range range;
    bool unchecked;  /* cells that are NaN, or infinite unless that is data, are undefined too */
    bool infinite;   /* infinities are data */
    bool nan_filled; /* the step is NaN wherever the value is missing */
} ta_planned;

ta_planned ta_plan_constant(ta_graph *steps, double number);
/* `type` must outlast the steps. Only `careful` allows for floats past the range of float32. */
ta_planned ta_plan_band(ta_graph *steps, int input, const ta_cell_type *type, ta_scaling scaling,
                        bool careful);
ta_planned ta_plan_position(ta_graph *steps, ta_step_kind kind);
/* An operation of runs.h, but for TA_SELECT. With `to_float32` the result is needed only as rounded to that.
 */
ta_planned ta_plan_operation(ta_graph *steps, int op, ta_planned a, ta_planned b, bool to_float32);
ta_planned ta_plan_select(ta_graph *steps, ta_planned condition, ta_planned a, ta_planned b);

/* `values[k]`, where `a` has reached k of the rising `keys`. Both tables must outlast the steps. */
ta_planned ta_plan_table(ta_graph *steps, ta_planned a, const double *keys, const double *values,
                         int key_count);
/* TA_OP_MEDIAN or TA_OP_MODE. It changes `values`, and `scratch` has room for `count`. */
ta_planned ta_plan_order(ta_graph *steps, const ta_operation *is, ta_planned *values, int *scratch,
                         int count);

/* For those two, and for storing. */

ta_value_range ta_range_of_number(double number);
ta_value_range ta_range_union(ta_value_range a, ta_value_range b);
/* With `unchecked` cells moved into its mask. */
ta_planned ta_checked(ta_graph *steps, ta_planned a);
/* The mask of both kinds of missing cell, but for `unchecked` ones. */
int ta_missing(ta_graph *steps, ta_planned a);
/* Its step as doubles, with NaN wherever it is missing. */
int ta_double_view(ta_graph *steps, ta_planned a);
int ta_mask_of_nan(ta_graph *steps, int step);
/* Whether it is in the float32 lane, or can be at no cost. */
bool ta_is_single(const ta_graph *steps, ta_planned a);
/* The smallest float32 that is not below `number`. */
double ta_float_at_least(double number);
/* The cells of `a` where the mask is set, otherwise those of `b`, missing or not. */
ta_planned ta_choose(ta_graph *steps, int mask, ta_planned a, ta_planned b);

#endif

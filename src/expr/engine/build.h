/*
 * Building a graph of steps. Each call gives the node of its result, and takes what it can of its operands'
 * work into its own step; those that nothing else needs are then never run. No call changes a bit of a
 * result.
 */
#ifndef TA_EXPR_ENGINE_BUILD_H
#define TA_EXPR_ENGINE_BUILD_H

#include "expr/engine/steps.h"

/* The first nodes after TA_NODATA_NODE: the masks with no cell set, and with all. */
enum { TA_NEVER = 1, TA_ALWAYS = 2 };

void ta_steps_init(ta_graph *steps, ta_error *err);

static inline const ta_operation *ta_step_at(const ta_graph *steps, int node)
{
    return &steps->nodes[node].is;
}

static inline ta_storage ta_lane_of(const ta_graph *steps, int node)
{
    return ta_step_at(steps, node)->lane;
}

/* How many of a node's arguments are arrays. The rest are numbers. */
int ta_array_count(const ta_graph *steps, int node);

int ta_steps_add(ta_graph *steps, ta_operation operation, const int *arrays, int array_count,
                 const double *numbers, int number_count);
/* TA_STEP(steps, TA_STEP_LESS, TA_BOOL, a, b), for a step with no numbers. */
#define TA_STEP(steps, kind, result_lane, ...)                                                     \
    ta_graph_add(steps, (ta_operation){(kind), .lane = (result_lane)}, (const int[]){__VA_ARGS__}, \
                 (int)TA_COUNT_OF(((const int[]){__VA_ARGS__})))
int ta_steps_constant(ta_graph *steps, ta_storage lane, double number);

int ta_mask_not(ta_graph *steps, int a);
int ta_mask_and(ta_graph *steps, int a, int b);
int ta_mask_or(ta_graph *steps, int a, int b);
int ta_mask_xor(ta_graph *steps, int a, int b);

/* `a` where the mask is set, otherwise `b`. Both have one lane, and may be masks. */
int ta_steps_select(ta_graph *steps, int mask, int a, int b);

/* These work in a float lane. TA_FLOAT32 must hold the operands exactly, and all results but a quotient. */
int ta_steps_convert(ta_graph *steps, ta_storage lane, int a);
int ta_steps_sum(ta_graph *steps, ta_storage lane, int a, int b);
int ta_steps_difference(ta_graph *steps, ta_storage lane, int a, int b);
int ta_steps_product(ta_graph *steps, ta_storage lane, int a, int b);
int ta_steps_quotient(ta_graph *steps, ta_storage lane, int a, int b);

/* TA_STEP_LESS, TA_STEP_EQUAL, TA_STEP_MIN or TA_STEP_MAX. */
int ta_steps_compare(ta_graph *steps, ta_step_kind kind, ta_storage lane, int a, int b);

/* The narrow integers that a float is a plain copy of, or TA_NODATA_NODE. */
int ta_narrow_source(const ta_graph *steps, int a);

/*
 * For a float that is halfway between two narrow integers: a copy of it rounded half away from zero, which is
 * worked out in their lane. For any other, TA_NODATA_NODE.
 */
int ta_steps_rounded_midpoint(ta_graph *steps, int a);

#define TA_COST_OF_LOOK_UP 1.3
/* About how many processor cycles a cell each node takes, with all that it needs. NULL after a failure. */
double *ta_steps_costs(ta_graph *steps, ta_arena *arena);

#endif

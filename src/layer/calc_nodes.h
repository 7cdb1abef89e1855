/* What calc.c and the calc_*.c beside it share. */
#ifndef TA_LAYER_CALC_NODES_H
#define TA_LAYER_CALC_NODES_H

#include "layer/calc.h"

static inline bool ta_is_used_band(const ta_expr *expr, int node)
{
    return expr->uses[node] > 0 && expr->graph.nodes[node].is.op == TA_OP_BAND;
}

/* Tells the inputs' files of the fill values that the formula tests for, or hides. */
void ta_expect_formula_fills(const ta_expr *expr, ta_layer *const *layers);

/* The step over `stack`, which has the bands of all `calc->layers`. It has no labels yet. */
ta_layer *ta_new_formula_step(ta_layer *stack, ta_calculation *calc);

/* The nodes as float64 in a small `window`, from a tile of the step's input. The caller releases `*out`. */
ta_status ta_calculate_nodes(const ta_calculation *calc, const ta_tile *tile, ta_window window, int scene,
                             const int *nodes, int count, ta_tile **out, ta_error *err);

#endif

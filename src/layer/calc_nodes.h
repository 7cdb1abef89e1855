/* What explaining a formula needs of its step. */
#ifndef TA_LAYER_CALC_NODES_H
#define TA_LAYER_CALC_NODES_H

#include "layer/calc.h"

static inline bool ta_is_used_band(const ta_expr *expr, int node)
{
    return expr->uses[node] > 0 && expr->graph.nodes[node].is.op == TA_OP_BAND;
}

/* The nodes as float64 in `window`, from a tile of the step's input. The caller releases `*out`. */
ta_status ta_calculate_nodes(const ta_calculation *calc, const ta_tile *tile, ta_window window, int scene,
                             const int *nodes, int count, ta_tile **out, ta_error *err);

#endif

/* The fill values that a formula takes care of itself, and that so need no warning. */
#include "layer/calc_nodes.h"
#include "layer/fills.h"

/* A formula such as `A == -9999 ? nodata : A` knows of its input's fill value. */
static void expect_fills_compared(const ta_expr *expr, ta_layer *const *layers)
{
    const ta_node *nodes = expr->graph.nodes;
    for (int n = 0; n < expr->graph.node_count; n++) {
        const int op = nodes[n].is.op;
        for (int k = 0; expr->uses[n] > 0 && op >= TA_EQUAL && op <= TA_GREATER_EQUAL && k < 2; k++) {
            const int *pair = ta_arguments_of(&expr->graph, n);
            if (ta_is_used_band(expr, pair[k]) && nodes[pair[!k]].is.op == TA_OP_CONSTANT)
                ta_expect_fill(layers[nodes[pair[k]].is.input], nodes[pair[!k]].is.number);
        }
    }
}

/* So does one that keeps only the cells where `condition` is `kept`, if that is a lower bound such as A > 0.
 */
static void expect_fills_hidden(const ta_expr *expr, ta_layer *const *layers, int condition, bool kept,
                                int depth)
{
    const ta_node *nodes = expr->graph.nodes;
    const int op = nodes[condition].is.op;
    const bool joins = op == (kept ? TA_AND : TA_OR), is_less = op == TA_LESS || op == TA_LESS_EQUAL;
    if (!joins && !is_less && op != TA_GREATER && op != TA_GREATER_EQUAL)
        return;
    const int *pair = ta_arguments_of(&expr->graph, condition), above = pair[is_less == kept];
    const ta_operation *band = &nodes[above].is, *bound = &nodes[pair[is_less != kept]].is;
    for (int k = 0; joins && depth > 0 && k < 2; k++)
        expect_fills_hidden(expr, layers, pair[k], kept, depth - 1);
    if (!joins && ta_is_used_band(expr, above) && bound->op == TA_OP_CONSTANT &&
        (band->raw || !ta_is_scaled(layers[band->input]->bands[band->band].scaling)))
        ta_expect_fills_under(layers[band->input], bound->number);
}

static void expect_fills_masked(const ta_expr *expr, ta_layer *const *layers)
{
    enum { MOST_DEPTH = 8 };
    for (int result = 0; result < expr->result_count; result++)
        if (expr->graph.nodes[expr->results[result]].is.op != TA_SELECT)
            return;
    const int *choice = ta_arguments_of(&expr->graph, expr->results[0]);
    if (choice[1] == TA_NODATA_NODE || choice[2] == TA_NODATA_NODE)
        expect_fills_hidden(expr, layers, choice[0], choice[2] == TA_NODATA_NODE, MOST_DEPTH);
}

void ta_expect_formula_fills(const ta_expr *expr, ta_layer *const *layers)
{
    expect_fills_compared(expr, layers);
    expect_fills_masked(expr, layers);
}

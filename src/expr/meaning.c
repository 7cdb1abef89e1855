/* What a formula's values are, as far as its operations tell: classes, or amounts. */
#include "expr/compiler.h"
#include "tile/cell_type.h"

enum { MATCHED = 1, RANKED = 2, AS_BITS = 4, AS_AMOUNT = 8 };

static bool is_bitwise(int op)
{
    return (op >= TA_BIT_AND && op <= TA_SHIFT_RIGHT) || op == TA_BIT_NOT;
}

/* Whether its arguments are classes and constants, with one of the former. */
static bool takes_classes(const ta_graph *graph, int n, int first, bool any_constant)
{
    bool any = any_constant;
    for (int k = first; k < graph->nodes[n].argument_count; k++) {
        const ta_node *argument = &graph->nodes[ta_arguments_of(graph, n)[k]];
        const bool is_code =
            argument->is.op == TA_OP_CONSTANT && !(argument->is.number - floor(argument->is.number) > 0);
        if (!argument->gives_classes && !is_code)
            return false;
        any |= argument->gives_classes;
    }
    return any;
}

static bool gives_classes(const ta_compiler *c, int n)
{
    const ta_node *node = &c->graph->nodes[n];
    const int op = node->is.op;
    const ta_band_info *band = ta_band_of(c, n);
    if (op == TA_OP_BAND)
        return node->gives_classes || node->quality || (band && band->meaning == TA_MEANS_CLASSES);
    if (op == TA_OP_FOCAL) {
        const ta_focal_op how = c->expr->windows[(int)node->is.number].near.op;
        return how == TA_FOCAL_MODE ||
               ((how == TA_FOCAL_MIN || how == TA_FOCAL_MAX) && takes_classes(c->graph, n, 0, false));
    }
    if (op == TA_SELECT)
        return takes_classes(c->graph, n, 1, true);
    /* Codes are often put together, as in `100 * before + after`. */
    if (op <= TA_MULTIPLY || (op >= TA_MIN && op <= TA_MAX_VALID) || op == TA_MERGE || op == TA_TRUNC)
        return takes_classes(c->graph, n, 0, false);
    return (op >= TA_EQUAL && op <= TA_SHIFT_RIGHT) || (op >= TA_NOT && op <= TA_IS_VALID) ||
           op == TA_OP_RANK || op == TA_OP_PICK || op == TA_OP_MODE;
}

/* How node `n`, which is itself used so, uses its argument `k`. */
static int use_of(const ta_graph *graph, int n, int k, int own)
{
    const int op = graph->nodes[n].is.op;
    if (op == TA_EQUAL || op == TA_NOT_EQUAL) {
        const int other = graph->nodes[ta_arguments_of(graph, n)[!k]].is.op;
        return other == TA_OP_CONSTANT || other == TA_OP_PICK ? MATCHED : RANKED;
    }
    return op == TA_TRUNC                            ? own
           : is_bitwise(op)                          ? AS_BITS
           : op == TA_IS_NODATA || op == TA_IS_VALID ? 0
           : op == TA_OP_RANK                        ? RANKED
                                                     : AS_AMOUNT;
}

void ta_find_meanings(ta_compiler *c)
{
    ta_graph *graph = c->graph;
    const ta_expr *expr = c->expr;
    uint8_t *uses = ta_scratch(c, (size_t)graph->node_count, sizeof *uses);
    if (!uses)
        return;
    for (int band = 0; band < expr->result_count; band++)
        uses[expr->results[band]] = AS_AMOUNT;
    for (int n = graph->node_count - 1; n >= 0; n--)
        for (int k = 0; expr->uses[n] > 0 && k < graph->nodes[n].argument_count; k++)
            uses[ta_arguments_of(graph, n)[k]] |= (uint8_t)use_of(graph, n, k, uses[n]);
    bool warned = false;
    for (int n = 0; n < graph->node_count; n++) {
        ta_node *node = &graph->nodes[n];
        const ta_band_info *band = ta_band_of(c, n);
        node->gives_classes = gives_classes(c, n);
        node->only_matched = uses[n] & MATCHED && !(uses[n] & AS_AMOUNT);
        if (warned || !band || !node->quality || node->is.raw || !(uses[n] & AS_AMOUNT) || band->quality ||
            !ta_is_scaled(ta_scaling_resolve(band->scaling)))
            continue;
        warned = true;
        ta_warn(
            c,
            "`%.100s` meets a bit operator, so its scale %g and offset %g are not applied anywhere in the "
            "formula; to apply them, give the file again under another name for its bits",
            expr->inputs[node->is.input].name, band->scaling.scale, band->scaling.offset);
    }
}

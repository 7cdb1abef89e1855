/* What the operators mean. */
#include "expr/compiler.h"

enum { SKIPPING_OR = -1, SKIPPING_AND = -2, UNSIGNED_SHIFT = -3 };
enum { BIT_OR = TA_LEVEL_COMPARE + 1, BIT_AND, SHIFT, SUM, PRODUCT };

static const ta_operator operators[] = {{"||", TA_LEVEL_OR, TA_OR},
                                        {"or", TA_LEVEL_OR, TA_OR},
                                        {"|||", TA_LEVEL_OR, SKIPPING_OR},
                                        {"&&", TA_LEVEL_AND, TA_AND},
                                        {"and", TA_LEVEL_AND, TA_AND},
                                        {"&&&", TA_LEVEL_AND, SKIPPING_AND},
                                        {"==", TA_LEVEL_COMPARE, TA_EQUAL},
                                        {"!=", TA_LEVEL_COMPARE, TA_NOT_EQUAL},
                                        {"<", TA_LEVEL_COMPARE, TA_LESS},
                                        {"<=", TA_LEVEL_COMPARE, TA_LESS_EQUAL},
                                        {">", TA_LEVEL_COMPARE, TA_GREATER},
                                        {">=", TA_LEVEL_COMPARE, TA_GREATER_EQUAL},
                                        {"|", BIT_OR, TA_BIT_OR},
                                        {"&", BIT_AND, TA_BIT_AND},
                                        {"<<", SHIFT, TA_SHIFT_LEFT},
                                        {">>", SHIFT, TA_SHIFT_RIGHT},
                                        {">>>", SHIFT, UNSIGNED_SHIFT},
                                        {"+", SUM, TA_ADD},
                                        {"-", SUM, TA_SUBTRACT},
                                        {"*", PRODUCT, TA_MULTIPLY},
                                        {"/", PRODUCT, TA_DIVIDE},
                                        {"//", PRODUCT, TA_FLOOR_DIVIDE},
                                        {"%", PRODUCT, TA_MODULO}};

const ta_operator *ta_find_operator(const ta_token *token)
{
    for (size_t i = 0; i < TA_COUNT_OF(operators); i++)
        if (ta_token_is(token, operators[i].symbol))
            return &operators[i];
    return NULL;
}

/* A band that meets a bit operator holds flags. */
static void mark_as_quality(ta_graph *graph, int node)
{
    while (graph->nodes[node].is.op == TA_TRUNC)
        node = ta_arguments_of(graph, node)[0];
    graph->nodes[node].quality |= graph->nodes[node].is.op == TA_OP_BAND;
}

ta_term ta_unary(ta_compiler *c, int op, const ta_term *a)
{
    const int x = ta_value_of(c, a);
    op = op == TA_BIT_NOT && a->boolean ? TA_NOT : op;
    if (op == TA_BIT_NOT)
        mark_as_quality(c->graph, x);
    return (ta_term){.node = TA_GRAPH_OP(c->graph, op, x),
                     .boolean = op == TA_NOT || op == TA_IS_NODATA || op == TA_IS_VALID};
}

ta_term ta_binary(ta_compiler *c, int op, const ta_term *a, const ta_term *b)
{
    ta_graph *graph = c->graph;
    const int x = ta_value_of(c, a), y = ta_value_of(c, b);
    const bool truths = a->boolean && b->boolean;
    const double number = graph->nodes[y].is.op == TA_OP_CONSTANT ? graph->nodes[y].is.number : NAN;
    if ((op == TA_EQUAL || op == TA_NOT_EQUAL) && (x == TA_NODATA_NODE || y == TA_NODATA_NODE))
        return ta_unary(c, op == TA_EQUAL ? TA_IS_NODATA : TA_IS_VALID, x == TA_NODATA_NODE ? b : a);
    if (op == TA_POWER && number == 0.5)
        return (ta_term){.node = TA_GRAPH_OP(graph, TA_SQRT, x)};
    if (op == TA_POWER && (number == 2 || number == 3 || number == 4)) {
        const int square = TA_GRAPH_OP(graph, TA_MULTIPLY, x, x);
        return (ta_term){
            .node = number == 2 ? square : TA_GRAPH_OP(graph, TA_MULTIPLY, square, number == 3 ? x : square)};
    }
    if (truths && op >= TA_BIT_AND && op <= TA_BIT_XOR)
        op += TA_AND - TA_BIT_AND;
    if (op >= TA_BIT_AND && op <= TA_SHIFT_RIGHT)
        mark_as_quality(graph, x);
    if (op >= TA_BIT_AND && op <= TA_BIT_XOR)
        mark_as_quality(graph, y);
    return (ta_term){.node = TA_GRAPH_OP(graph, op, x, y),
                     .boolean = (op >= TA_EQUAL && op <= TA_XOR) || (truths && op == TA_MULTIPLY)};
}

ta_term ta_select(ta_compiler *c, const ta_term *condition, const ta_term *a, const ta_term *b)
{
    const int test = ta_value_of(c, condition), x = ta_value_of(c, a), y = ta_value_of(c, b);
    return (ta_term){.node = TA_GRAPH_OP(c->graph, TA_SELECT, test, x, y),
                     .boolean = (a->boolean || x == TA_NODATA_NODE) && (b->boolean || y == TA_NODATA_NODE)};
}

/* GRASS's logic, in which one side can decide though the other is NoData. */
static ta_term skipping_logic(ta_compiler *c, int op, int x, int y)
{
    ta_graph *graph = c->graph;
    const int neutral = ta_graph_constant(graph, op == TA_AND);
    const int left = TA_GRAPH_OP(graph, TA_MERGE, x, neutral),
              right = TA_GRAPH_OP(graph, TA_MERGE, y, neutral);
    const int assumed = TA_GRAPH_OP(graph, op, left, right),
              undecided = TA_GRAPH_OP(graph, TA_EQUAL, assumed, neutral);
    return (ta_term){.node = TA_GRAPH_OP(graph, TA_SELECT, undecided, TA_GRAPH_OP(graph, op, x, y), assumed),
                     .boolean = true};
}

ta_term ta_apply_operator(ta_compiler *c, const ta_operator *with, ta_text_span at, const ta_term *a,
                          const ta_term *b)
{
    if (with->level == TA_LEVEL_COMPARE && (a->form == TA_FORM_BITWISE || b->form == TA_FORM_BITWISE))
        return ta_refuse(
            c, at,
            "`&` or `|` beside a comparison needs brackets, since numpy and GRASS bind them differently\n"
            "Write `(qa & 8) == 0` to test bits, or `(A > 0) & (B > 0)` to join comparisons.");
    if (with->level == TA_LEVEL_COMPARE && a->form == TA_FORM_COMPARISON)
        return ta_refuse(c, at,
                         "comparisons cannot be chained\nJoin them with `&&`, as in `1 < A && A < 2`.");
    const int x = ta_value_of(c, a), y = ta_value_of(c, b);
    if (with->op == SKIPPING_OR || with->op == SKIPPING_AND)
        return skipping_logic(c, with->op == SKIPPING_OR ? TA_OR : TA_AND, x, y);
    if (with->op == UNSIGNED_SHIFT) {
        const ta_term low_bits =
            ta_binary(c, TA_BIT_AND, a, &(ta_term){.node = ta_graph_constant(c->graph, UINT32_MAX)});
        return ta_binary(c, TA_SHIFT_RIGHT, &low_bits, b);
    }
    ta_review_operation(c, with->op, a, b);
    ta_term result = ta_binary(c, with->op, a, b);
    result.form = with->level == TA_LEVEL_COMPARE                   ? TA_FORM_COMPARISON
                  : with->level == BIT_OR || with->level == BIT_AND ? TA_FORM_BITWISE
                                                                    : TA_FORM_PLAIN;
    return result;
}

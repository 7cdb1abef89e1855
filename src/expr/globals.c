/* Compiling whole-raster values. To a program each is a constant, which survey.h finds beforehand. */
#include "expr/compiler.h"

int ta_global_node(ta_compiler *c, ta_global_kind kind, int argument, double fraction)
{
    return ta_graph_add(c->graph, (ta_operation){TA_OP_GLOBAL, .flags = (int)kind, .number = fraction},
                        &argument, 1);
}

void ta_mask_globals(ta_compiler *c, ta_term *items, int count, int mask)
{
    ta_graph *graph = c->graph;
    const int node_count = graph->node_count;
    int *copies = ta_scratch(c, (size_t)node_count, sizeof *copies);
    int *arguments = ta_scratch(c, (size_t)graph->argument_count + 1, sizeof *arguments);
    for (int n = 0; arguments && n < node_count; n++) {
        ta_node node = graph->nodes[n];
        bool changes = node.is.op == TA_OP_GLOBAL;
        for (int k = 0; k < node.argument_count; k++) {
            arguments[k] = copies[ta_arguments_of(graph, n)[k]];
            changes |= arguments[k] != ta_arguments_of(graph, n)[k];
        }
        if (node.is.op == TA_OP_GLOBAL) {
            node.is.flags |= TA_UNDER_MASK;
            arguments[0] = TA_GRAPH_OP(graph, TA_SELECT, mask, arguments[0], TA_NODATA_NODE);
        }
        copies[n] = changes ? ta_graph_add(graph, node.is, arguments, node.argument_count) : n;
        if (changes && ta_compiling(c))
            graph->nodes[copies[n]].label = node.label;
    }
    for (int i = 0; arguments && i < count; i++)
        items[i].node = copies[items[i].node];
}

void ta_list_globals(ta_compiler *c)
{
    ta_expr *expr = c->expr;
    ta_graph *graph = c->graph;
    int *passes = ta_scratch(c, (size_t)graph->node_count, sizeof *passes), count = 0;
    for (int n = 0; passes && n < graph->node_count; n++) {
        ta_node *node = &graph->nodes[n];
        for (int k = 0; k < node->argument_count; k++)
            passes[n] = TA_MAX_OF(passes[n], passes[ta_arguments_of(graph, n)[k]]);
        if (node->is.op != TA_OP_GLOBAL || !expr->uses[n])
            continue;
        passes[n] += ta_global_kind_of(&node->is) >= TA_GLOBAL_PERCENTILE ? 2 : 1;
        expr->passes = TA_MAX_OF(expr->passes, passes[n]);
        node->position = count++;
    }
    if (count > TA_MAX_GLOBALS)
        ta_graph_accept(graph, TA_FAIL(graph->err, TA_ERR_LIMIT,
                                       "written out for every band, the formula has %d whole-raster values, "
                                       "past the limit of %d",
                                       count, TA_MAX_GLOBALS));
    if (count == 0 || !ta_compiling(c))
        return;
    expr->globals = TA_ARENA_NEW(&expr->arena, int, count, graph->err);
    ta_graph_accept(graph, expr->globals ? TA_OK : TA_ERR_MEMORY);
    for (int n = 0; expr->globals && n < graph->node_count; n++)
        if (graph->nodes[n].is.op == TA_OP_GLOBAL && expr->uses[n])
            expr->globals[expr->global_count++] = n;
}

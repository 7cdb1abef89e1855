/* What a formula's step depends on. Scenes have formulas of their own, with their numbers as constants. */
#include "layer/facts.h"
#include "layer/globals.h"

static void add_node(ta_facts *facts, const ta_calculation *calc, int node, ta_window window)
{
    const ta_graph *graph = &calc->expr->graph;
    const ta_operation *is = &graph->nodes[node].is;
    const int words[] = {node, is->op, is->input, is->band, is->raw, is->flags};
    ta_add_bytes(facts, words, sizeof words);
    ta_add_number(facts, is->number);
    if (graph->nodes[node].argument_count > 0)
        ta_add_bytes(facts, ta_arguments_of(graph, node),
                     (size_t)graph->nodes[node].argument_count * sizeof(int));
    const int which = is->op == TA_OP_GRID || is->op == TA_OP_FOCAL ? (int)is->number : 0;
    switch (is->op) {
    case TA_OP_RANK:
    case TA_OP_PICK:
        for (int i = 0; i < is->table_size; i++)
            ta_add_number(facts, graph->numbers[is->table + i]);
        break;
    case TA_OP_COL:
    case TA_OP_ROW:
        ta_add_fact(facts, (uint64_t)(is->op == TA_OP_COL ? window.col : window.row));
        break;
    case TA_OP_GRID:
        ta_add_number(facts, which == TA_GRID_COLS   ? calc->grid.cols
                             : which == TA_GRID_ROWS ? calc->grid.rows
                                                     : calc->grid.transform[which]);
        break;
    case TA_OP_FOCAL:
        ta_add_neighbourhood(facts, &calc->expr->windows[which].near);
        break;
    default:
        break;
    }
}

void ta_identify_formula(const ta_layer *layer, ta_window window, ta_facts *facts)
{
    const ta_calculation *calc = ta_calculation_of(layer);
    const ta_expr *expr = calc->expr;
    for (int node = 0; node < expr->graph.node_count; node++)
        if (expr->uses[node] > 0)
            add_node(facts, calc, node, window);
    ta_add_bytes(facts, calc->results, (size_t)calc->output->band_count * sizeof *calc->results);
    const size_t scenes = (size_t)layer->scene_count;
    if (calc->times)
        ta_add_bytes(facts, calc->times, scenes * sizeof *calc->times);
    ta_add_globals_facts(calc, layer->scene_count, facts);
    facts->fills = !expr->blank_gives_nodata;
}

#include "expr/graph.h"

#include <string.h>

bool ta_graph_accept(ta_graph *graph, ta_status status)
{
    if (graph->status == TA_OK)
        graph->status = status;
    return graph->status == TA_OK;
}

#define RESERVE(graph, array, capacity, needed)                                              \
    ta_graph_accept(graph, ta_reserve(&(graph)->array, &(graph)->capacity, (size_t)(needed), \
                                      sizeof *(graph)->array, (graph)->err))

void ta_graph_init(ta_graph *graph, ta_error *err)
{
    *graph = (ta_graph){.err = err};
    ta_graph_constant(graph, TA_NODATA);
}

void ta_graph_free(ta_graph *graph)
{
    free(graph->nodes);
    free(graph->arguments);
    ta_hash_table_free(&graph->positions);
    free(graph->numbers);
}

/* The node that is equal, or -1. */
static int find_node(const ta_graph *graph, uint64_t hash, const void *operation, const int *arguments,
                     int count)
{
    for (ta_hash_search search = ta_hash_find(&graph->positions, hash); ta_hash_next(&search);) {
        const int n = (int)search.item.position;
        if (memcmp((const void *)&graph->nodes[n], operation, sizeof(ta_operation)) == 0 &&
            graph->nodes[n].argument_count == count &&
            (count == 0 ||
             memcmp(ta_arguments_of(graph, n), arguments, (size_t)count * sizeof *arguments) == 0))
            return n;
    }
    return -1;
}

static bool make_room(ta_graph *graph, int argument_count)
{
    if (!graph->derived &&
        (graph->node_count >= TA_MAX_NODES || argument_count > TA_MAX_EDGES - graph->argument_count))
        return ta_graph_accept(graph,
                               TA_FAIL(graph->err, TA_ERR_LIMIT,
                                       "written out for every band, the formula passes the limit of %d "
                                       "operations or %d operands",
                                       TA_MAX_NODES, TA_MAX_EDGES));
    return RESERVE(graph, nodes, node_capacity, graph->node_count + 1) &&
           RESERVE(graph, arguments, argument_capacity, graph->argument_count + argument_count + 1);
}

/* The node that gives the same with no work, or -1. An undefined result stays, to be counted in each cell. */
static int fold(ta_graph *graph, int op, const int *arguments, int count)
{
    const double *values[3];
    if (op >= TA_RUN_OP_END || count < 1 || count > 3)
        return -1;
    for (int k = 0; k < count; k++) {
        const ta_operation *argument = &graph->nodes[arguments[k]].is;
        if (argument->op != TA_OP_CONSTANT)
            return -1;
        if (op == TA_SELECT && count == 3 && !isnan(argument->number))
            return arguments[argument->number != 0 ? 1 : 2];
        values[k] = &argument->number;
    }
    const ta_run_loops *loops = ta_select_run_loops();
    double result;
    loops->op[op](values, &result, 1);
    return loops->guard(values, count, &result, 1) ? -1 : ta_graph_constant(graph, result);
}

int ta_graph_add(ta_graph *graph, ta_operation operation, const int *arguments, int count)
{
    if (graph->status != TA_OK)
        return TA_NODATA_NODE;
    int each = 0;
    for (int k = 0; k < count; k++) {
        const int other = graph->nodes[arguments[k]].each;
        if (each && other && each != other) {
            ta_graph_accept(graph, TA_FAIL(graph->err, TA_ERR_MISMATCH,
                                           "the formula goes band by band through inputs of %d and %d bands: "
                                           "pick a band of one, as in A[1]",
                                           each, other));
            return TA_NODATA_NODE;
        }
        each = TA_MAX_OF(each, other);
    }
    const int folded = fold(graph, operation.op, arguments, count);
    if (folded >= 0 || !make_room(graph, count))
        return TA_MAX_OF(folded, TA_NODATA_NODE);
    const uint64_t hash =
        ta_hash(ta_hash(0, &operation, sizeof operation), arguments, (size_t)count * sizeof *arguments);
    const int equal = find_node(graph, hash, &operation, arguments, count);
    if (equal >= 0)
        return equal;
    const ta_hash_item item = {.position = (uintptr_t)graph->node_count};
    if (!ta_graph_accept(graph, ta_hash_add(&graph->positions, hash, item, graph->err)))
        return TA_NODATA_NODE;
    graph->nodes[graph->node_count] = (ta_node){operation, graph->argument_count, count, .each = each};
    for (int k = 0; k < count; k++)
        graph->arguments[graph->argument_count++] = arguments[k];
    return graph->node_count++;
}

int ta_graph_constant(ta_graph *graph, double value)
{
    return ta_graph_add(graph, (ta_operation){TA_OP_CONSTANT, .number = isnan(value) ? TA_NODATA : value},
                        NULL, 0);
}

int ta_graph_lookup(ta_graph *graph, int op, int argument, const double *table, int size)
{
    if (graph->status == TA_OK && size > TA_MAX_EDGES - graph->number_count)
        ta_graph_accept(graph, TA_FAIL(graph->err, TA_ERR_LIMIT,
                                       "the formula's tables pass the limit of %d numbers", TA_MAX_EDGES));
    if (graph->status != TA_OK || !RESERVE(graph, numbers, number_capacity, graph->number_count + size))
        return TA_NODATA_NODE;
    const ta_operation operation = {op, .table = graph->number_count, .table_size = size};
    memcpy(graph->numbers + graph->number_count, table, (size_t)size * sizeof *table);
    graph->number_count += size;
    return ta_graph_add(graph, operation, &argument, 1);
}

void ta_graph_count_uses(const ta_graph *graph, int *uses, ta_use_scope scope)
{
    for (int n = graph->node_count - 1; n >= 0; n--) {
        const int op = graph->nodes[n].is.op;
        if ((op == TA_OP_GLOBAL && scope != TA_USES_ALL) || (op == TA_OP_FOCAL && scope == TA_USES_IN_CELL))
            continue;
        for (int k = 0; uses[n] > 0 && k < graph->nodes[n].argument_count; k++)
            uses[ta_arguments_of(graph, n)[k]]++;
    }
}

const ta_operation *ta_graph_first_each(const ta_graph *graph, int node)
{
    while (graph->nodes[node].is.op != TA_OP_BAND) {
        const int *argument = ta_arguments_of(graph, node);
        while (!graph->nodes[*argument].each)
            argument++;
        node = *argument;
    }
    return &graph->nodes[node].is;
}

/* `copies` has the copies of the node's arguments that depend on the band. */
static int copy_for_band(ta_graph *graph, int original, int band, const int *copies, int *arguments)
{
    ta_node node = graph->nodes[original];
    for (int k = 0; k < node.argument_count; k++) {
        const int argument = ta_arguments_of(graph, original)[k];
        arguments[k] = graph->nodes[argument].each ? copies[argument] : argument;
    }
    if (node.is.op == TA_OP_BAND)
        node.is = (ta_operation){TA_OP_BAND, node.is.input, node.is.table + band, .raw = node.is.raw};
    if (node.is.op == TA_OP_GLOBAL)
        node.is.band = ta_graph_first_each(graph, original)->table + band + 1;
    const int copy = ta_graph_add(graph, node.is, arguments, node.argument_count);
    graph->nodes[copy].quality |= node.quality;
    if (!graph->nodes[copy].label.start && node.is.op != TA_OP_BAND)
        graph->nodes[copy].label = node.label;
    return copy;
}

void ta_graph_expand(ta_graph *graph, int root, int *out)
{
    const size_t nodes = (size_t)graph->node_count;
    int *copies = ta_alloc_zeroed(2 * nodes + (size_t)graph->argument_count, sizeof *copies, graph->err);
    if (!copies) {
        ta_graph_accept(graph, TA_ERR_MEMORY);
        return;
    }
    int *originals = copies + nodes, *arguments = originals + nodes, count = 0;
    copies[root] = 1;
    ta_graph_count_uses(graph, copies, TA_USES_ALL);
    for (int n = 0; n <= root; n++)
        if (copies[n] && graph->nodes[n].each)
            originals[count++] = n;
    for (int band = 0; band < graph->nodes[root].each && graph->status == TA_OK; band++) {
        for (int i = 0; i < count; i++)
            copies[originals[i]] = copy_for_band(graph, originals[i], band, copies, arguments);
        out[band] = copies[root];
    }
    free(copies);
}

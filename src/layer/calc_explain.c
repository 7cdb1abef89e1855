/* One cell of a formula, step by step. */
#include <string.h>

#include "base/text.h"
#include "layer/buffer.h"
#include "layer/calc_nodes.h"
#include "layer/circle.h"

typedef struct {
    const ta_calculation *calc;
    ta_window cell;
    int *nodes, count; /* the inputs' bands, the steps, then the results */
    ta_explain_fn *fn;
    void *user;
} explanation;

static ta_status evaluate_cell(const ta_tile *tile, const ta_place *place, int part, void *user,
                               ta_error *err)
{
    (void)part;
    const explanation *asked = user;
    ta_tile *values;
    TA_TRY(ta_calculate_nodes(asked->calc, tile, asked->cell, place->scene, asked->nodes, asked->count,
                              &values, err));
    const ta_status status = ta_emit(place->task, (ta_bytes){0}, ta_tile_value(values), err);
    ta_tile_release(values);
    return status;
}

static ta_status report_cell(const ta_record *record, void *user, ta_error *err)
{
    const explanation *asked = user;
    const ta_expr *expr = asked->calc->expr;
    for (int i = 0; i < asked->count; i++) {
        const ta_node *node = &expr->graph.nodes[asked->nodes[i]];
        const int result = i - (asked->count - expr->result_count);
        char text[400], band[16] = "";
        if (result >= 0) {
            ta_format(text, sizeof text, "%s", expr->names[result]);
        } else if (node->is.op == TA_OP_BAND) {
            if (expr->inputs[node->is.input].band_count > 1)
                ta_format(band, sizeof band, "[%d]", node->is.band + 1);
            ta_format(text, sizeof text, node->is.raw ? "raw(%s%s)" : "%s%s",
                      expr->inputs[node->is.input].name, band);
        } else {
            ta_format(text, sizeof text, "%.*s", (int)(node->label.end - node->label.start),
                      node->label.start);
        }
        double value;
        TA_TRY(ta_tile_get_double(record->value.data, i, 0, 0, &value, err));
        asked->fn(text, value, asked->user);
    }
    return TA_OK;
}

/* The node under a result's mask, if it would be shown by the result's own name; otherwise the result. */
static int namesake_of(const ta_expr *expr, int band)
{
    const ta_node *result = &expr->graph.nodes[expr->results[band]];
    if (result->is.op != TA_SELECT)
        return expr->results[band];
    const int *arguments = ta_arguments_of(&expr->graph, expr->results[band]);
    const ta_text_span label = expr->graph.nodes[arguments[1]].label;
    const size_t length = strlen(expr->names[band]);
    const bool is_namesake = label.start && (size_t)(label.end - label.start) == length &&
                             memcmp(label.start, expr->names[band], length) == 0;
    return is_namesake ? arguments[1] : expr->results[band];
}

static void list_nodes(explanation *asked, const ta_layer *stack)
{
    const ta_expr *expr = asked->calc->expr;
    const int room = TA_MAX_BANDS - expr->result_count - 1;
    for (int n = 0; n < expr->graph.node_count && asked->count < room; n++) {
        const ta_operation *is = &expr->graph.nodes[n].is;
        if (!ta_is_used_band(expr, n) || is->raw)
            continue;
        if (ta_is_scaled(stack->bands[asked->calc->places[is->input][is->band]].scaling))
            asked->nodes[asked->count++] = expr->graph.nodes[n].twin;
        asked->nodes[asked->count++] = n;
    }
    for (int n = 0; n < expr->graph.node_count && asked->count < room; n++) {
        const ta_node *node = &expr->graph.nodes[n];
        const bool is_raw_alone = ta_is_used_band(expr, n) && node->is.raw && !expr->uses[node->twin];
        if (is_raw_alone || (expr->uses[n] > 0 && node->label.start))
            asked->nodes[asked->count++] = n;
    }
    /* A result is shown once, at the end. */
    bool *is_result = ta_flow_alloc(stack->flow, (size_t)expr->graph.node_count, sizeof *is_result);
    for (int band = 0; is_result && band < expr->result_count; band++)
        is_result[expr->results[band]] = is_result[namesake_of(expr, band)] = true;
    const int listed = is_result ? asked->count : 0;
    asked->count = 0;
    for (int i = 0; i < listed; i++)
        if (!is_result[asked->nodes[i]])
            asked->nodes[asked->count++] = asked->nodes[i];
    for (int band = 0; band < expr->result_count; band++)
        asked->nodes[asked->count++] = expr->results[band];
}

void ta_layer_explain(ta_layer *layer, int col, int row, ta_explain_fn *fn, void *user)
{
    ta_flow *flow = ta_layers_flow(&layer, 1);
    ta_layer *unclipped = flow ? (ta_layer *)ta_flow_peek_slot(flow, layer) : NULL;
    layer = unclipped ? unclipped : layer;
    const ta_calculation *calc = flow ? ta_calculation_of(layer) : NULL;
    if (!calc || calc->kept || !fn) {
        ta_flow_fail(flow, TA_ERR_ARGUMENT,
                     "ta_layer_explain needs a layer from ta_layer_calc(), and a function");
        return;
    }
    const explanation request = {
        calc,
        {calc->within.col + col, calc->within.row + row, 1, 1},
        ta_flow_alloc(flow, (size_t)calc->expr->graph.node_count + (size_t)calc->expr->result_count,
                      sizeof(int)),
        0,
        fn,
        user};
    explanation *asked = ta_flow_copy(flow, &request, 1, sizeof request);
    ta_error err;
    if (!ta_flow_accept(flow, ta_check_window(request.cell, layer->grid.cols, layer->grid.rows, &err), &err))
        return;
    const int reach = calc->expr->reach;
    const ta_ring ring = reach ? ta_ring_of(&layer->grid) : (ta_ring){0};
    const ta_window near = ta_window_intersect(ta_window_grow(request.cell, reach),
                                               ta_ring_extent(ring, ta_grid_window(&layer->grid)));
    const ta_grid near_grid = ta_grid_of_window(&layer->grid, near);
    ta_layer *cell = ring.period ? ta_layer_regrid(ta_layer_input(layer, 0), &near_grid, TA_RESAMPLE_NEAREST)
                                 : ta_layer_crop(ta_layer_input(layer, 0), near);
    if (!cell)
        return;
    list_nodes(asked, cell);
    ta_write(
        ta_layer_traverse(cell, &(ta_traversal){2 * reach + 1, ta_tile_value_type(), .visit = evaluate_cell,
                                                .user = asked, .also_evaluated = layer}),
        TA_OPTIONS(ta_sink, .write = report_cell, .kind = TA_SINK_OUTPUT), asked);
}

/* The labels of a formula's results. */
#include "base/text.h"
#include "layer/calc.h"
#include "layer/labels.h"

enum { NO_BAND = -1, SEVERAL_BANDS = -2 };

static int place_of(const ta_calculation *calc, int node)
{
    const ta_operation *is = &calc->expr->graph.nodes[node].is;
    return calc->places[is->input][is->band];
}

static int either(const ta_calculation *calc, int a, int b)
{
    if (a == NO_BAND || b == NO_BAND)
        return a == NO_BAND ? b : a;
    return a >= 0 && b >= 0 && place_of(calc, a) == place_of(calc, b) ? a : SEVERAL_BANDS;
}

/* For each node, the one band node whose values it is made of. A condition only chooses among values. */
static int *find_subjects(const ta_calculation *calc, ta_error *err)
{
    const ta_graph *graph = &calc->expr->graph;
    int *subjects = ta_alloc((size_t)graph->node_count, sizeof *subjects, err);
    for (int n = 0; subjects && n < graph->node_count; n++) {
        const ta_node *node = &graph->nodes[n];
        subjects[n] = node->is.op == TA_OP_BAND && calc->expr->uses[n] ? n : NO_BAND;
        for (int k = node->is.op == TA_SELECT; k < node->argument_count; k++)
            subjects[n] = either(calc, subjects[n], subjects[ta_arguments_of(graph, n)[k]]);
    }
    return subjects;
}

/* What the bands that a result is computed from, band by band, agree on. Those with no items abstain. */
static ta_band_info common_labels(ta_flow *flow, const ta_calculation *calc, const ta_expr_origin *origin)
{
    ta_band_info common = {0};
    for (int i = 0; i < origin->input_count; i++) {
        const int *places = calc->places[origin->inputs[i]];
        const ta_band_info *band = places ? &calc->bands[places[origin->firsts[i] + origin->band]] : NULL;
        if (band && (i == 0 || (band->item_count && !common.item_count)))
            common = *band;
        else if (band && band->item_count)
            ta_keep_common_labels(flow, &common, band);
    }
    return common;
}

static ta_band_info label_copy(ta_flow *flow, const ta_calculation *calc, int result, int node)
{
    const ta_expr *expr = calc->expr;
    const ta_operation *is = &expr->graph.nodes[node].is;
    const ta_band_info *source = &calc->bands[place_of(calc, node)];
    ta_output output = *calc->output;
    output.options.raw |= is->raw;
    ta_band_info label = ta_band_converted(source, &output);
    if (node != expr->results[result] || output.options.has_fill)
        ta_forget_counts(flow, &label);
    /* A picture's bands are known by their colours, and need no names made up. */
    const bool stays_unnamed = expr->origins[result].is_alone && label.color_role > TA_COLOR_GRAY;
    label.name = stays_unnamed ? source->name : expr->names[result];
    /* A file's only band is grey for want of a colour. */
    if (label.color_role == TA_COLOR_GRAY && expr->inputs[is->input].band_count <= 1)
        label.color_role = TA_COLOR_UNDEFINED;
    return label;
}

static ta_band_info label_computed(ta_flow *flow, const ta_calculation *calc, int result, int subject)
{
    const ta_expr *expr = calc->expr;
    const ta_band_info source = subject >= 0 ? calc->bands[place_of(calc, subject)]
                                             : common_labels(flow, calc, &expr->origins[result]);
    ta_band_info label = ta_band_converted(&(ta_band_info){.name = expr->names[result]}, calc->output);
    ta_inherit_labels(flow, &label, &source);
    /* A picture that is changed as a whole is still one; a measure of one of its bands is not. */
    if (label.color_role == TA_COLOR_GRAY || !expr->origins[result].input_count)
        label.color_role = TA_COLOR_UNDEFINED;
    return label;
}

static ta_color_role role_named(const char *name)
{
    for (ta_color_role role = TA_COLOR_RED; role <= TA_COLOR_ALPHA; role++)
        if (ta_same_word(name, ta_color_role_name(role)))
            return role;
    return TA_COLOR_UNDEFINED;
}

/* By its own name, or that of the input that it is made of. */
static ta_color_role role_by_name(const ta_expr *expr, int result, const int *subjects)
{
    const int subject = subjects[expr->results[result]];
    const ta_expr_slot *input = subject < 0 ? NULL : &expr->inputs[expr->graph.nodes[subject].is.input];
    const ta_color_role role = role_named(expr->names[result]);
    return role || !input || input->band_count > 1 ? role : role_named(input->name);
}

/* Names make a picture only with one of each colour: [nir, red, green] is none. */
static void color_by_names(ta_layer *layer, const ta_expr *expr, const int *subjects)
{
    int counts[TA_COLOR_ALPHA + 1] = {0};
    for (int band = 0; band < layer->band_count; band++)
        counts[role_by_name(expr, band, subjects)]++;
    if (counts[TA_COLOR_RED] != 1 || counts[TA_COLOR_GREEN] != 1 || counts[TA_COLOR_BLUE] != 1)
        return;
    for (int band = 0; band < layer->band_count; band++) {
        const ta_color_role role = role_by_name(expr, band, subjects);
        if (role || layer->bands[band].color_role != TA_COLOR_ALPHA)
            layer->bands[band].color_role = role;
    }
}

ta_layer *ta_label_results(ta_layer *layer, const ta_calculation *calc)
{
    const ta_expr *expr = calc->expr;
    if (!layer || !ta_layer_alloc_bands(layer, expr->result_count))
        return NULL;
    ta_flow *flow = layer->flow;
    ta_error err;
    int *subjects = find_subjects(calc, &err);
    if (!subjects) {
        ta_flow_accept(flow, TA_ERR_MEMORY, &err);
        return NULL;
    }
    for (int band = 0; band < expr->result_count; band++) {
        const int copied = ta_expr_copied_band(expr, expr->results[band]);
        layer->bands[band] = copied < 0 ? label_computed(flow, calc, band, subjects[expr->results[band]])
                                        : label_copy(flow, calc, band, copied);
        layer->is_computed |= copied < 0;
    }
    color_by_names(layer, expr, subjects);
    free(subjects);
    return ta_flow_ok(flow) ? layer : NULL;
}

void ta_look_through_alpha(ta_calculation *calc)
{
    const ta_expr *expr = calc->expr;
    const int node = ta_expr_copied_band(expr, expr->results[expr->result_count - 1]);
    for (int i = 0; node >= 0 && expr->uses[node] == 1 && i < calc->count; i++)
        if (calc->inputs[i] == expr->graph.nodes[node].is.input &&
            expr->graph.nodes[node].is.band == expr->inputs[calc->inputs[i]].band_count - 1)
            calc->layers[i] = ta_layer_with_clear_as_nodata(calc->layers[i]);
}

/* The public face of formulas: from the parser's result to a compiled formula, and running it on tiles. */
#include <string.h>

#include "algebra/apply.h"
#include "expr/compiler.h"
#include "expr/engine/program.h"
#include "expr/survey.h"

enum { LONGEST_TEXT_AS_NAME = 60 };

static ta_status check_inputs(const ta_expr_input *inputs, int count, const ta_expr_options *options,
                              ta_error *err)
{
    if (count < 0 || options->definition_count < 0 || (count > 0 && !inputs) ||
        (options->definition_count > 0 && !options->definitions))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a formula's %d inputs or %d definitions are missing", count,
                       options->definition_count);
    if (count > TA_MAX_EXPR_INPUTS || options->definition_count > TA_MAX_EXPR_INPUTS)
        return TA_FAIL(err, TA_ERR_LIMIT, "a formula has at most %d inputs, and as many definitions",
                       TA_MAX_EXPR_INPUTS);
    for (int i = 0; i < options->definition_count; i++)
        if (!options->definitions[i].name || !options->definitions[i].formula)
            return TA_FAIL(err, TA_ERR_ARGUMENT, "definition %d needs a name and a formula", i);
    for (int i = 0; i < count; i++) {
        const ta_expr_input *input = &inputs[i];
        if (!input->name || input->band_count < 0 || input->band_count > TA_MAX_BANDS)
            return TA_FAIL(err, TA_ERR_ARGUMENT, "input %d needs a name, and at most %d bands", i,
                           TA_MAX_BANDS);
        for (int band = 0; input->bands && band < TA_MAX_OF(input->band_count, 1); band++)
            TA_REQUIRE(input->bands[band], err);
        for (int before = 0; before < i; before++)
            if (strcmp(inputs[before].name, input->name) == 0)
                return TA_FAIL(err, TA_ERR_ARGUMENT, "two inputs are named `%s`", input->name);
    }
    return TA_OK;
}

static void *keep(ta_compiler *c, int count, size_t size)
{
    void *memory =
        ta_compiling(c) ? ta_arena_alloc(&c->expr->arena, (size_t)count, size, c->graph->err) : NULL;
    ta_graph_accept(c->graph, memory ? TA_OK : TA_ERR_MEMORY);
    return memory;
}

int ta_expr_copied_band(const ta_expr *expr, int node)
{
    const ta_graph *graph = &expr->graph;
    while (graph->nodes[node].is.op == TA_SELECT) {
        const int *arguments = ta_arguments_of(graph, node);
        if (arguments[1] != TA_NODATA_NODE && arguments[2] != TA_NODATA_NODE)
            return -1;
        node = TA_MAX_OF(arguments[1], arguments[2]);
    }
    return graph->nodes[node].is.op == TA_OP_BAND ? node : -1;
}

/* The name of band `band` of the first input that the item takes band by band, if it has one. */
static const char *name_of_each(const ta_compiler *c, int node, int band)
{
    const ta_operation *each = ta_graph_first_each(c->graph, node);
    const ta_band_info *const *bands = c->inputs[each->input].bands;
    band += each->table;
    return bands && bands[band]->name && *bands[band]->name ? bands[band]->name : NULL;
}

static bool warn_of_order(ta_compiler *c, int a, int b)
{
    for (int band = 0; band < c->graph->nodes[a].each; band++) {
        const char *here = name_of_each(c, a, band), *there = name_of_each(c, b, band);
        if (!here || !there || strcmp(here, there) == 0)
            continue;
        for (int other = band + 1; other < c->graph->nodes[b].each; other++)
            if (name_of_each(c, b, other) && strcmp(here, name_of_each(c, b, other)) == 0) {
                ta_warn(c,
                        "bands are paired by number, and band %d is %.100s in one input and %.100s in "
                        "another",
                        band + 1, here, there);
                return true;
            }
        break;
    }
    return false;
}

static void review_band_order(ta_compiler *c)
{
    for (int n = 0; n < c->graph->node_count && c->options.notice && ta_compiling(c); n++) {
        if (c->graph->nodes[n].argument_count != 2)
            continue;
        const int *pair = ta_arguments_of(c->graph, n);
        if (c->graph->nodes[pair[0]].each == c->graph->nodes[pair[1]].each &&
            warn_of_order(c, pair[0], pair[1]))
            return;
    }
}

/* Its given name, or that of the band that it copies, or its text. `band` is -1 if it gives only one. */
static const char *name_result(ta_compiler *c, const ta_term *item, int node, int band, bool alone)
{
    const ta_text_span text = item->span;
    const bool is_short =
        text.end - text.start <= LONGEST_TEXT_AS_NAME && text.start + strcspn(text.start, "\r\n") >= text.end;
    const ta_text_span name = item->name.start ? item->name : is_short ? text : ta_span_of("result");
    const int length = (int)(name.end - name.start);
    const ta_band_info *copied = item->name.start ? NULL : ta_band_of(c, item->node);
    if (band < 0)
        return copied && copied->name && *copied->name ? ta_keep_text(c, "%s", copied->name)
                                                       : ta_keep_text(c, "%.*s", length, name.start);
    const char *of_band = name_of_each(c, node, band);
    if (of_band && alone && !item->name.start)
        return ta_keep_text(c, "%s", of_band);
    return of_band ? ta_keep_text(c, "%.*s_%s", length, name.start, of_band)
                   : ta_keep_text(c, "%.*s_%d", length, name.start,
                                  ta_graph_first_each(c->graph, node)->table + band + 1);
}

static ta_expr_origin origin_of(ta_compiler *c, const ta_term *item, bool alone)
{
    const ta_graph *graph = c->graph;
    if (!graph->nodes[item->node].each)
        return (ta_expr_origin){0};
    int *inputs = keep(c, 2 * c->input_count, sizeof *inputs), count = 0;
    int *uses = inputs ? ta_alloc_zeroed((size_t)graph->node_count, sizeof *uses, graph->err) : NULL;
    if (!uses) {
        ta_graph_accept(c->graph, TA_ERR_MEMORY);
        return (ta_expr_origin){0};
    }
    uses[item->node] = 1;
    ta_graph_count_uses(graph, uses, TA_USES_ALL);
    for (int n = 0; n <= item->node && count < c->input_count; n++)
        if (uses[n] && graph->nodes[n].each && graph->nodes[n].is.op == TA_OP_BAND) {
            alone &= !graph->nodes[n].is.table_size;
            inputs[c->input_count + count] = graph->nodes[n].is.table;
            inputs[count++] = graph->nodes[n].is.input;
        }
    free(uses);
    return (ta_expr_origin){0, count, inputs, inputs + c->input_count, alone && !item->name.start};
}

static void list_results(ta_compiler *c, const ta_term *items, int count, bool alone, const ta_term *mask)
{
    ta_expr *expr = c->expr;
    int *nodes = ta_scratch(c, (size_t)count, sizeof *nodes);
    int64_t total = 0;
    for (int i = 0; nodes && i < count; i++) {
        nodes[i] = mask ? TA_GRAPH_OP(c->graph, TA_SELECT, mask->node, items[i].node, TA_NODATA_NODE)
                        : items[i].node;
        total += TA_MAX_OF(c->graph->nodes[nodes[i]].each, 1);
    }
    if (total > TA_MAX_BANDS && ta_compiling(c))
        ta_graph_accept(c->graph, TA_FAIL(c->graph->err, TA_ERR_LIMIT,
                                          "the result has more than the limit of %d bands", TA_MAX_BANDS));
    expr->results = keep(c, (int)total, sizeof *expr->results);
    expr->names = keep(c, (int)total, sizeof *expr->names);
    expr->origins = keep(c, (int)total, sizeof *expr->origins);
    for (int i = 0; nodes && i < count && ta_compiling(c); i++) {
        ta_expr_origin origin = origin_of(c, &items[i], alone);
        const int each = c->graph->nodes[nodes[i]].each;
        expr->results[expr->result_count] = nodes[i];
        if (each)
            ta_graph_expand(c->graph, nodes[i], expr->results + expr->result_count);
        for (int band = 0; band < TA_MAX_OF(each, 1); band++, origin.band++) {
            expr->origins[expr->result_count] = origin;
            expr->names[expr->result_count++] = name_result(c, &items[i], nodes[i], each ? band : -1, alone);
        }
    }
}

/* Gives every band its twin. Where one of the two holds flags, both do. */
static void pair_bands(ta_compiler *c)
{
    ta_graph *graph = c->graph;
    for (int n = 0; n < graph->node_count && ta_compiling(c); n++) {
        ta_operation twin = graph->nodes[n].is;
        if (twin.op != TA_OP_BAND || twin.band == TA_EACH_BAND)
            continue;
        twin.raw = !twin.raw;
        const int other = ta_graph_add(graph, twin, NULL, 0);
        const ta_band_info *band = ta_band_of(c, n);
        graph->nodes[n].twin = other;
        graph->nodes[n].quality |= graph->nodes[other].quality || (band && band->quality);
    }
}

static bool is_nodata_on_blank(const ta_graph *graph, int n, const bool *blank)
{
    const ta_node *node = &graph->nodes[n];
    const int *arguments = ta_arguments_of(graph, n);
    int count = 0;
    for (int k = 0; k < node->argument_count; k++)
        count += blank[arguments[k]];
    switch (node->is.op) {
    case TA_OP_BAND:
        return true;
    case TA_IS_NODATA:
    case TA_IS_VALID:
    case TA_OP_GLOBAL:
        return false;
    case TA_SELECT:
        return blank[arguments[0]] || (blank[arguments[1]] && blank[arguments[2]]);
    case TA_MERGE:
    case TA_MIN_VALID:
    case TA_MAX_VALID:
        return count == node->argument_count;
    case TA_OP_MEDIAN:
    case TA_OP_MODE:
        return node->is.flags & TA_SKIPS_NODATA ? count == node->argument_count : count > 0;
    default:
        return count > 0 || n == TA_NODATA_NODE;
    }
}

static void analyse(ta_compiler *c)
{
    ta_expr *expr = c->expr;
    expr->uses = keep(c, c->graph->node_count, sizeof *expr->uses);
    bool *blank = ta_scratch(c, (size_t)c->graph->node_count, sizeof *blank);
    if (!blank)
        return;
    for (int n = 0; n < c->graph->node_count; n++)
        blank[n] = is_nodata_on_blank(c->graph, n, blank);
    expr->blank_gives_nodata = true;
    for (int band = 0; band < expr->result_count; band++) {
        expr->uses[expr->results[band]]++;
        expr->blank_gives_nodata &= blank[expr->results[band]];
    }
    ta_graph_count_uses(c->graph, expr->uses, TA_USES_ALL);
    for (int n = 0; n < c->graph->node_count; n++)
        if (expr->uses[n] && c->graph->nodes[n].is.op == TA_OP_BAND)
            expr->inputs[c->graph->nodes[n].is.input].used = true;
        else if (expr->uses[n] && c->graph->nodes[n].is.op == TA_OP_GLOBAL)
            expr->blank_gives_nodata &= blank[*ta_arguments_of(c->graph, n)];
}

static void keep_definitions_used(ta_compiler *c)
{
    ta_expr *expr = c->expr;
    expr->definitions_used = keep(c, c->options.definition_count, sizeof *expr->definitions_used);
    expr->definition_count = expr->definitions_used ? c->options.definition_count : 0;
    for (int i = 0; i < expr->definition_count; i++)
        expr->definitions_used[i] = c->definitions[i].used;
}

static ta_term parse_option(ta_compiler *c, const char *text, const char *name)
{
    const ta_source_text source = {.text = text, .name = name, .sees_steps = true};
    return text ? ta_parse_text(c, source, (ta_text_span){0}) : (ta_term){0};
}

void ta_complete_expr(ta_compiler *c)
{
    pair_bands(c);
    analyse(c);
    ta_find_meanings(c);
    ta_list_globals(c);
    ta_measure_windows(c);
}

static ta_expr_slot slot_for(ta_compiler *c, const ta_expr_input *input)
{
    ta_expr_slot slot = {ta_keep_text(c, "%s", input->name), .band_count = TA_MAX_OF(input->band_count, 1)};
    slot.file_storages = input->bands ? keep(c, slot.band_count, sizeof *slot.file_storages) : NULL;
    for (int band = 0; slot.file_storages && band < slot.band_count; band++) {
        const ta_storage storage = input->bands[band]->file_storage;
        slot.file_storages[band] = ta_storage_size(storage) ? storage : 0;
    }
    return slot;
}

static bool picks_bands(ta_compiler *c, int result, int mask)
{
    const ta_graph *graph = c->graph;
    int *uses = ta_scratch(c, (size_t)graph->node_count, sizeof *uses);
    if (!uses)
        return false;
    uses[result] = uses[mask] = 1;
    ta_graph_count_uses(graph, uses, TA_USES_ALL);
    for (int n = 0; n < graph->node_count; n++) {
        const ta_operation *is = &graph->nodes[n].is;
        if (uses[n] && is->op == TA_OP_BAND && c->inputs[is->input].band_count > 1 &&
            (is->band != TA_EACH_BAND || is->table_size))
            return true;
    }
    return false;
}

static void compile(ta_compiler *c, const char *formula)
{
    ta_expr *expr = c->expr;
    expr->inputs = keep(c, c->input_count, sizeof *expr->inputs);
    c->definitions = ta_scratch(c, (size_t)c->options.definition_count, sizeof *c->definitions);
    if (!c->definitions)
        return;
    for (int i = 0; i < c->input_count; i++)
        expr->inputs[expr->input_count++] = slot_for(c, &c->inputs[i]);
    const ta_term result =
        ta_parse_text(c, (ta_source_text){.text = formula, .sees_steps = true}, (ta_text_span){0});
    const ta_term mask = parse_option(c, c->options.mask, "the mask"),
                  score = parse_option(c, c->options.score, "the score");
    for (int i = 0; i < c->step_count; i++) {
        const ta_text_span name = c->steps[i].term.name;
        if (!c->steps[i].used && name.start != result.name.start && name.start != mask.name.start &&
            name.start != score.name.start)
            ta_warn(c, "the step `%.*s` is never used", TA_SPAN_TEXT(name));
    }
    int count = result.kind == TA_TERM_LIST ? result.count : 1;
    ta_term *items = ta_scratch(c, (size_t)count + 1, sizeof *items);
    if (!items)
        return;
    memcpy(items, result.kind == TA_TERM_LIST ? result.items : &result, (size_t)count * sizeof *items);
    if (c->options.score && (c->graph->nodes[score.node].each || c->graph->nodes[mask.node].each))
        ta_graph_accept(c->graph, TA_FAIL(c->graph->err, TA_ERR_FORMAT,
                                          "a score, and its mask, must be one band: pick one, as in A[1]"));
    items[count] = score;
    expr->is_bandwise =
        result.kind != TA_TERM_LIST && !c->options.score && !picks_bands(c, result.node, mask.node);
    if (c->options.mask)
        ta_mask_globals(c, items, count + 1, mask.node);
    list_results(c, items, count + (c->options.score != NULL), count == 1, c->options.mask ? &mask : NULL);
    review_band_order(c);
    keep_definitions_used(c);
    expr->has_mask = c->options.mask != NULL;
    ta_complete_expr(c);
}

ta_status ta_expr_new_like(const ta_expr *other, ta_expr **out, ta_error *err)
{
    ta_expr *expr = *out = ta_alloc_zeroed(1, sizeof *expr, err);
    if (!expr)
        return TA_ERR_MEMORY;
    expr->references = 1;
    expr->input_count = other->input_count;
    expr->names = other->names;
    expr->origins = other->origins;
    ta_graph *graph = &expr->graph;
    ta_graph_init(graph, err);
    graph->derived = true;
    graph->number_count = other->graph.number_count;
    expr->window_count = other->window_count;
    TA_TRY(ta_reserve(&graph->numbers, &graph->number_capacity, (size_t)graph->number_count + 1,
                      sizeof(double), err));
    TA_TRY(ta_reserve(&expr->windows, &expr->window_capacity, (size_t)expr->window_count + 1,
                      sizeof *expr->windows, err));
    for (int i = 0; i < graph->number_count; i++)
        graph->numbers[i] = other->graph.numbers[i];
    for (int i = 0; i < expr->window_count; i++)
        expr->windows[i] = other->windows[i];
    return graph->status;
}

ta_status ta_expr_compile(const char *formula, const ta_expr_input *inputs, int input_count,
                          const ta_expr_options *options, ta_expr **out, ta_error *err)
{
    TA_CLEAR_OUT(out, err);
    TA_REQUIRE(formula, err);
    ta_compiler c = {.inputs = inputs, .input_count = input_count};
    TA_TRY(TA_READ_SIZED(ta_expr_options, &c.options, options, err));
    c.options.notice = c.options.warning ? c.options.warning : c.options.notice;
    TA_TRY(check_inputs(inputs, input_count, &c.options, err));
    if (!(c.expr = ta_alloc_zeroed(1, sizeof *c.expr, err)))
        return TA_ERR_MEMORY;
    c.expr->references = 1;
    c.graph = &c.expr->graph;
    ta_graph_init(c.graph, err);
    compile(&c, formula);
    ta_arena_free(&c.arena);
    const ta_status status = c.graph->status;
    c.graph->err = NULL;
    if (status == TA_OK)
        *out = c.expr;
    else
        ta_expr_release(c.expr);
    return status;
}

ta_expr *ta_expr_retain(const ta_expr *expr)
{
    if (expr)
        atomic_fetch_add_explicit(&((ta_expr *)expr)->references, 1, memory_order_relaxed);
    return (ta_expr *)expr;
}

void ta_expr_release(ta_expr *expr)
{
    if (!expr || atomic_fetch_sub_explicit(&expr->references, 1, memory_order_acq_rel) > 1)
        return;
    ta_programs_free(expr->programs);
    ta_graph_free(&expr->graph);
    ta_arena_free(&expr->arena);
    free(expr->windows);
    free(expr);
}

int ta_expr_band_count(const ta_expr *expr)
{
    return expr ? expr->result_count : 0;
}

const char *ta_expr_band_name(const ta_expr *expr, int band)
{
    return band >= 0 && band < ta_expr_band_count(expr) ? expr->names[band] : NULL;
}

bool ta_expr_uses_input(const ta_expr *expr, int input)
{
    return expr && input >= 0 && input < expr->input_count && expr->inputs[input].used;
}

bool ta_expr_uses_definition(const ta_expr *expr, int definition)
{
    return expr && definition >= 0 && definition < expr->definition_count &&
           expr->definitions_used[definition];
}

bool ta_expr_uses_coordinates(const ta_expr *expr)
{
    for (int n = 0; expr && n < expr->graph.node_count; n++) {
        const ta_operation *is = &expr->graph.nodes[n].is;
        if (expr->uses[n] && is->op == TA_OP_GRID && is->number < TA_GRID_COLS)
            return true;
    }
    return false;
}

int ta_expr_reach(const ta_expr *expr)
{
    for (int n = 0; expr && n < expr->graph.node_count; n++) {
        const int op = expr->graph.nodes[n].is.op;
        if (expr->uses[n] && (op == TA_OP_COL || op == TA_OP_ROW || op == TA_OP_GRID || op == TA_OP_GLOBAL))
            return -1;
    }
    return expr ? expr->reach : 0;
}

bool ta_expr_is_bandwise(const ta_expr *expr)
{
    return expr && expr->is_bandwise;
}

ta_status ta_expr_check_input(const ta_expr *expr, int input, int band_count, ta_error *err)
{
    const ta_expr_slot *slot = &expr->inputs[input];
    if (band_count == 0)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "the formula uses `%s`, which is NULL", slot->name);
    if (band_count != slot->band_count)
        return TA_FAIL(err, TA_ERR_MISMATCH, "`%s` has %d bands, and the formula was compiled for %d",
                       slot->name, band_count, slot->band_count);
    return TA_OK;
}

static const ta_band_memory *band_in_tiles(const void *tiles, const ta_operation *band)
{
    return &((ta_tile *const *)tiles)[band->input]->bands[band->band].memory;
}

ta_status ta_expr_run(const ta_expr *expr, ta_tile *const *tiles, ta_cell_type type,
                      const ta_kernel_options *options, ta_tile **out, ta_error *err)
{
    TA_KERNEL_REQUIRE(expr, out, err);
    TA_REQUIRE(tiles, err);
    const ta_tile *first = NULL, *unused = NULL;
    for (int input = 0; input < expr->input_count; input++) {
        unused = unused ? unused : tiles[input];
        if (!expr->inputs[input].used)
            continue;
        TA_TRY(ta_expr_check_input(expr, input, ta_tile_band_count(tiles[input]), err));
        first = first ? first : tiles[input];
        TA_TRY(ta_check_same_size(first, tiles[input], err));
    }
    if (!first && !(first = unused))
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "a formula needs at least one tile, to give the result its size");
    if (ta_expr_time_used(expr))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "the formula uses `%s`, and tiles have no date",
                       ta_expr_time_used(expr));
    const ta_expr_grid grid = {.cols = first->cols, .rows = first->rows};
    ta_expr_place place = {band_in_tiles, tiles, &grid, .window = ta_tile_window(first),
                           .table_bytes = TA_TABLE_BYTES};
    if (expr->global_count == 0)
        return ta_expr_evaluate(expr, expr->results, expr->result_count, &place, type, options, out, err);
    ta_kernel_options own;
    TA_TRY(TA_READ_SIZED(ta_kernel_options, &own, options, err));
    double *values = ta_alloc((size_t)expr->global_count, sizeof *values, err);
    ta_status status = values ? ta_survey_tiles(expr, tiles, &grid, own.raw, values, err) : TA_ERR_MEMORY;
    /* Other tiles have other values, and the formula would keep tables for each set. */
    place.table_bytes = TA_TABLE_BYTES / 16;
    place.globals = values;
    if (status == TA_OK)
        status = ta_expr_evaluate(expr, expr->results, expr->result_count, &place, type, &own, out, err);
    free(values);
    return status;
}

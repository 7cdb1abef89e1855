/* What names stand for: steps, inputs, definitions, band names, indices and constants, in that order. */
#include <string.h>

#include "base/text.h"
#include "expr/compiler.h"
#include "tile/cell_type.h"

enum { MAX_NAME = 512 };

static bool matches(ta_text_span name, const char *candidate, bool any_case)
{
    return candidate && (any_case ? ta_span_is(name, candidate) : ta_span_equal(name, ta_span_of(candidate)));
}

static int find_input(const ta_compiler *c, ta_text_span name, bool any_case)
{
    for (int input = 0; input < c->input_count; input++)
        if (matches(name, c->inputs[input].name, any_case))
            return input;
    return -1;
}

int ta_find_input(const ta_compiler *c, ta_text_span name)
{
    return find_input(c, name, false);
}

bool ta_strip_numpy(ta_text_span *word)
{
    const char *dot = memchr(word->start, '.', (size_t)(word->end - word->start));
    const ta_text_span head = {word->start, dot ? dot : word->start};
    if (!dot || (!ta_span_is(head, "np") && !ta_span_is(head, "numpy")))
        return false;
    word->start = dot + 1;
    return true;
}

/* Up to and with the last dot. */
static ta_text_span prefix_of(ta_text_span name)
{
    while (name.end > name.start && name.end[-1] != '.')
        name.end--;
    return name;
}

void ta_add_step(ta_compiler *c, const ta_term *term)
{
    if (c->step_count == TA_MAX_EXPR_STEPS && ta_compiling(c))
        ta_graph_accept(c->graph,
                        TA_FAIL(c->graph->err, TA_ERR_LIMIT,
                                "the formula has more than the limit of %d steps", TA_MAX_EXPR_STEPS));
    if (!c->steps)
        c->steps = ta_scratch(c, TA_MAX_EXPR_STEPS, sizeof *c->steps);
    if (c->steps && ta_compiling(c))
        c->steps[c->step_count++] = (ta_named_term){*term, false};
}

static int band_count_of(const ta_compiler *c, int input)
{
    return c->expr->inputs[input].band_count;
}

static const char *band_name_of(const ta_compiler *c, int input, int band)
{
    return c->inputs[input].bands ? c->inputs[input].bands[band]->name : NULL;
}

static ta_term band_term(ta_compiler *c, int input, int band)
{
    band = band_count_of(c, input) == 1 ? 0 : band;
    const int node =
        ta_graph_add(c->graph, (ta_operation){TA_OP_BAND, .input = input, .band = band}, NULL, 0);
    if (band == TA_EACH_BAND && ta_compiling(c))
        c->graph->nodes[node].each = band_count_of(c, input);
    return (ta_term){.node = node};
}

/* Looks in the inputs from `first` to below `end`. An exact name comes before one in another letter case. */
static bool find_named_band(ta_compiler *c, int first, int end, ta_text_span name, ta_text_span at,
                            ta_term *out)
{
    int found = 0;
    for (int any_case = 0; any_case < 2 && !found; any_case++)
        for (int input = first; input < end; input++)
            for (int band = 0; band < band_count_of(c, input); band++)
                if (matches(name, band_name_of(c, input, band), any_case))
                    *out =
                        found++
                            ? ta_refuse(
                                  c, at,
                                  "several bands are named `%.*s`\nPick one by its number, as in `%s[%d]`.",
                                  TA_SPAN_TEXT(name), c->inputs[input].name, band + 1)
                            : band_term(c, input, band);
    return found;
}

static ta_term numbered_band(ta_compiler *c, int input, double number, ta_text_span at)
{
    const char *name = c->inputs[input].name;
    if (number == 0)
        return ta_refuse(c, at, "bands count from 1\nWrite `%s[1]` for the first.", name);
    if (!(number >= 1 && number <= band_count_of(c, input)) || number != floor(number))
        return ta_refuse(c, at, "`%s` has no band %g: it has %d", name, number, band_count_of(c, input));
    return band_term(c, input, (int)number - 1);
}

/* It refuses any other term. */
static bool is_whole_input(ta_compiler *c, const ta_term *input)
{
    const ta_operation *is = &c->graph->nodes[ta_value_of(c, input)].is;
    if (is->op != TA_OP_BAND || is->raw || is->table_size ||
        (is->band != TA_EACH_BAND && band_count_of(c, is->input) > 1))
        ta_refuse(c, input->span, "only an input has bands to pick from");
    return ta_compiling(c);
}

ta_term ta_pick_bands(ta_compiler *c, const ta_term *input, const ta_term *first, const ta_term *last)
{
    if (!is_whole_input(c, input))
        return (ta_term){0};
    const int which = c->graph->nodes[input->node].is.input;
    const int from = first ? c->graph->nodes[first->node].is.band : 0,
              to = last ? c->graph->nodes[last->node].is.band : band_count_of(c, which) - 1;
    if (to < from)
        return ta_refuse(c, input->span, "a range of bands must rise\nWrite `%s[%d..%d]`.",
                         c->inputs[which].name, to + 1, from + 1);
    const ta_operation range = {TA_OP_BAND, which, TA_EACH_BAND, .table = from, .table_size = to - from + 1};
    const int node = ta_graph_add(c->graph, range, NULL, 0);
    c->graph->nodes[node].each = ta_compiling(c) ? range.table_size : 0;
    return (ta_term){.node = node};
}

ta_term ta_pick_band(ta_compiler *c, const ta_term *input, const ta_token *which, const ta_term *number)
{
    const ta_operation is = c->graph->nodes[ta_value_of(c, input)].is;
    if (!is_whole_input(c, input))
        return (ta_term){0};
    if (!which)
        return numbered_band(c, is.input, ta_constant_of(c, number), number->span);
    ta_term band;
    if (find_named_band(c, is.input, is.input + 1, which->word, which->span, &band))
        return band;
    return ta_refuse(c, which->span, "`%s` has no band of this name\nPick one by its number, from 1 to %d.",
                     c->inputs[is.input].name, band_count_of(c, is.input));
}

/* Orfeo Toolbox's im1b2. */
static bool find_orfeo_band(ta_compiler *c, const char *name, ta_text_span at, ta_term *out)
{
    char *end = NULL;
    const long input =
        strncmp(name, "im", 2) == 0 && name[2] >= '1' && name[2] <= '9' ? strtol(name + 2, &end, 10) : 0;
    const long band =
        input && end[0] == 'b' && end[1] >= '0' && end[1] <= '9' ? strtol(end + 1, &end, 10) : -1;
    if (band < 0 || *end)
        return false;
    *out = input <= c->input_count
               ? numbered_band(c, (int)input - 1, (double)band, at)
               : ta_refuse(c, at, "there is no input %ld: there are %d", input, c->input_count);
    return true;
}

static bool find_definition(ta_compiler *c, ta_text_span name, bool any_case, ta_text_span at, ta_term *out)
{
    for (int i = c->options.definition_count - 1; i >= 0; i--) {
        const ta_expr_definition *definition = &c->options.definitions[i];
        if (!matches(name, definition->name, any_case))
            continue;
        const ta_source_text text = {.text = definition->formula,
                                     .name = definition->name,
                                     .prefix = prefix_of(ta_span_of(definition->name))};
        if (!c->definitions[i].used)
            c->definitions[i] = (ta_named_term){ta_parse_text(c, text, at), true};
        *out = c->definitions[i].term;
        return true;
    }
    return false;
}

static bool find_given(ta_compiler *c, ta_text_span name, bool any_case, ta_text_span at, ta_term *out)
{
    const int input = find_input(c, name, any_case);
    if (input >= 0)
        *out = band_term(c, input, TA_EACH_BAND);
    return input >= 0 || find_definition(c, name, any_case, at, out);
}

static bool find_band_name(ta_compiler *c, ta_text_span name, ta_text_span at, ta_term *out)
{
    const ta_text_span prefix = prefix_of(name);
    const int input =
        prefix.end > prefix.start ? ta_find_input(c, (ta_text_span){prefix.start, prefix.end - 1}) : -1;
    return (input >= 0 &&
            find_named_band(c, input, input + 1, (ta_text_span){prefix.end, name.end}, at, out)) ||
           find_named_band(c, 0, c->input_count, name, at, out);
}

static bool find_step(ta_compiler *c, ta_text_span name, ta_term *out)
{
    for (int i = c->step_count - 1; i >= 0; i--) {
        ta_named_term *step = &c->steps[i];
        const bool is_own = (uintptr_t)step->term.name.start - (uintptr_t)c->text->text <
                            (uintptr_t)(c->text->last_end - c->text->text);
        if ((is_own || c->text->sees_steps) && ta_span_equal(name, step->term.name)) {
            step->used = true;
            *out = step->term;
            return true;
        }
    }
    return false;
}

static bool find_index_constant(ta_compiler *c, ta_text_span name, ta_text_span at, ta_term *out)
{
    const ta_index *index = c->text->index;
    for (int i = 0; index && i < index->constant_count; i++) {
        const ta_expr_definition *constant = &index->constants[i];
        if (!matches(name, constant->name, false))
            continue;
        char full[32];
        ta_format(full, sizeof full, "%s.%s", index->name, constant->name);
        if (!find_definition(c, ta_span_of(full), true, at, out) && !find_definition(c, name, false, at, out))
            *out = (ta_term){.node = ta_graph_constant(c->graph, ta_strtod(constant->formula, NULL))};
        return true;
    }
    return false;
}

static bool find_index(ta_compiler *c, ta_text_span name, ta_text_span at, ta_term *out)
{
    const ta_text_span prefix = prefix_of(name);
    const ta_index *index = ta_index_find(prefix.end);
    if (index)
        *out = ta_parse_text(c,
                             (ta_source_text){.text = index->formula,
                                              .name = index->name,
                                              .prefix = prefix,
                                              .index = index,
                                              .sees_steps = c->text->sees_steps},
                             at);
    return index;
}

/* Of the first role, since that of an index on reflectance is always `nir`. */
static void review_role(ta_compiler *c, ta_text_span word, const ta_term *role)
{
    const ta_index *index = c->text->index;
    const ta_band_info *band = ta_band_of(c, role->node);
    if (index && index->needs_reflectance && word.start == strstr(index->formula, "nir") && band &&
        !ta_is_float(band->type.storage) && !ta_is_scaled(band->scaling))
        ta_warn(c,
                "%s needs reflectance from 0 to 1, and `nir` holds %s with no scale: give the bands' scale "
                "and offset",
                index->name, ta_storage_name(band->type.storage));
}

static const struct {
    const char *name;
    double value;
} constants[] = {{"nodata", NAN}, {"nan", NAN}, {"null", NAN},     {"pi", M_PI}, {"_pi", M_PI},
                 {"e", M_E},      {"_e", M_E},  {"inf", INFINITY}, {"true", 1},  {"false", 0}};

static bool find_built_in(ta_compiler *c, const ta_token *name, ta_term *out)
{
    ta_text_span word = name->word;
    ta_strip_numpy(&word);
    for (size_t i = 0; i < TA_COUNT_OF(constants) && !matches(word, "E", false); i++)
        if (ta_span_is(word, constants[i].name)) {
            const double value = constants[i].value;
            *out = (ta_term){.node = ta_graph_constant(c->graph, value), .boolean = value == 0 || value == 1};
            return true;
        }
    const bool is_x = ta_span_is(word, "idxX") || ta_span_is(word, "_CENTER_X_");
    if (!is_x && !ta_span_is(word, "idxY") && !ta_span_is(word, "_CENTER_Y_"))
        return false;
    *out = *word.start == '_'
               ? ta_call(c, &(ta_token){.span = name->span, .word = ta_span_of(is_x ? "x" : "y")}, NULL, 0)
               : (ta_term){.node = ta_graph_add(c->graph, (ta_operation){.op = is_x ? TA_OP_COL : TA_OP_ROW},
                                                NULL, 0)};
    return true;
}

const char *const ta_time_names[TA_TIME_PARTS] = {"date", "year", "month", "day", "doy"};

static bool find_time(ta_compiler *c, ta_text_span name, ta_term *out)
{
    for (int part = 0; part < TA_TIME_PARTS; part++)
        if (ta_span_is(name, ta_time_names[part])) {
            *out = (ta_term){.node =
                                 ta_graph_add(c->graph, (ta_operation){TA_OP_TIME, .number = part}, NULL, 0)};
            return true;
        }
    return false;
}

const char *ta_expr_time_used(const ta_expr *expr)
{
    for (int n = 0; n < expr->graph.node_count; n++)
        if (expr->uses[n] > 0 && expr->graph.nodes[n].is.op == TA_OP_TIME)
            return ta_time_names[(int)expr->graph.nodes[n].is.number];
    return NULL;
}

static ta_term refuse_unknown(ta_compiler *c, ta_text_span name, ta_text_span at)
{
    ta_guess guess = {.misspelt = name};
    char known[300] = "";
    for (int input = 0; input < c->input_count; input++) {
        const size_t used = strlen(known);
        ta_format(known + used, sizeof known - used, "%s%s", input ? ", " : "", c->inputs[input].name);
        ta_guess_offer(&guess, ta_span_of(c->inputs[input].name), false);
        for (int band = 0; band < band_count_of(c, input); band++)
            if (band_name_of(c, input, band))
                ta_guess_offer(&guess, ta_span_of(band_name_of(c, input, band)), false);
    }
    if (c->text->index)
        return ta_refuse(c, at, "no input is named `%.*s`\nThe inputs are: %s", TA_SPAN_TEXT(name),
                         *known ? known : "none");
    for (int i = 0; i < c->step_count; i++)
        ta_guess_offer(&guess, c->steps[i].term.name, false);
    for (int i = 0; i < c->options.definition_count; i++)
        ta_guess_offer(&guess, ta_span_of(c->options.definitions[i].name), false);
    for (int i = 0; ta_index_at(i); i++)
        ta_guess_offer(&guess, ta_span_of(ta_index_at(i)->name), false);
    for (size_t i = 0; i < TA_COUNT_OF(constants); i++)
        ta_guess_offer(&guess, ta_span_of(constants[i].name), false);
    ta_offer_functions(&guess);
    if (guess.best.start)
        return ta_refuse(c, at, "`%.*s` is not known\nDid you mean `%.*s%s`?", TA_SPAN_TEXT(name),
                         TA_SPAN_TEXT(guess.best), guess.is_function ? "()" : "");
    return ta_refuse(c, at, "`%.*s` is not known\nThe inputs are: %s", TA_SPAN_TEXT(name),
                     *known ? known : "none");
}

ta_term ta_resolve(ta_compiler *c, const ta_token *name)
{
    const ta_text_span at = name->span, prefix = c->text->prefix, word = name->word;
    const size_t prefix_length = (size_t)(prefix.end - prefix.start),
                 length = prefix_length + (size_t)(word.end - word.start);
    if (length > MAX_NAME)
        return ta_refuse(c, at, "this name is longer than the limit of %d bytes", MAX_NAME);
    char *text = ta_scratch(c, length + 1, 1);
    if (!text)
        return (ta_term){0};
    ta_format(text, length + 1, "%.*s%.*s", (int)prefix_length, prefix.start ? prefix.start : "",
              (int)(length - prefix_length), word.start);
    const ta_text_span full = {text, text + length};
    const bool in_index = c->text->index;
    ta_term term;
    if (find_index_constant(c, word, at, &term))
        return term;
    if (find_step(c, in_index ? full : word, &term) || find_given(c, full, false, at, &term) ||
        (in_index && find_given(c, full, true, at, &term)) || find_band_name(c, full, at, &term)) {
        review_role(c, word, &term);
        return term;
    }
    if (find_orfeo_band(c, text, at, &term) || find_index(c, full, at, &term) ||
        find_built_in(c, name, &term) ||
        (prefix_length > 0 && !in_index && find_given(c, word, false, at, &term)) ||
        find_time(c, word, &term))
        return term;
    return refuse_unknown(c, full, at);
}

/* The grammar: tokens to terms, by recursive descent. */
#include <string.h>

#include "base/text.h"
#include "expr/compiler.h"
#include "tile/cell_type.h"

void *ta_scratch(ta_compiler *c, size_t count, size_t size)
{
    void *memory = ta_compiling(c) ? ta_arena_alloc(&c->arena, count, size, c->graph->err) : NULL;
    ta_graph_accept(c->graph, memory ? TA_OK : TA_ERR_MEMORY);
    return memory;
}

const char *ta_keep_text(ta_compiler *c, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text =
        ta_compiling(c) ? ta_arena_vformat(&c->expr->arena, c->graph->err, format, args) : NULL;
    va_end(args);
    ta_graph_accept(c->graph, text ? TA_OK : TA_ERR_MEMORY);
    return text ? text : "";
}

static ta_term refuse_comma(ta_compiler *c, ta_text_span at)
{
    return ta_refuse(
        c, at,
        "a comma has no meaning here\nWrite `0.5` for a decimal comma, or `[a, b]` for several bands.");
}

int ta_value_of(ta_compiler *c, const ta_term *term)
{
    if (term->kind == TA_TERM_TUPLE)
        refuse_comma(c, term->span);
    else if (term->kind != TA_TERM_VALUE)
        ta_refuse(c, term->span, "a single value is needed here, not a list");
    return term->node;
}

double ta_constant_of(ta_compiler *c, const ta_term *term)
{
    const ta_operation *is = &c->graph->nodes[ta_value_of(c, term)].is;
    if (is->op != TA_OP_CONSTANT)
        ta_refuse(c, term->span, "this must be a constant");
    return is->number;
}

static bool at(const ta_compiler *c, const char *word)
{
    return ta_token_is(&c->text->token, word);
}

static bool take(ta_compiler *c, const char *word)
{
    const bool found = at(c, word);
    if (found)
        ta_advance(c);
    return found;
}

/* Refuses the token where a term has ended and `wanted` should come. */
static void refuse_leftover(ta_compiler *c, const char *wanted)
{
    const ta_token *token = &c->text->token;
    if (at(c, "="))
        ta_refuse(c, token->span, "`=` names a step, and cannot be inside a formula\nWrite `==` to compare.");
    else if (at(c, ","))
        refuse_comma(c, token->span);
    else if (at(c, "if"))
        ta_refuse(c, token->span, "`if` cannot follow a value\nWrite `where(condition, a, b)`.");
    else if ((token->kind != TA_TOKEN_END && token->kind != TA_TOKEN_SYMBOL) || at(c, "("))
        ta_refuse(c, token->span, "an operator is missing before this\nWrite `*` to multiply.");
    else if (wanted)
        ta_refuse(c, token->span, "`%s` is missing here", wanted);
    else
        ta_refuse(c, token->span, "`%.*s` is not expected here", TA_SPAN_TEXT(token->span));
}

static void expect(ta_compiler *c, const char *symbol)
{
    if (!take(c, symbol))
        refuse_leftover(c, symbol);
}

/* Gives the term its text, from `start` to here. */
static ta_term finish(ta_compiler *c, ta_term term, const char *start)
{
    term.span = (ta_text_span){start, TA_MAX_OF(start, c->text->last_end)};
    term.name = (ta_text_span){0};
    ta_node *node = &c->graph->nodes[term.node];
    if (!node->label.start && node->argument_count > 0)
        node->label = term.span;
    return term;
}

static bool descend(ta_compiler *c)
{
    if (++c->depth > TA_MAX_EXPR_NESTING && ta_compiling(c))
        ta_graph_accept(c->graph, TA_FAIL(c->graph->err, TA_ERR_LIMIT,
                                          "the formula is nested deeper than the limit of %d levels",
                                          TA_MAX_EXPR_NESTING));
    if (!ta_compiling(c))
        c->text->token.kind = TA_TOKEN_END;
    return ta_compiling(c);
}

static ta_term parse_expression(ta_compiler *c);
static ta_term parse_signed(ta_compiler *c);

/* An expression inside another. */
static ta_term parse_inner(ta_compiler *c, ta_term (*parse)(ta_compiler *c))
{
    const ta_term term = descend(c) ? parse(c) : (ta_term){.span = c->text->token.span};
    c->depth--;
    return term;
}

/* An expression, perhaps after `name =`. */
static ta_term parse_named(ta_compiler *c)
{
    const ta_token first = c->text->token;
    const bool is_name = first.kind == TA_TOKEN_NAME || first.kind == TA_TOKEN_QUOTED;
    const ta_token second = is_name ? ta_lex(c, first.span.end) : first;
    if (!is_name || !ta_token_is(&second, "="))
        return parse_expression(c);
    ta_advance(c);
    ta_advance(c);
    ta_term term = parse_expression(c);
    term.name = first.word;
    if (c->graph->nodes[term.node].argument_count > 0)
        c->graph->nodes[term.node].label = (ta_text_span){first.span.start, term.span.end};
    return term;
}

static ta_term parse_step(ta_compiler *c)
{
    const ta_term term = parse_named(c);
    if (term.name.start)
        ta_add_step(c, &term);
    return term;
}

/* Items up to `close`. In a table they come in pairs, round a colon. */
static ta_term parse_items(ta_compiler *c, ta_term_kind kind, ta_term (*parse)(ta_compiler *c),
                           const char *close)
{
    ta_term list = {.kind = kind}, *items = NULL;
    for (size_t capacity = 0; ta_compiling(c) && !at(c, close);) {
        const ta_term item = parse_inner(c, parse);
        if ((size_t)list.count == capacity) {
            capacity = 2 * capacity + 2;
            if (!(items = ta_scratch(c, capacity, sizeof *items)))
                return (ta_term){0};
            for (int i = 0; i < list.count; i++)
                items[i] = list.items[i];
            list.items = items;
        }
        items[list.count++] = item;
        if (kind == TA_TERM_TABLE && list.count % 2 == 1)
            expect(c, ":");
        else if (!take(c, ","))
            break;
    }
    if (kind == TA_TERM_TABLE && list.count % 2 == 1)
        ta_refuse(c, c->text->token.span, "a value is missing here");
    expect(c, close);
    return list;
}

static ta_term parse_call(ta_compiler *c, const ta_token *name)
{
    const bool has_steps = ta_span_is(name->word, "eval");
    const ta_term list = parse_items(c, TA_TERM_LIST, has_steps ? parse_step : parse_named, ")");
    if (!ta_compiling(c))
        return (ta_term){0};
    return has_steps && list.count > 0 ? list.items[list.count - 1]
                                       : ta_call(c, name, list.items, list.count);
}

/* A bracket on a new line starts a new step. */
static bool take_on_this_line(ta_compiler *c, const char *symbol)
{
    return !c->text->token.starts_line && take(c, symbol);
}

static ta_term parse_primary(ta_compiler *c)
{
    const ta_token token = c->text->token;
    if (take(c, "[") || take(c, "{"))
        return *token.word.start == '[' ? parse_items(c, TA_TERM_LIST, parse_named, "]")
                                        : parse_items(c, TA_TERM_TABLE, parse_expression, "}");
    if (take(c, "(")) {
        ta_term inside = parse_items(c, TA_TERM_TUPLE, parse_expression, ")");
        if (inside.count == 0)
            return ta_refuse(c, token.span, "these brackets are empty");
        inside = inside.count == 1 ? inside.items[0] : inside;
        inside.form = TA_FORM_BRACKETED;
        return inside;
    }
    if (token.kind == TA_TOKEN_END || token.kind == TA_TOKEN_SYMBOL)
        return ta_refuse(c, token.span, "a value is missing here");
    ta_advance(c);
    ta_term term = token.kind == TA_TOKEN_NUMBER
                       ? (ta_term){.node = ta_graph_constant(c->graph, token.number)}
                   : token.kind == TA_TOKEN_NAME && take_on_this_line(c, "(") ? parse_call(c, &token)
                                                                              : ta_resolve(c, &token);
    term.form = TA_FORM_PLAIN;
    return term;
}

/* What names a band, in brackets. Its token is an end if there is nothing. */
typedef struct {
    ta_token token;
    ta_term number;
} band_mark;

static band_mark parse_band_mark(ta_compiler *c, bool may_be_last)
{
    band_mark mark = {.token = c->text->token};
    if (at(c, ":") || at(c, "..") || (may_be_last && (at(c, "]") || at(c, ","))))
        mark.token.kind = TA_TOKEN_END;
    else if (mark.token.kind == TA_TOKEN_QUOTED)
        ta_advance(c);
    else
        mark.number = parse_inner(c, parse_expression);
    return mark;
}

/* NULL for nothing. */
static const ta_term *pick_marked(ta_compiler *c, const ta_term *input, const band_mark *mark, ta_term *band)
{
    if (mark->token.kind == TA_TOKEN_END)
        return NULL;
    *band = ta_pick_band(c, input, mark->token.kind == TA_TOKEN_QUOTED ? &mark->token : NULL, &mark->number);
    return band;
}

static ta_term refuse_slice(ta_compiler *c, const ta_term *input, const band_mark *first)
{
    const ta_text_span colon = c->text->token.span, nothing = ta_span_of("");
    ta_advance(c);
    const band_mark last = parse_band_mark(c, true);
    const ta_text_span from = first->number.span.start ? first->number.span : nothing,
                       to = last.number.span.start ? last.number.span : nothing;
    return ta_refuse(c, colon,
                     "slices are not supported, since numpy would mean other bands\n"
                     "Write `%.*s[%.*s..%.*s]`: bands count from 1, and both ends are included.",
                     TA_SPAN_TEXT(input->span), TA_SPAN_TEXT(from), TA_SPAN_TEXT(to));
}

static ta_term parse_band(ta_compiler *c, const ta_term *input)
{
    const band_mark first = parse_band_mark(c, false);
    if (at(c, ":"))
        return refuse_slice(c, input, &first);
    if (at(c, ","))
        return ta_refuse(c, c->text->token.span,
                         "GRASS's neighbours, `A[row, column]`, are not supported\nWrite `A[1]` for a band.");
    const bool is_range = take(c, "..");
    const band_mark last = is_range ? parse_band_mark(c, true) : (band_mark){0};
    expect(c, "]");
    ta_term ends[2] = {0};
    const ta_term *from = pick_marked(c, input, &first, &ends[0]),
                  *to = pick_marked(c, input, &last, &ends[1]);
    return is_range ? ta_pick_bands(c, input, from, to) : ends[0];
}

static ta_term parse_postfix(ta_compiler *c)
{
    const char *start = c->text->token.span.start;
    ta_term term = finish(c, parse_primary(c), start);
    for (;; term = finish(c, term, start)) {
        if (take_on_this_line(c, "[")) {
            term = parse_band(c, &term);
        } else if (take(c, ".astype")) {
            expect(c, "(");
            const ta_token type = c->text->token;
            ta_advance(c);
            term = ta_cast(c, &type, &term);
            expect(c, ")");
        } else {
            return term;
        }
    }
}

/* Unless the caller said otherwise, a band may hold integers. */
static bool may_be_bits(const ta_compiler *c, const ta_term *term)
{
    const ta_operation *is = &c->graph->nodes[term->node].is;
    const ta_band_info *band = ta_band_of(c, term->node);
    return term->boolean ||
           (is->op == TA_OP_BAND &&
            (!band || (!ta_is_float(band->type.storage) && (is->raw || !ta_is_scaled(band->scaling)))));
}

static ta_term parse_power(ta_compiler *c)
{
    const ta_term base = parse_postfix(c);
    const ta_text_span symbol = c->text->token.span;
    const bool caret = take(c, "^");
    if (!caret && !take(c, "**"))
        return base;
    const ta_term exponent = parse_inner(c, parse_signed);
    if (caret && may_be_bits(c, &base) && may_be_bits(c, &exponent))
        return ta_refuse(c, symbol,
                         "between integers `^` is a power in muparser and GRASS, and exclusive or in numpy\n"
                         "Write `xor(%.*s, %.*s)` or `%.*s**%.*s`.",
                         TA_SPAN_TEXT(base.span), TA_SPAN_TEXT(exponent.span), TA_SPAN_TEXT(base.span),
                         TA_SPAN_TEXT(exponent.span));
    ta_term power = ta_binary(c, TA_POWER, &base, &exponent);
    power.form = caret ? TA_FORM_CARET : TA_FORM_PLAIN;
    return finish(c, power, base.span.start);
}

static ta_term parse_signed(ta_compiler *c)
{
    const ta_text_span sign = c->text->token.span;
    const int op = take(c, "-")   ? TA_NEGATE
                   : take(c, "~") ? TA_BIT_NOT
                   : take(c, "!") ? TA_NOT
                   : take(c, "+") ? TA_ADD
                                  : 0;
    if (!op)
        return parse_power(c);
    const ta_term operand = parse_inner(c, parse_signed);
    if (op != TA_ADD && operand.form == TA_FORM_CARET)
        return ta_refuse(
            c, sign,
            "GRASS applies this sign before `^`, and muparser after it\nWrite `-(A^2)` or `(-A)^2`.");
    return finish(c, op == TA_ADD ? operand : ta_unary(c, op, &operand), sign.start);
}

static ta_term parse_operators(ta_compiler *c, int lowest);

static ta_term parse_negated(ta_compiler *c)
{
    return parse_operators(c, TA_LEVEL_NOT);
}

static ta_term parse_not(ta_compiler *c, ta_text_span word)
{
    const ta_term operand = parse_inner(c, parse_negated);
    if (*word.end == '(' && operand.form != TA_FORM_BRACKETED)
        return ta_refuse(c, word,
                         "`not(a)` ends at its bracket in GRASS, and goes on in Python\nWrite `!(a)`, or put "
                         "brackets round all that it negates.");
    return finish(c, ta_unary(c, TA_NOT, &operand), word.start);
}

static ta_term parse_operators(ta_compiler *c, int lowest)
{
    const ta_text_span first = c->text->token.span;
    ta_term left = lowest <= TA_LEVEL_NOT && take(c, "not") ? parse_not(c, first) : parse_signed(c);
    for (const ta_operator *next; (next = ta_find_operator(&c->text->token)) && next->level >= lowest;) {
        const ta_text_span symbol = c->text->token.span;
        ta_advance(c);
        const ta_term right = parse_operators(c, next->level + 1);
        left = finish(c, ta_apply_operator(c, next, symbol, &left, &right), first.start);
    }
    return left;
}

static ta_term parse_expression(ta_compiler *c)
{
    const ta_term condition = parse_operators(c, TA_LEVEL_OR);
    if (!take(c, "?"))
        return condition;
    const ta_term then = parse_inner(c, parse_expression);
    expect(c, ":");
    const ta_term otherwise = parse_inner(c, parse_expression);
    return finish(c, ta_select(c, &condition, &then, &otherwise), condition.span.start);
}

static ta_term parse_steps(ta_compiler *c)
{
    for (;;) {
        const ta_term term = parse_step(c);
        bool ended =
            c->text->token.starts_line && c->text->token.kind != TA_TOKEN_END && !at(c, ",") && !at(c, "=");
        while (take(c, ";"))
            ended = true;
        const bool is_last = c->text->token.kind == TA_TOKEN_END || !ta_compiling(c);
        if (is_last && term.name.start && ta_find_input(c, term.name) >= 0)
            return ta_refuse(c, term.name,
                             "`%.*s` is an input, and cannot be assigned to\nWrite `==` to compare, or give "
                             "the result another name.",
                             TA_SPAN_TEXT(term.name));
        if (is_last)
            return term;
        if (!ended)
            refuse_leftover(c, NULL);
        else if (!term.name.start)
            ta_refuse(c, term.span,
                      "only the last expression is the result, so this one would be lost\n"
                      "Name it with `name = ...`, or write `[a, b]` for several bands.");
    }
}

ta_term ta_parse_text(ta_compiler *c, ta_source_text text, ta_text_span at)
{
    for (const ta_source_text *outer = c->text; outer && !text.index; outer = outer->outer)
        if (outer->name && outer->name == text.name)
            return ta_refuse(c, at, "`%s` is defined by itself", text.name);
    if (strnlen(text.text, TA_MAX_EXPR_LENGTH + 1) > TA_MAX_EXPR_LENGTH && ta_compiling(c))
        ta_graph_accept(c->graph,
                        TA_FAIL(c->graph->err, TA_ERR_LIMIT, "%s is longer than the limit of %d bytes",
                                text.name ? text.name : "the formula", TA_MAX_EXPR_LENGTH));
    if (!text.index)
        text.text = ta_keep_text(c, "%s", text.text); /* labels point into it */
    ta_source_text *outer = c->text;
    text.outer = outer;
    text.token.span = (ta_text_span){text.text, text.text};
    c->text = &text;
    ta_advance(c);
    const ta_term term = outer ? parse_inner(c, parse_steps) : parse_steps(c);
    if (term.kind != TA_TERM_LIST || text.name || term.count == 0)
        ta_value_of(c, &term);
    for (int i = 0; i < term.count; i++)
        ta_value_of(c, &term.items[i]);
    c->text = outer;
    return term;
}

/* What the compiler tells its user: refusals that show the place, suggestions, and warnings. */
#include <string.h>

#include "base/text.h"
#include "expr/compiler.h"
#include "tile/cell_type.h"

enum { CONTEXT = 60, MESSAGE = 800, MAX_WARNINGS = 20 };

static bool continues_character(char byte)
{
    return (byte & 0xC0) == 0x80;
}

typedef struct {
    char text[4 * CONTEXT + 8], caret[4 * CONTEXT + 8];
    int line;
} excerpt;

static excerpt excerpt_of(const char *text, ta_text_span at)
{
    excerpt shown = {.line = 1};
    const char *start = text;
    for (const char *p = text; p < at.start; p++)
        if (*p == '\n') {
            shown.line++;
            start = p + 1;
        }
    if (at.start - start > CONTEXT) {
        start = at.start - CONTEXT;
        while (continues_character(*start) && start < at.start)
            start++;
    }
    const char *end = at.start + TA_MIN_OF(strcspn(at.start, "\r\n"), CONTEXT);
    while (continues_character(*end) && end > at.start)
        end--;
    size_t columns = 0;
    for (const char *p = start; p < end; p++) {
        shown.text[p - start] = (char)((unsigned char)*p < ' ' ? ' ' : *p);
        if (!continues_character(*p) && p < at.end)
            shown.caret[columns++] = (char)(p < at.start ? ' ' : p == at.start ? '^' : '~');
    }
    if (!strchr(shown.caret, '^'))
        shown.caret[columns] = '^';
    return shown;
}

/* Terms from a definition have their place in another text. */
static ta_text_span within_text(const ta_source_text *text, ta_text_span at)
{
    const uintptr_t start = (uintptr_t)text->text, place = (uintptr_t)at.start;
    return place >= start && place <= start + strlen(text->text) ? at : text->token.span;
}

ta_term ta_refuse(ta_compiler *c, ta_text_span at, const char *format, ...)
{
    const ta_term nothing = {.node = TA_NODATA_NODE, .span = at};
    if (!ta_compiling(c))
        return nothing;
    char message[MESSAGE], place[200] = "";
    va_list args;
    va_start(args, format);
    ta_vformat(message, sizeof message, format, args);
    va_end(args);
    const ta_source_text *text = c->text;
    const excerpt shown = excerpt_of(text->text, within_text(text, at));
    if (text->name)
        ta_format(place, sizeof place, "in %.100s: ", text->name);
    if (shown.line > 1)
        ta_format(place + strlen(place), sizeof place - strlen(place), "line %d: ", shown.line);
    const size_t first_line = strcspn(message, "\n");
    ta_graph_accept(c->graph,
                    TA_FAIL(c->graph->err, TA_ERR_FORMAT, "%s%.*s\n  %s\n  %s%s", place, (int)first_line,
                            message, shown.text, shown.caret, message + first_line));
    c->text->token.kind = TA_TOKEN_END;
    return nothing;
}

void ta_warn(ta_compiler *c, const char *format, ...)
{
    if (!c->options.notice || !ta_compiling(c) || c->warnings++ >= MAX_WARNINGS)
        return;
    char message[MESSAGE];
    va_list args;
    va_start(args, format);
    ta_vformat(message, sizeof message, format, args);
    va_end(args);
    c->options.notice(message, c->options.user);
}

void ta_guess_offer(ta_guess *guess, ta_text_span word, bool is_function)
{
    const ptrdiff_t length = guess->misspelt.end - guess->misspelt.start, other = word.end - word.start;
    if (length < 1 || other < 1 || length > TA_LONGEST_GUESS || other > TA_LONGEST_GUESS)
        return;
    const int distance = ta_edit_distance(guess->misspelt.start, (int)length, word.start, (int)other);
    if (distance <= (length + 1) / 4 + (length == 6) && (!guess->best.start || distance < guess->distance))
        *guess = (ta_guess){guess->misspelt, word, distance, is_function};
}

const ta_band_info *ta_band_of(const ta_compiler *c, int node)
{
    const ta_operation *is = &c->graph->nodes[node].is;
    if (is->op != TA_OP_BAND || !c->inputs[is->input].bands)
        return NULL;
    return c->inputs[is->input].bands[is->band == TA_EACH_BAND ? is->table : is->band];
}

/* The same for an integer band that is read with its scale and offset. */
static const ta_band_info *scaled_band_of(const ta_compiler *c, int node)
{
    const ta_band_info *band = ta_band_of(c, node);
    return band && !c->graph->nodes[node].is.raw && !band->quality && ta_is_scaled(band->scaling) &&
                   !ta_is_float(band->type.storage)
               ? band
               : NULL;
}

static bool is_beyond_reach(const ta_band_info *band, double value)
{
    const ta_scaling scaling = ta_scaling_resolve(band->scaling);
    const double stored = (value - scaling.offset) / scaling.scale;
    return value != 0 && isfinite(value) &&
           (stored < (double)ta_storage_min(band->type.storage) - 1 ||
            stored > (double)ta_storage_max(band->type.storage) + 1);
}

/* The scaled band that `op` with `number` seems to scale again, as in A * 0.0001 and (A - 1000) / 10000. */
static const ta_band_info *scaled_again(const ta_compiler *c, int op, int node, double number)
{
    const ta_band_info *band = scaled_band_of(c, node);
    if (op == TA_ADD || op == TA_SUBTRACT)
        return band && fabs(number) >= 100 && band->scaling.offset != 0 &&
                       fabs(fabs(number * band->scaling.scale / band->scaling.offset) - 1) < 0.01
                   ? band
                   : NULL;
    const int inner = c->graph->nodes[node].is.op;
    if (!band && (inner == TA_ADD || inner == TA_SUBTRACT) &&
        c->graph->nodes[ta_arguments_of(c->graph, node)[1]].is.op == TA_OP_CONSTANT)
        band = scaled_band_of(c, ta_arguments_of(c->graph, node)[0]);
    const double factor = op == TA_DIVIDE ? 1 / number : number;
    return band && factor > 0 && factor != 1 &&
                   (factor <= 1e-4 || fabs(factor / band->scaling.scale - 1) < 0.01)
               ? band
               : NULL;
}

void ta_review_operation(ta_compiler *c, int op, const ta_term *a, const ta_term *b)
{
    if (!ta_compiling(c) || c->text->index)
        return;
    const ta_text_span text = {a->span.start, b->span.end};
    if (op == TA_ADD && a->boolean && b->boolean)
        ta_warn(c, "`%.*s` is 2 where both hold; write `||` for numpy's \"or\"", TA_SPAN_TEXT(text));
    const bool number_first = c->graph->nodes[a->node].is.op == TA_OP_CONSTANT;
    const ta_operation *constant = &c->graph->nodes[number_first ? a->node : b->node].is;
    const int other = number_first ? b->node : a->node;
    if (constant->op != TA_OP_CONSTANT || (number_first && op == TA_DIVIDE))
        return;
    const ta_band_info *band = op <= TA_DIVIDE ? scaled_again(c, op, other, constant->number) : NULL;
    if (band && !c->warned_of_scaling)
        ta_warn(c,
                "`%.*s` seems to scale a band again: its scale %g and offset %g are applied as it is read; "
                "raw() gives the stored values",
                TA_SPAN_TEXT(text), band->scaling.scale, band->scaling.offset);
    c->warned_of_scaling |= band != NULL;
    if (op < TA_EQUAL || op > TA_GREATER_EQUAL)
        return;
    if ((band = scaled_band_of(c, other)) && is_beyond_reach(band, constant->number))
        ta_warn(c,
                "in `%.*s` the band cannot reach %g: its scale %g and offset %g are applied as it is read; "
                "raw() gives the stored values",
                TA_SPAN_TEXT(text), constant->number, band->scaling.scale, band->scaling.offset);
    else if (op == TA_EQUAL && (band = ta_band_of(c, other)) &&
             ta_marker_as_double(band->type) == constant->number && !scaled_band_of(c, other))
        ta_warn(c, "`%.*s` is never true: %g is the band's NoData marker; write isnodata()",
                TA_SPAN_TEXT(text), constant->number);
}

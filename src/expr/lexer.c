/* Text to tokens. */
#include <string.h>

#include "base/text.h"
#include "expr/compiler.h"

ta_text_span ta_span_of(const char *text)
{
    return (ta_text_span){text, text + strlen(text)};
}

bool ta_span_equal(ta_text_span a, ta_text_span b)
{
    return a.end - a.start == b.end - b.start &&
           (a.start == a.end || memcmp(a.start, b.start, (size_t)(a.end - a.start)) == 0);
}

bool ta_span_is(ta_text_span span, const char *word)
{
    for (; span.start < span.end; span.start++, word++)
        if (ta_lower(*span.start) != ta_lower(*word))
            return false;
    return *word == '\0';
}

bool ta_token_is(const ta_token *token, const char *word)
{
    return (token->kind == TA_TOKEN_SYMBOL || token->kind == TA_TOKEN_NAME) && ta_span_is(token->word, word);
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* What documents and web pages put in place of ASCII. */
static const struct lookalike {
    const char *pasted, *meant;
} lookalikes[] = {{"\u2212", "-"},  {"\u2013", "-"},  {"\u00D7", "*"},  {"\u00B7", "*"},  {"\u2217", "*"},
                  {"\u00F7", "/"},  {"\u2264", "<="}, {"\u2265", ">="}, {"\u2260", "!="}, {"\u201C", "\""},
                  {"\u201D", "\""}, {"\u2018", "'"},  {"\u2019", "'"},  {"\u00A0", " "},  {"\u2009", " "},
                  {"\u202F", " "},  {"\u200B", " "},  {"\uFEFF", " "},  {"\\\n", " "},    {"\\\r\n", " "}};

/* The character at `at` in its ASCII spelling. `*end` is where it ends. */
static ta_text_span character_at(const char *at, const char **end)
{
    for (size_t i = 0; (*at & 0x80 || *at == '\\') && i < TA_COUNT_OF(lookalikes); i++)
        if (starts_with(at, lookalikes[i].pasted)) {
            *end = at + strlen(lookalikes[i].pasted);
            return ta_span_of(lookalikes[i].meant);
        }
    *end = at + (*at != '\0');
    return (ta_text_span){at, at + 1};
}

static char ascii_at(const char *at, const char **end)
{
    return *character_at(at, end).start;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_in_name(const char *at)
{
    const char *end;
    const char c = ta_lower(ascii_at(at, &end));
    return (c >= 'a' && c <= 'z') || is_digit(c) || c == '_' || c & 0x80 ||
           (c == '.' && !starts_with(at, ".astype") && !starts_with(at, ".."));
}

static const char *end_of_name(const char *at)
{
    while (is_in_name(at))
        at++;
    return at;
}

static void lex_number(ta_compiler *c, ta_token *token)
{
    const char *start = token->span.start;
    char *end;
    if (start[0] == '0' && ta_lower(start[1]) == 'b' && is_digit(start[2]))
        for (end = (char *)start + 2; *end == '0' || *end == '1'; end++)
            token->number = 2 * token->number + (*end - '0');
    else
        token->number = ta_strtod(start, &end);
    end -= starts_with(end - 1, ".."); /* that dot is the range's */
    token->kind = TA_TOKEN_NUMBER;
    token->span.end = end;
    const ta_text_span rest = {end, end_of_name(end)};
    if (rest.end > rest.start && (*end == '.' || *end == '_' || is_digit(*end)))
        ta_refuse(c, (ta_text_span){start, rest.end},
                  "this is not a number\nWrite numbers as 10000, 0.5, 1e-4, 0x1F or 0b1010.");
    else if (rest.end > rest.start)
        ta_refuse(
            c, rest,
            "an operator is missing\nWrite `%.*s * %.*s`, or put a name that starts with a digit in quotes.",
            TA_SPAN_TEXT(token->span), TA_SPAN_TEXT(rest));
    else if (isinf(token->number))
        ta_refuse(c, token->span, "this number is too large for float64");
}

static void lex_quoted(ta_compiler *c, ta_token *token, char quote)
{
    token->kind = TA_TOKEN_QUOTED;
    token->word = (ta_text_span){token->span.end, token->span.end};
    while (*token->word.end && ascii_at(token->word.end, &token->span.end) != quote)
        token->word.end = token->span.end;
    if (!*token->word.end)
        ta_refuse(c, token->span, "this quote is never closed");
}

static void lex_symbol(ta_compiler *c, ta_token *token)
{
    static const char *const longer[] = {
        ">>>", "&&&", "|||", "**", "//", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "..", ".astype"};
    const char *start = token->span.start;
    token->kind = TA_TOKEN_SYMBOL;
    for (size_t i = 0; i < TA_COUNT_OF(longer); i++)
        if (starts_with(start, longer[i])) {
            token->word = token->span = (ta_text_span){start, start + strlen(longer[i])};
            return;
        }
    if (starts_with(start, "<>") || starts_with(start, "=<") || starts_with(start, "=>"))
        ta_refuse(c, (ta_text_span){start, start + 2}, "this is not a comparison\nWrite `!=`, `<=` or `>=`.");
    else if (!strchr("+-*/%^&|~!<>=?:,;()[]{}", *token->word.start))
        ta_refuse(c, token->span,
                  "this character has no meaning in a formula\nPut a name that has it in quotes.");
}

ta_token ta_lex(ta_compiler *c, const char *from)
{
    ta_token token = {.span = {from, from}};
    char first;
    do {
        token.span.start = token.span.end;
        token.word = character_at(token.span.start, &token.span.end);
        first = *token.word.start;
        token.starts_line |= first == '\n' || first == '\r';
        if (first == '#')
            token.span.end += strcspn(token.span.end, "\r\n");
    } while (first && strchr(" \t\r\n#", first));

    if (is_digit(first) || (first == '.' && is_digit(token.span.start[1]))) {
        lex_number(c, &token);
    } else if (first == '"' || first == '\'') {
        lex_quoted(c, &token, first);
    } else if (first != '.' && is_in_name(token.span.start)) {
        token.kind = TA_TOKEN_NAME;
        token.word = token.span = (ta_text_span){token.span.start, end_of_name(token.span.start)};
        if (*token.span.end == '@')
            token.span.end = end_of_name(token.span.end + 1);
    } else if (first) {
        lex_symbol(c, &token);
    }
    if (!ta_compiling(c))
        token.kind = TA_TOKEN_END;
    return token;
}

void ta_advance(ta_compiler *c)
{
    c->text->last_end = c->text->token.span.end;
    c->text->token = ta_lex(c, c->text->last_end);
}

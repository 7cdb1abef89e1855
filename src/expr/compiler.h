/*
 * What the parts of the compiler share. After the first failure the text seems to end and every term is
 * NoData, so the parser unwinds with no checks of its own.
 */
#ifndef TA_EXPR_COMPILER_H
#define TA_EXPR_COMPILER_H

#include "expr/expr.h"

/* For "%.*s". Long text is cut, to leave room in a message for the rest. */
#define TA_SPAN_TEXT(span) (int)TA_MIN_OF((span).end - (span).start, 80), (span).start

typedef enum { TA_TOKEN_END, TA_TOKEN_NUMBER, TA_TOKEN_NAME, TA_TOKEN_QUOTED, TA_TOKEN_SYMBOL } ta_token_kind;

typedef struct {
    ta_token_kind kind;
    ta_text_span span;
    ta_text_span word; /* without quotes or a mapset, and in its ASCII spelling */
    double number;
    bool starts_line;
} ta_token;

/* A text being read: the formula, the mask, a definition or an index. */
typedef struct ta_source_text {
    const struct ta_source_text *outer;
    const char *text;
    const char *name;      /* for messages; NULL for the formula */
    ta_text_span prefix;   /* "before.", for its names */
    const ta_index *index; /* whose constants it sees */
    bool sees_steps;
    ta_token token;
    const char *last_end; /* of the token before */
} ta_source_text;

/* A term's outermost operator, where the dialects disagree on what it binds to. */
typedef enum { TA_FORM_PLAIN, TA_FORM_BRACKETED, TA_FORM_COMPARISON, TA_FORM_BITWISE, TA_FORM_CARET } ta_form;

typedef enum { TA_TERM_VALUE, TA_TERM_LIST, TA_TERM_TUPLE, TA_TERM_TABLE } ta_term_kind;

typedef struct ta_term {
    ta_term_kind kind;
    ta_form form;
    int node;
    bool boolean; /* a truth, on which `~` means "not" */
    ta_text_span span;
    ta_text_span name;           /* given with `name =` */
    const struct ta_term *items; /* in a table, keys and values take turns */
    int count;
} ta_term;

typedef struct {
    ta_term term;
    bool used;
} ta_named_term;

typedef struct {
    ta_expr *expr;
    ta_graph *graph;
    ta_arena arena; /* for what is not needed afterwards */
    const ta_expr_input *inputs;
    int input_count;
    ta_expr_options options;
    ta_source_text *text;
    int depth, warnings;
    bool warned_of_scaling;
    ta_named_term *definitions, *steps;
    int step_count;
} ta_compiler;

static inline bool ta_compiling(const ta_compiler *c)
{
    return c->graph->status == TA_OK;
}

/* expr.c */

/* A formula with no nodes, but with the tables, windows and names of `other`, which must outlive it. */
ta_status ta_expr_new_like(const ta_expr *other, ta_expr **out, ta_error *err);
/* Works out all that follows from the graph and its results. */
void ta_complete_expr(ta_compiler *c);

/* meaning.c */

/* Marks the nodes that give classes or are only matched, and warns of a scaled band that is read as flags. */
void ta_find_meanings(ta_compiler *c);

/* lexer.c */

ta_text_span ta_span_of(const char *text);
bool ta_span_equal(ta_text_span a, ta_text_span b);
/* In any letter case. */
bool ta_span_is(ta_text_span span, const char *word);

/* The token after the one that ends at `from`. */
ta_token ta_lex(ta_compiler *c, const char *from);
void ta_advance(ta_compiler *c);
/* Whether the token is this symbol or word. */
bool ta_token_is(const ta_token *token, const char *word);

/* advice.c */

/* Fails with the text round `at`, a caret, and the message's lines after the first. Returns a NoData term. */
ta_term ta_refuse(ta_compiler *c, ta_text_span at, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void ta_warn(ta_compiler *c, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The closest of the words offered. Start it as {misspelt}. */
typedef struct {
    ta_text_span misspelt, best;
    int distance;
    bool is_function;
} ta_guess;
void ta_guess_offer(ta_guess *guess, ta_text_span word, bool is_function);

/* What the caller said of a band node. NULL for other nodes, and if nothing was said. */
const ta_band_info *ta_band_of(const ta_compiler *c, int node);
/* Warns of `a op b` where it is likely a mistake. */
void ta_review_operation(ta_compiler *c, int op, const ta_term *a, const ta_term *b);

/* parser.c */

/* Reads all of `text`, in place of the current one. `at` is where that one asked for it. */
ta_term ta_parse_text(ta_compiler *c, ta_source_text text, ta_text_span at);
/* These refuse a term of another kind. */
int ta_value_of(ta_compiler *c, const ta_term *term);
double ta_constant_of(ta_compiler *c, const ta_term *term);
/* Zeroed memory for the compiler's own use. NULL after any failure. */
void *ta_scratch(ta_compiler *c, size_t count, size_t size);
/* Formatted text that lives as long as the formula. Empty after any failure. */
const char *ta_keep_text(ta_compiler *c, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* operators.c */

typedef struct {
    const char *symbol;
    int level; /* a higher one binds tighter */
    int op;
} ta_operator;
enum { TA_LEVEL_OR = 1, TA_LEVEL_AND, TA_LEVEL_NOT, TA_LEVEL_COMPARE };

/* NULL if the token is no binary operator. Powers are not among them. */
const ta_operator *ta_find_operator(const ta_token *token);
ta_term ta_apply_operator(ta_compiler *c, const ta_operator *with, ta_text_span at, const ta_term *a,
                          const ta_term *b);
/* An operation of local.h, as the language means it. */
ta_term ta_binary(ta_compiler *c, int op, const ta_term *a, const ta_term *b);
ta_term ta_unary(ta_compiler *c, int op, const ta_term *a);
ta_term ta_select(ta_compiler *c, const ta_term *condition, const ta_term *a, const ta_term *b);

/* names.c */

/* What a name stands for. */
ta_term ta_resolve(ta_compiler *c, const ta_token *name);
/* The band of `input` that `which` names, or that `number` counts if it is NULL. */
ta_term ta_pick_band(ta_compiler *c, const ta_term *input, const ta_token *which, const ta_term *number);
/* All its bands from one such term to another. NULL stands for its first or last. */
ta_term ta_pick_bands(ta_compiler *c, const ta_term *input, const ta_term *first, const ta_term *last);
void ta_add_step(ta_compiler *c, const ta_term *term);
/* -1 if no input has the name. */
int ta_find_input(const ta_compiler *c, ta_text_span name);
/* Takes "np." and the like off a built-in word. True if there was one. */
bool ta_strip_numpy(ta_text_span *word);

/* focal.c */

/* `arguments` are a value, a window, and perhaps `fill`. */
ta_term ta_focal_term(ta_compiler *c, ta_focal_op op, const ta_term *arguments, int count);
/* Once the results are listed: finds how far they reach, and what that takes. */
void ta_measure_windows(ta_compiler *c);

/* globals.c */

int ta_global_node(ta_compiler *c, ta_global_kind kind, int argument, double fraction);
/* Changes the items to ones whose globals see only the cells that `mask` keeps. */
void ta_mask_globals(ta_compiler *c, ta_term *items, int count, int mask);
/* Once the uses are counted. */
void ta_list_globals(ta_compiler *c);

/* functions.c */

ta_term ta_call(ta_compiler *c, const ta_token *name, const ta_term *arguments, int count);
/* `value.astype(type)` */
ta_term ta_cast(ta_compiler *c, const ta_token *type, const ta_term *value);
void ta_offer_functions(ta_guess *guess);

#endif

#include "formula.h"

#include <stdio.h>
#include <string.h>

enum { LEAF = 9, SIGNED = 7 };

typedef struct {
    formula *f;
    uint64_t *seed;
    int pool[MAX_OPERATIONS], pool_size; /* the terms to pick from, none of them constant */
    int only_band;                       /* the one input that may be read, or -1 */
} maker;

typedef struct {
    int op, count;
    const char *form;
    int level, needs[3]; /* how tightly it binds, and how tightly its operands must to go without brackets */
} spelling;

/* clang-format off */
#define INFIX(op, sign, level, left, right) {op, 2, "%s " sign " %s", level, {left, right}}
#define CALL1(op, name) {op, 1, name "(%s)", LEAF, {0}}
#define CALL2(op, name) {op, 2, name "(%s, %s)", LEAF, {0}}
static const spelling arithmetic[] = {
    INFIX(TA_ADD, "+", 5, 5, 6), INFIX(TA_SUBTRACT, "-", 5, 5, 6), INFIX(TA_MULTIPLY, "*", 6, 6, 7),
    INFIX(TA_DIVIDE, "/", 6, 6, 7)};
static const spelling plain[] = {
    CALL2(ND, "nd"), CALL2(TA_MIN, "min"), CALL2(TA_MAX, "max"), CALL2(TA_MAX_VALID, "nanmax"), CALL2(TA_FMOD, "fmod"),
    INFIX(TA_FLOOR_DIVIDE, "//", 6, 6, 7), INFIX(TA_MODULO, "%%", 6, 6, 7), {TA_NEGATE, 1, "-%s", SIGNED, {7}},
    CALL1(TA_ABS, "abs"), CALL1(TA_SIGN, "sign"), CALL1(TA_ROUND, "round"), CALL1(TA_RINT, "rint"), CALL1(TA_TRUNC, "int"),
    CALL1(TA_FLOOR, "floor"), CALL1(TA_CEIL, "ceil"), CALL1(TA_SQRT, "sqrt"), {CLIP, 3, "clip(%s, %s, %s)", LEAF, {0}}};
static const spelling divisions[] = {INFIX(TA_FLOOR_DIVIDE, "//", 6, 6, 7), INFIX(TA_MODULO, "%%", 6, 6, 7)};
static const spelling comparisons[] = {
    INFIX(TA_LESS, "<", 3, 5, 5), INFIX(TA_LESS_EQUAL, "<=", 3, 5, 5), INFIX(TA_GREATER, ">", 3, 5, 5),
    INFIX(TA_GREATER_EQUAL, ">=", 3, 5, 5), INFIX(TA_EQUAL, "==", 3, 5, 5), INFIX(TA_NOT_EQUAL, "!=", 3, 5, 5)};
static const spelling logic[] = {
    INFIX(TA_AND, "&&", 2, 2, 3), INFIX(TA_OR, "or", 1, 1, 2), INFIX(SKIPPING_AND, "&&&", 2, 2, 3),
    INFIX(SKIPPING_OR, "|||", 1, 1, 2), CALL2(TA_XOR, "logical_xor"), {TA_NOT, 1, "!%s", SIGNED, {7}},
    CALL1(TA_IS_NODATA, "isnull"), CALL1(TA_IS_VALID, "isvalid")};
static const spelling choices[] = {
    {WHERE, 3, "%s ? %s : %s", 0, {1, 0, 0}}, {WHERE, 3, "where(%s, %s, %s)", LEAF, {0}}, CALL2(TA_MERGE, "coalesce")};
static const spelling bitwise[] = {
    INFIX(TA_BIT_AND, "&", 4, 5, 5), CALL2(TA_BIT_AND, "bitwise_and"), INFIX(TA_BIT_OR, "|", 4, 5, 5), CALL2(TA_BIT_XOR, "xor")};
static const spelling shifts[] = {
    INFIX(TA_SHIFT_LEFT, "<<", 4, 5, 5), INFIX(TA_SHIFT_RIGHT, ">>", 4, 5, 5), INFIX(UNSIGNED_SHIFT, ">>>", 4, 5, 5)};
static const spelling functions[] = {
    CALL1(TA_LOG, "log"), CALL1(TA_LOG10, "log10"), CALL1(TA_LOG2, "log2"), CALL1(TA_EXP, "exp"), CALL1(TA_SIN, "sin"),
    CALL1(TA_COS, "cos"), CALL1(TA_TAN, "tan"), CALL1(TA_ASIN, "asin"), CALL1(TA_ACOS, "acos"), CALL1(TA_ATAN, "atan"),
    CALL1(TA_SINH, "sinh"), CALL1(TA_COSH, "cosh"), CALL1(TA_TANH, "tanh"), CALL2(TA_ATAN2, "atan2"), CALL2(TA_HYPOT, "hypot")};
static const spelling power = {TA_POWER, 2, "%s**%s", 8, {LEAF, 7}}, one_bit = CALL2(BITS, "bit"),
    bit_field = {BITS, 3, "bits(%s, %s, %s)", LEAF, {0}}, flip = {TA_BIT_NOT, 1, "~%s", SIGNED, {7}},
    flip_truth = {TA_NOT, 1, "~%s", SIGNED, {7}};

/* Sums and products of the first kind are often exact in float32, and the second kind ends that. */
static const double small_numbers[] = {0, 1, 1, 2, 2, 3, 4, 5, 6, 7.5, 0.5, 0.25, 2.5, 100, 255, 256, 1000, 10000};
static const double awkward_numbers[] = {
    0.1, 1e-4, 0.3, 2.75e-5, 273.15, 1.0 / 7, 1 + 0x1p-30, 3 - 0x1p-40, 127, 128, 257, 32767, 32768, 65535, 65536,
    0x1p23, 0x1p24 - 65535, 0x1p24 - 1, 0x1p24, 0x1p24 + 1, 0x1p31, 0x1p32, 0x1p53, 1e-40, 1e-300, 3e38, 1e39, 1e300, INFINITY};
static const double bit_patterns[] = {
    0, 1, 2, 3, 8, 31, 0x80, 0xFF, 0x100, 0x300, 0x8000, 0xFFFF, 0x10000, 0x1000001, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF,
    0x1p40 + 5, 0x1p53 - 1, 0x1p53, -1, -2, -256, -32769, -0x1p31, 2.5};
/* clang-format on */

/* Text, in arrays of TA_MAX_EXPR_LENGTH */

__attribute__((format(printf, 2, 3))) static void append(char *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const size_t used = strlen(text);
    const int length = vsnprintf(text + used, TA_MAX_EXPR_LENGTH - used, format, arguments);
    va_end(arguments);
    assert_true(used + (size_t)length < TA_MAX_EXPR_LENGTH);
}

static void append_number(char *text, const char *before, double number)
{
    if (isnan(number))
        append(text, "%snodata", before);
    else
        append(text, "%s%.17g", before, number);
}

static void append_list(char *text, const double *numbers, int count)
{
    for (int k = 0; k < count; k++)
        append_number(text, k ? ", " : ", [", numbers[k]);
    append(text, "]");
}

/* Long text becomes a step, and so does some that is short. */
static int add_term(maker *m, term made, const char *text)
{
    formula *f = m->f;
    assert_true(f->term_count < MAX_TERMS);
    if (strlen(text) > LONGEST_TERM || (made.count > 0 && one_in(m->seed, 8))) {
        append(f->text, "t%d = %s; ", f->term_count, text);
        snprintf(made.text, sizeof made.text, "t%d", f->term_count);
        made.level = LEAF;
    } else {
        memcpy(made.text, text, strlen(text) + 1);
    }
    f->terms[f->term_count] = made;
    return f->term_count++;
}

static int spell(maker *m, const spelling *how, const int *operands)
{
    term made = {how->op, how->count, .level = how->level};
    char texts[3][LONGEST_TERM + 3] = {""}, text[4 * sizeof *texts];
    for (int k = 0; k < how->count; k++) {
        const term *operand = &m->f->terms[operands[k]];
        made.operands[k] = operands[k];
        snprintf(texts[k], sizeof *texts, operand->level < how->needs[k] ? "(%s)" : "%s", operand->text);
    }
    snprintf(text, sizeof text, how->form, texts[0], texts[1], texts[2]);
    return add_term(m, made, text);
}

/* Operands. Each random choice is a statement of its own, so that every compiler makes the same formulas. */

static int literal(maker *m, double number)
{
    char text[TA_MAX_EXPR_LENGTH];
    *text = '\0';
    append_number(text, "", number);
    return add_term(m, (term){CONSTANT, .constant = number, .level = *text == '-' ? SIGNED : LEAF}, text);
}

static double any_number(maker *m)
{
    const bool awkward = one_in(m->seed, m->f->theme == EXACT ? 8 : 3);
    const double size = awkward ? RANDOM_ITEM(m->seed, awkward_numbers) : RANDOM_ITEM(m->seed, small_numbers);
    return one_in(m->seed, 5) ? -size : size;
}

/* Some are left for the compiler to work out. */
static int constant(maker *m)
{
    const int first = literal(m, any_number(m));
    if (!one_in(m->seed, 12))
        return first;
    const int second = literal(m, any_number(m));
    return spell(m, &RANDOM_ITEM(m->seed, arithmetic), (int[]){first, second});
}

ta_name input_name(int input)
{
    ta_name name;
    if (input < FIRST_OF_STACK)
        snprintf(name.text, sizeof name.text, "%c", "ABCQR"[input]);
    else
        snprintf(name.text, sizeof name.text, "S%d", input - FIRST_OF_STACK + 1);
    return name;
}

static int band(maker *m, int input)
{
    char text[LONGEST_TERM];
    input = m->only_band < 0 ? input : m->only_band;
    const bool raw = input < FIRST_FLAGS && one_in(m->seed, 12);
    snprintf(text, sizeof text, raw ? "raw(%s)" : "%s", input_name(input).text);
    return add_term(m, (term){raw ? RAW : INPUT, .input = input, .level = LEAF}, text);
}

/* Mostly a recent term, so that little of the formula goes unused. */
static int variable(maker *m)
{
    if (m->only_band < 0 && one_in(m->seed, 40)) {
        const bool col = one_in(m->seed, 2);
        return add_term(m, (term){col ? COL : ROW, .level = LEAF}, col ? "col()" : "row()");
    }
    if (m->pool_size == 0 || one_in(m->seed, 3))
        return band(m, random_below(m->seed, FIRST_OF_STACK));
    return m->pool[one_in(m->seed, 2) ? m->pool_size - 1 : random_below(m->seed, m->pool_size)];
}

static int latest(maker *m)
{
    return m->pool_size > 0 && !one_in(m->seed, 4) ? m->pool[m->pool_size - 1] : variable(m);
}

static int operand(maker *m)
{
    return one_in(m->seed, 3) ? constant(m) : variable(m);
}

/* Never a band that may be scaled: a bit operator would make it raw throughout the formula. */
static int flags(maker *m)
{
    const int picked = variable(m);
    const term *t = &m->f->terms[picked];
    if (t->op != INPUT && t->op != RAW && t->op != TA_TRUNC)
        return picked;
    const int only_band = m->only_band;
    m->only_band = only_band >= FIRST_FLAGS ? only_band : -1;
    const int read = band(m, FIRST_FLAGS + random_below(m->seed, 2));
    m->only_band = only_band;
    return read;
}

/* Operations */

static int either_way(maker *m, const spelling *how, int a, int b)
{
    return spell(m, how, one_in(m->seed, 3) ? (int[]){b, a} : (int[]){a, b});
}

static int apply(maker *m, const spelling *how)
{
    int operands[3] = {latest(m)};
    for (int k = 1; k < how->count; k++)
        operands[k] = operand(m);
    return how->count == 2 ? either_way(m, how, operands[0], operands[1]) : spell(m, how, operands);
}

static int make_arithmetic(maker *m)
{
    return apply(m, one_in(m->seed, 3) ? &RANDOM_ITEM(m->seed, plain) : &RANDOM_ITEM(m->seed, arithmetic));
}

static int chain_of_constants(maker *m, int chain)
{
    for (int links = 1 + random_below(m->seed, 3); links > 0; links--) {
        const int number = literal(m, any_number(m));
        chain = either_way(m, &RANDOM_ITEM(m->seed, arithmetic), chain, number);
    }
    return chain;
}

static int make_affine(maker *m)
{
    const int left = chain_of_constants(m, latest(m));
    if (one_in(m->seed, 2))
        return left;
    const int right = chain_of_constants(m, variable(m));
    return spell(m, one_in(m->seed, 3) ? &plain[0] : &RANDOM_ITEM(m->seed, arithmetic), (int[]){left, right});
}

static int make_comparison(maker *m)
{
    const int left = latest(m);
    const int right = one_in(m->seed, 4) ? variable(m) : constant(m);
    return either_way(m, &RANDOM_ITEM(m->seed, comparisons), left, right);
}

static int make_choice(maker *m)
{
    const spelling *how = &RANDOM_ITEM(m->seed, choices);
    int operands[3] = {how->op == WHERE && one_in(m->seed, 2) ? make_comparison(m) : latest(m)};
    for (int k = 1; k < how->count; k++)
        operands[k] = one_in(m->seed, 4) ? literal(m, NAN) : operand(m);
    return spell(m, how, operands);
}

static int make_logic(maker *m)
{
    switch (random_below(m->seed, 7)) {
    case 0:
        return spell(m, &flip_truth, (int[]){make_comparison(m)});
    case 1:
    case 2:
        return apply(m, &RANDOM_ITEM(m->seed, logic));
    case 3:
    case 4:
        return make_choice(m);
    default:
        return make_comparison(m);
    }
}

static int make_bit_field(maker *m, int of)
{
    const int first = random_below(m->seed, one_in(m->seed, 4) ? 48 : 16);
    const int low = literal(m, first);
    if (one_in(m->seed, 2))
        return spell(m, &one_bit, (int[]){of, low});
    return spell(m, &bit_field, (int[]){of, low, literal(m, first + random_below(m->seed, 6))});
}

static int make_flags(maker *m)
{
    static const double distances[] = {0, 1, 2, 3, 4, 7, 8, 15, 16, 24, 31, 32, 40, 63, 64, -1};
    static const double divisors[] = {1, 2, 3, 7, 10, 16, 100, 256, 1000, 65536, -1, -3, -8, 0};
    const int left = flags(m), kind = random_below(m->seed, 8);
    const int op = m->f->terms[left].op;
    /* `~` of a truth is "not", and these are surely numbers. */
    if (kind == 0 && (op == INPUT || op == TA_ADD || op == TA_SHIFT_RIGHT || op == TA_BIT_NOT))
        return spell(m, &flip, &left);
    if (kind <= 2)
        return make_bit_field(m, left);
    const int right = one_in(m->seed, 4) ? flags(m)
                      : kind == 3        ? literal(m, RANDOM_ITEM(m->seed, divisors))
                      : kind <= 5        ? literal(m, RANDOM_ITEM(m->seed, distances))
                                         : literal(m, RANDOM_ITEM(m->seed, bit_patterns));
    if (kind > 5)
        return either_way(m, &RANDOM_ITEM(m->seed, bitwise), left, right);
    return spell(m, kind == 3 ? &RANDOM_ITEM(m->seed, divisions) : &RANDOM_ITEM(m->seed, shifts),
                 (int[]){left, right});
}

static int make_function(maker *m)
{
    static const double exponents[] = {2, 2, 0.5, 0, 1, -1, 1.5, 0.4545, 7};
    if (!one_in(m->seed, 4))
        return apply(m, &RANDOM_ITEM(m->seed, functions));
    const int base = one_in(m->seed, 6) ? literal(m, 10) : latest(m);
    const bool varies = m->f->terms[base].op == CONSTANT || one_in(m->seed, 4);
    return spell(m, &power,
                 (int[]){base, varies ? variable(m) : literal(m, RANDOM_ITEM(m->seed, exponents))});
}

static table *random_table(maker *m)
{
    static const double steps[] = {1, 1, 1, 0.5, 0.1, 1.0 / 7, 13, 700};
    table *t = &m->f->tables[m->f->table_count++];
    t->count = 1 + random_below(m->seed, one_in(m->seed, 4) ? MAX_KEYS : one_in(m->seed, 3) ? 20 : 6);
    const double step = RANDOM_ITEM(m->seed, steps);
    const bool whole = one_in(m->seed, 2), gaps = one_in(m->seed, 3);
    int place = random_below(m->seed, 8) - 4;
    for (int k = 0; k < t->count; k++) {
        t->keys[k] = place * step;
        place += 1 + random_below(m->seed, 3);
    }
    for (int k = 0; k <= t->count; k++)
        t->values[k] = gaps && one_in(m->seed, 4) ? NAN : whole ? random_below(m->seed, 256) : any_number(m);
    if (one_in(m->seed, 10))
        t->keys[0] = -INFINITY;
    if (one_in(m->seed, 6))
        t->keys[t->count - 1] = one_in(m->seed, 2) ? INFINITY : 0x1p24 + 1;
    return t;
}

static int make_table(maker *m)
{
    enum { BY_RANK, DIGITIZE, BY_VALUE, BY_KEY, AMONG, LINES };
    static const struct {
        int op;
        const char *name;
    } kinds[] = {{CLASSIFY, "classify"}, {CLASSIFY, "digitize"}, {CLASSIFY, "classify"},
                 {RECLASS, "reclass"},   {ISIN, "isin"},         {INTERP, "interp"}};
    const int kind = random_below(m->seed, COUNT_OF(kinds));
    table *t = random_table(m);
    term made = {kinds[kind].op, 1, {latest(m)}, .table = t, .level = LEAF};
    char text[TA_MAX_EXPR_LENGTH];
    *text = '\0';
    append(text, "%s(%s", kinds[kind].name, m->f->terms[made.operands[0]].text);
    if (kind == BY_KEY) {
        for (int k = t->count - 1; k >= 0; k--) {
            append_number(text, k == t->count - 1 ? ", {" : ", ", t->keys[k]);
            append_number(text, ": ", t->values[k]);
        }
        append(text, "}");
        if (one_in(m->seed, 2)) {
            made.operands[made.count++] = operand(m);
            append(text, ", %s", m->f->terms[made.operands[1]].text);
        }
    } else {
        append_list(text, t->keys, t->count);
    }
    if (kind == BY_VALUE || kind == LINES)
        append_list(text, t->values, t->count + (kind == BY_VALUE));
    for (int k = 0; kind <= DIGITIZE && k <= t->count; k++)
        t->values[k] = k + (kind == BY_RANK);
    append(text, ")");
    return add_term(m, made, text);
}

static int make_several(maker *m)
{
    static const struct {
        int op;
        const char *name;
    } kinds[] = {{FOLD_MIN, "min"},
                 {FOLD_NANMIN, "nanmin"},
                 {FOLD_MAX, "max"},
                 {MEAN, "mean"},
                 {NANSUM, "nansum"},
                 {NANMEAN, "nanmean"},
                 {MEDIAN, "median"},
                 {NANMEDIAN, "nanmedian"},
                 {MEDIAN, "median"},
                 {NANMEDIAN, "nanmedian"},
                 {MODE, "mode"},
                 {NANMODE, "nmode"},
                 {PERCENTILE, "percentile"},
                 {NANPERCENTILE, "nanpercentile"},
                 {ARGMAX, "argmax"},
                 {NANARGMIN, "nanargmin"}};
    const int kind = random_below(m->seed, COUNT_OF(kinds));
    const int count = 2 + random_below(m->seed, one_in(m->seed, 4) ? MAX_OPERANDS - 1 : 7);
    const bool only_bands = one_in(m->seed, 2);
    term made = {kinds[kind].op, count, .level = LEAF};
    char text[TA_MAX_EXPR_LENGTH];
    *text = '\0';
    const bool takes_percent = made.op == PERCENTILE || made.op == NANPERCENTILE;
    made.constant = takes_percent ? random_below(m->seed, 41) * 2.5 : 50;
    append(text, "%s", kinds[kind].name);
    for (int k = 0; k < count; k++) {
        made.operands[k] = only_bands || (k > 0 && one_in(m->seed, 2)) ? band(m, FIRST_OF_STACK + k)
                           : k == 0                                    ? latest(m)
                           : one_in(m->seed, 6)                        ? literal(m, any_number(m))
                                                                       : variable(m);
        append(text, "%s%s", k ? ", " : takes_percent ? "([" : "(", m->f->terms[made.operands[k]].text);
    }
    if (takes_percent)
        append_number(text, "], ", made.constant);
    append(text, ")");
    return add_term(m, made, text);
}

/* A band, whole or with holes. */
static int make_copy(maker *m)
{
    const int copied = variable(m);
    if (one_in(m->seed, 3))
        return copied;
    const int condition = make_comparison(m), hole = literal(m, NAN);
    return spell(m, &choices[1],
                 one_in(m->seed, 2) ? (int[]){condition, copied, hole} : (int[]){condition, hole, copied});
}

static int make_operation(maker *m)
{
    static int (*const makers[THEMES])(maker *) = {make_arithmetic, make_affine,  make_logic,    make_flags,
                                                   make_table,      make_several, make_function, make_copy};
    const int choice = random_below(m->seed, 8);
    const int kind = choice < 4    ? (int)m->f->theme
                     : choice == 4 ? EXACT
                     : choice == 5 ? LOGIC
                                   : random_below(m->seed, THEMES);
    const int made = makers[kind](m);
    /* Adding 0 settles the sign of a zero, for the terms that go on from it. */
    const bool unsettled = is_order_statistic(m->f->terms[made].op);
    m->pool[m->pool_size++] = unsettled ? spell(m, &arithmetic[0], (int[]){made, literal(m, 0)}) : made;
    return made;
}

static void mark_needed(formula *f, int index)
{
    term *t = &f->terms[index];
    if (t->needed)
        return;
    t->needed = true;
    f->uses[t->input] |= t->op == INPUT || t->op == RAW;
    for (int k = 0; k < t->count; k++)
        mark_needed(f, t->operands[k]);
}

static int make_mask(maker *m)
{
    static int (*const makers[])(maker *) = {flags, make_flags, make_comparison, make_table};
    m->pool_size = one_in(m->seed, 4) ? m->pool_size : 0;
    return RANDOM_ITEM(m->seed, makers)(m);
}

void make_formula(formula *f, uint64_t seed, bool one_band_part)
{
    maker m = {f, &seed, .only_band = -1};
    static const theme for_one_band[] = {FLAGS, FLAGS, FLAGS, TABLES, TABLES, FUNCTIONS, FUNCTIONS};
    const bool favoured = one_band_part && !one_in(&seed, 3);
    f->theme = favoured ? RANDOM_ITEM(&seed, for_one_band) : (theme)random_below(&seed, THEMES);
    f->term_count = f->table_count = 0;
    f->text[0] = '\0';
    memset(f->uses, 0, sizeof f->uses);

    const int most = one_band_part ? 5 : one_in(&seed, 4) ? MAX_OPERATIONS : 4;
    const int count = 1 + random_below(&seed, most),
              on_one_band = one_band_part ? 1 + random_below(&seed, 3) : 0;
    const int one_band = f->theme == FLAGS ? FIRST_FLAGS : random_below(&seed, FIRST_OF_STACK);
    for (int made = 0; made < count; made++) {
        m.only_band = made < on_one_band ? one_band : -1;
        f->results[0] = make_operation(&m);
    }
    m.only_band = -1;
    if (one_in(&seed, 12)) { /* alone, this has a loop of its own */
        const int a = band(&m, 0), b = band(&m, 1);
        f->results[0] = spell(&m, &(spelling)CALL2(ND, "nd"), (const int[]){a, b});
    }
    f->result_count = one_in(&seed, 5) ? 2 + random_below(&seed, MAX_RESULTS - 1) : 1;
    for (int k = 1; k < f->result_count; k++)
        f->results[k] = operand(&m);
    f->mask = one_in(&seed, 4) ? make_mask(&m) : -1;

    for (int k = 0; k < f->result_count; k++) {
        append(f->text, "%s%s", k ? ", " : f->result_count > 1 ? "[" : "", f->terms[f->results[k]].text);
        mark_needed(f, f->results[k]);
    }
    append(f->text, "%s", f->result_count > 1 ? "]" : "");
    if (f->mask >= 0)
        mark_needed(f, f->mask);
}

ta_expr *compile_formula(const formula *f)
{
    ta_name names[INPUTS];
    ta_expr_input inputs[INPUTS];
    for (int i = 0; i < INPUTS; i++) {
        names[i] = input_name(i);
        inputs[i] = (ta_expr_input){.name = names[i].text};
    }
    ta_expr *expr;
    const char *mask = f->mask < 0 ? NULL : f->terms[f->mask].text;
    assert_ok(
        ta_expr_compile(f->text, inputs, INPUTS, TA_OPTIONS(ta_expr_options, .mask = mask), &expr, &err));
    return expr;
}

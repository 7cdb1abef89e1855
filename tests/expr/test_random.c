/* Seeded random formulas against a plain evaluator, bit for bit: over all cell types, and from many threads.
 */
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "support/tiles.h"

/* Q is never scaled, so it alone meets bit operators. */
enum { INPUTS = 4, Q = 3, MAX_TERMS = 24, COLS = 139, ROWS = 2, LEAF = 9 };
static const ta_expr_input inputs[INPUTS] = {{.name = "A"}, {.name = "B"}, {.name = "C"}, {.name = "Q"}};

enum {
    INPUT = -1,
    RAW = -2,
    CONSTANT = -3,
    WHERE = -4,
    ND = -5,
    CLIP = -6,
    MEDIAN = -7,
    AND3 = -8,
    OR3 = -9
};

/* clang-format off */
static const struct {
    int op;
    const char *form;
    int level, needs[3]; /* how tightly it binds, and how tightly its operands must to go without brackets */
} operations[] = {
    {TA_ADD, "%s + %s", 5, {5, 6}},           {TA_SUBTRACT, "%s - %s", 5, {5, 6}},   {TA_MULTIPLY, "%s * %s", 6, {6, 7}},
    {TA_DIVIDE, "%s / %s", 6, {6, 7}},        {ND, "nd(%s, %s)", LEAF, {0}},         {WHERE, "%s ? %s : %s", 0, {1, 0, 0}},
    {TA_LESS, "%s < %s", 3, {5, 5}},          {TA_NEGATE, "-%s", 7, {7}},            {TA_GREATER_EQUAL, "%s >= %s", 3, {5, 5}},
    {TA_EQUAL, "%s == %s", 3, {5, 5}},        {TA_NOT_EQUAL, "%s != %s", 3, {5, 5}}, {TA_FLOOR_DIVIDE, "%s // %s", 6, {6, 7}},
    {TA_MODULO, "%s %% %s", 6, {6, 7}},       {TA_POWER, "%s**%s", 8, {LEAF, 7}},    {TA_AND, "%s && %s", 2, {2, 3}},
    {TA_OR, "%s or %s", 1, {1, 2}},           {AND3, "%s &&& %s", 2, {2, 3}},        {OR3, "%s ||| %s", 1, {1, 2}},
    {TA_NOT, "!%s", 7, {7}},                  {TA_MIN, "min(%s, %s)", LEAF, {0}},    {TA_MAX_VALID, "nanmax(%s, %s)", LEAF, {0}},
    {TA_MERGE, "coalesce(%s, %s)", LEAF, {0}}, {TA_IS_NODATA, "isnull(%s)", LEAF, {0}}, {TA_ABS, "abs(%s)", LEAF, {0}},
    {TA_SQRT, "sqrt(%s)", LEAF, {0}},         {TA_LOG, "log(%s)", LEAF, {0}},        {TA_EXP, "exp(%s)", LEAF, {0}},
    {TA_ROUND, "round(%s)", LEAF, {0}},       {TA_TRUNC, "int(%s)", LEAF, {0}},      {TA_FMOD, "fmod(%s, %s)", LEAF, {0}},
    {TA_ATAN2, "atan2(%s, %s)", LEAF, {0}},   {CLIP, "clip(%s, %s, %s)", LEAF, {0}}, {MEDIAN, "abs(median(%s, %s, %s))", LEAF, {0}},
    {TA_BIT_AND, "%s & %s", 4, {5, 5}},       {TA_SHIFT_RIGHT, "%s >> %s", 4, {5, 5}},
    {TA_MASK, "if(!%2$s, null(), %1$s)", LEAF, {0, 7}}};
/* clang-format on */

/* Operands are earlier terms, so some are used twice. The last term is the result. */
typedef struct {
    int op, operands[3], level;
    double constant;
    char text[256];
} term;

typedef struct {
    term terms[MAX_TERMS];
    int count;
    char text[MAX_TERMS * 300];
} formula;

static void add_operation(formula *f, uint64_t *seed)
{
    const int kind = random_below(seed, random_below(seed, 2) ? 8 : COUNT_OF(operations));
    term *made = &f->terms[f->count];
    *made = (term){operations[kind].op, .level = operations[kind].level};
    char texts[3][sizeof made->text + 2];
    for (int k = 0; k < 3; k++) {
        int at = random_below(seed, 2) ? f->count - 1 - random_below(seed, 2) : random_below(seed, f->count);
        if (made->op == TA_BIT_AND || made->op == TA_SHIFT_RIGHT)
            at = k ? 0 : f->count % 2 ? Q + 3 : 1;
        if (made->op == TA_MASK &&
            k == 1) /* a constant would make it the word `nodata`, which `==` tests for */
            at = 3 + random_below(seed, INPUTS);
        made->operands[k] = at;
        snprintf(texts[k], sizeof *texts, f->terms[at].level < operations[kind].needs[k] ? "(%s)" : "%s",
                 f->terms[at].text);
    }
    snprintf(made->text, sizeof made->text, operations[kind].form, texts[0], texts[1], texts[2]);
    if (strlen(made->text) > 60 || random_below(seed, 8) == 0) {
        sprintf(f->text + strlen(f->text), "t%d = %s; ", f->count, made->text);
        sprintf(made->text, "t%d", f->count);
        made->level = LEAF;
    }
    f->count++;
}

static void make_formula(formula *f, uint64_t seed)
{
    static const double constants[] = {0, 1, 2, 3, 0.5, 0.1, 1e-4, 7.5, 10000, 1e300};
    *f = (formula){0};
    for (; f->count < 3 + INPUTS + 1; f->count++) {
        term *made = &f->terms[f->count];
        const int input = (f->count - 3) % INPUTS;
        *made = (term){f->count < 3 ? CONSTANT : f->count < 3 + INPUTS ? INPUT : RAW, {input}, .level = LEAF};
        made->constant = constants[random_below(&seed, COUNT_OF(constants))];
        if (made->op == CONSTANT)
            sprintf(made->text, "%g", made->constant);
        else
            sprintf(made->text, made->op == RAW ? "raw(%s)" : "%s", inputs[input].name);
    }
    for (int left = 1 + random_below(&seed, MAX_TERMS - f->count); left > 0; left--)
        add_operation(f, &seed);
    sprintf(f->text + strlen(f->text), "%s", f->terms[f->count - 1].text);
}

static double binary(ta_binary_op op, double a, double b)
{
    const double result = reference_binary(op, a, b);
    return isinf(result) && !isinf(a) && !isinf(b) ? NAN : result;
}

static double apply(const formula *f, const term *t, double a, double b, double c)
{
    switch (t->op) {
    case WHERE:
        return isnan(a) ? NAN : a != 0 ? b : c;
    case ND:
        return binary(TA_DIVIDE, binary(TA_SUBTRACT, a, b), binary(TA_ADD, a, b));
    case CLIP:
        return binary(TA_MIN, binary(TA_MAX, a, b), c);
    case MEDIAN:
        return fabs(binary(TA_MAX, binary(TA_MIN, a, b), binary(TA_MIN, binary(TA_MAX, a, b), c)));
    case AND3:
        return a == 0 || b == 0 ? 0 : binary(TA_AND, a, b);
    case OR3:
        return fabs(a) > 0 || fabs(b) > 0 ? 1 : binary(TA_OR, a, b);
    default:
        break;
    }
    if (t->op == TA_POWER && f->terms[t->operands[1]].op == CONSTANT && (b == 2 || b == 0.5))
        return b == 2 ? binary(TA_MULTIPLY, a, a) : sqrt(a);
    if (t->op < TA_NEGATE)
        return binary((ta_binary_op)t->op, a, b);
    const double result = reference_unary((ta_unary_op)t->op, a, TA_FLOAT64);
    return isinf(result) && !isinf(a) ? NAN : result;
}

static double evaluate(const formula *f, ta_tile *const *tiles, int col, int row, bool raw)
{
    double values[MAX_TERMS];
    for (int i = 0; i < f->count; i++) {
        const term *t = &f->terms[i];
        const int *at = t->operands;
        values[i] = t->op == CONSTANT ? t->constant
                    : t->op == INPUT || t->op == RAW
                        ? reference_load(tiles[at[0]], 0, col, row, raw || t->op == RAW)
                        : apply(f, t, values[at[0]], values[at[1]], values[at[2]]);
    }
    return values[f->count - 1];
}

static void make_tiles(uint64_t *seed, ta_tile **tiles)
{
    int type_count = 0;
    while (every_type[type_count])
        type_count++;
    /* Inputs of one type take the fused loops. */
    const bool alike = random_below(seed, 2), edges = random_below(seed, 2);
    const char *type = random_below(seed, 2) ? "uint16" : every_type[random_below(seed, type_count)];
    for (int i = 0; i < INPUTS; i++) {
        type = alike ? type : every_type[random_below(seed, type_count)];
        tiles[i] = random_tile(random_bits(seed), COLS, ROWS, type, edges);
        if (i != Q && random_below(seed, 4) == 0)
            tiles[i] = scaled(tiles[i], 1e-4, -0.1 * random_below(seed, 2));
    }
}

static void compare(const formula *f, uint64_t seed)
{
    static const char *const outputs[] = {"float64", "float64",    "float32", "float32",  "int16",
                                          "uint8",   "float32ud0", "int64",   "uint16raw"};
    ta_tile *tiles[INPUTS], *got;
    ta_expr *expr;
    ta_counts counts = {0}, wanted_counts = {0};
    make_tiles(&seed, tiles);
    const ta_cell_type type = type_named(outputs[random_below(&seed, COUNT_OF(outputs))]);
    const ta_kernel_options *options =
        TA_OPTIONS(ta_kernel_options, .raw = random_below(&seed, 8) == 0, .has_fill = true, .fill = 9,
                   .pack = {random_below(&seed, 6) ? 1 : 1e-4, 0}, .counts = &counts);
    assert_ok(ta_expr_compile(f->text, inputs, INPUTS, NULL, &expr, &err));
    assert_ok(ta_expr_run(expr, tiles, type, options, &got, &err));
    for (int cell = 0; cell < COLS * ROWS; cell++) {
        const int col = cell % COLS, row = cell / COLS;
        const double value = evaluate(f, tiles, col, row, options->raw) / options->pack.scale;
        const exact wanted = reference_store(type, value, options, &wanted_counts),
                    stored = stored_at(got, 0, col, row);
        if (!same_value(stored, wanted))
            fail_msg("%s of (%.17g, %.17g, %.17g, %.17g) to %s on %s: wanted %.21Lg, got %.21Lg", f->text,
                     reference_load(tiles[0], 0, col, row, options->raw),
                     reference_load(tiles[1], 0, col, row, options->raw),
                     reference_load(tiles[2], 0, col, row, options->raw),
                     reference_load(tiles[Q], 0, col, row, true), ta_cell_type_name(type).text,
                     ta_cpu_name(ta_cpu_path()), wanted, stored);
    }
    assert_true(counts.undefined <= counts.nodata);
    wanted_counts.undefined = counts.undefined; /* test_language.c has the rules for that one */
    assert_counts(f->text, counts, wanted_counts);
    ta_tile_release(got);
    ta_expr_release(expr);
    for (int i = 0; i < INPUTS; i++)
        ta_tile_release(tiles[i]);
}

static void random_formulas_match_a_plain_evaluator(void)
{
    formula f;
    for (uint64_t seed = 0; seed < 1500; seed++) {
        make_formula(&f, seed);
        compare(&f, ~seed);
    }
}

typedef struct {
    ta_expr *expr;
    ta_tile *tiles[INPUTS];
    ta_counts counts;
} shared_job;

static void *run_job(void *user)
{
    shared_job *job = user;
    ta_expr *own = ta_expr_retain(job->expr);
    ta_tile *result = NULL;
    const ta_status status =
        ta_expr_run(own, job->tiles, ta_cell_type_of(TA_FLOAT32),
                    TA_OPTIONS(ta_kernel_options, .counts = &job->counts), &result, NULL);
    ta_expr_release(own);
    return status == TA_OK ? result : NULL;
}

static void threads_share_one_formula(void)
{
    shared_job job = {0};
    pthread_t threads[8];
    for (int i = 0; i < INPUTS; i++)
        job.tiles[i] = random_tile((uint64_t)i, 200, 100, "int16", false);
    assert_ok(ta_expr_compile("[nd(A, B), median(A, B, C) / (Q & 3), classify(C, [0, 9]) + row()]", inputs,
                              INPUTS, NULL, &job.expr, &err));
    ta_tile *wanted = run_job(&job);
    const ta_counts once = job.counts;
    for (int i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, run_job, &job), 0);
    for (int i = 0; i < COUNT_OF(threads); i++) {
        void *got;
        assert_int_equal(pthread_join(threads[i], &got), 0);
        check_and_release(got, ta_tile_retain(wanted));
    }
    assert_true(once.undefined > 0 && job.counts.undefined == 9 * once.undefined &&
                job.counts.valid == 9 * once.valid);
    ta_tile_release(wanted);
    ta_expr_release(job.expr);
    for (int i = 0; i < INPUTS; i++)
        ta_tile_release(job.tiles[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {each_cpu_test(random_formulas_match_a_plain_evaluator),
                                       plain_test(threads_share_one_formula)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

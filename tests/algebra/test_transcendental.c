/* The transcendental run operations, against the C library's long double functions. */
#include <float.h>

#include "algebra/runs.h"
#include "support/reference.h"
#include "support/tiles.h"

static exact log_base(exact a, exact base)
{
    return a > 0 && base > 0 ? logl(a) / logl(base) : NAN;
}

typedef struct {
    int op;
    const char *name;
    exact (*unary)(exact);
    exact (*binary)(exact, exact);
} function;

#define UNARY(op, name)       \
    {                         \
        op, #name, name, NULL \
    }
#define BINARY(op, name)      \
    {                         \
        op, #name, NULL, name \
    }
static const function functions[] = {
    UNARY(TA_EXP, expl),          UNARY(TA_LOG, logl),    UNARY(TA_LOG2, log2l),    UNARY(TA_LOG10, log10l),
    UNARY(TA_SIN, sinl),          UNARY(TA_COS, cosl),    UNARY(TA_TAN, tanl),      UNARY(TA_ASIN, asinl),
    UNARY(TA_ACOS, acosl),        UNARY(TA_ATAN, atanl),  UNARY(TA_SINH, sinhl),    UNARY(TA_COSH, coshl),
    UNARY(TA_TANH, tanhl),        BINARY(TA_POWER, powl), BINARY(TA_ATAN2, atan2l), BINARY(TA_HYPOT, hypotl),
    BINARY(TA_LOG_BASE, log_base)};

/* Each is used with both signs. */
static const double edges[] = {0,          DBL_TRUE_MIN,    DBL_MIN, 1e-200,  0.1,      0.5,  0.75,
                               1,          1 + DBL_EPSILON, M_PI_2,  2,       3,        M_PI, 10,
                               709.5,      710.4,           711,     745,     746,      1e9,  0x1p52 - 0.5,
                               0x1p52 + 1, 0x1p53,          1e200,   DBL_MAX, INFINITY, NAN};
enum { EDGES = 2 * COUNT_OF(edges), LENGTH = 101 };

static double edge(int i)
{
    return i % 2 ? -edges[i / 2] : edges[i / 2];
}

static double random_operand(uint64_t *seed)
{
    const double unit = (double)(random_bits(seed) >> 11) * 0x1p-52 - 1;
    switch (random_below(seed, 6)) {
    case 0:
        return edge(random_below(seed, EDGES));
    case 1:
        return random_below(seed, 60) - 10;
    case 2:
        return ldexp(unit, random_below(seed, 2100) - 1076);
    case 3:
        return ldexp(unit, random_below(seed, 30));
    case 4:
        return 1 + ldexp(unit, -random_below(seed, 50));
    default:
        return unit;
    }
}

/* With the guard, as every caller has. */
static void run(int op, const double *a, const double *b, double *results, int length)
{
    const ta_run_loops *loops = ta_select_run_loops();
    const double *operands[] = {a, b};
    loops->op[op](operands, results, (size_t)length);
    loops->guard(operands, op < TA_NEGATE ? 2 : 1, results, (size_t)length);
}

static double one_cell(int op, double a, double b)
{
    double result;
    run(op, &a, &b, &result, 1);
    return result;
}

static void assert_accurate(const function *f, double a, double b)
{
    b = f->unary ? 0 : b;
    exact wanted = isnan(a) || isnan(b) ? NAN : f->unary ? f->unary(a) : f->binary(a, b);
    if (isinf((double)wanted) && !isinf(a) && !isinf(b))
        wanted = NAN;
    const double got = one_cell(f->op, a, b);
    if (same_value(got, (double)wanted))
        return;
    const bool may_round = isfinite(wanted) && wanted != 0 && !isinf(a) && !isinf(b);
    const exact ulp = may_round ? fmaxl(ldexpl(DBL_EPSILON, ilogbl(wanted)), DBL_TRUE_MIN) : 0;
    if (!may_round || !(fabsl(got - wanted) <= (f->op == TA_LOG_BASE ? 8 : 4) * ulp))
        fail_msg("%s(%.17g, %.17g) on %s: wanted %.21Lg, got %.17g", f->name, a, b,
                 ta_cpu_name(ta_cpu_path()), wanted, got);
}

static void results_are_within_a_few_ulps(void)
{
    uint64_t seed = 1;
    for (const function *f = functions; f < functions + COUNT_OF(functions); f++) {
        for (int i = 0; i < EDGES * EDGES; i++)
            assert_accurate(f, edge(i / EDGES), edge(i % EDGES));
        for (int i = 0; i < 20000; i++) {
            const double a = random_operand(&seed), b = random_operand(&seed);
            assert_accurate(f, a, b);
        }
    }
}

static void a_result_depends_on_neither_place_nor_neighbours(void)
{
    uint64_t seed = 2;
    for (const function *f = functions; f < functions + COUNT_OF(functions); f++)
        for (int length = 1; length <= LENGTH; length++) {
            double a[LENGTH], b[LENGTH], results[LENGTH + 1];
            for (int i = 0; i < length; i++) {
                a[i] = random_operand(&seed);
                b[i] = random_operand(&seed);
            }
            results[length] = 42;
            run(f->op, a, b, results, length);
            assert_true(results[length] == 42);
            for (int i = 0; i < length; i++)
                if (!same_value(results[i], one_cell(f->op, a[i], b[i])))
                    fail_msg("%s(%.17g, %.17g) differs at %d of %d", f->name, a[i], b[i], i, length);
        }
}

static void assert_exact(int op, double a, double b, double wanted)
{
    const double got = one_cell(op, a, b);
    if (!same_value(got, wanted))
        fail_msg("operation %d of (%.17g, %.17g) on %s: wanted %.17g, got %.17g", op, a, b,
                 ta_cpu_name(ta_cpu_path()), wanted, got);
}

static void exact_powers_and_logarithms_are_exact(void)
{
    for (int n = -307; n <= 308; n++)
        assert_exact(TA_LOG10, (double)powl(10, n), 0, n);
    for (int n = -22; n <= 22; n++)
        assert_exact(TA_POWER, 10, n, (double)powl(10, n));
    for (int n = -1074; n <= 1023; n++) {
        assert_exact(TA_LOG2, ldexp(1, n), 0, n);
        assert_exact(TA_LOG_BASE, ldexp(1, n), 2, n);
        assert_exact(TA_POWER, 2, n, ldexp(1, n));
    }
    for (int base = 2; base < 1000; base++) {
        int64_t power = 1;
        for (int n = 0; power < INT64_C(1) << 53; n++, power *= base) {
            assert_exact(TA_POWER, base, n, (double)power);
            assert_exact(TA_POWER, -base, n, (double)(n % 2 ? -power : power));
            assert_exact(TA_LOG_BASE, (double)power, base, n);
        }
        assert_exact(TA_POWER, base * base, 0.5, base);
        assert_exact(TA_POWER, base * base, 1.5, base * base * base);
        assert_exact(TA_POWER, base / 7.0, 1, base / 7.0);
    }
    assert_exact(TA_POWER, 8, 1 / 3.0, 2);
    assert_exact(TA_POWER, 1, 0.3, 1);
    assert_exact(TA_EXP, 0, 0, 1);
    assert_exact(TA_LOG, 1, 0, 0);
    assert_exact(TA_LOG, M_E, 0, 1);
}

static void exact_angles_and_lengths_are_exact(void)
{
    for (int m = 1; m < 60; m++) {
        for (int n = 0; n < m; n++)
            assert_exact(TA_HYPOT, m * m - n * n, 2 * m * n, m * m + n * n);
        assert_exact(TA_HYPOT, 0, -m / 7.0, m / 7.0);
        for (int y = -1; y <= 1; y++)
            for (int x = -1; x <= 1; x++)
                assert_exact(TA_ATAN2, y * m / 7.0, x * m / 7.0, (double)atan2l(y, x));
    }
    for (int halves = -2; halves <= 2; halves++) {
        assert_exact(TA_ASIN, halves / 2.0, 0, (double)asinl(halves / 2.0));
        assert_exact(TA_ACOS, halves / 2.0, 0, (double)acosl(halves / 2.0));
        assert_exact(TA_COS, halves * M_PI, 0, halves % 2 ? -1 : 1);
        assert_exact(TA_SIN, halves * M_PI + M_PI_2, 0, halves % 2 ? -1 : 1);
    }
    assert_exact(TA_ATAN, -1, 0, -M_PI_4);
    assert_exact(TA_COSH, 0, 0, 1);
    assert_exact(TA_TANH, 50, 0, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        each_cpu_test(results_are_within_a_few_ulps),
        each_cpu_test(a_result_depends_on_neither_place_nor_neighbours),
        each_cpu_test(exact_powers_and_logarithms_are_exact),
        each_cpu_test(exact_angles_and_lengths_are_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

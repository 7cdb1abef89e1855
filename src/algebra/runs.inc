/* The loops of runs.h; compiled for each CPU path. */

#define DEFINE_OP(name, arity, formula)                                                          \
    TA_TARGET static void TA_PATH(name)(const double *const *operands, double *restrict results, \
                                        size_t length)                                           \
    {                                                                                            \
        const double *restrict first = operands[0], *restrict second = operands[(arity) / 2],    \
                               *restrict third = operands[(arity)-1];                            \
        TA_UNROLL                                                                                \
        for (size_t i = 0; i < length; i++) {                                                    \
            __attribute__((unused)) const double a = first[i], b = second[i], c = third[i];      \
            results[i] = (formula);                                                              \
        }                                                                                        \
    }
#define DEFINE_UNARY(op, formula) DEFINE_OP(run_##op, 1, formula)
#define DEFINE_BINARY(op, formula) DEFINE_OP(run_##op, 2, formula)
#define DEFINE_TERNARY(op, formula) DEFINE_OP(run_##op, 3, formula)
EACH_UNARY_OP(DEFINE_UNARY)
EACH_BINARY_OP(DEFINE_BINARY)
EACH_TERNARY_OP(DEFINE_TERNARY)
EACH_UNARY_TRANSCENDENTAL(DEFINE_UNARY)
EACH_BINARY_TRANSCENDENTAL(DEFINE_BINARY)

#undef TRANSCENDENTAL_ENTRY
#if defined(TA_HAS_LIBMVEC) && TA_PATH(LANES) > 1
#include "algebra/vector_math.inc"
#define TRANSCENDENTAL_ENTRY(op, formula) [op] = TA_PATH(vector_##op),
#else
#define TRANSCENDENTAL_ENTRY ENTRY
#endif

TA_TARGET static size_t TA_PATH(guard)(const double *const *operands, int operand_count, double *results,
                                       size_t length)
{
    /* x - x is +0, with no bit set, exactly where x is finite. */
    uint64_t any = 0;
    for (size_t i = 0; i < length; i++)
        any |= bits_of(results[i] - results[i]);
    if (!any)
        return 0;

    enum { SAW_NODATA = 1, SAW_INFINITY = 2 };
    int64_t saw[TA_RUN];
    memset(saw, 0, length * sizeof *saw);
    for (int k = 0; k < operand_count; k++)
        for (size_t i = 0; i < length; i++) {
            const double operand = operands[k][i];
            saw[i] |= (operand != operand ? SAW_NODATA : 0) | (fabs(operand) == INFINITY ? SAW_INFINITY : 0);
        }
    size_t count = 0;
    for (size_t i = 0; i < length; i++) {
        results[i] =
            ((fabs(results[i]) == INFINITY) & ((saw[i] & SAW_INFINITY) == 0)) ? TA_NODATA : results[i];
        count += (size_t)((results[i] != results[i]) & ((saw[i] & SAW_NODATA) == 0));
    }
    return count;
}

TA_TARGET static void TA_PATH(to_int_view)(const double *restrict values, int32_t *restrict ints,
                                           size_t length)
{
    for (size_t i = 0; i < length; i++)
        ints[i] = ta_to_int_view(values[i]);
}

TA_TARGET static void TA_PATH(from_int_view)(const int32_t *restrict ints, double *restrict values,
                                             size_t length)
{
    for (size_t i = 0; i < length; i++)
        values[i] = ta_from_int_view(ints[i]);
}

#define ENTRY(op, formula) [op] = TA_PATH(run_##op),
static const ta_run_loops TA_PATH(loops) = {{EACH_UNARY_OP(ENTRY) EACH_BINARY_OP(ENTRY) EACH_TERNARY_OP(ENTRY)
                                                 EACH_UNARY_TRANSCENDENTAL(TRANSCENDENTAL_ENTRY)
                                                     EACH_BINARY_TRANSCENDENTAL(TRANSCENDENTAL_ENTRY)},
                                            TA_PATH(guard),
                                            TA_PATH(to_int_view),
                                            TA_PATH(from_int_view)};

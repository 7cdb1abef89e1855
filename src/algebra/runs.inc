/* The loops of runs.h; compiled for each CPU path. */

#define DEFINE_BINARY(op, formula)                                                                   \
    TA_TARGET static void TA_PATH(run_##op)(const double *const *operands, double *restrict results, \
                                            size_t length)                                           \
    {                                                                                                \
        const double *restrict first = operands[0], *restrict second = operands[1];                  \
        for (size_t i = 0; i < length; i++) {                                                        \
            const double a = first[i], b = second[i];                                                \
            results[i] = (formula);                                                                  \
        }                                                                                            \
    }
#define DEFINE_UNARY(op, formula)                                                                    \
    TA_TARGET static void TA_PATH(run_##op)(const double *const *operands, double *restrict results, \
                                            size_t length)                                           \
    {                                                                                                \
        const double *restrict first = operands[0];                                                  \
        for (size_t i = 0; i < length; i++) {                                                        \
            const double a = first[i];                                                               \
            results[i] = (formula);                                                                  \
        }                                                                                            \
    }
EACH_BINARY_OP(DEFINE_BINARY)
EACH_UNARY_OP(DEFINE_UNARY)

TA_TARGET static size_t TA_PATH(guard)(const double *const *operands, int operand_count, double *results,
                                       size_t length, uint8_t *undefined)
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
        saw[i] = (results[i] != results[i]) & ((saw[i] & SAW_NODATA) == 0);
        count += (size_t)saw[i];
    }
    for (size_t i = 0; undefined && count > 0 && i < length; i++)
        undefined[i] |= (uint8_t)saw[i];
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

#define BINARY_ENTRY(op, formula) [op] = TA_PATH(run_##op),
#define UNARY_ENTRY(op, formula) [(op)-TA_NEGATE] = TA_PATH(run_##op),
static const ta_run_loops TA_PATH(loops) = {{EACH_BINARY_OP(BINARY_ENTRY)},
                                            {EACH_UNARY_OP(UNARY_ENTRY)},
                                            TA_PATH(guard),
                                            TA_PATH(to_int_view),
                                            TA_PATH(from_int_view)};

/* The loops of stack.h; compiled for each CPU path. */

#define LANE double
#define LANES(name) TA_PATH(name)
#include "algebra/network.inc"
#undef LANE
#undef LANES

/* NoData becomes infinity, which sorts last. */
TA_TARGET static void TA_PATH(put)(ta_stack *stack, int level, const double *values)
{
    const size_t length = stack->length;
    double *restrict valid = stack->valid, *kept = stack->levels[level];
    if (level == 0)
        memset(valid, 0, length * sizeof *valid);
    TA_UNROLL
    for (size_t i = 0; i < length; i++) {
        const double value = values[i];
        valid[i] += value == value ? 1 : 0;
        kept[i] = value < INFINITY ? value : INFINITY;
    }
}

TA_TARGET static void TA_PATH(sort_put)(ta_stack *stack)
{
    if (stack->depth == 0)
        memset(stack->valid, 0, sizeof stack->valid);
    TA_PATH(sort_levels)(stack->levels, stack->depth, stack->length);
}

TA_TARGET static void TA_PATH(sort)(ta_stack *stack)
{
    for (int level = 0; level < stack->depth; level++)
        TA_PATH(put)(stack, level, stack->levels[level]);
    TA_PATH(sort_put)(stack);
}

TA_TARGET static void TA_PATH(quantile)(const ta_stack *stack, double fraction, double *restrict results)
{
    ta_run_values low, high, weight;
    int32_t rank[TA_RUN];
    const size_t length = stack->length;
    for (size_t i = 0; i < length; i++) {
        const double position = ta_quantile_position(fraction, stack->valid[i]);
        rank[i] = (int32_t)position;
        weight[i] = position - rank[i];
    }
    for (size_t i = 0; i < length; i++) {
        low[i] = stack->levels[rank[i]][i];
        high[i] = stack->levels[rank[i] + (weight[i] > 0)][i];
    }
    for (size_t i = 0; i < length; i++) {
        const double value = ta_between_ranks(low[i], high[i], weight[i]);
        results[i] = stack->valid[i] > 0 ? value : TA_NODATA;
    }
}

TA_TARGET static void TA_PATH(mode)(const ta_stack *stack, double *restrict results)
{
    ta_run_values repeats, most;
    const size_t length = stack->length;
    for (size_t i = 0; i < length; i++) {
        repeats[i] = most[i] = 1;
        results[i] = stack->valid[i] > 0 ? stack->levels[0][i] : TA_NODATA;
    }
    for (int level = 1; level < stack->depth; level++)
        for (size_t i = 0; i < length; i++) {
            const double value = stack->levels[level][i];
            repeats[i] =
                ((value == stack->levels[level - 1][i]) & (level < stack->valid[i])) ? repeats[i] + 1 : 1;
            results[i] = repeats[i] > most[i] ? value : results[i];
            most[i] = repeats[i] > most[i] ? repeats[i] : most[i];
        }
}

static const ta_stack_loops TA_PATH(loops) = {TA_PATH(sort), TA_PATH(quantile), TA_PATH(mode), TA_PATH(put),
                                              TA_PATH(sort_put)};

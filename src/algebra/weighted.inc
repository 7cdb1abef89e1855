/* The loops of weighted.c; compiled for each CPU path. They take `partials` and their number, LANES. */

TA_TARGET static void TA_PATH(add)(partials *restrict to, const double *restrict values,
                                   const double *restrict weights, size_t count)
{
    for (size_t i = 0; i < count; i += LANES)
    /* Once unrolled, GCC would not vectorise the extremes. */
#pragma GCC unroll 1
        for (size_t lane = 0; lane < LANES; lane++) {
            const double value = values[i + lane], weight = weights[i + lane];
            const double min = to->min[lane], max = to->max[lane];
            to->weight[lane] += weight;
            to->squared_weight[lane] += weight * weight;
            to->sum[lane] += weight * value;
            to->min[lane] = value < min ? value : min;
            to->max[lane] = value > max ? value : max;
        }
}

TA_TARGET static void TA_PATH(add_deviations)(double *restrict to, const double *restrict values,
                                              const double *restrict weights, size_t count, double mean)
{
    for (size_t i = 0; i < count; i += LANES)
#pragma GCC unroll 1
        for (size_t lane = 0; lane < LANES; lane++)
            to[lane] += weights[i + lane] * (values[i + lane] - mean) * (values[i + lane] - mean);
}

static const weighted_loops TA_PATH(loops) = {TA_PATH(add), TA_PATH(add_deviations)};

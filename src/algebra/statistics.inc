/* The loop of statistics.c; compiled for each CPU path. It takes `partials` and their number, LANES. */

TA_TARGET static void TA_PATH(add)(partials *restrict to, const double *restrict values, size_t count,
                                   double origin)
{
    for (size_t i = 0; i < count; i += LANES)
    /* Once unrolled, GCC would not vectorise the extremes. */
#pragma GCC unroll 1
        for (size_t lane = 0; lane < LANES; lane++) {
            const double value = values[i + lane], min = to->min[lane], max = to->max[lane];
            to->sum[lane] += value - origin;
            to->squares[lane] += (value - origin) * (value - origin);
            to->min[lane] = value < min ? value : min;
            to->max[lane] = value > max ? value : max;
        }
}

static add_fn *const TA_PATH(loop) = TA_PATH(add);

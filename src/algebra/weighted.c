#include "algebra/weighted.h"

#include <math.h>

#include "base/memory.h"

/* Partial results in fixed lanes, so that the order of additions is the same however they are vectorised. */
enum { LANES = TA_WEIGHTED_PADDING };

typedef struct {
    double weight[LANES], squared_weight[LANES], sum[LANES], min[LANES], max[LANES];
} partials;

typedef struct {
    void (*add)(partials *to, const double *values, const double *weights, size_t count);
    void (*add_deviations)(double *to, const double *values, const double *weights, size_t count,
                           double mean);
} weighted_loops;

#define TA_TEMPLATE "algebra/weighted.inc"
#include "base/each_cpu.h"

/* Rounding must not take the mean of equal values off them. */
static double mean_of(const ta_weighted *of)
{
    const double mean = of->sum / of->weight;
    return mean < of->min ? of->min : mean > of->max ? of->max : mean;
}

ta_weighted ta_weighted_of(double *values, double *weights, size_t count)
{
    const weighted_loops *loop = TA_SELECT_PATH(loops);
    const size_t whole = count / LANES * LANES;
    partials lanes = {0};
    for (size_t lane = 0; lane < LANES; lane++) {
        lanes.min[lane] = lanes.max[lane] = values[0];
        values[count + lane] = values[0];
        weights[count + lane] = 0;
    }
    /* An infinite value times no weight would be NaN, so then each of the last few goes in a lane by itself.
     */
    const bool pads = isfinite(values[0]);
    loop->add(&lanes, values, weights, pads ? count : whole);
    ta_weighted of = {.min = values[0], .max = values[0]};
    for (size_t i = whole; !pads && i < count; i++)
        of = (ta_weighted){of.weight + weights[i], of.squared_weight + weights[i] * weights[i],
                           of.sum + weights[i] * values[i], TA_MIN_OF(of.min, values[i]),
                           .max = TA_MAX_OF(of.max, values[i])};
    for (size_t lane = 0; lane < LANES; lane++) {
        of.weight += lanes.weight[lane];
        of.squared_weight += lanes.squared_weight[lane];
        of.sum += lanes.sum[lane];
        of.min = TA_MIN_OF(of.min, lanes.min[lane]);
        of.max = TA_MAX_OF(of.max, lanes.max[lane]);
    }
    of.mean = mean_of(&of);
    double deviations[LANES] = {0}, total = 0;
    loop->add_deviations(deviations, values, weights, count, of.mean);
    for (size_t lane = 0; lane < LANES; lane++)
        total += deviations[lane];
    of.stddev = sqrt(total / of.weight);
    return of;
}

ta_weighted ta_weighted_merge(ta_weighted a, ta_weighted b)
{
    ta_weighted of = {a.weight + b.weight, a.squared_weight + b.squared_weight, a.sum + b.sum,
                      TA_MIN_OF(a.min, b.min), .max = TA_MAX_OF(a.max, b.max)};
    of.mean = mean_of(&of);
    /* Chan's update, as for plain statistics. */
    const double a_share = a.weight / of.weight, b_share = b.weight / of.weight, gap = b.mean - a.mean;
    of.stddev = a.weight == 0   ? b.stddev
                : b.weight == 0 ? a.stddev
                                : sqrt(a.stddev * a.stddev * a_share + b.stddev * b.stddev * b_share +
                                       gap * gap * a_share * b_share);
    return of;
}

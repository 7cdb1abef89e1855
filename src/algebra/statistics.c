#include "algebra/statistics.h"

#include <string.h>

#include "algebra/apply.h"
#include "algebra/stack.h"
#include "base/memory.h"

/* Calls `visit` with runs of the band's valid values. */
static ta_status visit_valid(const ta_tile *tile, int band,
                             ta_status (*visit)(void *, const ta_run *, ta_error *), void *state,
                             ta_error *err)
{
    TA_TRY(ta_check_band(band, tile->band_count, err));
    const ta_operand operand = {.band = &tile->bands[band].memory};
    return ta_apply(&(ta_kernel){.cols = tile->cols, .rows = tile->rows},
                    &(ta_job){&operand, 1, 0, 0, visit, state, .if_set = true}, err);
}

static ta_statistics no_statistics(uint64_t nodata)
{
    return (ta_statistics){.nodata = nodata, .min = NAN, .max = NAN, .mean = NAN, .stddev = NAN};
}

ta_statistics ta_statistics_merge(ta_statistics a, ta_statistics b)
{
    const uint64_t nodata = a.nodata + b.nodata;
    if (a.valid == 0 || b.valid == 0) {
        ta_statistics only = a.valid ? a : b.valid ? b : no_statistics(0);
        only.nodata = nodata;
        return only;
    }
    /* Chan's update, which keeps a small spread round a large mean. */
    const double count = (double)(a.valid + b.valid), gap = b.mean - a.mean;
    const double a_share = (double)a.valid / count, b_share = (double)b.valid / count;
    return (ta_statistics){.valid = a.valid + b.valid,
                           .nodata = nodata,
                           .min = TA_MIN_OF(a.min, b.min),
                           .max = TA_MAX_OF(a.max, b.max),
                           .sum = a.sum + b.sum,
                           .mean = (a.sum + b.sum) / count,
                           .stddev = sqrt(a.stddev * a.stddev * a_share + b.stddev * b.stddev * b_share +
                                          gap * gap * a_share * b_share)};
}

/* Partial results in fixed lanes, so that the order of additions is the same however they are vectorised. */
enum { LANES = 8, LONGEST_RUN = 1024 };

typedef struct {
    double sum[LANES], squares[LANES], min[LANES], max[LANES];
} partials;

typedef void add_fn(partials *to, const double *values, size_t count, double origin);

#define TA_TEMPLATE "algebra/statistics.inc"
#include "base/each_cpu.h"

static ta_statistics statistics_of_run(const double *values, size_t length)
{
    /* Sums are taken from the first value: that keeps their digits, and makes the padding count for nothing.
     */
    const double first = values[0], origin = isfinite(first) ? first : 0;
    const size_t whole = length / LANES * LANES;
    partials of;
    double rest[LANES];
    for (size_t lane = 0; lane < LANES; lane++) {
        of.sum[lane] = of.squares[lane] = 0;
        of.min[lane] = of.max[lane] = first;
        rest[lane] = whole + lane < length ? values[whole + lane] : first;
    }
    add_fn *add = *TA_SELECT_PATH(loop);
    add(&of, values, whole, origin);
    add(&of, rest, LANES, origin);
    double sum = 0, squares = 0, min = first, max = first;
    for (size_t lane = 0; lane < LANES; lane++) {
        sum += of.sum[lane];
        squares += of.squares[lane];
        min = TA_MIN_OF(min, of.min[lane]);
        max = TA_MAX_OF(max, of.max[lane]);
    }
    const double count = (double)length, variance = (squares - sum * sum / count) / count;
    return (ta_statistics){
        length, 0, min, max, origin * count + sum, origin + sum / count, sqrt(variance < 0 ? 0 : variance)};
}

ta_statistics ta_statistics_of(const double *values, size_t count)
{
    ta_statistics all = no_statistics(0);
    for (size_t at = 0; at < count; at += LONGEST_RUN)
        all = ta_statistics_merge(all, statistics_of_run(values + at, TA_MIN_OF(count - at, LONGEST_RUN)));
    return all;
}

static ta_status add_run_statistics(void *state, const ta_run *run, ta_error *err)
{
    (void)err;
    *(ta_statistics *)state =
        ta_statistics_merge(*(ta_statistics *)state, statistics_of_run(run->values[0], run->length));
    return TA_OK;
}

ta_status ta_tile_statistics(const ta_tile *tile, int band, ta_statistics *out, ta_error *err)
{
    TA_REQUIRE(tile, err);
    TA_REQUIRE(out, err);
    *out = no_statistics(0);
    TA_TRY(visit_valid(tile, band, add_run_statistics, out, err));
    out->nodata = (uint64_t)tile->cols * (uint64_t)tile->rows - out->valid;
    return TA_OK;
}

typedef struct {
    ta_range range;
    int bins;
    uint64_t *counts;
} histogram;

static ta_status add_run_to_histogram(void *state, const ta_run *run, ta_error *err)
{
    (void)err;
    const histogram to = *(const histogram *)state;
    const double span = to.range.max - to.range.min, width = span / to.bins;
    for (const double *value = run->values[0]; value < run->values[0] + run->length; value++) {
        if (*value < to.range.min || *value > to.range.max)
            continue;
        int bin = (int)fmin((*value - to.range.min) / span * to.bins, to.bins - 1);
        /* The edges decide, where the division has rounded across one. */
        bin -= *value < to.range.min + bin * width;
        bin += bin + 1 < to.bins && *value >= to.range.min + (bin + 1) * width;
        to.counts[bin]++;
    }
    return TA_OK;
}

ta_status ta_tile_histogram(const ta_tile *tile, int band, ta_range range, int bins, uint64_t *counts,
                            ta_error *err)
{
    TA_REQUIRE(tile, err);
    TA_REQUIRE(counts, err);
    if (bins < 1 || !(range.min < range.max) || !isfinite(range.max - range.min))
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "a histogram needs bins and a finite, rising range, not %d from %g to %g", bins,
                       range.min, range.max);
    return visit_valid(tile, band, add_run_to_histogram, &(histogram){range, bins, counts}, err);
}

static ta_status append_run(void *state, const ta_run *run, ta_error *err)
{
    (void)err;
    double **end = state;
    memcpy(*end, run->values[0], run->length * sizeof **end);
    *end += run->length;
    return TA_OK;
}

static double quantile_of_sorted(const double *sorted, size_t count, double fraction)
{
    if (count == 0)
        return NAN;
    const double position = fraction * (double)(count - 1);
    return ta_between_ranks(sorted[(size_t)position], sorted[(size_t)ceil(position)],
                            position - floor(position));
}

ta_status ta_tile_quantiles(const ta_tile *tile, int band, const double *fractions, int count, double *out,
                            ta_error *err)
{
    TA_REQUIRE(tile, err);
    TA_REQUIRE(fractions, err);
    TA_REQUIRE(out, err);
    for (int i = 0; i < count; i++)
        if (!(fractions[i] >= 0 && fractions[i] <= 1))
            return TA_FAIL(err, TA_ERR_ARGUMENT, "a quantile's fraction must be from 0 to 1, not %g",
                           fractions[i]);
    double *values = ta_alloc(ta_size_mul((size_t)tile->cols, (size_t)tile->rows), sizeof *values, err);
    if (!values)
        return TA_ERR_MEMORY;
    double *end = values;
    const ta_status status = visit_valid(tile, band, append_run, &end, err);
    ta_sort_doubles(values, (size_t)(end - values));
    for (int i = 0; i < count; i++)
        out[i] = quantile_of_sorted(values, (size_t)(end - values), fractions[i]);
    free(values);
    return status;
}

/* Kriging's drift: its terms from the covariates, and least squares on them. */
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "interpolate/estimator.h"

enum { MOST_TERMS = 512 };

/* A term with less than this of its squared length left is explained by those before it. */
#define LEAST_NEW_SHARE 1e-16

static int compare_numbers(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Centred and scaled, so that a large offset does not pass for a constant. */
static ta_drift_part continuous_part(const double *values, size_t count)
{
    double sum = 0, reach = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i] - values[0];
    const double mean = values[0] + sum / (double)count;
    for (size_t i = 0; i < count; i++)
        reach = fmax(reach, fabs(values[i] - mean));
    return (ta_drift_part){.count = 1, .mean = mean, .inverse_scale = reach > 1e-100 ? 1 / reach : 0};
}

static ta_drift_part class_part(double *values, size_t count, ta_arena *arena, ta_error *err)
{
    qsort(values, count, sizeof *values, compare_numbers);
    size_t distinct = 1;
    for (size_t i = 1; i < count; i++)
        if (values[i] != values[distinct - 1])
            values[distinct++] = values[i];
    double *codes = TA_ARENA_NEW(arena, double, distinct, err);
    return (ta_drift_part){.count = distinct,
                           .codes = codes ? memcpy(codes, values, distinct * sizeof *codes) : NULL};
}

static ta_status choose_terms(ta_estimator *estimator, const ta_points *samples, ta_error *err)
{
    ta_drift *drift = &estimator->drift;
    *drift = (ta_drift){1, .part_count =
                               estimator->options.method == TA_METHOD_KED ? samples->covariate_count : 0};
    drift->parts = TA_ARENA_NEW(&estimator->arena, ta_drift_part, drift->part_count, err);
    double *values = drift->parts ? ta_alloc_zeroed((size_t)samples->count, sizeof *values, err) : NULL;
    if (!values)
        return TA_ERR_MEMORY;
    for (int j = 0; j < drift->part_count; j++) {
        size_t count = 0;
        for (int i = 0; i < samples->count; i++)
            if (estimator->site_of[i] >= 0)
                values[count++] = samples->covariates[j][i];
        drift->parts[j] = estimator->options.is_class[j] ? class_part(values, count, &estimator->arena, err)
                                                         : continuous_part(values, count);
        drift->parts[j].first = drift->terms;
        drift->terms += drift->parts[j].count;
    }
    free(values);
    return estimator->arena.failed ? TA_ERR_MEMORY : TA_OK;
}

static ta_status check_terms(const ta_estimator *estimator, ta_error *err)
{
    const ta_drift *drift = &estimator->drift;
    const size_t count = estimator->sites.count, limit = ta_flow_memory(estimator->flow);
    size_t unknowns = drift->terms;
    for (int j = 0; j < drift->part_count; j++)
        unknowns -= drift->parts[j].inverse_scale == 0; /* a class's first code, or a constant */
    if (unknowns >= count)
        return TA_FAIL(err, TA_ERR_MISMATCH,
                       "too few samples for ked: its drift has %zu coefficients, and they are at %zu places. "
                       "Use fewer covariates or classes",
                       unknowns, count);
    /* Neighbours may all be of one class, but the other terms are always there. */
    int slopes = 0;
    for (int j = 0; j < drift->part_count; j++)
        slopes += drift->parts[j].inverse_scale != 0;
    const int k = estimator->options.k;
    if (slopes > 0 && k > 0 && k <= slopes + 1)
        return TA_FAIL(
            err, TA_ERR_MISMATCH,
            "too few neighbours for ked: each estimate fits at least %d coefficients, so k must be "
            "above that, not %d",
            slopes + 1, k);
    const size_t bytes = ta_size_mul(count, 2 * drift->terms * sizeof(double));
    if (drift->terms > MOST_TERMS || (drift->terms > 1 && bytes > limit))
        return TA_FAIL(
            err, TA_ERR_LIMIT,
            "ked's drift has %zu terms, one for each covariate or class, which need %s; the limits "
            "are %d and %s",
            drift->terms, ta_bytes_text(bytes).text, MOST_TERMS, ta_bytes_text(limit).text);
    return TA_OK;
}

void ta_drift_at(const ta_drift *drift, const double *const *covariates, size_t point, double *terms)
{
    terms[0] = 1;
    for (int j = 0; j < drift->part_count; j++) {
        const ta_drift_part *part = &drift->parts[j];
        const double value = covariates[j][point];
        for (size_t i = 0; i < part->count; i++)
            terms[part->first + i] =
                part->codes ? value == part->codes[i] : (value - part->mean) * part->inverse_scale;
    }
}

ta_status ta_drift_prepare(ta_estimator *estimator, const ta_points *samples, ta_error *err)
{
    TA_TRY(choose_terms(estimator, samples, err));
    TA_TRY(check_terms(estimator, err));
    ta_drift *drift = &estimator->drift;
    const size_t terms = drift->terms, count = estimator->sites.count;
    if (!(drift->at_sites = TA_ARENA_NEW(&estimator->arena, double, (count * terms), err)))
        return TA_ERR_MEMORY;
    for (int i = 0; i < samples->count; i++) {
        if (estimator->site_of[i] < 0)
            continue;
        double own[MOST_TERMS] = {0}, *sums = drift->at_sites + (size_t)estimator->site_of[i] * terms;
        ta_drift_at(drift, samples->covariates, (size_t)i, own);
        for (size_t term = 0; term < terms; term++)
            sums[term] += own[term];
    }
    /* The first term has counted the site's samples. */
    for (double *sums = drift->at_sites; sums < drift->at_sites + count * terms; sums += terms)
        for (size_t term = terms; term-- > 0;)
            sums[term] /= sums[0];
    return TA_OK;
}

ta_trend ta_trend_new(const ta_drift *drift, size_t count, ta_arena *arena, ta_error *err)
{
    const size_t terms = drift->terms;
    return (ta_trend){TA_ARENA_NEW(arena, double, (terms * count), err),
                      TA_ARENA_NEW(arena, double, ta_triangle(terms), err),
                      TA_ARENA_NEW(arena, double, terms, err), TA_ARENA_NEW(arena, double, terms, err)};
}

void ta_trend_load(ta_trend *trend, const ta_drift *drift, const int *rows, size_t count)
{
    for (size_t term = 0; term < drift->terms; term++) {
        double sum = 0;
        for (size_t i = 0; i < count; i++)
            sum += trend->basis[term * count + i] =
                drift->at_sites[(rows ? (size_t)rows[i] : i) * drift->terms + term];
        trend->shares[term] = sum / (double)count;
    }
}

void ta_trend_remove(const ta_trend *trend, const ta_estimator *estimator, size_t count, size_t terms,
                     double *column, double *along)
{
    for (size_t term = 0; term < terms; term++) {
        const double *direction = trend->basis + term * count;
        const double part = estimator->loops->dot(direction, column, count);
        for (size_t i = 0; i < count; i++)
            column[i] -= part * direction[i];
        if (along)
            along[term] += part;
    }
}

size_t ta_trend_fit(ta_trend *trend, const ta_estimator *estimator, size_t count, double *values)
{
    const size_t terms = estimator->drift.terms;
    size_t rank = 0;
    memset(trend->factor, 0, ta_triangle(terms) * sizeof(double));
    for (size_t term = 0; term < terms; term++) {
        double *column = trend->basis + term * count, *entries = trend->factor + ta_triangle(term);
        const double whole = estimator->loops->dot(column, column, count);
        for (int pass = 0; pass < 2 && whole > 0; pass++) /* the second takes out the first's rounding */
            ta_trend_remove(trend, estimator, count, term, column, entries);
        const double left = estimator->loops->dot(column, column, count);
        entries[term] = left > LEAST_NEW_SHARE * whole ? 1 / sqrt(left) : 0;
        rank += entries[term] != 0;
        for (size_t i = 0; i < count; i++)
            column[i] *= entries[term];
    }
    memset(trend->coefficients, 0, terms * sizeof(double));
    ta_trend_remove(trend, estimator, count, terms, values, trend->coefficients);
    ta_solve_backwards(trend->factor, terms, trend->coefficients);
    return rank;
}

double ta_trend_fill_classes(const ta_trend *trend, const ta_drift *drift, double *terms)
{
    const double *shares = trend->shares, *effects = trend->coefficients;
    double variance = 0;
    for (int j = 0; j < drift->part_count; j++) {
        const size_t first = drift->parts[j].first, end = first + drift->parts[j].count;
        if (!drift->parts[j].codes)
            continue;
        double unknown = 1, mean = 0;
        for (size_t i = first; i < end; i++) {
            terms[i] = shares[i] > 0 ? terms[i] : 0;
            unknown -= terms[i];
            mean += shares[i] * effects[i];
        }
        for (size_t i = first; i < end && unknown > 0; i++) {
            terms[i] += unknown * shares[i];
            variance += unknown * shares[i] * (effects[i] - mean) * (effects[i] - mean);
        }
    }
    return variance;
}

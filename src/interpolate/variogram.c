/* The sample variogram and its fit, with gstat's defaults. */
#include <math.h>
#include <string.h>

#include "interpolate/estimator.h"

enum { LAGS = 15, MOST_SITES = 10000 };

const char *ta_variogram_model_name(ta_variogram_model model)
{
    static const char *const names[] = {"best", "spherical", "exponential", "gaussian", "matern"};
    return (size_t)model < TA_COUNT_OF(names) ? names[model] : NULL;
}

ta_correlogram ta_correlogram_of(const ta_estimator *estimator, ta_variogram variogram)
{
    const double sill = variogram.nugget + variogram.partial_sill, smoothness = estimator->info.smoothness;
    return (ta_correlogram){variogram.model, sill > 0 ? variogram.partial_sill / sill : 0,
                            1 / variogram.range, smoothness > 1, smoothness > 2 ? 1 / 3.0 : 0};
}

double ta_estimator_semivariance(const ta_estimator *estimator, double distance)
{
    if (!estimator || !ta_kriges(estimator->options.method) || isnan(distance))
        return NAN;
    const ta_variogram variogram = estimator->info.variogram;
    double origin[3] = {0}, correlation;
    estimator->loops->correlate(ta_correlogram_of(estimator, variogram),
                                &(ta_sites){1, &distance, .y = origin}, origin, &correlation);
    return (variogram.nugget + variogram.partial_sill) * (1 - correlation);
}

/* Pairs grow with the square of the sites, so many sites are thinned: evenly, but with no period. */
static size_t pick_sites(size_t count, int *picked)
{
    const size_t wanted = TA_MIN_OF(count, MOST_SITES);
    for (size_t i = 0; i < wanted; i++) {
        const uint64_t from = (uint64_t)i * count / wanted, to = (uint64_t)(i + 1) * count / wanted;
        picked[i] = (int)(from + (i * UINT64_C(0x9E3779B97F4A7C15) >> 40) % (to - from));
    }
    return wanted;
}

/* On a globe it takes the place of the bounds' diagonal, which depends on where longitudes start. */
static double widest_chord(const ta_sites *sites, const int *picked, size_t count)
{
    double widest = 0, place[3];
    size_t end = 0;
    for (int pass = 0; pass < 2; pass++) { /* the site furthest from the first is about at one end */
        ta_site_place(sites, (size_t)picked[end], place);
        for (size_t i = 0; i < count; i++) {
            const double square = ta_squared_distance(sites, (size_t)picked[i], place);
            end = square > widest ? i : end;
            widest = TA_MAX_OF(widest, square);
        }
    }
    return sqrt(widest);
}

/* Returns the number of lags that have pairs, which it moves to the front. */
static int measure_lags(const ta_sites *sites, const int *picked, size_t count, double cutoff, ta_lag *lags)
{
    for (size_t a = 1; a < count; a++) {
        double place[3];
        ta_site_place(sites, (size_t)picked[a], place);
        for (size_t b = 0; b < a; b++) {
            const int i = picked[a], j = picked[b];
            const double h = sqrt(ta_squared_distance(sites, (size_t)j, place)),
                         gap = sites->values[i] - sites->values[j];
            if (h > 1e-9 * cutoff && h < cutoff) { /* closer pairs would take all the weight */
                ta_lag *lag = &lags[TA_MIN_OF((int)(h / cutoff * LAGS), LAGS - 1)];
                *lag = (ta_lag){lag->pairs + 1, lag->distance + h, lag->semivariance + gap * gap};
            }
        }
    }
    int filled = 0;
    for (int i = 0; i < LAGS; i++) {
        const double pairs = (double)lags[i].pairs;
        if (pairs > 0)
            lags[filled++] =
                (ta_lag){lags[i].pairs, lags[i].distance / pairs, lags[i].semivariance / pairs / 2};
    }
    return filled;
}

typedef struct {
    ta_variogram variogram;
    double misfit;
} trial_fit;

static trial_fit better(trial_fit first, trial_fit second)
{
    return second.misfit < first.misfit ? second : first;
}

/* At a fixed range the model is linear: least squares weighted by pairs / h^2, with neither part below 0. */
static trial_fit fit_at(const ta_estimator *estimator, ta_variogram_model model, double range)
{
    const ta_lag *lags = estimator->info.lags;
    const int count = estimator->info.lag_count;
    double distances[LAGS], zeros[LAGS] = {0}, shape[LAGS], weights[LAGS];
    for (int i = 0; i < count; i++)
        distances[i] = lags[i].distance;
    estimator->loops->correlate(ta_correlogram_of(estimator, (ta_variogram){model, 0, 1, range}),
                                &(ta_sites){(size_t)count, distances, .y = zeros}, zeros, shape);
    double w = 0, f = 0, ff = 0, g = 0, fg = 0;
    for (int i = 0; i < count; i++) {
        shape[i] = 1 - shape[i];
        const double nearness = distances[count - 1] / distances[i];
        weights[i] = (double)lags[i].pairs * nearness * nearness;
        w += weights[i];
        f += weights[i] * shape[i];
        ff += weights[i] * shape[i] * shape[i];
        g += weights[i] * lags[i].semivariance;
        fg += weights[i] * shape[i] * lags[i].semivariance;
    }
    /* A shape that is flat over all the lags is a nugget by another name. */
    const double spread = w * ff - f * f, slope = spread > 1e-9 * w * ff ? (w * fg - f * g) / spread : 0;
    trial_fit fit = {{model, g / w, 0, range}, 0};
    if (slope > 0)
        fit.variogram = slope * f < g ? (ta_variogram){model, (g - slope * f) / w, slope, range}
                                      : (ta_variogram){model, 0, fg / ff, range};
    for (int i = 0; i < count; i++) {
        const double miss =
            fit.variogram.nugget + fit.variogram.partial_sill * shape[i] - lags[i].semivariance;
        fit.misfit += weights[i] * miss * miss;
    }
    return fit;
}

/* The misfit may have several dips, so ranges are scanned, ever more finely round the best. */
static trial_fit fit_model(const ta_estimator *estimator, ta_variogram_model model, double cutoff)
{
    const double least = cutoff / 1000, most = cutoff * 10;
    trial_fit best = fit_at(estimator, model, cutoff);
    double step = 1.02, low = least, high = most;
    for (int pass = 0; pass < 7; pass++) {
        double range = low;
        while (range <= high) {
            best = better(best, fit_at(estimator, model, range));
            range *= step;
        }
        low = TA_MAX_OF(best.variogram.range / step, least);
        high = TA_MIN_OF(best.variogram.range * step, most);
        step = 1 + (step - 1) / 10;
    }
    return best;
}

/* As in gstat, a drift is taken out by ordinary least squares. */
static double *values_without_drift(const ta_estimator *estimator, ta_arena *arena, ta_error *err)
{
    const size_t count = estimator->sites.count;
    if (estimator->drift.terms == 1)
        return estimator->sites.values;
    ta_trend trend = ta_trend_new(&estimator->drift, count, arena, err);
    double *residuals = TA_ARENA_NEW(arena, double, count, err);
    if (!residuals)
        return NULL;
    memcpy(residuals, estimator->sites.values, count * sizeof *residuals);
    ta_trend_load(&trend, &estimator->drift, NULL, count);
    if (ta_trend_fit(&trend, estimator, count, residuals) == count)
        memset(residuals, 0, count * sizeof *residuals); /* not the noise of rounding */
    return residuals;
}

/* `lags` are LAGS zeros. */
static ta_status measure_variogram(const ta_estimator *estimator, ta_lag *lags, int *filled, double *cutoff,
                                   ta_error *err)
{
    ta_arena arena = {0};
    ta_sites sites = estimator->sites;
    sites.values = values_without_drift(estimator, &arena, err);
    int *picked = TA_ARENA_NEW(&arena, int, TA_MIN_OF(sites.count, MOST_SITES), err);
    const bool measures = picked && sites.values;
    if (measures) {
        const size_t count = pick_sites(sites.count, picked);
        const ta_bounds box = estimator->bounds;
        const double width = (box.x_max - box.x_min) * estimator->space.x_scale,
                     height = box.y_max - box.y_min;
        *cutoff = estimator->space.is_globe ? widest_chord(&sites, picked, count) / 3
                                            : sqrt(width * width + height * height) / 3;
        *filled = measure_lags(&sites, picked, count, *cutoff, lags);
    }
    ta_arena_free(&arena);
    return measures ? TA_OK : TA_ERR_MEMORY;
}

const ta_lag *ta_estimator_lags(const ta_estimator *estimator, int *count)
{
    if (count)
        *count = 0;
    if (!estimator || !ta_flow_ok(estimator->flow))
        return NULL;
    if (!count || !ta_kriges(estimator->options.method))
        return ta_flow_fail(estimator->flow, TA_ERR_ARGUMENT,
                            "ta_estimator_lags needs `count`, and the method kriging or ked");
    ta_lag *lags = ta_flow_alloc(estimator->flow, LAGS, sizeof *lags);
    double cutoff;
    ta_error err;
    return lags && ta_flow_accept(estimator->flow, measure_variogram(estimator, lags, count, &cutoff, &err),
                                  &err)
               ? lags
               : NULL;
}

ta_status ta_fit_variogram(ta_estimator *estimator, ta_error *err)
{
    ta_estimator_info *info = &estimator->info;
    ta_lag *lags = TA_ARENA_NEW(&estimator->arena, ta_lag, LAGS, err);
    double cutoff = 0;
    TA_TRY(lags ? measure_variogram(estimator, lags, &info->lag_count, &cutoff, err) : TA_ERR_MEMORY);
    info->lags = lags;
    if (info->lag_count < 3)
        return TA_FAIL(
            err, TA_ERR_MISMATCH,
            "too few samples to fit a variogram: their %zu places make pairs in %d of its %d classes of "
            "distance, and it needs 3. Give a variogram, or choose another method",
            estimator->sites.count, info->lag_count, LAGS);
    const ta_variogram_model model = estimator->options.variogram.model;
    info->variogram = (model ? fit_model(estimator, model, cutoff)
                             : better(fit_model(estimator, TA_VARIOGRAM_SPHERICAL, cutoff),
                                      fit_model(estimator, TA_VARIOGRAM_EXPONENTIAL, cutoff)))
                          .variogram;
    if (info->variogram.partial_sill == 0 && estimator->options.method == TA_METHOD_KED)
        ta_flow_notice(estimator->flow,
                       "the residuals' variogram is flat, so ked gives the regression alone");
    else if (info->variogram.partial_sill == 0)
        ta_flow_warn(estimator->flow,
                     "the variogram is flat: near samples are no more alike than far ones, so "
                     "kriging gives their mean. Give a variogram, or choose a method that uses covariates");
    return TA_OK;
}

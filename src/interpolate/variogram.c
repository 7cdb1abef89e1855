/* The sample variogram and its fit, with gstat's defaults. */
#include <math.h>

#include "interpolate/estimator.h"

enum { LAGS = 15, MOST_SITES = 10000 };

const char *ta_variogram_model_name(ta_variogram_model model)
{
    static const char *const names[] = {"best", "spherical", "exponential"};
    return (size_t)model < TA_COUNT_OF(names) ? names[model] : NULL;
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
} trial;

static trial better(trial first, trial second)
{
    return second.misfit < first.misfit ? second : first;
}

/* At a fixed range the model is linear: least squares weighted by pairs / h^2, with neither part below 0. */
static trial fit_at(const ta_estimator *estimator, ta_variogram_model model, double range)
{
    const ta_lag *lags = estimator->info.lags;
    const int count = estimator->info.lag_count;
    double distances[LAGS], zeros[LAGS] = {0}, shape[LAGS], weights[LAGS];
    for (int i = 0; i < count; i++)
        distances[i] = lags[i].distance;
    estimator->loops->correlate((ta_correlation){model == TA_VARIOGRAM_SPHERICAL, 1, 1 / range},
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
    trial fit = {{model, g / w, 0, range}, 0};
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
static trial fit_model(const ta_estimator *estimator, ta_variogram_model model, double cutoff)
{
    const double least = cutoff / 1000, most = cutoff * 10;
    trial best = fit_at(estimator, model, cutoff);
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

ta_status ta_fit_variogram(ta_estimator *estimator, ta_error *err)
{
    ta_estimator_info *info = &estimator->info;
    ta_lag *lags = TA_ARENA_NEW(&estimator->arena, ta_lag, LAGS, err);
    int *picked = TA_ARENA_NEW(&estimator->arena, int, TA_MIN_OF(estimator->sites.count, MOST_SITES), err);
    if (!picked)
        return TA_ERR_MEMORY;
    const size_t count = pick_sites(estimator->sites.count, picked);
    const ta_bounds box = estimator->bounds;
    const double width = (box.x_max - box.x_min) * estimator->space.x_scale, height = box.y_max - box.y_min;
    const double cutoff = estimator->space.is_globe ? widest_chord(&estimator->sites, picked, count) / 3
                                                    : sqrt(width * width + height * height) / 3;
    info->lags = lags;
    info->lag_count = measure_lags(&estimator->sites, picked, count, cutoff, lags);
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
    if (info->variogram.partial_sill == 0)
        ta_flow_warn(estimator->flow,
                     "the variogram is flat: near samples are no more alike than far ones, so "
                     "kriging gives their mean. Give a variogram, or choose a method that uses covariates");
    return TA_OK;
}

/* From samples to an estimator: checking, cleaning and scaling them, and settling the defaults. */
#include <math.h>
#include <string.h>

#include "base/hash.h"
#include "interpolate/estimator.h"

enum { MOST_FOR_ALL = 3000, NEAREST = 64 }; /* kriging's defaults */

/* Below these, no square or product of the estimators overflows. */
#define LARGEST_NUMBER 1e60
#define LARGEST_COORDINATE 1e15

const char *ta_estimator_method_name(ta_estimator_method method)
{
    static const char *const names[] = {"laswr", "laswr+xy", "idw", "kriging", "gwr", "mean", "ked"};
    return (size_t)method < TA_COUNT_OF(names) ? names[method] : NULL;
}

const ta_estimator_info *ta_estimator_get_info(const ta_estimator *estimator)
{
    return estimator ? &estimator->info : NULL;
}

static bool is_given(const ta_variogram *variogram)
{
    return variogram->nugget != 0 || variogram->partial_sill != 0 || variogram->range != 0;
}

static ta_status check_options(const ta_estimator_options *options, int covariate_count, ta_error *err)
{
    const ta_variogram *v = &options->variogram;
    if (!ta_estimator_method_name(options->method) || !ta_variogram_model_name(v->model))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "method %d or variogram model %d is not known",
                       (int)options->method, (int)v->model);
    if (options->k < 0 || !(options->block_size >= 0) || !(options->power >= 0 && options->power <= 16))
        return TA_FAIL(
            err, TA_ERR_ARGUMENT,
            "k (%d), the block size (%g) and the power (%g) cannot be negative, nor the power above 16",
            options->k, options->block_size, options->power);
    if (is_given(v) &&
        !(v->model && v->nugget >= 0 && v->partial_sill >= 0 && v->nugget + v->partial_sill > 0 &&
          isnormal(v->range) && v->range > 0 && isfinite(v->nugget + v->partial_sill)))
        return TA_FAIL(
            err, TA_ERR_ARGUMENT,
            "a variogram needs a model, a nugget and a partial sill from 0, not both 0, and a range above "
            "0; this is %s with %g, %g and %g",
            ta_variogram_model_name(v->model), v->nugget, v->partial_sill, v->range);
    const double smoothness = options->smoothness;
    if (smoothness != 0 && smoothness != 0.5 && smoothness != 1.5 && smoothness != 2.5)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "the Matern model's smoothness is 0.5, 1.5 or 2.5, not %g",
                       smoothness);
    if (smoothness != 0 && v->model != TA_VARIOGRAM_MATERN)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "only the variogram model matern has a smoothness, not %s",
                       ta_variogram_model_name(v->model));
    if (options->method == TA_METHOD_KED && covariate_count == 0)
        return TA_FAIL(
            err, TA_ERR_ARGUMENT,
            "ked takes its drift from covariates, and there are none: add some, or choose kriging");
    if (options->variance && !ta_kriges(options->method))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "only kriging and ked have a variance, not %s",
                       ta_estimator_method_name(options->method));
    if (options->method == TA_METHOD_LASWR && covariate_count == 0)
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "laswr compares covariates, and there are none: add some, or choose "
                       "idw or kriging");
    return TA_OK;
}

static ta_status check_sample(const ta_points *samples, int index, double value, bool takes_log,
                              ta_error *err)
{
    double largest = fabs(value);
    for (int j = 0; j < samples->covariate_count; j++)
        largest = fmax(largest, fabs(samples->covariates[j][index]));
    const double x = samples->x[index], y = samples->y[index];
    if (largest > LARGEST_NUMBER || fmax(fabs(x), fabs(y)) > LARGEST_COORDINATE)
        return TA_FAIL(err, TA_ERR_LIMIT,
                       "the sample at (%.12g, %.12g) has a number of size %g; the limits are %g, and %g for "
                       "coordinates. Is it a NoData value?",
                       x, y, largest, LARGEST_NUMBER, LARGEST_COORDINATE);
    if (takes_log && value <= 0)
        return TA_FAIL(err, TA_ERR_MISMATCH, "the sample at (%.12g, %.12g) is %g, which has no logarithm", x,
                       y, value);
    return TA_OK;
}

static ta_status keep_samples(ta_estimator *estimator, const ta_points *samples, const double *values,
                              ta_error *err)
{
    ta_arena *arena = &estimator->arena;
    const int given = estimator->given_count = samples->count;
    ta_sites *sites = &estimator->sites;
    *sites = (ta_sites){0, TA_ARENA_NEW(arena, double, given, err), TA_ARENA_NEW(arena, double, given, err),
                        .values = TA_ARENA_NEW(arena, double, given, err)};
    estimator->observed = TA_ARENA_NEW(arena, double, given, err);
    estimator->site_of = TA_ARENA_NEW(arena, int, given, err);
    estimator->groups = TA_ARENA_NEW(arena, int, given, err);
    estimator->next_in_group = TA_ARENA_NEW(arena, int, given, err);
    if (arena->failed)
        return TA_ERR_MEMORY;
    ta_bounds box = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    for (int i = 0; i < given; i++) {
        const bool kept = isfinite(values[i]) && ta_point_is_whole(samples, i);
        estimator->site_of[i] = kept ? (int)sites->count : -1;
        estimator->observed[i] = !kept ? NAN : estimator->options.log ? log(values[i]) : values[i];
        if (!kept)
            continue;
        TA_TRY(check_sample(samples, i, values[i], estimator->options.log, err));
        const double x = sites->x[sites->count] = samples->x[i], y = sites->y[sites->count] = samples->y[i];
        estimator->sum += sites->values[sites->count++] = estimator->observed[i];
        box = (ta_bounds){fmin(box.x_min, x), fmin(box.y_min, y), fmax(box.x_max, x), fmax(box.y_max, y)};
    }
    estimator->bounds = box;
    estimator->info.sample_count = (int)sites->count;
    if (sites->count < 2)
        return TA_FAIL(
            err, TA_ERR_MISMATCH,
            "too few samples: at least 2 must have a value, a place and every covariate, and of %d there "
            "%s",
            given, sites->count ? "is 1" : "is none");
    return TA_OK;
}

typedef struct {
    double x, y;
    int site;
} spot;

static int compare_spots(const void *left, const void *right)
{
    const spot *a = left, *b = right;
    return a->x != b->x ? (a->x > b->x ? 1 : -1) : a->y != b->y ? (a->y > b->y ? 1 : -1) : a->site - b->site;
}

/* Groups the sites in each square of `side`, or at each very place if that is 0. */
static ta_status group_sites(ta_estimator *estimator, double side, ta_error *err)
{
    const ta_sites *sites = &estimator->sites;
    spot *spots = ta_alloc(sites->count, sizeof *spots, err);
    if (!spots)
        return TA_ERR_MEMORY;
    for (int i = 0; i < (int)sites->count; i++)
        spots[i] = side > 0 ? (spot){floor(sites->x[i] / side), floor(sites->y[i] / side), i}
                            : (spot){sites->x[i], sites->y[i], i};
    qsort(spots, sites->count, sizeof *spots, compare_spots);
    for (size_t i = 0; i < sites->count; i++) {
        const int site = spots[i].site;
        const bool joins = i > 0 && spots[i].x == spots[i - 1].x && spots[i].y == spots[i - 1].y;
        estimator->groups[site] = joins ? estimator->groups[spots[i - 1].site] : site;
        estimator->next_in_group[site] = -1;
        if (joins)
            estimator->next_in_group[spots[i - 1].site] = site;
    }
    free(spots);
    return TA_OK;
}

/* Kriging passes through each site, so it cannot have two values at one place. */
static ta_status merge_twins(ta_estimator *estimator, ta_error *err)
{
    TA_TRY(group_sites(estimator, 0, err));
    ta_sites *sites = &estimator->sites;
    int *merged_into = estimator->groups, kept = 0;
    for (int site = 0; site < (int)sites->count; site++) {
        if (merged_into[site] != site) {
            merged_into[site] = merged_into[merged_into[site]];
            continue;
        }
        double sum = 0;
        int twins = 0;
        for (int twin = site; twin >= 0; twin = estimator->next_in_group[twin], twins++)
            sum += sites->values[twin];
        sites->x[kept] = sites->x[site];
        sites->y[kept] = sites->y[site];
        sites->values[kept] = sum / twins;
        merged_into[site] = kept++;
    }
    for (int i = 0; i < estimator->given_count; i++)
        estimator->site_of[i] = estimator->site_of[i] < 0 ? -1 : merged_into[estimator->site_of[i]];
    if (kept < 2)
        return TA_FAIL(err, TA_ERR_MISMATCH, "too few samples for kriging: all %zu are at one place",
                       sites->count);
    if ((size_t)kept < sites->count)
        ta_flow_notice(estimator->flow, "the %zu samples are at %d places: kriging takes the mean at each",
                       sites->count, kept);
    sites->count = (size_t)kept;
    return TA_OK;
}

/* Puts a source's value at each site into `out`. */
static void copy_source(const ta_estimator *estimator, const ta_points *samples, int source, double *out)
{
    const int past = source - estimator->covariate_count;
    const double *axes[] = {estimator->sites.x, estimator->sites.y, estimator->sites.z};
    for (int i = 0; i < estimator->given_count; i++) {
        const int site = estimator->site_of[i];
        if (site >= 0)
            out[site] = past < 0 ? samples->covariates[source][i] : axes[past][site];
    }
}

/* Exactly 0 for equal values, whatever the rounding of their mean. */
static double deviation(const double *values, size_t count)
{
    double sum = 0, squares = 0;
    bool varies = false;
    for (size_t i = 0; i < count; i++) {
        sum += values[i];
        varies |= values[i] != values[0];
    }
    for (size_t i = 0; i < count; i++)
        squares += (values[i] - sum / (double)count) * (values[i] - sum / (double)count);
    return varies ? sqrt(squares / (double)count) : 0;
}

static ta_status scale_covariates(ta_estimator *estimator, const ta_points *samples, ta_error *err)
{
    const int given = estimator->covariate_count;
    const int all =
        given + (estimator->options.method == TA_METHOD_LASWR_XY ? 2 + estimator->space.is_globe : 0);
    const size_t count = estimator->sites.count;
    const bool *is_class = estimator->options.is_class;
    double *scales = TA_ARENA_NEW(&estimator->arena, double, all, err);
    int *sources = estimator->sources = TA_ARENA_NEW(&estimator->arena, int, all, err), used = 0;
    double *features = estimator->features = TA_ARENA_NEW(&estimator->arena, double, count *(size_t)all, err);
    if (!features)
        return TA_ERR_MEMORY;
    for (int source = 0; source < all; source++) {
        if (source < given && is_class[source])
            continue;
        copy_source(estimator, samples, source, features);
        /* A globe's x and y share a scale, or results would depend on where longitudes start. */
        scales[used] = estimator->space.is_globe && (source == given || source == given + 1)
                           ? hypot(deviation(estimator->sites.x, count), deviation(estimator->sites.y, count))
                           : deviation(features, count);
        if (scales[used] > 0)
            sources[used++] = source;
    }
    estimator->metric.continuous = used;
    for (int source = 0; source < given; source++)
        if (is_class[source])
            sources[used++] = source;
    estimator->metric.columns = used;
    estimator->metric.scales = scales;
    if (used == 0 && estimator->options.method == TA_METHOD_LASWR)
        return TA_FAIL(err, TA_ERR_MISMATCH,
                       "laswr compares covariates, and each is the same at all samples");
    for (int j = 0; j < used; j++)
        copy_source(estimator, samples, sources[j], features + (size_t)j * count);
    return TA_OK;
}

static ta_status index_sites(ta_estimator *estimator, ta_error *err)
{
    static const double unscaled[] = {1, 1, 1};
    const ta_sites *sites = &estimator->sites;
    ta_metric metric = estimator->metric;
    double *places = NULL;
    if (estimator->options.method != TA_METHOD_LASWR && estimator->options.method != TA_METHOD_LASWR_XY) {
        const int axes = 2 + estimator->space.is_globe;
        metric = (ta_metric){axes, axes, unscaled};
        if (!(places = ta_alloc(sites->count, (size_t)axes * sizeof *places, err)))
            return TA_ERR_MEMORY;
        for (size_t i = 0; i < sites->count; i++) {
            places[i] = sites->x[i];
            places[sites->count + i] = sites->y[i];
            if (sites->z)
                places[2 * sites->count + i] = sites->z[i];
        }
    }
    const ta_status status =
        ta_tree_build(&estimator->tree, &estimator->arena, metric, places ? places : estimator->features,
                      estimator->groups, (int)sites->count, err);
    free(places);
    return status;
}

/* 0 where cross-validation is to choose. */
static int settle_k(const ta_estimator_options *options, size_t count)
{
    int k = options->method == TA_METHOD_MEAN ? TA_ALL_SAMPLES : options->k;
    if (k == 0 && !ta_regresses(options->method))
        k = ta_kriges(options->method) && count > MOST_FOR_ALL ? NEAREST : TA_ALL_SAMPLES;
    return (size_t)k >= count ? TA_ALL_SAMPLES : k;
}

static ta_status prepare(ta_estimator *estimator, const ta_points *samples, const double *values,
                         ta_error *err)
{
    ta_estimator_options *options = &estimator->options;
    TA_TRY(check_options(options, samples->covariate_count, err));
    bool *is_class = TA_ARENA_NEW(&estimator->arena, bool, samples->covariate_count, err);
    for (int j = 0; is_class && options->is_class && j < samples->covariate_count; j++)
        is_class[j] = options->is_class[j];
    options->is_class = is_class;
    options->power = options->power == 0 ? 2 : options->power;

    const bool kriges = ta_kriges(options->method);
    TA_TRY(keep_samples(estimator, samples, values, err));
    TA_TRY(ta_choose_space(estimator, err));
    if (kriges)
        TA_TRY(merge_twins(estimator, err));
    TA_TRY(group_sites(estimator, options->block_size, err));
    TA_TRY(ta_place_sites(estimator, err));
    estimator->info.method = options->method;
    estimator->info.k = settle_k(options, estimator->sites.count);
    if (ta_regresses(options->method))
        TA_TRY(scale_covariates(estimator, samples, err));
    if (ta_searches(estimator, estimator->info.k))
        TA_TRY(index_sites(estimator, err));
    if (!kriges)
        return TA_OK;
    TA_TRY(ta_drift_prepare(estimator, samples, err));
    estimator->info.variogram = options->variogram;
    if (options->variogram.model == TA_VARIOGRAM_MATERN)
        estimator->info.smoothness = options->smoothness == 0 ? 1.5 : options->smoothness;
    if (!is_given(&options->variogram))
        TA_TRY(ta_fit_variogram(estimator, err));
    return ta_kriging_prepare(estimator, err);
}

static void free_arena(void *arena)
{
    ta_arena_free(arena);
}

static uint64_t digest_of(const ta_points *points, const double *values)
{
    const size_t bytes = (size_t)points->count * sizeof(double);
    uint64_t digest = ta_hash(ta_hash(ta_hash(0, values, bytes), points->x, bytes), points->y, bytes);
    for (int j = 0; j < points->covariate_count; j++)
        digest = ta_hash(digest, points->covariates[j], bytes);
    return digest;
}

const ta_estimator *ta_estimator_fit(ta_flow *flow, const ta_points *samples, const double *values,
                                     const ta_estimator_options *options)
{
    ta_points points;
    if (!ta_read_points(flow, samples, &points))
        return NULL;
    if (!values)
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "ta_estimator_fit: `values` is NULL");
    const ta_estimator start = {flow, .loops = ta_select_estimator_loops(), .crs = points.crs,
                                .covariate_count = points.covariate_count};
    ta_estimator *estimator = ta_flow_copy(flow, &start, 1, sizeof start);
    ta_error err;
    if (!estimator || !ta_flow_own(flow, &estimator->arena, free_arena) ||
        !ta_flow_accept(flow, TA_READ_SIZED(ta_estimator_options, &estimator->options, options, &err),
                        &err) ||
        !ta_flow_accept(flow, prepare(estimator, &points, values, &err), &err))
        return NULL;
    estimator->digest = digest_of(&points, values);
    if (estimator->info.k == 0)
        estimator->info.k = ta_choose_k(estimator);
    return ta_flow_ok(flow) ? estimator : NULL;
}

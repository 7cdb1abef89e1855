/* Estimates at single places, by each method. */
#include <math.h>
#include <string.h>

#include "interpolate/estimator.h"
#include "tile/cells.h"

enum { STRETCH = 64 }; /* targets that share a choice of the sites in range */

static size_t neighbour_count(const ta_estimator *estimator, int k)
{
    return TA_MIN_OF((size_t)k, estimator->sites.count);
}

size_t ta_workspace_bytes(const ta_estimator *estimator, int k)
{
    const size_t count = neighbour_count(estimator, k);
    size_t numbers = ta_searches(estimator, k) ? 12 * count : 0;
    if (ta_regresses(estimator->options.method))
        numbers += ta_regression_scratch((size_t)estimator->metric.columns, count);
    const bool kriges = ta_kriges(estimator->options.method);
    return numbers * sizeof(double) +
           (kriges ? ta_kriging_bytes(estimator, count, ta_searches(estimator, k)) : 0);
}

ta_status ta_workspace_init(ta_workspace *work, const ta_estimator *estimator, int k, ta_error *err)
{
    *work = (ta_workspace){estimator, k, .arena = {0}};
    ta_arena *arena = &work->arena;
    const size_t count = neighbour_count(estimator, k), columns = (size_t)estimator->metric.columns;
    if (ta_searches(estimator, k))
        work->search = ta_search_new(&estimator->tree, k, arena, err);
    if (ta_regresses(estimator->options.method)) {
        work->target = TA_ARENA_NEW(arena, double, columns, err);
        work->scratch = TA_ARENA_NEW(arena, double, ta_regression_scratch(columns, count), err);
    }
    if (ta_kriges(estimator->options.method))
        ta_kriging_equip(work, count, ta_searches(estimator, k), err);
    return arena->failed ? TA_ERR_MEMORY : TA_OK;
}

static double inverse_distance(const ta_workspace *work, const double place[3], int excluded)
{
    const ta_estimator *estimator = work->estimator;
    const ta_sites *sites = &estimator->sites;
    const int *rows = work->search.rows, count = rows ? work->search.count : (int)sites->count;
    const double power = estimator->options.power;
    double sum = 0, total = 0, sum_here = 0, here = 0;
    for (int i = 0; i < count; i++) {
        const int row = rows ? rows[i] : i;
        if (estimator->groups[row] == excluded)
            continue;
        const double square = ta_squared_distance(sites, (size_t)row, place);
        const double weight = power == 2 ? 1 / square : pow(square, -power / 2);
        if (weight > 1e200) {
            sum_here += sites->values[row];
            here++;
        } else {
            sum += weight * sites->values[row];
            total += weight;
        }
    }
    return here > 0 ? sum_here / here : sum / total;
}

/* A regression, and kriging, need their target in the workspace. */
static double estimate(ta_workspace *work, const double place[3], int excluded, double *variance)
{
    const ta_estimator *estimator = work->estimator;
    const ta_estimator_method method = estimator->options.method;
    const double *target = work->target;
    if (ta_searches(estimator, work->k))
        ta_search_run(&work->search, ta_regresses(method) && method != TA_METHOD_GWR ? target : place,
                      excluded);
    if (method == TA_METHOD_MEAN)
        return estimator->sum / (double)estimator->sites.count;
    if (method == TA_METHOD_IDW)
        return inverse_distance(work, place, excluded);
    if (ta_kriges(method))
        return ta_krige(work, place, variance);
    return estimator->loops->regress(&(ta_regression){
        &estimator->metric, estimator->features, estimator->sites.values, estimator->sites.count, target,
        (size_t)work->search.count, work->search.rows, work->search.distances, work->scratch});
}

double ta_estimate_held_out(ta_workspace *work, int site)
{
    const ta_estimator *estimator = work->estimator;
    for (int j = 0; j < estimator->metric.columns; j++)
        work->target[j] = estimator->features[(size_t)j * estimator->sites.count + (size_t)site];
    const ta_drift *drift = &estimator->drift;
    if (drift->terms)
        memcpy(work->target, drift->at_sites + (size_t)site * drift->terms, drift->terms * sizeof(double));
    double place[3];
    ta_site_place(&estimator->sites, (size_t)site, place);
    return estimate(work, place, estimator->groups[site], NULL);
}

void ta_estimate_run(ta_workspace *work, const double *x, const double *y, const double *const *covariates,
                     size_t length, double *const *results)
{
    const ta_estimator *estimator = work->estimator;
    const ta_estimator_options *options = &estimator->options;
    double axes[3][TA_RUN], *estimates = results[0];
    ta_space_place(&estimator->space, x, y, length, axes[0], axes[1], axes[2], work->meridians);
    const bool in_bulk = options->method == TA_METHOD_IDW && options->power == 2 && work->k == TA_ALL_SAMPLES;
    if (in_bulk)
        estimator->loops->inverse_squares(&estimator->sites, axes[0], axes[1], axes[2], length, estimates);
    for (size_t i = 0; i < length; i++) {
        if (i % STRETCH == 0)
            ta_kriging_approach(work, axes[0] + i, axes[1] + i, axes[2] + i, TA_MIN_OF(STRETCH, length - i));
        for (int j = 0; work->target && j < estimator->metric.columns; j++) {
            const int source = estimator->sources[j], past = source - estimator->covariate_count;
            work->target[j] = past < 0 ? covariates[source][i] : axes[past][i];
        }
        if (estimator->drift.terms)
            ta_drift_at(&estimator->drift, covariates, i, work->target);
        if (!in_bulk || !isfinite(estimates[i]))
            estimates[i] = estimate(work, (double[]){axes[0][i], axes[1][i], axes[2][i]}, TA_NO_GROUP,
                                    options->variance ? &results[1][i] : NULL);
        if (options->log)
            estimates[i] = exp(estimates[i]);
    }
    ta_kriging_flush(work);
}

void ta_estimate_points(ta_workspace *work, const ta_points *points, int first, int count,
                        double results[2][TA_RUN])
{
    for (int i = 0; i < count; i++)
        results[0][i] = results[1][i] = NAN;
    /* Whole points go in runs, since kriging finds the variances of several at once. */
    for (int start = first, stop; start < first + count; start = stop + 1) {
        for (stop = start; stop < first + count && ta_point_is_whole(points, stop);)
            stop++;
        const double *covariates[TA_MAX_COVARIATES];
        for (int j = 0; j < points->covariate_count; j++)
            covariates[j] = points->covariates[j] + start;
        ta_estimate_run(work, points->x + start, points->y + start, covariates, (size_t)(stop - start),
                        (double *[]){results[0] + (start - first), results[1] + (start - first)});
    }
}

typedef struct {
    const ta_estimator *estimator;
    const ta_points *points;
} point_job;

static ta_status estimate_some(ta_task *task, uint64_t partition, void *user, ta_error *err)
{
    const ta_points *points = ((const point_job *)user)->points;
    const ta_estimator *estimator = ((const point_job *)user)->estimator;
    const int first = (int)partition * TA_RUN, end = TA_MIN_OF(first + TA_RUN, points->count);
    ta_workspace work;
    ta_status status = ta_workspace_init(&work, estimator, estimator->info.k, err);
    double results[2][TA_RUN] = {0};
    if (status == TA_OK)
        ta_estimate_points(&work, points, first, end - first, results);
    for (size_t band = 0; band <= estimator->options.variance; band++)
        for (int i = first; i < end && status == TA_OK; i++)
            status =
                ta_put_number(task, band * (size_t)points->count + (size_t)i, results[band][i - first], err);
    ta_arena_free(&work.arena);
    return status;
}

const double *ta_estimator_at_points(const ta_estimator *estimator, const ta_points *points)
{
    ta_flow *flow = estimator ? estimator->flow : NULL;
    point_job job = {estimator, flow ? ta_points_transform(flow, points, estimator->crs) : NULL};
    if (!job.points)
        return NULL;
    if (job.points->covariate_count != estimator->covariate_count)
        return ta_flow_fail(flow, TA_ERR_MISMATCH, "the points have %d covariates, and the samples %d",
                            job.points->covariate_count, estimator->covariate_count);
    const ta_source *source =
        TA_OPTIONS(ta_source, .partitions = (uint64_t)ta_div_up(job.points->count, TA_RUN),
                   .read = estimate_some, .task_memory = ta_workspace_bytes(estimator, estimator->info.k));
    return ta_gather_numbers(ta_read(flow, source, &job),
                             (size_t)job.points->count * (1 + (size_t)estimator->options.variance));
}

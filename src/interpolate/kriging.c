/*
 * Kriging, through the Cholesky factor of the correlations. The weights are solved once for the values, not
 * for each target, so an estimate takes one pass over the sites. Only a variance needs a solution.
 */
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "interpolate/estimator.h"

/* Smooth models with no nugget make matrices that are singular to rounding. */
#define LEAST_SMOOTH_NUGGET 1e-10

/* With no arrays for the sites. */
static ta_system new_system(const ta_estimator *estimator, size_t count, ta_arena *arena, ta_error *err)
{
    return (ta_system){.factor = TA_ARENA_NEW(arena, double, ta_triangle(count), err),
                       .trend = ta_trend_new(&estimator->drift, count, arena, err),
                       .weights = TA_ARENA_NEW(arena, double, count, err)};
}

static ta_sites new_sites(const ta_estimator *estimator, size_t count, ta_arena *arena, ta_error *err)
{
    return (ta_sites){0, TA_ARENA_NEW(arena, double, count, err), TA_ARENA_NEW(arena, double, count, err),
                      TA_ARENA_NEW(arena, double, count, err),
                      estimator->sites.z ? TA_ARENA_NEW(arena, double, count, err) : NULL};
}

static void copy_site(const ta_sites *from, size_t site, double value, ta_sites *to, size_t slot)
{
    to->x[slot] = from->x[site];
    to->y[slot] = from->y[site];
    if (from->z)
        to->z[slot] = from->z[site];
    to->values[slot] = value;
}

size_t ta_kriging_bytes(const ta_estimator *estimator, size_t count, bool has_own_system)
{
    const size_t terms = estimator->drift.terms;
    const size_t system = ta_triangle(count) + ta_triangle(terms) + terms * count;
    return ((TA_WIDTH + 8) * (count + terms) + (has_own_system ? system : 0)) * sizeof(double);
}

void ta_kriging_equip(ta_workspace *work, size_t count, bool has_own_system, ta_error *err)
{
    const ta_estimator *estimator = work->estimator;
    ta_arena *arena = &work->arena;
    work->target = TA_ARENA_NEW(arena, double, estimator->drift.terms, err);
    work->waiting_terms = TA_ARENA_NEW(arena, ta_lanes, estimator->drift.terms, err);
    work->scratch = TA_ARENA_NEW(arena, double, count, err);
    work->panel = TA_ARENA_NEW(arena, ta_lanes, count, err);
    work->system = estimator->system;
    if (!has_own_system) {
        if (estimator->correlation.model == TA_VARIOGRAM_SPHERICAL && !estimator->options.variance)
            work->in_range = new_sites(estimator, count, arena, err);
        return;
    }
    work->system = new_system(estimator, count, arena, err);
    work->system.sites = new_sites(estimator, count, arena, err);
    work->system_rows = TA_ARENA_NEW(arena, int, count, err);
}

void ta_solve_backwards(const double *factor, size_t count, double *restrict vector)
{
    for (size_t row = count; row-- > 0;) {
        const double *entries = factor + ta_triangle(row), solved = vector[row] *= entries[row];
        for (size_t j = 0; j < row; j++)
            vector[j] -= entries[j] * solved;
    }
}

static void solve_forwards(const ta_estimator_loops *loops, const double *factor, size_t count,
                           double *vector)
{
    for (size_t row = 0; row < count; row++) {
        const double *entries = factor + ta_triangle(row);
        vector[row] = (vector[row] - loops->dot(entries, vector, row)) * entries[row];
    }
}

/* `rows` are those of its sites, or NULL for all. */
static void solve_system(const ta_estimator *estimator, ta_system *system, const int *rows, ta_lanes *panel)
{
    const ta_estimator_loops *loops = estimator->loops;
    const size_t count = system->sites.count;
    for (ta_sites above = system->sites; above.count > 0; above.count--) {
        const size_t row = above.count - 1;
        double place[3];
        ta_site_place(&above, row, place);
        loops->correlate(estimator->correlation, &above, place, system->factor + ta_triangle(row));
        system->weights[row] = above.values[row];
    }
    loops->factorise(system->factor, count, panel);
    ta_trend_load(&system->trend, &estimator->drift, rows, count);
    for (size_t term = 0; term < estimator->drift.terms; term++)
        solve_forwards(loops, system->factor, count, system->trend.basis + term * count);
    solve_forwards(loops, system->factor, count, system->weights);
    ta_trend_fit(&system->trend, estimator, count, system->weights);
    ta_solve_backwards(system->factor, count, system->weights);
}

ta_status ta_kriging_prepare(ta_estimator *estimator, ta_error *err)
{
    enum { MOST_NEIGHBOURS = 20000 };
    const ta_variogram *variogram = &estimator->info.variogram;
    ta_correlogram *correlation = &estimator->correlation;
    *correlation = ta_correlogram_of(estimator, *variogram);
    const bool is_gaussian = variogram->model == TA_VARIOGRAM_GAUSSIAN;
    if (is_gaussian && correlation->share > 1 - 1e-6)
        ta_flow_warn(estimator->flow, "a gaussian variogram with no nugget may make estimates swing far past "
                                      "the samples' values: give it a nugget, or choose matern");
    if (is_gaussian || correlation->linear != 0)
        correlation->share = fmin(correlation->share, 1 - LEAST_SMOOTH_NUGGET);
    const size_t count = TA_MIN_OF((size_t)estimator->info.k, estimator->sites.count);
    const size_t bytes = ta_triangle(count) * sizeof(double), limit = ta_flow_memory(estimator->flow);
    if (count > MOST_NEIGHBOURS || bytes > limit)
        return TA_FAIL(
            err, TA_ERR_LIMIT,
            "kriging from %zu samples at once needs %s, and the limits are %d samples and %s: choose "
            "a smaller k",
            count, ta_bytes_text(bytes).text, MOST_NEIGHBOURS, ta_bytes_text(limit).text);
    if (estimator->info.k != TA_ALL_SAMPLES)
        return TA_OK;
    estimator->system = new_system(estimator, count, &estimator->arena, err);
    estimator->system.sites = estimator->sites;
    ta_lanes *panel = estimator->arena.failed ? NULL : ta_alloc(count, sizeof *panel, err);
    if (!panel)
        return TA_ERR_MEMORY;
    solve_system(estimator, &estimator->system, NULL, panel);
    free(panel);
    return TA_OK;
}

/* Adds the squares of what the weights leave unmatched of the drift's terms, in the trend's basis. */
static void add_trend_errors(const ta_workspace *work, double *restrict shares)
{
    const ta_trend *trend = &work->system.trend;
    const size_t count = work->system.sites.count, terms = work->estimator->drift.terms;
    work->estimator->loops->solve(trend->factor, 0, terms, work->waiting_terms);
    for (size_t term = 0; term < terms; term++) {
        const double *column = trend->basis + term * count;
        ta_lanes matched = {0};
        for (size_t i = 0; i < count; i++)
            for (int lane = 0; lane < TA_WIDTH; lane++)
                matched[lane] += work->panel[i][lane] * column[i];
        for (int lane = 0; lane < TA_WIDTH; lane++) {
            const double gap = work->waiting_terms[term][lane] - matched[lane];
            shares[lane] += gap * gap;
        }
    }
}

void ta_kriging_flush(ta_workspace *work)
{
    if (work->waiting_count == 0)
        return;
    const ta_system *system = &work->system;
    const ta_variogram *variogram = &work->estimator->info.variogram;
    work->estimator->loops->solve(system->factor, 0, system->sites.count, work->panel);
    ta_lanes shares = {0};
    for (size_t i = 0; i < system->sites.count; i++)
        for (int lane = 0; lane < TA_WIDTH; lane++)
            shares[lane] -= work->panel[i][lane] * work->panel[i][lane];
    add_trend_errors(work, shares);
    for (int lane = 0; lane < work->waiting_count; lane++)
        *work->waiting[lane] +=
            (variogram->nugget + variogram->partial_sill) * TA_MAX_OF(1 + shares[lane], 0);
    work->waiting_count = 0;
}

/* Makes the workspace's own system from the first `count` of `system_rows`. */
static void solve_for_rows(ta_workspace *work, size_t count)
{
    const ta_sites *all = &work->estimator->sites;
    ta_sites *sites = &work->system.sites;
    sites->count = count;
    for (size_t i = 0; i < count; i++)
        copy_site(all, (size_t)work->system_rows[i], all->values[work->system_rows[i]], sites, i);
    solve_system(work->estimator, &work->system, work->system_rows, work->panel);
}

/* Cells side by side often have the same neighbours, and then share a system. */
static void take_neighbours(ta_workspace *work)
{
    const size_t count = (size_t)work->search.count, bytes = count * sizeof(int);
    if (count == work->system.sites.count && memcmp(work->system_rows, work->search.rows, bytes) == 0)
        return;
    ta_kriging_flush(work);
    memcpy(work->system_rows, work->search.rows, bytes);
    solve_for_rows(work, count);
}

static bool may_reach(const ta_sites *sites, size_t site, const double low[3], const double high[3],
                      double inverse_range)
{
    double nearest[3];
    ta_site_place(sites, site, nearest);
    for (int axis = 0; axis < 3; axis++)
        nearest[axis] = TA_MIN_OF(TA_MAX_OF(nearest[axis], low[axis]), high[axis]);
    return !(ta_squared_distance(sites, site, nearest) * inverse_range * inverse_range > 1.001);
}

/* Each site keeps its lane of the sum and its order there, so leaving out zeros changes no bit. */
void ta_kriging_approach(ta_workspace *work, const double *x, const double *y, const double *z, size_t length)
{
    enum { FEWEST_TARGETS = 8 }; /* that repay the choice */
    if (!(work->keeps_to_range = work->in_range.x && length >= FEWEST_TARGETS))
        return;
    const ta_sites *all = &work->system.sites;
    const double *weights = work->system.weights, *axes[] = {x, y, z};
    double low[3] = {INFINITY, INFINITY, INFINITY}, high[3] = {-INFINITY, -INFINITY, -INFINITY};
    for (int axis = 0; axis < (all->z ? 3 : 2); axis++)
        for (size_t i = 0; i < length; i++) {
            low[axis] = fmin(low[axis], axes[axis][i]);
            high[axis] = fmax(high[axis], axes[axis][i]);
        }
    const size_t in_lanes = all->count / TA_DOT_LANES * TA_DOT_LANES;
    size_t ends[TA_DOT_LANES], end = 0;
    for (size_t lane = 0; lane < TA_DOT_LANES; lane++) {
        ends[lane] = 0;
        for (size_t site = lane; site < in_lanes; site += TA_DOT_LANES)
            if (may_reach(all, site, low, high, work->estimator->correlation.inverse_range)) {
                copy_site(all, site, weights[site], &work->in_range, ends[lane] + lane);
                ends[lane] += TA_DOT_LANES;
            }
        end = TA_MAX_OF(end, ends[lane]);
    }
    for (size_t lane = 0; lane < TA_DOT_LANES; lane++)
        for (size_t slot = ends[lane] + lane; slot < end; slot += TA_DOT_LANES)
            copy_site(all, 0, 0, &work->in_range, slot);
    for (size_t site = in_lanes; site < all->count; site++)
        copy_site(all, site, weights[site], &work->in_range, end++);
    work->in_range.count = end;
}

double ta_krige(ta_workspace *work, const double place[3], double *variance)
{
    const ta_estimator *estimator = work->estimator;
    const ta_system *system = &work->system;
    if (work->search.rows)
        take_neighbours(work);
    const ta_sites *sites = work->keeps_to_range ? &work->in_range : &system->sites;
    const double *weights = work->keeps_to_range ? work->in_range.values : system->weights;
    const size_t count = sites->count, terms = estimator->drift.terms;
    const double doubt = ta_trend_fill_classes(&system->trend, &estimator->drift, work->target);
    estimator->loops->correlate(estimator->correlation, sites, place, work->scratch);
    if (variance) {
        if (work->waiting_count == 0) {
            memset(work->panel, 0, count * sizeof *work->panel);
            memset(work->waiting_terms, 0, terms * sizeof *work->waiting_terms);
        }
        for (size_t i = 0; i < count; i++)
            work->panel[i][work->waiting_count] = work->scratch[i];
        for (size_t term = 0; term < terms; term++)
            work->waiting_terms[term][work->waiting_count] = work->target[term];
        *variance = doubt;
        work->waiting[work->waiting_count++] = variance;
        if (work->waiting_count == TA_WIDTH)
            ta_kriging_flush(work);
    }
    return estimator->loops->dot(work->target, system->trend.coefficients, terms) +
           estimator->loops->dot(work->scratch, weights, count);
}

/*
 * Cross-validation needs no new system. With B the inverse of the kriging matrix, a group's residuals r solve
 * B[group, group] r = weights[group], and that part of B comes from the group's columns of L's inverse.
 */

/* `wholes` get the columns' squared lengths before the trend is taken out. */
static void invert_columns(const ta_estimator *estimator, const int *members, size_t size, double *columns,
                           double *wholes, ta_lanes *panel)
{
    const ta_system *system = &estimator->system;
    const size_t count = system->sites.count;
    for (size_t start = 0; start < size; start += TA_WIDTH) {
        const size_t lanes = TA_MIN_OF(TA_WIDTH, size - start);
        size_t first = count;
        memset(panel, 0, count * sizeof *panel);
        for (size_t lane = 0; lane < lanes; lane++) {
            panel[members[start + lane]][lane] = 1;
            first = TA_MIN_OF(first, (size_t)members[start + lane]);
        }
        estimator->loops->solve(system->factor, first, count, panel);
        for (size_t lane = 0; lane < lanes; lane++) {
            double *column = columns + (start + lane) * count;
            for (size_t i = 0; i < count; i++)
                column[i] = panel[i][lane];
            wholes[start + lane] = estimator->loops->dot(column, column, count);
            /* The trend is estimated too, which takes its directions out. */
            ta_trend_remove(&system->trend, estimator, count, estimator->drift.terms, column, NULL);
        }
    }
}

/* Whether the group alone determines a term of the drift, as the only samples of a class do. */
static bool is_singular(const double *factor, const double *wholes, size_t size)
{
    bool singular = false;
    for (size_t i = 0; i < size; i++) {
        const double inverse_root = factor[ta_triangle(i) + i];
        singular |= !(inverse_root * inverse_root * wholes[i] < 1e8);
    }
    return singular;
}

/* Such a group gets a system of the other sites. */
static ta_status hold_out_apart(const ta_estimator *estimator, int group, ta_task *task, ta_error *err)
{
    ta_workspace work = {estimator, TA_ALL_SAMPLES, .arena = {0}};
    ta_kriging_equip(&work, estimator->sites.count, true, err);
    ta_status status = work.arena.failed         ? TA_ERR_MEMORY
                       : ta_task_cancelled(task) ? ta_fail_cancelled(err)
                                                 : TA_OK;
    size_t count = 0;
    for (int site = 0; status == TA_OK && site < (int)estimator->sites.count; site++)
        if (estimator->groups[site] != group)
            work.system_rows[count++] = site;
    if (status == TA_OK)
        solve_for_rows(&work, count);
    for (int site = group; status == TA_OK && site >= 0; site = estimator->next_in_group[site])
        status = ta_put_number(task, (size_t)site, ta_estimate_held_out(&work, site), err);
    ta_arena_free(&work.arena);
    return status;
}

ta_status ta_kriging_hold_out(const ta_estimator *estimator, int first, int end, ta_task *task, ta_error *err)
{
    const ta_estimator_loops *loops = estimator->loops;
    const size_t count = estimator->sites.count;
    ta_arena arena = {0};
    int *members = TA_ARENA_NEW(&arena, int, count, err);
    size_t total = 0;
    for (int group = first; members && group < end; group++)
        for (int site = group; estimator->groups[group] == group && site >= 0;
             site = estimator->next_in_group[site])
            members[total++] = site;
    double *columns = TA_ARENA_NEW(&arena, double, total *count, err);
    double *part = TA_ARENA_NEW(&arena, double, ta_triangle(total), err);
    double *residuals = TA_ARENA_NEW(&arena, double, total, err);
    double *wholes = TA_ARENA_NEW(&arena, double, total, err);
    ta_lanes *panel = TA_ARENA_NEW(&arena, ta_lanes, count, err);
    ta_status status = arena.failed || !members ? TA_ERR_MEMORY : TA_OK;
    if (status == TA_OK)
        invert_columns(estimator, members, total, columns, wholes, panel);
    for (size_t start = 0, size; start < total && status == TA_OK; start += size) {
        const int *group = members + start;
        for (size = 0; start + size < total && estimator->groups[group[size]] == group[0]; size++) {
            for (size_t j = 0; j <= size; j++)
                part[ta_triangle(size) + j] =
                    loops->dot(columns + (start + size) * count, columns + (start + j) * count, count);
            residuals[size] = estimator->system.weights[group[size]];
        }
        loops->factorise(part, size, panel);
        if (estimator->drift.terms > 1 && is_singular(part, wholes + start, size)) {
            status = hold_out_apart(estimator, group[0], task, err);
            continue;
        }
        solve_forwards(loops, part, size, residuals);
        ta_solve_backwards(part, size, residuals);
        for (size_t i = 0; i < size && status == TA_OK; i++)
            status =
                ta_put_number(task, (size_t)group[i], estimator->sites.values[group[i]] - residuals[i], err);
    }
    ta_arena_free(&arena);
    return status;
}

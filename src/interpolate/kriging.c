/*
 * Ordinary kriging, through the Cholesky factor of the correlations. The weights are solved once for the
 * values, not for each target, so an estimate takes one pass over the sites. Only a variance needs a
 * solution.
 */
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "interpolate/estimator.h"

ta_system ta_system_new(size_t count, ta_arena *arena, ta_error *err)
{
    return (ta_system){.factor = TA_ARENA_NEW(arena, double, ta_triangle(count), err),
                       .ones = TA_ARENA_NEW(arena, double, count, err),
                       .weights = TA_ARENA_NEW(arena, double, count, err)};
}

/* Solves L' x = `vector` in place. */
static void solve_backwards(const double *factor, size_t count, double *restrict vector)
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

static void solve_system(const ta_estimator *estimator, ta_system *system, ta_lanes *panel)
{
    const ta_estimator_loops *loops = estimator->loops;
    const size_t count = system->sites.count;
    for (ta_sites above = system->sites; above.count > 0; above.count--) {
        const size_t row = above.count - 1;
        double place[3];
        ta_site_place(&above, row, place);
        loops->correlate(estimator->correlation, &above, place, system->factor + ta_triangle(row));
        system->ones[row] = 1;
        system->weights[row] = above.values[row];
    }
    loops->factorise(system->factor, count, panel);
    solve_forwards(loops, system->factor, count, system->ones);
    solve_forwards(loops, system->factor, count, system->weights);
    system->ones_norm = loops->dot(system->ones, system->ones, count);
    system->mean = loops->dot(system->ones, system->weights, count) / system->ones_norm;
    for (size_t i = 0; i < count; i++)
        system->weights[i] -= system->mean * system->ones[i];
    solve_backwards(system->factor, count, system->weights);
}

ta_status ta_kriging_prepare(ta_estimator *estimator, ta_error *err)
{
    enum { MOST_NEIGHBOURS = 20000 };
    const ta_variogram *variogram = &estimator->info.variogram;
    const double sill = variogram->nugget + variogram->partial_sill;
    estimator->correlation =
        (ta_correlation){variogram->model == TA_VARIOGRAM_SPHERICAL,
                         sill > 0 ? variogram->partial_sill / sill : 0, 1 / variogram->range};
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
    estimator->system = ta_system_new(count, &estimator->arena, err);
    estimator->system.sites = estimator->sites;
    ta_lanes *panel = estimator->arena.failed ? NULL : ta_alloc(count, sizeof *panel, err);
    if (!panel)
        return TA_ERR_MEMORY;
    solve_system(estimator, &estimator->system, panel);
    free(panel);
    return TA_OK;
}

void ta_kriging_flush(ta_workspace *work)
{
    if (work->waiting_count == 0)
        return;
    const ta_system *system = &work->system;
    const ta_variogram *variogram = &work->estimator->info.variogram;
    work->estimator->loops->solve(system->factor, 0, system->sites.count, work->panel);
    ta_lanes explained = {0}, weight = {0};
    for (size_t i = 0; i < system->sites.count; i++)
        for (int lane = 0; lane < TA_WIDTH; lane++) {
            explained[lane] += work->panel[i][lane] * work->panel[i][lane];
            weight[lane] += work->panel[i][lane] * system->ones[i];
        }
    for (int lane = 0; lane < work->waiting_count; lane++) {
        const double share =
            1 - explained[lane] + (1 - weight[lane]) * (1 - weight[lane]) / system->ones_norm;
        *work->waiting[lane] = (variogram->nugget + variogram->partial_sill) * TA_MAX_OF(share, 0);
    }
    work->waiting_count = 0;
}

/* Cells side by side often have the same neighbours, and then share a system. */
static void take_neighbours(ta_workspace *work)
{
    const ta_sites *all = &work->estimator->sites;
    ta_sites *sites = &work->system.sites;
    const size_t count = (size_t)work->search.count;
    if (count == sites->count && memcmp(work->system_rows, work->search.rows, count * sizeof(int)) == 0)
        return;
    ta_kriging_flush(work);
    sites->count = count;
    for (size_t i = 0; i < count; i++) {
        const int row = work->system_rows[i] = work->search.rows[i];
        sites->x[i] = all->x[row];
        sites->y[i] = all->y[row];
        if (all->z)
            sites->z[i] = all->z[row];
        sites->values[i] = all->values[row];
    }
    solve_system(work->estimator, &work->system, work->panel);
}

double ta_krige(ta_workspace *work, const double place[3], double *variance)
{
    const ta_estimator *estimator = work->estimator;
    const ta_system *system = &work->system;
    if (work->system_rows)
        take_neighbours(work);
    const size_t count = system->sites.count;
    estimator->loops->correlate(estimator->correlation, &system->sites, place, work->scratch);
    if (variance) {
        if (work->waiting_count == 0)
            memset(work->panel, 0, count * sizeof *work->panel);
        for (size_t i = 0; i < count; i++)
            work->panel[i][work->waiting_count] = work->scratch[i];
        work->waiting[work->waiting_count++] = variance;
        if (work->waiting_count == TA_WIDTH)
            ta_kriging_flush(work);
    }
    return system->mean + estimator->loops->dot(work->scratch, system->weights, count);
}

/*
 * Cross-validation needs no new system. With B the inverse of the kriging matrix, a group's residuals r solve
 * B[group, group] r = weights[group], and that part of B comes from the group's columns of L's inverse.
 */

static void invert_columns(const ta_estimator *estimator, const int *members, size_t size, double *columns,
                           ta_lanes *panel)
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
            /* The mean is estimated too, which takes the direction of `ones` out. */
            const double along = estimator->loops->dot(column, system->ones, count) / system->ones_norm;
            for (size_t i = 0; i < count; i++)
                column[i] -= along * system->ones[i];
        }
    }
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
    ta_lanes *panel = TA_ARENA_NEW(&arena, ta_lanes, count, err);
    ta_status status = arena.failed || !members ? TA_ERR_MEMORY : TA_OK;
    if (status == TA_OK)
        invert_columns(estimator, members, total, columns, panel);
    for (size_t start = 0, size; start < total && status == TA_OK; start += size) {
        const int *group = members + start;
        for (size = 0; start + size < total && estimator->groups[group[size]] == group[0]; size++) {
            for (size_t j = 0; j <= size; j++)
                part[ta_triangle(size) + j] =
                    loops->dot(columns + (start + size) * count, columns + (start + j) * count, count);
            residuals[size] = estimator->system.weights[group[size]];
        }
        loops->factorise(part, size, panel);
        solve_forwards(loops, part, size, residuals);
        solve_backwards(part, size, residuals);
        for (size_t i = 0; i < size && status == TA_OK; i++)
            status =
                ta_put_number(task, (size_t)group[i], estimator->sites.values[group[i]] - residuals[i], err);
    }
    ta_arena_free(&arena);
    return status;
}

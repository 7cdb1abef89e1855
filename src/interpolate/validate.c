/* Cross-validation, and choosing k by it. */
#include <math.h>

#include "interpolate/estimator.h"

enum { CHUNK = 64 }; /* sites in a partition */

typedef struct {
    const ta_estimator *estimator;
    const int *ks;
    uint64_t chunks;
} trials;

static ta_status hold_out_of_mean(const ta_estimator *estimator, int first, int end, ta_task *task,
                                  ta_error *err)
{
    for (int group = first; group < end; group++) {
        if (estimator->groups[group] != group)
            continue;
        double sum = estimator->sum;
        size_t count = estimator->sites.count;
        for (int site = group; site >= 0; site = estimator->next_in_group[site], count--)
            sum -= estimator->sites.values[site];
        for (int site = group; site >= 0; site = estimator->next_in_group[site])
            TA_TRY(ta_put_number(task, (size_t)site, sum / (double)count, err));
    }
    return TA_OK;
}

static ta_status hold_out_chunk(ta_task *task, uint64_t partition, void *user, ta_error *err)
{
    const trials *all = user;
    const ta_estimator *estimator = all->estimator;
    const size_t trial = (size_t)(partition / all->chunks), count = estimator->sites.count;
    const int first = (int)(partition % all->chunks) * CHUNK, end = TA_MIN_OF(first + CHUNK, (int)count);
    if (estimator->options.method == TA_METHOD_MEAN)
        return hold_out_of_mean(estimator, first, end, task, err);
    if (estimator->system.factor)
        return ta_kriging_hold_out(estimator, first, end, task, err);
    ta_workspace work;
    ta_status status = ta_workspace_init(&work, estimator, all->ks[trial], err);
    for (int site = first; site < end && status == TA_OK; site++)
        status = ta_put_number(task, trial * count + (size_t)site, ta_estimate_held_out(&work, site), err);
    ta_arena_free(&work.arena);
    return status;
}

static size_t largest_group(const ta_estimator *estimator)
{
    size_t largest = 0;
    for (int group = 0; group < (int)estimator->sites.count; group++) {
        size_t size = 0;
        for (int site = group; estimator->groups[group] == group && site >= 0;
             site = estimator->next_in_group[site])
            size++;
        largest = TA_MAX_OF(largest, size);
    }
    return largest;
}

/* The held-out estimates of all sites for each of `ks`, which ascend. */
static const double *hold_out(const ta_estimator *estimator, const int *ks, size_t k_count)
{
    const size_t count = estimator->sites.count, largest = largest_group(estimator);
    if (largest == count && estimator->options.block_size == 0)
        return ta_flow_fail(estimator->flow, TA_ERR_MISMATCH,
                            "all samples are at one place, so none is left to estimate it from");
    if (largest == count)
        return ta_flow_fail(
            estimator->flow, TA_ERR_MISMATCH,
            "all samples lie in one block of %g, so none is left to estimate it from: blocks are in "
            "the units of the coordinates",
            estimator->options.block_size);
    /* Kriging with all sites holds a column for each site of a partition's groups, and their products. */
    const size_t held = estimator->system.factor ? TA_MIN_OF(count, CHUNK * largest) : 0;
    /* With a drift, a group may need a system of its own. */
    const size_t apart = held && estimator->drift.terms > 1 ? ta_kriging_bytes(estimator, count, true) : 0;
    trials all = {estimator, ks, (uint64_t)ta_div_up((int)count, CHUNK)};
    const ta_source *source =
        TA_OPTIONS(ta_source, .partitions = all.chunks * k_count, .read = hold_out_chunk,
                   .task_memory = ta_workspace_bytes(estimator, ks[k_count - 1]) + apart +
                                  (held * count + ta_triangle(held)) * sizeof(double));
    return ta_gather_numbers(ta_read(estimator->flow, source, &all), k_count * count);
}

int ta_choose_k(const ta_estimator *estimator)
{
    static const int ks[] = {8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256};
    const ta_sites *sites = &estimator->sites;
    /* A k is tried only if every fold has that many samples left. */
    const size_t left = sites->count - largest_group(estimator);
    size_t tried = 0;
    while (tried < TA_COUNT_OF(ks) && (size_t)ks[tried] <= left)
        tried++;
    if (tried == 0)
        return TA_ALL_SAMPLES;
    const double *estimates = hold_out(estimator, ks, tried);
    double least = INFINITY;
    int best = ks[0];
    for (size_t trial = 0; estimates && trial < tried; trial++) {
        double squares = 0;
        for (size_t i = 0; i < sites->count; i++) {
            const double miss = estimates[trial * sites->count + i] - sites->values[i];
            squares += miss * miss;
        }
        best = squares < least ? ks[trial] : best;
        least = TA_MIN_OF(squares, least);
    }
    return estimates ? best : 0;
}

const ta_validation *ta_estimator_validate(const ta_estimator *estimator)
{
    if (!estimator)
        return NULL;
    ta_flow *flow = estimator->flow;
    const double *at_sites = hold_out(estimator, &estimator->info.k, 1), *observed = estimator->observed;
    double *estimated = ta_flow_alloc(flow, (size_t)estimator->given_count, sizeof *estimated);
    if (!at_sites || !estimated)
        return NULL;
    double squares = 0, sizes = 0, sum = 0;
    for (int i = 0; i < estimator->given_count; i++) {
        const int site = estimator->site_of[i];
        estimated[i] = site < 0 ? NAN : at_sites[site];
        if (site < 0)
            continue;
        const double miss = estimated[i] - observed[i];
        squares += miss * miss;
        sizes += fabs(miss);
        sum += miss;
    }
    const int count = estimator->info.sample_count;
    const ta_validation scores = {sqrt(squares / count), sizes / count, sum / count, observed, estimated};
    return ta_flow_copy(flow, &scores, 1, sizeof scores);
}

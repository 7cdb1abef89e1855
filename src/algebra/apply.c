#include "algebra/apply.h"

#include <string.h>

#include "algebra/runs.h"
#include "base/memory.h"

typedef struct {
    const ta_job *job;
    const ta_run_loops *loops;
    ta_loader *loaders;
    ta_storer *storers;
    double **values, **results;
    int32_t **ints; /* for the operands, then for the result */
    ta_counts counts;
} workspace;

static void *take(char **memory, size_t count, size_t size)
{
    void *taken = *memory;
    *memory += count * size;
    return taken;
}

/* Lays the workspace out in one block, for the caller to free. */
static void *allocate(workspace *work, ta_error *err)
{
    enum { ALIGNMENT = 64 };
    const size_t operands = (size_t)work->job->operand_count, results = (size_t)work->job->result_count;
    const size_t arrays = operands + results + 1; /* a job with no result still computes into one */
    const size_t int_arrays = work->job->int_view ? arrays : 0;
    char *block = ta_alloc_zeroed(1,
                                  ALIGNMENT + arrays * (TA_RUN * sizeof(double) + sizeof(double *)) +
                                      int_arrays * (TA_RUN * sizeof(int32_t) + sizeof(int32_t *)) +
                                      operands * sizeof(ta_loader) + results * sizeof(ta_storer),
                                  err);
    if (!block)
        return NULL;
    char *next = block + -(uintptr_t)block % ALIGNMENT;
    double *doubles = take(&next, arrays * TA_RUN, sizeof *doubles);
    int32_t *ints = take(&next, int_arrays * TA_RUN, sizeof *ints);
    work->loaders = take(&next, operands, sizeof(ta_loader));
    work->storers = take(&next, results, sizeof(ta_storer));
    work->values = take(&next, arrays, sizeof(double *));
    work->results = work->values + operands;
    work->ints = take(&next, int_arrays, sizeof(int32_t *));
    for (size_t k = 0; k < arrays; k++)
        work->values[k] = doubles + k * TA_RUN;
    for (size_t k = 0; k < int_arrays; k++)
        work->ints[k] = ints + k * TA_RUN;
    return block;
}

static ta_status prepare(workspace *work, const ta_kernel *kernel, ta_error *err)
{
    const ta_job *job = work->job;
    for (int k = 0; k < job->operand_count; k++) {
        const ta_operand *operand = &job->operands[k];
        if (operand->kind == TA_OPERAND_BAND)
            work->loaders[k] = ta_loader_for(operand->band, operand->raw || kernel->options.raw);
        else
            work->loaders[k].marker = operand->constant;
        for (int i = 0; operand->kind == TA_OPERAND_CONSTANT && i < TA_RUN; i++)
            work->values[k][i] = operand->constant;
    }
    for (int k = 0; k < job->result_count; k++) {
        work->storers[k] = ta_storer_for(&kernel->result->bands[job->first_band + k].memory);
        if (kernel->options.has_fill)
            TA_TRY(ta_storer_set_fill(&work->storers[k], kernel->options.fill, err));
    }
    if (!job->compute)
        work->results[0] = work->values[0];
    return TA_OK;
}

/* True if a band has NoData in the run. */
static bool load_operands(workspace *work, int col, int row, size_t length)
{
    bool any_nodata = false;
    for (int k = 0; k < work->job->operand_count; k++) {
        const ta_operand *operand = &work->job->operands[k];
        double *values = work->values[k];
        if (operand->kind == TA_OPERAND_BAND)
            any_nodata |= ta_load(&work->loaders[k], col, row, length, values);
        else if (operand->kind != TA_OPERAND_CONSTANT)
            for (int i = 0; i < (int)length; i++)
                values[i] = operand->constant + (operand->kind == TA_OPERAND_COL ? col + i : row);
    }
    return any_nodata;
}

static ta_status compute(workspace *work, size_t length, ta_error *err)
{
    const ta_job *job = work->job;
    if (!job->compute || length == 0)
        return TA_OK;
    ta_run run = {length, (const double *const *)work->values, work->results, .counts = &work->counts};
    if (job->int_view) {
        run.int_values = (const int32_t *const *)work->ints;
        run.int_results = work->ints[job->operand_count];
        for (int k = 0; k < job->operand_count; k++)
            work->loops->to_int_view(work->values[k], work->ints[k], length);
    }
    TA_TRY(job->compute(job->state, &run, err));
    if (job->int_view)
        work->loops->from_int_view(run.int_results, work->results[0], length);
    for (int k = 0; !job->copies && !job->guarded && k < job->result_count; k++)
        work->counts.undefined +=
            work->loops->guard(run.values, job->operand_count, work->results[k], length);
    return TA_OK;
}

/* Packs the cells where every operand is valid together, computes those, and spreads the results again. */
static ta_status compute_if_set(workspace *work, size_t length, ta_error *err)
{
    const ta_job *job = work->job;
    uint8_t missing[TA_RUN] = {0};
    for (int k = 0; k < job->operand_count; k++)
        for (size_t i = 0; i < length; i++)
            missing[i] |= isnan(work->values[k][i]) != 0;
    uint16_t kept[TA_RUN];
    size_t count = 0;
    for (size_t i = 0; i < length; i++) {
        kept[count] = (uint16_t)i;
        count += !missing[i];
    }
    for (int k = 0; k < job->operand_count; k++)
        for (size_t i = 0; i < count; i++)
            work->values[k][i] = work->values[k][kept[i]];

    TA_TRY(compute(work, count, err));

    for (int k = 0; k < job->result_count; k++) {
        double *results = work->results[k];
        for (size_t i = count; i-- > 0;)
            results[kept[i]] = results[i];
        for (size_t i = 0; i < length; i++)
            results[i] = missing[i] ? TA_NODATA : results[i];
    }
    return TA_OK;
}

static ta_status store_result(workspace *work, int k, int col, int row, size_t length, ta_error *err)
{
    const ta_job *job = work->job;
    const bool has_source = job->sources && job->sources[k] >= 0;
    return ta_store_copies(&work->storers[k], col, row, length, work->results[k],
                           work->loaders + (has_source ? job->sources[k] : 0),
                           job->copies ? job->operand_count : has_source, err);
}

static ta_status apply_to_span(workspace *work, int col, int end, int row, ta_error *err)
{
    const ta_job *job = work->job;
    if (job->shortcut && job->shortcut(job->state, col, row, (size_t)(end - col), &work->counts))
        return TA_OK;
    for (; col < end; col += TA_RUN) {
        const size_t length = ta_run_length(col, end);
        const bool any_nodata = load_operands(work, col, row, length);
        TA_TRY(any_nodata && job->if_set ? compute_if_set(work, length, err) : compute(work, length, err));
        for (int k = 0; k < job->result_count; k++)
            TA_TRY(store_result(work, k, col, row, length, err));
    }
    return TA_OK;
}

ta_status ta_apply(ta_kernel *kernel, const ta_job *job, ta_error *err)
{
    ta_error unread;
    err = err ? err : &unread;
    workspace work = {job, ta_select_run_loops(), .counts = {0}};
    void *block = allocate(&work, err);
    if (!block)
        return TA_ERR_MEMORY;
    ta_status status = prepare(&work, kernel, err);
    for (int row = 0; row < kernel->rows && status == TA_OK; row++)
        for (int col = 0; col < kernel->cols && status == TA_OK; col += TA_SHORTCUT_SPAN)
            status = apply_to_span(&work, col, TA_MIN_OF(col + TA_SHORTCUT_SPAN, kernel->cols), row, err);
    ta_counts_add(&kernel->counts, &work.counts);
    for (int k = 0; k < job->result_count; k++)
        ta_counts_add(&kernel->counts, &work.storers[k].counts);
    free(block);
    return status;
}

#include "algebra/apply.h"

#include <string.h>

#include "algebra/runs.h"
#include "algebra/sieve.h"
#include "base/memory.h"

typedef bool narrowing_loop(const double *values, size_t length, float *cells);

#define TA_TEMPLATE "algebra/apply.inc"
#include "base/each_cpu.h"

struct ta_pass {
    ta_kernel *kernel;
    const ta_job *job;
    const ta_run_loops *loops;
    const ta_sieve_loops *sieve_loops;
    narrowing_loop *narrow;
    ta_loader *loaders;
    ta_storer *storers;
    double **values, **results;
    int32_t **ints; /* for the operands, then for the result */
    void **in_view; /* the operands' arrays in the job's view */
    ta_counts counts;
    bool passes_through; /* the result is the first operand */

    int col, row;
    size_t length;   /* of the run in the tile; `run` is shorter where `sieve` has left cells out */
    bool any_nodata; /* among the run's operands */
    ta_run run;
    ta_sieve sieve;
};

static void *take(char **memory, size_t count, size_t size)
{
    void *taken = *memory;
    *memory += count * size;
    return taken;
}

/* Lays the pass and its arrays out in one block. */
static ta_pass *allocate(const ta_job *job, ta_error *err)
{
    enum { ALIGNMENT = 64 };
    const size_t operands = (size_t)job->operand_count, results = (size_t)job->result_count;
    const size_t arrays = operands + results + 1; /* a job with no result still computes into one */
    const size_t int_arrays = job->int_view ? arrays : 0;
    ta_pass *pass =
        ta_alloc_zeroed(1,
                        sizeof *pass + ALIGNMENT + arrays * (TA_RUN * sizeof(double) + sizeof(double *)) +
                            int_arrays * (TA_RUN * sizeof(int32_t) + sizeof(int32_t *)) +
                            operands * (sizeof(ta_loader) + sizeof(void *)) + results * sizeof(ta_storer),
                        err);
    if (!pass)
        return NULL;
    char *next = (char *)(pass + 1);
    next += -(uintptr_t)next % ALIGNMENT;
    double *doubles = take(&next, arrays * TA_RUN, sizeof *doubles);
    int32_t *ints = take(&next, int_arrays * TA_RUN, sizeof *ints);
    pass->loaders = take(&next, operands, sizeof(ta_loader));
    pass->storers = take(&next, results, sizeof(ta_storer));
    pass->values = take(&next, arrays, sizeof(double *));
    pass->results = pass->values + operands;
    pass->ints = take(&next, int_arrays, sizeof(int32_t *));
    pass->in_view = take(&next, operands, sizeof(void *));
    for (size_t k = 0; k < arrays; k++)
        pass->values[k] = doubles + k * TA_RUN;
    for (size_t k = 0; k < int_arrays; k++)
        pass->ints[k] = ints + k * TA_RUN;
    for (size_t k = 0; k < operands; k++)
        pass->in_view[k] = job->int_view ? (void *)(ints + k * TA_RUN) : doubles + k * TA_RUN;
    return pass;
}

static ta_status prepare(ta_pass *pass, ta_error *err)
{
    const ta_job *job = pass->job;
    const ta_kernel *kernel = pass->kernel;
    for (int k = 0; k < job->operand_count; k++) {
        const ta_operand *operand = &job->operands[k];
        if (operand->kind == TA_OPERAND_BAND)
            pass->loaders[k] = ta_loader_for(operand->band, kernel->options.raw);
        else
            pass->loaders[k].marker = operand->constant;
        for (int i = 0; operand->kind == TA_OPERAND_CONSTANT && i < TA_RUN; i++)
            pass->values[k][i] = operand->constant;
    }
    for (int k = 0; k < job->result_count; k++) {
        pass->storers[k] = ta_storer_for(&kernel->result->bands[job->first_band + k].memory);
        if (kernel->options.has_fill)
            TA_TRY(ta_storer_set_fill(&pass->storers[k], kernel->options.fill, err));
    }
    pass->run = (ta_run){0, (const double *const *)pass->values, pass->results, .counts = &pass->counts};
    if (job->int_view) {
        pass->run.int_values = (const int32_t *const *)pass->ints;
        pass->run.int_results = pass->ints[job->operand_count];
    }
    return TA_OK;
}

ta_status ta_pass_begin(ta_kernel *kernel, const ta_job *job, ta_pass **out, ta_error *err)
{
    *out = NULL;
    ta_pass *pass = allocate(job, err);
    if (!pass)
        return TA_ERR_MEMORY;
    pass->kernel = kernel;
    pass->job = job;
    pass->loops = ta_select_run_loops();
    pass->sieve_loops = ta_select_sieve_loops(job->int_view);
    pass->narrow = *TA_SELECT_PATH(loop);
    const ta_status status = prepare(pass, err);
    if (status == TA_OK)
        *out = pass;
    else
        free(pass);
    return status;
}

const ta_run *ta_pass_run(const ta_pass *pass)
{
    return &pass->run;
}

/* True if it is a band with NoData in the run. */
static bool load_operand(ta_pass *pass, int k)
{
    const ta_operand *operand = &pass->job->operands[k];
    const ta_loader *loader = &pass->loaders[k];
    if (pass->job->int_view && loader->load_ints)
        return ta_load_ints(loader, pass->col, pass->row, pass->length, pass->ints[k]);

    double *values = pass->values[k];
    bool any_nodata = false;
    if (operand->kind == TA_OPERAND_BAND)
        any_nodata = ta_load(loader, pass->col, pass->row, pass->length, values);
    else if (operand->kind != TA_OPERAND_CONSTANT)
        for (int i = 0; i < (int)pass->length; i++)
            values[i] = operand->constant + (operand->kind == TA_OPERAND_COL ? pass->col + i : pass->row);
    if (pass->job->int_view)
        pass->loops->to_int_view(values, pass->ints[k], pass->length);
    return any_nodata;
}

/* In "if set" mode, the cells where every operand is valid are packed together. */
static void load_run(ta_pass *pass)
{
    const ta_job *job = pass->job;
    bool any_nodata = false;
    for (int k = 0; k < job->operand_count; k++)
        any_nodata |= load_operand(pass, k);
    pass->any_nodata = any_nodata;
    pass->run.length = pass->length;
    if (any_nodata && job->if_set)
        pass->run.length =
            pass->sieve_loops->pack(&pass->sieve, pass->in_view, job->operand_count, pass->length);
}

/* Finite floats need no guard, and cannot be on a marker of NaN. False if the run may have others. */
static bool store_finite_floats(ta_pass *pass, int k)
{
    ta_storer *storer = &pass->storers[k];
    const ta_cell_type *type = &storer->band.type;
    if (pass->any_nodata || type->storage != TA_FLOAT32 || !storer->packed || storer->scaled ||
        (type->has_marker && !isnan(type->marker.f)) ||
        !pass->narrow(pass->results[k], pass->length,
                      (float *)ta_cell_at(&storer->band, pass->col, pass->row)))
        return false;
    storer->counts.valid += pass->length;
    return true;
}

static ta_status store_doubles(ta_pass *pass, int k, ta_error *err)
{
    if (store_finite_floats(pass, k))
        return TA_OK;
    const ta_job *job = pass->job;
    const size_t computed = pass->run.length;
    if (!pass->passes_through && !job->copies)
        pass->counts.undefined +=
            pass->loops->guard(pass->run.values, job->operand_count, pass->results[k], computed);
    if (computed < pass->length)
        pass->sieve_loops->spread(&pass->sieve, pass->results[k], computed, pass->length);
    return ta_store_copies(&pass->storers[k], pass->col, pass->row, pass->length, pass->results[k],
                           pass->loaders, job->copies ? job->operand_count : 0, err);
}

/* The results that are NoData though every operand is valid. */
static size_t count_undefined_ints(const ta_run *run, int operand_count)
{
    int32_t any = 0;
    for (size_t i = 0; i < run->length; i++)
        any |= -(run->int_results[i] == TA_NODATA_INT);
    if (!any)
        return 0;

    int32_t undefined[TA_RUN];
    for (size_t i = 0; i < run->length; i++)
        undefined[i] = run->int_results[i] == TA_NODATA_INT;
    for (int k = 0; k < operand_count; k++)
        for (size_t i = 0; i < run->length; i++)
            undefined[i] &= run->int_values[k][i] != TA_NODATA_INT;
    int32_t count = 0;
    for (size_t i = 0; i < run->length; i++)
        count += undefined[i];
    return (size_t)count;
}

static ta_status store_ints(ta_pass *pass, ta_error *err)
{
    const ta_run *run = &pass->run;
    ta_storer *storer = &pass->storers[0];
    pass->counts.undefined += count_undefined_ints(run, pass->job->operand_count);
    if (run->length < pass->length)
        pass->sieve_loops->spread(&pass->sieve, run->int_results, run->length, pass->length);
    if (storer->store_ints)
        return ta_store_ints(storer, pass->col, pass->row, pass->length, run->int_results, err);
    pass->loops->from_int_view(run->int_results, pass->results[0], pass->length);
    return ta_store(storer, pass->col, pass->row, pass->length, pass->results[0], err);
}

static ta_status store_run(ta_pass *pass, ta_error *err)
{
    for (int k = 0; k < pass->job->result_count; k++)
        TA_TRY(pass->job->int_view ? store_ints(pass, err) : store_doubles(pass, k, err));
    return TA_OK;
}

/* Moves to the next run that the job's shortcut leaves. At the end, its length is 0. */
static void advance(ta_pass *pass)
{
    const ta_job *job = pass->job;
    const int cols = pass->kernel->cols;
    for (pass->col += (int)pass->length; pass->row < pass->kernel->rows; pass->row++, pass->col = 0)
        for (; pass->col < cols; pass->col += TA_SHORTCUT_SPAN) {
            const size_t span = (size_t)TA_MIN_OF(cols - pass->col, TA_SHORTCUT_SPAN);
            if (!job->shortcut || pass->col % TA_SHORTCUT_SPAN != 0 ||
                !job->shortcut(job->state, pass->col, pass->row, span, &pass->counts)) {
                pass->length = ta_run_length(pass->col, cols);
                return;
            }
        }
    pass->length = pass->run.length = 0;
}

ta_status ta_pass_next(ta_pass *pass, ta_error *err)
{
    do {
        if (pass->length > 0)
            TA_TRY(store_run(pass, err));
        advance(pass);
        if (pass->length > 0)
            load_run(pass);
    } while (pass->length > 0 && pass->run.length == 0);
    return TA_OK;
}

void ta_pass_end(ta_pass *pass)
{
    if (!pass)
        return;
    ta_counts_add(&pass->kernel->counts, &pass->counts);
    for (int k = 0; k < pass->job->result_count; k++)
        ta_counts_add(&pass->kernel->counts, &pass->storers[k].counts);
    free(pass);
}

ta_status ta_apply(ta_kernel *kernel, const ta_job *job, ta_error *err)
{
    ta_error unread;
    err = err ? err : &unread;
    ta_pass *pass;
    TA_TRY(ta_pass_begin(kernel, job, &pass, err));
    pass->passes_through = !job->compute;
    if (pass->passes_through)
        pass->results[0] = pass->values[0];
    ta_status status = ta_pass_next(pass, err);
    while (status == TA_OK && pass->run.length > 0) {
        if (job->compute)
            status = job->compute(job->state, &pass->run, err);
        if (status == TA_OK)
            status = ta_pass_next(pass, err);
    }
    ta_pass_end(pass);
    return status;
}

/* Combiners that call the user's function for each cell or each run. */
#include "algebra/combine.h"

#include <tilealg/combine.h>

#include "base/memory.h"

ta_status ta_combiner_begin(ta_kernel *kernel, const ta_tile *tile, const int *bands, int count,
                            ta_cell_type type, const ta_kernel_options *options, ta_tile **out, ta_error *err)
{
    TA_KERNEL_REQUIRE(tile, out, err);
    if (count < 1 || count > TA_MAX_BANDS)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a combiner takes 1 to %d bands, not %d", TA_MAX_BANDS, count);
    for (int k = 0; k < count; k++)
        TA_TRY(ta_check_band(bands ? bands[k] : k, tile->band_count, err));
    return ta_kernel_begin(kernel, tile, 1, type, options, out, err);
}

/* Fills in the job's operands and mode. The caller frees the operands. */
static ta_operand *describe_job(ta_job *job, const ta_kernel *kernel, const ta_tile *tile, const int *bands,
                                int count, ta_error *err)
{
    ta_operand *operands = ta_alloc((size_t)count, sizeof *operands, err);
    for (int k = 0; operands && k < count; k++)
        operands[k] = (ta_operand){.band = &tile->bands[bands ? bands[k] : k].memory};
    job->operands = operands;
    job->operand_count = count;
    job->result_count = 1;
    job->if_set = !kernel->options.pass_nodata;
    return operands;
}

ta_status ta_combiner_finish(ta_kernel *kernel, const ta_tile *tile, const int *bands, int count, ta_job job,
                             ta_tile **out, ta_error *err)
{
    ta_operand *operands = describe_job(&job, kernel, tile, bands, count, err);
    const ta_status status = operands ? ta_apply(kernel, &job, err) : TA_ERR_MEMORY;
    free(operands);
    return ta_kernel_end(kernel, status, out);
}

typedef struct ta_open_combiner {
    ta_kernel kernel;
    ta_job job;
    ta_operand *operands;
    ta_pass *pass;
    ta_status status;
    ta_tile **out;
    ta_error *err;
    const void *values[];
} open_combiner;

ta_combine_cursor ta_combine_begin(const ta_tile *tile, const int *bands, int count, bool int_view,
                                   ta_cell_type type, const ta_kernel_options *options, ta_tile **out,
                                   ta_error *err)
{
    ta_kernel kernel;
    const ta_status status = ta_combiner_begin(&kernel, tile, bands, count, type, options, out, err);
    if (status != TA_OK)
        return (ta_combine_cursor){.status = status};
    open_combiner *open = ta_alloc(1, sizeof *open + (size_t)count * sizeof *open->values, err);
    if (!open)
        return (ta_combine_cursor){.status = ta_kernel_end(&kernel, TA_ERR_MEMORY, out)};
    *open = (open_combiner){.kernel = kernel, .job.int_view = int_view, .out = out, .err = err};
    open->operands = describe_job(&open->job, &kernel, tile, bands, count, err);
    open->status =
        open->operands ? ta_pass_begin(&open->kernel, &open->job, &open->pass, err) : TA_ERR_MEMORY;
    if (open->status != TA_OK)
        return (ta_combine_cursor){.status = ta_combine_end((ta_combine_cursor){.open = open})};

    const ta_run *run = ta_pass_run(open->pass);
    for (int k = 0; k < count; k++)
        open->values[k] = int_view ? (const void *)run->int_values[k] : run->values[k];
    return (ta_combine_cursor){open, TA_OK, open->values,
                               int_view ? (void *)run->int_results : run->results[0]};
}

size_t ta_combine_next(open_combiner *open)
{
    if (!open)
        return 0;
    if (open->status == TA_OK)
        open->status = ta_pass_next(open->pass, open->err);
    return open->status == TA_OK ? ta_pass_run(open->pass)->length : 0;
}

ta_status ta_combine_end(ta_combine_cursor cursor)
{
    open_combiner *open = cursor.open;
    if (!open)
        return cursor.status;
    ta_pass_end(open->pass);
    const ta_status status = ta_kernel_end(&open->kernel, open->status, open->out);
    free(open->operands);
    free(open);
    return status;
}

typedef void any_fn(void);
typedef ta_status compute_fn(void *state, const ta_run *run, ta_error *err);

typedef struct {
    any_fn *fn;
    void *user;
    int count;
    void *cell; /* room for one cell's values */
} callback;

static ta_status combine(const ta_tile *tile, const int *bands, int count, compute_fn *compute, bool int_view,
                         any_fn *fn, void *user, ta_cell_type type, const ta_kernel_options *options,
                         ta_tile **out, ta_error *err)
{
    TA_KERNEL_REQUIRE(fn, out, err);
    ta_kernel kernel;
    TA_TRY(ta_combiner_begin(&kernel, tile, bands, count, type, options, out, err));
    callback call = {fn, user, count, ta_alloc((size_t)count, sizeof(double), err)};
    if (!call.cell)
        return ta_kernel_end(&kernel, TA_ERR_MEMORY, out);
    const ta_job job = {.compute = compute, .state = &call, .int_view = int_view};
    const ta_status status = ta_combiner_finish(&kernel, tile, bands, count, job, out, err);
    free(call.cell);
    return status;
}

/* Template parameters: the public name, its view's VALUE type and arrays, and the arity. */
#define BAND_INDEX(k) band##k
#define ARRAY(k) run_values[k]
#define ARGUMENT(k) arrays[k][i]
#define DEFINE_ARITY(name, VALUE, is_int, values, results, n)                                        \
    static ta_status name##n##_run(void *state, const ta_run *run, ta_error *err)                    \
    {                                                                                                \
        (void)err;                                                                                   \
        /* Locals, since the callback could change anything in memory for all the compiler knows. */ \
        const callback call = *(const callback *)state;                                              \
        const VALUE *const *run_values = run->values, *const arrays[] = {TA_PP_LIST_##n(ARRAY)};     \
        VALUE *const to = run->results;                                                              \
        for (size_t i = 0, length = run->length; i < length; i++)                                    \
            to[i] = ((name##n##_fn *)call.fn)(TA_PP_LIST_##n(ARGUMENT), call.user);                  \
        return TA_OK;                                                                                \
    }                                                                                                \
    TA_PP_COMBINER(name, n, )                                                                        \
    {                                                                                                \
        return combine(tile, (const int[]){TA_PP_LIST_##n(BAND_INDEX)}, n, name##n##_run, is_int,    \
                       (any_fn *)fn, user, type, options, out, err);                                 \
    }
#define DEFINE_BOTH_VIEWS(n)                                              \
    DEFINE_ARITY(ta_combine_double, double, false, values, results[0], n) \
    DEFINE_ARITY(ta_combine_int, int32_t, true, int_values, int_results, n)
TA_PP_ARITIES(DEFINE_BOTH_VIEWS)

#define DEFINE_LIST_FORM(name, is_int)                                                                       \
    ta_status name(const ta_tile *tile, const int *bands, int count, name##_fn *fn, void *user,              \
                   ta_cell_type type, const ta_kernel_options *options, ta_tile **out, ta_error *err)        \
    {                                                                                                        \
        return combine(tile, bands, count, name##_run, is_int, (any_fn *)fn, user, type, options, out, err); \
    }
#define DEFINE_LIST_FORMS(list, runs, VALUE, is_int, values, results)                               \
    static ta_status list##_run(void *state, const ta_run *run, ta_error *err)                      \
    {                                                                                               \
        (void)err;                                                                                  \
        const callback *call = state;                                                               \
        for (size_t i = 0; i < run->length; i++) {                                                  \
            for (int k = 0; k < call->count; k++)                                                   \
                ((VALUE *)call->cell)[k] = run->values[k][i];                                       \
            run->results[i] = ((list##_fn *)call->fn)(call->cell, call->count, call->user);         \
        }                                                                                           \
        return TA_OK;                                                                               \
    }                                                                                               \
    static ta_status runs##_run(void *state, const ta_run *run, ta_error *err)                      \
    {                                                                                               \
        const callback *call = state;                                                               \
        ta_error_clear(err);                                                                        \
        return ta_callback_result(                                                                  \
            err, ((runs##_fn *)call->fn)(run->values, run->results, run->length, call->user, err)); \
    }                                                                                               \
    DEFINE_LIST_FORM(list, is_int)                                                                  \
    DEFINE_LIST_FORM(runs, is_int)
DEFINE_LIST_FORMS(ta_combine_list_double, ta_combine_runs_double, double, false, values, results[0])
DEFINE_LIST_FORMS(ta_combine_list_int, ta_combine_runs_int, int32_t, true, int_values, int_results)

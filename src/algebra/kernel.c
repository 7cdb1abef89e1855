/* The options and the result of a kernel call. */
#include "algebra/apply.h"
#include "base/memory.h"

static ta_status check_into(const ta_tile *into, const ta_tile *input, int band_count, ta_cell_type type,
                            ta_error *err)
{
    TA_TRY(ta_check_writable(into, err));
    TA_TRY(ta_check_same_size(into, input, err));
    if (into->band_count != band_count)
        return TA_FAIL(err, TA_ERR_MISMATCH, "it has %d bands, and the result %d", into->band_count,
                       band_count);
    for (int band = 0; band < band_count; band++)
        if (!ta_cell_type_equal(into->bands[band].memory.type, type))
            return TA_FAIL(err, TA_ERR_MISMATCH, "its band %d is %s, and the result %s", band,
                           ta_cell_type_name(into->bands[band].memory.type).text,
                           ta_cell_type_name(type).text);
    return TA_OK;
}

ta_status ta_kernel_begin(ta_kernel *kernel, const ta_tile *input, int band_count, ta_cell_type type,
                          const ta_kernel_options *options, ta_tile **out, ta_error *err)
{
    *kernel = (ta_kernel){.cols = input->cols, .rows = input->rows};
    TA_TRY(TA_READ_SIZED(ta_kernel_options, &kernel->options, options, err));
    ta_tile *into = kernel->options.into;
    if (!into && !out)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "the result has nowhere to go: both `out` and `into` are NULL");
    if (!into)
        return ta_tile_alloc_uniform(input->cols, input->rows, type, kernel->options.pack, band_count,
                                     &kernel->result, err);
    TA_TRY(
        ta_add_context(err, check_into(into, input, band_count, type, err), "cannot write `into` that tile"));
    kernel->result = ta_tile_retain(into);
    return TA_OK;
}

void ta_counts_add(ta_counts *total, const ta_counts *more)
{
    __atomic_fetch_add(&total->valid, more->valid, __ATOMIC_RELAXED);
    __atomic_fetch_add(&total->nodata, more->nodata, __ATOMIC_RELAXED);
    __atomic_fetch_add(&total->undefined, more->undefined, __ATOMIC_RELAXED);
    __atomic_fetch_add(&total->clipped, more->clipped, __ATOMIC_RELAXED);
    __atomic_fetch_add(&total->moved, more->moved, __ATOMIC_RELAXED);
}

ta_status ta_kernel_end(ta_kernel *kernel, ta_status status, ta_tile **out)
{
    if (status == TA_OK && kernel->options.counts)
        ta_counts_add(kernel->options.counts, &kernel->counts);
    if (status == TA_OK && out)
        *out = kernel->result;
    else
        ta_tile_release(kernel->result);
    return status;
}

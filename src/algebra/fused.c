#include "algebra/fused.h"

#include "algebra/combine.h"
#include "base/memory.h"

static ta_formula_loop loop_for(const ta_band_memory *band, bool any_scaled)
{
    const ta_storage storage = band->type.storage;
    if (!ta_band_is_packed(band))
        return TA_LOOP_VIEW;
    if (storage == TA_INT16 || storage == TA_UINT16)
        return any_scaled ? TA_LOOP_16BIT_SCALED : TA_LOOP_16BIT;
    if (any_scaled)
        return TA_LOOP_VIEW;
    return storage == TA_UINT8 ? TA_LOOP_UINT8 : storage == TA_FLOAT32 ? TA_LOOP_FLOAT32 : TA_LOOP_VIEW;
}

bool ta_fused_prepare(ta_fused *fused, const ta_kernel_options *options)
{
    const ta_band_memory *result = fused->result;
    const bool nodata_is_nan =
        result->type.has_marker ? isnan(ta_marker_as_double(result->type)) : !options->has_fill;
    if (loop_for(result, ta_is_scaled(result->scaling)) != TA_LOOP_FLOAT32 || !nodata_is_nan)
        return false;
    bool any_scaled = false;
    for (int k = 0; k < fused->count; k++) {
        const ta_band_memory *band = fused->bands[k];
        fused->inputs[k] = (ta_formula_input){.sign_bit = band->type.storage == TA_INT16 ? 0x8000 : 0,
                                              .marker = (float)ta_marker_as_double(band->type),
                                              .scaling = options->raw ? (ta_scaling){1, 0} : band->scaling};
        any_scaled |= ta_is_scaled(fused->inputs[k].scaling);
    }
    fused->loop = loop_for(fused->bands[0], any_scaled);
    /* A span may have to be done again, so the result must not overwrite an input. */
    for (int k = 0; k < fused->count; k++)
        if (loop_for(fused->bands[k], any_scaled) != fused->loop || fused->bands[k]->cells == result->cells)
            return false;
    return fused->loop != TA_LOOP_VIEW;
}

bool ta_fused_span(void *state, int col, int row, size_t length, ta_counts *counts)
{
    ta_fused *fused = state;
    for (int k = 0; k < fused->count; k++)
        fused->inputs[k].cells = ta_cell_at(fused->bands[k], col, row);
    ta_formula_run run = {.loop = fused->loop,
                          .if_set = -(int32_t)fused->if_set,
                          .length = length,
                          .inputs = fused->inputs,
                          .results = ta_cell_at(fused->result, col, row),
                          .user = fused->user};
    fused->fn(&run);
    if (run.infinite)
        return false;
    counts->valid += length - (size_t)run.nodata;
    counts->nodata += (uint64_t)run.nodata;
    counts->undefined += (uint64_t)run.undefined;
    return true;
}

static ta_status run_view_loop(void *state, const ta_run *run, ta_error *err)
{
    (void)err;
    const ta_fused *fused = state;
    ta_formula_input inputs[TA_MAX_FUSED_BANDS];
    for (int k = 0; k < fused->count; k++)
        inputs[k] = (ta_formula_input){.cells = run->values[k]};
    fused->fn(&(ta_formula_run){
        .length = run->length, .inputs = inputs, .results = run->results[0], .user = fused->user});
    return TA_OK;
}

ta_status ta_combine_formula(const ta_tile *tile, const int *bands, int count, ta_formula_fn *const *paths,
                             int path_count, void *user, ta_cell_type type, const ta_kernel_options *options,
                             ta_tile **out, ta_error *err)
{
    TA_KERNEL_REQUIRE(paths, out, err);
    TA_REQUIRE(bands, err);
    if (count > TA_MAX_FUSED_BANDS || path_count < 1)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a formula needs a loop, and at most %d bands",
                       TA_MAX_FUSED_BANDS);
    ta_kernel kernel;
    TA_TRY(ta_combiner_begin(&kernel, tile, bands, count, type, options, out, err));
    ta_fused fused = {.fn = paths[TA_MIN_OF((int)ta_cpu_path(), path_count - 1)],
                      .user = user,
                      .count = count,
                      .if_set = !kernel.options.pass_nodata,
                      .result = &kernel.result->bands[0].memory};
    for (int k = 0; k < count; k++)
        fused.bands[k] = &tile->bands[bands[k]].memory;
    const ta_job job = {.compute = run_view_loop,
                        .state = &fused,
                        .shortcut = ta_fused_prepare(&fused, &kernel.options) ? ta_fused_span : NULL};
    return ta_combiner_finish(&kernel, tile, bands, count, job, out, err);
}

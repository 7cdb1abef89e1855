/* Running the fused loops that formula.h generates, from stored cells to float32, where the types allow. */
#include <string.h>

#include <tilealg/formula.h>

#include "algebra/apply.h"
#include "algebra/combine.h"
#include "base/memory.h"

typedef struct {
    bool (*has_non_finite)(const float *results, size_t length);
    bool (*has_nodata[TA_STORAGE_END])(const void *cells, double marker, size_t length);
    /* Sets the flags of the NoData cells. */
    void (*flag_nodata[TA_STORAGE_END])(const void *cells, double marker, size_t length, int32_t *flags);
    /* Makes flagged and NaN results plain NaN, and counts them. False if another is infinite. */
    bool (*mend)(const int32_t *flags, size_t length, float *results, ta_counts *counts);
} mend_loops;

#define TA_TEMPLATE "algebra/fused.inc"
#include "base/each_cpu.h"

enum { MAX_FUSED_BANDS = 10 };

typedef struct {
    ta_formula_fn *fn;
    void *user;
    int count;
    bool if_set;
    const ta_band_memory *bands[MAX_FUSED_BANDS], *result;
    /* Set by prepare_fused(). */
    ta_formula_loop loop;
    double markers[MAX_FUSED_BANDS];
    const mend_loops *mend_loops;
    ta_formula_input inputs[MAX_FUSED_BANDS];
    const ta_band_memory *in_patch; /* a band that had NoData in the last span, since that comes in patches */
} fused_state;

static ta_formula_loop loop_for(const ta_band_memory *band, bool any_scaled)
{
    static const ta_formula_loop loops[TA_STORAGE_END][2] = {
        [TA_UINT8] = {TA_LOOP_UINT8},
        [TA_INT16] = {TA_LOOP_INT16, TA_LOOP_INT16_SCALED},
        [TA_UINT16] = {TA_LOOP_UINT16, TA_LOOP_UINT16_SCALED},
        [TA_FLOAT32] = {TA_LOOP_FLOAT32}};
    return ta_band_is_packed(band) ? loops[band->type.storage][any_scaled] : TA_LOOP_VIEW;
}

/* False if no fused loop suits the bands. */
static bool prepare_fused(fused_state *fused, const ta_kernel_options *options)
{
    const ta_band_memory *result = fused->result;
    const bool nodata_is_nan =
        result->type.has_marker ? isnan(ta_marker_as_double(result->type)) : !options->has_fill;
    if (loop_for(result, ta_is_scaled(result->scaling)) != TA_LOOP_FLOAT32 || !nodata_is_nan ||
        fused->count < 1)
        return false;
    bool any_scaled = false;
    for (int k = 0; k < fused->count; k++) {
        const ta_band_memory *band = fused->bands[k];
        fused->markers[k] = ta_marker_as_double(band->type);
        fused->inputs[k].scaling = options->raw ? (ta_scaling){1, 0} : band->scaling;
        any_scaled |= ta_is_scaled(fused->inputs[k].scaling);
    }
    fused->loop = loop_for(fused->bands[0], any_scaled);
    fused->mend_loops = TA_SELECT_PATH(loops);
    /* A span may have to be done again, so the result must not overwrite an input. */
    for (int k = 0; k < fused->count; k++)
        if (loop_for(fused->bands[k], any_scaled) != fused->loop || fused->bands[k]->cells == result->cells)
            return false;
    return fused->loop != TA_LOOP_VIEW;
}

bool ta_has_fused_loop(const ta_band_memory *bands, int count, const ta_band_memory *result,
                       const ta_kernel_options *options)
{
    fused_state fused = {.count = count, .result = result};
    for (int k = 0; k < count; k++)
        fused.bands[k] = &bands[k];
    return prepare_fused(&fused, options);
}

bool ta_skip_empty_span(const ta_band_memory *band, int col, int row, size_t length, float *results,
                        ta_counts *counts)
{
    const size_t size = (size_t)band->cell_stride;
    const unsigned char *cells = ta_cell_at(band, col, row);
    uint64_t nodata;
    ta_nodata_cell(band->type, &nodata);
    if (!ta_holds_nodata(band->type) || memcmp(cells, &nodata, size) != 0 ||
        memcmp(cells, cells + size, (length - 1) * size) != 0)
        return false;
    for (size_t i = 0; i < length; i++)
        results[i] = NAN;
    counts->nodata += length;
    return true;
}

/* A ta_job's shortcut. */
static bool fuse_span(void *state, int col, int row, size_t length, ta_counts *counts)
{
    fused_state *fused = state;
    for (int k = 0; k < fused->count; k++)
        fused->inputs[k].cells = ta_cell_at(fused->bands[k], col, row);
    ta_formula_run run = {fused->loop, length, fused->inputs, ta_cell_at(fused->result, col, row),
                          .user = fused->user};
    if (fused->in_patch && ta_skip_empty_span(fused->in_patch, col, row, length, run.results, counts))
        return true;
    fused->in_patch = NULL;
    fused->fn(&run);

    const mend_loops *loops = fused->mend_loops;
    int32_t flags[TA_SHORTCUT_SPAN];
    bool flagged = false;
    for (int k = 0; k < fused->count; k++) {
        const ta_cell_type type = fused->bands[k]->type;
        /* Half of the next span keeps memory busy during the checks. Asking for all of it would block. */
        const size_t half = length / 2 * (size_t)fused->bands[k]->cell_stride;
        ta_prefetch_after((const char *)fused->inputs[k].cells + half, half);
        if (!ta_holds_nodata(type) ||
            !loops->has_nodata[type.storage](fused->inputs[k].cells, fused->markers[k], length))
            continue;
        if (!fused->if_set)
            return false;
        if (!flagged)
            memset(flags, 0, length * sizeof *flags);
        loops->flag_nodata[type.storage](fused->inputs[k].cells, fused->markers[k], length, flags);
        flagged = true;
        fused->in_patch = fused->bands[k];
    }
    if (!flagged && !loops->has_non_finite(run.results, length)) {
        counts->valid += length;
        return true;
    }
    if (!flagged)
        memset(flags, 0, length * sizeof *flags);
    return loops->mend(flags, length, run.results, counts);
}

static ta_status run_view_loop(void *state, const ta_run *run, ta_error *err)
{
    (void)err;
    const fused_state *fused = state;
    ta_formula_input inputs[MAX_FUSED_BANDS];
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
    if (count < 1 || count > MAX_FUSED_BANDS || path_count < 1)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a formula needs a loop, and 1 to %d bands", MAX_FUSED_BANDS);
    ta_kernel kernel;
    TA_TRY(ta_combiner_begin(&kernel, tile, bands, count, type, options, out, err));
    fused_state fused = {.fn = paths[TA_MIN_OF((int)ta_cpu_path(), path_count - 1)],
                         .user = user,
                         .count = count,
                         .if_set = !kernel.options.pass_nodata,
                         .result = &kernel.result->bands[0].memory};
    for (int k = 0; k < count; k++)
        fused.bands[k] = &tile->bands[bands[k]].memory;
    const ta_job job = {.compute = run_view_loop,
                        .state = &fused,
                        .shortcut = prepare_fused(&fused, &kernel.options) ? fuse_span : NULL};
    return ta_combiner_finish(&kernel, tile, bands, count, job, out, err);
}

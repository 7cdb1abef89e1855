#include <tilealg/local.h>

#include "algebra/apply.h"
#include "algebra/runs.h"
#include "base/memory.h"

/* A tile, or else a number. */
typedef struct {
    const ta_tile *tile;
    double number;
} argument;

static ta_operand operand_of(argument given, int band)
{
    if (!given.tile)
        return (ta_operand){.kind = TA_OPERAND_CONSTANT, .constant = given.number};
    return (ta_operand){.band = &given.tile->bands[given.tile->band_count == 1 ? 0 : band].memory};
}

static ta_status run_op(void *state, const ta_run *run, ta_error *err)
{
    (void)err;
    (*(ta_run_op **)state)(run->values, run->results[0], run->length);
    return TA_OK;
}

static ta_status binary(argument a, ta_binary_op op, argument b, ta_cell_type type,
                        const ta_kernel_options *options, ta_tile **out, ta_error *err)
{
    if ((int)op < TA_ADD || (int)op >= TA_BINARY_END)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "%d is not a binary operation", (int)op);
    const int a_bands = ta_tile_band_count(a.tile), b_bands = ta_tile_band_count(b.tile);
    if (a.tile && b.tile)
        TA_TRY(ta_check_same_size(a.tile, b.tile, err));
    if (a_bands > 1 && b_bands > 1 && a_bands != b_bands)
        return TA_FAIL(err, TA_ERR_MISMATCH, "the tiles have %d and %d bands: they need equally many, or one",
                       a_bands, b_bands);
    ta_kernel kernel;
    TA_TRY(ta_kernel_begin(&kernel, a.tile ? a.tile : b.tile, TA_MAX_OF(a_bands, b_bands), type, options, out,
                           err));
    ta_run_op *loop = ta_select_run_loops()->op[op];
    const bool copies = op == TA_MASK || op == TA_MERGE || (op >= TA_MIN && op <= TA_MAX_VALID);
    ta_status status = TA_OK;
    for (int band = 0; band < kernel.result->band_count && status == TA_OK; band++) {
        const ta_operand operands[] = {operand_of(a, band), operand_of(b, band)};
        status = ta_apply(&kernel, &(ta_job){operands, 2, band, 1, run_op, &loop, .copies = copies}, err);
    }
    return ta_kernel_end(&kernel, status, out);
}

ta_status ta_local(const ta_tile *a, ta_binary_op op, const ta_tile *b, ta_cell_type type,
                   const ta_kernel_options *options, ta_tile **out, ta_error *err)
{
    TA_KERNEL_REQUIRE(a, out, err);
    TA_REQUIRE(b, err);
    return binary((argument){.tile = a}, op, (argument){.tile = b}, type, options, out, err);
}

ta_status ta_local_scalar(const ta_tile *a, ta_binary_op op, double b, ta_cell_type type,
                          const ta_kernel_options *options, ta_tile **out, ta_error *err)
{
    TA_KERNEL_REQUIRE(a, out, err);
    return binary((argument){.tile = a}, op, (argument){.number = b}, type, options, out, err);
}

ta_status ta_local_scalar_first(double a, ta_binary_op op, const ta_tile *b, ta_cell_type type,
                                const ta_kernel_options *options, ta_tile **out, ta_error *err)
{
    TA_KERNEL_REQUIRE(b, out, err);
    return binary((argument){.number = a}, op, (argument){.tile = b}, type, options, out, err);
}

ta_status ta_local_unary(const ta_tile *tile, ta_unary_op op, ta_cell_type type,
                         const ta_kernel_options *options, ta_tile **out, ta_error *err)
{
    TA_KERNEL_REQUIRE(tile, out, err);
    if ((int)op < TA_NEGATE || (int)op >= TA_UNARY_END)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "%d is not a unary operation", (int)op);
    ta_kernel kernel;
    TA_TRY(ta_kernel_begin(&kernel, tile, tile->band_count, type, options, out, err));
    const ta_run_loops *loops = ta_select_run_loops();
    ta_status status = TA_OK;
    for (int band = 0; band < tile->band_count && status == TA_OK; band++) {
        const ta_band_memory *memory = &tile->bands[band].memory;
        const ta_storage storage = memory->type.storage;
        const bool flips = op == TA_BIT_NOT && !ta_is_float(storage) && !ta_is_signed_integer(storage) &&
                           (kernel.options.raw || !ta_is_scaled(memory->scaling));
        ta_run_op *loop = flips ? loops->op[TA_BIT_XOR] : loops->op[op];
        const ta_operand operands[] = {
            {.kind = TA_OPERAND_CONSTANT, .constant = (double)ta_storage_max(storage)}, {.band = memory}};
        const ta_job job = {flips ? operands : operands + 1, 1 + flips, band, 1, run_op, .state = &loop};
        status = ta_apply(&kernel, &job, err);
    }
    return ta_kernel_end(&kernel, status, out);
}

typedef struct {
    ta_range from, to;
} rescaling;

static ta_status run_rescale(void *state, const ta_run *run, ta_error *err)
{
    (void)err;
    const rescaling ranges = *(const rescaling *)state;
    const double from_span = ranges.from.max - ranges.from.min, to_span = ranges.to.max - ranges.to.min;
    for (size_t i = 0; i < run->length; i++) {
        const double value = run->values[0][i];
        const double flat = isnan(value) ? value : ranges.to.min;
        run->results[0][i] =
            from_span == 0 ? flat : (value - ranges.from.min) * to_span / from_span + ranges.to.min;
    }
    return TA_OK;
}

static ta_status widen_to_finite_values(void *state, const ta_run *run, ta_error *err)
{
    (void)err;
    ta_range *range = state;
    for (const double *value = run->values[0]; value < run->values[0] + run->length; value++)
        if (isfinite(*value))
            *range = (ta_range){TA_MIN_OF(range->min, *value), TA_MAX_OF(range->max, *value)};
    return TA_OK;
}

static ta_status rescale_band(ta_kernel *kernel, const ta_tile *tile, int band, const ta_range *from,
                              ta_range to, ta_error *err)
{
    const ta_operand operand = {.band = &tile->bands[band].memory};
    rescaling ranges = {from ? *from : (ta_range){INFINITY, -INFINITY}, to};
    if (!from)
        TA_TRY(ta_apply(kernel, &(ta_job){&operand, 1, 0, 0, widen_to_finite_values, .state = &ranges.from},
                        err));
    return ta_apply(kernel, &(ta_job){&operand, 1, band, 1, run_rescale, .state = &ranges}, err);
}

static ta_status check_range(ta_range range, ta_error *err)
{
    if (!isfinite(range.max - range.min))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a rescale needs finite ranges, not %g to %g", range.min,
                       range.max);
    return TA_OK;
}

ta_status ta_local_rescale(const ta_tile *tile, const ta_range *from, ta_range to, ta_cell_type type,
                           const ta_kernel_options *options, ta_tile **out, ta_error *err)
{
    TA_KERNEL_REQUIRE(tile, out, err);
    TA_TRY(check_range(to, err));
    TA_TRY(check_range(from ? *from : to, err));
    ta_kernel kernel;
    TA_TRY(ta_kernel_begin(&kernel, tile, tile->band_count, type, options, out, err));
    ta_status status = TA_OK;
    for (int band = 0; band < tile->band_count && status == TA_OK; band++)
        status = rescale_band(&kernel, tile, band, from, to, err);
    return ta_kernel_end(&kernel, status, out);
}

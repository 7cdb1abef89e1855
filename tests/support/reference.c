#include "support/reference.h"

#include <float.h>
#include <inttypes.h>
#include <string.h>

#include "algebra/runs.h"

_Static_assert(LDBL_MANT_DIG >= 64, "long double must hold 64-bit integers");

/* X(storage, C type, lowest, highest) */
#define EACH_STORAGE(X)                        \
    X(TA_BOOL, uint8_t, 0, 1)                  \
    X(TA_INT8, int8_t, INT8_MIN, INT8_MAX)     \
    X(TA_UINT8, uint8_t, 0, UINT8_MAX)         \
    X(TA_INT16, int16_t, INT16_MIN, INT16_MAX) \
    X(TA_UINT16, uint16_t, 0, UINT16_MAX)      \
    X(TA_INT32, int32_t, INT32_MIN, INT32_MAX) \
    X(TA_UINT32, uint32_t, 0, UINT32_MAX)      \
    X(TA_INT64, int64_t, INT64_MIN, INT64_MAX) \
    X(TA_UINT64, uint64_t, 0, UINT64_MAX)      \
    X(TA_FLOAT32, float, -FLT_MAX, FLT_MAX)    \
    X(TA_FLOAT64, double, -DBL_MAX, DBL_MAX)

#define RANGE(storage, ctype, lowest, highest) [storage] = {lowest, highest},
static const exact ranges[][2] = {EACH_STORAGE(RANGE)};

bool is_float_storage(ta_storage storage)
{
    return storage == TA_FLOAT32 || storage == TA_FLOAT64;
}

exact lowest_of(ta_storage storage)
{
    return ranges[storage][0];
}

exact highest_of(ta_storage storage)
{
    return ranges[storage][1];
}

static exact nearest_float(ta_storage storage, exact value)
{
    return storage == TA_FLOAT32 ? (float)value : (double)value;
}

bool storage_holds(ta_storage storage, exact value)
{
    if (is_float_storage(storage))
        return same_value(nearest_float(storage, value), value);
    return value >= lowest_of(storage) && value <= highest_of(storage) && value == truncl(value);
}

exact marker_of(ta_cell_type type)
{
    if (!type.has_marker)
        return NAN;
    if (is_float_storage(type.storage))
        return type.marker.f;
    return lowest_of(type.storage) < 0 ? (exact)type.marker.i : (exact)type.marker.u;
}

bool is_nodata(ta_cell_type type, exact stored)
{
    return isnan(stored) || (type.has_marker && stored == marker_of(type));
}

bool same_value(exact a, exact b)
{
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

void put_stored(ta_storage storage, void *cell, exact value)
{
#define PUT(name, ctype, ...) \
    if (storage == (name))    \
        memcpy(cell, &(ctype){(ctype)value}, sizeof(ctype));
    EACH_STORAGE(PUT)
}

exact stored_at(const ta_tile *tile, int band, int col, int row)
{
    const ta_band_memory *memory = ta_tile_band(tile, band);
    const char *cell = (const char *)memory->cells + col * memory->cell_stride + row * memory->row_stride;
    if (memory->type.storage == TA_BOOL)
        return *cell != 0;
#define GET(name, ctype, ...)                \
    if (memory->type.storage == (name)) {    \
        ctype value;                         \
        memcpy(&value, cell, sizeof(ctype)); \
        return value;                        \
    }
    EACH_STORAGE(GET)
    return NAN;
}

static bool is_scaled(ta_scaling scaling)
{
    return (scaling.scale != 0 && scaling.scale != 1) || scaling.offset != 0;
}

double reference_load(const ta_tile *tile, int band, int col, int row, bool raw)
{
    const ta_band_memory *memory = ta_tile_band(tile, band);
    const exact stored = stored_at(tile, band, col, row);
    if (is_nodata(memory->type, stored))
        return NAN;
    if (raw || !is_scaled(memory->scaling))
        return (double)stored;
    return (double)stored * memory->scaling.scale + memory->scaling.offset;
}

int32_t reference_int_view(double value)
{
    return isnan(value) ? INT32_MIN : (int32_t)fmin(fmax(value, -INT32_MAX), INT32_MAX);
}

/* GDAL masks the float cells near the marker too, computing in the band's own type. */
static bool gdal_masks(ta_cell_type type, exact value)
{
    const exact marker = marker_of(type);
    if (value == marker || !is_float_storage(type.storage))
        return value == marker;
    if (type.storage == TA_FLOAT32)
        return fabsf((float)value - (float)marker) < FLT_EPSILON * fabsf((float)value + (float)marker) * 2;
    return fabs((double)value - (double)marker) < FLT_EPSILON * fabs((double)value + (double)marker) * 2;
}

/* The first valid value from the marker towards `end`, by bisection. NaN if there is none. */
static exact first_valid(ta_cell_type type, exact end)
{
    exact masked = fminl(fmaxl(marker_of(type), lowest_of(type.storage)), highest_of(type.storage));
    if (!gdal_masks(type, masked))
        return masked; /* the marker is infinite */
    if (gdal_masks(type, end))
        return NAN;
    if (!is_float_storage(type.storage))
        return masked + (end > masked ? 1 : -1);
    for (;;) {
        const exact middle = nearest_float(type.storage, (masked + end) / 2);
        if (middle == masked || middle == end)
            return end;
        *(gdal_masks(type, middle) ? &masked : &end) = middle;
    }
}

static exact move_off_marker(ta_cell_type type, exact value)
{
    const exact below = first_valid(type, lowest_of(type.storage));
    const exact above = first_valid(type, highest_of(type.storage));
    return isnan(above) || (!isnan(below) && value < marker_of(type)) ? below : above;
}

exact reference_store(ta_cell_type type, exact value, const ta_kernel_options *options, ta_counts *counts)
{
    if (isnan(value)) {
        counts->nodata++;
        return !type.has_marker && options->has_fill ? options->fill : marker_of(type);
    }
    counts->valid++;
    exact stored;
    if (type.storage == TA_BOOL) {
        stored = value != 0;
    } else if (is_float_storage(type.storage)) {
        stored = nearest_float(type.storage, (double)value);
        counts->clipped += isinf(stored) && !isinf(value);
    } else {
        stored = fminl(fmaxl(roundl(value), lowest_of(type.storage)), highest_of(type.storage));
        counts->clipped += stored != roundl(value);
        stored = stored == 0 ? 0 : stored; /* integers have no -0 */
    }
    if (!type.has_marker || !gdal_masks(type, stored))
        return stored;
    counts->moved++;
    return move_off_marker(type, value);
}

/* numpy's % and //, which start from fmod so as to agree with each other. */
static double modulo(double a, double b)
{
    const double rest = fmod(a, b);
    if (rest == 0)
        return copysign(0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

static double floor_divide(double a, double b)
{
    if (b == 0)
        return a / b;
    const double rest = fmod(a, b);
    const double quotient = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0));
    if (quotient == 0)
        return copysign(0, a / b);
    return floor(quotient) + (quotient - floor(quotient) > 0.5);
}

static double bit_operation(ta_binary_op op, double a, double b)
{
    if (fabs(a) >= 0x1p53 || fabs(b) >= 0x1p53)
        return NAN;
    const int64_t x = (int64_t)a, y = (int64_t)b;
    if (op == TA_BIT_AND || op == TA_BIT_OR || op == TA_BIT_XOR)
        return (double)(op == TA_BIT_AND ? x & y : op == TA_BIT_OR ? x | y : x ^ y);
    if (y < 0 || y > 63)
        return NAN;
    return floor(ldexp((double)x, (int)(op == TA_SHIFT_LEFT ? y : -y)));
}

/* How these round is the library's choice. algebra/test_transcendental.c checks them on their own. */
static double transcendental(int op, double a, double b)
{
    double result;
    ta_select_run_loops()->op[op]((const double *[]){&a, &b}, &result, 1);
    return result;
}

/* clang-format off */
double reference_binary(ta_binary_op op, double a, double b)
{
    if (isnan(a) || isnan(b))
        return op == TA_MIN_VALID || op == TA_MAX_VALID || op == TA_MERGE ? (isnan(a) ? b : a) : NAN;
    switch (op) {
    case TA_ADD: return a + b;
    case TA_SUBTRACT: return a - b;
    case TA_MULTIPLY: return a * b;
    case TA_DIVIDE: return a / b;
    case TA_FLOOR_DIVIDE: return floor_divide(a, b);
    case TA_MODULO: return modulo(a, b);
    case TA_FMOD: return fmod(a, b);
    case TA_POWER: case TA_ATAN2: case TA_HYPOT: return transcendental(op, a, b);
    case TA_MIN: case TA_MIN_VALID: return b < a ? b : a;
    case TA_MAX: case TA_MAX_VALID: return b > a ? b : a;
    case TA_EQUAL: return a == b;
    case TA_NOT_EQUAL: return a != b;
    case TA_LESS: return a < b;
    case TA_LESS_EQUAL: return a <= b;
    case TA_GREATER: return a > b;
    case TA_GREATER_EQUAL: return a >= b;
    case TA_AND: return a != 0 && b != 0;
    case TA_OR: return a != 0 || b != 0;
    case TA_XOR: return (a != 0) != (b != 0);
    case TA_MASK: return b != 0 ? a : NAN;
    case TA_MERGE: return a;
    default: return bit_operation(op, a, b);
    }
}

double reference_unary(ta_unary_op op, double a, ta_storage storage)
{
    static double (*const from_libm[])(double) = {
        [TA_ABS] = fabs, [TA_FLOOR] = floor, [TA_CEIL] = ceil, [TA_ROUND] = round, [TA_RINT] = rint,
        [TA_TRUNC] = trunc, [TA_SQRT] = sqrt};
    if (op == TA_IS_NODATA || op == TA_IS_VALID)
        return (op == TA_IS_VALID) == !isnan(a);
    if (isnan(a) || (op == TA_BIT_NOT && (fabs(a) >= 0x1p53 || storage == TA_UINT64)))
        return NAN;
    switch (op) {
    case TA_NEGATE: return -a;
    case TA_SIGN: return (a > 0) - (a < 0);
    case TA_NOT: return a == 0;
    case TA_BIT_NOT: return (double)((lowest_of(storage) == 0 ? highest_of(storage) : -1) - trunc(a));
    case TA_EXP: case TA_LOG: case TA_LOG2: case TA_LOG10: case TA_SIN: case TA_COS: case TA_TAN:
    case TA_ASIN: case TA_ACOS: case TA_ATAN: case TA_SINH: case TA_COSH: case TA_TANH:
        return transcendental(op, a, 0);
    default: return from_libm[op](a);
    }
}
/* clang-format on */

static exact evaluate(const reference_kernel *kernel, const ta_kernel_options *options, int col, int row,
                      double *values, ta_counts *counts)
{
    bool gap = false, infinite = false;
    for (int k = 0; k < kernel->count; k++) {
        const reference_input *in = &kernel->inputs[k];
        values[k] = in->tile ? reference_load(in->tile, in->band, col, row, options->raw) : in->scalar;
        gap = gap || isnan(values[k]);
        infinite = infinite || isinf(values[k]);
    }
    if (gap && !kernel->sees_nodata && !options->pass_nodata)
        return NAN;
    if (!kernel->fn) {
        const reference_input *in = kernel->inputs;
        if (gap || (!options->raw && is_scaled(ta_tile_band(in->tile, in->band)->scaling)))
            return values[0];
        return stored_at(in->tile, in->band, col, row);
    }
    double result = kernel->fn(values, kernel->count, kernel->user);
    result = isinf(result) && !infinite ? NAN : result;
    counts->undefined += isnan(result) && !gap && !kernel->masks;
    return result;
}

void assert_kernel_band(const ta_tile *got, int band, const reference_kernel *kernel,
                        const ta_kernel_options *options, ta_counts *counts)
{
    const ta_band_memory *memory = ta_tile_band(got, band);
    assert_non_null(memory);
    for (int k = 0; k < kernel->count; k++)
        if (kernel->inputs[k].tile) {
            assert_int_equal(ta_tile_cols(got), ta_tile_cols(kernel->inputs[k].tile));
            assert_int_equal(ta_tile_rows(got), ta_tile_rows(kernel->inputs[k].tile));
        }
    if (!options->into)
        assert_true(memory->scaling.scale == (options->pack.scale != 0 ? options->pack.scale : 1) &&
                    memory->scaling.offset == options->pack.offset);
    for (int row = 0; row < ta_tile_rows(got); row++)
        for (int col = 0; col < ta_tile_cols(got); col++) {
            double values[16] = {0};
            exact result = evaluate(kernel, options, col, row, values, counts);
            if (is_scaled(memory->scaling))
                result = ((double)result - memory->scaling.offset) / memory->scaling.scale;
            const exact wanted = reference_store(memory->type, result, options, counts);
            const exact stored = stored_at(got, band, col, row);
            if (!same_value(stored, wanted))
                fail_msg(
                    "%s (%.17g, %.17g, ...) to %s, band %d at (%d, %d), on %s: wanted %.21Lg, got %.21Lg",
                    kernel->name, values[0], values[1], ta_cell_type_name(memory->type).text, band, col, row,
                    ta_cpu_name(ta_cpu_path()), wanted, stored);
        }
}

void assert_counts(const char *name, ta_counts got, ta_counts wanted)
{
#define COUNTS \
    "%" PRIu64 " valid, %" PRIu64 " NoData, %" PRIu64 " undefined, %" PRIu64 " clipped, %" PRIu64 " moved"
    if (memcmp(&got, &wanted, sizeof got) != 0)
        fail_msg("%s: wanted " COUNTS "; got " COUNTS, name, wanted.valid, wanted.nodata, wanted.undefined,
                 wanted.clipped, wanted.moved, got.valid, got.nodata, got.undefined, got.clipped, got.moved);
}

void assert_kernel(ta_tile *got, const reference_kernel *kernel, const ta_kernel_options *options)
{
    ta_counts wanted = {0};
    assert_int_equal(ta_tile_band_count(got), 1);
    assert_kernel_band(got, 0, kernel, options, &wanted);
    assert_counts(kernel->name, *options->counts, wanted);
    *options->counts = (ta_counts){0};
    ta_tile_release(got);
}

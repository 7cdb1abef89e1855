#include "tile/cell_type.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"

#define INTEGER_ROW(id, name, CELL, min, max) [id] = {#name, sizeof(CELL), min, max},
static const struct {
    const char *name;
    size_t size;
    int64_t min;
    uint64_t max;
} storages[TA_STORAGE_END] = {[0] = {"invalid", 0, 0, 0},
                              [TA_BOOL] = {"bool", 1, 0, 1},
                              [TA_FLOAT32] = {"float32", sizeof(float), 0, 0},
                              [TA_FLOAT64] = {"float64", sizeof(double), 0, 0},
                              TA_EACH_INTEGER(INTEGER_ROW)};

static size_t row_of(ta_storage storage)
{
    return (size_t)storage < TA_STORAGE_END ? (size_t)storage : 0;
}

const char *ta_storage_name(ta_storage storage)
{
    return storages[row_of(storage)].name;
}

size_t ta_storage_size(ta_storage storage)
{
    return storages[row_of(storage)].size;
}

int64_t ta_storage_min(ta_storage storage)
{
    return storages[row_of(storage)].min;
}

uint64_t ta_storage_max(ta_storage storage)
{
    return storages[row_of(storage)].max;
}

ta_cell_type ta_cell_type_raw(ta_storage storage)
{
    return (ta_cell_type){.storage = storage};
}

ta_cell_type ta_cell_type_constant(ta_storage storage)
{
    ta_cell_type type = {.storage = storage, .has_marker = storage != TA_BOOL};
    if (ta_is_float(storage))
        type.marker.f = NAN;
    else
        type.marker.i = ta_storage_min(storage);
    return type;
}

ta_cell_type ta_cell_type_of(ta_storage storage)
{
    ta_cell_type type = ta_cell_type_constant(storage);
    if (type.has_marker && !ta_is_float(storage) && !ta_is_signed_integer(storage))
        type.marker.u = ta_storage_max(storage);
    return type;
}

static ta_status check_storage(ta_storage storage, ta_error *err)
{
    if (row_of(storage) == 0)
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "%d is not a storage type; make cell types with ta_cell_type_of()", (int)storage);
    return TA_OK;
}

ta_status ta_refuse_marker(ta_storage storage, const char *marker, ta_error *err)
{
    return TA_FAIL(err, TA_ERR_ARGUMENT, "%s cannot have the NoData marker %s", ta_storage_name(storage),
                   marker);
}

ta_status ta_cell_type_with_marker(ta_storage storage, double marker, ta_cell_type *out, ta_error *err)
{
    TA_REQUIRE(out, err);
    TA_TRY(check_storage(storage, err));
    ta_cell_type type = {.storage = storage, .has_marker = true};
    bool fits = true;
    if (ta_is_float(storage)) {
        type.marker.f = storage == TA_FLOAT32 ? (float)marker : marker;
        fits = !isinf(type.marker.f) || isinf(marker);
    } else if (storage == TA_BOOL || !ta_storage_holds(storage, marker)) {
        fits = false;
    } else if (marker < 0) {
        type.marker.i = (int64_t)marker;
    } else {
        type.marker.u = (uint64_t)marker;
    }
    if (!fits)
        return ta_refuse_marker(storage, ta_double_text(marker).text, err);
    *out = type;
    return TA_OK;
}

bool ta_storage_holds(ta_storage storage, double value)
{
    return value == trunc(value) && value >= (double)ta_storage_min(storage) &&
           value < (double)ta_storage_max(storage) + 1;
}

/* Whether integer storage holds the integer marker of `type`. */
static bool holds_marker(ta_storage storage, ta_cell_type type)
{
    if (ta_is_signed_integer(type.storage) && type.marker.i < 0)
        return type.marker.i >= ta_storage_min(storage);
    return type.marker.u <= ta_storage_max(storage);
}

ta_status ta_cell_type_check(ta_cell_type type, ta_error *err)
{
    TA_TRY(check_storage(type.storage, err));
    if (!type.has_marker || type.storage == TA_FLOAT64)
        return TA_OK;
    const bool fits = type.storage == TA_FLOAT32
                          ? isnan(type.marker.f) || (float)type.marker.f == type.marker.f
                          : type.storage != TA_BOOL && holds_marker(type.storage, type);
    return fits ? TA_OK : ta_refuse_marker(type.storage, ta_cell_type_marker_text(type).text, err);
}

bool ta_cell_type_equal(ta_cell_type a, ta_cell_type b)
{
    if (a.storage != b.storage || a.has_marker != b.has_marker)
        return false;
    if (!a.has_marker)
        return true;
    if (ta_is_float(a.storage))
        return a.marker.f == b.marker.f || (isnan(a.marker.f) && isnan(b.marker.f));
    return a.marker.u == b.marker.u;
}

ta_nodata_mode ta_cell_type_mode(ta_cell_type type)
{
    if (!type.has_marker)
        return TA_NODATA_RAW;
    return ta_cell_type_equal(type, ta_cell_type_constant(type.storage)) ? TA_NODATA_CONSTANT
                                                                         : TA_NODATA_USER;
}

double ta_marker_as_double(ta_cell_type type)
{
    if (!type.has_marker)
        return NAN;
    if (ta_is_float(type.storage))
        return type.marker.f;
    return ta_is_signed_integer(type.storage) ? (double)type.marker.i : (double)type.marker.u;
}

void ta_nodata_cell(ta_cell_type type, void *cell)
{
    const uint64_t bits = type.has_marker ? type.marker.u : 0;
    const double marker = isnan(ta_marker_as_double(type)) ? NAN : ta_marker_as_double(type);
#define PUT(CELL, value) memcpy(cell, &(CELL){(CELL)(value)}, sizeof(CELL))
#define PUT_INTEGER(id, name, CELL, min, max) \
    if (type.storage == (id))                 \
        PUT(CELL, bits);
    TA_EACH_INTEGER(PUT_INTEGER)
    if (type.storage == TA_BOOL)
        PUT(uint8_t, 0);
    if (type.storage == TA_FLOAT32)
        PUT(float, marker);
    if (type.storage == TA_FLOAT64)
        PUT(double, marker);
}

/* Whether the integer marker of `candidate` is a valid value of `type`. */
static bool marker_is_data_in(ta_cell_type candidate, ta_cell_type type)
{
    return holds_marker(type.storage, candidate) && !(type.has_marker && type.marker.u == candidate.marker.u);
}

/* Looks for a marker in `storage` that is data in neither type. */
static bool find_free_marker(ta_storage storage, ta_cell_type a, ta_cell_type b, ta_cell_type *out)
{
    const ta_cell_type usual = ta_cell_type_of(storage);
    const bool a_first = a.marker.u < b.marker.u; /* any order that doesn't depend on the arguments' */
    const ta_cell_type candidates[] = {usual, a_first ? a : b, a_first ? b : a};
    for (size_t i = 0; i < TA_COUNT_OF(candidates); i++) {
        *out = candidates[i];
        out->storage = storage;
        if (out->has_marker && !marker_is_data_in(*out, a) && !marker_is_data_in(*out, b))
            return true;
    }
    return false;
}

static bool fits_float32(ta_storage storage)
{
    return storage == TA_FLOAT32 || ta_storage_size(storage) <= 2;
}

ta_cell_type ta_cell_type_union(ta_cell_type a, ta_cell_type b)
{
    if (ta_cell_type_equal(a, b))
        return a;
    const bool needs_marker = a.has_marker || b.has_marker;
    const bool integers = !ta_is_float(a.storage) && !ta_is_float(b.storage);
    for (ta_storage storage = TA_INT8; integers && storage <= TA_UINT64; storage++) {
        if (ta_storage_min(storage) > TA_MIN_OF(ta_storage_min(a.storage), ta_storage_min(b.storage)) ||
            ta_storage_max(storage) < TA_MAX_OF(ta_storage_max(a.storage), ta_storage_max(b.storage)))
            continue;
        ta_cell_type type = ta_cell_type_raw(storage);
        if (!needs_marker || find_free_marker(storage, a, b, &type))
            return type;
    }
    const ta_storage storage = fits_float32(a.storage) && fits_float32(b.storage) ? TA_FLOAT32 : TA_FLOAT64;
    return needs_marker ? ta_cell_type_of(storage) : ta_cell_type_raw(storage);
}

ta_status ta_scaling_check(ta_scaling scaling, ta_error *err)
{
    if (!isfinite(scaling.scale) || !isfinite(scaling.offset))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "scale %g and offset %g must both be finite", scaling.scale,
                       scaling.offset);
    return TA_OK;
}

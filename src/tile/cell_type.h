/* What the library needs to know of cell types, beyond the public header. */
#ifndef TA_TILE_CELL_TYPE_H
#define TA_TILE_CELL_TYPE_H

#include <tilealg/cell_type.h>

/* X(enum value, name, C type, smallest, largest) */
#define TA_EACH_NARROW_INTEGER(X)                     \
    X(TA_INT8, int8, int8_t, INT8_MIN, INT8_MAX)      \
    X(TA_UINT8, uint8, uint8_t, 0, UINT8_MAX)         \
    X(TA_INT16, int16, int16_t, INT16_MIN, INT16_MAX) \
    X(TA_UINT16, uint16, uint16_t, 0, UINT16_MAX)
#define TA_EACH_INTEGER(X)                            \
    TA_EACH_NARROW_INTEGER(X)                         \
    X(TA_INT32, int32, int32_t, INT32_MIN, INT32_MAX) \
    X(TA_UINT32, uint32, uint32_t, 0, UINT32_MAX)     \
    X(TA_INT64, int64, int64_t, INT64_MIN, INT64_MAX) \
    X(TA_UINT64, uint64, uint64_t, 0, UINT64_MAX)

enum { TA_STORAGE_END = TA_FLOAT64 + 1 };

static inline bool ta_is_float(ta_storage storage)
{
    return storage == TA_FLOAT32 || storage == TA_FLOAT64;
}

static inline bool ta_is_signed_integer(ta_storage storage)
{
    return storage == TA_INT8 || storage == TA_INT16 || storage == TA_INT32 || storage == TA_INT64;
}

static inline bool ta_is_64bit_integer(ta_storage storage)
{
    return storage == TA_INT64 || storage == TA_UINT64;
}

static inline bool ta_holds_nodata(ta_cell_type type)
{
    return type.has_marker || ta_is_float(type.storage);
}

/* The range of an integer or bool storage. */
int64_t ta_storage_min(ta_storage storage);
uint64_t ta_storage_max(ta_storage storage);
/* Whether `value` is a whole number in that range. */
bool ta_storage_holds(ta_storage storage, double value);

ta_status ta_refuse_marker(ta_storage storage, const char *marker, ta_error *err);

/* Fails unless the storage is known and holds the marker: callers can fill the struct by hand. */
ta_status ta_cell_type_check(ta_cell_type type, ta_error *err);

/* The marker in the double view's precision; NaN if there is none. */
double ta_marker_as_double(ta_cell_type type);

/* Writes the bytes of one NoData cell: the marker, NaN in a raw float, or 0 in a raw integer type. */
void ta_nodata_cell(ta_cell_type type, void *cell);

/* GDAL's test of a float cell against the marker, which has a tolerance. Both are done in the cell's type. */
#define TA_GDAL_MASKS(value, marker, fabs_of) \
    (((value) == (marker)) | (fabs_of((value) - (marker)) < 0x1p-23F * fabs_of((value) + (marker)) * 2))

/* With the zero default of the scale replaced by 1. */
static inline ta_scaling ta_scaling_resolve(ta_scaling scaling)
{
    return (ta_scaling){scaling.scale == 0 ? 1 : scaling.scale, scaling.offset};
}

static inline bool ta_scaling_equal(ta_scaling a, ta_scaling b)
{
    return ta_scaling_resolve(a).scale == ta_scaling_resolve(b).scale && a.offset == b.offset;
}

static inline bool ta_is_scaled(ta_scaling scaling)
{
    return !ta_scaling_equal(scaling, (ta_scaling){1, 0});
}

ta_status ta_scaling_check(ta_scaling scaling, ta_error *err);

#endif

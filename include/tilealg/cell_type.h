/* Cell types: a storage type and a NoData marker. They are plain values, usable from any thread. */
#ifndef TILEALG_CELL_TYPE_H
#define TILEALG_CELL_TYPE_H

#include <math.h>

#include <tilealg/status.h>

TA_BEGIN_DECLS

/** NoData in the int view and in the double view. Test the latter with isnan(). */
#define TA_NODATA_INT INT32_MIN
#define TA_NODATA ((double)NAN)

/** How a cell is stored, in the machine's byte order. A bool takes one byte, and non-zero is true. */
typedef enum ta_storage {
    TA_BOOL = 1,
    TA_INT8 = 2,
    TA_UINT8 = 3,
    TA_INT16 = 4,
    TA_UINT16 = 5,
    TA_INT32 = 6,
    TA_UINT32 = 7,
    TA_INT64 = 8,
    TA_UINT64 = 9,
    TA_FLOAT32 = 10,
    TA_FLOAT64 = 11
} ta_storage;

typedef enum ta_nodata_mode {
    TA_NODATA_RAW = 0,      /* no marker; NaN is still NoData in a float type */
    TA_NODATA_CONSTANT = 1, /* GeoTrellis's marker: NaN, the smallest signed value, or unsigned 0 */
    TA_NODATA_USER = 2      /* any other marker */
} ta_nodata_mode;

/** Make one with the functions below, and compare with ta_cell_type_equal(). */
typedef struct ta_cell_type {
    ta_storage storage;
    bool has_marker;
    union {
        int64_t i;  /* signed storage */
        uint64_t u; /* unsigned storage */
        double f;   /* float storage */
    } marker;
} ta_cell_type;

/** "bool", "int8" ... "float64", or "invalid". The text is static. */
TA_API const char *ta_storage_name(ta_storage storage);
/** Bytes in a cell, or 0 for a value outside the enum. */
TA_API size_t ta_storage_size(ta_storage storage);

/** The usual choice for a result: NaN, or the smallest signed or largest unsigned value, is NoData. */
TA_API ta_cell_type ta_cell_type_of(ta_storage storage);
/** No marker. */
TA_API ta_cell_type ta_cell_type_raw(ta_storage storage);
/** GeoTrellis's constant marker. Beware that it makes 0 NoData in unsigned storage. */
TA_API ta_cell_type ta_cell_type_constant(ta_storage storage);

/** A marker of your own. Fails if an integer storage cannot hold it exactly, and for bool. */
TA_CHECKED ta_status ta_cell_type_with_marker(ta_storage storage, double marker, ta_cell_type *out,
                                              ta_error *err);
/** The same from text, which is exact for 64-bit integers. "none" gives the raw type. */
TA_CHECKED ta_status ta_cell_type_with_marker_text(ta_storage storage, const char *marker, ta_cell_type *out,
                                                   ta_error *err);

/** Reads a GeoTrellis name: "int16", "int16raw", "int16ud-9999", "float32ud-9999.0". */
TA_CHECKED ta_status ta_cell_type_parse(const char *name, ta_cell_type *out, ta_error *err);

/** Short text, returned by value: `puts(ta_cell_type_name(type).text)`. */
typedef struct ta_name {
    char text[48];
} ta_name;

/** The name that GeoTrellis prints, and ta_cell_type_parse() reads. */
TA_API ta_name ta_cell_type_name(ta_cell_type type);
/** The marker alone, with the digits that read back exactly as a double; "nan" or "none" too. */
TA_API ta_name ta_cell_type_marker_text(ta_cell_type type);

TA_API ta_nodata_mode ta_cell_type_mode(ta_cell_type type);
TA_API bool ta_cell_type_equal(ta_cell_type a, ta_cell_type b);

/**
 * The smallest type that holds every value of both, and NoData if either has a marker. The order
 * doesn't matter. Where only more than 64 bits would do, it is float64, which rounds above 2^53.
 */
TA_API ta_cell_type ta_cell_type_union(ta_cell_type a, ta_cell_type b);

/** A cell's value is stored * scale + offset. A scale of 0 stands for 1, so {0} is no scaling. */
typedef struct ta_scaling {
    double scale, offset;
} ta_scaling;

TA_END_DECLS
#endif

/*
 * Labels: what a raster says of its bands and its sensor, in no format's terms. They never change how cells
 * are computed. Text is UTF-8. A layer copies the labels that it is given, and its flow owns the copies.
 */
#ifndef TILEALG_LABELS_H
#define TILEALG_LABELS_H

#include <tilealg/status.h>

TA_BEGIN_DECLS

/** A band's part in a picture. The numbers are those of GDAL's colour interpretations. */
typedef enum ta_color_role {
    TA_COLOR_UNDEFINED = 0,
    TA_COLOR_GRAY = 1, /* GDAL's 2 is a band with a palette */
    TA_COLOR_RED = 3,
    TA_COLOR_GREEN = 4,
    TA_COLOR_BLUE = 5,
    TA_COLOR_ALPHA = 6,
    TA_COLOR_HUE = 7,
    TA_COLOR_SATURATION = 8,
    TA_COLOR_LIGHTNESS = 9,
    TA_COLOR_CYAN = 10,
    TA_COLOR_MAGENTA = 11,
    TA_COLOR_YELLOW = 12,
    TA_COLOR_BLACK = 13
} ta_color_role;

/** As GDAL spells it, such as "Red". NULL for a number that is no role. */
TA_API const char *ta_color_role_name(ta_color_role role);

/** A fact about a band, such as its wavelength. */
typedef struct ta_band_item {
    const char *name, *value;
    const char *domain; /* a group of items, such as "IMAGERY"; usually NULL */
} ta_band_item;

typedef enum ta_column_type { TA_COLUMN_INTEGER = 0, TA_COLUMN_REAL = 1, TA_COLUMN_TEXT = 2 } ta_column_type;

/** What a column says of a row's cells. The numbers are those of GDAL, whose others, to 17, are kept too. */
typedef enum ta_column_usage {
    TA_USAGE_OTHER = 0,
    TA_USAGE_CELL_COUNT = 1,
    TA_USAGE_NAME = 2,
    TA_USAGE_MIN = 3,
    TA_USAGE_MAX = 4,
    TA_USAGE_VALUE = 5,
    TA_USAGE_RED = 6,
    TA_USAGE_GREEN = 7,
    TA_USAGE_BLUE = 8,
    TA_USAGE_ALPHA = 9
} ta_column_usage;

typedef struct ta_attribute_column {
    const char *name;
    ta_column_type type;
    ta_column_usage usage;
    const char *const *values; /* one for each row; numbers are text too */
} ta_attribute_column;

/** A row for each stored value of a band, or for each range of them. */
typedef struct ta_attribute_table {
    size_t size;
    int column_count, row_count;
    const ta_attribute_column *columns;
    bool continuous;            /* its rows are not classes */
    double bin_start, bin_size; /* if the size is not 0, row i starts at bin_start + i * bin_size */
} ta_attribute_table;

/** Rational polynomial coefficients (RPC00B), which lead from the ground to a sensor's rows and columns. */
typedef struct ta_rpc {
    double error_bias, error_random; /* metres; -1 if unknown */
    double row_offset, col_offset, latitude_offset, longitude_offset, height_offset;
    double row_scale, col_scale, latitude_scale, longitude_scale, height_scale;
    double row_numerator[20], row_denominator[20], col_numerator[20], col_denominator[20];
} ta_rpc;

TA_END_DECLS
#endif

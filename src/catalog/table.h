/* What a table of scenes says, for both its reader and its writer. docs/composites.md lists the columns. */
#ifndef TA_CATALOG_TABLE_H
#define TA_CATALOG_TABLE_H

#include "catalog/list.h"

enum { TA_MOST_TABLE_COLUMNS = 16384 };

/* Of an asset. Each has a column NAME_scale and so on, or else one for all assets. */
typedef enum {
    TA_TRAIT_SCALE,
    TA_TRAIT_OFFSET,
    TA_TRAIT_NODATA,
    TA_TRAIT_SATURATED,
    TA_TRAIT_GRID,
    TA_TRAIT_UNIT,
    TA_TRAIT_QUALITY,
    TA_TRAIT_CRS,
    TA_TRAITS
} ta_trait;
extern const char *const ta_trait_headings[TA_TRAITS];

/* Of a scene. The edges of its footprint are in the order of ta_bounds. */
typedef enum {
    TA_FIELD_ID,
    TA_FIELD_DATE,
    TA_FIELD_TIME,
    TA_FIELD_PASS,
    TA_FIELD_SENSOR,
    TA_FIELD_FOLDER,
    TA_FIELD_WEST,
    TA_FIELD_SOUTH,
    TA_FIELD_EAST,
    TA_FIELD_NORTH,
    TA_FIELD_DECLARED,
    TA_FIELD_ALIASES,
    TA_FIELDS
} ta_table_field;
extern const char *const ta_field_headings[TA_FIELDS];

/* `part` is in lower case, and the heading in any. */
bool ta_has_part(const char *heading, const char *part);
/* Whether the column for all assets holds for one of this name. */
bool ta_trait_is_shared(ta_trait trait, const char *name);
/* Whether a column with this cell in it is one of files. */
bool ta_names_a_raster(const char *cell);

/* As ta_grid_describe(), but exact. The flow owns the text. NULL for a grid with no transform or CRS. */
const char *ta_grid_as_text(ta_flow *flow, const ta_grid *grid);
/* Fails with TA_ERR_FORMAT for other text. */
ta_status ta_grid_from_text(ta_flow *flow, const char *text, ta_grid *out, ta_error *err);
/* Its code, or else WKT. NULL for NULL, and after failing the flow. */
const char *ta_crs_as_text(ta_flow *flow, const ta_crs *crs);

/* "10:56:29", "10:56" or "1:05:00 PM", as seconds from midnight. */
bool ta_time_from_text(const char *text, double *out);

/* Text that the flow owns; "" after failing it. */
const char *ta_table_format(ta_flow *flow, const char *format, ...)
    __attribute__((format(printf, 2, 3), returns_nonnull));

#endif

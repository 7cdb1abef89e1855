/* GeoKeys, in which GeoTIFF holds a CRS. Those of a file pass from input to output unchanged. */
#ifndef TA_GEOTIFF_GEOKEYS_H
#define TA_GEOTIFF_GEOKEYS_H

#include "crs/crs.h"
#include "geotiff/tiff.h"

enum {
    TA_MAX_GEOKEYS = 100,      /* libgeotiff's limit, and twice what the standard defines */
    TA_LONGEST_CITATION = 2399 /* all that GDAL reads */
};

/* An entry of the key directory. `tag` says where the values are from index `value`; if 0, it is `value`. */
typedef struct {
    uint16_t id, tag, count, value;
} ta_geokey;

/* It borrows `doubles` and `text`. */
typedef struct {
    uint16_t revision;
    int count;
    ta_geokey keys[TA_MAX_GEOKEYS]; /* ascending, with sound references, and without the raster type */
    ta_tag doubles, text;
} ta_geokeys;

/* The values of the directory tag. */
typedef struct {
    uint16_t values[4 * (TA_MAX_GEOKEYS + 1)];
    size_t count;
} ta_geokey_directory;

/* geokeys.c */

ta_status ta_geokeys_from_tags(ta_tag directory, ta_tag doubles, ta_tag text, ta_geokeys *out,
                               bool *pixel_is_point, ta_error *err);
ta_geokey_directory ta_geokeys_directory(const ta_geokeys *keys, bool pixel_is_point);

/* NULL if it is absent. */
const ta_geokey *ta_geokey_find(const ta_geokeys *keys, int id);
/* A key that is one number, or 0. */
int ta_geokey_number(const ta_geokeys *keys, int id);
/* A key that is text, without its terminator. */
ta_tag ta_geokey_text(const ta_geokeys *keys, int id);

/* 0 for a key's value that is user-defined or private. */
static inline int ta_geokey_as_code(int value)
{
    return value > 0 && value <= TA_EPSG_LAST ? value : 0;
}

/* geokeys_crs.c */

/* Makes a CRS in the flow, or finds it there. `*out` is NULL if there are no keys. */
ta_status ta_crs_from_geokeys(ta_flow *flow, const ta_geokeys *keys, const ta_crs **out, ta_error *err);

typedef struct {
    char text[TA_LONGEST_CITATION + 1];
} ta_citation;

/* `out` borrows from `crs` and `citation`. It has no keys if `crs` is NULL. */
ta_status ta_crs_to_geokeys(const ta_crs *crs, ta_citation *citation, ta_geokeys *out, ta_error *err);

/* geokeys_parameters.c: see ta_crs_format. `encoding` is a ta_geokeys whose text has a terminator. */

bool ta_geokeys_get_parameters(const void *encoding, void *proj_context, ta_crs_parameters *out);

#endif

/*
 * A CRS as GeoTIFF has it: a set of GeoKeys, which pass from input to output unchanged. PROJ and its
 * database come in only where keys that differ must be compared, or a CRS is given in another form.
 */
#ifndef TA_GEO_CRS_H
#define TA_GEO_CRS_H

#include <proj.h>

#include <tilealg/geotiff.h>

#include "geo/tiff.h"
#include "layer/crs.h"

enum { TA_MAX_KEYS = 100 }; /* libgeotiff's limit, and twice what the standard defines */

/* An entry of the key directory. `tag` says where the values are from index `value`; if 0, it is `value`. */
typedef struct {
    uint16_t id, tag, count, value;
} ta_key;

typedef struct {
    ta_crs base;
    uint16_t revision;
    int key_count;
    const ta_key *keys; /* ascending, with sound references, and without the raster type */
    ta_tag doubles, text;
    int code;               /* the EPSG code of the horizontal CRS, or 0 */
    const char *definition; /* for PROJ, where the keys came from one that they cannot express */
} ta_geo_crs;

/* Makes a CRS that the flow owns from the three tags. `*out` is NULL if they hold none. */
ta_status ta_crs_from_tags(ta_flow *flow, ta_tag directory, ta_tag doubles, ta_tag text, ta_geo_crs **out,
                           bool *pixel_is_point, ta_error *err);
/* The same from anything that PROJ reads: "EPSG:3857", WKT, a PROJ string. */
ta_status ta_crs_from_text(ta_flow *flow, const char *text, const ta_crs **out, ta_error *err);

/* NULL for NULL, and for a CRS that was not made here. */
const ta_geo_crs *ta_crs_as_geo(const ta_crs *crs);

/* A key that is one number, or 0. */
int ta_crs_key(const ta_geo_crs *crs, int id);
/* A key that is text, without its terminator. */
ta_tag ta_crs_key_text(const ta_geo_crs *crs, int id);

typedef struct {
    uint16_t values[4 * (TA_MAX_KEYS + 1)];
    size_t count;
} ta_key_directory;

/* The values of the directory tag. `crs` may be NULL. */
ta_key_directory ta_crs_directory(const ta_geo_crs *crs, bool pixel_is_point);

/* A context that logs nothing and stays off the network, for one thread. Destroy it after its objects. */
ta_status ta_proj_context_new(PJ_CONTEXT **out, ta_error *err);

/* The horizontal CRS, with easting or longitude first, as the grids have it. Destroy `*out`. */
ta_status ta_crs_to_proj(const ta_geo_crs *crs, PJ_CONTEXT *context, PJ **out, ta_error *err);

/* What precedes WKT in a citation key, for a CRS that the other keys cannot express. */
#define TA_WKT_CITATION "ESRI PE String = "

#endif

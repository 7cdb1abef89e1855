/*
 * A CRS as GeoTIFF has it: a set of GeoKeys, which pass from input to output unchanged. PROJ and its
 * database come in only where keys that differ must be compared, or a CRS is given in another form.
 */
#ifndef TA_CRS_CRS_H
#define TA_CRS_CRS_H

#include <proj.h>

#include <tilealg/geotiff.h>

#include "geotiff/tiff.h"
#include "layer/crs.h"

enum { TA_MAX_KEYS = 100 }; /* libgeotiff's limit, and twice what the standard defines */

/* An entry of the key directory. `tag` says where the values are from index `value`; if 0, it is `value`. */
typedef struct {
    uint16_t id, tag, count, value;
} ta_key;

typedef struct ta_geo_crs {
    ta_crs base;
    uint16_t revision;
    int key_count;
    const ta_key *keys; /* ascending, with sound references, and without the raster type */
    ta_tag doubles, text;
    int code; /* the EPSG code of the horizontal CRS, or 0 */

    const struct ta_geo_crs *earlier;                    /* in the flow */
    _Atomic(const struct ta_geo_crs *) last_compared[2]; /* what PROJ found unequal, and equal */
} ta_geo_crs;

/* Makes a CRS that the flow owns from the three tags, or finds it there. `*out` is NULL if they hold none. */
ta_status ta_crs_from_tags(ta_flow *flow, ta_tag directory, ta_tag doubles, ta_tag text, const ta_crs **out,
                           bool *pixel_is_point, ta_error *err);

/* The commonest codes, which are known without the database. */
static inline bool ta_is_wgs84_utm(int code)
{
    return (code >= 32601 && code <= 32660) || (code >= 32701 && code <= 32760);
}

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

/* crs_proj.c */

/* A context that logs nothing and stays off the network, for one thread. Destroy it after its objects. */
ta_status ta_proj_context_new(PJ_CONTEXT **out, ta_error *err);

/* The horizontal CRS, with easting or longitude first, as the grids have it. Destroy `*out`. */
ta_status ta_crs_to_proj(const ta_geo_crs *crs, PJ_CONTEXT *context, PJ **out, ta_error *err);

/* Whether both place coordinates alike, if easting or longitude comes first. False if either is NULL. */
bool ta_proj_equivalent(PJ_CONTEXT *context, const PJ *a, const PJ *b);
/* Whether both have the same parameters, and datums with no name, for which writers make up various ones. */
bool ta_proj_alike_and_nameless(PJ_CONTEXT *context, const PJ *a, const PJ *b);
/* The CRS of a citation's WKT, or NULL. */
PJ *ta_proj_from_wkt(PJ_CONTEXT *context, const char *wkt);

/* transformer.c: see ta_crs_ops */

ta_status ta_crs_get_geometry(const ta_crs *crs, ta_crs_geometry *out, ta_error *err);
ta_status ta_transformer_new(const ta_crs *from, const ta_crs *to, ta_transformer **out, ta_error *err);
void ta_transformer_run(ta_transformer *transformer, double *x, double *y, size_t count);
void ta_transformer_free(ta_transformer *transformer);

/* What precedes WKT in a citation key, for a CRS that the other keys cannot express. */
#define TA_WKT_CITATION "ESRI PE String = "

#endif

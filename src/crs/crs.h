/*
 * A CRS in its own right: an EPSG code, WKT, or a format's own encoding of one. Making one from a definition
 * never calls PROJ, whose database comes in only where definitions that differ are compared or transformed.
 * A driver that has a code or WKT to check calls ta_crs_parse() or ta_crs_from_code().
 */
#ifndef TA_CRS_CRS_H
#define TA_CRS_CRS_H

#include <tilealg/crs.h>

#include "layer/crs.h"

enum {
    TA_EPSG_WGS84 = 4326,
    TA_EPSG_WEB_MERCATOR = 3857,
    TA_EPSG_METRE = 9001,
    TA_EPSG_LAST = 32766, /* EPSG gives no higher code to a CRS */
    TA_UNIT_WITHOUT_CODE = -1
};

/* A horizontal CRS spelled out, as formats do where they have neither a code nor WKT. */
typedef struct {
    bool local;                /* a plane that lies nowhere in particular, and has only a unit */
    char proj_string[1024];    /* with the ellipsoid; empty if the projection is not known */
    int base_code, datum_code; /* EPSG's, of the geographic CRS and of its datum, or 0 */
    char datum_shift[256];     /* " +towgs84=..." or empty; it counts only where neither code is known */
    double unit_metres;
    double unit_degrees; /* 1 unless the CRS is geographic */
} ta_crs_parameters;

/* How to handle a format's encoding, which is opaque here. All but `copy` suit any thread. */
typedef struct {
    /* Into the flow's memory. NULL when out of memory. */
    const void *(*copy)(ta_flow *flow, const void *encoding);
    bool (*identical)(const void *a, const void *b);
    /* True only if both surely place coordinates alike. Otherwise PROJ decides. */
    bool (*plainly_equal)(const void *a, const void *b);
    /* Asked only where code and WKT don't suffice. It may use `proj_context`, a PJ_CONTEXT. */
    bool (*get_parameters)(const void *encoding, void *proj_context, ta_crs_parameters *out);
} ta_crs_format;

/* Of `code`, `wkt` and `encoding`, the first that PROJ understands places the cells. Each is optional. */
typedef struct {
    int code, vertical_code; /* EPSG's */
    bool geographic;         /* whether `code` is that of a geographic CRS */
    int unit_code;        /* a linear unit that overrules that of `code`: EPSG's, or TA_UNIT_WITHOUT_CODE */
    int height_unit_code; /* EPSG's, of a unit that overrules that of the vertical CRS */
    const char *wkt;
    const ta_crs_format *format;
    const void *encoding; /* what the format read, so that it can write the same */
} ta_crs_definition;

/*
 * Finds the CRS in the flow or a flow round it, or else copies the definition to the flow. Without a code it
 * is named after `title`, which may be WKT. Fails only when out of memory.
 */
ta_status ta_crs_define(ta_flow *flow, const ta_crs_definition *definition, const char *title,
                        const ta_crs **out, ta_error *err);

/* As ta_crs_parse() of "EPSG:code". */
ta_status ta_crs_from_code(ta_flow *flow, int code, const ta_crs **out, ta_error *err);

/* NULL for NULL, and for a CRS that was not made here. */
const ta_crs_definition *ta_crs_definition_of(const ta_crs *crs);

/* `wkt` if it fits `size` bytes, or else a dialect that fits and loses nothing, or else an empty text. */
ta_status ta_wkt_shorten(const char *wkt, char *out, size_t size, ta_error *err);

#endif

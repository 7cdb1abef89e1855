/*
 * Coordinate reference systems, for grids of your own and for other programs. A flow owns those that are made
 * in it, and its scopes share them. Present where TA_HAS_GEOTIFF is 1.
 */
#ifndef TILEALG_CRS_H
#define TILEALG_CRS_H

#include <tilealg/flow.h>
#include <tilealg/grid.h>

TA_BEGIN_DECLS

/**
 * Reads "EPSG:32631" or another authority's code, WKT, PROJJSON or a PROJ string. A refusal leaves the flow
 * usable. A text that the flow, or a flow round it, has read before costs only a look-up.
 */
TA_CHECKED ta_status ta_crs_parse(ta_flow *flow, const char *text, const ta_crs **out, ta_error *err);

/** The same for an EPSG code, as a step of building. */
TA_API const ta_crs *ta_crs_from_epsg(ta_flow *flow, int code);

/* These two suit any thread. The text lives as long as the CRS. The first call takes milliseconds. */

/**
 * WKT 2 (2019) on one line. Its axes are in the authority's order, though grids have easting or longitude
 * first. A vertical CRS that a file defines by neither a code nor WKT is left out.
 */
TA_CHECKED ta_status ta_crs_wkt(const ta_crs *crs, const char **out, ta_error *err);

/** Such as "EPSG:32631", "EPSG:32631+5773" or "ESRI:54009". `*out` is NULL if no code stands for the CRS. */
TA_CHECKED ta_status ta_crs_authority_code(const ta_crs *crs, const char **out, ta_error *err);

TA_END_DECLS
#endif

/* A file of polygons as an input of a formula. */
#ifndef TA_CATALOG_POLYGONS_H
#define TA_CATALOG_POLYGONS_H

#include <tilealg/inputs.h>

/* Whether a source is a vector file: by its ending, and for a GeoPackage by its having no raster. */
bool ta_source_is_vector(ta_flow *flow, const char *source);

/*
 * FILE[:LAYER][:FIELD] as a loose layer, with its `features`. `given` has what the user says of it by name,
 * and `usual_crs` is for a file with none. The layer is NULL after failing the flow.
 */
ta_named_input ta_open_polygons(ta_flow *flow, const ta_asset *asset, ta_input_override given,
                                const ta_crs *usual_crs);

#endif

/* GeoJSON: a collection, a feature or a geometry, or a sequence or an array of them. */
#ifndef TA_VECTOR_GEOJSON_H
#define TA_VECTOR_GEOJSON_H

#include "base/medium.h"
#include "vector/builder.h"

/* With no failure and no `*is_json`, it doesn't start as JSON does, and nothing was added. */
ta_status ta_read_geojson(const ta_medium *medium, ta_builder *builder, bool *is_json, ta_error *err);

#endif

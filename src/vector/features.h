/* Features as they were given, in their own CRS. placement.h puts them on a grid. */
#ifndef TA_VECTOR_FEATURES_H
#define TA_VECTOR_FEATURES_H

#include <tilealg/vector.h>

#include "layer/grid.h"
#include "layer/shapes.h"
#include "raster/feature_sink.h"

enum { TA_MOST_VERTICES = 100 * 1000 * 1000 }; /* and as many rings, and features */

typedef struct {
    uint32_t first, count; /* among the vertices. The first is not repeated at the end */
    ta_ring_role role;
} ta_feature_ring;

struct ta_features {
    const ta_shape_ops *ops;
    ta_features_info info;
    bool is_from_file;
    bool crs_is_implied; /* by the format, as GeoJSON's is */
    const ta_point *vertices;
    const ta_feature_ring *rings; /* only of its kind */
    const uint32_t *first_rings;  /* of each feature, and then the count of all */
    uint64_t digest;              /* of those three */
};

extern const ta_shape_ops ta_features_ops;

/* False after failing the flow, and if it had failed. */
bool ta_require_kind(ta_flow *flow, const ta_features *features, ta_geometry_kind kind);

#endif

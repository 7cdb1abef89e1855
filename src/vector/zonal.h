/* Polygons as the zones of a table. */
#ifndef TA_VECTOR_ZONAL_H
#define TA_VECTOR_ZONAL_H

#include <tilealg/vector.h>

#include "layer/zonal_shapes.h"

/* ta_zonal_of_parts(), once it has given each part the shapes of the polygons on its grid. */
const ta_zonal_table *ta_zonal_by_polygons(ta_zonal_part *parts, int count, const ta_features *polygons,
                                           const ta_zonal_options *options);

#endif

/* Slope, aspect and hillshade. The rules for building, errors, ownership and threads are those of flow.h. */
#ifndef TILEALG_TERRAIN_H
#define TILEALG_TERRAIN_H

#include <tilealg/layer.h>

TA_BEGIN_DECLS

typedef enum ta_terrain_op {
    TA_TERRAIN_SLOPE = 1, /* degrees */
    TA_TERRAIN_ASPECT,    /* the downhill bearing in degrees, clockwise from north; NoData where flat */
    TA_TERRAIN_HILLSHADE  /* from 1 to 255, which suits ta_cell_type_constant(TA_UINT8) */
} ta_terrain_op;

/** "slope" and so on; NULL for a value outside the enum. The text is static. */
TA_API const char *ta_terrain_op_name(ta_terrain_op op);

typedef struct ta_terrain_options {
    size_t size;
    double z_factor; /* multiplies the heights; default 1 */
    bool percent;    /* slope as 100 * rise / run */
    bool has_azimuth, has_altitude;
    double azimuth;  /* of the sun, in degrees clockwise from north; default 315 */
    double altitude; /* in degrees above the horizon; default 45 */
    bool on_map;     /* take a projected grid's distances and north as they are, as gdaldem does */
} ta_terrain_options;

/**
 * By Horn's method, from a layer of one band. As in `gdaldem -compute_edges`, heights are extrapolated past
 * the grid's edge, a NoData neighbour counts as the centre, and a NoData centre stays NoData.
 *
 * Cells have their size on the ground, and north is true north, unless the grid is projected and everywhere
 * within 1% and 5 degrees of that. Heights are in the band's `unit`, or else in that of the vertical CRS, or
 * else in that of the CRS that they had before any reprojection: metres for longitudes and latitudes.
 */
TA_API ta_layer *ta_layer_terrain(ta_layer *heights, ta_terrain_op op, const ta_terrain_options *options,
                                  ta_cell_type type, const ta_kernel_options *storing);

TA_END_DECLS
#endif

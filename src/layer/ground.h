/* The size of a grid's cells on the ground. */
#ifndef TA_LAYER_GROUND_H
#define TA_LAYER_GROUND_H

#include "layer/crs.h"
#include "layer/grid.h"
#include "layer/projection.h"

typedef struct {
    ta_crs_geometry crs; /* with no CRS, a plane whose unit counts as a metre; with control points, is NaN */
    double transform[6]; /* with none, cells of 1 with north up */
    /* Only where the map is too far from the ground to stand for it: see distortion.h. */
    ta_projection *to_latitudes;
    int lattice_step; /* in cells */
} ta_ground;

ta_status ta_ground_of(const ta_grid *grid, ta_ground *out, ta_error *err);

/* False for a rotated longitude-latitude grid, which the functions below cannot measure. */
static inline bool ta_ground_has_even_rows(const ta_ground *ground)
{
    return !ground->crs.geographic || ground->transform[4] == 0;
}

/* The metres in one of the CRS's units, eastwards and northwards, at the middle of a row. */
ta_point ta_ground_unit(const ta_ground *ground, int row);
/* Of one cell in a row, in square metres. */
double ta_ground_area(const ta_ground *ground, int row);

#endif

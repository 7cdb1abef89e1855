/* A band's values at any positions, by gdalwarp's rules. A result depends on its position alone. */
#ifndef TA_ALGEBRA_RESAMPLE_H
#define TA_ALGEBRA_RESAMPLE_H

#include <tilealg/resampling.h>

#include "tile/cells.h"

enum { TA_PATCH = 64, TA_RIM_STEPS = 8 };

/*
 * Where a patch of result cells lies on the source raster, in its cells; NaN where nowhere. The methods that
 * take areas need the cells' corners, one more each way, and the others their centres.
 */
typedef struct {
    ta_window window; /* in the result */
    double x[TA_PATCH + 1][TA_PATCH + 1], y[TA_PATCH + 1][TA_PATCH + 1];
} ta_patch;

typedef struct {
    int col, row; /* in a patch */
} ta_corner;

static inline bool ta_takes_areas(ta_resampling method)
{
    return method >= TA_RESAMPLE_AVERAGE;
}

/* The others pick one source cell, and copy it exactly. */
static inline bool ta_blends(ta_resampling method)
{
    return (method >= TA_RESAMPLE_BILINEAR && method <= TA_RESAMPLE_AVERAGE) || method == TA_RESAMPLE_SUM;
}

typedef struct {
    ta_resampling method;
    double shrink_x, shrink_y; /* source cells in a result cell, or 1 if about that or fewer */
    double turn;               /* source columns round the globe, or infinity */
    double tear;         /* corners that are further apart may lie across the map's edge, or round a pole */
    double pole_rows[2]; /* or NaN */
    /*
     * For sums. Between a corner of the patch that has a position and one that hasn't, it gives the positions
     * of TA_RIM_STEPS points on the way, the last on the rim.
     */
    void (*to_rim)(const void *user, ta_corner on, ta_corner off, double *x, double *y);
    const void *user;
    const ta_band_memory *source;
    ta_window source_window; /* the part of the raster that `source` holds: all that the patch can reach */
    ta_window reach;         /* the part that the patch can reach */
    const ta_band_memory *result; /* float64 where the method blends, and otherwise the source's type */
    double **scratch;             /* for the caller to free */
    size_t *scratch_size;
} ta_resampler;

/* Source cells that a method reads beyond a position. */
int ta_resampling_margin(ta_resampling method, double shrink);

ta_status ta_resample(const ta_resampler *with, const ta_patch *patch, ta_error *err);

#endif

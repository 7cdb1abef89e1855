/* The kernel, grid and w planes for one image. Axis 0 is x and u, and axis 1 is y and v. */
#ifndef TA_RADIO_IMAGING_PLAN_H
#define TA_RADIO_IMAGING_PLAN_H

#include <tilealg/radio/gridder.h>

#include "radio/imaging/batch.h"

enum {
    TA_UV_TILE = 16,     /* cells along a tile's side. A strip is the tiles that share their v */
    TA_MAX_SUPPORT = 16, /* at most a tile, so that a kernel reaches only into the next */
    TA_MAX_TERMS = 24
};

/* Past this many turns of phase from one pixel to the next, a coordinate has no digits left to grid. */
#define TA_MAX_TURNS 1e12

typedef struct {
    int size[2], grid[2];
    double pixel[2];
    bool single, ignore_w;
    bool omits_n; /* as in the feed */

    int support;
    int layers; /* planes that a visibility touches: `support`, or 1 in a narrow field */
    int planes;
    int parts; /* tasks that share a plane's visibilities */
    double least_w, planes_per_w;
    double first_w, w_step; /* where the planes lie */
    double depth;           /* half the range of n over the image */

    /* The weight of each cell, as a polynomial in the offset from -1 to 1. The highest power comes first. */
    int terms, w_terms;
    double taps[TA_MAX_TERMS][TA_MAX_SUPPORT];
    /* Complex, since they also move the middle of n's range to 0, which halves the number of planes. */
    double w_taps[TA_MAX_SUPPORT][TA_MAX_TERMS][2];
    /* The kernel's transform up to the frequency `band`, as a Chebyshev series in the frequency's square. */
    double band, transform[TA_MAX_TERMS];
} ta_w_plan;

/* Checks the options, and fills in their defaults. */
ta_status ta_gridder_check(ta_gridder_options *options, bool single, ta_error *err);
/* For checked options. Each of the `batches` has transforms of its own. */
ta_status ta_w_plan_make(const ta_gridder_options *options, bool single, const ta_vis_extent *extent,
                         size_t batches, ta_w_plan *plan, ta_error *err);

/* Undoes the kernel's taper, and divides by n unless the plan omits it, in place. */
ta_status ta_w_plan_correct(const ta_w_plan *plan, void *image, bool single, ta_error *err);

/* To the nearest, below 2^51. Unlike rint() it vectorises on every CPU. */
static inline double ta_nearest(double value)
{
    return value + 0x1.8p52 - 0x1.8p52;
}

/* n - 1 at x^2 + y^2 = `square`, without cancellation. It stays at -1 beyond the horizon. */
static inline double ta_n_minus_one(double square)
{
    const double within = square < 1 ? square : 1;
    return -within / (1 + sqrt(1 - within));
}

/* The first cell that a kernel touches, and its offset there. The index and the loops must agree on it. */
static inline int ta_first_cell(double turns, int grid, int support, double *offset)
{
    const double place = (turns - ta_nearest(turns)) * grid - (support - 1) * 0.5, cell = ta_nearest(place);
    *offset = 2 * (place - cell);
    return (int)(cell + (cell < 0 ? grid : 0));
}

#endif

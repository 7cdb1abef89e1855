/*
 * Visibilities to an image and back, on your own arrays, to the accuracy that you ask for.
 *
 * A visibility is one channel of one row, at (u, v, w) = uvw[row] * frequencies[channel] / c, with weight g.
 * Pixel [i][j] lies at x = (i - nx / 2) * pixel_x, y = (j - ny / 2) * pixel_y, with n = sqrt(1 - x^2 - y^2).
 *
 *     grid:    image[i][j] = 1/n Re sum of g V exp(+2 pi i (u x + v y - w (n - 1)))
 *     degrid:  V = g sum of image[i][j] / n exp(-2 pi i (u x + v y - w (n - 1)))
 *
 * Nothing is normalised, and pixels with x^2 + y^2 >= 1 count as 0. With coordinates as UVFITS and
 * Measurement Sets store them, x grows westward and y southward.
 *
 * Each function runs `flow`, with any sinks that are waiting in it, and borrows its arguments until it
 * returns. Results don't depend on the thread count. After a failure the output's contents are undefined.
 */
#ifndef TILEALG_RADIO_GRIDDER_H
#define TILEALG_RADIO_GRIDDER_H

#include <tilealg/flow.h>

TA_BEGIN_DECLS

#define TA_MAX_IMAGE_SIDE 65536
#define TA_MAX_W_PLANES 65536

/** Where the visibilities were measured. */
typedef struct ta_sampling {
    size_t size;
    size_t rows;
    int channels;
    const double *uvw;         /* [rows][3], in metres */
    const double *frequencies; /* [channels], in Hz */
} ta_sampling;

/** What the gridder chose, as the cheapest way to the accuracy. */
typedef struct ta_gridder_plan {
    size_t size;
    int support; /* the kernel's width in cells */
    int grid_x, grid_y;
    int planes; /* 1 where the field is narrow enough for a plain 2-D transform */
} ta_gridder_plan;

typedef struct ta_gridder_options {
    size_t size;
    int nx, ny;              /* required */
    double pixel_x, pixel_y; /* in radians; `pixel_x` is required, and is the default of `pixel_y` */
    /** The relative L2 error: from 1e-12 (1e-5 for floats) to 0.1. Default: 1e-5. */
    double accuracy;
    bool ignore_w;         /* takes n as 1 everywhere, however wide the field is */
    ta_gridder_plan *plan; /* optional: receives the plan; set its `size` */
} ta_gridder_options;

/**
 * `values` is [rows][channels] of (real, imaginary), and `image` is [nx][ny]. `weights` is [rows][channels],
 * or NULL for ones. A visibility of weight 0 is not looked at; any other must be finite in all respects.
 */
TA_CHECKED ta_status ta_grid_visibilities(ta_flow *flow, const ta_sampling *sampling, const double *values,
                                          const double *weights, const ta_gridder_options *options,
                                          double *image, ta_error *err);
TA_CHECKED ta_status ta_grid_visibilities_float(ta_flow *flow, const ta_sampling *sampling,
                                                const float *values, const float *weights,
                                                const ta_gridder_options *options, float *image,
                                                ta_error *err);

/** The adjoint: it fills `values` from `image`, whose pixels must be finite. */
TA_CHECKED ta_status ta_degrid_visibilities(ta_flow *flow, const ta_sampling *sampling, const double *image,
                                            const double *weights, const ta_gridder_options *options,
                                            double *values, ta_error *err);
TA_CHECKED ta_status ta_degrid_visibilities_float(ta_flow *flow, const ta_sampling *sampling,
                                                  const float *image, const float *weights,
                                                  const ta_gridder_options *options, float *values,
                                                  ta_error *err);

TA_END_DECLS
#endif

/*
 * Stokes I images of an observation: the dirty image, its beam, and CLEAN.
 *
 * The functions that take a flow run it several times, with any sinks that are waiting in it. The data are
 * read in batches that fit a share of its memory limit. Results don't depend on the thread count or the
 * engine; where there are several batches, their rounding depends on that limit. CLEAN runs on the pool only.
 */
#ifndef TILEALG_RADIO_IMAGING_H
#define TILEALG_RADIO_IMAGING_H

#include <tilealg/radio/gridder.h>
#include <tilealg/radio/observation.h>

TA_BEGIN_DECLS

typedef enum ta_weighting {
    TA_WEIGHT_NATURAL = 0,
    TA_WEIGHT_UNIFORM = 1, /* every cell of the image's own uv grid that has data weighs the same */
    TA_WEIGHT_BRIGGS = 2
} ta_weighting;

typedef struct ta_imaging_options {
    size_t size;
    int field;
    const int *windows; /* default: all */
    int window_count;
    int nx, ny;      /* default: as ta_sky_image_choose_grid() has it; `ny` defaults to `nx` */
    double scale;    /* of a pixel, in radians; default: likewise */
    double accuracy; /* from 1e-12 to 0.1; default 1e-5. Below that the work is done in double precision */
    ta_weighting weighting;
    double robust; /* Briggs's parameter, from -5 to 5: -2 is close to uniform, and 2 to natural */
    bool beam;

    /** Either one turns CLEAN on, and so does `threshold_sigmas`. It ends at whichever comes first. */
    int iterations;   /* default: 100,000 */
    double threshold; /* for the largest absolute residual, in Jy/beam */
    double gain;      /* the part of a peak that an iteration takes, up to 1; default 0.1 */
    /** A threshold in units of the image's `noise`, which is measured again in each major cycle. */
    double threshold_sigmas;
    double major_gain; /* the part of the peak that a major cycle takes, up to 1; default 0.7 */
    /**
     * Optional: where CLEAN may put components, and where it tests the thresholds. It is laid out as the
     * image's pixels, so it needs `nx` and `scale`.
     */
    const bool *mask;
} ta_imaging_options;

typedef enum ta_image_kind {
    TA_IMAGE_DIRTY = 0,    /* Jy/beam, so without the factor 1/n of gridder.h */
    TA_IMAGE_BEAM = 1,     /* the dirty image of 1 Jy at the centre. CLEAN makes it too */
    TA_IMAGE_MODEL = 2,    /* Jy/pixel */
    TA_IMAGE_RESIDUAL = 3, /* the dirty image of the data less the model */
    TA_IMAGE_RESTORED = 4  /* the model, convolved with the fitted beam, plus the residual */
} ta_image_kind;

typedef enum ta_clean_end {
    TA_CLEAN_THRESHOLD = 1,
    TA_CLEAN_ITERATIONS = 2,
    TA_CLEAN_STALLED = 3 /* more cycles did not lower the residual, and were undone */
} ta_clean_end;

/** It may gain fields at its end. */
typedef struct ta_sky_image {
    int nx, ny;
    double scale;
    /**
     * By kind, or NULL if not made. Rows go from south to north, and each from east to west, as in FITS.
     * The phase centre is at column nx / 2 of row ny / 2.
     */
    const double *pixels[8];
    ta_sky_field field;
    double frequency, bandwidth; /* the middle and the span of the windows, in Hz */
    double accuracy;
    /** With a beam: a Gaussian's full widths at half maximum, and its angle from north through east. */
    double beam_major, beam_minor, beam_angle;
    uint64_t used, flagged, not_finite; /* visibilities */
    double weight;                      /* the sum of the natural weights */
    double longest_baseline;            /* projected, in wavelengths */
    int support, planes;                /* of the gridder's plan */
    int iterations, major_cycles;
    ta_clean_end clean_end;
    /** After CLEAN: the residual's standard deviation, from its median absolute deviation, in Jy/beam. */
    double noise;
    double start_mjd;        /* of the earliest row, as a modified Julian date; 0 if it is not known */
    char telescope[72];      /* "" if it is not known, or the files disagree; likewise the next */
    char spectral_frame[16]; /* as FITS names it, such as "TOPOCENT" or "LSRK" */
} ta_sky_image;

/**
 * Fills in `nx`, `ny` and `scale` where they are 0. A pixel is a quarter of the longest baseline's fringe.
 * The image spans two fringes of the shortest, within 256 to 2048 pixels and one radian.
 */
TA_CHECKED ta_status ta_sky_image_choose_grid(ta_flow *flow, ta_observation *observation,
                                              ta_imaging_options *options, ta_error *err);

/**
 * Reads a FITS image into `mask`, of nx x ny pixels: true where it is neither 0 nor blank. The options must
 * have their grid filled in. A file of another size, or whose axes put it elsewhere, is TA_ERR_MISMATCH.
 */
TA_CHECKED ta_status ta_sky_mask_read(const char *path, const ta_observation *observation,
                                      const ta_imaging_options *options, bool *mask, ta_error *err);

/**
 * Fails with TA_ERR_NODATA if no visibility is left to use. In a cluster's worker the pixels are blank, so
 * don't write them there. Free `*out` with ta_sky_image_free(); it needs neither the flow nor the
 * observation.
 */
TA_CHECKED ta_status ta_sky_image_make(ta_flow *flow, ta_observation *observation,
                                       const ta_imaging_options *options, ta_sky_image **out, ta_error *err);
/** Accepts NULL. */
TA_API void ta_sky_image_free(ta_sky_image *image);

typedef struct ta_sky_write_options {
    size_t size;
    bool keep_existing;  /* fails if the file exists */
    const char *command; /* kept in the header */
    ta_flow *flow;       /* optional: the file appears with the outputs that this holds; see outputs.h */
} ta_sky_write_options;

/** As FITS with SIN axes, in float32, or float64 below an accuracy of 1e-6. It appears only when complete. */
TA_CHECKED ta_status ta_sky_image_write(const ta_sky_image *image, ta_image_kind kind, const char *path,
                                        const ta_sky_write_options *options, ta_error *err);

TA_END_DECLS
#endif

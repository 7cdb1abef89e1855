/*
 * From samples at points to estimates anywhere: LASWR, inverse distance, kriging and GWR.
 *
 * The rules for building, errors, ownership and threads are those of flow.h: the flow owns what these
 * return, and a failure gives NULL and stays in the flow. But only layers and predictors are lazy. The others
 * give results at once, for which they may run the flow, with any sinks that wait. NaN stands for a missing
 * number.
 */
#ifndef TILEALG_INTERPOLATE_H
#define TILEALG_INTERPOLATE_H

#include <tilealg/regrid.h>

TA_BEGIN_DECLS

#define TA_MAX_POINTS (1 << 26)
#define TA_MAX_COVARIATES 256
#define TA_ALL_SAMPLES INT32_MAX /* as `k` */

/* Points */

/** Columns of `count` numbers each, which are borrowed for the call. */
typedef struct ta_points {
    size_t size;
    int count;
    const double *x, *y; /* easting or longitude in `x` */
    const ta_crs *crs;   /* NULL: that of whatever they meet */
    int covariate_count;
    const double *const *covariates;
} ta_points;

/** The same points in `crs`, with NaN for one that has no place there. Covariates are not copied. */
TA_API const ta_points *ta_points_transform(ta_flow *flow, const ta_points *points, const ta_crs *crs);

/**
 * The double view of the cell that holds each point, band after band. It is NaN on NoData and outside the
 * grid; `inside`, unless NULL, gets a flag for each point that tells the two apart. The points may be in
 * another CRS. Only tiles with points are read.
 */
TA_API const double *ta_layer_sample(ta_layer *layer, const ta_points *points, bool *inside);

/* Estimators */

typedef enum ta_estimator_method {
    TA_METHOD_LASWR = 0,    /* a regression on the k samples with the most similar covariates */
    TA_METHOD_LASWR_XY = 1, /* the same, with the coordinates as two more covariates */
    TA_METHOD_IDW = 2,
    TA_METHOD_KRIGING = 3, /* ordinary; samples at one place count as one, with their mean */
    TA_METHOD_GWR = 4,     /* a regression on the k nearest samples */
    TA_METHOD_MEAN = 5,    /* of all samples: the score that a method has to beat */
    TA_METHOD_KED = 6      /* regression kriging: kriging with the covariates as external drift */
} ta_estimator_method;

/** "laswr", "laswr+xy", "idw", "kriging", "gwr", "mean", "ked"; NULL past the last. The text is static. */
TA_API const char *ta_estimator_method_name(ta_estimator_method method);

typedef enum ta_variogram_model {
    TA_VARIOGRAM_BEST = 0, /* spherical or exponential, whichever fits better */
    TA_VARIOGRAM_SPHERICAL = 1,
    TA_VARIOGRAM_EXPONENTIAL = 2,
    TA_VARIOGRAM_GAUSSIAN = 3,
    TA_VARIOGRAM_MATERN = 4
} ta_variogram_model;

/** "best", "spherical", "exponential", "gaussian", "matern"; NULL past the last. The text is static. */
TA_API const char *ta_variogram_model_name(ta_variogram_model model);

/**
 * As gstat's Sph, Exp, Gau and Mat: the exponential model reaches 95% of its sill at three times `range`. For
 * TA_METHOD_KED it is that of the residuals from the drift.
 */
typedef struct ta_variogram {
    ta_variogram_model model;
    double nugget, partial_sill, range;
} ta_variogram;

typedef struct ta_estimator_options {
    size_t size;
    ta_estimator_method method;
    /**
     * The neighbours of each estimate. By default cross-validation chooses for LASWR and GWR, IDW takes all
     * samples, and kriging all of up to 3,000, and otherwise 64.
     */
    int k;
    const bool *is_class; /* for each covariate: its numbers are codes, which only match or differ */
    /** Work on natural logarithms. Estimates are turned back; variances, variograms and errors are not. */
    bool log;
    /** Cross-validation holds out squares of this side, in the CRS's units. Default: single places. */
    double block_size;
    double power;           /* of the distance in IDW, up to 16; default 2 */
    ta_variogram variogram; /* for kriging; it is fitted where all three numbers are 0 */
    bool variance;          /* kriging gives its variance after its estimates */
    double smoothness;      /* of the Matern model, gstat's kappa: 0.5, 1.5 or 2.5; default 1.5 */
} ta_estimator_options;

/** It never changes, and all workers share it. */
typedef struct ta_estimator ta_estimator;

/**
 * Copies the samples, and chooses k or fits the variogram. Whatever the method, a sample is dropped if its
 * value, a coordinate or a covariate is not finite. At least two must remain. Estimates are made in the
 * samples' CRS. If that is geographic, longitudes wrap, and shrink by the cosine of the samples' middle
 * latitude; but where samples span over 90 degrees of longitude, distances are chords of a sphere.
 */
TA_API const ta_estimator *ta_estimator_fit(ta_flow *flow, const ta_points *samples, const double *values,
                                            const ta_estimator_options *options);

/** The pairs of samples at about one distance. */
typedef struct ta_lag {
    uint64_t pairs;
    double distance, semivariance;
} ta_lag;

/** It may gain fields at its end. */
typedef struct ta_estimator_info {
    ta_estimator_method method;
    int sample_count; /* that were kept */
    int k;            /* TA_ALL_SAMPLES for all */
    ta_variogram variogram;
    int lag_count; /* what the variogram was fitted to; 0 if it was not */
    const ta_lag *lags;
    double smoothness; /* 0 unless the model is Matern's */
} ta_estimator_info;

TA_API const ta_estimator_info *ta_estimator_get_info(const ta_estimator *estimator);

/** Kriging's variogram at a distance, which is 0 at 0. NaN for another method, and for NULL. Any thread. */
TA_API double ta_estimator_semivariance(const ta_estimator *estimator, double distance);

/**
 * The samples' own variogram, whether kriging's was fitted or given: at most 15 lags, by distance. NULL, with
 * a count of 0, on failure, as for another method.
 */
TA_API const ta_lag *ta_estimator_lags(const ta_estimator *estimator, int *count);

/**
 * The map: a band named "estimate", and one named "variance" on request. There is a layer of one band for
 * each of the samples' covariates, and a cell is NoData where any is. They meet as in ta_layer_calc(), but
 * classes are never blended. With no covariates `grid` needs `like` or a resolution, and its bounds default
 * to the samples'. The grid must be in the samples' CRS. Cells don't depend on tiles, threads or the CPU.
 */
TA_API ta_layer *ta_layer_interpolate(const ta_estimator *estimator, ta_layer *const *covariates,
                                      const ta_grid_options *grid, ta_cell_type type,
                                      const ta_kernel_options *storing);

/** An estimate for each point, then any variances. NaN where a coordinate or a covariate is missing. */
TA_API const double *ta_estimator_at_points(const ta_estimator *estimator, const ta_points *points);

/** Estimates for more points than memory holds: the tasks of your own source each give it some. */
typedef struct ta_predictor ta_predictor;

/**
 * For points in `crs`, or with NULL in the samples'. `covariates`, unless NULL, has an entry for each of the
 * samples': a layer of one band to read at the points, or NULL for one that the points bring. Up to half the
 * memory limit keeps the layers' blocks from one call to the next.
 */
TA_API const ta_predictor *ta_predictor_new(const ta_estimator *estimator, const ta_crs *crs,
                                            ta_layer *const *covariates);

/** What a call for `count` points needs, to add to a source's `task_memory`. 0 for NULL. */
TA_API size_t ta_predictor_memory(const ta_predictor *predictor, int count);

typedef struct ta_prediction {
    double estimate, variance; /* NaN for none */
    double x, y;               /* in the samples' CRS; NaN if it has no place there */
    int missing;               /* the first covariate that it lacks, or -1 */
    bool outside;              /* of that covariate's layer, and not on its NoData */
} ta_prediction;

/**
 * Fills `out` for each point, inside a task of the estimator's flow. The points' `crs` is ignored, and a
 * covariate that has a layer may be NULL. The numbers are those of ta_estimator_at_points().
 */
TA_CHECKED ta_status ta_predictor_run(const ta_predictor *predictor, ta_task *task, const ta_points *points,
                                      ta_prediction *out, ta_error *err);

/** It may gain fields at its end. */
typedef struct ta_validation {
    double rmse, mae, bias; /* the bias is above 0 where estimates are too high */
    /* For each sample that was given; NaN for one that was dropped. */
    const double *observed, *estimated;
} ta_validation;

/**
 * Estimates each sample without those at its place, or in its block. k, scales and the variogram stay as
 * fitted.
 */
TA_API const ta_validation *ta_estimator_validate(const ta_estimator *estimator);

TA_END_DECLS
#endif

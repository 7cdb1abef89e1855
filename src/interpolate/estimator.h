/* A fitted estimator, and what a task needs to use one. */
#ifndef TA_INTERPOLATE_ESTIMATOR_H
#define TA_INTERPOLATE_ESTIMATOR_H

#include <tilealg/interpolate.h>

#include "flow/flow.h"
#include "interpolate/neighbours.h"

/* Kriging's equations for some sites, solved. */
typedef struct {
    ta_sites sites;
    double *factor;         /* L, of the sites' correlations */
    double *ones, *weights; /* L \ 1; and an estimate is `mean` plus the correlations times the weights */
    double ones_norm, mean;
} ta_system;

/*
 * Samples in a geographic CRS that span over a quarter of a turn lie on a globe, where distances are chords
 * in the CRS's unit. Those of a smaller region lie on a plane, with their longitudes shrunk.
 */
typedef struct {
    double turn, middle; /* of longitudes; 0 in other CRSs */
    double x_scale;
    bool is_globe;
} ta_space;

/* A longitude's cosine and sine, which every row of a map needs again. All zero until it is known. */
typedef struct {
    double x, cosine, sine;
} ta_meridian;

struct ta_estimator {
    ta_flow *flow;
    ta_arena arena;
    const ta_estimator_loops *loops;
    ta_estimator_options options;
    ta_estimator_info info;
    const ta_crs *crs;
    ta_bounds bounds;
    ta_space space; /* of the sites */
    int covariate_count;

    /* The samples as they were given, and the site that each became; -1 if it was dropped. */
    int given_count;
    double *observed;
    int *site_of;

    ta_sites sites;
    double sum; /* of their values */
    /* What cross-validation holds out together: each site's group, named by its first site, and the next site
     * in that group or -1. */
    int *groups, *next_in_group;

    /* For regressions. A source is a covariate, or past those x, y and on a globe z. */
    ta_metric metric;
    int *sources;
    double *features; /* column by column */

    ta_tree tree; /* by `metric` for LASWR, and otherwise by place */
    ta_correlation correlation;
    ta_system system; /* where kriging uses all sites */
};

static inline bool ta_regresses(ta_estimator_method method)
{
    return method == TA_METHOD_LASWR || method == TA_METHOD_LASWR_XY || method == TA_METHOD_GWR;
}

static inline bool ta_searches(const ta_estimator *estimator, int k)
{
    return k != TA_ALL_SAMPLES || ta_regresses(estimator->options.method);
}

/* For one task. */
typedef struct {
    const ta_estimator *estimator;
    int k;
    ta_arena arena;
    ta_search search;
    double *target, *scratch;
    ta_meridian *meridians; /* the caller may point it at TA_RUN of them, for the next run */
    /* Kriging's: the system of the last neighbours, their rows, and the targets that wait for a variance. */
    ta_system system;
    int *system_rows;
    ta_lanes *panel;
    double *waiting[TA_WIDTH];
    int waiting_count;
} ta_workspace;

/* Free `arena` afterwards, even on failure. */
ta_status ta_workspace_init(ta_workspace *work, const ta_estimator *estimator, int k, ta_error *err);
size_t ta_workspace_bytes(const ta_estimator *estimator, int k);

/* At most TA_RUN points with all their covariates. `results` are the estimates, then any variances. */
void ta_estimate_run(ta_workspace *work, const double *x, const double *y, const double *const *covariates,
                     size_t length, double *const *results);
/* A site's estimate from those outside its group, on the sites' own scale. Not for kriging with all sites. */
double ta_estimate_held_out(ta_workspace *work, int site);

/* space.c */

/* Also brings the sites' longitudes and the bounds together. */
ta_status ta_choose_space(ta_estimator *estimator, ta_error *err);
/* Moves the sites from their CRS into the space. */
ta_status ta_place_sites(ta_estimator *estimator, ta_error *err);
/* Likewise for points, in place if need be. `to_z` may be NULL on a plane, and `known` anywhere. */
void ta_space_place(const ta_space *space, const double *x, const double *y, size_t count, double *to_x,
                    double *to_y, double *to_z, ta_meridian *known);

/* points.c */

/* Checks and copies a caller's struct. False after failing the flow. */
bool ta_read_points(ta_flow *flow, const ta_points *given, ta_points *points);
bool ta_point_is_whole(const ta_points *points, int index);

/* Work on the pool whose results are single numbers, which its tasks put at positions of one array. */
ta_status ta_put_number(ta_task *task, size_t position, double number, ta_error *err);
/* The flow owns the array, which is NaN where nothing was put. */
double *ta_gather_numbers(ta_collection *numbers, size_t count);

/* validate.c */

/* The k with the least error in cross-validation; 0 after failing the flow. */
int ta_choose_k(const ta_estimator *estimator);

/* variogram.c */

/* Fills in the variogram and the lags of `info`. */
ta_status ta_fit_variogram(ta_estimator *estimator, ta_error *err);

/* kriging.c */

/* Sets `correlation`, and solves for all sites if they are all used. */
ta_status ta_kriging_prepare(ta_estimator *estimator, ta_error *err);
/* With no arrays for the sites. Check the arena afterwards. */
ta_system ta_system_new(size_t count, ta_arena *arena, ta_error *err);
/* From the search's neighbours, or from all sites. `*variance`, unless NULL, is set by ta_kriging_flush(). */
double ta_krige(ta_workspace *work, const double place[3], double *variance);
void ta_kriging_flush(ta_workspace *work);
/* With all sites: puts the held-out estimates of the groups that start at the sites `first` to `end`. */
ta_status ta_kriging_hold_out(const ta_estimator *estimator, int first, int end, ta_task *task,
                              ta_error *err);

#endif

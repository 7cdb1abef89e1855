/* A fitted estimator, and what a task needs to use one. */
#ifndef TA_INTERPOLATE_ESTIMATOR_H
#define TA_INTERPOLATE_ESTIMATOR_H

#include <tilealg/interpolate.h>

#include "flow/flow.h"
#include "interpolate/neighbours.h"
#include "tile/cells.h"

/* One covariate's terms in the drift. */
typedef struct {
    size_t first, count;
    double mean, inverse_scale; /* of a continuous one */
    const double *codes;        /* of a class, ascending, with a term for each; otherwise NULL */
} ta_drift_part;

/* What kriging's mean is linear in. The first term is 1, and ordinary kriging has no other. */
typedef struct {
    size_t terms;
    int part_count;
    ta_drift_part *parts;
    double *at_sites; /* site by site */
} ta_drift;

/* Least squares on the drift's terms. One that those before it explain has zeros throughout. */
typedef struct {
    double *basis;  /* the terms at the sites, column by column; then orthonormal, Q of Q R */
    double *factor; /* R', packed as a factor */
    double *coefficients;
    double *shares; /* each term's mean over the sites */
} ta_trend;

/* Kriging's equations for some sites, solved. */
typedef struct {
    ta_sites sites;
    double *factor;  /* L, of the sites' correlations */
    ta_trend trend;  /* of L \ values on L \ terms */
    double *weights; /* an estimate is the trend plus the correlations times these */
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
    uint64_t digest; /* of the samples as they were given */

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
    ta_correlogram correlation;
    ta_drift drift;
    ta_system system; /* where kriging uses all sites */
};

static inline bool ta_regresses(ta_estimator_method method)
{
    return method == TA_METHOD_LASWR || method == TA_METHOD_LASWR_XY || method == TA_METHOD_GWR;
}

static inline bool ta_kriges(ta_estimator_method method)
{
    return method == TA_METHOD_KRIGING || method == TA_METHOD_KED;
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
    double *target; /* a regression's features, or the drift's terms */
    double *scratch;
    ta_meridian *meridians; /* the caller may point it at TA_RUN of them, for the next run */
    /* Kriging's: the system of the last neighbours, their rows, and the targets that wait for a variance. */
    ta_system system;
    int *system_rows;
    ta_lanes *panel, *waiting_terms;
    double *waiting[TA_WIDTH];
    int waiting_count;
    /* Where only they count: the sites within the range of the next targets, with their weights as values. */
    ta_sites in_range;
    bool keeps_to_range;
} ta_workspace;

/* Free `arena` afterwards, even on failure. */
ta_status ta_workspace_init(ta_workspace *work, const ta_estimator *estimator, int k, ta_error *err);
size_t ta_workspace_bytes(const ta_estimator *estimator, int k);

/* At most TA_RUN points with all their covariates. `results` are the estimates, then any variances. */
void ta_estimate_run(ta_workspace *work, const double *x, const double *y, const double *const *covariates,
                     size_t length, double *const *results);
/* The same for points in the samples' CRS, from `first` on, with NaN for one that lacks anything. */
void ta_estimate_points(ta_workspace *work, const ta_points *points, int first, int count,
                        double results[2][TA_RUN]);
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

/* A point's cell in a layer. */
typedef struct {
    uint64_t key; /* of its tile */
    int col, row, point;
} ta_probe;

/* False after failing the flow. */
bool ta_layer_can_be_sampled(const ta_layer *layer);
/* Makes probes, tile by tile, of those points that are on the grid, and counts them. `inside` may be NULL. */
size_t ta_place_probes(const ta_layer *layer, const ta_points *points, ta_probe *probes, bool *inside);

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

ta_correlogram ta_correlogram_of(const ta_estimator *estimator, ta_variogram variogram);

/* drift.c */

/* Fills in `drift`. Samples that were merged give their site the mean of their terms. */
ta_status ta_drift_prepare(ta_estimator *estimator, const ta_points *samples, ta_error *err);
/* The terms at one point. A class that no sample has gets none. */
void ta_drift_at(const ta_drift *drift, const double *const *covariates, size_t point, double *terms);
/* Check the arena afterwards. */
ta_trend ta_trend_new(const ta_drift *drift, size_t count, ta_arena *arena, ta_error *err);
/* Fills `basis` and `shares` from these sites, or with NULL from the first `count`. */
void ta_trend_load(ta_trend *trend, const ta_drift *drift, const int *rows, size_t count);
/* Fits `values` on `basis`, and leaves the residuals in them. Returns the number of independent terms. */
size_t ta_trend_fit(ta_trend *trend, const ta_estimator *estimator, size_t count, double *values);
/* Takes from `column` what the basis explains, and adds its parts to `along` unless that is NULL. */
void ta_trend_remove(const ta_trend *trend, const ta_estimator *estimator, size_t count, size_t terms,
                     double *column, double *along);
/* Makes a class that none of the sites has the mix of theirs. Returns the variance of that guess. */
double ta_trend_fill_classes(const ta_trend *trend, const ta_drift *drift, double *terms);

/* kriging.c */

/* Solves L' x = `vector` in place. */
void ta_solve_backwards(const double *factor, size_t count, double *restrict vector);

/* Sets `correlation`, and solves for all sites if they are all used. */
ta_status ta_kriging_prepare(ta_estimator *estimator, ta_error *err);
/* Gives the workspace what kriging from `count` sites needs. Check its arena afterwards. */
void ta_kriging_equip(ta_workspace *work, size_t count, bool has_own_system, ta_error *err);
size_t ta_kriging_bytes(const ta_estimator *estimator, size_t count, bool has_own_system);
/* Says which targets ta_krige() will get until the next call, so that it may skip the sites out of range. */
void ta_kriging_approach(ta_workspace *work, const double *x, const double *y, const double *z,
                         size_t length);
/*
 * From the search's neighbours, or from all sites, with the drift's terms in `target`. `*variance`, unless
 * NULL, is set by ta_kriging_flush().
 */
double ta_krige(ta_workspace *work, const double place[3], double *variance);
void ta_kriging_flush(ta_workspace *work);
/* With all sites: puts the held-out estimates of the groups that start at the sites `first` to `end`. */
ta_status ta_kriging_hold_out(const ta_estimator *estimator, int first, int end, ta_task *task,
                              ta_error *err);

#endif

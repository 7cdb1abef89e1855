/* The estimators' inner loops. Sums run in fixed lanes, so every CPU path gives the same bits. */
#ifndef TA_INTERPOLATE_LOOPS_H
#define TA_INTERPOLATE_LOOPS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <tilealg/interpolate.h>

/* Samples in a leaf of the search tree, children of a node, and right-hand sides that are solved at once. */
enum { TA_WIDTH = 16 };
typedef double ta_lanes[TA_WIDTH];

/* `dot` adds up every eighth product apart, then those sums, and then what is left over. */
enum { TA_DOT_LANES = 8 };

static inline size_t ta_padded(size_t count)
{
    return (count + TA_WIDTH - 1) / TA_WIDTH * TA_WIDTH;
}

/* Where a row of a packed lower triangle starts. */
static inline size_t ta_triangle(size_t row)
{
    return row * (row + 1) / 2;
}

/* What "near" means: the squared scaled gaps of the continuous columns, plus 2 for each class that differs.
 */
typedef struct {
    int continuous, columns; /* the classes come last */
    const double *scales;
} ta_metric;

typedef struct {
    size_t count;
    double *x, *y, *values;
    double *z; /* NULL on a plane */
} ta_sites;

static inline void ta_site_place(const ta_sites *sites, size_t site, double place[3])
{
    place[0] = sites->x[site];
    place[1] = sites->y[site];
    place[2] = sites->z ? sites->z[site] : 0;
}

static inline double ta_squared_distance(const ta_sites *sites, size_t site, const double place[3])
{
    const double dx = sites->x[site] - place[0], dy = sites->y[site] - place[1],
                 dz = sites->z ? sites->z[site] - place[2] : 0;
    return sites->z ? dx * dx + dy * dy + dz * dz : dx * dx + dy * dy;
}

/* Of two values at a distance: `share` of a variogram's shape, and 1 at distance 0. */
typedef struct {
    ta_variogram_model model;
    double share, inverse_range;
    double linear, square; /* Matern's shape is the exponential times 1 + linear r + square r^2 */
} ta_correlogram;

/* One local regression. */
typedef struct {
    const ta_metric *metric;
    const double *features, *values; /* of all samples, the first column by column */
    size_t sample_count;
    const double *target;
    size_t count; /* of neighbours */
    int *rows;    /* both with room to be padded */
    double *distances;
    double *scratch;
} ta_regression;

static inline size_t ta_regression_scratch(size_t columns, size_t count)
{
    return (columns + 3) * ta_padded(count) + (columns + 2) * (columns + 1);
}

typedef struct {
    /* The distance to each sample of a node's `wanted` leaves. It sets the bit of each that is within
     * `radius`. */
    void (*measure)(const ta_metric *metric, const ta_lanes *leaves, unsigned wanted, const double *target,
                    double radius, ta_lanes *out, uint64_t *within);
    /* The least distance to each box of a node. It returns such bits. */
    unsigned (*bound)(const ta_metric *metric, const ta_lanes *low, const ta_lanes *high,
                      const double *target, double radius, double *out);
    /* The distances are padded with NaN. */
    int (*count_within)(const double *distances, int count, double radius);
    double (*regress)(const ta_regression *fit);
    /* With power 2, at up to TA_RUN points. A point on a sample gets NaN. */
    void (*inverse_squares)(const ta_sites *sites, const double *x, const double *y, const double *z,
                            size_t length, double *out);
    void (*correlate)(ta_correlogram model, const ta_sites *sites, const double place[3], double *out);
    double (*dot)(const double *a, const double *b, size_t count);
    /* A factor is the packed L of L L', with the reciprocal of its diagonal. This makes one in place. */
    void (*factorise)(double *matrix, size_t count, ta_lanes *panel);
    /* Solves L X = panel in place, where the panel's rows before `first` are zero. */
    void (*solve)(const double *factor, size_t first, size_t count, ta_lanes *panel);
} ta_estimator_loops;

const ta_estimator_loops *ta_select_estimator_loops(void);

#endif

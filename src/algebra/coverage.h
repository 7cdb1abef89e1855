/* Sums over the part of a grid that a polygon covers. Polygons that tile a grid share out its total exactly.
 */
#ifndef TA_ALGEBRA_COVERAGE_H
#define TA_ALGEBRA_COVERAGE_H

#include "tile/cells.h"

enum { TA_MOST_CORNERS = 56 };

/* In cells, in either direction round. */
typedef struct {
    int count;
    double x[TA_MOST_CORNERS], y[TA_MOST_CORNERS];
} ta_outline;

typedef struct {
    double sum;   /* of each valid cell's value times the share of it that is covered */
    double cells; /* of those shares */
} ta_covered;

/* `values` has the cells of `window` in rows that are `pitch` apart, with NaN for NoData. */
ta_covered ta_sum_covered(const ta_outline *outline, const double *values, int pitch, ta_window window);

#endif

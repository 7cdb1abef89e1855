/* Summaries of values that have weights. They have the same bits on every CPU path. */
#ifndef TA_ALGEBRA_WEIGHTED_H
#define TA_ALGEBRA_WEIGHTED_H

#include <stddef.h>

enum { TA_WEIGHTED_PADDING = 8 };

typedef struct {
    double weight, squared_weight; /* the sums of the weights, and of their squares */
    double sum;                    /* of each value times its weight */
    double min, max;               /* whatever their weights */
    double mean, stddev;           /* NaN if nothing has weight */
} ta_weighted;

/* Of one or more values, none NaN. It writes up to TA_WEIGHTED_PADDING more items to both arrays. */
ta_weighted ta_weighted_of(double *values, double *weights, size_t count);
/* Neither is empty. */
ta_weighted ta_weighted_merge(ta_weighted a, ta_weighted b);

#endif

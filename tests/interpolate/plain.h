/* The estimators as their formulas are written: a sort and a full system for every estimate. */
#ifndef TA_TESTS_PLAIN_H
#define TA_TESTS_PLAIN_H

#include <tilealg/interpolate.h>

enum { PLAIN_SAMPLES = 90, PLAIN_COVARIATES = 3 }; /* the last covariate is a class */

typedef struct {
    double x, y, covariates[PLAIN_COVARIATES], value;
    bool held_out;
} plain_sample;

/* `options` have k, the power and the variogram filled in. Only kriging sets `*variance`. */
double plain_estimate(const plain_sample *samples, const ta_estimator_options *options, plain_sample target,
                      double *variance);

#endif

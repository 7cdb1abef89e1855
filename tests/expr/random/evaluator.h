/* What a random formula gives, by the documented rules, one cell at a time. */
#ifndef TA_TESTS_RANDOM_EVALUATOR_H
#define TA_TESTS_RANDOM_EVALUATOR_H

#include "formula.h"

typedef struct {
    exact number; /* NaN for NoData. Only a copy of a 64-bit integer is more than a double holds. */
    bool undefined;
} outcome;

/* Gives an outcome for each of the formula's results. `raw` ignores the bands' scaling. */
void evaluate_cell(const formula *f, ta_tile *const *tiles, int col, int row, bool raw, outcome *results);

/* As numpy computes it, of one value or more. */
double percentile_of(const double *sorted, int count, double percent);

#endif

/* Summaries of plain values. */
#ifndef TA_ALGEBRA_STATISTICS_H
#define TA_ALGEBRA_STATISTICS_H

#include <tilealg/statistics.h>

/* None of them is NaN. */
ta_statistics ta_statistics_of(const double *values, size_t count);

#endif

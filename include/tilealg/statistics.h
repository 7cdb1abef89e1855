/*
 * Summaries of one band of a tile, in the double view. They skip NoData, borrow the tile, may run on
 * several threads at once, and give the same bits on every CPU path.
 */
#ifndef TILEALG_STATISTICS_H
#define TILEALG_STATISTICS_H

#include <tilealg/local.h>

TA_BEGIN_DECLS

/** With no valid cell, `sum` is 0 and the other doubles are NaN. */
typedef struct ta_statistics {
    uint64_t valid, nodata;
    double min, max, sum, mean;
    double stddev; /* of the population: divided by n */
} ta_statistics;

/** The counts, extremes, sum, mean and deviation of one band. */
TA_CHECKED ta_status ta_tile_statistics(const ta_tile *tile, int band, ta_statistics *out, ta_error *err);

/** The statistics of two sets of cells together. A zeroed struct is an empty set. */
TA_API ta_statistics ta_statistics_merge(ta_statistics a, ta_statistics b);

/**
 * Adds the band's cells to `counts`, which has `bins` equal bins over `range`. A bin holds its lower edge,
 * and the last one its upper edge too, as in numpy. Cells outside the range are not counted.
 */
TA_CHECKED ta_status ta_tile_histogram(const ta_tile *tile, int band, ta_range range, int bins,
                                       uint64_t *counts, ta_error *err);

/**
 * Exact quantiles at `fractions` from 0 to 1 (0.5 is the median), interpolated linearly as in numpy.
 * They are NaN if no cell is valid. Sorts a copy of the band, at 8 bytes a cell.
 */
TA_CHECKED ta_status ta_tile_quantiles(const ta_tile *tile, int band, const double *fractions, int count,
                                       double *out, ta_error *err);

TA_END_DECLS
#endif

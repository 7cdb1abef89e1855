/*
 * Bins of values that know their extremes. They merge exactly and in any order, so they find ranks and
 * thresholds among more values than memory holds.
 */
#ifndef TA_ALGEBRA_BINS_H
#define TA_ALGEBRA_BINS_H

#include <tilealg/local.h>

enum { TA_BIN_BITS = 16, TA_BIN_COUNT = 1 << TA_BIN_BITS };

/* Zeroed, it is empty. */
typedef struct {
    uint64_t count;
    double min, max;
} ta_bin;

/* Bins rise with the values. Those outside `range` are left out. */
typedef struct {
    enum {
        TA_BINS_BY_SIZE,  /* 512 for each doubling, for values of which nothing is known */
        TA_BINS_BY_BITS,  /* as many doubles in each, so four rounds tell any two apart */
        TA_BINS_BY_WIDTH, /* equally wide, over a finite, rising range */
    } kind;
    ta_range range;
} ta_binning;

/* `bins` has TA_BIN_COUNT. These skip NaN. */
void ta_bins_add(ta_bin *bins, ta_binning how, const double *values, size_t count);
void ta_bins_merge(ta_bin *bins, ta_binning how, ta_bin more);

/* Moves those that are not empty to the front, and returns how many they are. */
size_t ta_bins_compact(ta_bin *bins);

/* Of two or more compacted bins: the greatest value of the lower class, by Otsu's method. */
double ta_otsu_threshold(const ta_bin *bins, size_t count);

#endif

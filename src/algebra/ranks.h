/* Sorting many values, each with a number that goes along. */
#ifndef TA_ALGEBRA_RANKS_H
#define TA_ALGEBRA_RANKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    double value; /* never NaN */
    union {
        uint64_t number;
        double weight; /* above 0 */
    };
} ta_ranked;

/* By rising value, in linear time. `spare` has room for as many. */
void ta_sort_ranked(ta_ranked *items, ta_ranked *spare, size_t count);

/* Sorts, and makes one of those with equal values, adding their numbers. Returns how many are left. */
size_t ta_compact_ranked(ta_ranked *items, ta_ranked *spare, size_t count);

/* Of sorted items whose numbers count `total` values, as in numpy. NaN if there are none. */
double ta_quantile_of_ranked(const ta_ranked *items, uint64_t total, double fraction);

/* The same two for items with weights. docs/zonal.md defines the quantile. */
size_t ta_compact_weighted(ta_ranked *items, ta_ranked *spare, size_t count);
double ta_quantile_of_weighted(const ta_ranked *items, size_t count, double weight, double squared_weight,
                               double fraction);

/* Of compacted items: the value with the highest number or weight, the lowest on a tie. NaN for none. */
double ta_mode_of_ranked(const ta_ranked *items, size_t count, bool is_weighted);

#endif

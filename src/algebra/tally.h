/* What a reduction over scenes keeps for each cell, and how it takes in one more scene's run. */
#ifndef TA_ALGEBRA_TALLY_H
#define TA_ALGEBRA_TALLY_H

#include "algebra/stack.h"

#define TA_YEAR_DAYS 365.25

typedef enum {
    /* These start at 0. */
    TA_TALLY_COUNT,
    TA_TALLY_SUM,
    TA_TALLY_MOMENTS, /* three runs: the sum of squared deviations, the mean and the count */
    TA_TALLY_LINE,    /* the sums of a least-squares line, which ta_history_loops.line takes in */
    /* These start as NoData. */
    TA_TALLY_MIN,
    TA_TALLY_MAX,
    TA_TALLY_FIRST,
    TA_TALLY_LAST,
    TA_TALLY_MIN_AT, /* two runs: the rank of the scene that has the extreme, the lowest on a tie; and the
                        extreme */
    TA_TALLY_MAX_AT,
    TA_TALLY_CHOSEN, /* the value from the scene whose rank is in `chooser`, which has taken in that scene */
    TA_TALLY_END
} ta_tally;

/* The runs of a line. Its sums are taken from the first valid point, so that they lose few digits. */
enum {
    TA_LINE_COUNT,
    TA_LINE_T0,
    TA_LINE_Y0,
    TA_LINE_T,
    TA_LINE_Y,
    TA_LINE_TT,
    TA_LINE_TY,
    TA_LINE_YY,
    TA_LINE_RUNS
};

static inline int ta_tally_runs(ta_tally tally)
{
    if (tally == TA_TALLY_LINE)
        return TA_LINE_RUNS;
    return tally == TA_TALLY_MOMENTS ? 3 : tally == TA_TALLY_MIN_AT || tally == TA_TALLY_MAX_AT ? 2 : 1;
}

static inline double ta_tally_start(ta_tally tally)
{
    return tally < TA_TALLY_MIN ? 0 : TA_NODATA;
}

/* `rank` tells the scene from all others. */
typedef void ta_tally_fn(ta_run_values *kept, const double *values, double rank, const double *chooser,
                         size_t length);

/* That of the CPU path in use; NULL for a line. */
ta_tally_fn *ta_select_tally(ta_tally tally);

typedef enum { TA_LINE_SLOPE, TA_LINE_INTERCEPT, TA_LINE_R2 } ta_line_result;
/* The slope is per year, and the intercept at day 0. NoData with fewer than two different times. */
void ta_read_line(ta_run_values *kept, ta_line_result wanted, size_t length, double *values);

#endif

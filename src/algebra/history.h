/*
 * Reductions that set each of a cell's dates against the others. All skip values that are not finite, and
 * give NoData where too few are left. A cell's result has the same bits whatever its neighbours and the CPU
 * path.
 */
#ifndef TA_ALGEBRA_HISTORY_H
#define TA_ALGEBRA_HISTORY_H

#include "algebra/stack.h"
#include "base/memory.h"

/* A run of cells on every date. For one thread; its arrays belong to an arena. */
typedef struct {
    ta_run_values *values; /* `bands` runs for each date in turn */
    double *days;          /* of each date, in rising order; only trends read them */
    int depth, bands;
    size_t length;
    int min_count;
    void *scratch;
} ta_history;

/* For up to `depth` dates and `bands` bands. A failure is left in the arena. */
ta_history ta_history_new(ta_arena *arena, int depth, int bands, ta_error *err);
/* What that takes. */
size_t ta_history_bytes(int depth, int bands);

/* Fills a run of `results` for each band. */
typedef void ta_history_fn(const ta_history *history, ta_run_values *results);

typedef struct {
    /*
     * Adds some dates of one band, in any order, to the runs of a TA_TALLY_LINE. It needs no scratch, but
     * whole runs that start on cache lines.
     */
    ta_history_fn *line;
    /* Of one band. Two values of the same moment have no slope and no order. */
    ta_history_fn *sen;    /* per year */
    ta_history_fn *pvalue; /* Mann-Kendall's, from three dates or more */
    /* A date counts where all its bands are valid. */
    ta_history_fn *medoid, *geomedian;
} ta_history_loops;

/* Those of the CPU path in use. */
const ta_history_loops *ta_select_history_loops(void);

#endif

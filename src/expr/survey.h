/*
 * Finding a formula's whole-raster values, pass by pass. In a pass, each window's values of some nodes are
 * summarised, on any thread, and the summaries are taken in, on one. Windows are of one size and are taken
 * row by row, so that sums have the same bits wherever they are made.
 */
#ifndef TA_EXPR_SURVEY_H
#define TA_EXPR_SURVEY_H

#include "expr/expr.h"

enum { TA_SURVEY_SIDE = 512, TA_SURVEY_GROUP = 4 }; /* cells; and the nodes to evaluate together */

/* What is known of one value. It is plain bytes, which a cluster's driver hands to its workers. */
typedef struct {
    enum { TA_UNSEEN, TA_NARROWED, TA_FOUND } stage;
    double value;
    /* Once narrowed: the range to look at and, for a percentile, its values and the place among them */
    ta_range range;
    uint64_t count, rank;
    double weight;
} ta_finding;

typedef struct {
    const ta_expr *expr;
    ta_finding *findings; /* of each of the formula's globals; zeroed at first */
    double *values;       /* of each, for ta_expr_place */

    /* The pass in hand */
    int *nodes, node_count; /* 0 once all is found */
    size_t bytes;           /* that it holds throughout */
    size_t window_bytes;    /* the most that the summaries of one group take */
    struct ta_survey_probe *probes;
    int probe_count, *probe_of;
    ta_arena arena;
} ta_survey;

/*
 * Begins a pass with all that can be looked for now, or as much as fits in `bytes`, and brings `values` up to
 * date. End it after a failure too.
 */
ta_status ta_survey_begin_pass(ta_survey *survey, size_t bytes, ta_error *err);
void ta_survey_end_pass(ta_survey *survey);

typedef ta_status ta_summary_fn(int probe, const void *summary, size_t size, void *user, ta_error *err);

/* `tile` has a window of the nodes from `first` on, as float64. */
ta_status ta_survey_summarise(const ta_survey *survey, int first, const ta_tile *tile, ta_summary_fn *emit,
                              void *user, ta_error *err);
/* Its `user` is the survey. */
ta_summary_fn ta_survey_take;
/* After the last window. */
ta_status ta_survey_conclude(ta_survey *survey, ta_error *err);

/* All the passes, over tiles in memory, as ta_expr_run() has them. */
ta_status ta_survey_tiles(const ta_expr *expr, ta_tile *const *tiles, const ta_expr_grid *grid, bool raw,
                          double *values, ta_error *err);

#endif

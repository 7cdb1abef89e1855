/*
 * Finding that a type wipes out or changes a step's results. The step shows a few of its rows before they are
 * stored, and the flow warns when its run has succeeded. The rows are fixed on the grid, so no thread count
 * or tile size changes the verdict.
 */
#ifndef TA_LAYER_ROUNDING_H
#define TA_LAYER_ROUNDING_H

#include "layer/layer.h"

/*
 * Starts to watch the labelled `step` that stores by `output`, and passes it through. `reach` is how far
 * round a row the step must compute to show it.
 */
ta_layer *ta_watch_rounding(ta_layer *step, const ta_output *output, int reach);

/* The rest suit any thread. */

/* The first row of the grid from `row` on that is to be shown; past every grid if there is none. */
int ta_next_shown_row(const ta_output *output, int row);
/* Results of one band in a row, which is ignored unless it is to be shown. */
void ta_show_run(const ta_output *output, int band, int row, const double *values, size_t length);
/* Row `at` of a tile with all the results, which is `row` of the grid. */
void ta_show_row(const ta_output *output, int row, const ta_tile *results, int at);

#endif

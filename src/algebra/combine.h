/* What the combiners share, whichever way their formula is passed. */
#ifndef TA_ALGEBRA_COMBINE_H
#define TA_ALGEBRA_COMBINE_H

#include "algebra/apply.h"

/* Checks a band list and begins a kernel with one result band. On success, end with the next. */
ta_status ta_combiner_begin(ta_kernel *kernel, const ta_tile *tile, const int *bands, int count,
                            ta_cell_type type, const ta_kernel_options *options, ta_tile **out,
                            ta_error *err);
/* Applies `job`, whose operands and mode are filled in here, and ends the kernel. */
ta_status ta_combiner_finish(ta_kernel *kernel, const ta_tile *tile, const int *bands, int count, ta_job job,
                             ta_tile **out, ta_error *err);

/* Whether a formula of formula.h would go from these bands' stored cells to `result` in one loop. */
bool ta_has_fused_loop(const ta_band_memory *bands, int count, const ta_band_memory *result,
                       const ta_kernel_options *options);

/*
 * For such a loop, in "if set" mode. If the band has one NoData cell throughout the span, this makes the
 * results NaN, counts them and returns true.
 */
bool ta_skip_empty_span(const ta_band_memory *band, int col, int row, size_t length, float *results,
                        ta_counts *counts);

#endif

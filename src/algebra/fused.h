/* Running the fused loops that formula.h generates, from stored cells to float32, where the types allow. */
#ifndef TA_ALGEBRA_FUSED_H
#define TA_ALGEBRA_FUSED_H

#include <tilealg/formula.h>

#include "algebra/apply.h"

enum { TA_MAX_FUSED_BANDS = 10 };

typedef struct {
    ta_formula_fn *fn;
    void *user;
    int count;
    bool if_set;
    const ta_band_memory *bands[TA_MAX_FUSED_BANDS], *result;
    /* Set by ta_fused_prepare(). */
    ta_formula_loop loop;
    double markers[TA_MAX_FUSED_BANDS];
    const struct ta_mend_loops *mend_loops;
    ta_formula_input inputs[TA_MAX_FUSED_BANDS];
} ta_fused;

/* False if no fused loop suits the bands. */
bool ta_fused_prepare(ta_fused *fused, const ta_kernel_options *options);

/* A ta_job's shortcut. `state` points to a ta_fused, or to a struct that starts with one. */
bool ta_fused_span(void *state, int col, int row, size_t length, ta_counts *counts);

#endif

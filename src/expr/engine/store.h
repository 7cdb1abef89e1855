/*
 * The last step of each result: from a value and its masks to stored cells and counts. Loops for the usual
 * cases do that in narrow lanes. They leave any run that they cannot be sure of to the storer of cells.h.
 */
#ifndef TA_EXPR_ENGINE_STORE_H
#define TA_EXPR_ENGINE_STORE_H

#include "expr/engine/value.h"

/* The store of `value` to the result's band `band`, of that type and scaling. */
int ta_plan_store(ta_graph *steps, ta_planned value, int band, ta_cell_type type, ta_scaling scaling);

/* The operands of that step. */
enum { TA_STORE_VALUES, TA_STORE_PREPARED, TA_STORE_MISSING, TA_STORE_NODATA, TA_STORE_OPERANDS };

typedef struct ta_store_loops ta_store_loops;
const ta_store_loops *ta_select_store_loops(void);

typedef struct {
    const ta_store_loops *loops;
    ta_storer storer;
    ta_loader copied; /* the band whose 64-bit integers the result copies, if it has a `load` */
} ta_result_band;

/* Stores the first `length` cells of the run at (col, row) of the band, and adds to its storer's counts. */
ta_status ta_store_run(ta_result_band *band, const ta_step *step, const ta_step_run *run, int col, int row,
                       size_t length, ta_error *err);
/* The same for a run that is all NoData, in a band that takes it. */
void ta_store_nodata(ta_result_band *band, int col, int row, size_t length);

#endif

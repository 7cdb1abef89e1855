/*
 * The one loop over a tile. A kernel describes its operands and what to do with a run of them; this loads,
 * handles "if set" and the int view, applies the rule for undefined results, stores and counts.
 */
#ifndef TA_ALGEBRA_APPLY_H
#define TA_ALGEBRA_APPLY_H

#include "base/error.h"
#include "tile/cells.h"

enum { TA_SHORTCUT_SPAN = 4 * TA_RUN }; /* the most cells that a job's shortcut is offered at once */

/* One call of a public kernel, from its options to its result. */
typedef struct {
    ta_kernel_options options;
    int cols, rows;
    ta_tile *result; /* NULL where the kernel only reads */
    ta_counts counts;
} ta_kernel;

/* The first lines of a public kernel. Its `out` may be NULL. */
#define TA_KERNEL_REQUIRE(tile, out, err) \
    do {                                  \
        if (out)                          \
            *(out) = NULL;                \
        TA_REQUIRE(tile, err);            \
    } while (0)

/* Makes or checks a result of `band_count` bands and the size of `input`. On success, end with the next. */
ta_status ta_kernel_begin(ta_kernel *kernel, const ta_tile *input, int band_count, ta_cell_type type,
                          const ta_kernel_options *options, ta_tile **out, ta_error *err);
/* Hands over the result and the counts if `status` is TA_OK. Returns `status`. */
ta_status ta_kernel_end(ta_kernel *kernel, ta_status status, ta_tile **out);

/* Atomic. */
void ta_counts_add(ta_counts *total, const ta_counts *more);

typedef enum { TA_OPERAND_BAND, TA_OPERAND_CONSTANT, TA_OPERAND_COL, TA_OPERAND_ROW } ta_operand_kind;

typedef struct {
    ta_operand_kind kind;
    const ta_band_memory *band;
    double constant; /* or what is added to the column or row */
} ta_operand;

typedef struct {
    size_t length;
    const double *const *values; /* an array for each operand */
    double *const *results;      /* an array for each result */
    /* In the int view these are used instead. It has one result. */
    const int32_t *const *int_values;
    int32_t *int_results;
    ta_counts *counts;
} ta_run;

typedef struct {
    const ta_operand *operands;
    int operand_count;
    int first_band, result_count; /* the bands of the kernel's result that this job fills */

    /* NULL passes the first operand through. `err` is never NULL. */
    ta_status (*compute)(void *state, const ta_run *run, ta_error *err);
    void *state;

    bool if_set; /* `compute` sees only the cells where every operand is valid */
    bool int_view;
    bool copies; /* each result is one of the operands or NoData, so it is exact and never undefined */

    /* Optional. May fill a span of a row by itself and add to `counts`, or decline it by returning false. */
    bool (*shortcut)(void *state, int col, int row, size_t length, ta_counts *counts);
} ta_job;

ta_status ta_apply(ta_kernel *kernel, const ta_job *job, ta_error *err);

/* The same loop for a caller that computes each run itself, in place of the job's `compute`. */
typedef struct ta_pass ta_pass;

/* Borrows the kernel and the job. `*out` is NULL on failure. */
ta_status ta_pass_begin(ta_kernel *kernel, const ta_job *job, ta_pass **out, ta_error *err);
/* The run to compute. Only its length and its cells change from one to the next. */
const ta_run *ta_pass_run(const ta_pass *pass);
/* Stores the run's results and loads the next run that has cells to compute. At the end its length is 0. */
ta_status ta_pass_next(ta_pass *pass, ta_error *err);
/* Adds the counts to the kernel's, and frees. Takes NULL. */
void ta_pass_end(ta_pass *pass);

#endif

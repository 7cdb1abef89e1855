/* Loops over runs of the double view, shared by the local operations and the expression engine. */
#ifndef TA_ALGEBRA_RUNS_H
#define TA_ALGEBRA_RUNS_H

#include <tilealg/local.h>

/* The operations of local.h, and two more that only formulas use. */
enum {
    TA_BINARY_END = TA_MERGE + 1,
    TA_LOG_BASE = TA_BINARY_END, /* log(a) / log(b) */
    TA_UNARY_END = TA_IS_VALID + 1,
    TA_SELECT = TA_UNARY_END, /* a ? b : c */
    TA_RUN_OP_END
};

/*
 * `operands` has an array for each operand, none of which overlaps `results`. These give plain IEEE results:
 * follow with `guard` wherever one may be infinite or NaN from finite operands. Where it would make an
 * infinity NoData, the result may be NaN already. A cell's result depends on neither its place nor `length`.
 */
typedef void ta_run_op(const double *const *operands, double *results, size_t length);

typedef struct {
    ta_run_op *op[TA_RUN_OP_END];

    /*
     * Makes infinite results NoData, unless an operand was infinite. Returns how many results are NoData
     * from valid operands. At most TA_RUN cells.
     */
    size_t (*guard)(const double *const *operands, int operand_count, double *results, size_t length);
    void (*to_int_view)(const double *values, int32_t *ints, size_t length);
    void (*from_int_view)(const int32_t *ints, double *values, size_t length);
} ta_run_loops;

/* Those of the CPU path in use. */
const ta_run_loops *ta_select_run_loops(void);

#endif

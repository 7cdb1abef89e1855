/* Loops over runs of the double view, shared by the local operations and the expression engine. */
#ifndef TA_ALGEBRA_RUNS_H
#define TA_ALGEBRA_RUNS_H

#include <tilealg/local.h>

enum { TA_BINARY_END = TA_MERGE + 1, TA_UNARY_END = TA_IS_VALID + 1 };

/*
 * `operands` has an array for each operand, none of which overlaps `results`. These give plain IEEE results:
 * follow with `guard` wherever one may be infinite or NaN from finite operands.
 */
typedef void ta_run_op(const double *const *operands, double *results, size_t length);

typedef struct {
    ta_run_op *binary[TA_BINARY_END];
    ta_run_op *unary[TA_UNARY_END - TA_NEGATE];

    /*
     * Makes infinite results NoData, unless an operand was infinite. Returns how many results are NoData
     * from valid operands, and sets their flags in `undefined`, which may be NULL. At most TA_RUN cells.
     */
    size_t (*guard)(const double *const *operands, int operand_count, double *results, size_t length,
                    uint8_t *undefined);
    void (*to_int_view)(const double *values, int32_t *ints, size_t length);
    void (*from_int_view)(const int32_t *ints, double *values, size_t length);
} ta_run_loops;

/* Those of the CPU path in use. */
const ta_run_loops *ta_select_run_loops(void);

#endif

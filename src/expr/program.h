/*
 * A graph as a list of loops over runs. It is made for each tile, because the cell types tell which steps
 * can be fused and which can never be undefined.
 */
#ifndef TA_EXPR_PROGRAM_H
#define TA_EXPR_PROGRAM_H

#include "algebra/apply.h"
#include "expr/expr.h"

/* Values live in slots: first the operands, then the results, then registers. */
typedef struct {
    int op;
    int target;
    const int *slots; /* of its arguments */
    int count;
    bool guarded; /* it may be undefined */
    const double *table;
    int table_size;
} ta_step;

typedef struct {
    ta_operand *operands;
    ta_step *steps;
    int *result_slots;   /* where each result ends up; one that is not in its own slot is copied there */
    int *sources;        /* as in ta_job */
    int *argument_slots; /* of all the steps */
    int operand_count, result_count, slot_count, step_count, argument_count;
    int deepest_stack; /* the most arguments of a median or mode */
} ta_program;

/* The program lives in `arena`. `raw` ignores the bands' scaling. */
ta_status ta_program_plan(const ta_expr *expr, const int *results, int count, const ta_expr_place *place,
                          bool raw, ta_arena *arena, ta_program *program, ta_error *err);

/* ta_expr_evaluate(), where the place's `band` gives just the window's cells, of focal nodes too. */
ta_status ta_program_run(const ta_expr *expr, const int *nodes, int count, const ta_expr_place *place,
                         ta_cell_type type, const ta_kernel_options *options, ta_tile **out, ta_error *err);

#endif

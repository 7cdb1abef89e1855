/*
 * A program is some nodes of a formula, for given types of inputs and results. The formula keeps its
 * programs, and each keeps its plans, so a job plans once. Any number of threads may use them.
 */
#ifndef TA_EXPR_ENGINE_PROGRAM_H
#define TA_EXPR_ENGINE_PROGRAM_H

#include "expr/engine/schedule.h"
#include "expr/expr.h"

/* A band, a focal function, a global, or a number of the grid or of the scene's time. */
typedef struct {
    int node;
    bool is_constant; /* which a band is where it has no tile */
    double number;
    ta_cell_type type;
    ta_scaling scaling;
    ta_storage file_storage;
} ta_program_input;

typedef struct {
    int node;
    ta_cell_type type;
    ta_scaling scaling;
    int copied; /* the input whose values it passes on, or -1 */
} ta_program_result;

typedef enum {
    TA_PLAN_FIRST,
    TA_PLAN_WITH_TABLES, /* the same cells, sooner, but it takes a millisecond or more to make */
    TA_PLAN_CAREFUL,     /* for unusual runs */
    TA_PLAN_KINDS
} ta_plan_kind;

/* Its watched array is a mask, ready after the early steps, of cells that are NoData in every result. */
typedef struct {
    ta_schedule schedule;
    ta_arena arena;
} ta_step_plan;

struct ta_program {
    ta_program *next;
    int position; /* in the formula's list, from 1; 0 if the list had no room for it */
    ta_cpu cpu;
    size_t table_bytes;
    ta_program_input *inputs;
    ta_program_result *results;
    int input_count, result_count;
    bool sees_position;
    atomic_uint_fast64_t cells; /* that it has been run on */
    _Atomic(ta_step_plan *) plans[TA_PLAN_KINDS];
    ta_arena arena;
};

/* The program that fills `result` with `nodes`. End with ta_program_done(). `raw` ignores the bands' scaling.
 */
ta_status ta_program_find(const ta_expr *expr, const int *nodes, const ta_expr_place *place, bool raw,
                          const ta_tile *result, ta_program **out, ta_error *err);
void ta_program_done(ta_program *program);
/* A formula's list of programs, or NULL. */
void ta_programs_free(ta_program *first);

ta_status ta_program_plan(const ta_expr *expr, ta_program *program, ta_plan_kind kind,
                          const ta_schedule **out, ta_error *err);
/* For that, where there is none yet. The caller frees the plan's arena, after a failure too. */
ta_status ta_make_plan(const ta_expr *expr, const ta_program *program, ta_plan_kind kind, ta_step_plan *plan,
                       ta_error *err);

/* ta_expr_evaluate(), where the place's `band` gives just the window's cells, of focal nodes too. */
ta_status ta_program_run(const ta_expr *expr, const int *nodes, int count, const ta_expr_place *place,
                         ta_cell_type type, const ta_kernel_options *options, ta_tile **out, ta_error *err);

#endif

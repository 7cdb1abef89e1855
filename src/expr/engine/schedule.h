/* A graph of steps as a list, with a place in memory for each array. */
#ifndef TA_EXPR_ENGINE_SCHEDULE_H
#define TA_EXPR_ENGINE_SCHEDULE_H

#include "expr/engine/build.h"

typedef struct {
    ta_array constant; /* with no cells in any other array */
    size_t offset;     /* of those, in a run's memory */
    size_t width;      /* of their cells; 0 in a constant, and in an input that no step reads */
} ta_array_place;

typedef struct {
    ta_step *steps;
    int step_count;
    int early_count; /* the steps of the early roots, which come first */
    int watched;     /* the array of the first root, which no later step takes over */
    /* The first arrays are the inputs' stored cells. Their places are for when those must be copied. */
    ta_array_place *places;
    int array_count, input_count;
    size_t run_length, stack_offset, run_bytes;
} ta_schedule;

/* Lists what `roots` need, in `arena`. The first `early_count` of them are early. */
ta_status ta_schedule_steps(const ta_graph *steps, const int *roots, int count, int early_count,
                            int input_count, ta_arena *arena, ta_schedule *schedule, ta_error *err);

/* Gives `run` its arrays, in one allocation. Free `run->arrays`. */
ta_status ta_schedule_begin(const ta_schedule *schedule, ta_step_run *run, ta_error *err);

#endif

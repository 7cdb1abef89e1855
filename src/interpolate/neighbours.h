/* The k nearest samples: exactly those that sorting all of them by (distance, row) would give. */
#ifndef TA_INTERPOLATE_NEIGHBOURS_H
#define TA_INTERPOLATE_NEIGHBOURS_H

#include "base/memory.h"
#include "interpolate/loops.h"

enum { TA_MAX_LEVELS = 7, TA_NO_GROUP = -1 };

/* A k-d tree with wide nodes. Level 0 holds the samples, and each other a box for each block of the last. */
typedef struct {
    const ta_estimator_loops *loops;
    ta_metric metric;
    int top;
    struct {
        int count;
        ta_lanes *low, *high; /* block by block, and in each block column by column */
    } levels[TA_MAX_LEVELS];
    int *rows;         /* of the samples, in the tree's order */
    const int *groups; /* of each row */
} ta_tree;

/* `features` are finite, and go column by column. It borrows the metric's scales and `groups`. */
ta_status ta_tree_build(ta_tree *tree, ta_arena *arena, ta_metric metric, const double *features,
                        const int *groups, int count, ta_error *err);

/* For one thread. The order of the neighbours depends on the target alone, not on earlier searches. */
typedef struct {
    int count;
    int *rows;
    double *distances;

    const ta_tree *tree;
    const double *target;
    int k, excluded;
    double radius; /* no neighbour is further; between searches, a guess at the next one's */
    double *spare;
} ta_search;

/* Check the arena afterwards. */
ta_search ta_search_new(const ta_tree *tree, int k, ta_arena *arena, ta_error *err);
/* Finds k samples outside the group `excluded`, or all that there are. */
void ta_search_run(ta_search *search, const double *target, int excluded);

#endif

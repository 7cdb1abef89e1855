/* Tables for the parts of a formula that depend on one band of 8 or 16 bits. */
#ifndef TA_EXPR_ENGINE_TABULATE_H
#define TA_EXPR_ENGINE_TABULATE_H

#include "expr/engine/build.h"

/*
 * Runs such parts of `roots` on every value of their band, and puts one step in the place of each where that
 * is quicker: a test of a few intervals, or a look-up. The tables go in `arena`, and take at most
 * `most_bytes`. A failure is kept in the graph.
 */
void ta_tabulate(ta_graph *steps, const int *roots, int count, size_t most_bytes, ta_arena *arena);

#endif

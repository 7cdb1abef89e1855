/*
 * The whole-raster values of a formula's step. They are the one thing in a layer that is filled in later:
 * once, by the first run or reader that needs them, before it reads a window.
 */
#ifndef TA_LAYER_GLOBALS_H
#define TA_LAYER_GLOBALS_H

#include "layer/calc.h"

/* For a calculation that is about to get its step over `stack`. False after failing the flow. */
bool ta_add_globals(ta_calculation *calc, ta_layer *stack);
/* For ta_expr_place. */
static inline const double *ta_global_values(const ta_calculation *calc, int scene)
{
    return calc->global_values ? calc->global_values + (ptrdiff_t)scene * calc->expr->global_count : NULL;
}
/* The cells of its result that they are taken over. Accepts a calculation that has none. */
void ta_set_area_of_globals(const ta_calculation *calc, ta_window area);

/* For facts.h. Until they are found they go by all that they are taken from, which the first must identify.
 */
ta_status ta_identify_globals(const ta_layer *layer, ta_error *err);
void ta_add_globals_facts(const ta_calculation *calc, int scene_count, ta_facts *facts);

/* Finds all that `layer` needs, by passes on `flow`, which is its own or a scope. For a run's thread. */
ta_status ta_find_globals(ta_flow *flow, const ta_layer *layer, ta_error *err);
/* The same for any thread that holds no worker index. `cancelled` may be NULL. */
ta_status ta_find_globals_aside(const ta_layer *layer, const ta_flow *flow, bool (*cancelled)(void *user),
                                void *user, ta_error *err);

#endif

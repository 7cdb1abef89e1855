/* The one formula that skips the planner. */
#ifndef TA_EXPR_ENGINE_DIFFERENCE_H
#define TA_EXPR_ENGINE_DIFFERENCE_H

#include "algebra/combine.h"
#include "expr/expr.h"

/* Whether `node` is nd() of two bands, in types that have a fused loop. If so, it fills two `bands`. */
bool ta_is_plain_difference(const ta_expr *expr, int node, const ta_expr_place *place,
                            const ta_kernel *kernel, ta_band_memory *bands);
ta_status ta_run_difference(const ta_band_memory *bands, ta_kernel *kernel, ta_error *err);

#endif

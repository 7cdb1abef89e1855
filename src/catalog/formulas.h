/* One formula over the inputs of many scenes. Those that are alike share a compiled one, with its tables. */
#ifndef TA_CATALOG_FORMULAS_H
#define TA_CATALOG_FORMULAS_H

#include "catalog/inputs.h"

/* Scenes come in a few kinds, or else each has numbers of its own, and a longer search would find nothing. */
enum { TA_REMEMBERED_FORMULAS = 32 };

typedef struct {
    const ta_inputs *inputs;
    const ta_expr *expr;
} ta_compiled_formula;

/* Set the three texts, and leave the rest zero. */
typedef struct {
    const char *text, *mask, *score;
    ta_compiled_formula recent[TA_REMEMBERED_FORMULAS];
    int compiled;
} ta_formulas;

/* The flow of `inputs` owns the result, and they must not change afterwards. A mistake is TA_ERR_ARGUMENT. */
ta_status ta_formula_for(ta_formulas *formulas, const ta_inputs *inputs, const ta_expr **out, ta_error *err);
/* Rewrites the message of a mistake as if `others` were inputs too, so that it can suggest them. */
void ta_explain_mistake(const ta_formulas *formulas, const ta_inputs *inputs, const char *const *others,
                        int count, ta_error *err);

#endif

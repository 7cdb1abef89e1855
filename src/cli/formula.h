/* A call's formula. */
#ifndef CLI_FORMULA_H
#define CLI_FORMULA_H

#include "cli/inputs.h"

/* --mask and --set. */
extern const kit_group cli_formula_options;

/*
 * Compiles `text` with those options, and clears the layers of the inputs that it doesn't use. The job owns
 * the result, which is NULL on failure.
 */
const ta_expr *cli_compile(kit_job *job, const char *text, cli_inputs *inputs);
/* The same with a score as the last band, unless that is NULL. */
const ta_expr *cli_compile_scored(kit_job *job, const char *text, const char *score, cli_inputs *inputs);

/* All that calc does with a formula, and the options for it: in calc.c. Inputs are the operands from 1. */
void cli_calculate(kit_job *job, const char *formula);
extern const kit_group cli_explain_options;

#endif

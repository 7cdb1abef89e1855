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

/* If the first operand is @FILE, puts that file's text in its place. */
bool cli_read_formula_file(kit_job *job);

/* What those options say. */
const char *cli_wanted_mask(const kit_job *job);
const ta_expr_definition *cli_settings(kit_job *job, int *count);
/* Refuses a --set that has no effect, and tells of inputs and cloud masks that go unused. */
void cli_review_formula(kit_job *job, const ta_expr *expr, const ta_inputs *inputs);

/* All that calc does with a formula, and the options for it: in calc.c. Inputs are the operands from 1. */
void cli_calculate(kit_job *job, const char *formula);
extern const kit_group cli_explain_options;

#endif

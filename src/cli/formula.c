#include "cli/formula.h"

#include <string.h>

#include "cmdkit/options.h"
#include "cmdkit/table.h"
#include "cmdkit/text.h"
#include "frontend/frontend.h"

enum { MASK, SET };
static const kit_option options[] = {
    [MASK] = {"mask", "EXPR",
              "Keep the cells where this formula is true, such as a scene's `clear`. The rest are NoData.",
              .recorded = true},
    [SET] = {"set", "NAME=VALUE",
             "Define a name as a number or a formula. It may be an index's constant (L, SAVI.L) or `clear`.",
             .repeats = true, .recorded = true},
    {0},
};
const kit_group cli_formula_options = {"Formula", options};

bool cli_read_formula_file(kit_job *job)
{
    if (job->operand_count == 0 || job->operands[0][0] != '@')
        return true;
    const char *path = job->operands[0] + 1;
    if (!*path)
        return kit_wrong(job, "@ needs the name of a file that holds the formula, as in @ndvi.txt");
    /* UTF-16 takes twice the bytes. */
    const char *text = kit_read_text(job, path, 2 * TA_MAX_EXPR_LENGTH + 2);
    if (!text)
        return false;
    char *formula = kit_alloc(job, strlen(text) + 1, 1), *end = formula;
    for (; *text; text++)
        if (text[0] != '\r' || text[1] != '\n')
            *end++ = (char)(*text == '\r' ? '\n' : *text);
    while (end > formula && strchr(" \t\n", end[-1]))
        *--end = '\0';
    job->operands[0] = formula;
    return *formula || kit_wrong(job, "%s is empty, and should hold the formula", path);
}

const char *cli_wanted_mask(const kit_job *job)
{
    return kit_value(job, &options[MASK]);
}

const ta_expr_definition *cli_settings(kit_job *job, int *count)
{
    ta_expr_definition *settings = kit_alloc(job, (size_t)job->argument_count, sizeof *settings);
    *count = 0;
    const char *value;
    for (int position = 0; (value = kit_next(job, &options[SET], &position));) {
        const char *name = kit_take_until(job, &value, '=');
        if (!name || !*name || !*value)
            kit_wrong(job, "--set takes NAME=VALUE, such as L=0.25");
        else if (kit_value_for(job, &options[SET], name) != value)
            kit_wrong(job, "--set is given twice for %s", name);
        else
            settings[(*count)++] = (ta_expr_definition){name, value};
    }
    return settings;
}

static void drop_setting(kit_job *job, const char *name)
{
    const int count = job->argument_count;
    job->argument_count = 0;
    for (int i = 0; i < count; i++) {
        const kit_argument given = job->arguments[i];
        const char *value = given.value;
        if (given.option != &options[SET] || strcmp(kit_take_until(job, &value, '='), name) != 0)
            job->arguments[job->argument_count++] = given;
    }
}

void cli_review_formula(kit_job *job, const ta_expr *expr, const ta_inputs *inputs)
{
    const ta_expr_definition *definition;
    for (int i = 0; job->is_trial && (definition = ta_inputs_definition(inputs, i)); i++)
        if (!ta_expr_uses_definition(expr, i) && kit_value_for(job, &options[SET], definition->name))
            drop_setting(job, definition->name);
    int count;
    const ta_expr_definition *settings = cli_settings(job, &count);
    if (kit_ok(job))
        ta_inputs_review(inputs, expr, settings, count, cli_wanted_mask(job));
}

const ta_expr *cli_compile(kit_job *job, const char *text, cli_inputs *inputs)
{
    int count;
    const ta_expr_definition *settings = cli_settings(job, &count);
    for (int i = 0; i < count; i++)
        ta_inputs_define(inputs->set, settings[i].name, settings[i].formula);
    if (!kit_ok(job))
        return NULL;
    const ta_expr *expr = ta_inputs_compile(inputs->set, text, cli_wanted_mask(job));
    if (expr)
        cli_review_formula(job, expr, inputs->set);
    if (!kit_ok(job))
        return NULL;
    for (int i = 0; i < inputs->count; i++)
        if (ta_inputs_is_unused(inputs->set, expr, i))
            inputs->items[i].layer = NULL;
    return expr;
}

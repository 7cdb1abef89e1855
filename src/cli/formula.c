#include "cli/formula.h"

#include <string.h>

#include "cmdkit/options.h"
#include "cmdkit/text.h"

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

static void warn(const char *text, void *job)
{
    kit_notice(job, "warning: %s", text);
}

static void release_expr(void *expr)
{
    ta_expr_release(expr);
}

static void add_settings(kit_job *job, cli_inputs *inputs)
{
    const char *value;
    for (int position = 0; (value = kit_next(job, &options[SET], &position));) {
        const char *name = kit_take_until(job, &value, '=');
        if (!name || !*name || !*value)
            kit_wrong(job, "--set takes NAME=VALUE, such as L=0.25");
        else if (kit_value_for(job, &options[SET], name) != value)
            kit_wrong(job, "--set is given twice for %s", name);
        else
            cli_define(job, inputs, name, value);
    }
}

static void refuse_idle_settings(kit_job *job, const ta_expr *expr, const cli_inputs *inputs)
{
    for (int i = 0; i < inputs->definition_count; i++) {
        const ta_expr_definition *definition = &inputs->definitions[i];
        const bool is_setting = definition->formula == kit_value_for(job, &options[SET], definition->name);
        if (is_setting && !ta_expr_uses_definition(expr, i))
            kit_wrong(job,
                      "--set %s has no effect: nothing here uses that name. `tilealg index --list` shows the "
                      "indices' constants",
                      definition->name);
    }
}

static void drop_unused(kit_job *job, const ta_expr *expr, cli_inputs *inputs)
{
    bool uses_any = false;
    for (int i = 0; i < inputs->count; i++)
        uses_any |= ta_expr_uses_input(expr, i);
    const char *mask = NULL;
    /* With none in use, they are there for their grid. */
    for (int i = 0; i < inputs->count && uses_any; i++) {
        cli_input *input = &inputs->items[i];
        if (ta_expr_uses_input(expr, i))
            continue;
        const char *dot = strrchr(input->name, '.');
        if (input->file)
            kit_notice(job, "%s is not used, and has no effect on the grid or on NoData", input->name);
        else if (ta_layer_band(input->layer, 0)->quality && !kit_given(job, &options[MASK]))
            mask =
                kit_join(job, mask, " && ",
                         kit_format(job, "%.*sclear", dot ? (int)(dot + 1 - input->name) : 0, input->name));
        input->layer = NULL;
    }
    if (mask)
        kit_notice(job, "clouds are not masked: for that, add --mask %s",
                   strchr(mask, ' ') ? kit_format(job, "'%s'", mask) : mask);
}

const ta_expr *cli_compile(kit_job *job, const char *text, cli_inputs *inputs)
{
    return cli_compile_scored(job, text, NULL, inputs);
}

const ta_expr *cli_compile_scored(kit_job *job, const char *text, const char *score, cli_inputs *inputs)
{
    add_settings(job, inputs);
    if (!kit_ok(job))
        return NULL;
    ta_expr_input *names = kit_alloc(job, (size_t)inputs->count, sizeof *names);
    for (int i = 0; i < inputs->count; i++)
        names[i] = ta_layer_as_input(inputs->items[i].layer, inputs->items[i].name);
    const ta_expr_options wanted = {sizeof wanted,
                                    inputs->definitions,
                                    inputs->definition_count,
                                    kit_value(job, &options[MASK]),
                                    warn,
                                    job,
                                    score};
    ta_expr *expr;
    ta_error err;
    if (!kit_accept_call(job, ta_expr_compile(text, names, inputs->count, &wanted, &expr, &err), &err))
        return NULL;
    kit_own(job, expr, release_expr);
    refuse_idle_settings(job, expr, inputs);
    if (!kit_ok(job))
        return NULL;
    drop_unused(job, expr, inputs);
    return expr;
}

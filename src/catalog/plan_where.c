/* Choosing scenes by their numbers: a formula over a tile with a cell for each scene. */
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "catalog/arrays.h"
#include "catalog/mentions.h"
#include "catalog/plan.h"
#include "expr/expr.h"
#include "layer/date.h"

typedef struct {
    ta_scene_plan *plan;
    ta_expr_input *names;
    int count;
} columns;

/* A table's headings may be in any letter case, so a name is spelt as the formula has it. */
static void add_name(columns *c, const char *name, bool even_if_unused)
{
    const char *spelt = ta_find_word(c->plan->options.where, name);
    if ((!spelt && !even_if_unused) || c->count == TA_MAX_EXPR_INPUTS)
        return;
    for (int i = 0; i < c->count; i++)
        if (ta_same_word(c->names[i].name, name))
            return;
    char *copy = ta_flow_copy_text(c->plan->flow, name);
    if (copy && spelt)
        memcpy(copy, spelt, strlen(name));
    ta_flow_append(c->plan->flow, &c->names, &c->count, &(ta_expr_input){.name = copy}, sizeof *c->names);
}

/* The first scene's unused ones are there for the message about a mistake. */
static void find_names(columns *c)
{
    for (int i = -1; i < c->plan->count; i++) {
        const ta_listed_scene *scene = i < 0 ? &c->plan->shared : &c->plan->scenes[i].whole;
        for (int k = 0; k < scene->number_count; k++)
            add_name(c, scene->numbers[k].name, i <= 0);
    }
    for (size_t i = 0; i < TA_TIME_PARTS; i++)
        add_name(c, ta_time_names[i], true);
}

static double number_of(const ta_scene_plan *plan, const ta_listed_scene *scene, const char *name)
{
    for (int k = scene->number_count - 1; k >= 0; k--)
        if (ta_same_word(scene->numbers[k].name, name))
            return scene->numbers[k].value;
    for (int k = plan->shared.number_count - 1; k >= 0; k--)
        if (ta_same_word(plan->shared.numbers[k].name, name))
            return plan->shared.numbers[k].value;
    double parts[TA_TIME_PARTS];
    ta_time_parts(ta_days_at(scene->entry.date, scene->entry.has_time ? floor(scene->entry.time) : 0), parts);
    for (size_t i = 0; i < TA_TIME_PARTS; i++)
        if (ta_same_word(ta_time_names[i], name))
            return parts[i];
    return NAN;
}

static ta_status make_column(const ta_scene_plan *plan, const char *name, ta_tile **out, ta_error *err)
{
    TA_TRY(ta_tile_new(plan->count, 1, 1, ta_cell_type_of(TA_FLOAT64), out, err));
    for (int i = 0; i < plan->count; i++)
        TA_TRY(ta_tile_set_double(*out, 0, i, 0, number_of(plan, &plan->scenes[i].whole, name), err));
    return TA_OK;
}

/* `tiles` has room for the columns and the result, which the caller releases. */
static ta_status evaluate(const columns *c, const ta_expr *expr, ta_tile **tiles, double *truths,
                          ta_error *err)
{
    if (ta_expr_band_count(expr) != 1)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "`where` takes one condition: join several with && or ||");
    for (int i = 0; i < c->count; i++)
        if (i == 0 || ta_expr_uses_input(expr, i))
            TA_TRY(make_column(c->plan, c->names[i].name, &tiles[i], err));
    TA_TRY(ta_expr_run(expr, tiles, ta_cell_type_of(TA_FLOAT64), NULL, &tiles[c->count], err));
    return ta_tile_read(tiles[c->count], 0, truths, err);
}

static void warn(const char *text, void *flow)
{
    ta_flow_warn(flow, "%s", text);
}

static bool find_truths(ta_scene_plan *plan, double *truths)
{
    ta_flow *flow = plan->flow;
    columns c = {.plan = plan};
    find_names(&c);
    ta_tile **tiles = ta_flow_alloc(flow, (size_t)c.count + 1, sizeof(ta_tile *));
    if (!ta_flow_ok(flow))
        return false;
    ta_expr *expr;
    ta_error err;
    const ta_status status =
        ta_expr_compile(plan->options.where, c.names, c.count,
                        TA_OPTIONS(ta_expr_options, .notice = warn, .user = flow), &expr, &err);
    if (status != TA_OK)
        return ta_flow_fail(flow, status == TA_ERR_MEMORY ? status : TA_ERR_ARGUMENT,
                            "%s\nThat is in `where`, which takes a scene's numbers and not its cells.",
                            err.message);
    ta_flow_accept(flow, evaluate(&c, expr, tiles, truths, &err), &err);
    for (int i = 0; i <= c.count; i++)
        ta_tile_release(tiles[i]);
    ta_expr_release(expr);
    return ta_flow_ok(flow);
}

void ta_keep_where(ta_scene_plan *plan)
{
    double *truths = ta_flow_alloc(plan->flow, (size_t)plan->count, sizeof *truths);
    if (!truths || !find_truths(plan, truths))
        return;
    int kept = 0, unknown = 0;
    for (int i = 0; i < plan->count; i++) {
        unknown += isnan(truths[i]) != 0;
        if (!isnan(truths[i]) && truths[i] != 0)
            plan->scenes[kept++] = plan->scenes[i];
    }
    if (unknown > 0)
        ta_flow_notice(plan->flow, "%d of %d scenes lack a number that `where` needs, and are left out",
                       unknown, plan->count);
    plan->unwanted = plan->count - kept;
    plan->count = kept;
}

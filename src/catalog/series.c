/* From a plan to a series: opening its scenes, and putting them in order. */
#include "catalog/series.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "catalog/arrays.h"
#include "catalog/axes.h"
#include "catalog/doubts.h"
#include "catalog/formulas.h"
#include "catalog/plan.h"
#include "catalog/source.h"
#include "layer/grid.h"
#include "layer/layer.h"
#include "raster/network.h"
#include "tile/tile.h"

/* The scenes whose URLs are being opened beyond the one in hand. Each holds its first bytes meanwhile. */
enum { SCENES_AHEAD = 256 };

typedef struct {
    const ta_scene_plan *plan;
    ta_flow *flow;
    ta_inputs *shared;
    ta_formulas formulas;
    ta_doubts doubts;
    ta_series *series;
    int skipped, out_of_dates;
} compilation;

/* Opening one scene */

static ta_date add_folder(const compilation *c, ta_inputs *inputs, const ta_scene_entry *entry)
{
    ta_scene_options wanted = {sizeof wanted,
                               c->plan->presets.sensor ? c->plan->presets.sensor : entry->sensor,
                               .has_offset = c->plan->presets.has_offset, .offset = c->plan->presets.offset};
    /* With one of Sentinel-2's two offsets known, the preset has nothing to assume. */
    const ta_rescaling given = entry->rescaling;
    if (!wanted.has_offset && given.has_offset && (given.offset == 0 || given.offset == -0.1)) {
        wanted.has_offset = true;
        wanted.offset = given.offset;
    }
    const ta_scene *found = ta_inputs_add_folder(inputs, entry->folder, &wanted);
    ta_inputs_rescale_folders(inputs, given);
    const bool knows_better = found && found->date.year && (!entry->date.year || entry->date_is_guess);
    return knows_better ? found->date : entry->date;
}

/* Its own rasters, in the list's flow or a scope of it. NULL on failure. */
static ta_inputs *open_rasters(const compilation *c, ta_flow *flow, const ta_listed_scene *scene,
                               ta_date *date)
{
    ta_inputs *inputs = ta_inputs_new_like(flow, c->shared);
    *date = inputs && scene->entry.folder ? add_folder(c, inputs, &scene->entry) : scene->entry.date;
    for (int k = 0; k < scene->asset_count; k++) {
        const ta_asset asset = ta_asset_to_open(c->plan, &scene->entry, &scene->assets[k]);
        ta_inputs_add(inputs, &asset);
    }
    for (int k = 0; inputs && ta_flow_ok(flow) && k < inputs->count; k++) {
        ta_named_input *input = &inputs->items[k].input;
        if (input->file && input->file->band_count > 1)
            input->layer = ta_without_date_in_name(input->layer, *date);
    }
    for (int k = 0; inputs && k < inputs->count && !date->year; k++)
        *date = inputs->items[k].input.date;
    return ta_flow_ok(flow) ? inputs : NULL;
}

/* Whether the flow has failed by the scene's own fault. If so, tells the caller. */
static bool report_unreadable(const compilation *c, const ta_flow *flow, const ta_listed_scene *scene)
{
    ta_error err;
    const ta_status status = ta_flow_check(flow, &err);
    if (status == TA_OK || status == TA_ERR_ARGUMENT || status == TA_ERR_MEMORY || status == TA_ERR_CANCELLED)
        return false;
    if (c->plan->options.unreadable)
        c->plan->options.unreadable(ta_listed_scene_label(scene).text, err.message, c->plan->options.user);
    return true;
}

static bool is_unreadable(const compilation *c, const ta_listed_scene *scene)
{
    ta_flow *trial;
    ta_error err;
    if (!ta_flow_accept(c->flow, ta_flow_new_scope(c->flow, NULL, &trial, &err), &err))
        return false;
    open_rasters(c, trial, scene, &(ta_date){0});
    const bool unreadable = report_unreadable(c, trial, scene);
    if (!unreadable)
        ta_flow_accept(c->flow, ta_flow_check(trial, &err), &err);
    ta_flow_free(trial);
    return unreadable;
}

static void define_names(ta_inputs *inputs, const ta_listed_scene *scene, const char *label)
{
    for (int k = 0; k < scene->definition_count; k++)
        ta_inputs_define(inputs, scene->definitions[k].name, scene->definitions[k].formula);
    for (int k = 0; k < scene->number_count; k++) {
        const ta_scene_number *number = &scene->numbers[k];
        for (int i = 0; i < inputs->definition_count; i++)
            if (strcmp(inputs->definitions[i].name, number->name) == 0)
                ta_flow_fail(inputs->flow, TA_ERR_ARGUMENT,
                             "%s is both a column of numbers and a name that %s defines: rename the column",
                             number->name, label);
        ta_inputs_define(inputs, number->name, ta_double_text(number->value).text);
    }
}

static bool has_name(const ta_inputs *inputs, const char *name)
{
    bool has = false;
    for (int i = 0; i < inputs->count; i++)
        has |= strcmp(inputs->items[i].input.name, name) == 0;
    for (int i = 0; i < inputs->definition_count; i++)
        has |= strcmp(inputs->definitions[i].name, name) == 0;
    return has;
}

static void add_names(const compilation *c, ta_inputs *inputs, const ta_listed_scene *scene)
{
    const ta_scene_plan *plan = c->plan;
    const ta_url_text label = ta_listed_scene_label(scene);
    define_names(inputs, &plan->shared, label.text);
    define_names(inputs, scene, label.text);
    for (int k = 0; k < c->shared->count; k++)
        ta_inputs_put(inputs, c->shared->items[k]);
    for (int k = 0; k < plan->number_count; k++)
        if (!has_name(inputs, plan->numbers[k]))
            ta_inputs_define(inputs, plan->numbers[k], "nodata");
    for (int k = 0; k < plan->options.definition_count; k++)
        ta_inputs_define(inputs, plan->options.definitions[k].name, plan->options.definitions[k].formula);
    ta_inputs_check_overrides(inputs);
}

/* NULL if the scene is left out, and on failure. */
static ta_inputs *open_scene(compilation *c, const ta_listed_scene *scene, ta_date *date)
{
    if (c->plan->options.skip_unreadable && is_unreadable(c, scene)) {
        c->skipped++;
        return NULL;
    }
    ta_inputs *inputs = open_rasters(c, c->flow, scene, date);
    if (!inputs) {
        report_unreadable(c, c->flow, scene);
        return NULL;
    }
    if (!ta_is_in_dates(c->flow, c->plan, scene, *date)) {
        c->out_of_dates++;
        return NULL;
    }
    add_names(c, inputs, scene);
    return ta_flow_ok(c->flow) ? inputs : NULL;
}

/* A formula may reach a user's own file by the name of a band, which only the file can tell. */
static bool may_name_bands(const ta_chosen_scene *scene)
{
    bool are_own = true;
    for (int k = 0; k < scene->whole.asset_count; k++)
        are_own &= !scene->whole.assets[k].is_declared;
    return are_own && scene->needed.asset_count < scene->whole.asset_count;
}

static void refuse_formula(compilation *c, const ta_inputs *inputs, const ta_listed_scene *whole,
                           ta_status status, ta_error *err)
{
    const char **others = NULL;
    int count = 0;
    for (int k = 0; k < whole->asset_count; k++)
        if (!has_name(inputs, whole->assets[k].name))
            ta_flow_append(c->flow, &others, &count, &whole->assets[k].name, sizeof *others);
    if (status == TA_ERR_ARGUMENT)
        ta_explain_mistake(&c->formulas, inputs, others, count, err);
    if (c->series->count == 0)
        ta_flow_fail(c->flow, status, "%s", err->message);
    ta_flow_fail(c->flow, status, "%s\nThat is in the scene of %s.", err->message,
                 ta_listed_scene_label(whole).text);
}

static void take_scene(compilation *c, const ta_chosen_scene *chosen)
{
    ta_date date;
    ta_inputs *inputs = open_scene(c, &chosen->needed, &date);
    if (!inputs)
        return;
    const ta_expr *expr;
    ta_error err;
    const ta_status status = ta_formula_for(&c->formulas, inputs, &expr, &err);
    if (status == TA_ERR_ARGUMENT && may_name_bands(chosen)) {
        ta_chosen_scene with_all = *chosen;
        with_all.needed.assets = chosen->whole.assets;
        with_all.needed.asset_count = chosen->whole.asset_count;
        take_scene(c, &with_all);
        return;
    }
    if (status != TA_OK) {
        refuse_formula(c, inputs, &chosen->whole, status, &err);
        return;
    }
    ta_layer **layers = ta_flow_alloc(c->flow, (size_t)inputs->count, sizeof(ta_layer *));
    for (int k = 0; layers && k < inputs->count; k++)
        layers[k] = inputs->items[k].input.layer;
    ta_gather_doubts(&c->doubts, inputs, expr);
    if (c->plan->windows && layers)
        ta_check_listed_place(c->flow, c->plan, chosen, layers);
    const int position = c->series->count++;
    c->series->scenes[position] = (ta_opened_scene){{chosen->planned.listed, date, inputs, .expr = expr},
                                                    ta_moment_of(&chosen->whole.entry, date, position),
                                                    layers};
}

/* All of them */

static void open_ahead(ta_flow *flow, const ta_listed_scene *scene)
{
    for (int k = 0; k < scene->asset_count; k++) {
        char *url =
            ta_is_url(scene->assets[k].source) ? ta_flow_copy_text(flow, scene->assets[k].source) : NULL;
        if (url) {
            ta_cut_selectors(url);
            ta_raster_open_ahead(flow, url);
        }
    }
}

static void take_scenes(compilation *c, const ta_chosen_scene *const *scenes, int count)
{
    const ta_listed_scene *shared = &c->plan->shared;
    open_ahead(c->flow, shared);
    for (int i = 0; i < count && i < SCENES_AHEAD; i++)
        open_ahead(c->flow, &scenes[i]->needed);
    c->shared = ta_inputs_new_like(c->flow, c->plan->no_inputs);
    for (int k = 0; k < shared->asset_count; k++)
        ta_inputs_add(c->shared, &shared->assets[k]);
    ta_error err;
    for (int i = 0; i < count && ta_flow_ok(c->flow); i++) {
        if (i + SCENES_AHEAD < count)
            open_ahead(c->flow, &scenes[i + SCENES_AHEAD]->needed);
        if (ta_flow_cancelled(c->flow))
            ta_flow_accept(c->flow, ta_fail_cancelled(&err), &err);
        else
            take_scene(c, scenes[i]);
    }
}

static void tell_of_scenes(const ta_series *series)
{
    const int count = series->count, passes = series->scenes[count - 1].scene.merged + 1;
    int undated = 0, first = INT32_MAX, last = INT32_MIN;
    for (int i = 0; i < count; i++) {
        const ta_date date = series->scenes[i].scene.date;
        undated += !date.year;
        first = TA_MIN_OF(first, ta_date_to_days(date));
        last = TA_MAX_OF(last, ta_date_to_days(date));
    }
    char scenes[64];
    if (passes < count)
        ta_format(scenes, sizeof scenes, "%d scenes in %d pass%s", count, passes, passes == 1 ? "" : "es");
    else
        ta_format(scenes, sizeof scenes, "%d scene%s", count, count == 1 ? "" : "s");
    if (undated > 0) {
        ta_flow_notice(series->flow, "%s in the order given; %d of them with no date", scenes, undated);
        return;
    }
    const ta_name from = ta_date_text(ta_date_from_days(first)), to = ta_date_text(ta_date_from_days(last));
    if (first == last)
        ta_flow_notice(series->flow, "%s of %s", scenes, from.text);
    else
        ta_flow_notice(series->flow, "%s, from %s to %s", scenes, from.text, to.text);
}

static int by_moment(const void *a, const void *b)
{
    return ta_compare_moments(a, b);
}

static bool put_in_order(ta_series *series, bool keep_order)
{
    const size_t count = (size_t)series->count;
    ta_moment *moments = ta_flow_alloc(series->flow, count, sizeof *moments);
    ta_opened_scene *ordered = ta_flow_alloc(series->flow, count, sizeof *ordered);
    if (!moments || !ordered)
        return false;
    for (size_t i = 0; i < count; i++)
        moments[i] = series->scenes[i].moment;
    ta_order_moments(series->flow, moments, series->count, keep_order);
    for (size_t i = 0; i < count; i++) {
        ordered[i] = series->scenes[moments[i].position];
        ordered[i].moment = moments[i];
        ordered[i].scene.date = moments[i].date;
        ordered[i].scene.merged = moments[i].merged;
        ordered[i].scene.second = moments[i].second;
        moments[i].position = (int)i;
    }
    qsort(moments, count, sizeof *moments, by_moment);
    for (size_t i = 1; i < count; i++)
        ordered[moments[i].position].scene.by_day =
            ordered[moments[i - 1].position].scene.by_day + (by_moment(&moments[i - 1], &moments[i]) != 0);
    series->scenes = ordered;
    return true;
}

/* By the files' own grids, whatever the list said of them. */
static void let_scenes_meet(const ta_scene_plan *plan, ta_series *series)
{
    const ta_grid **grids = NULL;
    int count = 0;
    for (int i = 0; plan->is_catalogued && i < series->count; i++) {
        const ta_opened_scene *opened = &series->scenes[i];
        for (int k = 0; k < opened->scene.inputs->count - plan->shared.asset_count; k++) {
            const ta_grid *grid = ta_layer_grid(opened->layers[k]);
            if (k == 0 || ta_expr_uses_input(opened->scene.expr, k))
                ta_flow_append(series->flow, &grids, &count, &grid, sizeof(ta_grid *));
        }
    }
    const ta_crs *asked = series->grid.crs;
    ta_let_grids_meet(series->flow, plan, grids, count, &series->grid);
    series->chose_crs = series->grid.crs != asked;
}

static bool touches_any(const ta_scene_plan *plan, int scene, const ta_window *windows, size_t count)
{
    for (size_t i = 0; plan->windows && i < count; i++)
        if (!ta_window_is_empty(ta_window_intersect(plan->windows[scene], windows[i])))
            return true;
    return !plan->windows;
}

/* Of the scenes that touch the windows, if the plan has a grid, and of `also`, which may be -1. */
static const ta_series *compile(const ta_scene_plan *plan, ta_flow *flow, const ta_window *windows,
                                size_t window_count, int also, const ta_grid_options *grid)
{
    if (!plan->formula)
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "the formula is missing");
    const ta_chosen_scene **scenes = NULL;
    int count = 0;
    for (int i = 0; i < plan->count; i++)
        if (i == also || touches_any(plan, i, windows, window_count))
            ta_flow_append(flow, &scenes, &count, &(const ta_chosen_scene *){&plan->scenes[i]},
                           sizeof(ta_chosen_scene *));
    ta_series *series = ta_flow_alloc(flow, 1, sizeof *series);
    if (!ta_flow_ok(flow))
        return NULL;
    *series = (ta_series){flow, ta_flow_alloc(flow, (size_t)count, sizeof *series->scenes), .grid = *grid,
                          .has_score = plan->options.score != NULL};
    compilation c = {
        plan, flow,
        .formulas = {.text = plan->formula, .mask = plan->options.mask, .score = plan->options.score},
        .series = series};
    take_scenes(&c, scenes, count);
    if (series->count == 0)
        return ta_refuse_no_scenes(flow, plan, c.skipped, c.out_of_dates);
    ta_warn_of_doubts(flow, &c.doubts);
    if (!ta_flow_ok(flow) || !put_in_order(series, plan->options.keep_order))
        return NULL;
    tell_of_scenes(series);
    let_scenes_meet(plan, series);
    return ta_flow_ok(flow) ? series : NULL;
}

const ta_series *ta_scene_list_compile(const ta_scene_list *list, const char *formula,
                                       const ta_series_options *options)
{
    const ta_scene_plan *plan = ta_choose_scenes(list, formula, options);
    return plan ? compile(plan, plan->flow, NULL, 0, -1, &plan->grid_options) : NULL;
}

/* Those that make a window of the plan's grid the grid. */
static ta_grid_options options_for(const ta_scene_plan *plan, ta_flow *flow, ta_window window)
{
    const ta_grid part = ta_grid_of_window(plan->grid, window);
    const double *t = part.transform;
    ta_grid_options grid = {sizeof grid, .resampling = plan->grid_options.resampling,
                            .from_overviews = plan->grid_options.from_overviews,
                            .clip = plan->grid_options.clip};
    if (plan->grid_options.extent == TA_EXTENT_UNION) {
        /* It also says where a scene ends, and doesn't go with `like`. */
        grid.extent = TA_EXTENT_UNION;
        grid.crs = part.crs;
        grid.x_resolution = t[1];
        grid.y_resolution = -t[5];
    } else {
        grid.like = ta_copy_grid(flow, &part);
    }
    if (!grid.like || grid.clip)
        grid.bounds = (ta_bounds){t[0], t[3] + part.rows * t[5], t[0] + part.cols * t[1], t[3]};
    return grid;
}

const ta_series *ta_scene_plan_compile(const ta_scene_plan *plan, ta_flow *flow, ta_window window)
{
    if (!plan || !ta_flow_ok(flow))
        return NULL;
    if (!plan->grid || !ta_flow_is_within(flow, plan->flow) || ta_window_is_empty(window))
        return ta_flow_fail(
            flow, TA_ERR_ARGUMENT,
            "ta_scene_plan_compile needs a plan with a grid, its flow or a scope of that, and a window");
    const ta_grid_options grid = options_for(plan, flow, window);
    return compile(plan, flow, &window, 1, -1, &grid);
}

const ta_series *ta_compile_scenes_under(const ta_scene_plan *plan, ta_flow *flow, const ta_window *windows,
                                         size_t count, int also)
{
    const ta_grid_options grid = options_for(plan, flow, ta_grid_window(plan->grid));
    return compile(plan, flow, windows, count, also, &grid);
}

int ta_series_count(const ta_series *series)
{
    return series ? series->count : 0;
}

const ta_series_scene *ta_series_at(const ta_series *series, int position)
{
    return position >= 0 && position < ta_series_count(series) ? &series->scenes[position].scene : NULL;
}

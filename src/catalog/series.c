/* From a list to a series: choosing its scenes, opening them, and putting them in order. */
#include "catalog/series.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "catalog/doubts.h"
#include "catalog/formulas.h"
#include "catalog/list.h"

typedef struct {
    const ta_scene_list *list;
    ta_series_options options;
    ta_scene_options folders;
    ta_inputs *shared;
    ta_formulas formulas;
    ta_doubts doubts;
    ta_series *series;
    int skipped;
} compilation;

/* Opening one scene */

static ta_date add_folder(const compilation *c, ta_inputs *inputs, const ta_scene_entry *entry)
{
    ta_scene_options wanted = {sizeof wanted, c->folders.sensor ? c->folders.sensor : entry->sensor,
                               .has_offset = c->folders.has_offset, .offset = c->folders.offset};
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
    for (int k = 0; k < scene->asset_count; k++)
        ta_inputs_add(inputs, &scene->assets[k]);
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
    if (c->options.unreadable)
        c->options.unreadable(ta_listed_scene_label(scene), err.message, c->options.user);
    return true;
}

static bool is_unreadable(const compilation *c, const ta_listed_scene *scene)
{
    ta_flow *trial;
    ta_error err;
    if (!ta_flow_accept(c->list->flow, ta_flow_new_scope(c->list->flow, NULL, &trial, &err), &err))
        return false;
    open_rasters(c, trial, scene, &(ta_date){0});
    const bool unreadable = report_unreadable(c, trial, scene);
    if (!unreadable)
        ta_flow_accept(c->list->flow, ta_flow_check(trial, &err), &err);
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

static void add_names(const compilation *c, ta_inputs *inputs, const ta_listed_scene *scene)
{
    const char *label = ta_listed_scene_label(scene);
    define_names(inputs, &c->list->shared, label);
    define_names(inputs, scene, label);
    for (int k = 0; k < c->shared->count; k++)
        ta_inputs_put(inputs, c->shared->items[k]);
    for (int k = 0; k < c->options.definition_count; k++)
        ta_inputs_define(inputs, c->options.definitions[k].name, c->options.definitions[k].formula);
    ta_inputs_check_overrides(inputs);
}

static bool is_in_range(const compilation *c, const ta_listed_scene *scene, ta_date date)
{
    const ta_date first = c->options.first, last = c->options.last;
    if (!first.year && !last.year)
        return true;
    if (!date.year) {
        ta_flow_fail(c->list->flow, TA_ERR_MISMATCH,
                     "%s has no date in its name: list the scenes with their dates, as in a table",
                     ta_listed_scene_label(scene));
        return false;
    }
    const int day = ta_date_to_days(date);
    return (!first.year || day >= ta_date_to_days(first)) && (!last.year || day <= ta_date_to_days(last));
}

static const ta_expr *compile_for(compilation *c, const ta_inputs *inputs, const ta_listed_scene *scene)
{
    const ta_expr *expr = NULL;
    ta_error err;
    const ta_status status = ta_formula_for(&c->formulas, inputs, &expr, &err);
    if (status == TA_OK)
        return expr;
    if (c->series->count == 0)
        return ta_flow_fail(inputs->flow, status, "%s", err.message);
    return ta_flow_fail(inputs->flow, status, "%s\nThat is in the scene of %s.", err.message,
                        ta_listed_scene_label(scene));
}

static void take_scene(compilation *c, int listed)
{
    ta_flow *flow = c->list->flow;
    const ta_listed_scene *scene = &c->list->scenes[listed];
    if (!scene->entry.folder && scene->asset_count + c->shared->count == 0) {
        ta_flow_fail(flow, TA_ERR_ARGUMENT, "scene %d has neither a folder nor an asset", listed);
        return;
    }
    if (scene->entry.date.year && !is_in_range(c, scene, scene->entry.date))
        return;
    if (c->options.skip_unreadable && is_unreadable(c, scene)) {
        c->skipped++;
        return;
    }
    ta_date date;
    ta_inputs *inputs = open_rasters(c, flow, scene, &date);
    if (!inputs) {
        report_unreadable(c, flow, scene);
        return;
    }
    if (!is_in_range(c, scene, date))
        return;
    add_names(c, inputs, scene);
    const ta_expr *expr = ta_flow_ok(flow) ? compile_for(c, inputs, scene) : NULL;
    ta_layer **layers = expr ? ta_flow_alloc(flow, (size_t)inputs->count, sizeof(ta_layer *)) : NULL;
    if (!layers)
        return;
    for (int k = 0; k < inputs->count; k++)
        layers[k] = inputs->items[k].input.layer;
    ta_gather_doubts(&c->doubts, inputs, expr);
    c->series->scenes[c->series->count++] = (ta_opened_scene){
        {listed, date, inputs, expr}, scene->entry.has_time ? scene->entry.time : -1, layers};
}

/* All of them */

int ta_compare_moments(const ta_opened_scene *a, const ta_opened_scene *b)
{
    const int days = ta_date_to_days(a->scene.date) - ta_date_to_days(b->scene.date);
    return days ? days : (a->time > b->time) - (a->time < b->time);
}

static int compare_scenes(const void *a, const void *b)
{
    const ta_opened_scene *p = a, *q = b;
    const int order = ta_compare_moments(p, q);
    return order ? order : p->scene.listed - q->scene.listed;
}

static void put_in_order(ta_series *series, bool keep_order)
{
    const int count = series->count;
    const char *noun = count == 1 ? "scene" : "scenes";
    int undated = 0, first = INT32_MAX, last = INT32_MIN;
    for (int i = 0; i < count; i++) {
        const ta_date date = series->scenes[i].scene.date;
        undated += !date.year;
        first = TA_MIN_OF(first, ta_date_to_days(date));
        last = TA_MAX_OF(last, ta_date_to_days(date));
    }
    if (undated > 0) {
        ta_flow_notice(series->flow, "%d %s in the order given; %d of them with no date", count, noun,
                       undated);
        return;
    }
    if (!keep_order)
        qsort(series->scenes, (size_t)count, sizeof *series->scenes, compare_scenes);
    const ta_name from = ta_date_text(ta_date_from_days(first)), to = ta_date_text(ta_date_from_days(last));
    if (first == last)
        ta_flow_notice(series->flow, "%d %s of %s", count, noun, from.text);
    else
        ta_flow_notice(series->flow, "%d %s, from %s to %s", count, noun, from.text, to.text);
}

static ta_status read_options(compilation *c, const ta_series_options *given, ta_error *err)
{
    const ta_series_options *options = &c->options;
    TA_TRY(TA_READ_SIZED(ta_series_options, &c->options, given, err));
    TA_TRY(TA_READ_SIZED(ta_scene_options, &c->folders, options->folders, err));
    TA_TRY(TA_READ_SIZED(ta_grid_options, &c->series->grid, options->grid, err));
    c->series->grid.size = sizeof c->series->grid;
    if ((options->first.year && !ta_date_is_valid(options->first)) ||
        (options->last.year && !ta_date_is_valid(options->last)))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "the first or the last day of the scenes is not a date");
    if (options->definition_count < 0 || (options->definition_count > 0 && !options->definitions))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a formula's %d definitions are missing",
                       options->definition_count);
    if (c->list->count == 0)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "the list has no scenes");
    return TA_OK;
}

const ta_series *ta_scene_list_compile(const ta_scene_list *list, const char *formula,
                                       const ta_series_options *options)
{
    if (!list)
        return NULL;
    ta_flow *flow = list->flow;
    ta_series *series = ta_flow_ok(flow) ? ta_flow_alloc(flow, 1, sizeof *series) : NULL;
    compilation c = {.list = list, .series = series};
    ta_error err;
    if (!series || !ta_flow_accept(flow, read_options(&c, options, &err), &err))
        return NULL;
    series->flow = flow;
    series->scenes = ta_flow_alloc(flow, (size_t)list->count, sizeof *series->scenes);
    series->grid.like = ta_copy_grid(flow, series->grid.like);
    c.formulas = (ta_formulas){.text = formula, .mask = c.options.mask, .score = c.options.score};
    c.shared = ta_inputs_new(flow, c.options.inputs);
    for (int k = 0; k < list->shared.asset_count; k++)
        ta_inputs_add(c.shared, &list->shared.assets[k]);
    for (int i = 0; i < list->count && ta_flow_ok(flow); i++)
        if (ta_flow_cancelled(flow))
            ta_flow_accept(flow, ta_fail_cancelled(&err), &err);
        else
            take_scene(&c, i);
    if (series->count == 0)
        return ta_flow_fail(
            flow, TA_ERR_MISMATCH,
            "none of the %d scene%s is left: %d cannot be read, and %d are outside the dates asked for",
            list->count, list->count == 1 ? "" : "s", c.skipped, list->count - c.skipped);
    ta_warn_of_doubts(flow, &c.doubts);
    put_in_order(series, c.options.keep_order);
    return ta_flow_ok(flow) ? series : NULL;
}

int ta_series_count(const ta_series *series)
{
    return series ? series->count : 0;
}

const ta_series_scene *ta_series_at(const ta_series *series, int position)
{
    return position >= 0 && position < ta_series_count(series) ? &series->scenes[position].scene : NULL;
}

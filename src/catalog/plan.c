/* Choosing a list's scenes, and what of each must be opened. */
#include "catalog/plan.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/text.h"
#include "catalog/arrays.h"
#include "catalog/mentions.h"
#include "catalog/order.h"
#include "catalog/steps.h"
#include "tile/tile.h"

/* Options */

static ta_status read_options(ta_scene_plan *plan, const ta_series_options *given, ta_error *err)
{
    const ta_series_options *options = &plan->options;
    TA_TRY(TA_READ_SIZED(ta_series_options, &plan->options, given, err));
    TA_TRY(TA_READ_SIZED(ta_scene_options, &plan->presets, options->presets, err));
    TA_TRY(TA_READ_SIZED(ta_grid_options, &plan->grid_options, options->grid, err));
    plan->grid_options.size = sizeof plan->grid_options;
    if ((options->first.year && !ta_date_is_valid(options->first)) ||
        (options->last.year && !ta_date_is_valid(options->last)))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "the first or the last day of the scenes is not a date");
    if (options->definition_count < 0 || (options->definition_count > 0 && !options->definitions))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a formula's %d definitions are missing",
                       options->definition_count);
    if (plan->presets.has_offset && !(fabs(plan->presets.offset) <= 1))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "the offset is in reflectance, such as -0.1 or 0, not %s",
                       ta_double_text(plan->presets.offset).text);
    return plan->listed ? TA_OK : TA_FAIL(err, TA_ERR_ARGUMENT, "the list has no scenes");
}

static void copy_options(ta_scene_plan *plan)
{
    ta_flow *flow = plan->flow;
    ta_series_options *options = &plan->options;
    ta_inputs *settings = ta_inputs_new(flow, options->inputs);
    for (int k = 0; k < options->definition_count; k++)
        ta_inputs_define(settings, options->definitions[k].name, options->definitions[k].formula);
    plan->no_inputs = settings;
    options->definitions = settings ? settings->definitions : NULL;
    options->definition_count = settings ? settings->definition_count : 0;
    options->mask = ta_flow_copy_text(flow, options->mask);
    options->score = ta_flow_copy_text(flow, options->score);
    options->area = ta_copy_grid(flow, options->area);
    plan->formula = ta_flow_copy_text(flow, plan->formula);
    plan->presets.sensor = ta_flow_copy_text(flow, plan->presets.sensor);
    plan->grid_options.like = ta_copy_grid(flow, plan->grid_options.like);
    plan->grid_options.lattice = ta_copy_grid(flow, plan->grid_options.lattice);
}

static bool takes_offset(const ta_scene_entry *entry, const ta_asset *asset)
{
    return asset->is_declared && ta_same_word(entry->sensor, "sentinel2") && asset->rescaling.has_scale &&
           fabs(asset->rescaling.scale - 1e-4) < 1e-9;
}

ta_asset ta_asset_to_open(const ta_scene_plan *plan, const ta_scene_entry *entry, const ta_asset *asset)
{
    ta_asset opened = *asset;
    if (plan->presets.has_offset && takes_offset(entry, asset)) {
        opened.rescaling.has_offset = true;
        opened.rescaling.offset = plan->presets.offset;
    }
    return opened;
}

static void check_offset_applies(const ta_scene_plan *plan)
{
    bool applies = false;
    for (int i = 0; i < plan->count; i++) {
        const ta_listed_scene *scene = &plan->scenes[i].whole;
        applies |= scene->entry.folder != NULL;
        for (int k = 0; k < scene->asset_count; k++)
            applies |= takes_offset(&scene->entry, &scene->assets[k]);
    }
    if (!applies)
        ta_flow_warn(plan->flow,
                     "the offset option is for Sentinel-2's own numbers, and leaves these scenes as they "
                     "are: give --input-scale SCALE,OFFSET");
}

/* Dates */

bool ta_is_in_dates(ta_flow *flow, const ta_scene_plan *plan, const ta_listed_scene *scene, ta_date date)
{
    const ta_date first = plan->options.first, last = plan->options.last;
    if (!first.year && !last.year)
        return true;
    if (!date.year)
        return ta_flow_fail(flow, TA_ERR_MISMATCH,
                            "%s has no date in its name: list the scenes with their dates, as in a table",
                            ta_listed_scene_label(scene).text);
    const int day = ta_date_to_days(date);
    return (!first.year || day >= ta_date_to_days(first)) && (!last.year || day <= ta_date_to_days(last));
}

/* A scene with no date may get one from its files. */
static void keep_in_dates(ta_scene_plan *plan)
{
    const int count = plan->count;
    plan->count = 0;
    for (int i = 0; i < count && ta_flow_ok(plan->flow); i++) {
        const ta_listed_scene *scene = &plan->scenes[i].whole;
        if (!scene->entry.folder && scene->asset_count + plan->shared.asset_count == 0)
            ta_flow_fail(plan->flow, TA_ERR_ARGUMENT, "scene %d has neither a folder nor an asset", i);
        for (int k = 0; k < scene->asset_count; k++)
            plan->is_catalogued |= scene->assets[k].is_declared;
        if (scene->entry.date.year && !ta_is_in_dates(plan->flow, plan, scene, scene->entry.date))
            plan->out_of_dates++;
        else
            plan->scenes[plan->count++] = plan->scenes[i];
    }
}

void *ta_refuse_no_scenes(ta_flow *flow, const ta_scene_plan *plan, int unreadable, int out_of_dates)
{
    const struct {
        int count;
        const char *why;
    } causes[] = {{unreadable, "cannot be read"},
                  {plan->out_of_dates + out_of_dates, "outside the dates asked for"},
                  {plan->unwanted, "left out by `where`"},
                  {plan->out_of_area, "outside the area"}};
    char text[256] = "";
    for (size_t i = 0, used = 0; i < sizeof causes / sizeof *causes; i++, used = strlen(text))
        if (causes[i].count > 0)
            ta_format(text + used, sizeof text - used, "%s%d %s%s", used ? ", " : "", causes[i].count,
                      i == 0                 ? ""
                      : causes[i].count == 1 ? "is "
                                             : "are ",
                      causes[i].why);
    return ta_flow_fail(flow, TA_ERR_MISMATCH, "none of the %d scene%s is left: %s", plan->listed,
                        plan->listed == 1 ? "" : "s", *text ? text : "none is in the window");
}

/* What the formulas need */

static void note_number(ta_scene_plan *plan, const char *name)
{
    for (int i = 0; i < plan->number_count; i++)
        if (strcmp(plan->numbers[i], name) == 0)
            return;
    ta_flow_append(plan->flow, &plan->numbers, &plan->number_count, &name, sizeof name);
}

/* A user's own local file is always opened: its bands' names count too, and an unused one gets a notice. */
static bool is_needed(const ta_scene_plan *plan, const ta_listed_scene *so_far, const ta_asset *asset,
                      const ta_mentions *mentions)
{
    if (!asset->is_declared)
        return !ta_is_url(asset->source) || ta_is_mentioned(mentions, asset->name);
    return ta_is_mentioned(mentions, asset->name) && !ta_listed_scene_has(so_far, asset->name) &&
           !ta_listed_scene_has(&plan->shared, asset->name);
}

static void keep_needed(ta_scene_plan *plan, ta_chosen_scene *scene, const ta_mentions *mentions)
{
    const ta_listed_scene *whole = &scene->whole;
    ta_listed_scene part = {.entry = whole->entry};
    for (int k = 0; k < whole->number_count; k++)
        if (ta_is_mentioned(mentions, whole->numbers[k].name)) {
            ta_flow_append(plan->flow, &part.numbers, &part.number_count, &whole->numbers[k],
                           sizeof *part.numbers);
            note_number(plan, whole->numbers[k].name);
        }
    for (int k = 0; k < whole->asset_count; k++)
        if (is_needed(plan, &part, &whole->assets[k], mentions))
            ta_flow_append(plan->flow, &part.assets, &part.asset_count, &whole->assets[k],
                           sizeof *part.assets);
    /* Even a formula that reads none needs the scene's place. */
    if (part.asset_count == 0 && whole->asset_count > 0 && !whole->entry.folder) {
        part.assets = whole->assets;
        part.asset_count = 1;
    }
    part.definitions = whole->definitions;
    part.definition_count = whole->definition_count;
    scene->needed = part;
}

static void find_needs(ta_scene_plan *plan)
{
    const ta_series_options *options = &plan->options;
    const ta_input_options *inputs = &plan->no_inputs->options;
    ta_mentions mentions = {.flow = plan->flow};
    ta_mentions_add(&mentions, plan->formula);
    ta_mentions_add(&mentions, options->mask);
    ta_mentions_add(&mentions, options->score);
    for (int k = 0; k < options->definition_count; k++)
        ta_mentions_add(&mentions, options->definitions[k].formula);
    for (int k = 0; k < inputs->override_count; k++)
        ta_mentions_add(&mentions, inputs->overrides[k].name);
    const size_t common = mentions.count;
    for (int i = 0; i < plan->count && ta_flow_ok(plan->flow); i++) {
        mentions.count = common;
        ta_mentions_follow(&mentions, &plan->scenes[i].whole, &plan->shared, options);
        keep_needed(plan, &plan->scenes[i], &mentions);
    }
    free(mentions.texts);
}

/* The plan */

ta_scene_plan *ta_choose_scenes(const ta_scene_list *list, const char *formula,
                                const ta_series_options *options)
{
    ta_scene_plan *plan = list && ta_flow_ok(list->flow) ? ta_flow_alloc(list->flow, 1, sizeof *plan) : NULL;
    if (!plan)
        return NULL;
    ta_flow *flow = list->flow;
    *plan = (ta_scene_plan){flow, formula, .shared = list->shared, .listed = list->count};
    ta_error err;
    if (!ta_flow_accept(flow, read_options(plan, options, &err), &err))
        return NULL;
    copy_options(plan);
    ta_plan_steps(plan, list);
    keep_in_dates(plan);
    if (ta_flow_ok(flow))
        ta_add_cloud_of_products(plan);
    if (ta_flow_ok(flow) && plan->count > 0 && plan->options.where)
        ta_keep_where(plan);
    if (ta_flow_ok(flow) && formula)
        find_needs(plan);
    if (ta_flow_ok(flow))
        ta_keep_in_area(plan);
    if (plan->count == 0)
        return ta_refuse_no_scenes(flow, plan, 0, 0);
    if (ta_flow_ok(flow) && plan->is_catalogued && plan->presets.has_offset)
        check_offset_applies(plan);
    return ta_flow_ok(flow) ? plan : NULL;
}

static void put_in_order(ta_scene_plan *plan)
{
    ta_moment *moments = ta_flow_alloc(plan->flow, (size_t)plan->count, sizeof *moments);
    const ta_chosen_scene *listed =
        ta_flow_copy(plan->flow, plan->scenes, (size_t)plan->count, sizeof *listed);
    if (!moments || !listed)
        return;
    for (int i = 0; i < plan->count; i++)
        moments[i] = ta_moment_of(&listed[i].whole.entry, listed[i].whole.entry.date, i);
    ta_order_moments(plan->flow, moments, plan->count, plan->options.keep_order);
    for (int i = 0; i < plan->count; i++) {
        plan->scenes[i] = listed[moments[i].position];
        plan->scenes[i].planned.merged = moments[i].merged;
        plan->scenes[i].planned.date = moments[i].date;
    }
}

const ta_scene_plan *ta_scene_list_plan(const ta_scene_list *list, const char *formula,
                                        const ta_series_options *options)
{
    ta_scene_plan *plan = ta_choose_scenes(list, formula, options);
    if (!plan)
        return NULL;
    put_in_order(plan);
    if (formula && ta_flow_ok(plan->flow))
        ta_plan_grid(plan);
    return ta_flow_ok(plan->flow) ? plan : NULL;
}

int ta_scene_plan_count(const ta_scene_plan *plan)
{
    return plan ? plan->count : 0;
}

const ta_planned_scene *ta_scene_plan_at(const ta_scene_plan *plan, int position)
{
    return position >= 0 && position < ta_scene_plan_count(plan) ? &plan->scenes[position].planned : NULL;
}

const ta_grid *ta_scene_plan_grid(const ta_scene_plan *plan)
{
    return plan ? plan->grid : NULL;
}

int ta_scene_plan_next(const ta_scene_plan *plan, ta_window window, int position)
{
    const int count = ta_scene_plan_count(plan);
    for (position = position < 0 ? 0 : position; position < count; position++) {
        const ta_window *own = plan->windows ? &plan->windows[position] : NULL;
        if (!own || !ta_window_is_empty(ta_window_intersect(*own, window)))
            return position;
    }
    return count;
}

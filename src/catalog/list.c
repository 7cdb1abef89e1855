/* A list of scenes: adding to it, and reading it back. */
#include "catalog/list.h"

#include "base/error.h"
#include "base/text.h"
#include "catalog/arrays.h"
#include "catalog/inputs.h"
#include "layer/layer.h"

enum { SECONDS_OF_LONGEST_DAY = 86401 };

ta_scene_list *ta_scene_list_new(ta_flow *flow)
{
    return ta_flow_ok(flow) ? ta_flow_copy(flow, &(ta_scene_list){.flow = flow}, 1, sizeof(ta_scene_list))
                            : NULL;
}

const ta_grid *ta_copy_grid(ta_flow *flow, const ta_grid *grid)
{
    ta_grid copy;
    return grid && ta_flow_read_grid(flow, grid, &copy) ? ta_flow_copy(flow, &copy, 1, sizeof copy) : NULL;
}

static ta_status read_entry(const ta_scene_entry *given, ta_scene_entry *entry, ta_error *err)
{
    TA_TRY(TA_READ_SIZED(ta_scene_entry, entry, given, err));
    entry->size = sizeof *entry;
    const ta_date date = entry->date;
    if ((date.year || date.month || date.day) && !ta_date_is_valid(date))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "year %d, month %d, day %d is not a date", date.year, date.month,
                       date.day);
    if (entry->has_time && !(entry->time >= 0 && entry->time < SECONDS_OF_LONGEST_DAY))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "%s seconds from midnight is not a time of day",
                       ta_double_text(entry->time).text);
    const ta_bounds box = entry->footprint;
    if (!(box.y_min <= box.y_max && isfinite(box.x_min + box.x_max + box.y_min + box.y_max)))
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "a scene's footprint is not in the order west, south, east, north");
    return ta_check_rescaling(entry->rescaling, err);
}

void ta_scene_list_adopt(ta_scene_list *list, const ta_listed_scene *scene)
{
    if (list->count == TA_MAX_SCENES)
        ta_flow_fail(list->flow, TA_ERR_LIMIT, "there are more than the limit of %d scenes", TA_MAX_SCENES);
    ta_flow_append(list->flow, &list->scenes, &list->count, scene, sizeof *scene);
}

int ta_scene_list_add(ta_scene_list *list, const ta_scene_entry *entry)
{
    ta_listed_scene scene = {0};
    ta_error err;
    if (!list || !ta_flow_accept(list->flow, read_entry(entry, &scene.entry, &err), &err))
        return -1;
    ta_flow *flow = list->flow;
    scene.entry.folder = ta_flow_copy_text(flow, scene.entry.folder);
    scene.entry.sensor = ta_flow_copy_text(flow, scene.entry.sensor);
    scene.entry.pass = ta_flow_copy_text(flow, scene.entry.pass);
    scene.entry.id = ta_flow_copy_text(flow, scene.entry.id);
    scene.entry.grid = ta_copy_grid(flow, scene.entry.grid);
    ta_scene_list_adopt(list, &scene);
    return ta_flow_ok(flow) ? list->count - 1 : -1;
}

static const ta_listed_scene *scene_at(const ta_scene_list *list, int scene)
{
    if (list && scene == TA_EVERY_SCENE)
        return &list->shared;
    return list && scene >= 0 && scene < list->count ? &list->scenes[scene] : NULL;
}

static ta_listed_scene *scene_to_extend(ta_scene_list *list, int scene, const char *name)
{
    if (!list || !ta_flow_ok(list->flow))
        return NULL;
    if (!scene_at(list, scene))
        return ta_flow_fail(list->flow, TA_ERR_ARGUMENT,
                            "there is no scene %d in a list of %d, counted from 0", scene, list->count);
    if (!name || !*name)
        return ta_flow_fail(list->flow, TA_ERR_ARGUMENT,
                            "a scene's asset, number or definition needs a name");
    return scene == TA_EVERY_SCENE ? &list->shared : &list->scenes[scene];
}

void ta_scene_list_add_asset(ta_scene_list *list, int scene, const ta_asset *asset)
{
    ta_asset copy;
    ta_listed_scene *to =
        list && ta_copy_asset(list->flow, asset, &copy) ? scene_to_extend(list, scene, copy.name) : NULL;
    if (to)
        ta_flow_append(list->flow, &to->assets, &to->asset_count, &copy, sizeof copy);
}

void ta_scene_list_add_number(ta_scene_list *list, int scene, const char *name, double value)
{
    ta_listed_scene *to = scene_to_extend(list, scene, name);
    if (!to)
        return;
    const ta_scene_number number = {ta_flow_copy_text(list->flow, name), value};
    ta_flow_append(list->flow, &to->numbers, &to->number_count, &number, sizeof number);
}

void ta_scene_list_add_definition(ta_scene_list *list, int scene, const char *name, const char *formula)
{
    ta_listed_scene *to = scene_to_extend(list, scene, name);
    if (!to)
        return;
    if (!formula)
        ta_flow_fail(list->flow, TA_ERR_ARGUMENT, "the definition of %s needs a formula", name);
    const ta_expr_definition definition = {ta_flow_copy_text(list->flow, name),
                                           ta_flow_copy_text(list->flow, formula)};
    ta_flow_append(list->flow, &to->definitions, &to->definition_count, &definition, sizeof definition);
}

int ta_scene_list_count(const ta_scene_list *list)
{
    return list ? list->count : 0;
}

const ta_scene_entry *ta_scene_list_entry(const ta_scene_list *list, int scene)
{
    return scene >= 0 && scene < ta_scene_list_count(list) ? &list->scenes[scene].entry : NULL;
}

const ta_asset *ta_scene_list_asset(const ta_scene_list *list, int scene, int position)
{
    const ta_listed_scene *of = scene_at(list, scene);
    return of && position >= 0 && position < of->asset_count ? &of->assets[position] : NULL;
}

const ta_scene_number *ta_scene_list_number(const ta_scene_list *list, int scene, int position)
{
    const ta_listed_scene *of = scene_at(list, scene);
    return of && position >= 0 && position < of->number_count ? &of->numbers[position] : NULL;
}

const ta_expr_definition *ta_scene_list_definition(const ta_scene_list *list, int scene, int position)
{
    const ta_listed_scene *of = scene_at(list, scene);
    return of && position >= 0 && position < of->definition_count ? &of->definitions[position] : NULL;
}

ta_url_text ta_listed_scene_label(const ta_listed_scene *scene)
{
    return ta_url_shown(scene->entry.id          ? scene->entry.id
                        : scene->entry.folder    ? scene->entry.folder
                        : scene->asset_count > 0 ? scene->assets[0].source
                                                 : "no files");
}

bool ta_listed_scene_has(const ta_listed_scene *scene, const char *name)
{
    bool has = false;
    for (int k = 0; k < scene->asset_count; k++)
        has |= strcmp(scene->assets[k].name, name) == 0;
    for (int k = 0; k < scene->number_count; k++)
        has |= strcmp(scene->numbers[k].name, name) == 0;
    for (int k = 0; k < scene->definition_count; k++)
        has |= strcmp(scene->definitions[k].name, name) == 0;
    return has;
}

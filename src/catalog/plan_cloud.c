/* The number `cloud` of downloaded products, by which they are chosen and ranked as STAC's items are. */
#include <stdlib.h>

#include <tilealg/raster.h>

#include "base/text.h"
#include "catalog/arrays.h"
#include "catalog/mentions.h"
#include "catalog/plan.h"
#include "catalog/scene_listing.h"
#include "catalog/source.h"
#include "geotiff/header.h"

static const char cloud[] = "cloud";

/* Landsat writes -1 where it has none. */
static double percentage_at(const char *text)
{
    char *end = NULL;
    const double value = text ? ta_strtod(text, &end) : NAN;
    return end != text && value >= 0 && value <= 100 ? value : NAN;
}

/* The same key serves Landsat's MTL file as text, JSON and XML. */
static double stated_in(ta_flow *flow, const char *path, const char *key)
{
    char *text = NULL;
    size_t length = 0;
    ta_error ignored;
    const char *at =
        ta_load_text(flow, path, &text, &length, &ignored) == TA_OK ? ta_find_word(text, key) : NULL;
    if (at)
        at += strlen(key) + strspn(at + strlen(key), " \t\r\n\"=:>");
    const double value = percentage_at(at);
    free(text);
    return value;
}

static double cloud_of_listing(const ta_scene_listing *list)
{
    if (list->metadata) /* among other scenes' files, it may be the next tile's */
        return list->is_among_others ? NAN
                                     : stated_in(list->flow, list->metadata, "Cloud_Coverage_Assessment");
    if (list->landsat_text)
        return stated_in(list->flow, list->landsat_text, "CLOUD_COVER");
    for (size_t i = 0; i < list->count; i++)
        if (ta_products_named(list->images[i].key.text) & (1U << TA_HLS_L30 | 1U << TA_HLS_S30)) {
            const ta_layer *file = ta_raster_open(list->flow, list->images[i].path, NULL);
            return percentage_at(file ? ta_file_item(file, "cloud_coverage") : NULL);
        }
    return NAN;
}

/* In a scope, since a fault of the product is for opening it to tell, or to skip. */
static double cloud_of_folder(ta_flow *flow, const char *folder)
{
    ta_flow *scope;
    ta_error err;
    if (!folder || !ta_flow_accept(flow, ta_flow_new_scope(flow, NULL, &scope, &err), &err))
        return NAN;
    const ta_scene_listing list = ta_list_scene(scope, folder);
    const double value = ta_flow_ok(scope) ? cloud_of_listing(&list) : NAN;
    free(list.images);
    ta_flow_free(scope);
    return value;
}

static bool has_own_cloud(const ta_listed_scene *scene)
{
    bool has = ta_listed_scene_has(scene, cloud);
    for (int k = 0; k < scene->number_count; k++)
        has |= ta_same_word(scene->numbers[k].name, cloud);
    return has;
}

static bool is_cloud_wanted(const ta_scene_plan *plan)
{
    const ta_series_options *options = &plan->options;
    bool is_taken = has_own_cloud(&plan->shared);
    for (int i = 0; i < plan->count; i++)
        is_taken |= has_own_cloud(&plan->scenes[i].whole);
    for (int k = 0; k < options->definition_count; k++)
        is_taken |= ta_same_word(options->definitions[k].name, cloud);
    return !is_taken && (ta_find_word(options->where, cloud) || ta_find_word(options->score, cloud));
}

/* To a new array, since the scene's is the list's. */
static void add_cloud(ta_flow *flow, ta_listed_scene *scene, double value)
{
    const ta_listed_scene listed = *scene;
    scene->number_count = 0;
    for (int k = 0; k <= listed.number_count; k++)
        ta_flow_append(flow, &scene->numbers, &scene->number_count,
                       k < listed.number_count ? &listed.numbers[k] : &(ta_scene_number){cloud, value},
                       sizeof *scene->numbers);
}

void ta_add_cloud_of_products(ta_scene_plan *plan)
{
    if (!is_cloud_wanted(plan))
        return;
    int stated = 0;
    for (int i = 0; i < plan->count && ta_flow_ok(plan->flow); i++) {
        ta_listed_scene *scene = &plan->scenes[i].whole;
        const double value = cloud_of_folder(plan->flow, scene->entry.folder);
        if (!isnan(value)) {
            add_cloud(plan->flow, scene, value);
            stated++;
        }
    }
    if (stated > 0 && stated < plan->count)
        ta_flow_warn(plan->flow,
                     "%d of %d scenes state no cloud cover, so their `cloud` is NoData: list the scenes in a "
                     "table with a column `cloud`",
                     plan->count - stated, plan->count);
}

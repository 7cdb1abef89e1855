#include "catalog/steps.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "catalog/arrays.h"
#include "catalog/axes.h"
#include "catalog/polygons.h"
#include "catalog/source.h"
#include "io/url.h"
#include "open/open.h"

/* A step, with the file that it is in. */
typedef struct {
    ta_cf_time at;
    int band;
    const ta_asset *asset;
    const char *stem; /* the source without any choice of bands */
    bool is_paired;
} found_step;

/* The steps of one name, in order of time. */
typedef struct {
    found_step *steps;
    int count;
    bool divides_days;
} timeline;

typedef struct {
    ta_scene_plan *plan;
    ta_flow *flow;
    timeline *shared;
    int shared_count;
    const char *own_name; /* of the latest asset whose steps made scenes, if any */
    bool lacks_a_file, has_found_steps;
} expansion;

/* Finding steps */

bool ta_may_have_steps(const char *source)
{
    static const char *const endings[] = {".nc",  ".nc4", ".cdf",  ".zarr", ".hdf",   ".hdf5", ".h5",
                                          ".he5", ".grb", ".grb2", ".grib", ".grib1", ".grib2"};
    ta_url_text path = ta_url_path(source);
    char *name = path.text + strlen(path.text);
    for (; name > path.text && name[-1] == '/'; name--)
        name[-1] = '\0';
    name = strrchr(path.text, '/') ? strrchr(path.text, '/') : path.text;
    for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
        char ending[8];
        ta_format(ending, sizeof ending, "%.*s", 1 + (int)strcspn(dot + 1, ".:"), dot);
        for (size_t i = 0; i < TA_COUNT_OF(endings); i++)
            if (ta_same_word(ending, endings[i]))
                return true;
    }
    /* Forecasts often end in a number. */
    return !ta_is_url(source) && !ta_is_raster_name(name);
}

/* Appends its steps. A failure is that the file cannot be opened. */
static ta_status add_steps(expansion *e, const ta_asset *asset, timeline *line, ta_error *err)
{
    const bool by_names = e->plan->options.bands_as_scenes;
    if (asset->is_declared || !(by_names || ta_may_have_steps(asset->source)) ||
        ta_source_is_vector(e->flow, asset->source))
        return TA_OK;
    ta_layer *file;
    const char *choice;
    TA_TRY(ta_open_whole_asset(e->plan->no_inputs, asset, &file, &choice, err));
    int count = 0;
    const ta_time_step *steps = file ? ta_steps_of(file, choice, by_names, &count) : NULL;
    char *stem = count ? ta_flow_copy_text(e->flow, asset->source) : NULL;
    if (stem && choice)
        stem[strlen(stem) - strlen(choice) - 1] = '\0';
    for (int i = 0; i < count; i++)
        ta_flow_append(e->flow, &line->steps, &line->count,
                       &(found_step){steps[i].at, steps[i].band, asset, .stem = stem}, sizeof(found_step));
    e->has_found_steps |= count > 0;
    return TA_OK;
}

static int by_time(const void *a, const void *b)
{
    return ta_compare_cf_times(((const found_step *)a)->at, ((const found_step *)b)->at);
}

static int by_day(const void *a, const void *b)
{
    return ta_compare_cf_times((ta_cf_time){((const found_step *)a)->at.date, 0},
                               (ta_cf_time){((const found_step *)b)->at.date, 0});
}

static const char *name_of(const timeline *line)
{
    return line->steps->asset->name;
}

static void put_in_order(const expansion *e, timeline *line)
{
    if (line->count < 2)
        return;
    qsort(line->steps, (size_t)line->count, sizeof *line->steps, by_time);
    for (const found_step *step = line->steps + 1; step < line->steps + line->count; step++) {
        line->divides_days |= by_day(step - 1, step) == 0;
        if (by_time(step - 1, step) == 0)
            ta_flow_fail(e->flow, TA_ERR_MISMATCH,
                         "%s and %s both have a step of %s, so %s cannot be paired by time",
                         ta_url_shown(step[-1].stem).text, ta_url_shown(step->stem).text,
                         ta_cf_time_text(step->at).text, name_of(line));
    }
}

/* Those of one name make one timeline. One with a single step, as a land mask may have, stays a plain raster.
 */
static void take_shared(expansion *e, const ta_listed_scene *shared)
{
    ta_listed_scene *plain = &e->plan->shared;
    plain->assets = NULL;
    plain->asset_count = 0;
    ta_error err;
    for (int first = 0, end = 0; first < shared->asset_count && ta_flow_ok(e->flow); first = end) {
        timeline line = {0};
        const ta_asset *timeless = NULL;
        for (; end < shared->asset_count && strcmp(shared->assets[end].name, shared->assets[first].name) == 0;
             end++) {
            const int before = line.count;
            ta_flow_accept(e->flow, add_steps(e, &shared->assets[end], &line, &err), &err);
            timeless = line.count == before ? &shared->assets[end] : timeless;
        }
        put_in_order(e, &line);
        if (end - first > 1 && timeless && ta_may_have_steps(timeless->source))
            ta_flow_fail(e->flow, TA_ERR_MISMATCH,
                         "the inputs differ in their number of files, and %s has no time axis to pair it by",
                         ta_url_shown(timeless->source).text);
        if (line.count > 1)
            ta_flow_append(e->flow, &e->shared, &e->shared_count, &line, sizeof line);
        for (int k = first; line.count <= 1 && k < end; k++)
            ta_flow_append(e->flow, &plain->assets, &plain->asset_count, &shared->assets[k],
                           sizeof(ta_asset));
    }
}

/* Pairing */

static bool is_wanted(const expansion *e, ta_date date)
{
    return ta_is_in_dates(e->flow, e->plan, NULL, date);
}

static void refuse_gap(const expansion *e, const char *lacking, ta_cf_time at, const char *having)
{
    ta_flow_fail(
        e->flow, TA_ERR_MISMATCH,
        "%s has no step of %s, as %s has. Inputs are paired by time: keep to the dates that all have, as "
        "with --from and --to",
        lacking, ta_cf_time_text(at).text, having);
}

static ta_asset asset_of(const expansion *e, found_step *step)
{
    ta_asset asset = *step->asset;
    const size_t size = strlen(step->stem) + sizeof ":65535";
    char *source = ta_flow_alloc(e->flow, size, 1);
    if (source)
        ta_format(source, size, "%s:%d", step->stem, step->band + 1);
    asset.source = source;
    step->is_paired = true;
    return asset;
}

/* Daily values are stamped at any hour, so the day decides unless either side has several steps in one. */
static ta_asset asset_at(const expansion *e, const timeline *line, ta_cf_time at, bool divides_days,
                         const char *of)
{
    found_step *step = bsearch(&(found_step){.at = at}, line->steps, (size_t)line->count, sizeof *step,
                               divides_days || line->divides_days ? by_time : by_day);
    if (!step && line->divides_days && at.second < 0)
        ta_flow_fail(e->flow, TA_ERR_MISMATCH,
                     "%s has several steps a day, and %s has no time of day to choose by", name_of(line), of);
    if (!step)
        refuse_gap(e, name_of(line), at, of);
    return step ? asset_of(e, step) : (ta_asset){0};
}

static void require_all_paired(const expansion *e, const timeline *line, const char *leader)
{
    for (int i = 0; i < line->count && ta_flow_ok(e->flow); i++)
        if (!line->steps[i].is_paired && is_wanted(e, line->steps[i].at.date))
            refuse_gap(e, leader, line->steps[i].at, name_of(line));
}

/* Scenes */

static void set_time(ta_scene_entry *entry, ta_cf_time at)
{
    entry->date = at.date;
    entry->date_is_guess = false;
    entry->has_time = at.second >= 0;
    entry->time = TA_MAX_OF(at.second, 0);
}

static void keep(const expansion *e, const ta_listed_scene *scene, int listed)
{
    ta_scene_plan *plan = e->plan;
    if (plan->count == TA_MAX_SCENES)
        ta_flow_fail(e->flow, TA_ERR_LIMIT,
                     "there are more steps than the limit of %d scenes: take fewer dates at once",
                     TA_MAX_SCENES);
    ta_flow_append(e->flow, &plan->scenes, &plan->count,
                   &(ta_chosen_scene){{.listed = listed}, *scene, *scene}, sizeof *plan->scenes);
}

/* Adds a dated scene, with the steps of its time. `own` has a timeline for each asset, and `leader` may be
 * NULL. */
static void add_scene(const expansion *e, ta_listed_scene scene, int listed, const timeline *own,
                      const timeline *leader)
{
    if (!is_wanted(e, scene.entry.date)) {
        e->plan->out_of_dates++;
        return;
    }
    const ta_cf_time at = {scene.entry.date, scene.entry.has_time ? (int)scene.entry.time : -1};
    const ta_url_text label = leader ? ta_url_shown(name_of(leader)) : ta_listed_scene_label(&scene);
    const bool divides_days = leader && leader->divides_days;
    ta_asset *assets =
        ta_flow_alloc(e->flow, (size_t)scene.asset_count + (size_t)e->shared_count, sizeof *assets);
    for (int k = 0; assets && k < scene.asset_count; k++)
        assets[k] = own[k].count > 1 ? asset_at(e, &own[k], at, divides_days, label.text) : scene.assets[k];
    for (int k = 0; assets && k < e->shared_count; k++)
        assets[scene.asset_count++] = asset_at(e, &e->shared[k], at, divides_days, label.text);
    scene.assets = assets;
    keep(e, &scene, listed);
}

/* Files of one step date their scene, unless the user has. */
static void date_by_single_steps(expansion *e, ta_listed_scene *scene, const timeline *own, bool is_alone)
{
    const found_step *first = NULL;
    for (int k = 0; k < scene->asset_count && (!scene->entry.date.year || scene->entry.date_is_guess); k++) {
        if (first && own[k].count && !is_alone && by_day(first, own[k].steps) != 0)
            ta_flow_fail(e->flow, TA_ERR_MISMATCH,
                         "%s, of %s, would be paired with %s, of %s. If that is meant, list them in a table "
                         "with dates",
                         ta_url_shown(first->stem).text, ta_date_text(first->at.date).text,
                         ta_url_shown(own[k].steps->stem).text, ta_date_text(own[k].steps->at.date).text);
        first = first ? first : own[k].steps;
    }
    if (first) {
        set_time(&scene->entry, first->at);
        e->own_name = first->asset->name;
    }
}

static void take_scene(expansion *e, const ta_scene_list *list, int listed)
{
    ta_listed_scene scene = list->scenes[listed];
    timeline *own = ta_flow_alloc(e->flow, (size_t)scene.asset_count + 1, sizeof *own);
    const timeline *leader = NULL;
    for (int k = 0; own && k < scene.asset_count; k++) {
        ta_error err;
        if (add_steps(e, &scene.assets[k], &own[k], &err) != TA_OK) {
            /* Compiling reports or skips it. The date in its name may be only that of its first step. */
            if (!e->plan->formula && !e->plan->options.skip_unreadable)
                ta_flow_accept(e->flow, err.status, &err);
            scene.entry.date = scene.entry.date_is_guess ? (ta_date){0} : scene.entry.date;
            e->lacks_a_file = true;
            keep(e, &scene, listed);
            return;
        }
        put_in_order(e, &own[k]);
        leader = !leader && own[k].count > 1 ? &own[k] : leader;
    }
    if (!own || !ta_flow_ok(e->flow))
        return;
    if (leader) {
        e->own_name = name_of(leader);
        e->plan->listed += leader->count - 1;
        for (int i = 0; i < leader->count && ta_flow_ok(e->flow); i++) {
            set_time(&scene.entry, leader->steps[i].at);
            add_scene(e, scene, listed, own, leader);
        }
        for (int k = 0; k < scene.asset_count; k++)
            if (own[k].count > 1)
                require_all_paired(e, &own[k], name_of(leader));
        return;
    }
    date_by_single_steps(e, &scene, own, list->count == 1);
    if (e->shared_count == 0)
        keep(e, &scene, listed);
    else if (scene.entry.date.year)
        add_scene(e, scene, listed, own, NULL);
    else
        ta_flow_fail(e->flow, TA_ERR_MISMATCH, "%s has no date, by which to choose its step of %s",
                     ta_listed_scene_label(&scene).text, name_of(e->shared));
}

void ta_plan_steps(ta_scene_plan *plan, const ta_scene_list *list)
{
    expansion e = {plan, .flow = plan->flow};
    take_shared(&e, &list->shared);
    for (int i = 0; i < list->count && ta_flow_ok(e.flow); i++) {
        ta_error err;
        if (ta_flow_cancelled(e.flow))
            ta_flow_accept(e.flow, ta_fail_cancelled(&err), &err);
        take_scene(&e, list, i);
    }
    /* Satellites' scenes are expected to leave out most days of the weather. */
    for (int k = 0; e.own_name && !e.lacks_a_file && k < e.shared_count; k++)
        require_all_paired(&e, &e.shared[k], e.own_name);
    if (plan->options.bands_as_scenes && !e.has_found_steps && !e.lacks_a_file)
        ta_flow_fail(e.flow, TA_ERR_MISMATCH,
                     "the bands cannot be scenes: none has a date in its name, as NDVI_2019-12-31 has");
}

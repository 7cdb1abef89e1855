/* From STAC to a list: the area to ask for, the scenes' passes and order, and what to tell of them. */
#include "base/memory.h"
#include "base/text.h"
#include "catalog/arrays.h"
#include "catalog/list_sharing.h"
#include "catalog/stac_reader.h"
#include "crs/crs.h"
#include "io/url.h"

enum { DAY = 86400, HOUR = 3600 };

/* Sharing: thousands of items have the same few names and grids. */

const void *ta_stac_keep(ta_stac_reader *reader, const void *bytes, size_t size)
{
    const uint64_t hash = ta_hash(0, bytes, size);
    for (ta_hash_search search = ta_hash_find(&reader->kept, hash); ta_hash_next(&search);) {
        const size_t *kept = search.item.pointer;
        if (*kept == size && memcmp(kept + 1, bytes, size) == 0)
            return kept + 1;
    }
    size_t *kept = ta_flow_alloc(reader->flow, 1, sizeof *kept + size);
    ta_error err;
    if (!kept ||
        !ta_flow_accept(reader->flow, ta_hash_add(&reader->kept, hash, (ta_hash_item){kept}, &err), &err))
        return NULL;
    *kept = size;
    return memcpy(kept + 1, bytes, size);
}

const char *ta_stac_keep_text(ta_stac_reader *reader, const char *text)
{
    return ta_stac_keep(reader, text, strlen(text) + 1);
}

bool ta_stac_is_new(ta_stac_reader *reader, uint64_t digest)
{
    const ta_hash_item item = {.position = (uintptr_t)(digest >> 32 | digest << 32)};
    for (ta_hash_search search = ta_hash_find(&reader->seen, digest); ta_hash_next(&search);)
        if (search.item.position == item.position)
            return false;
    ta_error err;
    return ta_flow_accept(reader->flow, ta_hash_add(&reader->seen, digest, item, &err), &err);
}

/* Options */

static ta_status project_area(const ta_stac_reader *reader, const ta_crs *degrees, ta_bounds *area,
                              ta_error *err)
{
    const ta_crs *crs = reader->options.bounds_crs;
    const ta_bounds given = ta_bounds_unwrapped(*area, crs);
    TA_TRY(ta_check_bounds(given, err));
    const ta_grid grid = ta_grid_over(given, crs);
    ta_grid_bounds_in(reader->flow, &grid, degrees, area);
    area->y_min = fmax(area->y_min, -90);
    area->y_max = fmin(area->y_max, 90);
    return ta_flow_check(reader->flow, err);
}

static ta_status find_area(ta_stac_reader *reader, ta_error *err)
{
    ta_bounds area = reader->options.bounds;
    const ta_crs *crs = reader->options.bounds_crs, *degrees = NULL;
    reader->has_area = ta_has_bounds(area);
    if (!reader->has_area)
        return TA_OK;
    if (!isfinite(area.x_min + area.y_min + area.x_max + area.y_max))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "the bounds of a STAC search must be finite");
    if (crs)
        TA_TRY(ta_crs_from_code(reader->flow, TA_EPSG_WGS84, &degrees, err));
    if (crs && !ta_crs_equal(crs, degrees))
        TA_TRY(project_area(reader, degrees, &area, err));
    else if (area.y_min > area.y_max || area.y_min < -90 || area.y_max > 90 ||
             fmax(fabs(area.x_min), fabs(area.x_max)) > 540)
        return TA_FAIL(
            err, TA_ERR_ARGUMENT,
            "the bounds of a STAC search are not west, south, east and north in degrees: give their "
            "CRS, as with --bounds-crs");
    const bool is_round = area.x_max - area.x_min >= 360;
    reader->area = (ta_bounds){is_round ? -180 : remainder(area.x_min, 360), area.y_min,
                               is_round ? 180 : remainder(area.x_max, 360), area.y_max};
    return TA_OK;
}

static ta_status read_options(ta_stac_reader *reader, const ta_stac_options *given, ta_error *err)
{
    const ta_stac_options *options = &reader->options;
    TA_TRY(TA_READ_SIZED(ta_stac_options, &reader->options, given, err));
    TA_TRY(TA_READ_SIZED(ta_scene_options, &reader->presets, options->presets, err));
    bool has_collections = options->collection_count >= 0;
    for (int i = 0; i < options->collection_count; i++)
        has_collections = has_collections && options->collections && options->collections[i];
    if (!has_collections)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "the %d collections of a STAC search are missing",
                       options->collection_count);
    if ((options->first.year && !ta_date_is_valid(options->first)) ||
        (options->last.year && !ta_date_is_valid(options->last)))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "the first or the last day of the scenes is not a date");
    if (reader->presets.sensor &&
        !(reader->sensor_products = ta_products_of_sensor(reader->flow, reader->presets.sensor)))
        return ta_flow_check(reader->flow, err);
    return find_area(reader, err);
}

/* The USGS lists a Landsat scene's temperature apart from its reflectance. */

static int by_id(const void *first, const void *second)
{
    return strcmp(((const ta_stac_scene *)first)->listed.entry.id,
                  ((const ta_stac_scene *)second)->listed.entry.id);
}

static bool are_halves(const ta_scene_entry *reflectance, const ta_scene_entry *temperature)
{
    const char *suffix = strrchr(reflectance->id, '_');
    const size_t stem = suffix ? (size_t)(suffix - reflectance->id) : 0;
    return suffix && strcmp(suffix, "_SR") == 0 && ta_same_word(reflectance->sensor, "landsat") &&
           strncmp(reflectance->id, temperature->id, stem) == 0 && strcmp(temperature->id + stem, "_ST") == 0;
}

static bool has_name(const ta_listed_scene *scene, const char *name)
{
    bool found = false;
    for (int i = 0; i < scene->asset_count; i++)
        found |= scene->assets[i].name == name;
    for (int i = 0; i < scene->definition_count; i++)
        found |= scene->definitions[i].name == name;
    return found;
}

static void join(ta_flow *flow, ta_listed_scene *to, const ta_listed_scene *from)
{
    for (int i = 0; i < from->asset_count; i++)
        if (!has_name(to, from->assets[i].name))
            ta_flow_append(flow, &to->assets, &to->asset_count, &from->assets[i], sizeof *to->assets);
    for (int i = 0; i < from->definition_count; i++)
        if (!has_name(to, from->definitions[i].name))
            ta_flow_append(flow, &to->definitions, &to->definition_count, &from->definitions[i],
                           sizeof *to->definitions);
}

static void join_halves(ta_stac_reader *reader)
{
    ta_stac_scene *scenes = reader->scenes;
    size_t kept = 1;
    qsort(scenes, reader->count, sizeof *scenes, by_id);
    for (size_t i = 1; i < reader->count; i++)
        if (are_halves(&scenes[kept - 1].listed.entry, &scenes[i].listed.entry))
            join(reader->flow, &scenes[kept - 1].listed, &scenes[i].listed);
        else
            scenes[kept++] = scenes[i];
    reader->count = kept;
}

/* Passes */

static double middle_of(ta_bounds box)
{
    /* Only its height tells a scene that crosses 180 from the whole world. */
    if (box.x_max - box.x_min == 360)
        return box.y_max - box.y_min < 20 ? 180 : 0;
    return remainder(box.x_min + ta_stac_eastwards(box.x_min, box.x_max) / 2, 360);
}

/* One for the whole job, so that no pass is cut where the hour changes. */
static double longitude_of(const ta_stac_reader *reader)
{
    const double degree = M_PI / 180;
    double x = 0, y = 0;
    if (reader->has_area)
        return middle_of(reader->area);
    for (size_t i = 0; i < reader->count; i++) {
        const ta_bounds box = reader->scenes[i].listed.entry.footprint;
        x += ta_has_bounds(box) ? cos(middle_of(box) * degree) : 0;
        y += ta_has_bounds(box) ? sin(middle_of(box) * degree) : 0;
    }
    return atan2(y, x) / degree;
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_passes(const ta_stac_scene *a, const ta_stac_scene *b)
{
    return a->solar_day != b->solar_day ? ORDER(a->solar_day, b->solar_day)
                                        : strcmp(a->platform, b->platform);
}

static int compare_places(const ta_stac_scene *a, const ta_stac_scene *b)
{
    const ta_bounds p = a->listed.entry.footprint, q = b->listed.entry.footprint;
    return p.x_min != q.x_min ? ORDER(p.x_min, q.x_min) : ORDER(p.y_min, q.y_min);
}

static int by_pass_and_place(const void *first, const void *second)
{
    const ta_stac_scene *a = first, *b = second;
    int order = compare_passes(a, b);
    order = order ? order : compare_places(a, b);
    return order ? order : ORDER(a->seconds, b->seconds);
}

static int newest_first(const void *first, const void *second)
{
    const ta_stac_scene *a = first, *b = second;
    int order = ORDER(a->solar_day, b->solar_day);
    order = order ? order : strcmp(a->listed.entry.pass, b->listed.entry.pass);
    order = order ? order : ORDER(b->baseline, a->baseline);
    order = order ? order : ORDER(b->processed, a->processed);
    order = order ? order : strcmp(b->listed.entry.id, a->listed.entry.id);
    order = order ? order : compare_places(a, b);
    return order ? order : strcmp(a->listed.assets[0].source, b->listed.assets[0].source);
}

/* Hourly maps are no tiles of one overflight: a place comes again at another time of the day. */
static bool repeats_within_days(ta_stac_reader *reader)
{
    enum { SAME_MOMENT = 60 };
    qsort(reader->scenes, reader->count, sizeof *reader->scenes, by_pass_and_place);
    for (const ta_stac_scene *b = reader->scenes + 1; b < reader->scenes + reader->count; b++)
        if (!b->listed.entry.sensor && !compare_passes(b - 1, b) && !compare_places(b - 1, b) &&
            b->seconds - b[-1].seconds >= SAME_MOMENT)
            return true;
    return false;
}

static void set_passes(ta_stac_reader *reader)
{
    const double shift = trunc(longitude_of(reader) / 15) * HOUR;
    ta_stac_scene *const end = reader->scenes + reader->count;
    for (ta_stac_scene *scene = reader->scenes; scene < end; scene++)
        scene->solar_day = (int)floor((scene->seconds + shift) / DAY);
    const bool by_time = repeats_within_days(reader);
    if (by_time)
        ta_flow_notice(reader->flow,
                       "items show one place several times a day, so only those of one time are mosaicked");
    for (ta_stac_scene *scene = reader->scenes; scene < end; scene++) {
        ta_scene_entry *entry = &scene->listed.entry;
        char pass[TA_STAC_LONGEST_NAME + 64];
        const int time = (int)entry->time;
        if (by_time && !entry->sensor)
            ta_format(pass, sizeof pass, "%s/%sT%02d:%02d:%02d", scene->platform,
                      ta_date_text(entry->date).text, time / HOUR, time / 60 % 60, time % 60);
        else
            ta_format(pass, sizeof pass, "%s/%s", scene->platform,
                      ta_date_text(ta_date_from_days(scene->solar_day)).text);
        entry->pass = ta_stac_keep_text(reader, pass);
    }
    if (ta_flow_ok(reader->flow))
        qsort(reader->scenes, reader->count, sizeof *reader->scenes, newest_first);
}

/* Telling */

typedef struct {
    char text[400];
} phrase;

__attribute__((format(printf, 2, 3))) static void append(phrase *to, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    ta_vformat(to->text + strlen(to->text), sizeof to->text - strlen(to->text), format, args);
    va_end(args);
}

static phrase names_of(json_t *collections)
{
    phrase names = {""};
    const char *name;
    json_t *unused;
    json_object_foreach(collections, name, unused) append(&names, "%s%s", *names.text ? ", " : "", name);
    return names;
}

static ta_status refuse_nothing(const ta_stac_reader *reader, const char *source, ta_error *err)
{
    const struct {
        int count;
        const char *what;
    } reasons[] = {{reader->of_other_collections, "items of other collections"},
                   {reader->of_other_dates, "items outside the dates"},
                   {reader->of_other_places, "items outside the area"},
                   {reader->pruned, "collections outside the area or the dates"},
                   {reader->without_rasters.count, "items with no raster"}};
    phrase why = {""};
    for (size_t i = 0; i < TA_COUNT_OF(reasons); i++)
        if (reasons[i].count > 0)
            append(&why, "; %s: %d", reasons[i].what, reasons[i].count);
    if (json_object_size(reader->other_collections) > 0)
        append(&why, "; it has the collections %s", names_of(reader->other_collections).text);
    if (!*why.text && (reader->has_area || reader->options.collection_count || reader->options.first.year ||
                       reader->options.last.year))
        append(&why, "; check the collection's name, the dates and the bounds");
    return TA_FAIL(err, TA_ERR_MISMATCH, "%s gives no scene%s", ta_url_shown(source).text, why.text);
}

static phrase items_of(ta_stac_tally tally)
{
    phrase items = {""};
    append(&items, "%.100s", tally.first);
    if (tally.count > 1)
        append(&items, ", and %d more item%s", tally.count - 1, tally.count == 2 ? "" : "s");
    return items;
}

static void tell(const ta_stac_reader *reader)
{
    ta_flow *flow = reader->flow;
    if (reader->without_rasters.count > 0)
        ta_flow_notice(flow, "%s: left out, since no asset is a raster",
                       items_of(reader->without_rasters).text);
    if (reader->options.collection_count == 0 && json_object_size(reader->chosen_collections) > 1)
        ta_flow_notice(flow, "the items are of several collections, among which --collection chooses: %s",
                       names_of(reader->chosen_collections).text);
    if (reader->offset_disputed.count > 0 && !reader->presets.has_offset)
        ta_flow_warn(
            flow,
            "%s: using the offset -0.1, as the provider says that it is still in the cells, but it has "
            "removed it from some such scenes. Use the collection sentinel-2-c1-l2a, or give --offset -0.1 "
            "or 0",
            items_of(reader->offset_disputed).text);
    if (reader->offset_unknown.count > 0 && !reader->presets.has_offset)
        ta_flow_warn(
            flow,
            "%s: no offset or processing baseline is given, so the offset is that of the files' tags, or 0. "
            "From baseline 04.00 it is -0.1, unless the provider has removed it: give --offset -0.1 or 0",
            items_of(reader->offset_unknown).text);
}

static ta_status read_scenes(ta_stac_reader *reader, ta_scene_list *list, const char *source, ta_error *err)
{
    TA_TRY(ta_stac_walk(reader, source, err));
    TA_TRY(ta_flow_check(reader->flow, err));
    if (reader->count == 0)
        return refuse_nothing(reader, source, err);
    join_halves(reader);
    set_passes(reader);
    for (size_t i = 0; i < reader->count && ta_flow_ok(reader->flow); i++)
        ta_scene_list_adopt(list, &reader->scenes[i].listed);
    tell(reader);
    return TA_OK;
}

ta_stac_reader *ta_stac_reader_new(ta_flow *flow)
{
    ta_error err;
    ta_stac_reader *reader = ta_alloc_zeroed(1, sizeof *reader, &err);
    if (!reader)
        return ta_flow_fail(flow, TA_ERR_MEMORY, "%s", err.message);
    reader->flow = flow;
    reader->chosen_collections = json_object();
    reader->other_collections = json_object();
    return reader;
}

void ta_stac_reader_free(ta_stac_reader *reader)
{
    json_decref(reader->chosen_collections);
    json_decref(reader->other_collections);
    ta_hash_table_free(&reader->kept);
    ta_hash_table_free(&reader->seen);
    free(reader->scenes);
    free(reader);
}

void ta_scene_list_add_stac(ta_scene_list *list, const char *source, const ta_stac_options *options)
{
    if (list && !source)
        ta_flow_fail(list->flow, TA_ERR_ARGUMENT, "ta_scene_list_add_stac: `source` is NULL");
    ta_stac_reader *reader = list && ta_flow_ok(list->flow) ? ta_stac_reader_new(list->flow) : NULL;
    if (!reader)
        return;
    ta_error err;
    const int first = list->count;
    if (ta_flow_accept(list->flow, read_options(reader, options, &err), &err) &&
        !ta_flow_is_worker(list->flow))
        ta_flow_accept(list->flow, read_scenes(reader, list, source, &err), &err);
    ta_stac_reader_free(reader);
    ta_scene_list_share(list, first);
}

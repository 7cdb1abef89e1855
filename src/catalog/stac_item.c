/* Whether an item is wanted, and its date, place and numbers. */
#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"
#include "catalog/stac_reader.h"

enum { DAY = 86400 };

/* Time */

/* Moves past `count` digits and then any one of `separators`. -1 if they are not there. */
static int take_digits(const char **text, int count, const char *separators)
{
    int number = 0;
    for (; count > 0; count--, ++*text) {
        if (**text < '0' || **text > '9')
            return -1;
        number = number * 10 + **text - '0';
    }
    *text += **text && strchr(separators, **text);
    return number;
}

/* Seconds since 1970, or NaN. It is RFC 3339, but the zone or the whole time may be left out. */
static double seconds_of(const char *text)
{
    ta_date date;
    date.year = take_digits(&text, 4, "-");
    date.month = take_digits(&text, 2, "-");
    date.day = take_digits(&text, 2, "Tt ");
    if (!ta_date_is_valid(date))
        return NAN;
    double seconds = (double)ta_date_to_days(date) * DAY;
    if (!*text)
        return seconds;
    const int hour = take_digits(&text, 2, ":"), minute = take_digits(&text, 2, ":"),
              second = take_digits(&text, 2, ".");
    if (hour < 0 || hour > 23 || minute < 0 || minute > 59 || second < 0 || second > 60)
        return NAN;
    /* Whole milliseconds, so that a time stays within its day, and prints as it was. */
    for (int unit = 100; *text >= '0' && *text <= '9'; text++, unit /= 10)
        seconds += (*text - '0') * unit / 1000.0;
    seconds += hour * 3600 + minute * 60 + TA_MIN_OF(second, 59);
    if (*text != '+' && *text != '-')
        return !*text || ta_same_word(text, "Z") ? seconds : NAN;
    const int sign = *text++ == '+' ? 1 : -1, hours = take_digits(&text, 2, ":"),
              minutes = *text ? take_digits(&text, 2, "") : 0;
    return hours < 0 || minutes < 0 || *text ? NAN : seconds - sign * (hours * 3600 + minutes * 60);
}

/* Of the first of these properties that is there, or "". */
static const char *first_text(const json_t *properties, const char *const *keys)
{
    while (keys[1] && !*ta_json_text(properties, *keys))
        keys++;
    return ta_json_text(properties, *keys);
}

static const char *time_text(const json_t *properties)
{
    return first_text(properties, (const char *[]){"datetime", "start_datetime", "end_datetime", NULL});
}

static ta_status read_time(ta_stac_item *item, ta_error *err)
{
    static const char *const processing[] = {
        "s2:generation_time", "processing:datetime", "landsat:product_generated", "created", "updated", NULL};
    const char *text = time_text(item->properties);
    const double seconds = item->scene.seconds = seconds_of(text), days = floor(seconds / DAY);
    ta_scene_entry *entry = &item->scene.listed.entry;
    if (!*text)
        return TA_FAIL(err, TA_ERR_FORMAT, "it has neither a datetime nor a start_datetime");
    if (isnan(seconds) || !ta_date_is_valid(entry->date = ta_date_from_days((int)days)))
        return TA_FAIL(err, TA_ERR_FORMAT, "its datetime, \"%.60s\", is not like 2024-06-01T10:30:00Z", text);
    entry->has_time = true;
    entry->time = round((seconds - days * DAY) * 1000) / 1000;
    item->scene.processed = fmax(seconds_of(first_text(item->properties, processing)), 0);
    return TA_OK;
}

/* NaN is an open end. */
static bool meets_dates(const ta_stac_reader *reader, double start, double end)
{
    const ta_date first = reader->options.first, last = reader->options.last;
    return !(first.year && end < (double)ta_date_to_days(first) * DAY) &&
           !(last.year && start >= (ta_date_to_days(last) + 1.0) * DAY);
}

/* Place */

static bool read_box(const json_t *array, ta_bounds *box)
{
    const size_t count = json_array_size(array);
    double n[6];
    if ((count != 4 && count != 6) || !ta_json_numbers(array, n, count))
        return false;
    *box = (ta_bounds){n[0], n[1], n[count / 2], n[count / 2 + 1]};
    return true;
}

static void extend(ta_bounds *box, const json_t *coordinates)
{
    double at[2];
    if (ta_json_numbers(coordinates, at, 2))
        *box = (ta_bounds){fmin(box->x_min, at[0]), fmin(box->y_min, at[1]), fmax(box->x_max, at[0]),
                           fmax(box->y_max, at[1])};
    else
        for (size_t i = 0; i < json_array_size(coordinates); i++)
            extend(box, json_array_get(coordinates, i));
}

/* As an entry's footprint: zero unless it is in degrees. */
static ta_bounds in_degrees(ta_bounds box)
{
    if (!(box.y_min <= box.y_max && box.y_min >= -91 && box.y_max <= 91 && fabs(box.x_min) <= 360 &&
          fabs(box.x_max) <= 360))
        return (ta_bounds){0};
    /* The least and greatest longitudes of a scene that crosses 180 leave out just where it is. */
    const bool is_round = box.x_max - box.x_min > 300;
    return (ta_bounds){is_round ? -180 : remainder(box.x_min, 360), fmax(box.y_min, -90),
                       is_round ? 180 : remainder(box.x_max, 360), fmin(box.y_max, 90)};
}

static ta_bounds footprint_of(const json_t *item)
{
    ta_bounds box = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    if (!read_box(json_object_get(item, "bbox"), &box))
        extend(&box, json_object_get(json_object_get(item, "geometry"), "coordinates"));
    return in_degrees(box);
}

static bool meets_area(const ta_stac_reader *reader, ta_bounds box)
{
    const ta_bounds area = reader->area;
    if (!reader->has_area || !ta_has_bounds(box))
        return true;
    return box.y_min <= area.y_max && box.y_max >= area.y_min &&
           (ta_stac_eastwards(area.x_min, box.x_min) <= ta_stac_eastwards(area.x_min, area.x_max) ||
            ta_stac_eastwards(box.x_min, area.x_min) <= ta_stac_eastwards(box.x_min, box.x_max));
}

bool ta_stac_extent_may_match(const ta_stac_reader *reader, const json_t *extent)
{
    const json_t *boxes = json_object_get(json_object_get(extent, "spatial"), "bbox"),
                 *intervals = json_object_get(json_object_get(extent, "temporal"), "interval");
    bool meets_box = json_array_size(boxes) == 0, meets_interval = json_array_size(intervals) == 0;
    ta_bounds box;
    for (size_t i = 0; i < json_array_size(boxes); i++)
        meets_box |= !read_box(json_array_get(boxes, i), &box) || meets_area(reader, in_degrees(box));
    for (size_t i = 0; i < json_array_size(intervals); i++) {
        const char *start = json_string_value(json_array_get(json_array_get(intervals, i), 0)),
                   *end = json_string_value(json_array_get(json_array_get(intervals, i), 1));
        meets_interval |= meets_dates(reader, seconds_of(start ? start : ""), seconds_of(end ? end : ""));
    }
    return meets_box && meets_interval;
}

/* Names */

ta_stac_name ta_stac_name_of(const char *text, size_t length)
{
    ta_stac_name name = {"_"};
    size_t at = length > 0 && *text >= '0' && *text <= '9';
    for (size_t i = 0; i < length && at < sizeof name.text - 1; i++) {
        const char c = ta_lower(text[i]);
        name.text[at++] = (char)((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') ? text[i] : '_');
    }
    return name;
}

const char *ta_stac_claim(ta_stac_item *item, const char *name)
{
    ta_flow *flow = item->reader->flow;
    if (json_object_get(item->names, name))
        return NULL;
    if (json_object_size(item->names) == TA_STAC_MOST_NAMES)
        return ta_flow_fail(flow, TA_ERR_LIMIT,
                            "the item %.100s has more than the limit of %d rasters, bands and numbers",
                            ta_json_text(item->json, "id"), TA_STAC_MOST_NAMES);
    if (json_object_set_new_nocheck(item->names, name, json_true()) != 0)
        return ta_flow_fail(flow, TA_ERR_MEMORY, "out of memory");
    return ta_stac_keep_text(item->reader, name);
}

static void add_number(ta_stac_item *item, const char *key, const json_t *value)
{
    const double number = json_is_boolean(value) ? json_is_true(value) : ta_json_number(value);
    const char *name = isnan(number) ? NULL : ta_stac_claim(item, ta_stac_name_of(key, strlen(key)).text);
    if (name)
        item->reader->numbers[item->scene.listed.number_count++] = (ta_scene_number){name, number};
}

static void add_numbers(ta_stac_item *item)
{
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)item->properties, key, value)
        /* These describe the rasters, and a table would read its `nodata` so. */
        if (strcmp(key, "nodata") != 0 && strncmp(key, "raster:", 7) != 0) add_number(item, key, value);
}

/* The scene */

/* "Sentinel-2A" and "sentinel-2a" are one. Radar sees a place twice in a day, going up and going down. */
static const char *platform_of(const ta_stac_item *item)
{
    const char *platform = first_text(item->properties, (const char *[]){"platform", "eo:platform", NULL});
    const bool is_ascending = !item->product && ta_json_is(item->properties, "sat:orbit_state", "ascending");
    platform = *platform ? platform : *item->collection ? item->collection : "items";
    char text[TA_STAC_LONGEST_NAME];
    ta_stac_name name = ta_stac_name_of(platform, strlen(platform));
    for (char *c = name.text; *c; c++)
        *c = (char)(*c == '_' ? '-' : ta_lower(*c));
    /* HLS has the platforms of the scenes that it was made from. */
    const bool is_hls =
        item->product && !strstr(name.text, "hls") && strcmp(item->product->sensor, "hls") == 0;
    ta_format(text, sizeof text, "%s%s", name.text, is_ascending ? "-ascending" : is_hls ? "-hls" : "");
    return ta_stac_keep_text(item->reader, text);
}

/* With the room that ta_flow_append() counts on. */
static void *keep_array(ta_flow *flow, const void *items, int count, size_t size)
{
    size_t room = 1;
    while (room < (size_t)count)
        room *= 2;
    void *kept = count > 0 ? ta_flow_alloc(flow, room, size) : NULL;
    return kept ? memcpy(kept, items, (size_t)count * size) : NULL;
}

static void tally(ta_stac_tally *tally, bool applies, const char *id)
{
    if (applies && tally->count++ == 0)
        tally->first = id;
}

ta_status ta_stac_note_collection(json_t *collections, const char *id, ta_error *err)
{
    enum { ENOUGH = 64 };
    const bool is_noted = !*id || json_object_size(collections) == ENOUGH || json_object_get(collections, id);
    return ta_stac_stored(!is_noted && json_object_set_new(collections, id, json_true()), err);
}

static ta_status add_scene(ta_stac_item *item, ta_error *err)
{
    ta_stac_reader *reader = item->reader;
    ta_listed_scene *scene = &item->scene.listed;
    const char *id = scene->entry.id = ta_flow_copy_text(reader->flow, ta_json_text(item->json, "id"));
    ta_stac_find_product(item);
    add_number(item, "cloud", json_object_get(item->properties, "eo:cloud_cover"));
    TA_TRY(ta_stac_read_assets(item, err));
    add_numbers(item);
    tally(&reader->without_rasters, scene->asset_count == 0, id);
    tally(&reader->offset_unknown, item->has_unknown_offset, id);
    tally(&reader->offset_disputed, item->has_disputed_offset, id);
    if (scene->asset_count == 0)
        return TA_OK;
    if (reader->count == TA_MAX_SCENES)
        return TA_FAIL(err, TA_ERR_LIMIT, "more items match than the limit of %d scenes", TA_MAX_SCENES);
    scene->assets = keep_array(reader->flow, reader->assets, scene->asset_count, sizeof *scene->assets);
    scene->numbers = keep_array(reader->flow, reader->numbers, scene->number_count, sizeof *scene->numbers);
    scene->definitions =
        keep_array(reader->flow, reader->definitions, scene->definition_count, sizeof *scene->definitions);
    item->scene.platform = platform_of(item);
    TA_TRY(ta_reserve(&reader->scenes, &reader->capacity, reader->count + 1, sizeof *reader->scenes, err));
    reader->scenes[reader->count++] = item->scene;
    return ta_stac_note_collection(reader->chosen_collections, item->collection, err);
}

bool ta_stac_names_collection(const ta_stac_reader *reader, const char *id)
{
    for (int i = 0; i < reader->options.collection_count; i++)
        if (strcmp(reader->options.collections[i], id) == 0)
            return true;
    return reader->options.collection_count == 0;
}

/* Pages may overlap, and catalogs list an item twice. Ids alone are not unique in home-made ones. */
static uint64_t digest_of(const ta_stac_item *item)
{
    const ta_bounds *footprint = &item->scene.listed.entry.footprint;
    const json_t *first = json_object_iter_value(json_object_iter(json_object_get(item->json, "assets")));
    const char *href = ta_json_text(first, "href");
    uint64_t digest = ta_hash(ta_hash(0, footprint, sizeof *footprint), href, strcspn(href, "?"));
    digest = ta_hash_text(ta_hash_text(digest, ta_json_text(item->json, "id")), item->collection);
    return ta_hash_text(digest, time_text(item->properties));
}

static ta_status choose(ta_stac_item *item, bool is_wanted, ta_error *err)
{
    ta_stac_reader *reader = item->reader;
    if (!ta_stac_is_new(reader, digest_of(item))) {
        reader->repeats++;
        return TA_OK;
    }
    if (!is_wanted && !ta_stac_names_collection(reader, item->collection)) {
        reader->of_other_collections++;
        return ta_stac_note_collection(reader->other_collections, item->collection, err);
    }
    TA_TRY(read_time(item, err));
    if (!meets_dates(reader, item->scene.seconds, item->scene.seconds))
        reader->of_other_dates++;
    else if (!meets_area(reader, item->scene.listed.entry.footprint))
        reader->of_other_places++;
    else
        return add_scene(item, err);
    return TA_OK;
}

ta_status ta_stac_read_item(ta_stac_item *item, bool is_wanted, ta_error *err)
{
    ta_stac_reader *reader = item->reader;
    item->properties = json_object_get(item->json, "properties");
    if (ta_flow_cancelled(reader->flow))
        return ta_fail_cancelled(err);
    if (++reader->items > TA_STAC_MOST_ITEMS)
        return TA_FAIL(err, TA_ERR_LIMIT, "there are more than the limit of %d items to read",
                       TA_STAC_MOST_ITEMS);
    if (!json_is_object(item->properties) || !json_is_object(json_object_get(item->json, "assets")))
        return TA_FAIL(err, TA_ERR_FORMAT, "entry %d is not a STAC item, which has properties and assets",
                       reader->items);
    const char *own = ta_json_text(item->json, "collection");
    own = *own ? own : ta_json_text(item->properties, "collection");
    item->collection = *own ? own : item->collection;
    item->scene.listed.entry =
        (ta_scene_entry){sizeof(ta_scene_entry), .footprint = footprint_of(item->json)};
    item->names = json_object();
    const ta_status status = choose(item, is_wanted, err);
    json_decref(item->names);
    TA_TRY(ta_add_context(err, status, "the item %.100s", ta_json_text(item->json, "id")));
    return ta_flow_check(reader->flow, err);
}

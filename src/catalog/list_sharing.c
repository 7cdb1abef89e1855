/*
 * One walk over the scenes both packs and unpacks them. Every task gets the bytes, so what scenes share goes
 * once, and a source goes as its difference from the one before.
 */
#include "catalog/list_sharing.h"

#include "base/hash.h"
#include "base/memory.h"
#include "catalog/arrays.h"
#include "crs/crs.h"
#include "flow/engine.h"

typedef struct {
    ta_flow *flow; /* which has any failure */
    bool unpacks;
    char *bytes;
    size_t at, size;
    const void **shared; /* in the order of their first mention */
    size_t shared_count, shared_capacity;
    ta_hash_table positions; /* in `shared`, while packing */
    ta_asset last;
} parcel;

static void refuse(parcel *p)
{
    ta_flow_fail(p->flow, TA_ERR_MISMATCH,
                 "the driver and a worker have different plans: the driver sent no list of scenes");
}

static void pass_bytes(parcel *p, void *bytes, size_t size)
{
    ta_error err;
    if (p->unpacks && size > p->size - p->at)
        refuse(p);
    if (size == 0 || !ta_flow_ok(p->flow))
        return;
    if (p->unpacks)
        memcpy(bytes, p->bytes + p->at, size);
    else if (ta_flow_accept(p->flow, ta_reserve(&p->bytes, &p->size, p->at + size, 1, &err), &err))
        memcpy(p->bytes + p->at, bytes, size);
    p->at += size;
}

#define PASS(p, field) pass_bytes(p, &(field), sizeof(field))

/* In one byte where it fits. Unpacking ignores `count`, and gives at most `most`. */
static size_t pass_count(parcel *p, size_t count, size_t most)
{
    uint8_t small = (uint8_t)TA_MIN_OF(count, UINT8_MAX);
    uint32_t large = (uint32_t)count;
    PASS(p, small);
    if (small == UINT8_MAX)
        PASS(p, large);
    count = small == UINT8_MAX ? large : small;
    if (p->unpacks && count > most)
        refuse(p);
    return ta_flow_ok(p->flow) ? count : 0;
}

/* All but what it has in common with the start of `before`. Unpacking has no `text`. */
static const char *pass_text_after(parcel *p, const char *text, const char *before)
{
    size_t same = 0;
    while (text && text[same] && text[same] == before[same])
        same++;
    same = pass_count(p, same, strlen(before));
    const size_t rest = pass_count(p, text ? strlen(text + same) : 0, p->size);
    char *whole = text ? (char *)text : ta_flow_alloc(p->flow, same + rest + 1, 1);
    if (!whole)
        return "";
    if (!text)
        memcpy(whole, before, same);
    pass_bytes(p, whole + same, rest);
    return whole;
}

static const void *pass_new_text(parcel *p, const void *text)
{
    return pass_text_after(p, text, "");
}

static const void *pass_new_grid(parcel *p, const void *given)
{
    ta_grid grid = given ? *(const ta_grid *)given : (ta_grid){.size = sizeof grid};
    int code = given ? ta_crs_definition_of(grid.crs)->code : 0;
    PASS(p, grid.cols);
    PASS(p, grid.rows);
    PASS(p, grid.transform);
    PASS(p, code);
    if (given)
        return given;
    grid.crs = ta_crs_from_epsg(p->flow, code);
    return ta_flow_copy(p->flow, &grid, 1, sizeof grid);
}

/* What has one address in the driver has one in a worker. */
static const void *pass_shared(parcel *p, const void *item, const void *(*pass_new)(parcel *, const void *))
{
    const uint64_t hash = ta_hash_word(0, (uintptr_t)item);
    size_t position = p->shared_count;
    for (ta_hash_search search = ta_hash_find(&p->positions, hash); ta_hash_next(&search);)
        if (p->shared[search.item.position] == item)
            position = search.item.position;
    const size_t number = pass_count(p, item ? position + 1 : 0, p->shared_count + 1);
    if (number == 0)
        return item;
    if (number <= p->shared_count)
        return p->shared[number - 1];
    item = pass_new(p, item);
    ta_error err;
    ta_status status = ta_reserve(&p->shared, &p->shared_capacity, number, sizeof *p->shared, &err);
    if (status == TA_OK && !p->unpacks)
        status = ta_hash_add(&p->positions, hash, (ta_hash_item){.position = position}, &err);
    if (ta_flow_accept(p->flow, status, &err))
        p->shared[p->shared_count++] = item;
    return item;
}

static void pass_text(parcel *p, const char **text)
{
    *text = pass_shared(p, *text, pass_new_text);
}

/* One byte where it has the bits of `usual`. */
static void pass_number(parcel *p, double *number, double usual)
{
    uint64_t bits[2];
    memcpy(bits, (double[]){*number, usual}, sizeof bits);
    if (pass_count(p, bits[0] != bits[1], 1))
        PASS(p, *number);
    else if (p->unpacks)
        *number = usual;
}

static void pass_flag(parcel *p, bool *flag)
{
    *flag = pass_count(p, *flag, 1);
}

static void pass_rescaling(parcel *p, ta_rescaling *rescaling)
{
    pass_flag(p, &rescaling->has_scale);
    pass_flag(p, &rescaling->has_offset);
    pass_number(p, &rescaling->scale, p->last.rescaling.scale);
    pass_number(p, &rescaling->offset, p->last.rescaling.offset);
}

static void pass_asset(parcel *p, ta_asset *asset)
{
    asset->size = sizeof *asset;
    pass_text(p, &asset->name);
    asset->source = pass_text_after(p, asset->source, p->last.source);
    pass_rescaling(p, &asset->rescaling);
    pass_text(p, &asset->nodata);
    pass_flag(p, &asset->quality);
    pass_flag(p, &asset->is_declared);
    pass_number(p, &asset->saturated, p->last.saturated);
    pass_text(p, &asset->unit);
    asset->grid = pass_shared(p, asset->grid, pass_new_grid);
    p->last = *asset;
}

static void pass_entry(parcel *p, ta_scene_entry *entry)
{
    entry->size = sizeof *entry;
    PASS(p, entry->date);
    pass_flag(p, &entry->date_is_guess);
    pass_flag(p, &entry->has_time);
    PASS(p, entry->time);
    pass_text(p, &entry->folder);
    pass_text(p, &entry->sensor);
    pass_rescaling(p, &entry->rescaling);
    pass_text(p, &entry->pass);
    entry->grid = pass_shared(p, entry->grid, pass_new_grid);
    PASS(p, entry->footprint);
    pass_text(p, &entry->id);
}

/* Unpacking makes it zeroed, with the room that ta_flow_append() counts on. */
static void *pass_array(parcel *p, void *items, int *count, size_t size)
{
    const size_t passed = pass_count(p, (size_t)*count, p->size);
    if (!p->unpacks || passed == 0)
        return items;
    size_t room = 1;
    while (room < passed)
        room *= 2;
    items = ta_flow_alloc(p->flow, room, size);
    *count = items ? (int)passed : 0;
    return items;
}

static void pass_scene(parcel *p, ta_listed_scene *scene)
{
    pass_entry(p, &scene->entry);
    scene->assets = pass_array(p, scene->assets, &scene->asset_count, sizeof *scene->assets);
    for (int i = 0; i < scene->asset_count; i++)
        pass_asset(p, &scene->assets[i]);
    scene->numbers = pass_array(p, scene->numbers, &scene->number_count, sizeof *scene->numbers);
    for (int i = 0; i < scene->number_count; i++) {
        pass_text(p, &scene->numbers[i].name);
        pass_number(p, &scene->numbers[i].value, 0);
    }
    scene->definitions =
        pass_array(p, scene->definitions, &scene->definition_count, sizeof *scene->definitions);
    for (int i = 0; i < scene->definition_count; i++) {
        pass_text(p, &scene->definitions[i].name);
        pass_text(p, &scene->definitions[i].formula);
    }
}

static void release(parcel *p)
{
    if (!p->unpacks)
        free(p->bytes);
    free(p->shared);
    ta_hash_table_free(&p->positions);
}

static parcel pack(ta_scene_list *list, int first)
{
    parcel p = {list->flow, .last = {.source = ""}};
    pass_count(&p, (size_t)(list->count - first), TA_MAX_SCENES);
    for (int i = first; i < list->count; i++)
        pass_scene(&p, &list->scenes[i]);
    return p;
}

ta_bytes ta_scene_list_pack(ta_scene_list *list)
{
    parcel p = pack(list, 0);
    const void *copy = ta_flow_ok(p.flow) ? ta_flow_copy(p.flow, p.bytes, p.at, 1) : NULL;
    release(&p);
    return (ta_bytes){copy, copy ? p.at : 0};
}

void ta_scene_list_unpack(ta_scene_list *list, ta_bytes packed)
{
    parcel p = {list->flow, true, (char *)packed.data, .size = packed.size, .last = {.source = ""}};
    for (size_t left = pass_count(&p, 0, TA_MAX_SCENES); left > 0 && ta_flow_ok(p.flow); left--) {
        ta_listed_scene scene = {0};
        pass_scene(&p, &scene);
        ta_scene_list_adopt(list, &scene);
    }
    if (p.at != p.size)
        refuse(&p);
    release(&p);
}

void ta_scene_list_share(ta_scene_list *list, int first)
{
    if (ta_flow_is_worker(list->flow)) {
        ta_scene_list_unpack(list, ta_flow_agree(list->flow, (ta_bytes){0}));
    } else if (ta_flow_is_driver(list->flow) && ta_flow_ok(list->flow)) {
        parcel p = pack(list, first);
        ta_flow_agree(p.flow, (ta_bytes){p.bytes, p.at});
        release(&p);
        ta_flow_restart_planning_clock(list->flow);
    }
}

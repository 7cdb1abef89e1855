#include "layer/cache.h"

#include <string.h>

#include "base/memory.h"
#include "tile/tile.h"

/* Some reads of one block by one window. It is in the lists of both until the last is made. */
typedef struct ta_expectation {
    struct ta_expectation *earlier_of_window, *next_of_block;
    const ta_expected *by;
    ta_cached *entry;
    int reads, top, bottom;
} expectation;

/* It lives while it is pinned, is expected or has a tile. It waits while it has a tile and is not pinned. */
struct ta_cached {
    ta_block_key key;
    ta_cached *older, *newer;              /* while it waits */
    expectation *expected, *last_expected; /* in the order of the windows */
    ta_tile *tile;
    size_t bytes;
    int top, pins;
    bool decoding, streamed;
};

enum { MOST_DROPPED = 16 };

/* Tiles to release once the lock is let go, since giving memory back can be slow. */
typedef struct {
    ta_tile *tiles[MOST_DROPPED];
    size_t count;
} dropped;

static uint64_t hash_of(ta_block_key key)
{
    return ta_hash(0, &key, sizeof key);
}

static ta_cached *find(const ta_block_cache *cache, ta_block_key key)
{
    for (ta_hash_search search = ta_hash_find(&cache->entries, hash_of(key)); ta_hash_next(&search);)
        if (memcmp(&((const ta_cached *)search.item.pointer)->key, &key, sizeof key) == 0)
            return search.item.pointer;
    return NULL;
}

static ta_status find_or_add(ta_block_cache *cache, ta_block_key key, ta_cached **out, ta_error *err)
{
    if ((*out = find(cache, key)))
        return TA_OK;
    ta_cached *added = ta_alloc_zeroed(1, sizeof *added, err);
    if (!added || ta_hash_add(&cache->entries, hash_of(key), (ta_hash_item){added}, err) != TA_OK) {
        free(added);
        return TA_ERR_MEMORY;
    }
    added->key = key;
    *out = added;
    return TA_OK;
}

static void start_waiting(ta_block_cache *cache, ta_cached *entry)
{
    ta_cached **oldest = &cache->waiting[entry->streamed].oldest,
              **newest = &cache->waiting[entry->streamed].newest;
    entry->older = *newest;
    entry->newer = NULL;
    if (*newest)
        (*newest)->newer = entry;
    else
        *oldest = entry;
    *newest = entry;
    cache->waiting_bytes += entry->bytes;
}

static void stop_waiting(ta_block_cache *cache, ta_cached *entry)
{
    if (entry->older)
        entry->older->newer = entry->newer;
    else
        cache->waiting[entry->streamed].oldest = entry->newer;
    if (entry->newer)
        entry->newer->older = entry->older;
    else
        cache->waiting[entry->streamed].newest = entry->older;
    cache->waiting_bytes -= entry->bytes;
}

/* Of an entry that nobody has pinned. The entry goes too, unless it is expected. */
static void drop_tile(ta_block_cache *cache, ta_cached *entry, dropped *later)
{
    if (entry->tile) {
        stop_waiting(cache, entry);
        cache->bytes -= entry->bytes;
        if (later->count < MOST_DROPPED)
            later->tiles[later->count++] = entry->tile;
        else
            ta_tile_release(entry->tile);
        entry->tile = NULL;
    }
    if (!entry->expected) {
        ta_hash_remove(&cache->entries, hash_of(entry->key), (ta_hash_item){entry});
        free(entry);
    }
}

static void drop_if_unwanted(ta_block_cache *cache, ta_cached *entry, dropped *later)
{
    if (entry->pins == 0 && !entry->expected && !(entry->tile && cache->keeps_unexpected))
        drop_tile(cache, entry, later);
}

static void trim_and_unlock(ta_block_cache *cache, dropped *later)
{
    while (cache->waiting_bytes > cache->limit)
        drop_tile(cache, cache->waiting[cache->waiting[false].oldest == NULL].oldest, later);
    pthread_mutex_unlock(&cache->lock);
    while (later->count > 0)
        ta_tile_release(later->tiles[--later->count]);
}

void ta_cache_init(ta_block_cache *cache, size_t limit, bool keeps_unexpected)
{
    *cache = (ta_block_cache){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .limit = limit,
                              .keeps_unexpected = keeps_unexpected};
}

void ta_cache_set_limit(ta_block_cache *cache, size_t bytes)
{
    pthread_mutex_lock(&cache->lock);
    cache->limit = bytes;
    trim_and_unlock(cache, &(dropped){.count = 0});
}

void ta_cache_clear(ta_block_cache *cache)
{
    ta_cache_set_limit(cache, 0);
    ta_hash_table_free(&cache->entries);
}

void ta_cache_destroy(ta_block_cache *cache)
{
    ta_cache_clear(cache);
    pthread_cond_destroy(&cache->filled);
    pthread_mutex_destroy(&cache->lock);
}

/* Takes up to `reads` off what a window expects of a block. */
static void settle(ta_cached *entry, const ta_expected *by, int reads)
{
    expectation *before = NULL, *own = entry->expected;
    for (; own && own->by != by; own = own->next_of_block)
        before = own;
    if (!own || (own->reads -= TA_MIN_OF(reads, own->reads)) > 0)
        return;
    if (before)
        before->next_of_block = own->next_of_block;
    else
        entry->expected = own->next_of_block;
    if (entry->last_expected == own)
        entry->last_expected = before;
}

/* A window is traced in one go, so if it expects the block already, it was the last to. */
static ta_status add_read(ta_block_cache *cache, ta_expected *by, ta_cached *entry,
                          const ta_traced_block *block, dropped *later, ta_error *err)
{
    expectation *last = entry->last_expected;
    if (last && last->by == by) {
        last->reads++;
        last->top = TA_MIN_OF(last->top, block->top);
        last->bottom = TA_MAX_OF(last->bottom, block->bottom);
        return TA_OK;
    }
    expectation *added = ta_alloc(1, sizeof *added, err);
    if (!added) {
        drop_if_unwanted(cache, entry, later);
        return TA_ERR_MEMORY;
    }
    *added = (expectation){by->latest, NULL, by, entry, 1, block->top, block->bottom};
    if (last)
        last->next_of_block = added;
    else
        entry->expected = added;
    by->latest = entry->last_expected = added;
    return TA_OK;
}

ta_status ta_cache_expect(ta_block_cache *cache, ta_expected *by, const ta_traced_block *block, ta_error *err)
{
    dropped later = {.count = 0};
    ta_cached *entry;
    pthread_mutex_lock(&cache->lock);
    ta_status status = find_or_add(cache, block->key, &entry, err);
    if (status == TA_OK)
        status = add_read(cache, by, entry, block, &later, err);
    trim_and_unlock(cache, &later);
    return status;
}

void ta_cache_forget(ta_block_cache *cache, ta_expected *by)
{
    dropped later = {.count = 0};
    pthread_mutex_lock(&cache->lock);
    while (by->latest) {
        expectation *latest = by->latest;
        by->latest = latest->earlier_of_window;
        if (latest->reads > 0) {
            settle(latest->entry, by, latest->reads);
            drop_if_unwanted(cache, latest->entry, &later);
        }
        free(latest);
    }
    trim_and_unlock(cache, &later);
}

bool ta_cache_holds(ta_block_cache *cache, ta_block_key key)
{
    pthread_mutex_lock(&cache->lock);
    const ta_cached *entry = find(cache, key);
    const bool holds = entry && (entry->tile || entry->decoding);
    pthread_mutex_unlock(&cache->lock);
    return holds;
}

bool ta_cache_has_room(ta_block_cache *cache, size_t bytes)
{
    pthread_mutex_lock(&cache->lock);
    const bool has_room = ta_size_add(cache->bytes, bytes) <= cache->limit / 2;
    pthread_mutex_unlock(&cache->lock);
    return has_room;
}

bool ta_cache_wants(ta_block_cache *cache, ta_block_key key)
{
    pthread_mutex_lock(&cache->lock);
    const ta_cached *entry = find(cache, key);
    const bool wanted = cache->keeps_unexpected || (entry && entry->expected);
    pthread_mutex_unlock(&cache->lock);
    return wanted;
}

ta_status ta_cache_pin(ta_block_cache *cache, ta_block_key key, bool streamed, ta_cached **out, ta_error *err)
{
    pthread_mutex_lock(&cache->lock);
    const ta_status status = find_or_add(cache, key, out, err);
    if (status == TA_OK) {
        (*out)->streamed = streamed;
        if ((*out)->pins++ == 0 && (*out)->tile)
            stop_waiting(cache, *out);
    }
    pthread_mutex_unlock(&cache->lock);
    return status;
}

/* Without the memory for a copy, it stays whole. */
static void keep_expected_rows(ta_block_cache *cache, ta_cached *entry, dropped *later)
{
    enum { LEAST_GAIN = 8, SMALLEST_BYTES = 64 << 10 };
    if (!entry->expected || entry->streamed || entry->bytes < SMALLEST_BYTES)
        return;
    const ta_tile *whole = entry->tile;
    int top = entry->expected->top, bottom = entry->expected->bottom;
    for (const expectation *e = entry->expected; e && bottom - top <= whole->rows / LEAST_GAIN;
         e = e->next_of_block) {
        top = TA_MIN_OF(top, e->top);
        bottom = TA_MAX_OF(bottom, e->bottom);
    }
    ta_tile *part;
    if (bottom - top > whole->rows / LEAST_GAIN || top < entry->top || bottom > entry->top + whole->rows ||
        ta_tile_alloc(whole->cols, bottom - top, &whole->bands[0].memory, 1, &part, NULL) != TA_OK)
        return;
    ta_band_paste(&part->bands[0].memory, 0, 0, &whole->bands[0].memory,
                  (ta_window){0, top - entry->top, part->cols, part->rows});
    later->tiles[later->count++] = entry->tile;
    const size_t freed = ta_tile_bytes(whole) - ta_tile_bytes(part);
    cache->bytes -= freed;
    entry->bytes -= freed;
    entry->tile = part;
    entry->top = top;
}

int ta_cached_top(const ta_cached *entry)
{
    return entry->top;
}

void ta_cache_unpin(ta_block_cache *cache, ta_cached *entry, const ta_expected *read_by)
{
    dropped later = {.count = 0};
    pthread_mutex_lock(&cache->lock);
    if (read_by)
        settle(entry, read_by, 1);
    if (--entry->pins == 0 && entry->tile) {
        keep_expected_rows(cache, entry, &later);
        start_waiting(cache, entry);
    }
    drop_if_unwanted(cache, entry, &later);
    trim_and_unlock(cache, &later);
}

ta_block_state ta_cache_get(ta_block_cache *cache, ta_cached *entry, ta_cache_intent intent,
                            const ta_tile **tile)
{
    pthread_mutex_lock(&cache->lock);
    while (entry->decoding && intent == TA_CACHE_CLAIM_OR_WAIT)
        pthread_cond_wait(&cache->filled, &cache->lock);
    ta_block_state state = entry->tile ? TA_BLOCK_READY : entry->decoding ? TA_BLOCK_BUSY : TA_BLOCK_MISSING;
    if (state == TA_BLOCK_MISSING && intent != TA_CACHE_LOOK) {
        entry->decoding = true;
        state = TA_BLOCK_CLAIMED;
    }
    *tile = entry->tile;
    pthread_mutex_unlock(&cache->lock);
    return state;
}

void ta_cache_fill(ta_block_cache *cache, ta_cached *entry, ta_tile *tile)
{
    pthread_mutex_lock(&cache->lock);
    entry->decoding = false;
    entry->tile = tile;
    entry->top = 0;
    entry->bytes = tile ? ta_tile_bytes(tile) + TA_BLOCK_OVERHEAD : 0;
    cache->bytes += entry->bytes;
    cache->totals.decoded++;
    cache->totals.peak_bytes = TA_MAX_OF(cache->totals.peak_bytes, cache->bytes);
    pthread_cond_broadcast(&cache->filled);
    pthread_mutex_unlock(&cache->lock);
}

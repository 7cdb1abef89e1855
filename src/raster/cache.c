#include "raster/cache.h"

#include <pthread.h>

#include "base/memory.h"
#include "flow/flow.h"

struct ta_cached {
    const ta_image *image;
    ta_block_id block;
    ta_cached *next_in_bucket;
    ta_cached *older, *newer; /* while it waits */
    ta_tile *tile;
    size_t bytes;
    int64_t unserved;
    int pins;
    bool decoding;
};

typedef struct {
    ta_cached *oldest, *newest;
    size_t bytes, limit;
} queue;

struct ta_block_cache {
    pthread_mutex_t lock;
    pthread_cond_t filled;
    ta_cached **buckets;
    size_t bucket_count, entry_count, bytes;
    queue waiting[2]; /* by whether the image is streamed */
    ta_cache_totals totals;
};

static ta_cached **bucket_of(const ta_block_cache *cache, const ta_image *image, ta_block_id block)
{
    const uint64_t odd = 0x9e3779b97f4a7c15U;
    uint64_t hash = (uintptr_t)image * odd;
    hash = (((hash + (uint64_t)block.plane) * odd + (uint64_t)block.row) * odd + (uint64_t)block.col) * odd;
    return &cache->buckets[(hash >> 32) & (cache->bucket_count - 1)];
}

static void add_to_bucket(ta_block_cache *cache, ta_cached *entry)
{
    ta_cached **bucket = bucket_of(cache, entry->image, entry->block);
    entry->next_in_bucket = *bucket;
    *bucket = entry;
}

static ta_status grow(ta_block_cache *cache, ta_error *err)
{
    ta_cached **old = cache->buckets;
    const size_t old_count = cache->bucket_count, count = TA_MAX_OF(2 * old_count, 256);
    ta_cached **buckets = ta_alloc_zeroed(count, sizeof(ta_cached *), err);
    if (!buckets)
        return TA_ERR_MEMORY;
    cache->buckets = buckets;
    cache->bucket_count = count;
    for (size_t i = 0; i < old_count; i++)
        for (ta_cached *entry = old[i], *next; entry; entry = next) {
            next = entry->next_in_bucket;
            add_to_bucket(cache, entry);
        }
    free(old);
    return TA_OK;
}

static void enqueue(queue *queue, ta_cached *entry)
{
    entry->older = queue->newest;
    entry->newer = NULL;
    *(queue->newest ? &queue->newest->newer : &queue->oldest) = entry;
    queue->newest = entry;
    queue->bytes += entry->bytes;
}

static void dequeue(queue *queue, ta_cached *entry)
{
    *(entry == queue->oldest ? &queue->oldest : &entry->older->newer) = entry->newer;
    *(entry == queue->newest ? &queue->newest : &entry->newer->older) = entry->older;
    queue->bytes -= entry->bytes;
}

/* Moves an entry that is in no queue to a list, to be freed once the lock is let go. */
static void retire(ta_block_cache *cache, ta_cached *entry, ta_cached **retired)
{
    ta_cached **link = bucket_of(cache, entry->image, entry->block);
    while (*link != entry)
        link = &(*link)->next_in_bucket;
    *link = entry->next_in_bucket;
    cache->entry_count--;
    cache->bytes -= entry->bytes;
    entry->next_in_bucket = *retired;
    *retired = entry;
}

static void free_entries(ta_cached *entry)
{
    for (ta_cached *next; entry; entry = next) {
        next = entry->next_in_bucket;
        ta_tile_release(entry->tile);
        free(entry);
    }
}

void ta_cache_clear(ta_block_cache *cache)
{
    for (size_t i = 0; i < cache->bucket_count; i++)
        free_entries(cache->buckets[i]);
    free(cache->buckets);
    cache->buckets = NULL;
    cache->bucket_count = cache->entry_count = cache->bytes = 0;
    cache->waiting[false] = cache->waiting[true] = (queue){0};
}

static void destroy_cache(void *object)
{
    ta_block_cache *cache = object;
    ta_cache_clear(cache);
    pthread_cond_destroy(&cache->filled);
    pthread_mutex_destroy(&cache->lock);
}

ta_block_cache *ta_cache_of(ta_flow *flow)
{
    static const char key;
    void **slot = ta_flow_slot(flow, &key);
    if (!slot || *slot)
        return slot ? *slot : NULL;
    ta_block_cache *cache = ta_flow_alloc(flow, 1, sizeof *cache);
    if (!cache)
        return NULL;
    pthread_mutex_init(&cache->lock, NULL);
    pthread_cond_init(&cache->filled, NULL);
    return *slot = ta_flow_own(flow, cache, destroy_cache) ? cache : NULL;
}

void ta_cache_set_limits(ta_block_cache *cache, size_t bytes, size_t streamed_bytes)
{
    cache->waiting[false].limit = bytes;
    cache->waiting[true].limit = streamed_bytes;
}

static ta_status find_or_add(ta_block_cache *cache, const ta_image *image, ta_block_id block, int64_t wanted,
                             ta_cached **out, ta_error *err)
{
    if (cache->entry_count >= cache->bucket_count)
        TA_TRY(grow(cache, err));
    ta_cached *entry = *bucket_of(cache, image, block);
    while (entry && !(entry->image == image && entry->block.plane == block.plane &&
                      entry->block.row == block.row && entry->block.col == block.col))
        entry = entry->next_in_bucket;
    if (!entry) {
        if (!(entry = ta_alloc(1, sizeof *entry, err)))
            return TA_ERR_MEMORY;
        *entry = (ta_cached){.image = image, .block = block, .unserved = wanted};
        add_to_bucket(cache, entry);
        cache->entry_count++;
    } else if (entry->pins == 0) {
        dequeue(&cache->waiting[image->streamed], entry);
    }
    entry->pins++;
    *out = entry;
    return TA_OK;
}

ta_status ta_cache_pin(ta_block_cache *cache, const ta_image *image, ta_block_id block, int64_t wanted,
                       ta_cached **out, ta_error *err)
{
    pthread_mutex_lock(&cache->lock);
    const ta_status status = find_or_add(cache, image, block, wanted, out, err);
    pthread_mutex_unlock(&cache->lock);
    return status;
}

void ta_cache_unpin(ta_block_cache *cache, ta_cached *entry, int64_t served)
{
    ta_cached *retired = NULL;
    queue *queue = &cache->waiting[entry->image->streamed];
    pthread_mutex_lock(&cache->lock);
    entry->unserved -= served;
    if (--entry->pins == 0 && (!entry->tile || entry->unserved <= 0))
        retire(cache, entry, &retired);
    else if (entry->pins == 0)
        enqueue(queue, entry);
    while (queue->oldest && queue->bytes > queue->limit) {
        ta_cached *oldest = queue->oldest;
        dequeue(queue, oldest);
        retire(cache, oldest, &retired);
    }
    pthread_mutex_unlock(&cache->lock);
    free_entries(retired);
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
    entry->bytes = tile ? ta_tile_bytes(tile) + TA_BLOCK_OVERHEAD : 0;
    cache->bytes += entry->bytes;
    cache->totals.decoded++;
    cache->totals.peak_bytes = TA_MAX_OF(cache->totals.peak_bytes, cache->bytes);
    pthread_cond_broadcast(&cache->filled);
    pthread_mutex_unlock(&cache->lock);
}

ta_cache_totals ta_cache_get_totals(ta_block_cache *cache)
{
    pthread_mutex_lock(&cache->lock);
    const ta_cache_totals totals = cache->totals;
    pthread_mutex_unlock(&cache->lock);
    return totals;
}

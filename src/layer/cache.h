/*
 * A reader's decoded blocks. Workers pin a block while they use it, and one of them decodes it. In a run, a
 * block then waits for as long as reads of it are expected, and otherwise for as long as there is room. Any
 * thread may use a cache, but to begin, clear or end it.
 */
#ifndef TA_LAYER_CACHE_H
#define TA_LAYER_CACHE_H

#include <pthread.h>

#include "base/hash.h"
#include "layer/footprint.h"

enum { TA_BLOCK_OVERHEAD = 320 }; /* bytes that a block takes beyond its cells */

typedef struct ta_cached ta_cached;

typedef struct {
    uint64_t decoded;
    size_t peak_bytes; /* of blocks, pinned or waiting */
} ta_cache_totals;

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t filled;
    ta_hash_table entries;
    /* Those that nobody has pinned, by whether they are streamed. To lose one of those is to decode its
     * strip again from the top, so they go last. */
    struct {
        ta_cached *oldest, *newest;
    } waiting[2];
    size_t bytes, waiting_bytes, limit;
    bool keeps_unexpected;
    ta_cache_totals totals;
} ta_block_cache;

/* The reads that one window of a traversal has yet to make. Start it zeroed, and don't move it. */
typedef struct {
    struct ta_expectation *latest;
} ta_expected;

void ta_cache_init(ta_block_cache *cache, size_t limit, bool keeps_unexpected);
/* Once nothing is pinned or expected. */
void ta_cache_clear(ta_block_cache *cache);
void ta_cache_destroy(ta_block_cache *cache);

/* The bytes that may wait. */
void ta_cache_set_limit(ta_block_cache *cache, size_t bytes);

ta_status ta_cache_expect(ta_block_cache *cache, ta_expected *by, const ta_traced_block *block,
                          ta_error *err);
/* Gives up whatever it still expects. */
void ta_cache_forget(ta_block_cache *cache, ta_expected *by);
/* Whether the block is decoded, or is being. */
bool ta_cache_holds(ta_block_cache *cache, ta_block_key key);
/* Whether so many more bytes would leave it at most half full. */
bool ta_cache_has_room(ta_block_cache *cache, size_t bytes);
/* Whether the block would wait in the cache if it were decoded now. */
bool ta_cache_wants(ta_block_cache *cache, ta_block_key key);

ta_status ta_cache_pin(ta_block_cache *cache, ta_block_key key, bool streamed, ta_cached **out,
                       ta_error *err);
/* Unless `read_by` is NULL, it has now made one of its reads of the block. */
void ta_cache_unpin(ta_block_cache *cache, ta_cached *entry, const ta_expected *read_by);

typedef enum {
    TA_BLOCK_READY,   /* `*tile` is good until the block is unpinned */
    TA_BLOCK_BUSY,    /* another worker is decoding it */
    TA_BLOCK_MISSING, /* nobody is */
    TA_BLOCK_CLAIMED  /* it was missing, and now the caller must call ta_cache_fill() */
} ta_block_state;

typedef enum { TA_CACHE_LOOK, TA_CACHE_CLAIM, TA_CACHE_CLAIM_OR_WAIT } ta_cache_intent;

ta_block_state ta_cache_get(ta_block_cache *cache, ta_cached *entry, ta_cache_intent intent,
                            const ta_tile **tile);
/*
 * Which row of a ready block its tile starts with. A block of which only a few rows are still expected, as
 * the margin of the windows below, keeps just those.
 */
int ta_cached_top(const ta_cached *entry);
/* Takes `tile` over. NULL says that decoding failed, and leaves the block missing. */
void ta_cache_fill(ta_block_cache *cache, ta_cached *entry, ta_tile *tile);

#endif

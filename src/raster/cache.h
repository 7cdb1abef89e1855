/*
 * The decoded blocks of all of a flow's files. Workers pin a block while they use it, and one of them
 * decodes it. A block that nobody has pinned waits until its cells have all been served, or room is needed.
 */
#ifndef TA_RASTER_CACHE_H
#define TA_RASTER_CACHE_H

#include "raster/driver.h"

typedef struct ta_block_cache ta_block_cache;
typedef struct ta_cached ta_cached;

#define TA_UNKNOWN_CELLS INT64_MAX
enum { TA_BLOCK_OVERHEAD = 320 }; /* bytes that a block takes beyond its cells */

/* One for each flow, which owns it. NULL after failing the flow. */
ta_block_cache *ta_cache_of(ta_flow *flow);

/*
 * Between runs: the bytes that may wait. Streamed blocks have room of their own, since to lose one is to
 * decode its strip again from the top.
 */
void ta_cache_set_limits(ta_block_cache *cache, size_t bytes, size_t streamed_bytes);
/* Between runs. */
void ta_cache_clear(ta_block_cache *cache);

/* The rest suit any thread. */

/* Finds a block, or adds it with `wanted` cells to serve. */
ta_status ta_cache_pin(ta_block_cache *cache, const ta_image *image, ta_block_id block, int64_t wanted,
                       ta_cached **out, ta_error *err);
void ta_cache_unpin(ta_block_cache *cache, ta_cached *entry, int64_t served);

typedef enum {
    TA_BLOCK_READY,   /* `*tile` is good until the block is unpinned */
    TA_BLOCK_BUSY,    /* another worker is decoding it */
    TA_BLOCK_MISSING, /* nobody is */
    TA_BLOCK_CLAIMED  /* it was missing, and now the caller must call ta_cache_fill() */
} ta_block_state;

typedef enum { TA_CACHE_LOOK, TA_CACHE_CLAIM, TA_CACHE_CLAIM_OR_WAIT } ta_cache_intent;

ta_block_state ta_cache_get(ta_block_cache *cache, ta_cached *entry, ta_cache_intent intent,
                            const ta_tile **tile);
/* Takes `tile` over. NULL says that decoding failed, and leaves the block missing. */
void ta_cache_fill(ta_block_cache *cache, ta_cached *entry, ta_tile *tile);

typedef struct {
    uint64_t decoded;
    size_t peak_bytes; /* of blocks, pinned or waiting */
} ta_cache_totals;

/* Over all runs so far. */
ta_cache_totals ta_cache_get_totals(ta_block_cache *cache);

#endif

/*
 * The stored bytes of remote blocks, fetched ahead of the workers. A flow and its scopes have one fetcher.
 *
 * A block's bytes are cut into pieces, and neighbouring pieces are merged into fetches of one request each.
 * For each window that is to be read, layer/wishes.h lists the fetches in the order of the reads. The fetcher
 * starts them in that order while there is room, and holds each until the window's reading has passed it.
 * After that it stays until its room is needed. Any thread may call these, but one at a time for each list.
 */
#ifndef TA_LAYER_FETCHER_H
#define TA_LAYER_FETCHER_H

#include <sys/queue.h>

#include "layer/cache.h"

enum {
    TA_PIECE_BYTES = 2 << 20,
    /* Enough for all connections to be busy with blocks of a usual size, beside those being decoded. */
    TA_AMPLE_FETCH_BYTES = 96 << 20
};

/* The piece of a block's bytes that holds the byte at `offset` of the file. */
ta_remote_bytes ta_piece_at(const ta_remote_bytes *block, uint64_t offset);

typedef struct ta_fetcher ta_fetcher;
typedef struct ta_fetch ta_fetch;

/* On what terms bytes are fetched ahead for some windows. */
typedef struct {
    ta_fetcher *fetcher;
    size_t room;  /* for all that the fetcher holds */
    size_t share; /* for what one window has yet to read */
    /* Where each block is decoded once, and needs no bytes from then on. NULL if it may be decoded again. */
    ta_block_cache *cache;
} ta_fetch_terms;

/* One piece that a window will read. */
typedef struct {
    ta_block_key key;
    const void *image; /* as it was traced; NULL unless the block could be decoded early */
    size_t piece;      /* until the list is announced: its place among the pieces */
    ta_fetch *fetch;   /* NULL if none is needed */
    size_t charge;     /* against the share */
    bool holds;
} ta_wish;

/* All that one window will read. It is made by malloc(), and so are its wishes. */
typedef struct ta_wishes {
    ta_fetch_terms terms;
    ta_wish *items;
    size_t count, capacity;

    /* For its maker */
    TAILQ_ENTRY(ta_wishes) of_maker;
    uint64_t number;
    size_t weight; /* about the bytes that it adds to those of earlier lists */

    /* The fetcher's */
    TAILQ_ENTRY(ta_wishes) in_line; /* while some are not issued */
    size_t passed, issued, charged;
    bool is_in_line;
} ta_wishes;

TAILQ_HEAD(ta_wishes_queue, ta_wishes);

/* A distinct piece among those of some lists. */
typedef struct {
    ta_remote_bytes bytes;
    ta_block_key key;
    const ta_wishes *latest_list; /* for its maker: the list that named it last */
    ta_fetch *fetch;
} ta_wished_piece;

typedef struct {
    uint64_t requests, bytes;
} ta_fetch_count;

/* NULL if there is no memory for it. */
ta_fetcher *ta_fetcher_of(const ta_flow *flow, ta_error *err);
/* One that knows nothing yet, for counting. Free it after its lists. */
ta_fetcher *ta_fetcher_new(ta_error *err);
void ta_fetcher_free(ta_fetcher *fetcher);

/*
 * Puts `first` and the lists after it in line, and adds the fetches that are new to `added`. It starts
 * nothing. After a failure they can only be dropped.
 */
ta_status ta_fetcher_announce(ta_wishes *first, ta_wished_piece *pieces, size_t count, ta_fetch_count *added,
                              ta_error *err);
/* A worker is about to read the window. Its list goes first, and what has room is started. */
void ta_fetcher_begin(ta_wishes *list);
/* Frees the list, and gives up the requests that no other names. Drop many from the last. Accepts NULL. */
void ta_fetcher_drop(ta_wishes *list);
/* Frees what no list holds, down to `bytes`. */
void ta_fetcher_trim(ta_fetcher *fetcher, size_t bytes);

/* Who reads. `list` may be NULL, and need not name what is read: that is then fetched at once. */
typedef struct {
    ta_fetcher *fetcher;
    ta_wishes *list;
    const ta_task *task;
} ta_fetching;

/* Copies a range within a block's bytes, once they have come. */
ta_status ta_fetcher_read(const ta_fetching *by, const ta_remote_bytes *block, ta_span range, void *buffer,
                          ta_error *err);

/*
 * For a reader with a list. Waits until the block's first bytes have come. If those of a block soon after it
 * in the list come first, it gives that block instead, once, and returns true. Any failure is left to the
 * reading.
 */
bool ta_fetcher_await(const ta_fetching *by, const ta_remote_bytes *block, ta_wish *early);
/* For another thread than the list's reader: the last block whose bytes are on their way, each once. */
bool ta_fetcher_claim_last(ta_wishes *list, ta_wish *out);

#endif

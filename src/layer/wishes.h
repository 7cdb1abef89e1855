/* From the footprints of windows to their lists for layer/fetcher.h. */
#ifndef TA_LAYER_WISHES_H
#define TA_LAYER_WISHES_H

#include "layer/fetcher.h"

/* Windows that are announced together, so that their pieces can be merged. For one thread. */
typedef struct {
    ta_tracer tracer; /* trace each window with this, after ta_batch_window() */
    ta_fetch_terms terms;
    bool takes_streams; /* whose bytes are otherwise left to their decoder to announce */
    size_t weight;      /* of its distinct pieces, and of its lists */

    struct ta_wishes_queue *queue;
    ta_wishes *first, *last;
    ta_wished_piece *pieces;
    size_t count, capacity;
    ta_hash_table positions;
    ta_status status;
    ta_error *err;
} ta_wish_batch;

/* Its lists are added to `queue`, whose owner drops them, also after a failure. */
ta_wish_batch ta_wish_batch_for(ta_fetch_terms terms, struct ta_wishes_queue *queue, ta_error *err);
/* Starts the list of the next window. Numbers must rise. False once anything has failed. */
bool ta_batch_window(ta_wish_batch *batch, uint64_t number);
/* Announces it, and frees what it has for itself. `added` may be NULL. */
ta_status ta_batch_announce(ta_wish_batch *batch, ta_fetch_count *added);

/* Takes a list off the queue, for the caller to drop. NULL if it has none of that number. */
ta_wishes *ta_take_wishes(struct ta_wishes_queue *queue, uint64_t number);
void ta_drop_all_wishes(struct ta_wishes_queue *queue);

#endif

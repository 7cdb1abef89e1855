/* The memory plan: how the limit is shared between a traversal's threads, the blocks that wait, and bytes
 * that are fetched ahead. */
#ifndef TA_LAYER_BUDGET_H
#define TA_LAYER_BUDGET_H

#include "layer/route.h"

typedef struct {
    ta_layer_plan plan;
    size_t task_bytes;   /* of each thread */
    size_t shared_bytes; /* for all threads and the cache together */
    size_t stream_bytes; /* the least that the cache can do with */
    size_t fetch_bytes;  /* for the stored bytes of remote blocks */
    bool fetches_again;  /* blocks are decoded again, and their stored bytes cannot wait either */
    bool is_tight;       /* blocks will be decoded again, for lack of room */
    size_t ample_bytes;  /* the limit at which they would not be */
    uint64_t stop_bytes; /* of the blocks that a typical stop decodes */
} ta_budget;

/* From the footprints of a sample of the route. Fails with TA_ERR_LIMIT if even one thread would pass the
 * limit. */
ta_status ta_plan_budget(const ta_route *route, ta_budget *budget, ta_error *err);

/* What is left for the cache, beside tasks of that size. */
size_t ta_cache_share(const ta_budget *budget, size_t task_bytes);

#endif

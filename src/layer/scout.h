/* Goes along a route ahead of the workers, as far as there is room for bytes, and lists what each stop needs.
 */
#ifndef TA_LAYER_SCOUT_H
#define TA_LAYER_SCOUT_H

#include "layer/budget.h"
#include "layer/wishes.h"

/* For one thread at a time. It must not move. */
typedef struct {
    const ta_route *route;
    ta_fetch_terms terms;
    struct ta_wishes_queue lists; /* of stops that no worker has begun */
    size_t weight;                /* of those */
    uint64_t next;                /* the first stop that is not listed */
} ta_scout;

/* `fetcher` may be NULL if the route is all local. */
void ta_scout_init(ta_scout *scout, const ta_route *route, const ta_budget *budget, ta_fetcher *fetcher,
                   ta_block_cache *cache);
/* The list of the stop that a task begins, for it to drop. */
ta_status ta_scout_stop(ta_scout *scout, const ta_task *task, uint64_t stop, ta_wishes **out, ta_error *err);
/* Gives up all that it has listed. */
void ta_scout_reset(ta_scout *scout);

/* What the whole route will ask for, with no request made. Blocks that are decoded again may take more. */
ta_status ta_count_fetches(const ta_route *route, const ta_budget *budget, ta_fetch_count *out,
                           ta_error *err);

#endif

#include "layer/scout.h"

#include "base/memory.h"

/* Pieces are merged within a batch, whose bytes are then all held together. */
enum { BATCHES_IN_ROOM = 4 };

void ta_scout_init(ta_scout *scout, const ta_route *route, const ta_budget *budget, ta_fetcher *fetcher,
                   ta_block_cache *cache)
{
    *scout = (ta_scout){route, .terms = {fetcher, budget->fetch_bytes,
                                         budget->fetch_bytes / (size_t)budget->plan.threads,
                                         budget->is_tight ? NULL : cache}};
    TAILQ_INIT(&scout->lists);
}

void ta_scout_reset(ta_scout *scout)
{
    ta_drop_all_wishes(&scout->lists);
    scout->weight = 0;
}

/* `counted` is NULL in a run. */
static ta_status list_batch(ta_scout *scout, uint64_t end, ta_fetch_count *counted, ta_error *err)
{
    ta_wish_batch batch = ta_wish_batch_for(scout->terms, &scout->lists, err);
    batch.takes_streams = counted != NULL;
    while (scout->next < end && batch.weight <= scout->terms.room / BATCHES_IN_ROOM &&
           ta_batch_window(&batch, scout->next))
        ta_trace_stop(scout->route, scout->next++, &batch.tracer);
    const ta_status status = ta_batch_announce(&batch, counted);
    for (const ta_wishes *list = batch.first; list; list = TAILQ_NEXT(list, of_maker))
        scout->weight += list->weight;
    return status;
}

static ta_wishes *take(ta_scout *scout, uint64_t stop)
{
    ta_wishes *list = ta_take_wishes(&scout->lists, stop);
    scout->weight -= list ? list->weight : 0;
    return list;
}

static void drop_before(ta_scout *scout, uint64_t stop)
{
    while (!TAILQ_EMPTY(&scout->lists) && TAILQ_FIRST(&scout->lists)->number < stop)
        ta_fetcher_drop(take(scout, TAILQ_FIRST(&scout->lists)->number));
}

ta_status ta_scout_stop(ta_scout *scout, const ta_task *task, uint64_t stop, ta_wishes **out, ta_error *err)
{
    /* On a cluster the stops before these, and after, go to other processes. */
    const uint64_t first = stop - TA_MIN_OF(ta_task_lag(task), stop),
                   end = stop + 1 + TA_MIN_OF(ta_task_lead(task), scout->route->stops - stop - 1);
    drop_before(scout, first);
    scout->next = TA_MAX_OF(scout->next, first);
    *out = take(scout, stop);
    if (!*out && stop < scout->next) { /* the route is being gone through again */
        ta_scout_reset(scout);
        scout->next = stop;
    }
    while (!*out || (scout->next < end && scout->weight <= scout->terms.room)) {
        TA_TRY(list_batch(scout, end, NULL, err));
        *out = *out ? *out : take(scout, stop);
    }
    return TA_OK;
}

ta_status ta_count_fetches(const ta_route *route, const ta_budget *budget, ta_fetch_count *out, ta_error *err)
{
    ta_fetcher *fetcher = ta_fetcher_new(err);
    if (!fetcher)
        return TA_ERR_MEMORY;
    ta_block_cache empty;
    ta_cache_init(&empty, 0, false);
    ta_scout scout;
    ta_scout_init(&scout, route, budget, fetcher, &empty);
    ta_status status = TA_OK;
    while (status == TA_OK && scout.next < route->stops) {
        drop_before(&scout, scout.next - TA_MIN_OF(route->horizon, scout.next));
        status = ta_flow_cancelled(route->parts[0]->flow) ? ta_fail_cancelled(err)
                                                          : list_batch(&scout, route->stops, out, err);
    }
    ta_scout_reset(&scout);
    ta_cache_destroy(&empty);
    ta_fetcher_free(fetcher);
    return status;
}

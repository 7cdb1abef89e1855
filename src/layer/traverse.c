/* From a layer to the executor: a partition for each stop of a route, with the cache told what is to come. */
#include "base/memory.h"
#include "base/text.h"
#include "flow/engine.h"
#include "layer/budget.h"
#include "layer/coarsen.h"
#include "layer/globals.h"
#include "layer/reader.h"
#include "layer/scout.h"
#include "layer/spares.h"

/* A stop that has been traced. */
typedef struct {
    uint64_t stop_plus_one; /* 0 if there is none */
    bool done;
    ta_expected expected;
} traced_stop;

typedef struct {
    ta_layer *layer;
    ta_traversal traversal;
    ta_route route;
    ta_budget budget;
    ta_reader *reader;
    ta_fetcher *fetcher; /* NULL if all is local */

    /* During a run */
    pthread_mutex_t lock;
    traced_stop *ring; /* stop s is at s % ring_size */
    uint64_t ring_size;
    size_t largest_task;
    ta_scout scout;
} traversal_state;

size_t ta_waiting_tile_bytes(const ta_layer *layer)
{
    const int size = layer->tile_size;
    const size_t cells =
        ta_window_cells(ta_window_intersect((ta_window){0, 0, size, size}, ta_grid_window(&layer->grid)));
    return ta_size_mul(2, ta_size_mul(cells, ta_layer_cell_bytes(layer)));
}

static ta_status write_plan(const ta_route *route, const ta_budget *budget, ta_layer_plan *out, ta_error *err)
{
    ta_fetch_count count = {0};
    if (route->transport)
        TA_TRY(ta_count_fetches(route, budget, &count, err));
    ta_layer_plan plan = budget->plan;
    plan.requests = count.requests;
    plan.bytes_to_fetch = count.bytes;
    return ta_write_sized(out, &plan, sizeof plan, "ta_layer_plan", err);
}

ta_status ta_layer_get_plan(const ta_layer *layer, ta_layer_plan *out, ta_error *err)
{
    TA_REQUIRE(layer, err);
    TA_REQUIRE(out, err);
    if (layer->plan) {
        const traversal_state *state =
            (const void *)((const char *)layer->plan - offsetof(traversal_state, budget.plan));
        return write_plan(&state->route, &state->budget, out, err);
    }
    const ta_traversal traversal = {layer->tile_size, .task_bytes = ta_waiting_tile_bytes(layer)};
    const ta_route route = ta_route_of((ta_layer *const *)&layer, &traversal);
    ta_budget budget;
    TA_TRY(ta_plan_budget(&route, &budget, err));
    return write_plan(&route, &budget, out, err);
}

/* Looking ahead */

typedef struct {
    ta_tracer tracer;
    ta_block_cache *cache;
    ta_expected *expected;
    ta_status status;
    ta_error *err;
} announcer;

static void expect_block(ta_tracer *tracer, const ta_traced_block *block)
{
    announcer *a = (announcer *)tracer;
    if (a->status == TA_OK)
        a->status = ta_cache_expect(a->cache, a->expected, block, a->err);
}

static ta_status trace_stop(traversal_state *state, uint64_t stop, ta_error *err)
{
    traced_stop *traced = &state->ring[stop % state->ring_size];
    if (traced->stop_plus_one == stop + 1)
        return TA_OK;
    /* On a cluster, the stops that this process looked ahead to may have gone to another. */
    ta_cache_forget(&state->reader->cache, &traced->expected);
    *traced = (traced_stop){.stop_plus_one = stop + 1};
    announcer a = {{.block = expect_block}, &state->reader->cache, &traced->expected, .err = err};
    const size_t bytes = ta_trace_stop(&state->route, stop, &a.tracer);
    state->largest_task = TA_MAX_OF(state->largest_task, bytes);
    return a.status;
}

/* Makes sure that the cache knows of every stop that may run beside or soon after this one. */
static ta_status look_ahead(traversal_state *state, uint64_t stop, uint64_t lag, ta_error *err)
{
    if (!state->ring && !(state->ring = ta_alloc_zeroed(state->ring_size, sizeof *state->ring, err)))
        return TA_ERR_MEMORY;
    const traced_stop *own = &state->ring[stop % state->ring_size];
    const bool starts_again = own->stop_plus_one == stop + 1 && own->done;
    for (uint64_t i = 0; starts_again && i < state->ring_size; i++)
        if (state->ring[i].done)
            state->ring[i].stop_plus_one = 0;
    const uint64_t end = TA_MIN_OF(stop + state->route.horizon + 1, state->route.stops);
    for (uint64_t next = stop - TA_MIN_OF(lag, stop); next < end; next++)
        TA_TRY(trace_stop(state, next, err));
    ta_cache_set_limit(&state->reader->cache, ta_cache_share(&state->budget, state->largest_task));
    return TA_OK;
}

static ta_status visit_scenes(const traversal_state *state, ta_task *task, ta_stop at, ta_error *err)
{
    const ta_traversal *traversal = &state->traversal;
    for (ta_place place = {task, at.window, 0}; place.scene < at.layer->scene_count; place.scene++) {
        const ta_layer_ops *ops = at.layer->ops;
        ta_tile *tile = NULL;
        if (!(traversal->skips_blanks && ops->skip_blank && ops->skip_blank(at.layer, at.window)))
            TA_TRY(ta_layer_read(at.layer, &place, &tile, err));
        const ta_status status = traversal->visit(tile, &place, at.part, traversal->user, err);
        ta_tile_release(tile);
        TA_TRY(status);
    }
    return TA_OK;
}

static ta_status visit_stop(ta_task *task, uint64_t stop, void *user, ta_error *err)
{
    traversal_state *state = user;
    ta_wishes *wishes = NULL;
    pthread_mutex_lock(&state->lock);
    ta_status status = look_ahead(state, stop, ta_task_lag(task), err);
    if (status == TA_OK && state->fetcher)
        status = ta_scout_stop(&state->scout, task, stop, &wishes, err);
    pthread_mutex_unlock(&state->lock);
    if (status != TA_OK) {
        ta_fetcher_drop(wishes);
        return status;
    }

    traced_stop *traced = &state->ring[stop % state->ring_size];
    ta_scene_batches batches = {0};
    ta_reading reading = {state->reader, &traced->expected, wishes, &batches};
    ta_task_set_context(task, &reading);
    ta_spares spares = {0};
    if (wishes)
        ta_fetcher_begin(wishes);
    if (wishes && wishes->terms.cache && wishes->count > 1)
        ta_spares_start(&spares, task, state->route.transport,
                        (int)((uint64_t)ta_flow_threads(state->reader->flow) / state->route.stops) - 1);
    status = visit_scenes(state, task, ta_stop_at(&state->route, stop), err);
    ta_spares_join(&spares);
    ta_drop_batches(&batches);
    ta_fetcher_drop(wishes);

    pthread_mutex_lock(&state->lock);
    ta_cache_forget(&state->reader->cache, &traced->expected);
    traced->done = true;
    pthread_mutex_unlock(&state->lock);
    return status;
}

static void begin_run(void *user)
{
    traversal_state *state = user;
    pthread_mutex_init(&state->lock, NULL);
    ta_scout_init(&state->scout, &state->route, &state->budget, state->fetcher, &state->reader->cache);
    state->reader->traversals++;
}

static void end_run(void *user)
{
    traversal_state *state = user;
    ta_scout_reset(&state->scout);
    for (uint64_t i = 0; state->ring && i < state->ring_size; i++)
        ta_cache_forget(&state->reader->cache, &state->ring[i].expected);
    free(state->ring);
    state->ring = NULL;
    pthread_mutex_destroy(&state->lock);
    if (--state->reader->traversals == 0)
        ta_reader_rest(state->reader);
}

static ta_status find_globals(void *user, ta_error *err)
{
    const traversal_state *state = user;
    const ta_traversal *traversal = &state->traversal;
    ta_flow *flow = state->layer->flow;
    TA_TRY(ta_find_globals(flow, state->layer, err));
    if (traversal->also_read)
        TA_TRY(ta_find_globals(flow, traversal->also_read, err));
    if (traversal->also_evaluated)
        TA_TRY(ta_find_globals(flow, traversal->also_evaluated, err));
    for (int i = 0; i < traversal->part_count; i++)
        TA_TRY(ta_find_globals(flow, traversal->parts[i], err));
    return TA_OK;
}

static void tell_of_decoding(ta_flow *flow, const ta_budget *budget)
{
    enum { MANY_DECODES = 4 };
    static const char topic = 0;
    if ((budget->plan.decodes >= MANY_DECODES || budget->fetches_again) && ta_is_first_mention(flow, &topic))
        ta_flow_notice(flow,
                       "each input block is %sdecoded up to %.0f times, for lack of memory: a limit above %s "
                       "would be faster",
                       budget->fetches_again ? "fetched and " : "", budget->plan.decodes,
                       ta_bytes_text(budget->ample_bytes).text);
}

ta_collection *ta_layer_traverse(ta_layer *layer, const ta_traversal *traversal)
{
    ta_flow *flow = ta_layers_flow(&layer, 1);
    traversal_state *state = flow ? ta_flow_alloc(flow, 1, sizeof *state) : NULL;
    if (!state || !(state->reader = ta_flow_reader(flow)))
        return NULL;
    state->layer = layer;
    state->traversal = *traversal;
    state->route = ta_route_of(&state->layer, &state->traversal);
    state->ring_size = state->route.horizon + 1 + ta_flow_most_in_progress(flow);
    ta_error err;
    if (!ta_flow_accept(flow, ta_plan_budget(&state->route, &state->budget, &err), &err))
        return NULL;
    if (state->route.transport && !(state->fetcher = ta_reader_fetcher(state->reader, &err)))
        return ta_flow_fail(flow, err.status, "%s", err.message);
    tell_of_decoding(flow, &state->budget);
    const ta_layer_plan *plan = layer->plan = &state->budget.plan;
    ta_collection *stops = ta_read(
        flow,
        TA_OPTIONS(ta_source, .partitions = state->route.stops, .type = traversal->type, .read = visit_stop,
                   .grouped = traversal->grouped, .grouped_prefix = traversal->grouped_prefix,
                   .task_memory = plan->memory / (size_t)plan->threads, .begin = begin_run, .end = end_run),
        state);
    ta_with_work(stops, state->budget.stop_bytes);
    return ta_with_most_threads(ta_with_preparation(stops, find_globals, state), plan->threads);
}

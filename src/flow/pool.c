/*
 * The executor. Workers claim partitions in ascending order, and the calling thread hands their records on
 * in that order. Claiming stops a fixed distance ahead of it, which is what bounds memory.
 */
#include <pthread.h>

#include "base/memory.h"
#include "base/text.h"
#include "flow/plan.h"
#include "flow/shared.h"
#include "flow/work.h"

enum { AHEAD_PER_THREAD = 2 };

typedef struct {
    ta_batch records;
    bool done;
    ta_error err;
} outcome;

typedef struct {
    const ta_collection *collection;
    uint64_t first, end;
    ta_taker taker;
    outcome *outcomes; /* partition p uses outcomes[p % window] */
    uint64_t window;
    atomic_size_t waiting; /* what the outcomes are charged */

    pthread_mutex_t lock;
    pthread_cond_t advanced, finished;
    uint64_t claimed, delivered, at_work;
    /* It falls on a failure: lower partitions finish, so that the lowest is reported. */
    _Atomic uint64_t wanted_below;
} stage;

typedef struct {
    stage *stage;
    uint64_t partition;
} claim;

/* The partition that is next to go may take all the free memory. Those behind it share half, or wait. */
static ta_status buffer_record(const ta_record *record, void *state, ta_error *err)
{
    const claim *claimed = state;
    stage *work = claimed->stage;
    ta_batch *records = &work->outcomes[claimed->partition % work->window].records;
    const size_t before = records->charged, limit = ta_flow_memory(records->flow);
    TA_TRY(ta_batch_add(records, record, err));
    if (records->charged == before)
        return TA_OK;
    work->waiting += records->charged - before;
    if (records->count == 1)
        return TA_OK;
    const size_t held = records->flow->held;
    if (records->charged > (limit - TA_MIN_OF(held, limit)) / 2 / work->window) {
        pthread_mutex_lock(&work->lock);
        while (claimed->partition != work->delivered && claimed->partition < work->wanted_below)
            pthread_cond_wait(&work->advanced, &work->lock);
        pthread_mutex_unlock(&work->lock);
    }
    return TA_OK;
}

/* Gives the worker index back. */
static ta_status compute_partition(stage *work, uint64_t partition, uint64_t lag, int index)
{
    const ta_collection *collection = work->collection;
    const ta_worker worker = {collection->flow, &work->wanted_below, partition, index, .lag = lag};
    outcome *result = &work->outcomes[partition % work->window];
    result->err.status =
        ta_flow_cancelled(collection->flow)
            ? ta_fail_cancelled(&result->err)
            : collection->ops->compute(collection, partition, &worker,
                                       (ta_receiver){buffer_record, &(claim){work, partition}}, &result->err);
    if (!collection->runs_scopes)
        ta_return_worker_index(collection->flow, index);
    return result->err.status;
}

/* Tasks give way to what shuffles, caches and results hold, down to one task. */
static bool has_room_for_a_task(const stage *work)
{
    const ta_flow *flow = work->collection->flow;
    const size_t limit = ta_flow_memory(flow), held = flow->held, waiting = work->waiting;
    const size_t kept = held - TA_MIN_OF(waiting, held);
    return work->at_work == 0 ||
           work->collection->task_memory <= (limit - TA_MIN_OF(kept, limit)) / (work->at_work + 1);
}

static bool may_claim(const stage *work)
{
    return work->claimed < work->wanted_below && work->claimed - work->delivered < work->window &&
           has_room_for_a_task(work);
}

static uint64_t first_unfinished(const stage *work)
{
    uint64_t partition = work->delivered;
    while (partition < work->claimed && work->outcomes[partition % work->window].done)
        partition++;
    return partition;
}

static void *work_on_partitions(void *argument)
{
    stage *work = argument;
    const ta_flow *flow = work->collection->flow;
    pthread_mutex_lock(&work->lock);
    while (work->claimed < work->wanted_below) {
        if (!may_claim(work)) {
            pthread_cond_wait(&work->advanced, &work->lock);
            continue;
        }
        /* The index comes first, so that a partition that others wait for never waits for theirs. */
        pthread_mutex_unlock(&work->lock);
        const int index = ta_take_worker_index(flow);
        pthread_mutex_lock(&work->lock);
        if (!may_claim(work)) {
            ta_return_worker_index(flow, index);
            continue;
        }
        const uint64_t lag = work->claimed - first_unfinished(work), partition = work->claimed++;
        work->at_work++;
        pthread_mutex_unlock(&work->lock);
        const ta_status status = compute_partition(work, partition, lag, index);
        pthread_mutex_lock(&work->lock);
        work->at_work--;
        if (status != TA_OK && partition < work->wanted_below)
            work->wanted_below = partition + 1;
        work->outcomes[partition % work->window].done = true;
        if (partition == work->delivered)
            pthread_cond_signal(&work->finished);
    }
    pthread_mutex_unlock(&work->lock);
    return NULL;
}

static ta_status deliver(stage *work, outcome *result, uint64_t partition, ta_error *err)
{
    if (ta_flow_cancelled(work->collection->flow))
        return ta_fail_cancelled(err);
    if (result->err.status != TA_OK) {
        *err = result->err;
        return err->status;
    }
    const size_t before = result->records.charged;
    TA_TRY(work->taker.take(&result->records, partition, work->taker.state, err));
    ta_batch_clear(&result->records);
    work->waiting -= before - result->records.charged;
    return TA_OK;
}

/* With no workers, this thread computes each partition too. */
static ta_status deliver_in_order(stage *work, bool has_workers, ta_error *err)
{
    const ta_flow *flow = work->collection->flow;
    for (uint64_t partition = work->first; partition < work->end; partition++) {
        outcome *result = &work->outcomes[partition % work->window];
        if (!has_workers)
            compute_partition(work, partition, 0,
                              work->collection->runs_scopes ? 0 : ta_take_worker_index(flow));
        pthread_mutex_lock(&work->lock);
        while (has_workers && !result->done)
            pthread_cond_wait(&work->finished, &work->lock);
        pthread_mutex_unlock(&work->lock);

        TA_TRY(deliver(work, result, partition, err));

        pthread_mutex_lock(&work->lock);
        result->done = false;
        work->delivered++;
        pthread_cond_broadcast(&work->advanced);
        pthread_mutex_unlock(&work->lock);
        ta_flow_progress(flow, partition + 1, work->collection->partitions);
    }
    return TA_OK;
}

static ta_status run_stage(stage *work, pthread_t *threads, int count, ta_error *err)
{
    /* Where the system refuses more threads, fewer give the same result. */
    int started = 0;
    while (count > 1 && started < count &&
           pthread_create(&threads[started], NULL, work_on_partitions, work) == 0)
        started++;
    const ta_status status = deliver_in_order(work, started > 0, err);

    pthread_mutex_lock(&work->lock);
    work->wanted_below = 0;
    pthread_cond_broadcast(&work->advanced);
    pthread_mutex_unlock(&work->lock);
    while (started > 0)
        pthread_join(threads[--started], NULL);
    return status;
}

uint64_t ta_flow_most_in_progress(const ta_flow *flow)
{
    return AHEAD_PER_THREAD * (uint64_t)ta_flow_threads(flow);
}

ta_collection *ta_with_most_threads(ta_collection *collection, int threads)
{
    if (collection)
        collection->most_threads = threads;
    return collection;
}

ta_collection *ta_running_scopes(ta_collection *source)
{
    if (source)
        source->runs_scopes = true;
    return ta_with_most_threads(source, 1);
}

void ta_flow_progress(const ta_flow *flow, uint64_t done, uint64_t total)
{
    if (flow->options.progress)
        flow->options.progress(done, total, flow->options.user);
}

ta_status ta_pool_run(const ta_collection *collection, uint64_t first, uint64_t end, ta_taker taker,
                      ta_error *err)
{
    const size_t limit = ta_flow_memory(collection->flow);
    if (collection->task_memory > limit)
        return TA_FAIL(err, TA_ERR_LIMIT, "one task needs %s, and the memory limit is %s",
                       ta_bytes_text(collection->task_memory).text, ta_bytes_text(limit).text);
    uint64_t count = TA_MIN_OF((uint64_t)ta_flow_threads(collection->flow), end - first);
    if (collection->most_threads > 0)
        count = TA_MIN_OF(count, (uint64_t)collection->most_threads);
    if (collection->task_memory > 0)
        count = TA_MIN_OF(count, limit / collection->task_memory);

    stage work = {.collection = collection,
                  .first = first,
                  .end = end,
                  .taker = taker,
                  .window = AHEAD_PER_THREAD * TA_MAX_OF(count, 1),
                  .lock = PTHREAD_MUTEX_INITIALIZER,
                  .advanced = PTHREAD_COND_INITIALIZER,
                  .finished = PTHREAD_COND_INITIALIZER,
                  .claimed = first,
                  .delivered = first,
                  .wanted_below = end};
    pthread_t *threads = ta_alloc(count, sizeof *threads, err);
    work.outcomes = threads ? ta_alloc(work.window, sizeof *work.outcomes, err) : NULL;
    ta_status status = TA_ERR_MEMORY;
    if (work.outcomes) {
        for (uint64_t i = 0; i < work.window; i++)
            work.outcomes[i] = (outcome){.records = ta_batch_for(collection)};
        status = run_stage(&work, threads, (int)count, err);
        for (uint64_t i = 0; i < work.window; i++)
            ta_batch_free(&work.outcomes[i].records);
    }
    pthread_cond_destroy(&work.advanced);
    pthread_cond_destroy(&work.finished);
    pthread_mutex_destroy(&work.lock);
    free(work.outcomes);
    free(threads);
    return status;
}

static ta_status refuse_record(const ta_record *record, void *state, ta_error *err)
{
    (void)record;
    (void)state;
    return TA_FAIL(err, TA_ERR_ARGUMENT, "a reader's task has nowhere to emit records to");
}

ta_status ta_run_lone_task(const ta_flow *flow, const ta_lone_task *lone, ta_error *err)
{
    const ta_worker worker = {
        flow, .index = (lone->is_optional ? ta_try_worker_index : ta_take_worker_index)(flow), .lone = lone};
    if (worker.index < 0)
        return TA_OK;
    ta_task task = {&worker, .receiver = {.accept = refuse_record}};
    const ta_status status =
        ta_task_cancelled(&task) ? ta_fail_cancelled(err) : lone->run(&task, lone->state, err);
    ta_return_worker_index(flow, worker.index);
    return status;
}

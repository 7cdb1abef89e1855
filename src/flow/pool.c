/*
 * The executor. Workers claim partitions in ascending order, and the calling thread hands their records on
 * in that order. Claiming stops a fixed distance ahead of it, which is what bounds memory.
 */
#include <pthread.h>

#include "base/memory.h"
#include "base/text.h"
#include "flow/plan.h"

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
    int index;
    pthread_t id;
} thread;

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

static ta_status compute_partition(stage *work, uint64_t partition, int index)
{
    const ta_collection *collection = work->collection;
    const ta_worker worker = {collection->flow, &work->wanted_below, partition, index, NULL};
    outcome *result = &work->outcomes[partition % work->window];
    result->err.status =
        ta_flow_cancelled(collection->flow)
            ? ta_fail_cancelled(&result->err)
            : collection->ops->compute(collection, partition, &worker,
                                       (ta_receiver){buffer_record, &(claim){work, partition}}, &result->err);
    return result->err.status;
}

/*
 * Tasks give way to what shuffles, caches and results hold, down to one task. A little is overlooked, since a
 * source may ask for the whole limit to fix its number of threads.
 */
static bool has_room_for_a_task(const stage *work)
{
    const ta_flow *flow = work->collection->flow;
    const size_t limit = ta_flow_memory(flow), held = flow->held, waiting = work->waiting;
    const size_t kept = held - TA_MIN_OF(waiting, held);
    return work->at_work == 0 || kept <= limit / 8 ||
           work->collection->task_memory <= (limit - kept) / (work->at_work + 1);
}

static void *work_on_partitions(void *argument)
{
    const thread *self = argument;
    stage *work = self->stage;
    pthread_mutex_lock(&work->lock);
    while (work->claimed < work->wanted_below) {
        if (work->claimed - work->delivered >= work->window || !has_room_for_a_task(work)) {
            pthread_cond_wait(&work->advanced, &work->lock);
            continue;
        }
        const uint64_t partition = work->claimed++;
        work->at_work++;
        pthread_mutex_unlock(&work->lock);
        const ta_status status = compute_partition(work, partition, self->index);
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
            compute_partition(work, partition, 0);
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
        if (flow->options.progress)
            flow->options.progress(partition + 1, work->collection->partitions, flow->options.user);
    }
    return TA_OK;
}

static ta_status run_stage(stage *work, thread *threads, int count, ta_error *err)
{
    /* Where the system refuses more threads, fewer give the same result. */
    int started = 0;
    for (; count > 1 && started < count; started++) {
        threads[started] = (thread){work, .index = started};
        if (pthread_create(&threads[started].id, NULL, work_on_partitions, &threads[started]) != 0)
            break;
    }
    const ta_status status = deliver_in_order(work, started > 0, err);

    pthread_mutex_lock(&work->lock);
    work->wanted_below = 0;
    pthread_cond_broadcast(&work->advanced);
    pthread_mutex_unlock(&work->lock);
    while (started > 0)
        pthread_join(threads[--started].id, NULL);
    return status;
}

ta_status ta_pool_run(const ta_collection *collection, uint64_t first, uint64_t end, ta_taker taker,
                      ta_error *err)
{
    const size_t limit = ta_flow_memory(collection->flow);
    if (collection->task_memory > limit)
        return TA_FAIL(err, TA_ERR_LIMIT, "one task needs %s, and the memory limit is %s",
                       ta_bytes_text(collection->task_memory).text, ta_bytes_text(limit).text);
    uint64_t count = TA_MIN_OF((uint64_t)ta_flow_threads(collection->flow), end - first);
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
    thread *threads = ta_alloc(count, sizeof *threads, err);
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

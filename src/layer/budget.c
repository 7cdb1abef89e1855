#include "layer/budget.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"
#include "layer/reader.h"
#include "layer/shapes.h"

/* Stretches of the route are traced, from the middle on, until they have shown enough reads. */
enum { STRETCHES = 9, SHORTEST_STRETCH = 48, ENOUGH_READS = 50000, MOST_READS = 20 * ENOUGH_READS };

/* Beside a sink that grows, more than two threads get one of so many parts of the limit. */
enum { GROWING_SINK_PARTS = 8 };

/* Bytes that are fetched ahead get at least one of so many parts of the limit, and could use so many for each
 * thread. */
enum { FETCH_PARTS = 8, FETCH_BYTES_PER_THREAD = 16 << 20 };

/* A block within one stretch, from its first read to its last. */
typedef struct {
    ta_block_key key;
    size_t bytes;
    uint64_t first_read, last_read;
    int first_stop, last_stop;
    bool streamed;
} lifetime;

typedef struct {
    ta_tracer tracer;
    ta_status status;
    ta_error *err;
    lifetime *blocks;
    size_t count, capacity;
    ta_hash_table positions;
    int stop;
    uint64_t reads;
    size_t stream_decoders;
    size_t fetched; /* for this stop */
    const char *stream_name;
} stretch;

/* The most over all stretches. */
typedef struct {
    size_t task;
    size_t within_stop;   /* of blocks that wait for another read by the same task */
    size_t between_stops; /* of those that wait for other tasks */
    size_t streams;       /* of those, and their decoders, what streamed files cannot do without */
    const char *stream_name;
    size_t fetched;                       /* the stored bytes of one task's remote blocks */
    uint64_t reads, blocks, bytes, stops; /* in all */
} needs;

/* NULL after a failure. */
static lifetime *lifetime_of(stretch *s, ta_block_key key, bool *is_new)
{
    const uint64_t hash = ta_hash(0, &key, sizeof key);
    *is_new = false;
    for (ta_hash_search search = ta_hash_find(&s->positions, hash); ta_hash_next(&search);)
        if (memcmp(&s->blocks[search.item.position].key, &key, sizeof key) == 0)
            return &s->blocks[search.item.position];
    if (s->status == TA_OK)
        s->status = ta_reserve(&s->blocks, &s->capacity, s->count + 1, sizeof *s->blocks, s->err);
    if (s->status == TA_OK)
        s->status = ta_hash_add(&s->positions, hash, (ta_hash_item){.position = s->count}, s->err);
    if (s->status != TA_OK)
        return NULL;
    *is_new = true;
    s->blocks[s->count] = (lifetime){key, 0, s->reads, s->reads, s->stop, .last_stop = s->stop};
    return &s->blocks[s->count++];
}

static void note_block(ta_tracer *tracer, const ta_traced_block *block)
{
    stretch *s = (stretch *)tracer;
    bool is_new;
    lifetime *life = lifetime_of(s, block->key, &is_new);
    if (!life)
        return;
    if (is_new || life->last_stop != s->stop)
        s->fetched += (size_t)(block->stream_name ? 0 : block->remote.span.size);
    life->bytes = block->bytes + TA_BLOCK_OVERHEAD;
    life->last_read = s->reads++;
    life->last_stop = s->stop;
    life->streamed = block->stream_name != NULL;
    /* A plane's one decoder is noted as a block that is never read, above its first row. */
    const ta_block_key decoder = {block->key.source, block->key.plane, 0, -1};
    if (is_new && block->stream_name && lifetime_of(s, decoder, &is_new) && is_new) {
        s->stream_decoders = ta_size_add(s->stream_decoders, block->stream_bytes);
        s->stream_name = block->stream_name;
    }
}

typedef struct {
    uint64_t time;
    int64_t bytes; /* below 0 where a block goes */
} change;

static int compare_changes(const void *a, const void *b)
{
    const change *p = a, *q = b;
    return p->time != q->time ? (p->time > q->time ? 1 : -1) : (p->bytes > q->bytes) - (p->bytes < q->bytes);
}

typedef enum { WITHIN_STOP, BETWEEN_STOPS, STREAMED } waiting;

/* A block that tasks share goes only once they are all done, and as many are at work as there are `threads`.
 */
static size_t peak_of(const stretch *s, waiting kind, int threads, change *changes)
{
    size_t count = 0;
    for (size_t i = 0; i < s->count; i++) {
        const lifetime *life = &s->blocks[i];
        const bool is_local = life->first_stop == life->last_stop && !life->streamed;
        if (kind == WITHIN_STOP ? !is_local || life->first_read == life->last_read
                                : is_local || (kind == STREAMED && !life->streamed))
            continue;
        changes[count++] =
            (change){is_local ? life->first_read : (uint64_t)life->first_stop, (int64_t)life->bytes};
        changes[count++] =
            (change){is_local ? life->last_read : (uint64_t)life->last_stop + (uint64_t)threads,
                     -(int64_t)life->bytes};
    }
    qsort(changes, count, sizeof *changes, compare_changes);
    int64_t held = 0, peak = 0;
    for (size_t i = 0; i < count; i++) {
        held += changes[i].bytes;
        peak = TA_MAX_OF(peak, held);
    }
    return (size_t)peak;
}

static void keep_most(size_t *most, size_t value)
{
    *most = TA_MAX_OF(*most, value);
}

static ta_status measure_stretch(const ta_route *route, uint64_t first, int length, int threads, needs *all,
                                 ta_error *err)
{
    stretch s = {{.block = note_block}, .err = err};
    for (; s.stop < length && s.reads < MOST_READS && s.status == TA_OK; s.stop++) {
        s.fetched = 0;
        keep_most(&all->task, ta_trace_stop(route, first + (uint64_t)s.stop, &s.tracer));
        keep_most(&all->fetched, s.fetched);
    }
    change *changes = s.status == TA_OK ? ta_alloc(s.count, 2 * sizeof *changes, err) : NULL;
    if (changes) {
        keep_most(&all->within_stop, peak_of(&s, WITHIN_STOP, threads, changes));
        keep_most(&all->between_stops,
                  ta_size_add(peak_of(&s, BETWEEN_STOPS, threads, changes), s.stream_decoders));
        keep_most(&all->streams, ta_size_add(peak_of(&s, STREAMED, 1, changes), s.stream_decoders));
        all->stream_name = s.stream_name ? s.stream_name : all->stream_name;
        all->reads += s.reads;
        all->blocks += s.count;
        all->stops += (uint64_t)s.stop;
        for (size_t i = 0; i < s.count; i++)
            all->bytes += s.blocks[i].bytes;
    }
    const ta_status status = changes ? TA_OK : TA_ERR_MEMORY;
    free(changes);
    free(s.blocks);
    ta_hash_table_free(&s.positions);
    return status;
}

static ta_status measure(const ta_route *route, int threads, needs *all, ta_error *err)
{
    const uint64_t length = TA_MIN_OF(TA_MAX_OF(2 * route->horizon, SHORTEST_STRETCH), route->stops);
    const uint64_t count = length ? TA_MIN_OF(STRETCHES, (route->stops + length - 1) / length) : 0;
    *all = (needs){.task = TA_MAX_OF(1, route->traversal->task_bytes)};
    for (uint64_t k = 0; k < count && all->reads < ENOUGH_READS; k++) {
        const uint64_t which = (k + count / 2) % count, last_start = route->stops - length;
        const uint64_t first = which + 1 == count ? last_start : last_start / (count - 1) * which;
        TA_TRY(measure_stretch(route, first, (int)length, threads, all, err));
    }
    return TA_OK;
}

size_t ta_cache_share(const ta_budget *budget, size_t task_bytes)
{
    const size_t tasks = ta_size_mul(TA_MAX_OF(task_bytes, budget->task_bytes), (size_t)budget->plan.threads);
    const size_t left = budget->shared_bytes - TA_MIN_OF(tasks, budget->shared_bytes);
    /* A cache that is too small is always full, and then malloc's own waste would pass the limit. */
    return budget->is_tight ? TA_MAX_OF(left / 3 * 2, budget->stream_bytes) : left;
}

ta_status ta_plan_budget(const ta_route *route, ta_budget *budget, ta_error *err)
{
    const ta_flow *flow = route->parts[0]->flow;
    const size_t wanted = (size_t)TA_MAX_OF(1, TA_MIN_OF((uint64_t)ta_flow_threads(flow), route->stops));
    needs all;
    TA_TRY(measure(route, (int)wanted, &all, err));
    const size_t sink = ta_size_add(ta_size_add(route->traversal->sink_bytes, ta_held_bytes(flow)),
                                    route->transport ? route->transport->kept_bytes(flow) : 0);
    size_t limit = ta_flow_memory(flow) - TA_MIN_OF(sink, ta_flow_memory(flow));
    if (all.task > limit)
        return ta_refuse_window(flow, ta_size_add(all.task, sink), err);
    if (all.streams > limit - all.task)
        return TA_FAIL(
            err, TA_ERR_LIMIT,
            "cannot read %s: its strips must be decoded from the top, which takes %s for all such inputs, "
            "and the memory limit leaves %s; raise it, or rewrite the file in tiles",
            all.stream_name, ta_bytes_text(all.streams).text, ta_bytes_text(limit - all.task).text);

    const size_t ample_fetch =
        route->transport ? TA_MAX_OF(TA_AMPLE_FETCH_BYTES, wanted * FETCH_BYTES_PER_THREAD) : 0;
    const size_t least_fetch =
        TA_MIN_OF(ample_fetch, TA_MIN_OF(limit / FETCH_PARTS, limit - all.task - all.streams));
    limit -= least_fetch;

    /* A cache that is too small is of little use, so threads give way to it only where it can have all it
     * needs. Without it they give way to the stored bytes, which cost far more to get again. */
    const size_t each = ta_size_add(all.task, all.within_stop);
    const bool is_tight = ta_size_add(each, all.between_stops) > limit;
    const size_t fitting = is_tight ? TA_MAX_OF(1, (limit - all.streams) / ta_size_add(all.task, all.fetched))
                                    : (limit - all.between_stops) / each;
    /* Threads cannot give way to a sink later, since malloc keeps for each what it has used. */
    const size_t allowed =
        route->traversal->sink_grows ? TA_MAX_OF(2, limit / GROWING_SINK_PARTS / each) : wanted;
    const size_t threads = TA_MIN_OF(TA_MIN_OF(wanted, allowed), fitting);
    const size_t used = is_tight ? threads * all.task + all.streams : threads * each + all.between_stops;
    const size_t spare = route->traversal->sink_grows ? 0 : (limit - used) / 4 * (is_tight ? 3 : 2);
    const size_t fetch =
        is_tight && all.fetched > 0 ? least_fetch + spare : TA_MIN_OF(ample_fetch, least_fetch + spare);
    const size_t fetch_used = TA_MIN_OF(fetch, ta_size_mul(all.fetched + all.streams, (size_t)route->stops));
    *budget = (ta_budget){{sizeof budget->plan, route->stops / (uint64_t)route->part_count, (int)threads,
                           sink + used + fetch_used, .decodes = 1},
                          all.task,
                          limit + least_fetch - fetch,
                          all.streams,
                          fetch,
                          is_tight && all.fetched > fetch / threads,
                          is_tight,
                          ta_size_add(sink, ta_size_add(each, all.between_stops)),
                          all.bytes / TA_MAX_OF(all.stops, 1)};
    if (route->transport)
        budget->ample_bytes =
            ta_size_add(budget->ample_bytes, TA_MIN_OF(ample_fetch, budget->ample_bytes / (FETCH_PARTS - 1)));
    if (is_tight) {
        budget->plan.memory = sink + threads * all.task + ta_cache_share(budget, 0) + fetch_used;
        budget->plan.decodes = (double)all.reads / (double)all.blocks;
    }
    return TA_OK;
}

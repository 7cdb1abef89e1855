#include "flow/link.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <time.h>

#include "base/hash.h"
#include "base/memory.h"
#include "flow/block.h"
#include "flow/engine.h"

enum { FULL_BLOCK = 256 << 10 };

/*
 * A STAGE block starts with these numbers. WORK is that of a typical partition, and PLANNING the milliseconds
 * of CPU before the first stage. WEIGHED pairs follow, each a ta_partition_work, for all partitions or none.
 * Last come a stage and an offset for each input: its partition p goes to p + offset.
 */
enum { PARTITIONS, ROUTE, WORK, MOST_THREADS, PLANNING, WEIGHED, HEAD_NUMBERS };
typedef enum { PASS_ON, KEEP, GATHER, GATHER_AND_REPLAY } route;

typedef struct {
    ta_block *items;
    size_t count, capacity;
} block_list;

typedef struct {
    uint64_t *values;
    size_t count;
} counter_set;

struct ta_link {
    ta_flow *flow;
    ta_channel channel;
    bool is_worker, failed, finished;
    bool after_unknown_sink;
    block_list manifest; /* in a worker, choices and then records; in the driver, choices yet to be sent */
    size_t choices;      /* made so far */
    uint64_t planning_began, planning;
    ta_block_header task; /* in a worker */
    uint64_t range_end;   /* likewise */
    counter_set *counters;
    size_t counter_count, counter_capacity;
};

/* Lists of blocks */

static ta_block *add_block(block_list *list, ta_error *err)
{
    if (ta_reserve(&list->items, &list->capacity, list->count + 1, sizeof *list->items, err) != TA_OK)
        return NULL;
    list->items[list->count] = (ta_block){0};
    return &list->items[list->count++];
}

static void free_blocks(block_list *list)
{
    while (list->count > 0)
        free(list->items[--list->count].body);
    free(list->items);
    *list = (block_list){0};
}

static int compare_blocks(const void *left, const void *right)
{
    const ta_block_header *a = left, *b = right;
    const uint64_t p[] = {a->kind != TA_BLOCK_CHOICE, a->stage, a->target, a->source, a->sequence};
    const uint64_t q[] = {b->kind != TA_BLOCK_CHOICE, b->stage, b->target, b->source, b->sequence};
    for (size_t i = 0; i < TA_COUNT_OF(p); i++)
        if (p[i] != q[i])
            return p[i] < q[i] ? -1 : 1;
    return 0;
}

static ta_status fail_protocol(ta_error *err)
{
    return TA_FAIL(err, TA_ERR_FORMAT, "a block is missing or out of place");
}

static ta_status fail_other_plan(ta_error *err)
{
    return TA_FAIL(
        err, TA_ERR_MISMATCH,
        "the driver and a worker have different plans: each must run the same program on the same "
        "files. A job whose steps depend on anything but its arguments, its inputs, ta_flow_agree() and "
        "sinks of the kind TA_SINK_MEMORY runs on the pool only");
}

/* Reads the choices and records that come, sorted, up to a block of another kind, which is left in `end`. */
static ta_status receive(const ta_link *link, block_list *list, ta_block *end, ta_error *err)
{
    for (;;) {
        TA_TRY(ta_block_read(&link->channel, end, err));
        if (end->header.kind != TA_BLOCK_RECORDS && end->header.kind != TA_BLOCK_CHOICE)
            break;
        ta_block *kept = add_block(list, err);
        if (!kept)
            return TA_ERR_MEMORY;
        *kept = *end;
        *end = (ta_block){0};
    }
    if (list->count > 1)
        qsort(list->items, list->count, sizeof *list->items, compare_blocks);
    return TA_OK;
}

/* Decodes the sequence that starts at `*at`, and moves past it. A block that came twice counts once. */
static ta_status decode_sequence(const block_list *list, size_t *at, ta_block_header wanted,
                                 ta_batch *records, ta_error *err)
{
    for (wanted.sequence = 0; *at < list->count; wanted.sequence++) {
        const ta_block *block = &list->items[*at];
        if (compare_blocks(&block->header, &wanted) != 0)
            break;
        if (block->header.fingerprint != wanted.fingerprint)
            return fail_other_plan(err);
        TA_TRY(ta_block_decode(block, records, err));
        while (*at < list->count && compare_blocks(&list->items[*at].header, &wanted) == 0)
            ++*at;
        if (block->header.last)
            return TA_OK;
    }
    return fail_protocol(err);
}

/* Passes on a gathered stage's partitions, each of which has a sequence of its own. */
static ta_status deliver(const block_list *list, size_t *at, const ta_stage *stage, uint64_t first,
                         uint64_t end, ta_taker taker, ta_error *err)
{
    ta_batch records = ta_batch_for(stage->input);
    ta_status status = TA_OK;
    for (uint64_t partition = first; partition < end && status == TA_OK; partition++) {
        const ta_block_header wanted = {.fingerprint = stage->fingerprint,
                                        .stage = stage->number,
                                        .source = partition,
                                        .target = partition};
        status = decode_sequence(list, at, wanted, &records, err);
        if (status == TA_OK)
            status = taker.take(&records, partition, taker.state, err);
        ta_batch_clear(&records);
    }
    ta_batch_free(&records);
    return status;
}

static route route_of(const ta_stage *stage)
{
    if (!stage->exchange)
        return stage->sink->sink.kind == TA_SINK_MEMORY ? GATHER_AND_REPLAY : GATHER;
    const ta_exchange_kind kind = stage->exchange->exchange->kind;
    return kind == TA_BROADCAST                               ? GATHER_AND_REPLAY
           : kind == TA_CACHE || stage->exchange->readers > 1 ? KEEP
                                                              : PASS_ON;
}

/* The driver */

typedef struct {
    uint64_t *items;
    size_t count, capacity;
} number_list;

static ta_status add_numbers(number_list *list, const uint64_t *numbers, size_t count, ta_error *err)
{
    TA_TRY(ta_reserve(&list->items, &list->capacity, list->count + count, sizeof *numbers, err));
    memcpy(list->items + list->count, numbers, count * sizeof *numbers);
    list->count += count;
    return TA_OK;
}

static ta_status list_inputs(const ta_collection *collection, uint64_t offset, number_list *list,
                             ta_error *err)
{
    if (!collection->reads_exchange)
        return TA_OK;
    if (collection->exchange)
        return add_numbers(list, (uint64_t[]){collection->exchange->stage, offset}, 2, err);
    for (int i = 0; i < collection->input_count; i++) {
        TA_TRY(list_inputs(collection->inputs[i], offset, list, err));
        offset += collection->ops->concatenates ? collection->inputs[i]->partitions : 0;
    }
    return TA_OK;
}

ta_collection *ta_with_work(ta_collection *collection, uint64_t bytes)
{
    if (collection)
        collection->work = bytes;
    return collection;
}

ta_collection *ta_with_each_work(ta_collection *collection, const ta_partition_work *each)
{
    if (collection)
        collection->each_work = each;
    return collection;
}

static uint64_t cpu_milliseconds(void)
{
    return (uint64_t)clock() / (CLOCKS_PER_SEC / 1000);
}

void ta_flow_restart_planning_clock(ta_flow *flow)
{
    if (flow->link)
        flow->link->planning_began = cpu_milliseconds();
}

static uint64_t work_of(const ta_stage *stage)
{
    double all = 0;
    for (size_t i = 0; i < stage->count; i++)
        all += (double)stage->members[i]->work * (double)stage->members[i]->partitions;
    return (uint64_t)TA_MIN_OF(all / (double)TA_MAX_OF(stage->input->partitions, 1), 1e18);
}

static ta_status request(ta_link *link, const ta_stage *stage, ta_error *err)
{
    for (size_t i = 0; i < link->manifest.count; i++) {
        const ta_block *choice = &link->manifest.items[i];
        TA_TRY(ta_block_write(&link->channel, choice->header,
                              (ta_bytes){choice->body, (size_t)choice->header.size}, err));
    }
    free_blocks(&link->manifest);
    if (stage->number == 0)
        link->planning = cpu_milliseconds() - link->planning_began;
    const ta_partition_work *each = stage->input->each_work;
    const uint64_t head[HEAD_NUMBERS] = {[PARTITIONS] = stage->input->partitions,
                                         [ROUTE] = route_of(stage),
                                         [WORK] = work_of(stage),
                                         [MOST_THREADS] = (uint64_t)stage->input->most_threads,
                                         [PLANNING] = link->planning,
                                         [WEIGHED] = each ? stage->input->partitions : 0};
    number_list body = {0};
    ta_status status = add_numbers(&body, head, HEAD_NUMBERS, err);
    for (uint64_t i = 0; i < head[WEIGHED] && status == TA_OK; i++)
        status = add_numbers(&body, (uint64_t[]){each[i].alone, each[i].shared}, 2, err);
    if (status == TA_OK)
        status = list_inputs(stage->input, 0, &body, err);
    if (status == TA_OK)
        status = ta_block_write(&link->channel,
                                (ta_block_header){.kind = TA_BLOCK_STAGE,
                                                  .fingerprint = stage->fingerprint,
                                                  .stage = stage->number},
                                (ta_bytes){body.items, body.count * sizeof *body.items}, err);
    free(body.items);
    return status;
}

/* A task has a block for each set of counters that it knew of, which `sequence` numbers. */
static ta_status add_counts(const ta_link *link, const ta_block *block, ta_error *err)
{
    const uint64_t set = block->header.sequence;
    if (set >= link->counter_count || block->header.size != link->counters[set].count * sizeof(uint64_t))
        return fail_other_plan(err);
    for (size_t i = 0; i < link->counters[set].count; i++)
        link->counters[set].values[i] += ((const uint64_t *)(const void *)block->body)[i];
    return TA_OK;
}

static ta_status take_answer(const ta_link *link, const ta_stage *stage, const ta_block *answer,
                             block_list *blocks, uint64_t *delivered, ta_taker taker, ta_error *err)
{
    const ta_block_header *header = &answer->header;
    const ta_flow_options *options = &link->flow->options;
    size_t at = 0;
    switch (header->kind) {
    case TA_BLOCK_RANGE:
        if (header->source != *delivered || header->target < *delivered ||
            header->target > stage->input->partitions)
            return fail_protocol(err);
        TA_TRY(deliver(blocks, &at, stage, header->source, header->target, taker, err));
        if (at < blocks->count)
            return fail_protocol(err);
        free_blocks(blocks);
        *delivered = header->target;
        return TA_OK;
    case TA_BLOCK_COUNTS:
        return add_counts(link, answer, err);
    case TA_BLOCK_PROGRESS:
        if (options->progress)
            options->progress(header->source, header->target, options->user);
        return TA_OK;
    case TA_BLOCK_FAILURE:
        return ta_fail(err,
                       header->sequence > TA_OK && header->sequence <= TA_ERR_CANCELLED
                           ? (ta_status)header->sequence
                           : TA_ERR_IO,
                       "%.*s", (int)header->size, answer->body);
    default:
        return header->kind == TA_BLOCK_DONE && *delivered == stage->input->partitions ? TA_OK
                                                                                       : fail_protocol(err);
    }
}

static ta_status drive(ta_link *link, const ta_stage *stage, ta_taker taker, ta_error *err)
{
    if (link->after_unknown_sink)
        return TA_FAIL(
            err, TA_ERR_UNSUPPORTED,
            "this job runs on the pool only: it goes on after a sink that has no kind, so workers cannot "
            "know what came of it. Make it a TA_SINK_MEMORY or a TA_SINK_OUTPUT");
    link->after_unknown_sink = !stage->exchange && !stage->sink->sink.kind;
    TA_TRY(ta_check_encodable(stage->input->type, err));
    TA_TRY(request(link, stage, err));
    block_list blocks = {0};
    ta_block answer = {0};
    ta_status status = TA_OK;
    for (uint64_t delivered = 0;
         route_of(stage) >= GATHER && status == TA_OK && answer.header.kind != TA_BLOCK_DONE;)
        if ((status = receive(link, &blocks, &answer, err)) == TA_OK)
            status = take_answer(link, stage, &answer, &blocks, &delivered, taker, err);
    free_blocks(&blocks);
    free(answer.body);
    return status;
}

/* Workers */

typedef struct {
    const ta_link *link;
    const ta_stage *stage;
    bool shuffles;
    ta_block *blocks; /* one for each partition of a shuffle; otherwise one */
    size_t count;
} sender;

/* A shuffle's blocks go on across partitions. Any other stage ends a sequence for each, even an empty one. */
static ta_status send_records(ta_batch *records, uint64_t partition, void *state, ta_error *err)
{
    const sender *out = state;
    if (!out->shuffles)
        out->blocks->header.source = out->blocks->header.target = partition;
    for (size_t i = 0; i < records->count; i++) {
        const ta_record *record = &records->records[i];
        ta_block *block =
            &out->blocks[out->shuffles ? ta_exchange_target(out->stage->exchange, partition, record->key)
                                       : 0];
        if (block->header.size >= FULL_BLOCK)
            TA_TRY(ta_block_flush(&out->link->channel, block, false, err));
        TA_TRY(ta_block_add(block, records->type, record, err));
    }
    return out->shuffles ? TA_OK : ta_block_flush(&out->link->channel, out->blocks, true, err);
}

static ta_status compute_range(const ta_link *link, const ta_stage *stage, uint64_t first, uint64_t end,
                               ta_error *err)
{
    sender out = {link, stage, .shuffles = stage->exchange && stage->exchange->exchange->kind == TA_SHUFFLE};
    out.count = out.shuffles ? (size_t)stage->exchange->partitions : 1;
    if (!(out.blocks = ta_alloc(out.count, sizeof *out.blocks, err)))
        return TA_ERR_MEMORY;
    for (size_t i = 0; i < out.count; i++)
        out.blocks[i] = (ta_block){
            .header = {
                .fingerprint = stage->fingerprint, .stage = stage->number, .source = first, .target = i}};
    ta_status status = ta_pool_run(stage->input, first, end, (ta_taker){send_records, &out}, err);
    for (size_t i = 0; i < out.count; i++) {
        if (status == TA_OK && out.blocks[i].header.size > 0)
            status = ta_block_flush(&link->channel, &out.blocks[i], true, err);
        free(out.blocks[i].body);
    }
    free(out.blocks);
    return status;
}

static bool comes_from_engine(const ta_collection *member)
{
    return member->exchange && member->exchange->kind != TA_BROADCAST;
}

static ta_status load_inputs(const ta_stage *stage, const block_list *blocks, ta_error *err)
{
    for (size_t i = 0; i < stage->count; i++)
        if (comes_from_engine(stage->members[i]))
            ta_exchange_empty(stage->members[i]);
    for (size_t at = 0; at < blocks->count;) {
        ta_block_header wanted = blocks->items[at].header;
        const ta_collection *input = NULL;
        for (size_t i = 0; i < stage->count && !input; i++)
            if (comes_from_engine(stage->members[i]) && stage->members[i]->exchange->stage == wanted.stage)
                input = stage->members[i];
        if (!input || wanted.target >= input->partitions)
            return fail_other_plan(err);
        TA_TRY(ta_exchange_open(input, err));
        wanted.fingerprint = input->exchange->fingerprint;
        TA_TRY(decode_sequence(blocks, &at, wanted, &input->exchange->partitions[wanted.target], err));
    }
    return TA_OK;
}

static ta_status serve_range(ta_link *link, const ta_stage *stage, ta_block *order, ta_error *err)
{
    block_list blocks = {0};
    ta_status status = receive(link, &blocks, order, err);
    if (status == TA_OK)
        status = load_inputs(stage, &blocks, err);
    free_blocks(&blocks);
    const ta_block_header range = order->header;
    if (status != TA_OK || range.kind == TA_BLOCK_DONE)
        return status;
    if (range.kind != TA_BLOCK_RANGE || range.source > range.target ||
        range.target > stage->input->partitions)
        return fail_protocol(err);
    link->range_end = range.target;
    TA_TRY(compute_range(link, stage, range.source, range.target, err));
    return ta_block_write(&link->channel, range, (ta_bytes){0}, err);
}

static ta_status serve(ta_link *link, const ta_stage *stage, ta_error *err)
{
    if (stage->fingerprint != link->task.fingerprint)
        return fail_other_plan(err);
    for (size_t i = 0; i < link->counter_count; i++)
        memset(link->counters[i].values, 0, link->counters[i].count * sizeof(uint64_t));
    ta_stage_begin(stage);
    ta_block order = {0};
    ta_status status = TA_OK;
    while (status == TA_OK && order.header.kind != TA_BLOCK_DONE)
        status = serve_range(link, stage, &order, err);
    free(order.body);
    TA_TRY(status);
    for (size_t i = 0; i < link->counter_count; i++)
        TA_TRY(ta_block_write(
            &link->channel, (ta_block_header){.kind = TA_BLOCK_COUNTS, .sequence = i},
            (ta_bytes){link->counters[i].values, link->counters[i].count * sizeof(uint64_t)}, err));
    TA_TRY(ta_block_write(&link->channel, (ta_block_header){.kind = TA_BLOCK_DONE}, (ta_bytes){0}, err));
    link->finished = true;
    return TA_FAIL(err, TA_ERR_CANCELLED, "this process was a worker, and its task is done");
}

static ta_status replay(const ta_link *link, const ta_stage *stage, ta_taker taker, ta_error *err)
{
    const block_list *manifest = &link->manifest;
    size_t at = 0;
    while (at < manifest->count && (manifest->items[at].header.kind == TA_BLOCK_CHOICE ||
                                    manifest->items[at].header.stage < stage->number))
        at++;
    /* The manifest was whole when it left the driver, so a stage that it lacks is one of another plan. */
    if (stage->input->partitions > 0 &&
        (at == manifest->count || manifest->items[at].header.stage != stage->number))
        return fail_other_plan(err);
    return deliver(manifest, &at, stage, 0, stage->input->partitions, taker, err);
}

/* Both */

bool ta_link_runs_sink(const ta_link *link, const ta_pending_sink *sink, const ta_plan *plan)
{
    uint64_t end = link->flow->stages;
    for (size_t i = 0; i < plan->count; i++)
        end += plan->stages[i].sink == sink;
    return !link->is_worker || (sink->sink.kind == TA_SINK_MEMORY && end <= link->task.stage);
}

ta_status ta_link_run(ta_link *link, const ta_stage *stage, ta_taker taker, ta_error *err)
{
    if (link->failed)
        return TA_FAIL(err, TA_ERR_CANCELLED, "on a cluster, a flow cannot run again after a failure");
    if (!link->is_worker)
        return drive(link, stage, taker, err);
    if (stage->number == link->task.stage)
        return serve(link, stage, err);
    return route_of(stage) == GATHER_AND_REPLAY ? replay(link, stage, taker, err) : TA_OK;
}

void ta_link_fail(ta_link *link, ta_status status, const char *message)
{
    /* If this fails too, the engine still sees a task that never said DONE. */
    if (link->is_worker && !link->finished && !link->failed)
        ta_block_write(&link->channel, (ta_block_header){.kind = TA_BLOCK_FAILURE, .sequence = status},
                       (ta_bytes){message, strlen(message)}, NULL);
    link->failed = true;
}

bool ta_link_finished(const ta_link *link)
{
    return link && link->finished;
}

static void free_link(void *object)
{
    ta_link *link = object;
    free_blocks(&link->manifest);
    free(link->counters);
}

static ta_status receive_task(ta_link *link, ta_error *err)
{
    ta_block task = {0};
    const ta_status status = receive(link, &link->manifest, &task, err);
    free(task.body);
    link->task = task.header;
    return status != TA_OK || task.header.kind == TA_BLOCK_STAGE ? status : fail_protocol(err);
}

/* TILEALG_ENGINE is a socket's descriptor, and in a worker then a comma and its threads. */
ta_status ta_link_open(ta_flow *flow, ta_error *err)
{
    const char *setting = getenv("TILEALG_ENGINE");
    if (!setting)
        return TA_OK;
    char *rest;
    const long fd = strtol(setting, &rest, 10), threads = *rest == ',' ? strtol(rest + 1, &rest, 10) : 0;
    struct stat status;
    if (*rest || fd < 3 || fd > INT_MAX || threads < 0 || fstat((int)fd, &status) != 0 ||
        !S_ISSOCK(status.st_mode))
        return TA_FAIL(
            err, TA_ERR_ARGUMENT,
            "TILEALG_ENGINE is \"%s\", which names no connection: only tilealg-spark should set it", setting);
    /* The mark keeps the socket from other programs, and from a second flow, whose stages would mix with
     * these. */
    if (fcntl((int)fd, F_GETFD) & FD_CLOEXEC)
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "only one flow of a process can run on the cluster");
    fcntl((int)fd, F_SETFD, FD_CLOEXEC);
    const ta_link made = {flow, ta_channel_new(flow, true), .is_worker = threads > 0};
    ta_link *link = ta_flow_copy(flow, &made, 1, sizeof made);
    if (!link || !ta_flow_own(flow, link, free_link) || !ta_flow_ok(flow))
        return ta_flow_check(flow, err);
    link->channel.fd = (int)fd;
    flow->link = link;
    flow->fingerprint = ta_hash_text(0, ta_version());
    if (!link->is_worker)
        return TA_OK;
    flow->options.threads = (int)TA_MIN_OF(threads, TA_MAX_THREADS);
    return receive_task(link, err);
}

/* What jobs call */

bool ta_flow_is_worker(const ta_flow *flow)
{
    return flow && flow->link && flow->link->is_worker;
}

bool ta_flow_is_driver(const ta_flow *flow)
{
    return flow && flow->link && !flow->link->is_worker;
}

uint64_t ta_flow_range_end(const ta_flow *flow)
{
    return flow->link->range_end;
}

static ta_status agree(ta_link *link, ta_bytes *choice, ta_error *err)
{
    const size_t index = link->choices++;
    if (link->is_worker) {
        if (index >= link->manifest.count || link->manifest.items[index].header.kind != TA_BLOCK_CHOICE)
            return fail_other_plan(err);
        *choice =
            (ta_bytes){link->manifest.items[index].body, (size_t)link->manifest.items[index].header.size};
        return TA_OK;
    }
    ta_block *block = add_block(&link->manifest, err);
    if (!block || !(block->body = ta_alloc(choice->size, 1, err)))
        return TA_ERR_MEMORY;
    block->header = (ta_block_header){.kind = TA_BLOCK_CHOICE, .sequence = index, .size = choice->size};
    if (choice->data)
        memcpy(block->body, choice->data, choice->size);
    return TA_OK;
}

ta_bytes ta_flow_agree(ta_flow *flow, ta_bytes choice)
{
    ta_error err;
    if (!choice.data && choice.size > 0 && !ta_flow_is_worker(flow))
        return (ta_bytes){
            ta_flow_fail(flow, TA_ERR_ARGUMENT, "ta_flow_agree: the choice has a size but no data"), 0};
    if (!ta_flow_ok(flow) || (flow->link && !ta_flow_accept(flow, agree(flow->link, &choice, &err), &err)))
        return (ta_bytes){0};
    const void *copy = ta_flow_copy(flow, choice.data, choice.size, 1);
    return (ta_bytes){copy, copy ? choice.size : 0};
}

void ta_flow_depend(ta_flow *flow, ta_bytes fact)
{
    if (flow && fact.data)
        flow->fingerprint = ta_hash(flow->fingerprint, fact.data, fact.size);
}

void ta_flow_add_counters(ta_flow *flow, uint64_t *counters, size_t count)
{
    if (!counters)
        ta_flow_fail(flow, TA_ERR_ARGUMENT, "ta_flow_add_counters: `counters` is NULL");
    ta_link *link = ta_flow_ok(flow) ? flow->link : NULL;
    for (size_t i = 0; link && i < link->counter_count; i++)
        if (link->counters[i].values == counters) {
            link->counters[i].count = TA_MAX_OF(link->counters[i].count, count);
            return;
        }
    ta_error err;
    if (link && ta_flow_accept(flow,
                               ta_reserve(&link->counters, &link->counter_capacity, link->counter_count + 1,
                                          sizeof *link->counters, &err),
                               &err))
        link->counters[link->counter_count++] = (counter_set){counters, count};
}

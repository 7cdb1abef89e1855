/* Reducing by key, and the shuffle that brings a key's records together for it. */
#include "base/memory.h"
#include "base/text.h"
#include "flow/batch.h"
#include "flow/plan.h"

/* Fixed, so that the partitions, and with them the order of results, don't depend on the thread count. */
enum { BUCKETS = 64 };

typedef struct {
    ta_batch buckets[BUCKETS];
    size_t bytes, limit;
} shuffle;

static size_t bucket_of(ta_bytes key)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325); /* FNV-1a */
    for (size_t i = 0; i < key.size; i++)
        hash = (hash ^ ((const uint8_t *)key.data)[i]) * UINT64_C(0x100000001b3);
    return (hash ^ hash >> 32) % BUCKETS;
}

static ta_status add_to_bucket(const ta_record *record, void *state, ta_error *err)
{
    shuffle *shuffled = state;
    ta_batch *bucket = &shuffled->buckets[bucket_of(record->key)];
    const size_t before = bucket->bytes;
    TA_TRY(ta_batch_add(bucket, record, err));
    shuffled->bytes = ta_size_add(shuffled->bytes, bucket->bytes - before);
    if (shuffled->bytes > shuffled->limit)
        return TA_FAIL(err, TA_ERR_LIMIT, "a shuffle holds more records than fit in the memory limit of %s",
                       ta_bytes_text(shuffled->limit).text);
    return TA_OK;
}

static ta_status begin_shuffle(ta_collection *collection, ta_error *err)
{
    shuffle *shuffled = collection->state;
    *shuffled = (shuffle){.limit = ta_flow_memory(collection->flow)};
    for (int i = 0; i < BUCKETS; i++)
        shuffled->buckets[i].type = collection->type;
    return ta_execute(collection->inputs[0], (ta_receiver){add_to_bucket, shuffled}, err);
}

static void end_shuffle(ta_collection *collection)
{
    for (int i = 0; i < BUCKETS; i++)
        ta_batch_free(&((shuffle *)collection->state)->buckets[i]);
}

static ta_status read_bucket(const ta_collection *collection, uint64_t partition, const ta_worker *worker,
                             ta_receiver receiver, ta_error *err)
{
    const ta_batch *bucket = &((const shuffle *)collection->state)->buckets[partition];
    ta_record *sorted = ta_batch_sorted(bucket, err);
    ta_status status = sorted ? TA_OK : TA_ERR_MEMORY;
    ta_task task = {worker, .receiver = receiver};
    for (size_t i = 0; i < bucket->count && status == TA_OK; i++)
        status = ta_emit(&task, sorted[i].key, sorted[i].value, err);
    free(sorted);
    return status;
}

static ta_collection *group(ta_collection *input)
{
    static const ta_collection_ops ops = {read_bucket, begin_shuffle, end_shuffle};
    if (!input || input->grouped)
        return input;
    ta_collection *grouped = ta_collection_new(input->flow, &input, 1, &ops, &(shuffle){0}, sizeof(shuffle));
    if (grouped) {
        grouped->partitions = BUCKETS;
        grouped->grouped = true;
        grouped->task_memory = 0;
    }
    return grouped;
}

typedef struct {
    ta_reduce_fn *fn;
    void *user;
} reducer;

typedef struct {
    const reducer *reduce;
    const ta_worker *worker;
    ta_receiver receiver;
    ta_batch so_far, combined; /* each holds one record at most */
} folding;

static ta_status keep_record(const ta_record *record, void *batch, ta_error *err)
{
    return ta_batch_add(batch, record, err);
}

static ta_status finish_key(folding *fold, ta_error *err)
{
    if (fold->so_far.count > 0)
        TA_TRY(fold->receiver.accept(fold->so_far.records, fold->receiver.state, err));
    ta_batch_clear(&fold->so_far);
    return TA_OK;
}

static ta_status fold_record(const ta_record *record, void *state, ta_error *err)
{
    folding *fold = state;
    if (fold->so_far.count == 0 || ta_key_compare(fold->so_far.records->key, record->key) != 0) {
        TA_TRY(finish_key(fold, err));
        return ta_batch_add(&fold->so_far, record, err);
    }
    ta_task task = {fold->worker, {keep_record, &fold->combined}, .key = &record->key};
    ta_error_clear(err);
    const ta_status status = fold->reduce->fn(&task, record->key, fold->so_far.records->value, record->value,
                                              fold->reduce->user, err);
    TA_TRY(ta_task_result(&task, status, err));
    if (fold->combined.count != 1)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a reduce function must emit exactly one value, and emitted %zu",
                       fold->combined.count);
    const ta_batch spent = fold->so_far;
    fold->so_far = fold->combined;
    fold->combined = spent;
    ta_batch_clear(&fold->combined);
    return TA_OK;
}

static ta_status reduce_partition(const ta_collection *collection, uint64_t partition,
                                  const ta_worker *worker, ta_receiver receiver, ta_error *err)
{
    const ta_collection *input = collection->inputs[0];
    folding fold = {collection->state, worker, receiver, {.type = input->type}, {.type = input->type}};
    ta_status status = input->ops->compute(input, partition, worker, (ta_receiver){fold_record, &fold}, err);
    if (status == TA_OK)
        status = finish_key(&fold, err);
    ta_batch_free(&fold.so_far);
    ta_batch_free(&fold.combined);
    return status;
}

ta_collection *ta_reduce_by_key(ta_collection *input, ta_reduce_fn *fn, void *user)
{
    static const ta_collection_ops ops = {.compute = reduce_partition};
    ta_flow *flow = ta_collection_flow(input);
    if (!fn)
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "ta_reduce_by_key: `fn` is NULL");
    ta_collection *grouped = group(input);
    return ta_collection_new(flow, &grouped, 1, &ops, &(reducer){fn, user}, sizeof(reducer));
}

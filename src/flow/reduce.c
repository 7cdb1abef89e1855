/* Reducing by key: a fold over records that a shuffle has put side by side, and combining in a hash table. */
#include <stdalign.h>

#include "base/hash.h"
#include "base/memory.h"
#include "flow/plan.h"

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
    ta_task task = {fold->worker, {ta_batch_accept, &fold->combined}, .key = &record->key};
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
    folding fold = {collection->state, worker, receiver, ta_batch_for(collection), ta_batch_for(collection)};
    ta_status status =
        ta_compute_input(collection, partition, worker, (ta_receiver){fold_record, &fold}, err);
    if (status == TA_OK)
        status = finish_key(&fold, err);
    ta_batch_free(&fold.so_far);
    ta_batch_free(&fold.combined);
    return status;
}

ta_collection *ta_fold_neighbours(ta_collection *input, ta_reduce_fn *fn, void *user)
{
    static const ta_collection_ops ops = {"reduce", .compute = reduce_partition};
    ta_flow *flow = ta_collection_flow(input);
    if (!fn)
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "a reduce needs a function, and `fn` is NULL");
    return ta_collection_new(flow, &input, 1, &ops, &(reducer){fn, user}, sizeof(reducer));
}

ta_collection *ta_reduce_by_key(ta_collection *input, ta_reduce_fn *fn, void *user)
{
    return ta_fold_neighbours(ta_grouped(input, TA_WHOLE_KEY, false), fn, user);
}

/* Combining */

enum { FIRST_SLOTS = 16, CACHED_SLOTS = 2048, QUEUE = 32, QUEUED_BYTES = 48 };

typedef struct {
    uint32_t hash, key_size;
    char *value; /* in the batch, where its key follows it; NULL in a free slot */
} slot;

/* A small record that waits while its place in a large table is fetched from memory. */
typedef struct {
    alignas(max_align_t) char bytes[QUEUED_BYTES]; /* the value, and then the key */
    uint32_t hash, key_size;
} queued;

typedef struct {
    ta_combiner combiner;
    ta_batch records; /* in the order of their first coming */
    slot *slots;      /* a power of two, at most half of them in use */
    size_t mask;
    queued *queue;
    size_t queue_length;
} hash_table;

static ta_status grow_table(hash_table *table, ta_error *err)
{
    const size_t before = table->slots ? table->mask + 1 : 0, count = before ? 2 * before : FIRST_SLOTS;
    TA_TRY(ta_batch_charge(&table->records, (count - before) * sizeof(slot), err));
    slot *slots = ta_alloc_zeroed(count, sizeof *slots, err);
    if (!slots)
        return TA_ERR_MEMORY;
    table->mask = count - 1;
    for (size_t i = 0; i < before; i++) {
        size_t at = table->slots[i].hash & table->mask;
        while (table->slots[i].value && slots[at].value)
            at = (at + 1) & table->mask;
        if (table->slots[i].value)
            slots[at] = table->slots[i];
    }
    free(table->slots);
    table->slots = slots;
    return TA_OK;
}

static inline ta_status combine_now(hash_table *table, const ta_record *record, uint32_t hash, ta_error *err)
{
    const ta_combiner *combiner = &table->combiner;
    const ta_bytes key = record->key;
    slot *found = &table->slots[hash & table->mask];
    for (; found->value; found = &table->slots[(size_t)(found - table->slots + 1) & table->mask])
        if (found->hash == hash && found->key_size == key.size &&
            (key.size == 0 || memcmp(found->value + combiner->value_size, key.data, key.size) == 0)) {
            ta_error_clear(err);
            const ta_status status = combiner->fn(found->value, record->value.data, combiner->user, err);
            return status == TA_OK ? TA_OK : ta_callback_result(err, status);
        }
    ta_batch *records = &table->records;
    TA_TRY(ta_batch_add(records, record, err));
    *found = (slot){hash, (uint32_t)key.size, (char *)records->records[records->count - 1].value.data};
    return records->count > table->mask / 2 ? grow_table(table, err) : TA_OK;
}

static ta_status combine_queued(hash_table *table, ta_error *err)
{
    const size_t count = table->queue_length, value_size = table->combiner.value_size;
    table->queue_length = 0;
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(table->slots[table->queue[i].hash & table->mask].value);
    for (const queued *next = table->queue; count > 0 && next < table->queue + count; next++) {
        const ta_record record = {{next->bytes + value_size, next->key_size}, {next->bytes, value_size}};
        TA_TRY(combine_now(table, &record, next->hash, err));
    }
    return TA_OK;
}

static ta_status combine_record(const ta_record *record, void *state, ta_error *err)
{
    hash_table *table = state;
    const ta_bytes key = record->key, value = record->value;
    if (value.size != table->combiner.value_size)
        return TA_FAIL(err, TA_ERR_MISMATCH, "values of %zu bytes are being combined, and one has %zu",
                       table->combiner.value_size, value.size);
    if (key.size > UINT32_MAX)
        return TA_FAIL(err, TA_ERR_LIMIT, "a key of %zu bytes passes the limit of 4 GiB", key.size);
    const uint32_t hash = (uint32_t)ta_hash(0, key.data, key.size);
    if (table->mask < CACHED_SLOTS || key.size == 0 || value.size == 0 ||
        value.size + key.size > QUEUED_BYTES) {
        TA_TRY(table->queue_length > 0 ? combine_queued(table, err) : TA_OK);
        return combine_now(table, record, hash, err);
    }
    if (!table->queue && !(table->queue = ta_alloc(QUEUE, sizeof *table->queue, err)))
        return TA_ERR_MEMORY;
    __builtin_prefetch(&table->slots[hash & table->mask]);
    queued *last = &table->queue[table->queue_length++];
    last->hash = hash;
    last->key_size = (uint32_t)key.size;
    memcpy(mempcpy(last->bytes, value.data, value.size), key.data, key.size);
    return table->queue_length == QUEUE ? combine_queued(table, err) : TA_OK;
}

static ta_status combine_partition(const ta_collection *collection, uint64_t partition,
                                   const ta_worker *worker, ta_receiver receiver, ta_error *err)
{
    hash_table table = {*(const ta_combiner *)collection->state, .records = ta_batch_for(collection)};
    ta_status status = grow_table(&table, err);
    if (status == TA_OK)
        status = ta_compute_input(collection, partition, worker, (ta_receiver){combine_record, &table}, err);
    if (status == TA_OK)
        status = combine_queued(&table, err);
    free(table.queue);
    free(table.slots);
    if (status == TA_OK && table.records.count == 0 && table.combiner.if_empty)
        status = ta_batch_add(
            &table.records, &(ta_record){.value = {table.combiner.if_empty, table.combiner.value_size}}, err);
    if (status == TA_OK)
        status = ta_emit_all(ta_batch_records(&table.records), worker, receiver, err);
    ta_batch_free(&table.records);
    return status;
}

ta_collection *ta_combine_partitions(ta_collection *input, ta_combiner combiner)
{
    static const ta_collection_ops ops = {"combine", .compute = combine_partition};
    if (input && (!combiner.fn || input->type))
        return ta_flow_fail(input->flow, TA_ERR_ARGUMENT,
                            "combining needs a function and plain bytes, and has %s",
                            input->type ? input->type->name : "a NULL `fn`");
    return ta_collection_new(ta_collection_flow(input), &input, 1, &ops, &combiner, sizeof combiner);
}

ta_collection *ta_accumulate_by_key(ta_collection *input, size_t value_size, ta_accumulate_fn *fn, void *user)
{
    const ta_combiner combiner = {value_size, fn, user, NULL};
    ta_collection *parts = ta_combine_partitions(input, combiner);
    if (!parts || parts->order.grouped)
        return parts;
    return ta_sort_shuffled(ta_combine_partitions(ta_shuffle(parts, TA_WHOLE_KEY), combiner), TA_WHOLE_KEY);
}

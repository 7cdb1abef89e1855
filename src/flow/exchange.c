/* Shuffles, caches and side inputs: the records that wait between stages, and their likes inside a group. */
#include "base/hash.h"
#include "base/memory.h"
#include "flow/plan.h"

uint64_t ta_exchange_target(const ta_collection *exchange, uint64_t partition, ta_bytes key)
{
    if (exchange->exchange->kind == TA_CACHE)
        return partition;
    if (exchange->partitions == 1)
        return 0;
    /* The high half, since hash tables within a partition use the low one. */
    const uint64_t hash = ta_hash(0, key.data, TA_MIN_OF(key.size, exchange->exchange->prefix));
    return (hash >> 32) * exchange->partitions >> 32;
}

ta_status ta_exchange_open(const ta_collection *exchange, ta_error *err)
{
    ta_exchange *state = exchange->exchange;
    if (state->partitions)
        return TA_OK;
    if (exchange->partitions > ta_flow_memory(exchange->flow) / sizeof(ta_batch))
        return TA_FAIL(err, TA_ERR_LIMIT, "a %s of %llu partitions passes the memory limit", exchange->name,
                       (unsigned long long)exchange->partitions);
    if (!(state->partitions = ta_alloc((size_t)exchange->partitions, sizeof(ta_batch), err)))
        return TA_ERR_MEMORY;
    for (uint64_t i = 0; i < exchange->partitions; i++)
        state->partitions[i] = ta_batch_for(exchange);
    return TA_OK;
}

ta_status ta_exchange_take(ta_batch *records, uint64_t partition, void *exchange, ta_error *err)
{
    const ta_exchange *state = ((const ta_collection *)exchange)->exchange;
    if (state->kind == TA_CACHE) {
        state->partitions[partition] = *records;
        *records = ta_batch_for(exchange);
    }
    for (size_t i = 0; i < records->count; i++) {
        const ta_record *record = &records->records[i];
        TA_TRY(ta_batch_add(&state->partitions[ta_exchange_target(exchange, partition, record->key)], record,
                            err));
    }
    return TA_OK;
}

void ta_exchange_empty(const ta_collection *exchange)
{
    ta_exchange *state = exchange->exchange;
    for (uint64_t i = 0; state->partitions && i < exchange->partitions; i++)
        ta_batch_free(&state->partitions[i]);
    free(state->partitions);
    state->partitions = NULL;
}

static void destroy_exchange(void *exchange)
{
    ta_exchange_empty(exchange);
}

static ta_status read_exchange(const ta_collection *collection, uint64_t partition, const ta_worker *worker,
                               ta_receiver receiver, ta_error *err)
{
    const ta_batch *partitions = collection->exchange->partitions;
    return partitions ? ta_emit_all(ta_batch_records(&partitions[partition]), worker, receiver, err) : TA_OK;
}

static ta_collection *new_exchange(ta_collection *input, ta_exchange state, uint64_t partitions)
{
    static const ta_collection_ops ops[] = {[TA_SHUFFLE] = {"shuffle", .compute = read_exchange},
                                            [TA_CACHE] = {"cache", .compute = read_exchange},
                                            [TA_BROADCAST] = {"side input", .compute = read_exchange}};
    ta_collection *made = ta_collection_new(input->flow, &input, 1, &ops[state.kind], &state, sizeof state);
    if (!made)
        return NULL;
    made->exchange = made->state;
    made->partitions = partitions;
    made->depth = 0;
    made->task_memory = 0;
    made->reads_exchange = state.kind != TA_BROADCAST;
    if (state.kind != TA_CACHE)
        made->order = (ta_order){0};
    return ta_flow_own(made->flow, made, destroy_exchange) ? made : NULL;
}

/* Inside a group, one partition that has all of the input's. */
static ta_collection *new_local(ta_collection *input, const ta_collection_ops *ops, bool sorted)
{
    ta_collection *made = ta_collection_new(input->flow, &input, 1, ops, &sorted, sizeof sorted);
    if (made) {
        made->partitions = 1;
        made->order = (ta_order){0};
    }
    return made;
}

static ta_status concatenate(const ta_collection *collection, uint64_t partition, const ta_worker *worker,
                             ta_receiver receiver, ta_error *err)
{
    (void)partition;
    return ta_compute_all(collection->inputs[0], worker, receiver, err);
}

ta_collection *ta_shuffle(ta_collection *input, size_t prefix)
{
    static const ta_collection_ops local_ops = {"gather", .compute = concatenate};
    if (!input)
        return NULL;
    if (input->scope || (prefix == 0 && input->partitions == 1))
        return new_local(input, &local_ops, false);
    return new_exchange(input, (ta_exchange){TA_SHUFFLE, .prefix = prefix},
                        prefix ? (uint64_t)input->flow->options.partitions : 1);
}

static ta_status sort_partition(const ta_collection *collection, uint64_t partition, const ta_worker *worker,
                                ta_receiver receiver, ta_error *err)
{
    const ta_exchange *shuffle = collection->inputs[0]->exchange;
    ta_batch own = ta_batch_for(collection);
    ta_status status = TA_OK;
    if (!shuffle) {
        status = ta_compute_input(collection, partition, worker, (ta_receiver){ta_batch_accept, &own}, err);
    } else if (shuffle->partitions && shuffle->partitions[partition].count > 0) {
        /* The shuffle keeps the bytes and objects, and has been charged for a second list of them. */
        const ta_batch *lent = &shuffle->partitions[partition];
        if (!(own.records = ta_alloc(lent->count, sizeof *own.records, err)))
            return TA_ERR_MEMORY;
        memcpy(own.records, lent->records, lent->count * sizeof *own.records);
        own.count = lent->count;
        own.type = NULL;
    }
    if (status == TA_OK)
        status = ta_batch_sort(&own, err);
    if (status == TA_OK)
        status = ta_emit_all(ta_batch_records(&own), worker, receiver, err);
    ta_batch_free(&own);
    return status;
}

ta_collection *ta_sort_shuffled(ta_collection *shuffled, size_t prefix)
{
    static const ta_collection_ops ops = {"sort", .compute = sort_partition};
    ta_collection *sorted = ta_collection_new(ta_collection_flow(shuffled), &shuffled, 1, &ops, NULL, 0);
    if (sorted)
        sorted->order = (ta_order){true, true, prefix};
    return sorted;
}

ta_collection *ta_grouped(ta_collection *input, size_t prefix, bool hashed)
{
    if (!input)
        return NULL;
    const ta_order order = input->order;
    if (hashed ? order.hashed && order.prefix == prefix : order.grouped && order.prefix <= prefix)
        return input;
    return ta_sort_shuffled(ta_shuffle(input, prefix), prefix);
}

ta_status ta_held_records(const ta_collection *held, const ta_worker *worker, ta_records *out, ta_error *err)
{
    if (!held->exchange)
        return ta_group_remember(held, *(const bool *)held->state, worker, out, err);
    *out = ta_batch_records(held->exchange->partitions);
    return TA_OK;
}

static ta_status read_held(const ta_collection *collection, uint64_t partition, const ta_worker *worker,
                           ta_receiver receiver, ta_error *err)
{
    (void)partition;
    ta_records records;
    TA_TRY(ta_held_records(collection, worker, &records, err));
    return ta_emit_all(records, worker, receiver, err);
}

ta_collection *ta_held(ta_collection *input, bool sorted)
{
    static const ta_collection_ops local_ops = {"keep", .compute = read_held};
    return !input         ? NULL
           : input->scope ? new_local(input, &local_ops, sorted)
                          : new_exchange(input, (ta_exchange){TA_BROADCAST, .sorts = sorted}, 1);
}

ta_collection *ta_cache(ta_collection *input)
{
    return input && !input->scope ? new_exchange(input, (ta_exchange){.kind = TA_CACHE}, input->partitions)
                                  : ta_held(input, false);
}

void ta_uncache(ta_collection *cached)
{
    if (cached && cached->exchange) {
        ta_exchange_empty(cached);
        cached->exchange->filled = false;
    }
}

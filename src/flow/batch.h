/*
 * A list of records that owns its keys and values. It is not for several threads at once. All the batches of
 * a flow share its memory limit, past which adding fails.
 */
#ifndef TA_FLOW_BATCH_H
#define TA_FLOW_BATCH_H

#include <tilealg/dataflow.h>

/* Start it zeroed but for `flow` and `type`. */
typedef struct {
    ta_flow *flow;
    const ta_value_type *type;
    ta_record *records; /* a plain value's key lies right after it */
    size_t count, capacity;
    struct ta_chunk *chunks;
    size_t bytes;   /* all that it holds, objects included */
    size_t charged; /* its part of the flow's total */
} ta_batch;

ta_status ta_batch_add(ta_batch *batch, const ta_record *record, ta_error *err);
/* The same as a receiver. */
ta_status ta_batch_accept(const ta_record *record, void *batch, ta_error *err);
/* Counts other memory as the batch's, until it is emptied. */
ta_status ta_batch_charge(ta_batch *batch, size_t bytes, ta_error *err);
/* Empties it for more records. */
void ta_batch_clear(ta_batch *batch);
/* Empties it and frees its memory. */
void ta_batch_free(ta_batch *batch);
/* By key, and otherwise in order. */
ta_status ta_batch_sort(ta_batch *batch, ta_error *err);

/* Among the values of one key. Zeroed, all are equal. */
typedef struct {
    ta_compare_fn *fn;
    void *user;
} ta_value_order;

/* By key, then by value, and otherwise in order. */
ta_status ta_batch_sort_values(ta_batch *batch, ta_value_order order, ta_error *err);

static inline ta_records ta_batch_records(const ta_batch *batch)
{
    return (ta_records){batch->records, batch->count};
}

int ta_key_compare(ta_bytes a, ta_bytes b);

static inline int ta_record_compare(const ta_record *a, const ta_record *b, ta_value_order order)
{
    const int by_key = ta_key_compare(a->key, b->key);
    return by_key == 0 && order.fn ? order.fn(a->value, b->value, order.user) : by_key;
}

#endif

/* A list of records that owns its keys and values. It is not for several threads at once. */
#ifndef TA_FLOW_BATCH_H
#define TA_FLOW_BATCH_H

#include <tilealg/flow.h>

/* Start it zeroed but for `type`. */
typedef struct {
    const ta_value_type *type;
    ta_record *records;
    size_t count, capacity;
    struct ta_chunk *chunks;
    size_t bytes; /* all that it holds, objects included */
} ta_batch;

ta_status ta_batch_add(ta_batch *batch, const ta_record *record, ta_error *err);
/* Empties it for more records. */
void ta_batch_clear(ta_batch *batch);
/* Empties it and frees its memory. */
void ta_batch_free(ta_batch *batch);

/* An array, to free, of the records sorted by key and otherwise in order. The batch still owns their bytes.
 */
ta_record *ta_batch_sorted(const ta_batch *batch, ta_error *err);

int ta_key_compare(ta_bytes a, ta_bytes b);

#endif

#include "flow/batch.h"

#include <math.h>
#include <stdalign.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "flow/plan.h"

enum { FIRST_CHUNK = 256, LARGEST_CHUNK = 64 << 10, SMALL_CHARGE = 1024 };

struct ta_chunk {
    struct ta_chunk *previous;
    size_t used, size;
    max_align_t bytes[];
};

static size_t aligned(size_t size)
{
    return ta_size_add(size, -size % alignof(max_align_t));
}

ta_status ta_batch_charge(ta_batch *batch, size_t bytes, ta_error *err)
{
    batch->bytes = ta_size_add(batch->bytes, bytes);
    if (batch->bytes <= batch->charged)
        return TA_OK;
    /* A little ahead, so that threads seldom meet at the total. */
    const size_t more =
        ta_size_add(batch->bytes - batch->charged, TA_MIN_OF(batch->bytes / 16, LARGEST_CHUNK));
    ta_flow *flow = batch->flow;
    const size_t limit = ta_flow_memory(flow);
    for (size_t held = flow->held; ta_size_add(held, more) <= TA_MIN_OF(limit, SIZE_MAX - 1);)
        if (atomic_compare_exchange_weak(&flow->held, &held, held + more)) {
            batch->charged += more;
            return TA_OK;
        }
    return TA_FAIL(err, TA_ERR_LIMIT,
                   "the records held by shuffles, caches, groups and results pass the memory limit of %s: "
                   "raise it, or %s",
                   ta_bytes_text(limit).text,
                   flow->link ? "shuffle into more partitions" : "run the job on Spark, with tilealg-spark");
}

static char *reserve_bytes(ta_batch *batch, size_t size, ta_error *err)
{
    struct ta_chunk *chunk = batch->chunks;
    if (!chunk || chunk->size - chunk->used < size) {
        const size_t usual = chunk && chunk->size < LARGEST_CHUNK ? 2 * chunk->size
                             : chunk                              ? LARGEST_CHUNK
                                                                  : FIRST_CHUNK;
        const size_t room = TA_MAX_OF(size, usual);
        chunk = ta_alloc(1, ta_size_add(sizeof *chunk, room), err);
        if (!chunk)
            return NULL;
        *chunk = (struct ta_chunk){batch->chunks, 0, room};
        batch->chunks = chunk;
        batch->bytes += room;
    }
    chunk->used += size;
    return (char *)chunk->bytes + chunk->used - size;
}

static ta_bytes copy_to(char *memory, ta_bytes bytes)
{
    return (ta_bytes){bytes.size > 0 ? memcpy(memory, bytes.data, bytes.size) : memory, bytes.size};
}

ta_status ta_batch_add(ta_batch *batch, const ta_record *record, ta_error *err)
{
    TA_TRY(ta_reserve(&batch->records, &batch->capacity, batch->count + 1, sizeof *record, err));
    const size_t value_size = batch->type ? 0 : record->value.size;
    char *memory = reserve_bytes(batch, aligned(ta_size_add(value_size, record->key.size)), err);
    if (!memory)
        return TA_ERR_MEMORY;
    batch->records[batch->count++] =
        (ta_record){copy_to(memory + value_size, record->key),
                    batch->type ? record->value : copy_to(memory, record->value)};
    if (batch->type)
        batch->type->retain(record->value.data);
    /* Twice, as the array doubles, and sorting copies it. */
    return ta_batch_charge(batch, ta_size_add(2 * sizeof *record, batch->type ? record->value.size : 0), err);
}

ta_status ta_batch_accept(const ta_record *record, void *batch, ta_error *err)
{
    return ta_batch_add(batch, record, err);
}

static void empty(ta_batch *batch, bool keep_small_chunk)
{
    for (size_t i = 0; batch->type && i < batch->count; i++)
        batch->type->release(batch->records[i].value.data);
    batch->count = batch->bytes = 0;
    if (batch->charged > (keep_small_chunk ? SMALL_CHARGE : 0)) {
        batch->flow->held -= batch->charged;
        batch->charged = 0;
    }
    while (batch->chunks) {
        struct ta_chunk *chunk = batch->chunks;
        if (keep_small_chunk && !chunk->previous && chunk->size == FIRST_CHUNK) {
            chunk->used = 0;
            return;
        }
        batch->chunks = chunk->previous;
        free(chunk);
    }
}

void ta_batch_clear(ta_batch *batch)
{
    if (batch->capacity * sizeof *batch->records > LARGEST_CHUNK)
        ta_batch_free(batch);
    else
        empty(batch, true);
}

void ta_batch_free(ta_batch *batch)
{
    empty(batch, false);
    free(batch->records);
    *batch = (ta_batch){.flow = batch->flow, .type = batch->type};
}

int ta_key_compare(ta_bytes a, ta_bytes b)
{
    const size_t shared = TA_MIN_OF(a.size, b.size);
    const int order = shared > 0 ? memcmp(a.data, b.data, shared) : 0;
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

static void merge_sort(ta_record *records, size_t count, ta_record *spare, ta_value_order order)
{
    if (count < 2)
        return;
    const size_t half = count / 2;
    merge_sort(records, half, spare, order);
    merge_sort(records + half, count - half, spare, order);
    if (ta_record_compare(&records[half - 1], &records[half], order) <= 0)
        return;
    memcpy(spare, records, half * sizeof *spare);
    for (size_t left = 0, right = half; left < half;) {
        ta_record *next = &records[left + right - half];
        const bool right_first = right < count && ta_record_compare(&records[right], &spare[left], order) < 0;
        *next = right_first ? records[right++] : spare[left++];
    }
}

/* Not qsort, which need not be stable. */
ta_status ta_batch_sort_values(ta_batch *batch, ta_value_order order, ta_error *err)
{
    ta_record *spare = ta_alloc(batch->count / 2, sizeof *spare, err);
    if (!spare)
        return TA_ERR_MEMORY;
    merge_sort(batch->records, batch->count, spare, order);
    free(spare);
    return TA_OK;
}

ta_status ta_batch_sort(ta_batch *batch, ta_error *err)
{
    return ta_batch_sort_values(batch, (ta_value_order){0}, err);
}

const ta_record *ta_records_find(const ta_records *records, ta_bytes key)
{
    size_t low = 0;
    for (size_t high = records ? records->count : 0; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (ta_key_compare(records->items[middle].key, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    const bool found = records && low < records->count && ta_key_compare(records->items[low].key, key) == 0;
    return found ? &records->items[low] : NULL;
}

void ta_key_put_int(void *bytes, int64_t value)
{
    const uint64_t ordered = (uint64_t)value ^ (UINT64_C(1) << 63);
    for (int i = 0; i < 8; i++)
        ((uint8_t *)bytes)[i] = (uint8_t)(ordered >> (56 - 8 * i));
}

int64_t ta_key_get_int(const void *bytes)
{
    uint64_t ordered = 0;
    for (int i = 0; i < 8; i++)
        ordered = ordered << 8 | ((const uint8_t *)bytes)[i];
    return (int64_t)(ordered ^ (UINT64_C(1) << 63));
}

/* As integers, the bits of negative doubles sort backwards. */
static int64_t flip_negative(int64_t bits)
{
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

void ta_key_put_double(void *bytes, double value)
{
    const double plain = isnan(value) ? NAN : value == 0 ? 0 : value;
    int64_t bits;
    memcpy(&bits, &plain, sizeof bits);
    ta_key_put_int(bytes, flip_negative(bits));
}

double ta_key_get_double(const void *bytes)
{
    const int64_t bits = flip_negative(ta_key_get_int(bytes));
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

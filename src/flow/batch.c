#include "flow/batch.h"

#include <stdalign.h>
#include <string.h>

#include "base/memory.h"

enum { FIRST_CHUNK = 256, LARGEST_CHUNK = 64 << 10 };

struct ta_chunk {
    struct ta_chunk *previous;
    size_t used, size;
    max_align_t bytes[];
};

static size_t aligned(size_t size)
{
    return ta_size_add(size, -size % alignof(max_align_t));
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
    batch->bytes += 2 * sizeof *record; /* the array doubles, and sorting copies it */
    if (batch->type) {
        batch->type->retain(record->value.data);
        batch->bytes = ta_size_add(batch->bytes, record->value.size);
    }
    return TA_OK;
}

static void empty(ta_batch *batch, bool keep_small_chunk)
{
    for (size_t i = 0; batch->type && i < batch->count; i++)
        batch->type->release(batch->records[i].value.data);
    batch->count = batch->bytes = 0;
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
    empty(batch, true);
}

void ta_batch_free(ta_batch *batch)
{
    empty(batch, false);
    free(batch->records);
    *batch = (ta_batch){.type = batch->type};
}

int ta_key_compare(ta_bytes a, ta_bytes b)
{
    const size_t shared = TA_MIN_OF(a.size, b.size);
    const int order = shared > 0 ? memcmp(a.data, b.data, shared) : 0;
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

/* Ties go by position in the batch, since qsort need not be stable. */
static int compare_record_pointers(const void *left, const void *right)
{
    const ta_record *a = *(const ta_record *const *)left, *b = *(const ta_record *const *)right;
    const int order = ta_key_compare(a->key, b->key);
    return order != 0 ? order : (a > b) - (a < b);
}

ta_record *ta_batch_sorted(const ta_batch *batch, ta_error *err)
{
    const ta_record **order = ta_alloc(batch->count, sizeof(ta_record *), err);
    ta_record *sorted = order ? ta_alloc(batch->count, sizeof *sorted, err) : NULL;
    if (sorted) {
        for (size_t i = 0; i < batch->count; i++)
            order[i] = &batch->records[i];
        qsort(order, batch->count, sizeof(ta_record *), compare_record_pointers);
        for (size_t i = 0; i < batch->count; i++)
            sorted[i] = *order[i];
    }
    free(order);
    return sorted;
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

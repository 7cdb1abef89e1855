#include "gdal/netcdf_size.h"

#include <string.h>

#include "base/memory.h"

enum { MOST_DIMENSIONS = 1 << 16 };

/* After a failure all numbers are 0, so that loops end. */
typedef struct {
    const ta_medium *file;
    uint64_t at;
    size_t count_bytes, offset_bytes;
    bool failed;
} header;

static uint64_t number(header *h, size_t bytes)
{
    unsigned char digits[8];
    ta_error ignored;
    h->failed = h->failed || ta_medium_read(h->file, h->at, digits, bytes, &ignored) != TA_OK;
    uint64_t value = 0;
    for (size_t i = 0; i < bytes && !h->failed; i++)
        value = value << 8 | digits[i];
    h->at = ta_size_add(h->at, bytes);
    return value;
}

static size_t padded(size_t bytes)
{
    return ta_size_add(bytes, -bytes % 4);
}

static void skip_values(header *h, size_t size)
{
    const uint64_t count = number(h, h->count_bytes);
    h->at = ta_size_add(h->at, padded(ta_size_mul(count, size)));
}

static size_t type_size(header *h)
{
    static const size_t sizes[] = {0, 1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8};
    const uint64_t type = number(h, 4);
    return type < TA_COUNT_OF(sizes) ? sizes[type] : 0;
}

static uint64_t list_length(header *h)
{
    number(h, 4); /* what it lists */
    return number(h, h->count_bytes);
}

static void skip_attributes(header *h)
{
    for (uint64_t left = list_length(h); left > 0 && !h->failed; left--) {
        skip_values(h, 1);
        skip_values(h, type_size(h));
    }
}

/* Variables along the dimension of length 0 take turns, a record at a time. */
static uint64_t end_of_variables(header *h, const uint64_t *lengths, uint64_t dimensions, uint64_t records)
{
    size_t end = 0, first_record_end = 0, record_bytes = 0, record_variables = 0, last_bytes = 0;
    for (uint64_t left = list_length(h); left > 0 && !h->failed; left--) {
        skip_values(h, 1);
        size_t cells = 1;
        bool has_records = false;
        for (uint64_t rank = number(h, h->count_bytes); rank > 0 && !h->failed; rank--) {
            const uint64_t id = number(h, h->count_bytes), length = id < dimensions ? lengths[id] : 1;
            has_records |= length == 0;
            cells = ta_size_mul(cells, TA_MAX_OF(length, 1));
        }
        skip_attributes(h);
        const size_t bytes = ta_size_mul(cells, type_size(h));
        number(h, h->count_bytes); /* its size, which is wrong above 4 GiB */
        const size_t own_end = ta_size_add(number(h, h->offset_bytes), bytes);
        size_t *latest = has_records ? &first_record_end : &end;
        *latest = TA_MAX_OF(*latest, own_end);
        if (has_records) {
            record_variables++;
            record_bytes = ta_size_add(record_bytes, padded(last_bytes = bytes));
        }
    }
    if (records == 0)
        return end;
    const size_t later = ta_size_mul(record_variables == 1 ? last_bytes : record_bytes, records - 1);
    return TA_MAX_OF(end, ta_size_add(first_record_end, later));
}

ta_status ta_classic_netcdf_size(const ta_medium *file, uint64_t *out, ta_error *err)
{
    char magic[4] = "";
    *out = 0;
    TA_TRY(ta_medium_read(file, 0, magic, (size_t)TA_MIN_OF(file->size, sizeof magic), err));
    if (memcmp(magic, "CDF", 3) != 0)
        return TA_OK;
    header h = {file, sizeof magic, magic[3] == 5 ? 8 : 4, .offset_bytes = magic[3] == 1 ? 4 : 8};
    const uint64_t records = number(&h, h.count_bytes), dimensions = list_length(&h);
    if (dimensions > MOST_DIMENSIONS)
        return TA_FAIL(err, TA_ERR_LIMIT, "it claims more than %d dimensions", MOST_DIMENSIONS);
    uint64_t *lengths = ta_alloc(dimensions + 1, sizeof *lengths, err);
    if (!lengths)
        return TA_ERR_MEMORY;
    for (uint64_t i = 0; i < dimensions; i++) {
        skip_values(&h, 1);
        lengths[i] = number(&h, h.count_bytes);
    }
    skip_attributes(&h);
    const bool uncounted = records == UINT32_MAX || records == UINT64_MAX;
    *out = end_of_variables(&h, lengths, dimensions, uncounted ? 0 : records);
    free(lengths);
    return h.failed ? TA_FAIL(err, TA_ERR_FORMAT, "the file is truncated: it ends within its header") : TA_OK;
}

#include "io/header_buffer.h"

#include <string.h>

#include "base/memory.h"

/* The first read holds the header of a usual COG, and the second that of one with 10,000 tiles. */
enum { READ_BYTES = 1 << 14, GROWTH = 8, MOST_START_BYTES = 1 << 20 };

static bool holds(const ta_held_range *range, uint64_t offset, uint64_t end)
{
    return offset >= range->span.offset && end <= range->span.offset + range->span.size;
}

/* Makes it `size` bytes long, or as long as the file allows. */
static ta_status extend(ta_held_range *range, const ta_medium *source, uint64_t size, ta_error *err)
{
    const uint64_t held = range->span.size;
    size = TA_MIN_OF(size, source->size - range->span.offset);
    TA_TRY(ta_reserve(&range->bytes, &range->capacity, (size_t)size, 1, err));
    TA_TRY(
        ta_medium_read(source, range->span.offset + held, range->bytes + held, (size_t)(size - held), err));
    range->span.size = size;
    return TA_OK;
}

static ta_held_range *find_range(ta_header_buffer *buffer, uint64_t offset, uint64_t end)
{
    for (int i = 0; i < TA_HEADER_RANGES; i++)
        if (holds(&buffer->further[i], offset, end))
            return &buffer->further[i];
    return holds(&buffer->start, offset, end) ? &buffer->start : NULL;
}

static ta_status read_buffered(uint64_t offset, void *bytes, size_t count, void *object, ta_error *err)
{
    ta_header_buffer *buffer = object;
    const uint64_t end = offset + count, held = buffer->start.span.size;
    const uint64_t grown = TA_MAX_OF(READ_BYTES, TA_MIN_OF(held * GROWTH, MOST_START_BYTES));
    ta_held_range *range = find_range(buffer, offset, end);
    if (!range && end <= grown) {
        range = &buffer->start;
        TA_TRY(extend(range, buffer->source, grown, err));
    } else if (!range && count <= READ_BYTES) {
        range = &buffer->further[buffer->oldest];
        buffer->oldest = (buffer->oldest + 1) % TA_HEADER_RANGES;
        range->span = (ta_span){offset, 0};
        TA_TRY(extend(range, buffer->source, READ_BYTES, err));
    } else if (!range) {
        return ta_medium_read(buffer->source, offset, bytes, count, err);
    }
    memcpy(bytes, range->bytes + (offset - range->span.offset), count);
    return TA_OK;
}

void ta_header_buffer_init(ta_header_buffer *buffer, const ta_medium *source)
{
    *buffer = (ta_header_buffer){.medium = {.read = read_buffered, .object = buffer, .size = source->size},
                                 .source = source};
}

void ta_header_buffer_release(ta_header_buffer *buffer)
{
    free(buffer->start.bytes);
    for (int i = 0; i < TA_HEADER_RANGES; i++)
        free(buffer->further[i].bytes);
    *buffer = (ta_header_buffer){0};
}

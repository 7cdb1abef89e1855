#include "raster/jpeg2000.h"

#include <string.h>

#include "base/memory.h"

enum { START = 0xFF4F, SIZES = 0xFF51, TILE_PART = 0xFF90, END = 0xFFD9 };

enum {
    PEEK_BYTES = 1 << 10, /* what GDAL's decoder reads at a time */
    SMALL_PART = 1 << 12, /* after such a part, one long read may pass many */
    STRIDE_BYTES = 1 << 15,
    LARGEST_SIDE = 1024, /* GDAL reads larger tiles in parts */
    MOST_HEADERS = 256,  /* boxes, or segments of the main header */
    MOST_PARTS = 1024
};

typedef struct {
    const ta_medium *file;
    uint64_t at, strode_to;
    unsigned char bytes[STRIDE_BYTES]; /* those at `at`, and zeros past the end */
} cursor;

static ta_status move_to(cursor *c, uint64_t at, size_t count, ta_error *err)
{
    c->at = TA_MIN_OF(at, c->file->size);
    count = (size_t)TA_MIN_OF(count, c->file->size - c->at);
    memset(c->bytes, 0, PEEK_BYTES);
    return count ? ta_medium_read(c->file, c->at, c->bytes, count, err) : TA_OK;
}

static uint64_t number(const cursor *c, int offset, int size)
{
    uint64_t value = 0;
    for (int i = 0; i < size; i++)
        value = value << 8 | c->bytes[offset + i];
    return value;
}

static ta_status skip_boxes(cursor *c, ta_error *err)
{
    for (int count = 0; count < MOST_HEADERS; count++) {
        const bool is_long = number(c, 0, 4) == 1;
        if (memcmp(c->bytes + 4, "jp2c", 4) == 0)
            return move_to(c, c->at + (is_long ? 16 : 8), PEEK_BYTES, err);
        const uint64_t size = is_long ? number(c, 8, 8) : number(c, 0, 4);
        if (size < 8 || size > c->file->size)
            break;
        TA_TRY(move_to(c, c->at + size, PEEK_BYTES, err));
    }
    return TA_OK;
}

static void read_sizes(const cursor *c, ta_jpeg2000_tiles *out)
{
    const uint64_t cols = number(c, 8, 4), rows = number(c, 12, 4), tile_cols = number(c, 24, 4),
                   tile_rows = number(c, 28, 4);
    const bool is_shifted = number(c, 16, 8) || number(c, 32, 8);
    if (number(c, 0, 2) != START || number(c, 2, 2) != SIZES || is_shifted || !tile_cols || !tile_rows ||
        TA_MAX_OF(tile_cols, tile_rows) > LARGEST_SIDE)
        return;
    const uint64_t count = ((cols + tile_cols - 1) / tile_cols) * ((rows + tile_rows - 1) / tile_rows);
    if (count > 0 && count <= MOST_PARTS)
        *out = (ta_jpeg2000_tiles){(int)cols, (int)rows, (int)TA_MIN_OF(tile_cols, cols),
                                   (int)TA_MIN_OF(tile_rows, rows), .count = (int)count};
}

static ta_status walk_parts(cursor *c, ta_jpeg2000_tiles *tiles, int *found, ta_error *err)
{
    TA_TRY(move_to(c, c->at + 2, PEEK_BYTES, err));
    for (int count = 0; count < MOST_HEADERS && c->bytes[0] == 0xFF && number(c, 0, 2) != TILE_PART; count++)
        TA_TRY(move_to(c, c->at + 2 + number(c, 2, 2), PEEK_BYTES, err));
    for (int count = 0; count < MOST_PARTS && number(c, 0, 2) == TILE_PART; count++) {
        const uint64_t tile = number(c, 4, 2), left = c->file->size - c->at,
                       size = number(c, 6, 4) ? number(c, 6, 4) : left, next = c->at + size;
        ta_span *span = tile < (uint64_t)tiles->count ? &tiles->spans[tile] : NULL;
        if (!span || size > left || (span->size && span->offset + span->size != c->at))
            break;
        *found += span->size == 0;
        *span = (ta_span){span->size ? span->offset : c->at, span->size + size};
        const bool strides = size < SMALL_PART && next + PEEK_BYTES > c->strode_to;
        c->strode_to = strides ? next + STRIDE_BYTES : c->strode_to;
        TA_TRY(move_to(c, next, strides ? STRIDE_BYTES : PEEK_BYTES, err));
    }
    *found = number(c, 0, 2) == END || c->at == c->file->size ? *found : 0;
    return TA_OK;
}

ta_status ta_find_jpeg2000_tiles(const ta_medium *file, ta_jpeg2000_tiles *out, ta_error *err)
{
    *out = (ta_jpeg2000_tiles){0};
    cursor c = {.file = file};
    TA_TRY(move_to(&c, 0, PEEK_BYTES, err));
    if (memcmp(c.bytes, "\0\0\0\14jP  ", 8) == 0)
        TA_TRY(skip_boxes(&c, err));
    read_sizes(&c, out);
    if (out->count == 0)
        return TA_OK;
    int found = 0;
    out->spans = ta_alloc_zeroed((size_t)out->count, sizeof *out->spans, err);
    const ta_status status = out->spans ? walk_parts(&c, out, &found, err) : TA_ERR_MEMORY;
    if (status != TA_OK || found < out->count) {
        free(out->spans);
        *out = (ta_jpeg2000_tiles){0};
    }
    return status;
}

#include "geotiff/decode.h"

#include <isa-l/igzip_lib.h>
#include <string.h>
#include <zstd.h>

#include "base/memory.h"
#include "geotiff/samples.h"

enum {
    CHUNK_BYTES = 1 << 18, /* compressed bytes read at a time: few calls, and still in the CPU's cache */
    SURPLUS_BYTES = 1 << 15,
    HANDLE_COUNT = 4
};

typedef struct {
    uint64_t image_id;
    ta_tiff *tiff;
} open_handle;

typedef struct {
    ta_medium bytes; /* of the image in hand. All the handles read through it */

    /* Our own codecs */
    ta_span unread; /* of the strile */
    const unsigned char *next;
    size_t available;
    bool finished;
    unsigned char *chunk;
    struct inflate_state *inflater;
    ZSTD_DCtx *zstd;

    open_handle handles[HANDLE_COUNT]; /* the latest used first */
    unsigned char *scratch;
    size_t scratch_capacity;
} ta_decoder;

void ta_free_tiff_decoder(void *object)
{
    ta_decoder *decoder = object;
    if (!decoder)
        return;
    for (int i = 0; i < HANDLE_COUNT; i++)
        ta_tiff_close(decoder->handles[i].tiff);
    ZSTD_freeDCtx(decoder->zstd);
    free(decoder->inflater);
    free(decoder->chunk);
    free(decoder->scratch);
    free(decoder);
}

static size_t plain_tile_bytes(const ta_tiff_image *image)
{
    const size_t cells = (size_t)image->base.chunk_cols * (size_t)image->base.chunk_rows;
    return image->tiled && image->compression == COMPRESSION_NONE ? cells * sizeof(uint32_t) : 0;
}

/* Room for what comes before the cells: packed samples, or RGBA and what it is made from. */
static size_t staging_bytes(const ta_tiff_image *image)
{
    const size_t rows = (size_t)TA_MIN_OF(image->base.block_rows, image->base.rows);
    if (image->decoding == TA_DECODE_COLORS)
        return rows * (size_t)image->base.chunk_cols * sizeof(uint32_t) + plain_tile_bytes(image);
    return ta_samples_are_packed(image) ? rows * image->stored_row_bytes : 0;
}

size_t ta_decoder_bytes(const ta_tiff_image *image)
{
    const size_t scratch = staging_bytes(image) + image->stored_row_bytes;
    const size_t strile_bytes = ta_size_mul(image->row_bytes, (size_t)image->base.chunk_rows);
    switch (image->decoding) {
    case TA_DECODE_PLAIN:
        return scratch;
    case TA_DECODE_DEFLATE:
        return scratch + CHUNK_BYTES + sizeof(struct inflate_state);
    case TA_DECODE_ZSTD: /* with a window of the usual levels */
        return scratch + 2 * (size_t)CHUNK_BYTES + TA_MIN_OF(strile_bytes, (size_t)1 << 23);
    default: /* libtiff holds a whole compressed strile, and some of its codecs a decoded one */
        return ta_size_add(scratch + CHUNK_BYTES + (image->base.streamed ? 0 : strile_bytes),
                           (size_t)image->largest_span);
    }
}

/* Deflate and zstd */

static ta_status start_strile(ta_decoder *decoder, const ta_tiff_image *image, ta_span span, ta_error *err)
{
    decoder->unread = span;
    decoder->available = 0;
    decoder->finished = false;
    if (!decoder->chunk && !(decoder->chunk = ta_alloc(CHUNK_BYTES + SURPLUS_BYTES, 1, err)))
        return TA_ERR_MEMORY;
    if (image->decoding == TA_DECODE_ZSTD) {
        if (!decoder->zstd && !(decoder->zstd = ZSTD_createDCtx()))
            return TA_FAIL(err, TA_ERR_MEMORY, "out of memory in zstd");
        ZSTD_DCtx_reset(decoder->zstd, ZSTD_reset_session_only);
        return TA_OK;
    }
    if (!decoder->inflater && !(decoder->inflater = ta_alloc_zeroed(1, sizeof *decoder->inflater, err)))
        return TA_ERR_MEMORY;
    isal_inflate_init(decoder->inflater);
    decoder->inflater->crc_flag = ISAL_ZLIB;
    return TA_OK;
}

/* Both decode what they can of the bytes at hand, and move `out->pos` on. */

static ta_status step_deflate(ta_decoder *decoder, ZSTD_outBuffer *out, ta_error *err)
{
    struct inflate_state *state = decoder->inflater;
    state->next_in = (uint8_t *)decoder->next;
    state->avail_in = (uint32_t)decoder->available;
    state->next_out = (uint8_t *)out->dst + out->pos;
    state->avail_out = (uint32_t)(out->size - out->pos);
    const int result = isal_inflate(state);
    if (result != ISAL_DECOMP_OK)
        return TA_FAIL(err, TA_ERR_FORMAT, "it is damaged: %s",
                       result == ISAL_INCORRECT_CHECKSUM ? "its checksum is wrong"
                                                         : "it is not valid deflate data");
    decoder->next = state->next_in;
    decoder->available = state->avail_in;
    decoder->finished = state->block_state == ISAL_BLOCK_FINISH;
    out->pos = out->size - state->avail_out;
    return TA_OK;
}

static ta_status step_zstd(ta_decoder *decoder, ZSTD_outBuffer *out, ta_error *err)
{
    ZSTD_inBuffer in = {decoder->next, decoder->available, 0};
    const size_t result = ZSTD_decompressStream(decoder->zstd, out, &in);
    if (ZSTD_isError(result))
        return TA_FAIL(err, TA_ERR_FORMAT, "it is damaged: zstd says \"%s\"", ZSTD_getErrorName(result));
    decoder->next += in.pos;
    decoder->available -= in.pos;
    decoder->finished = result == 0;
    return TA_OK;
}

/* Goes on until `out` is full or the compressed stream is at its end. */
static ta_status decompress(ta_decoder *decoder, const ta_tiff_image *image, ZSTD_outBuffer *out,
                            ta_error *err)
{
    while (out->pos < out->size && !decoder->finished) {
        if (decoder->available == 0 && decoder->unread.size > 0) {
            const size_t count = (size_t)TA_MIN_OF(decoder->unread.size, CHUNK_BYTES);
            TA_TRY(ta_medium_read(&decoder->bytes, decoder->unread.offset, decoder->chunk, count, err));
            decoder->unread = (ta_span){decoder->unread.offset + count, decoder->unread.size - count};
            decoder->next = decoder->chunk;
            decoder->available = count;
        }
        const size_t produced = out->pos, available = decoder->available;
        TA_TRY((image->decoding == TA_DECODE_ZSTD ? step_zstd : step_deflate)(decoder, out, err));
        if (out->pos == produced && decoder->available == available && !decoder->finished)
            return TA_FAIL(err, TA_ERR_FORMAT, "it is damaged: its compressed data is cut short");
    }
    return TA_OK;
}

/* Reaches the checksum, past the rows that pad a strile at the bottom of the image. */
static ta_status finish_strile(ta_decoder *decoder, const ta_tiff_image *image, size_t padding, ta_error *err)
{
    for (size_t surplus = 0; !decoder->finished;) {
        ZSTD_outBuffer out = {decoder->chunk + CHUNK_BYTES, SURPLUS_BYTES, 0};
        TA_TRY(decompress(decoder, image, &out, err));
        if ((surplus += out.pos) > padding)
            return TA_FAIL(err, TA_ERR_FORMAT, "it is damaged: it holds more cells than a block has");
    }
    return TA_OK;
}

static ta_status read_compressed(ta_decoder *decoder, const ta_tiff_image *image, ta_block_id block,
                                 ta_window window, void *samples, ta_error *err)
{
    if (block.row % image->base.slices == 0)
        TA_TRY(start_strile(decoder, image, image->spans[ta_block_strile(image, block)], err));
    ZSTD_outBuffer out = {samples, (size_t)window.rows * image->stored_row_bytes, 0};
    TA_TRY(decompress(decoder, image, &out, err));
    if (out.pos < out.size)
        return TA_FAIL(err, TA_ERR_FORMAT, "it is damaged: it holds too few cells");
    const int end = window.row + window.rows;
    if (end == image->base.rows) /* a lone strip may be padded to a height that we no longer know */
        return finish_strile(decoder, image, ta_size_add(ta_block_bytes(&image->base), 1 << 26), err);
    return end % image->base.chunk_rows == 0 ? finish_strile(decoder, image, 0, err) : TA_OK;
}

static ta_status read_plain(const ta_decoder *decoder, const ta_tiff_image *image, ta_block_id block,
                            ta_window window, void *samples, ta_error *err)
{
    const ta_span span = image->spans[ta_block_strile(image, block)];
    const uint64_t skipped = (uint64_t)(window.row % image->base.chunk_rows) * image->stored_row_bytes;
    const size_t count = (size_t)window.rows * image->stored_row_bytes;
    if (skipped + count > span.size)
        return TA_FAIL(err, TA_ERR_FORMAT, "it is damaged: it holds too few cells");
    return ta_medium_read(&decoder->bytes, span.offset + skipped, samples, count, err);
}

/* The codecs of libtiff */

static ta_status open_tiff(ta_decoder *decoder, const ta_tiff_image *image, ta_tiff **out, ta_error *err)
{
    TA_TRY(ta_tiff_open(&decoder->bytes, "rmcO", 0, out, err));
    TA_TRY(ta_tiff_go_to(*out, image->directory, err));
    TIFF *handle = (*out)->handle;
    ta_image_prepare(image, handle);
    const uint64_t row_bytes = image->tiled ? TIFFTileRowSize64(handle) : TIFFScanlineSize64(handle);
    if (image->decoding == TA_DECODE_LIBTIFF && row_bytes != image->stored_row_bytes)
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "its codec gives rows of an unexpected size");
    return TA_OK;
}

/* Brings the image's handle to the front, opening it in place of the stalest if need be. */
static ta_status take_handle(ta_decoder *decoder, const ta_tiff_image *image, ta_error *err)
{
    int at = 0;
    while (at < HANDLE_COUNT - 1 && decoder->handles[at].image_id != image->base.id)
        at++;
    const open_handle found = decoder->handles[at];
    memmove(decoder->handles + 1, decoder->handles, (size_t)at * sizeof found);
    decoder->handles[0] = found;
    if (found.image_id == image->base.id)
        return TA_OK;
    ta_tiff_close(found.tiff);
    decoder->handles[0] = (open_handle){image->base.id, NULL};
    return open_tiff(decoder, image, &decoder->handles[0].tiff, err);
}

static bool read_colors(ta_tiff *tiff, const ta_tiff_image *image, ta_window window, uint32_t *colors,
                        unsigned char *cells)
{
    TIFFRGBAImage conversion;
    char reason[1024] = "";
    if (!TIFFRGBAImageBegin(&conversion, tiff->handle, true, reason)) {
        TIFFErrorExtR(tiff->handle, "", "%s", reason);
        return false;
    }
    /* libtiff 4.5 takes an uncompressed tile for damaged unless its buffer has exactly the tile's size. */
    const tmsize_t tile_size =
        image->tiled && image->compression == COMPRESSION_NONE ? TIFFTileSize(tiff->handle) : 0;
    if (tile_size > 0 && (size_t)tile_size <= plain_tile_bytes(image))
        TIFFReadBufferSetup(tiff->handle, (char *)colors + staging_bytes(image) - plain_tile_bytes(image),
                            tile_size);
    conversion.req_orientation = conversion.orientation; /* as stored, with no flip */
    conversion.col_offset = window.col;
    conversion.row_offset = window.row;
    const bool done = TIFFRGBAImageGet(&conversion, colors, (uint32_t)window.cols, (uint32_t)window.rows);
    TIFFRGBAImageEnd(&conversion);
    for (int row = 0; done && row < window.rows; row++) {
        unsigned char *cell = cells + (size_t)row * image->row_bytes;
        for (int col = 0; col < window.cols; col++, colors++)
            for (int band = 0; band < image->base.bands; band++)
                *cell++ = (unsigned char)(*colors >> (8 * band));
    }
    return done;
}

static bool read_samples(TIFF *handle, const ta_tiff_image *image, ta_block_id block, ta_window window,
                         unsigned char *samples)
{
    const tmsize_t size = (tmsize_t)((size_t)window.rows * image->stored_row_bytes);
    /* Not every codec notices that it has left part of the buffer as it was. */
    if (image->compression != COMPRESSION_LZW)
        memset(samples, 0, (size_t)size);
    if (image->tiled)
        return TIFFReadEncodedTile(handle, ta_block_strile(image, block), samples, size) == size;
    if (!image->base.streamed)
        return TIFFReadEncodedStrip(handle, ta_block_strile(image, block), samples, size) == size;
    for (int row = 0; row < window.rows; row++, samples += image->stored_row_bytes)
        if (TIFFReadScanline(handle, samples, (uint32_t)(window.row + row), (uint16_t)block.plane) != 1)
            return false;
    return true;
}

static ta_status read_by_libtiff(ta_decoder *decoder, const ta_tiff_image *image, ta_block_id block,
                                 ta_window window, unsigned char *samples, ta_error *err)
{
    ta_status status = take_handle(decoder, image, err);
    ta_tiff *tiff = decoder->handles[0].tiff;
    if (status == TA_OK) {
        const bool done = image->decoding == TA_DECODE_COLORS
                              ? read_colors(tiff, image, window, (uint32_t *)decoder->scratch, samples)
                              : read_samples(tiff->handle, image, block, window, samples);
        if (!done || tiff->complaint[0] || tiff->failure.status != TA_OK)
            status = ta_tiff_failure(tiff, err);
    }
    if (status != TA_OK) {
        ta_tiff_close(tiff);
        decoder->handles[0] = (open_handle){0};
    }
    return status;
}

static ta_status fill_block(ta_decoder *decoder, const ta_tiff_image *image, ta_block_id block,
                            ta_window window, unsigned char *cells, ta_error *err)
{
    if (image->spans[ta_block_strile(image, block)].size == 0) {
        ta_fill_sparse(image, block.plane, window.rows, cells);
        return TA_OK;
    }
    const size_t staging = staging_bytes(image);
    TA_TRY(
        ta_reserve(&decoder->scratch, &decoder->scratch_capacity, staging + image->stored_row_bytes, 1, err));
    unsigned char *samples = ta_samples_are_packed(image) ? decoder->scratch : cells;
    if (image->decoding == TA_DECODE_PLAIN)
        TA_TRY(read_plain(decoder, image, block, window, samples, err));
    else if (image->decoding < TA_DECODE_LIBTIFF)
        TA_TRY(read_compressed(decoder, image, block, window, samples, err));
    else
        TA_TRY(read_by_libtiff(decoder, image, block, window, samples, err));
    ta_samples_to_cells(image, block.plane, window.rows, samples, decoder->scratch + staging, cells);
    return TA_OK;
}

static ta_status decode(void **decoder, const ta_tiff_image *image, ta_block_id block, const ta_medium *bytes,
                        ta_tile **out, ta_error *err)
{
    if (!*decoder && !(*decoder = ta_alloc_zeroed(1, sizeof(ta_decoder), err)))
        return TA_ERR_MEMORY;
    ((ta_decoder *)*decoder)->bytes = *bytes;
    const ta_window window = ta_block_window(&image->base, block);
    TA_TRY(ta_tile_alloc_uniform(image->base.chunk_cols * image->base.block_bands, window.rows,
                                 ta_cell_type_raw(image->base.storage), (ta_scaling){1, 0}, 1, out, err));
    return fill_block(*decoder, image, block, window, ta_cell_at(&(*out)->bands[0].memory, 0, 0), err);
}

ta_status ta_decode_tiff_block(void **decoder, const ta_image *described, ta_block_id block,
                               const ta_medium *bytes, ta_tile **out, ta_error *err)
{
    const ta_tiff_image *image = ta_as_tiff_image(described);
    *out = NULL;
    const ta_status status = ta_tile_keep_if_ok(decode(decoder, image, block, bytes, out, err), out);
    return ta_add_block_context(err, status, image, block);
}

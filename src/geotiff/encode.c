#include "geotiff/encode.h"

#include <libdeflate.h>
#include <string.h>
#include <zstd.h>

#include "base/memory.h"
#include "geotiff/fast_deflate.h"
#include "geotiff/predictor.h"
#include "geotiff/tiff.h"

enum { FAST_ZSTD_LEVEL = 1 };

struct ta_encoder {
    unsigned char *predicted, *compressed; /* tiles */
    unsigned char *row, *spare, *blank;    /* rows; `blank` is all NoData */
    size_t size, bound;                    /* of the two tiles */
    void *fast_deflate;
    struct libdeflate_compressor *libdeflate;
    ZSTD_CCtx *zstd;
};

ta_status ta_encoding_check(const ta_encoding *encoding, ta_error *err)
{
    static const struct {
        const char *name;
        int highest_level;
    } codecs[] = {[TA_CODEC_DEFLATE] = {"deflate", 12},
                  [TA_CODEC_ZSTD] = {"zstd", 22},
                  [TA_CODEC_LZW] = {"lzw", 0},
                  [TA_CODEC_NONE] = {"none", 0}};
    if ((size_t)encoding->codec >= TA_COUNT_OF(codecs))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "there is no codec %d", (int)encoding->codec);
    const char *name = codecs[encoding->codec].name;
    const int highest = codecs[encoding->codec].highest_level;
    if (encoding->level != 0 && highest == 0)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "the codec %s has no levels", name);
    if (encoding->level < 0 || encoding->level > highest)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "%s has levels 1 to %d, not %d", name, highest, encoding->level);
    return TA_OK;
}

int ta_encoding_compression(const ta_encoding *encoding)
{
    static const int compressions[] = {[TA_CODEC_DEFLATE] = COMPRESSION_ADOBE_DEFLATE,
                                       [TA_CODEC_ZSTD] = COMPRESSION_ZSTD,
                                       [TA_CODEC_LZW] = COMPRESSION_LZW,
                                       [TA_CODEC_NONE] = COMPRESSION_NONE};
    return compressions[encoding->codec];
}

int ta_encoding_predictor(const ta_encoding *encoding)
{
    /* libtiff before 4.4 cannot undo the predictor of 64-bit integers. */
    if (encoding->codec == TA_CODEC_NONE || ta_is_64bit_integer(encoding->type.storage))
        return PREDICTOR_NONE;
    return ta_is_float(encoding->type.storage) ? PREDICTOR_FLOATINGPOINT : PREDICTOR_HORIZONTAL;
}

static ta_row_shape row_shape(const ta_encoding *encoding)
{
    return (ta_row_shape){.count = TA_OUTPUT_TILE * (size_t)encoding->bands,
                          .size = ta_storage_size(encoding->type.storage),
                          .bands = (size_t)encoding->bands};
}

static size_t tile_bytes(const ta_encoding *encoding)
{
    return TA_OUTPUT_TILE * row_shape(encoding).count * row_shape(encoding).size;
}

size_t ta_encoded_bound(const ta_encoding *encoding)
{
    const size_t size = tile_bytes(encoding);
    /* LZW can spend a code of 12 bits on each byte. */
    return size + (encoding->codec == TA_CODEC_LZW ? size / 2 : 0) + size / 128;
}

size_t ta_encoded_area_bytes(const ta_encoding *encoding, int cols, int rows)
{
    enum { PADDING_SHRINKS_BY = 64 };
    const size_t tiles = (size_t)ta_div_up(cols, TA_OUTPUT_TILE) * (size_t)ta_div_up(rows, TA_OUTPUT_TILE);
    const size_t padded = ta_size_mul(tiles, ta_encoded_bound(encoding));
    const double filled = (double)cols * rows / ((double)tiles * TA_OUTPUT_TILE * TA_OUTPUT_TILE);
    const double share = encoding->codec == TA_CODEC_NONE ? 1 : filled + (1 - filled) / PADDING_SHRINKS_BY;
    return (size_t)((double)padded * share);
}

size_t ta_encoder_bytes(const ta_encoding *encoding)
{
    const size_t size = tile_bytes(encoding);
    size_t codec_bytes = encoding->level < 10 ? 1 << 20 : 9 << 20;
    if (encoding->codec == TA_CODEC_ZSTD && encoding->level > 3)
        codec_bytes = size * (encoding->level < 13 ? 8 : 20);
    if (encoding->codec == TA_CODEC_LZW)
        codec_bytes += size;
    return size + ta_encoded_bound(encoding) + codec_bytes;
}

bool ta_encoding_omits_nodata(const ta_encoding *encoding)
{
    /* GDAL fills a missing tile from a double, which most 64-bit markers don't survive. */
    return encoding->type.has_marker && !ta_is_64bit_integer(encoding->type.storage);
}

void ta_encoder_free(ta_encoder *encoder)
{
    if (!encoder)
        return;
    ZSTD_freeCCtx(encoder->zstd);
    libdeflate_free_compressor(encoder->libdeflate);
    free(encoder->fast_deflate);
    free(encoder->predicted);
    free(encoder);
}

static ta_status set_up(ta_encoder *encoder, const ta_encoding *encoding, ta_error *err)
{
    const ta_row_shape shape = row_shape(encoding);
    const size_t row_bytes = shape.count * shape.size;
    encoder->size = tile_bytes(encoding);
    encoder->bound = ta_encoded_bound(encoding);
    if (!(encoder->predicted = ta_alloc(encoder->size + 3 * row_bytes + encoder->bound, 1, err)))
        return TA_ERR_MEMORY;
    encoder->row = encoder->predicted + encoder->size;
    encoder->spare = encoder->row + row_bytes;
    encoder->blank = encoder->spare + row_bytes;
    encoder->compressed = encoder->blank + row_bytes;
    uint64_t nodata;
    ta_nodata_cell(encoding->type, &nodata);
    ta_copy_cells(encoder->blank, (ptrdiff_t)shape.size, &nodata, 0, shape.size, shape.count);

    bool made = true;
    if (encoding->codec == TA_CODEC_DEFLATE && encoding->level <= 1)
        made = (encoder->fast_deflate = ta_alloc(ta_fast_deflate_work_bytes(), 1, err)) != NULL;
    else if (encoding->codec == TA_CODEC_DEFLATE)
        made = (encoder->libdeflate = libdeflate_alloc_compressor(encoding->level)) != NULL;
    else if (encoding->codec == TA_CODEC_ZSTD)
        made = (encoder->zstd = ZSTD_createCCtx()) != NULL;
    return made ? TA_OK : TA_FAIL(err, TA_ERR_MEMORY, "out of memory for the compressor");
}

/* Rows */

/* NaN is NoData to us in any float band, but to GDAL only where it is the marker. */
#define DEFINE_MARK_NAN(type)                                         \
    static void mark_nan_##type(void *row, size_t count, type marker) \
    {                                                                 \
        type *cells = row; /* NOLINT(bugprone-macro-parentheses) */   \
        for (size_t i = 0; i < count; i++)                            \
            cells[i] = cells[i] != cells[i] ? marker : cells[i];      \
    }
DEFINE_MARK_NAN(float)
DEFINE_MARK_NAN(double)

/* A row as it is stored: in the tile's own memory if it is there, or else in the encoder's. */
static const void *stored_row(ta_encoder *encoder, const ta_encoding *encoding, const ta_band *bands,
                              ta_window window, int row)
{
    const ta_row_shape shape = row_shape(encoding);
    const size_t filled = (size_t)window.cols * shape.bands;
    const double marker = ta_marker_as_double(encoding->type);
    const bool marks_nan = ta_is_float(encoding->type.storage) && !isnan(marker);
    if (row >= window.rows)
        return encoder->blank;
    if (filled == shape.count && shape.bands == 1 && !marks_nan && ta_band_is_packed(&bands->memory))
        return ta_cell_at(&bands->memory, window.col, window.row + row);
    for (size_t band = 0; band < shape.bands; band++)
        ta_copy_cells(encoder->row + band * shape.size, (ptrdiff_t)(shape.bands * shape.size),
                      ta_cell_at(&bands[band].memory, window.col, window.row + row),
                      bands[band].memory.cell_stride, shape.size, (size_t)window.cols);
    memcpy(encoder->row + filled * shape.size, encoder->blank, (shape.count - filled) * shape.size);
    if (marks_nan && shape.size == sizeof(float))
        mark_nan_float(encoder->row, filled, (float)marker);
    else if (marks_nan)
        mark_nan_double(encoder->row, filled, marker);
    return encoder->row;
}

static bool is_blank(ta_encoder *encoder, const ta_encoding *encoding, const ta_band *bands, ta_window window)
{
    for (int row = 0; row < window.rows; row++)
        if (memcmp(stored_row(encoder, encoding, bands, window, row), encoder->blank,
                   encoder->size / TA_OUTPUT_TILE) != 0)
            return false;
    return true;
}

static void predict(ta_encoder *encoder, const ta_encoding *encoding, const ta_band *bands, ta_window window)
{
    const ta_predictors *predictors = ta_select_predictors();
    const ta_row_shape shape = row_shape(encoding);
    const int predictor = ta_encoding_predictor(encoding);
    const size_t row_bytes = shape.count * shape.size;
    unsigned char *out = encoder->predicted;
    for (int row = 0; row < TA_OUTPUT_TILE; row++, out += row_bytes) {
        const void *cells = stored_row(encoder, encoding, bands, window, row);
        if (row > window.rows) /* the rows of padding are alike */
            memcpy(out, out - row_bytes, row_bytes);
        else if (predictor == PREDICTOR_FLOATINGPOINT)
            predictors->apply_float(out, cells, encoder->spare, shape);
        else if (predictor == PREDICTOR_HORIZONTAL)
            predictors->apply_integer(out, cells, shape);
        else
            memcpy(out, cells, row_bytes);
    }
}

/* Codecs. Each gives the size of `encoder->compressed`, or 0. */

static size_t compress_zstd(ta_encoder *encoder, int level)
{
    ZSTD_CCtx_setParameter(encoder->zstd, ZSTD_c_compressionLevel, level ? level : FAST_ZSTD_LEVEL);
    ZSTD_CCtx_setParameter(encoder->zstd, ZSTD_c_checksumFlag, 1);
    const size_t size =
        ZSTD_compress2(encoder->zstd, encoder->compressed, encoder->bound, encoder->predicted, encoder->size);
    return ZSTD_isError(size) ? 0 : size;
}

enum { TIFF_HEADER_BYTES = 8 };

static ta_status capture_strip(uint64_t offset, const void *buffer, size_t count, void *object, ta_error *err)
{
    ta_encoder *encoder = object;
    if (offset < TIFF_HEADER_BYTES)
        return TA_OK;
    if (offset - TIFF_HEADER_BYTES + count > encoder->bound)
        return TA_FAIL(err, TA_ERR_LIMIT, "an LZW tile is larger than LZW allows");
    memcpy(encoder->compressed + offset - TIFF_HEADER_BYTES, buffer, count);
    return TA_OK;
}

/* libtiff has no call that only compresses, so it writes a file of one strip, of which we keep the strip. */
static size_t compress_lzw(ta_encoder *encoder)
{
    ta_medium medium = {.write = capture_strip, .object = encoder};
    ta_tiff *tiff;
    if (ta_tiff_open(&medium, "w", 0, &tiff, NULL) != TA_OK)
        return 0;
    const bool done = TIFFSetField(tiff->handle, TIFFTAG_IMAGEWIDTH, (uint32_t)encoder->size) &&
                      TIFFSetField(tiff->handle, TIFFTAG_IMAGELENGTH, 1) &&
                      TIFFSetField(tiff->handle, TIFFTAG_BITSPERSAMPLE, 8) &&
                      TIFFSetField(tiff->handle, TIFFTAG_COMPRESSION, COMPRESSION_LZW) &&
                      TIFFWriteEncodedStrip(tiff->handle, 0, encoder->predicted, (tmsize_t)encoder->size) > 0;
    ta_tiff_close(tiff);
    return done ? (size_t)medium.size - TIFF_HEADER_BYTES : 0;
}

ta_status ta_encode(ta_encoder **slot, const ta_encoding *encoding, const ta_band *bands, ta_window window,
                    ta_bytes *out, ta_error *err)
{
    ta_encoder *encoder = *slot;
    if (!encoder) {
        if (!(encoder = ta_alloc_zeroed(1, sizeof *encoder, err)))
            return TA_ERR_MEMORY;
        const ta_status status = set_up(encoder, encoding, err);
        if (status != TA_OK) {
            ta_encoder_free(encoder);
            return status;
        }
        *slot = encoder;
    }
    *out = (ta_bytes){encoder->compressed, 0};
    if (bands && ta_encoding_omits_nodata(encoding) && is_blank(encoder, encoding, bands, window))
        return TA_OK;
    predict(encoder, encoding, bands, window);
    if (encoder->fast_deflate)
        out->size = ta_fast_deflate(encoder->fast_deflate, encoder->predicted, encoder->size,
                                    encoder->compressed, encoder->bound);
    else if (encoder->libdeflate)
        out->size = libdeflate_zlib_compress(encoder->libdeflate, encoder->predicted, encoder->size,
                                             encoder->compressed, encoder->bound);
    else if (encoder->zstd)
        out->size = compress_zstd(encoder, encoding->level);
    else if (encoding->codec == TA_CODEC_LZW)
        out->size = compress_lzw(encoder);
    else
        *out = (ta_bytes){encoder->predicted, encoder->size};
    /* With room for the worst case, nothing else can go wrong. */
    return out->size ? TA_OK : TA_FAIL(err, TA_ERR_MEMORY, "out of memory in the compressor");
}

ta_status ta_encode_blank(ta_encoder **slot, const ta_encoding *encoding, ta_bytes *out, ta_error *err)
{
    /* A file may hold it many times, and the fast deflate would make it several times as large. */
    enum { TIGHT_DEFLATE_LEVEL = 6 };
    ta_encoding tight = *encoding;
    if (tight.codec == TA_CODEC_DEFLATE)
        tight.level = TIGHT_DEFLATE_LEVEL;
    return ta_encode(slot, &tight, NULL, (ta_window){0}, out, err);
}

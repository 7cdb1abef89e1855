#include "geotiff/image.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/text.h"
#include "flow/flow.h"
#include "geotiff/decode.h"
#include "geotiff/limits.h"

enum { SLICE_BYTES = 1 << 20, LARGEST_WHOLE_STRIP = 1 << 24 };

typedef struct {
    const char *name;
    int compression;
    ta_decoding decoding;
    bool has_predictor;
    bool by_rows; /* it decodes a strip a few rows at a time */
} codec;

static const codec codecs[] = {
    {"none", COMPRESSION_NONE, TA_DECODE_PLAIN, false, true},
    {"deflate", COMPRESSION_ADOBE_DEFLATE, TA_DECODE_DEFLATE, true, true},
    {"deflate", COMPRESSION_DEFLATE, TA_DECODE_DEFLATE, true, true},
    {"zstd", COMPRESSION_ZSTD, TA_DECODE_ZSTD, true, true},
    {"lzw", COMPRESSION_LZW, TA_DECODE_LIBTIFF, true, true},
    {"lzma", COMPRESSION_LZMA, TA_DECODE_LIBTIFF, true, true},
    {"packbits", COMPRESSION_PACKBITS, TA_DECODE_LIBTIFF, false, true},
    {"jpeg", COMPRESSION_JPEG, TA_DECODE_LIBTIFF, false, true},
    {"old jpeg", COMPRESSION_OJPEG, TA_DECODE_LIBTIFF, false, false},
    {"webp", COMPRESSION_WEBP, TA_DECODE_LIBTIFF, false, false},
    {"lerc", COMPRESSION_LERC, TA_DECODE_LIBTIFF, false, false},
    {"ccitt rle", COMPRESSION_CCITTRLE, TA_DECODE_LIBTIFF, false, true},
    {"ccitt fax 3", COMPRESSION_CCITTFAX3, TA_DECODE_LIBTIFF, false, true},
    {"ccitt fax 4", COMPRESSION_CCITTFAX4, TA_DECODE_LIBTIFF, false, true},
    {"jpeg xl", 50002, TA_DECODE_LIBTIFF, false, false},
    {"jpeg xl", 52546, TA_DECODE_LIBTIFF, false, false},
    {"jpeg 2000", COMPRESSION_JP2000, TA_DECODE_LIBTIFF, false, false},
};

static codec find_codec(int compression)
{
    for (size_t i = 0; i < TA_COUNT_OF(codecs); i++)
        if (codecs[i].compression == compression)
            return codecs[i];
    const TIFFCodec *known = TIFFFindCODEC((uint16_t)compression);
    return (codec){known ? known->name : "unknown", compression, TA_DECODE_LIBTIFF, false, false};
}

static int short_field(TIFF *handle, uint32_t tag, uint16_t fallback)
{
    TIFFGetField(handle, tag, &fallback);
    return fallback;
}

static uint32_t long_field(TIFF *handle, uint32_t tag, uint32_t fallback)
{
    TIFFGetField(handle, tag, &fallback);
    return fallback;
}

static ta_status choose_storage(ta_tiff_image *image, int format, ta_error *err)
{
    const int bits = image->bits;
    if (format == SAMPLEFORMAT_COMPLEXINT || format == SAMPLEFORMAT_COMPLEXIEEEFP)
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "its cells are complex numbers, which are not supported");
    if (format == SAMPLEFORMAT_IEEEFP) {
        if (bits != 16 && bits != 24 && bits != 32 && bits != 64)
            return TA_FAIL(err, TA_ERR_UNSUPPORTED, "floats of %d bits are not supported", bits);
        image->base.storage = bits == 64 ? TA_FLOAT64 : TA_FLOAT32;
        return TA_OK;
    }
    if (bits < 1 || (bits > 32 && bits != 64))
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "integers of %d bits are not supported", bits);
    static const ta_storage storages[][2] = {
        {TA_UINT8, TA_INT8}, {TA_UINT16, TA_INT16}, {TA_UINT32, TA_INT32}, {TA_UINT64, TA_INT64}};
    const int width = (bits > 8) + (bits > 16) + (bits > 32);
    /* As in GDAL, samples of odd sizes are unsigned whatever the file says. */
    image->base.storage = storages[width][format == SAMPLEFORMAT_INT && bits == 8 << width];
    return TA_OK;
}

/* GDAL shows these colour spaces as RGB or RGBA, and so do we. */
static ta_status choose_colors(ta_tiff_image *image, TIFF *handle, ta_error *err)
{
    const int photometric = short_field(handle, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    const bool ycbcr = photometric == PHOTOMETRIC_YCBCR;
    image->jpeg_to_rgb = ycbcr && image->compression == COMPRESSION_JPEG && !image->base.planar;
    if (image->jpeg_to_rgb ||
        !(ycbcr || photometric == PHOTOMETRIC_SEPARATED || photometric == PHOTOMETRIC_CIELAB))
        return TA_OK;
    char reason[1024] = "it has more than 8 bits";
    if (image->bits > 8 || !TIFFRGBAImageOK(handle, reason))
        return ycbcr ? TA_FAIL(err, TA_ERR_UNSUPPORTED, "its YCbCr cannot be converted: %s", reason) : TA_OK;
    image->decoding = TA_DECODE_COLORS;
    image->base.bands = ycbcr ? 3 : 4;
    image->bits = 8;
    image->base.storage = TA_UINT8;
    image->base.planar = false;
    return TA_OK;
}

static ta_status choose_decoding(ta_tiff_image *image, TIFF *handle, const codec *codec, ta_error *err)
{
    image->codec_name = codec->name;
    image->decoding = codec->decoding;
    if (short_field(handle, TIFFTAG_FILLORDER, FILLORDER_MSB2LSB) != FILLORDER_MSB2LSB)
        image->decoding = TA_DECODE_LIBTIFF;
    if (!TIFFIsCODECConfigured((uint16_t)image->compression))
        return TA_FAIL(err, TA_ERR_UNSUPPORTED,
                       "this libtiff has no codec for its compression (%s, number %d)", codec->name,
                       image->compression);
    if (image->compression == COMPRESSION_JPEG && image->bits != 8)
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "JPEG of %d bits is not supported", image->bits);

    image->predictor = codec->has_predictor ? short_field(handle, TIFFTAG_PREDICTOR, 1) : 1;
    const bool whole_samples = (size_t)image->bits == 8 * ta_storage_size(image->base.storage);
    if (!(image->predictor == PREDICTOR_NONE ||
          (image->predictor == PREDICTOR_HORIZONTAL && (whole_samples || image->bits == 16)) ||
          (image->predictor == PREDICTOR_FLOATINGPOINT && ta_is_float(image->base.storage))))
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "predictor %d is not supported for %d-bit %s",
                       image->predictor, image->bits,
                       ta_is_float(image->base.storage) ? "floats" : "integers");
    TA_TRY(choose_colors(image, handle, err));
    /* Told that there is no predictor, libtiff would still swap bytes, which spoils the float predictor. */
    image->own_predictor =
        image->decoding < TA_DECODE_LIBTIFF || (image->decoding == TA_DECODE_LIBTIFF && !image->swapped);
    return TA_OK;
}

void ta_image_prepare(const ta_tiff_image *image, TIFF *handle)
{
    if (image->jpeg_to_rgb)
        TIFFSetField(handle, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    /* Through libdeflate, libtiff silently leaves out rows of a last strip that is padded. */
    if (find_codec(image->compression).decoding == TA_DECODE_DEFLATE)
        TIFFSetField(handle, TIFFTAG_DEFLATE_SUBCODEC, DEFLATE_SUBCODEC_ZLIB);
    if (image->own_predictor && image->predictor != PREDICTOR_NONE)
        TIFFSetField(handle, TIFFTAG_PREDICTOR, PREDICTOR_NONE);
}

static ta_status read_shape(ta_tiff_image *image, TIFF *handle, ta_error *err)
{
    const uint32_t cols = long_field(handle, TIFFTAG_IMAGEWIDTH, 0);
    const uint32_t rows = long_field(handle, TIFFTAG_IMAGELENGTH, 0);
    const uint32_t strip_rows = long_field(handle, TIFFTAG_ROWSPERSTRIP, rows);
    const uint32_t strile_cols = image->tiled ? long_field(handle, TIFFTAG_TILEWIDTH, 0) : cols;
    const uint32_t strile_rows =
        image->tiled ? long_field(handle, TIFFTAG_TILELENGTH, 0) : TA_MIN_OF(strip_rows, rows);
    if (cols == 0 || rows == 0 || strile_cols == 0 || strile_rows == 0 || image->base.bands == 0)
        return TA_FAIL(err, TA_ERR_FORMAT, "it is damaged: the image or its blocks have no cells");
    if (TA_MAX_OF(cols, rows) > TA_MAX_SIDE || TA_MAX_OF(strile_cols, strile_rows) > TA_MAX_SIDE)
        return TA_FAIL(err, TA_ERR_LIMIT,
                       "it claims %" PRIu32 " x %" PRIu32 " cells in blocks of %" PRIu32 " x %" PRIu32
                       "; the limit is %d on a side",
                       cols, rows, strile_cols, strile_rows, TA_MAX_SIDE);
    if (long_field(handle, TIFFTAG_IMAGEDEPTH, 1) != 1)
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "volumes (the ImageDepth tag) are not supported");
    image->base.cols = (int)cols;
    image->base.rows = (int)rows;
    image->base.chunk_cols = (int)strile_cols;
    image->base.chunk_rows = (int)strile_rows;
    image->striles_across = ta_div_up(image->base.cols, image->base.chunk_cols);
    image->striles_down = ta_div_up(image->base.rows, image->base.chunk_rows);
    return TA_OK;
}

static ta_status choose_blocks(ta_tiff_image *image, const codec *codec, ta_error *err)
{
    image->base.planes = image->base.planar ? image->base.bands : 1;
    image->base.block_bands = image->base.planar ? 1 : image->base.bands;
    const size_t samples = ta_size_mul((size_t)image->base.chunk_cols, (size_t)image->base.block_bands);
    image->row_bytes = ta_size_mul(samples, ta_storage_size(image->base.storage));
    image->stored_row_bytes = (size_t)(((uint64_t)samples * (uint64_t)image->bits + 7) / 8);

    const bool seekable = image->decoding == TA_DECODE_PLAIN;
    const size_t strile_bytes = ta_size_mul(image->row_bytes, (size_t)image->base.chunk_rows);
    image->base.block_rows = image->base.chunk_rows;
    if (!image->tiled && codec->by_rows && image->decoding != TA_DECODE_COLORS &&
        strile_bytes > (seekable ? SLICE_BYTES : LARGEST_WHOLE_STRIP)) {
        /* A power of two, so that slices end where the windows that read them do. */
        image->base.block_rows = 512;
        while (image->base.block_rows > 1 &&
               ta_size_mul(image->row_bytes, (size_t)image->base.block_rows) > SLICE_BYTES)
            image->base.block_rows /= 2;
        image->base.block_rows = TA_MIN_OF(image->base.block_rows, image->base.chunk_rows);
    }
    image->base.slices = ta_div_up(image->base.chunk_rows, image->base.block_rows);
    image->base.streamed = image->base.slices > 1 && !seekable;

    const size_t block_bytes = ta_size_mul(image->row_bytes, (size_t)image->base.block_rows);
    if (block_bytes > TA_MAX_BLOCK_BYTES)
        return TA_FAIL(err, TA_ERR_LIMIT, "it claims blocks of %d x %d cells, which take %s; the limit is %s",
                       image->base.chunk_cols, image->base.block_rows, ta_bytes_text(block_bytes).text,
                       ta_bytes_text(TA_MAX_BLOCK_BYTES).text);
    return TA_OK;
}

static ta_status read_spans(ta_flow *flow, ta_tiff_image *image, ta_tiff *tiff, ta_error *err)
{
    const uint64_t file_size = tiff->medium->size;
    const size_t per_plane = ta_size_mul((size_t)image->striles_across, (size_t)image->striles_down);
    const size_t count = ta_size_mul(per_plane, (size_t)image->base.planes);
    if (count > TA_MAX_BLOCKS)
        return TA_FAIL(err, TA_ERR_LIMIT, "it claims %zu blocks; the limit is %d", count, TA_MAX_BLOCKS);
    if (count > file_size / 4)
        return TA_FAIL(err, TA_ERR_FORMAT,
                       "the file is truncated or damaged: %" PRIu64 " bytes cannot list its %zu blocks",
                       file_size, count);
    TA_KEPT(image->spans = ta_flow_alloc(flow, count, sizeof *image->spans), err);
    for (uint32_t i = 0; i < count; i++) {
        int no_offset = 0, no_size = 0;
        ta_span span = {TIFFGetStrileOffsetWithErr(tiff->handle, i, &no_offset),
                        TIFFGetStrileByteCountWithErr(tiff->handle, i, &no_size)};
        /* Old JPEG keeps its data elsewhere, and libtiff knows where. */
        if (image->compression == COMPRESSION_OJPEG)
            span = (ta_span){0, file_size};
        else if (no_offset || no_size)
            return ta_tiff_failure(tiff, err);
        else if (span.offset == 0 && span.size != 0 && count == 1)
            span.size = 0; /* libtiff's guess at a size that is rightly missing */
        else if (span.offset == 0 && span.size != 0)
            return TA_FAIL(err, TA_ERR_FORMAT, "it is damaged: block %" PRIu32 " has a size but no place", i);
        /* Some writers give the last strip the size of the others, though the file ends with its rows. */
        if (image->decoding == TA_DECODE_PLAIN && !image->tiled) {
            const int rows_left = image->base.rows - (int)(i % per_plane) * image->base.chunk_rows;
            span.size = TA_MIN_OF(span.size, (uint64_t)rows_left * image->stored_row_bytes);
        }
        if (span.size > 0 && (span.offset > file_size || span.size > file_size - span.offset))
            return TA_FAIL(err, TA_ERR_FORMAT,
                           "the file is truncated: it has %" PRIu64 " bytes, but block %" PRIu32
                           " takes %" PRIu64 " from byte %" PRIu64,
                           file_size, i, span.size, span.offset);
        image->spans[i] = span;
        image->largest_span = TA_MAX_OF(image->largest_span, span.size);
    }
    return TA_OK;
}

ta_status ta_image_new(ta_flow *flow, ta_input *input, ta_tiff *tiff, ta_tiff_image **out, ta_error *err)
{
    TIFF *handle = tiff->handle;
    ta_tiff_image *image = ta_flow_alloc(flow, 1, sizeof *image);
    TA_KEPT(image, err);
    image->base = (ta_image){&ta_geotiff_driver, ta_flow_new_id(flow), .input = input};
    image->directory = TIFFCurrentDirOffset(handle);
    image->base.bands = short_field(handle, TIFFTAG_SAMPLESPERPIXEL, 1);
    image->bits = short_field(handle, TIFFTAG_BITSPERSAMPLE, 1);
    image->compression = short_field(handle, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    image->tiled = TIFFIsTiled(handle);
    image->base.planar =
        short_field(handle, TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE && image->base.bands > 1;
    image->swapped = TIFFIsByteSwapped(handle);
    const codec codec = find_codec(image->compression);
    TA_TRY(read_shape(image, handle, err));
    TA_TRY(choose_storage(image, short_field(handle, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT), err));
    TA_TRY(choose_decoding(image, handle, &codec, err));
    TA_TRY(choose_blocks(image, &codec, err));
    TA_TRY(read_spans(flow, image, tiff, err));
    image->base.decoder_bytes = ta_decoder_bytes(image);
    *out = image;
    return ta_tiff_check_medium(tiff, err);
}

ta_status ta_add_block_context(ta_error *err, ta_status status, const ta_tiff_image *image, ta_block_id block)
{
    if (status == TA_OK)
        return status;
    char bands[48] = "the mask";
    if (!image->is_mask && image->base.block_bands > 1)
        ta_format(bands, sizeof bands, "bands 1 to %d", image->base.bands);
    else if (!image->is_mask)
        ta_format(bands, sizeof bands, "band %d of %d", block.plane + 1, image->base.bands);
    const ta_window window = ta_block_window(&image->base, block);
    ta_add_context(err, status, "cannot read %s: %s, block %" PRIu32 " at column %d, row %d",
                   image->base.input->name, bands, ta_block_strile(image, block), window.col, window.row);
    return status;
}

typedef struct {
    ta_directory *items;
    size_t count, capacity;
} directory_list;

static ta_status append_directory(directory_list *list, ta_directory directory, ta_error *err)
{
    if (list->count == TA_MAX_DIRECTORIES)
        return TA_FAIL(err, TA_ERR_LIMIT, "it has more than %d images, overviews and masks",
                       TA_MAX_DIRECTORIES);
    TA_TRY(ta_reserve(&list->items, &list->capacity, list->count + 1, sizeof directory, err));
    list->items[list->count++] = directory;
    return TA_OK;
}

static ta_directory describe_directory(TIFF *handle, int image)
{
    const uint32_t kind = long_field(handle, TIFFTAG_SUBFILETYPE, 0);
    return (ta_directory){.offset = TIFFCurrentDirOffset(handle),
                          .cols = long_field(handle, TIFFTAG_IMAGEWIDTH, 0),
                          .rows = long_field(handle, TIFFTAG_IMAGELENGTH, 0),
                          .bands = short_field(handle, TIFFTAG_SAMPLESPERPIXEL, 1),
                          .bits = short_field(handle, TIFFTAG_BITSPERSAMPLE, 1),
                          .image = image,
                          .reduced = kind & FILETYPE_REDUCEDIMAGE,
                          .mask = kind & FILETYPE_MASK};
}

/* Like GDAL, this passes over a later directory that makes no sense, though not one that was cut off. */
static ta_status list_directories(ta_tiff *tiff, directory_list *list, ta_error *err)
{
    int image = 0;
    do {
        ta_directory directory = describe_directory(tiff->handle, image);
        if (list->count == 0)
            directory.reduced = directory.mask = false;
        else if (!directory.reduced && !directory.mask)
            directory.image = ++image;
        TA_TRY(append_directory(list, directory, err));
        uint16_t child_count = 0;
        const uint64_t *children = NULL;
        TIFFGetField(tiff->handle, TIFFTAG_SUBIFD, &child_count, &children);
        for (int i = 0; children && i < child_count; i++)
            TA_TRY(append_directory(list, (ta_directory){.offset = children[i], .image = image}, err));
    } while (TIFFReadDirectory(tiff->handle));

    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        ta_directory directory = list->items[i];
        if (directory.bands == 0) { /* a child, not yet visited */
            if (!TIFFSetSubDirectory(tiff->handle, directory.offset))
                continue;
            directory = describe_directory(tiff->handle, directory.image);
            if (!directory.reduced && !directory.mask)
                continue;
        }
        list->items[kept++] = directory;
    }
    list->count = kept;
    return ta_tiff_check_medium(tiff, err);
}

ta_status ta_list_directories(ta_tiff *tiff, ta_directory **out, size_t *count, ta_error *err)
{
    directory_list list = {0};
    const ta_status status = list_directories(tiff, &list, err);
    *out = list.items;
    *count = list.count;
    return status;
}

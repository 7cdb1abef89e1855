/* One TIFF directory of cells. Its chunks are striles, which is libtiff's word for strips or tiles. */
#ifndef TA_GEOTIFF_IMAGE_H
#define TA_GEOTIFF_IMAGE_H

#include "geotiff/tiff.h"
#include "raster/driver.h"

typedef enum {
    TA_DECODE_PLAIN,
    TA_DECODE_DEFLATE,
    TA_DECODE_ZSTD,
    TA_DECODE_LIBTIFF,
    TA_DECODE_COLORS /* libtiff's conversion to RGB or RGBA */
} ta_decoding;

typedef struct {
    ta_image base;
    uint64_t directory;
    bool is_mask;

    int bits; /* of a stored sample */
    int compression, predictor;
    const char *codec_name;
    ta_decoding decoding;
    bool tiled;
    bool swapped;       /* the file's byte order is not the machine's */
    bool jpeg_to_rgb;   /* the JPEG decoder converts the colours */
    bool own_predictor; /* we undo the predictor and the byte order, where otherwise libtiff does */

    int striles_across, striles_down;
    ta_span *spans; /* of each strile; a size of 0 is sparse */
    uint64_t largest_span;
    size_t stored_row_bytes; /* of a block, before odd sizes of sample are unpacked */
    size_t row_bytes;

    ta_cell_type sparse_type; /* its marker, or else 0, fills sparse blocks of a band that has none */
} ta_tiff_image;

extern const ta_driver ta_geotiff_driver;

static inline ta_tiff_image *ta_as_tiff_image(const ta_image *image)
{
    return (ta_tiff_image *)image;
}

/* Describes the handle's current directory, and checks that its striles lie in the file. */
ta_status ta_image_new(ta_flow *flow, ta_input *input, ta_tiff *tiff, ta_tiff_image **out, ta_error *err);

/* Sets a handle on the image's directory up as `decoding` and the flags expect. */
void ta_image_prepare(const ta_tiff_image *image, TIFF *handle);

static inline uint32_t ta_block_strile(const ta_tiff_image *image, ta_block_id block)
{
    return (uint32_t)((block.plane * image->striles_down + block.row / image->base.slices) *
                          image->striles_across +
                      block.col);
}

/* "band 2, block 7 at column 512, row 1024", with bands from 1 as GDAL shows them. */
ta_status ta_add_block_context(ta_error *err, ta_status status, const ta_tiff_image *image,
                               ta_block_id block);

/* Directories */

typedef struct {
    uint64_t offset;
    uint32_t cols, rows;
    int bands, bits;
    int image; /* the full image that it is, or belongs to */
    bool reduced, mask;
} ta_directory;

/* All the directories of a file, with the handle on its first. Free `*out`, also after a failure. */
ta_status ta_list_directories(ta_tiff *tiff, ta_directory **out, size_t *count, ta_error *err);

#endif

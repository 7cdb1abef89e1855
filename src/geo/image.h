/*
 * One TIFF directory of cells: a full image, an overview or a mask.
 *
 * The file stores striles, which is libtiff's word for strips or tiles. What we decode and cache are
 * blocks. A block is a strile, unless the strips are huge: then each is cut into slices of rows.
 */
#ifndef TA_GEO_IMAGE_H
#define TA_GEO_IMAGE_H

#include "geo/input.h"
#include "tile/tile.h"

typedef enum {
    TA_DECODE_PLAIN,
    TA_DECODE_DEFLATE,
    TA_DECODE_ZSTD,
    TA_DECODE_LIBTIFF,
    TA_DECODE_COLORS /* libtiff's conversion to RGB or RGBA */
} ta_decoding;

typedef struct ta_image {
    ta_input *input;
    uint64_t directory;
    bool is_mask;

    int cols, rows, bands;
    ta_storage storage; /* once decoded */
    int bits;           /* of a stored sample */
    int compression, predictor;
    const char *codec_name;
    ta_decoding decoding;
    bool tiled, planar;
    bool swapped;       /* the file's byte order is not the machine's */
    bool jpeg_to_rgb;   /* the JPEG decoder converts the colours */
    bool own_predictor; /* we undo the predictor and the byte order, where otherwise libtiff does */

    int strile_cols, strile_rows, striles_across, striles_down;
    ta_span *spans; /* of each strile; a size of 0 is sparse */
    uint64_t largest_span;

    int planes, block_bands; /* one of them is `bands`, and the other 1 */
    int block_rows, slices;  /* `slices` blocks make a strile */
    bool streamed;           /* its slices can only be decoded in order */
    size_t stored_row_bytes; /* of a block, before odd sizes of sample are unpacked */
    size_t row_bytes;

    /* Set by the file. Floats near a band's marker become the marker, as GDAL masks them. */
    const ta_cell_type *types; /* of each band, or NULL if none has a marker */
    ta_cell_type sparse_type;  /* its marker, or else 0, fills sparse blocks of a band that has none */

    /* For the run in progress; see blocks.c. */
    struct ta_pick *picks;
    struct ta_stream *streams;
} ta_image;

/* `row` counts blocks, not striles. */
typedef struct {
    int plane, col, row;
} ta_block_id;

/* Describes the handle's current directory, and checks that its striles lie in the file. */
ta_status ta_image_new(ta_flow *flow, ta_input *input, ta_tiff *tiff, ta_image **out, ta_error *err);

/* Sets a handle on the image's directory up as `decoding` and the flags expect. */
void ta_image_prepare(const ta_image *image, TIFF *handle);

/* The row of blocks that holds a row of cells. */
static inline int ta_block_row_at(const ta_image *image, int row)
{
    return row / image->strile_rows * image->slices + row % image->strile_rows / image->block_rows;
}

/* The cells of the image that are in a block. */
ta_window ta_block_window(const ta_image *image, ta_block_id block);

static inline uint32_t ta_block_strile(const ta_image *image, ta_block_id block)
{
    return (uint32_t)((block.plane * image->striles_down + block.row / image->slices) *
                          image->striles_across +
                      block.col);
}

static inline size_t ta_block_bytes(const ta_image *image)
{
    return image->row_bytes * (size_t)(image->block_rows < image->rows ? image->block_rows : image->rows);
}

/* "band 2, block 7 at column 512, row 1024", with bands from 1 as GDAL shows them. */
ta_status ta_add_block_context(ta_error *err, ta_status status, const ta_image *image, ta_block_id block);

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

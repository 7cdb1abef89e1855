/*
 * One grid of cells in a file, as its driver describes it: a full image, an overview or a mask.
 *
 * The file stores chunks, such as TIFF's strips or tiles. What is decoded and cached are blocks. A block is a
 * chunk, unless chunks are huge strips: then each is cut into slices of rows.
 */
#ifndef TA_RASTER_IMAGE_H
#define TA_RASTER_IMAGE_H

#include "raster/inputs.h"
#include "tile/tile.h"

typedef struct ta_driver ta_driver;

typedef struct ta_image {
    const ta_driver *driver;
    uint64_t id; /* from ta_flow_new_id() */
    ta_input *input;

    int cols, rows, bands;
    ta_storage storage;        /* once decoded */
    const ta_cell_type *types; /* of each band, or NULL if none has a marker */
    bool planar;               /* a block holds one band, and not all */
    int planes, block_bands;   /* one of them is `bands`, and the other 1 */

    int chunk_cols, chunk_rows;
    int block_rows, slices; /* `slices` blocks make a chunk */
    bool streamed;          /* its slices can only be decoded in order */
    size_t decoder_bytes;   /* about what a decoder takes for it */
} ta_image;

/* `row` counts blocks, not chunks. */
typedef struct {
    int plane, col, row;
} ta_block_id;

/* The row of blocks that holds a row of cells. */
static inline int ta_block_row_at(const ta_image *image, int row)
{
    return row / image->chunk_rows * image->slices + row % image->chunk_rows / image->block_rows;
}

/* The cells of the image that are in a block. */
ta_window ta_block_window(const ta_image *image, ta_block_id block);

/* Of a whole block, decoded. */
size_t ta_block_bytes(const ta_image *image);

#endif

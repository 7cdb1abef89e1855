#include "raster/image.h"

#include "base/memory.h"

ta_window ta_block_window(const ta_image *image, ta_block_id block)
{
    const int in_chunk = block.row % image->slices * image->block_rows;
    const int col = block.col * image->chunk_cols;
    const int row = block.row / image->slices * image->chunk_rows + in_chunk;
    const int rows = TA_MIN_OF(image->block_rows, image->chunk_rows - in_chunk);
    return (ta_window){col, row, TA_MIN_OF(image->chunk_cols, image->cols - col),
                       TA_MIN_OF(rows, image->rows - row)};
}

size_t ta_block_bytes(const ta_image *image)
{
    const size_t cells = (size_t)image->chunk_cols * (size_t)TA_MIN_OF(image->block_rows, image->rows);
    return ta_size_mul(cells, (size_t)image->block_bands * ta_storage_size(image->storage));
}

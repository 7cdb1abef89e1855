/* From the samples of a block, as a codec gives them, to cells. */
#ifndef TA_GEOTIFF_SAMPLES_H
#define TA_GEOTIFF_SAMPLES_H

#include "geotiff/image.h"

/* Whether samples are narrower than cells, so that they need a buffer of their own. */
static inline bool ta_samples_are_packed(const ta_tiff_image *image)
{
    return (size_t)image->bits != 8 * ta_storage_size(image->base.storage);
}

/*
 * Undoes byte order, predictor and packing, and makes float NoData exact. `samples` is `cells` unless they
 * are packed, and is overwritten. `spare` has room for a row of samples.
 */
void ta_samples_to_cells(const ta_tiff_image *image, int plane, int rows, unsigned char *samples, void *spare,
                         unsigned char *cells);

/* The cells of a block that the file leaves out. */
void ta_fill_sparse(const ta_tiff_image *image, int plane, int rows, unsigned char *cells);

#endif

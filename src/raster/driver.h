/* A format. It has no cache or plan of its own. */
#ifndef TA_RASTER_DRIVER_H
#define TA_RASTER_DRIVER_H

#include "raster/image.h"

struct ta_driver {
    /*
     * Puts a block in `*out`, as a tile of one band, `chunk_cols * block_bands` wide, in which the block's
     * bands are interleaved. A decoder holds state for any of the driver's images, for one thread at a time,
     * and may outlive them; `*decoder` is made if it is NULL. The slices of a streamed chunk come to one
     * decoder in order, from the first. Messages name the file and the block.
     */
    ta_status (*decode)(void **decoder, const ta_image *image, ta_block_id block, ta_tile **out,
                        ta_error *err);
    /* Accepts NULL. */
    void (*free_decoder)(void *decoder);
};

#endif

/* The decoders that a reader keeps: one for each worker, and one for each plane that is streamed. */
#ifndef TA_RASTER_DECODERS_H
#define TA_RASTER_DECODERS_H

#include "layer/reader.h"
#include "raster/driver.h"

static inline ta_block_key ta_key_of_block(const ta_image *image, ta_block_id block)
{
    return (ta_block_key){image->id, block.plane, block.col, block.row};
}

/* A block of an image that is not streamed, by the task's own decoder. */
ta_status ta_decode_block(const ta_task *task, const ta_image *image, ta_block_id block, ta_tile **out,
                          ta_error *err);

/* The `decode_early` of a transport. */
void ta_decode_early(const ta_task *task, const void *image, ta_block_key key);

/* Makes a pinned slice of a streamed image ready. Those on the way to it are kept if they are wanted. */
ta_status ta_stream_to(const ta_task *task, const ta_image *image, ta_block_id block, ta_cached *pinned,
                       ta_error *err);

#endif

/* The bytes of a remote image's blocks, as the fetcher of layer/ gets them and a driver reads them. */
#ifndef TA_RASTER_FETCHED_H
#define TA_RASTER_FETCHED_H

#include "layer/reader.h"
#include "raster/driver.h"

/* NULL unless the image's blocks are fetched ahead. */
const ta_transport *ta_transport_of(const ta_image *image);
/* Of such an image. None for a block that takes no request. */
ta_remote_bytes ta_remote_bytes_of(const ta_image *image, ta_block_id block);

/* Such an image's input while one block is decoded. It must not move. */
typedef struct {
    ta_medium medium;
    ta_fetching by;
    ta_remote_bytes block;
} ta_fetched_input;

/* `list` may be NULL. */
ta_status ta_fetched_input_init(ta_fetched_input *input, const ta_task *task, ta_wishes *list,
                                const ta_image *image, ta_block_id block, ta_error *err);

/*
 * Starts to fetch a streamed chunk, from about the slice `from` to the end of the slice `last`. Drop `*out`,
 * which is NULL for a local image, and may be set after a failure.
 */
ta_status ta_wish_for_stream(const ta_task *task, const ta_image *image, ta_block_id from, int last,
                             ta_wishes **out, ta_error *err);

#endif

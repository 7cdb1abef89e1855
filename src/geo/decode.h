/* Decoding blocks. A decoder holds codec state and buffers for any images, for one thread at a time. */
#ifndef TA_GEO_DECODE_H
#define TA_GEO_DECODE_H

#include "geo/image.h"

typedef struct ta_decoder ta_decoder;

/*
 * Puts a block in `*out`, as a tile of one band in which the block's bands are interleaved. `*decoder` is
 * made if it is NULL. The slices of a streamed strip must come to one decoder in order, from the first.
 */
ta_status ta_decode_block(ta_decoder **decoder, const ta_image *image, ta_block_id block, ta_tile **out,
                          ta_error *err);
/* Accepts NULL. */
void ta_decoder_free(ta_decoder *decoder);

/* About what a decoder takes for this image. */
size_t ta_decoder_bytes(const ta_image *image);

#endif

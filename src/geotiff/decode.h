/* Decoding blocks, for the driver. */
#ifndef TA_GEOTIFF_DECODE_H
#define TA_GEOTIFF_DECODE_H

#include "geotiff/image.h"

/* About what a decoder takes for this image. */
size_t ta_decoder_bytes(const ta_tiff_image *image);

/* The driver's `decode_from` and `free_decoder`. */
ta_status ta_decode_tiff_block(void **decoder, const ta_image *described, ta_block_id block,
                               const ta_medium *bytes, ta_tile **out, ta_error *err);
void ta_free_tiff_decoder(void *object);

#endif

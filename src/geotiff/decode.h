/* Decoding blocks, for the driver. */
#ifndef TA_GEOTIFF_DECODE_H
#define TA_GEOTIFF_DECODE_H

#include "geotiff/image.h"

/* About what a decoder takes for this image. */
size_t ta_decoder_bytes(const ta_tiff_image *image);

#endif

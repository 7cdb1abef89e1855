/* From cells to the bytes of a stored tile. An encoder is for one thread at a time. */
#ifndef TA_GEOTIFF_ENCODE_H
#define TA_GEOTIFF_ENCODE_H

#include <tilealg/geotiff.h>

#include "tile/tile.h"

enum { TA_OUTPUT_TILE = 512 }; /* cells on a side */

typedef struct {
    ta_cell_type type;
    int bands; /* interleaved in a stored tile */
    ta_codec codec;
    int level; /* 0 for the default */
} ta_encoding;

/* Fails for an unknown codec, or a level that it doesn't have. */
ta_status ta_encoding_check(const ta_encoding *encoding, ta_error *err);

/* The values of the TIFF tags. */
int ta_encoding_compression(const ta_encoding *encoding);
int ta_encoding_predictor(const ta_encoding *encoding);

/* The most that a stored tile can take, and about what an encoder does. */
size_t ta_encoded_bound(const ta_encoding *encoding);
size_t ta_encoder_bytes(const ta_encoding *encoding);
/* About the most that the stored tiles over so many cells take, given that their padding compresses well. */
size_t ta_encoded_area_bytes(const ta_encoding *encoding, int cols, int rows);

/* Whether tiles of NoData alone are not encoded. GDAL takes one that a file leaves out for NoData. */
bool ta_encoding_omits_nodata(const ta_encoding *encoding);

typedef struct ta_encoder ta_encoder;

/*
 * Encodes the cells under `window` of `encoding->bands` bands, padded to a whole tile. `*out` lasts until the
 * encoder's next use, and is empty if the tile can be left out. `*slot` gets one if it is NULL.
 */
ta_status ta_encode(ta_encoder **slot, const ta_encoding *encoding, const ta_band *bands, ta_window window,
                    ta_bytes *out, ta_error *err);
/* The same for a tile that is all NoData. `*slot` must be NULL, and then serves for nothing else. */
ta_status ta_encode_blank(ta_encoder **slot, const ta_encoding *encoding, ta_bytes *out, ta_error *err);
/* Accepts NULL. */
void ta_encoder_free(ta_encoder *encoder);

#endif

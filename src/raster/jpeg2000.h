/* Where the tiles of a JPEG 2000 file lie, so that a remote one can be fetched ahead. GDAL decodes them. */
#ifndef TA_RASTER_JPEG2000_H
#define TA_RASTER_JPEG2000_H

#include "io/input.h"

typedef struct {
    int cols, rows;
    int tile_cols, tile_rows;
    int count;      /* 0 if there is no index */
    ta_span *spans; /* of the tiles, row by row. Free it */
} ta_jpeg2000_tiles;

/*
 * Each tile's header tells where the next is, so this makes a small read for each. They are the reads with
 * which the decoder seeks its tile. A file gets no index if it is damaged or of another format, or if its
 * tiles are huge, very many or stored in scattered parts. Only a read or an allocation can fail.
 */
ta_status ta_find_jpeg2000_tiles(const ta_medium *file, ta_jpeg2000_tiles *out, ta_error *err);

#endif

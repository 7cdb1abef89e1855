/* Turning validity that is kept apart from the cells into NoData markers. Flags are bytes, row by row. */
#ifndef TA_RASTER_MASK_H
#define TA_RASTER_MASK_H

#include "tile/tile.h"

/* Sets the flag of each cell whose bytes are not those at `cell`. Leaves the others as they are. */
void ta_flag_other_cells(const ta_band_memory *band, int cols, int rows, const void *cell, uint8_t *flags);

/*
 * Copies the flagged cells to a packed band of the same or the next wider storage, and makes the rest its
 * NoData. False if a flagged cell of 64 bits has the value of the marker.
 */
bool ta_copy_flagged(const ta_band_memory *to, const ta_band_memory *from, int cols, int rows,
                     const uint8_t *flags);

#endif

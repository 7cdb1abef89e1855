/* One step of a pyramid: each cell from the two by two under it. */
#ifndef TA_GEOTIFF_HALVE_H
#define TA_GEOTIFF_HALVE_H

#include <tilealg/geotiff.h>

#include "tile/tile.h"

/*
 * Halves the cells under `window`, which is at most TA_OUTPUT_TILE wide, rounding its size up. `to` has the
 * type of `from`, and both hold stored values. `method` is not TA_OVERVIEW_AUTO.
 */
ta_status ta_halve(const ta_band_memory *to, const ta_band_memory *from, ta_window window,
                   ta_overview_method method, ta_error *err);

/* After averaging a colour of uint8 or uint16: leaves out of it the cells where `alpha` is 0. */
void ta_halve_visible(const ta_band_memory *to, const ta_band_memory *from, const ta_band_memory *alpha,
                      ta_window window);

#endif

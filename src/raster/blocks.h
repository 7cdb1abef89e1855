/* Reading windows of an image from its blocks, through the cache of the task's reader. */
#ifndef TA_RASTER_BLOCKS_H
#define TA_RASTER_BLOCKS_H

#include "layer/layer.h"
#include "raster/driver.h"

/* The bands of an image that one layer reads. */
typedef struct ta_band_set ta_band_set;

/* `bands` may repeat and be in any order. The flow owns the result, which is NULL after failing it. */
ta_band_set *ta_band_set_new(ta_flow *flow, const ta_image *image, const int *bands, int count);

/* Where one of the set's bands of the image is in the tiles of ta_band_set_read(). */
int ta_band_set_position(const ta_band_set *set, int band);

/* Names the blocks under the window. Returns the bytes that reading takes beside its result. */
size_t ta_band_set_trace(const ta_band_set *set, ta_window window, ta_tracer *tracer);

/* The stored values, with no markers. A window that is most of one block is a view of it. */
ta_status ta_band_set_read(const ta_band_set *set, const ta_place *place, ta_tile **out, ta_error *err);

#endif

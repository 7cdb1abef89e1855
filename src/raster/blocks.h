/* Reading windows of an image from its blocks, so that each is decoded once where memory allows. */
#ifndef TA_RASTER_BLOCKS_H
#define TA_RASTER_BLOCKS_H

#include "layer/layer.h"
#include "raster/driver.h"

/* The bands of an image that one layer reads. */
typedef struct ta_pick ta_pick;

/* `bands` may repeat and be in any order. The flow owns the result, which is NULL after failing it. */
ta_pick *ta_pick_new(ta_flow *flow, ta_image *image, const int *bands, int count);

/* Where one of the picked bands of the image is in the tiles of ta_pick_read(). */
int ta_pick_position(const ta_pick *pick, int band);

/* As the operations of the same names in ta_layer_ops. */
ta_needs ta_pick_needs(const ta_pick *pick, const ta_demand *demand);
void ta_pick_begin(ta_pick *pick, const ta_demand *demand, size_t cache_limit);
void ta_pick_end(ta_pick *pick);

/* The stored values, with no markers. A window that is most of one block is a view of it. */
ta_status ta_pick_read(const ta_pick *pick, const ta_place *place, ta_tile **out, ta_error *err);

#endif

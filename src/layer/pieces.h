/* Reductions that hold a tile of every scene at once, and so work on as small a piece of a window as memory
 * needs. */
#ifndef TA_LAYER_PIECES_H
#define TA_LAYER_PIECES_H

#include "layer/layer.h"

/* Borrows a tile, or NULL, for each scene of the piece in `place`. */
typedef ta_status ta_piece_fn(ta_tile *const *tiles, const ta_place *place, void *user, ta_error *err);

/* For a layer that reduces its one input. `spare_bytes` is what it keeps for each cell of a piece. */
ta_status ta_read_in_pieces(const ta_layer *layer, const ta_place *place, size_t spare_bytes, ta_piece_fn *fn,
                            void *user, ta_error *err);
/* Its footprints. */
size_t ta_trace_pieces(const ta_layer *layer, ta_window window, size_t spare_bytes, ta_tracer *tracer);

#endif

/*
 * The order in which a traversal takes its windows: row by row within stripes, from the left. Blocks that two
 * rows share then wait for no longer than a stripe's width, however wide the grid is. Those on the seam
 * between two stripes are decoded for each.
 */
#ifndef TA_LAYER_ROUTE_H
#define TA_LAYER_ROUTE_H

#include "layer/layer.h"

typedef struct {
    const ta_traversal *traversal;
    ta_layer *const *parts;
    int part_count;
    ta_window keys;   /* the windows to visit, counted in windows */
    int stripe_keys;  /* across a stripe */
    uint64_t stops;   /* one for each window and part */
    uint64_t horizon; /* the stops from one read of a block to the next are fewer, but at a seam */
    const ta_transport *transport; /* NULL unless something on it is remote */
} ta_route;

typedef struct {
    const ta_layer *layer;
    int part;
    ta_window window;
} ta_stop;

/* It keeps both pointers. `*layer` is the one part, unless the traversal lists them. */
ta_route ta_route_of(ta_layer *const *layer, const ta_traversal *traversal);
ta_stop ta_stop_at(const ta_route *route, uint64_t stop);
/* Returns the bytes that its task needs. */
size_t ta_trace_stop(const ta_route *route, uint64_t stop, ta_tracer *tracer);

#endif

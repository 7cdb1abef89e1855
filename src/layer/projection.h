/* Moving points from one CRS to another, from any number of threads. */
#ifndef TA_LAYER_PROJECTION_H
#define TA_LAYER_PROJECTION_H

#include "flow/flow.h"
#include "layer/crs.h"

typedef struct ta_projection ta_projection;

/*
 * Transformers are slow to make, so there is one projection for each pair, which scopes share if the
 * outermost flow owns both CRSs. It lasts as long as `flow`, at least. NULL after failing that, with `origin`
 * in the message.
 */
ta_projection *ta_projection_between(ta_flow *flow, const ta_crs *from, const ta_crs *to, const char *origin);

ta_crs_geometry ta_projection_target(const ta_projection *projection);

/* As a CRS's `transform`. */
void ta_project(ta_projection *projection, double *x, double *y, size_t count);

#endif

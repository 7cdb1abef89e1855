#ifndef TA_LAYER_MEET_H
#define TA_LAYER_MEET_H

#include <tilealg/regrid.h>

#include "layer/grid.h"

/*
 * ta_layers_grid(), and the method that the options ask for. `scenes`, unless it is NULL, has each layer's
 * scene, in rising order: the default extent is then the union of the scenes, each the intersection of its
 * layers.
 */
const ta_grid *ta_meet(ta_layer *const *layers, int count, const ta_grid_options *given, const int *scenes,
                       ta_resampling *resampling);

/* ta_layer_regrid() of a layer from ta_layer_coarsened(). It always makes a step that resamples. */
ta_layer *ta_regrid_overview(ta_layer *overview, const ta_grid *grid, ta_resampling resampling);

/* What a layer from ta_layer_regrid() does to its input, such as "resampled (bilinear)". NULL for other
 * layers. */
const char *ta_regrid_action(const ta_layer *layer);
/* Whether that is more than a shift by whole cells. */
bool ta_regrid_resamples(const ta_layer *layer);
/* The cells of its input for one of its own, along each axis; zero unless it resamples. */
ta_point ta_regrid_stretch(const ta_layer *layer);

#endif

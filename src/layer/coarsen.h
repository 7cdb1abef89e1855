/*
 * A layer from the overviews of its sources. Rendering and regridding ask for it, steps pass the request
 * down, and sources answer it.
 */
#ifndef TA_LAYER_COARSEN_H
#define TA_LAYER_COARSEN_H

#include <string.h>

#include <tilealg/resampling.h>

#include "layer/layer.h"

struct ta_coarsening {
    double across, down; /* how many of the layer's cells may become one */
    bool classes;        /* its values must be ones that the full image has, whatever its bands' labels say */
    bool trial;          /* the result will not be read, so give no notice */
    bool in_part;        /* where only some inputs of a step have overviews, sample the others in full */
};

/*
 * A layer of the same ground, bands and scenes that costs less to read, on a grid no coarser than was asked;
 * or else `layer` itself. NULL after failing the flow.
 */
ta_layer *ta_layer_coarsened(ta_layer *layer, ta_coarsening wanted);

/* The same for a layer that is about to be resampled. No overview has the extremes or the total. */
ta_layer *ta_coarsen_for_method(ta_layer *layer, ta_resampling method, ta_coarsening wanted);

typedef ta_layer *ta_coarsen_fn(ta_layer *layer, ta_coarsening wanted);

/* Gives a new map, whose operations it shares with others, its own `coarsened`. Accepts NULL. */
ta_layer *ta_layer_coarsening_by(ta_layer *step, ta_coarsen_fn *coarsen);

/* The `coarsened` of a step that works cell by cell on its inputs' grid, and whose state holds no grid. */
ta_layer *ta_coarsen_cellwise(ta_layer *layer, ta_coarsening wanted);

/* The `coarsened` of a step that shows `input`, which has `across` and `down` cells for each of its own. */
ta_layer *ta_coarsen_view(ta_layer *layer, ta_layer *input, double across, double down, ta_resampling method,
                          ta_coarsening wanted);

/* As a composite gives them. Their unit says so, in a file too. */
static inline bool ta_band_has_dates(const ta_band_info *band)
{
    return band->unit && (strstr(band->unit, " since ") || strcmp(band->unit, "scene number") == 0);
}

static inline bool ta_band_has_classes(const ta_band_info *band)
{
    return band->quality || band->palette_size > 0 || band->meaning == TA_MEANS_CLASSES ||
           ta_band_has_dates(band);
}

/* True only the first time that a flow is asked about `topic`, which is any static address. */
bool ta_is_first_mention(ta_flow *flow, const void *topic);

#endif

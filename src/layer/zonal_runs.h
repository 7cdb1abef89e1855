/* What a weighted table reads of a window, and which cells each zone has there. */
#ifndef TA_LAYER_ZONAL_RUNS_H
#define TA_LAYER_ZONAL_RUNS_H

#include "layer/zonal.h"

/* Returns how many there are. */
int ta_zonal_pieces(const ta_zonal_survey *survey, ta_window window, ta_window pieces[TA_MOST_PIECES]);

/* The `find` of ta_zone_shapes for a raster of zones, or for none, as in ta_find_zones(). */
ta_status ta_find_zone_runs(const ta_layer *layer, const ta_tile *ids, ta_window piece, ta_zone_runs *found,
                            ta_error *err);

#endif

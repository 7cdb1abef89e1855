/* Finding that an alpha band which hides cells is really a measurement, as near infrared often is. */
#ifndef TA_RASTER_ALPHA_H
#define TA_RASTER_ALPHA_H

#include "raster/raster.h"

typedef struct ta_alpha_watch ta_alpha_watch;

/* The flow warns when its run has succeeded. NULL unless alpha says where the raster is valid. */
ta_alpha_watch *ta_watch_alpha(ta_flow *flow, const ta_raster *raster);
/* Looks at a few rows of the band under `window`. It suits any thread. */
void ta_look_at_alpha(ta_alpha_watch *watch, const ta_grid *grid, ta_window window,
                      const ta_band_memory *alpha);

#endif

/* The choice of overview. */
#ifndef TA_RASTER_OVERVIEW_H
#define TA_RASTER_OVERVIEW_H

#include "layer/coarsen.h"
#include "raster/raster.h"

/* The coarsest that meets the request, or else `raster`. A notice says why one was passed over. */
const ta_raster *ta_choose_overview(ta_flow *flow, const ta_raster *raster, ta_coarsening wanted);

#endif

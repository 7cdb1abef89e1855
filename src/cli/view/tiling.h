/* Where tiles lie. Places are in the one tile of zoom 0, from (0, 0) at its top left to (1, 1). */
#ifndef VIEW_TILING_H
#define VIEW_TILING_H

#include <tilealg/regrid.h>

#include "cmdkit/job.h"

enum { VIEW_TILE_SIDE = 256, VIEW_MOST_ZOOM = 30 };

typedef struct {
    ta_grid world;    /* that tile, as a single cell */
    bool is_mercator; /* or else the tiles follow the raster's own cells */
    ta_bounds data;
    int cell_zoom; /* the first at which a pixel is no larger than a cell */
} view_tiling;

/* Web Mercator if the layer has a place there. It builds on the job's flow. */
view_tiling view_choose_tiling(kit_job *job, ta_layer *layer);

/* A square of `cells` a side that starts at a place, and is `side` wide. */
ta_grid view_grid_at(const view_tiling *tiling, double left, double top, double side, int cells);
/* From coordinates in the CRS of the tiles. */
void view_find_place(const view_tiling *tiling, double x, double y, double place[2]);

/* The layer, with a transform if it had none, so that it can be regridded. */
ta_layer *view_placed(ta_layer *layer);

#endif

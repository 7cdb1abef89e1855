/* Longitude is a circle, and so is the easting of a cylindrical map. */
#ifndef TA_LAYER_CIRCLE_H
#define TA_LAYER_CIRCLE_H

#include "layer/crs.h"
#include "layer/grid.h"
#include "layer/layer.h"

/*
 * The geometry of `crs`, if `span` along x at about `y` may be half of its turn. Otherwise all zero, which
 * spares ordinary jobs the milliseconds that asking takes.
 */
ta_crs_geometry ta_geometry_if_wide(const ta_crs *crs, double y, double span);

static inline double ta_grid_width(const ta_grid *grid)
{
    return fabs(grid->transform[1]) * grid->cols + fabs(grid->transform[2]) * grid->rows;
}

static inline ta_point ta_grid_middle(const ta_grid *grid)
{
    return ta_grid_to_world(grid, (ta_point){grid->cols / 2.0, grid->rows / 2.0});
}

/* The columns in a turn; infinity if that is 0, or the grid is rotated. */
static inline double ta_grid_columns_in(const ta_grid *grid, double turn)
{
    return turn > 0 && grid->transform[2] == 0 && grid->transform[4] == 0 ? turn / fabs(grid->transform[1])
                                                                          : INFINITY;
}

/* `x`, or the same longitude nearest to `middle` if it is further off than `within`. `turn` may be 0. */
static inline double ta_turned_towards(double x, double middle, double within, double turn)
{
    return turn > 0 && fabs(middle - x) > within ? x + turn * rint((middle - x) / turn) : x;
}

/* Columns before 0, and from `cols` on, repeat those a multiple of `period` away. None do if that is 0. */
typedef struct {
    int period, cols;
} ta_ring;

/* Of a grid that goes right round the globe; otherwise zero. */
ta_ring ta_ring_of(const ta_grid *grid);
/* Such a grid with its middle at 0, so that what is measured on it doesn't depend on where it starts. */
ta_grid ta_grid_centred(const ta_grid *grid);

/* Where there may be cells. */
static inline ta_window ta_ring_extent(ta_ring ring, ta_window extent)
{
    return ring.period ? (ta_window){-(1 << 29), extent.row, 3 << 29, extent.rows} : extent;
}

/* ta_layer_read() and ta_layer_trace() of a window that may pass the ends of a ring. */
ta_status ta_ring_read(ta_ring ring, const ta_layer *layer, const ta_place *place, ta_tile **out,
                       ta_error *err);
size_t ta_ring_trace(ta_ring ring, const ta_layer *layer, ta_footprint footprint, ta_tracer *tracer);

#endif

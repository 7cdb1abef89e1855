/* Arithmetic on grids. */
#ifndef TA_LAYER_GRID_H
#define TA_LAYER_GRID_H

#include <tilealg/grid.h>

/* Positions that differ by less than this share of a cell are the same: the rest is rounding in headers. */
#define TA_GRID_TOLERANCE 1e-3

typedef struct {
    double x, y;
} ta_point;

/* A grid with no transform has cells of size 1 from (0, 0), with y going down, as in GDAL. */
ta_point ta_grid_to_world(const ta_grid *grid, ta_point cell);
ta_point ta_grid_to_cell(const ta_grid *grid, ta_point world);

/* The grid of the cells under `window`, which may reach outside. Control points are left as they are. */
ta_grid ta_grid_of_window(const ta_grid *grid, ta_window window);

ta_status ta_grid_check(const ta_grid *grid, ta_error *err);

/* The same ground in another number of cells. Control points are left as they are. */
ta_grid ta_grid_resized(const ta_grid *grid, int cols, int rows);

#endif

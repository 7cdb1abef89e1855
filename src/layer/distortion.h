/* The cells of a projected grid as they are on the ground. */
#ifndef TA_LAYER_DISTORTION_H
#define TA_LAYER_DISTORTION_H

#include "layer/ground.h"
#include "layer/layer.h"

/*
 * In metres, on a plane that touches the ground, whose x axis runs along the grid's row and whose y axis is
 * to the left of that. All NaN for a cell that is not on the globe.
 */
typedef struct {
    double across;  /* the step to the next column, which is along x */
    ta_point down;  /* the step to the next row */
    ta_point north; /* of any length */
} ta_cell_shape;

static inline double ta_shape_area(const ta_cell_shape *shape)
{
    return fabs(shape->across * shape->down.y);
}

/* What a job relies on. Bearings include lengths. */
typedef enum { TA_TRUE_AREAS, TA_TRUE_LENGTHS, TA_TRUE_BEARINGS } ta_ground_need;

/*
 * Sets `to_latitudes` in the ground of `layer` if anywhere the map is off by over 1%, or its north by over 5
 * degrees. Warns if it cannot tell. False after failing the flow.
 */
bool ta_find_distortion(const ta_layer *layer, ta_ground_need need, ta_ground *ground);

/* Gives the shapes under a window, row by row, where `to_latitudes` is set. They don't depend on the window.
 */
typedef struct {
    const ta_ground *ground;
    ta_window window;
    int first_node, node_count, node_row;
    ta_cell_shape *cells, *above, *below;
} ta_shape_rows;

static inline size_t ta_shape_rows_bytes(int cols)
{
    return 3 * ((size_t)cols + 2) * sizeof(ta_cell_shape);
}

/* `memory` has ta_shape_rows_bytes(), and stays the caller's. */
ta_shape_rows ta_shape_rows_in(const ta_ground *ground, ta_window window, void *memory);
/* For a row of the window, counted from 0. They last until the next call. */
const ta_cell_shape *ta_shapes_of_row(ta_shape_rows *rows, int row);

#endif

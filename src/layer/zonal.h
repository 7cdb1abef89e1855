/* Zonal tables: workers make rows of each tile, and the sink merges them in order. */
#ifndef TA_LAYER_ZONAL_H
#define TA_LAYER_ZONAL_H

#include "layer/distortion.h"
#include "layer/zonal_rows.h"
#include "layer/zonal_shapes.h"

/* One pass over a grid. */
typedef struct {
    ta_layer *values, *zones, *weights; /* the last two may be NULL */
    const ta_zone_shapes *shapes;       /* in place of `zones`, or NULL */
    const int *scenes;                  /* what rows call each scene of `values` */
    bool by_class, keeps_values, weighs_by_area;
    const ta_ground *ground; /* NULL unless the area of a cell varies */
    double cell_area;        /* where it doesn't */
} ta_zonal_survey;

/*
 * A visitor whose `user` is a survey, and which emits shares of rows. It is given the tiles of the zones, and
 * reads every scene of the values itself, so as to find the zones once. With no zones it is given the values.
 */
ta_visit_fn ta_zonal_visit;
size_t ta_zonal_task_bytes(const ta_zonal_survey *survey, size_t cells);

/* The same where cells count by shares or weights. It visits the layer below, and reads all by itself. */
ta_visit_fn ta_weighted_zonal_visit;
size_t ta_weighted_zonal_task_bytes(const ta_zonal_survey *survey, size_t cells);
/* It has no tiles, only the footprints of that visitor. The flow must own the survey. */
ta_layer *ta_weighted_zonal_footprints(const ta_zonal_survey *survey);

/* Of each cell in a window, row by row. A cell that is not on the globe has none. */
ta_status ta_measure_cells(const ta_ground *ground, ta_window window, double *areas, ta_error *err);

#endif

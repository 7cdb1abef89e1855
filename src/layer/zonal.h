/* Zonal tables: workers make rows of each tile, and the sink merges them in order. */
#ifndef TA_LAYER_ZONAL_H
#define TA_LAYER_ZONAL_H

#include <tilealg/zonal.h>

#include "layer/distortion.h"
#include "layer/layer.h"
#include "layer/zonal_rows.h"

typedef struct {
    const ta_layer *values, *zones; /* the zones may be NULL */
    int first_scene;                /* what rows call the first scene of `values` */
    bool by_class, keeps_values;
    const ta_ground *ground; /* NULL unless the area of a cell varies */
} ta_zonal_survey;

/*
 * A visitor whose `user` is a survey, and which emits shares of rows. It is given the tiles of the zones, and
 * reads every scene of the values itself, so as to find the zones once. With no zones it is given the values.
 */
ta_visit_fn ta_zonal_visit;
size_t ta_zonal_task_bytes(const ta_zonal_survey *survey, size_t cells);

#endif

/* Zonal tables: workers make rows of each tile, and the sink merges them in order. */
#ifndef TA_LAYER_ZONAL_H
#define TA_LAYER_ZONAL_H

#include <tilealg/zonal.h>

#include "algebra/ranks.h"
#include "layer/ground.h"
#include "layer/layer.h"

/* Rows in the order of their arrival, found by zone, scene, band and class. Start it zeroed. */
typedef struct {
    ta_zonal_row *rows;
    size_t count, capacity;
    uint32_t *buckets; /* a row plus 1 */
    size_t bucket_count;
} ta_row_set;

/* The position of the row that is like `key` in those four. A new one has zero statistics. */
ta_status ta_row_set_find(ta_row_set *set, const ta_zonal_row *key, size_t *position, ta_error *err);
void ta_row_set_free(ta_row_set *set);

typedef struct {
    const ta_layer *values, *zones; /* the zones may be NULL */
    int first_scene;                /* what rows call the first scene of `values` */
    bool by_class, keeps_values;
    const ta_ground *ground; /* NULL unless the area of a cell varies by row */
} ta_zonal_survey;

/* A record's value: a tile's share of a row. With `keeps_values`, its distinct values and their counts
 * follow. */
typedef struct {
    ta_zonal_row row;
    ta_ranked values[];
} ta_zonal_part;

/* A visitor whose `user` is a survey. It reads the layers itself, so as to find the zones once for all
 * scenes. */
ta_visit_fn ta_zonal_visit;
size_t ta_zonal_task_bytes(const ta_zonal_survey *survey, size_t cells);

#endif

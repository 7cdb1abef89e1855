/* Zones that may have shares of cells, and may overlap: what a zonal table asks of polygons. */
#ifndef TA_LAYER_ZONAL_SHAPES_H
#define TA_LAYER_ZONAL_SHAPES_H

#include <tilealg/zonal.h>

#include "layer/layer.h"

/*
 * Weighted tables go by windows of one size, so that no digit depends on a layer's tiles. Each is read in
 * pieces, which leave out the quarters that no shape has.
 */
enum { TA_ZONAL_WINDOW = 512, TA_MOST_PIECES = 4 };

/* Cells side by side, counted from the corner of a piece. */
typedef struct {
    uint16_t row, col, cols;
    double share; /* of each */
} ta_share_run;

/* Some of the zones in a piece, one after another. Start it zeroed. */
typedef struct {
    size_t start, end; /* how far the search had come before these, and after them */
    bool is_last;
    ta_share_run *runs;
    size_t run_count, run_capacity;
    struct ta_zone_end {
        int64_t id;
        size_t end; /* of its runs */
    } * zones;
    size_t count, capacity;
} ta_zone_runs;

/* Gives the new zone `count` runs, from `*out`, for the caller to set. */
ta_status ta_add_zone(ta_zone_runs *found, int64_t id, size_t count, ta_share_run **out, ta_error *err);

/* On one grid. Zones count from 0. Any thread may call these. */
typedef struct ta_zone_shapes {
    ta_window window;  /* round all */
    size_t bytes;      /* that they hold */
    size_t task_bytes; /* that `find` takes */
    /* Returns how many. They hold all the cells that zones have in the window. */
    int (*pieces)(const struct ta_zone_shapes *shapes, ta_window window, ta_window pieces[TA_MOST_PIECES]);
    /* Adds zones from `found->start` on, and sets `end` and `is_last`. */
    ta_status (*find)(const struct ta_zone_shapes *shapes, ta_window piece, ta_zone_runs *found,
                      ta_error *err);
    /* Adds, with no runs, the zones that have no cell in a window after this one. Each is given once. */
    ta_status (*find_ending)(const struct ta_zone_shapes *shapes, ta_window window, ta_zone_runs *found,
                             ta_error *err);
} ta_zone_shapes;

/* Scenes on one grid. */
typedef struct {
    ta_layer *values;
    const int *scenes;            /* what the table calls each; NULL for 0, 1 and so on */
    ta_layer *zones;              /* optional */
    const ta_zone_shapes *shapes; /* optional, in their place. The flow must own them */
} ta_zonal_part;

/* One table of all the parts, whose bands are alike. With shapes, each of `shape_count` has rows. */
const ta_zonal_table *ta_zonal_of_parts(const ta_zonal_part *parts, int count, size_t shape_count,
                                        const ta_zonal_options *options);

#endif

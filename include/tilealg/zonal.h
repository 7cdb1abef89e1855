/*
 * Zonal operations: a layer as a table, with a row for each zone, scene and band. The rules for building,
 * errors, ownership and threads are those of flow.h.
 */
#ifndef TILEALG_ZONAL_H
#define TILEALG_ZONAL_H

#include <tilealg/layer.h>
#include <tilealg/statistics.h>

TA_BEGIN_DECLS

typedef struct ta_zonal_options {
    size_t size;
    /**
     * Exact percentiles from 0 to 100 (50 is the median), interpolated linearly as in numpy. A zone's
     * distinct values are held until its last tile has passed, and the run fails if they pass the memory
     * limit.
     * On a cluster, later runs must not depend on such a table.
     */
    const double *percents;
    int percent_count;
    /** A row for each value that occurs in a zone, which must be a whole number. Not with `percents`. */
    bool by_class;
} ta_zonal_options;

typedef struct ta_zonal_row {
    int64_t zone; /* for zones of uint64, cast it to that */
    int scene, band;
    double class_value;       /* with `by_class`; otherwise 0 */
    ta_statistics statistics; /* in the double view */
    /**
     * Of the valid cells, in square metres: on the ellipsoid, or on the map where that is everywhere within
     * 1% of it. NaN for control points and for a rotated longitude-latitude grid. With no CRS it is in the
     * grid's own unit.
     */
    double area;
    const double *percentiles; /* one for each of `percents`; NaN where no cell is valid */
} ta_zonal_row;

/** It may gain fields at its end. */
typedef struct ta_zonal_table {
    const ta_zonal_row *rows; /* by zone, scene, band, then class */
    size_t count;
} ta_zonal_table;

/**
 * Has the next ta_flow_run() summarise `values` by `zones`, a layer of one band and scene on the same grid.
 * Its cells are whole numbers, or NoData for no zone; NULL makes all the grid zone 0. Tiles with no zone are
 * not read. The flow owns the table, which is empty until the run has succeeded.
 */
TA_API const ta_zonal_table *ta_layer_zonal(ta_layer *values, ta_layer *zones,
                                            const ta_zonal_options *options);

TA_END_DECLS
#endif

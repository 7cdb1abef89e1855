/*
 * Zonal operations: a layer as a table, with a row for each zone, scene and band. The rules for building,
 * errors, ownership and threads are those of flow.h.
 */
#ifndef TILEALG_ZONAL_H
#define TILEALG_ZONAL_H

#include <tilealg/layer.h>
#include <tilealg/statistics.h>

TA_BEGIN_DECLS

/** Which cells a polygon has. */
typedef enum ta_cell_rule {
    TA_CELLS_DEFAULT = 0, /* each call says which */
    TA_CELLS_EXACT = 1,   /* each by the share of it that is covered */
    TA_CELLS_CENTER = 2,  /* wholly, those whose centres are inside */
    TA_CELLS_TOUCHED = 3  /* wholly, those of which some area is covered */
} ta_cell_rule;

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
    /**
     * One band of one scene, which weighs the means, deviations, percentiles and modes. On another grid, its
     * cells are shared out among those of the values. Where it is NoData, so are they. It must not be
     * negative.
     */
    ta_layer *weights;
    bool weigh_by_area; /* by each cell's square metres, times any `weights` */
    bool mode;          /* fill the table's `modes`. It holds values as `percents` does */
    bool check_means;   /* warn if nothing weighs the cells, and those of one zone differ much in area */
    ta_cell_rule cells; /* for polygons; by default TA_CELLS_EXACT */
} ta_zonal_options;

typedef struct ta_zonal_row {
    int64_t zone; /* for zones of uint64, cast it to that. For polygons, the feature's position */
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

/** Where cells count by shares or weights. A row's `valid` and `nodata` count each cell that it has as 1. */
typedef struct ta_zonal_amounts {
    double count, nodata; /* the sums of the shares of the valid cells, and of the others */
    double weight;        /* of the valid cells, each by its share */
    double weighted_sum;  /* the row's own sum is by shares alone */
} ta_zonal_amounts;

/** It may gain fields at its end. */
typedef struct ta_zonal_table {
    const ta_zonal_row *rows; /* by zone, scene, band, then class */
    size_t count;
    const ta_zonal_amounts *amounts; /* of each row, with polygons or weights; otherwise NULL */
    /** Of each row, with `mode`: the value with most weight, the lowest on a tie, or NaN. */
    const double *modes;
    /* These two are set before the run. */
    int scene_count;
    /** For each scene, a layer with its bands and the grid that it is counted on. */
    const ta_layer *const *layers;
} ta_zonal_table;

/**
 * Has the next ta_flow_run() summarise `values` by `zones`, a layer of one band and scene on the same grid.
 * Its cells are whole numbers, or NoData for no zone; NULL makes all the grid zone 0. Tiles with no zone are
 * not read. The flow owns the table, which is empty until the run has succeeded. For polygons, see vector.h.
 */
TA_API const ta_zonal_table *ta_layer_zonal(ta_layer *values, ta_layer *zones,
                                            const ta_zonal_options *options);

/** ta_layer_get_plan() of all the passes that a table takes. */
TA_CHECKED ta_status ta_zonal_get_plan(const ta_zonal_table *table, ta_layer_plan *out, ta_error *err);

TA_END_DECLS
#endif

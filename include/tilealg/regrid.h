/*
 * Bringing layers onto one grid. Cells are resampled lazily, tile by tile, with no seams. The rules for
 * building, errors, ownership and threads are those of flow.h.
 */
#ifndef TILEALG_REGRID_H
#define TILEALG_REGRID_H

#include <tilealg/layer.h>
#include <tilealg/resampling.h>

TA_BEGIN_DECLS

typedef struct ta_features ta_features; /* see vector.h */

typedef enum ta_extent {
    TA_EXTENT_DEFAULT = 0, /* the intersection; in a composite, the union of the scenes */
    TA_EXTENT_INTERSECTION = 1,
    TA_EXTENT_UNION = 2
} ta_extent;

typedef struct ta_bounds {
    double x_min, y_min, x_max, y_max;
} ta_bounds;

/**
 * With no options, layers must line up: one CRS, cell sizes that are whole multiples of the finest, and edges
 * on its cell edges. They then meet on the finest grid. Any of `like`, `crs`, `x_resolution` and `resampling`
 * allows layers that don't. The CRS is then by default the first layer's, and the cells those of the finest
 * layer in it.
 */
typedef struct ta_grid_options {
    size_t size;
    const ta_grid *like; /* this very grid; no `crs`, resolution or `extent` may go with it */
    const ta_crs *crs;
    double x_resolution, y_resolution; /* in the CRS's units; a y of 0 means the same as x */
    /**
     * In the new grid's CRS; all zero for none. With a resolution the grid starts at their top left corner.
     * Without one they grow outwards to whole cells. Longitudes may run from 170 to 190, or to -170.
     */
    ta_bounds bounds;
    ta_extent extent;
    ta_resampling resampling;
    /**
     * Read a file's coarsest overview that is at least as fine as the new grid. Never for min or max, and for
     * classes only if the overviews are known to keep their values. Default: full resolution, and a notice
     * where an overview would save most of the reading.
     */
    bool from_overviews;
    /** That of `bounds`, if it is another. The grid then covers their whole outline, in whole cells. */
    const ta_crs *bounds_crs;
    /**
     * Polygons. Unless there are `bounds`, the grid covers theirs in whole cells. Formulas, a series'
     * composites and interpolated maps then go through ta_layer_clip(), which any other layer needs a call
     * of.
     */
    const ta_features *clip;
    /**
     * The cells of an earlier result, as from ta_parts_lattice(). Where a union of layers is resampled, its
     * grid has this CRS, this size of cell and its edges on these, so that one more layer doesn't move them.
     */
    const ta_grid *lattice;
} ta_grid_options;

/**
 * The grid on which `layers` meet, for ta_layer_regrid(); it resamples nothing. The flow owns it. Fails if
 * they don't overlap it, or each other.
 */
TA_API const ta_grid *ta_layers_grid(ta_layer *const *layers, int count, const ta_grid_options *options);

/**
 * `grid` with up to `cells` more on each side, as far as the layers reach: a focal step on that, cropped to
 * `*within`, lies on `grid` and has seen the neighbours beyond its edge. The flow owns it.
 */
TA_API const ta_grid *ta_layers_grid_with_margin(ta_layer *const *layers, int count, const ta_grid *grid,
                                                 int cells, ta_window *within);

/**
 * `layer` on `grid`. Cells beyond the layer are NoData, so a raw integer band widens to gain a marker where
 * it may not cover the grid; one of 64 bits takes its type's usual marker, and fails if a cell has that.
 * Interpolated and averaged bands become float64, so that nothing is rounded. Between CRSs, positions are
 * interpolated where that is right to a thousandth of a cell, and exact elsewhere.
 */
TA_API ta_layer *ta_layer_regrid(ta_layer *layer, const ta_grid *grid, ta_resampling resampling);

/** The same, by the `resampling` and `from_overviews` of the options. It reads none of their other fields. */
TA_API ta_layer *ta_layer_regrid_with(ta_layer *layer, const ta_grid *grid, const ta_grid_options *options);

TA_END_DECLS
#endif

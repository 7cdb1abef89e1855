/*
 * Formulas, focal operations and statistics over layers. The rules for building, errors, ownership and
 * threads are those of flow.h.
 */
#ifndef TILEALG_CALC_H
#define TILEALG_CALC_H

#include <tilealg/expr.h>
#include <tilealg/focal.h>
#include <tilealg/regrid.h>
#include <tilealg/statistics.h>

TA_BEGIN_DECLS

/** A layer as a formula's input. The result borrows `name`, and the flow owns the rest. */
TA_API ta_expr_input ta_layer_as_input(const ta_layer *layer, const char *name);

/**
 * `expr` over `layers`, one for each input; an unused one may be NULL. Only the bands that it uses are read,
 * each once, and only their layers are brought onto the grid that `grid` asks for (all, if it uses none).
 * The flow keeps a reference to `expr`. Scaling and alignment are told to the flow's `notice` function.
 */
TA_API ta_layer *ta_layer_calc(const ta_expr *expr, ta_layer *const *layers, const ta_grid_options *grid,
                               ta_cell_type type, const ta_kernel_options *storing);

/**
 * The same in one call, with the default options: `formula` over `layers`, which it calls by `names`. A
 * mistake in the text fails the flow, and warnings go to its `warning` function.
 */
TA_API ta_layer *ta_layer_formula(const char *formula, const char *const *names, ta_layer *const *layers,
                                  int count, ta_cell_type type);

/** `text` is part of the formula, such as "raw(nir)" or "nir - red", and is valid during the call. */
typedef void ta_explain_fn(const char *text, double value, void *user);

/**
 * For a layer from ta_layer_calc(): has the next ta_flow_run() call `fn` with one cell's inputs, then each
 * step of its formula, then each result before storing. It reads only the cells that it needs.
 */
TA_API void ta_layer_explain(ta_layer *layer, int col, int row, ta_explain_fn *fn, void *user);

/*
 * Whole-raster values, such as global_mean(A), are taken over the grid of the formula's layer, or over the
 * scene; cropping that layer later doesn't change them. The first run or reader that needs them finds them,
 * by passes on the flow's threads, and the layer keeps them. A run tells them to the flow's `notice`
 * function.
 */

/** The passes over each scene that these usually take. It is 0 if the layer and its inputs have none. */
TA_API int ta_layer_global_passes(const ta_layer *layer);

/**
 * Calls `fn` with each of them, in a fixed order; NaN is NoData. It first runs the passes that are still
 * needed, under the rules of ta_flow_run(), but no sink.
 */
TA_CHECKED ta_status ta_layer_get_globals(ta_layer *layer, ta_explain_fn *fn, void *user, ta_error *err);

/** ta_focal() of the whole layer, scene by scene. Windows reach across tiles, and end at the grid's edge. */
TA_API ta_layer *ta_layer_focal(ta_layer *layer, ta_focal_op op, const ta_focal_options *options,
                                ta_cell_type type, const ta_kernel_options *storing);

/**
 * Has the next ta_flow_run() find each band's statistics over all scenes, in the double view. They don't
 * depend on the thread count. The flow owns the array, which is zero until this sink has succeeded.
 */
TA_API const ta_statistics *ta_layer_statistics(ta_layer *layer);

#define TA_MAX_HISTOGRAM_BINS 65536

/**
 * Has the next ta_flow_run() count the cells of all scenes as ta_tile_histogram() does, with an item of
 * `ranges` and of `bins` for each band. The flow owns the counts, which follow each other band by band.
 */
TA_API const uint64_t *ta_layer_histogram(ta_layer *layer, const ta_range *ranges, const int *bins);

TA_END_DECLS
#endif

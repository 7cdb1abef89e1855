/*
 * What the command and the Python package choose for their users, so that they agree: words, default types,
 * labels and tables. The rules for building, errors, ownership and threads are those of flow.h.
 *
 * The shared library exports these for the command of its own version. They are no part of its interface:
 * this header is not installed, and any release may change it.
 */
#ifndef TA_FRONTEND_FRONTEND_H
#define TA_FRONTEND_FRONTEND_H

#include <tilealg/interpolate.h>
#include <tilealg/stac.h>
#include <tilealg/terrain.h>
#include <tilealg/time_series.h>

TA_BEGIN_DECLS

/** Reads a size of memory with its unit, such as "256M" or "4G". */
TA_CHECKED ta_status ta_memory_parse(const char *text, size_t *out, ta_error *err);

/* Formulas */

/** ta_inputs_add() for a layer of the set's flow. The set's options don't apply to it. */
TA_API int ta_inputs_add_layer(ta_inputs *inputs, const char *name, ta_layer *layer);

/** Whether `expr` leaves that input out. False for all where it uses none: they then give its grid. */
TA_API bool ta_inputs_is_unused(const ta_inputs *inputs, const ta_expr *expr, int position);

/**
 * Fails the flow if one of a user's `settings`, which are among the set's definitions, has no effect on
 * `expr`. Tells of files that go unused and, where `mask` is NULL, of clouds that could be masked.
 */
TA_API void ta_inputs_review(const ta_inputs *inputs, const ta_expr *expr, const ta_expr_definition *settings,
                             int count, const char *mask);

/**
 * Tells the flow's `notice` function of each band's scale and offset, as ta_layer_calc() does: for steps that
 * apply them in silence. `name` may be NULL.
 */
TA_API void ta_layer_report_scaling(const ta_layer *layer, const char *name);

/* Default types */

/**
 * float32, but the mode of one band, or an extreme of a palette, keeps its type if that can hold the result.
 */
TA_API ta_cell_type ta_focal_default_type(const ta_layer *layer, ta_focal_op op,
                                          const ta_focal_options *options, bool is_clipped);
/** For `storage` or, if that is 0, in float32 or a hillshade's bytes. Those have 0 for NoData. */
TA_API ta_cell_type ta_terrain_default_type(ta_terrain_op op, ta_storage storage);

/* Scenes and dates */

/**
 * ta_scene_list_add_stac() for a series that will have `wanted`, whose dates, presets and area narrow the
 * search. Of `options` only the collections, the alternate and the document count.
 */
TA_API void ta_scene_list_add_stac_for(ta_scene_list *list, const char *source,
                                       const ta_stac_options *options, const ta_series_options *wanted);

/**
 * The scenes that that would add, as bytes that the flow owns. Keep a copy to spare later flows the search:
 * only ta_scene_list_add_found() of this same library can read it, and it holds any secrets of URLs.
 */
TA_API ta_bytes ta_stac_find(ta_flow *flow, const char *source, const ta_stac_options *options,
                             const ta_series_options *wanted);
TA_API void ta_scene_list_add_found(ta_scene_list *list, ta_bytes found);

/**
 * A plan for ta_parts_write_plan(). NULL, with no failure, unless the scenes are too many to open at once and
 * their catalog or table says enough to do without.
 */
TA_API const ta_scene_plan *ta_scene_list_plan_if_many(const ta_scene_list *list, const char *formula,
                                                       const ta_series_options *wanted);
/**
 * Whether a composite chooses its NoData by all its scenes, as a mosaic of pictures does, and so has no plan.
 */
TA_API bool ta_composite_needs_all_scenes(const ta_reducer *reducers, int count, ta_cell_type type,
                                          const ta_kernel_options *storing);

/** The date to record of a result: its own, or else the one that its dated inputs share, or else zero. */
TA_API ta_date ta_result_date(const ta_layer *result, const ta_date *input_dates, int count);

/**
 * With a baseline, moves `*first` and `*last` into `anomaly`, where they choose whole periods of the result,
 * and widens them to the scenes that both need.
 */
TA_API void ta_anomaly_widen_dates(ta_period period, ta_anomaly_options *anomaly, ta_date *first,
                                   ta_date *last);

/** These set part of `*out`: from "10d", "2w", "1m" or "1y", and from "savgol:7,2" or "whittaker:10". */
TA_CHECKED ta_status ta_regular_parse_step(const char *text, ta_regular_options *out, ta_error *err);
TA_CHECKED ta_status ta_regular_parse_smoothing(const char *text, ta_regular_options *out, ta_error *err);

/* Tables */

/** The scenes that get rows: ta_series_by_day() or, unless all have dates, ta_series_layer() in float64. */
TA_API ta_layer *ta_series_table_layer(const ta_series *series);

/** The flow owns all of it. */
typedef struct ta_scene_labels {
    const char *heading; /* "date" or "scene"; NULL for a lone scene with no date */
    int count;
    const char *const *labels; /* "2019-12-31", or the source of the scene's first input */
    const char *const *times;  /* "06:00:00" or "". NULL unless two scenes share a date */
} ta_scene_labels;

/** For each of those scenes. */
TA_API const ta_scene_labels *ta_series_labels(const ta_series *series);

/** The usual headings of points' coordinates, up to a NULL: x, then y, the likelier pairs first. Static. */
TA_API const char *const *ta_coordinate_headings(void);
/** Whether points may be in degrees by their sizes and, unless it is NULL, by the heading of their x. */
TA_API bool ta_points_in_degrees(const ta_points *points, const char *x_heading);

/**
 * Whether a source of zones is polygons, and not a raster. It may open the file, and never fails the flow.
 */
TA_API bool ta_source_is_polygons(ta_flow *flow, const char *source);

/** The flow owns all of it. */
typedef struct ta_zonal_columns {
    int count;
    const char *const *names;
} ta_zonal_columns;

/**
 * Reads statistics such as "mean" and "p90", or takes the usual ones if `count` is 0, and sets in `options`
 * what they need. Set its `by_class` first. `area_unit` is "m2", "ha", "km2" or NULL.
 */
TA_API const ta_zonal_columns *ta_zonal_columns_new(ta_flow *flow, const char *const *stats, int count,
                                                    const char *area_unit, ta_zonal_options *options);

typedef struct ta_zonal_request {
    size_t size;
    const ta_zonal_columns *columns;
    const ta_zonal_options *options;
    const ta_features *polygons; /* the zones are these, or the next, or else all the grid */
    ta_layer *raster;
    const ta_grid_options *grid; /* on which the values meet the zones. For a series, those that it had */
} ta_zonal_request;

/**
 * ta_layer_zonal() or ta_layer_zonal_polygons(), on the grid that is asked for. It warns of columns that may
 * be wrong and, after the run, of an empty table.
 */
TA_API const ta_zonal_table *ta_layer_tabulate(ta_layer *values, const ta_zonal_request *request);
/** The same for the scenes of ta_series_labels(). */
TA_API const ta_zonal_table *ta_series_tabulate(const ta_series *series, const ta_zonal_request *request);

/** Puts the columns of `count` rows from `first` in `out`, row by row, with NaN for no value. */
TA_API void ta_zonal_columns_read(const ta_zonal_columns *columns, const ta_zonal_table *table, size_t first,
                                  size_t count, double *out);

TA_END_DECLS
#endif

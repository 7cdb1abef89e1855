/*
 * Lists of scenes, and a formula over each. A list is plain description: it opens no raster until a formula
 * is compiled for it. The rules for building, errors, ownership and threads are those of flow.h. Present
 * where TA_HAS_GEOTIFF is 1.
 */
#ifndef TILEALG_CATALOG_H
#define TILEALG_CATALOG_H

#include <tilealg/composite.h>
#include <tilealg/inputs.h>
#include <tilealg/vector.h>

TA_BEGIN_DECLS

#define TA_MAX_SCENES 100000 /* in one list */
#define TA_EVERY_SCENE (-2)  /* in place of a scene's number: what all share, as they may a DEM */

typedef struct ta_scene_list ta_scene_list;

/** What is known of a scene beside its assets, numbers and definitions. All of it is optional. */
typedef struct ta_scene_entry {
    size_t size;
    ta_date date;
    bool date_is_guess; /* as from a name: a date in the folder's metadata replaces it */
    bool has_time;
    double time;            /* seconds from midnight UTC, below 86,401 */
    const char *folder;     /* a sensor's folder, whose bands and definitions come before the assets */
    const char *sensor;     /* as in ta_scene_options */
    ta_rescaling rescaling; /* of the folder's bands, but for the thermal one */
    /**
     * The same text in the scenes of one overflight. They are mosaicked before any reducer, the one listed
     * first on top, so that a cell counts once.
     */
    const char *pass;
    /** These two let a scene be passed over with no file opened. */
    const ta_grid *grid; /* of the assets that have none of their own */
    ta_bounds footprint; /* round its data, in degrees; x_min > x_max crosses 180. All zero if unknown */
    const char *id;      /* for people */
} ta_scene_entry;

typedef struct ta_scene_number {
    const char *name;
    double value; /* NaN is NoData */
} ta_scene_number;

/* Making a list */

/** The flow owns the list, which is empty. */
TA_API ta_scene_list *ta_scene_list_new(ta_flow *flow);

/** Returns the new scene's number, from 0, or -1. `entry` may be NULL. */
TA_API int ta_scene_list_add(ta_scene_list *list, const ta_scene_entry *entry);
/** These take a scene's number or TA_EVERY_SCENE. Formulas use what they add by its name. */
TA_API void ta_scene_list_add_asset(ta_scene_list *list, int scene, const ta_asset *asset);
TA_API void ta_scene_list_add_number(ta_scene_list *list, int scene, const char *name, double value);
TA_API void ta_scene_list_add_definition(ta_scene_list *list, int scene, const char *name,
                                         const char *formula);

typedef struct ta_glob {
    const char *name;    /* of an asset; NULL for sensors' folders */
    const char *pattern; /* as for a shell, perhaps with ":BAND"; or a plain path */
} ta_glob;

/**
 * Pairs each name's files in sorted order ("d9" before "d10"), and dates the scenes by their paths. Unequal
 * counts, mismatched dates and pairs that have slipped by a place are TA_ERR_MISMATCH. A name may come
 * several times. One with a single plain file serves every scene, if the other names or the list have any.
 * So do files that may have a time axis and are fewer or more than the others: their steps are paired by
 * time.
 */
TA_API void ta_scene_list_add_globs(ta_scene_list *list, const ta_glob *globs, int count);

/** Text in rows and columns, however it was stored. docs/composites.md says what the columns mean. */
typedef struct ta_scene_table {
    size_t size;
    /** Its path or URL, if any, from which relative paths start. One at a URL cannot name a local file. */
    const char *name;
    int row_count, column_count;
    const char *const *headings;
    /** Counts from 0. The text must last as long as the table. NULL is as "". */
    const char *(*cell)(int row, int column, void *user);
    void *user;
    /* The rest is optional. */
    /** For cells that aren't empty. By default numbers are as in C, and dates as 2019-12-31. */
    ta_status (*read_number)(int row, int column, void *user, double *out, ta_error *err);
    ta_status (*read_date)(int row, int column, void *user, ta_date *out, ta_error *err);
    const int *row_numbers; /* for messages: the header's, and then each row's */
    /**
     * The text of all the formulas to come. Headings then take its letter case, and the columns that it names
     * are the numbers. By default those are the columns that hold nothing else.
     */
    const char *formulas;
} ta_scene_table;

/** Adds a scene for each row. It borrows the table for the call. */
TA_API void ta_scene_list_add_table(ta_scene_list *list, const ta_scene_table *table);

/* Reading it. Positions count from 0, and give NULL past the end. The flow owns the results. */

TA_API int ta_scene_list_count(const ta_scene_list *list);
TA_API const ta_scene_entry *ta_scene_list_entry(const ta_scene_list *list, int scene);
TA_API const ta_asset *ta_scene_list_asset(const ta_scene_list *list, int scene, int position);
TA_API const ta_scene_number *ta_scene_list_number(const ta_scene_list *list, int scene, int position);
TA_API const ta_expr_definition *ta_scene_list_definition(const ta_scene_list *list, int scene, int position);

/*
 * A formula for each scene
 *
 * A listed scene whose files have a time axis, as netCDF, Zarr and GRIB may, becomes a scene for each step.
 * Its inputs are paired by time, and one with no axis or a single step serves all. Of such a file that all
 * scenes share, each takes the step of its own date. Declared assets stay whole.
 */

typedef struct ta_series_options {
    size_t size;
    const char *mask, *score;              /* as in ta_expr_options */
    const ta_expr_definition *definitions; /* they replace the scenes' own */
    int definition_count;
    ta_date first, last; /* only the scenes between these, both included; zero sets no limit */
    bool keep_order;     /* by default scenes go by date and time, if all have a date */
    const ta_input_options *inputs;
    const ta_scene_options *presets; /* a sensor and offset for all; its prefix is not used */
    const ta_grid_options *grid;     /* as for ta_layer_calc_scenes() */
    bool skip_unreadable;            /* go on without the scenes that cannot be opened */
    /** Told of each of those during the call, whether it is skipped or fails the flow. */
    void (*unreadable)(const char *scene, const char *why, void *user);
    void *user;
    /**
     * Only the scenes whose numbers, `date`, `year`, `month`, `day` and `doy` make this true: "cloud < 20".
     */
    const char *where;
    /**
     * Like the bounds of `grid`, it passes over the scenes that are listed as outside it. It cuts nothing.
     */
    const ta_grid *area;
    bool bands_as_scenes; /* bands whose names hold dates are steps too, and ":WORD" chooses among them */
    bool keep_grids;      /* it is for ta_series_zonal(), so no notice tells of a common CRS */
} ta_series_options;

typedef struct ta_series ta_series;

/**
 * Opens the scenes, and compiles `formula` for them: once for all whose inputs are alike. A mistake in a
 * formula is TA_ERR_ARGUMENT. Fails if no scene is left. Later changes to the list don't affect the result.
 * URLs are opened many at once. They and declared assets are opened only if a formula names them. Scenes with
 * declared assets need not line up: by default they meet in the CRS that most of them have.
 */
TA_API const ta_series *ta_scene_list_compile(const ta_scene_list *list, const char *formula,
                                              const ta_series_options *options);

/** The flow owns all of it. It may gain fields at its end. */
typedef struct ta_series_scene {
    int listed;   /* its number in the list, which the steps of one file share */
    ta_date date; /* in a pass, that of its earliest scene */
    const ta_inputs *inputs;
    const ta_expr *expr; /* over those, in their order */
    int merged;          /* its scene in ta_series_layer() */
    int by_day;          /* and in ta_series_by_day() */
    int second;          /* from midnight UTC, or -1 if it has no time of day */
} ta_series_scene;

TA_API int ta_series_count(const ta_series *series);
/** In the order of the layer's scenes; NULL past the end. */
TA_API const ta_series_scene *ta_series_at(const ta_series *series, int position);

/** The results as a layer, with a scene for each pass and for each scene that has none. */
TA_API ta_layer *ta_series_layer(const ta_series *series, ta_cell_type type);

/**
 * The same in float64, with one scene for each day: where a day's scenes overlap, the first valid cell
 * counts. Those with different times of day stay apart. Fails if a scene has no date.
 */
TA_API ta_layer *ta_series_by_day(const ta_series *series);

/**
 * ta_layer_zonal_polygons() of that or, unless all scenes have dates, of ta_series_layer(). But unless the
 * grid options ask for a grid, each day stays on that of its first scene, and days need not line up.
 */
TA_API const ta_zonal_table *ta_series_zonal(const ta_series *series, const ta_features *polygons,
                                             const ta_zonal_options *options);

/**
 * ta_layer_composite() of the results, which reach it in the cheapest type that gives the same cells. It
 * warns if an acquisition would count twice.
 */
TA_API ta_layer *ta_series_composite(const ta_series *series, const ta_reducer *reducers, int count,
                                     const ta_composite_options *options, ta_cell_type type,
                                     const ta_kernel_options *storing);
/**
 * The same for each period that has scenes, all on one grid. Each is dated by its first day, if it has one.
 */
TA_API const ta_periods *ta_series_composite_per(const ta_series *series, ta_period period,
                                                 const ta_reducer *reducers, int count,
                                                 const ta_composite_options *options, ta_cell_type type,
                                                 const ta_kernel_options *storing);

/*
 * Planning, for work in parts. It opens only the files that may have steps. A plan never changes, so any
 * thread may read it.
 */

typedef struct ta_scene_plan ta_scene_plan;

/**
 * The scenes that ta_scene_list_compile() would open, in order. Fails if there are none. With no `formula` it
 * has no grid, and cannot be compiled.
 */
TA_API const ta_scene_plan *ta_scene_list_plan(const ta_scene_list *list, const char *formula,
                                               const ta_series_options *options);

/** The flow owns it. It may gain fields at its end. */
typedef struct ta_planned_scene {
    int listed, merged; /* as in ta_series_scene */
    ta_date date;       /* likewise, but zero if only its files can tell */
} ta_planned_scene;

TA_API int ta_scene_plan_count(const ta_scene_plan *plan);
TA_API const ta_planned_scene *ta_scene_plan_at(const ta_scene_plan *plan, int position);
/** From the listed grids of the scenes' own assets. NULL, with no failure, if one that is needed has none. */
TA_API const ta_grid *ta_scene_plan_grid(const ta_scene_plan *plan);
/** The first position from `position` on whose scene may touch a window of that grid, or else the count. */
TA_API int ta_scene_plan_next(const ta_scene_plan *plan, ta_window window, int position);
/**
 * A series of only those scenes, whose grid is that window. `flow` is the list's or a scope of it, and gets
 * any failure, as when there are none.
 */
TA_API const ta_series *ta_scene_plan_compile(const ta_scene_plan *plan, ta_flow *flow, ta_window window);
/**
 * A row for each scene, which ta_scene_list_add_table() reads back to the same cells. Paths are absolute, and
 * URLs lose their secrets, with a warning. The flow owns it. Only for the thread that builds.
 */
TA_API const ta_scene_table *ta_scene_plan_table(const ta_scene_plan *plan);

TA_END_DECLS
#endif

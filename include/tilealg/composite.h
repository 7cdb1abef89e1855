/*
 * Layers of many scenes: their dates, and reducing them to one. The rules for building, errors, ownership and
 * threads are those of flow.h.
 */
#ifndef TILEALG_COMPOSITE_H
#define TILEALG_COMPOSITE_H

#include <tilealg/calc.h>
#include <tilealg/date.h>

TA_BEGIN_DECLS

/* Dates. They follow scenes through every step; a reduction has none. */

/** The same cells, with every scene on `date`. */
TA_API ta_layer *ta_layer_with_date(ta_layer *layer, ta_date date);
/** All zero if the scene has none. */
TA_API ta_date ta_layer_date(const ta_layer *layer, int scene);
/** The same cells and dates, with every scene at `seconds` from midnight UTC. Fails if one has no date. */
TA_API ta_layer *ta_layer_with_time(ta_layer *layer, double seconds);
/** Days since 1970-01-01, with the time of day as their fraction. NaN if the scene has no date. */
TA_API double ta_layer_days(const ta_layer *layer, int scene);

/** The listed scenes in that order. */
TA_API ta_layer *ta_layer_select_scenes(ta_layer *layer, const int *scenes, int count);
/** The scenes from `first` to `last`, both included; a zero date sets no limit. Fails if there are none. */
TA_API ta_layer *ta_layer_filter_dates(ta_layer *layer, ta_date first, ta_date last);

typedef enum ta_period {
    TA_PERIOD_DAY = 1,
    TA_PERIOD_MONTH = 2,
    TA_PERIOD_YEAR = 3,
    TA_PERIOD_DEKAD = 4,  /* from the 1st, 11th or 21st of a month */
    TA_PERIOD_WEEK = 5,   /* of ISO 8601: from Monday, and in the year of its Thursday */
    TA_PERIOD_SEASON = 6, /* three months from December, which goes with the next year, March and so on */
    TA_PERIOD_MONTH_OF_YEAR = 7 /* a month in all years together. Its start is given in 1970 */
} ta_period;

/** The first day of the period that holds `date`. No date if either is not valid. */
TA_API ta_date ta_period_start(ta_period period, ta_date date);
/** Its name: "2019-12-21" for a day or a dekad, "2019-W51", "2019-12", "2020-DJF", "2019", or "12". */
TA_API ta_name ta_period_name(ta_period period, ta_date date);

typedef struct ta_periods {
    int count;
    const ta_date *starts; /* in rising order; periods with no scene are left out */
    ta_layer *const *layers;
} ta_periods;

/** A layer of each period's scenes. The flow owns the result. Fails if a scene has no date. */
TA_API const ta_periods *ta_layer_group_by_period(ta_layer *layer, ta_period period);

/* A formula for each scene */

typedef struct ta_scene_formula {
    const ta_expr *expr;     /* all scenes' formulas give equally many bands */
    ta_layer *const *layers; /* as for ta_layer_calc(), each of one scene */
    ta_date date;            /* for `date`, `year`, `month`, `day` and `doy`; may be zero */
} ta_scene_formula;

/**
 * ta_layer_calc() of every scene, on one grid that covers their union by default, as a layer of as many
 * scenes. A scene ends where one of its inputs does, or with TA_EXTENT_UNION where all do. The bands have the
 * names of the first formula's. A tile reads only the scenes that touch it.
 */
TA_API ta_layer *ta_layer_calc_scenes(const ta_scene_formula *scenes, int count, const ta_grid_options *grid,
                                      ta_cell_type type);

/* Reductions */

/** All skip NoData, and give NoData where no value is valid. They compute in float64. */
typedef enum ta_reduction {
    TA_REDUCE_MIN = 1,
    TA_REDUCE_MAX,
    TA_REDUCE_MEAN,
    TA_REDUCE_SUM,
    TA_REDUCE_STDDEV, /* of the population: divided by n */
    TA_REDUCE_COUNT,  /* never NoData, unless 0 is the marker */
    TA_REDUCE_FIRST,  /* these two go by the layer's order of scenes */
    TA_REDUCE_LAST,
    /**
     * Days since 1970-01-01, and the earliest on a tie. Unless all scenes have dates, the scene's number
     * from 1.
     */
    TA_REDUCE_DATE_OF_MIN,
    TA_REDUCE_DATE_OF_MAX,
    /**
     * Best pixel. The last band is a score, and this gives all the others from the scene where it is highest,
     * the earliest on a tie. Where all the others are NoData, so is the score. Beside it, other reductions
     * are of the score alone.
     */
    TA_REDUCE_BEST,
    /** These hold all of a cell's values at once, where the others hold one scene at a time. */
    TA_REDUCE_MEDIAN,
    TA_REDUCE_PERCENTILE, /* interpolated linearly, as in numpy */
    TA_REDUCE_MODE,       /* the smallest value wins a tie */
    /**
     * Trends, which fail unless all scenes have dates. They go by ta_layer_days(), in years of 365.25 days,
     * and need two different moments. They skip infinities too. The first three are of the least-squares
     * line, and hold one scene at a time or a few.
     */
    TA_REDUCE_SLOPE,
    TA_REDUCE_INTERCEPT, /* the line's value on 1970-01-01 */
    TA_REDUCE_R2,        /* 0 where the values are all equal */
    TA_REDUCE_SEN,       /* the median of the slopes of all pairs */
    TA_REDUCE_PVALUE,    /* of Mann and Kendall's test: two-sided, corrected for ties, from three values on */
    /** These take a scene's bands as one point, where all are finite. They don't go with TA_REDUCE_BEST. */
    TA_REDUCE_MEDOID,   /* the scene with the least sum of distances to the others, the earliest on a tie */
    TA_REDUCE_GEOMEDIAN /* the point anywhere with that least sum */
} ta_reduction;

typedef struct ta_reducer {
    ta_reduction reduction;
    double percent; /* of a percentile, from 0 to 100 */
} ta_reducer;

/** Reads "min", "date_of_max", "best", "median", "p90" and so on, in any letter case. */
TA_CHECKED ta_status ta_reducer_parse(const char *name, ta_reducer *out, ta_error *err);
TA_API ta_name ta_reducer_name(ta_reducer reducer);

typedef struct ta_composite_options {
    size_t size;
    int min_count; /* with fewer valid values, all results but the count are NoData */
} ta_composite_options;

/**
 * One scene, with a band for each reducer and input band in that order, named as "median" or "red_median".
 * Counts and dates are never packed, and a type that cannot hold them is refused. Where the memory limit
 * cannot hold a tile of every scene, it works on fewer rows at a time.
 */
TA_API ta_layer *ta_layer_composite(ta_layer *layer, const ta_reducer *reducers, int count,
                                    const ta_composite_options *options, ta_cell_type type,
                                    const ta_kernel_options *storing);

/**
 * The type in which ta_layer_calc_scenes() should hand its results to such a composite: float64, or float32
 * where that is faster and gives the same cells. ta_series_composite() chooses for itself.
 */
TA_API ta_cell_type ta_composite_input_type(const ta_reducer *reducers, int count, ta_cell_type type,
                                            const ta_kernel_options *storing);

typedef enum ta_anomaly {
    TA_ANOMALY_DIFFERENCE, /* from the baseline's mean */
    TA_ANOMALY_Z           /* that over its standard deviation, of the population; NoData where this is 0 */
} ta_anomaly;

typedef struct ta_anomaly_options {
    size_t size;
    ta_anomaly kind;
    int first_year, last_year; /* of the baseline, both included; 0 sets no limit */
    ta_date first, last;       /* give only the periods from the one that holds `first` to that of `last` */
} ta_anomaly_options;

/**
 * Each period's departure from the same period of the baseline's years, which count once each where they are
 * valid. `composites` has one scene for each period, all alike, as ta_series_composite_per() gives them; make
 * them float64. Bands are named as "mean_z" or "mean_difference". The flow owns the result.
 */
TA_API const ta_periods *ta_periods_anomaly(const ta_periods *composites, ta_period period,
                                            const ta_anomaly_options *options, ta_cell_type type,
                                            const ta_kernel_options *storing);

/**
 * Borrows a tile for each of the layer's scenes, NULL where it has none, and puts one of the window's size in
 * `*out`, which the flow takes over, or leaves NULL.
 */
typedef ta_status ta_layer_reduce_stack_fn(ta_tile *const *tiles, int count, const ta_place *place,
                                           void *user, ta_tile **out, ta_error *err);

/** A reduction of your own that needs all scenes at once. Its windows shrink to fit the memory limit. */
TA_API ta_layer *ta_layer_reduce_stack(ta_layer *layer, ta_layer_reduce_stack_fn *fn, void *user,
                                       const ta_band_info *const *bands, int band_count);

TA_END_DECLS
#endif

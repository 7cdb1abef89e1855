/*
 * Each cell's values through time: on regular dates, smoothed, and as a season. The rules for building,
 * errors, ownership and threads are those of flow.h. All bands are treated alike and apart, in float64.
 * Infinities count as NoData. These steps take any layer of dated scenes, such as ta_series_layer() makes of
 * a compiled list of scenes, the ta_series of catalog.h.
 */
#ifndef TILEALG_TIME_SERIES_H
#define TILEALG_TIME_SERIES_H

#include <tilealg/composite.h>

TA_BEGIN_DECLS

#define TA_MAX_REGULAR_DATES 20000

/** How a date gets its value from the valid observations before and after it. It needs both. */
typedef enum ta_gap_filling {
    TA_GAPS_LINEAR = 0,
    TA_GAPS_NEAREST = 1, /* the earlier on a tie */
    TA_GAPS_PREVIOUS = 2
} ta_gap_filling;

typedef enum ta_smoothing {
    TA_SMOOTH_NONE = 0,
    /**
     * Savitzky-Golay, of each unbroken stretch of filled dates. Its ends come from the polynomial of its
     * first and last window, as in scipy. A stretch that is shorter than the window is NoData.
     */
    TA_SMOOTH_SAVGOL = 1,
    /**
     * The values that minimise the squared distances of the valid observations, at their true dates, from the
     * line through those values, plus `lambda` times their squared second differences. So gaps have weight 0.
     * It needs two valid days, and has values where linear filling has.
     */
    TA_SMOOTH_WHITTAKER = 2
} ta_smoothing;

typedef struct ta_regular_options {
    size_t size;
    int days, months; /* between dates: set one. A month that is too short gives its last day */
    ta_date first;    /* earlier scenes are left out; default: the first scene's */
    ta_gap_filling gaps;
    int max_gap; /* dates between two observations that are more days apart are NoData; default: no limit */
    ta_smoothing smoothing;
    int window, order; /* Savitzky-Golay: an odd count of dates from 3 to 365; below that, and at most 10 */
    double lambda;     /* Whittaker: from 1e-6 to 1e9 */
} ta_regular_options;

/**
 * A scene for each regular date, up to that of the last scene. Scenes may be in any order, and must all have
 * dates. A cell's valid values of one day count as one observation, their mean, at the mean time of that
 * day's scenes. A regular date has that time too or, if it has no scenes, the first day's. Dates before a
 * cell's first observation or after its last are NoData.
 *
 * As many dates as the memory limit allows are computed at once, so a sink or a reduction that takes all the
 * scenes reads each input once. Each ta_reader_read() of one scene costs about as much as all of them.
 */
TA_API ta_layer *ta_layer_regular_dates(ta_layer *layer, const ta_regular_options *options, ta_cell_type type,
                                        const ta_kernel_options *storing);

/**
 * One scene with all the bands of each scene in turn, as for one file. They are named by their dates, as
 * "2019-12-01" or "red_2019-12-01", or failing that by their scenes' numbers from 1.
 */
TA_API ta_layer *ta_layer_scenes_as_bands(ta_layer *layer);

typedef struct ta_phenology_options {
    size_t size;
    double threshold; /* the share of the amplitude at which a season starts and ends, below 1; default 0.5 */
} ta_phenology_options;

/**
 * The season round each cell's highest value, the earliest on a tie, on the line through dated scenes such as
 * those of ta_layer_regular_dates(). One scene, with six bands for each of the layer's:
 *
 * - start, end: where the line crosses lowest + threshold * amplitude, nearest before and after the peak.
 *   NoData if the line ends or meets NoData first.
 * - peak_date, peak_value. Dates are as from ta_layer_days(), and are never packed.
 * - amplitude: the highest value less the lowest.
 * - integral: the area between the line and 0 from start to end, in values times days.
 *
 * With fewer than three valid values, all are NoData.
 */
TA_API ta_layer *ta_layer_phenology(ta_layer *layer, const ta_phenology_options *options, ta_cell_type type,
                                    const ta_kernel_options *storing);

TA_END_DECLS
#endif

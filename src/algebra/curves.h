/* Curves through time, for a run of cells at once: filling gaps, smoothing, and finding the season. */
#ifndef TA_ALGEBRA_CURVES_H
#define TA_ALGEBRA_CURVES_H

#include "algebra/stack.h"

/* A run of values for each day. What is not finite is a gap. */
typedef struct {
    ta_run_values *values;
    const double *days; /* rising */
    int count;
} ta_curves;

typedef enum { TA_BRIDGE_LINEAR, TA_BRIDGE_NEAREST, TA_BRIDGE_PREVIOUS } ta_bridge;

typedef enum {
    TA_SEASON_START,
    TA_SEASON_END,
    TA_SEASON_PEAK_DATE,
    TA_SEASON_PEAK_VALUE,
    TA_SEASON_AMPLITUDE,
    TA_SEASON_INTEGRAL,
    TA_SEASON_MEASURES
} ta_season_measure;

/* time_series.h defines the results. Each `spare` has room for so many runs for each day of `out`. */
typedef struct {
    /* `spare`: 1. */
    void (*fill)(ta_curves seen, ta_bridge how, double max_gap, size_t length, ta_curves out,
                 ta_run_values *spare);
    /* `weights` are from ta_savgol_weights(). */
    void (*savgol)(ta_curves filled, const double *weights, int window, size_t length, ta_run_values *out);
    /* The days of `out` must span those of `seen`. `spare`: 2. */
    void (*whittaker)(ta_curves seen, double lambda, size_t length, ta_curves out, ta_run_values *spare);
    void (*season)(ta_curves seen, double threshold, size_t length, ta_run_values *measures);
} ta_curve_loops;

/* Those of the CPU path in use. */
const ta_curve_loops *ta_select_curve_loops(void);

enum { TA_MAX_SAVGOL_WINDOW = 365, TA_MAX_SAVGOL_ORDER = 10 };

/* `window` rows of as many weights. Row k gives the fitted polynomial's value at place k of the window. */
void ta_savgol_weights(int window, int order, double *weights);

#endif

/*
 * One solution of a fringe search, over one sub-band or all. Here a frequency is in channels from the middle,
 * a delay in turns for each channel, and a rate in turns for each integration at that middle.
 */
#ifndef TA_VLBI_SOLVER_H
#define TA_VLBI_SOLVER_H

#include <math.h>

#include "base/memory.h"
#include "radio/complex.h"
#include "radio/fft.h"
#include "radio/vlbi/spectra.h"

/* A line is a channel with this many times the median power. */
enum { TA_LINE_POWER = 16, TA_NOISE_CELLS = 1 << 15 };

typedef struct {
    ta_spectra *spectra;
    ta_fringe_options options;
    int64_t slots, intervals; /* integrations in an interval, and intervals in the file */
    int baselines;
    int bands, groups; /* sub-bands in a solution, and solutions for each baseline and interval */
    int cols, rows;    /* of a sub-band's padded plane */
    fftwf_plan along_rows, along_cols;
    ta_fringe_fn *receive;
    void *user;
} ta_fringe_plan;

typedef struct {
    double frequency, weight; /* its middle in Hz, and the sum of its integrations' weights */
    int edge;                 /* a channel that is left out, or -1 */
    double offset, scale;     /* its middle less the solution's, and over it */
    float complex *plane;
    double complex fine_turn; /* from one fine delay to the next */
} ta_solver_band;

typedef struct {
    const ta_fringe_plan *plan;
    const ta_task *task; /* may be NULL */
    ta_solver_band *bands;
    size_t band_count, band_channels, channels, count;
    float complex *values; /* [count][channel], weighted */
    double *weights;       /* of each channel; 0 if it is left out */
    double *times;         /* in integrations from the interval's first */
    double *time_weights;
    double middle, spread; /* the mean and deviation of those times; the latter is 0 if there is no rate */
    double span;           /* of all the channels */
    int fine;              /* delays that are tried within a cell of the planes */
    double complex *fine_sums;
    float *powers; /* room for taking medians */
    double noise, dropped_amplitude;
    int row;           /* of the highest cell, signed */
    double cell_power; /* its height, squared */
    double delay, rate;
    double complex *sums; /* for each channel, or each time and sub-band */
    ta_fringe found;
    ta_arena arena;
} ta_solver;

/* peak.c. Once the values are loaded, these set `delay` and `rate`: on the planes' grid, and then exactly. */
void ta_find_peak(ta_solver *self);
void ta_refine_peak(ta_solver *self);
/* Fills `fine_sums` for a cell of the planes, whose row and column are signed. Returns the highest's place.
 */
int ta_scan_cell(ta_solver *self, int row, int col);
double ta_fine_delay(const ta_solver *self, int col, int place);
/* The direct sum. The first fills `sums`, as refining also does, and the others read them. */
void ta_sum_each_channel(ta_solver *self, double rate);
double complex ta_sum_at_delay(const ta_solver *self, double delay);
double ta_refine_delay(const ta_solver *self, double guess);

/* bandwidth.c. Zeroes the channels that stand out at the peak's rate, and returns how many they were. */
int ta_drop_lines(ta_solver *self);
/* After refining: fills in the solution's amplitude, SNR, delay, phase and errors. It spoils the values. */
ta_status ta_measure_fringe(ta_solver *self, ta_error *err);

float ta_median_of(float *values, size_t count);

static inline double ta_power_of(double complex value)
{
    return creal(value) * creal(value) + cimag(value) * cimag(value);
}

static inline double complex ta_turned(double turns)
{
    return CMPLX(cos(2 * M_PI * turns), -sin(2 * M_PI * turns));
}

/* Without the care for infinities that makes C's own product slow. */
static inline double complex ta_times(double complex a, double complex b)
{
    return CMPLX(creal(a) * creal(b) - cimag(a) * cimag(b), creal(a) * cimag(b) + cimag(a) * creal(b));
}

#endif

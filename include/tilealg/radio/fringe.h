/* Finding the delay and rate that are left in cross-spectra. See recording.h for threads. */
#ifndef TILEALG_RADIO_FRINGE_H
#define TILEALG_RADIO_FRINGE_H

#include <tilealg/radio/correlate.h>

TA_BEGIN_DECLS

typedef struct ta_spectra ta_spectra;

/** Opens what ta_correlate() wrote, or a .cor file. Threads may share it. Closing accepts NULL. */
TA_CHECKED ta_status ta_spectra_open(const char *path, ta_spectra **out, ta_error *err);
TA_API void ta_spectra_close(ta_spectra *spectra);

#define TA_ALL_BANDS (-1)

/**
 * The highest peak of one baseline and sub-band in one interval. Delay and rate are positive when the second
 * station lags its model. Errors are one sigma. What the data cannot give, such as the rate from one
 * integration or the delay of a tone, is NaN. It may gain fields at its end.
 */
typedef struct ta_fringe {
    uint64_t id;             /* for ta_fringe_draw() */
    const char *stations[2]; /* the spectra own them */
    int band;                /* from 0, or TA_ALL_BANDS */
    double frequency;        /* of the sub-band's middle, or the mean of all, in Hz */
    double time;             /* the middle of the data, in seconds from the file's epoch */
    double duration;         /* seconds of data, by weight */
    double delay, delay_error;
    double rate, rate_error; /* of the fringe, in Hz; over `frequency` it is that of the delay */
    double amplitude;        /* the correlation coefficient */
    double phase;            /* radians, at `frequency` and `time` */
    double snr;
    int lines; /* channels that were left out */
    bool detected;
    /* Of a fit across sub-bands. */
    double ambiguity;  /* seconds between the delays that give the sub-bands the same phases; else NaN */
    bool out_of_phase; /* they lie on no one slope of phase, so the solution may be wrong */
} ta_fringe;

typedef struct ta_fringe_options {
    size_t size;
    double interval; /* seconds for each solution, rounded to whole integrations; default: the whole file */
    double min_snr;  /* for a detection; default 7 */
    bool keep_lines; /* as for a maser. Default: channels that stand far out, such as tones, are left out */
    /** One solution for all sub-bands, added coherently. */
    bool multi_band __attribute__((aligned(8)));
} ta_fringe_options;

/** Borrows `fringe` for the call. */
typedef ta_status ta_fringe_fn(const ta_fringe *fringe, void *user, ta_error *err);

/** Passes the solutions to `receive` on this thread, in order of interval, sub-band and baseline. */
TA_CHECKED ta_status ta_fringe_search(ta_flow *flow, ta_spectra *spectra, const ta_fringe_options *options,
                                      ta_fringe_fn *receive, void *user, ta_error *err);

#define TA_FRINGE_PLANE_SIDE 384

/** SNR over delay and fringe rate. The ranges are those of the outer edges. */
typedef struct ta_fringe_plane {
    double delays[2], rates[2];
    float snr[TA_FRINGE_PLANE_SIDE][TA_FRINGE_PLANE_SIDE]; /* [rate][delay], both ascending */
} ta_fringe_plane;

/** Fills in all that a search with these options covered for one solution, and a close view of its peak. */
TA_CHECKED ta_status ta_fringe_draw(ta_spectra *spectra, const ta_fringe_options *options, uint64_t id,
                                    ta_fringe_plane *whole, ta_fringe_plane *close_view, ta_error *err);

TA_END_DECLS
#endif

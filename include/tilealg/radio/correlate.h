/* An FX correlator: stations' recordings to a FITS table of spectra. See recording.h for threads. */
#ifndef TILEALG_RADIO_CORRELATE_H
#define TILEALG_RADIO_CORRELATE_H

#include <tilealg/radio/geometry.h>

TA_BEGIN_DECLS

#define TA_MAX_STATIONS 256
#define TA_MAX_STATION_NAME 16
#define TA_MAX_CHANNELS (1 << 20)
#define TA_MAX_DELAY_TERMS 12

/**
 * The wavefront that passes the geocentre at time t reaches the station, by its clock, at t + delay(t).
 * The delay is in seconds, in ascending powers of the seconds since `start`.
 */
typedef struct ta_delay {
    ta_instant start; /* with a `second` of 0, `offset` counts from the correlation's epoch */
    /** 0: until the station's next one. With a `start` of all zeros too, the first has no beginning. */
    double duration;
    double terms[TA_MAX_DELAY_TERMS];
} ta_delay;

typedef struct ta_sub_band {
    double sky_frequency; /* of baseband zero, in Hz */
    bool lower_sideband;
} ta_sub_band;

typedef struct ta_station {
    size_t size;
    const char *name; /* letters, digits and underscores */
    const ta_recording *recording;
    const ta_delay *delays; /* in order of time; default: no delay */
    int delay_count;
    const int *bands; /* the recording's sub-band, from 0, for each of the correlation's; default: all */
    const double *position; /* x, y and z in the ITRF, in metres; required with a geometry */
} ta_station;

typedef struct ta_correlation_options {
    size_t size;
    const ta_sub_band *bands; /* required */
    int band_count;
    int channels;       /* in each sub-band; default 128 */
    double integration; /* seconds, rounded to whole transforms; default 1 */
    ta_instant epoch;   /* default: the latest of the recordings' starts */
    double skip;        /* seconds to leave out, from where stations first overlap */
    double duration;    /* default: as long as they do */
    bool one_sided;     /* complex samples span 0 to the sample rate, not half of it each side of 0 */
    bool keep_existing;
    const char *command; /* kept in the header */
    /** Optional. Each station's geometric delay is added to its `delays`, which are then its clock. */
    const ta_geometry *geometry;
    const char *uvfits; /* the path of a second file, for imaging; it needs a geometry */
} ta_correlation_options;

/** It may gain fields at its end. */
typedef struct ta_correlation {
    ta_instant epoch;
    double start, duration; /* geocentric seconds, from the epoch */
    double integration;
    uint64_t integrations; /* written: one in which no station has data is not */
    /** For each station. Missing, duplicate and filled frames count only within the time correlated. */
    ta_frame_faults *faults;
} ta_correlation;

/**
 * Correlates every pair of stations, and each with itself. The file appears only when it is complete, and has
 * the same bytes at any thread count. `out` may be NULL; otherwise free `*out` with ta_correlation_free().
 */
TA_CHECKED ta_status ta_correlate(ta_flow *flow, const ta_station *const *stations, int count,
                                  const ta_correlation_options *options, const char *path,
                                  ta_correlation **out, ta_error *err);
/** Accepts NULL. */
TA_API void ta_correlation_free(ta_correlation *correlation);

TA_END_DECLS
#endif

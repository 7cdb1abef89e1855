/* Recordings of a noise source with a known delay, for trying the correlator. See recording.h for threads. */
#ifndef TILEALG_RADIO_SIMULATE_H
#define TILEALG_RADIO_SIMULATE_H

#include <tilealg/radio/correlate.h>

TA_BEGIN_DECLS

typedef struct ta_simulation_options {
    size_t size;
    /* What the stations of one observation share. */
    double sample_rate;       /* required: a multiple of 8000 */
    const ta_sub_band *bands; /* required: each becomes a thread */
    int band_count;
    bool is_complex;
    int64_t start;      /* Unix time, from 2017-01-01; default 2024-01-01 */
    double duration;    /* seconds, rounded up to whole frames; default 1 */
    double correlation; /* the source's share of the power, from 0 to 1 */
    uint64_t seed;
    /* The station's own. */
    int station;                      /* from 0 to 255; each has other noise */
    int bits;                         /* 1, 2, 4 or 8; default 2 */
    double delay[TA_MAX_DELAY_TERMS]; /* as in ta_delay, from `start`; its rate may reach 2e-5 */
    bool keep_existing;
    /* Optional, both or neither, as for ta_correlate(). With them `duration` may reach 1000. */
    const ta_geometry *geometry;
    const double *position;
} ta_simulation_options;

/** Writes one station's VDIF file, with the sample rate in its headers. It appears only when complete. */
TA_CHECKED ta_status ta_recording_simulate(ta_flow *flow, const ta_simulation_options *options,
                                           const char *path, ta_error *err);

TA_END_DECLS
#endif

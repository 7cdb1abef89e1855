/*
 * Baseband recordings in VDIF or Mark5B. Link with libtilealg-radio.
 *
 * Here and in the other VLBI headers, a function that takes a flow runs it before it returns, with the flow's
 * threads, memory limit, progress and cancellation. An open recording never changes, and threads may share
 * it.
 */
#ifndef TILEALG_RADIO_RECORDING_H
#define TILEALG_RADIO_RECORDING_H

#include <tilealg/date.h>
#include <tilealg/flow.h>

TA_BEGIN_DECLS

#define TA_MAX_FRAME_BYTES (1 << 20)
#define TA_MAX_SUB_BANDS 65536

/** UTC: a Unix time, and seconds after it. */
typedef struct ta_instant {
    int64_t second;
    double offset;
} ta_instant;

/** "2014-06-16T05:56:07.000125000" */
TA_API ta_name ta_instant_text(ta_instant instant);

typedef struct ta_recording ta_recording;

/** What the headers don't say. A value that they contradict is refused with TA_ERR_MISMATCH. */
typedef struct ta_recording_options {
    size_t size;
    double sample_rate; /* samples a second in each sub-band; a complex sample counts once */
    int channels;       /* for Mark5B; VDIF ignores it and the rest */
    int bits;           /* default 2 */
    ta_date near;       /* within 500 days of the recording, whose headers have only MJD mod 1000 */
} ta_recording_options;

/** It may gain fields at its end. */
typedef struct ta_recording_info {
    const char *path;
    const char *format; /* "VDIF", "legacy VDIF" or "Mark5B" */
    int station_id;     /* VDIF's 16 bits */
    int frame_bytes, bits;
    bool is_complex;
    int channels; /* in each thread; 0 for Mark5B if not given */
    int threads;
    const int *thread_ids; /* ascending. Sub-band b is channel b % channels of thread b / channels */
    int bands;             /* threads x channels */
    int samples_per_frame; /* of each sub-band */
    double sample_rate;    /* 0 if unknown */
    double likely_rate;    /* what the frame numbers suggest, where a second ends in the file; else 0 */
    bool dated;            /* false for Mark5B without `near`: `start` is off by thousands of days */
    ta_instant start;      /* where the frame rate is unknown, these two are whole seconds */
    double duration;
    uint64_t frames; /* all that are whole, good or bad */
} ta_recording_info;

/** Frames that get zero weight, and other damage. */
typedef struct ta_frame_faults {
    uint64_t missing;    /* times of a thread for which there is no frame in place */
    uint64_t duplicate;  /* the first copy is used */
    uint64_t invalid;    /* marked so, filled with the fill word, or with an impossible header */
    uint64_t late;       /* more than two seconds from the frames round them in the file */
    uint64_t reordered;  /* out of order by less: these are put in their place, and used */
    uint64_t junk_bytes; /* between frames, or in frames that are cut short */
} ta_frame_faults;

/**
 * Goes through the frame headers once, for a small index by which each later task reads only its slice.
 * Close `*out` with ta_recording_close(), which accepts NULL.
 */
TA_CHECKED ta_status ta_recording_open(ta_flow *flow, const char *path, const ta_recording_options *options,
                                       ta_recording **out, ta_error *err);
TA_API void ta_recording_close(ta_recording *recording);

/** The recording owns it. */
TA_API const ta_recording_info *ta_recording_get_info(const ta_recording *recording);

/**
 * Decodes `count` samples of a sub-band, from sample `first` after the start; a complex sample is two floats.
 * Levels are ±1 for one bit, ±1 and ±3.3359 for two, and ±0.5, ±1.5 ... for more. Where there is no good
 * frame they are 0.
 */
TA_CHECKED ta_status ta_recording_read(const ta_recording *recording, int band, int64_t first, size_t count,
                                       float *out, ta_error *err);

/** Of one sub-band's good frames. Real and imaginary parts count alike. */
typedef struct ta_band_levels {
    uint64_t count;
    double mean, rms;
    uint64_t quarters[4]; /* values in each quarter of the range, from the lowest: for two bits, each level */
} ta_band_levels;

/** A time in which no thread has a good frame. */
typedef struct ta_gap {
    int64_t first_frame, frames; /* from the recording's start */
} ta_gap;

#define TA_GAPS_LISTED 16

/** It may gain fields at its end. */
typedef struct ta_inspection {
    ta_frame_faults faults;
    ta_band_levels *levels; /* for each sub-band */
    uint64_t gap_count;
    ta_gap gaps[TA_GAPS_LISTED]; /* the first ones */
} ta_inspection;

/** Reads the whole recording. Free `*out` with ta_inspection_free(), which accepts NULL. */
TA_CHECKED ta_status ta_recording_inspect(ta_flow *flow, const ta_recording *recording, ta_inspection **out,
                                          ta_error *err);
TA_API void ta_inspection_free(ta_inspection *inspection);

TA_END_DECLS
#endif

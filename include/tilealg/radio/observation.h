/*
 * Visibilities in files: UVFITS, and Measurement Sets if the library was built with casacore.
 *
 * They are read as Stokes I: the I product, or else the mean of the two parallel hands, with the weight
 * 4 / (1/g1 + 1/g2). Autocorrelations are left out, and so is whatever is flagged or not finite in either
 * hand. An observation keeps one file open at a time. Use it with one flow at a time.
 */
#ifndef TILEALG_RADIO_OBSERVATION_H
#define TILEALG_RADIO_OBSERVATION_H

#include <tilealg/status.h>

TA_BEGIN_DECLS

#define TA_MAX_WINDOW_CHANNELS (1 << 20)
#define TA_MAX_FIELDS 65536 /* and as many spectral windows */

typedef struct ta_observation ta_observation;

typedef struct ta_observation_options {
    size_t size;
    bool ignore_flags; /* uses flagged data too, with the absolute values of the weights */
    /** Takes one hand as Stokes I where the other is missing or flagged. Right for unpolarised sources. */
    bool one_hand;
    const char *column; /* of a Measurement Set. Default: CORRECTED_DATA if it has that, or else DATA */
    ta_notice_fn *notice;
    void *user;
    ta_notice_fn *warning; /* as in ta_flow_options */
} ta_observation_options;

/** Reads the files' headers, and finds which rows hold what. Copies its arguments. */
TA_CHECKED ta_status ta_observation_open(const char *const *paths, int count,
                                         const ta_observation_options *options, ta_observation **out,
                                         ta_error *err);
/** Accepts NULL. */
TA_API void ta_observation_close(ta_observation *observation);

typedef enum ta_sky_frame {
    TA_FRAME_J2000 = 0,
    TA_FRAME_ICRS = 1,
    TA_FRAME_B1950 = 2,
    TA_FRAME_OTHER = 3 /* which cannot be imaged */
} ta_sky_frame;

/** A phase centre. Fields of one frame within 2 microarcseconds are one, in whichever files they are. */
typedef struct ta_sky_field {
    char name[72];
    double ra, dec; /* radians */
    ta_sky_frame frame;
} ta_sky_field;

/** Windows with the same frequencies are one. In UVFITS each IF is a window. */
typedef struct ta_spectral_window {
    int channels;
    const double *frequencies; /* Hz */
    double channel_width;
} ta_spectral_window;

/** From 0, in the order of the files and their tables; NULL past the last. The observation owns them. */
TA_API const ta_sky_field *ta_observation_field(const ta_observation *observation, int field);
TA_API const ta_spectral_window *ta_observation_window(const ta_observation *observation, int window);
/** The rows of a field in a window, flagged ones too. -1 stands for all fields or all windows. */
TA_API uint64_t ta_observation_rows(const ta_observation *observation, int field, int window);

TA_END_DECLS
#endif

/* Files of cross-spectra. A series is one baseline in one sub-band; a step is one integration of the file. */
#ifndef TA_VLBI_SPECTRA_H
#define TA_VLBI_SPECTRA_H

#include <pthread.h>
#include <stdio.h>

#include <tilealg/radio/fringe.h>

#include "radio/complex.h"
#include "radio/fits.h"

struct ta_spectra {
    pthread_mutex_t lock; /* for reading */
    fitsfile *table;      /* this, or the next */
    FILE *cor;
    uint64_t stamp; /* of the file when it was opened */
    int columns[8];
    int channels, station_count, band_count;
    int64_t steps;
    double integration, channel_width;
    double first_time, last_time;
    double cor_frequency;
    int64_t cor_epoch;
    char names[TA_MAX_STATIONS][TA_MAX_STATION_NAME + 1];
    char path[];
};

typedef struct {
    int stations[2], band;
} ta_spectral_series;

typedef struct {
    double time, frequency; /* the middle of the integration, and the lowest channel */
    double weight;          /* 0 if a value is not finite, or all are zero */
    int edge;               /* the channel that is centred on the band's end, or -1 */
} ta_spectrum;

/* With `values` NULL, only the time is read. */
ta_status ta_read_spectrum(ta_spectra *spectra, ta_spectral_series series, int64_t step, ta_spectrum *out,
                           float complex *values, ta_error *err);

#endif

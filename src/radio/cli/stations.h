/* What the VLBI subcommands share: stations, sub-bands, times and delays as users write them. */
#ifndef RADIO_STATIONS_H
#define RADIO_STATIONS_H

#include <tilealg/radio/correlate.h>

#include "cmdkit/job.h"

/* --sample-rate, and what Mark5B's headers lack. */
extern const kit_group radio_recording_options;
/* --sky-frequency, --sideband, --band-step and --delay. */
extern const kit_group radio_sky_options;

typedef struct {
    int count;
    const char **names, **paths;
} radio_stations;

/* The operands, as NAME=FILE. */
radio_stations radio_read_stations(kit_job *job);
/* The job owns it. NULL on failure. `name` may be NULL. */
const ta_recording *radio_open(kit_job *job, const char *name, const char *path);
/* Refuses an option for a station that isn't there. */
void radio_check_names(kit_job *job, const kit_group *group, radio_stations stations);

/* With `*count` at 0, the options decide how many there are. */
const ta_sub_band *radio_read_bands(kit_job *job, int *count);
/* False if --delay gives none for the station. `terms` has room for TA_MAX_DELAY_TERMS. */
bool radio_read_delay(kit_job *job, const char *name, double *terms);

/* 2024-01-01T00:00:00.5, with a space for the T, a date alone, or 2024y001d00h00m00s. */
bool radio_parse_instant(const char *text, ta_instant *out);
/* Zero if `text` is NULL. */
ta_instant radio_instant(kit_job *job, const kit_option *option, const char *text);
/* A number above 0; `otherwise` if it was not given. */
double radio_positive(kit_job *job, const kit_option *option, double otherwise);

/* "2 missing, 1 late", or NULL if there are none. */
const char *radio_faults_text(kit_job *job, const ta_frame_faults *faults);

#endif

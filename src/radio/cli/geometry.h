/* The options that place the stations and the source. */
#ifndef RADIO_GEOMETRY_H
#define RADIO_GEOMETRY_H

#include "radio/cli/stations.h"

/* --positions, --source, --source-name and --earth-orientation. */
extern const kit_group radio_geometry_options;

typedef struct {
    const ta_geometry *geometry; /* NULL if none was given */
    const double **positions;    /* one for each station, NULL likewise */
    bool lacks_orientation;
} radio_array;

/* The job owns what it points to. */
radio_array radio_read_array(kit_job *job, radio_stations stations);
/* Warns of stations that cannot see the source then. */
void radio_check_horizons(kit_job *job, radio_array array, radio_stations stations, ta_instant time);

#endif

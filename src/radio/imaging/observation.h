/* An observation as chunks: the rows of one field and window within a stretch of one file. */
#ifndef TA_RADIO_IMAGING_OBSERVATION_H
#define TA_RADIO_IMAGING_OBSERVATION_H

#include <pthread.h>

#include "radio/imaging/batch.h"
#include "radio/imaging/reader.h"

enum { TA_CHUNK_POINTS = 1 << 15 }; /* at most, unless one row has more */

typedef struct {
    int file, band, field_id; /* the last two as the file has them */
    int field, window, channels;
    uint64_t first;
    uint32_t span, rows;
} ta_vis_chunk;

typedef struct {
    uint64_t flagged, one_hand, not_finite, autocorrelations;
} ta_dropped;

struct ta_observation {
    ta_arena arena;
    ta_observation_options options;
    const char **paths;
    uint64_t *stamps; /* of the files when first opened; 0 for a folder, which casacore itself writes to */
    ta_sky_field *fields;
    ta_spectral_window *windows;
    ta_vis_chunk *chunks; /* by number of channels, and then as in the files */
    size_t field_count, window_count, chunk_count;
    size_t field_room, window_room, chunk_room;

    pthread_mutex_t lock; /* on the reader */
    ta_vis_reader reader;
    int open_file;
};

/* Where a chunk's Stokes I goes. What is dropped gets a weight of 0, and is added to the counts. */
typedef struct {
    bool single;
    double *uvw;
    void *values, *weights;
    ta_dropped *dropped;
    ta_provenance *provenance; /* may be NULL. Start it at zero */
} ta_vis_chunk_output;

/* Safe from any thread. */
ta_status ta_observation_read(ta_observation *observation, const ta_vis_chunk *chunk, ta_vis_chunk_output out,
                              ta_error *err);

#endif

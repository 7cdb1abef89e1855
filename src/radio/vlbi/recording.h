/* An open recording, and how its frames are found and decoded. */
#ifndef TA_VLBI_RECORDING_H
#define TA_VLBI_RECORDING_H

#include "radio/vlbi/header.h"

#define TA_HIGH_LEVEL 3.3359F /* of two-bit samples */

/* A stretch of the file. Its times are stamps at first, and frames from the start once the rate is known. */
typedef struct {
    uint64_t begin, end; /* where its frames start */
    int64_t first, last;
} ta_stretch;

struct ta_recording {
    ta_recording_info info;
    ta_framing framing;
    int fd;
    uint64_t file_bytes, stamp;
    size_t payload_bytes;
    int64_t frame_rate;   /* for each thread; if unknown, 0 until the headers are read, then a stand-in */
    int64_t first_number; /* of the first frame, within info.start.second */
    int64_t frame_times;  /* from the first frame to the last */
    int thread_ids[TA_THREAD_IDS];
    int thread_positions[TA_THREAD_IDS]; /* -1 for one that isn't there */
    ta_stretch *stretches;               /* by `first` */
    size_t stretch_count, stretch_capacity;
    int64_t longest_stretch;
    ta_frame_faults faults; /* those that the headers alone show */
    char path[];
};

/* walk.c */

ta_status ta_read_bytes(const ta_recording *recording, uint64_t offset, void *bytes, size_t count,
                        ta_error *err);

typedef enum { TA_FRAME_PLACED, TA_FRAME_UNTIMED, TA_FRAME_LATE, TA_FRAME_PAST_RATE } ta_placing;

typedef ta_status ta_frame_fn(uint64_t offset, const ta_frame_header *header, ta_placing placing, void *user,
                              ta_error *err);
/* Visits the whole frames that start from `begin` to below `end`. Where a walk starts changes nothing. */
ta_status ta_walk_frames(const ta_recording *recording, uint64_t begin, uint64_t end, ta_frame_fn *visit,
                         void *user, ta_error *err);

typedef struct {
    int64_t time; /* frames from the start */
    uint64_t offset;
    int thread; /* its position */
    bool invalid;
    int copies; /* others of this time and thread */
} ta_frame;

typedef struct {
    ta_frame *items;
    size_t count, capacity;
} ta_frames;

/* One for each time from `first` to below `end`, and thread, that has any, in that order. Free the items. */
ta_status ta_find_frames(const ta_recording *recording, int64_t first, int64_t end, ta_frames *out,
                         ta_error *err);
/* Reads the samples of a frame that is valid so far, and marks it invalid if they hold the fill word. */
ta_status ta_read_payload(const ta_recording *recording, ta_frame *frame, uint8_t *payload, ta_error *err);

/* samples.c */

/* Frames in a row. Start it at zero, load it as often as you like, and free `payloads`. */
typedef struct {
    int64_t first, count;
    size_t capacity;
    uint8_t *payloads; /* [thread][time][byte], zero where not good; 8 more bytes may be read */
    uint8_t *good;     /* [thread][time] */
    bool all_good, any_good;
} ta_slice;

/* Loads the frames that hold samples `first` to below `end`. Counts faults of those that start below `owned`
 * and not below `first`. */
ta_status ta_load_slice(const ta_recording *recording, int64_t first, int64_t end, int64_t owned,
                        ta_slice *slice, ta_frame_faults *faults, ta_error *err);

/* Picks one sub-band out of its thread's bytes. A value is a real sample, or half of a complex one. */
typedef struct {
    int thread;
    int first_bit;        /* of its first value */
    size_t stride;        /* between the groups of bytes that hold its values */
    int group_bytes;      /* 2 for complex samples of 8 bits, else 1 */
    int byte_values;      /* its values in each of those bytes */
    float table[256 * 8]; /* those values, for each byte */
} ta_band_unpacker;

enum { TA_UNPACK_SLACK = 16 };

void ta_band_unpacker_init(ta_band_unpacker *unpacker, const ta_recording *recording, int band);
/* Returns where value `first` is in `out`, which needs room for `count` and TA_UNPACK_SLACK. */
float *ta_unpack(const ta_band_unpacker *unpacker, const uint8_t *bytes, size_t first, size_t count,
                 float *out);

/* Sets `mask` to whether each of `count` samples from `first` is in a good frame, and returns how many are.
 */
size_t ta_mask_samples(const ta_recording *recording, const ta_slice *slice, int thread, int64_t first,
                       size_t count, uint8_t *mask);

static inline int64_t ta_floor_div(int64_t value, int64_t step)
{
    return value / step - (value % step < 0);
}

static inline void ta_add_faults(ta_frame_faults *sum, const ta_frame_faults *more)
{
    sum->missing += more->missing;
    sum->duplicate += more->duplicate;
    sum->invalid += more->invalid;
    sum->late += more->late;
    sum->reordered += more->reordered;
}

/* Runs `source` into `sink`. Both get `user`. */
static inline ta_status ta_run_source(ta_flow *flow, ta_source source, ta_sink sink, void *user,
                                      ta_error *err)
{
    source.size = sizeof source;
    sink.size = sizeof sink;
    ta_write(ta_read(flow, &source, user), &sink, user);
    return ta_flow_run(flow, err);
}

#endif

/* The frame headers of VDIF and Mark5B. */
#ifndef TA_VLBI_HEADER_H
#define TA_VLBI_HEADER_H

#include <endian.h>
#include <string.h>

#include <tilealg/radio/recording.h>

#include "base/error.h"

enum { TA_HEADER_BYTES = 16, TA_THREAD_IDS = 1024, TA_DAY = 86400, TA_MARK5B_CYCLE = 1000 * TA_DAY };

/* What all frames of a file share. */
typedef struct {
    bool mark5b, is_complex;
    int frame_bytes, header_bytes, bits, channels;
    double sample_rate;  /* 0 if the headers have none */
    int64_t near;        /* Mark5B: the Unix time that settles the thousands of days */
    uint32_t words[4];   /* of the first frame */
    int marker_position; /* the word that is the same in every header */
} ta_framing;

typedef struct {
    int64_t second; /* Unix time */
    int number, thread;
    int ticks;    /* Mark5B: the time within the second, in 0.1 ms; 0 if there is none */
    bool invalid; /* its samples are bad */
    bool timed;   /* its time and thread can be believed */
} ta_frame_header;

static inline uint32_t ta_word_at(const uint8_t *bytes, size_t position)
{
    uint32_t word;
    memcpy(&word, bytes + 4 * position, sizeof word);
    return le32toh(word);
}

/* Looks for frames in the first `size` bytes of a file. `last_try` accepts an invalid or a lone frame. */
bool ta_detect_framing(const uint8_t *bytes, size_t size, bool last_try, ta_framing *out);

/* False unless these TA_HEADER_BYTES start a frame of the file's kind. */
bool ta_parse_header(const ta_framing *framing, const uint8_t *bytes, ta_frame_header *out);

/* The time nearest to `near` that is a whole number of Mark5B's cycles from `second`. */
int64_t ta_nearest_cycle(int64_t second, int64_t near);

#endif

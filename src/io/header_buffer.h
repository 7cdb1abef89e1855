/*
 * Turns the many small reads that parse a header into a few large ones. It holds the start of the file, which
 * grows, and a few ranges from further on. For one thread.
 */
#ifndef TA_IO_HEADER_BUFFER_H
#define TA_IO_HEADER_BUFFER_H

#include "base/medium.h"

enum { TA_HEADER_RANGES = 4 };

typedef struct {
    ta_span span;
    unsigned char *bytes;
    size_t capacity;
} ta_held_range;

typedef struct {
    ta_medium medium; /* read through this */
    const ta_medium *source;
    ta_held_range start, further[TA_HEADER_RANGES];
    int oldest; /* of `further` */
} ta_header_buffer;

/* It must not move until it is released. */
void ta_header_buffer_init(ta_header_buffer *buffer, const ta_medium *source);
/* Accepts a zeroed one. */
void ta_header_buffer_release(ta_header_buffer *buffer);

#endif

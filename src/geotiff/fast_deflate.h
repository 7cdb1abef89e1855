/* The default codec: zlib streams from ISA-L, whose bytes depend on the input alone. */
#ifndef TA_GEOTIFF_FAST_DEFLATE_H
#define TA_GEOTIFF_FAST_DEFLATE_H

#include <stddef.h>

/* The size of `work`, which is the caller's, aligned as by malloc(), and for one thread at a time. */
size_t ta_fast_deflate_work_bytes(void);

/* Gives the stream's size, or 0 if it needs more than `room`. `size` and `room` are below 4 GB. */
size_t ta_fast_deflate(void *work, const void *in, size_t size, void *out, size_t room);

#endif

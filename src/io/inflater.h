/*
 * Reads any range of a deflate stream, on any threads at once. It keeps the decoder's state at even steps
 * through the stream, and where the last reads ended, and goes on from the nearest.
 */
#ifndef TA_IO_INFLATER_H
#define TA_IO_INFLATER_H

#include <stdatomic.h>

#include "base/medium.h"

typedef struct ta_inflater ta_inflater;

/*
 * The stream starts at `offset` of `source`, and inflates to `size` bytes. `allowance` is the memory that all
 * who share it may still take; past it each keeps only three states. Both must outlast it. NULL if out of
 * memory.
 */
ta_inflater *ta_inflater_new(const ta_medium *source, uint64_t offset, uint64_t size,
                             _Atomic int64_t *allowance, ta_error *err);
/* Accepts NULL. */
void ta_inflater_free(ta_inflater *inflater);

/* Of a range within its size. */
ta_status ta_inflater_read(ta_inflater *inflater, uint64_t offset, void *buffer, size_t count, ta_error *err);

#endif

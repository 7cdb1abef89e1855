/* One pass of libarchive over an archive's entries, for one thread. Without that part of the build it fails.
 */
#ifndef TA_IO_UNPACKER_H
#define TA_IO_UNPACKER_H

#include "io/archive.h"

typedef struct ta_unpacker ta_unpacker;

/* Start `*out` at NULL, and free it whatever happens. */
ta_status ta_unpacker_new(const ta_medium *bytes, bool is_zip, ta_unpacker **out, ta_error *err);
void ta_unpacker_free(ta_unpacker *unpacker);

/* The name lasts until the next call, and is NULL for what is no file. At the end, `offset` is where that is.
 */
ta_status ta_unpacker_next(ta_unpacker *unpacker, ta_member *out, bool *is_end, ta_error *err);
/* Reads the data of the last entry, which must have this size and its checksum. */
ta_status ta_unpacker_check(ta_unpacker *unpacker, uint64_t size, ta_error *err);

#endif

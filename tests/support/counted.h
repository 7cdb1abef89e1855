/* A file that is read through a function, which counts what is asked of it. */
#ifndef TA_TESTS_COUNTED_H
#define TA_TESTS_COUNTED_H

#include <string.h>

#include "support/files.h"

typedef struct {
    contents file;
    atomic_size_t reads, bytes;
} counted_file;

static inline ta_status read_counted(uint64_t offset, void *buffer, size_t count, void *user, ta_error *err)
{
    counted_file *counted = user;
    if (offset + count > counted->file.size)
        return ta_fail(err, TA_ERR_CALLBACK, "a read passes the end");
    memcpy(buffer, counted->file.bytes + offset, count);
    counted->reads++;
    counted->bytes += count;
    return TA_OK;
}

static inline ta_layer *open_counted(ta_flow *flow, counted_file *counted)
{
    return ta_raster_open(
        flow, "counted",
        TA_OPTIONS(ta_raster_options, .length = counted->file.size, .read = read_counted, .user = counted));
}

#endif

/* Bytes that are read and written by position: a file, memory or a caller's function. */
#ifndef TA_BASE_MEDIUM_H
#define TA_BASE_MEDIUM_H

#include "base/error.h"

/* Returns if one of the flow's allocators gave NULL. It has failed the flow, whose message comes first. */
#define TA_KEPT(pointer, err)                                    \
    do {                                                         \
        if (!(pointer))                                          \
            return TA_FAIL(err, TA_ERR_MEMORY, "out of memory"); \
    } while (0)

/* Both functions move all `count` bytes or fail. `err` is never NULL. */
typedef struct {
    ta_status (*read)(uint64_t offset, void *buffer, size_t count, void *object, ta_error *err);
    ta_status (*write)(uint64_t offset, const void *buffer, size_t count, void *object, ta_error *err);
    void *object;
    uint64_t size;
} ta_medium;

/* A range of a medium. */
typedef struct {
    uint64_t offset, size;
} ta_span;

/* Fails for a range that passes the end. */
ta_status ta_medium_read(const ta_medium *medium, uint64_t offset, void *buffer, size_t count, ta_error *err);
/* Keeps `size` up to date. */
ta_status ta_medium_write(ta_medium *medium, uint64_t offset, const void *buffer, size_t count,
                          ta_error *err);

/* pread() of exactly `count` bytes. */
ta_status ta_read_descriptor(int fd, uint64_t offset, void *buffer, size_t count, ta_error *err);

#endif

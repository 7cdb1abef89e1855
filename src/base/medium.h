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

struct stat;
/*
 * Differs once a file has been written to, replaced or unlinked, even if its size and time were put back. It
 * means nothing on another machine.
 */
uint64_t ta_file_stamp(const struct stat *file);
/* Both fail unless the file still has that stamp. Check after reading, since a write changes it first. */
ta_status ta_check_stamp(int fd, uint64_t stamp, ta_error *err);
ta_status ta_check_path_stamp(const char *path, uint64_t stamp, ta_error *err);

#endif

/* Files on disk. They hold no descriptor, and borrow one for each read, so any number may be open. */
#ifndef TA_IO_DISK_H
#define TA_IO_DISK_H

#include <pthread.h>

#include "io/input.h"

enum { TA_MOST_DESCRIPTORS = 64 };

typedef struct {
    const ta_input *file; /* NULL if closed */
    int fd, users;
    uint64_t last_use;
} ta_descriptor;

/* Any thread may use it. */
typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t returned;
    uint64_t clock;
    int capacity, borrowed;
    ta_descriptor descriptors[TA_MOST_DESCRIPTORS];
} ta_descriptor_pool;

void ta_descriptor_pool_init(ta_descriptor_pool *zeroed);
/* Closes the descriptors that are not in use. */
void ta_descriptor_pool_rest(ta_descriptor_pool *pool);
/* After its inputs are freed. */
void ta_descriptor_pool_destroy(ta_descriptor_pool *pool);

/* Fails unless `path` is a regular file. */
ta_status ta_identify_file(const char *path, ta_identity *out, ta_error *err);

/* Its reads fail once the file no longer has this identity. */
ta_status ta_input_from_path(ta_descriptor_pool *pool, const char *path, ta_identity identity, ta_input **out,
                             ta_error *err);

#endif

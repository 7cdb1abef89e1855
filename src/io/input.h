/* The bytes of a file that is read: on disk, in memory or behind a function. Any thread may read them. */
#ifndef TA_IO_INPUT_H
#define TA_IO_INPUT_H

#include <stdatomic.h>

#include "base/medium.h"

/* What tells a file from others, and from itself once it has changed. What is not known is 0. */
typedef struct {
    uint64_t size;
    uint64_t version[2]; /* lasts while the bytes do: the time of the last change, or a digest of a tag */
    uint64_t place[2];   /* means something only on this machine: a device and an inode */
    uint64_t stamp;      /* so does this, from ta_file_stamp() */
    uint64_t touched;    /* a file's last change of any kind, in nanoseconds, which no copy can keep */
} ta_identity;

bool ta_same_identity(const ta_identity *a, const ta_identity *b);

/* Read ranges of it with ta_medium_read(), whose messages don't repeat its name. */
typedef struct ta_input {
    ta_medium medium;
    const char *name;
    ta_identity identity;
    uint64_t id;          /* of a remote one, from ta_flow_new_id() */
    const char *path;     /* of a file on disk; absolute, since the program may change its directory */
    atomic_bool was_read; /* set by each read of such a file */
    void (*release)(struct ta_input *input); /* optional: what freeing it takes beyond free() */
} ta_input;

/*
 * What tells it from itself once it has changed, from one run to the next and on any machine that sees the
 * same file. It fetches nothing. 0 if that is not known.
 */
uint64_t ta_input_digest(const ta_input *input);

typedef ta_status ta_read_fn(uint64_t offset, void *buffer, size_t count, void *user, ta_error *err);

/* Both copy `name`, and keep the other pointers. */
ta_status ta_input_from_memory(const char *name, const void *bytes, uint64_t size, ta_input **out,
                               ta_error *err);
ta_status ta_input_from_callback(const char *name, ta_read_fn *read, void *user, uint64_t size,
                                 ta_input **out, ta_error *err);

/* For each kind of input: a zeroed object that starts with a ta_input, and is its medium's object. */
void *ta_input_alloc(size_t object_size, const char *name, ta_identity identity, ta_read_fn *read,
                     ta_error *err);
/* Accepts NULL. */
void ta_input_free(ta_input *input);

#endif

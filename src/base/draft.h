/* Files that appear under their name only when complete, and scratch files that never do. */
#ifndef TA_BASE_DRAFT_H
#define TA_BASE_DRAFT_H

#include <limits.h>

#include "base/medium.h"

/* Start it at zero. Messages don't repeat the path. */
typedef struct {
    ta_medium medium; /* `write` is NULL while it is closed */
    int fd;
    bool durable, keep_existing;
    bool replaced;            /* set by publishing */
    uint64_t flushed;         /* what the disk has been asked to start on */
    char target[PATH_MAX];    /* with symbolic links followed */
    char temporary[PATH_MAX]; /* empty while the file has no name */
} ta_draft;

typedef enum {
    TA_DRAFT_UNNAMED, /* where the file system allows; then even SIGKILL leaves nothing behind */
    TA_DRAFT_HIDDEN,  /* what TA_DRAFT_UNNAMED falls back on */
    TA_DRAFT_BY_NAME, /* the caller creates `temporary`, and closes it before the sync */
    TA_DRAFT_SCRATCH
} ta_draft_kind;

/* Fails if `path` cannot become a regular file, or if it exists and is to be kept. */
ta_status ta_draft_check(const char *path, bool keep_existing, ta_error *err);

/* Checks so, unless it is scratch, and makes an empty file in the directory where `path` leads. */
ta_status ta_draft_open(ta_draft *draft, const char *path, ta_draft_kind kind, bool keep_existing,
                        ta_error *err);
ta_status ta_draft_append(ta_draft *draft, const void *bytes, size_t count, ta_error *err);

/* Waits until the contents are on the disk. */
ta_status ta_draft_sync(ta_draft *draft, ta_error *err);
/* Then gives the file its name. */
ta_status ta_draft_publish(ta_draft *draft, ta_error *err);
/* Does both, and closes it whatever the result. */
ta_status ta_draft_commit(ta_draft *draft, ta_error *err);

/* A file that was not published is gone. Accepts one that is closed. */
void ta_draft_close(ta_draft *draft);

#endif

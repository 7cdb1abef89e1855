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

/* A ta_output_file, which hands a complete draft to a flow. Close the draft afterwards. */
#define TA_DRAFT_AS_OUTPUT(draft, name)                                                                   \
    TA_OPTIONS(ta_output_file, .path = (name),                                                            \
               .temporary = (draft)->temporary[0] ? (draft)->temporary : NULL, .descriptor = (draft)->fd, \
               .keep_existing = (draft)->keep_existing)

/* Opens it on a complete file, which is moved from `temporary`, or if that is NULL is the unnamed `fd`. */
ta_status ta_draft_adopt(ta_draft *draft, const char *path, const char *temporary, int fd, bool keep_existing,
                         ta_error *err);
/* After the sync: gives up its descriptor, for a hidden name. */
ta_status ta_draft_rest(ta_draft *draft, ta_error *err);

/*
 * Opens it on the file that is at `path`, if any, under a hidden name. With `stay` the file keeps `path` too,
 * where the file system allows.
 */
ta_status ta_draft_set_aside(ta_draft *draft, const char *path, bool stay, ta_error *err);
/* Returns that file to `path`. If it cannot, the file stays under its hidden name. */
void ta_draft_put_back(ta_draft *draft);

/* A file that was not published is gone. Accepts one that is closed. */
void ta_draft_close(ta_draft *draft);

#endif

/* A file in an archive as an input, and the names of such files. */
#ifndef TA_IO_MEMBER_H
#define TA_IO_MEMBER_H

#include <limits.h>

#include "io/archive.h"

/* The archive must outlast it, as must `allowance`, which is that of io/inflater.h. */
ta_status ta_input_from_member(const ta_archive *archive, const ta_member *member, const char *name,
                               _Atomic int64_t *allowance, ta_input **out, ta_error *err);
bool ta_input_is_member(const ta_input *input);

/*
 * The first read of a local zip's member verifies all of it. While this is on, that of a large one doesn't,
 * so that a header alone is cheap. Does nothing to other inputs. No other thread may be reading.
 */
void ta_put_off_verifying(ta_input *input, bool on);

/* Names */

/* By its extension alone. */
bool ta_is_archive_name(const char *name);

typedef struct {
    char archive[PATH_MAX]; /* a path, or a URL with its query */
    char member[PATH_MAX];  /* with no slash at either end; empty for the whole */
    bool is_certain;        /* or else it is a URL, which may only look like one in an archive */
} ta_member_path;

/*
 * Splits "X.zip", "X.zip/a/b.tif", "/vsitar/X.tar/b.tif" or "/vsizip/{X}/b.tif". False unless X is a URL or a
 * regular file.
 */
bool ta_split_member_path(const char *text, ta_member_path *out);

#endif

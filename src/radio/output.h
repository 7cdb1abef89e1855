/* A file that appears under its name only when it is complete, for writers that want a path to write to. */
#ifndef TA_RADIO_OUTPUT_H
#define TA_RADIO_OUTPUT_H

#include <limits.h>

#include "base/error.h"

/* Start it at zero. */
typedef struct {
    const char *path; /* borrowed */
    bool keep_existing;
    char target[PATH_MAX]; /* with symbolic links followed */
    char draft[PATH_MAX];  /* the file to create, in a hidden folder beside the target */
} ta_output;

ta_status ta_output_begin(ta_output *output, const char *path, bool keep_existing, ta_error *err);
/* Syncs the draft, which must be closed, and gives it its name. */
ta_status ta_output_commit(ta_output *output, ta_error *err);
/* Removes what was not committed. It may be called at any time, and again. */
void ta_output_discard(ta_output *output);

#endif

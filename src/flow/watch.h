/* Input files that must stay as they are until the end of each run that reads them. */
#ifndef TA_FLOW_WATCH_H
#define TA_FLOW_WATCH_H

#include <stdatomic.h>

#include "flow/flow.h"

/* What it points to must last as long as the flow. */
typedef struct {
    const char *name, *path;
    uint64_t stamp;        /* from ta_file_stamp() */
    atomic_bool *was_read; /* which whoever reads it sets */
} ta_watched_file;

/* Fails the flow and returns false when out of memory. */
bool ta_flow_watch(ta_flow *flow, ta_watched_file file);

/* The name of the first whose path `matches`, or NULL. It covers the flows round a scope too. */
const char *ta_find_watched(const ta_flow *flow, bool (*matches)(const char *path, const void *user),
                            const void *user);

/* Both cover the flows round a scope too. */
void ta_watch_begin_run(const ta_flow *flow);
ta_status ta_watch_check(const ta_flow *flow, ta_error *err);

#endif

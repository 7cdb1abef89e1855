#include "flow/watch.h"

#include "base/medium.h"
#include "flow/plan.h"

typedef struct watch {
    const struct watch *next;
    ta_watched_file file;
} watch;

static const char list_key;

bool ta_flow_watch(ta_flow *flow, ta_watched_file file)
{
    void **first = ta_flow_slot(flow, &list_key);
    watch *added = first ? ta_flow_copy(flow, &(watch){*first, file}, 1, sizeof *added) : NULL;
    if (added)
        *first = added;
    return added != NULL;
}

const char *ta_find_watched(const ta_flow *flow, bool (*matches)(const char *path, const void *user),
                            const void *user)
{
    for (; flow; flow = flow->parent)
        for (const watch *at = ta_flow_peek_slot(flow, &list_key); at; at = at->next)
            if (matches(at->file.path, user))
                return at->file.name;
    return NULL;
}

void ta_watch_begin_run(const ta_flow *flow)
{
    /* On a cluster other processes do the reading, so any file may have been read. */
    for (const ta_flow *owner = flow; owner; owner = owner->parent)
        for (const watch *at = ta_flow_peek_slot(owner, &list_key); at; at = at->next)
            atomic_store_explicit(at->file.was_read, flow->link != NULL, memory_order_relaxed);
}

ta_status ta_watch_check(const ta_flow *flow, ta_error *err)
{
    for (; flow; flow = flow->parent)
        for (const watch *at = ta_flow_peek_slot(flow, &list_key); at; at = at->next)
            if (atomic_load(at->file.was_read))
                TA_TRY(ta_add_context(err, ta_check_path_stamp(at->file.path, at->file.stamp, err),
                                      "cannot read %s", at->file.name));
    return TA_OK;
}

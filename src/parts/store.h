/*
 * Where parts and their VRT are kept. All access to the destination goes through here. A `path` is the
 * store's `vrt`, or its `folder`, a slash and a name. Messages don't repeat it. One thread uses a store.
 */
#ifndef TA_PARTS_STORE_H
#define TA_PARTS_STORE_H

#include "base/draft.h"
#include "flow/flow.h"

enum { TA_HEAD_BYTES = 1 << 14 };

typedef struct ta_part_store ta_part_store;

/* `name` has no folder, and lasts for the call. */
typedef ta_status ta_name_fn(const char *name, void *user, ta_error *err);
/* The first bytes of `paths[index]`, up to TA_HEAD_BYTES of them, and the size of the whole file. */
typedef ta_status ta_head_fn(size_t index, ta_bytes head, uint64_t size, void *user, ta_error *err);

typedef struct {
    /*
     * Optional, as a pair, and only for the driver: makes the folder, and keeps other runs out of it or
     * fails. Without them the parts' records are read once more before the VRT is written.
     */
    ta_status (*claim)(ta_part_store *store, ta_error *err);
    void (*release)(ta_part_store *store);
    /* The files in the folder, in any order. A folder that is not there has none. */
    ta_status (*list)(ta_part_store *store, ta_name_fn *each, void *user, ta_error *err);
    /* In any order, on this thread. Files that are not there are passed over. */
    ta_status (*read_heads)(ta_part_store *store, const char *const *paths, size_t count, ta_head_fn *each,
                            void *user, ta_error *err);
    /* An empty local file that is to become `path`. Scratch files go beside its `target`. */
    ta_status (*open_draft)(ta_part_store *store, const char *path, ta_draft *draft, ta_error *err);
    /* Makes it appear whole, in place of any earlier file. The caller closes it. */
    ta_status (*publish)(ta_part_store *store, const char *path, ta_draft *draft, ta_error *err);
    /* A file that is not there is no failure. */
    ta_status (*remove)(ta_part_store *store, const char *path, ta_error *err);
} ta_store_ops;

struct ta_part_store {
    const ta_store_ops *ops;
    ta_flow *flow;
    const char *vrt, *folder; /* NAME.vrt and NAME */
    int lock;                 /* a descriptor, while a local folder is claimed */
};

const ta_store_ops *ta_bucket_ops(void);
ta_status ta_fail_own_input(const char *input, ta_error *err);

/* The one place that chooses the operations. It touches nothing. NULL after failing the flow, which owns it.
 */
ta_part_store *ta_store_new(ta_flow *flow, const char *vrt);

#endif

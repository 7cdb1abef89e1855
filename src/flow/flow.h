/* What builders use: the flow's first error, and memory and objects that live as long as the flow. */
#ifndef TA_FLOW_FLOW_H
#define TA_FLOW_FLOW_H

#include <tilealg/cluster.h>

/* False for NULL, and for a flow whose building has failed. Builders then return NULL at once. */
bool ta_flow_ok(const ta_flow *flow);

/* Keeps `err` if it is the first failure. True if `status` is TA_OK. */
bool ta_flow_accept(ta_flow *flow, ta_status status, const ta_error *err);
/* Keeps a failure if it is the first, and returns NULL. */
void *ta_flow_fail(ta_flow *flow, ta_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Tells the flow's `notice` function, if it has one. */
void ta_flow_notice(const ta_flow *flow, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* These fail the flow and return NULL or false when out of memory. */

/* Zeroed. */
void *ta_flow_alloc(ta_flow *flow, size_t count, size_t size);
void *ta_flow_copy(ta_flow *flow, const void *data, size_t count, size_t size);
/* NULL for NULL, with no failure. */
char *ta_flow_copy_text(ta_flow *flow, const char *text);
/* Has ta_flow_free() call `destroy`, latest first. On failure it is called at once. */
bool ta_flow_own(ta_flow *flow, void *object, void (*destroy)(void *object));

/* A slot, NULL at first, where a module keeps state for the whole flow. `key` is any address of its own. */
void **ta_flow_slot(ta_flow *flow, const void *key);

ta_flow *ta_collection_flow(const ta_collection *collection);

/* For unions: the part that holds `item`, given the first item of each part. */
int ta_find_part(const uint64_t *starts, int count, uint64_t item);

/* True once ta_flow_cancel() was called: for long work in a sink, which has no task. */
bool ta_flow_cancelled(const ta_flow *flow);
ta_status ta_fail_cancelled(ta_error *err);

#endif

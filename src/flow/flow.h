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
/* For "this result may be wrong": say why, and name the fix. Not for workers. A repeat is dropped. */
void ta_flow_warn(ta_flow *flow, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* These fail the flow and return NULL or false when out of memory. */

/* Zeroed. */
void *ta_flow_alloc(ta_flow *flow, size_t count, size_t size);
void *ta_flow_copy(ta_flow *flow, const void *data, size_t count, size_t size);
/* NULL for NULL, with no failure. */
char *ta_flow_copy_text(ta_flow *flow, const char *text);
/* Has ta_flow_free() call `destroy`, latest first. On failure it is called at once. */
bool ta_flow_own(ta_flow *flow, void *object, void (*destroy)(void *object));

/* Has ta_flow_run() call `review` on its own thread, whenever it has succeeded. The latest goes first. */
bool ta_flow_after_runs(ta_flow *flow, void (*review)(ta_flow *flow, void *user), void *user);

/* A slot, NULL at first, where a module keeps state for the whole flow. `key` is any address of its own. */
void **ta_flow_slot(ta_flow *flow, const void *key);
/* What such a slot holds, or NULL. It changes nothing, so scopes may ask it of the flows round them. */
const void *ta_flow_peek_slot(const ta_flow *flow, const void *key);
/* The flow of which this is a scope, or NULL. */
const ta_flow *ta_flow_outer(const ta_flow *flow);

/* A kind of object of which a flow and all its scopes have one between them. Its address is its key. */
typedef struct {
    size_t size;
    void (*init)(void *zeroed);    /* optional, and calls no function of flows */
    void (*destroy)(void *object); /* optional: after all that the outermost flow owns */
} ta_shared_kind;

/* These two suit any thread, and never fail the flow. */
void *ta_flow_shared(const ta_flow *flow, const ta_shared_kind *kind, ta_error *err);
/* Above 0, and never given twice among a flow and its scopes, as an address could be. */
uint64_t ta_flow_new_id(const ta_flow *flow);

/* As its options say, or those of the flow round it. */
bool ta_flow_allows_network(const ta_flow *flow);
bool ta_flow_allows_plugin(const ta_flow *flow);

/* The flow that is no scope of another. */
const ta_flow *ta_flow_outermost(const ta_flow *flow);
/* Whether `inner` is `outer`, or a scope within it. */
bool ta_flow_is_within(const ta_flow *inner, const ta_flow *outer);

/* Work outside any run, which emits nothing. */
typedef struct {
    ta_status (*run)(ta_task *task, void *state, ta_error *err);
    void *state;
    bool (*cancelled)(void *user); /* optional */
    void *user;
    bool is_optional; /* it is left undone unless an index is free at once */
} ta_lone_task;

/* On this thread, once a worker index is free. */
ta_status ta_run_lone_task(const ta_flow *flow, const ta_lone_task *lone, ta_error *err);

/* For a source to reach its own state from wherever its task is passed. It is NULL at first. */
void ta_task_set_context(ta_task *task, void *context);
void *ta_task_context(const ta_task *task);
/* All partitions more than this many before the task's were finished when it began. */
uint64_t ta_task_lag(const ta_task *task);
/* At most this many partitions after the task's will be computed in this process, before its stage ends. */
uint64_t ta_task_lead(const ta_task *task);

/* The most partitions of a stage that are begun and not yet delivered. */
uint64_t ta_flow_most_in_progress(const ta_flow *flow);

ta_flow *ta_collection_flow(const ta_collection *collection);
/* Has at most so many threads compute it for a sink that takes it as it is. Passes NULL through. */
ta_collection *ta_with_most_threads(ta_collection *collection, int threads);
/*
 * Has a run call `prepare` on its own thread, before it opens a sink that needs the collection. Passes NULL
 * through.
 */
ta_collection *ta_with_preparation(ta_collection *collection, ta_status (*prepare)(void *user, ta_error *err),
                                   void *user);
/* Calls `work` as a run of its own, and leaves the sinks that wait alone. */
ta_status ta_flow_run_work(ta_flow *flow, ta_status (*work)(void *user, ta_error *err), void *user,
                           ta_error *err);
/* For such work and preparations, which may build too: runs this sink at once. */
ta_status ta_write_now(ta_collection *input, const ta_sink *sink, void *user, ta_error *err);
bool ta_holds_type(const ta_collection *collection, const ta_value_type *type);
/* Whether the sink behind a result of ta_collect() has succeeded. */
bool ta_collected(const ta_records *result);

/* For unions: the part that holds `item`, given the first item of each part. */
int ta_find_part(const uint64_t *starts, int count, uint64_t item);

/* True once ta_flow_cancel() was called, on it or on a flow round it: for long work in a sink, which has no
 * task. */
bool ta_flow_cancelled(const ta_flow *flow);
ta_status ta_fail_cancelled(ta_error *err);

#endif

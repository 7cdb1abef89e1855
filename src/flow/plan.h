/*
 * The plan and its executor. A collection computes one partition at a time, by pushing its records through
 * a chain of receivers, so nothing is stored between steps. Only a shuffle ends a stage.
 */
#ifndef TA_FLOW_PLAN_H
#define TA_FLOW_PLAN_H

#include <stdatomic.h>

#include "flow/flow.h"

typedef struct ta_pending_sink {
    struct ta_pending_sink *next;
    ta_collection *input;
    ta_sink sink;
    void *user;
} ta_pending_sink;

struct ta_flow {
    ta_flow_options options; /* with the defaults resolved */
    atomic_bool cancelled, running;
    ta_error first_error;
    struct ta_owned *owned;
    struct ta_slot *slots;
    ta_pending_sink *sinks, **sinks_end;
};

typedef struct {
    ta_status (*accept)(const ta_record *record, void *state, ta_error *err);
    void *state;
} ta_receiver;

/* A thread at work on a partition. */
typedef struct {
    const ta_flow *flow;
    const _Atomic uint64_t *wanted_below; /* partitions from this one up have been given up */
    uint64_t partition;
    int index;
} ta_worker;

struct ta_task {
    const ta_worker *worker;
    ta_receiver receiver;
    const ta_bytes *key; /* what ta_emit_value() uses; NULL where the callback chooses keys */
    ta_status status;    /* of the first emit that failed */
};

typedef struct {
    ta_status (*compute)(const ta_collection *collection, uint64_t partition, const ta_worker *worker,
                         ta_receiver receiver, ta_error *err);
    /* Optional, as a pair. `end` follows `begin` even if that fails. With `begin`, the collection sees to its
     * inputs. */
    ta_status (*begin)(ta_collection *collection, ta_error *err);
    void (*end)(ta_collection *collection);
} ta_collection_ops;

struct ta_collection {
    ta_flow *flow;
    const ta_collection_ops *ops;
    void *state;
    ta_collection **inputs;
    int input_count, depth;
    const ta_value_type *type;
    uint64_t partitions;
    bool grouped;
    size_t task_memory;
    int readers;            /* stages between its `begin` and `end` */
    const void *last_stage; /* that began it */
};

/* With the type, partitions and grouping of its first input, if any. It copies `state`. NULL on failure. */
ta_collection *ta_collection_new(ta_flow *flow, ta_collection *const *inputs, int count,
                                 const ta_collection_ops *ops, const void *state, size_t state_size);

/* The outcome of a user's callback that was given `task` and a cleared `err`. */
ta_status ta_task_result(const ta_task *task, ta_status status, ta_error *err);

/* Computes every partition on the pool. `receiver` gets the records in order, on this thread. */
ta_status ta_execute(ta_collection *collection, ta_receiver receiver, ta_error *err);

#endif

/*
 * The plan and its executor. A collection computes one partition at a time, by pushing its records through
 * a chain of receivers, so nothing is stored between steps. Only an exchange ends a stage: a shuffle, a cache
 * or a side input. A table's pipeline is a plan of its own, which a task runs once for each group.
 */
#ifndef TA_FLOW_PLAN_H
#define TA_FLOW_PLAN_H

#include <stdatomic.h>

#include <tilealg/dataflow.h>

#include "flow/batch.h"
#include "flow/flow.h"

#define TA_WHOLE_KEY SIZE_MAX /* as the size of a prefix */

typedef struct ta_pending_sink {
    struct ta_pending_sink *next;
    ta_collection *input;
    ta_sink sink;
    void *user;
} ta_pending_sink;

struct ta_flow {
    ta_flow_options options;  /* with the defaults resolved */
    const ta_flow *parent;    /* of a scope */
    struct ta_shared *shared; /* which the outermost flow owns */
    atomic_bool cancelled, running;
    ta_error first_error;
    struct ta_owned *owned;
    struct ta_slot *slots;
    ta_pending_sink *sinks, **sinks_end;
    uint64_t collections, stages, walks; /* how many were made, run and begun, to number the next */
    uint64_t fingerprint;                /* of the stages so far, and the facts that they depend on */
    struct ta_link *link;                /* to the cluster; NULL on the pool */
    const struct ta_nesting *applying;   /* whose pipeline is being built */
    atomic_size_t held;                  /* by all batches */
};

typedef struct {
    ta_status (*accept)(const ta_record *record, void *state, ta_error *err);
    void *state;
} ta_receiver;

/* The inside of a table's groups. NULL is the top level. */
typedef struct ta_nesting {
    const struct ta_nesting *outer;
    size_t prefix;
} ta_nesting;

/* A thread at work on a partition. */
typedef struct {
    const ta_flow *flow;
    const _Atomic uint64_t *wanted_below; /* partitions from this one up have been given up */
    uint64_t partition;
    int index;
    struct ta_group *group;   /* the innermost that it works in */
    uint64_t lag;             /* see ta_task_lag() */
    const ta_lone_task *lone; /* NULL on the pool */
} ta_worker;

struct ta_task {
    const ta_worker *worker;
    ta_receiver receiver;
    const ta_bytes *key; /* what ta_emit_value() uses; NULL where the callback chooses keys */
    bool any_key;        /* it may choose keys all the same */
    ta_status status;    /* of the first emit that failed */
    const ta_records *sides;
    int side_count;
    void *context;
};

typedef struct {
    const char *name;
    ta_status (*compute)(const ta_collection *collection, uint64_t partition, const ta_worker *worker,
                         ta_receiver receiver, ta_error *err);
    /* Optional, as a pair: round all the stages of a run that compute it in this process. */
    void (*begin)(ta_collection *collection);
    void (*end)(ta_collection *collection);
    bool concatenates; /* its partitions are those of each input in turn, and not those of all side by side */
} ta_collection_ops;

/* What is known of where keys lie. It spares shuffles. */
typedef struct {
    bool grouped; /* keys that agree in `prefix` bytes or more are in one partition, side by side */
    bool hashed;  /* and a shuffle by that prefix chose the partition, which is sorted */
    size_t prefix;
} ta_order;

struct ta_collection {
    ta_flow *flow;
    uint64_t id; /* above those of its inputs */
    const char *name;
    const ta_collection_ops *ops;
    void *state;
    ta_collection **inputs;
    int input_count, depth;
    const ta_value_type *type;
    uint64_t partitions;
    ta_order order;
    const ta_nesting *scope;
    size_t task_memory;
    uint64_t work; /* see ta_with_work() */
    const struct ta_partition_work *each_work;

    int most_threads;    /* 0 for all the flow's */
    bool runs_scopes;    /* see work.h */
    bool reads_exchange; /* in its own stage */
    struct ta_exchange *exchange;
    ta_status (*prepare)(void *user, ta_error *err); /* optional */
    void *prepare_user;

    /* For planning and running */
    uint64_t last_walk, planned_in;
    size_t readers; /* stages yet to run */
    bool begun;
};

/* collection.c */

/* With the type, partitions, order and scope of its first input, if any. It copies `state`. NULL on failure.
 */
ta_collection *ta_collection_new(ta_flow *flow, ta_collection *const *inputs, int count,
                                 const ta_collection_ops *ops, const void *state, size_t state_size);
/* These two are for a collection that has just been made, or NULL. */
ta_collection *ta_with_type(ta_collection *collection, const ta_value_type *type);
ta_collection *ta_named(ta_collection *collection, const char *name);
/* The one flow of `inputs`. NULL after failing it, or if all are NULL. */
ta_flow *ta_collections_flow(ta_collection *const *inputs, int count, const char *step);
const char *ta_type_name(const ta_value_type *type);

static inline ta_status ta_compute_input(const ta_collection *collection, uint64_t partition,
                                         const ta_worker *worker, ta_receiver receiver, ta_error *err)
{
    const ta_collection *input = collection->inputs[0];
    return input->ops->compute(input, partition, worker, receiver, err);
}

/* Every partition in turn, on this thread: for collections inside a group. */
ta_status ta_compute_all(const ta_collection *collection, const ta_worker *worker, ta_receiver receiver,
                         ta_error *err);
ta_status ta_emit_all(ta_records records, const ta_worker *worker, ta_receiver receiver, ta_error *err);

static inline ta_batch ta_batch_for(const ta_collection *collection)
{
    return (ta_batch){.flow = collection->flow, .type = collection->type};
}

/* The outcome of a user's callback that was given `task` and a cleared `err`. */
ta_status ta_task_result(const ta_task *task, ta_status status, ta_error *err);

/* exchange.c. Inside a group, what these make is no exchange, and works within the task. */

typedef enum { TA_SHUFFLE, TA_CACHE, TA_BROADCAST } ta_exchange_kind;

/* Records that one stage leaves for later ones. Its collection's input is the stage. */
typedef struct ta_exchange {
    ta_exchange_kind kind;
    size_t prefix; /* of the keys, that a shuffle hashes */
    bool sorts;    /* a broadcast, once it is complete */
    bool filled;
    uint64_t stage, fingerprint; /* that filled it */
    ta_batch *partitions;        /* NULL while this process holds nothing */
} ta_exchange;

/* Keys that agree in `prefix` bytes go to one partition, in order. With 0 there is only one. */
ta_collection *ta_shuffle(ta_collection *input, size_t prefix);
/* Sorts each partition of what such a shuffle gave. */
ta_collection *ta_sort_shuffled(ta_collection *shuffled, size_t prefix);
/* Both, unless the input is grouped already, or, with `hashed`, hashed already. */
ta_collection *ta_grouped(ta_collection *input, size_t prefix, bool hashed);
/* One partition, which every task can read whole through ta_held_records(). */
ta_collection *ta_held(ta_collection *input, bool sorted);
ta_status ta_held_records(const ta_collection *held, const ta_worker *worker, ta_records *out, ta_error *err);

/* Where a record goes that came from the stage's `partition`. */
uint64_t ta_exchange_target(const ta_collection *exchange, uint64_t partition, ta_bytes key);
/* Makes sure of `partitions`. */
ta_status ta_exchange_open(const ta_collection *exchange, ta_error *err);
/* A taker, whose state is the exchange's collection. */
ta_status ta_exchange_take(ta_batch *records, uint64_t partition, void *exchange, ta_error *err);
void ta_exchange_empty(const ta_collection *exchange);

/* group.c */

/* Fails the flow unless the inputs' scopes lie one inside another. */
const ta_nesting *ta_innermost_scope(ta_collection *const *inputs, int count);
/* The input, as seen inside `scope`: one from further out is there whole for each group. */
ta_collection *ta_in_scope(ta_collection *input, const ta_nesting *scope);
/* Both, in an array that the flow owns. NULL on failure. */
ta_collection **ta_in_one_scope(ta_collection *const *inputs, int count);
/* The records of the input of `held`, computed once for the group that it belongs to. */
ta_status ta_group_remember(const ta_collection *held, bool sorted, const ta_worker *worker, ta_records *out,
                            ta_error *err);

/* reduce.c. Both work within each partition. */

typedef struct {
    size_t value_size;
    ta_accumulate_fn *fn;
    void *user;
    const void *if_empty; /* NULL, or the value, under an empty key, of a partition with no records */
} ta_combiner;

ta_collection *ta_combine_partitions(ta_collection *input, ta_combiner combiner);
ta_collection *ta_fold_neighbours(ta_collection *input, ta_reduce_fn *fn, void *user);

/* pool.c */

/* Gets each partition's records in turn. It may leave an empty batch in their place. */
typedef struct {
    ta_status (*take)(ta_batch *records, uint64_t partition, void *state, ta_error *err);
    void *state;
} ta_taker;

/* Computes the partitions from `first` to below `end`. `taker` is called on this thread. */
ta_status ta_pool_run(const ta_collection *collection, uint64_t first, uint64_t end, ta_taker taker,
                      ta_error *err);

/* stage.c */

typedef struct {
    ta_collection *input;
    ta_collection *exchange;     /* that it fills; NULL if it feeds the sink */
    const ta_pending_sink *sink; /* the first that needs it */
    ta_collection **members;     /* each after its inputs, back to sources and exchanges */
    size_t count, capacity;
    uint64_t number, fingerprint; /* once it runs */
} ta_stage;

typedef struct {
    ta_stage *stages; /* in the order to run them */
    size_t count, capacity;
} ta_plan;

/* Free a zeroed `plan` afterwards, whatever happens. */
ta_status ta_plan_sinks(ta_flow *flow, const ta_pending_sink *sinks, ta_plan *plan, ta_error *err);
void ta_plan_free(ta_plan *plan);
/* Before this process computes any partition of it. */
void ta_stage_begin(const ta_stage *stage);
/* Runs the stages that `sink` is the first to need, on either engine. `taker` gets the records of its own. */
ta_status ta_plan_run(const ta_plan *plan, const ta_pending_sink *sink, ta_taker taker, ta_error *err);

#endif

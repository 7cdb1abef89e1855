/*
 * Flows: lazy collections of keyed records, computed partition by partition on a pool of threads.
 *
 * Building. Functions that return a ta_collection (or a ta_layer) only describe work. The flow owns what
 * they return, until ta_flow_free(). One that fails returns NULL and leaves its error in the flow, and all
 * of them accept NULL and return NULL, so a chain needs no checks: ta_flow_run() reports the first error.
 * Structs and text are copied; a `user` pointer must stay valid until the flow has run.
 *
 * Threads. Build and run a flow from one thread at a time; separate flows share nothing. Source, map and
 * reduce callbacks run on the workers, several at once. Sinks and progress run on the thread that called
 * ta_flow_run(). No callback may build on its flow, or run it or one of its scopes, or use their readers.
 *
 * Order. Partitions don't depend on the thread count, sinks get them in order, and equal keys are reduced
 * from the left in the order of (union input, partition, emission). So results don't depend on it either.
 *
 * dataflow.h has the other sources, operators and sinks, and cluster.h runs a flow on Spark.
 */
#ifndef TILEALG_FLOW_H
#define TILEALG_FLOW_H

#include <tilealg/status.h>

TA_BEGIN_DECLS

#define TA_MAX_THREADS 1024
/* Steps in one chain with no shuffle. A union of any number of inputs is one step. */
#define TA_MAX_FLOW_DEPTH 500
#define TA_MAX_SHUFFLE_PARTITIONS 65536

typedef struct ta_flow ta_flow;
typedef struct ta_collection ta_collection;
typedef struct ta_task ta_task; /* a callback's handle on the work in hand; valid during the call */

typedef struct ta_flow_options {
    size_t size;
    int threads;   /* default: the cores that the process may use, by affinity and cgroup quota */
    size_t memory; /* bytes; default: half of what the process may use, by cgroup, rlimit and RAM */
    /** Called after each partition with the partitions done and in all, for the stage being run. */
    void (*progress)(uint64_t done, uint64_t total, void *user);
    /** Told, while building, what was assumed or adjusted: scaling, alignment and the like. */
    ta_notice_fn *notice;
    void *user;
    int partitions; /* that a shuffle makes; default 64. The order of its results depends on it */
    bool cluster;   /* run on the cluster if tilealg-spark started this process; for one flow in a process */
    /**
     * Told, once each, why a result may be wrong and what to do about it. It is called while building or on
     * the thread that runs the flow. Without it `notice` gets the text, after "warning: ".
     */
    ta_notice_fn *warning;
    bool network; /* let inputs be URLs: see remote.h. Scopes inherit this and the next */
    bool plugin;  /* let the GDAL plug-in open the formats that libtilealg doesn't read itself */
} ta_flow_options;

TA_CHECKED ta_status ta_flow_new(const ta_flow_options *options, ta_flow **out, ta_error *err);
/** Frees the flow and all that it owns. Accepts NULL. */
TA_API void ta_flow_free(ta_flow *flow);

typedef struct ta_scope_options {
    size_t size;
    /** As in ta_flow_options. A scope never calls those of its flow. */
    void (*progress)(uint64_t done, uint64_t total, void *user);
    ta_notice_fn *notice, *warning;
    void *user;
} ta_scope_options;

/**
 * A scope is a flow within another, for one request or one attempt. It has its own first error, its own
 * cancelling and its own memory, which ta_flow_free() gives back: do that before freeing `flow`. It builds on
 * the layers and CRSs of `flow` (see ta_layer_borrow()), is cancelled with it, and never runs on a cluster.
 * All scopes share the flow's threads and worker indices, and each may use its whole memory limit.
 *
 * Any number of threads may each make and use scopes of one flow, while no thread builds on the flow itself.
 * Fails with the flow's first error, if it has one.
 */
TA_CHECKED ta_status ta_flow_new_scope(const ta_flow *flow, const ta_scope_options *options, ta_flow **out,
                                       ta_error *err);

TA_API int ta_flow_threads(const ta_flow *flow);
TA_API size_t ta_flow_memory(const ta_flow *flow);

/** The first error of building, if any, without running. */
TA_CHECKED ta_status ta_flow_check(const ta_flow *flow, ta_error *err);

/**
 * Runs the sinks added since the last run, in order, up to the first that fails. Where several
 * partitions fail it reports the lowest, as one thread would. A shuffle is made once in a run; other
 * steps are computed anew for each that reads them. It is an error to run with no sink. All the records held
 * at one time, by shuffles, caches, groups, collects and partitions that wait, must fit in the memory limit.
 */
TA_CHECKED ta_status ta_flow_run(ta_flow *flow, ta_error *err);

/** Makes this run and later ones end with TA_ERR_CANCELLED. Safe from any thread or a signal handler. */
TA_API void ta_flow_cancel(ta_flow *flow);

/* Records */

typedef struct ta_bytes {
    const void *data;
    size_t size;
} ta_bytes;

/** Keys are ordered as by memcmp, the shorter first. Callbacks borrow a record for the call. */
typedef struct ta_record {
    ta_bytes key, value;
} ta_record;

/**
 * Where a value type is NULL, values are plain bytes, which the flow copies when it must keep them (to
 * memory aligned for any type). Otherwise they are shared objects: `data` is the object, and `size` the
 * memory that it holds, which counts towards the limit. The functions are called from any thread.
 */
typedef struct ta_value_type {
    size_t size;
    const char *name; /* collections with equal names hold the same kind of object */
    void (*retain)(const void *object);
    void (*release)(const void *object);
    /** Optional, to leave the process. Returns the count of bytes, and writes them unless `bytes` is NULL. */
    size_t (*encode)(const void *object, void *bytes);
    /** Makes an object with one reference from those bytes, which may have any alignment. */
    ta_status (*decode)(ta_bytes bytes, ta_bytes *object, ta_error *err);
} ta_value_type;

/** Eight key bytes that sort as the number does. Put several side by side for a tuple. */
TA_API void ta_key_put_int(void *bytes, int64_t value);
TA_API int64_t ta_key_get_int(const void *bytes);
/** The same for a double. -0 becomes 0, and every NaN one that sorts last. */
TA_API void ta_key_put_double(void *bytes, double value);
TA_API double ta_key_get_double(const void *bytes);

/** Passes a record on, borrowing it. For sources and ta_flat_map(). Return a failure from the callback. */
TA_CHECKED ta_status ta_emit(ta_task *task, ta_bytes key, ta_bytes value, ta_error *err);
/** Passes a value on under the current key. For ta_map_values() and ta_reduce_by_key(). */
TA_CHECKED ta_status ta_emit_value(ta_task *task, ta_bytes value, ta_error *err);

/** True once the task's result is not wanted. A long callback should then return TA_ERR_CANCELLED. */
TA_API bool ta_task_cancelled(const ta_task *task);
/** From 0 to below ta_flow_threads(). Tasks that run at once differ in it: use it to index scratch space. */
TA_API int ta_task_worker(const ta_task *task);

/* Collections */

typedef struct ta_source {
    size_t size;
    uint64_t partitions;
    const ta_value_type *type;
    /** Emits one partition's records. It may be called again for the same partition. */
    ta_status (*read)(ta_task *task, uint64_t partition, void *user, ta_error *err);
    /** Promises that a key's records are in one partition, side by side. A reduce then needs no shuffle. */
    bool grouped;
    /** Bytes that a partition needs while it is worked on. Fewer threads run if the limit demands. */
    size_t task_memory;
    /** Optional, on the running thread: before a run's first read, and after its last whatever happens. */
    void (*begin)(void *user);
    void (*end)(void *user);
    /** Extends the promise of `grouped` to keys' first bytes, this many or more. */
    size_t grouped_prefix;
} ta_source;

TA_API ta_collection *ta_read(ta_flow *flow, const ta_source *source, void *user); /* a source of your own */

typedef ta_status ta_record_fn(ta_task *task, const ta_record *record, void *user, ta_error *err);

/** `fn` emits values of `type` under each record's key: one to map, none to filter, or several. */
TA_API ta_collection *ta_map_values(ta_collection *input, const ta_value_type *type, ta_record_fn *fn,
                                    void *user);
/** `fn` emits any number of records, with any keys. */
TA_API ta_collection *ta_flat_map(ta_collection *input, const ta_value_type *type, ta_record_fn *fn,
                                  void *user);

/** All the records of the inputs, which must have one value type. */
TA_API ta_collection *ta_union(ta_collection *const *inputs, int count);

/** Emits exactly one value: `so_far` combined with `next`. */
typedef ta_status ta_reduce_fn(ta_task *task, ta_bytes key, ta_bytes so_far, ta_bytes next, void *user,
                               ta_error *err);

/**
 * One record for each key; a lone record passes untouched. Unless the input is grouped, its records are
 * shuffled in memory first, which fails with TA_ERR_LIMIT past the flow's memory limit.
 */
TA_API ta_collection *ta_reduce_by_key(ta_collection *input, ta_reduce_fn *fn, void *user);

/* Sinks */

/** On a cluster a sink needs a kind if another comes after it: see cluster.h. The pool ignores it. */
typedef enum ta_sink_kind {
    TA_SINK_MEMORY = 1, /* it only fills memory, and later work may depend on that */
    TA_SINK_OUTPUT = 2  /* it writes files or prints, and no later work depends on memory that it sets */
} ta_sink_kind;

/** Only `write` is required. Once `open` has been called, so is `commit`, or `discard`, or both. */
typedef struct ta_sink {
    size_t size;
    ta_status (*open)(void *user, ta_error *err);
    ta_status (*write)(const ta_record *record, void *user, ta_error *err);
    ta_status (*commit)(void *user, ta_error *err); /* after the last record */
    void (*discard)(void *user);                    /* after any failure, of `open` and `commit` too */
    ta_sink_kind kind;
} ta_sink;

/** Has the next ta_flow_run() pass the records to `sink`, in partition order. */
TA_API void ta_write(ta_collection *input, const ta_sink *sink, void *user);

typedef struct ta_records {
    const ta_record *items;
    size_t count;
} ta_records;

/**
 * Has the next ta_flow_run() gather the records, within the memory limit, sorted by key and otherwise in
 * order. The flow owns the result, which is empty until this sink has succeeded.
 */
TA_API const ta_records *ta_collect(ta_collection *input);

/** The first of sorted records that has `key`, or NULL. */
TA_API const ta_record *ta_records_find(const ta_records *records, ta_bytes key);

/** What the next ta_flow_run() will do, a line for each stage. The flow owns the text. NULL on failure. */
TA_API const char *ta_flow_plan(ta_flow *flow);

TA_END_DECLS
#endif

/*
 * The dataflow model on a flow: collections, single values and tables. The rules of flow.h hold for all of
 * it.
 *
 * A single value is a collection of at most one record, with an empty key. A table has a collection for each
 * key. Every operator works inside a table's groups as it does outside, so a function from a collection to a
 * collection can be applied to each group unchanged, and may itself group.
 */
#ifndef TILEALG_DATAFLOW_H
#define TILEALG_DATAFLOW_H

#include <tilealg/flow.h>

TA_BEGIN_DECLS

#define TA_MAX_SIDE_INPUTS 8
#define TA_MAX_LINE_BYTES (64 << 20) /* bytes in a line of a text file */

/* Sources and sinks. A file is written under another name, and replaces `path` when it is complete. */

/** A copy of `records`, in at most 64 partitions. Objects are retained. */
TA_API ta_collection *ta_read_memory(ta_flow *flow, const ta_value_type *type, const ta_record *records,
                                     size_t count);

/** A record for each line of the files: an empty key, and the line without LF, CR LF or a byte-order mark. */
TA_API ta_collection *ta_read_text(ta_flow *flow, const char *const *paths, int count);
/** Each value, which must be plain bytes, and a newline. */
TA_API void ta_write_text(ta_collection *input, const char *path);

/** Keys and values in a checksummed binary file, in order. Read it with the type that wrote it. */
TA_API ta_collection *ta_read_records(ta_flow *flow, const ta_value_type *type, const char *path);
TA_API void ta_write_records(ta_collection *input, const char *path);

/* Record by record. ta_map_values(), ta_flat_map() and ta_union() are in flow.h. */

typedef bool ta_filter_fn(const ta_task *task, const ta_record *record, void *user);
TA_API ta_collection *ta_filter(ta_collection *input, ta_filter_fn *fn, void *user); /* keeps where true */

/**
 * Gives the map or filter that comes next all the records of `side`, sorted by key. Repeat it for more, up to
 * TA_MAX_SIDE_INPUTS. A side that was made inside a group has that group's records alone.
 */
TA_API ta_collection *ta_with_side(ta_collection *input, ta_collection *side);
/** Side inputs count from 0 in the order given. Borrowed for the call; NULL if there is no such side. */
TA_API const ta_records *ta_task_side(const ta_task *task, int index);

/* Whole collections */

/** The first record of each key. */
TA_API ta_collection *ta_distinct(ta_collection *input);
/** By key, and otherwise in order. The result is one partition, which one task must hold. */
TA_API ta_collection *ta_sort(ta_collection *input);
/** The first `count` records. The input is still computed whole. */
TA_API ta_collection *ta_take(ta_collection *input, uint64_t count);

/** Computed once, when a run first needs it, and kept for later runs. Inside a group, kept for the group. */
TA_API ta_collection *ta_cache(ta_collection *input);
/** Frees what a ta_cache() holds in this process. If it is needed again, it is computed again. */
TA_API void ta_uncache(ta_collection *cached);

/* Single values. Each partition is folded from the left, and then the partitions' results in order. */

typedef enum ta_number { TA_NUMBER_INT64 = 0, TA_NUMBER_DOUBLE = 1 } ta_number;

/** An int64_t: 0 for no records. */
TA_API ta_collection *ta_count(ta_collection *input);
/** Of values that are numbers: 0 for no records. A sum of integers that overflows fails the run. */
TA_API ta_collection *ta_sum(ta_collection *input, ta_number number);
/** No value for no records. They skip NaN, unless all are NaN. */
TA_API ta_collection *ta_min(ta_collection *input, ta_number number);
TA_API ta_collection *ta_max(ta_collection *input, ta_number number);
/** No value for no records. `fn` should be associative. */
TA_API ta_collection *ta_reduce(ta_collection *input, ta_reduce_fn *fn, void *user);

/** Runs the flow now, and copies a single value of plain bytes, which must have `size`, to `value`. */
TA_CHECKED ta_status ta_get(ta_flow *flow, ta_collection *single, void *value, size_t size, ta_error *err);

/* By key. ta_reduce_by_key() is in flow.h. One key's records are worked on by one thread. */

/** Changes `so_far`, which is aligned for any type, to include `next`, which is as it was emitted. */
typedef ta_status ta_accumulate_fn(void *so_far, const void *next, void *user, ta_error *err);

/**
 * One record for each key, from plain values of one size. Each partition is combined before the shuffle, so
 * this is far cheaper than ta_reduce_by_key() where keys repeat. `fn` should be associative.
 */
TA_API ta_collection *ta_accumulate_by_key(ta_collection *input, size_t value_size, ta_accumulate_fn *fn,
                                           void *user);
TA_API ta_collection *ta_sum_by_key(ta_collection *input, ta_number number);

/** Below 0 if value `a` ranks before `b`, and 0 for a tie. Plain values may have any alignment. */
typedef int ta_compare_fn(ta_bytes a, ta_bytes b, void *user);

/**
 * Each key's first `count` values, in the order of `fn`; of a tie, the earlier. Each partition is cut down to
 * those before the shuffle, so memory follows the keys and not the records.
 */
TA_API ta_collection *ta_top_by_key(ta_collection *input, size_t count, ta_compare_fn *fn, void *user);

/** `groups` has the key's records from each input, in order. It may use ta_emit_value() and ta_emit(). */
typedef ta_status ta_cogroup_fn(ta_task *task, ta_bytes key, const ta_records *groups, void *user,
                                ta_error *err);

/** Calls `fn` once for each key of any input. It emits values of `type`; the inputs' types may differ. */
TA_API ta_collection *ta_cogroup(ta_collection *const *inputs, int count, const ta_value_type *type,
                                 ta_cogroup_fn *fn, void *user);

typedef enum ta_join_kind { TA_JOIN_INNER = 0, TA_JOIN_LEFT = 1, TA_JOIN_FULL = 2 } ta_join_kind;

/** A side that lacks the key is NULL. It may use ta_emit_value() and ta_emit(). */
typedef ta_status ta_join_fn(ta_task *task, ta_bytes key, const ta_bytes *left, const ta_bytes *right,
                             void *user, ta_error *err);

/** Calls `fn` for each pair of values with equal keys, and for the lone values that `kind` keeps. */
TA_API ta_collection *ta_join(ta_collection *left, ta_collection *right, ta_join_kind kind,
                              const ta_value_type *type, ta_join_fn *fn, void *user);

/** Shuffles now as joins and groups would. Cache the result, and those that use it need no shuffle of it. */
TA_API ta_collection *ta_partition_by_key(ta_collection *input);

/* Tables. The flow owns them. A partition's groups must fit in memory together. */

typedef struct ta_table ta_table;

/** A group for each key, with its values in order, under empty keys. */
TA_API ta_table *ta_group_by_key(ta_collection *input);
/**
 * Groups by the keys' first `size` bytes. A group's records keep the rest of their keys, and are sorted by
 * that, unless a source promised its own grouping.
 */
TA_API ta_table *ta_group_by_prefix(ta_collection *input, size_t size);

/** Called once, while building, with a stand-in for any group. It may use collections from outside too. */
typedef ta_collection *ta_pipeline_fn(ta_collection *group, void *user);

/** The table with `fn` applied to each group. A group that becomes empty is still there, and counts 0. */
TA_API ta_table *ta_apply_values(ta_table *table, ta_pipeline_fn *fn, void *user);
/** The records of all groups, each with its group's key before its own. */
TA_API ta_collection *ta_flatten(ta_table *table);

/** The key of the innermost group that a callback works in, or an empty one. */
TA_API ta_bytes ta_task_group(const ta_task *task);

TA_END_DECLS
#endif

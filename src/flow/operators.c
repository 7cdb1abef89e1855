/* The operators that are made of others. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "flow/plan.h"

enum { MEMORY_PARTITIONS = 64 };

/* A copy of `state` for a step on `input`. NULL on failure, which makes the step fail too. */
#define KEPT_FOR(input, state) ((input) ? ta_flow_copy((input)->flow, &(state), 1, sizeof(state)) : NULL)

static ta_status read_memory(ta_task *task, uint64_t partition, void *user, ta_error *err)
{
    const ta_batch *all = user;
    const size_t parts = TA_MIN_OF(all->count, MEMORY_PARTITIONS);
    const size_t first = (size_t)(partition * all->count / parts),
                 end = (size_t)((partition + 1) * all->count / parts);
    return ta_emit_all((ta_records){all->records + first, end - first}, task->worker, task->receiver, err);
}

static void free_batch(void *batch)
{
    ta_batch_free(batch);
}

ta_collection *ta_read_memory(ta_flow *flow, const ta_value_type *type, const ta_record *records,
                              size_t count)
{
    if (!records && count > 0)
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "ta_read_memory: `records` is NULL");
    ta_batch *all = ta_flow_ok(flow) ? ta_flow_alloc(flow, 1, sizeof *all) : NULL;
    ta_collection *source = ta_read(flow,
                                    TA_OPTIONS(ta_source, .partitions = TA_MIN_OF(count, MEMORY_PARTITIONS),
                                               .type = type, .read = read_memory),
                                    all);
    if (!all || !source || !ta_flow_own(flow, all, free_batch))
        return NULL;
    *all = ta_batch_for(source);
    ta_error err;
    for (size_t i = 0; i < count; i++) {
        const ta_record *record = &records[i];
        if ((!record->key.data && record->key.size > 0) || (!record->value.data && record->value.size > 0))
            return ta_flow_fail(flow, TA_ERR_ARGUMENT, "ta_read_memory: record %zu has a size but no data",
                                i);
        if (!ta_flow_accept(flow, ta_batch_add(all, record, &err), &err))
            return NULL;
    }
    return ta_named(source, "memory");
}

/* Filter, distinct, sort and take */

typedef struct {
    ta_filter_fn *fn;
    void *user;
} filter;

static ta_status emit_if_kept(ta_task *task, const ta_record *record, void *user, ta_error *err)
{
    const filter *test = user;
    return test->fn(task, record, test->user) ? ta_emit_value(task, record->value, err) : TA_OK;
}

ta_collection *ta_filter(ta_collection *input, ta_filter_fn *fn, void *user)
{
    if (!input || !fn)
        return ta_flow_fail(ta_collection_flow(input), TA_ERR_ARGUMENT, "ta_filter: `fn` is NULL");
    const filter test = {fn, user};
    return ta_named(ta_map_values(input, input->type, emit_if_kept, KEPT_FOR(input, test)), "filter");
}

static ta_status keep_first(ta_task *task, ta_bytes key, ta_bytes so_far, ta_bytes next, void *user,
                            ta_error *err)
{
    (void)key, (void)next, (void)user;
    return ta_emit_value(task, so_far, err);
}

ta_collection *ta_distinct(ta_collection *input)
{
    return ta_named(ta_reduce_by_key(input, keep_first, NULL), "distinct");
}

ta_collection *ta_sort(ta_collection *input)
{
    return ta_sort_shuffled(ta_shuffle(input, 0), 0);
}

ta_collection *ta_partition_by_key(ta_collection *input)
{
    return ta_grouped(input, TA_WHOLE_KEY, true);
}

typedef struct {
    uint64_t left;
    ta_receiver receiver;
} taking;

static ta_status take_record(const ta_record *record, void *state, ta_error *err)
{
    taking *take = state;
    if (take->left == 0)
        return TA_OK;
    take->left--;
    return take->receiver.accept(record, take->receiver.state, err);
}

static ta_status take_partition(const ta_collection *collection, uint64_t partition, const ta_worker *worker,
                                ta_receiver receiver, ta_error *err)
{
    taking take = {*(const uint64_t *)collection->state, receiver};
    return ta_compute_input(collection, partition, worker, (ta_receiver){take_record, &take}, err);
}

static ta_collection *take_of_each_partition(ta_collection *input, uint64_t count)
{
    static const ta_collection_ops ops = {"take", .compute = take_partition};
    return ta_collection_new(ta_collection_flow(input), &input, 1, &ops, &count, sizeof count);
}

ta_collection *ta_take(ta_collection *input, uint64_t count)
{
    ta_collection *heads = take_of_each_partition(input, count);
    return heads && heads->partitions > 1 ? take_of_each_partition(ta_shuffle(heads, 0), count) : heads;
}

/* Single values */

static ta_status drop_key(ta_task *task, const ta_record *record, void *user, ta_error *err)
{
    (void)user;
    return ta_emit(task, (ta_bytes){0}, record->value, err);
}

static ta_collection *values_of(ta_collection *input)
{
    return input ? ta_named(ta_flat_map(input, input->type, drop_key, NULL), "values") : NULL;
}

ta_collection *ta_reduce(ta_collection *input, ta_reduce_fn *fn, void *user)
{
    return ta_fold_neighbours(ta_shuffle(ta_fold_neighbours(values_of(input), fn, user), 0), fn, user);
}

static ta_status add_ints(void *so_far, const void *next, void *user, ta_error *err)
{
    (void)user;
    int64_t value, *sum = so_far;
    memcpy(&value, next, sizeof value);
    return __builtin_add_overflow(*sum, value, sum)
               ? TA_FAIL(err, TA_ERR_LIMIT, "a sum passes the range of int64")
               : TA_OK;
}

#define COMBINER(name, type, result)                                                 \
    static ta_status name(void *so_far, const void *next, void *user, ta_error *err) \
    {                                                                                \
        (void)user, (void)err;                                                       \
        type a = *(type *)so_far, b;                                                 \
        memcpy(&b, next, sizeof b);                                                  \
        *(type *)so_far = (result);                                                  \
        return TA_OK;                                                                \
    }
COMBINER(add_doubles, double, a + b)
COMBINER(least_int, int64_t, b < a ? b : a)
COMBINER(least_double, double, b < a || isnan(a) ? b : a)
COMBINER(greatest_int, int64_t, b > a ? b : a)
COMBINER(greatest_double, double, b > a || isnan(a) ? b : a)

static ta_accumulate_fn *choose(ta_collection *input, ta_number number, ta_accumulate_fn *of_ints,
                                ta_accumulate_fn *of_doubles)
{
    if ((unsigned)number > TA_NUMBER_DOUBLE)
        ta_flow_fail(ta_collection_flow(input), TA_ERR_ARGUMENT, "there is no kind of number %d",
                     (int)number);
    return number == TA_NUMBER_INT64 ? of_ints : of_doubles;
}

static ta_collection *combine_numbers(ta_collection *input, ta_accumulate_fn *fn, bool zero_if_empty,
                                      const char *name)
{
    static const int64_t zero; /* as a double too */
    ta_collection *parts = ta_combine_partitions(values_of(input), (ta_combiner){sizeof zero, .fn = fn});
    return ta_named(ta_combine_partitions(ta_shuffle(parts, 0),
                                          (ta_combiner){sizeof zero, fn, NULL, zero_if_empty ? &zero : NULL}),
                    name);
}

ta_collection *ta_sum(ta_collection *input, ta_number number)
{
    return combine_numbers(input, choose(input, number, add_ints, add_doubles), true, "sum");
}

ta_collection *ta_min(ta_collection *input, ta_number number)
{
    return combine_numbers(input, choose(input, number, least_int, least_double), false, "min");
}

ta_collection *ta_max(ta_collection *input, ta_number number)
{
    return combine_numbers(input, choose(input, number, greatest_int, greatest_double), false, "max");
}

static ta_status emit_one(ta_task *task, const ta_record *record, void *user, ta_error *err)
{
    (void)record, (void)user;
    return ta_emit_value(task, (ta_bytes){&(int64_t){1}, sizeof(int64_t)}, err);
}

ta_collection *ta_count(ta_collection *input)
{
    return combine_numbers(ta_map_values(input, NULL, emit_one, NULL), add_ints, true, "count");
}

ta_collection *ta_sum_by_key(ta_collection *input, ta_number number)
{
    return ta_accumulate_by_key(input, sizeof(int64_t), choose(input, number, add_ints, add_doubles), NULL);
}

ta_status ta_get(ta_flow *flow, ta_collection *single, void *value, size_t size, ta_error *err)
{
    TA_TRY(ta_flow_check(flow, err));
    TA_REQUIRE(value, err);
    if (!single || single->flow != flow || single->type)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "ta_get needs a collection of plain bytes, of this flow");
    const ta_records *got = ta_collect(single);
    TA_TRY(ta_flow_run(flow, err));
    if (got->count != 1)
        return TA_FAIL(err, TA_ERR_MISMATCH, "ta_get needs one value, and there are %zu", got->count);
    if (got->items->value.size != size)
        return TA_FAIL(err, TA_ERR_MISMATCH, "ta_get has room for %zu bytes, and the value has %zu", size,
                       got->items->value.size);
    memcpy(value, got->items->value.data, size);
    return TA_OK;
}

/* Joins */

typedef struct {
    ta_join_kind kind;
    ta_join_fn *fn;
    void *user;
} join_state;

static ta_status join_groups(ta_task *task, ta_bytes key, const ta_records *groups, void *user, ta_error *err)
{
    const join_state *join = user;
    const ta_records left = groups[0], right = groups[1];
    if ((left.count == 0 && join->kind != TA_JOIN_FULL) || (right.count == 0 && join->kind == TA_JOIN_INNER))
        return TA_OK;
    for (size_t i = 0; i < TA_MAX_OF(left.count, 1); i++)
        for (size_t j = 0; j < TA_MAX_OF(right.count, 1); j++) {
            TA_TRY(ta_task_cancelled(task) ? ta_fail_cancelled(err) : task->status);
            TA_TRY(join->fn(task, key, left.count ? &left.items[i].value : NULL,
                            right.count ? &right.items[j].value : NULL, join->user, err));
        }
    return TA_OK;
}

ta_collection *ta_join(ta_collection *left, ta_collection *right, ta_join_kind kind,
                       const ta_value_type *type, ta_join_fn *fn, void *user)
{
    ta_collection *const sides[] = {left, right};
    ta_flow *flow = ta_collections_flow(sides, 2, __func__);
    if (!flow || !fn || (unsigned)kind > TA_JOIN_FULL)
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "ta_join needs a function and a known kind");
    const join_state join = {kind, fn, user};
    return ta_named(ta_cogroup(sides, 2, type, join_groups, KEPT_FOR(left, join)), "join");
}

/* Sources, and the steps that need no shuffle. */
#include <string.h>

#include "base/memory.h"
#include "flow/plan.h"

bool ta_holds_type(const ta_collection *collection, const ta_value_type *type)
{
    return collection->type && strcmp(collection->type->name, type->name) == 0;
}

ta_flow *ta_collection_flow(const ta_collection *collection)
{
    return collection ? collection->flow : NULL;
}

ta_collection *ta_collection_new(ta_flow *flow, ta_collection *const *inputs, int count,
                                 const ta_collection_ops *ops, const void *state, size_t state_size)
{
    if (!ta_flow_ok(flow))
        return NULL;
    ta_collection made = {.flow = flow, .id = flow->collections++, .partitions = 1};
    if (count > 0) {
        made.type = inputs[0]->type;
        made.partitions = inputs[0]->partitions;
        made.order = inputs[0]->order;
        made.scope = inputs[0]->scope;
    }
    for (int i = 0; i < count; i++) {
        made.depth = TA_MAX_OF(made.depth, inputs[i]->depth + 1);
        made.task_memory = TA_MAX_OF(made.task_memory, inputs[i]->task_memory);
        made.reads_exchange |= inputs[i]->reads_exchange;
    }
    if (made.depth > TA_MAX_FLOW_DEPTH)
        return ta_flow_fail(flow, TA_ERR_LIMIT, "a chain of steps is longer than the limit of %d",
                            TA_MAX_FLOW_DEPTH);
    made.ops = ops;
    made.name = ops->name;
    made.state = ta_flow_copy(flow, state, 1, state_size);
    made.inputs = ta_flow_copy(flow, inputs, (size_t)count, sizeof(ta_collection *));
    made.input_count = count;
    return ta_flow_ok(flow) ? ta_flow_copy(flow, &made, 1, sizeof made) : NULL;
}

ta_collection *ta_with_type(ta_collection *collection, const ta_value_type *type)
{
    if (!collection)
        return NULL;
    ta_flow *flow = collection->flow;
    collection->type = NULL;
    if (!type)
        return collection;
    ta_value_type copy;
    ta_error err;
    if (!ta_flow_accept(flow, TA_READ_SIZED(ta_value_type, &copy, type, &err), &err))
        return NULL;
    if (!copy.name || !copy.retain || !copy.release)
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "a value type needs a name, `retain` and `release`");
    if (!copy.encode != !copy.decode)
        return ta_flow_fail(flow, TA_ERR_ARGUMENT,
                            "a value type needs both `encode` and `decode`, or neither");
    copy.name = ta_flow_copy_text(flow, copy.name);
    collection->type = ta_flow_copy(flow, &copy, 1, sizeof copy);
    return ta_flow_ok(flow) ? collection : NULL;
}

ta_collection *ta_named(ta_collection *collection, const char *name)
{
    if (collection)
        collection->name = name;
    return collection;
}

ta_flow *ta_collections_flow(ta_collection *const *inputs, int count, const char *step)
{
    ta_flow *flow = NULL;
    for (int i = 0; inputs && i < count && !flow; i++)
        flow = ta_collection_flow(inputs[i]);
    for (int i = 0; flow && i < count; i++)
        if (!inputs[i] || inputs[i]->flow != flow)
            return ta_flow_fail(flow, TA_ERR_ARGUMENT, "%s: input %d is NULL or of another flow", step, i);
    return ta_flow_ok(flow) ? flow : NULL;
}

ta_status ta_compute_all(const ta_collection *collection, const ta_worker *worker, ta_receiver receiver,
                         ta_error *err)
{
    for (uint64_t partition = 0; partition < collection->partitions; partition++)
        TA_TRY(collection->ops->compute(collection, partition, worker, receiver, err));
    return TA_OK;
}

/* Tasks */

static bool is_cancelled(const ta_worker *worker)
{
    const ta_lone_task *lone = worker->lone;
    return ta_flow_cancelled(worker->flow) || (lone ? lone->cancelled && lone->cancelled(lone->user)
                                                    : worker->partition >= atomic_load(worker->wanted_below));
}

bool ta_task_cancelled(const ta_task *task)
{
    return is_cancelled(task->worker);
}

int ta_task_worker(const ta_task *task)
{
    return task->worker->index;
}

uint64_t ta_task_lag(const ta_task *task)
{
    return task->worker->lag;
}

uint64_t ta_task_lead(const ta_task *task)
{
    const uint64_t end = atomic_load(task->worker->wanted_below), next = task->worker->partition + 1;
    return end > next ? end - next : 0;
}

void ta_task_set_context(ta_task *task, void *context)
{
    task->context = context;
}

void *ta_task_context(const ta_task *task)
{
    return task->context;
}

static ta_status emit(ta_task *task, const ta_record *record, ta_error *err)
{
    ta_error unread;
    err = err ? err : &unread;
    if (task->status != TA_OK)
        return task->status;
    if (!record)
        task->status = ta_fail(err, TA_ERR_ARGUMENT, "this callback must use %s",
                               task->key ? "ta_emit_value(), which keeps the key" : "ta_emit(), with a key");
    else if ((!record->key.data && record->key.size > 0) || (!record->value.data && record->value.size > 0))
        task->status = ta_fail(err, TA_ERR_ARGUMENT, "an emitted key or value has a size but no data");
    else if (is_cancelled(task->worker))
        task->status = ta_fail_cancelled(err);
    else
        task->status = task->receiver.accept(record, task->receiver.state, err);
    return task->status;
}

ta_status ta_emit(ta_task *task, ta_bytes key, ta_bytes value, ta_error *err)
{
    TA_REQUIRE(task, err);
    return emit(task, task->key && !task->any_key ? NULL : &(ta_record){key, value}, err);
}

ta_status ta_emit_value(ta_task *task, ta_bytes value, ta_error *err)
{
    TA_REQUIRE(task, err);
    return emit(task, task->key ? &(ta_record){*task->key, value} : NULL, err);
}

ta_status ta_emit_all(ta_records records, const ta_worker *worker, ta_receiver receiver, ta_error *err)
{
    for (size_t i = 0; i < records.count; i++)
        TA_TRY(is_cancelled(worker) ? ta_fail_cancelled(err)
                                    : receiver.accept(&records.items[i], receiver.state, err));
    return TA_OK;
}

const ta_records *ta_task_side(const ta_task *task, int index)
{
    return task && index >= 0 && index < task->side_count ? &task->sides[index] : NULL;
}

ta_status ta_task_result(const ta_task *task, ta_status status, ta_error *err)
{
    /* A callback that ignores a failed emit must not lose a record silently. */
    return ta_callback_result(err, status != TA_OK ? status : task->status);
}

/* Sources */

typedef struct {
    ta_source source;
    void *user;
} source_state;

static ta_status read_partition(const ta_collection *collection, uint64_t partition, const ta_worker *worker,
                                ta_receiver receiver, ta_error *err)
{
    const source_state *state = collection->state;
    ta_task task = {worker, .receiver = receiver};
    ta_error_clear(err);
    return ta_task_result(&task, state->source.read(&task, partition, state->user, err), err);
}

static void begin_source(ta_collection *collection)
{
    const source_state *state = collection->state;
    if (state->source.begin)
        state->source.begin(state->user);
}

static void end_source(ta_collection *collection)
{
    const source_state *state = collection->state;
    if (state->source.end)
        state->source.end(state->user);
}

ta_collection *ta_read(ta_flow *flow, const ta_source *source, void *user)
{
    static const ta_collection_ops ops = {"source", read_partition, .begin = begin_source, .end = end_source};
    source_state state = {.user = user};
    ta_error err;
    if (!ta_flow_accept(flow, TA_READ_SIZED(ta_source, &state.source, source, &err), &err))
        return NULL;
    if (!state.source.read)
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "ta_read: the source has no `read` function");
    ta_collection *collection = ta_collection_new(flow, NULL, 0, &ops, &state, sizeof state);
    if (!collection)
        return NULL;
    collection->partitions = state.source.partitions;
    collection->order =
        (ta_order){state.source.grouped,
                   .prefix = state.source.grouped_prefix ? state.source.grouped_prefix : TA_WHOLE_KEY};
    collection->task_memory = state.source.task_memory;
    return ta_with_type(collection, state.source.type);
}

/* Maps. Their inputs after the first are their side inputs. */

typedef struct {
    ta_record_fn *fn;
    void *user;
    bool keeps_keys;
} map_state;

typedef struct {
    const map_state *map;
    ta_task task;
} mapping;

static ta_status map_record(const ta_record *record, void *state, ta_error *err)
{
    mapping *step = state;
    step->task.key = step->map->keeps_keys ? &record->key : NULL;
    ta_error_clear(err);
    return ta_task_result(&step->task, step->map->fn(&step->task, record, step->map->user, err), err);
}

static ta_status map_partition(const ta_collection *collection, uint64_t partition, const ta_worker *worker,
                               ta_receiver receiver, ta_error *err)
{
    ta_records sides[TA_MAX_SIDE_INPUTS];
    for (int i = 1; i < collection->input_count; i++)
        TA_TRY(ta_held_records(collection->inputs[i], worker, &sides[i - 1], err));
    mapping step = {collection->state,
                    {worker, receiver, .sides = sides, .side_count = collection->input_count - 1}};
    return ta_compute_input(collection, partition, worker, (ta_receiver){map_record, &step}, err);
}

/* It only carries a side input, its state, to the map that follows. */
static const ta_collection_ops side_ops = {"side", .compute = ta_compute_input};

ta_collection *ta_with_side(ta_collection *input, ta_collection *side)
{
    ta_flow *flow = ta_collections_flow((ta_collection *[]){input, side}, 2, __func__);
    return ta_collection_new(flow, &input, 1, &side_ops, &side, sizeof(ta_collection *));
}

static ta_collection *map(ta_collection *input, const ta_value_type *type, map_state state)
{
    static const ta_collection_ops ops = {"map", .compute = map_partition};
    ta_flow *flow = ta_collection_flow(input);
    if (!input || !state.fn)
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "a map needs a function, and `fn` is NULL");
    ta_collection *all[1 + TA_MAX_SIDE_INPUTS], **inputs = all + TA_MAX_SIDE_INPUTS;
    int count = 1;
    for (; input->ops == &side_ops; input = input->inputs[0], count++) {
        if (count > TA_MAX_SIDE_INPUTS)
            return ta_flow_fail(flow, TA_ERR_LIMIT, "a step takes at most %d side inputs",
                                TA_MAX_SIDE_INPUTS);
        *inputs-- = *(ta_collection **)input->state;
    }
    inputs[0] = input;
    inputs[0] = ta_in_scope(input, ta_innermost_scope(inputs, count));
    for (int i = 1; i < count; i++)
        inputs[i] = ta_held(inputs[i], true);
    ta_collection *collection = ta_collection_new(flow, inputs, count, &ops, &state, sizeof state);
    if (collection && !state.keeps_keys)
        collection->order = (ta_order){0};
    return ta_with_type(collection, type);
}

ta_collection *ta_map_values(ta_collection *input, const ta_value_type *type, ta_record_fn *fn, void *user)
{
    return map(input, type, (map_state){fn, user, true});
}

ta_collection *ta_flat_map(ta_collection *input, const ta_value_type *type, ta_record_fn *fn, void *user)
{
    return ta_named(map(input, type, (map_state){fn, user, false}), "flat map");
}

/* Unions: the partitions of each input in turn. The state points to the first partition of each. */

static ta_status union_partition(const ta_collection *collection, uint64_t partition, const ta_worker *worker,
                                 ta_receiver receiver, ta_error *err)
{
    const uint64_t *starts = *(uint64_t **)collection->state;
    const int which = ta_find_part(starts, collection->input_count, partition);
    const ta_collection *input = collection->inputs[which];
    return input->ops->compute(input, partition - starts[which], worker, receiver, err);
}

int ta_find_part(const uint64_t *starts, int count, uint64_t item)
{
    int low = 0;
    for (int high = count; high - low > 1;) {
        const int middle = low + (high - low) / 2;
        *(starts[middle] <= item ? &low : &high) = middle;
    }
    return low;
}

const char *ta_type_name(const ta_value_type *type)
{
    return type ? type->name : "plain bytes";
}

ta_collection *ta_union(ta_collection *const *inputs, int count)
{
    static const ta_collection_ops ops = {"union", .compute = union_partition, .concatenates = true};
    ta_flow *flow = ta_collections_flow(inputs, count, __func__);
    ta_collection **parts = flow ? ta_in_one_scope(inputs, count) : NULL;
    uint64_t *starts = parts ? ta_flow_alloc(flow, (size_t)count, sizeof *starts) : NULL;
    if (!starts)
        return NULL;
    uint64_t partitions = 0;
    for (int i = 0; i < count; i++) {
        const ta_value_type *first = parts[0]->type, *type = parts[i]->type;
        if (!type != !first || strcmp(ta_type_name(type), ta_type_name(first)) != 0)
            return ta_flow_fail(flow, TA_ERR_MISMATCH, "ta_union: input 0 holds %s, and input %d %s",
                                ta_type_name(first), i, ta_type_name(type));
        starts[i] = partitions;
        if (__builtin_add_overflow(partitions, parts[i]->partitions, &partitions))
            return ta_flow_fail(flow, TA_ERR_LIMIT, "ta_union: the inputs have 2^64 partitions or more");
    }
    ta_collection *collection = ta_collection_new(flow, parts, count, &ops, &starts, sizeof starts);
    if (collection && count > 1) {
        collection->partitions = partitions;
        collection->order = (ta_order){0};
    }
    return collection;
}

/* All of a key's records at once: cogroups, and the tables that run a pipeline on each group. */
#include <string.h>

#include "base/memory.h"
#include "flow/plan.h"

/* Cogroups */

typedef struct {
    int count; /* of the inputs that are grouped; a table's pipeline comes after them */
    size_t prefix;
    ta_cogroup_fn *fn;
    void *user;
} cogroup_state;

static ta_bytes prefix_of(ta_bytes key, size_t size)
{
    return (ta_bytes){key.data, TA_MIN_OF(key.size, size)};
}

/* Moves `groups` on to the lowest key that follows them. Several inputs are sorted; a lone one need not be.
 */
static bool next_groups(const cogroup_state *state, const ta_batch *inputs, ta_records *groups, ta_bytes *key)
{
    bool found = false;
    for (int i = 0; i < state->count; i++) {
        if (groups[i].count > 0)
            groups[i] = (ta_records){groups[i].items + groups[i].count, 0};
        if (inputs[i].count == 0 || groups[i].items == inputs[i].records + inputs[i].count)
            continue;
        const ta_bytes next = prefix_of(groups[i].items->key, state->prefix);
        if (!found || ta_key_compare(next, *key) < 0)
            *key = next;
        found = true;
    }
    for (int i = 0; found && i < state->count; i++) {
        ta_records *group = &groups[i];
        const size_t left =
            inputs[i].count ? inputs[i].count - (size_t)(group->items - inputs[i].records) : 0;
        while (group->count < left &&
               ta_key_compare(prefix_of(group->items[group->count].key, state->prefix), *key) == 0)
            group->count++;
    }
    return found;
}

static ta_status visit_groups(const ta_collection *collection, uint64_t partition, ta_task *task,
                              ta_batch *inputs, ta_records *groups, ta_error *err)
{
    const cogroup_state *state = collection->state;
    for (int i = 0; i < state->count; i++) {
        const ta_collection *input = collection->inputs[i];
        inputs[i] = ta_batch_for(input);
        TA_TRY(input->ops->compute(input, partition, task->worker, (ta_receiver){ta_batch_accept, &inputs[i]},
                                   err));
        groups[i] = (ta_records){inputs[i].records, 0};
    }
    for (ta_bytes key = {0}; next_groups(state, inputs, groups, &key);) {
        ta_task for_key = *task;
        for_key.key = &key;
        ta_error_clear(err);
        TA_TRY(ta_task_cancelled(task)
                   ? ta_fail_cancelled(err)
                   : ta_task_result(&for_key, state->fn(&for_key, key, groups, state->user, err), err));
    }
    return TA_OK;
}

static ta_status cogroup_partition(const ta_collection *collection, uint64_t partition,
                                   const ta_worker *worker, ta_receiver receiver, ta_error *err)
{
    const size_t count = (size_t)((const cogroup_state *)collection->state)->count;
    ta_batch *inputs = ta_alloc_zeroed(count, sizeof *inputs, err);
    ta_records *groups = inputs ? ta_alloc(count, sizeof *groups, err) : NULL;
    ta_task task = {worker, receiver, .any_key = true};
    const ta_status status =
        groups ? visit_groups(collection, partition, &task, inputs, groups, err) : TA_ERR_MEMORY;
    for (size_t i = 0; inputs && i < count; i++)
        ta_batch_free(&inputs[i]);
    free(groups);
    free(inputs);
    return status;
}

static ta_collection *new_cogroup(ta_flow *flow, ta_collection *const *inputs, int count,
                                  const ta_value_type *type, cogroup_state state)
{
    static const ta_collection_ops ops = {"cogroup", .compute = cogroup_partition};
    ta_collection *made = ta_collection_new(flow, inputs, count, &ops, &state, sizeof state);
    if (made)
        made->order = (ta_order){0};
    return ta_with_type(made, type);
}

ta_collection *ta_cogroup(ta_collection *const *inputs, int count, const ta_value_type *type,
                          ta_cogroup_fn *fn, void *user)
{
    ta_flow *flow = ta_collections_flow(inputs, count, __func__);
    if (!flow || !fn)
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "ta_cogroup: `fn` is NULL");
    ta_collection **grouped = ta_in_one_scope(inputs, count);
    if (!grouped)
        return NULL;
    for (int i = 0; i < count; i++)
        grouped[i] = ta_grouped(grouped[i], TA_WHOLE_KEY, count > 1);
    return new_cogroup(flow, grouped, count, type, (cogroup_state){count, TA_WHOLE_KEY, fn, user});
}

/* Groups at work */

typedef struct memory {
    struct memory *next;
    const ta_collection *held;
    ta_batch records;
} memory;

typedef struct ta_group {
    struct ta_group *outer;
    const ta_nesting *scope;
    ta_bytes key;
    ta_records records;
    memory *memories;
    ta_receiver receiver; /* of the flattened records */
    char *long_key;       /* the group's key, and then a record's */
    size_t long_key_capacity;
} ta_group;

static ta_group *find_group(const ta_worker *worker, const ta_nesting *scope)
{
    ta_group *group = worker->group;
    while (group->scope != scope)
        group = group->outer;
    return group;
}

ta_bytes ta_task_group(const ta_task *task)
{
    return task && task->worker->group ? task->worker->group->key : (ta_bytes){0};
}

ta_status ta_group_remember(const ta_collection *held, bool sorted, const ta_worker *worker, ta_records *out,
                            ta_error *err)
{
    ta_worker in_scope = *worker;
    ta_group *group = in_scope.group = find_group(worker, held->scope);
    memory *known = group->memories;
    while (known && known->held != held)
        known = known->next;
    if (!known) {
        if (!(known = ta_alloc(1, sizeof *known, err)))
            return TA_ERR_MEMORY;
        *known = (memory){group->memories, held, ta_batch_for(held)};
        group->memories = known;
        TA_TRY(
            ta_compute_all(held->inputs[0], &in_scope, (ta_receiver){ta_batch_accept, &known->records}, err));
        TA_TRY(sorted ? ta_batch_sort(&known->records, err) : TA_OK);
    }
    *out = ta_batch_records(&known->records);
    return TA_OK;
}

static ta_status read_group(const ta_collection *collection, uint64_t partition, const ta_worker *worker,
                            ta_receiver receiver, ta_error *err)
{
    (void)partition;
    const ta_group *group = find_group(worker, collection->scope);
    ta_task task = {worker, .receiver = receiver};
    for (size_t i = 0; i < group->records.count; i++) {
        const ta_record *record = &group->records.items[i];
        const ta_bytes rest = {(const char *)record->key.data + group->key.size,
                               record->key.size - group->key.size};
        TA_TRY(ta_emit(&task, rest, record->value, err));
    }
    return TA_OK;
}

static ta_status leave_group(const ta_record *record, void *state, ta_error *err)
{
    ta_group *group = state;
    ta_bytes key = group->key;
    if (record->key.size > 0) {
        key.size = ta_size_add(key.size, record->key.size);
        TA_TRY(ta_reserve(&group->long_key, &group->long_key_capacity, key.size, 1, err));
        memcpy(mempcpy(group->long_key, key.data, group->key.size), record->key.data, record->key.size);
        key.data = group->long_key;
    }
    return group->receiver.accept(&(ta_record){key, record->value}, group->receiver.state, err);
}

static ta_status run_pipeline(ta_task *task, ta_bytes key, const ta_records *groups, void *user,
                              ta_error *err)
{
    const ta_collection *pipeline = user;
    ta_group group = {task->worker->group, pipeline->scope, key, groups[0], .receiver = task->receiver};
    ta_worker inside = *task->worker;
    inside.group = &group;
    const ta_status status = ta_compute_all(pipeline, &inside, (ta_receiver){leave_group, &group}, err);
    while (group.memories) {
        memory *spent = group.memories;
        group.memories = spent->next;
        ta_batch_free(&spent->records);
        free(spent);
    }
    free(group.long_key);
    return status;
}

/* Scopes */

static bool encloses(const ta_nesting *outer, const ta_nesting *inner)
{
    while (inner && inner != outer)
        inner = inner->outer;
    return inner == outer;
}

static void *fail_outside(ta_flow *flow)
{
    return ta_flow_fail(flow, TA_ERR_ARGUMENT,
                        "a collection from inside a table's groups is used outside them: return it from the "
                        "pipeline, and flatten the table");
}

const ta_nesting *ta_innermost_scope(ta_collection *const *inputs, int count)
{
    const ta_nesting *scope = NULL;
    for (int i = 0; i < count; i++)
        if (encloses(scope, inputs[i]->scope))
            scope = inputs[i]->scope;
        else if (!encloses(inputs[i]->scope, scope))
            fail_outside(inputs[i]->flow);
    return scope;
}

ta_collection *ta_in_scope(ta_collection *input, const ta_nesting *scope)
{
    static const ta_collection_ops ops = {"from outside", .compute = ta_compute_input};
    if (input->scope == scope)
        return input;
    if (!encloses(input->scope, scope))
        return fail_outside(input->flow);
    ta_collection *held = ta_held(input, false),
                  *inside = ta_collection_new(input->flow, &held, 1, &ops, NULL, 0);
    if (inside)
        inside->scope = scope;
    return inside;
}

ta_collection **ta_in_one_scope(ta_collection *const *inputs, int count)
{
    ta_flow *flow = inputs[0]->flow;
    const ta_nesting *scope = ta_innermost_scope(inputs, count);
    ta_collection **all = ta_flow_alloc(flow, (size_t)count, sizeof(ta_collection *));
    for (int i = 0; all && i < count; i++)
        all[i] = ta_in_scope(inputs[i], scope);
    return ta_flow_ok(flow) ? all : NULL;
}

/* Tables */

struct ta_table {
    ta_collection *grouped, *pipeline;
};

static ta_table *new_table(ta_collection *grouped, ta_collection *pipeline)
{
    return pipeline ? ta_flow_copy(pipeline->flow, &(ta_table){grouped, pipeline}, 1, sizeof(ta_table))
                    : NULL;
}

ta_table *ta_group_by_prefix(ta_collection *input, size_t size)
{
    static const ta_collection_ops ops = {"each group", .compute = read_group};
    /* A table that a pipeline makes lies inside that pipeline's groups, so that its own may use them. */
    if (input && encloses(input->scope, input->flow->applying))
        input = ta_in_scope(input, input->flow->applying);
    ta_collection *grouped = ta_grouped(input, size, false);
    if (!input || !grouped)
        return NULL;
    const ta_nesting scope = {input->scope, size};
    ta_collection *group = ta_collection_new(input->flow, NULL, 0, &ops, &scope, sizeof scope);
    if (group) {
        group->scope = group->state;
        group->type = input->type;
    }
    return new_table(grouped, group);
}

ta_table *ta_group_by_key(ta_collection *input)
{
    return ta_group_by_prefix(input, TA_WHOLE_KEY);
}

ta_table *ta_apply_values(ta_table *table, ta_pipeline_fn *fn, void *user)
{
    ta_flow *flow = table ? table->grouped->flow : NULL;
    if (!flow || !ta_flow_ok(flow))
        return NULL;
    const ta_nesting *outer = flow->applying;
    flow->applying = table->pipeline->scope;
    ta_collection *result = fn ? fn(table->pipeline, user) : NULL;
    flow->applying = outer;
    if (!result || result->flow != flow)
        return ta_flow_fail(flow, TA_ERR_ARGUMENT,
                            "ta_apply_values: `fn` is NULL, or gave no collection of this flow");
    return new_table(table->grouped, ta_in_scope(result, table->pipeline->scope));
}

ta_collection *ta_flatten(ta_table *table)
{
    if (!table)
        return NULL;
    ta_collection *pipeline = table->pipeline;
    return ta_named(new_cogroup(pipeline->flow, (ta_collection *[]){table->grouped, pipeline}, 2,
                                pipeline->type,
                                (cogroup_state){1, pipeline->scope->prefix, run_pipeline, pipeline}),
                    "flatten");
}

/* Sinks, and running them. */
#include "base/memory.h"
#include "flow/link.h"
#include "flow/outputs.h"
#include "flow/watch.h"
#include "flow/work.h"

void ta_write(ta_collection *input, const ta_sink *sink, void *user)
{
    ta_flow *flow = ta_collection_flow(input);
    ta_pending_sink *pending = ta_flow_ok(flow) ? ta_flow_alloc(flow, 1, sizeof *pending) : NULL;
    ta_error err;
    if (!pending || !ta_flow_accept(flow, TA_READ_SIZED(ta_sink, &pending->sink, sink, &err), &err))
        return;
    if (!pending->sink.write) {
        ta_flow_fail(flow, TA_ERR_ARGUMENT, "ta_write: the sink has no `write` function");
        return;
    }
    if (input->scope || (unsigned)pending->sink.kind > TA_SINK_OUTPUT) {
        ta_flow_fail(flow, TA_ERR_ARGUMENT, "ta_write: %s",
                     input->scope ? "a sink cannot be inside a table's groups: flatten the table first"
                                  : "the sink's kind is unknown");
        return;
    }
    pending->input = input;
    pending->user = user;
    *flow->sinks_end = pending;
    flow->sinks_end = &pending->next;
}

/* It waits as a sink with no input. */
void ta_flow_add_work(ta_flow *flow, ta_status (*work)(void *user, ta_error *err), void *user)
{
    const ta_pending_sink waiting = {.sink.commit = work, .user = user};
    ta_pending_sink *pending = ta_flow_ok(flow) ? ta_flow_copy(flow, &waiting, 1, sizeof waiting) : NULL;
    if (pending) {
        *flow->sinks_end = pending;
        flow->sinks_end = &pending->next;
    }
}

bool ta_flow_is_on_cluster(const ta_flow *flow)
{
    return flow->link != NULL;
}

static ta_status write_records(ta_batch *records, uint64_t partition, void *state, ta_error *err)
{
    (void)partition;
    const ta_pending_sink *pending = state;
    for (size_t i = 0; i < records->count; i++) {
        ta_error_clear(err);
        TA_TRY(ta_callback_result(err, pending->sink.write(&records->records[i], pending->user, err)));
    }
    return TA_OK;
}

static ta_status call_if_given(ta_status (*step)(void *user, ta_error *err), void *user, ta_error *err)
{
    ta_error_clear(err);
    return step ? ta_callback_result(err, step(user, err)) : TA_OK;
}

ta_collection *ta_with_preparation(ta_collection *collection, ta_status (*prepare)(void *user, ta_error *err),
                                   void *user)
{
    if (collection) {
        collection->prepare = prepare;
        collection->prepare_user = user;
    }
    return collection;
}

static ta_status prepare_for(const ta_plan *plan, const ta_pending_sink *pending, ta_error *err)
{
    for (size_t s = 0; s < plan->count; s++)
        for (size_t m = 0; plan->stages[s].sink == pending && m < plan->stages[s].count; m++) {
            const ta_collection *member = plan->stages[s].members[m];
            TA_TRY(member->prepare ? member->prepare(member->prepare_user, err) : TA_OK);
        }
    return TA_OK;
}

static ta_status run_sink(ta_flow *flow, const ta_plan *plan, ta_pending_sink *pending, ta_error *err)
{
    if (ta_flow_cancelled(flow))
        return ta_fail_cancelled(err);
    if (!pending->input)
        return pending->sink.commit(pending->user, err);
    TA_TRY(prepare_for(plan, pending, err));
    const ta_taker writer = {write_records, pending};
    if (flow->link && !ta_link_runs_sink(flow->link, pending, plan))
        return ta_plan_run(plan, pending, writer, err);
    ta_status status = call_if_given(pending->sink.open, pending->user, err);
    if (status == TA_OK)
        status = ta_plan_run(plan, pending, writer, err);
    if (status == TA_OK)
        status = ta_watch_check(flow, err);
    if (status == TA_OK)
        status = ta_flow_cancelled(flow) ? ta_fail_cancelled(err)
                                         : call_if_given(pending->sink.commit, pending->user, err);
    if (status != TA_OK && pending->sink.discard)
        pending->sink.discard(pending->user);
    return status;
}

ta_status ta_write_now(ta_collection *input, const ta_sink *sink, void *user, ta_error *err)
{
    ta_pending_sink pending = {NULL, input, *sink, user};
    ta_plan plan = {0};
    ta_status status = ta_plan_sinks(input->flow, &pending, &plan, err);
    if (status == TA_OK)
        status = run_sink(input->flow, &plan, &pending, err);
    ta_plan_free(&plan);
    return status;
}

static ta_status begin_run(ta_flow *flow, ta_error *err)
{
    TA_TRY(ta_flow_check(flow, err));
    if (atomic_exchange(&flow->running, true))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "the flow is running already: a callback must not run it");
    return TA_OK;
}

ta_status ta_flow_run_work(ta_flow *flow, ta_status (*work)(void *user, ta_error *err), void *user,
                           ta_error *err)
{
    TA_TRY(begin_run(flow, err));
    ta_watch_begin_run(flow);
    const ta_status status = work(user, err);
    if (flow->link && status != TA_OK)
        ta_link_fail(flow->link, status, err->message);
    atomic_store(&flow->running, false);
    return status;
}

typedef struct reviewer {
    const struct reviewer *earlier;
    void (*review)(ta_flow *flow, void *user);
    void *user;
} reviewer;

static const char reviewers_key;

bool ta_flow_after_runs(ta_flow *flow, void (*review)(ta_flow *flow, void *user), void *user)
{
    void **latest = ta_flow_slot(flow, &reviewers_key);
    reviewer *added =
        latest ? ta_flow_copy(flow, &(reviewer){*latest, review, user}, 1, sizeof *added) : NULL;
    if (added)
        *latest = added;
    return added != NULL;
}

ta_status ta_flow_run(ta_flow *flow, ta_error *err)
{
    TA_TRY(begin_run(flow, err));
    ta_pending_sink *pending = flow->sinks;
    flow->sinks = NULL;
    flow->sinks_end = &flow->sinks;

    ta_error failure;
    ta_plan plan = {0};
    ta_status status = ta_plan_sinks(flow, pending, &plan, &failure);
    if (!pending)
        status = ta_fail(&failure, TA_ERR_ARGUMENT,
                         "the flow has no sink to run: none was added, or its input was NULL");
    const size_t mark = ta_outputs_begin_run(flow);
    ta_watch_begin_run(flow);
    for (; pending && status == TA_OK; pending = pending->next)
        status = run_sink(flow, &plan, pending, &failure);
    ta_plan_free(&plan);
    status = ta_outputs_end_run(flow, mark, status, &failure);
    if (flow->link && status != TA_OK)
        ta_link_fail(flow->link, status, failure.message);
    for (const reviewer *r = ta_flow_peek_slot(flow, &reviewers_key); r && status == TA_OK; r = r->earlier)
        r->review(flow, r->user);
    atomic_store(&flow->running, false);
    return status == TA_OK ? TA_OK : ta_fail(err, status, "%s", failure.message);
}

typedef struct {
    ta_records result;
    ta_batch batch;
    bool complete;
} collector;

bool ta_collected(const ta_records *result)
{
    return ((const collector *)result)->complete;
}

static ta_status collect_record(const ta_record *record, void *user, ta_error *err)
{
    return ta_batch_add(&((collector *)user)->batch, record, err);
}

static ta_status sort_collected(void *user, ta_error *err)
{
    collector *collected = user;
    TA_TRY(ta_batch_sort(&collected->batch, err));
    collected->result = ta_batch_records(&collected->batch);
    collected->complete = true;
    return TA_OK;
}

static void empty_collector(void *user)
{
    collector *collected = user;
    collected->result = (ta_records){0};
    ta_batch_free(&collected->batch);
}

const ta_records *ta_collect(ta_collection *input)
{
    ta_flow *flow = ta_collection_flow(input);
    collector *collected = ta_flow_ok(flow) ? ta_flow_alloc(flow, 1, sizeof *collected) : NULL;
    if (!collected || !ta_flow_own(flow, collected, empty_collector))
        return NULL;
    collected->batch = ta_batch_for(input);
    ta_write(input,
             TA_OPTIONS(ta_sink, .write = collect_record, .commit = sort_collected,
                        .discard = empty_collector, .kind = TA_SINK_MEMORY),
             collected);
    return ta_flow_ok(flow) ? &collected->result : NULL;
}

/* Cutting a plan into stages, running them, and describing them. */
#include <inttypes.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"
#include "flow/link.h"

static ta_status add_members(ta_stage *stage, ta_collection *collection, uint64_t walk, ta_error *err)
{
    if (collection->last_walk == walk)
        return TA_OK;
    collection->last_walk = walk;
    for (int i = 0; !collection->exchange && i < collection->input_count; i++)
        TA_TRY(add_members(stage, collection->inputs[i], walk, err));
    TA_TRY(ta_reserve(&stage->members, &stage->capacity, stage->count + 1, sizeof(ta_collection *), err));
    stage->members[stage->count++] = collection;
    collection->readers++;
    return TA_OK;
}

static ta_status add_stage(ta_plan *plan, const ta_pending_sink *sink, ta_collection *exchange, ta_error *err)
{
    TA_TRY(ta_reserve(&plan->stages, &plan->capacity, plan->count + 1, sizeof *plan->stages, err));
    ta_stage *stage = &plan->stages[plan->count++];
    *stage = (ta_stage){exchange ? exchange->inputs[0] : sink->input, exchange, .sink = sink};
    return add_members(stage, stage->input, ++sink->input->flow->walks, err);
}

static int compare_exchanges(const void *left, const void *right)
{
    const ta_collection *a = ((const ta_stage *)left)->exchange, *b = ((const ta_stage *)right)->exchange;
    return !a || !b ? !a - !b : (a->id > b->id) - (a->id < b->id);
}

ta_status ta_plan_sinks(ta_flow *flow, const ta_pending_sink *sinks, ta_plan *plan, ta_error *err)
{
    const uint64_t planning = ++flow->walks;
    for (const ta_pending_sink *sink = sinks; sink; sink = sink->next) {
        const size_t first = plan->count;
        if (!sink->input)
            continue;
        TA_TRY(add_stage(plan, sink, NULL, err));
        for (size_t s = first; s < plan->count; s++)
            for (size_t m = 0; m < plan->stages[s].count; m++) {
                ta_collection *member = plan->stages[s].members[m];
                if (!member->exchange || member->exchange->filled || member->planned_in == planning)
                    continue;
                member->planned_in = planning;
                TA_TRY(add_stage(plan, sink, member, err));
            }
        /* In the order of building, which has every input before its readers, and the sink's own last. */
        qsort(plan->stages + first, plan->count - first, sizeof *plan->stages, compare_exchanges);
    }
    return TA_OK;
}

void ta_stage_begin(const ta_stage *stage)
{
    for (size_t i = 0; i < stage->count; i++) {
        ta_collection *member = stage->members[i];
        if (member->ops->begin && !member->begun) {
            member->begun = true;
            member->ops->begin(member);
        }
    }
}

/* Lets go of what no later stage reads. */
static void end_stage(ta_stage *stage)
{
    while (stage->count > 0) {
        ta_collection *member = stage->members[--stage->count];
        if (--member->readers > 0)
            continue;
        if (member->begun)
            member->ops->end(member);
        member->begun = false;
        if (member->exchange && (member->exchange->kind != TA_CACHE || !member->exchange->filled))
            ta_uncache(member);
    }
}

void ta_plan_free(ta_plan *plan)
{
    for (size_t i = 0; i < plan->count; i++) {
        end_stage(&plan->stages[i]);
        free(plan->stages[i].members);
    }
    free(plan->stages);
}

static uint64_t hash_collection(uint64_t hash, const ta_collection *collection)
{
    hash = ta_hash_text(ta_hash_text(hash, collection->name), ta_type_name(collection->type));
    hash = ta_hash_word(ta_hash_word(hash, collection->id), collection->partitions);
    hash = ta_hash_word(hash, collection->exchange ? collection->exchange->prefix : collection->order.prefix);
    for (int i = 0; i < collection->input_count; i++)
        hash = ta_hash_word(hash, collection->inputs[i]->id);
    return hash;
}

static ta_status run_stage(ta_stage *stage, ta_taker taker, ta_error *err)
{
    ta_flow *flow = stage->input->flow;
    for (size_t i = 0; i < stage->count; i++)
        flow->fingerprint = hash_collection(flow->fingerprint, stage->members[i]);
    if (stage->exchange)
        flow->fingerprint = hash_collection(flow->fingerprint, stage->exchange);
    stage->number = flow->stages++;
    stage->fingerprint = flow->fingerprint;
    if (flow->link)
        return ta_link_run(flow->link, stage, taker, err);
    ta_stage_begin(stage);
    return ta_pool_run(stage->input, 0, stage->input->partitions, taker, err);
}

static ta_status fill_exchange(ta_stage *stage, ta_error *err)
{
    ta_exchange *exchange = stage->exchange->exchange;
    if (!stage->input->flow->link || exchange->kind == TA_BROADCAST)
        TA_TRY(ta_exchange_open(stage->exchange, err));
    TA_TRY(run_stage(stage, (ta_taker){ta_exchange_take, stage->exchange}, err));
    TA_TRY(exchange->sorts ? ta_batch_sort(exchange->partitions, err) : TA_OK);
    exchange->stage = stage->number;
    exchange->fingerprint = stage->fingerprint;
    exchange->filled = true;
    return TA_OK;
}

ta_status ta_plan_run(const ta_plan *plan, const ta_pending_sink *sink, ta_taker taker, ta_error *err)
{
    for (ta_stage *stage = plan->stages; stage && stage < plan->stages + plan->count; stage++)
        if (stage->sink == sink) {
            const ta_status status =
                stage->exchange ? fill_exchange(stage, err) : run_stage(stage, taker, err);
            end_stage(stage);
            TA_TRY(status);
        }
    return TA_OK;
}

/* Describing */

typedef struct {
    char *text; /* NULL while its size is being found */
    size_t size;
} description;

__attribute__((format(printf, 2, 3))) static void describe(description *out, const char *format, ...)
{
    char part[128];
    va_list args;
    va_start(args, format);
    ta_vformat(part, sizeof part, format, args);
    va_end(args);
    if (out->text)
        memcpy(out->text + out->size, part, strlen(part) + 1);
    out->size += strlen(part);
}

static void describe_member(description *out, const ta_plan *plan, const ta_collection *member)
{
    describe(out, "%s", member->name);
    for (size_t i = 0; member->exchange && i < plan->count; i++)
        if (plan->stages[i].exchange == member)
            describe(out, " of stage %zu", i + 1);
}

static void describe_plan(description *out, const ta_plan *plan)
{
    for (size_t s = 0; s < plan->count; s++) {
        const ta_stage *stage = &plan->stages[s];
        const uint64_t partitions = stage->input->partitions;
        describe(out, "stage %zu, %" PRIu64 " partition%s: ", s + 1, partitions, partitions == 1 ? "" : "s");
        for (size_t m = 0; m < stage->count; m++) {
            describe(out, "%s", m > 0 ? ", " : "");
            describe_member(out, plan, stage->members[m]);
        }
        describe(out, " -> %s\n", stage->exchange ? stage->exchange->name : "sink");
    }
}

const char *ta_flow_plan(ta_flow *flow)
{
    ta_plan plan = {0};
    description out = {0};
    ta_error err;
    if (ta_flow_ok(flow) && ta_flow_accept(flow, ta_plan_sinks(flow, flow->sinks, &plan, &err), &err)) {
        describe_plan(&out, &plan);
        out = (description){ta_flow_alloc(flow, out.size + 1, 1), 0};
        describe_plan(&out, &plan);
    }
    ta_plan_free(&plan);
    return out.text;
}

/* How much work a part is, for a cluster to size its tasks by. */
#include "base/hash.h"
#include "catalog/plan.h"
#include "flow/engine.h"
#include "layer/footprint.h"
#include "parts/job.h"

/* The driver weighs parts while the cluster waits, so of very many it takes only samples. */
enum { MOST_WEIGHED = 256, SAMPLES = 16, ASSUMED_CELL_BYTES = 2 };

/* A trace names a block for every read of it, but it is decoded once. The hash of its key stands for it. */
typedef struct {
    ta_tracer tracer;
    ta_hash_table own, before; /* the blocks of this part, and of the last one */
    ta_partition_work work;
    ta_status status;
    ta_error *err;
} scales;

static bool holds(const ta_hash_table *blocks, uint64_t hash)
{
    for (ta_hash_search search = ta_hash_find(blocks, hash); ta_hash_next(&search);)
        if (search.item.position == (uintptr_t)hash)
            return true;
    return false;
}

static void add_block(ta_tracer *tracer, const ta_traced_block *block)
{
    scales *s = (scales *)tracer;
    const uint64_t hash = ta_hash(0, &block->key, sizeof block->key);
    if (s->status != TA_OK || holds(&s->own, hash))
        return;
    s->status = ta_hash_add(&s->own, hash, (ta_hash_item){.position = (uintptr_t)hash}, s->err);
    s->work.alone += block->bytes;
    s->work.shared += holds(&s->before, hash) ? block->bytes : 0;
}

/* No file is open, so their cell types are not known. */
static uint64_t planned_bytes(const ta_scene_plan *plan, ta_window window)
{
    uint64_t cells = 0;
    for (int i = ta_scene_plan_next(plan, window, 0); i < plan->count;
         i = ta_scene_plan_next(plan, window, i + 1))
        cells += (uint64_t)ta_window_cells(ta_window_intersect(plan->windows[i], window)) *
                 (uint64_t)(plan->scenes[i].needed.asset_count + plan->shared.asset_count);
    return cells * ASSUMED_CELL_BYTES;
}

static ta_partition_work weigh(const ta_parts_job *job, ta_part_key key, scales *s)
{
    const ta_window window = ta_part_cells(&job->layout, key);
    ta_hash_table_free(&s->before);
    *s = (scales){{.block = add_block}, .before = s->own, .status = s->status, .err = s->err};
    s->work.alone = (uint64_t)ta_window_cells(window) * ta_layer_cell_bytes(job->layer);
    if (job->plan)
        s->work.alone += planned_bytes(job->plan, window);
    else
        ta_layer_trace(job->layer, (ta_footprint){window, 0}, &s->tracer);
    return s->work;
}

ta_status ta_weigh_parts(const ta_parts_job *job, const ta_part *parts, size_t count, ta_collection *source,
                         ta_error *err)
{
    ta_partition_work *each = count <= MOST_WEIGHED ? ta_flow_alloc(job->flow, count, sizeof *each) : NULL;
    TA_TRY(ta_flow_check(job->flow, err));
    const size_t samples = each ? count : TA_MIN_OF(count, SAMPLES);
    scales s = {.err = err};
    uint64_t bytes = 0;
    for (size_t i = 0; i < samples && s.status == TA_OK; i++) {
        const ta_partition_work work = weigh(job, parts[(2 * i + 1) * count / (2 * samples)].key, &s);
        if (each)
            each[i] = work;
        bytes += work.alone;
    }
    ta_hash_table_free(&s.own);
    ta_hash_table_free(&s.before);
    ta_with_each_work(ta_with_work(source, bytes / TA_MAX_OF(samples, 1)), each);
    return s.status;
}

/* How much work a part is, for a cluster to size its tasks by. */
#include "catalog/plan.h"
#include "layer/footprint.h"
#include "parts/job.h"

enum { SAMPLES = 16, ASSUMED_CELL_BYTES = 2 };

typedef struct {
    ta_tracer tracer;
    uint64_t bytes;
} block_total;

static void add_block(ta_tracer *tracer, const ta_traced_block *block)
{
    ((block_total *)tracer)->bytes += block->bytes;
}

static uint64_t traced_bytes(const ta_layer *layer, ta_window window)
{
    block_total total = {.tracer.block = add_block};
    ta_layer_trace(layer, (ta_footprint){window, 0}, &total.tracer);
    return total.bytes;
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

uint64_t ta_work_of_part(const ta_parts_job *job, const ta_part *parts, size_t count)
{
    const size_t samples = TA_MIN_OF(count, SAMPLES);
    uint64_t bytes = 0;
    for (size_t i = 0; i < samples; i++) {
        const ta_window window = ta_part_cells(&job->layout, parts[(2 * i + 1) * count / (2 * samples)].key);
        bytes += job->plan ? planned_bytes(job->plan, window) : traced_bytes(job->layer, window);
        bytes += (uint64_t)ta_window_cells(window) * ta_layer_cell_bytes(job->layer);
    }
    return bytes / TA_MAX_OF(samples, 1);
}

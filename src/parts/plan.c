/*
 * Parts from a plan of scenes. Each batch of parts opens its own scenes, in a scope, and has them meet on the
 * plan's whole grid, so that cells are those of one file. One scene, the anchor, is in every batch: it gives
 * the result its bands before any batch is opened, and a batch with no scene of its own something to build
 * on.
 */
#include "catalog/plan.h"

#include "flow/work.h"
#include "parts/job.h"

bool ta_plan_touches(const ta_parts_job *job, ta_part_key key)
{
    return ta_scene_plan_next(job->plan, ta_part_cells(&job->layout, key), 0) < job->plan->count;
}

static ta_layer *result_under(const ta_parts_job *job, ta_flow *flow, const ta_window *windows, size_t count)
{
    const ta_series *series = ta_compile_scenes_under(job->plan, flow, windows, count, job->anchor);
    ta_layer *layer = series ? job->result(series, job->user) : NULL;
    if (ta_layer_flow(layer) != flow || !ta_grid_equal(&layer->grid, &job->layout.grid))
        return ta_flow_fail(flow, TA_ERR_ARGUMENT,
                            "the result of a plan's scenes must be a layer on their grid");
    return ta_layer_require_one_scene(layer, "write") ? layer : NULL;
}

ta_layer *ta_planned_layer(const ta_parts_job *job, ta_flow *scope, const ta_part *parts, size_t count)
{
    ta_window *windows = ta_flow_alloc(scope, count, sizeof *windows);
    for (size_t i = 0; windows && i < count; i++)
        windows[i] = ta_part_cells(&job->layout, parts[i].key);
    ta_layer *layer = windows ? result_under(job, scope, windows, count) : NULL;
    if (!layer)
        return NULL;
    bool is_alike = layer->band_count == job->layer->band_count;
    for (int band = 0; is_alike && band < layer->band_count; band++)
        is_alike = ta_cell_type_equal(layer->bands[band].type, job->layer->bands[band].type) &&
                   ta_scaling_equal(layer->bands[band].scaling, job->layer->bands[band].scaling);
    return is_alike ? layer
                    : ta_flow_fail(scope, TA_ERR_MISMATCH,
                                   "the scenes under %s give other bands, types or NoData than others do",
                                   ta_name_of_part(&job->layout, parts->key).text);
}

/* The one with the most cells on the grid is the surest to have any. */
static int choose_anchor(const ta_scene_plan *plan)
{
    int best = 0;
    for (int i = 1; i < plan->count; i++)
        if (ta_window_cells(plan->windows[i]) > ta_window_cells(plan->windows[best]))
            best = i;
    return best;
}

const ta_parts_report *ta_parts_write_plan(const ta_scene_plan *plan, ta_series_result_fn *result, void *user,
                                           const char *path, const ta_parts_options *options)
{
    if (!plan || !ta_flow_ok(plan->flow))
        return NULL;
    ta_flow *flow = plan->flow;
    if (!plan->grid || !result)
        return ta_flow_fail(flow, TA_ERR_ARGUMENT,
                            "ta_parts_write_plan needs a plan with a grid, and a function");
    ta_parts_options own;
    ta_parts_job *job = ta_parts_job_new(flow, plan->grid, path, options, &own);
    if (!job)
        return NULL;
    job->plan = plan;
    job->result = result;
    job->user = user;
    job->anchor = choose_anchor(plan);
    for (ta_part_key key = {0, 0}; own.dry_run && key.row < job->layout.down; key.row++)
        for (key.col = 0; key.col < job->layout.across; key.col++)
            job->report.parts += ta_plan_touches(job, key);
    if (!own.dry_run && ta_parts_job_set_layer(job, result_under(job, flow, NULL, 0), &own))
        ta_flow_add_work(flow, ta_run_parts, job);
    return ta_flow_ok(flow) ? &job->report : NULL;
}

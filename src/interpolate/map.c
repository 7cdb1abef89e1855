/* An estimator as a layer. */
#include <math.h>

#include "algebra/apply.h"
#include "interpolate/estimator.h"
#include "layer/facts.h"
#include "layer/grid.h"
#include "layer/layer.h"
#include "layer/meet.h"
#include "layer/rounding.h"
#include "layer/shapes.h"

typedef struct {
    const ta_estimator *estimator;
    const ta_output *output;
} estimate_state;

enum { KNOWN_COLUMNS = 512 };

typedef struct {
    ta_workspace work;
    const ta_grid *grid;
    const ta_task *task;
    const ta_output *output;
    ta_meridian meridians[KNOWN_COLUMNS + TA_RUN];
} map_task;

/* The operands are the covariates, then the column and the row. */
static ta_status estimate_cells(void *state, const ta_run *run, ta_error *err)
{
    map_task *task = state;
    if (ta_task_cancelled(task->task))
        return ta_fail_cancelled(err);
    const double *const *cell = run->values + task->work.estimator->covariate_count;
    double x[TA_RUN], y[TA_RUN];
    for (size_t i = 0; i < run->length; i++) {
        const ta_point centre = ta_grid_to_world(task->grid, (ta_point){cell[0][i] + 0.5, cell[1][i] + 0.5});
        x[i] = centre.x;
        y[i] = centre.y;
    }
    if (run->length > 0)
        task->work.meridians = task->meridians + (size_t)cell[0][0] % KNOWN_COLUMNS;
    ta_estimate_run(&task->work, x, y, run->values, run->length, run->results);
    for (int band = 0; run->length > 0 && band < task->output->band_count; band++)
        ta_show_run(task->output, band, (int)cell[1][0], run->results[band], run->length);
    return TA_OK;
}

static ta_status estimate_tile(const ta_layer *layer, const ta_place *place, const ta_tile *covariates,
                               ta_tile **out, ta_error *err)
{
    const estimate_state *map = layer->state;
    const int count = covariates ? covariates->band_count : 0;
    ta_operand operands[TA_MAX_COVARIATES + 2];
    for (int j = 0; j < count; j++)
        operands[j] = (ta_operand){TA_OPERAND_BAND, .band = &covariates->bands[j].memory};
    operands[count] = (ta_operand){TA_OPERAND_COL, .constant = place->window.col};
    operands[count + 1] = (ta_operand){TA_OPERAND_ROW, .constant = place->window.row};

    ta_kernel kernel;
    TA_TRY(ta_kernel_begin(&kernel, &(ta_tile){.cols = place->window.cols, .rows = place->window.rows},
                           layer->band_count, map->output->type, &map->output->options, out, err));
    map_task task = {.grid = &layer->grid, .task = place->task, .output = map->output};
    const ta_job job = {operands, count + 2, 0, layer->band_count, estimate_cells, &task, .if_set = true};
    ta_status status = ta_workspace_init(&task.work, map->estimator, map->estimator->info.k, err);
    if (status == TA_OK)
        status = ta_apply(&kernel, &job, err);
    ta_arena_free(&task.work.arena);
    return ta_kernel_end(&kernel, status, out);
}

static ta_status read_estimates(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err)
{
    ta_tile *covariates = NULL;
    if (layer->input_count) {
        TA_TRY(ta_layer_read(layer->inputs[0], place, &covariates, err));
        if (!covariates)
            return ta_output_nodata(((const estimate_state *)layer->state)->output, place->window, out, err);
    }
    const ta_status status = estimate_tile(layer, place, covariates, out, err);
    ta_tile_release(covariates);
    return status;
}

static size_t trace_estimates(const ta_layer *layer, ta_footprint footprint, ta_tracer *tracer)
{
    const ta_estimator *estimator = ((const estimate_state *)layer->state)->estimator;
    return ta_size_add(ta_trace_inputs(layer, footprint, tracer),
                       ta_workspace_bytes(estimator, estimator->info.k));
}

static void identify_estimates(const ta_layer *layer, ta_window window, ta_facts *facts)
{
    (void)window;
    const ta_estimator *estimator = ((const estimate_state *)layer->state)->estimator;
    ta_add_fact(facts, estimator->digest);
    ta_add_fact(facts, estimator->options.method);
    ta_add_fact(facts, (uint64_t)estimator->info.k);
    facts->has_input = facts->fills = layer->input_count == 0;
}

/* With no covariates, the samples stand in for them as a layer that covers their bounds. */
static const ta_grid *grid_round_samples(const ta_estimator *estimator, const ta_grid_options *given)
{
    ta_flow *flow = estimator->flow;
    ta_grid_options options;
    ta_error err;
    if (!ta_flow_accept(flow, TA_READ_SIZED(ta_grid_options, &options, given, &err), &err))
        return NULL;
    ta_grid grid = {sizeof grid, 1, 1, .crs = estimator->crs ? estimator->crs : options.crs};
    const ta_bounds box = estimator->bounds;
    const double width = options.x_resolution,
                 height = options.y_resolution > 0 ? options.y_resolution : width;
    if (options.like) {
        if (!ta_flow_accept(flow, TA_READ_SIZED(ta_grid, &grid, options.like, &err), &err))
            return NULL;
    } else if (width > 0 && isfinite(width + height)) {
        /* Edges fall on multiples of the resolution, so that maps of other samples line up. */
        grid.transform[0] = floor(box.x_min / width) * width;
        grid.transform[3] = ceil(box.y_max / height) * height;
        grid.transform[1] = (floor(box.x_max / width) + 1) * width - grid.transform[0];
        grid.transform[5] = (ceil(box.y_min / height) - 1) * height - grid.transform[3];
    } else {
        return ta_flow_fail(flow, TA_ERR_ARGUMENT,
                            "with no covariates, a map needs a resolution above 0 or a grid to be like");
    }
    ta_layer *extent = ta_layer_new_source(flow, NULL, NULL, &grid);
    if (extent)
        extent->origin = options.like ? "the grid" : "the samples' extent";
    return ta_layers_grid(&extent, 1, &options);
}

static ta_layer *stack_covariates(const ta_estimator *estimator, ta_layer *const *covariates,
                                  const ta_grid_options *options)
{
    ta_flow *flow = estimator->flow;
    const int count = estimator->covariate_count;
    ta_layer *moved[TA_MAX_COVARIATES];
    for (int j = 0; j < count; j++)
        if (!covariates || ta_layer_flow(covariates[j]) != flow || covariates[j]->band_count != 1 ||
            covariates[j]->scene_count != 1)
            return ta_flow_fail(
                flow, TA_ERR_ARGUMENT,
                "covariate %d of %d needs a layer of the same flow, with one band and one scene", j, count);
    ta_resampling wanted;
    const ta_grid *grid = ta_meet(covariates, count, options, NULL, &wanted);
    for (int j = 0; grid && j < count; j++) {
        const ta_resampling for_classes =
            wanted >= TA_RESAMPLE_AVERAGE ? TA_RESAMPLE_MODE : TA_RESAMPLE_NEAREST;
        moved[j] = estimator->options.is_class[j] ? ta_layer_regrid(covariates[j], grid, for_classes)
                                                  : ta_layer_regrid_with(covariates[j], grid, options);
        if (moved[j] && moved[j] != covariates[j])
            ta_flow_notice(flow, "%s: %s from %s", ta_layer_origin(covariates[j]), ta_regrid_action(moved[j]),
                           ta_grid_describe(&covariates[j]->grid).text);
        if (moved[j] && moved[j]->has_gaps)
            moved[j] = ta_layer_with_markers(moved[j]);
    }
    ta_layer *stack = grid ? ta_layer_stack(moved, count) : NULL;
    return stack && ta_layer_set_grid(stack, grid) ? stack : NULL;
}

ta_layer *ta_layer_interpolate(const ta_estimator *estimator, ta_layer *const *covariates,
                               const ta_grid_options *grid, ta_cell_type type,
                               const ta_kernel_options *storing)
{
    static const ta_layer_ops ops = {
        .read = read_estimates, .trace = trace_estimates, .identify = identify_estimates, .sees_gaps = true};
    if (!estimator || !ta_flow_ok(estimator->flow))
        return NULL;
    ta_flow *flow = estimator->flow;
    const int bands = 1 + estimator->options.variance;
    const estimate_state state = {estimator, ta_output_new(flow, bands, type, storing)};
    ta_layer *layer;
    if (estimator->covariate_count > 0) {
        ta_layer *stack = stack_covariates(estimator, covariates, grid);
        layer = ta_layer_new_step(&stack, 1, &ops, &state, sizeof state);
    } else {
        layer = ta_layer_new_source(flow, &ops, ta_flow_copy(flow, &state, 1, sizeof state),
                                    grid_round_samples(estimator, grid));
    }
    if (!layer || !ta_layer_alloc_bands(layer, bands))
        return NULL;
    if (estimator->crs && layer->grid.crs && !ta_crs_equal(estimator->crs, layer->grid.crs))
        return ta_flow_fail(flow, TA_ERR_MISMATCH,
                            "the samples are in %s and the grid in %s: transform the samples before the fit",
                            ta_crs_name(estimator->crs), ta_crs_name(layer->grid.crs));
    for (int band = 0; band < bands; band++)
        layer->bands[band] =
            ta_band_converted(&(ta_band_info){.name = band ? "variance" : "estimate"}, state.output);
    return ta_within_shapes(ta_watch_rounding(layer, state.output, 0), ta_clip_of(grid),
                            &state.output->options);
}

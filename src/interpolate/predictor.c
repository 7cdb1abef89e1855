/* Estimates at points inside a caller's tasks, with covariates read through a cache that they share. */
#include <math.h>
#include <string.h>

#include "interpolate/estimator.h"
#include "layer/circle.h"
#include "layer/globals.h"
#include "layer/place.h"
#include "layer/reader.h"

/* A tile's points share one read if they have so few cells each. */
enum { CELLS_WORTH_A_READ = 1024 };

/* A CRS that the points are needed in. The first is the samples'. */
typedef struct {
    const ta_crs *crs;
    ta_transformer **transformers; /* of each worker, made on first use; NULL if none is needed */
} destination;

struct ta_predictor {
    const ta_estimator *estimator;
    const ta_crs *crs;
    ta_layer *layers[TA_MAX_COVARIATES];
    int destination_of[TA_MAX_COVARIATES], destination_count, threads;
    destination destinations[TA_MAX_COVARIATES + 1];
    ta_reader *reader; /* NULL with no layers */
    size_t reading_bytes;
};

static void free_predictor(void *object)
{
    ta_predictor *predictor = object;
    for (int i = 0; i < predictor->destination_count; i++)
        for (int worker = 0; predictor->destinations[i].transformers && worker < predictor->threads; worker++)
            predictor->crs->ops->free_transformer(predictor->destinations[i].transformers[worker]);
    for (int i = 0; i < predictor->destination_count; i++)
        free(predictor->destinations[i].transformers);
    ta_reader_free(predictor->reader);
}

/* `somewhere` is a point in `crs` near the work. */
static ta_status find_destination(ta_predictor *predictor, const ta_crs *crs, ta_point somewhere, int *out,
                                  ta_error *err)
{
    crs = crs ? crs : predictor->crs;
    for (*out = 0; *out < predictor->destination_count; ++*out)
        if (ta_crs_equal(predictor->destinations[*out].crs, crs))
            return TA_OK;
    destination *added = &predictor->destinations[predictor->destination_count++];
    added->crs = crs;
    if (!predictor->crs || ta_crs_equal(predictor->crs, crs))
        return TA_OK;
    ta_check_datum_shift(predictor->estimator->flow, crs, predictor->crs, somewhere, 2);
    added->transformers = ta_alloc_zeroed((size_t)predictor->threads, sizeof(ta_transformer *), err);
    return added->transformers ? crs->ops->new_transformer(predictor->crs, crs, added->transformers, err)
                               : TA_ERR_MEMORY;
}

static ta_status add_layers(ta_predictor *predictor, ta_layer *const *covariates, ta_error *err)
{
    ta_flow *flow = predictor->estimator->flow;
    size_t cells_bytes = 0;
    for (int j = 0; covariates && j < predictor->estimator->covariate_count; j++) {
        ta_layer *layer = covariates[j];
        if (!layer)
            continue;
        if (ta_layer_flow(layer) != flow || layer->band_count != 1)
            return TA_FAIL(err, TA_ERR_ARGUMENT, "covariate %d needs a layer of the same flow, with one band",
                           j);
        if (!ta_layer_can_be_sampled(layer) || (layer->has_gaps && !(layer = ta_layer_with_markers(layer))))
            return ta_flow_check(flow, err);
        TA_TRY(ta_find_globals(flow, layer, err));
        TA_TRY(find_destination(predictor, layer->grid.crs, ta_grid_middle(&layer->grid),
                                &predictor->destination_of[j], err));
        predictor->layers[j] = layer;
        const ta_window all = ta_grid_window(&layer->grid),
                        tile =
                            ta_window_intersect(all, (ta_window){0, 0, layer->tile_size, layer->tile_size});
        const size_t bytes = ta_layer_trace(layer, (ta_footprint){tile, 0}, &(ta_tracer){.block = NULL});
        predictor->reading_bytes = TA_MAX_OF(predictor->reading_bytes, bytes);
        cells_bytes = ta_size_add(cells_bytes, ta_size_mul(ta_window_cells(all), ta_layer_cell_bytes(layer)));
    }
    if (cells_bytes == 0)
        return TA_OK;
    const size_t cache = ta_flow_memory(flow) / 2;
    predictor->reading_bytes += TA_MIN_OF(cache, cells_bytes) / (size_t)predictor->threads;
    return ta_reader_new(flow, TA_OPTIONS(ta_reader_options, .cache = cache), &predictor->reader, err);
}

const ta_predictor *ta_predictor_new(const ta_estimator *estimator, const ta_crs *crs,
                                     ta_layer *const *covariates)
{
    ta_flow *flow = estimator ? estimator->flow : NULL;
    ta_predictor *predictor = flow && ta_flow_ok(flow) ? ta_flow_alloc(flow, 1, sizeof *predictor) : NULL;
    if (!predictor)
        return NULL;
    *predictor = (ta_predictor){estimator, crs ? crs : estimator->crs, .threads = ta_flow_threads(flow)};
    const ta_point corner = {estimator->bounds.x_min, estimator->bounds.y_min};
    ta_error err;
    int first;
    const bool made =
        ta_flow_accept(flow, find_destination(predictor, estimator->crs, corner, &first, &err), &err) &&
        ta_flow_accept(flow, add_layers(predictor, covariates, &err), &err);
    return ta_flow_own(flow, predictor, free_predictor) && made ? predictor : NULL;
}

size_t ta_predictor_memory(const ta_predictor *predictor, int count)
{
    if (!predictor)
        return 0;
    const ta_estimator *estimator = predictor->estimator;
    size_t numbers = 2 * (size_t)predictor->destination_count;
    for (int j = 0; j < estimator->covariate_count; j++)
        numbers += predictor->layers[j] != NULL;
    const size_t each = numbers * sizeof(double) + (predictor->reader ? 2 * sizeof(ta_probe) + 1 : 0);
    return ta_size_add(ta_workspace_bytes(estimator, estimator->info.k) + predictor->reading_bytes,
                       ta_size_mul((size_t)TA_MAX_OF(count, 0), each));
}

/* In a task */

static ta_status move_points(const ta_predictor *predictor, const destination *to, const ta_task *task,
                             ta_arena *arena, ta_points *points, ta_error *err)
{
    if (!to->transformers)
        return TA_OK;
    ta_transformer **transformer = &to->transformers[ta_task_worker(task)];
    if (!*transformer)
        TA_TRY(to->crs->ops->new_transformer(predictor->crs, to->crs, transformer, err));
    const size_t count = (size_t)points->count;
    double *x = TA_ARENA_NEW(arena, double, count, err), *y = TA_ARENA_NEW(arena, double, count, err);
    if (!y)
        return TA_ERR_MEMORY;
    points->x = memcpy(x, points->x, count * sizeof *x);
    points->y = memcpy(y, points->y, count * sizeof *y);
    to->crs->ops->transform(*transformer, x, y, count);
    return TA_OK;
}

static ta_window cells_round(const ta_probe *probes, size_t count)
{
    ta_window box = {probes->col, probes->row, 1, 1};
    for (size_t i = 1; i < count; i++)
        box = ta_window_cover(box, (ta_window){probes[i].col, probes[i].row, 1, 1});
    return box;
}

static ta_status read_together(const ta_layer *layer, ta_task *task, const ta_probe *probes, size_t count,
                               double *values, ta_error *err)
{
    const ta_window window = cells_round(probes, count);
    ta_tile *tile;
    TA_TRY(ta_layer_read(layer, &(ta_place){task, window, 0}, &tile, err));
    ta_status status = TA_OK;
    for (const ta_probe *at = probes; tile && at < probes + count && status == TA_OK; at++)
        status =
            ta_tile_get_double(tile, 0, at->col - window.col, at->row - window.row, &values[at->point], err);
    ta_tile_release(tile);
    return status;
}

static ta_status read_probes(const ta_layer *layer, ta_task *task, const ta_probe *probes, size_t count,
                             double *values, ta_error *err)
{
    for (size_t first = 0, end = 0; first < count; first = end) {
        if (ta_task_cancelled(task))
            return ta_fail_cancelled(err);
        while (end < count && probes[end].key == probes[first].key)
            end++;
        const size_t size = end - first;
        const bool dense = ta_window_cells(cells_round(probes + first, size)) <= CELLS_WORTH_A_READ * size;
        for (size_t next = first, step = dense ? size : 1; next < end; next += step)
            TA_TRY(read_together(layer, task, probes + next, step, values, err));
    }
    return TA_OK;
}

/* The task's own context is put back, since its source may be a traversal. */
static ta_status read_covariate(const ta_predictor *predictor, int j, ta_task *task, const ta_points *points,
                                double *values, bool *inside, ta_error *err)
{
    ta_probe *probes = ta_alloc((size_t)points->count, sizeof *probes, err);
    if (!probes)
        return TA_ERR_MEMORY;
    for (int i = 0; i < points->count; i++)
        values[i] = NAN;
    ta_scene_batches batches = {0};
    ta_reading reading = {.reader = predictor->reader, .batches = &batches};
    void *context = ta_task_context(task);
    ta_task_set_context(task, &reading);
    const ta_layer *layer = predictor->layers[j];
    const ta_status status =
        read_probes(layer, task, probes, ta_place_probes(layer, points, probes, inside), values, err);
    ta_drop_batches(&batches);
    ta_task_set_context(task, context);
    free(probes);
    return status;
}

static ta_status predict(const ta_predictor *predictor, ta_task *task, const ta_points *given,
                         ta_workspace *work, ta_prediction *out, ta_error *err)
{
    const int count = given->count;
    ta_points *moved = TA_ARENA_NEW(&work->arena, ta_points, predictor->destination_count, err);
    bool *inside = TA_ARENA_NEW(&work->arena, bool, count, err);
    if (!inside)
        return TA_ERR_MEMORY;
    for (int i = 0; i < predictor->destination_count; i++) {
        moved[i] = *given;
        TA_TRY(move_points(predictor, &predictor->destinations[i], task, &work->arena, &moved[i], err));
    }
    for (int i = 0; i < count; i++)
        out[i] = (ta_prediction){.x = moved->x[i], .y = moved->y[i], .missing = -1};
    const double *covariates[TA_MAX_COVARIATES];
    for (int j = 0; j < given->covariate_count; j++) {
        double *read = predictor->layers[j] ? TA_ARENA_NEW(&work->arena, double, count, err) : NULL;
        if (work->arena.failed)
            return TA_ERR_MEMORY;
        if (read)
            TA_TRY(
                read_covariate(predictor, j, task, &moved[predictor->destination_of[j]], read, inside, err));
        covariates[j] = read ? read : given->covariates[j];
        for (int i = 0; i < count; i++)
            if (out[i].missing < 0 && !isfinite(covariates[j][i])) {
                out[i].missing = j;
                out[i].outside = read && !inside[i];
            }
    }
    moved->covariates = covariates;
    for (int first = 0; first < count; first += TA_RUN) {
        if (ta_task_cancelled(task))
            return ta_fail_cancelled(err);
        double results[2][TA_RUN];
        const int length = TA_MIN_OF(TA_RUN, count - first);
        ta_estimate_points(work, moved, first, length, results);
        for (int i = 0; i < length; i++) {
            out[first + i].estimate = results[0][i];
            out[first + i].variance = results[1][i];
        }
    }
    return TA_OK;
}

ta_status ta_predictor_run(const ta_predictor *predictor, ta_task *task, const ta_points *points,
                           ta_prediction *out, ta_error *err)
{
    TA_REQUIRE(predictor, err);
    TA_REQUIRE(task, err);
    TA_REQUIRE(out, err);
    const ta_estimator *estimator = predictor->estimator;
    ta_points given;
    TA_TRY(TA_READ_SIZED(ta_points, &given, points, err));
    if (given.covariate_count != estimator->covariate_count)
        return TA_FAIL(err, TA_ERR_MISMATCH, "the points have %d covariates, and the samples %d",
                       given.covariate_count, estimator->covariate_count);
    bool whole = given.count >= 0 && given.count <= TA_MAX_POINTS && given.x && given.y;
    for (int j = 0; j < given.covariate_count; j++)
        whole = whole && (predictor->layers[j] || (given.covariates && given.covariates[j]));
    if (!whole)
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "the points lack x, y or a covariate, or their count is not 0 to %d", TA_MAX_POINTS);
    ta_workspace work;
    ta_status status = ta_workspace_init(&work, estimator, estimator->info.k, err);
    if (status == TA_OK)
        status = predict(predictor, task, &given, &work, out, err);
    ta_arena_free(&work.arena);
    return status;
}

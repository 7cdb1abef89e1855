/* Points: checking them, moving them between CRSs, and reading layers at them. */
#include <math.h>

#include "interpolate/estimator.h"
#include "layer/circle.h"
#include "layer/place.h"

bool ta_read_points(ta_flow *flow, const ta_points *given, ta_points *points)
{
    ta_error err;
    if (!ta_flow_ok(flow) || !ta_flow_accept(flow, TA_READ_SIZED(ta_points, points, given, &err), &err))
        return false;
    if (points->count > TA_MAX_POINTS || points->covariate_count > TA_MAX_COVARIATES)
        return ta_flow_fail(flow, TA_ERR_LIMIT, "%d points with %d covariates pass the limits of %d and %d",
                            points->count, points->covariate_count, TA_MAX_POINTS, TA_MAX_COVARIATES);
    bool whole = points->count >= 0 && points->covariate_count >= 0 && points->x && points->y;
    for (int j = 0; j < points->covariate_count; j++)
        whole = whole && points->covariates && points->covariates[j];
    if (!whole)
        ta_flow_fail(flow, TA_ERR_ARGUMENT, "the points lack x, y or a covariate, or have a negative count");
    return whole;
}

bool ta_point_is_whole(const ta_points *points, int index)
{
    bool whole = isfinite(points->x[index]) && isfinite(points->y[index]);
    for (int j = 0; j < points->covariate_count; j++)
        whole &= isfinite(points->covariates[j][index]) != 0;
    return whole;
}

const ta_points *ta_points_transform(ta_flow *flow, const ta_points *points, const ta_crs *crs)
{
    ta_points moved;
    if (!ta_read_points(flow, points, &moved))
        return NULL;
    const ta_crs *from = moved.crs;
    moved.crs = crs ? crs : from;
    if (from && crs && !ta_crs_equal(from, crs)) {
        double *x = ta_flow_copy(flow, moved.x, (size_t)moved.count, sizeof *x);
        double *y = ta_flow_copy(flow, moved.y, (size_t)moved.count, sizeof *y);
        ta_transformer *transformer;
        ta_error err;
        if (!x || !y ||
            !ta_flow_accept(flow, from->ops->new_transformer(from, crs, &transformer, &err), &err))
            return NULL;
        if (moved.count > 0)
            ta_check_datum_shift(flow, from, crs, (ta_point){x[0], y[0]}, 2);
        from->ops->transform(transformer, x, y, (size_t)moved.count);
        from->ops->free_transformer(transformer);
        moved.x = x;
        moved.y = y;
    }
    return ta_flow_copy(flow, &moved, 1, sizeof moved);
}

/* Numbers from the pool */

typedef struct {
    uint64_t position;
    double number;
} placed_number;

ta_status ta_put_number(ta_task *task, size_t position, double number, ta_error *err)
{
    const placed_number placed = {position, number};
    return ta_emit(task, (ta_bytes){0}, (ta_bytes){&placed, sizeof placed}, err);
}

static ta_status place_number(const ta_record *record, void *numbers, ta_error *err)
{
    (void)err;
    const placed_number *placed = record->value.data;
    ((double *)numbers)[placed->position] = placed->number;
    return TA_OK;
}

double *ta_gather_numbers(ta_collection *numbers, size_t count)
{
    ta_flow *flow = ta_collection_flow(numbers);
    double *gathered = numbers ? ta_flow_alloc(flow, count, sizeof *gathered) : NULL;
    for (size_t i = 0; gathered && i < count; i++)
        gathered[i] = NAN;
    if (!gathered)
        return NULL;
    ta_write(numbers, TA_OPTIONS(ta_sink, .write = place_number, .kind = TA_SINK_MEMORY), gathered);
    ta_error err;
    return ta_flow_accept(flow, ta_flow_run(flow, &err), &err) ? gathered : NULL;
}

/* Sampling */

typedef struct {
    const ta_layer *layer;
    ta_probe *probes; /* by key */
    size_t count, point_count;
} probing;

static uint64_t key_at(const ta_layer *layer, int col, int row)
{
    return (uint64_t)(row / layer->tile_size) << 32 | (uint64_t)(col / layer->tile_size);
}

static int compare_probes(const void *left, const void *right)
{
    const ta_probe *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key ? 1 : -1) : a->point - b->point;
}

/* The first probe in the window's tile; NULL if there is none. */
static const ta_probe *first_probe(const probing *job, ta_window window)
{
    const uint64_t key = key_at(job->layer, window.col, window.row);
    size_t low = 0;
    for (size_t high = job->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (job->probes[middle].key < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low < job->count && job->probes[low].key == key ? &job->probes[low] : NULL;
}

static ta_status read_if_probed(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err)
{
    return first_probe(layer->state, place->window) ? ta_layer_read(layer->inputs[0], place, out, err)
                                                    : TA_OK;
}

static size_t trace_if_probed(const ta_layer *layer, ta_footprint footprint, ta_tracer *tracer)
{
    return first_probe(layer->state, footprint.window) ? ta_trace_inputs(layer, footprint, tracer) : 0;
}

static ta_status probe_tile(const ta_tile *tile, const ta_place *place, int part, void *user, ta_error *err)
{
    (void)part;
    const probing *job = user;
    const ta_probe *first = tile ? first_probe(job, place->window) : NULL;
    for (const ta_probe *at = first; at && at < job->probes + job->count && at->key == first->key; at++)
        for (int band = 0; band < tile->band_count; band++) {
            double value;
            TA_TRY(ta_tile_get_double(tile, band, at->col - place->window.col, at->row - place->window.row,
                                      &value, err));
            TA_TRY(
                ta_put_number(place->task, (size_t)band * job->point_count + (size_t)at->point, value, err));
        }
    return TA_OK;
}

/* A point on an edge is in the cell after it, whatever the rounding; but one on a pole is in the last row. */
static ta_point cell_under(const ta_layer *layer, ta_point point)
{
    const ta_grid *grid = &layer->grid;
    const ta_point middle = ta_grid_middle(grid);
    const double width = ta_grid_width(grid);
    const ta_crs_geometry crs = ta_geometry_if_wide(grid->crs, middle.y, fabs(point.x - middle.x) + width);
    point.x = ta_turned_towards(point.x, middle.x, width / 2, crs.turn);
    const ta_point cell = ta_grid_to_cell(grid, point);
    const double col = floor(cell.x + 1e-9), row = floor(cell.y + 1e-9),
                 period = rint(ta_grid_columns_in(grid, crs.turn));
    const bool on_pole = crs.geographic && fabs(point.y) == crs.turn / 4;
    return (ta_point){col == grid->cols && col >= period ? col - period : col,
                      on_pole && row == grid->rows ? row - 1 : row};
}

bool ta_layer_can_be_sampled(const ta_layer *layer)
{
    return ta_layer_require_one_scene(layer, "sample") &&
           (!ta_layer_needs_warping(layer) || ta_layer_require_transform(layer, "sampling"));
}

size_t ta_place_probes(const ta_layer *layer, const ta_points *points, ta_probe *probes, bool *inside)
{
    size_t count = 0;
    for (int i = 0; i < points->count; i++) {
        const ta_point cell = cell_under(layer, (ta_point){points->x[i], points->y[i]});
        const double col = cell.x, row = cell.y;
        const bool within = col >= 0 && col < layer->grid.cols && row >= 0 && row < layer->grid.rows;
        if (within)
            probes[count++] = (ta_probe){key_at(layer, (int)col, (int)row), (int)col, (int)row, i};
        if (inside)
            inside[i] = within;
    }
    qsort(probes, count, sizeof *probes, compare_probes);
    return count;
}

const double *ta_layer_sample(ta_layer *layer, const ta_points *points, bool *inside)
{
    static const ta_layer_ops ops = {.read = read_if_probed, .trace = trace_if_probed, .shares_tiles = true};
    ta_flow *flow = ta_layers_flow(&layer, 1);
    points =
        flow && ta_layer_can_be_sampled(layer) ? ta_points_transform(flow, points, layer->grid.crs) : NULL;
    ta_probe *probes = points ? ta_flow_alloc(flow, (size_t)points->count, sizeof *probes) : NULL;
    if (!probes)
        return NULL;
    const size_t count = ta_place_probes(layer, points, probes, inside);
    ta_layer *marked = layer->has_gaps ? ta_layer_with_markers(layer) : layer;
    ta_layer *probed = ta_layer_new_step(
        &marked, 1, &ops, &(probing){layer, probes, count, (size_t)points->count}, sizeof(probing));
    if (!probed)
        return NULL;
    return ta_gather_numbers(ta_layer_traverse(probed, &(ta_traversal){layer->tile_size, .visit = probe_tile,
                                                                       .user = probed->state}),
                             (size_t)points->count * (size_t)layer->band_count);
}

/* A layer's values at points. Workers read small pieces round them, and the sink puts the values in order. */
#include <string.h>

#include "base/text.h"
#include "layer/circle.h"
#include "layer/coarsen.h"
#include "layer/labels.h"
#include "layer/place.h"
#include "layer/shapes.h"
#include "tile/cells.h"
#include "vector/placement.h"

/* Blocks are seldom smaller than a square. Its points share one read if they have so few cells each. */
enum { SQUARE = 128, SQUARES_ACROSS = 4, TILE = SQUARE * SQUARES_ACROSS, CELLS_WORTH_A_READ = 1024 };
enum { MOST_PROBES_IN_RECORD = 4096 };

typedef struct {
    uint64_t square; /* they sort tile by tile */
    uint32_t point;
} probe;

typedef struct {
    const ta_layer *layer;
    const ta_placement *placement;
    bool interpolates;
    ta_ring ring;
    ta_sample_fn *fn;
    void *user;
} sampling;

/* The points of some features, whose values fit in memory together. */
typedef struct {
    const sampling *of;
    size_t first_feature, end_feature, first_point, end_point;
    probe *probes; /* those on the grid */
    size_t count;
    double *values; /* during its run */
} batch;

/* A record is this, and then the bands of each probe. */
typedef struct {
    uint64_t first_probe, scene;
} record_head;

static size_t values_of_point(const sampling *s)
{
    return (size_t)s->layer->scene_count * (size_t)s->layer->band_count;
}

static bool is_on_grid(const ta_placement *placement, size_t point)
{
    const ta_point cell = placement->points[point].cell;
    return cell.x >= 0 && cell.y >= 0 && cell.x < placement->grid.cols && cell.y < placement->grid.rows;
}

/* Pieces */

static uint64_t square_at(int col, int row)
{
    const int within = row % TILE / SQUARE * SQUARES_ACROSS + col % TILE / SQUARE;
    return (uint64_t)(row / TILE) << 36 | (uint64_t)(col / TILE) << 8 | (uint64_t)within;
}

static size_t first_from(const batch *b, uint64_t square)
{
    size_t low = 0;
    for (size_t high = b->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (b->probes[middle].square < square)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The cells that have weight in a point's value. They may pass the grid's edge. */
static ta_window cells_of(const sampling *s, ta_point at)
{
    if (!s->interpolates)
        return (ta_window){(int)at.x, (int)at.y, 1, 1};
    const double col = floor(at.x - 0.5), row = floor(at.y - 0.5);
    return (ta_window){(int)col, (int)row, 1 + (at.x - 0.5 > col), 1 + (at.y - 0.5 > row)};
}

static ta_point cell_of_probe(const batch *b, size_t index)
{
    return b->of->placement->points[b->probes[index].point].cell;
}

/* The reads for one tile, in turn. Start it with first_piece(). */
typedef struct {
    ta_window window;
    size_t first, end; /* its probes */
    size_t end_of_square, end_of_tile;
} piece;

static piece first_piece(const batch *b, ta_window tile)
{
    const uint64_t square = square_at(tile.col, tile.row);
    const size_t first = first_from(b, square);
    return (piece){.end = first,
                   .end_of_square = first,
                   .end_of_tile = first_from(b, square + (uint64_t)SQUARES_ACROSS * SQUARES_ACROSS)};
}

static bool next_piece(const batch *b, piece *p)
{
    const sampling *s = b->of;
    if ((p->first = p->end++) == p->end_of_tile)
        return false;
    p->window = cells_of(s, cell_of_probe(b, p->first));
    if (p->first == p->end_of_square) {
        p->end_of_square = first_from(b, b->probes[p->first].square + 1);
        ta_window box = p->window;
        for (size_t i = p->end; i < p->end_of_square; i++)
            box = ta_window_cover(box, cells_of(s, cell_of_probe(b, i)));
        if (ta_window_cells(box) <= CELLS_WORTH_A_READ * (p->end_of_square - p->first)) {
            p->window = box;
            p->end = p->end_of_square;
        }
    }
    p->window = ta_window_intersect(p->window, ta_ring_extent(s->ring, ta_grid_window(&s->layer->grid)));
    return true;
}

/* On the workers */

static double cell_value(const ta_loader *loader, ta_window held, int col, int row)
{
    double value = NAN;
    if (col >= held.col && col < held.col + held.cols && row >= held.row && row < held.row + held.rows)
        ta_load(loader, col - held.col, row - held.row, 1, &value);
    return value;
}

/* As in gdalwarp, neighbours that are NoData give their weight to the others. */
static double value_at(const sampling *s, const ta_loader *loader, bool interpolates, ta_window held,
                       ta_point at)
{
    const double nearest = cell_value(loader, held, (int)at.x, (int)at.y);
    if (!interpolates || !isfinite(nearest))
        return nearest;
    const ta_window cells = cells_of(s, at);
    double sum = 0, weights = 0;
    for (int row = cells.row; row < cells.row + cells.rows; row++)
        for (int col = cells.col; col < cells.col + cells.cols; col++) {
            const double value = cell_value(loader, held, col, row),
                         weight = (1 - fabs(col + 0.5 - at.x)) * (1 - fabs(row + 0.5 - at.y));
            sum += isnan(value) ? 0 : weight * (value - nearest);
            weights += isnan(value) ? 0 : weight;
        }
    return nearest + sum / weights;
}

static bool has_amounts(const ta_band_info *band)
{
    return !ta_band_has_codes(band) && !ta_band_has_dates(band) && band->meaning != TA_MEANS_CLASSES;
}

/* Fills the bands of probes from `first` to `end`, which are in the piece. */
static void take_values(const batch *b, const piece *p, const ta_tile *tile, size_t first, size_t end,
                        double *values)
{
    const sampling *s = b->of;
    const size_t bands = (size_t)s->layer->band_count;
    for (size_t band = 0; band < bands; band++) {
        const ta_loader loader = ta_loader_for_cell(&tile->bands[band].memory);
        const bool interpolates = s->interpolates && has_amounts(&s->layer->bands[band]);
        for (size_t i = first; i < end; i++)
            values[(i - first) * bands + band] =
                value_at(s, &loader, interpolates, p->window, cell_of_probe(b, i));
    }
}

static size_t record_bytes(const sampling *s, size_t probes)
{
    return sizeof(record_head) + probes * (size_t)s->layer->band_count * sizeof(double);
}

static ta_status sample_piece(const batch *b, const piece *p, const ta_place *place, record_head *record,
                              ta_error *err)
{
    ta_tile *tile;
    ta_status status = ta_ring_read(b->of->ring, b->of->layer,
                                    &(ta_place){place->task, p->window, place->scene}, &tile, err);
    for (size_t first = p->first, end; tile && status == TA_OK && first < p->end; first = end) {
        end = TA_MIN_OF(first + MOST_PROBES_IN_RECORD, p->end);
        *record = (record_head){first, (uint64_t)place->scene};
        take_values(b, p, tile, first, end, (double *)(record + 1));
        status =
            ta_emit(place->task, (ta_bytes){0}, (ta_bytes){record, record_bytes(b->of, end - first)}, err);
    }
    ta_tile_release(tile);
    return status;
}

/* The step that is traversed gives no tiles: it emits the values under its window. */
static ta_status read_pieces(const ta_layer *step, const ta_place *place, ta_tile **out, ta_error *err)
{
    (void)out;
    const batch *b = step->state;
    piece p = first_piece(b, place->window);
    if (p.end == p.end_of_tile)
        return TA_OK;
    record_head *record =
        ta_alloc(record_bytes(b->of, TA_MIN_OF(p.end_of_tile - p.end, MOST_PROBES_IN_RECORD)), 1, err);
    ta_status status = record ? TA_OK : TA_ERR_MEMORY;
    while (status == TA_OK && next_piece(b, &p))
        status = sample_piece(b, &p, place, record, err);
    free(record);
    return status;
}

static size_t trace_pieces(const ta_layer *step, ta_footprint footprint, ta_tracer *tracer)
{
    const batch *b = step->state;
    size_t most = 0, records = 0;
    for (piece p = first_piece(b, footprint.window); next_piece(b, &p);) {
        const size_t bytes =
            ta_ring_trace(b->of->ring, b->of->layer, (ta_footprint){p.window, footprint.scene}, tracer);
        most = TA_MAX_OF(most, bytes);
        records += record_bytes(b->of, p.end - p.first);
    }
    return ta_size_add(most, ta_size_mul(records, (size_t)step->scene_count + 1));
}

static ta_status visit_nothing(const ta_tile *tile, const ta_place *place, int part, void *user,
                               ta_error *err)
{
    (void)tile, (void)place, (void)part, (void)user, (void)err;
    return TA_OK;
}

/* The sink */

/* With one point more, which stands for those of empty features. */
static size_t value_count(const batch *b)
{
    return ta_size_mul(b->end_point - b->first_point + 1, values_of_point(b->of));
}

static ta_status open_batch(void *user, ta_error *err)
{
    batch *b = user;
    const size_t count = value_count(b);
    if (!(b->values = ta_alloc(count, sizeof(double), err)))
        return TA_ERR_MEMORY;
    for (size_t i = 0; i < count; i++)
        b->values[i] = NAN;
    return TA_OK;
}

static double *values_at(const batch *b, size_t point)
{
    return b->values + (point - b->first_point) * values_of_point(b->of);
}

static ta_status keep_record(const ta_record *record, void *user, ta_error *err)
{
    (void)err;
    const batch *b = user;
    const record_head *head = record->value.data;
    const size_t bands = (size_t)b->of->layer->band_count, size = bands * sizeof(double);
    for (size_t i = 0; i < (record->value.size - sizeof *head) / size; i++)
        memcpy(values_at(b, b->probes[head->first_probe + i].point) + head->scene * bands,
               (const char *)(head + 1) + i * size, size);
    return TA_OK;
}

static void drop_batch(void *user)
{
    batch *b = user;
    free(b->values);
    b->values = NULL;
}

static ta_status hand_over(void *user, ta_error *err)
{
    batch *b = user;
    const sampling *s = b->of;
    const ta_features *features = s->placement->features;
    for (size_t feature = b->first_feature, point = b->first_point; feature < b->end_feature; feature++) {
        if (ta_flow_cancelled(s->layer->flow))
            return ta_fail_cancelled(err);
        const uint32_t first = features->first_rings[feature], end = features->first_rings[feature + 1];
        if (first == end)
            TA_TRY(s->fn(&(ta_sample){feature, NAN, NAN, false, values_at(b, b->end_point)}, s->user, err));
        for (const ta_feature_ring *ring = features->rings + first;
             first < end && ring < features->rings + end; ring++)
            for (uint32_t i = 0; i < ring->count; i++, point++) {
                const ta_point at = features->vertices[ring->first + i];
                TA_TRY(s->fn(
                    &(ta_sample){feature, at.x, at.y, is_on_grid(s->placement, point), values_at(b, point)},
                    s->user, err));
            }
    }
    drop_batch(b);
    return TA_OK;
}

/* Building */

static int by_square(const void *first, const void *second)
{
    const probe *a = first, *b = second;
    return a->square != b->square ? (a->square > b->square ? 1 : -1)
                                  : (a->point > b->point) - (a->point < b->point);
}

static void add_batch(ta_layer *layer, batch wish)
{
    static const ta_layer_ops ops = {.read = read_pieces, .trace = trace_pieces, .shares_tiles = true};
    ta_layer *step = ta_layer_new_step(&layer, 1, &ops, &wish, sizeof wish);
    batch *b = step ? step->state : NULL;
    if (!b || !(b->probes = ta_flow_alloc(layer->flow, b->end_point - b->first_point + 1, sizeof(probe))))
        return;
    ta_window box = {0};
    for (size_t point = b->first_point; point < b->end_point; point++) {
        if (!is_on_grid(b->of->placement, point))
            continue;
        const ta_point cell = b->of->placement->points[point].cell;
        b->probes[b->count++] = (probe){square_at((int)cell.x, (int)cell.y), (uint32_t)point};
        box = ta_window_cover(box, (ta_window){(int)cell.x, (int)cell.y, 1, 1});
    }
    qsort(b->probes, b->count, sizeof *b->probes, by_square);
    step->extent = b->count ? box : (ta_window){0, 0, 1, 1};
    ta_write(
        ta_layer_traverse(step, &(ta_traversal){TILE, .visit = visit_nothing, .extent_only = true,
                                                .sink_bytes = ta_size_mul(value_count(b), sizeof(double))}),
        TA_OPTIONS(ta_sink, .open = open_batch, .write = keep_record, .commit = hand_over,
                   .discard = drop_batch, .kind = TA_SINK_OUTPUT),
        b);
}

static void refuse_points(ta_flow *flow, const ta_features_info *info)
{
    ta_flow_fail(flow, TA_ERR_LIMIT, "%s: its points fill the memory limit of %s: raise that, or split them",
                 info->name, ta_bytes_text(ta_flow_memory(flow)).text);
}

static void add_batches(ta_layer *layer, const sampling *s)
{
    ta_flow *flow = layer->flow;
    const ta_features_info *info = &s->placement->features->info;
    ta_hold_bytes(flow, s->placement, s->placement->bytes);
    ta_hold_bytes(flow, s, info->vertex_count * sizeof(probe));
    /* Where one tile has all the points, its records take up to twice as much again. */
    const size_t limit = ta_flow_memory(flow), room = (limit - TA_MIN_OF(ta_held_bytes(flow), limit)) / 4;
    const size_t most = room / (values_of_point(s) * sizeof(double));
    if (most == 0) {
        refuse_points(flow, info);
        return;
    }
    size_t passes = 0;
    for (batch b = {.of = s}; b.end_feature < info->count && ta_flow_ok(flow); passes++) {
        b.first_feature = b.end_feature;
        b.first_point = b.end_point;
        for (; b.end_feature < info->count && b.end_point - b.first_point < most; b.end_feature++)
            while (b.end_point < info->vertex_count &&
                   s->placement->points[b.end_point].feature == b.end_feature)
                b.end_point++;
        add_batch(layer, b);
    }
    if (passes > 1)
        ta_flow_notice(
            flow, "the points are taken in %zu passes, for lack of memory: a higher limit would read less",
            passes);
}

void ta_layer_sample_features(ta_layer *layer, const ta_features *points, ta_resampling resampling,
                              ta_sample_fn *fn, void *user)
{
    ta_flow *flow = ta_layers_flow(&layer, 1);
    if (flow && (!fn || (unsigned)resampling > TA_RESAMPLE_BILINEAR))
        ta_flow_fail(flow, TA_ERR_ARGUMENT, "sampling needs a function, and the method nearest or bilinear");
    if (!flow || !ta_require_kind(flow, points, TA_GEOMETRY_POINTS) ||
        (ta_layer_needs_warping(layer) && !ta_layer_require_transform(layer, "sampling")))
        return;
    if (ta_placed_points_bytes(points) + points->info.vertex_count * sizeof(probe) >= ta_flow_memory(flow)) {
        refuse_points(flow, &points->info);
        return;
    }
    layer = layer->has_gaps ? ta_layer_with_markers(layer) : layer;
    const ta_placement *placement = layer ? ta_place_features(flow, points, &layer->grid, false) : NULL;
    if (!placement)
        return;
    const sampling wish = {layer, placement, resampling == TA_RESAMPLE_BILINEAR, ta_ring_of(&layer->grid),
                           fn,    user};
    const sampling *s = ta_flow_copy(flow, &wish, 1, sizeof wish);
    if (s)
        add_batches(layer, s);
}

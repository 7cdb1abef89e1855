#include "expr/survey.h"

#include <string.h>

#include "algebra/bins.h"
#include "algebra/focal.h"
#include "algebra/stack.h"
#include "algebra/statistics.h"

enum { WINDOW_CELLS = TA_SURVEY_SIDE * TA_SURVEY_SIDE, MOST_LISTED = 1 << 20, NO_PROBE = -1 };
#define BIN_BYTES (TA_BIN_COUNT * sizeof(ta_bin))

/* One summary of one node, which several globals may share. */
typedef struct ta_survey_probe {
    enum { MOMENTS, BINS, LIST } kind;
    int band; /* among the pass's nodes */
    ta_binning binning;
    size_t bytes;

    ta_statistics statistics;
    void *items;  /* bins, or the values in the binning's range */
    size_t count; /* of those; of bins, once they are compacted */
} probe;

static const ta_operation *global_at(const ta_survey *survey, int position)
{
    return &survey->expr->graph.nodes[survey->expr->globals[position]].is;
}

/* Planning */

static probe next_probe(const ta_survey *survey, int position, size_t share)
{
    const ta_finding *so_far = &survey->findings[position];
    const ta_global_kind kind = ta_global_kind_of(global_at(survey, position));
    if (so_far->stage == TA_UNSEEN)
        return kind == TA_GLOBAL_PERCENTILE
                   ? (probe){BINS, .binning = {TA_BINS_BY_SIZE, {-INFINITY, INFINITY}}, .bytes = BIN_BYTES}
                   : (probe){MOMENTS, .bytes = sizeof(ta_statistics)};
    if (kind == TA_GLOBAL_OTSU)
        return (probe){BINS, .binning = {TA_BINS_BY_WIDTH, so_far->range}, .bytes = BIN_BYTES};
    const bool fits =
        so_far->count <= MOST_LISTED && so_far->count <= TA_MAX_OF(share, BIN_BYTES) / sizeof(double);
    return (probe){fits ? LIST : BINS, .binning = {TA_BINS_BY_BITS, so_far->range},
                   .bytes = fits ? (size_t)so_far->count * sizeof(double) : BIN_BYTES};
}

static bool is_same_probe(const probe *a, const probe *b)
{
    return a->band == b->band && a->kind == b->kind && a->binning.kind == b->binning.kind &&
           a->binning.range.min == b->binning.range.min && a->binning.range.max == b->binning.range.max;
}

static int add_probe(ta_survey *survey, probe wanted, int node, size_t bytes)
{
    while (wanted.band < survey->node_count && survey->nodes[wanted.band] != node)
        wanted.band++;
    for (int i = 0; i < survey->probe_count; i++)
        if (is_same_probe(&survey->probes[i], &wanted))
            return i;
    if (wanted.kind != MOMENTS && survey->bytes > 0 && survey->bytes + wanted.bytes > bytes)
        return NO_PROBE;
    survey->bytes += wanted.kind == MOMENTS ? 0 : wanted.bytes;
    survey->node_count += wanted.band == survey->node_count;
    survey->nodes[wanted.band] = node;
    survey->probes[survey->probe_count] = wanted;
    return survey->probe_count++;
}

ta_status ta_survey_begin_pass(ta_survey *survey, size_t bytes, ta_error *err)
{
    const ta_graph *graph = &survey->expr->graph;
    const int count = survey->expr->global_count;
    survey->nodes = TA_ARENA_NEW(&survey->arena, int, count, err);
    survey->probes = TA_ARENA_NEW(&survey->arena, probe, count, err);
    survey->probe_of = TA_ARENA_NEW(&survey->arena, int, count, err);
    size_t *group_bytes = TA_ARENA_NEW(&survey->arena, size_t, count, err);
    bool *waits = TA_ARENA_NEW(&survey->arena, bool, graph->node_count, err);
    if (!waits)
        return TA_ERR_MEMORY;
    for (int n = 0, position = 0; position < count; n++) {
        for (int k = 0; k < graph->nodes[n].argument_count; k++)
            waits[n] |= waits[ta_arguments_of(graph, n)[k]];
        if (n != survey->expr->globals[position])
            continue;
        const bool is_found = survey->findings[position].stage == TA_FOUND;
        survey->values[position] = is_found ? survey->findings[position].value : TA_NODATA;
        survey->probe_of[position] =
            is_found || waits[n] ? NO_PROBE
                                 : add_probe(survey, next_probe(survey, position, bytes / (size_t)count),
                                             *ta_arguments_of(graph, n), bytes);
        waits[n] = !is_found;
        position++;
    }
    for (const probe *p = survey->probes; p < survey->probes + survey->probe_count; p++) {
        group_bytes[p->band / TA_SURVEY_GROUP] += TA_MIN_OF(p->bytes, WINDOW_CELLS * sizeof(double));
        survey->window_bytes = TA_MAX_OF(survey->window_bytes, group_bytes[p->band / TA_SURVEY_GROUP]);
    }
    return TA_OK;
}

void ta_survey_end_pass(ta_survey *survey)
{
    ta_arena_free(&survey->arena);
    *survey = (ta_survey){survey->expr, survey->findings, .values = survey->values};
}

/* Summarising */

static ta_status fail_changed(ta_error *err)
{
    return TA_FAIL(err, TA_ERR_MISMATCH, "the inputs gave other values in one pass than in the one before");
}

/* Fills `items`, which has the probe's bytes, and returns how many it took; SIZE_MAX if that is too few. */
static size_t gather(const probe *p, const ta_tile *tile, int band, void *items)
{
    const ta_range range = p->binning.range;
    size_t count = 0;
    for (int row = 0; row < tile->rows; row++) {
        const double *values = (const void *)ta_cell_at(&tile->bands[band].memory, 0, row);
        if (p->kind == BINS)
            ta_bins_add(items, p->binning, values, (size_t)tile->cols);
        for (int col = 0; p->kind == LIST && col < tile->cols; col++) {
            /* One test, which is nearly always false. Either half alone would be a toss-up. */
            if (!((values[col] >= range.min) & (values[col] <= range.max)))
                continue;
            if (count == p->bytes / sizeof(double))
                return SIZE_MAX;
            ((double *)items)[count++] = values[col];
        }
    }
    return p->kind == BINS ? ta_bins_compact(items) * sizeof(ta_bin) : count * sizeof(double);
}

ta_status ta_survey_summarise(const ta_survey *survey, int first, const ta_tile *tile, ta_summary_fn *emit,
                              void *user, ta_error *err)
{
    for (int i = 0; i < survey->probe_count; i++) {
        const probe *p = &survey->probes[i];
        const int band = p->band - first;
        if (band < 0 || band >= tile->band_count)
            continue;
        const size_t room = TA_MIN_OF(p->bytes, WINDOW_CELLS * sizeof(double));
        void *items = p->kind == BINS ? ta_alloc_zeroed(room, 1, err) : ta_alloc(room, 1, err);
        if (!items)
            return TA_ERR_MEMORY;
        const size_t size = p->kind == MOMENTS ? room : gather(p, tile, band, items);
        ta_status status = p->kind == MOMENTS ? ta_tile_statistics(tile, band, items, err)
                           : size == SIZE_MAX ? fail_changed(err)
                                              : TA_OK;
        if (status == TA_OK && size > 0)
            status = emit(i, items, size, user, err);
        free(items);
        TA_TRY(status);
    }
    return TA_OK;
}

ta_status ta_survey_take(int position, const void *summary, size_t size, void *user, ta_error *err)
{
    ta_survey *survey = user;
    probe *p = &survey->probes[position];
    if (p->kind == MOMENTS) {
        p->statistics = ta_statistics_merge(p->statistics, *(const ta_statistics *)summary);
        return TA_OK;
    }
    if (!p->items && !(p->items = ta_arena_alloc(&survey->arena, p->bytes, 1, err)))
        return TA_ERR_MEMORY;
    if (p->kind == BINS) {
        for (size_t i = 0; i < size / sizeof(ta_bin); i++)
            ta_bins_merge(p->items, p->binning, ((const ta_bin *)summary)[i]);
        return TA_OK;
    }
    if (size > p->bytes - p->count * sizeof(double))
        return fail_changed(err);
    memcpy((double *)p->items + p->count, summary, size);
    p->count += size / sizeof(double);
    return TA_OK;
}

/* Concluding */

static ta_finding found(double value)
{
    return (ta_finding){TA_FOUND, .value = value};
}

static ta_finding from_moments(ta_global_kind kind, ta_statistics of)
{
    if (of.valid == 0)
        return found(TA_NODATA);
    /* Rounding must not give a spread to values that are all the same. */
    if (of.min == of.max)
        return found(kind == TA_GLOBAL_STD ? of.max - of.min : of.min);
    if (kind == TA_GLOBAL_OTSU)
        return isfinite(of.max - of.min) ? (ta_finding){TA_NARROWED, .range = {of.min, of.max}}
                                         : found(TA_NODATA);
    return found(kind == TA_GLOBAL_MEAN  ? of.mean
                 : kind == TA_GLOBAL_STD ? of.stddev
                 : kind == TA_GLOBAL_MIN ? of.min
                                         : of.max);
}

/* A percentile lies between the value of its rank and the next, which are in one bin or at the ends of two.
 */
static ta_finding narrowed(ta_finding so_far, const ta_bin *bin)
{
    for (; so_far.rank >= bin->count; bin++)
        so_far.rank -= bin->count;
    if (so_far.rank + 1 == bin->count)
        return found(so_far.weight > 0 ? ta_between_ranks(bin->max, bin[1].min, so_far.weight) : bin->max);
    if (bin->min == bin->max)
        return found(bin->min);
    return (ta_finding){TA_NARROWED, 0, {bin->min, bin->max}, bin->count, so_far.rank, so_far.weight};
}

static ta_status find_percentile(ta_finding *finding, double fraction, const probe *p, ta_error *err)
{
    uint64_t total = p->kind == LIST ? p->count : 0;
    for (size_t i = 0; p->kind == BINS && i < p->count; i++)
        total += ((const ta_bin *)p->items)[i].count;
    if (finding->stage == TA_UNSEEN) {
        const double position = ta_quantile_position(fraction, (double)total);
        *finding = (ta_finding){.count = total, .rank = (uint64_t)position, position - floor(position)};
    }
    if (total != finding->count)
        return fail_changed(err);
    if (total == 0 || p->kind == BINS) {
        *finding = total == 0 ? found(TA_NODATA) : narrowed(*finding, p->items);
        return TA_OK;
    }
    const double *low = (const double *)p->items + finding->rank;
    *finding = found(ta_between_ranks(low[0], low[finding->weight > 0], finding->weight));
    return TA_OK;
}

ta_status ta_survey_conclude(ta_survey *survey, ta_error *err)
{
    for (probe *p = survey->probes; p < survey->probes + survey->probe_count; p++)
        if (p->items && p->kind == BINS)
            p->count = ta_bins_compact(p->items);
        else if (p->items)
            ta_sort_doubles(p->items, p->count);
    for (int position = 0; position < survey->expr->global_count; position++) {
        if (survey->probe_of[position] == NO_PROBE)
            continue;
        const probe *p = &survey->probes[survey->probe_of[position]];
        const ta_operation *is = global_at(survey, position);
        ta_finding *finding = &survey->findings[position];
        if (p->kind == MOMENTS)
            *finding = from_moments(ta_global_kind_of(is), p->statistics);
        else if (ta_global_kind_of(is) == TA_GLOBAL_PERCENTILE)
            TA_TRY(find_percentile(finding, is->number, p, err));
        else if (p->count < 2)
            return fail_changed(err);
        else
            *finding = found(ta_otsu_threshold(p->items, p->count));
    }
    return TA_OK;
}

/* Tiles in memory */

typedef struct {
    ta_tile *const *tiles;
    ta_window reached;
    const ta_node *nodes;
    ta_band_memory *views; /* of each node */
} tile_window;

static const ta_band_memory *band_in_window(const void *user, const ta_operation *is)
{
    const tile_window *at = user;
    ta_band_memory *view = &at->views[(const ta_node *)is - at->nodes];
    *view = at->tiles[is->input]->bands[is->band].memory;
    view->cells = ta_cell_at(view, at->reached.col, at->reached.row);
    return view;
}

static ta_status survey_window(ta_survey *survey, const ta_expr_place *place, bool raw, ta_error *err)
{
    for (int first = 0; first < survey->node_count; first += TA_SURVEY_GROUP) {
        ta_tile *tile;
        TA_TRY(ta_expr_evaluate(
            survey->expr, survey->nodes + first, TA_MIN_OF(TA_SURVEY_GROUP, survey->node_count - first),
            place, ta_cell_type_of(TA_FLOAT64), TA_OPTIONS(ta_kernel_options, .raw = raw), &tile, err));
        const ta_status status = ta_survey_summarise(survey, first, tile, ta_survey_take, survey, err);
        ta_tile_release(tile);
        TA_TRY(status);
    }
    return TA_OK;
}

static ta_status pass_over_tiles(ta_survey *survey, tile_window *at, const ta_expr_grid *grid, bool raw,
                                 ta_error *err)
{
    const ta_window whole = {0, 0, grid->cols, grid->rows};
    ta_expr_place place = {band_in_window, at, grid, .globals = survey->values};
    for (int row = 0; row < grid->rows; row += TA_SURVEY_SIDE)
        for (int col = 0; col < grid->cols; col += TA_SURVEY_SIDE) {
            place.window = ta_window_intersect((ta_window){col, row, TA_SURVEY_SIDE, TA_SURVEY_SIDE}, whole);
            at->reached = ta_window_intersect(ta_window_grow(place.window, survey->expr->reach), whole);
            TA_TRY(survey_window(survey, &place, raw, err));
        }
    return ta_survey_conclude(survey, err);
}

ta_status ta_survey_tiles(const ta_expr *expr, ta_tile *const *tiles, const ta_expr_grid *grid, bool raw,
                          double *values, ta_error *err)
{
    enum { PASS_BYTES = 64 << 20 };
    ta_arena arena = {0};
    ta_survey survey = {expr, TA_ARENA_NEW(&arena, ta_finding, expr->global_count, err), .values = values};
    tile_window at = {tiles, .nodes = expr->graph.nodes,
                      .views = TA_ARENA_NEW(&arena, ta_band_memory, expr->graph.node_count, err)};
    ta_status status = arena.failed ? TA_ERR_MEMORY : TA_OK;
    for (bool more = true; more && status == TA_OK; ta_survey_end_pass(&survey)) {
        status = ta_survey_begin_pass(&survey, PASS_BYTES, err);
        if ((more = status == TA_OK && survey.node_count > 0))
            status = pass_over_tiles(&survey, &at, grid, raw, err);
    }
    ta_arena_free(&arena);
    return status;
}

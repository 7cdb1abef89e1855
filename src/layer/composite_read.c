/* Reducing a layer's scenes cell by cell. Most reducers keep a tally; the order statistics need each cell's
 * stack, and those that compare dates its history. */
#include <string.h>

#include "algebra/apply.h"
#include "algebra/history.h"
#include "algebra/selection.h"
#include "base/memory.h"
#include "layer/composite_state.h"
#include "layer/islands.h"
#include "layer/mosaic.h"
#include "layer/pieces.h"
#include "layer/rounding.h"

enum { CACHE_LINE = 64 };

typedef struct {
    const ta_layer *layer;
    ta_window window, piece;
    ta_tile *result;
    ta_run_values *tallies; /* `run_count` for each run of the piece */
    char *room;             /* for those, which start on a cache line */
    size_t capacity;
    ta_storer *storers;
    const ta_tile **scenes; /* of a stack */
    ta_loader *loaders;
    ta_stack stack;
    ta_selection selection;
    bool selects; /* in the band in hand; otherwise its stacks are sorted whole */
    ta_history history;
    ta_run_values *centres; /* a run for each band of the history */
} work;

static ta_run_values *tallies_at(const work *w, int col, int row)
{
    const size_t run = (size_t)row * (size_t)ta_div_up(w->piece.cols, TA_RUN) + (size_t)(col / TA_RUN);
    return w->tallies + run * (size_t)((const ta_composite *)w->layer->state)->run_count;
}

static ta_status begin_piece(work *w, ta_window piece, ta_error *err)
{
    const ta_composite *c = w->layer->state;
    const size_t runs = (size_t)piece.rows * (size_t)ta_div_up(piece.cols, TA_RUN),
                 each = (size_t)c->run_count;
    w->piece = piece;
    TA_TRY(ta_reserve(&w->room, &w->capacity,
                      ta_size_mul(ta_size_add(ta_size_mul(runs, each), 1), sizeof *w->tallies), 1, err));
    w->tallies = (void *)(w->room + -(uintptr_t)w->room % CACHE_LINE);
    for (int band = 0; band < w->layer->inputs[0]->band_count; band++)
        for (ta_tally tally = 0; tally < TA_TALLY_END; tally++)
            for (int i = 0; c->places[band][tally] != TA_NO_TALLY && i < ta_tally_runs(tally) * TA_RUN; i++)
                w->tallies[c->places[band][tally] + i / TA_RUN][i % TA_RUN] = ta_tally_start(tally);
    for (size_t run = 1; run < runs; run++)
        memcpy(w->tallies + run * each, w->tallies, each * sizeof *w->tallies);
    return TA_OK;
}

/* A score may be valid where its scene has nothing to give, as a number from a table is. */
static void drop_empty_scores(const ta_composite *c, const ta_tile *tile, int band, int col, int row,
                              size_t length, double *scores)
{
    if (!c->has_score || band != tile->band_count - 1)
        return;
    ta_run_values unbacked, values;
    memcpy(unbacked, scores, length * sizeof *scores);
    for (int other = 0; other < band; other++) {
        const ta_loader loader = ta_loader_for(&tile->bands[other].memory, true);
        ta_load(&loader, col, row, length, values);
        size_t left = 0;
        for (size_t i = 0; i < length; i++) {
            unbacked[i] = isnan(values[i]) ? unbacked[i] : TA_NODATA;
            left += !isnan(unbacked[i]);
        }
        if (left == 0)
            return;
    }
    for (size_t i = 0; i < length; i++)
        scores[i] = isnan(unbacked[i]) ? scores[i] : TA_NODATA;
}

/* A tally from one cell of its run on. */
static ta_run_values *from_cell(ta_run_values *tally, int cell)
{
    return (ta_run_values *)(*tally + cell);
}

typedef struct {
    ta_tile *tile;
    ta_window at; /* within the piece */
    int scene;
} scene_tile;

static void tally_band(const work *w, const scene_tile *scene, int band)
{
    const ta_composite *c = w->layer->state;
    const ta_tile *tile = scene->tile;
    const ta_window at = scene->at;
    const int chooser = TA_MAX_OF(c->places[tile->band_count - 1][TA_TALLY_MAX_AT], 0);
    ta_tally_fn *loops[TA_TALLY_END];
    int places[TA_TALLY_END], count = 0;
    for (ta_tally tally = 0; tally < TA_TALLY_END; tally++)
        if (tally != TA_TALLY_LINE && (places[count] = c->places[band][tally]) != TA_NO_TALLY)
            loops[count++] = ta_select_tally(tally);
    const ta_loader loader = ta_loader_for(&tile->bands[band].memory, c->output->options.raw);
    ta_run_values values;
    const int left = at.col - w->piece.col, top = at.row - w->piece.row;
    for (int row = 0; count > 0 && row < at.rows; row++)
        for (int col = 0; col < at.cols;) {
            const int skipped = (left + col) % TA_RUN, length = TA_MIN_OF(TA_RUN - skipped, at.cols - col);
            ta_run_values *kept = tallies_at(w, left + col, top + row);
            ta_load(&loader, col, row, (size_t)length, values);
            drop_empty_scores(c, tile, band, col, row, (size_t)length, values);
            for (int k = 0; k < count; k++)
                loops[k](from_cell(kept + places[k], skipped), values, c->ranks[scene->scene],
                         kept[chooser] + skipped, (size_t)length);
            col += length;
        }
}

/* Loads the cells of `run` that the scene has, with NoData round them. False if it has none. */
static bool load_whole_run(const ta_composite *c, const scene_tile *scene, const ta_loader *loader, int band,
                           ta_window run, double *values)
{
    const ta_window at = scene->at;
    const int from = TA_MAX_OF(at.col, run.col),
              length = TA_MIN_OF(at.col + at.cols, run.col + TA_RUN) - from;
    if (length <= 0 || run.row < at.row || run.row >= at.row + at.rows)
        return false;
    for (int i = 0; length < TA_RUN && i < TA_RUN; i++)
        values[i] = TA_NODATA;
    values += from - run.col;
    ta_load(loader, from - at.col, run.row - at.row, (size_t)length, values);
    drop_empty_scores(c, scene->tile, band, from - at.col, run.row - at.row, (size_t)length, values);
    return true;
}

static void tally_lines(const work *w, const scene_tile *scenes, int count, int band)
{
    const ta_composite *c = w->layer->state;
    const ta_history_loops *loops = ta_select_history_loops();
    _Alignas(CACHE_LINE) ta_run_values values[TA_SCENES_IN_BATCH];
    double days[TA_SCENES_IN_BATCH];
    ta_loader loaders[TA_SCENES_IN_BATCH];
    for (int i = 0; i < count; i++)
        if (scenes[i].tile)
            loaders[i] = ta_loader_for(&scenes[i].tile->bands[band].memory, c->output->options.raw);
    for (int row = 0; row < w->piece.rows; row++)
        for (int col = 0; col < w->piece.cols; col += TA_RUN) {
            const ta_window run = {w->piece.col + col, w->piece.row + row, TA_RUN, 1};
            ta_history history = {
                .values = values, .days = days, .length = ta_run_length(col, w->piece.cols)};
            for (int i = 0; i < count; i++)
                if (scenes[i].tile &&
                    load_whole_run(c, &scenes[i], &loaders[i], band, run, values[history.depth]))
                    days[history.depth++] = c->days[scenes[i].scene];
            if (history.depth > 0)
                loops->line(&history, tallies_at(w, col, row) + c->places[band][TA_TALLY_LINE]);
        }
}

/* The last band goes first, since it may be the score that chooses the others. */
static void tally_scenes(const work *w, const scene_tile *scenes, int count)
{
    for (const scene_tile *scene = scenes; scene < scenes + count; scene++)
        for (int band = ta_tile_band_count(scene->tile) - 1; band >= 0; band--)
            tally_band(w, scene, band);
    for (int band = 0; band < w->layer->inputs[0]->band_count; band++)
        if (((const ta_composite *)w->layer->state)->places[band][TA_TALLY_LINE] != TA_NO_TALLY)
            tally_lines(w, scenes, count, band);
}

static void read_tally(const ta_composite *c, const ta_composite_band *r, ta_run_values *kept, size_t length,
                       double *values)
{
    const ta_reduction reduction = r->reducer.reduction;
    const double *a = kept[r->tally], *count = kept[TA_MAX_OF(r->count_tally, 0)];
    memcpy(values, a, length * sizeof *values);
    for (size_t i = 0; reduction == TA_REDUCE_MEAN && i < length; i++)
        values[i] = a[i] / count[i];
    for (size_t i = 0; reduction == TA_REDUCE_STDDEV && i < length; i++)
        values[i] = sqrt(a[i] / kept[r->tally + 2][i]);
    for (size_t i = 0;
         (reduction == TA_REDUCE_DATE_OF_MIN || reduction == TA_REDUCE_DATE_OF_MAX) && i < length; i++)
        values[i] = isnan(a[i]) ? TA_NODATA : c->dates[(int)a[i]];
    if (ta_is_trend(reduction))
        ta_read_line(kept + r->tally, (ta_line_result)(reduction - TA_REDUCE_SLOPE), length, values);
}

static void load_stack(work *w, const ta_stack_loops *loops, int band, int col, int row)
{
    if (w->selects) {
        ta_selection_load(&w->selection, col, row);
        return;
    }
    for (int level = 0; level < w->stack.depth; level++) {
        ta_load(&w->loaders[level], col, row, w->stack.length, w->stack.levels[level]);
        drop_empty_scores(w->layer->state, w->scenes[level], band, col, row, w->stack.length,
                          w->stack.levels[level]);
    }
    loops->sort(&w->stack);
}

static void read_stack(const work *w, const ta_stack_loops *loops, ta_reducer reducer, double *values)
{
    const double fraction = reducer.reduction == TA_REDUCE_PERCENTILE ? reducer.percent / 100 : 0.5;
    if (reducer.reduction == TA_REDUCE_MODE)
        loops->mode(&w->stack, values);
    else if (w->selects)
        ta_selection_quantile(&w->selection, fraction, values);
    else
        loops->quantile(&w->stack, fraction, values);
}

/* A mode needs all the values in order, and scores must first be checked against the other bands. */
static void choose_selection(work *w, int band)
{
    const ta_composite *c = w->layer->state;
    int quantiles = 0;
    w->selects = !c->has_score;
    for (const ta_composite_band *r = c->results; r < c->results + w->layer->band_count; r++) {
        quantiles += r->band == band && r->tally == TA_NO_TALLY && !r->of_history;
        w->selects &= r->reducer.reduction != TA_REDUCE_MODE;
    }
    if (w->selects)
        ta_selection_begin(&w->selection, w->loaders, quantiles);
}

static ta_status store_run(work *w, int k, int col, int row, size_t length, const double *values,
                           ta_error *err)
{
    ta_show_run(((const ta_composite *)w->layer->state)->output, k, w->piece.row + row, values, length);
    return ta_store(&w->storers[k], w->piece.col - w->window.col + col, w->piece.row - w->window.row + row,
                    length, values, err);
}

static ta_status finish_run(work *w, const ta_stack_loops *loops, int band, int col, int row, ta_error *err)
{
    const ta_composite *c = w->layer->state;
    const size_t length = w->stack.length = ta_run_length(col, w->piece.cols);
    ta_run_values *kept = tallies_at(w, col, row), values;
    bool loaded = false;
    for (int k = 0; k < w->layer->band_count; k++) {
        const ta_composite_band *r = &c->results[k];
        if (r->band != band || r->of_history)
            continue;
        if (r->tally == TA_NO_TALLY && !loaded)
            load_stack(w, loops, band, col, row);
        loaded |= r->tally == TA_NO_TALLY;
        if (r->tally == TA_NO_TALLY)
            read_stack(w, loops, r->reducer, values);
        else
            read_tally(c, r, kept, length, values);
        for (size_t i = 0; r->count_tally != TA_NO_TALLY && i < length; i++)
            values[i] = kept[r->count_tally][i] < r->min_count ? TA_NODATA : values[i];
        TA_TRY(store_run(w, k, col, row, length, values, err));
    }
    return TA_OK;
}

/* `tiles` is NULL unless stacks are needed. */
static ta_status finish_piece(work *w, ta_tile *const *tiles, ta_error *err)
{
    const ta_layer *input = w->layer->inputs[0];
    const ta_stack_loops *loops = ta_select_stack_loops();
    for (int band = 0; band < input->band_count; band++) {
        w->stack.depth = 0;
        for (int scene = 0; tiles && scene < input->scene_count; scene++)
            if (tiles[scene]) {
                w->scenes[w->stack.depth] = tiles[scene];
                w->loaders[w->stack.depth++] =
                    ta_loader_for(&tiles[scene]->bands[band].memory,
                                  ((const ta_composite *)w->layer->state)->output->options.raw);
            }
        choose_selection(w, band);
        for (int row = 0; row < w->piece.rows; row++)
            for (int col = 0; col < w->piece.cols; col += TA_RUN)
                TA_TRY(finish_run(w, loops, band, col, row, err));
    }
    return TA_OK;
}

/* Readies the history, and a loader for each of its runs, for `bands` of the input from `first` on. */
static void begin_history(work *w, ta_tile *const *tiles, int first, int bands)
{
    const ta_composite *c = w->layer->state;
    ta_history *history = &w->history;
    ta_loader *loader = w->loaders;
    history->depth = 0;
    history->bands = bands;
    history->min_count = c->min_count;
    for (const int *scene = c->by_time; scene < c->by_time + w->layer->inputs[0]->scene_count; scene++) {
        if (!tiles[*scene])
            continue;
        w->scenes[history->depth] = tiles[*scene];
        history->days[history->depth++] = c->days[*scene];
        for (int band = first; band < first + bands; band++)
            *loader++ = ta_loader_for(&tiles[*scene]->bands[band].memory, c->output->options.raw);
    }
}

/* Gives result `k`, and those after it that come from the same reducer of all bands. */
static ta_status reduce_histories(work *w, ta_tile *const *tiles, int k, ta_error *err)
{
    const ta_composite *c = w->layer->state;
    const ta_reduction how = c->results[k].reducer.reduction;
    const ta_history_loops *loops = ta_select_history_loops();
    ta_history_fn *reduce = how == TA_REDUCE_SEN      ? loops->sen
                            : how == TA_REDUCE_PVALUE ? loops->pvalue
                            : how == TA_REDUCE_MEDOID ? loops->medoid
                                                      : loops->geomedian;
    const int first = c->results[k].band, bands = ta_joins_bands(how) ? c->history_bands : 1;
    ta_history *history = &w->history;
    begin_history(w, tiles, first, bands);
    for (int row = 0; row < w->piece.rows; row++)
        for (int col = 0; col < w->piece.cols; col += TA_RUN) {
            const size_t length = history->length = ta_run_length(col, w->piece.cols);
            for (size_t run = 0; run < (size_t)history->depth * (size_t)bands; run++) {
                ta_load(&w->loaders[run], col, row, length, history->values[run]);
                if (c->has_score)
                    drop_empty_scores(c, w->scenes[run], first, col, row, length, history->values[run]);
            }
            reduce(history, w->centres);
            for (int band = 0; band < bands; band++)
                TA_TRY(store_run(w, k + band, col, row, length, w->centres[band], err));
        }
    return TA_OK;
}

static ta_status reduce_piece(ta_tile *const *tiles, const ta_place *place, void *user, ta_error *err)
{
    work *w = user;
    TA_TRY(begin_piece(w, place->window, err));
    for (int scene = 0; scene < w->layer->inputs[0]->scene_count; scene++)
        if (tiles[scene])
            tally_scenes(w, &(scene_tile){tiles[scene], place->window, scene}, 1);
    TA_TRY(finish_piece(w, tiles, err));
    const ta_composite_band *results = ((const ta_composite *)w->layer->state)->results;
    for (int k = 0; k < w->layer->band_count; k++)
        if (results[k].of_history && (!ta_joins_bands(results[k].reducer.reduction) || results[k].band == 0))
            TA_TRY(reduce_histories(w, tiles, k, err));
    return TA_OK;
}

/* Reads and tallies a batch of the scenes from `*next` on, and moves that past them. */
static ta_status fold_batch(work *w, const ta_place *place, int *next, ta_error *err)
{
    const ta_layer *input = w->layer->inputs[0];
    scene_tile batch[TA_SCENES_IN_BATCH];
    int count = 0;
    ta_status status = TA_OK;
    while (status == TA_OK && count < ((const ta_composite *)w->layer->state)->batch &&
           *next < input->scene_count) {
        scene_tile *scene = &batch[count++];
        *scene = (scene_tile){NULL, ta_scene_within(input, *next, place->window), *next};
        status = ta_layer_read(input, &(ta_place){place->task, scene->at, *next}, &scene->tile, err);
        *next = ta_next_scene_under(input, place->window, *next + 1);
    }
    if (status == TA_OK)
        tally_scenes(w, batch, count);
    while (count > 0)
        ta_tile_release(batch[--count].tile);
    return status;
}

static ta_status fold_window(work *w, const ta_place *place, ta_error *err)
{
    const ta_layer *input = w->layer->inputs[0];
    TA_TRY(begin_piece(w, place->window, err));
    for (int scene = ta_next_scene_under(input, place->window, 0); scene < input->scene_count;)
        TA_TRY(fold_batch(w, place, &scene, err));
    return finish_piece(w, NULL, err);
}

static size_t tally_bytes(const ta_layer *layer)
{
    return (size_t)((const ta_composite *)layer->state)->run_count * sizeof(double);
}

/* Whether a cell with no scene is 0, and not NoData. */
static bool counts_blanks(const ta_composite_band *r)
{
    return r->reducer.reduction == TA_REDUCE_COUNT && r->count_tally == TA_NO_TALLY;
}

/* Fills a band with the result of no scene, for the islands to overwrite, and counts the cells that stay. */
static ta_status fill_blanks(work *w, int band, size_t blank_cells, ta_error *err)
{
    const double value =
        counts_blanks(&((const ta_composite *)w->layer->state)->results[band]) ? 0 : TA_NODATA;
    ta_storer *storer = &w->storers[band];
    TA_TRY(ta_store(storer, 0, 0, 1, &value, err));
    storer->counts.valid *= blank_cells;
    storer->counts.nodata *= blank_cells;
    storer->counts.clipped *= blank_cells;
    storer->counts.moved *= blank_cells;
    const size_t size = ta_storage_size(storer->band.type.storage);
    char *first_row = (char *)ta_cell_at(&storer->band, 0, 0);
    ta_copy_cells(first_row + size, (ptrdiff_t)size, first_row, 0, size, (size_t)w->window.cols - 1);
    for (int row = 1; row < w->window.rows; row++)
        memcpy(ta_cell_at(&storer->band, 0, row), first_row, size * (size_t)w->window.cols);
    return TA_OK;
}

static ta_status reduce_window(work *w, ta_task *task, const ta_islands *islands, ta_error *err)
{
    const ta_composite *c = w->layer->state;
    const ta_kernel_options *options = &c->output->options;
    for (int band = 0; band < w->layer->band_count; band++) {
        w->storers[band] = ta_storer_for(&w->result->bands[band].memory);
        if (options->has_fill)
            TA_TRY(ta_storer_set_fill(&w->storers[band], options->fill, err));
        if (islands->blank_cells > 0)
            TA_TRY(fill_blanks(w, band, islands->blank_cells, err));
    }
    for (int i = 0; i < islands->count; i++) {
        const ta_place island = {task, islands->windows[i], 0};
        TA_TRY(c->needs_stacks
                   ? ta_read_in_pieces(w->layer, &island, tally_bytes(w->layer), reduce_piece, w, err)
                   : fold_window(w, &island, err));
    }
    for (int band = 0; options->counts && band < w->layer->band_count; band++)
        ta_counts_add(options->counts, &w->storers[band].counts);
    return TA_OK;
}

ta_status ta_read_composite(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err)
{
    TA_TRY(ta_layer_alloc_tile(layer, place->window.cols, place->window.rows, out, err));
    const ta_islands islands = ta_find_islands(layer->inputs[0], place->window);
    const ta_composite *c = layer->state;
    const int depth = c->needs_stacks ? islands.scene_count : 0;
    ta_arena arena = {0};
    /* A quantile may read one level past a stack that is empty. */
    work w = {layer,
              place->window,
              .result = *out,
              .storers = TA_ARENA_NEW(&arena, ta_storer, layer->band_count, err),
              .scenes = TA_ARENA_NEW(&arena, const ta_tile *, depth, err),
              .loaders = ta_arena_alloc(&arena, (size_t)depth * (size_t)TA_MAX_OF(c->history_bands, 1),
                                        sizeof(ta_loader), err),
              .stack.levels = TA_ARENA_NEW(&arena, ta_run_values, depth + 1, err)};
    w.selection = ta_selection_new(&arena, &w.stack, depth, err);
    if (c->history_bands) {
        w.history = ta_history_new(&arena, depth, c->history_bands, err);
        w.centres = TA_ARENA_NEW(&arena, ta_run_values, c->history_bands, err);
    }
    const ta_status status = arena.failed ? TA_ERR_MEMORY : reduce_window(&w, place->task, &islands, err);
    free(w.room);
    ta_arena_free(&arena);
    return status;
}

static size_t trace_fold(const ta_layer *layer, ta_window window, ta_tracer *tracer)
{
    const ta_layer *input = layer->inputs[0];
    const size_t most = ta_trace_scenes_in_turn(input, window, tracer);
    const size_t waiting =
        (size_t)(((const ta_composite *)layer->state)->batch - 1) * ta_layer_cell_bytes(input);
    return ta_size_add(most, ta_size_mul(ta_window_cells(window), tally_bytes(layer) + waiting));
}

size_t ta_trace_composite(const ta_layer *layer, ta_footprint footprint, ta_tracer *tracer)
{
    const ta_islands islands = ta_find_islands(layer->inputs[0], footprint.window);
    size_t most = 0;
    for (int i = 0; i < islands.count; i++) {
        const size_t bytes = ((const ta_composite *)layer->state)->needs_stacks
                                 ? ta_trace_pieces(layer, islands.windows[i], tally_bytes(layer), tracer)
                                 : trace_fold(layer, islands.windows[i], tracer);
        most = TA_MAX_OF(most, bytes);
    }
    const int bands = ((const ta_composite *)layer->state)->history_bands;
    return ta_size_add(most, bands ? ta_history_bytes(islands.scene_count, bands) : 0);
}

bool ta_skip_blank_composite(const ta_layer *layer, ta_window window)
{
    const ta_composite *c = layer->state;
    bool is_blank = c->output->type.has_marker &&
                    ta_next_scene_under(layer->inputs[0], window, 0) == layer->inputs[0]->scene_count;
    for (int band = 0; is_blank && band < layer->band_count; band++)
        is_blank = !counts_blanks(&c->results[band]);
    if (is_blank && c->output->options.counts)
        ta_counts_add(c->output->options.counts,
                      &(ta_counts){.nodata = ta_window_cells(window) * (size_t)layer->band_count});
    return is_blank;
}

/* Scenes without dates go by their numbers, which others change. So do the times of passes. */
void ta_identify_composite(const ta_layer *layer, ta_window window, ta_facts *facts)
{
    const ta_composite *c = layer->state;
    const ta_layer *input = layer->inputs[0];
    bool gives_dates = false, uses_times = false;
    for (const ta_composite_band *r = c->results; r < c->results + layer->band_count; r++) {
        const ta_reduction how = r->reducer.reduction;
        const double settings[] = {how, r->reducer.percent, r->band, r->min_count};
        ta_add_bytes(facts, settings, sizeof settings);
        gives_dates |= how == TA_REDUCE_DATE_OF_MIN || how == TA_REDUCE_DATE_OF_MAX;
        uses_times |= ta_is_trend(how) || r->of_history;
        facts->fills |= counts_blanks(r);
    }
    for (int scene = ta_next_scene_under(input, window, 0); scene < input->scene_count;
         scene = ta_next_scene_under(input, window, scene + 1)) {
        if (!ta_meets_scene(facts, input, scene))
            continue;
        const ta_date date = ta_layer_date(input, scene);
        ta_add_bytes(facts, &date, sizeof date);
        ta_add_number(facts, gives_dates ? c->dates[c->ranks[scene]] : 0);
        ta_add_number(facts, uses_times && date.year ? c->days[scene] : 0);
    }
}

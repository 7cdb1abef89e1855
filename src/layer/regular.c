/* From scenes of any dates to scenes of regular ones. They are computed in batches: see batches.h. */
#include "layer/coarsen.h"
#include "layer/date.h"
#include "layer/facts.h"
#include "layer/labels.h"
#include "layer/observations.h"
#include "layer/pieces.h"
#include "layer/reader.h"
#include "layer/rounding.h"

typedef struct {
    ta_regular_options options;
    const ta_output *output;
    const ta_observed_scene *sorted;
    const double *days; /* of the scenes, and perhaps one more, so that they span the observations */
    int day_count;
    const double *weights; /* of Savitzky-Golay */
} regular;

/* Running */

typedef struct {
    const ta_layer *layer;
    ta_scene_batch batch;
    int first, count; /* of the days that the batch depends on */
    ta_observations seen;
    ta_run_values *runs;
    ta_storer *storers;
} work;

/* A part of a key's tile has room for so many times the dates. */
static int dates_at_once(const ta_layer *layer, ta_window window)
{
    const int size = layer->tile_size;
    const ta_window key =
        ta_window_intersect((ta_window){window.col / size * size, window.row / size * size, size, size},
                            ta_grid_window(&layer->grid));
    const size_t parts = TA_MAX_OF(1, ta_window_cells(key) / ta_window_cells(window));
    return (int)TA_MIN_OF(parts * (size_t)layer->scenes_at_once, (size_t)layer->scene_count);
}

static work plan_work(const ta_layer *layer, ta_window window, int scene)
{
    const regular *r = layer->state;
    const int at_once = dates_at_once(layer, window), first = scene - scene % at_once;
    const int count = TA_MIN_OF(at_once, layer->scene_count - first);
    const int reach = r->options.smoothing == TA_SMOOTH_WHITTAKER ? r->day_count
                      : r->options.smoothing == TA_SMOOTH_SAVGOL  ? r->options.window
                                                                  : 0;
    const int from = TA_MAX_OF(first - reach, 0), to = TA_MIN_OF(first + count + reach, r->day_count);
    return (work){layer, {layer, window, first, .count = count}, from, .count = to - from};
}

static size_t run_count(const work *w)
{
    return (size_t)w->count * (((const regular *)w->layer->state)->options.smoothing ? 3 : 2);
}

/* Gives a run for each of the days that the batch depends on. */
static ta_run_values *compute_run(const work *w, const ta_curve_loops *loops, ta_curves seen, size_t length)
{
    static const ta_bridge bridges[] = {[TA_GAPS_LINEAR] = TA_BRIDGE_LINEAR,
                                        [TA_GAPS_NEAREST] = TA_BRIDGE_NEAREST,
                                        [TA_GAPS_PREVIOUS] = TA_BRIDGE_PREVIOUS};
    const regular *r = w->layer->state;
    const ta_regular_options *o = &r->options;
    /* To the nearest day, since a satellite comes back a few seconds early or late. */
    const double max_gap = o->max_gap ? o->max_gap + 0.5 : INFINITY;
    const ta_curves out = {w->runs, r->days + w->first, w->count};
    ta_run_values *spare = w->runs + w->count;
    if (o->smoothing != TA_SMOOTH_WHITTAKER) {
        loops->fill(seen, bridges[o->gaps], max_gap, length, out, spare);
        if (o->smoothing)
            loops->savgol(out, r->weights, o->window, length, spare);
        return o->smoothing ? spare : out.values;
    }
    loops->whittaker(seen, o->lambda, length, out, spare);
    if (o->max_gap) {
        loops->fill(seen, TA_BRIDGE_PREVIOUS, max_gap, length, (ta_curves){spare, out.days, out.count},
                    spare + out.count);
        for (int j = 0; j < out.count; j++)
            for (size_t i = 0; i < length; i++)
                out.values[j][i] = isnan(spare[j][i]) ? TA_NODATA : out.values[j][i];
    }
    return out.values;
}

static ta_status store_run(const work *w, int band, int col, int row, size_t length, ta_run_values *runs,
                           ta_error *err)
{
    const ta_output *output = ((const regular *)w->layer->state)->output;
    for (int k = 0; k < w->batch.count; k++) {
        const double *values = runs[w->batch.first - w->first + k];
        if (output->rounding)
            ta_show_run(output, band, row, values, length);
        TA_TRY(ta_store(&w->storers[k * w->layer->band_count + band], col - w->batch.window.col,
                        row - w->batch.window.row, length, values, err));
    }
    return TA_OK;
}

static ta_status compute_piece(ta_tile *const *tiles, const ta_place *place, void *user, ta_error *err)
{
    work *w = user;
    const ta_curve_loops *loops = ta_select_curve_loops();
    const ta_window piece = place->window;
    for (int band = 0; band < w->layer->band_count; band++) {
        ta_observe_band(&w->seen, tiles, band);
        for (int row = 0; row < piece.rows; row++)
            for (int col = 0; col < piece.cols; col += TA_RUN) {
                const size_t length = ta_run_length(col, piece.cols);
                const ta_curves seen = ta_observe_run(&w->seen, col, row, length, false);
                TA_TRY(store_run(w, band, piece.col + col, piece.row + row, length,
                                 compute_run(w, loops, seen, length), err));
            }
    }
    return TA_OK;
}

static ta_status compute_batch(work *w, const ta_place *place, ta_arena *arena, ta_error *err)
{
    const ta_layer *layer = w->layer;
    const regular *r = layer->state;
    const int bands = w->batch.count * layer->band_count;
    w->seen =
        ta_observations_new(arena, r->sorted, layer->inputs[0]->scene_count, r->output->options.raw, err);
    w->runs = TA_ARENA_NEW(arena, ta_run_values, run_count(w), err);
    w->storers = TA_ARENA_NEW(arena, ta_storer, bands, err);
    if (arena->failed ||
        !(w->batch.scenes = ta_alloc_zeroed((size_t)w->batch.count, sizeof *w->batch.scenes, err)))
        return TA_ERR_MEMORY;
    for (int k = 0; k < w->batch.count; k++) {
        ta_tile **tile = &w->batch.scenes[k].tile;
        TA_TRY(ta_layer_alloc_tile(layer, place->window.cols, place->window.rows, tile, err));
        TA_TRY(ta_begin_storing(r->output, *tile, w->storers + (ptrdiff_t)k * layer->band_count, err));
    }
    TA_TRY(ta_read_in_pieces(layer, place, 0, compute_piece, w, err));
    for (int band = 0; band < bands; band++)
        ta_counts_add(&w->batch.scenes[band / layer->band_count].counts, &w->storers[band].counts);
    return TA_OK;
}

static ta_status read_date(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err)
{
    ta_scene_batches *batches = ta_reading_of(place->task)->batches;
    const ta_scene_batch *batch = ta_find_batch(batches, layer, place->window, place->scene);
    if (!batch) {
        work w = plan_work(layer, place->window, place->scene);
        ta_arena arena = {0};
        const ta_status status = compute_batch(&w, place, &arena, err);
        ta_arena_free(&arena);
        if (status != TA_OK) {
            ta_drop_batch(&w.batch);
            return status;
        }
        batch = ta_keep_batch(batches, w.batch, place->scene);
    }
    const ta_batched_scene *scene = &batch->scenes[place->scene - batch->first];
    *out = ta_tile_retain(scene->tile);
    ta_counts *counts = ((const regular *)layer->state)->output->options.counts;
    if (counts)
        ta_counts_add(counts, &scene->counts);
    return TA_OK;
}

static size_t trace_date(const ta_layer *layer, ta_footprint footprint, ta_tracer *tracer)
{
    const ta_scene_batch *batch = ta_find_batch(&tracer->batches, layer, footprint.window, footprint.scene);
    if (batch)
        return batch->bytes;
    work w = plan_work(layer, footprint.window, footprint.scene);
    const size_t each_date =
        ta_size_add(ta_size_mul(ta_window_cells(footprint.window), ta_layer_cell_bytes(layer)),
                    (size_t)layer->band_count * sizeof(ta_storer));
    const size_t runs =
        run_count(&w) * sizeof(ta_run_values) + ta_observations_bytes(layer->inputs[0]->scene_count);
    w.batch.bytes = ta_size_add(ta_size_add(ta_size_mul(each_date, (size_t)w.batch.count), runs),
                                ta_trace_pieces(layer, footprint.window, 0, tracer));
    return ta_keep_batch(&tracer->batches, w.batch, footprint.scene)->bytes;
}

static void identify_dates(const ta_layer *layer, ta_window window, ta_facts *facts)
{
    (void)window;
    const regular *r = layer->state;
    const ta_layer *input = layer->inputs[0];
    ta_add_bytes(facts, r->days, (size_t)r->day_count * sizeof *r->days);
    for (const ta_observed_scene *seen = r->sorted; seen < r->sorted + input->scene_count; seen++)
        if (ta_meets_scene(facts, input, seen->scene))
            ta_add_number(facts, seen->moment);
}

/* Building */

static ta_status check_options(const ta_regular_options *o, ta_error *err)
{
    if (o->days < 0 || o->months < 0 || !o->days == !o->months)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "regular dates need a step of days or of months, and not both");
    if ((unsigned)o->gaps > TA_GAPS_PREVIOUS || (unsigned)o->smoothing > TA_SMOOTH_WHITTAKER ||
        o->max_gap < 0)
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "the way to fill or smooth is unknown, or `max_gap` is negative");
    if (o->smoothing == TA_SMOOTH_SAVGOL &&
        (o->window < 3 || o->window > TA_MAX_SAVGOL_WINDOW || o->window % 2 == 0 || o->order < 0 ||
         o->order >= o->window || o->order > TA_MAX_SAVGOL_ORDER))
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "Savitzky-Golay needs an odd window of 3 to %d dates, and an order below that and at "
                       "most %d, not %d and %d",
                       TA_MAX_SAVGOL_WINDOW, TA_MAX_SAVGOL_ORDER, o->window, o->order);
    if (o->smoothing == TA_SMOOTH_WHITTAKER && !(o->lambda >= 1e-6 && o->lambda <= 1e9))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "Whittaker's lambda must be from 1e-6 to 1e9, not %g",
                       o->lambda);
    if (o->smoothing == TA_SMOOTH_WHITTAKER && o->gaps != TA_GAPS_LINEAR)
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "Whittaker smoothing fills gaps itself, so not by the nearest or previous value");
    return TA_OK;
}

/* Months past the calendar's end are taken to have 31 days. */
static double day_after_steps(const ta_regular_options *o, int steps)
{
    if (o->days)
        return ta_date_to_days(o->first) + (double)steps * o->days;
    const int64_t last = 12 * 9999 + 11,
                  wanted = 12 * (int64_t)o->first.year + o->first.month - 1 + (int64_t)steps * o->months,
                  month = TA_MIN_OF(wanted, last);
    ta_date date = {(int)(month / 12), (int)(month % 12) + 1, o->first.day};
    while (!ta_date_is_valid(date))
        date.day--;
    return ta_date_to_days(date) + 31 * (double)(wanted - month);
}

/* A day that has scenes takes their time, so that it gives their values. Others take the first scenes'. */
static double moment_on(double day, const ta_observed_scene **next, const ta_observed_scene *first,
                        const ta_observed_scene *last)
{
    while (*next < last && (*next)->day < day)
        ++*next;
    return (*next)->day == day ? (*next)->moment : day + (first->moment - first->day);
}

static bool set_dates(ta_layer *layer, regular *r)
{
    const ta_observed_scene *next = r->sorted, *last = r->sorted + layer->inputs[0]->scene_count - 1;
    const int last_day = last->day;
    int count = 1;
    while (count <= TA_MAX_REGULAR_DATES && day_after_steps(&r->options, count) <= last_day)
        count++;
    if (count > TA_MAX_REGULAR_DATES)
        return ta_flow_fail(layer->flow, TA_ERR_LIMIT,
                            "from %s to %s there would be more dates than the limit of %d: take longer steps",
                            ta_date_text(r->options.first).text,
                            ta_date_text(ta_date_from_days(last_day)).text, TA_MAX_REGULAR_DATES);
    if (r->options.smoothing == TA_SMOOTH_SAVGOL && count < r->options.window)
        return ta_flow_fail(layer->flow, TA_ERR_MISMATCH,
                            "the window of %d dates is longer than the series, which has %d",
                            r->options.window, count);
    double *days = ta_flow_alloc(layer->flow, (size_t)count + 1, sizeof *days);
    ta_date *dates = ta_flow_alloc(layer->flow, (size_t)count, sizeof *dates);
    double *times = ta_flow_alloc(layer->flow, (size_t)count, sizeof *times);
    if (!days || !dates || !times)
        return false;
    for (int i = 0; i <= count; i++)
        days[i] = moment_on(day_after_steps(&r->options, i), &next, r->sorted, last);
    for (int i = 0; i < count; i++) {
        dates[i] = ta_date_from_days((int)floor(days[i]));
        times[i] = (days[i] - floor(days[i])) * TA_DAY_SECONDS;
    }
    r->days = days;
    r->day_count = count + (days[count - 1] < last_day);
    layer->dates = dates;
    layer->times = times;
    layer->scene_count = count;
    return true;
}

/*
 * A batch, and as much twice over on its way to a sink, gets a third of a thread's memory. Beyond a few
 * threads they give way instead, since each batch goes through all the inputs.
 */
static bool size_batches(ta_layer *layer)
{
    enum { COPIES = 3, PARTS = 3, MOST_THREADS = 4 };
    ta_flow *flow = layer->flow;
    const size_t share =
        ta_flow_memory(flow) / (size_t)TA_MIN_OF(ta_flow_threads(flow), MOST_THREADS) / PARTS;
    const size_t fitting = share / ta_size_mul(COPIES, ta_waiting_tile_bytes(layer) / 2);
    const int most = (int)TA_MAX_OF(1, TA_MIN_OF(fitting, (size_t)layer->scene_count));
    const int even = ta_div_up(layer->scene_count, ta_div_up(layer->scene_count, most));
    const ta_bytes agreed = ta_flow_agree(flow, (ta_bytes){&even, sizeof even});
    if (agreed.size == sizeof even)
        layer->scenes_at_once = *(const int *)agreed.data;
    return agreed.size == sizeof even;
}

static bool label_bands(ta_layer *layer, const regular *r)
{
    const ta_layer *input = layer->inputs[0];
    const bool blends = r->options.smoothing || r->options.gaps == TA_GAPS_LINEAR;
    bool shares_days = false;
    for (int i = 1; i < input->scene_count; i++)
        shares_days |= r->sorted[i].day == r->sorted[i - 1].day;
    if (shares_days)
        ta_flow_notice(layer->flow, "some scenes are of one day; where they overlap, their mean counts");
    if (!ta_layer_alloc_bands(layer, input->band_count))
        return false;
    for (int band = 0; band < input->band_count; band++) {
        const ta_band_info *from = &input->bands[band];
        ta_band_info blended = {.name = from->name, .unit = from->unit};
        ta_inherit_labels(layer->flow, &blended, from);
        ta_band_info info = ta_band_converted(blends ? &blended : from, r->output);
        ta_forget_counts(layer->flow, &info);
        if (ta_band_has_codes(from) && (blends || shares_days))
            ta_flow_warn(layer->flow, "the classes of %s are blended into others: %s", ta_layer_origin(input),
                         blends ? "fill gaps by the nearest or previous value, and don't smooth"
                                : "first reduce each day's scenes to one");
        layer->bands[band] = info;
        if (!ta_layer_set_band(layer, band, &info))
            return false;
    }
    return true;
}

ta_layer *ta_layer_regular_dates(ta_layer *layer, const ta_regular_options *options, ta_cell_type type,
                                 const ta_kernel_options *storing)
{
    static const ta_layer_ops ops = {.read = read_date,
                                     .trace = trace_date,
                                     .identify = identify_dates,
                                     .shares_tiles = true,
                                     .hides_gaps = true,
                                     .coarsened = ta_coarsen_cellwise};
    ta_flow *flow = ta_layers_flow(&layer, 1);
    regular r = {0};
    ta_error err;
    if (!flow || !ta_flow_accept(flow, TA_READ_SIZED(ta_regular_options, &r.options, options, &err), &err) ||
        !ta_flow_accept(flow, check_options(&r.options, &err), &err))
        return NULL;
    if (r.options.first.year)
        layer = ta_layer_filter_dates(layer, r.options.first, (ta_date){0});
    layer = ta_layer_with_clear_as_nodata(layer);
    if (!(r.sorted = ta_scenes_by_day(layer)) ||
        !(r.output = ta_output_new(flow, layer->band_count, type, storing)))
        return NULL;
    if (!r.options.first.year)
        r.options.first = ta_date_from_days(r.sorted->day);
    if (r.options.smoothing == TA_SMOOTH_SAVGOL) {
        const size_t window = (size_t)r.options.window;
        double *weights = ta_flow_alloc(flow, window * window, sizeof *weights);
        if (weights)
            ta_savgol_weights(r.options.window, r.options.order, weights);
        r.weights = weights;
    }
    ta_layer *step = ta_layer_new_step(&layer, 1, &ops, &r, sizeof r);
    if (!step || !set_dates(step, step->state) || !label_bands(step, &r) || !size_batches(step))
        return NULL;
    step->extent = ta_grid_window(&step->grid);
    step->has_gaps = false;
    return ta_watch_rounding(ta_layer_storing(step, r.output), r.output, 0);
}

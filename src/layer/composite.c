/* Building a composite: the tallies that its reducers need, and the order of its scenes. */
#include "base/memory.h"
#include "layer/bands.h"
#include "layer/calc.h"
#include "layer/coarsen.h"
#include "layer/composite_state.h"
#include "layer/labels.h"
#include "layer/pieces.h"
#include "layer/rounding.h"

static int place_of(ta_composite *c, int band, int tally)
{
    if (tally != TA_NO_TALLY && c->places[band][tally] == TA_NO_TALLY) {
        c->places[band][tally] = c->run_count;
        c->run_count += ta_tally_runs((ta_tally)tally);
    }
    return tally == TA_NO_TALLY ? TA_NO_TALLY : c->places[band][tally];
}

/* `last` is the input's last band, which may be a score. */
static ta_composite_band plan_result(ta_composite *c, ta_reducer reducer, int band, int last)
{
    static const int tallies[] = {[TA_REDUCE_MIN] = TA_TALLY_MIN,
                                  [TA_REDUCE_MAX] = TA_TALLY_MAX,
                                  [TA_REDUCE_MEAN] = TA_TALLY_SUM,
                                  [TA_REDUCE_SUM] = TA_TALLY_SUM,
                                  [TA_REDUCE_STDDEV] = TA_TALLY_MOMENTS,
                                  [TA_REDUCE_COUNT] = TA_TALLY_COUNT,
                                  [TA_REDUCE_FIRST] = TA_TALLY_FIRST,
                                  [TA_REDUCE_LAST] = TA_TALLY_LAST,
                                  [TA_REDUCE_DATE_OF_MIN] = TA_TALLY_MIN_AT,
                                  [TA_REDUCE_DATE_OF_MAX] = TA_TALLY_MAX_AT,
                                  [TA_REDUCE_BEST] = TA_TALLY_CHOSEN,
                                  [TA_REDUCE_MEDIAN] = TA_NO_TALLY,
                                  [TA_REDUCE_PERCENTILE] = TA_NO_TALLY,
                                  [TA_REDUCE_MODE] = TA_NO_TALLY,
                                  [TA_REDUCE_SLOPE] = TA_TALLY_LINE,
                                  [TA_REDUCE_INTERCEPT] = TA_TALLY_LINE,
                                  [TA_REDUCE_R2] = TA_TALLY_LINE,
                                  [TA_REDUCE_SEN] = TA_NO_TALLY,
                                  [TA_REDUCE_PVALUE] = TA_NO_TALLY,
                                  [TA_REDUCE_MEDOID] = TA_NO_TALLY,
                                  [TA_REDUCE_GEOMEDIAN] = TA_NO_TALLY};
    const int tally = tallies[reducer.reduction];
    const int joined = ta_joins_bands(reducer.reduction) ? last + 1 : 1;
    /* The geometric median of one band is its median. */
    if (reducer.reduction >= TA_REDUCE_SEN && (reducer.reduction != TA_REDUCE_GEOMEDIAN || joined > 1)) {
        c->needs_stacks = true;
        c->history_bands = TA_MAX_OF(c->history_bands, joined);
        return (ta_composite_band){reducer, band, TA_NO_TALLY, TA_NO_TALLY, c->min_count, true};
    }
    /* A count of 0 that is also the marker must not be moved to 1. */
    const bool is_count = tally == TA_TALLY_COUNT,
               needs_count = is_count ? ta_marker_as_double(c->output->type) == 0
                                      : tally == TA_TALLY_SUM || c->min_count > 1;
    if (tally == TA_TALLY_CHOSEN)
        place_of(c, last, TA_TALLY_MAX_AT);
    c->needs_stacks |= tally == TA_NO_TALLY;
    ta_composite_band r = {reducer, band, place_of(c, band, tally), TA_NO_TALLY, is_count ? 1 : c->min_count,
                           false};
    r.count_tally =
        needs_count ? place_of(c, tally == TA_TALLY_CHOSEN ? last : band, TA_TALLY_COUNT) : TA_NO_TALLY;
    return r;
}

/* As many as fit in a quarter of a thread's share of the memory. */
static int batch_for(const ta_composite *c, const ta_layer *input)
{
    bool has_line = false;
    for (int band = 0; band < input->band_count; band++)
        has_line |= c->places[band][TA_TALLY_LINE] != TA_NO_TALLY;
    const size_t share = ta_flow_memory(input->flow) / (size_t)ta_flow_threads(input->flow) / 4,
                 tile = (size_t)input->tile_size * (size_t)input->tile_size * ta_layer_cell_bytes(input);
    return has_line ? (int)TA_MAX_OF(1, TA_MIN_OF(share / tile, TA_SCENES_IN_BATCH)) : 1;
}

static bool clear_places(ta_flow *flow, ta_composite *c, int band_count)
{
    c->places = ta_flow_alloc(flow, (size_t)band_count, sizeof *c->places);
    for (int i = 0; c->places && i < band_count * TA_TALLY_END; i++)
        c->places[i / TA_TALLY_END][i % TA_TALLY_END] = TA_NO_TALLY;
    return c->places != NULL;
}

static ta_layer *select_results(ta_layer *layer, const int *bands, int count)
{
    ta_flow *flow = layer->flow;
    const ta_composite *whole = layer->state;
    /* A score counts only where some other band has a value, so it needs them all. */
    bool needs_all = whole->has_score;
    for (int i = 0; i < count; i++)
        needs_all |= ta_joins_bands(whole->results[bands[i]].reducer.reduction);
    if (needs_all)
        return ta_select_after_reading(layer, bands, count);
    ta_output *output = ta_output_select(flow, whole->output, bands, count);
    ta_composite part = {output,
                         whole->min_count,
                         ta_flow_alloc(flow, (size_t)count, sizeof *part.results),
                         .ranks = whole->ranks,
                         .dates = whole->dates,
                         .by_time = whole->by_time,
                         .days = whole->days};
    int *needed = ta_flow_alloc(flow, (size_t)count, sizeof *needed), needed_count = 0;
    if (!output || !part.results || !needed || !clear_places(flow, &part, count))
        return NULL;
    for (int i = 0; i < count; i++) {
        const ta_composite_band *r = &whole->results[bands[i]];
        int band = 0;
        while (band < needed_count && needed[band] != r->band)
            band++;
        needed[band] = r->band;
        needed_count += band == needed_count;
        part.results[i] = plan_result(&part, r->reducer, band, TA_NO_TALLY);
    }
    ta_layer *input = ta_layer_select_bands(ta_layer_input(layer, 0), needed, needed_count);
    part.batch = input ? batch_for(&part, input) : 1;
    ta_layer *step = ta_layer_new_reduction(input, layer->ops, &part, sizeof part);
    return ta_layer_as_part_of(ta_layer_storing(step, output), layer, bands, count);
}

static ta_layer *coarsen_composite(ta_layer *layer, ta_coarsening wanted)
{
    const ta_composite *c = layer->state;
    for (int band = 0; band < layer->band_count; band++)
        wanted.classes |= c->results[band].reducer.reduction == TA_REDUCE_MODE;
    return ta_coarsen_cellwise(layer, wanted);
}

/* Returns whether all scenes have dates. */
static bool rank_scenes(const ta_layer *input, ta_composite *c)
{
    bool dated = true;
    for (int scene = 0; scene < input->scene_count; scene++)
        dated &= ta_layer_date(input, scene).year != 0;
    const ta_dated_scene *sorted = dated ? ta_scenes_by_date(input, TA_PERIOD_DAY) : NULL;
    for (int rank = 0; rank < input->scene_count; rank++) {
        c->ranks[sorted ? sorted[rank].scene : rank] = rank;
        c->dates[rank] = sorted ? sorted[rank].day : rank + 1;
    }
    return dated;
}

static int compare_times(const void *a, const void *b, void *user)
{
    const double *days = user;
    const int p = *(const int *)a, q = *(const int *)b;
    return days[p] != days[q] ? (days[p] > days[q]) - (days[p] < days[q]) : p - q;
}

/* False after failing the flow, if a trend has no dates to go by. */
static bool time_scenes(const ta_layer *input, ta_composite *c, bool dated, const ta_reducer *reducers,
                        int count)
{
    for (int scene = 0; scene < input->scene_count; scene++) {
        c->days[scene] = dated ? ta_layer_days(input, scene) : scene;
        c->by_time[scene] = scene;
        for (int i = 0; !dated && !ta_layer_date(input, scene).year && i < count; i++)
            if (ta_is_trend(reducers[i].reduction))
                return ta_flow_fail(
                    input->flow, TA_ERR_MISMATCH,
                    "%s needs the scenes' dates, and %s has none: put dates such as 2019-12-31 in "
                    "the files' names, or list the scenes in a table with a column `date`",
                    ta_reducer_name(reducers[i]).text,
                    ta_layer_origin(ta_layer_holding_scene(input, &(int){scene})));
    }
    qsort_r(c->by_time, (size_t)input->scene_count, sizeof *c->by_time, compare_times, c->days);
    return true;
}

/* The number of result bands, or 0 after failing the flow. */
static int count_results(const ta_layer *input, const ta_reducer *reducers, int count, bool *has_score)
{
    int64_t best = 0;
    for (int i = 0; reducers && i < count; i++) {
        const ta_reducer r = reducers[i];
        if (r.reduction < TA_REDUCE_MIN || r.reduction > TA_REDUCE_GEOMEDIAN ||
            !(r.percent >= 0 && r.percent <= 100)) {
            ta_flow_fail(input->flow, TA_ERR_ARGUMENT,
                         "reducer %d is not known, or its percent is not from 0 to 100", i);
            return 0;
        }
        best += r.reduction == TA_REDUCE_BEST;
    }
    if (!reducers || count < 1 || (best && input->band_count < 2)) {
        ta_flow_fail(input->flow, TA_ERR_ARGUMENT,
                     "a composite needs a reducer, and the best pixel a band beside its score");
        return 0;
    }
    for (int i = 0; best && i < count; i++)
        if (ta_joins_bands(reducers[i].reduction)) {
            ta_flow_fail(input->flow, TA_ERR_ARGUMENT,
                         "%s and the best pixel are two ways to choose all bands: take one",
                         ta_reducer_name(reducers[i]).text);
            return 0;
        }
    *has_score = best > 0;
    const int64_t total =
        best ? best * (input->band_count - 1) + count - best : (int64_t)count * input->band_count;
    return (int)TA_MIN_OF(total, TA_MAX_BANDS + 1);
}

ta_layer *ta_layer_composite(ta_layer *layer, const ta_reducer *reducers, int count,
                             const ta_composite_options *options, ta_cell_type type,
                             const ta_kernel_options *storing)
{
    static const ta_layer_ops ops = {.read = ta_read_composite,
                                     .trace = ta_trace_composite,
                                     .skip_blank = ta_skip_blank_composite,
                                     .identify = ta_identify_composite,
                                     .hides_gaps = true,
                                     .select_bands = select_results,
                                     .coarsened = coarsen_composite};
    layer = ta_layer_with_clear_as_nodata(layer);
    ta_layer *reduced = ta_layer_new_reduction(layer, &ops, NULL, sizeof(ta_composite));
    ta_composite_options wanted;
    ta_error err;
    bool has_score = false;
    if (!reduced ||
        !ta_flow_accept(layer->flow, TA_READ_SIZED(ta_composite_options, &wanted, options, &err), &err) ||
        !ta_layer_alloc_bands(reduced, count_results(layer, reducers, count, &has_score)))
        return NULL;
    ta_flow *flow = layer->flow;
    ta_composite *c = reduced->state;
    *c = (ta_composite){ta_output_new(flow, reduced->band_count, type, storing),
                        TA_MAX_OF(wanted.min_count, 1),
                        ta_flow_alloc(flow, (size_t)reduced->band_count, sizeof *c->results),
                        .has_score = has_score,
                        .ranks = ta_flow_alloc(flow, (size_t)layer->scene_count, sizeof(int)),
                        .dates = ta_flow_alloc(flow, (size_t)layer->scene_count, sizeof(int)),
                        .by_time = ta_flow_alloc(flow, (size_t)layer->scene_count, sizeof(int)),
                        .days = ta_flow_alloc(flow, (size_t)layer->scene_count, sizeof(double))};
    if (!ta_flow_ok(flow) || !clear_places(flow, c, layer->band_count))
        return NULL;
    const bool dated = rank_scenes(layer, c);
    if (!time_scenes(layer, c, dated, reducers, count))
        return NULL;
    const int last = layer->band_count - 1;
    for (int i = 0, k = 0; i < count; i++) {
        const bool is_best = reducers[i].reduction == TA_REDUCE_BEST;
        for (int band = has_score && !is_best ? last : 0; band <= last - is_best; band++, k++) {
            c->results[k] = plan_result(c, reducers[i], band, last);
            if (!ta_label_composite_band(reduced, k, last > 0 && !has_score, count == 1, dated))
                return NULL;
        }
    }
    c->batch = batch_for(c, layer);
    reduced->extent = ta_grid_window(&reduced->grid);
    reduced->has_gaps = false;
    return ta_flow_ok(flow) ? ta_watch_rounding(ta_layer_storing(reduced, c->output), c->output, 0) : NULL;
}

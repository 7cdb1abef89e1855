/* A layer's scenes: their dates, and choosing and grouping them. */
#include <tilealg/composite.h>

#include "base/memory.h"
#include "layer/bands.h"
#include "layer/calc.h"
#include "layer/coarsen.h"
#include "layer/date.h"

ta_date ta_layer_date(const ta_layer *layer, int scene)
{
    return scene >= 0 && scene < ta_layer_scene_count(layer) && layer->dates ? layer->dates[scene]
                                                                             : (ta_date){0};
}

ta_layer *ta_layer_with_date(ta_layer *layer, ta_date date)
{
    ta_flow *flow = ta_layers_flow(&layer, 1);
    if (flow && !ta_date_is_valid(date))
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "year %d, month %d, day %d is not a date", date.year,
                            date.month, date.day);
    ta_layer *dated = ta_layer_with_tile_size(layer, ta_layer_tile_size(layer));
    ta_date *dates = dated ? ta_flow_alloc(flow, (size_t)layer->scene_count, sizeof *dates) : NULL;
    if (!dates)
        return NULL;
    for (int scene = 0; scene < layer->scene_count; scene++)
        dates[scene] = date;
    dated->dates = dates;
    dated->times = NULL;
    return dated;
}

double ta_layer_days(const ta_layer *layer, int scene)
{
    const ta_date date = ta_layer_date(layer, scene);
    return ta_days_at(date, date.year && layer->times ? layer->times[scene] : 0);
}

ta_layer *ta_layer_with_time(ta_layer *layer, double seconds)
{
    ta_flow *flow = ta_layers_flow(&layer, 1);
    if (flow && !(seconds >= 0 && seconds < TA_DAY_SECONDS + 1))
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "%g seconds is not a time of day", seconds);
    ta_layer *timed = flow && ta_layer_require_dates(layer)
                          ? ta_layer_with_tile_size(layer, ta_layer_tile_size(layer))
                          : NULL;
    double *times = timed ? ta_flow_alloc(flow, (size_t)layer->scene_count, sizeof *times) : NULL;
    if (!times)
        return NULL;
    for (int scene = 0; scene < layer->scene_count; scene++)
        times[scene] = seconds;
    timed->times = times;
    return timed;
}

/* The state is the input's scene. */
static ta_status read_scene(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err)
{
    return ta_layer_read(layer->inputs[0],
                         &(ta_place){place->task, place->window, *(const int *)layer->state}, out, err);
}

static size_t trace_scene(const ta_layer *layer, ta_footprint footprint, ta_tracer *tracer)
{
    return ta_layer_trace(layer->inputs[0], (ta_footprint){footprint.window, *(const int *)layer->state},
                          tracer);
}

/* A scene of a union is one of its inputs, so the others cost nothing. */
static ta_layer *one_scene(ta_layer *layer, int scene)
{
    static const ta_layer_ops ops = {.read = read_scene,
                                     .trace = trace_scene,
                                     .shares_tiles = true,
                                     .select_bands = ta_select_in_input,
                                     .coarsened = ta_coarsen_cellwise};
    layer = ta_layer_borrow(layer->flow, ta_layer_holding_scene(layer, &scene));
    if (!layer)
        return NULL;
    ta_layer *single =
        layer->scene_count == 1 ? layer : ta_layer_new_step(&layer, 1, &ops, &scene, sizeof scene);
    if (single && single != layer) {
        single->scene_count = 1;
        single->dates = layer->dates ? &layer->dates[scene] : NULL;
        single->times = layer->dates && layer->times ? &layer->times[scene] : NULL;
    }
    return single;
}

ta_layer *ta_layer_select_scenes(ta_layer *layer, const int *scenes, int count)
{
    ta_flow *flow = ta_layers_flow(&layer, 1);
    if (!flow || !scenes || count < 1)
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "ta_layer_select_scenes needs a list of scenes");
    ta_layer **singles = ta_flow_alloc(flow, (size_t)count, sizeof(ta_layer *));
    for (int i = 0; singles && i < count; i++) {
        if (scenes[i] < 0 || scenes[i] >= layer->scene_count)
            return ta_flow_fail(flow, TA_ERR_ARGUMENT,
                                "there is no scene %d in a layer of %d, counted from 0", scenes[i],
                                layer->scene_count);
        singles[i] = one_scene(layer, scenes[i]);
    }
    return singles ? ta_layer_union(singles, count) : NULL;
}

bool ta_layer_require_dates(const ta_layer *layer)
{
    for (int scene = 0; scene < layer->scene_count; scene++)
        if (!ta_layer_date(layer, scene).year)
            return ta_flow_fail(layer->flow, TA_ERR_MISMATCH, "%s has no date",
                                ta_layer_origin(ta_layer_holding_scene(layer, &(int){scene})));
    return true;
}

ta_layer *ta_layer_filter_dates(ta_layer *layer, ta_date first, ta_date last)
{
    ta_flow *flow = ta_layers_flow(&layer, 1);
    if (flow && ((first.year && !ta_date_is_valid(first)) || (last.year && !ta_date_is_valid(last))))
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "%s or %s is not a date", ta_date_text(first).text,
                            ta_date_text(last).text);
    int *kept = flow && ta_layer_require_dates(layer)
                    ? ta_flow_alloc(flow, (size_t)layer->scene_count, sizeof *kept)
                    : NULL,
        count = 0;
    for (int scene = 0; kept && scene < layer->scene_count; scene++) {
        const int day = ta_date_to_days(layer->dates[scene]);
        if ((!first.year || day >= ta_date_to_days(first)) && (!last.year || day <= ta_date_to_days(last)))
            kept[count++] = scene;
    }
    if (kept && count == 0)
        return ta_flow_fail(flow, TA_ERR_MISMATCH, "none of the %d scenes is from %s to %s",
                            layer->scene_count, first.year ? ta_date_text(first).text : "the start",
                            last.year ? ta_date_text(last).text : "the end");
    return kept ? ta_layer_select_scenes(layer, kept, count) : NULL;
}

static int compare_dated(const void *a, const void *b)
{
    const ta_dated_scene *p = a, *q = b;
    return p->day != q->day ? p->day - q->day : p->scene - q->scene;
}

ta_dated_scene *ta_scenes_by_date(const ta_layer *layer, ta_period period)
{
    ta_dated_scene *sorted = ta_flow_alloc(layer->flow, (size_t)layer->scene_count, sizeof *sorted);
    for (int scene = 0; sorted && scene < layer->scene_count; scene++)
        sorted[scene] =
            (ta_dated_scene){ta_date_to_days(ta_period_start(period, layer->dates[scene])), scene};
    if (sorted)
        qsort(sorted, (size_t)layer->scene_count, sizeof *sorted, compare_dated);
    return sorted;
}

const ta_periods *ta_layer_group_by_period(ta_layer *layer, ta_period period)
{
    ta_flow *flow = ta_layers_flow(&layer, 1);
    if (flow && !ta_is_period(period))
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "%d is not a period", (int)period);
    if (!flow || !ta_layer_require_dates(layer))
        return NULL;
    const size_t most = (size_t)layer->scene_count;
    const ta_dated_scene *sorted = ta_scenes_by_date(layer, period);
    int *scenes = ta_flow_alloc(flow, most, sizeof *scenes);
    ta_date *starts = ta_flow_alloc(flow, most, sizeof *starts);
    ta_layer **layers = ta_flow_alloc(flow, most, sizeof(ta_layer *));
    ta_periods periods = {0, starts, layers};
    for (int i = 0, count = 0; ta_flow_ok(flow) && i < layer->scene_count; i++) {
        scenes[count++] = sorted[i].scene;
        if (i + 1 < layer->scene_count && sorted[i + 1].day == sorted[i].day)
            continue;
        starts[periods.count] = ta_date_from_days(sorted[i].day);
        layers[periods.count++] = ta_layer_select_scenes(layer, scenes, count);
        count = 0;
    }
    return ta_flow_ok(flow) ? ta_flow_copy(flow, &periods, 1, sizeof periods) : NULL;
}

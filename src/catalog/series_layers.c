/* The layers of a series: every scene, one a day, or a composite. */
#include "base/memory.h"
#include "catalog/series.h"
#include "layer/calc.h"
#include "layer/labels.h"
#include "layer/mosaic.h"
#include "layer/shapes.h"

static const ta_scene_formula *formulas_of(const ta_series *series)
{
    ta_scene_formula *formulas =
        series ? ta_flow_alloc(series->flow, (size_t)series->count, sizeof *formulas) : NULL;
    for (int i = 0; formulas && i < series->count; i++) {
        const ta_opened_scene *opened = &series->scenes[i];
        formulas[i] = (ta_scene_formula){opened->scene.expr, opened->layers, opened->scene.date};
    }
    return formulas;
}

static const double *times_of(const ta_series *series)
{
    double *times = ta_flow_alloc(series->flow, (size_t)series->count, sizeof *times);
    for (int i = 0; times && i < series->count; i++)
        times[i] = TA_MAX_OF(series->scenes[i].moment.second, 0);
    return times;
}

/* The scenes at these positions as one, the first on top: where they overlap, a cell must count once. */
static ta_layer *merged(const ta_series *series, ta_layer *scenes, const int *positions, int count)
{
    ta_layer **pieces = ta_flow_alloc(series->flow, (size_t)count, sizeof(ta_layer *));
    for (int i = 0; pieces && i < count; i++)
        pieces[count - 1 - i] =
            ta_layer_with_clear_as_nodata(ta_layer_holding_scene(scenes, &(int){positions[i]}));
    return !pieces      ? NULL
           : count == 1 ? pieces[0]
                        : ta_layer_mosaic(ta_layer_union(pieces, count), series->has_score);
}

typedef int order_fn(const ta_opened_scene *a, const ta_opened_scene *b);

typedef struct {
    const ta_opened_scene *scenes;
    order_fn *order;
} sorting;

static int compare_positions(const void *a, const void *b, void *user)
{
    const sorting *by = user;
    const int p = *(const int *)a, q = *(const int *)b, order = by->order(&by->scenes[p], &by->scenes[q]);
    return order ? order : p - q;
}

/* Sorts `scenes`, which are the series' own, and merges those that are equal. */
static ta_layer *merge_equal(const ta_series *series, ta_layer *scenes, order_fn *order)
{
    const int count = series->count;
    int *positions = ta_flow_alloc(series->flow, (size_t)count, sizeof *positions), group_count = 0;
    ta_layer **groups = ta_flow_alloc(series->flow, (size_t)count, sizeof(ta_layer *));
    if (!positions || !groups)
        return NULL;
    for (int i = 0; i < count; i++)
        positions[i] = i;
    qsort_r(positions, (size_t)count, sizeof *positions, compare_positions,
            &(sorting){series->scenes, order});
    for (int start = 0, end = 0; start < count; start = end) {
        while (end < count && order(&series->scenes[positions[start]], &series->scenes[positions[end]]) == 0)
            end++;
        groups[group_count++] = merged(series, scenes, positions + start, end - start);
    }
    return ta_layer_union(groups, group_count);
}

static int by_pass(const ta_opened_scene *a, const ta_opened_scene *b)
{
    return a->scene.merged - b->scene.merged;
}

static int by_moment(const ta_opened_scene *a, const ta_opened_scene *b)
{
    return a->scene.by_day - b->scene.by_day;
}

static int pass_count(const ta_series *series)
{
    return series->scenes[series->count - 1].scene.merged + 1;
}

static ta_layer *merge_passes(const ta_series *series, ta_layer *scenes)
{
    return scenes && pass_count(series) < series->count ? merge_equal(series, scenes, by_pass) : scenes;
}

static ta_layer *every_scene(const ta_series *series, ta_cell_type type)
{
    const ta_scene_formula *formulas = formulas_of(series);
    return formulas ? ta_layer_calc_or_copy_scenes(formulas, times_of(series), series->count, &series->grid,
                                                   type, NULL)
                    : NULL;
}

ta_layer *ta_series_layer(const ta_series *series, ta_cell_type type)
{
    return merge_passes(series, every_scene(series, type));
}

ta_layer *ta_series_by_day(const ta_series *series)
{
    ta_layer *scenes = every_scene(series, ta_cell_type_of(TA_FLOAT64));
    ta_layer *days = scenes && ta_layer_require_dates(scenes) ? merge_equal(series, scenes, by_moment) : NULL;
    if (days && days->scene_count < pass_count(series))
        ta_flow_notice(
            series->flow,
            "scenes of one date are taken together; where they overlap, the first valid cell counts");
    return days;
}

/* Composites */

static bool minds_repeats(const ta_reducer *reducers, int count, const ta_composite_options *options)
{
    ta_composite_options whole;
    bool minds = TA_READ_SIZED(ta_composite_options, &whole, options, NULL) == TA_OK && whole.min_count > 1;
    for (int i = 0; reducers && i < count; i++) {
        const ta_reduction how = reducers[i].reduction;
        minds |= how != TA_REDUCE_MIN && how != TA_REDUCE_MAX && how != TA_REDUCE_FIRST &&
                 how != TA_REDUCE_LAST && how != TA_REDUCE_DATE_OF_MIN && how != TA_REDUCE_DATE_OF_MAX &&
                 how != TA_REDUCE_BEST;
    }
    return minds;
}

static bool is_mosaic(const ta_reducer *reducers, int count, const ta_composite_options *options)
{
    ta_composite_options whole;
    return reducers && count == 1 &&
           (reducers->reduction == TA_REDUCE_FIRST || reducers->reduction == TA_REDUCE_LAST) &&
           TA_READ_SIZED(ta_composite_options, &whole, options, NULL) == TA_OK && whole.min_count <= 1;
}

/* `reduced` comes with the type that was asked for, and gets all of how the composite is to be stored. */
static ta_layer *scenes_to_reduce(const ta_series *series, const ta_reducer *reducers, int count,
                                  const ta_composite_options *options, const ta_kernel_options *storing,
                                  ta_output *reduced)
{
    const ta_scene_formula *formulas = formulas_of(series);
    ta_kernel_options *stored = &reduced->options;
    ta_error err;
    if (!formulas ||
        !ta_flow_accept(series->flow, TA_READ_SIZED(ta_kernel_options, stored, storing, &err), &err))
        return NULL;
    if (minds_repeats(reducers, count, options))
        ta_warn_of_repeats(series);
    stored->choose_nodata &= is_mosaic(reducers, count, options);
    const ta_cell_type computed = ta_composite_input_type(reducers, count, reduced->type, stored);
    /* A composite that reads stored values would miss the scaling of a band that kept its own type. */
    ta_layer *scenes = ta_layer_calc_or_copy_scenes(formulas, times_of(series), series->count, &series->grid,
                                                    computed, stored->raw ? NULL : reduced);
    return merge_passes(series, scenes);
}

ta_layer *ta_series_composite(const ta_series *series, const ta_reducer *reducers, int count,
                              const ta_composite_options *options, ta_cell_type type,
                              const ta_kernel_options *storing)
{
    ta_output reduced = {.type = type};
    ta_layer *scenes = scenes_to_reduce(series, reducers, count, options, storing, &reduced);
    ta_layer *composite =
        ta_layer_composite(scenes, reducers, count, options, reduced.type, &reduced.options);
    return composite ? ta_within_shapes(composite, series->grid.clip, &reduced.options) : NULL;
}

const ta_periods *ta_series_composite_per(const ta_series *series, ta_period period,
                                          const ta_reducer *reducers, int count,
                                          const ta_composite_options *options, ta_cell_type type,
                                          const ta_kernel_options *storing)
{
    ta_output reduced = {.type = type};
    const ta_periods *groups = ta_layer_group_by_period(
        scenes_to_reduce(series, reducers, count, options, storing, &reduced), period);
    /* All the scenes together may cover what those of one period don't. */
    if (groups && groups->count > 1 && !reduced.type.has_marker && !reduced.options.has_fill)
        reduced.type = type;
    ta_layer **layers =
        groups ? ta_flow_alloc(series->flow, (size_t)groups->count, sizeof(ta_layer *)) : NULL;
    if (!layers)
        return NULL;
    for (int i = 0; i < groups->count; i++)
        if ((layers[i] = ta_within_shapes(ta_layer_composite(groups->layers[i], reducers, count, options,
                                                             reduced.type, &reduced.options),
                                          series->grid.clip, &reduced.options)))
            layers[i]->dates = period == TA_PERIOD_MONTH_OF_YEAR ? NULL : &groups->starts[i];
    const ta_periods composites = {groups->count, groups->starts, layers};
    return ta_flow_ok(series->flow) ? ta_flow_copy(series->flow, &composites, 1, sizeof composites) : NULL;
}

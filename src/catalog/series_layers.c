/* The layers of a series: every scene, one a day, or a composite. */
#include "base/memory.h"
#include "catalog/series.h"
#include "layer/calc.h"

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

ta_layer *ta_series_layer(const ta_series *series, ta_cell_type type)
{
    const ta_scene_formula *formulas = formulas_of(series);
    return formulas ? ta_layer_calc_scenes(formulas, series->count, &series->grid, type) : NULL;
}

/* Merging a day */

static int compare_positions(const void *a, const void *b, void *user)
{
    const ta_opened_scene *scenes = user, *p = &scenes[*(const int *)a], *q = &scenes[*(const int *)b];
    const int order = ta_compare_moments(p, q);
    return order ? order : *(const int *)a - *(const int *)b;
}

/* They are pieces of one picture, and a cell where they overlap must count once. */
static ta_layer *merged(ta_layer *pieces)
{
    if (ta_layer_scene_count(pieces) <= 1)
        return pieces;
    ta_layer *mosaic = ta_layer_composite(pieces, &(ta_reducer){.reduction = TA_REDUCE_FIRST}, 1, NULL,
                                          ta_cell_type_of(TA_FLOAT64), NULL);
    ta_layer *dated = ta_layer_with_date(mosaic, ta_layer_date(pieces, 0));
    return dated && ta_layer_set_band_array(dated, pieces->bands, pieces->band_count) ? dated : NULL;
}

ta_layer *ta_series_by_day(const ta_series *series)
{
    ta_layer *scenes = ta_series_layer(series, ta_cell_type_of(TA_FLOAT64));
    if (!scenes || !ta_layer_require_dates(scenes))
        return NULL;
    const int count = series->count;
    int *order = ta_flow_alloc(series->flow, (size_t)count, sizeof *order);
    ta_layer **moments = ta_flow_alloc(series->flow, (size_t)count, sizeof(ta_layer *));
    if (!order || !moments)
        return NULL;
    for (int i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, (size_t)count, sizeof *order, compare_positions, series->scenes);
    int moment_count = 0;
    for (int start = 0, end = 0; start < count; start = end) {
        while (end < count &&
               ta_compare_moments(&series->scenes[order[start]], &series->scenes[order[end]]) == 0)
            end++;
        moments[moment_count++] = merged(ta_layer_select_scenes(scenes, order + start, end - start));
    }
    if (moment_count < count)
        ta_flow_notice(
            series->flow,
            "scenes of one date are taken together; where they overlap, the first valid cell counts");
    return ta_layer_union(moments, moment_count);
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

static ta_layer *scenes_to_reduce(const ta_series *series, const ta_reducer *reducers, int count,
                                  const ta_composite_options *options, ta_cell_type type,
                                  const ta_kernel_options *storing)
{
    const ta_scene_formula *formulas = formulas_of(series);
    ta_kernel_options stored;
    ta_error err;
    if (!formulas ||
        !ta_flow_accept(series->flow, TA_READ_SIZED(ta_kernel_options, &stored, storing, &err), &err))
        return NULL;
    if (minds_repeats(reducers, count, options))
        ta_warn_of_repeats(series);
    const ta_cell_type computed = ta_composite_input_type(reducers, count, type, &stored);
    /* A composite that reads stored values would miss the scaling of a band that kept its own type. */
    return stored.raw ? ta_layer_calc_scenes(formulas, series->count, &series->grid, computed)
                      : ta_layer_calc_or_copy_scenes(formulas, series->count, &series->grid, computed);
}

ta_layer *ta_series_composite(const ta_series *series, const ta_reducer *reducers, int count,
                              const ta_composite_options *options, ta_cell_type type,
                              const ta_kernel_options *storing)
{
    return ta_layer_composite(scenes_to_reduce(series, reducers, count, options, type, storing), reducers,
                              count, options, type, storing);
}

const ta_periods *ta_series_composite_per(const ta_series *series, ta_period period,
                                          const ta_reducer *reducers, int count,
                                          const ta_composite_options *options, ta_cell_type type,
                                          const ta_kernel_options *storing)
{
    const ta_periods *groups =
        ta_layer_group_by_period(scenes_to_reduce(series, reducers, count, options, type, storing), period);
    ta_layer **layers =
        groups ? ta_flow_alloc(series->flow, (size_t)groups->count, sizeof(ta_layer *)) : NULL;
    if (!layers)
        return NULL;
    for (int i = 0; i < groups->count; i++)
        if ((layers[i] = ta_layer_composite(groups->layers[i], reducers, count, options, type, storing)))
            layers[i]->dates = &groups->starts[i];
    const ta_periods composites = {groups->count, groups->starts, layers};
    return ta_flow_ok(series->flow) ? ta_flow_copy(series->flow, &composites, 1, sizeof composites) : NULL;
}

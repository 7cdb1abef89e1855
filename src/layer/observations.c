#include "layer/observations.h"

ta_observations ta_observations_new(ta_arena *arena, const ta_observed_scene *sorted, int scene_count,
                                    bool raw, ta_error *err)
{
    return (ta_observations){sorted,
                             scene_count,
                             raw,
                             TA_ARENA_NEW(arena, ta_loader, scene_count, err),
                             TA_ARENA_NEW(arena, double, scene_count, err),
                             TA_ARENA_NEW(arena, ta_run_values, scene_count, err)};
}

void ta_observe_band(ta_observations *seen, ta_tile *const *tiles, int band)
{
    for (int i = 0; i < seen->scene_count; i++) {
        const ta_tile *tile = tiles[seen->sorted[i].scene];
        seen->loaders[i] = tile ? ta_loader_for(&tile->bands[band].memory, seen->raw) : (ta_loader){0};
    }
}

/* Of the finite values. Adding to -0 changes nothing, so a lone value keeps its bits. */
static void load_mean(const ta_loader *loaders, int count, int col, int row, size_t length, double *means)
{
    ta_run_values values, valid;
    for (size_t i = 0; i < length; i++)
        means[i] = valid[i] = -0.0;
    for (int k = 0; k < count; k++) {
        if (!loaders[k].load)
            continue;
        ta_load(&loaders[k], col, row, length, values);
        for (size_t i = 0; i < length; i++) {
            means[i] += fabs(values[i]) < INFINITY ? values[i] : -0.0;
            valid[i] += fabs(values[i]) < INFINITY ? 1 : 0;
        }
    }
    for (size_t i = 0; i < length; i++)
        means[i] /= valid[i];
}

ta_curves ta_observe_run(const ta_observations *seen, int col, int row, size_t length, bool keeps_blanks)
{
    int count = 0;
    for (int first = 0, end = 0; first < seen->scene_count; first = end) {
        const int day = seen->sorted[first].day;
        int tiles = 0, last = 0;
        for (; end < seen->scene_count && seen->sorted[end].day == day; end++)
            if (seen->loaders[end].load) {
                tiles++;
                last = end;
            }
        if (tiles == 1)
            ta_load(&seen->loaders[last], col, row, length, seen->values[count]);
        else if (tiles > 1 || keeps_blanks)
            load_mean(seen->loaders + first, end - first, col, row, length, seen->values[count]);
        else
            continue;
        seen->days[count++] = seen->sorted[first].moment;
    }
    return (ta_curves){seen->values, seen->days, count};
}

const ta_observed_scene *ta_scenes_by_day(const ta_layer *layer)
{
    const ta_dated_scene *dated =
        layer && ta_layer_require_dates(layer) ? ta_scenes_by_date(layer, TA_PERIOD_DAY) : NULL;
    ta_observed_scene *sorted =
        dated ? ta_flow_alloc(layer->flow, (size_t)layer->scene_count, sizeof *sorted) : NULL;
    for (int first = 0, end = 0; sorted && first < layer->scene_count; first = end) {
        const int day = dated[first].day;
        double times = 0;
        for (; end < layer->scene_count && dated[end].day == day; end++)
            times += ta_layer_days(layer, dated[end].scene) - day;
        for (int i = first; i < end; i++)
            sorted[i] = (ta_observed_scene){dated[i].scene, day, day + times / (end - first)};
    }
    return sorted;
}

ta_status ta_begin_storing(const ta_output *output, const ta_tile *tile, ta_storer *storers, ta_error *err)
{
    for (int band = 0; band < tile->band_count; band++) {
        storers[band] = ta_storer_for(&tile->bands[band].memory);
        if (output->options.has_fill)
            TA_TRY(ta_storer_set_fill(&storers[band], output->options.fill, err));
    }
    return TA_OK;
}

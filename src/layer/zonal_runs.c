#include "layer/zonal_runs.h"

#include "base/memory.h"
#include "layer/zonal_zones.h"

ta_status ta_add_zone(ta_zone_runs *found, int64_t id, size_t count, ta_share_run **out, ta_error *err)
{
    TA_TRY(ta_reserve(&found->zones, &found->capacity, found->count + 1, sizeof *found->zones, err));
    TA_TRY(ta_reserve(&found->runs, &found->run_capacity, found->run_count + count + 1, sizeof *found->runs,
                      err));
    *out = found->runs + found->run_count;
    found->run_count += count;
    found->zones[found->count++] = (struct ta_zone_end){id, found->run_count};
    return TA_OK;
}

/* `next` has a zero for each zone. */
static ta_status sort_by_zone(const ta_zone_cells *cells, size_t *next, ta_zone_runs *found, ta_error *err)
{
    for (size_t i = 0; i < cells->stretch_count; i++)
        next[cells->stretches[i].zone]++;
    for (size_t zone = 0; zone < cells->zones.count; zone++) {
        ta_share_run *runs;
        TA_TRY(ta_add_zone(found, cells->zones.rows[zone].zone, next[zone], &runs, err));
        next[zone] = (size_t)(runs - found->runs);
    }
    for (size_t i = 0; i < cells->stretch_count; i++) {
        const ta_zone_stretch is = cells->stretches[i];
        found->runs[next[is.zone]++] =
            (ta_share_run){(uint16_t)is.row, (uint16_t)is.col, (uint16_t)is.length, 1};
    }
    return TA_OK;
}

ta_status ta_find_zone_runs(const ta_layer *layer, const ta_tile *ids, ta_window piece, ta_zone_runs *found,
                            ta_error *err)
{
    ta_zone_cells cells = {0};
    size_t *next = NULL;
    ta_status status = ta_find_zones(layer, ids, piece, (int)found->start, &cells, err);
    if (status == TA_OK)
        status = (next = ta_alloc_zeroed(cells.zones.count + 1, sizeof *next, err))
                     ? sort_by_zone(&cells, next, found, err)
                     : TA_ERR_MEMORY;
    found->end = (size_t)cells.end_row;
    found->is_last = cells.end_row == piece.rows;
    free(next);
    ta_zone_cells_free(&cells);
    return status;
}

int ta_zonal_pieces(const ta_zonal_survey *survey, ta_window window, ta_window pieces[TA_MOST_PIECES])
{
    pieces[0] = window;
    return survey->shapes ? survey->shapes->pieces(survey->shapes, window, pieces) : 1;
}

static ta_status read_nothing(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err)
{
    (void)layer, (void)place, (void)out, (void)err;
    return TA_OK;
}

static size_t trace_pieces(const ta_layer *layer, ta_footprint footprint, ta_tracer *tracer)
{
    ta_window pieces[TA_MOST_PIECES];
    size_t most = 0;
    for (int i = 0, count = ta_zonal_pieces(layer->state, footprint.window, pieces); i < count; i++) {
        size_t bytes = 0;
        for (int k = layer->input_count - 1; k >= 0; k--)
            bytes = ta_size_add(bytes, ta_trace_scenes(layer->inputs[k], pieces[i], tracer));
        most = TA_MAX_OF(most, bytes);
    }
    return most;
}

ta_layer *ta_weighted_zonal_footprints(const ta_zonal_survey *survey)
{
    static const ta_layer_ops ops = {read_nothing, .trace = trace_pieces, .shares_tiles = true};
    ta_layer *inputs[3] = {survey->values};
    int count = 1;
    if (survey->weights)
        inputs[count++] = survey->weights;
    if (survey->zones)
        inputs[count++] = survey->zones;
    ta_layer *layer = ta_layer_new_step(inputs, count, &ops, survey, sizeof *survey);
    if (!layer)
        return NULL;
    layer->scene_count = 1;
    layer->dates = NULL;
    layer->extent = survey->shapes ? survey->shapes->window : ta_grid_window(&layer->grid);
    return layer;
}

/* One window's share of a weighted table. A zone's cells go through a small buffer, and are summarised there.
 */
#include "base/memory.h"
#include "base/text.h"
#include "layer/zonal.h"
#include "layer/zonal_runs.h"
#include "layer/zonal_zones.h"

enum { FULL = 1024, ROOM = FULL + TA_ZONAL_WINDOW + TA_WEIGHTED_PADDING };

typedef struct {
    size_t count;
    bool has_nodata;
    double values[ROOM], shares[ROOM], weights[ROOM], areas[ROOM];
} cell_buffer;

typedef struct {
    const ta_zonal_survey *survey;
    ta_place place; /* of the piece */
    ta_share_writer writer;
    ta_zone_runs found;
    ta_tile *ids, *weights;
    double *areas; /* of the piece's cells, if they vary */
    ta_loader value_loader, weight_loader;
    bool has_values;
    cell_buffer *cells;

    /* Of the zone in hand */
    ta_share share;
    double least_area, most_area;
    ta_row_set classes;
    ta_ranked *ranked;
    size_t ranked_count, ranked_capacity;
} window_job;

static bool has_weights(const ta_zonal_survey *survey)
{
    return survey->weights || survey->weighs_by_area;
}

/* Filling the buffer */

/* True if any is NoData. */
static bool load_span(const ta_loader *loader, int col, int row, int cols, double *to)
{
    bool any_nodata = !loader;
    for (int i = 0; !loader && i < cols; i++)
        to[i] = NAN;
    for (int i = 0; loader && i < cols; i += TA_RUN)
        any_nodata |= ta_load(loader, col + i, row, ta_run_length(i, cols), to + i);
    return any_nodata;
}

static ta_status check_span(const window_job *job, const ta_share_run *first, int cols, ta_error *err)
{
    const cell_buffer *cells = job->cells;
    const ta_zonal_survey *survey = job->survey;
    const int col = job->place.window.col + first->col, row = job->place.window.row + first->row;
    for (int i = 0; survey->weights && i < cols; i++) {
        const double weight = cells->weights[cells->count + (size_t)i];
        if (weight < 0 || weight == INFINITY)
            return TA_FAIL(err, TA_ERR_FORMAT,
                           "weights must be finite and not negative, and %s gives %s at column %d, row %d",
                           ta_layer_origin(survey->weights), ta_double_text(weight).text, col + i, row);
    }
    for (int i = 0; survey->by_class && i < cols; i++) {
        const double value = cells->values[cells->count + (size_t)i];
        if (!isnan(value) && !ta_is_whole(value))
            return ta_require_whole(value, survey->values, "classes", col + i, row, err);
    }
    return TA_OK;
}

/* Takes the runs from `*next` that adjoin each other, and moves that past them. */
static ta_status take_span(window_job *job, const ta_share_run **next, const ta_share_run *end, ta_error *err)
{
    cell_buffer *cells = job->cells;
    const ta_share_run *first = *next, *run = first;
    const size_t at = cells->count;
    int cols = 0;
    for (; run < end && run->row == first->row && run->col == first->col + cols; cols += run++->cols) {
        double *shares = cells->shares + at + cols;
        const double share = shares[0] = run->share;
        for (int i = 1; i < run->cols; i++)
            shares[i] = share;
    }
    *next = run;
    cells->has_nodata |= load_span(job->has_values ? &job->value_loader : NULL, first->col, first->row, cols,
                                   cells->values + at);
    if (job->survey->weights)
        cells->has_nodata |= load_span(job->weights ? &job->weight_loader : NULL, first->col, first->row,
                                       cols, cells->weights + at);
    if (job->areas) {
        const double *areas = job->areas + (size_t)first->row * (size_t)job->place.window.cols + first->col;
        memcpy(cells->areas + at, areas, (size_t)cols * sizeof *areas);
        ta_note_area(*areas, &job->least_area, &job->most_area);
    }
    TA_TRY(check_span(job, first, cols, err));
    cells->count += (size_t)cols;
    return TA_OK;
}

/* Emptying it */

static void drop_nodata(window_job *job)
{
    cell_buffer *cells = job->cells;
    const bool has_factors = job->survey->weights, has_areas = job->areas;
    size_t kept = 0;
    double dropped = 0;
    for (size_t i = 0; i < cells->count; i++) {
        const double value = cells->values[i], share = cells->shares[i];
        const bool is_valid = !isnan(value) & !(has_factors && isnan(cells->weights[i]));
        dropped += share * !is_valid;
        cells->values[kept] = value;
        cells->shares[kept] = share;
        if (has_factors)
            cells->weights[kept] = cells->weights[i];
        if (has_areas)
            cells->areas[kept] = cells->areas[i];
        kept += is_valid;
    }
    job->share.amounts.nodata += dropped;
    job->share.row.statistics.nodata += cells->count - kept;
    cells->count = kept;
}

/* Makes the areas and the weights those of the cells' shares. Returns what each cell then weighs. */
static double *weigh(const window_job *job)
{
    cell_buffer *cells = job->cells;
    const ta_zonal_survey *survey = job->survey;
    for (size_t i = 0; job->areas && i < cells->count; i++)
        cells->areas[i] *= cells->shares[i];
    for (size_t i = 0; has_weights(survey) && i < cells->count; i++) {
        const double area = job->areas ? cells->areas[i] : cells->shares[i] * survey->cell_area;
        cells->weights[i] =
            (survey->weights ? cells->weights[i] : 1) * (survey->weighs_by_area ? area : cells->shares[i]);
    }
    return has_weights(survey) ? cells->weights : cells->shares;
}

static ta_status count_classes(window_job *job, const double *weights, ta_error *err)
{
    const cell_buffer *cells = job->cells;
    for (size_t i = 0, at = 0; i < cells->count; i++) {
        if (i == 0 || cells->values[i] != cells->values[i - 1])
            TA_TRY(ta_row_set_find(
                &job->classes, &(ta_zonal_row){job->share.row.zone, .class_value = cells->values[i] + 0.0},
                &at, err));
        job->classes.rows[at].statistics.valid++;
        job->classes.rows[at].area += job->areas ? cells->areas[i] : 0;
        job->classes.amounts[at].count += cells->shares[i];
        job->classes.amounts[at].weight += weights[i];
    }
    return TA_OK;
}

static ta_status keep_values(window_job *job, const double *weights, ta_error *err)
{
    const cell_buffer *cells = job->cells;
    /* Sorting needs as much again. */
    TA_TRY(ta_reserve(&job->ranked, &job->ranked_capacity, 2 * (job->ranked_count + cells->count),
                      sizeof *job->ranked, err));
    for (size_t i = 0; i < cells->count; i++) {
        job->ranked[job->ranked_count] = (ta_ranked){cells->values[i], .weight = weights[i]};
        job->ranked_count += weights[i] > 0;
    }
    return TA_OK;
}

static void summarise(window_job *job, double *weights)
{
    cell_buffer *cells = job->cells;
    const ta_weighted plain = ta_weighted_of(cells->values, cells->shares, cells->count);
    const ta_weighted of =
        weights == cells->shares ? plain : ta_weighted_of(cells->values, weights, cells->count);
    ta_share part = {.row.statistics = {cells->count, 0, of.min, of.max, plain.sum, of.mean, of.stddev},
                     .amounts = {plain.weight, 0, of.weight, of.sum}};
    for (size_t i = 0; job->areas && i < cells->count; i++)
        part.row.area += cells->areas[i];
    ta_add_weighted(&job->share.row, &job->share.amounts, &part);
    job->share.squared_weight += of.squared_weight;
}

static ta_status empty_buffer(window_job *job, ta_error *err)
{
    cell_buffer *cells = job->cells;
    if (cells->has_nodata)
        drop_nodata(job);
    double *weights = weigh(job);
    if (job->survey->by_class)
        TA_TRY(count_classes(job, weights, err));
    else if (cells->count > 0)
        summarise(job, weights);
    if (job->survey->keeps_values)
        TA_TRY(keep_values(job, weights, err));
    cells->count = 0;
    cells->has_nodata = false;
    return TA_OK;
}

/* A zone */

static ta_status write_share(window_job *job, ta_share *share, ta_error *err)
{
    if (!job->areas)
        share->row.area = share->amounts.count * job->survey->cell_area;
    return ta_write_share(&job->writer, share, err);
}

static ta_status write_classes(window_job *job, ta_error *err)
{
    for (size_t i = 0; i < job->classes.count; i++) {
        ta_share share = {job->classes.rows[i], .amounts = job->classes.amounts[i]};
        ta_statistics *of = &share.row.statistics;
        of->min = of->max = of->mean = share.row.class_value;
        of->sum = of->mean * share.amounts.count;
        share.amounts.weighted_sum = of->mean * share.amounts.weight;
        TA_TRY(write_share(job, &share, err));
    }
    ta_row_set_free(&job->classes);
    return TA_OK;
}

static ta_status survey_zone(window_job *job, size_t zone, ta_error *err)
{
    const ta_zone_runs *found = &job->found;
    const ta_share_run *run = found->runs + (zone ? found->zones[zone - 1].end : 0),
                       *end = found->runs + found->zones[zone].end;
    job->share = (ta_share){.row.zone = found->zones[zone].id};
    job->ranked_count = 0;
    job->least_area = job->most_area = 0;
    while (run < end) {
        TA_TRY(take_span(job, &run, end, err));
        if (job->cells->count >= FULL || run == end)
            TA_TRY(empty_buffer(job, err));
    }
    job->writer.head.areas_differ |= ta_areas_differ(job->least_area, job->most_area);
    if (job->survey->by_class)
        return write_classes(job, err);
    job->share.values = job->ranked;
    if (job->ranked_count > 0)
        job->share.value_count =
            ta_compact_weighted(job->ranked, job->ranked + job->ranked_count, job->ranked_count);
    return write_share(job, &job->share, err);
}

/* A piece */

/* Keeps those of the scene before, if they are the whole piece's. */
static ta_status find_zones(window_job *job, size_t start, ta_error *err)
{
    ta_zone_runs *found = &job->found;
    const ta_zone_shapes *shapes = job->survey->shapes;
    if (found->is_last && found->start == start)
        return TA_OK;
    found->start = start;
    found->count = found->run_count = 0;
    return shapes ? shapes->find(shapes, job->place.window, found, err)
                  : ta_find_zone_runs(job->survey->zones, job->ids, job->place.window, found, err);
}

static ta_status survey_scene(window_job *job, const ta_tile *tile, ta_error *err)
{
    job->writer.head.scene = job->survey->scenes[job->place.scene];
    job->has_values = tile != NULL;
    for (size_t start = 0; start == 0 || !job->found.is_last; start = job->found.end) {
        if (ta_task_cancelled(job->place.task))
            return ta_fail_cancelled(err);
        TA_TRY(find_zones(job, start, err));
        for (int band = 0; band < job->survey->values->band_count; band++) {
            job->writer.head.band = band;
            if (tile)
                job->value_loader = ta_loader_for(&tile->bands[band].memory, false);
            for (size_t zone = 0; zone < job->found.count; zone++)
                TA_TRY(survey_zone(job, zone, err));
            TA_TRY(ta_flush_shares(&job->writer, err));
        }
    }
    return TA_OK;
}

static ta_status survey_piece(window_job *job, ta_error *err)
{
    const ta_zonal_survey *survey = job->survey;
    if (survey->zones) {
        TA_TRY(ta_layer_read(survey->zones, &job->place, &job->ids, err));
        if (!job->ids)
            return TA_OK;
    }
    job->found.is_last = false;
    TA_TRY(find_zones(job, 0, err));
    if (job->found.count == 0 && job->found.is_last)
        return TA_OK;
    if (survey->weights)
        TA_TRY(ta_layer_read(survey->weights, &job->place, &job->weights, err));
    if (job->weights)
        job->weight_loader = ta_loader_for(&job->weights->bands[0].memory, false);
    if (job->areas)
        TA_TRY(ta_measure_cells(survey->ground, job->place.window, job->areas, err));
    for (; job->place.scene < survey->values->scene_count; job->place.scene++) {
        ta_tile *tile;
        TA_TRY(ta_layer_read(survey->values, &job->place, &tile, err));
        const ta_status status = survey_scene(job, tile, err);
        ta_tile_release(tile);
        TA_TRY(status);
    }
    return TA_OK;
}

/* A window */

/* So that the sink can let go of their values. */
static ta_status tell_of_ending_zones(window_job *job, ta_window window, ta_error *err)
{
    const ta_zonal_survey *survey = job->survey;
    job->found.count = job->found.run_count = 0;
    TA_TRY(survey->shapes->find_ending(survey->shapes, window, &job->found, err));
    job->writer.head.ends_rows = true;
    for (int scene = 0; scene < survey->values->scene_count; scene++)
        for (int band = 0; band < survey->values->band_count; band++) {
            job->writer.head.scene = survey->scenes[scene];
            job->writer.head.band = band;
            for (size_t i = 0; i < job->found.count; i++)
                TA_TRY(ta_write_share(&job->writer, &(ta_share){.row.zone = job->found.zones[i].id}, err));
            TA_TRY(ta_flush_shares(&job->writer, err));
        }
    return TA_OK;
}

static ta_status survey_window(window_job *job, const ta_place *place, ta_error *err)
{
    const ta_zonal_survey *survey = job->survey;
    ta_window pieces[TA_MOST_PIECES];
    const int count = ta_zonal_pieces(survey, place->window, pieces);
    if (count > 0)
        TA_KEPT(job->cells = ta_alloc_zeroed(1, sizeof *job->cells, err), err);
    if (count > 0 && survey->ground)
        TA_KEPT(job->areas = ta_alloc(ta_window_cells(place->window), sizeof *job->areas, err), err);
    for (int i = 0; i < count; i++) {
        job->place = (ta_place){place->task, pieces[i], 0};
        const ta_status status = survey_piece(job, err);
        ta_tile_release(job->ids);
        ta_tile_release(job->weights);
        job->ids = job->weights = NULL;
        TA_TRY(status);
    }
    return survey->shapes && survey->keeps_values ? tell_of_ending_zones(job, place->window, err) : TA_OK;
}

ta_status ta_weighted_zonal_visit(const ta_tile *tile, const ta_place *place, int part, void *user,
                                  ta_error *err)
{
    (void)tile, (void)part;
    const ta_zonal_survey *survey = user;
    window_job job = {
        survey, .writer = {place->task, .head = {.is_weighted = true, .has_values = survey->keeps_values}},
        .classes.has_amounts = true};
    const ta_status status = survey_window(&job, place, err);
    free(job.writer.record);
    free(job.found.runs);
    free(job.found.zones);
    free(job.areas);
    free(job.cells);
    free(job.ranked);
    ta_row_set_free(&job.classes);
    return status;
}

size_t ta_weighted_zonal_task_bytes(const ta_zonal_survey *survey, size_t cells)
{
    const size_t kept = 2 + (size_t)survey->values->scene_count * (size_t)survey->values->band_count;
    const size_t of_cell = (survey->ground ? sizeof(double) : 0) +
                           (survey->zones ? sizeof(ta_zone_stretch) + sizeof(ta_share_run) : 0) +
                           (survey->keeps_values ? kept * sizeof(ta_ranked) : 0);
    return ta_size_add(ta_size_mul(cells, of_cell),
                       sizeof(cell_buffer) + (survey->shapes ? survey->shapes->task_bytes : 0));
}

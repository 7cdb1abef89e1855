/* One tile's share of a zonal table. Each zone's values are gathered side by side, and summarised there. */
#include "algebra/statistics.h"
#include "base/memory.h"
#include "layer/zonal.h"
#include "layer/zonal_zones.h"

typedef struct {
    size_t start, next; /* in the gathered values */
    size_t cells;
    double least_area, most_area;
} zone_room;

typedef struct {
    const ta_zonal_survey *survey;
    ta_place place;
    const ta_tile *ids;
    ta_zone_cells found;
    double *line;       /* of one row */
    double *row_areas;  /* of a cell in each row */
    double *cell_areas; /* in place of those, where they vary along a row */
    zone_room *rooms;
    double *gathered;
    ta_ranked *ranked; /* room for the largest zone's values twice */
    ta_share_writer writer;
} tile_job;

static void free_rooms(tile_job *job)
{
    free(job->rooms);
    free(job->gathered);
    free(job->ranked);
    job->rooms = NULL;
    job->gathered = NULL;
    job->ranked = NULL;
}

static void compare_areas(tile_job *job)
{
    for (size_t i = 0; i < job->found.stretch_count; i++) {
        const ta_zone_stretch cells = job->found.stretches[i];
        zone_room *room = &job->rooms[cells.zone];
        ta_note_area(
            job->cell_areas
                ? job->cell_areas[(size_t)cells.row * (size_t)job->place.window.cols + (size_t)cells.col]
                : job->row_areas[cells.row],
            &room->least_area, &room->most_area);
        job->writer.head.areas_differ |= ta_areas_differ(room->least_area, room->most_area);
    }
}

static ta_status make_rooms(tile_job *job, ta_error *err)
{
    const ta_zone_cells *found = &job->found;
    if (!(job->rooms = ta_alloc_zeroed(found->zones.count, sizeof *job->rooms, err)))
        return TA_ERR_MEMORY;
    for (size_t i = 0; i < found->stretch_count; i++)
        job->rooms[found->stretches[i].zone].cells += (size_t)found->stretches[i].length;
    if (job->survey->ground)
        compare_areas(job);
    size_t total = 0, largest = 0;
    for (zone_room *room = job->rooms; room < job->rooms + found->zones.count; room++) {
        room->start = total;
        total += room->cells;
        largest = TA_MAX_OF(largest, room->cells);
    }
    job->gathered = ta_alloc(total, sizeof *job->gathered, err);
    job->ranked = job->gathered
                      ? ta_alloc(job->survey->keeps_values ? 2 * largest : 0, sizeof *job->ranked, err)
                      : NULL;
    return job->ranked ? TA_OK : TA_ERR_MEMORY;
}

/* Keeps those of the scene before, if they are the whole tile's. */
static ta_status find_zones(tile_job *job, int first_row, ta_error *err)
{
    if (job->rooms && job->found.first_row == first_row)
        return TA_OK;
    free_rooms(job);
    TA_TRY(ta_find_zones(job->survey->zones, job->ids, job->place.window, first_row, &job->found, err));
    return make_rooms(job, err);
}

/* Summarising a band */

/* Of the cells that are valid in `line`, which number `valid`. */
static double area_of(const tile_job *job, int row, int col, int length, size_t valid)
{
    if (!job->cell_areas)
        return (double)valid * job->row_areas[row];
    const double *areas = job->cell_areas + (size_t)row * (size_t)job->place.window.cols;
    double sum = 0;
    for (int i = col; i < col + length; i++)
        sum += isnan(job->line[i]) ? 0 : areas[i];
    return sum;
}

static void gather(tile_job *job, const ta_band_memory *band)
{
    const ta_loader loader = ta_loader_for(band, false);
    bool has_nodata = false;
    for (const ta_zone_stretch *cells = job->found.stretches;
         cells && cells < job->found.stretches + job->found.stretch_count; cells++) {
        if (cells == job->found.stretches || cells->row != cells[-1].row)
            has_nodata = ta_load_line(&loader, cells->row, job->place.window.cols, job->line);
        const double *from = job->line + cells->col;
        double *to = job->gathered + job->rooms[cells->zone].next;
        size_t valid = has_nodata ? 0 : (size_t)cells->length;
        memcpy(to, from, valid * sizeof *to);
        for (int i = 0; has_nodata && i < cells->length; i++) {
            const double value = from[i];
            to[valid] = value;
            valid += !isnan(value);
        }
        job->rooms[cells->zone].next += valid;
        if (job->survey->ground)
            job->found.zones.rows[cells->zone].area +=
                area_of(job, cells->row, cells->col, cells->length, valid);
    }
}

static ta_status summarise_zones(tile_job *job, const ta_tile *tile, int band, ta_error *err)
{
    for (size_t zone = 0; zone < job->found.zones.count; zone++) {
        job->rooms[zone].next = job->rooms[zone].start;
        job->found.zones.rows[zone].area = 0;
    }
    if (tile)
        gather(job, &tile->bands[band].memory);
    for (size_t zone = 0; zone < job->found.zones.count; zone++) {
        const zone_room room = job->rooms[zone];
        const double *values = job->gathered + room.start;
        const size_t valid = room.next - room.start, kept = job->survey->keeps_values ? valid : 0;
        ta_zonal_row row = job->found.zones.rows[zone];
        row.statistics = ta_statistics_of(values, valid);
        row.statistics.nodata = room.cells - valid;
        for (size_t i = 0; i < kept; i++)
            job->ranked[i] = (ta_ranked){values[i], .number = 1};
        const size_t distinct = ta_compact_ranked(job->ranked, job->ranked + kept, kept);
        TA_TRY(ta_write_share(&job->writer, &(ta_share){row, job->ranked, .value_count = distinct}, err));
    }
    return TA_OK;
}

/* Empties the set. */
static ta_status add_classes(tile_job *job, ta_row_set *classes, ta_error *err)
{
    for (size_t i = 0; i < classes->count; i++)
        TA_TRY(ta_write_share(&job->writer, &(ta_share){.row = classes->rows[i]}, err));
    ta_row_set_free(classes);
    return TA_OK;
}

static ta_status count_classes(tile_job *job, const ta_band_memory *band, ta_row_set *classes, ta_error *err)
{
    const ta_loader loader = ta_loader_for(band, false);
    const ta_window window = job->place.window;
    for (const ta_zone_stretch *cells = job->found.stretches;
         cells && cells < job->found.stretches + job->found.stretch_count; cells++) {
        if (cells == job->found.stretches || cells->row != cells[-1].row)
            ta_load_line(&loader, cells->row, job->place.window.cols, job->line);
        for (int col = cells->col, next; col < cells->col + cells->length; col = next) {
            const double value = job->line[col];
            next = col + 1;
            while (next < cells->col + cells->length && job->line[next] == value)
                next++;
            if (isnan(value))
                continue;
            size_t at;
            TA_TRY(ta_require_whole(value, job->survey->values, "classes", window.col + col,
                                    window.row + cells->row, err));
            TA_TRY(ta_row_set_find(
                classes, &(ta_zonal_row){job->found.zones.rows[cells->zone].zone, .class_value = value + 0.0},
                &at, err));
            classes->rows[at].statistics.valid += (uint64_t)(next - col);
            classes->rows[at].area += area_of(job, cells->row, col, next - col, (size_t)(next - col));
        }
        if (classes->count >= TA_ZONES_AT_ONCE)
            TA_TRY(add_classes(job, classes, err));
    }
    return add_classes(job, classes, err);
}

static ta_status summarise_classes(tile_job *job, const ta_tile *tile, int band, ta_error *err)
{
    ta_row_set classes = {0};
    const ta_status status = tile ? count_classes(job, &tile->bands[band].memory, &classes, err) : TA_OK;
    ta_row_set_free(&classes);
    return status;
}

static ta_status survey_scene(tile_job *job, const ta_tile *tile, ta_error *err)
{
    const ta_zonal_survey *survey = job->survey;
    job->writer.head.scene = survey->scenes[job->place.scene];
    for (int row = 0; row < job->place.window.rows; row = job->found.end_row) {
        TA_TRY(find_zones(job, row, err));
        for (int band = 0; band < survey->values->band_count; band++) {
            job->writer.head.band = band;
            TA_TRY((survey->by_class ? summarise_classes : summarise_zones)(job, tile, band, err));
            TA_TRY(ta_flush_shares(&job->writer, err));
        }
    }
    return TA_OK;
}

static ta_status survey_all_scenes(tile_job *job, ta_error *err)
{
    TA_TRY(find_zones(job, 0, err));
    if (job->found.zones.count == 0 && job->found.end_row == job->place.window.rows)
        return TA_OK;
    for (; job->place.scene < job->survey->values->scene_count; job->place.scene++) {
        ta_tile *tile;
        TA_TRY(ta_layer_read(job->survey->values, &job->place, &tile, err));
        const ta_status status = survey_scene(job, tile, err);
        ta_tile_release(tile);
        TA_TRY(status);
    }
    return TA_OK;
}

ta_status ta_measure_cells(const ta_ground *ground, ta_window window, double *areas, ta_error *err)
{
    if (!ground->to_latitudes) {
        for (int row = 0; row < window.rows; row++) {
            const double area = ta_ground_area(ground, window.row + row);
            for (int col = 0; col < window.cols; col++)
                *areas++ = area;
        }
        return TA_OK;
    }
    void *memory = ta_alloc_zeroed(ta_shape_rows_bytes(window.cols), 1, err);
    if (!memory)
        return TA_ERR_MEMORY;
    ta_shape_rows rows = ta_shape_rows_in(ground, window, memory);
    for (int row = 0; row < window.rows; row++) {
        const ta_cell_shape *shapes = ta_shapes_of_row(&rows, row);
        for (int col = 0; col < window.cols; col++)
            *areas++ = isnan(shapes[col].across) ? 0 : ta_shape_area(&shapes[col]);
    }
    free(memory);
    return TA_OK;
}

ta_status ta_zonal_visit(const ta_tile *tile, const ta_place *place, int part, void *user, ta_error *err)
{
    (void)part;
    const ta_zonal_survey *survey = user;
    if (survey->zones && !tile)
        return TA_OK;
    ta_arena arena = {0};
    tile_job job = {survey, *place, survey->zones ? tile : NULL,
                    .line = TA_ARENA_NEW(&arena, double, place->window.cols, err),
                    .row_areas = TA_ARENA_NEW(&arena, double, place->window.rows, err)};
    job.writer = (ta_share_writer){place->task, .head = {.by_class = survey->by_class,
                                                         .has_area = survey->ground != NULL,
                                                         .has_values = survey->keeps_values}};
    for (int row = 0; !arena.failed && survey->ground && row < place->window.rows; row++)
        job.row_areas[row] = ta_ground_area(survey->ground, place->window.row + row);
    if (survey->ground && survey->ground->to_latitudes)
        job.cell_areas = TA_ARENA_NEW(&arena, double, ta_window_cells(place->window), err);
    ta_status status = arena.failed ? TA_ERR_MEMORY : TA_OK;
    if (status == TA_OK && job.cell_areas)
        status = ta_measure_cells(survey->ground, place->window, job.cell_areas, err);
    if (status == TA_OK)
        status = survey->zones ? survey_all_scenes(&job, err) : survey_scene(&job, tile, err);
    ta_zone_cells_free(&job.found);
    free_rooms(&job);
    free(job.writer.record);
    ta_arena_free(&arena);
    return status;
}

size_t ta_zonal_task_bytes(const ta_zonal_survey *survey, size_t cells)
{
    const size_t kept = 2 + (size_t)survey->values->scene_count * (size_t)survey->values->band_count;
    const size_t doubles = survey->ground && survey->ground->to_latitudes ? 2 : 1;
    return ta_size_mul(cells, doubles * sizeof(double) + (survey->zones ? sizeof(ta_zone_stretch) : 0) +
                                  (survey->keeps_values ? kept * sizeof(ta_ranked) : 0));
}

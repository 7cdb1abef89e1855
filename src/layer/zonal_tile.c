/* One tile's share of a zonal table. Each zone's values are gathered side by side, and summarised there. */
#include <string.h>

#include "algebra/statistics.h"
#include "base/memory.h"
#include "base/text.h"
#include "layer/zonal.h"
#include "tile/cells.h"

/* Sets of rows */

static inline uint32_t *find_bucket(const ta_row_set *set, const ta_zonal_row *key)
{
    const uint64_t odd = 0x9E3779B97F4A7C15;
    uint64_t hash = (uint64_t)key->zone * odd + (uint64_t)(int64_t)key->class_value;
    hash = ((hash ^ hash >> 32) * odd + ((uint64_t)key->scene << 16) + (uint64_t)key->band) * odd;
    for (size_t at = hash >> 32;; at++) {
        uint32_t *bucket = &set->buckets[at & (set->bucket_count - 1)];
        const ta_zonal_row *row = *bucket ? &set->rows[*bucket - 1] : NULL;
        if (!row || (row->zone == key->zone && row->class_value == key->class_value &&
                     row->scene == key->scene && row->band == key->band))
            return bucket;
    }
}

static ta_status add_row(ta_row_set *set, const ta_zonal_row *key, ta_error *err)
{
    if (set->count >= INT32_MAX)
        return TA_FAIL(err, TA_ERR_LIMIT, "a zonal table has at most %d rows", INT32_MAX);
    TA_TRY(ta_reserve(&set->rows, &set->capacity, set->count + 1, sizeof *set->rows, err));
    if (2 * set->count >= set->bucket_count) {
        const size_t count = TA_MAX_OF(2 * set->bucket_count, 256);
        uint32_t *buckets = ta_alloc_zeroed(count, sizeof *buckets, err);
        if (!buckets)
            return TA_ERR_MEMORY;
        free(set->buckets);
        set->buckets = buckets;
        set->bucket_count = count;
        for (size_t i = 0; i < set->count; i++)
            *find_bucket(set, &set->rows[i]) = (uint32_t)i + 1;
    }
    set->rows[set->count] = (ta_zonal_row){key->zone, key->scene, key->band, .class_value = key->class_value};
    *find_bucket(set, key) = (uint32_t)set->count + 1;
    set->count++;
    return TA_OK;
}

ta_status ta_row_set_find(ta_row_set *set, const ta_zonal_row *key, size_t *position, ta_error *err)
{
    const uint32_t found = set->count ? *find_bucket(set, key) : 0;
    *position = found ? found - 1 : set->count;
    return found ? TA_OK : add_row(set, key, err);
}

void ta_row_set_free(ta_row_set *set)
{
    free(set->rows);
    free(set->buckets);
    *set = (ta_row_set){0};
}

/* Finding the zones */

/* Cells of one zone, side by side in a row. */
typedef struct {
    int col, row, length;
    uint32_t zone; /* its position in the tile's set */
} stretch;

typedef struct {
    size_t start, next; /* in the gathered values */
    size_t cells;
} zone_room;

typedef struct {
    const ta_zonal_survey *survey;
    ta_place place;
    ta_row_set zones;
    stretch *stretches; /* row by row */
    size_t stretch_count, stretch_capacity;
    double *line;      /* of one row */
    int64_t *ids;      /* the same */
    int *starts;       /* the same, and one more */
    double *row_areas; /* of a cell in each row */
    zone_room *rooms;
    double *gathered;
    ta_zonal_part *part; /* with room for the largest zone's values twice */
} tile_job;

/* True if any cell is NoData. */
static bool load_line(const tile_job *job, const ta_loader *loader, int row)
{
    bool any_nodata = false;
    for (int col = 0; col < job->place.window.cols; col += TA_RUN)
        any_nodata |= ta_load(loader, col, row, ta_run_length(col, job->place.window.cols), job->line + col);
    return any_nodata;
}

static ta_status require_whole(double value, const ta_layer *layer, const char *noun, int col, int row,
                               ta_error *err)
{
    if (fabs(value) < 0x1p63 && (double)(int64_t)value == value)
        return TA_OK;
    return TA_FAIL(err, TA_ERR_FORMAT,
                   "%s must be whole numbers of at most 64 bits, and %s has %s at column %d, row %d", noun,
                   ta_layer_origin(layer), ta_double_text(value).text, col, row);
}

static ta_status add_stretch(tile_job *job, int64_t id, stretch cells, ta_error *err)
{
    size_t zone;
    TA_TRY(ta_row_set_find(&job->zones, &(ta_zonal_row){.zone = id}, &zone, err));
    if (job->stretch_count == job->stretch_capacity)
        TA_TRY(
            ta_reserve(&job->stretches, &job->stretch_capacity, job->stretch_count + 1, sizeof cells, err));
    cells.zone = (uint32_t)zone;
    job->stretches[job->stretch_count++] = cells;
    return TA_OK;
}

/* The columns at which a new id starts, then `cols`. Returns how many ids there are. */
static int find_starts(const int64_t *ids, int cols, int *starts)
{
    enum { STEP = 8 };
    int count = 1;
    starts[0] = 0;
    for (int from = 1; from < cols; from += STEP) {
        int64_t differences = cols - from < STEP;
        for (int i = 0; cols - from >= STEP && i < STEP; i++)
            differences |= ids[from + i] ^ ids[from - 1];
        for (int col = from; differences && col < TA_MIN_OF(from + STEP, cols); col++) {
            starts[count] = col;
            count += ids[col] != ids[col - 1];
        }
    }
    starts[count] = cols;
    return count;
}

static ta_status find_stretches(tile_job *job, const ta_band_memory *band, ta_error *err)
{
    const ta_window window = job->place.window;
    const ta_loader loader = ta_loader_for(band, false);
    const bool has_long_ids = ta_is_64bit_integer(band->type.storage) && !loader.scaled;
    int64_t *ids = job->ids;
    int *starts = job->starts;
    for (int row = 0; row < window.rows; row++) {
        load_line(job, &loader, row);
        /* A double would round long ids. The others are told apart by their doubles' bits. */
        if (has_long_ids)
            ta_copy_cells(ids, sizeof *ids, ta_cell_at(band, 0, row), band->cell_stride, sizeof *ids,
                          (size_t)window.cols);
        else
            memcpy(ids, job->line, (size_t)window.cols * sizeof *ids);
        const int count = find_starts(ids, window.cols, starts);
        for (int i = 0; i < count; i++) {
            const int col = starts[i];
            const double zone = job->line[col];
            if (isnan(zone))
                continue;
            if (!has_long_ids)
                TA_TRY(require_whole(zone, job->survey->zones, "zones", window.col + col, window.row + row,
                                     err));
            TA_TRY(add_stretch(job, has_long_ids ? ids[col] : (int64_t)zone,
                               (stretch){col, row, .length = starts[i + 1] - col}, err));
        }
    }
    return TA_OK;
}

static ta_status find_zones(tile_job *job, ta_error *err)
{
    const ta_window window = job->place.window;
    if (!job->survey->zones) {
        for (int row = 0; row < window.rows; row++)
            TA_TRY(add_stretch(job, 0, (stretch){.row = row, .length = window.cols}, err));
        return TA_OK;
    }
    ta_tile *tile;
    TA_TRY(ta_layer_read(job->survey->zones, &job->place, &tile, err));
    const ta_status status = tile ? find_stretches(job, &tile->bands[0].memory, err) : TA_OK;
    ta_tile_release(tile);
    return status;
}

static ta_status make_rooms(tile_job *job, ta_error *err)
{
    if (!(job->rooms = ta_alloc_zeroed(job->zones.count, sizeof *job->rooms, err)))
        return TA_ERR_MEMORY;
    for (size_t i = 0; i < job->stretch_count; i++)
        job->rooms[job->stretches[i].zone].cells += (size_t)job->stretches[i].length;
    size_t total = 0, largest = 0;
    for (zone_room *room = job->rooms; room && room < job->rooms + job->zones.count; room++) {
        room->start = total;
        total += room->cells;
        largest = TA_MAX_OF(largest, room->cells);
    }
    const size_t kept = job->survey->keeps_values ? 2 * largest : 0;
    job->gathered = ta_alloc(total, sizeof *job->gathered, err);
    job->part = job->gathered ? ta_alloc(1, sizeof *job->part + kept * sizeof(ta_ranked), err) : NULL;
    return job->part ? TA_OK : TA_ERR_MEMORY;
}

/* Summarising a band */

static ta_status emit_row(const tile_job *job, ta_zonal_row row, int band, size_t value_count, ta_error *err)
{
    row.scene = job->survey->first_scene + job->place.scene;
    row.band = band;
    job->part->row = row;
    return ta_emit(job->place.task, (ta_bytes){0},
                   (ta_bytes){job->part, sizeof *job->part + value_count * sizeof(ta_ranked)}, err);
}

static void gather(tile_job *job, const ta_band_memory *band)
{
    const ta_loader loader = ta_loader_for(band, false);
    bool has_nodata = false;
    for (const stretch *cells = job->stretches; cells && cells < job->stretches + job->stretch_count;
         cells++) {
        if (cells == job->stretches || cells->row != cells[-1].row)
            has_nodata = load_line(job, &loader, cells->row);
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
            job->zones.rows[cells->zone].area += (double)valid * job->row_areas[cells->row];
    }
}

static ta_status summarise_zones(tile_job *job, const ta_tile *tile, int band, ta_error *err)
{
    for (size_t zone = 0; zone < job->zones.count; zone++) {
        job->rooms[zone].next = job->rooms[zone].start;
        job->zones.rows[zone].area = 0;
    }
    if (tile)
        gather(job, &tile->bands[band].memory);
    for (size_t zone = 0; zone < job->zones.count; zone++) {
        const zone_room room = job->rooms[zone];
        const double *values = job->gathered + room.start;
        const size_t valid = room.next - room.start, kept = job->survey->keeps_values ? valid : 0;
        ta_zonal_row row = job->zones.rows[zone];
        row.statistics = ta_statistics_of(values, valid);
        row.statistics.nodata = room.cells - valid;
        ta_ranked *items = job->part->values;
        for (size_t i = 0; i < kept; i++)
            items[i] = (ta_ranked){values[i], 1};
        TA_TRY(emit_row(job, row, band, ta_compact_ranked(items, items + kept, kept), err));
    }
    return TA_OK;
}

static ta_status count_classes(const tile_job *job, const ta_band_memory *band, ta_row_set *classes,
                               ta_error *err)
{
    const ta_loader loader = ta_loader_for(band, false);
    const ta_window window = job->place.window;
    for (const stretch *cells = job->stretches; cells && cells < job->stretches + job->stretch_count;
         cells++) {
        if (cells == job->stretches || cells->row != cells[-1].row)
            load_line(job, &loader, cells->row);
        for (int col = cells->col, next; col < cells->col + cells->length; col = next) {
            const double value = job->line[col];
            for (next = col + 1; next < cells->col + cells->length && job->line[next] == value;)
                next++;
            if (isnan(value))
                continue;
            size_t at;
            TA_TRY(require_whole(value, job->survey->values, "classes", window.col + col,
                                 window.row + cells->row, err));
            TA_TRY(ta_row_set_find(
                classes, &(ta_zonal_row){job->zones.rows[cells->zone].zone, .class_value = value + 0.0}, &at,
                err));
            classes->rows[at].statistics.valid += (uint64_t)(next - col);
            classes->rows[at].area += (next - col) * job->row_areas[cells->row];
        }
    }
    return TA_OK;
}

static ta_status summarise_classes(tile_job *job, const ta_tile *tile, int band, ta_error *err)
{
    ta_row_set classes = {0};
    ta_status status = tile ? count_classes(job, &tile->bands[band].memory, &classes, err) : TA_OK;
    for (size_t i = 0; status == TA_OK && i < classes.count; i++) {
        ta_zonal_row row = classes.rows[i];
        row.statistics.min = row.statistics.max = row.statistics.mean = row.class_value;
        row.statistics.sum = row.class_value * (double)row.statistics.valid;
        status = emit_row(job, row, band, 0, err);
    }
    ta_row_set_free(&classes);
    return status;
}

static ta_status survey_tile(tile_job *job, ta_error *err)
{
    const ta_zonal_survey *survey = job->survey;
    TA_TRY(find_zones(job, err));
    if (job->zones.count == 0)
        return TA_OK;
    TA_TRY(make_rooms(job, err));
    for (int row = 0; survey->ground && row < job->place.window.rows; row++)
        job->row_areas[row] = ta_ground_area(survey->ground, job->place.window.row + row);
    for (; job->place.scene < survey->values->scene_count; job->place.scene++) {
        ta_tile *tile;
        ta_status status = ta_layer_read(survey->values, &job->place, &tile, err);
        for (int band = 0; status == TA_OK && band < survey->values->band_count; band++)
            status = (survey->by_class ? summarise_classes : summarise_zones)(job, tile, band, err);
        ta_tile_release(tile);
        TA_TRY(status);
    }
    return TA_OK;
}

ta_status ta_zonal_visit(const ta_tile *tile, const ta_place *place, int part, void *user, ta_error *err)
{
    (void)part;
    (void)tile;
    ta_arena arena = {0};
    tile_job job = {user,
                    *place,
                    .line = TA_ARENA_NEW(&arena, double, place->window.cols, err),
                    .ids = TA_ARENA_NEW(&arena, int64_t, place->window.cols, err),
                    .starts = TA_ARENA_NEW(&arena, int, place->window.cols + 1, err),
                    .row_areas = TA_ARENA_NEW(&arena, double, place->window.rows, err)};
    const ta_status status = arena.failed ? TA_ERR_MEMORY : survey_tile(&job, err);
    ta_row_set_free(&job.zones);
    free(job.stretches);
    free(job.rooms);
    free(job.gathered);
    free(job.part);
    ta_arena_free(&arena);
    return status;
}

size_t ta_zonal_task_bytes(const ta_zonal_survey *survey, size_t cells)
{
    const size_t kept = 2 + (size_t)survey->values->scene_count * (size_t)survey->values->band_count;
    return ta_size_mul(cells, sizeof(double) + (survey->zones ? sizeof(stretch) : 0) +
                                  (survey->keeps_values ? kept * sizeof(ta_ranked) : 0));
}

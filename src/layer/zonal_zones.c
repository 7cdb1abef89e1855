#include "layer/zonal_zones.h"

#include "base/memory.h"
#include "base/text.h"

bool ta_load_line(const ta_loader *loader, int row, int cols, double *line)
{
    bool any_nodata = false;
    for (int col = 0; col < cols; col += TA_RUN)
        any_nodata |= ta_load(loader, col, row, ta_run_length(col, cols), line + col);
    return any_nodata;
}

ta_status ta_require_whole(double value, const ta_layer *layer, const char *noun, int col, int row,
                           ta_error *err)
{
    if (ta_is_whole(value))
        return TA_OK;
    return TA_FAIL(err, TA_ERR_FORMAT,
                   "%s must be whole numbers of at most 64 bits, and %s has %s at column %d, row %d", noun,
                   ta_layer_origin(layer), ta_double_text(value).text, col, row);
}

static ta_status add_stretch(ta_zone_cells *found, int64_t id, ta_zone_stretch cells, ta_error *err)
{
    size_t zone;
    TA_TRY(ta_row_set_find(&found->zones, &(ta_zonal_row){.zone = id}, &zone, err));
    if (found->stretch_count == found->stretch_capacity)
        TA_TRY(ta_reserve(&found->stretches, &found->stretch_capacity, found->stretch_count + 1, sizeof cells,
                          err));
    cells.zone = (uint32_t)zone;
    found->stretches[found->stretch_count++] = cells;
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

typedef struct {
    const ta_layer *layer;
    const ta_band_memory *band;
    ta_loader loader;
    ta_window window;
    double *line; /* of one row */
    int64_t *ids; /* the same */
    int *starts;  /* the same, and one more */
} id_reader;

static ta_status add_row_of_ids(const id_reader *reader, int row, ta_zone_cells *found, ta_error *err)
{
    const ta_window window = reader->window;
    const ta_band_memory *band = reader->band;
    const bool has_long_ids = ta_is_64bit_integer(band->type.storage) && !reader->loader.scaled;
    int64_t *ids = reader->ids;
    ta_load_line(&reader->loader, row, window.cols, reader->line);
    /* A double would round long ids. The others are told apart by their doubles' bits. */
    if (has_long_ids)
        ta_copy_cells(ids, sizeof *ids, ta_cell_at(band, 0, row), band->cell_stride, sizeof *ids,
                      (size_t)window.cols);
    else
        memcpy(ids, reader->line, (size_t)window.cols * sizeof *ids);
    const int count = find_starts(ids, window.cols, reader->starts);
    for (int i = 0; i < count; i++) {
        const int col = reader->starts[i];
        const double zone = reader->line[col];
        if (isnan(zone))
            continue;
        if (!has_long_ids)
            TA_TRY(ta_require_whole(zone, reader->layer, "zones", window.col + col, window.row + row, err));
        TA_TRY(add_stretch(found, has_long_ids ? ids[col] : (int64_t)zone,
                           (ta_zone_stretch){col, row, .length = reader->starts[i + 1] - col}, err));
    }
    return TA_OK;
}

static bool takes_another_row(const ta_zone_cells *found, ta_window window)
{
    const uint64_t cells = (uint64_t)(found->end_row + 1 - found->first_row) * (uint64_t)window.cols;
    return found->end_row < window.rows && found->zones.count < TA_ZONES_AT_ONCE && cells <= UINT32_MAX;
}

ta_status ta_find_zones(const ta_layer *layer, const ta_tile *ids, ta_window window, int first_row,
                        ta_zone_cells *found, ta_error *err)
{
    ta_row_set_free(&found->zones);
    found->stretch_count = 0;
    found->first_row = found->end_row = first_row;
    if (!layer) {
        for (; takes_another_row(found, window); found->end_row++)
            TA_TRY(
                add_stretch(found, 0, (ta_zone_stretch){.row = found->end_row, .length = window.cols}, err));
        return TA_OK;
    }
    ta_arena arena = {0};
    const ta_band_memory *band = &ids->bands[0].memory;
    const id_reader reader = {layer,
                              band,
                              ta_loader_for(band, false),
                              window,
                              TA_ARENA_NEW(&arena, double, window.cols, err),
                              TA_ARENA_NEW(&arena, int64_t, window.cols, err),
                              TA_ARENA_NEW(&arena, int, window.cols + 1, err)};
    ta_status status = arena.failed ? TA_ERR_MEMORY : TA_OK;
    for (; status == TA_OK && takes_another_row(found, window); found->end_row++)
        status = add_row_of_ids(&reader, found->end_row, found, err);
    ta_arena_free(&arena);
    return status;
}

void ta_zone_cells_free(ta_zone_cells *cells)
{
    ta_row_set_free(&cells->zones);
    free(cells->stretches);
}

/*
 * Tiles and their overviews. A worker makes every tile that lies wholly over its window. Each of the highest
 * leaves a piece: its cells halved. The sink makes a tile above those as soon as it has the pieces under it.
 */
#include "base/memory.h"
#include "geotiff/halve.h"
#include "geotiff/writer.h"
#include "layer/coarsen.h"

/* The one place that chooses. */
static ta_overview_method method_for(const ta_writer *writer, int band)
{
    const ta_band_info *info = &writer->layer->bands[band];
    if (writer->options.overview_method != TA_OVERVIEW_AUTO)
        return writer->options.overview_method;
    /* The mean of bearings either side of north is south. */
    if (info->meaning == TA_MEANS_ANGLES)
        return TA_OVERVIEW_NEAREST;
    const bool classes = info->meaning == TA_MEANS_CLASSES || info->quality || ta_band_has_dates(info) ||
                         info->type.storage == TA_BOOL ||
                         (info->palette_size > 0 && !ta_is_scaled(info->scaling));
    return classes ? TA_OVERVIEW_MODE : TA_OVERVIEW_AVERAGE;
}

const char *ta_overview_method_name(const ta_writer *writer)
{
    for (int band = 0; band < writer->layer->band_count; band++)
        if (method_for(writer, band) == TA_OVERVIEW_AVERAGE)
            return "AVERAGE";
    return method_for(writer, 0) == TA_OVERVIEW_MODE ? "MODE" : "NEAREST";
}

typedef struct {
    int level, plane, col, row; /* `col` and `row` count tiles */
} tile_id;

static uint32_t index_of(const ta_writer *writer, tile_id id)
{
    const ta_level *level = &writer->levels[id.level];
    return (uint32_t)((id.plane * level->down + id.row) * level->across + id.col);
}

/* The cells of a tile that are within its level. */
static ta_window cells_of(const ta_writer *writer, tile_id id)
{
    const ta_level *level = &writer->levels[id.level];
    return (ta_window){0, 0, TA_MIN_OF(TA_OUTPUT_TILE, level->cols - id.col * TA_OUTPUT_TILE),
                       TA_MIN_OF(TA_OUTPUT_TILE, level->rows - id.row * TA_OUTPUT_TILE)};
}

static ta_window halved(ta_window window)
{
    return (ta_window){window.col / 2, window.row / 2, ta_div_up(window.cols, 2), ta_div_up(window.rows, 2)};
}

static bool has_overview(const ta_writer *writer, int level)
{
    return level + 1 < writer->level_count;
}

/* The cells of one plane, in memory band by band. */

typedef struct {
    ta_band bands[TA_MOST_INTERLEAVED_BANDS];
    unsigned char *cells;
    size_t size;
} patch;

static ta_status new_patch(const ta_writer *writer, ta_window size, patch *out, ta_error *err)
{
    const ta_encoding *encoding = &writer->encoding;
    const ptrdiff_t cell = (ptrdiff_t)ta_storage_size(encoding->type.storage), row = cell * size.cols;
    out->size = (size_t)(row * size.rows * encoding->bands);
    if (!(out->cells = ta_alloc(out->size, 1, err)))
        return TA_ERR_MEMORY;
    for (int band = 0; band < encoding->bands; band++)
        out->bands[band] =
            (ta_band){.memory = {encoding->type, out->cells + band * row * size.rows, cell, row, {1, 0}}};
    return TA_OK;
}

static void clear_patch(const ta_writer *writer, const patch *cells, ta_window window)
{
    for (int band = 0; band < writer->encoding.bands; band++)
        ta_band_clear(&cells->bands[band].memory, window);
}

/* Whether only the last band of a stored tile says which cells of the others are valid. */
static bool relies_on_alpha(const ta_writer *writer)
{
    const ta_encoding *encoding = &writer->encoding;
    return !encoding->type.has_marker &&
           (encoding->type.storage == TA_UINT8 || encoding->type.storage == TA_UINT16) &&
           writer->layer->bands[encoding->bands - 1].color_role == TA_COLOR_ALPHA;
}

/* Halves the cells under `window` into `to`, with their first at `at`. */
static ta_status halve_into(const ta_writer *writer, int plane, const patch *to, ta_window at,
                            const ta_band *bands, ta_window window, ta_error *err)
{
    const int last = writer->encoding.bands - 1;
    for (int band = 0; band <= last; band++) {
        const ta_overview_method method = method_for(writer, plane + band);
        ta_band_memory part = to->bands[band].memory;
        part.cells = ta_cell_at(&part, at.col, at.row);
        TA_TRY(ta_halve(&part, &bands[band].memory, window, method, err));
        if (band < last && method == TA_OVERVIEW_AVERAGE && relies_on_alpha(writer))
            ta_halve_visible(&part, &bands[band].memory, &bands[last].memory, window);
    }
    return TA_OK;
}

/* One tile, on a worker or in the sink */

typedef struct {
    ta_writer *writer;
    ta_encoder **encoder;
    ta_task *task; /* NULL in the sink */
} maker;

static ta_status hand_over(const maker *who, tile_id id, bool is_piece, ta_bytes value, ta_error *err)
{
    const ta_record_key key = {who->writer->file, id.level, is_piece, index_of(who->writer, id)};
    return who->task ? ta_emit(who->task, (ta_bytes){&key, sizeof key}, value, err)
                     : ta_pyramid_store(who->writer, key, value, err);
}

/* NULL `bands` are all NoData, where the encoding omits such tiles. */
static ta_status make_tile(const maker *who, tile_id id, const ta_band *bands, ta_window window,
                           bool *is_blank, ta_error *err)
{
    ta_bytes stored = {0};
    if (bands)
        TA_TRY(ta_encode(who->encoder, &who->writer->encoding, bands, window, &stored, err));
    *is_blank = stored.size == 0;
    return *is_blank ? TA_OK : hand_over(who, id, false, stored, err);
}

/* Makes a tile, and its piece, which the caller frees. That stays empty for a tile that is omitted. */
static ta_status make_tile_and_piece(const maker *who, tile_id id, const ta_band *bands, ta_window window,
                                     patch *piece, ta_error *err)
{
    bool is_blank;
    TA_TRY(make_tile(who, id, bands, window, &is_blank, err));
    if (is_blank || !has_overview(who->writer, id.level))
        return TA_OK;
    TA_TRY(new_patch(who->writer, halved(window), piece, err));
    return halve_into(who->writer, id.plane, piece, (ta_window){0}, bands, window, err);
}

/* Even an empty piece goes, since the sink counts them. */
static ta_status hand_piece_over(const maker *who, tile_id id, const patch *piece, ta_error *err)
{
    return has_overview(who->writer, id.level)
               ? hand_over(who, id, true, (ta_bytes){piece->cells, piece->size}, err)
               : TA_OK;
}

/* On the workers */

static ta_status make_tile_and_halve(const maker *who, tile_id id, const ta_band *bands, ta_window window,
                                     const patch *half, ta_error *err)
{
    bool is_blank;
    TA_TRY(make_tile(who, id, bands, window, &is_blank, err));
    if (!is_blank)
        return halve_into(who->writer, id.plane, half, halved(window), bands, window, err);
    if (bands)
        clear_patch(who->writer, half, halved(window));
    return TA_OK;
}

static ta_status make_highest_tile(const maker *who, tile_id id, const ta_band *bands, ta_window window,
                                   ta_error *err)
{
    patch piece = {0};
    ta_status status = make_tile_and_piece(who, id, bands, window, &piece, err);
    if (status == TA_OK)
        status = hand_piece_over(who, id, &piece, err);
    free(piece.cells);
    return status;
}

/* `bands` has the cells under `area` of a level. They go halved into `half`, or into pieces if it is NULL. */
static ta_status make_level(const maker *who, int level, int plane, const ta_band *bands, ta_window area,
                            const patch *half, ta_error *err)
{
    for (int row = 0; row < area.rows; row += TA_OUTPUT_TILE)
        for (int col = 0; col < area.cols; col += TA_OUTPUT_TILE) {
            const tile_id id = {level, plane, (area.col + col) / TA_OUTPUT_TILE,
                                (area.row + row) / TA_OUTPUT_TILE};
            const ta_window cells = cells_of(who->writer, id), window = {col, row, cells.cols, cells.rows};
            TA_TRY(half ? make_tile_and_halve(who, id, bands, window, half, err)
                        : make_highest_tile(who, id, bands, window, err));
        }
    return TA_OK;
}

static ta_status make_levels(const maker *who, int level, int plane, const ta_band *bands, ta_window area,
                             ta_error *err)
{
    if (level + 1 == who->writer->worker_levels)
        return make_level(who, level, plane, bands, area, NULL, err);
    patch half;
    TA_TRY(new_patch(who->writer, halved(area), &half, err));
    ta_status status = make_level(who, level, plane, bands, area, &half, err);
    if (status == TA_OK)
        status = make_levels(who, level + 1, plane, bands ? half.bands : NULL, halved(area), err);
    free(half.cells);
    return status;
}

ta_status ta_pyramid_emit(ta_writer *writer, const ta_place *place, int plane, const ta_band *bands,
                          ta_error *err)
{
    const maker who = {writer,
                       place->task ? &writer->encoders[ta_task_worker(place->task)] : &writer->sink_encoder,
                       place->task};
    return make_levels(&who, 0, plane, bands, place->window, err);
}

/* In the sink. Pieces wait in a scratch file, so that memory doesn't follow the width. */

/* The tiles of the level below that are under `id`. */
static ta_window tiles_under(const ta_writer *writer, tile_id id)
{
    const ta_level *below = &writer->levels[id.level - 1];
    return ta_window_intersect((ta_window){2 * id.col, 2 * id.row, 2, 2},
                               (ta_window){0, 0, below->across, below->down});
}

static ta_status paste_piece(const ta_writer *writer, tile_id id, const patch *tile, ta_error *err)
{
    const ta_span waiting = writer->levels[id.level].pieces[index_of(writer, id)];
    const ta_window cells = halved(cells_of(writer, id));
    const ta_window at = {id.col % 2 * TA_PIECE, id.row % 2 * TA_PIECE, cells.cols, cells.rows};
    if (waiting.size == 0) {
        clear_patch(writer, tile, at);
        return TA_OK;
    }
    patch piece;
    TA_TRY(new_patch(writer, cells, &piece, err));
    const ta_status status =
        ta_medium_read(&writer->pieces.medium, waiting.offset, piece.cells, piece.size, err);
    for (int band = 0; status == TA_OK && band < writer->encoding.bands; band++)
        ta_band_paste(&tile->bands[band].memory, at.col, at.row, &piece.bands[band].memory, cells);
    free(piece.cells);
    return status;
}

static ta_status join_pieces(ta_writer *writer, tile_id id, ta_error *err)
{
    const maker sink = {writer, &writer->sink_encoder, NULL};
    const ta_window under = tiles_under(writer, id), cells = cells_of(writer, id);
    tile_id sources[4];
    int count = 0;
    bool any_data = false;
    for (int row = under.row; row < under.row + under.rows; row++)
        for (int col = under.col; col < under.col + under.cols; col++, count++) {
            sources[count] = (tile_id){id.level - 1, id.plane, col, row};
            any_data |= writer->levels[id.level - 1].pieces[index_of(writer, sources[count])].size > 0;
        }
    patch tile = {0}, piece = {0};
    ta_status status = any_data ? new_patch(writer, cells, &tile, err) : TA_OK;
    for (int i = 0; any_data && status == TA_OK && i < count; i++)
        status = paste_piece(writer, sources[i], &tile, err);
    if (status == TA_OK)
        status = make_tile_and_piece(&sink, id, any_data ? tile.bands : NULL, cells, &piece, err);
    free(tile.cells); /* first, since the piece may finish a tile on every level above */
    if (status == TA_OK)
        status = hand_piece_over(&sink, id, &piece, err);
    free(piece.cells);
    return status;
}

ta_status ta_pyramid_store(ta_writer *writer, ta_record_key key, ta_bytes value, ta_error *err)
{
    const ta_level *level = &writer->levels[key.level];
    ta_draft *file = key.is_piece ? &writer->pieces : &writer->spool;
    (key.is_piece ? level->pieces : level->tiles)[key.index] = (ta_span){file->medium.size, value.size};
    if (value.size > 0)
        TA_TRY(ta_draft_append(file, value.data, value.size, err));
    if (!key.is_piece)
        return TA_OK;
    const int col = (int)key.index % level->across, rows = (int)key.index / level->across;
    const tile_id above = {key.level + 1, rows / level->down, col / 2, rows % level->down / 2};
    const ta_window under = tiles_under(writer, above);
    const int arrived = ++writer->levels[above.level].arrived[index_of(writer, above)];
    return arrived == under.cols * under.rows ? join_pieces(writer, above, err) : TA_OK;
}

ta_status ta_pyramid_open(ta_writer *writer, ta_error *err)
{
    for (int i = 0; i < writer->level_count; i++) {
        ta_level *level = &writer->levels[i];
        const size_t count = ta_level_tiles(writer, i);
        if (!(level->tiles = ta_alloc_zeroed(count, 2 * sizeof *level->tiles + 1, err)))
            return TA_ERR_MEMORY;
        level->pieces = level->tiles + count;
        level->arrived = (uint8_t *)(level->pieces + count);
    }
    TA_TRY(ta_draft_open(&writer->spool, writer->output.target, TA_DRAFT_SCRATCH, false, err));
    return ta_draft_open(&writer->pieces, writer->output.target, TA_DRAFT_SCRATCH, false, err);
}

void ta_pyramid_close(ta_writer *writer)
{
    for (int i = 0; i < writer->level_count; i++) {
        free(writer->levels[i].tiles);
        writer->levels[i].tiles = NULL;
    }
    ta_encoder_free(writer->sink_encoder);
    writer->sink_encoder = NULL;
    ta_draft_close(&writer->spool);
    ta_draft_close(&writer->pieces);
}

/* An encoder, a tile, and a piece on each level. */
size_t ta_pyramid_sink_bytes(const ta_writer *writer)
{
    const size_t levels = (size_t)(writer->level_count - writer->worker_levels);
    return levels ? ta_encoder_bytes(&writer->encoding) + (4 + levels) * ta_piece_bytes(writer) : 0;
}

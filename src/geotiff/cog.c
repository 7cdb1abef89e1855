/* Cloud-optimised files: the pyramid, and the order in which GDAL lays them out. */
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "geotiff/halve.h"
#include "geotiff/writer.h"

static ta_status check_cancelled(const ta_writer *writer, ta_error *err)
{
    return ta_flow_cancelled(writer->layer->flow) ? ta_fail_cancelled(err) : TA_OK;
}

/* Tiles and their pieces, on the workers */

static ta_overview_method method_for(const ta_writer *writer, int band)
{
    const ta_band_info *info = &writer->layer->bands[band];
    if (writer->options.overview_method != TA_OVERVIEW_AUTO)
        return writer->options.overview_method;
    const bool classes = info->quality || info->type.storage == TA_BOOL ||
                         (info->palette_size > 0 && !ta_is_scaled(info->scaling));
    return classes ? TA_OVERVIEW_MODE : TA_OVERVIEW_AVERAGE;
}

static ta_band_memory piece_band(const ta_writer *writer, const unsigned char *piece, int band)
{
    const ptrdiff_t size = (ptrdiff_t)ta_storage_size(writer->encoding.type.storage);
    return (ta_band_memory){
        writer->encoding.type, piece + band * size * TA_PIECE * TA_PIECE, size, size * TA_PIECE, {1, 0}};
}

static ta_status emit_piece(const ta_writer *writer, ta_task *task, ta_record_key key, const ta_band *bands,
                            ta_window window, ta_error *err)
{
    const ta_level *level = &writer->levels[key.level];
    const int plane = (int)(key.index / (uint32_t)(level->across * level->down));
    unsigned char *piece = ta_alloc(ta_piece_bytes(writer), 1, err);
    ta_status status = piece ? TA_OK : TA_ERR_MEMORY;
    for (int band = 0; status == TA_OK && band < writer->encoding.bands; band++) {
        const ta_band_memory half = piece_band(writer, piece, band);
        if (window.cols < TA_OUTPUT_TILE || window.rows < TA_OUTPUT_TILE)
            ta_band_clear(&half, (ta_window){0, 0, TA_PIECE, TA_PIECE});
        status = ta_halve(&half, &bands[band].memory, window, method_for(writer, plane + band), err);
    }
    key.is_piece = true;
    if (status == TA_OK)
        status = ta_emit(task, (ta_bytes){&key, sizeof key}, (ta_bytes){piece, ta_piece_bytes(writer)}, err);
    free(piece);
    return status;
}

ta_status ta_emit_tile(const ta_writer *writer, ta_task *task, ta_record_key key, const ta_band *bands,
                       ta_window window, ta_error *err)
{
    ta_bytes stored;
    TA_TRY(
        ta_encode(&writer->encoders[ta_task_worker(task)], &writer->encoding, bands, window, &stored, err));
    if (stored.size == 0)
        return TA_OK;
    TA_TRY(ta_emit(task, (ta_bytes){&key, sizeof key}, stored, err));
    return key.level + 1 < writer->level_count ? emit_piece(writer, task, key, bands, window, err) : TA_OK;
}

/* Waiting in scratch files */

ta_status ta_cog_open(ta_writer *writer, ta_error *err)
{
    for (int i = 0; i < writer->level_count; i++) {
        ta_level *level = &writer->levels[i];
        if (!(level->tiles = ta_alloc_zeroed(ta_level_tiles(writer, i), 2 * sizeof(ta_span), err)))
            return TA_ERR_MEMORY;
        level->pieces = level->tiles + ta_level_tiles(writer, i);
    }
    TA_TRY(ta_draft_open(&writer->spool, writer->path, TA_DRAFT_SCRATCH, false, err));
    return ta_draft_open(&writer->pieces[0], writer->path, TA_DRAFT_SCRATCH, false, err);
}

void ta_cog_close(ta_writer *writer)
{
    for (int i = 0; i < writer->level_count; i++) {
        free(writer->levels[i].tiles);
        writer->levels[i].tiles = writer->levels[i].pieces = NULL;
    }
    ta_draft_close(&writer->spool);
    ta_draft_close(&writer->pieces[0]);
    ta_draft_close(&writer->pieces[1]);
}

ta_status ta_cog_store(const ta_record *record, void *user, ta_error *err)
{
    ta_writer *writer = user;
    ta_record_key key;
    memcpy(&key, record->key.data, sizeof key);
    const ta_level *level = &writer->levels[key.level];
    ta_draft *file = key.is_piece ? &writer->pieces[key.level % 2] : &writer->spool;
    (key.is_piece ? level->pieces : level->tiles)[key.index] =
        (ta_span){file->medium.size, record->value.size};
    return ta_draft_append(file, record->value.data, record->value.size, err);
}

/* Overviews */

typedef struct {
    const ta_writer *writer;
    int level;
} overview_job;

/* Puts the four pieces under a tile together. Leaves `*out` NULL if they are all NoData. */
static ta_status join_pieces(const overview_job *job, int plane, int col, int row, unsigned char *piece,
                             ta_tile **out, ta_error *err)
{
    const ta_writer *writer = job->writer;
    const ta_level *below = &writer->levels[job->level - 1];
    const ta_medium *file = &writer->pieces[(job->level - 1) % 2].medium;
    for (int i = 0; i < 4; i++) {
        const int below_col = 2 * col + i % 2, below_row = 2 * row + i / 2;
        if (below_col >= below->across || below_row >= below->down)
            continue;
        const ta_span span = below->pieces[(plane * below->down + below_row) * below->across + below_col];
        if (span.size == 0)
            continue;
        if (!*out)
            TA_TRY(ta_tile_new(TA_OUTPUT_TILE, TA_OUTPUT_TILE, writer->encoding.bands, writer->encoding.type,
                               out, err));
        TA_TRY(ta_medium_read(file, span.offset, piece, (size_t)span.size, err));
        for (int band = 0; band < writer->encoding.bands; band++) {
            const ta_band_memory from = piece_band(writer, piece, band);
            ta_band_paste(&(*out)->bands[band].memory, i % 2 * TA_PIECE, i / 2 * TA_PIECE, &from,
                          (ta_window){0, 0, TA_PIECE, TA_PIECE});
        }
    }
    return TA_OK;
}

static ta_status make_overview_tile(ta_task *task, uint64_t partition, void *user, ta_error *err)
{
    const overview_job *job = user;
    const ta_writer *writer = job->writer;
    const ta_level *level = &writer->levels[job->level];
    const int index = (int)partition, col = index % level->across, row = index / level->across % level->down;
    TA_TRY(check_cancelled(writer, err));
    unsigned char *piece = ta_alloc(ta_piece_bytes(writer), 1, err);
    ta_tile *tile = NULL;
    ta_status status =
        piece ? join_pieces(job, index / level->across / level->down, col, row, piece, &tile, err)
              : TA_ERR_MEMORY;
    free(piece);
    const ta_window window = {0, 0, TA_MIN_OF(TA_OUTPUT_TILE, level->cols - col * TA_OUTPUT_TILE),
                              TA_MIN_OF(TA_OUTPUT_TILE, level->rows - row * TA_OUTPUT_TILE)};
    if (status == TA_OK && tile)
        status = ta_emit_tile(writer, task, (ta_record_key){job->level, false, (uint32_t)index}, tile->bands,
                              window, err);
    ta_tile_release(tile);
    return status;
}

/* A flow of its own, with the same limits, since the caller's is in the middle of a run. */
static ta_status make_overview(ta_writer *writer, int level, ta_error *err)
{
    ta_draft *pieces = &writer->pieces[level % 2];
    ta_draft_close(pieces);
    TA_TRY(ta_draft_open(pieces, writer->path, TA_DRAFT_SCRATCH, false, err));
    const ta_flow *outer = writer->layer->flow;
    ta_flow *flow;
    TA_TRY(ta_flow_new(
        TA_OPTIONS(ta_flow_options, .threads = ta_flow_threads(outer), .memory = ta_flow_memory(outer)),
        &flow, err));
    overview_job job = {writer, level};
    const ta_source source = {.size = sizeof source,
                              .partitions = ta_level_tiles(writer, level),
                              .read = make_overview_tile,
                              .task_memory = ta_encoder_bytes(&writer->encoding) +
                                             6 * ta_piece_bytes(writer) +
                                             2 * ta_encoded_bound(&writer->encoding)};
    ta_write(ta_read(flow, &source, &job), TA_OPTIONS(ta_sink, .write = ta_cog_store), writer);
    const ta_status status = ta_flow_run(flow, err);
    ta_flow_free(flow);
    return status;
}

/* The file */

static ta_status write_directories(ta_writer *writer, ta_error *err)
{
    static const char layout[] =
        "LAYOUT=IFDS_BEFORE_DATA\nBLOCK_ORDER=ROW_MAJOR\nBLOCK_LEADER=SIZE_AS_UINT4\n"
        "BLOCK_TRAILER=LAST_4_BYTES_REPEATED\nKNOWN_INCOMPATIBLE_EDITION=NO\n ";
    char declaration[256];
    ta_format(declaration, sizeof declaration, "GDAL_STRUCTURAL_METADATA_SIZE=%06zu bytes\n%s",
              strlen(layout), layout);
    TA_TRY(ta_draft_append(&writer->output, declaration, strlen(declaration), err));

    TIFF *handle = writer->tiff->handle;
    for (int level = 0; level < writer->level_count; level++) {
        TA_TRY(ta_set_directory(writer, level, err));
        if (!TIFFDeferStrileArrayWriting(handle) || !TIFFWriteDirectory(handle))
            return ta_tiff_failure(writer->tiff, err);
    }
    for (int level = 0; level < writer->level_count; level++)
        if (!TIFFSetDirectory(handle, (tdir_t)level) || !TIFFForceStrileArrayWriting(handle))
            return ta_tiff_failure(writer->tiff, err);
    return TA_OK;
}

/* Each tile stands between its size and a repeat of its last four bytes, as the declaration promises. */
static ta_status copy_tile(ta_writer *writer, uint32_t index, ta_span span, unsigned char *buffer,
                           ta_error *err)
{
    const size_t size = (size_t)span.size;
    const unsigned char leader[] = {(uint8_t)size, (uint8_t)(size >> 8), (uint8_t)(size >> 16),
                                    (uint8_t)(size >> 24)};
    TA_TRY(check_cancelled(writer, err));
    TA_TRY(ta_medium_read(&writer->spool.medium, span.offset, buffer, size, err));
    TA_TRY(ta_draft_append(&writer->output, leader, sizeof leader, err));
    if (TIFFWriteRawTile(writer->tiff->handle, index, buffer, (tmsize_t)size) < 0)
        return ta_tiff_failure(writer->tiff, err);
    return ta_draft_append(&writer->output, buffer + size - 4, 4, err);
}

static ta_status copy_tiles(ta_writer *writer, unsigned char *buffer, ta_error *err)
{
    for (int level = writer->level_count - 1; level >= 0; level--) {
        if (!TIFFSetDirectory(writer->tiff->handle, (tdir_t)level))
            return ta_tiff_failure(writer->tiff, err);
        /* The planes of a tile stay together. */
        const uint32_t planes = (uint32_t)writer->planes, count = (uint32_t)ta_level_tiles(writer, level);
        for (uint32_t i = 0; i < count; i++) {
            const uint32_t index = i % planes * (count / planes) + i / planes;
            if (writer->levels[level].tiles[index].size > 0)
                TA_TRY(copy_tile(writer, index, writer->levels[level].tiles[index], buffer, err));
        }
        if (!TIFFFlush(writer->tiff->handle))
            return ta_tiff_failure(writer->tiff, err);
    }
    return TA_OK;
}

ta_status ta_cog_finish(ta_writer *writer, ta_error *err)
{
    for (int level = 1; level < writer->level_count; level++)
        TA_TRY(make_overview(writer, level, err));
    ta_draft_close(&writer->pieces[0]);
    ta_draft_close(&writer->pieces[1]);
    TA_TRY(write_directories(writer, err));
    unsigned char *buffer = ta_alloc(ta_encoded_bound(&writer->encoding), 1, err);
    const ta_status status = buffer ? copy_tiles(writer, buffer, err) : TA_ERR_MEMORY;
    free(buffer);
    return status;
}

/* Cloud-optimised files: the order in which GDAL lays them out. */
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "geotiff/writer.h"

static ta_status check_cancelled(const ta_writer *writer, ta_error *err)
{
    return ta_flow_cancelled(writer->layer->flow) ? ta_fail_cancelled(err) : TA_OK;
}

static ta_status write_directories(ta_writer *writer, ta_error *err)
{
    static const char layout[] =
        "LAYOUT=IFDS_BEFORE_DATA\nBLOCK_ORDER=ROW_MAJOR\nBLOCK_LEADER=SIZE_AS_UINT4\n"
        "BLOCK_TRAILER=LAST_4_BYTES_REPEATED\nKNOWN_INCOMPATIBLE_EDITION=NO\n ";
    char declaration[512];
    const char *more = writer->structure ? writer->structure : "";
    ta_format(declaration, sizeof declaration, "GDAL_STRUCTURAL_METADATA_SIZE=%06zu bytes\n%s%s",
              strlen(layout) + strlen(more), layout, more);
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

static ta_status copy_tiles(ta_writer *writer, ta_span blank, unsigned char *buffer, ta_error *err)
{
    for (int level = writer->level_count - 1; level >= 0; level--) {
        if (!TIFFSetDirectory(writer->tiff->handle, (tdir_t)level))
            return ta_tiff_failure(writer->tiff, err);
        /* The planes of a tile stay together. */
        const uint32_t planes = (uint32_t)writer->planes, count = (uint32_t)ta_level_tiles(writer, level);
        for (uint32_t i = 0; i < count; i++) {
            const uint32_t index = i % planes * (count / planes) + i / planes;
            const ta_span own = writer->levels[level].tiles[index], span = own.size > 0 ? own : blank;
            if (span.size > 0)
                TA_TRY(copy_tile(writer, index, span, buffer, err));
        }
        if (!TIFFFlush(writer->tiff->handle))
            return ta_tiff_failure(writer->tiff, err);
    }
    return TA_OK;
}

ta_status ta_cog_finish(ta_writer *writer, ta_bytes blank, ta_error *err)
{
    const ta_span blank_span = {writer->spool.medium.size, blank.size};
    TA_TRY(ta_draft_append(&writer->spool, blank.data, blank.size, err));
    ta_draft_close(&writer->pieces);
    TA_TRY(write_directories(writer, err));
    unsigned char *buffer = ta_alloc(ta_encoded_bound(&writer->encoding), 1, err);
    const ta_status status = buffer ? copy_tiles(writer, blank_span, buffer, err) : TA_ERR_MEMORY;
    free(buffer);
    return status;
}

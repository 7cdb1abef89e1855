/*
 * What the parts of the writer share. Workers turn tiles into records; the sink stores them.
 *
 * A plain file takes each tile as it comes. A COG has its smallest overview first, so its tiles wait in a
 * scratch file, and each also leaves a piece: its cells halved, from which the next level is made.
 */
#ifndef TA_GEOTIFF_WRITER_H
#define TA_GEOTIFF_WRITER_H

#include "base/draft.h"
#include "geotiff/encode.h"
#include "geotiff/tiff.h"
#include "layer/layer.h"

enum { TA_MAX_LEVELS = 24, TA_PIECE = TA_OUTPUT_TILE / 2 };

typedef struct {
    int cols, rows;
    int across, down; /* tiles */
    ta_span *tiles;   /* in a COG: where each waits in `spool` */
    ta_span *pieces;  /* and where its piece is; a size of 0 is all NoData */
} ta_level;

typedef struct {
    const ta_layer *layer;
    const char *path;
    ta_geotiff_write_options options; /* without the metadata */
    const char *metadata;             /* the tag's text, or NULL */
    ta_encoding encoding;
    int planes;
    int level_count;
    ta_level levels[TA_MAX_LEVELS];
    ta_encoder **encoders; /* of each worker */

    /* During a run */
    ta_draft output, spool, pieces[2]; /* the pieces of even and odd levels */
    ta_tiff *tiff;
} ta_writer;

typedef struct {
    int32_t level, is_piece;
    uint32_t index; /* of the tile in its level, as TIFF counts: plane by plane, then row by row */
} ta_record_key;

static inline size_t ta_level_tiles(const ta_writer *writer, int level)
{
    return (size_t)writer->levels[level].across * (size_t)writer->levels[level].down * (size_t)writer->planes;
}

/* A piece is TA_PIECE cells square, band by band, and NoData past the level's edge. */
static inline size_t ta_piece_bytes(const ta_writer *writer)
{
    return (size_t)TA_PIECE * TA_PIECE * (size_t)writer->encoding.bands *
           ta_storage_size(writer->encoding.type.storage);
}

/* cog.c */

/* Emits one stored tile, from the cells under `window` of its plane's bands, and its piece if it has one. */
ta_status ta_emit_tile(const ta_writer *writer, ta_task *task, ta_record_key key, const ta_band *bands,
                       ta_window window, ta_error *err);

ta_status ta_cog_open(ta_writer *writer, ta_error *err);
ta_status ta_cog_store(const ta_record *record, void *user, ta_error *err); /* `user` is the writer */
/* Makes the overviews, and writes the whole file. */
ta_status ta_cog_finish(ta_writer *writer, ta_error *err);
void ta_cog_close(ta_writer *writer);

/* directory.c */

/* Whether the file could pass what classic TIFF can address. */
bool ta_needs_bigtiff(const ta_writer *writer);
/* Sets the tags of a level's directory. */
ta_status ta_set_directory(ta_writer *writer, int level, ta_error *err);

#endif

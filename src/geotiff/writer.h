/*
 * What the parts of the writer share. Workers turn tiles into records; the sink stores them.
 *
 * A plain file takes each tile as it comes. A COG has its smallest overview first, so its tiles wait in a
 * scratch file. Tiles of NoData alone make no record: the sink compresses one, and stores it for each.
 */
#ifndef TA_GEOTIFF_WRITER_H
#define TA_GEOTIFF_WRITER_H

#include "base/draft.h"
#include "geotiff/encode.h"
#include "geotiff/tiff.h"
#include "layer/layer.h"

enum {
    TA_MAX_LEVELS = 24,
    TA_PIECE = TA_OUTPUT_TILE / 2,
    /* More bands are stored apart, so that neither we nor a reader must hold them all to get at one. */
    TA_MOST_INTERLEAVED_BANDS = 4
};

typedef struct {
    int cols, rows;
    int across, down; /* tiles */
    ta_span *tiles;   /* in a COG: where each waits in `spool` */
    ta_span *pieces;  /* and where its piece is; a size of 0 is all NoData */
    uint8_t *arrived; /* and how many of the pieces under it have come */
} ta_level;

typedef struct {
    const ta_layer *layer;
    const char *path;
    int file;                         /* its number among those that one sink writes */
    ta_geotiff_write_options options; /* without the metadata */
    const char *metadata;             /* the tag's text, or NULL */
    const char *aux_xml;              /* that sidecar's, or NULL */
    const char *structure;            /* more lines for the declaration that starts a COG, or NULL */
    ta_encoding encoding;
    int planes;
    ta_layer **groups; /* of bands, which are computed in turn; only the last may be shorter */
    int level_count;
    int worker_levels; /* the first levels, whose tiles each lie over one window */
    ta_level levels[TA_MAX_LEVELS];
    ta_encoder **encoders; /* of each worker */

    /* During a run */
    ta_draft output, spool, pieces;
    ta_encoder *sink_encoder;
    ta_tiff *tiff;
} ta_writer;

typedef struct {
    int32_t file, level, is_piece;
    uint32_t index; /* of the tile in its level, as TIFF counts: plane by plane, then row by row */
} ta_record_key;

static inline size_t ta_level_tiles(const ta_writer *writer, int level)
{
    return (size_t)writer->levels[level].across * (size_t)writer->levels[level].down * (size_t)writer->planes;
}

/* The most that a piece takes: the cells of a tile, halved. */
static inline size_t ta_piece_bytes(const ta_writer *writer)
{
    return (size_t)TA_PIECE * TA_PIECE * (size_t)writer->encoding.bands *
           ta_storage_size(writer->encoding.type.storage);
}

/* write.c */

/* A writer with its file planned, but no `groups` or `worker_levels`. NULL after failing the flow. */
ta_writer *ta_writer_new(ta_layer *layer, const char *path, const ta_geotiff_write_options *options);
/* The same, but `path` is only for messages. */
ta_writer *ta_writer_plan(ta_layer *layer, const char *path, const ta_geotiff_write_options *options);
/* Of the windows and the groups of bands in which to compute so many tiles. */
int ta_writer_window_side(const ta_writer *writer, const ta_layer *layer, size_t tiles);
int ta_writer_group_size(const ta_writer *writer);
/* Emits the records of `count` of its bands from `first` on, which `tile` has from `first_in_tile` on. */
ta_status ta_emit_bands(ta_writer *writer, const ta_place *place, int first, int count, const ta_tile *tile,
                        int first_in_tile, ta_error *err);
/* For windows of that side, with the records of so many bands. */
size_t ta_writer_task_bytes(const ta_writer *writer, int side, int bands);
int ta_levels_within(const ta_writer *writer, int side);
/* Its `user` is a writer. */
extern const ta_sink ta_writer_sink;

/*
 * What that sink is made of, for one that opens and publishes `output` itself. `blank` is as for
 * ta_cog_finish(). Messages don't name the file.
 */
ta_status ta_writer_start(ta_writer *writer, ta_error *err);
ta_status ta_writer_finish(ta_writer *writer, ta_bytes blank, ta_error *err);
void ta_writer_close(ta_writer *writer);
/* Those of the workers. `user` is the writer. */
void ta_writer_free_encoders(void *user);

/* pyramid.c */

/*
 * Emits the records of one plane under a window. `bands` are the plane's, in the stored type. They may be
 * NULL for all NoData if the encoding omits that, and for 0 if it has none. With no task the records are
 * stored.
 */
ta_status ta_pyramid_emit(ta_writer *writer, const ta_place *place, int plane, const ta_band *bands,
                          ta_error *err);

/* The sink of a COG. Records may come in any order, and after the last all tiles are in `spool`. */
ta_status ta_pyramid_open(ta_writer *writer, ta_error *err);
ta_status ta_pyramid_store(ta_writer *writer, ta_record_key key, ta_bytes value, ta_error *err);
void ta_pyramid_close(ta_writer *writer);
size_t ta_pyramid_sink_bytes(const ta_writer *writer);

/* cog.c */

/* Writes the whole file from `spool`, with `blank` for each tile that is not there, unless that is empty. */
ta_status ta_cog_finish(ta_writer *writer, ta_bytes blank, ta_error *err);

/* stale.c */

/* Has the sidecars of the file at `path` go when `layer` takes its place. Call it before adding the output.
 */
ta_status ta_remove_stale_sidecars(const ta_layer *layer, const char *path, ta_error *err);

/* directory.c */

/* Whether the file could pass what classic TIFF can address. */
bool ta_needs_bigtiff(const ta_writer *writer);
/* As GDAL will read it from the file. */
ta_color_role ta_written_color_role(const ta_writer *writer, int band);
/* Sets the tags of a level's directory. */
ta_status ta_set_directory(ta_writer *writer, int level, ta_error *err);

/* As GDAL names it: "AVERAGE" if any band is averaged, and otherwise the first band's. In pyramid.c. */
const char *ta_overview_method_name(const ta_writer *writer);

#endif

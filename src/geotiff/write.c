/* A layer to a file. */
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "flow/outputs.h"
#include "geotiff/labels.h"
#include "geotiff/limits.h"
#include "geotiff/writer.h"
#include "layer/bands.h"
#include "layer/unit_checks.h"

/* On the workers */

/* Gives a band of a view the stored type, with the same stored values. */
static ta_status convert_band(ta_tile *view, int to, const ta_tile *tile, int band, ta_cell_type type,
                              ta_error *err)
{
    if (ta_cell_type_equal(tile->bands[band].memory.type, type)) {
        ta_view_set_band(view, to, tile, band);
        return TA_OK;
    }
    ta_tile *single, *converted;
    TA_TRY(ta_tile_select_bands(tile, &band, 1, &single, err));
    const ta_status status =
        ta_convert(single, type, TA_OPTIONS(ta_kernel_options, .raw = true), &converted, err);
    ta_tile_release(single);
    TA_TRY(status);
    ta_view_set_band(view, to, converted, 0);
    ta_tile_release(converted);
    return TA_OK;
}

/* `first` is the plane's first band in `tile`. */
static ta_status emit_plane(ta_writer *writer, const ta_place *place, int plane, const ta_tile *tile,
                            int first, ta_error *err)
{
    if (!tile)
        return ta_pyramid_emit(writer, place, plane, NULL, err);
    ta_tile *stored;
    ta_status status = ta_view_new(tile->cols, tile->rows, writer->encoding.bands, &stored, err);
    for (int band = 0; status == TA_OK && band < writer->encoding.bands; band++)
        status = convert_band(stored, band, tile, first + band, writer->encoding.type, err);
    if (status == TA_OK)
        status = ta_pyramid_emit(writer, place, plane, stored->bands, err);
    ta_tile_release(stored);
    return status;
}

ta_status ta_emit_bands(ta_writer *writer, const ta_place *place, int first, int count, const ta_tile *tile,
                        int first_in_tile, ta_error *err)
{
    for (int band = 0; band < count; band += writer->encoding.bands)
        TA_TRY(emit_plane(writer, place, first + band, tile, first_in_tile + band, err));
    return TA_OK;
}

static ta_status visit(const ta_tile *tile, const ta_place *place, int part, void *user, ta_error *err)
{
    ta_writer *writer = user;
    const ta_layer *layer = writer->groups[part];
    const int first = part * writer->groups[0]->band_count;
    ta_tile *empty = NULL;
    if (!tile && !ta_encoding_omits_nodata(&writer->encoding))
        TA_TRY(ta_layer_empty_tile(layer, place->window.cols, place->window.rows, &empty, err));
    const ta_status status =
        ta_emit_bands(writer, place, first, layer->band_count, tile ? tile : empty, 0, err);
    ta_tile_release(empty);
    return status;
}

/* The sink */

static ta_status name_file(const ta_writer *writer, ta_status status, ta_error *err)
{
    return status == TA_ERR_CANCELLED ? status : ta_add_context(err, status, "cannot write %s", writer->path);
}

ta_status ta_writer_start(ta_writer *writer, ta_error *err)
{
    ta_expect_large_blocks();
    const bool big = writer->options.bigtiff || ta_needs_bigtiff(writer);
    TA_TRY(ta_tiff_open(&writer->output.medium, big ? "w8" : "w", 0, &writer->tiff, err));
    return writer->options.cog ? ta_pyramid_open(writer, err) : ta_set_directory(writer, 0, err);
}

static ta_status open_sink(void *user, ta_error *err)
{
    ta_writer *writer = user;
    const ta_status status =
        ta_draft_open(&writer->output, writer->path, TA_DRAFT_UNNAMED, writer->options.keep_existing, err);
    return name_file(writer, status == TA_OK ? ta_writer_start(writer, err) : status, err);
}

static ta_status store(const ta_record *record, void *user, ta_error *err)
{
    ta_writer *writer = user;
    ta_record_key key;
    memcpy(&key, record->key.data, sizeof key);
    if (writer->options.cog)
        return name_file(writer, ta_pyramid_store(writer, key, record->value, err), err);
    if (TIFFWriteRawTile(writer->tiff->handle, key.index, (void *)record->value.data,
                         (tmsize_t)record->value.size) < 0)
        return name_file(writer, ta_tiff_failure(writer->tiff, err), err);
    return TA_OK;
}

/* The flow calls this too: on a cluster, the workers encode and never see the sink. */
void ta_writer_free_encoders(void *user)
{
    const ta_writer *writer = user;
    for (int worker = 0; worker < ta_flow_threads(writer->layer->flow); worker++) {
        ta_encoder_free(writer->encoders[worker]);
        writer->encoders[worker] = NULL;
    }
}

void ta_writer_close(ta_writer *writer)
{
    ta_tiff_close(writer->tiff);
    writer->tiff = NULL;
    ta_pyramid_close(writer);
    ta_draft_close(&writer->output);
}

static void release(void *user)
{
    ta_writer_free_encoders(user);
    ta_writer_close(user);
}

static bool is_stored(const ta_writer *writer, int level, uint32_t index)
{
    return writer->options.cog ? writer->levels[level].tiles[index].size > 0
                               : TIFFGetStrileByteCount(writer->tiff->handle, index) > 0;
}

/* What stands for each tile that made no record. It is empty if the file needs none. */
static ta_status encode_blank(ta_writer *writer, ta_bytes *out, ta_error *err)
{
    *out = (ta_bytes){0};
    ta_writer_free_encoders(writer);
    for (int level = 0; level < writer->level_count && !writer->options.sparse; level++)
        for (uint32_t index = 0; index < ta_level_tiles(writer, level); index++)
            if (!is_stored(writer, level, index))
                return ta_encode_blank(&writer->encoders[0], &writer->encoding, out, err);
    return TA_OK;
}

/* Each tile gets its own copy, since an editor would write through bytes that tiles share. */
static ta_status finish_plain(ta_writer *writer, ta_bytes blank, ta_error *err)
{
    TIFF *handle = writer->tiff->handle;
    for (uint32_t index = 0; blank.size > 0 && index < ta_level_tiles(writer, 0); index++) {
        if (ta_flow_cancelled(writer->layer->flow))
            return ta_fail_cancelled(err);
        if (!is_stored(writer, 0, index) &&
            TIFFWriteRawTile(handle, index, (void *)blank.data, (tmsize_t)blank.size) < 0)
            return ta_tiff_failure(writer->tiff, err);
    }
    return TIFFWriteDirectory(handle) ? TA_OK : ta_tiff_failure(writer->tiff, err);
}

ta_status ta_writer_finish(ta_writer *writer, ta_bytes blank, ta_error *err)
{
    TA_TRY(writer->options.cog ? ta_cog_finish(writer, blank, err) : finish_plain(writer, blank, err));
    TA_TRY(ta_tiff_check_medium(writer->tiff, err));
    ta_pyramid_close(writer);
    return TA_OK;
}

static ta_status finish_file(ta_writer *writer, ta_error *err)
{
    ta_bytes blank;
    TA_TRY(encode_blank(writer, &blank, err));
    TA_TRY(ta_writer_finish(writer, blank, err));
    TA_TRY(ta_remove_stale_sidecars(writer->layer, writer->output.target, err));
    const bool is_link = strcmp(writer->path, writer->output.target) != 0;
    return is_link ? ta_remove_stale_sidecars(writer->layer, writer->path, err) : TA_OK;
}

/* GDAL looks beside the name that it opens, so that is where it goes even if the name is a link. */
static ta_status add_aux_file(const ta_writer *writer, ta_error *err)
{
    char path[PATH_MAX + sizeof ".aux.xml"];
    ta_format(path, sizeof path, "%s.aux.xml", writer->path);
    ta_draft draft = {0};
    ta_status status = ta_draft_open(&draft, path, TA_DRAFT_UNNAMED, false, err);
    if (status == TA_OK)
        status = ta_draft_append(&draft, writer->aux_xml, strlen(writer->aux_xml), err);
    status = ta_add_context(err, status, "cannot write %s", path);
    if (status == TA_OK)
        status = ta_flow_add_output(writer->layer->flow, TA_DRAFT_AS_OUTPUT(&draft, path), err);
    ta_draft_close(&draft);
    return status;
}

static ta_status commit(void *user, ta_error *err)
{
    ta_writer *writer = user;
    ta_status status = name_file(writer, finish_file(writer, err), err);
    if (status == TA_OK)
        status =
            ta_flow_add_output(writer->layer->flow, TA_DRAFT_AS_OUTPUT(&writer->output, writer->path), err);
    if (status == TA_OK && writer->aux_xml)
        status = add_aux_file(writer, err);
    release(writer);
    return status;
}

const ta_sink ta_writer_sink = {sizeof(ta_sink),  .open = open_sink,  .write = store,
                                .commit = commit, .discard = release, .kind = TA_SINK_OUTPUT};

/* Building */

static ta_cell_type stored_type(const ta_layer *layer)
{
    ta_cell_type type = layer->bands[0].type;
    for (int band = 1; band < layer->band_count; band++)
        type = ta_cell_type_union(type, layer->bands[band].type);
    return type.storage == TA_BOOL ? ta_cell_type_raw(TA_UINT8) : type;
}

static ta_status plan_levels(ta_writer *writer, ta_error *err)
{
    int cols = writer->layer->grid.cols, rows = writer->layer->grid.rows;
    for (bool more = true; more; cols = ta_div_up(cols, 2), rows = ta_div_up(rows, 2)) {
        writer->levels[writer->level_count++] = (ta_level){
            cols, rows, .across = ta_div_up(cols, TA_OUTPUT_TILE), .down = ta_div_up(rows, TA_OUTPUT_TILE)};
        more = writer->options.cog && TA_MAX_OF(cols, rows) > TA_OUTPUT_TILE;
    }
    if (ta_level_tiles(writer, 0) > TA_MAX_BLOCKS)
        return TA_FAIL(err, TA_ERR_LIMIT, "it would have %zu tiles; the limit is %d",
                       ta_level_tiles(writer, 0), TA_MAX_BLOCKS);
    return TA_OK;
}

static ta_status keep_metadata(ta_writer *writer, ta_error *err)
{
    const ta_layer *layer = writer->layer;
    ta_geotiff_write_options *options = &writer->options;
    if (options->metadata_count < 0 || (options->metadata_count > 0 && !options->metadata))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "`metadata` doesn't hold %d items", options->metadata_count);
    ta_text text = {0};
    ta_status status = ta_format_metadata(layer->bands, layer->band_count, options->metadata,
                                          options->metadata_count, &text, err);
    if (status == TA_OK && text.text && !(writer->metadata = ta_flow_copy_text(layer->flow, text.text)))
        status = TA_FAIL(err, TA_ERR_MEMORY, "out of memory");
    free(text.text);
    options->metadata = NULL;
    return status;
}

static ta_status keep_labels(ta_writer *writer, ta_error *err)
{
    const ta_layer *layer = writer->layer;
    const ta_storage stored = writer->encoding.type.storage;
    if (layer->bands->palette_size && ta_is_float(stored))
        ta_flow_notice(layer->flow, "%s has no palette, since that needs an integer type such as uint8",
                       writer->path);
    if (layer->lost_rpc && ta_grid_has_transform(&layer->grid))
        ta_flow_notice(layer->flow, "%s has no RPCs: those of its inputs don't hold for its cells",
                       writer->path);
    else if (layer->lost_rpc)
        ta_flow_warn(layer->flow,
                     "%s has no RPCs, and so no position: its inputs differ in theirs, or are resampled. "
                     "Orthorectify them first, as with gdalwarp -rpc",
                     writer->path);
    ta_text text = {0};
    ta_status status = ta_format_aux_xml(layer->bands, layer->band_count, stored, &text, err);
    if (status == TA_OK && text.text && !(writer->aux_xml = ta_flow_copy_text(layer->flow, text.text)))
        status = TA_FAIL(err, TA_ERR_MEMORY, "out of memory");
    free(text.text);
    return status;
}

static ta_status plan(ta_writer *writer, const ta_geotiff_write_options *given, ta_error *err)
{
    const ta_layer *layer = writer->layer;
    const ta_geotiff_write_options *options = &writer->options;
    TA_TRY(TA_READ_SIZED(ta_geotiff_write_options, &writer->options, given, err));
    writer->planes = layer->band_count > TA_MOST_INTERLEAVED_BANDS ? layer->band_count : 1;
    writer->encoding =
        (ta_encoding){stored_type(layer), layer->band_count / writer->planes, options->codec, options->level};
    TA_TRY(ta_encoding_check(&writer->encoding, err));
    if ((unsigned)options->overview_method > TA_OVERVIEW_NEAREST)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "there is no overview method %d", (int)options->overview_method);
    TA_TRY(ta_geotiff_check_crs(layer->grid.crs, err));
    for (int band = 0; band < layer->band_count; band++)
        ta_check_height_unit(layer, layer->bands[band].unit);
    TA_TRY(plan_levels(writer, err));
    TA_TRY(keep_metadata(writer, err));
    TA_TRY(keep_labels(writer, err));
    TA_KEPT(writer->encoders =
                ta_flow_alloc(layer->flow, (size_t)ta_flow_threads(layer->flow), sizeof(ta_encoder *)),
            err);
    TA_KEPT(ta_flow_own(layer->flow, writer, ta_writer_free_encoders), err);
    return TA_OK;
}

/*
 * The side of a partition's window. Where tiles are light, encoding is most of the work, so a window of a COG
 * covers four tiles and leaves the sink a sixteenth of the cells, not a quarter. The file is the same.
 */
int ta_writer_window_side(const ta_writer *writer, const ta_layer *layer, size_t tiles)
{
    enum { LIGHT_CELL_BYTES = 16, ENOUGH_TILES = 32, ENOUGH_MEMORY = 128 << 20 };
    const int side = ta_div_up(layer->tile_size, TA_OUTPUT_TILE) * TA_OUTPUT_TILE;
    const bool is_light = ta_size_add(layer->source_bytes, ta_layer_cell_bytes(layer)) <= LIGHT_CELL_BYTES;
    if (!writer->options.cog || side != TA_OUTPUT_TILE || !is_light || tiles < ENOUGH_TILES)
        return side;
    /* The processes of a cluster may have different limits. */
    const bool has_room = ta_flow_memory(layer->flow) >= ENOUGH_MEMORY;
    const ta_bytes agreed = ta_flow_agree(layer->flow, (ta_bytes){&has_room, sizeof has_room});
    return agreed.size == sizeof has_room && *(const unsigned char *)agreed.data ? 2 * side : side;
}

/* Bands that are stored apart are computed a few at a time, so that memory doesn't follow their number. */
int ta_writer_group_size(const ta_writer *writer)
{
    enum { GROUP_CELL_BYTES = 32, MOST_BANDS = 16 };
    const int size = GROUP_CELL_BYTES / (int)ta_storage_size(writer->encoding.type.storage);
    return writer->planes > 1 ? TA_MIN_OF(size, MOST_BANDS) : writer->layer->band_count;
}

int ta_levels_within(const ta_writer *writer, int side)
{
    int count = 1;
    while (count < writer->level_count && side % (TA_OUTPUT_TILE << count) == 0)
        count++;
    return count;
}

/* The encoder, a plane whose type changes or that is halved, and two windows' records on their way. */
size_t ta_writer_task_bytes(const ta_writer *writer, int side, int bands)
{
    const ta_layer *layer = writer->layer;
    const ta_encoding *encoding = &writer->encoding;
    const int cols = TA_MIN_OF(side, layer->grid.cols), rows = TA_MIN_OF(side, layer->grid.rows);
    const size_t plane =
        (size_t)cols * (size_t)rows * (size_t)encoding->bands * ta_storage_size(encoding->type.storage);
    const size_t overviews = writer->level_count > 1 ? plane / 3 : 0;
    const size_t records = ta_encoded_area_bytes(encoding, cols, rows) + overviews;
    bool converts = false;
    for (int band = 0; band < layer->band_count; band++)
        converts |= !ta_cell_type_equal(layer->bands[band].type, encoding->type);
    return ta_size_add(ta_encoder_bytes(encoding) + (converts ? plane : 0) + overviews,
                       ta_size_mul(2 * records, (size_t)(bands / encoding->bands)));
}

ta_writer *ta_writer_plan(ta_layer *layer, const char *path, const ta_geotiff_write_options *options)
{
    if (!layer || !ta_flow_ok(layer->flow) || !ta_layer_require_one_scene(layer, "write"))
        return NULL;
    ta_flow *flow = layer->flow;
    if (!path)
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "the path to write is NULL");
    ta_writer *writer = ta_flow_alloc(flow, 1, sizeof *writer);
    if (!writer || !(writer->path = ta_flow_copy_text(flow, path)))
        return NULL;
    writer->layer = layer;
    ta_error err;
    return ta_flow_accept(flow, name_file(writer, plan(writer, options, &err), &err), &err) ? writer : NULL;
}

ta_writer *ta_writer_new(ta_layer *layer, const char *path, const ta_geotiff_write_options *options)
{
    ta_writer *writer = ta_writer_plan(layer, path, options);
    if (!writer || ta_flow_is_worker(layer->flow))
        return writer;
    ta_error err;
    const ta_status status = ta_draft_check(path, writer->options.keep_existing, &err);
    return ta_flow_accept(layer->flow, name_file(writer, status, &err), &err) ? writer : NULL;
}

void ta_geotiff_write(ta_layer *layer, const char *path, const ta_geotiff_write_options *options)
{
    ta_writer *writer = ta_writer_new(layer, path, options);
    if (!writer)
        return;
    int group_count;
    if (!(writer->groups = ta_layer_band_groups(layer, ta_writer_group_size(writer), &group_count)))
        return;
    const int side = ta_writer_window_side(writer, layer, ta_level_tiles(writer, 0) / (size_t)writer->planes);
    writer->worker_levels = ta_levels_within(writer, side);
    const ta_traversal traversal = {.tile_size = side,
                                    .task_bytes =
                                        ta_writer_task_bytes(writer, side, writer->groups[0]->band_count),
                                    .sink_bytes = ta_pyramid_sink_bytes(writer),
                                    .skips_blanks = ta_encoding_omits_nodata(&writer->encoding),
                                    .visit = visit,
                                    .user = writer,
                                    .parts = writer->groups,
                                    .part_count = group_count};
    ta_write(ta_layer_traverse(layer, &traversal), &ta_writer_sink, writer);
}

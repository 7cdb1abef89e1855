/* The plug-in's table: opening a file, reading its blocks, and closing it. */
#include <inttypes.h>
#include <string.h>

#include <cpl_conv.h>
#include <cpl_string.h>

#include "base/text.h"
#include "gdal/attributes.h"
#include "gdal/companions.h"
#include "gdal/describe.h"
#include "gdal/features.h"
#include "gdal/streams.h"
#include "gdal/variables.h"
#include "gdal/vrt.h"
#include "io/url.h"

/* Files */

static ta_status new_file(ta_plugin_session *session, const ta_plugin_source *source, ta_plugin_file **out,
                          ta_error *err)
{
    static atomic_uint_least64_t last_serial;
    ta_plugin_file *file = *out = ta_alloc(1, sizeof *file, err);
    if (!file)
        return TA_ERR_MEMORY;
    *file = (ta_plugin_file){session, *source, .serial = ++last_serial, .lock = PTHREAD_MUTEX_INITIALIZER};
    file->source.name = ta_file_format(file, "%s", source->name);
    file->root = file->source.path = ta_file_text(file, source->path);
    TA_KEPT(!file->arena.failed, err);
    return TA_OK;
}

static void close_file(ta_plugin_file *file)
{
    if (!file)
        return;
    ta_drop_slabs(file);
    ta_close_handles(file);
    ta_free_streams(file);
    if (file->held)
        VSIUnlink(file->root);
    file->session->held -= file->held;
    CSLDestroy(file->parts);
    ta_arena_free(&file->arena);
    free(file);
}

typedef struct {
    const ta_medium *from;
    void *to;
} copying;

static ta_status copy_all(void *argument, ta_error *err)
{
    const copying *c = argument;
    return ta_medium_read(c->from, 0, c->to, c->from->size, err);
}

/* netCDF's library reads only files and memory. */
static ta_status hold_in_memory(ta_plugin_file *file, ta_error *err)
{
    ta_plugin_session *session = file->session;
    const size_t size = file->source.bytes.size;
    if (ta_size_add(session->held, size) > session->memory / 2)
        return TA_FAIL(
            err, TA_ERR_LIMIT,
            "netCDF that is not on disk is read whole, and its %s would bring such files past half "
            "of the memory limit: raise that, or save it to disk",
            ta_bytes_text(size).text);
    const char *path = ta_file_format(file, "/vsimem/tilealg-%" PRIu64 ".nc", file->serial);
    void *bytes = path ? VSIMalloc(size) : NULL;
    TA_KEPT(bytes, err);
    VSIFCloseL(VSIFileFromMemBuffer(path, bytes, size, true));
    file->root = path;
    session->held += file->held = size;
    return ta_call_outside(copy_all, &(copying){&file->source.bytes, bytes}, err);
}

/* Sets the root, and the driver unless GDAL has none. */
static ta_status identify(ta_plugin_file *file, ta_error *err)
{
    const ta_plugin_source *source = &file->source;
    VSIStatBufL status;
    if (!source->path)
        TA_TRY(ta_stream_of_bytes(file, source->name, source->bytes, &file->root, err));
    else if (STARTS_WITH(source->path, "/vsi") && ta_names_network(source->path))
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "GDAL would fetch it itself, and is kept off the network");
    else if (VSIStatL(source->path, &status) != 0)
        return TA_FAIL(err, TA_ERR_IO, "there is no such file, or the archive that holds it is damaged");
    TA_TRY(ta_identify(file->root, &file->driver, err));
    if (!file->driver)
        return TA_OK;
    file->traits = ta_traits_of_driver(file->driver);
    if (EQUAL(file->driver, "VRT"))
        return ta_vet_vrt(file, err);
    if (!source->path && (!(file->traits & TA_SELF_CONTAINED) || EQUAL(file->driver, "HDF4")))
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "its format, %s, is read only from disk", file->driver);
    return !source->path && EQUAL(file->driver, "netCDF") ? hold_in_memory(file, err) : TA_OK;
}

/* Rasters */

typedef struct {
    const char *variable;
    ta_plugin_raster *out;
} opening;

static ta_status open_on_guard(ta_handle *handle, void *argument, ta_error *err)
{
    const opening *o = argument;
    ta_array_facts facts = {0};
    TA_TRY(identify(handle->file, err));
    if (!handle->file->driver)
        return TA_OK;
    TA_TRY(ta_open_variable(handle, o->variable, &facts, o->out, err));
    TA_TRY(ta_describe_raster(handle, &facts, o->out, err));
    /* A VRT's sources have been noted, and the library follows all that a folder holds. */
    const char *path = handle->file->source.path;
    VSIStatBufL status;
    const bool is_file = path && VSIStatL(path, &status) == 0 && VSI_ISREG(status.st_mode);
    if (is_file && handle->parts->dataset && !EQUAL(handle->file->driver, "VRT"))
        TA_TRY(ta_note_companions(handle->file, handle->parts->dataset, path, err));
    if (handle->file->by_array && !handle->parts->array)
        ta_close_parts(handle);
    return TA_OK;
}

static ta_status open_raster(ta_plugin_session *session, const ta_plugin_source *source, const char *variable,
                             ta_plugin_file **file, ta_plugin_raster *out, ta_error *err)
{
    *out = (ta_plugin_raster){0};
    ta_status status = new_file(session, source, file, err);
    if (status == TA_OK)
        status = ta_with_handle(*file, open_on_guard, &(opening){variable, out}, err);
    if (status != TA_OK || !(*file)->driver) {
        close_file(*file);
        *file = NULL;
    }
    return status;
}

static GDALRasterBandH band_in(const ta_handle *handle, const ta_plugin_block *block, int index)
{
    GDALRasterBandH band = ta_band_of(handle, block->first_band + index);
    band = band && block->level ? GDALGetOverview(band, block->level - 1) : band;
    return band && block->of_mask ? GDALGetMaskBand(band) : band;
}

static ta_status read_bands(ta_handle *handle, const ta_plugin_block *block, ta_error *err)
{
    const ta_window window = block->window;
    const GDALDataType type = block->of_mask ? GDT_Byte : handle->file->type;
    const GSpacing size = GDALGetDataTypeSizeBytes(type);
    TA_TRY(ta_open_parts(handle, NULL, err));
    ta_forget_gdal_failures();
    for (int i = 0; i < block->band_count; i++) {
        GDALRasterBandH band = band_in(handle, block, i);
        if (!band ||
            GDALRasterIOEx(band, GF_Read, window.col, window.row, window.cols, window.rows,
                           (char *)block->cells + i * size, window.cols, window.rows, type,
                           size * block->band_count, (GSpacing)block->row_bytes, NULL) != CE_None ||
            ta_gdal_has_failed())
            return ta_gdal_failure(err);
    }
    for (int row = 0; handle->file->validity.blanks && !block->of_mask && row < window.rows; row++)
        ta_blank_invalid(handle->file, (char *)block->cells + (size_t)row * block->row_bytes,
                         (size_t)window.cols * (size_t)block->band_count);
    /* The flow has its own cache. */
    for (int i = 0; i < block->band_count; i++)
        GDALFlushRasterCache(band_in(handle, block, i));
    return TA_OK;
}

static ta_status read_on_guard(ta_handle *handle, void *argument, ta_error *err)
{
    const ta_plugin_block *block = argument;
    ta_read_source_from(block->bytes);
    const ta_status status = read_bands(handle, block, err);
    ta_read_source_from(NULL);
    return status;
}

static ta_status read_block(ta_plugin_file *file, const ta_plugin_block *block, ta_error *err)
{
    return file->by_array ? ta_read_array_block(file, block, err)
                          : ta_with_handle(file, read_on_guard, (void *)block, err);
}

/* Features */

typedef struct {
    const char *layer;
    const ta_feature_sink *sink;
} feature_request;

static ta_status features_on_guard(ta_handle *handle, void *argument, ta_error *err)
{
    const feature_request *request = argument;
    return ta_read_features(handle->file, request->layer, request->sink, err);
}

static ta_status read_features(ta_plugin_session *session, const ta_plugin_source *source, const char *layer,
                               const ta_feature_sink *sink, ta_error *err)
{
    ta_plugin_file *file;
    ta_status status = new_file(session, source, &file, err);
    if (status == TA_OK)
        status = ta_with_handle(file, features_on_guard, &(feature_request){layer, sink}, err);
    close_file(file);
    return status;
}

TA_API const ta_plugin tilealg_plugin = {TA_PLUGIN_VERSION, ta_session_new, ta_session_free, close_file,
                                         open_raster,       read_block,     read_features};

#include "gdal/describe.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include <cpl_conv.h>
#include <cpl_string.h>
#include <ogr_srs_api.h>

#include "base/text.h"
#include "gdal/attributes.h"
#include "gdal/labels.h"

enum {
    MOST_LEVELS = 33,
    MOST_INTERLEAVED = 16, /* bands of a VRT, whose sources may or may not be so */
    USUAL_SIDE = 512,
    STRIP_BYTES = 1 << 20,
    LARGE_BLOCK_BYTES = 32 << 20,
    MOST_BLOCK_BYTES = 1 << 30
};

/* Cells */

static bool is_signed_byte(GDALRasterBandH band)
{
    return GDALGetRasterDataType(band) == GDT_Byte &&
           ta_same_word(GDALGetMetadataItem(band, "PIXELTYPE", "IMAGE_STRUCTURE"), "SIGNEDBYTE");
}

static ta_status choose_type(const ta_handle *handle, ta_plugin_raster *out, ta_error *err)
{
    static const ta_storage integers[2][9] = {
        {[1] = TA_UINT8, [2] = TA_UINT16, [4] = TA_UINT32, [8] = TA_UINT64},
        {[1] = TA_INT8, [2] = TA_INT16, [4] = TA_INT32, [8] = TA_INT64}};
    GDALDataType type = GDALGetRasterDataType(ta_band_of(handle, 0));
    int signed_bytes = 0;
    bool has_wide_integers = false;
    for (int i = 0; i < out->band_count; i++) {
        const GDALDataType own = GDALGetRasterDataType(ta_band_of(handle, i));
        type = GDALDataTypeUnion(type, own);
        signed_bytes += is_signed_byte(ta_band_of(handle, i));
        has_wide_integers |= own == GDT_Int64 || own == GDT_UInt64;
    }
    if (type == GDT_Unknown || GDALDataTypeIsComplex(type))
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "its cells are complex numbers, which are not supported");
    const bool is_float = GDALDataTypeIsFloating(type);
    if ((is_float && has_wide_integers) || (signed_bytes && signed_bytes < out->band_count))
        return TA_FAIL(err, TA_ERR_UNSUPPORTED,
                       "no one cell type holds all its bands: put them in separate files");
    const int size = GDALGetDataTypeSizeBytes(type);
    handle->file->type = is_float && size < 4 ? GDT_Float32 : type;
    out->info.bits = 8 * size;
    out->storage = !is_float  ? integers[signed_bytes || GDALDataTypeIsSigned(type)][size]
                   : size < 8 ? TA_FLOAT32
                              : TA_FLOAT64;
    return TA_OK;
}

static const char *nodata_of(ta_plugin_file *file, GDALRasterBandH band)
{
    const GDALDataType type = GDALGetRasterDataType(band);
    int has = 0;
    if (type == GDT_Int64) {
        const int64_t value = GDALGetRasterNoDataValueAsInt64(band, &has);
        return has ? ta_file_format(file, "%" PRId64, value) : NULL;
    }
    if (type == GDT_UInt64) {
        const uint64_t value = GDALGetRasterNoDataValueAsUInt64(band, &has);
        return has ? ta_file_format(file, "%" PRIu64, value) : NULL;
    }
    double value = GDALGetRasterNoDataValue(band, &has);
    /* In a wider type the band's cells are still floats. */
    if (type == GDT_Float32 && fabs(value) < 0x1.ffffffp127)
        value = (float)value;
    return has ? ta_file_text(file, ta_double_text(value).text) : NULL;
}

/* Returns how many items say when the band is. */
static int time_items(ta_plugin_file *file, const ta_array_facts *facts, GDALRasterBandH band, int index,
                      ta_band_item items[3])
{
    const char *valid = GDALGetMetadataItem(band, "GRIB_VALID_TIME", NULL);
    items[0].name = TA_TIME_VALUE_ITEM;
    items[1] = (ta_band_item){TA_TIME_UNITS_ITEM, .value = facts->time_units};
    items[2] = (ta_band_item){TA_TIME_CALENDAR_ITEM, .value = facts->calendar};
    if (valid && file->traits & TA_MESSAGES) {
        items[0].value = ta_file_format(file, "%lld", strtoll(valid, NULL, 10));
        items[1].value = "seconds since 1970-01-01 00:00:00";
        return 2;
    }
    if (!facts->times)
        return 0;
    const ta_axes *axes = &file->axes;
    const size_t step =
        facts->time < 0 ? 0 : (size_t)index / ta_bands_per_step(axes, facts->time) % axes->sizes[facts->time];
    items[0].value = ta_file_format(file, "%.17g", facts->times[step]);
    return facts->calendar ? 3 : 2;
}

static ta_status describe_bands(const ta_handle *handle, const ta_array_facts *facts, ta_plugin_raster *out,
                                ta_error *err)
{
    ta_plugin_file *file = handle->file;
    TA_TRY(choose_type(handle, out, err));
    if (is_signed_byte(ta_band_of(handle, 0)))
        ta_take_as_signed_bytes(&file->validity);
    TA_KEPT(out->bands = ta_file_alloc(file, (size_t)out->band_count, sizeof *out->bands), err);
    TA_KEPT(out->nodata = ta_file_alloc(file, (size_t)out->band_count, sizeof *out->nodata), err);
    for (int i = 0; i < out->band_count; i++) {
        GDALRasterBandH band = ta_band_of(handle, i);
        ta_band_item when[3] = {{0}};
        ta_copy_band_labels(file, band, when, time_items(file, facts, band, i, when), &out->bands[i]);
        out->nodata[i] = nodata_of(file, band);
        if (file->validity.sets_nodata && (file->by_array || (!out->nodata[i] && file->validity.blanks)))
            out->nodata[i] = ta_file_text(file, ta_double_text(file->validity.fill).text);
        if (file->by_array && handle->part_count == 1)
            out->bands[i].scaling = facts->scaling;
        if (!out->bands[i].name && file->traits & TA_HAS_ARRAYS && !out->has_variables)
            out->bands[i].name = ta_file_format(file, "Band%d", i + 1);
        if (!out->bands[i].name && out->band_count == 1 && out->info.variable)
            out->bands[i].name = CPLGetFilename(out->info.variable);
    }
    /* The classic driver has its own idea of the fill value. */
    if (file->validity.blanks && *out->nodata)
        file->validity.fill = CPLAtof(*out->nodata);
    out->last_is_alpha = GDALGetMaskFlags(ta_band_of(handle, 0)) & GMF_ALPHA;
    return TA_OK;
}

/* The place */

static const char *wkt_of(ta_plugin_file *file, OGRSpatialReferenceH crs)
{
    static const char *const options[] = {"FORMAT=WKT2_2019", NULL};
    char *text = NULL;
    const char *copy =
        crs && OSRExportToWktEx(crs, &text, options) == OGRERR_NONE ? ta_file_text(file, text) : NULL;
    CPLFree(text);
    return copy;
}

static void take_control_points(ta_plugin_file *file, GDALDatasetH dataset, ta_plugin_raster *out)
{
    const int count = GDALGetGCPCount(dataset);
    const GDAL_GCP *from = GDALGetGCPs(dataset);
    ta_control_point *points = count ? ta_file_alloc(file, (size_t)count, sizeof *points) : NULL;
    if (!points)
        return;
    for (int i = 0; i < count; i++)
        points[i] = (ta_control_point){from[i].dfGCPPixel, from[i].dfGCPLine, from[i].dfGCPX, from[i].dfGCPY,
                                       from[i].dfGCPZ};
    out->grid.control_points = points;
    out->grid.control_point_count = count;
    out->wkt = wkt_of(file, GDALGetGCPSpatialRef(dataset));
}

static ta_status describe_place(ta_plugin_file *file, GDALDatasetH dataset, const ta_array_facts *facts,
                                ta_plugin_raster *out, ta_error *err)
{
    ta_grid *grid = &out->grid;
    *grid = (ta_grid){sizeof *grid, GDALGetRasterXSize(dataset), GDALGetRasterYSize(dataset),
                      .pixel_is_point =
                          ta_same_word(GDALGetMetadataItem(dataset, "AREA_OR_POINT", NULL), "Point")};
    if (grid->cols > TA_MAX_SIDE || grid->rows > TA_MAX_SIDE)
        return TA_FAIL(err, TA_ERR_LIMIT, "it passes %d cells on a side", TA_MAX_SIDE);
    out->wkt = wkt_of(file, GDALGetSpatialRef(dataset));
    out->wkt = out->wkt ? out->wkt : facts->wkt;
    double t[6];
    bool has_transform = GDALGetGeoTransform(dataset, t) == CE_None && t[1] * t[5] != t[2] * t[4];
    const double *first = facts->first, *step = facts->step;
    if (!has_transform && file->by_array && step[0] != 0 && step[1] != 0) {
        memcpy(t, (double[]){first[0] - step[0] / 2, step[0], 0, first[1] - step[1] / 2, 0, step[1]},
               sizeof t);
        has_transform = true;
    }
    /* Some drivers give GDAL's default with no failure. */
    if (!has_transform || facts->is_uneven ||
        (t[0] == 0 && t[1] == 1 && t[2] == 0 && t[3] == 0 && t[4] == 0 && t[5] == 1 && !out->wkt &&
         !facts->has_coordinates)) {
        out->has_point_axes = facts->has_coordinates || GDALGetMetadata(dataset, "GEOLOCATION");
        take_control_points(file, dataset, out);
        return TA_OK;
    }
    if (!isfinite(t[0] + t[1] + t[2] + t[3] + t[4] + t[5]))
        return TA_FAIL(err, TA_ERR_FORMAT, "its georeferencing holds a number that is not finite");
    /* North up, as netCDF's classic driver gives it. */
    if (file->by_array && (file->axes.rises = t[5] > 0)) {
        t[3] += t[5] * grid->rows;
        t[5] = -t[5];
    }
    memcpy(grid->transform, t, sizeof t);
    out->is_in_degrees = facts->is_in_degrees && !facts->has_grid_mapping;
    return TA_OK;
}

/* Blocks */

static int whole_blocks(int own, size_t wanted, int side)
{
    return (int)TA_MIN_OF(TA_MAX_OF(wanted / (size_t)own, 1) * (size_t)own, (size_t)side);
}

/* Whole numbers of the file's own blocks, so that none is decoded twice. */
static void choose_blocks(ta_plugin_file *file, int cols, int rows, size_t cell_bytes, ta_plugin_level *level)
{
    const ta_axes *axes = &file->axes;
    const size_t depth = file->by_array && axes->deep >= 0 ? axes->chunks[axes->deep] : 1;
    const size_t row_bytes = cell_bytes * (size_t)level->cols,
                 all_bytes = ta_size_mul(row_bytes, (size_t)level->rows);
    const size_t own_bytes = ta_size_mul((size_t)cols * (size_t)rows, cell_bytes * depth);
    size_t side = USUAL_SIDE;
    while (side > 1 && side * side * cell_bytes * depth > LARGE_BLOCK_BYTES)
        side /= 2;
    size_t height = side;
    while (cols >= level->cols && height > 1 && height * row_bytes > STRIP_BYTES)
        height /= 2;
    /* Turned over, its blocks may straddle chunks. Taller ones share fewer. */
    if (axes->rises && level->rows % rows != 0)
        height = TA_MAX_OF(height, (size_t)rows * TA_MIN_OF(LARGE_BLOCK_BYTES / own_bytes, 8));
    level->block_cols = whole_blocks(cols, side, level->cols);
    level->block_rows = whole_blocks(rows, height, level->rows);
    if (file->traits & TA_MESSAGES && all_bytes <= LARGE_BLOCK_BYTES)
        level->block_rows = level->rows;

    const size_t cells = (size_t)level->block_cols * (size_t)level->block_rows;
    const size_t sample = (size_t)GDALGetDataTypeSizeBytes(file->type);
    /* GDAL's copy, and the codec's. JPEG 2000 decodes to 32 bits, and GRIB whole messages. */
    level->decoder_bytes = file->traits & TA_MESSAGES ? ta_size_mul(all_bytes, 3)
                           : STARTS_WITH(file->driver, "JP2")
                               ? cells * (2 * cell_bytes + 8 * cell_bytes / sample)
                               : ta_size_add(cells * cell_bytes, ta_size_mul(own_bytes, 2));
    if (depth > 1) {
        const size_t window = TA_MAX_OF(cells, (size_t)USUAL_SIDE * USUAL_SIDE);
        level->decoder_bytes += TA_MIN_OF(window * cell_bytes * depth, file->session->slabs.limit);
    }
}

static GDALRasterBandH band_at(const ta_handle *handle, int band, int level)
{
    return level ? GDALGetOverview(ta_band_of(handle, band), level - 1) : ta_band_of(handle, band);
}

/* NoData and alpha are not masks here: libtilealg applies those itself. */
static int count_masks(const ta_handle *handle, int band_count, int level)
{
    int shared = 0, own = 0;
    for (int i = 0; i < band_count && !handle->file->by_array; i++) {
        const int flags = GDALGetMaskFlags(band_at(handle, i, level));
        shared += flags == GMF_PER_DATASET;
        own += flags == 0;
    }
    return shared == band_count ? 1 : shared || own ? band_count : 0;
}

static bool has_level(const ta_handle *handle, int band_count, int level)
{
    GDALRasterBandH first = band_at(handle, 0, level);
    for (int i = 0; first && i < band_count; i++) {
        GDALRasterBandH band = band_at(handle, i, level);
        if (!band || GDALGetRasterBandXSize(band) != GDALGetRasterBandXSize(first) ||
            GDALGetRasterBandYSize(band) != GDALGetRasterBandYSize(first))
            return false;
    }
    return first != NULL;
}

static ta_status describe_levels(const ta_handle *handle, ta_plugin_raster *out, ta_error *err)
{
    ta_plugin_file *file = handle->file;
    GDALDatasetH dataset = handle->parts[0].dataset;
    const bool may_have_overviews =
        !file->by_array && (file->source.path || !GDALGetMetadataItem(dataset, "OVERVIEW_FILE", "OVERVIEWS"));
    const int most =
        may_have_overviews ? TA_MIN_OF(GDALGetOverviewCount(ta_band_of(handle, 0)) + 1, MOST_LEVELS) : 1;
    ta_plugin_level *levels = ta_file_alloc(file, (size_t)most, sizeof *levels);
    TA_KEPT(out->levels = levels, err);
    const size_t cell_bytes =
        (size_t)GDALGetDataTypeSizeBytes(file->type) * (size_t)(out->interleaved ? out->band_count : 1);
    for (int i = 0; i < most && has_level(handle, out->band_count, i); i++) {
        GDALRasterBandH band = band_at(handle, 0, i);
        ta_plugin_level *level = &levels[out->level_count++];
        *level = (ta_plugin_level){GDALGetRasterBandXSize(band), GDALGetRasterBandYSize(band),
                                   .mask_bands = count_masks(handle, out->band_count, i)};
        int cols, rows;
        GDALGetBlockSize(band, &cols, &rows);
        if (i == 0 && file->hints.block_cols > 0 && file->hints.block_rows > 0) {
            cols = file->hints.block_cols;
            rows = file->hints.block_rows;
        }
        if (cols < 1 || rows < 1)
            return ta_gdal_failure(err);
        choose_blocks(file, TA_MIN_OF(cols, level->cols), TA_MIN_OF(rows, level->rows), cell_bytes, level);
        if (ta_size_mul((size_t)level->block_cols * (size_t)level->block_rows, cell_bytes) > MOST_BLOCK_BYTES)
            return TA_FAIL(err, TA_ERR_LIMIT, "it claims blocks of %d x %d cells; the limit is %s",
                           level->block_cols, level->block_rows, ta_bytes_text(MOST_BLOCK_BYTES).text);
    }
    if (out->level_count == 0)
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "its bands differ in size");
    out->info.tiled = levels->block_cols < levels->cols;
    out->sequential = file->traits & TA_SEQUENTIAL && !out->info.tiled;
    file->one_handle = file->traits & (TA_SEQUENTIAL | TA_ONE_LOCK) ||
                       (file->traits & TA_MESSAGES && levels->block_rows < levels->rows);
    /* HDF5 keeps a cache of chunks, and GRIB its last message. */
    file->handle_bytes = (size_t)out->band_count * 4096 + (file->traits & TA_ONE_LOCK ? 16 << 20 : 1 << 20) +
                         (file->traits & (TA_MESSAGES | TA_HAS_ARRAYS) ? levels->decoder_bytes / 3 : 0);
    return TA_OK;
}

/* The whole */

/* The classic driver reads a row at a time, or turns each chunk over. As an array the same cells come at
 * once. */
static void read_series_by_array(ta_plugin_file *file, const ta_array_facts *facts,
                                 const ta_plugin_raster *out)
{
    if (!facts->series || facts->type != file->type || out->grid.transform[5] >= 0)
        return;
    file->by_array = true;
    file->axes.rises = facts->step[1] > 0;
    CSLDestroy(file->parts);
    file->parts = CSLAddString(NULL, facts->series);
}

static ta_status describe_datasets(const ta_handle *handle, const ta_array_facts *facts,
                                   ta_plugin_raster *out, ta_error *err)
{
    ta_plugin_file *file = handle->file;
    GDALDatasetH dataset = handle->parts[0].dataset;
    for (int i = 0; handle->part_count > 1 && i < handle->part_count; i++)
        if (GDALGetRasterCount(handle->parts[i].dataset) != 1)
            return TA_FAIL(err, TA_ERR_UNSUPPORTED,
                           "its variables are named as bands, but have further axes");
    if (!file->band_numbers)
        out->band_count = GDALGetRasterCount(dataset) * handle->part_count;
    if (out->band_count < 1 || out->band_count > TA_MAX_BANDS)
        return TA_FAIL(err, TA_ERR_LIMIT, "it has %d bands; a raster has from 1 to %d", out->band_count,
                       TA_MAX_BANDS);
    TA_TRY(describe_bands(handle, facts, out, err));
    TA_TRY(describe_place(file, dataset, facts, out, err));
    ta_copy_dataset_labels(file, dataset, out);

    const char *codec = ta_file_text(file, GDALGetMetadataItem(dataset, "COMPRESSION", "IMAGE_STRUCTURE"));
    out->info.format = STARTS_WITH(file->driver, "JP2") ? "JPEG 2000" : file->driver;
    out->info.codec = codec ? codec : "unknown";
    const bool by_cell = ta_same_word(GDALGetMetadataItem(dataset, "INTERLEAVE", "IMAGE_STRUCTURE"), "PIXEL");
    out->interleaved = out->band_count > 1 && !file->by_array && handle->part_count == 1 &&
                       (by_cell || file->traits & TA_SEQUENTIAL ||
                        (file->hints.share_bands && out->band_count <= MOST_INTERLEAVED));
    read_series_by_array(file, facts, out);
    TA_TRY(describe_levels(handle, out, err));
    TA_KEPT(!file->arena.failed, err);
    return TA_OK;
}

ta_status ta_describe_raster(const ta_handle *handle, const ta_array_facts *facts, ta_plugin_raster *out,
                             ta_error *err)
{
    ta_plugin_file *file = handle->file;
    if (!file->by_array)
        return describe_datasets(handle, facts, out, err);
    /* An array says what it is through a view of it as bands. */
    ta_handle views = {.file = file, .parts = CPLCalloc((size_t)handle->part_count, sizeof(ta_gdal_part))};
    ta_status status = TA_OK;
    for (; views.part_count < handle->part_count && status == TA_OK; views.part_count++) {
        GDALMDArrayH array = handle->parts[views.part_count].array;
        if (GDALMDArrayGetDimensionCount(array) != (size_t)file->axes.count ||
            !(views.parts[views.part_count].dataset =
                  GDALMDArrayAsClassicDataset(array, (size_t)file->axes.x, (size_t)file->axes.y)))
            status = ta_gdal_failure(err);
    }
    if (status == TA_OK)
        status = describe_datasets(&views, facts, out, err);
    for (int i = 0; i < views.part_count; i++)
        GDALClose(views.parts[i].dataset);
    CPLFree(views.parts);
    return status;
}

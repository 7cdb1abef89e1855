#include "support/oracle.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <gdal_utils.h>
#include <stdlib.h>
#include <string.h>

int start_gdal(void **state)
{
    (void)state;
    GDALAllRegister();
    CPLSetErrorHandler(CPLQuietErrorHandler);
    CPLSetConfigOption("GTIFF_REPORT_COMPD_CS", "YES");
    return 0;
}

int stop_gdal(void **state)
{
    (void)state;
    GDALDestroyDriverManager();
    return 0;
}

static void check_gdal(bool done, const char *what)
{
    if (!done)
        fail_msg("GDAL failed on %s: %s", what, CPLGetLastErrorMsg());
}

void gdal_set_crs(GDALDatasetH dataset, const char *definition)
{
    OGRSpatialReferenceH crs = OSRNewSpatialReference(NULL);
    OSRSetAxisMappingStrategy(crs, OAMS_TRADITIONAL_GIS_ORDER);
    check_gdal(OSRSetFromUserInput(crs, definition) == OGRERR_NONE &&
                   GDALSetSpatialRef(dataset, crs) == CE_None,
               definition);
    OSRRelease(crs);
}

GDALDatasetH gdal_create(const char *path, int cols, int rows, int bands, GDALDataType type,
                         const char *options)
{
    char **list = CSLTokenizeString(options);
    GDALDatasetH dataset = GDALCreate(GDALGetDriverByName("GTiff"), path, cols, rows, bands, type, list);
    check_gdal(dataset != NULL, options);
    const int bits = (int)strtol(CSLFetchNameValueDef(list, "NBITS", "64"), NULL, 10);
    CSLDestroy(list);
    GDALSetGeoTransform(dataset, (double[]){600000, 10, 0, 5700000, 0, -10});
    gdal_set_crs(dataset, "EPSG:32631");

    const size_t count = (size_t)cols * (size_t)rows * (size_t)bands;
    const size_t size = (size_t)GDALGetDataTypeSizeBytes(type);
    unsigned char *cells = malloc(count * size);
    uint64_t seed = count;
    for (size_t i = 0; i < count; i++) {
        const uint64_t noise = i / 23 % 3 == 0 ? i / 69 % 3 : random_bits(&seed) >> (64 - bits);
        const double real = i / 23 % 3 == 0 ? (double)noise : (double)(noise % 60001) / 7 - 4000;
        if (GDALDataTypeIsFloating(type))
            GDALCopyWords(&real, GDT_Float64, 0, cells + i * size, type, 0, 1);
        else
            memcpy(cells + i * size, &noise, size);
    }
    check_gdal(GDALDatasetRasterIO(dataset, GF_Write, 0, 0, cols, rows, cells, cols, rows, type, bands, NULL,
                                   0, 0, 0) == CE_None,
               options);
    free(cells);
    return dataset;
}

void gdal_make(const char *path, int cols, int rows, int bands, GDALDataType type, const char *options)
{
    GDALClose(gdal_create(path, cols, rows, bands, type, options));
}

GDALDatasetH gdal_open(const char *path)
{
    GDALDatasetH dataset = GDALOpen(path, GA_ReadOnly);
    check_gdal(dataset != NULL, path);
    return dataset;
}

void gdal_translate(const char *from, const char *to, const char *arguments)
{
    char **list = CSLTokenizeString(arguments);
    GDALTranslateOptions *options = GDALTranslateOptionsNew(list, NULL);
    GDALDatasetH source = gdal_open(from), result = GDALTranslate(to, source, options, NULL);
    check_gdal(result != NULL, arguments);
    GDALClose(result);
    GDALClose(source);
    GDALTranslateOptionsFree(options);
    CSLDestroy(list);
}

/* A band's stored values, with NaN where GDAL masks them. */
static exact *gdal_cells(GDALRasterBandH band)
{
    const int cols = GDALGetRasterBandXSize(band), rows = GDALGetRasterBandYSize(band);
    const size_t count = (size_t)cols * (size_t)rows;
    const GDALDataType type = GDALGetRasterDataType(band);
    const bool wide = type == GDT_Int64 || type == GDT_UInt64;
    const bool signed_bytes = type == GDT_Byte && GDALGetMetadataItem(band, "PIXELTYPE", "IMAGE_STRUCTURE");
    union {
        double f;
        int64_t i;
        uint64_t u;
    } *values = malloc(count * sizeof *values);
    unsigned char *mask = malloc(count);
    exact *cells = malloc(count * sizeof *cells);
    check_gdal(GDALRasterIO(band, GF_Read, 0, 0, cols, rows, values, cols, rows, wide ? type : GDT_Float64, 0,
                            0) == CE_None &&
                   GDALRasterIO(GDALGetMaskBand(band), GF_Read, 0, 0, cols, rows, mask, cols, rows, GDT_Byte,
                                0, 0) == CE_None,
               "reading");
    int has_marker;
    const double marker = signed_bytes ? GDALGetRasterNoDataValue(band, &has_marker) : 0;
    for (size_t i = 0; i < count; i++) {
        cells[i] = type == GDT_Int64    ? (exact)values[i].i
                   : type == GDT_UInt64 ? (exact)values[i].u
                                        : values[i].f;
        /* Before 3.7, GDAL has no signed bytes, and so cannot mask a negative one. */
        if (signed_bytes && cells[i] > INT8_MAX)
            cells[i] -= 256;
        if (!mask[i] || (signed_bytes && has_marker && cells[i] == marker))
            cells[i] = NAN;
    }
    free(values);
    free(mask);
    return cells;
}

void assert_band_is(const ta_tile *raster, int band, GDALRasterBandH wanted)
{
    assert_int_equal(ta_tile_cols(raster), GDALGetRasterBandXSize(wanted));
    assert_int_equal(ta_tile_rows(raster), GDALGetRasterBandYSize(wanted));
    const ta_cell_type type = ta_tile_band(raster, band)->type;
    const int cols = ta_tile_cols(raster), rows = ta_tile_rows(raster);
    exact *cells = gdal_cells(wanted), *theirs = cells;
    for (int row = 0; row < rows; row++)
        for (int col = 0; col < cols; col++, theirs++) {
            const exact stored = stored_at(raster, band, col, row),
                        ours = is_nodata(type, stored) ? NAN : stored;
            if (ours != *theirs && !(isnan(ours) && isnan(*theirs)))
                fail_msg("%s, band %d, column %d, row %d: we have %.21Lg, and GDAL %.21Lg",
                         GDALGetDescription(GDALGetBandDataset(wanted)), band, col, row, ours, *theirs);
        }
    free(cells);
}

static void assert_near(double got, double wanted)
{
    if (!(fabs(got - wanted) <= 1e-14 * fabs(wanted)))
        fail_msg("wanted %.17g, got %.17g", wanted, got);
}

static void assert_grid_is(const ta_grid *grid, GDALDatasetH wanted)
{
    double transform[6];
    const bool placed = GDALGetGeoTransform(wanted, transform) == CE_None;
    assert_int_equal(ta_grid_has_transform(grid), placed);
    for (int i = 0; placed && i < 6; i++)
        assert_near(grid->transform[i], transform[i]);
    assert_int_equal(grid->control_point_count, placed ? 0 : GDALGetGCPCount(wanted));
    for (int i = 0; i < grid->control_point_count; i++) {
        const GDAL_GCP *theirs = &GDALGetGCPs(wanted)[i];
        assert_near(grid->control_points[i].col, theirs->dfGCPPixel);
        assert_near(grid->control_points[i].row, theirs->dfGCPLine);
        assert_near(grid->control_points[i].x, theirs->dfGCPX);
        assert_near(grid->control_points[i].y, theirs->dfGCPY);
        assert_near(grid->control_points[i].z, theirs->dfGCPZ);
    }
}

void assert_layer_is(ta_layer *layer, GDALDatasetH wanted)
{
    ta_tile *raster = stitch(layer);
    assert_int_equal(ta_tile_band_count(raster), GDALGetRasterCount(wanted));
    for (int band = 0; band < ta_tile_band_count(raster); band++) {
        GDALRasterBandH theirs = GDALGetRasterBand(wanted, band + 1);
        assert_band_is(raster, band, theirs);
        assert_near(ta_tile_band(raster, band)->scaling.scale, GDALGetRasterScale(theirs, NULL));
        assert_near(ta_tile_band(raster, band)->scaling.offset, GDALGetRasterOffset(theirs, NULL));
    }
    assert_grid_is(ta_layer_grid(layer), wanted);
    ta_tile_release(raster);
}

static void compare(const char *ours, const char *theirs)
{
    ta_flow *flow = new_flow(3, 0);
    ta_layer *layer = ta_geotiff_read(flow, ours, NULL);
    assert_ok(ta_flow_check(flow, &err));
    GDALDatasetH dataset = gdal_open(theirs);
    assert_layer_is(layer, dataset);
    GDALClose(dataset);
    ta_flow_free(flow);
}

void assert_reads_as_gdal(const char *path)
{
    compare(path, path);
}

static OGRSpatialReferenceH crs_of(GDALDatasetH dataset)
{
    return GDALGetSpatialRef(dataset) ? GDALGetSpatialRef(dataset) : GDALGetGCPSpatialRef(dataset);
}

void assert_same_place(GDALDatasetH got, GDALDatasetH wanted)
{
    double ours[6], theirs[6];
    const bool placed = GDALGetGeoTransform(wanted, theirs) == CE_None;
    assert_int_equal(GDALGetGeoTransform(got, ours) == CE_None, placed);
    for (int i = 0; placed && i < 6; i++)
        assert_near(ours[i], theirs[i]);
    assert_int_equal(GDALGetGCPCount(got), GDALGetGCPCount(wanted));
    assert_int_equal(!crs_of(got), !crs_of(wanted));
    const char *const lenient[] = {"IGNORE_DATA_AXIS_TO_SRS_AXIS_MAPPING=YES",
                                   "CRITERION=EQUIVALENT_EXCEPT_AXIS_ORDER_GEOGCRS", NULL};
    if (crs_of(wanted) && !OSRIsSameEx(crs_of(got), crs_of(wanted), lenient))
        fail_msg("%s has\n%s\nand the copy\n%s", GDALGetDescription(wanted), GDALGetProjectionRef(wanted),
                 GDALGetProjectionRef(got));
}

void assert_copies_faithfully(const char *path)
{
    ta_flow *flow = new_flow(3, 0);
    ta_geotiff_write(ta_geotiff_read(flow, path, NULL), "copy.tif", NULL);
    assert_run_fails(flow, TA_OK, "");
    compare(path, "copy.tif");
    GDALDatasetH original = gdal_open(path), copy = gdal_open("copy.tif");
    assert_same_place(copy, original);
    GDALClose(original);
    GDALClose(copy);
}

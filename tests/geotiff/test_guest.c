/* Living in someone else's process. With an argument, the process takes the locale of that name. */
#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tiffio.h>
#include <unistd.h>

#include "support/oracle.h"

static const char *const first_path = "sc\xc3\xa8ne d'\xc3\xa9t\xc3\xa9 100%s.tif";
static const char projection[] = "+proj=laea +lat_0=45.5 +lon_0=12.25 +datum=WGS84";

/* Writes fractions into every tag that holds any, reads them back, and says what went wrong. */
static const char *round_trip(const char *path, ta_flow *flow, ta_error *err)
{
    ta_grid grid = {sizeof grid, 600, 2, .transform = {0.5, 0.25, 0, 7.5, 0, -0.25}};
    ta_band_info band = {sizeof band, .scaling = {0.125, -0.1}};
    if (ta_crs_parse(flow, projection, &grid.crs, err) ||
        ta_cell_type_with_marker(TA_FLOAT32, -99.5, &band.type, err))
        return err->message;
    static const float cells[2][600] = {{1.5F, -99.5F}};
    ta_tile *given, *got = NULL;
    if (ta_tile_wrap(600, 2, &(ta_band_memory){band.type, cells, .scaling = band.scaling}, 1, NULL, &given,
                     err))
        return err->message;
    ta_geotiff_write(ta_layer_from_tile(flow, given, &grid), path,
                     TA_OPTIONS(ta_geotiff_write_options, .codec = TA_CODEC_LZW, .cog = true));
    ta_tile_release(given);
    if (ta_flow_run(flow, err))
        return err->message;
    ta_layer *layer = ta_geotiff_read(flow, path, NULL);
    ta_layer_stitch(layer, &got);
    double values[2][600];
    const bool failed = ta_flow_run(flow, err) || ta_tile_read(got, 0, values[0], err);
    ta_tile_release(got);
    if (failed)
        return err->message;
    if (!ta_grid_equal(ta_layer_grid(layer), &grid))
        return "another grid";
    return values[0][0] == 1.5 * 0.125 - 0.1 && isnan(values[0][1]) ? "" : "other cells";
}

typedef struct {
    char path[64];
    ta_error err;
    const char *fault;
} guest;

static void *visit(void *user)
{
    guest *guest = user;
    ta_flow *flow;
    guest->fault = ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 2), &flow, &guest->err)
                       ? guest->err.message
                       : round_trip(guest->path, flow, &guest->err);
    ta_flow_free(flow);
    return NULL;
}

static void visit_from_many_threads(void)
{
    enum { GUESTS = 6 };
    guest guests[GUESTS];
    pthread_t threads[GUESTS];
    for (int i = 0; i < GUESTS; i++) {
        (void)snprintf(guests[i].path, sizeof guests[i].path, "%s%.*s", first_path, i, "......");
        assert_int_equal(pthread_create(&threads[i], NULL, visit, &guests[i]), 0);
    }
    for (int i = 0; i < GUESTS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < GUESTS; i++)
        assert_string_equal(guests[i].fault, "");
}

/* As scripts write them: with the keys and the place in other types than the standard's. */
static void make_sloppy_file(void)
{
    static const TIFFFieldInfo fields[] = {
        {33550, -1, -1, TIFF_FLOAT, FIELD_CUSTOM, 1, 1, (char *)"scale"},
        {33922, -1, -1, TIFF_SLONG, FIELD_CUSTOM, 1, 1, (char *)"tiepoint"},
        {34735, -1, -1, TIFF_LONG, FIELD_CUSTOM, 1, 1, (char *)"keys"}};
    TIFF *tiff = TIFFOpen("sloppy.tif", "w");
    TIFFMergeFieldInfo(tiff, fields, COUNT_OF(fields));
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, 2);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, 3);
    TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, 2);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 8);
    TIFFSetField(tiff, 33550, 3, (float[]){0.5F, 0.25F, 0});
    TIFFSetField(tiff, 33922, 6, (int32_t[]){0, 0, 0, -4, 51, 0});
    TIFFSetField(tiff, 34735, 12, (uint32_t[]){1, 1, 0, 2, 1024, 0, 1, 2, 2048, 0, 1, 4326});
    TIFFWriteRawStrip(tiff, 0, "abcd", 4);
    TIFFWriteRawStrip(tiff, 1, "ef", 2);
    TIFFClose(tiff);
}

static atomic_int host_messages;

static void count_message(const char *module, const char *format, va_list args)
{
    (void)module, (void)format, (void)args;
    host_messages++;
}

/* GDAL registers the GeoTIFF tags with libtiff for the whole process, which changes how they are passed. */
static void before_gdal_and_after(void)
{
    make_sloppy_file();
    TIFFSetErrorHandler(count_message);
    TIFFSetWarningHandler(count_message);
    visit_from_many_threads();
    save_file("bad.tif", "II*\0\10\0\0\0\1\0", 10);
    assert_fails(try_reading("bad.tif", NULL, &err), TA_ERR_FORMAT, "truncated");
    assert_int_equal(host_messages, 0);
    assert_ptr_equal(TIFFSetErrorHandler(NULL), count_message);
    assert_ptr_equal(TIFFSetWarningHandler(NULL), count_message);
    assert_null(TIFFSetTagExtender(NULL));
    assert_int_equal(link(first_path, "before.tif"), 0);
    ta_flow *flow = new_flow(2, 0);
    ta_layer *opened_before = ta_geotiff_read(flow, "before.tif", NULL);
    ta_layer *sloppy = ta_geotiff_read(flow, "sloppy.tif", NULL);
    assert_ok(ta_flow_check(flow, &err));
    assert_string_equal(ta_crs_name(ta_layer_grid(sloppy)->crs), "EPSG:4326");

    start_gdal(NULL);
    GDALDatasetH dataset = gdal_open("sloppy.tif");
    assert_layer_is(sloppy, dataset);
    GDALClose(dataset);
    dataset = gdal_open("before.tif");
    assert_true(GDALGetRasterNoDataValue(GDALGetRasterBand(dataset, 1), NULL) == -99.5);
    assert_layer_is(opened_before, dataset);
    GDALClose(dataset);
    visit_from_many_threads();
    assert_same_bytes(first_path, "before.tif");

    /* Keys with fractions go through libgeotiff, and sidecars through our own parsers. */
    dataset = gdal_create("in.tif", 2, 2, 1, GDT_Byte, "");
    gdal_set_crs(dataset, projection);
    GDALClose(dataset);
    save_text("in.tif.aux.xml", "<PAMDataset><GeoTransform>0.5,1.5,0,2.5,0,-1.5</GeoTransform></PAMDataset>");
    const ta_grid *grid = ta_layer_grid(ta_geotiff_read(flow, "in.tif", NULL));
    assert_true(grid->transform[1] == 1.5 && ta_crs_equal(grid->crs, ta_layer_grid(opened_before)->crs));
    ta_flow_free(flow);
    stop_gdal(NULL);
    visit_from_many_threads();
}

int main(int argc, char **argv)
{
    if (argc > 1 && (!setlocale(LC_ALL, argv[1]) || localeconv()->decimal_point[0] != ','))
        return EXIT_FAILURE;
    const struct CMUnitTest tests[] = {file_test(before_gdal_and_after)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

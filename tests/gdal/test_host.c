/* The plug-in in a program that uses GDAL itself, and on several threads. */
#include <stdlib.h>

#include <cpl_conv.h>
#include <tilealg/raster.h>

#include "support/oracle.h"
#include "support/threads.h"

#define LOSSLESS "-of JP2OpenJPEG -co REVERSIBLE=YES -co QUALITY=100"

static ta_flow *plugin_flow(void)
{
    ta_flow *flow;
    assert_ok(ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 3, .plugin = true), &flow, &err));
    return flow;
}

static void it_is_off_unless_allowed(void)
{
    if (!GDALGetDriverByName("JP2OpenJPEG"))
        skip();
    gdal_make("in.tif", 16, 16, 1, GDT_Byte, "");
    gdal_translate("in.tif", "in.jp2", LOSSLESS);
    ta_flow *flow = new_flow(1, 0);
    assert_null(ta_raster_open(flow, "in.jp2", NULL));
    assert_run_fails(flow, TA_ERR_FORMAT, "JPEG 2000 file; that takes the GDAL plug-in: set `plugin`");

    save_text("in.vrt",
              "<VRTDataset rasterXSize='1' rasterYSize='1'><VRTRasterBand><SimpleSource><SourceFilename>"
              "/vsicurl/http://</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>");
    assert_null(ta_raster_open(flow = plugin_flow(), "in.vrt", NULL));
    assert_run_fails(flow, TA_ERR_UNSUPPORTED, "may not use the network");
    assert_null(
        ta_raster_open(flow = plugin_flow(), "in.jp2", TA_OPTIONS(ta_raster_options, .variable = "rain")));
    assert_run_fails(flow, TA_ERR_ARGUMENT, "has no variables");
}

static void each_block_is_decoded_once_from_a_file_or_memory(void)
{
    static const struct {
        const char *name, *driver, *arguments;
        int blocks;
    } cases[] = {{"in.jp2", "JP2OpenJPEG", LOSSLESS, 2},
                 {"in.nc", "netCDF", "-of netCDF -co FORMAT=NC4", 3},
                 {"in.png", "PNG", "-of PNG", 3}};
    gdal_make("in.tif", 1100, 600, 1, GDT_UInt16, "");
    for (int i = 0; i < 2 * COUNT_OF(cases); i++) {
        if (!GDALGetDriverByName(cases[i / 2].driver))
            continue;
        gdal_translate("in.tif", cases[i / 2].name, cases[i / 2].arguments);
        const contents file = load_file(cases[i / 2].name);
        GDALDatasetH wanted = gdal_open(cases[i / 2].name);
        ta_flow *flow = plugin_flow();
        ta_tile *cells = stitch(ta_raster_open(
            flow, cases[i / 2].name,
            TA_OPTIONS(ta_raster_options, .length = file.size, .bytes = i % 2 ? file.bytes : NULL)));
        assert_band_is(cells, 0, GDALGetRasterBand(wanted, 1));
        assert_int_equal(decoded_blocks(flow), cases[i / 2].blocks);
        ta_tile_release(cells);
        ta_flow_free(flow);
        GDALClose(wanted);
        free(file.bytes);
    }
}

static atomic_int messages;

static void CPL_STDCALL count_message(CPLErr level, CPLErrorNum number, const char *text)
{
    (void)level, (void)number, (void)text;
    messages++;
}

static void the_hosts_settings_stay(void)
{
    gdal_make("in.tif", 600, 600, 3, GDT_Byte, "");
    gdal_translate("in.tif", "in.vrt", "-of VRT");
    save_text("bad.vrt", "<VRTDataset><");
    CPLSetConfigOption("GDAL_NUM_THREADS", "5");
    const GIntBig cache = GDALGetCacheMax64(), used = GDALGetCacheUsed64();
    const int drivers = GDALGetDriverCount();
    const CPLErrorHandler handler = CPLSetErrorHandler(count_message);
    ta_flow *flow = plugin_flow();
    ta_tile_release(stitch(ta_raster_open(flow, "in.vrt", NULL)));
    assert_null(ta_raster_open(flow, "bad.vrt", NULL));
    assert_run_fails(flow, TA_ERR_FORMAT, "bad.vrt");
    assert_true(CPLSetErrorHandler(handler) == count_message && messages == 0);
    assert_true(GDALGetCacheMax64() == cache && GDALGetCacheUsed64() == used &&
                GDALGetDriverCount() == drivers);
    assert_string_equal(CPLGetConfigOption("GDAL_NUM_THREADS", ""), "5");
    assert_null(CPLGetConfigOption("GRIB_NORMALIZE_UNITS", NULL));
    CPLSetConfigOption("GDAL_NUM_THREADS", NULL);
}

static void a_source_that_changes_fails_the_run(void)
{
    gdal_make("in.tif", 16, 16, 1, GDT_Byte, "");
    gdal_translate("in.tif", "in.vrt", "-of VRT");
    ta_flow *flow = plugin_flow();
    ta_tile *cells;
    ta_layer_stitch(ta_raster_open(flow, "in.vrt", NULL), &cells);
    gdal_make("in.tif", 16, 16, 2, GDT_Byte, "");
    assert_run_fails(flow, TA_ERR_IO, "in.tif");
    ta_tile_release(cells);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        file_test(it_is_off_unless_allowed),
        file_test(each_block_is_decoded_once_from_a_file_or_memory),
        file_test(the_hosts_settings_stay),
        file_test(a_source_that_changes_fails_the_run),
    };
    return cmocka_run_group_tests(tests, start_gdal, stop_gdal);
}

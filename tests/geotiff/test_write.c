/* What we write, as GDAL sees it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <tilealg/calc.h>

#include "support/oracle.h"

static void assert_gdal_sees(const ta_tile *raster, const char *path)
{
    GDALDatasetH dataset = gdal_open(path);
    assert_int_equal(GDALGetRasterCount(dataset), ta_tile_band_count(raster));
    for (int band = 0; band < ta_tile_band_count(raster); band++)
        assert_band_is(raster, band, GDALGetRasterBand(dataset, band + 1));
    GDALClose(dataset);
}

static off_t size_of(const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return status.st_size;
}

static void every_type_with_every_codec(void)
{
    static const struct {
        ta_codec codec;
        int level;
    } codecs[] = {{TA_CODEC_DEFLATE, 0},
                  {TA_CODEC_DEFLATE, 6},
                  {TA_CODEC_ZSTD, 0},
                  {TA_CODEC_LZW, 0},
                  {TA_CODEC_NONE, 0}};
    for (int i = 0; every_type[i]; i++) {
        ta_tile *raster = random_tile((uint64_t)i, i % 3 ? 99 : 515, 3, every_type[i], false);
        for (int j = 0; j < COUNT_OF(codecs); j++) {
            write_raster(raster, NULL, "out.tif",
                         TA_OPTIONS(ta_geotiff_write_options, .codec = codecs[j].codec,
                                    .level = codecs[j].level, .bigtiff = (i + j) % 2));
            assert_gdal_sees(raster, "out.tif");
            assert_reads_as_gdal("out.tif");
        }
        ta_tile_release(raster);
    }
}

static void several_bands_on_each_cpu_path(void)
{
    static const char *const bands[] = {"float32",           "float64 float64",
                                        "uint8 uint8 uint8", "int16 uint8 float32",
                                        "uint8ud3 uint8ud5", "int32 int32 int32 int32 int32"};
    for (int i = 0; i < COUNT_OF(bands); i++) {
        ta_tile *raster = random_tile(1, 9, 520, bands[i], false);
        write_raster(raster, NULL, "out.tif", NULL);
        assert_gdal_sees(raster, "out.tif");
        ta_tile_release(raster);
    }
}

static void several_bands(void)
{
    on_each_cpu_path(several_bands_on_each_cpu_path);
}

static void labels_and_palettes_survive(void)
{
    static const char awkward[] = " <a> & \"b\" &amp; r\xc3\xa9\n";
    ta_flow *flow = new_flow(1, 0);
    const ta_band_info info = {sizeof info,
                               ta_cell_type_raw(TA_UINT8),
                               {0.1, -3},
                               awkward,
                               "m/s",
                               .palette_size = 2,
                               .palette = (ta_color[]){{1, 2, 3, 255}, {250, 0, 128, 255}}};
    ta_geotiff_write(ta_layer_with_band(pattern_layer(flow, 4, 4), 0, &info), "out.tif",
                     TA_OPTIONS(ta_geotiff_write_options, .metadata_count = 1,
                                .metadata = &(ta_metadata_item){"a<b", awkward}));
    assert_ok(ta_flow_run(flow, &err));

    GDALDatasetH dataset = gdal_open("out.tif");
    GDALRasterBandH band = GDALGetRasterBand(dataset, 1);
    assert_string_equal(GDALGetMetadataItem(dataset, "a<b", NULL), awkward);
    assert_string_equal(GDALGetDescription(band), awkward);
    assert_string_equal(GDALGetRasterUnitType(band), "m/s");
    assert_true(GDALGetRasterScale(band, NULL) == 0.1 && GDALGetRasterOffset(band, NULL) == -3);
    assert_memory_equal(GDALGetColorEntry(GDALGetRasterColorTable(band), 1),
                        (&(GDALColorEntry){250, 0, 128, 255}), sizeof(GDALColorEntry));
    GDALClose(dataset);

    const ta_band_info *read = ta_layer_band(ta_geotiff_read(flow, "out.tif", NULL), 0);
    assert_string_equal(read->name, awkward);
    assert_memory_equal(read->palette, info.palette, 2 * sizeof(ta_color));
    ta_flow_free(flow);
}

static void the_bytes_dont_depend_on_the_threads(void)
{
    ta_tile *raster = random_tile(1, 1100, 1030, "int16", false);
    for (int cog = false; cog <= true; cog++)
        for (ta_codec codec = TA_CODEC_DEFLATE; codec <= TA_CODEC_ZSTD; codec++) {
            for (int threads = 1; threads <= 8; threads += 7) {
                ta_flow *flow = new_flow(threads, 0);
                ta_geotiff_write(ta_layer_from_tile(flow, raster, NULL),
                                 threads == 1 ? "one.tif" : "many.tif",
                                 TA_OPTIONS(ta_geotiff_write_options, .codec = codec, .cog = cog));
                assert_run_fails(flow, TA_OK, "");
            }
            assert_same_bytes("one.tif", "many.tif");
        }
    assert_gdal_sees(raster, "many.tif");
    ta_tile_release(raster);
}

static void bigtiff_comes_unasked_and_nodata_is_cheap(void)
{
    for (int side = 30000; side <= 40000; side += 10000) {
        ta_flow *flow = new_flow(2, 0);
        ta_geotiff_write(nearly_empty_layer(flow, side, side), "out.tif",
                         TA_OPTIONS(ta_geotiff_write_options, .sparse = true));
        assert_ok(ta_flow_run(flow, &err));
        ta_geotiff_info info = {.size = sizeof info};
        assert_ok(ta_geotiff_get_info(ta_geotiff_read(flow, "out.tif", NULL), &info, &err));
        assert_int_equal(info.bigtiff, side == 40000);
        assert_in_range(size_of("out.tif"), 1, 120000);
        ta_flow_free(flow);

        GDALDatasetH dataset = gdal_open("out.tif");
        float cells[2];
        for (int i = 0; i < 2; i++)
            assert_int_equal(GDALRasterIO(GDALGetRasterBand(dataset, 1), GF_Read, i ? side - 1 : LONE_CELL,
                                          LONE_CELL, 1, 1, cells + i, 1, 1, GDT_Float32, 0, 0),
                             CE_None);
        assert_true(cells[0] == 7 && isnan(cells[1]));
        GDALClose(dataset);
    }
    ta_tile *blank;
    assert_ok(ta_tile_new(600, 600, 1, ta_cell_type_of(TA_INT16), &blank, &err));
    write_raster(blank, NULL, "out.tif",
                 TA_OPTIONS(ta_geotiff_write_options, .sparse = true, .codec = TA_CODEC_NONE));
    assert_in_range(size_of("out.tif"), 1, 400);
    assert_gdal_sees(blank, "out.tif");
    check_and_release(read_raster("out.tif", NULL), blank);
}

static exact halved_cell(const ta_tile *full, int band, int col, int row, ta_overview_method method)
{
    const ta_cell_type type = ta_tile_band(full, band)->type;
    exact valid[4], sum = 0, commonest = NAN;
    int count = 0;
    for (int i = 0; i < (method == TA_OVERVIEW_NEAREST ? 1 : 4); i++)
        if (2 * col + i % 2 < ta_tile_cols(full) && 2 * row + i / 2 < ta_tile_rows(full)) {
            valid[count] = stored_at(full, band, 2 * col + i % 2, 2 * row + i / 2);
            if (!is_nodata(type, valid[count]))
                sum += valid[count++];
        }
    for (int i = 0, most = 0; i < count; i++) {
        int same = 0;
        for (int j = 0; j < count; j++)
            same += valid[j] == valid[i];
        commonest = same > most ? valid[i] : commonest;
        most = same > most ? same : most;
    }
    return method == TA_OVERVIEW_AVERAGE && count ? roundl(sum / count) : commonest;
}

static void overviews_follow_their_method(void)
{
    for (ta_overview_method method = TA_OVERVIEW_AUTO; method <= TA_OVERVIEW_NEAREST; method++) {
        ta_flow *flow = new_flow(3, 0);
        ta_tile *full =
            random_tile(method, method % 2 ? 1027 : 21, method % 2 ? 21 : 1027,
                        method == TA_OVERVIEW_AUTO ? "int16 int16 int16 int16 int16" : "int16 int16", false);
        const ta_band_info classes = {sizeof classes, ta_cell_type_of(TA_INT16), .quality = true};
        ta_geotiff_write(ta_layer_with_band(ta_layer_from_tile(flow, full, NULL), 1, &classes), "out.tif",
                         TA_OPTIONS(ta_geotiff_write_options, .cog = true, .overview_method = method));
        assert_run_fails(flow, TA_OK, "");
        GDALDatasetH dataset = gdal_open("out.tif");
        assert_int_equal(GDALGetOverviewCount(GDALGetRasterBand(dataset, 1)), 2);
        for (int level = 1; level <= 2; level++) {
            ta_tile *half = read_raster("out.tif", TA_OPTIONS(ta_geotiff_read_options, .overview = level));
            for (int band = 0; band < ta_tile_band_count(half); band++) {
                assert_band_is(half, band, GDALGetOverview(GDALGetRasterBand(dataset, band + 1), level - 1));
                const ta_overview_method used = method      ? method
                                                : band == 1 ? TA_OVERVIEW_MODE
                                                            : TA_OVERVIEW_AVERAGE;
                for (int row = 0; row < ta_tile_rows(half); row++)
                    for (int col = 0; col < ta_tile_cols(half); col++) {
                        const exact wanted = halved_cell(full, band, col, row, used);
                        assert_int_equal((int)stored_at(half, band, col, row),
                                         isnan(wanted) ? INT16_MIN : (int)wanted);
                    }
            }
            ta_tile_release(full);
            full = half;
        }
        ta_tile_release(full);
        GDALClose(dataset);
    }
}

/* How the work is shared between the workers and the sink follows the tile size. */
static void overviews_dont_depend_on_who_makes_them(void)
{
    static const int tile_sizes[] = {1536, 512, 1024, 2048}; /* with the first, the sink makes them all */
    for (int wide = false; wide <= true; wide++) {
        ta_tile *raster = random_tile(1, wide ? 8195 : 515, wide ? 515 : 8195, "int16", false);
        for (int i = 0; i < COUNT_OF(tile_sizes); i++) {
            ta_flow *flow = new_flow(1 + i, 0);
            const ta_key_bounds kept = {{wide ? 5 : 0, wide ? 0 : 5}, {99, 99}};
            ta_layer *with_gap = ta_layer_filter_keys(ta_layer_from_tile(flow, raster, NULL), kept);
            ta_geotiff_write(ta_layer_with_tile_size(with_gap, tile_sizes[i]), i ? "other.tif" : "sink.tif",
                             TA_OPTIONS(ta_geotiff_write_options, .cog = true));
            assert_run_fails(flow, TA_OK, "");
            if (i > 0)
                assert_same_bytes("sink.tif", "other.tif");
        }
        ta_tile_release(raster);
    }
}

static void steps_say_what_their_bands_are(void)
{
    ta_flow *flow = new_flow(1, 0);
    const ta_cell_type bytes = ta_cell_type_of(TA_UINT8), floats = ta_cell_type_of(TA_FLOAT32);
    ta_layer *layer = pattern_layer(flow, 4, 4);
    const char *names[] = {"A"};
    ta_layer *mask = ta_layer_formula("A > 3", names, &layer, 1, bytes);
    assert_int_equal(ta_layer_band(mask, 0)->meaning, TA_MEANS_CLASSES);
    assert_int_equal(ta_layer_band(ta_layer_convert(mask, floats, NULL), 0)->meaning, TA_MEANS_CLASSES);
    assert_int_equal(ta_layer_band(ta_layer_formula("A / 3", names, &mask, 1, floats), 0)->meaning,
                     TA_MEANS_AMOUNTS);
    assert_int_equal(ta_layer_band(ta_layer_focal(layer, TA_FOCAL_MODE, NULL, floats, NULL), 0)->meaning,
                     TA_MEANS_CLASSES);
    assert_int_equal(ta_layer_band(ta_layer_focal(mask, TA_FOCAL_MEAN, NULL, floats, NULL), 0)->meaning,
                     TA_MEANS_AMOUNTS);
    ta_layer_with_band(mask, 0, TA_OPTIONS(ta_band_info, .type = bytes, .meaning = (ta_band_meaning)3));
    assert_run_fails(flow, TA_ERR_ARGUMENT, "no meaning 3");
}

static void gdal_validates_our_cogs(void)
{
    /* NOLINTBEGIN(cert-env33-c): the validator is a Python module. */
    if (system("/usr/bin/python3 -c 'import osgeo_utils'") != 0)
        skip();
    static const char *const bands[] = {"float32", "uint8 uint8 uint8", "int8 int8 int8 int8 int8",
                                        "uint16raw"};
    char path[16];
    for (int i = 0; i < COUNT_OF(bands); i++) {
        ta_tile *raster = random_tile(1, i == 3 ? 30 : 1100, i == 3 ? 30 : 520, bands[i], false);
        (void)snprintf(path, sizeof path, "%d.tif", i);
        write_raster(
            raster, NULL, path,
            TA_OPTIONS(ta_geotiff_write_options, .cog = true, .codec = (ta_codec)i, .bigtiff = i % 2));
        assert_gdal_sees(raster, path);
        ta_tile_release(raster);
    }
    ta_flow *flow = new_flow(2, 0);
    ta_geotiff_write(nearly_empty_layer(flow, 9000, 5000), "sparse.tif",
                     TA_OPTIONS(ta_geotiff_write_options, .cog = true));
    ta_geotiff_write(nearly_empty_layer(flow, 900, 900), "empty.tif",
                     TA_OPTIONS(ta_geotiff_write_options, .cog = true));
    assert_run_fails(flow, TA_OK, "");
    assert_int_equal(system("/usr/bin/python3 -c 'import sys\n"
                            "from osgeo_utils.samples.validate_cloud_optimized_geotiff import validate\n"
                            "for path in sys.argv[1:]:\n"
                            "    warnings, errors, _ = validate(path, full_check=True)\n"
                            "    assert not warnings + errors, (path, warnings, errors)' *.tif"),
                     0);
    /* NOLINTEND(cert-env33-c) */
}

static void replacing_a_file_removes_its_sidecars(void)
{
    ta_tile *raster = TILE_ROW("uint8", 1, 2);
    static const char *const old[] = {"out.tif",     "out.tif.aux.xml", "out.tif.msk",
                                      "out.tif.ovr", "out.tfw",         "out.txt"};
    for (int i = 0; i < COUNT_OF(old); i++)
        save_text(old[i], "old");
    assert_int_equal(chmod("out.tif", 0640) || symlink("out.tif", "link.tif"), 0);
    write_raster(raster, NULL, "link.tif", NULL);
    assert_directory("link.tif out.tif out.txt");
    struct stat status;
    assert_true(lstat("link.tif", &status) == 0 && S_ISLNK(status.st_mode));
    assert_true(stat("out.tif", &status) == 0 && (status.st_mode & 0777) == 0640);

    ta_flow *flow = new_flow(2, 0);
    ta_geotiff_write(ta_geotiff_read(flow, "out.tif", NULL), "out.tif",
                     TA_OPTIONS(ta_geotiff_write_options, .cog = true));
    assert_run_fails(flow, TA_OK, "");
    check_and_release(read_raster("out.tif", NULL), raster);
}

static void assert_refused(const char *path, const ta_geotiff_write_options *options, ta_status status,
                           const char *words)
{
    ta_flow *flow = new_flow(1, 0);
    ta_geotiff_write(pattern_layer(flow, 1, 1), path, options);
    assert_fails(ta_flow_check(flow, &err), status, words);
    ta_flow_free(flow);
}

static void wrong_requests_are_refused_before_the_run(void)
{
    save_text("kept.tif", "old");
    assert_refused("kept.tif", TA_OPTIONS(ta_geotiff_write_options, .keep_existing = true), TA_ERR_IO,
                   "kept.tif: it already exists");
    assert_refused("no/out.tif", NULL, TA_ERR_IO, "No such file");
    assert_refused(".", NULL, TA_ERR_IO, "a directory");
    assert_refused("out.tif", TA_OPTIONS(ta_geotiff_write_options, .level = 13), TA_ERR_ARGUMENT,
                   "1 to 12, not 13");
    assert_refused(
        "out.tif",
        TA_OPTIONS(ta_geotiff_write_options, .metadata_count = 1, .metadata = &(ta_metadata_item){"a=b", ""}),
        TA_ERR_ARGUMENT, "a=b");
    assert_directory("kept.tif");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        file_test(every_type_with_every_codec),
        file_test(several_bands),
        file_test(labels_and_palettes_survive),
        file_test(the_bytes_dont_depend_on_the_threads),
        file_test(bigtiff_comes_unasked_and_nodata_is_cheap),
        file_test(overviews_follow_their_method),
        file_test(overviews_dont_depend_on_who_makes_them),
        file_test(steps_say_what_their_bands_are),
        file_test(gdal_validates_our_cogs),
        file_test(replacing_a_file_removes_its_sidecars),
        file_test(wrong_requests_are_refused_before_the_run),
    };
    return cmocka_run_group_tests(tests, start_gdal, stop_gdal);
}

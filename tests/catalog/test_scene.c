/* Sensor presets, on folders laid out as providers do, and on real scenes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "catalog/scene.h"
#include "support/files.h"

#define L8 "LC08_L2SP_008059_20191201_20200825_02_T1"
#define SAFE "S2B_MSIL2A_20190612T101029_N0500_R022_T32TQM_20230401T120000.SAFE"
#define IMAGES SAFE "/GRANULE/L2A_T32TQM_A011825_20190612T101025/IMG_DATA"
#define PRODUCT(inside)                                               \
    "<n1:Level-2A_User_Product xmlns:n1='x'><n1:General_Info>" inside \
    "</n1:General_Info></n1:Level-2A_User_Product>"
#define OFFSET(id, value) "<BOA_ADD_OFFSET band_id='" #id "'>" #value "</BOA_ADD_OFFSET>"

static ta_flow *flow;
static char notices[4096];

static void keep_notice(const char *text, void *user)
{
    (void)user;
    snprintf(notices + strlen(notices), sizeof notices - strlen(notices), "%s\n", text);
}

/* The scene lasts until the next one is read. */
static const ta_scene *read_scene(const char *folder, ta_scene_options options)
{
    ta_flow_free(flow);
    notices[0] = '\0';
    options.size = sizeof options;
    assert_ok(ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 1, .notice = keep_notice), &flow, &err));
    return ta_scene_read(flow, folder, &options);
}
#define READ(folder, ...) read_scene(folder, (ta_scene_options){.size = 0, __VA_ARGS__})

static void assert_notice(const char *words)
{
    if (*words ? !strstr(notices, words) : *notices)
        fail_msg("wanted the notice \"%s\", got \"%s\"", words, notices);
}

static void make_folders(const char *path)
{
    char folder[512];
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        mkdir(folder, 0700);
    }
}

/* Takes over the tile. */
static void save_band(const char *path, ta_tile *cells)
{
    make_folders(path);
    write_raster(cells, NULL, path, NULL);
    ta_tile_release(cells);
}

/* A file for each of the space-separated `names`, holding 10000, 11000 and so on. */
static void save_bands(const char *start, const char *names)
{
    for (int value = 10000; *names; names += strspn(names, " "), value += 1000) {
        char path[512];
        const int length = (int)strcspn(names, " ");
        snprintf(path, sizeof path, "%s%.*s", start, length, names);
        save_band(path, TILE_ROW("uint16raw", value));
        names += length;
    }
}

static ta_layer *band(const ta_scene *scene, const char *name)
{
    assert_ok(ta_flow_check(flow, &err));
    for (int i = 0; i < scene->input_count; i++)
        if (strcmp(scene->inputs[i].name, name) == 0)
            return scene->layers[i];
    fail_msg("the scene has no %s", name);
    return NULL;
}

static void assert_cell(ta_layer *layer, int col, double wanted)
{
    ta_tile *cells = stitch(layer);
    const double got = reference_load(cells, 0, col, 0, false);
    ta_tile_release(cells);
    if (isnan(wanted) ? !isnan(got) : !(fabs(got - wanted) <= 1e-7 * fmax(1, wanted)))
        fail_msg("%s at %d: wanted %.9g, got %.9g", ta_layer_band(layer, 0)->name, col, wanted, got);
}

static void assert_date(const ta_scene *scene, const char *wanted)
{
    assert_ok(ta_flow_check(flow, &err));
    assert_string_equal(ta_date_text(scene->date).text, wanted);
}

/* clang-format off */
static void finds_bands_in_providers_layouts(void)
{
    /* The first file is red, the second near infrared, and the third the quality band. */
    static const struct {
        const char *folder, *start, *names, *sensor, *product, *date;
        double red, nir;
    } layouts[] = {
        {"S2A_29RKH_20200219_0_L2A", "", "B04.tif B08.tif SCL.tif B8A.tif TCI.tif AOT.tif", NULL, "Sentinel-2 L2A", "2020-02-19", 1, 1.1},
        {"named", "", "red.tif nir.tif scl.tif nir08.tif swir16.tif visual.tif", NULL, "Sentinel-2 L2A", "none", 1, 1.1},
        {"flat", "T32TQM_20220612T101031_", "B04_10m.tif B08_10m.tif SCL_20m.tif B04_20m.tif SCL_60m.tif", NULL, "Sentinel-2 L2A", "2022-06-12", 1, 1.1},
        {"browser", "2023-07-04-00_00_2023-07-04-23_59_Sentinel-2_L2A_", "B04_(Raw).tiff B08_(Raw).tiff SCL_(Raw).tiff", NULL, "Sentinel-2 L2A", "2023-07-04", 10000 / 65535., 11000 / 65535.},
        {"tiles", "", "R10m/B04.tif R10m/B08.tif R20m/SCL.tif R20m/B04.tif R60m/B04.tif", NULL, "Sentinel-2 L2A", "none", 1, 1.1},
        {"l8", L8 "_", "SR_B4.TIF SR_B5.TIF QA_PIXEL.TIF QA_RADSAT.TIF SR_QA_AEROSOL.TIF ST_QA.TIF", NULL, "Landsat 8 Collection 2 Level 2", "2019-12-01", 0.075, 0.1025},
        {"l7", "LE07_L2SP_008059_20010228_20200825_02_T1_", "SR_B3.TIF SR_B4.TIF QA_PIXEL.TIF SR_B5.TIF", NULL, "Landsat 7 Collection 2 Level 2", "2001-02-28", 0.075, 0.1025},
        {"ard", "LT05_CU_003008_19950704_20210423_02_", "SR_B3.TIF SR_B4.TIF QA_PIXEL.TIF", NULL, "Landsat 5 Collection 2 Level 2", "1995-07-04", 0.075, 0.1025},
        {"LC09_L2SP_008059_20220101_20220102_02_T1", "", "sr_b4.tif sr_b5.tif qa_pixel.tif", NULL, "Landsat 9 Collection 2 Level 2", "2022-01-01", 0.075, 0.1025},
        {"renamed", "", "sr_b3.tif sr_b4.tif qa_pixel.tif", "Landsat5", "Landsat 4-7 Collection 2 Level 2", "none", 0.075, 0.1025},
        {"roles", "", "red.tif nir08.tif qa_pixel.tif qa.tif lwir11.tif", NULL, "Landsat 8-9 Collection 2 Level 2", "none", 0.075, 0.1025},
        {"hls_roles", "", "red.tif nir.tif Fmask.tif", NULL, "HLS", "none", 1, 1.1},
        {"l30", "HLS.L30.T10SEG.2020060T184510.v2.0.", "B04.tif B05.tif Fmask.tif SZA.tif", NULL, "HLS L30", "2020-02-29", 1, 1.1},
        {"s30", "HLS.S30.T10SEG.2021060T185259.v2.0.", "B04.tif B8A.tif Fmask.tif B05.tif B08.tif", NULL, "HLS S30", "2021-03-01", 1, 1.1},
        {"subset", "HLSL30.020_", "B04_doy2020366_aid0001.tif B05_doy2020366_aid0001.tif Fmask_doy2020366_aid0001.tif", NULL, "HLS L30", "2020-12-31", 1, 1.1}};
    /* clang-format on */
    for (int i = 0; i < COUNT_OF(layouts); i++) {
        char start[256];
        snprintf(start, sizeof start, "%s/%s", layouts[i].folder, layouts[i].start);
        save_bands(start, layouts[i].names);
        const ta_scene *scene = READ(layouts[i].folder, .sensor = layouts[i].sensor);
        assert_date(scene, layouts[i].date);
        assert_string_equal(scene->product, layouts[i].product);
        assert_cell(band(scene, "red"), 0, layouts[i].red);
        assert_cell(band(scene, "nir"), 0, layouts[i].nir);
        assert_cell(band(scene, "qa"), 0, 12000);
        assert_true(ta_layer_band(band(scene, "qa"), 0)->quality);
    }
}

/* clang-format off */
static void refuses_what_it_would_misread(void)
{
    static const struct {
        const char *folder, *names, *sensor;
        ta_status status;
        const char *words;
    } cases[] = {
        {"a/", "sr_b4.tif sr_b5.tif", NULL, TA_ERR_MISMATCH, "Give the sensor"},
        {"b/", "B04.tif B05.tif Fmask.tif", NULL, TA_ERR_MISMATCH, "Give the sensor"},
        {"c/", "LC08_L1TP_013032_20180421_B4.TIF", NULL, TA_ERR_UNSUPPORTED, "Landsat Level 1"},
        {"d/", "LC08_L1TP_013032_20180421_20180502_01_T1_sr_band4.tif", NULL, TA_ERR_UNSUPPORTED, "Collection 1"},
        {"S2A_MSIL1C_20220612T101031/", "T32TQM_20220612T101031_B04.tif", NULL, TA_ERR_UNSUPPORTED, "L1C"},
        {"e/", "S2_20200101_B04.tif S2_20200106_B08.tif", NULL, TA_ERR_MISMATCH, "not of one scene"},
        {"f/", "S2_B04.tif S2_B04.tiff", NULL, TA_ERR_MISMATCH, "both band B04"},
        {"g/", "S2_B04.tif " L8 "_SR_B5.TIF", NULL, TA_ERR_MISMATCH, "not of the same product"},
        {"h/", L8 "_SR_B5.TIF", "landsat7", TA_ERR_MISMATCH, "the sensor that was asked for"},
        {"i/", "B04.tif", "modis", TA_ERR_ARGUMENT, "choose sentinel2"},
        {"j/", "", NULL, TA_ERR_FORMAT, "plug-in"},
        {"k/", "dem.tif", NULL, TA_ERR_FORMAT, "only files such as k/dem.tif"},
        {"missing/", "", NULL, TA_ERR_IO, "missing/"}};
    /* clang-format on */
    save_bands("j/", "dem.tif");
    save_text("j/T32TQM_20220612T101031_B04_10m.jp2", "\377O\377Q");
    for (int i = 0; i < COUNT_OF(cases); i++) {
        save_bands(cases[i].folder, cases[i].names);
        assert_null(READ(cases[i].folder, .sensor = cases[i].sensor));
        assert_fails(ta_flow_check(flow, &err), cases[i].status, cases[i].words);
    }
    assert_null(READ("i", .has_offset = true, .offset = -1000));
    assert_fails(ta_flow_check(flow, &err), TA_ERR_ARGUMENT, "in reflectance");
    save_band("i/B04.tif", TILE_ROW("uint8", 200));
    assert_null(READ("i", .sensor = "sentinel2"));
    assert_fails(ta_flow_check(flow, &err), TA_ERR_MISMATCH, "cannot hold the numbers");
    save_band("i/B04.tif", random_tile(1, 2, 2, "uint16 uint16", false));
    assert_null(READ("i", .sensor = "sentinel2"));
    assert_fails(ta_flow_check(flow, &err), TA_ERR_MISMATCH, "has 2 bands");
}

static void sentinel2_offset_never_follows_the_date(void)
{
    static const char path[] = "s/T32TQM_20240612T101031_B04_10m.tif";
    save_band(path, TILE_ROW("uint16raw", 1500, 0));
    assert_cell(band(READ("s"), "red"), 0, 0.15);
    assert_notice("warning: s: assuming an offset of 0");
    const ta_scene *scene = READ("s", .has_offset = true, .offset = -0.1);
    assert_cell(band(scene, "red"), 0, 0.05);
    assert_cell(band(scene, "red"), 1, NAN);
    assert_notice("");

    save_text("s/MTD_MSIL2A.xml", PRODUCT("<PROCESSING_BASELINE>03.01</PROCESSING_BASELINE>"));
    assert_cell(band(READ("s"), "red"), 0, 0.15);
    assert_notice("");
    save_band(path, scaled(TILE_ROW("uint16", 1500), 1e-4, -0.1));
    assert_cell(band(READ("s"), "red"), 0, 0.05);
    assert_notice("though s/MTD_MSIL2A.xml says 0. Choose with --offset");
    assert_cell(band(READ("s", .has_offset = true), "red"), 0, 0.15);
    assert_notice("from the offset option");
}

static ta_status read_safe(void *user, ta_error *err)
{
    ta_flow *own;
    ta_status status = ta_flow_new(NULL, &own, err);
    ta_scene_read(own, user, TA_OPTIONS(ta_scene_options, .prefix = "before"));
    status = status ? status : ta_flow_check(own, err);
    ta_flow_free(own);
    return status;
}

static void reads_a_reprocessed_safe_folder(void)
{
    save_bands(IMAGES "/R10m/T32TQM_20190612T101029_", "B04_10m.tif B04_10m.jp2 B08_10m.jp2");
    save_bands(IMAGES "/R20m/T32TQM_20190612T101029_", "B8A_20m.tif B11_20m.tif B04_20m.tif");
    save_text(SAFE "/MTD_MSIL2A.xml",
              PRODUCT(OFFSET(3, -1000) OFFSET(8, -800) OFFSET(10, 0) OFFSET(11, -600)));
    const ta_scene *scene = READ(SAFE, .prefix = "before");
    assert_date(scene, "2019-06-12");
    assert_notice("B08_10m.jp2 is JPEG 2000");
    assert_cell(band(scene, "before.red"), 0, 0.9);
    assert_cell(band(scene, "before.nir08"), 0, 0.92);
    assert_cell(band(scene, "before.swir1"), 0, 1.04);
    assert_cell(band(READ(IMAGES "/R20m"), "red"), 0, 1.1);
    fail_each_allocation(read_safe, SAFE);
}

static void metadata_gives_the_date_or_is_refused(void)
{
    static const char *const bad[][2] = {{PRODUCT(OFFSET(3, much)), "\"much\", is not a number"},
                                         {PRODUCT(OFFSET(13, 0)), "band_id"},
                                         {"<cut", "s/MTD_MSIL2A.xml"}};
    save_bands("s/", "B04.tif");
    for (int i = 0; i < COUNT_OF(bad); i++) {
        save_text("s/MTD_MSIL2A.xml", bad[i][0]);
        assert_null(READ("s"));
        assert_fails(ta_flow_check(flow, &err), TA_ERR_FORMAT, bad[i][1]);
    }
    save_text("s/MTD_MSIL2A.xml", PRODUCT("<PRODUCT_START_TIME>2022-06-12T10:10:31Z</PRODUCT_START_TIME>"));
    assert_date(READ("s"), "2022-06-12");
    assert_int_equal(rename("s/B04.tif", "s/S2_20220617_B04.tif"), 0);
    assert_null(READ("s"));
    assert_fails(ta_flow_check(flow, &err), TA_ERR_MISMATCH, "is of 2022-06-17");
}

static void temperatures_are_kelvin_and_fill_is_nodata(void)
{
    save_band("l/" L8 "_ST_B10.TIF", TILE_ROW("uint16raw", 44000, 0));
    save_band("l/" L8 "_QA_PIXEL.TIF", TILE_ROW("uint16raw", 21824, 1));
    const ta_scene *scene = READ("l");
    assert_cell(band(scene, "thermal"), 0, 299.39288);
    assert_cell(band(scene, "thermal"), 1, NAN);
    assert_cell(band(scene, "qa"), 1, NAN);
    save_band("h/HLS.L30.T10SEG.2020060T184510.v2.0.B10.tif",
              scaled(TILE_ROW("int16raw", 2500, -9999), 0.01, 0));
    scene = READ("h");
    assert_cell(band(scene, "thermal"), 0, 298.15);
    assert_cell(band(scene, "thermal"), 1, NAN);
    assert_notice("");
}

static void float_exports_are_scaled_once(void)
{
    save_band("l/" L8 "_SR_B4.TIF", TILE_ROW("float32", 0.075F, 0));
    save_band("l/" L8 "_SR_B5.TIF", TILE_ROW("float32", 20000, 0));
    const ta_scene *scene = READ("l");
    assert_cell(band(scene, "red"), 0, 0.075);
    assert_cell(band(scene, "red"), 1, 0);
    assert_cell(band(scene, "nir"), 0, 0.35);
    assert_cell(band(scene, "nir"), 1, NAN);
    assert_notice("scaled already");
    assert_notice("digital numbers");
}

static ta_layer *clear_cells_of(const ta_scene *scene, const char *formula)
{
    ta_expr *expr;
    assert_ok(ta_flow_check(flow, &err));
    assert_ok(ta_expr_compile(formula, scene->inputs, scene->input_count,
                              TA_OPTIONS(ta_expr_options, .mask = "clear", .definitions = scene->definitions,
                                         .definition_count = scene->definition_count),
                              &expr, &err));
    ta_layer *layer = ta_layer_calc(expr, scene->layers, NULL, ta_cell_type_of(TA_FLOAT64), NULL);
    ta_expr_release(expr);
    return layer;
}

static void clear_follows_the_quality_band(void)
{
    save_band("l/" L8 "_QA_PIXEL.TIF", TILE_ROW("uint16raw", 21824, 21952, 22280, 23888, 1));
    save_band("s/SCL.tif", TILE_ROW("uint8raw", 4, 6, 3, 7, 0));
    save_band("h/HLS.S30.T10SEG.2021060T185259.v2.0.Fmask.tif", TILE_ROW("uint8raw", 64, 32, 2, 16, 255));
    static const char *const cases[][2] = {{"l", "QA_PIXEL > 0"}, {"s", "SCL > 0"}, {"h", "Fmask > 0"}};
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_row(stitch(clear_cells_of(READ(cases[i][0]), cases[i][1])), "float64", 1, 1, NAN, NAN, NAN);
}

static const ta_scene *open_parts(const ta_scene_parts *parts)
{
    ta_flow_free(flow);
    assert_ok(ta_flow_new(NULL, &flow, &err));
    return ta_scene_open(flow, parts, NULL);
}

static void parts_need_no_folder_and_no_cells(void)
{
    save_band("a.tif", TILE_ROW("uint16raw", 400, 65535));
    ta_scene_parts parts = {"item", &ta_products[TA_SENTINEL2],
                            .offset.baseline = ta_offset_of_baseline(5, "it")};
    parts.sources[ta_product_find_band(parts.product, "Red")] = "a.tif";
    assert_int_equal(ta_product_find_band(parts.product, "swir16"),
                     ta_product_find_band(parts.product, "B11"));
    assert_int_equal(ta_product_find_band(&ta_products[TA_LANDSAT_OLI], "qa"), -1);
    assert_non_null(strstr(ta_scene_band_at(open_parts(&parts), 0)->scaling_doubt, "--offset 0"));
    parts.reads_no_cells = true;
    const ta_scene *scene = open_parts(&parts);
    assert_null(ta_scene_band_at(scene, 0)->scaling_doubt);
    assert_cell(band(scene, "red"), 0, -0.06);
    assert_cell(band(scene, "red"), 1, NAN);
    parts.offset.provider = (ta_offset_claim){"its flag", 0};
    scene = open_parts(&parts);
    assert_null(ta_scene_band_at(scene, 0)->scaling_doubt);
    assert_cell(band(scene, "red"), 0, 0.04);
}

static void reads_real_scenes(void)
{
    const char *data = getenv("TILEALG_TEST_DATA");
    if (!data)
        skip();
    assert_int_equal(symlink(data, "data"), 0);
    const ta_scene *scene = READ("data/scenes/landsat8-c2-colombia");
    assert_date(scene, "2019-12-01");
    assert_int_equal(scene->input_count, 7);
    assert_notice("");
    scene = READ("data/scenes/sentinel2-l2a-29rkh");
    assert_date(scene, "none");
    assert_int_equal(scene->input_count, 7);
    assert_notice("assuming an offset of 0");
    assert_true(ta_layer_band(band(READ("data/scenes/sentinel2-10m-belgium"), "swir1"), 0)->type.marker.u ==
                65535);
    assert_date(READ("data/scenes/landsat-storm-lake"), "2020-08-29"); /* only Landsat 8 and 9 have SR_B6 */
    assert_notice("");
    static const char *const refused[] = {
        "data/scenes/landsat8-elkton", "data/scenes/landsat8-overlap-newyork",
        "data/scenes/cbers4-timeseries", "data/scenes/sentinel2-tiny-barbellino"};
    for (int i = 0; i < COUNT_OF(refused); i++)
        if (READ(refused[i]))
            fail_msg("%s is read: %s", refused[i], notices);
}

int main(void)
{
    const struct CMUnitTest tests[] = {file_test(finds_bands_in_providers_layouts),
                                       file_test(refuses_what_it_would_misread),
                                       file_test(sentinel2_offset_never_follows_the_date),
                                       file_test(reads_a_reprocessed_safe_folder),
                                       file_test(metadata_gives_the_date_or_is_refused),
                                       file_test(temperatures_are_kelvin_and_fill_is_nodata),
                                       file_test(float_exports_are_scaled_once),
                                       file_test(clear_follows_the_quality_band),
                                       file_test(parts_need_no_folder_and_no_cells),
                                       file_test(reads_real_scenes)};
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    ta_flow_free(flow);
    return failed;
}

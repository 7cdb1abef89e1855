/* Validity, scaling and place, from tags and from the files beside a raster. */
#include <cpl_conv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "geotiff/header.h"
#include "support/oracle.h"

static void check_file(void)
{
    assert_reads_as_gdal("in.tif");
    assert_copies_faithfully("in.tif");
}

static ta_band_info first_band(const ta_geotiff_read_options *options, ta_validity validity)
{
    ta_flow *flow = new_flow(1, 0);
    ta_layer *layer = ta_geotiff_read(flow, "in.tif", options);
    ta_geotiff_info info = {.size = sizeof info};
    assert_ok(ta_geotiff_get_info(layer, &info, &err));
    assert_int_equal(info.validity, validity);
    const ta_band_info band = *ta_layer_band(layer, 0);
    ta_flow_free(flow);
    return band;
}

static void nodata_in_every_spelling(void)
{
    static const struct {
        const char *text;
        ta_storage storage;
        const char *marker; /* NULL for none */
    } spellings[] = {
        {"-9999", TA_INT16, "-9999"},
        {" -9999.000 ", TA_INT16, "-9999"},
        {"-9999,5", TA_FLOAT32, "-9999.5"},
        {"", TA_UINT8, NULL},
        {"-1", TA_UINT8, NULL},
        {"256", TA_UINT8, NULL},
        {"1.9", TA_UINT8, "1"},
        {"-0.5", TA_INT16, "0"},
        {"-0.5", TA_UINT8, NULL},
        {"nan", TA_INT32, NULL},
        {"NaN", TA_FLOAT32, "nan"},
        {"-1.#QNAN", TA_FLOAT32, "nan"},
        {"-1.#IND", TA_FLOAT64, "nan"},
        {"1.#INF", TA_FLOAT32, "inf"},
        {"-1.#INF", TA_FLOAT64, "-inf"},
        {"-inf", TA_FLOAT32, "-inf"},
        {"-3.40282346638529011e+38", TA_FLOAT32, "-0x1.fffffep127"},
        {"-3.4e+38", TA_FLOAT32, "-3.4e38"},
        {"-1.7976931348623157e308", TA_FLOAT32, NULL},
        {"18446744073709551614", TA_UINT64, "18446744073709551614"},
        {"-1", TA_UINT64, NULL},
        {"-9223372036854775807", TA_INT64, "-9223372036854775807"},
    };
    for (int i = 0; i < COUNT_OF(spellings); i++) {
        ta_cell_type got, wanted = ta_cell_type_raw(spellings[i].storage);
        if (spellings[i].marker)
            assert_ok(ta_cell_type_with_marker_text(wanted.storage, spellings[i].marker, &wanted, &err));
        assert_ok(ta_parse_nodata(spellings[i].text, wanted.storage, &got, &err));
        assert_string_equal(ta_cell_type_name(got).text, ta_cell_type_name(wanted).text);
    }
    ta_cell_type type;
    assert_fails(ta_parse_nodata("n/a", TA_INT16, &type, &err), TA_ERR_FORMAT, "\"n/a\", is not a number");
}

static void floats_near_the_marker_are_nodata(void)
{
    float cells[] = {-9999, -9999.001F, -9999.01F, NAN};
    GDALDatasetH dataset = gdal_create("in.tif", 4, 1, 1, GDT_Float32, "");
    GDALSetRasterNoDataValue(GDALGetRasterBand(dataset, 1), -9999);
    assert_int_equal(
        GDALRasterIO(GDALGetRasterBand(dataset, 1), GF_Write, 0, 0, 4, 1, cells, 4, 1, GDT_Float32, 0, 0),
        CE_None);
    GDALClose(dataset);
    check_file();
}

static void a_sidecars_marker_is_exact(void)
{
    const double marker = 0.1 + 0.2; /* GDAL's decimal text for it is that of 0.3 */
    gdal_make("in.tif", 4, 1, 1, GDT_Float64, "");
    GDALDatasetH dataset = gdal_open("in.tif");
    GDALSetRasterNoDataValue(GDALGetRasterBand(dataset, 1), marker);
    GDALClose(dataset);
    assert_directory("in.tif in.tif.aux.xml");
    assert_same_double(first_band(NULL, TA_VALIDITY_MARKER).type.marker.f, marker);
}

static void make_masked(GDALDataType type, int flags, const char *internal)
{
    enum { COLS = 530, ROWS = 21 };
    static unsigned char mask[COLS * ROWS];
    GDALDatasetH dataset = gdal_create("in.tif", COLS, ROWS, 2, type, "COMPRESS=DEFLATE BLOCKYSIZE=8");
    GDALSetRasterNoDataValue(GDALGetRasterBand(dataset, 1), 1); /* which the mask outranks */
    CPLSetConfigOption("GDAL_TIFF_INTERNAL_MASK", internal);
    uint64_t seed = 1;
    for (int band = 1; band <= (flags ? 1 : 2); band++) {
        for (int i = 0; i < COLS * ROWS; i++)
            mask[i] = random_below(&seed, 3) ? 255 : 0;
        assert_int_equal(GDALCreateMaskBand(GDALGetRasterBand(dataset, band), flags), CE_None);
        assert_int_equal(GDALRasterIO(GDALGetMaskBand(GDALGetRasterBand(dataset, band)), GF_Write, 0, 0, COLS,
                                      ROWS, mask, COLS, ROWS, GDT_Byte, 0, 0),
                         CE_None);
    }
    GDALClose(dataset);
}

static void masked_bands_widen(void)
{
    static const struct {
        GDALDataType type;
        ta_storage read, stored;
    } types[] = {{GDT_Byte, TA_UINT16, TA_UINT8},    {GDT_Int16, TA_INT32, TA_INT16},
                 {GDT_UInt32, TA_UINT64, TA_UINT32}, {GDT_Int64, TA_INT64, 0},
                 {GDT_Float32, TA_FLOAT32, 0},       {GDT_Float64, TA_FLOAT64, 0}};
    for (int i = 0; i < 3 * COUNT_OF(types); i++) {
        make_masked(types[i / 3].type, i % 3 == 2 ? 0 : GMF_PER_DATASET, i % 3 ? "NO" : "YES");
        const ta_band_info band = first_band(NULL, TA_VALIDITY_MASK);
        assert_int_equal(band.type.storage, types[i / 3].read);
        assert_int_equal(band.file_storage, types[i / 3].stored);
        check_file();
    }
}

static void a_masked_64_bit_band_that_uses_the_marker_is_refused(void)
{
    make_masked(GDT_UInt64, GMF_PER_DATASET, "YES");
    GDALDatasetH dataset = GDALOpen("in.tif", GA_Update);
    assert_int_equal(GDALRasterIO(GDALGetRasterBand(dataset, 2), GF_Write, 0, 0, 99, 1,
                                  &(uint64_t){UINT64_MAX}, 1, 1, GDT_UInt64, 0, 0),
                     CE_None);
    GDALClose(dataset);
    assert_fails(try_reading("in.tif", NULL, &err), TA_ERR_NODATA, "band 2 has a mask");
    assert_ok(try_reading("in.tif", TA_OPTIONS(ta_geotiff_read_options, .nodata = "77"), &err));
}

static void alpha_and_nodata_values(void)
{
    gdal_make("in.tif", 90, 9, 4, GDT_Byte, "PHOTOMETRIC=RGB ALPHA=YES");
    assert_int_equal(first_band(NULL, TA_VALIDITY_ALPHA).type.storage, TA_UINT16);
    check_file();
    gdal_make("in.tif", 90, 9, 2, GDT_UInt16, "ALPHA=YES INTERLEAVE=BAND");
    first_band(NULL, TA_VALIDITY_ALPHA);
    check_file();
    gdal_make("in.tif", 90, 9, 3, GDT_Byte, "ALPHA=YES PHOTOMETRIC=MINISBLACK");
    first_band(NULL, TA_VALIDITY_ALL);
    check_file();

    GDALDatasetH dataset = gdal_create("in.tif", 69, 9, 3, GDT_Byte, "");
    GDALSetMetadataItem(dataset, "NODATA_VALUES", "1 1 1", NULL);
    GDALClose(dataset);
    first_band(NULL, TA_VALIDITY_NODATA_VALUES);
    check_file();
}

static void options_overrule_tags(void)
{
    gdal_make("plain.tif", 9, 9, 1, GDT_UInt16, "");
    gdal_translate("plain.tif", "in.tif", "-a_nodata 2 -a_scale 0.0001 -a_offset -0.1");
    check_file();
    assert_true(
        first_band(TA_OPTIONS(ta_geotiff_read_options, .raw = true), TA_VALIDITY_MARKER).scaling.scale == 1);
    assert_int_equal(
        first_band(TA_OPTIONS(ta_geotiff_read_options, .nodata = "7"), TA_VALIDITY_MARKER).type.marker.u, 7);
    assert_false(
        first_band(TA_OPTIONS(ta_geotiff_read_options, .nodata = "none"), TA_VALIDITY_ALL).type.has_marker);
    assert_fails(try_reading("in.tif", TA_OPTIONS(ta_geotiff_read_options, .nodata = "-1"), &err),
                 TA_ERR_ARGUMENT, "\"-1\" cannot be NoData in its uint16");
    assert_fails(try_reading("in.tif", TA_OPTIONS(ta_geotiff_read_options, .nodata = "1.5"), &err),
                 TA_ERR_ARGUMENT, "\"1.5\" cannot");
}

static void transforms_of_every_kind(void)
{
    static const double transforms[][6] = {{600000, 10, 0, 5700000, 0, -20},
                                           {600000, 10, 0, 5700000, 0, 10},
                                           {600000, 8, 6, 5700000, 6, -8},
                                           {600000, -10, 0, 5700000, 0, -10}};
    static const char *const options[] = {"", "PROFILE=BASELINE", "PROFILE=BASELINE TFW=YES"};
    for (int i = 0; i < 2 * COUNT_OF(transforms); i++)
        for (int j = 0; j < COUNT_OF(options); j++) {
            GDALDatasetH dataset = gdal_create("in.tif", 7, 5, 1, GDT_Byte, options[j]);
            GDALSetGeoTransform(dataset, (double *)transforms[i / 2]);
            GDALSetMetadataItem(dataset, "AREA_OR_POINT", i % 2 ? "Point" : "Area", NULL);
            GDALClose(dataset);
            if (j == 2)
                assert_int_equal(remove("in.tif.aux.xml"), 0);
            check_file();
            dataset = gdal_open("copy.tif");
            if (j == 0)
                assert_string_equal(GDALGetMetadataItem(dataset, "AREA_OR_POINT", NULL),
                                    i % 2 ? "Point" : "Area");
            GDALClose(dataset);
        }
}

static void control_points_and_no_place_at_all(void)
{
    GDALClose(GDALCreate(GDALGetDriverByName("GTiff"), "in.tif", 7, 5, 1, GDT_Byte, NULL));
    check_file();
    assert_int_equal(rename("in.tif", "bare.tif"), 0);
#define POINTS "-gcp 0 0 4 51 -gcp 7 0 5 51.5 -gcp 0.5 5 4.25 50 12 -a_srs EPSG:4326"
    static const char *const arguments[] = {POINTS, POINTS " -mo AREA_OR_POINT=Point",
                                            POINTS " -co PROFILE=BASELINE"};
    for (int i = 0; i < COUNT_OF(arguments); i++) {
        gdal_translate("bare.tif", "in.tif", arguments[i]);
        check_file();
    }
}

static void world_files_as_people_save_them(void)
{
    GDALClose(GDALCreate(GDALGetDriverByName("GTiff"), "in.tif", 7, 5, 1, GDT_Byte, NULL));
    static const char *const names[] = {"in.tfw", "in.TFW", "in.tifw", "in.wld"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        save_text(names[i],
                  i % 2 ? "2,5\r\n0\r\n\r\n0\r\n-2,5\r\n100\r\n200" : " 2.5\n0\n0\n-2.5\n1e2\n200\n");
        check_file();
        assert_int_equal(remove(names[i]), 0);
    }
    save_text("in.tfw", "2.5\n0\n0\n");
    assert_fails(try_reading("in.tif", NULL, &err), TA_ERR_FORMAT, "in.tfw: line 4");
}

static void aux_xml_outranks_tags(void)
{
    gdal_make("plain.tif", 69, 9, 2, GDT_Int16, "");
    gdal_translate("plain.tif", "in.tif", "-a_nodata 2");
    /* On a file that is open for reading, GDAL keeps changes in the sidecar. */
    GDALDatasetH dataset = gdal_open("in.tif");
    GDALSetRasterNoDataValue(GDALGetRasterBand(dataset, 1), 1);
    GDALSetRasterScale(GDALGetRasterBand(dataset, 2), 0.5);
    GDALSetRasterOffset(GDALGetRasterBand(dataset, 2), -4);
    GDALSetGeoTransform(dataset, (double[]){1, 2, 0, 3, 0, -4});
    gdal_set_crs(dataset, "EPSG:3035");
    GDALClose(dataset);
    assert_directory("in.tif in.tif.aux.xml plain.tif");
    assert_int_equal(first_band(NULL, TA_VALIDITY_MARKER).type.marker.i, 1);
    check_file();

    save_text("in.tif.aux.xml", "<PAMDataset><GCPList Projection=\"EPSG:4326\"><GCP Pixel=\"0\" Line=\"1\" "
                                "X=\"4\" Y=\"51\"/></GCPList></PAMDataset>");
    save_text("in.tfw", "2 0 0 -2 5 5");
    check_file();
    save_text("in.tif.aux.xml",
              "<PAMDataset><Metadata domain=\"xml:ESRI\" format=\"xml\"><GeodataXform><SpatialReference><WKT>"
              "GEOGCS[\"GCS_WGS_1984\",DATUM[\"D_WGS_1984\",SPHEROID[\"WGS_1984\",6378137.0,298.257223563]],"
              "PRIMEM[\"Greenwich\",0.0],"
              "UNIT[\"Degree\",0.0174532925199433]]</WKT></SpatialReference></GeodataXform></Metadata></"
              "PAMDataset>");
    check_file();

    /* GDAL 3.6 writes this sidecar when told to change the scale, though it then prefers the tag. */
    gdal_translate("plain.tif", "in.tif", "-a_scale 3");
    save_text("in.tif.aux.xml",
              "<PAMDataset><PAMRasterBand band=\"1\"><Scale>5</Scale></PAMRasterBand></PAMDataset>");
    assert_true(first_band(NULL, TA_VALIDITY_ALL).scaling.scale == 5);

    save_text("in.tif.aux.xml", "<PAMDataset><PAMRasterBand band=\"1\"><NoDataV");
    assert_fails(try_reading("in.tif", NULL, &err), TA_ERR_FORMAT, "its sidecar in.tif.aux.xml");
}

static void a_mask_file_must_say_so_and_fit(void)
{
    gdal_make("in.tif", 9, 9, 1, GDT_Byte, "");
    gdal_make("unmarked.tif", 9, 8, 1, GDT_Byte, "");
    gdal_translate("unmarked.tif", "in.tif.msk", "-of GTiff");
    check_file();
    gdal_translate("unmarked.tif", "in.tif.msk", "-of GTiff -mo INTERNAL_MASK_FLAGS_1=2");
    assert_fails(try_reading("in.tif", NULL, &err), TA_ERR_MISMATCH, "in.tif.msk: it has no mask of 9 x 9");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        plain_test(nodata_in_every_spelling),
        file_test(floats_near_the_marker_are_nodata),
        file_test(a_sidecars_marker_is_exact),
        file_test(masked_bands_widen),
        file_test(a_masked_64_bit_band_that_uses_the_marker_is_refused),
        file_test(alpha_and_nodata_values),
        file_test(options_overrule_tags),
        file_test(transforms_of_every_kind),
        file_test(control_points_and_no_place_at_all),
        file_test(world_files_as_people_save_them),
        file_test(aux_xml_outranks_tags),
        file_test(a_mask_file_must_say_so_and_fit),
    };
    return cmocka_run_group_tests(tests, start_gdal, stop_gdal);
}

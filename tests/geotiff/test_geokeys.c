/* What GeoKeys can and cannot hold of a CRS. */
#include <geotiff.h>
#include <geovalues.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "geotiff/geokeys.h"
#include "support/oracle.h"

static void a_crs_too_long_for_keys_is_usable_but_not_written(void)
{
    char wkt[4000];
    ta_format(wkt, sizeof wkt,
              "GEOGCS[\"x%03000d\",DATUM[\"d\",SPHEROID[\"s\",6378000,300]],"
              "PRIMEM[\"Greenwich\",0],UNIT[\"degree\",0.0174532925199433]]",
              0);
    ta_flow *flow = new_flow(1, 0);
    const ta_crs *crs;
    assert_ok(ta_crs_parse(flow, wkt, &crs, &err));
    ta_crs_geometry geometry;
    assert_ok(crs->ops->get_geometry(crs, &geometry, &err));
    assert_true(geometry.geographic && geometry.semi_major == 6378000);
    assert_fails(ta_geotiff_check_crs(crs, &err), TA_ERR_UNSUPPORTED, "GeoTIFF cannot express");
    assert_ok(ta_geotiff_check_crs(NULL, &err));

    GDALDatasetH dataset = gdal_create("in.tif", 1, 1, 1, GDT_Byte, "");
    gdal_set_crs(dataset, "EPSG:4326");
    GDALSetGeoTransform(dataset, (double[]){4, 1, 0, 51, 0, -1});
    GDALClose(dataset);
    const ta_grid grid = {sizeof grid, 1, 1, {4, 1, 0, 51, 0, -1}, .crs = crs};
    ta_layer *layer = ta_layer_regrid(ta_geotiff_read(flow, "in.tif", NULL), &grid, TA_RESAMPLE_NEAREST);
    assert_ok(ta_flow_check(flow, &err));
    ta_geotiff_write(layer, "out.tif", NULL);
    assert_fails(ta_flow_check(flow, &err), TA_ERR_UNSUPPORTED, "out.tif: GeoTIFF cannot express");
    assert_int_not_equal(access("out.tif", F_OK), 0);
    ta_flow_free(flow);
}

static const ta_crs *utm_in_unit(ta_flow *flow, uint16_t unit)
{
    const ta_geokeys keys = {.count = 3,
                             .keys = {{GTModelTypeGeoKey, 0, 1, ModelTypeProjected},
                                      {ProjectedCSTypeGeoKey, 0, 1, 32631},
                                      {ProjLinearUnitsGeoKey, 0, 1, unit}}};
    const ta_crs *crs;
    assert_ok(ta_crs_from_geokeys(flow, &keys, &crs, &err));
    ta_citation citation;
    ta_geokeys written;
    assert_ok(ta_crs_to_geokeys(crs, &citation, &written, &err));
    assert_int_equal(written.count, keys.count);
    assert_memory_equal(written.keys, keys.keys, 3 * sizeof *keys.keys);
    return crs;
}

static void another_unit_voids_the_code(void)
{
    ta_flow *flow = new_flow(1, 0);
    const ta_crs *metres = utm_in_unit(flow, Linear_Meter), *feet = utm_in_unit(flow, Linear_Foot);
    assert_true(ta_crs_equal(metres, ta_crs_from_epsg(flow, 32631)));
    assert_false(ta_crs_equal(metres, feet));
    const char *text;
    assert_ok(ta_crs_authority_code(metres, &text, &err));
    assert_string_equal(text, "EPSG:32631");
    assert_ok(ta_crs_authority_code(feet, &text, &err));
    assert_null(text);
    assert_ok(ta_crs_wkt(feet, &text, &err));
    assert_non_null(strstr(text, "0.3048"));
    ta_flow_free(flow);
}

static ta_status read_and_describe(void *user, ta_error *err)
{
    (void)user;
    static const char text[] = "ESRI PE String = LOCAL_CS[\"site\",UNIT[\"metre\",1]]|";
    static const double metres = 1;
    const ta_geokeys keys = {.count = 2,
                             .keys = {{PCSCitationGeoKey, TA_TAG_KEY_TEXT, sizeof text - 1, 0},
                                      {ProjLinearUnitSizeGeoKey, TA_TAG_KEY_DOUBLES, 1, 0}},
                             .doubles = {&metres, 1},
                             .text = {text, sizeof text - 1}};
    ta_flow *flow;
    TA_TRY(ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 1), &flow, err));
    const ta_crs *crs;
    const char *wkt;
    ta_status status = ta_crs_from_geokeys(flow, &keys, &crs, err);
    if (status == TA_OK)
        status = ta_crs_wkt(crs, &wkt, err);
    if (status == TA_OK)
        status = ta_crs_parse(flow, wkt, &crs, err);
    ta_flow_free(flow);
    return status;
}

static void each_allocation_may_fail(void)
{
    fail_each_allocation(read_and_describe, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        file_test(a_crs_too_long_for_keys_is_usable_but_not_written),
        plain_test(another_unit_voids_the_code),
        plain_test(each_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, start_gdal, stop_gdal);
}

/* CRSs from text and from GDAL's keys: naming, comparing, writing and transforming. */
#include <stdlib.h>
#include <string.h>

#include "layer/crs.h"
#include "support/oracle.h"

/* Each with the name that it gets, if it has a code, and a longitude and latitude where it applies. */
static const struct {
    const char *text, *name;
    double longitude, latitude;
} cases[] = {
    {"EPSG:32631", "EPSG:32631", 4, 51},
    {"epsg:3857", "EPSG:3857", 4, 51},
    {"EPSG:4326", "EPSG:4326", 4, 51},
    {"EPSG:3035", "EPSG:3035", 4, 51},   /* northing first */
    {"EPSG:2263", "EPSG:2263", -74, 41}, /* feet */
    {"EPSG:4807", "EPSG:4807", 3, 47},   /* grads from Paris */
    {"EPSG:3031", "EPSG:3031", 40, -80},
    {"EPSG:32631+5773", "EPSG:32631+5773", 4, 51},
    {"OGC:CRS84", "EPSG:4326", 4, 51},
    {"+proj=longlat +datum=WGS84", "EPSG:4326", 4, 51},
    {"+proj=utm +zone=18 +south +datum=WGS84", "EPSG:32718", -75, -9},
    {"+proj=utm +zone=31 +ellps=GRS80", NULL, 4, 51},
    {"ESRI:54009", NULL, 4, 51},
    {"+proj=sinu +R=6371007.181 +units=m", NULL, 4, 51},
    {"+proj=aea +lat_0=23 +lon_0=-95 +lat_1=29.5 +lat_2=45.5 +datum=NAD83 +units=us-ft", NULL, -90, 40},
    {"+proj=laea +lat_0=45 +lon_0=12.3456789 +x_0=7 +y_0=9 +datum=WGS84", NULL, 4, 51},
    {"+proj=lcc +lat_1=46 +lat_0=46 +lon_0=2 +k_0=0.9998 +x_0=600000 +datum=WGS84", NULL, 3, 47},
    {"+proj=lcc +lat_1=44 +lat_2=49 +lat_0=46 +lon_0=3 +y_0=5 +datum=WGS84", NULL, 3, 47},
    {"+proj=stere +lat_0=90 +lat_ts=72 +lon_0=-40 +datum=WGS84", NULL, -30, 75},
    {"+proj=merc +lat_ts=30 +lon_0=10 +datum=WGS84", NULL, 4, 51},
    {"+proj=omerc +lat_0=4 +lonc=102 +alpha=323 +gamma=322 +k=0.9998 +datum=WGS84", NULL, 103, 5},
    {"+proj=tmerc +lon_0=9 +x_0=3500000 +ellps=bessel +towgs84=598,73,418,0.2,0.04,-2.4,6.7", NULL, 8, 51},
    {"+proj=longlat +a=6378000 +b=6357000", NULL, 4, 51},
};

static const ta_crs *parse(ta_flow *flow, const char *text)
{
    const ta_crs *crs;
    assert_ok(ta_crs_parse(flow, text, &crs, &err));
    return crs;
}

static const ta_crs *crs_of_file(ta_flow *flow, const char *path)
{
    const ta_grid *grid = ta_layer_grid(ta_geotiff_read(flow, path, NULL));
    assert_ok(ta_flow_check(flow, &err));
    return grid->crs;
}

static void make_with_gdal(const char *path, const char *definition)
{
    GDALDatasetH dataset = gdal_create(path, 1, 1, 1, GDT_Byte, "");
    gdal_set_crs(dataset, definition);
    GDALClose(dataset);
}

static OGRSpatialReferenceH gdal_crs(const char *text)
{
    OGRSpatialReferenceH crs = OSRNewSpatialReference(NULL);
    OSRSetAxisMappingStrategy(crs, OAMS_TRADITIONAL_GIS_ORDER);
    assert_int_equal(OSRSetFromUserInput(crs, text), OGRERR_NONE);
    return crs;
}

static void transform(const ta_crs *from, const ta_crs *to, double *x, double *y, size_t count)
{
    ta_transformer *transformer;
    assert_ok(from->ops->new_transformer(from, to, &transformer, &err));
    from->ops->transform(transformer, x, y, count);
    from->ops->free_transformer(transformer);
}

static void assert_close(double got, double wanted, double tolerance, const char *text)
{
    if (!(fabs(got - wanted) <= tolerance))
        fail_msg("%s: wanted %.17g, got %.17g", text, wanted, got);
}

/* The CRS has the shape of GDAL's, and puts a point where GDAL does, to a millimetre. */
static void assert_behaves_as(ta_flow *flow, const ta_crs *crs, OGRSpatialReferenceH wanted, int index)
{
    const char *text = cases[index].text;
    ta_crs_geometry geometry;
    assert_ok(crs->ops->get_geometry(crs, &geometry, &err));
    assert_int_equal(geometry.geographic, OSRIsGeographic(wanted));
    assert_close(geometry.unit, (geometry.geographic ? OSRGetAngularUnits : OSRGetLinearUnits)(wanted, NULL),
                 1e-12, text);
    assert_close(geometry.semi_major, OSRGetSemiMajor(wanted, NULL), 1e-6, text);
    assert_close(geometry.semi_major * (1 - geometry.flattening), OSRGetSemiMinor(wanted, NULL), 1e-6, text);

    double x[] = {cases[index].longitude, cases[index].longitude},
           y[] = {cases[index].latitude, cases[index].latitude};
    transform(ta_crs_from_epsg(flow, 4326), crs, x, y, 1);
    OGRSpatialReferenceH wgs84 = gdal_crs("EPSG:4326");
    OGRCoordinateTransformationH theirs = OCTNewCoordinateTransformation(wgs84, wanted);
    assert_true(OCTTransform(theirs, 1, x + 1, y + 1, NULL));
    OCTDestroyCoordinateTransformation(theirs);
    OSRRelease(wgs84);
    assert_close(hypot(x[0] - x[1], y[0] - y[1]), 0, geometry.geographic ? 1e-8 : 1e-3, text);
}

static void what_is_parsed_is_what_gdal_reads_back(void)
{
    ta_tile *cell = TILE_ROW("uint8", 1);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        ta_flow *flow = new_flow(1, 0);
        const ta_grid grid = {sizeof grid, 1, 1, {1, 1, 0, 1, 0, -1}, .crs = parse(flow, cases[i].text)};
        assert_non_null(strstr(ta_crs_name(grid.crs), cases[i].name ? cases[i].name : "user-defined"));
        write_raster(cell, &grid, "out.tif", NULL);
        assert_ptr_equal(crs_of_file(flow, "out.tif"), grid.crs);

        GDALDatasetH dataset = gdal_open("out.tif");
        OGRSpatialReferenceH wanted = gdal_crs(cases[i].text);
        const char *const lenient[] = {"IGNORE_DATA_AXIS_TO_SRS_AXIS_MAPPING=YES", NULL};
        if (!OSRIsSameEx(GDALGetSpatialRef(dataset), wanted, lenient))
            fail_msg("%s came back as %s", cases[i].text, GDALGetProjectionRef(dataset));
        assert_behaves_as(flow, grid.crs, wanted, i);
        OSRRelease(wanted);
        GDALClose(dataset);
        ta_flow_free(flow);
    }
    ta_tile_release(cell);
}

static void keys_from_gdal_mean_the_same_to_us(void)
{
    for (int i = 0; i < COUNT_OF(cases); i++) {
        ta_flow *flow = new_flow(1, 0);
        make_with_gdal("in.tif", cases[i].text);
        const ta_crs *crs = crs_of_file(flow, "in.tif");
        OGRSpatialReferenceH wanted = gdal_crs(cases[i].text);
        assert_behaves_as(flow, crs, wanted, i);
        OSRRelease(wanted);
        if (!ta_crs_equal(crs, parse(flow, cases[i].text)))
            fail_msg("the keys of %s are not equal to it", cases[i].text);
        assert_copies_faithfully("in.tif");
        ta_flow_free(flow);
    }
}

static void different_crss_are_unequal(void)
{
    static const char *const texts[] = {"EPSG:32631",
                                        "EPSG:32632",
                                        "EPSG:25831",
                                        "EPSG:4326",
                                        "EPSG:4267",
                                        "+proj=sinu +R=6371007",
                                        "+proj=sinu +R=6371007 +x_0=1"};
    ta_flow *flow = new_flow(1, 0);
    const ta_crs *all[COUNT_OF(texts)];
    for (int i = 0; i < COUNT_OF(texts); i++) {
        all[i] = parse(flow, texts[i]);
        for (int j = 0; j <= i; j++)
            assert_true(ta_crs_equal(all[i], all[j]) == (i == j) && ta_crs_equal(all[j], all[i]) == (i == j));
    }
    ta_flow_free(flow);
}

static void wkt_keeps_its_code_only_while_it_is_true(void)
{
    ta_flow *flow = new_flow(1, 0);
    static const char *const codes[] = {"EPSG:3035", "EPSG:27700", "EPSG:4269", "EPSG:32631"};
    for (int i = 0; i < COUNT_OF(codes); i++) {
        OGRSpatialReferenceH crs = gdal_crs(codes[i]);
        char *wkt;
        static const char *const formats[] = {"FORMAT=WKT1_ESRI", "FORMAT=WKT2", "FORMAT=WKT1"};
        for (int j = 0; j < COUNT_OF(formats); j++) {
            OSRExportToWktEx(crs, &wkt, (const char *[]){formats[j], NULL});
            assert_string_equal(ta_crs_name(parse(flow, wkt)), codes[i]);
            if (strstr(wkt, "500000")) {
                *strstr(wkt, "500000") = '4';
                assert_false(ta_crs_equal(parse(flow, wkt), parse(flow, codes[i])));
            }
            VSIFree(wkt);
        }
        OSRRelease(crs);
    }
    assert_string_equal(ta_crs_name(parse(flow, " +init=epsg:3857\n")), "EPSG:3857");
    ta_flow_free(flow);
}

static void refusals_name_the_text(void)
{
    ta_flow *flow = new_flow(1, 0);
    const ta_crs *crs;
    assert_fails(ta_crs_parse(flow, "foo", &crs, &err), TA_ERR_FORMAT, "\"foo\": it is not a code");
    assert_fails(ta_crs_parse(flow, "", &crs, &err), TA_ERR_FORMAT, "not a code");
    assert_fails(ta_crs_parse(flow, "EPSG:1", &crs, &err), TA_ERR_FORMAT, "EPSG:1");
    assert_fails(ta_crs_parse(flow, "+proj=nowhere", &crs, &err), TA_ERR_FORMAT, "nowhere");
    assert_fails(ta_crs_parse(flow, "EPSG:5773", &crs, &err), TA_ERR_UNSUPPORTED, "vertical");
    assert_fails(ta_crs_parse(flow, "EPSG:4978", &crs, &err), TA_ERR_UNSUPPORTED, "geocentric");
    assert_null(crs);
    assert_ok(ta_flow_check(flow, &err));
    assert_null(ta_crs_from_epsg(flow, 99));
    assert_run_fails(flow, TA_ERR_FORMAT, "EPSG:99");
}

static void points_with_no_image_are_nan(void)
{
    ta_flow *flow = new_flow(1, 0);
    double x[] = {0, 179, NAN, 0, 0}, y[] = {0, 0, 0, 100, 0};
    transform(parse(flow, "EPSG:4326"), parse(flow, "+proj=ortho +datum=WGS84 +x_0=5"), x, y, 5);
    for (int i = 0; i < 5; i++) {
        assert_same_double(x[i], i % 4 ? NAN : 5);
        assert_same_double(y[i], i % 4 ? NAN : 0);
    }
    ta_flow_free(flow);
}

static void a_local_crs_has_a_unit_and_no_place(void)
{
    ta_flow *flow = new_flow(1, 0);
    make_with_gdal("in.tif", "LOCAL_CS[\"site\",UNIT[\"foot\",0.3048,AUTHORITY[\"EPSG\",\"9002\"]]]");
    const ta_crs *crs = crs_of_file(flow, "in.tif");
    ta_crs_geometry geometry;
    assert_ok(crs->ops->get_geometry(crs, &geometry, &err));
    assert_true(!geometry.geographic && geometry.unit == 0.3048 && geometry.semi_major == 0);
    ta_transformer *transformer;
    assert_fails(crs->ops->new_transformer(crs, parse(flow, "EPSG:4326"), &transformer, &err),
                 TA_ERR_UNSUPPORTED, "(site) to EPSG:4326");
    assert_null(transformer);
    ta_flow_free(flow);
}

static void assert_described_as(const ta_crs *crs, const char *text, const char *code)
{
    const char *wkt, *found;
    assert_ok(ta_crs_wkt(crs, &wkt, &err));
    assert_null(strchr(wkt, '\n'));
    OGRSpatialReferenceH ours = gdal_crs(wkt), wanted = gdal_crs(text);
    if (!OSRIsSameEx(ours, wanted, (const char *[]){"IGNORE_DATA_AXIS_TO_SRS_AXIS_MAPPING=YES", NULL}))
        fail_msg("%s is described as %s", text, wkt);
    OSRRelease(ours);
    OSRRelease(wanted);
    assert_ok(ta_crs_authority_code(crs, &found, &err));
    assert_string_equal(found ? found : "none", code ? code : "none");
}

static void gdal_understands_the_wkt(void)
{
    ta_flow *flow = new_flow(1, 0);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *text = cases[i].text;
        assert_described_as(parse(flow, text), text, strncmp(text, "ESRI:", 5) == 0 ? text : cases[i].name);
        make_with_gdal("in.tif", text);
        const char *wkt;
        assert_ok(ta_crs_wkt(crs_of_file(flow, "in.tif"), &wkt, &err));
        OGRSpatialReferenceH wanted = gdal_crs(text);
        assert_behaves_as(flow, parse(flow, wkt), wanted, i);
        OSRRelease(wanted);
    }
    const char *wkt;
    assert_fails(ta_crs_wkt(NULL, &wkt, &err), TA_ERR_ARGUMENT, "crs");
    ta_flow_free(flow);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        file_test(what_is_parsed_is_what_gdal_reads_back),
        file_test(keys_from_gdal_mean_the_same_to_us),
        file_test(gdal_understands_the_wkt),
        plain_test(different_crss_are_unequal),
        plain_test(wkt_keeps_its_code_only_while_it_is_true),
        plain_test(refusals_name_the_text),
        plain_test(points_with_no_image_are_nan),
        file_test(a_local_crs_has_a_unit_and_no_place),
    };
    return cmocka_run_group_tests(tests, start_gdal, stop_gdal);
}

/* Real files from many writers. */
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "crs/crs.h"
#include "support/oracle.h"

/* What we make of the keys is what GDAL makes of them. */
static void assert_crs_as_gdal(const char *path)
{
    ta_flow *flow = new_flow(1, 0);
    const ta_crs *ours = ta_layer_grid(ta_geotiff_read(flow, path, NULL))->crs, *theirs;
    GDALDatasetH dataset = gdal_open(path);
    OGRSpatialReferenceH crs = GDALGetSpatialRef(dataset);
    if (crs && !OSRIsLocal(crs)) {
        assert_ok(ta_crs_parse(flow, GDALGetProjectionRef(dataset), &theirs, &err));
        if (ta_crs_definition_of(ours)->code && !ta_crs_equal(ours, theirs))
            fail_msg("%s: we have %s, and GDAL %s", path, ta_crs_name(ours), GDALGetProjectionRef(dataset));
    }
    GDALClose(dataset);
    ta_flow_free(flow);
}

static void every_sample_reads_and_copies_as_in_gdal(void)
{
    char pattern[PATH_MAX];
    (void)snprintf(pattern, sizeof pattern, "%s/geotiff/*.tif*", getenv("TILEALG_TEST_DATA"));
    glob_t found;
    assert_int_equal(glob(pattern, 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        if (strstr(path, "cint16")) {
            assert_fails(try_reading(path, NULL, &err), TA_ERR_UNSUPPORTED, "complex");
            continue;
        }
        assert_reads_as_gdal(path);
        assert_copies_faithfully(path);
        assert_crs_as_gdal(path);
    }
    globfree(&found);
}

int main(void)
{
    const struct CMUnitTest tests[] = {file_test(every_sample_reads_and_copies_as_in_gdal)};
    return getenv("TILEALG_TEST_DATA") ? cmocka_run_group_tests(tests, start_gdal, stop_gdal) : TEST_SKIPPED;
}

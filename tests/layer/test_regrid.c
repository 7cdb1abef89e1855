/* Resampling and reprojection against GDAL's warper with an exact transformer. */
#include <cpl_string.h>
#include <gdal_utils.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "geo/oracle.h"

/* The first band of `source` as gdalwarp puts it on `grid`. Free it. */
static double *gdal_warp(const char *source, const ta_grid *grid, ta_resampling method)
{
    char line[512];
    const double *t = grid->transform;
    snprintf(line, sizeof line,
             "-of MEM -ot Float64 -wt Float64 -dstnodata nan -et 0 -r %s -t_srs %s -ts %d %d -te %.17g %.17g "
             "%.17g %.17g",
             method == TA_RESAMPLE_NEAREST ? "near" : ta_resampling_name(method), ta_crs_name(grid->crs),
             grid->cols, grid->rows, t[0], t[3] + grid->rows * t[5], t[0] + grid->cols * t[1], t[3]);
    char **arguments = CSLTokenizeString(line);
    GDALWarpAppOptions *options = GDALWarpAppOptionsNew(arguments, NULL);
    GDALDatasetH from = gdal_open(source), to = GDALWarp("", NULL, 1, &from, options, NULL);
    double *cells = calloc((size_t)grid->cols * (size_t)grid->rows, sizeof *cells);
    assert_int_equal(GDALRasterIO(GDALGetRasterBand(to, 1), GF_Read, 0, 0, grid->cols, grid->rows, cells,
                                  grid->cols, grid->rows, GDT_Float64, 0, 0),
                     CE_None);
    GDALClose(to), GDALClose(from);
    GDALWarpAppOptionsFree(options);
    CSLDestroy(arguments);
    return cells;
}

static int failures;

static void compare(const char *source, ta_layer *layer, const ta_grid *grid)
{
    for (ta_resampling method = TA_RESAMPLE_NEAREST; ta_resampling_name(method); method++) {
        ta_layer *warped = ta_layer_regrid(layer, grid, method);
        assert_ok(ta_flow_check(ta_layer_flow(layer), &err));
        ta_tile *got = stitch(warped);
        check_and_release(stitch(ta_layer_with_tile_size(warped, 13)), ta_tile_retain(got));
        double *wanted = gdal_warp(source, grid, method), worst = 0;
        int valid = 0, masks = 0, values = 0, first = -1;
        for (int i = 0; i < grid->cols * grid->rows; i++) {
            const double value = reference_load(got, 0, i % grid->cols, i / grid->cols, false);
            const double off = fabs(value - wanted[i]) / fmax(1, fabs(wanted[i]));
            valid += !isnan(wanted[i]);
            masks += !isnan(value) != !isnan(wanted[i]);
            values += off > 1e-5;
            worst = fmax(worst, off);
            first = first < 0 && masks + values ? i : first;
        }
        assert_true(valid > 0);
        if (first >= 0 && ++failures)
            print_error("%s by %s to %s: of %d valid cells %d differ in NoData and %d in value, by up to "
                        "%.2g; first (%d, %d)\n",
                        source, ta_resampling_name(method), ta_grid_describe(grid).text, valid, masks, values,
                        worst, first % grid->cols, first / grid->cols);
        free(wanted);
        ta_tile_release(got);
    }
}

/* Slopes and noise in 60 x 50 cells of 30 m, with a hole and scattered NoData if `gaps`. */
static ta_layer *make_source(ta_flow *flow, const char *path, bool gaps)
{
    exact values[60 * 50];
    uint64_t seed = 1;
    for (int i = 0; i < COUNT_OF(values); i++) {
        const int col = i % 60, row = i / 60,
                  value = 100 + col / 4 + row / 5 * 2 + random_below(&seed, 4) * 10;
        values[i] = gaps && (random_below(&seed, 20) == 0 || abs(col - 20) + abs(row - 20) < 7) ? 0 : value;
    }
    ta_tile *cells = tile_from("uint16", 60, 50, values);
    write_raster(
        cells,
        TA_OPTIONS(ta_grid, 60, 50, {700000, 30, 0, 5600000, 0, -30}, .crs = ta_crs_from_epsg(flow, 32631)),
        path, NULL);
    ta_tile_release(cells);
    return ta_geotiff_read(flow, path, NULL);
}

static void every_method_matches_gdalwarp(void)
{
    ta_flow *flow = new_flow(2, 0);
    const ta_crs *utm = ta_crs_from_epsg(flow, 32631);
    const ta_grid grids[] = {{sizeof(ta_grid), 66, 56, {699907, 30, 0, 5600101, 0, -30}, .crs = utm},
                             {sizeof(ta_grid), 90, 80, {700301, 11, 0, 5599702, 0, -13}, .crs = utm},
                             {sizeof(ta_grid), 30, 25, {700000, 60, 0, 5600000, 0, -60}, .crs = utm},
                             {sizeof(ta_grid), 15, 18, {700107, 103, 0, 5599903, 0, -71}, .crs = utm}};
    for (int gaps = 0; gaps < 2; gaps++) {
        const char *path = gaps ? "gaps.tif" : "whole.tif";
        ta_layer *layer = make_source(flow, path, gaps);
        for (int i = 0; i < COUNT_OF(grids); i++)
            compare(path, layer, &grids[i]);
        compare(path, layer,
                ta_layers_grid(
                    &layer, 1,
                    TA_OPTIONS(ta_grid_options, .crs = ta_crs_from_epsg(flow, 32632), .x_resolution = 20)));
        compare(path, layer,
                ta_layers_grid(
                    &layer, 1,
                    TA_OPTIONS(ta_grid_options, .crs = ta_crs_from_epsg(flow, 4326), .x_resolution = 0.001)));
    }
    ta_flow_free(flow);
    assert_int_equal(failures, 0);
}

static void quality_bands_are_never_interpolated(void)
{
    ta_flow *flow = new_flow(2, 0);
    ta_layer *plain = make_source(flow, "a.tif", true);
    ta_band_info info = *ta_layer_band(plain, 0);
    info.quality = true;
    ta_layer *quality = ta_layer_with_band(plain, 0, &info);
    const ta_grid *grid = ta_layers_grid(&plain, 1, TA_OPTIONS(ta_grid_options, .x_resolution = 71));
    for (ta_resampling method = TA_RESAMPLE_NEAREST; ta_resampling_name(method); method++) {
        ta_layer *wanted = ta_layer_regrid(
            plain, grid, method < TA_RESAMPLE_AVERAGE ? TA_RESAMPLE_NEAREST : TA_RESAMPLE_MODE);
        check_and_release(stitch(ta_layer_regrid(quality, grid, method)), stitch(wanted));
        /* A bit operator makes a band one of them. */
        ta_expr *expr;
        assert_ok(ta_expr_compile("A & 255", &(ta_expr_input){.name = "A"}, 1, NULL, &expr, &err));
        const ta_grid_options *options = TA_OPTIONS(ta_grid_options, .like = grid, .resampling = method);
        check_and_release(stitch(ta_layer_calc(expr, &plain, options, info.type, NULL)), stitch(wanted));
        ta_expr_release(expr);
    }
    ta_flow_free(flow);
}

static void real_scenes_match_gdalwarp(void)
{
    static const char *const pairs[][2] = {
        {"naip-two-utm-zones/m_3607717_sw_18_1_20160620_subset.tif",
         "naip-two-utm-zones/m_3607824_se_17_1_20160620_subset.tif"},
        {"landsat8-elkton/L8-B4-Elkton-VA-4326.tiff", "landsat8-elkton/L8-B4-Elkton-VA.tiff"},
        {"landsat8-elkton/L8-B4-Elkton-VA.tiff", "landsat8-elkton/L8-B4-Elkton-VA-4326.tiff"}};
    const char *data = getenv("TILEALG_TEST_DATA");
    if (!data)
        skip();
    ta_flow *flow = new_flow(2, 0);
    failures = 0;
    for (int i = 0; i < COUNT_OF(pairs); i++) {
        char paths[2][1024];
        for (int k = 0; k < 2; k++)
            snprintf(paths[k], sizeof *paths, "%s/scenes/%s", data, pairs[i][k]);
        compare(paths[0], ta_layer_select_bands(ta_geotiff_read(flow, paths[0], NULL), (int[]){0}, 1),
                ta_layer_grid(ta_geotiff_read(flow, paths[1], NULL)));
    }
    ta_flow_free(flow);
    assert_int_equal(failures, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {file_test(every_method_matches_gdalwarp),
                                       file_test(quality_bands_are_never_interpolated),
                                       file_test(real_scenes_match_gdalwarp)};
    return cmocka_run_group_tests(tests, start_gdal, stop_gdal);
}

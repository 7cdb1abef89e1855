/* Resampling and reprojection against GDAL's warper with an exact transformer. */
#include <cpl_string.h>
#include <gdal_alg.h>
#include <gdal_utils.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/oracle.h"

/* How far, in source cells, a reprojected position may be from the exact one. */
#define POSITION_ERROR 1e-3

static GDALDatasetH run_gdal(GDALDatasetH source, bool warp, const char *line)
{
    char **arguments = CSLTokenizeString(line);
    GDALWarpAppOptions *warping = warp ? GDALWarpAppOptionsNew(arguments, NULL) : NULL;
    GDALTranslateOptions *copying = warp ? NULL : GDALTranslateOptionsNew(arguments, NULL);
    GDALDatasetH result =
        warp ? GDALWarp("", NULL, 1, &source, warping, NULL) : GDALTranslate("", source, copying, NULL);
    assert_non_null(result);
    GDALWarpAppOptionsFree(warping), GDALTranslateOptionsFree(copying), CSLDestroy(arguments);
    return result;
}

/* The first band inside a border of NoData, because GDAL 3.6 lets areas reach a cell beyond a raster's edge.
 */
static GDALDatasetH open_padded(const char *path)
{
    char line[256];
    double t[6];
    GDALDatasetH file = gdal_open(path);
    const int cols = GDALGetRasterXSize(file), rows = GDALGetRasterYSize(file);
    GDALGetGeoTransform(file, t);
    snprintf(line, sizeof line, "-of MEM -ot Float64 -dstnodata nan -ts %d %d -te %.17g %.17g %.17g %.17g",
             cols, rows, t[0], t[3] + rows * t[5], t[0] + cols * t[1], t[3]);
    GDALDatasetH floats = run_gdal(file, true, line);
    snprintf(line, sizeof line, "-of MEM -b 1 -srcwin -20 -20 %d %d", cols + 40, rows + 40);
    GDALDatasetH padded = run_gdal(floats, false, line);
    GDALClose(floats), GDALClose(file);
    return padded;
}

/* From the grid's columns and rows to the source's, when it is run backwards. */
static void *new_transformer(GDALDatasetH source, const ta_grid *grid)
{
    GDALDatasetH target = GDALCreate(GDALGetDriverByName("MEM"), "", 1, 1, 1, GDT_Byte, NULL);
    GDALSetGeoTransform(target, (double *)grid->transform);
    gdal_set_crs(target, ta_crs_name(grid->crs));
    void *transformer = GDALCreateGenImgProjTransformer2(source, target, NULL);
    GDALClose(target);
    return transformer;
}

static double kernel_weight(ta_resampling method, double distance)
{
    const double d = fabs(distance);
    if (method == TA_RESAMPLE_BILINEAR)
        return fmax(1 - d, 0);
    return d <= 1 ? (1.5 * d - 2.5) * d * d + 1 : d <= 2 ? ((2.5 - 0.5 * d) * d - 4) * d + 2 : 0;
}

/* Bilinear or cubic with a reach of up to twice the usual, as a direct sum. */
static double *sum_widened(GDALDatasetH source, const ta_grid *grid, ta_resampling method,
                           const double stretch[2])
{
    enum { REACH = 4, SIDE = 2 * REACH + 1 };
    void *transformer = new_transformer(source, grid);
    double *cells = calloc((size_t)grid->cols * (size_t)grid->rows, sizeof *cells);
    for (int i = 0; i < grid->cols * grid->rows; i++) {
        const int col = i % grid->cols, row = i / grid->cols;
        double x = col + 0.5, y = row + 0.5, near[SIDE][SIDE], sum = 0, weights = 0;
        assert_true(GDALGenImgProjTransform(transformer, TRUE, 1, &x, &y, &(double){0}, &(int){0}));
        const int left = (int)floor(x) - REACH, top = (int)floor(y) - REACH;
        cells[i] = NAN;
        /* The source's border of NoData is wider than the reach. */
        if (left < 0 || top < 0 || left + SIDE > GDALGetRasterXSize(source) ||
            top + SIDE > GDALGetRasterYSize(source))
            continue;
        assert_int_equal(GDALRasterIO(GDALGetRasterBand(source, 1), GF_Read, left, top, SIDE, SIDE, near,
                                      SIDE, SIDE, GDT_Float64, 0, 0),
                         CE_None);
        for (int r = 0; r < SIDE; r++)
            for (int c = 0; c < SIDE; c++) {
                const double weight = kernel_weight(method, (left + c + 0.5 - x) / fmax(stretch[0], 1)) *
                                      kernel_weight(method, (top + r + 0.5 - y) / fmax(stretch[1], 1));
                if (!isnan(near[r][c]))
                    sum += weight * near[r][c], weights += weight;
            }
        if (!isnan(near[REACH][REACH]))
            cells[i] = sum / weights;
    }
    GDALDestroyGenImgProjTransformer(transformer);
    return cells;
}

/* gdalwarp guesses the scale from the chunk in hand, which a turn distorts, so it is told the true one. */
static double *gdal_warp(GDALDatasetH source, const ta_grid *grid, ta_resampling method,
                         const double stretch[2])
{
    char line[512];
    const double *t = grid->transform;
    const bool shrinks = fmax(stretch[0], stretch[1]) > 1 / 0.95;
    /* From 3.13 on, GDAL widens these two kernels only where cells become twice as large. */
    if (GDAL_VERSION_NUM >= GDAL_COMPUTE_VERSION(3, 13, 0) && shrinks && fmax(stretch[0], stretch[1]) < 2 &&
        (method == TA_RESAMPLE_BILINEAR || method == TA_RESAMPLE_CUBIC))
        return sum_widened(source, grid, method, stretch);
    snprintf(line, sizeof line,
             "-of MEM -et 0 -r %s -t_srs %s -ts %d %d -te %.17g %.17g %.17g %.17g -wo XSCALE=%.17g -wo "
             "YSCALE=%.17g",
             method == TA_RESAMPLE_NEAREST ? "near" : ta_resampling_name(method), ta_crs_name(grid->crs),
             grid->cols, grid->rows, t[0], t[3] + grid->rows * t[5], t[0] + grid->cols * t[1], t[3],
             shrinks ? 1 / stretch[0] : 1, shrinks ? 1 / stretch[1] : 1);
    GDALDatasetH warped = run_gdal(source, true, line);
    double *cells = calloc((size_t)grid->cols * (size_t)grid->rows, sizeof *cells);
    assert_int_equal(GDALRasterIO(GDALGetRasterBand(warped, 1), GF_Read, 0, 0, grid->cols, grid->rows, cells,
                                  grid->cols, grid->rows, GDT_Float64, 0, 0),
                     CE_None);
    GDALClose(warped);
    return cells;
}

/* Source cells along each of their axes for a cell in the grid's middle. */
static void find_stretch(GDALDatasetH source, const ta_grid *grid, double stretch[2])
{
    void *transformer = new_transformer(source, grid);
    const double col = grid->cols / 2.0, row = grid->rows / 2.0;
    double x[] = {col, col + 1, col}, y[] = {row, row, row + 1}, z[3] = {0};
    assert_true(GDALGenImgProjTransform(transformer, TRUE, 3, x, y, z, (int[3]){0}));
    stretch[0] = hypot(x[1] - x[0], x[2] - x[0]), stretch[1] = hypot(y[1] - y[0], y[2] - y[0]);
    GDALDestroyGenImgProjTransformer(transformer);
}

/* Each cell is GDAL's. Across CRSs it may be anything that GDAL gives with the source moved by the stated
 * error. */
static int count_differences(GDALDatasetH source, const ta_tile *got, const ta_grid *grid,
                             ta_resampling method, bool reprojects)
{
    double *wanted[5], stretch[2], t[6];
    const int count = reprojects ? COUNT_OF(wanted) : 1;
    find_stretch(source, grid, stretch);
    GDALGetGeoTransform(source, t);
    for (int k = count - 1; k >= 0; k--) {
        const double x = k ? (k & 1 ? 1 : -1) * POSITION_ERROR : 0,
                     y = k ? (k & 2 ? 1 : -1) * POSITION_ERROR : 0;
        GDALSetGeoTransform(source, (double[]){t[0] + x * t[1], t[1], 0, t[3] + y * t[5], 0, t[5]});
        wanted[k] = gdal_warp(source, grid, method, stretch);
    }
    int valid = 0, wrong = 0;
    for (int i = 0; i < grid->cols * grid->rows; i++) {
        const double value = reference_load(got, 0, i % grid->cols, i / grid->cols, false),
                     slack = (reprojects ? 1e-4 : 1e-9) * value;
        bool above = false, below = false, gap = false;
        for (int k = 0; k < count; k++)
            above |= value + slack >= wanted[k][i], below |= value - slack <= wanted[k][i],
                gap |= isnan(wanted[k][i]);
        valid += !isnan(value);
        if (!(isnan(value) ? gap : above && below) && wrong++ == 0)
            print_error("at (%d, %d): wanted %.9g, got %.9g\n", i % grid->cols, i / grid->cols, wanted[0][i],
                        value);
    }
    for (int k = 0; k < count; k++)
        free(wanted[k]);
    assert_true(valid > 0);
    return wrong;
}

/* Returns how many methods differ. The mode has a test of its own, since GDAL 3.6 doesn't weigh it by area.
 */
static int compare(const char *path, ta_layer *layer, const ta_grid *grid)
{
    GDALDatasetH source = open_padded(path);
    int failures = 0;
    for (ta_resampling method = TA_RESAMPLE_NEAREST; method <= TA_RESAMPLE_MAX; method++) {
        ta_layer *warped = ta_layer_regrid(layer, grid, method);
        assert_ok(ta_flow_check(ta_layer_flow(layer), &err));
        ta_tile *got = stitch(warped);
        check_and_release(stitch(ta_layer_with_tile_size(warped, 13)), ta_tile_retain(got));
        const int wrong = method == TA_RESAMPLE_MODE
                              ? 0
                              : count_differences(source, got, grid, method,
                                                  !ta_crs_equal(grid->crs, ta_layer_grid(layer)->crs));
        if (wrong && ++failures)
            print_error("%d cells differ: %s by %s to %s\n", wrong, path, ta_resampling_name(method),
                        ta_grid_describe(grid).text);
        ta_tile_release(got);
    }
    GDALClose(source);
    return failures;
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
    int failures = 0;
    for (int gaps = 0; gaps < 2; gaps++) {
        const char *path = gaps ? "gaps.tif" : "whole.tif";
        ta_layer *layer = make_source(flow, path, gaps);
        for (int i = 0; i < COUNT_OF(grids); i++)
            failures += compare(path, layer, &grids[i]);
        failures += compare(path, layer,
                            ta_layers_grid(&layer, 1,
                                           TA_OPTIONS(ta_grid_options, .crs = ta_crs_from_epsg(flow, 32632),
                                                      .x_resolution = 20)));
        failures += compare(path, layer,
                            ta_layers_grid(&layer, 1,
                                           TA_OPTIONS(ta_grid_options, .crs = ta_crs_from_epsg(flow, 4326),
                                                      .x_resolution = 0.001)));
    }
    ta_flow_free(flow);
    assert_int_equal(failures, 0);
}

static ta_tile *formula_on(const char *formula, ta_layer *layer, const ta_grid *grid, ta_resampling method)
{
    return stitch(ta_layer_regrid(
        ta_layer_formula(formula, (const char *[]){"A"}, &layer, 1, ta_cell_type_of(TA_UINT8)), grid,
        method));
}

/* A class's share of a cell is the average of where it is. */
static void mode_is_the_smallest_class_that_covers_most(void)
{
    ta_flow *flow = new_flow(2, 0);
    ta_layer *layer = make_source(flow, "a.tif", true);
    static const double sizes[] = {13, 31, 60, 107};
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        const ta_grid *grid =
            ta_layers_grid(&layer, 1, TA_OPTIONS(ta_grid_options, .x_resolution = sizes[i]));
        ta_tile *shares =
            formula_on("[A % 3 == 0, A % 3 == 1, A % 3 == 2]", layer, grid, TA_RESAMPLE_AVERAGE);
        ta_tile *got = formula_on("A % 3", layer, grid, TA_RESAMPLE_MODE);
        for (int cell = 0; cell < grid->cols * grid->rows; cell++) {
            const int col = cell % grid->cols, row = cell / grid->cols;
            double wanted = NAN, most = 0;
            for (int class = 0; class < 3; class ++)
                if (reference_load(shares, class, col, row, false) > most + 1e-9)
                    most = reference_load(shares, class, col, row, false), wanted = class;
            assert_same_double(reference_load(got, 0, col, row, false), wanted);
        }
        ta_tile_release(shares), ta_tile_release(got);
    }
    ta_flow_free(flow);
}

static void cells_across_the_antimeridian_take_only_their_neighbours(void)
{
    ta_flow *flow = new_flow(2, 0);
    ta_tile *cells = random_tile(1, 360, 180, "uint8", false);
    ta_layer *globe = ta_layer_from_tile(
        flow, cells,
        TA_OPTIONS(ta_grid, 360, 180, {-180, 1, 0, 90, 0, -1}, .crs = ta_crs_from_epsg(flow, 4326)));
    const ta_grid grid = {
        sizeof grid, 8, 3, {500000, 70000, 0, 300000, 0, -70000}, .crs = ta_crs_from_epsg(flow, 32660)};
    for (ta_resampling method = TA_RESAMPLE_NEAREST; method <= TA_RESAMPLE_MAX; method++) {
        ta_tile *got = formula_on("abs(x()) > 170 ? 7 : 5 + col() % 2 * 4", globe, &grid, method);
        for (int cell = 0; cell < grid.cols * grid.rows; cell++)
            assert_true(fabs(reference_load(got, 0, cell % grid.cols, cell / grid.cols, false) - 7) < 1e-9);
        ta_tile_release(got);
    }
    ta_tile_release(cells);
    ta_flow_free(flow);
}

static void a_turned_cell_keeps_its_area(void)
{
    ta_flow *own;
    ta_tile *stripes, *mean;
    assert_ok(ta_tile_new(40, 40, 1, ta_cell_type_of(TA_FLOAT32), &stripes, &err));
    for (int i = 0; i < 40 * 40; i++)
        assert_ok(ta_tile_set_int(stripes, 0, i % 40, i / 40, i % 2 + 2 * (i / 40 % 2), &err));
    const ta_grid upright = {sizeof upright, 40, 40, .transform = {0, 1, 0, 40, 0, -1}};
    const ta_grid turned = {sizeof turned, 1, 1, .transform = {20.5, 8, -8, 28.5, -8, -8}};
    assert_ok(ta_flow_new(NULL, &own, &err));
    ta_layer_stitch(ta_layer_regrid(ta_layer_from_tile(own, stripes, &upright), &turned, TA_RESAMPLE_AVERAGE),
                    &mean);
    assert_ok(ta_flow_run(own, &err));
    assert_row(mean, "float64", 1.5);
    ta_tile_release(stripes);
    ta_flow_free(own);
}

static void keep_warning(const char *text, void *kept)
{
    snprintf(kept, 200, "%s", text);
}

static void a_sum_shares_cells_out_and_rounding_them_is_warned_of(void)
{
    char warning[200] = "";
    ta_flow *flow;
    ta_tile *counts = TILE_ROW("uint8", 1, 2, 3, 1), *shares, *rounded;
    assert_ok(
        ta_flow_new(TA_OPTIONS(ta_flow_options, .warning = keep_warning, .user = warning), &flow, &err));
    ta_layer *layer =
        ta_layer_from_tile(flow, counts, TA_OPTIONS(ta_grid, 4, 1, .transform = {0, 4, 0, 0, 0, -4}));
    ta_layer *sums =
        ta_layer_regrid(layer, TA_OPTIONS(ta_grid, 2, 1, .transform = {0, 10, 0, 0, 0, -1}), TA_RESAMPLE_SUM);
    ta_layer_stitch(sums, &shares);
    assert_ok(ta_flow_run(flow, &err));
    assert_row(shares, "float64", 4.5 / 4, 2.5 / 4);
    assert_string_equal(warning, "");
    ta_layer_stitch(ta_layer_convert(sums, ta_cell_type_of(TA_UINT8), NULL), &rounded);
    assert_ok(ta_flow_run(flow, &err));
    assert_row(rounded, "uint8ud255", 1, 1);
    assert_non_null(strstr(warning, "--pack"));
    /* These need no `counts`. */
    ta_layer_stitch(ta_layer_formula("A * 100", (const char *[]){"A"}, &layer, 1, ta_cell_type_of(TA_UINT8)),
                    &rounded);
    assert_ok(ta_flow_run(flow, &err));
    assert_row(rounded, "uint8ud255", 100, 200, 254, 100);
    assert_non_null(strstr(warning, "clipped"));
    ta_layer_stitch(ta_layer_formula("A * 85", (const char *[]){"A"}, &layer, 1, ta_cell_type_of(TA_UINT8)),
                    &rounded);
    assert_ok(ta_flow_run(flow, &err));
    assert_row(rounded, "uint8ud255", 85, 170, 254, 85);
    assert_non_null(strstr(warning, "moved"));
    ta_tile_release(counts);
    ta_flow_free(flow);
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
    int failures = 0;
    for (int i = 0; i < COUNT_OF(pairs); i++) {
        char paths[2][1024];
        for (int k = 0; k < 2; k++)
            snprintf(paths[k], sizeof *paths, "%s/scenes/%s", data, pairs[i][k]);
        failures +=
            compare(paths[0], ta_layer_select_bands(ta_geotiff_read(flow, paths[0], NULL), (int[]){0}, 1),
                    ta_layer_grid(ta_geotiff_read(flow, paths[1], NULL)));
    }
    ta_flow_free(flow);
    assert_int_equal(failures, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {file_test(every_method_matches_gdalwarp),
                                       file_test(a_turned_cell_keeps_its_area),
                                       plain_test(a_sum_shares_cells_out_and_rounding_them_is_warned_of),
                                       file_test(quality_bands_are_never_interpolated),
                                       file_test(mode_is_the_smallest_class_that_covers_most),
                                       plain_test(cells_across_the_antimeridian_take_only_their_neighbours),
                                       file_test(real_scenes_match_gdalwarp)};
    return cmocka_run_group_tests(tests, start_gdal, stop_gdal);
}

/* Focal, terrain and zonal steps: the same bits for any tiles, threads and CPU path, and clean failures. */
#include "support/tiles.h"

enum { COLS = 150, ROWS = 70, TERRAIN = TA_FOCAL_CONVOLVE, FORMULA = TERRAIN + TA_TERRAIN_HILLSHADE + 1 };

/* Cases count from 1, through the focal operations, those of terrain, and a formula. */
static ta_layer *step(ta_layer *layer, int which, int radius)
{
    const ta_cell_type type = ta_cell_type_of(TA_FLOAT64);
    if (which == FORMULA)
        return ta_layer_formula("m = focal_mean(A, 2); m - focal_max(m + col(), circle = 3, fill = 1)",
                                (const char *[]){"A"}, &layer, 1, type);
    if (which > TERRAIN)
        return ta_layer_terrain(layer, (ta_terrain_op)(which - TERRAIN), NULL, type, NULL);
    const ta_focal_options window = {sizeof window, .radius = radius,
                                     .sigma = which == TA_FOCAL_GAUSSIAN ? 3 : 0},
                           weights = {sizeof weights, .kernel = (const double[]){0.1, -2, 0.7},
                                      .kernel_cols = 1, .kernel_rows = 3};
    return ta_layer_focal(layer, (ta_focal_op)which, which == TA_FOCAL_CONVOLVE ? &weights : &window, type,
                          NULL);
}

static ta_tile *compute(const ta_tile *raster, int which, int tile_size, int threads,
                        const ta_key_bounds *kept)
{
    ta_flow *flow;
    ta_tile *out;
    assert_ok(ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = threads), &flow, &err));
    ta_layer *layer = ta_layer_with_tile_size(ta_layer_from_tile(flow, raster, NULL), tile_size);
    ta_layer_stitch(step(kept ? ta_layer_filter_keys(layer, *kept) : layer, which, 20), &out);
    assert_ok(ta_flow_run(flow, &err));
    ta_flow_free(flow);
    return out;
}

static ta_tile *rasters[2], *whole[2][FORMULA + 1];

static void compare_with_whole(void)
{
    for (int i = 0; i < 2; i++)
        for (int which = 1; which <= FORMULA; which++) {
            whole[i][which] = whole[i][which] ? whole[i][which] : compute(rasters[i], which, 512, 1, NULL);
            ta_tile *got = compute(rasters[i], which, i ? 17 : 47, 3, NULL);
            assert_same_tile(got, whole[i][which]);
            ta_tile_release(got);
        }
}

static void cells_depend_on_nothing_but_the_raster(void)
{
    /* The second has no NoData, so that inner tiles take the path that keeps no counts. */
    rasters[0] = random_tile(1, COLS, ROWS, "float64", true);
    rasters[1] = scaled(random_tile(2, 70, 70, "int16raw", false), 0.1, 0);
    on_each_cpu_path(compare_with_whole);
    for (int i = 0; i < 2; i++) {
        for (int which = 1; which <= FORMULA; which++)
            ta_tile_release(whole[i][which]);
        ta_tile_release(rasters[i]);
    }
}

static void missing_tiles_are_nodata(void)
{
    ta_tile *raster = random_tile(3, COLS, 40, "uint8raw", false), *holed;
    assert_ok(ta_convert(raster, type_named("int16"), NULL, &holed, &err));
    for (int cell = 0; cell < COLS * 40; cell++)
        if (cell % COLS / 32 != 1 || cell / COLS >= 32)
            assert_ok(ta_tile_set_double(holed, 0, cell % COLS, cell / COLS, NAN, &err));
    for (int which = 1; which <= FORMULA; which++) {
        ta_tile *wanted = compute(holed, which, 512, 1, NULL);
        check_and_release(compute(raster, which, 32, 2, &(ta_key_bounds){{1, 0}, {1, 0}}), wanted);
    }
    ta_tile_release(raster);
    ta_tile_release(holed);
}

static ta_status run_everything(void *raster, ta_error *err)
{
    ta_flow *flow;
    ta_status status = ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 1), &flow, err);
    if (status != TA_OK)
        return status;
    ta_layer *zones = ta_layer_with_tile_size(ta_layer_from_tile(flow, raster, NULL), 4);
    ta_layer *values = step(step(step(zones, TA_FOCAL_MEDIAN, 4), FORMULA, 0), TERRAIN + TA_TERRAIN_SLOPE, 0);
    ta_layer_statistics(values);
    const ta_zonal_table *medians = ta_layer_zonal(
        zones, zones, TA_OPTIONS(ta_zonal_options, .percents = (const double[]){50}, .percent_count = 1));
    const ta_zonal_table *classes =
        ta_layer_zonal(zones, NULL, TA_OPTIONS(ta_zonal_options, .by_class = true));
    if ((status = ta_flow_run(flow, err)) == TA_OK) {
        assert_true(medians->count == 2 && medians->rows[1].zone == 9 &&
                    medians->rows[1].percentiles[0] == 9);
        assert_true(classes->count == 2 && classes->rows[0].class_value == -4 && classes->rows[0].area == 3);
    }
    ta_flow_free(flow);
    return status;
}

static void any_allocation_may_fail(void)
{
    ta_tile *raster = TILE_ROW("int16", 9, -4, -4, 9, -4, 9);
    fail_each_allocation(run_everything, raster);
    ta_tile_release(raster);
}

int main(void)
{
    const struct CMUnitTest tests[] = {plain_test(cells_depend_on_nothing_but_the_raster),
                                       plain_test(missing_tiles_are_nodata),
                                       plain_test(any_allocation_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

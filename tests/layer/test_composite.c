/* Dates, and reductions over scenes against a plain reference for each cell. */
#include <stdlib.h>

#include "support/support.h"
#include "support/tiles.h"

enum { COLS = 150, ROWS = 9, MOST = 41 };

static ta_flow *new_flow(size_t memory)
{
    ta_flow *flow;
    assert_ok(ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 2, .memory = memory), &flow, &err));
    return flow;
}

static double cell_of(const ta_tile *tile, int band, int cell)
{
    double value;
    assert_ok(ta_tile_get_double(tile, band, cell % COLS, cell / COLS, &value, &err));
    return value;
}

static int day_of(int scene)
{
    return 18000 + scene * 17 % 23; /* out of order, and with repeats */
}

/* Every third scene lacks its first keys. */
static bool has_cell(int scene, int cell)
{
    return scene % 3 != 1 || cell % COLS >= 64;
}

static ta_layer *dated_scenes(ta_flow *flow, ta_tile *const *rasters, int count)
{
    ta_layer *layers[MOST];
    for (int scene = 0; scene < count; scene++) {
        ta_layer *layer = ta_layer_with_tile_size(ta_layer_from_tile(flow, rasters[scene], NULL), 64);
        layer = has_cell(scene, 0) ? layer : ta_layer_filter_keys(layer, (ta_key_bounds){{1, 0}, {9, 9}});
        layers[scene] = ta_layer_with_date(layer, ta_date_from_days(day_of(scene)));
    }
    return ta_layer_with_tile_size(ta_layer_union(layers, count), 140);
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Of the `count` valid values, in the order of their scenes. */
static double reduce_plainly(ta_reducer how, const double *values, const int *days, int count)
{
    double sorted[MOST], sum = 0, squares = 0, mode = NAN;
    int day_of_min = INT32_MAX, day_of_max = INT32_MAX;
    for (int i = 0; i < count; i++)
        sum += sorted[i] = values[i];
    qsort(sorted, (size_t)count, sizeof *sorted, compare);
    for (int i = 0, most = 0; i < count; i++) {
        int equal = 0;
        for (int k = 0; k < count; k++)
            equal += sorted[k] == sorted[i];
        mode = equal > most ? sorted[i] : mode;
        most = equal > most ? equal : most;
        squares += pow(values[i] - sum / count, 2);
        day_of_min = values[i] == sorted[0] && days[i] < day_of_min ? days[i] : day_of_min;
        day_of_max = values[i] == sorted[count - 1] && days[i] < day_of_max ? days[i] : day_of_max;
    }
    if (count == 0)
        return how.reduction == TA_REDUCE_COUNT ? 0 : NAN;
    const double rank = (how.reduction == TA_REDUCE_MEDIAN ? 0.5 : how.percent / 100) * (count - 1),
                 low = sorted[(int)rank];
    const double results[] = {
        0,         sorted[0],         sorted[count - 1], sum / count, sum, sqrt(squares / count),  count,
        values[0], values[count - 1], day_of_min,        day_of_max,  0,   [TA_REDUCE_MODE] = mode};
    return how.reduction == TA_REDUCE_MEDIAN || how.reduction == TA_REDUCE_PERCENTILE
               ? low + (sorted[(int)ceil(rank)] - low) * fmod(rank, 1)
               : results[how.reduction];
}

static void check_composite(int depth, size_t memory, const ta_reducer *reducers, int count, int min_count)
{
    ta_tile *rasters[MOST], *result;
    for (int scene = 0; scene < depth; scene++)
        rasters[scene] =
            scaled(random_tile((uint64_t)depth * MOST + (uint64_t)scene, COLS, ROWS, "int16 float32", false),
                   0.5, 1);
    ta_flow *flow = new_flow(memory);
    ta_layer_stitch(ta_layer_composite(dated_scenes(flow, rasters, depth), reducers, count,
                                       TA_OPTIONS(ta_composite_options, .min_count = min_count),
                                       ta_cell_type_of(TA_FLOAT64), NULL),
                    &result);
    assert_ok(ta_flow_run(flow, &err));
    for (int cell = 0; cell < COLS * ROWS; cell += 7)
        for (int band = 0; band < 2; band++) {
            double values[MOST], largest = 1;
            int days[MOST], valid = 0;
            for (int scene = 0; scene < depth; scene++) {
                days[valid] = day_of(scene);
                values[valid] = has_cell(scene, cell) ? cell_of(rasters[scene], band, cell) : NAN;
                largest = fmax(largest, fabs(values[valid]));
                valid += !isnan(values[valid]);
            }
            for (int k = 0; k < count; k++) {
                const bool too_few = valid < min_count && reducers[k].reduction != TA_REDUCE_COUNT;
                const double wanted = too_few ? NAN : reduce_plainly(reducers[k], values, days, valid),
                             got = cell_of(result, 2 * k + band, cell);
                if (isnan(got) != isnan(wanted) || fabs(got - wanted) > 1e-14 * largest)
                    fail_msg("%s of %d scenes at cell %d is %.17g, not %.17g",
                             ta_reducer_name(reducers[k]).text, depth, cell, got, wanted);
            }
        }
    ta_tile_release(result);
    ta_flow_free(flow);
    for (int scene = 0; scene < depth; scene++)
        ta_tile_release(rasters[scene]);
}

static void reducers_equal_the_reference(void)
{
    static const char *const names[] = {"min",    "max",   "mean",  "sum",         "stddev",
                                        "count",  "first", "last",  "date_of_min", "date_of_max",
                                        "median", "p0",    "p37.5", "p100",        "mode"};
    ta_reducer reducers[COUNT_OF(names)];
    for (int k = 0; k < COUNT_OF(names); k++) {
        assert_ok(ta_reducer_parse(names[k], &reducers[k], &err));
        assert_string_equal(ta_reducer_name(reducers[k]).text, names[k]);
    }
    for (int depth = 1; depth <= MOST; depth += 1 + depth / 9) {
        check_composite(depth, 0, reducers, COUNT_OF(names), 0);
        check_composite(depth, 0, reducers, 10, depth / 2 + 1);
    }
    check_composite(MOST, 300000, reducers + 9, 2, 30); /* in pieces of less than a row */
    assert_fails(ta_reducer_parse("p101", reducers, &err), TA_ERR_FORMAT, "p0 to p100");
}

static ta_status copy_last_tile(ta_tile *const *tiles, int count, const ta_place *place, void *user,
                                ta_tile **out, ta_error *err)
{
    (void)place, (void)user, (void)err;
    *out = ta_tile_retain(tiles[count - 1]);
    return TA_OK;
}

static ta_status reduce_by_period(void *rasters, ta_error *err)
{
    ta_flow *flow;
    ta_status status = ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 1, .memory = 40000), &flow, err);
    if (status != TA_OK)
        return status;
    /* The days are 2019-04-14, 05-01, 04-25, 04-19 and 05-06. */
    ta_layer *all = ta_layer_convert(dated_scenes(flow, rasters, 5), type_named("int16"), NULL);
    const ta_periods *months = ta_layer_group_by_period(
        ta_layer_filter_dates(all, (ta_date){2019, 4, 15}, (ta_date){0}), TA_PERIOD_MONTH);
    ta_tile *last = NULL, *median = NULL;
    if (months) {
        assert_int_equal(months->count, 2);
        assert_string_equal(ta_date_text(months->starts[1]).text, "2019-05-01");
        assert_int_equal(ta_layer_scene_count(months->layers[0]), 2);
        assert_int_equal(ta_layer_date(months->layers[0], 1).day, 19);
        const ta_band_info *band = ta_layer_band(all, 0);
        ta_layer_stitch(ta_layer_reduce_stack(months->layers[0], copy_last_tile, NULL, &band, 1), &last);
        ta_layer *one = ta_layer_select_scenes(all, (int[]){2, 2}, 2);
        ta_layer_stitch(
            ta_layer_composite(one, &(ta_reducer){TA_REDUCE_MEDIAN, 0}, 1, NULL, band->type, NULL), &median);
    }
    if ((status = ta_flow_run(flow, err)) == TA_OK) {
        assert_same_tile(last, ((ta_tile **)rasters)[3]);
        assert_same_tile(median, ((ta_tile **)rasters)[2]);
    }
    ta_tile_release(last);
    ta_tile_release(median);
    ta_flow_free(flow);
    return status;
}

static void scenes_keep_their_dates_and_survive_failing_allocations(void)
{
    ta_tile *rasters[5];
    for (int scene = 0; scene < COUNT_OF(rasters); scene++)
        rasters[scene] = random_tile((uint64_t)scene, COLS, 3, "int16", false);
    fail_each_allocation(reduce_by_period, rasters);

    ta_flow *flow = new_flow(0);
    ta_layer *two = dated_scenes(flow, rasters, 2);
    ta_layer_stack((ta_layer *[]){two, ta_layer_select_scenes(two, (int[]){1, 0}, 2)}, 2);
    assert_fails(ta_flow_check(flow, &err), TA_ERR_MISMATCH,
                 "of 2019-04-14 in one and of 2019-05-01 in another");
    ta_flow_free(flow);
    flow = new_flow(0);
    assert_null(ta_layer_group_by_period(ta_layer_from_tile(flow, rasters[0], NULL), TA_PERIOD_YEAR));
    assert_fails(ta_flow_check(flow, &err), TA_ERR_MISMATCH, "has no date");
    ta_flow_free(flow);
    for (int scene = 0; scene < COUNT_OF(rasters); scene++)
        ta_tile_release(rasters[scene]);
}

/* Scenes that are a few keys of a raster each. With `padded` they cover the grid, and have NoData for the
 * rest. */
static ta_tile *composite_of_patches(uint64_t seed, const ta_reducer *reducers, int count, bool padded,
                                     ta_counts *counts)
{
    enum { KEY = 7, KEYS = 40 };
    const ta_cell_type type = ta_cell_type_of(TA_FLOAT64);
    ta_flow *flow = new_flow(0);
    ta_layer *layers[MOST];
    const int scenes = 1 + (int)(seed * 13 % MOST);
    for (int scene = 0; scene < scenes; scene++) {
        ta_tile *raster = random_tile(seed + (uint64_t)scene, KEY * KEYS, KEY * 9, "int16 int16", false),
                *whole;
        const int mixed = (int)((seed * 31 + (uint64_t)scene) * 2654435761U % 1000003), col = mixed % KEYS,
                  row = mixed / KEYS % 9;
        ta_layer *keys = ta_layer_with_tile_size(ta_layer_from_tile(flow, raster, NULL), KEY);
        layers[scene] = ta_layer_filter_keys(
            keys, (ta_key_bounds){{col, row}, {col + scene % 5 / 4 * 3, row + scene % 2}});
        ta_tile_release(raster);
        if (!padded)
            continue;
        ta_reader *reader;
        assert_ok(ta_reader_new(flow, NULL, &reader, &err));
        assert_ok(ta_reader_read(reader, layers[scene], (ta_window){0, 0, KEY * KEYS, KEY * 9}, NULL, &whole,
                                 &err));
        ta_reader_free(reader);
        layers[scene] = ta_layer_from_tile(flow, whole, NULL);
        ta_tile_release(whole);
    }
    ta_tile *result = NULL;
    ta_layer *all = ta_layer_composite(ta_layer_union(layers, scenes), reducers, count, NULL, type,
                                       TA_OPTIONS(ta_kernel_options, .counts = counts));
    ta_layer_stitch(ta_layer_with_tile_size(all, seed % 2 ? 512 : 50), &result);
    assert_ok(ta_flow_run(flow, &err));
    ta_flow_free(flow);
    return result;
}

static void scattered_scenes_equal_padded_ones(void)
{
    static const ta_reducer reducers[] = {{TA_REDUCE_COUNT, 0},
                                          {TA_REDUCE_STDDEV, 0},
                                          {TA_REDUCE_LAST, 0},
                                          {TA_REDUCE_BEST, 0},
                                          {TA_REDUCE_MEDIAN, 0}};
    for (uint64_t seed = 0; seed < 18; seed++) {
        const int count = 3 + (int)(seed % 3);
        ta_counts counts = {0}, wanted = {0};
        check_and_release(composite_of_patches(seed, reducers, count, false, &counts),
                          composite_of_patches(seed, reducers, count, true, &wanted));
        assert_memory_equal(&counts, &wanted, sizeof counts);
    }
}

static void dates_are_found_in_paths(void)
{
    static const char *const cases[][2] = {
        {"2001-01-01/LC08_L2SP_008059_20191201_20200825_B4.TIF", "2019-12-01"},
        {"HLS.S30.T10SEG.2020366T184919.v2.0.B04.tif", "2020-12-31"},
        {"CBERS-4_AWFI_022024_B15_2018-02-18.tif", "2018-02-18"},
        {"tiles/31/U/2022/6/3/0/B04.tif", "2022-06-03"},
        {"20200229103000/", "2020-02-29"},
        {"a_20190229_2019366_3607717_120191201_2019-12_01.tif", "none"},
        {"5876232_2035110_2022-08-23_2233_SR.tif", "2022-08-23"},
        {"2035110_20220823.tif", "2022-08-23"},
        {"id20110304_2022_08_23.tif", "2022-08-23"},
        {"tile_2035_1_2_20220823.tif", "2022-08-23"},
        {"LC08_L2SP_008059_20191201_20200825_02_T1_clip_2023-01-05.tif", "2019-12-01"},
        {"MOD13Q1.A2019335.h18v04.061_20230105.tif", "2019-12-01"},
        {"p_2019-01.tif", "2019-01-01"},
        {"chirps-v2.0.2020.06.tif", "2020-06-01"},
        {"p_2019_07_10m.tif", "2019-07-01"},
        {"p_2019.tif", "2019-01-01"},
        {"run_2024-03-05/p_2019-02.tif", "2019-02-01"},
        {"2019-02-17/p_2019-02.tif", "2019-02-17"},
        {"2022-08-23/tile_2001_05.tif", "2022-08-23"},
        {"2019-02/a.tif", "none"},
        {"p_2019-02-30.tif", "none"},
        {"p_2019-13.tif", "none"},
        {"tile_500_2000.tif", "none"},
        {"scene2001.tif", "none"},
        {"", "none"},
        {"2019-", "none"}};
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(ta_date_text(ta_date_in_path(cases[i][0])).text, cases[i][1]);
    assert_int_equal(ta_date_to_days((ta_date){2000, 3, 1}), 11017);
    assert_int_equal(ta_date_from_days(-1).year, 1969);
    assert_false(ta_date_is_valid((ta_date){1900, 2, 29}));
}

/* Scenes at 0, 6 and 18 hours that hold their own `date`, and the same in two later years. */
static ta_status follow_time(void *raster, ta_error *err)
{
    ta_flow *flow;
    ta_status status = ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 1), &flow, err);
    if (status != TA_OK)
        return status;
    const ta_cell_type exact = ta_cell_type_of(TA_FLOAT64);
    ta_layer *cells = ta_layer_from_tile(flow, raster, NULL), *scenes[3], *years[3];
    const ta_date starts[] = {{2020, 1, 1}, {2021, 1, 1}, {2022, 1, 1}};
    for (int i = 0; i < 3; i++) {
        scenes[i] = ta_layer_with_time(ta_layer_with_date(cells, starts[0]), i * (i + 1) * 3 * 3600);
        years[i] = ta_layer_formula("year", (const char *[]){"A"},
                                    (ta_layer *[]){ta_layer_with_date(cells, starts[i])}, 1, exact);
    }
    ta_layer *dates = ta_layer_formula("[date, 2 * date]", (const char *[]){"A"},
                                       (ta_layer *[]){ta_layer_union(scenes, 3)}, 1, exact);
    const ta_reducer how[] = {{TA_REDUCE_SLOPE, 0}, {TA_REDUCE_SEN, 0}, {TA_REDUCE_GEOMEDIAN, 0}};
    const ta_periods *z = ta_periods_anomaly(
        &(ta_periods){3, starts, years}, TA_PERIOD_YEAR,
        TA_OPTIONS(ta_anomaly_options, .kind = TA_ANOMALY_Z, .last_year = 2021, .first = {2022, 6, 1}), exact,
        NULL);
    ta_tile *trend = NULL, *unusual = NULL;
    ta_layer_stitch(ta_layer_composite(dates, how, 3, NULL, exact, NULL), &trend);
    if (z)
        ta_layer_stitch(z->layers[0], &unusual);
    if ((status = ta_flow_run(flow, err)) == TA_OK) {
        const double wanted[] = {365.25, 730.5, 365.25, 730.5, 18262.25, 36524.5};
        for (int band = 0; band < COUNT_OF(wanted); band++)
            assert_true(fabs(cell_of(trend, band, COLS - 1) - wanted[band]) < 1e-6);
        assert_true(ta_layer_days(dates, 2) == 18262.75 && cell_of(unusual, 0, 0) == 3);
    }
    ta_tile_release(trend);
    ta_tile_release(unusual);
    ta_flow_free(flow);
    return status;
}

static void time_reaches_formulas_trends_and_anomalies(void)
{
    ta_tile *raster = random_tile(1, COLS, 1, "int16", false);
    fail_each_allocation(follow_time, raster);
    ta_tile_release(raster);
}

int main(void)
{
    const struct CMUnitTest tests[] = {each_cpu_test(reducers_equal_the_reference),
                                       plain_test(scenes_keep_their_dates_and_survive_failing_allocations),
                                       plain_test(scattered_scenes_equal_padded_ones),
                                       plain_test(time_reaches_formulas_trends_and_anomalies),
                                       plain_test(dates_are_found_in_paths)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

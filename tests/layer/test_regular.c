/* Regular dates as a layer like any other. tests/cli/test_series.py checks the arithmetic. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/support.h"

enum { COLS = 150, ROWS = 40, SCENES = 6, APART = 20, FIRST_DAY = 18000, DATES = (SCENES - 1) * APART + 1 };

static atomic_long cells_read;

/* Each cell is its column plus the days since the first. */
static ta_status make_cells(const ta_place *place, void *days, ta_tile **out, ta_error *err)
{
    const ta_window window = place->window;
    cells_read += (long)window.cols * window.rows;
    ta_status status = ta_tile_new(window.cols, window.rows, 1, ta_cell_type_of(TA_INT16), out, err);
    for (int i = 0; status == TA_OK && i < window.cols * window.rows; i++)
        status = ta_tile_set_double(*out, 0, i % window.cols, i / window.cols,
                                    window.col + i % window.cols + *(const int *)days, err);
    return status;
}

static ta_layer *daily(ta_flow *flow, int tile_size, ta_counts *counts)
{
    static int days[SCENES] = {40, 0, 100, 20, 80, 60};
    const ta_grid grid = {sizeof grid, COLS, .rows = ROWS};
    const ta_band_info band = {sizeof band, .type = ta_cell_type_of(TA_INT16)}, *bands = &band;
    ta_layer *scenes[SCENES];
    for (int i = 0; i < SCENES; i++)
        scenes[i] = ta_layer_with_date(ta_layer_source(flow, &grid, &bands, 1, make_cells, &days[i]),
                                       ta_date_from_days(FIRST_DAY + days[i]));
    cells_read = 0;
    return ta_layer_regular_dates(ta_layer_with_tile_size(ta_layer_union(scenes, SCENES), tile_size),
                                  TA_OPTIONS(ta_regular_options, .days = 1), ta_cell_type_of(TA_FLOAT32),
                                  TA_OPTIONS(ta_kernel_options, .counts = counts));
}

static ta_flow *new_flow(size_t memory)
{
    ta_flow *flow;
    assert_ok(ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 2, .memory = memory), &flow, &err));
    return flow;
}

static void assert_columns_plus(const ta_tile *tile, int band, double days)
{
    for (int cell = 0; cell < COLS * ROWS; cell += 7) {
        double value;
        assert_ok(ta_tile_get_double(tile, band, cell % COLS, cell / COLS, &value, &err));
        assert_same_double(value, cell % COLS + days);
    }
}

static void reductions_read_each_input_once(void)
{
    static const ta_reducer reducers[] = {{.reduction = TA_REDUCE_MEAN}, {.reduction = TA_REDUCE_MEDIAN}};
    for (int i = 0; i < 4; i++) {
        ta_flow *flow = new_flow(0);
        ta_counts counts = {0};
        ta_tile *result;
        ta_layer *dates = daily(flow, i < 2 ? 32 : 512, &counts);
        assert_int_equal(ta_layer_scene_count(dates), DATES);
        assert_int_equal(ta_date_to_days(ta_layer_date(dates, 33)), FIRST_DAY + 33);
        ta_layer_stitch(
            ta_layer_composite(dates, &reducers[i % 2], 1, NULL, ta_cell_type_of(TA_FLOAT64), NULL), &result);
        assert_ok(ta_flow_run(flow, &err));
        assert_columns_plus(result, 0, 50);
        assert_int_equal(cells_read, SCENES * COLS * ROWS);
        assert_int_equal(counts.valid, DATES * COLS * ROWS);
        ta_tile_release(result);
        ta_flow_free(flow);
    }
}

static void little_memory_takes_batches(void)
{
    ta_flow *flow = new_flow(1 << 20);
    ta_tile *result;
    ta_layer_stitch(ta_layer_composite(daily(flow, 512, NULL), &(ta_reducer){.reduction = TA_REDUCE_MEAN}, 1,
                                       NULL, ta_cell_type_of(TA_FLOAT64), NULL),
                    &result);
    assert_ok(ta_flow_run(flow, &err));
    assert_columns_plus(result, 0, 50);
    assert_true(cells_read > (long)SCENES * COLS * ROWS);
    ta_tile_release(result);
    ta_flow_free(flow);
}

static void scenes_can_be_picked_and_resampled_again(void)
{
    ta_flow *flow = new_flow(0);
    ta_layer *weekly = ta_layer_regular_dates(
        daily(flow, 64, NULL),
        TA_OPTIONS(ta_regular_options, .days = 7, .first = ta_date_from_days(FIRST_DAY + 3)),
        ta_cell_type_of(TA_INT16), NULL);
    ta_layer *picked = ta_layer_scenes_as_bands(ta_layer_select_scenes(weekly, (int[]){5, 2}, 2));
    assert_string_equal(ta_layer_band(picked, 1)->name, ta_date_text(ta_date_from_days(FIRST_DAY + 17)).text);
    ta_tile *result;
    ta_layer_stitch(picked, &result);
    assert_ok(ta_flow_run(flow, &err));
    assert_columns_plus(result, 0, 38);
    assert_columns_plus(result, 1, 17);
    assert_int_equal(cells_read, SCENES * COLS * ROWS);
    ta_tile_release(result);
    ta_flow_free(flow);
}

static void zonal_has_a_row_for_each_date(void)
{
    ta_flow *flow = new_flow(0);
    const ta_zonal_table *table = ta_layer_zonal(daily(flow, 64, NULL), NULL, NULL);
    assert_ok(ta_flow_run(flow, &err));
    assert_int_equal(table->count, DATES);
    for (int date = 0; date < DATES; date++)
        assert_float_equal(table->rows[date].statistics.mean, (COLS - 1) / 2.0 + date, 1e-4);
    assert_int_equal(cells_read, SCENES * COLS * ROWS);
    ta_flow_free(flow);
}

static void files_of_all_dates_take_one_pass(void)
{
#if TA_HAS_GEOTIFF
    char folder[] = "regular-XXXXXX", names[DATES][40];
    const char *paths[DATES];
    assert_non_null(mkdtemp(folder));
    for (int i = 0; i < DATES; i++) {
        snprintf(names[i], sizeof names[i], "%s/%d.tif", folder, i);
        paths[i] = names[i];
    }
    ta_flow *flow = new_flow(0);
    ta_geotiff_write_scenes(daily(flow, 512, NULL), paths, NULL);
    assert_ok(ta_flow_run(flow, &err));
    assert_int_equal(cells_read, SCENES * COLS * ROWS);
    ta_tile *result;
    ta_layer_stitch(ta_geotiff_read(flow, paths[77], NULL), &result);
    assert_ok(ta_flow_run(flow, &err));
    assert_columns_plus(result, 0, 77);
    ta_tile_release(result);
    paths[9] = paths[3];
    ta_geotiff_write_scenes(daily(flow, 512, NULL), paths, NULL);
    assert_fails(ta_flow_run(flow, &err), TA_ERR_ARGUMENT, "two scenes");
    ta_flow_free(flow);
    for (int i = 0; i < DATES; i++)
        assert_int_equal(unlink(names[i]), 0);
    assert_int_equal(rmdir(folder), 0);
#else
    skip();
#endif
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        plain_test(reductions_read_each_input_once), plain_test(little_memory_takes_batches),
        plain_test(scenes_can_be_picked_and_resampled_again), plain_test(zonal_has_a_row_for_each_date),
        plain_test(files_of_all_dates_take_one_pass)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Plans: many scenes with no file, windows against the whole, and tables that read back. */
#include <stdio.h>

#include "support/files.h"

enum { SIDE = 30, STEP = 20 };

static ta_grid grid_at(ta_flow *flow, int epsg, double x, double y, int side)
{
    return (ta_grid){sizeof(ta_grid), side, side, {x, 10, 0, y, 0, -10}, .crs = ta_crs_from_epsg(flow, epsg)};
}

static void add_scene(ta_scene_list *list, const char *path, const ta_grid *grid, const char *pass, int day)
{
    const int scene =
        ta_scene_list_add(list, TA_OPTIONS(ta_scene_entry, .date = {2024, 6, day}, .pass = pass));
    ta_scene_list_add_asset(
        list, scene, TA_OPTIONS(ta_asset, .name = "A", .source = path, .is_declared = true, .grid = grid));
    ta_scene_list_add_asset(list, scene,
                            TA_OPTIONS(ta_asset, .name = "B", .source = "absent.tif", .is_declared = true));
    ta_scene_list_add_number(list, scene, "cloud", day);
}

static void windows_find_their_scenes_with_no_file(void)
{
    enum { ACROSS = 50 };
    ta_flow *flow = new_flow(1, 0);
    ta_scene_list *list = ta_scene_list_new(flow);
    for (int i = 0; i < ACROSS * ACROSS; i++) {
        const int col = i % ACROSS, row = i / ACROSS;
        const ta_grid grid = grid_at(flow, 32631, 500000 + 1000.0 * col, 4000000 - 1000.0 * row, 100);
        add_scene(list, "absent.tif", &grid, NULL, 1);
    }
    const ta_scene_plan *plan = ta_scene_list_plan(list, "A", NULL);
    assert_ok(ta_flow_check(flow, &err));
    assert_int_equal(ta_scene_plan_grid(plan)->cols, 100 * ACROSS);
    const ta_window window = {300, 199, 101, 2};
    const int wanted[] = {ACROSS + 3, ACROSS + 4, 2 * ACROSS + 3, 2 * ACROSS + 4, ACROSS * ACROSS};
    for (int i = 0, position = -1; i < COUNT_OF(wanted); i++)
        assert_int_equal(position = ta_scene_plan_next(plan, window, position + 1), wanted[i]);
    assert_null(ta_scene_plan_grid(ta_scene_list_plan(list, "A + B", NULL)));
    assert_ok(ta_flow_check(flow, &err));
    ta_flow_free(flow);
}

/* Overlapping squares in two passes, the last of them in the next UTM zone. */
static ta_scene_list *list_squares(ta_flow *flow, bool writes)
{
    ta_scene_list *list = ta_scene_list_new(flow);
    for (int i = 0; i < 5; i++) {
        const ta_grid grid = i < 4 ? grid_at(flow, 32631, 833800 + 10.0 * STEP * i, 1000 - 30.0 * i, SIDE)
                                   : grid_at(flow, 32632, 166300, 900, SIDE);
        char path[32];
        snprintf(path, sizeof path, "%d.tif", i);
        add_scene(list, path, &grid, i % 2 ? "odd" : "even", 1 + i % 2);
        if (!writes)
            continue;
        ta_tile *cells;
        assert_ok(ta_tile_new(SIDE, SIDE, 1, ta_cell_type_of(TA_INT16), &cells, &err));
        for (int k = 0; k < SIDE * SIDE; k++)
            assert_ok(
                ta_tile_set_double(cells, 0, k % SIDE, k / SIDE, k % 7 == i ? NAN : 1000.0 * i + k, &err));
        write_raster(cells, &grid, path, NULL);
        ta_tile_release(cells);
    }
    return list;
}

static ta_layer *sum_of(const ta_series *series)
{
    return ta_series_composite(series, &(ta_reducer){.reduction = TA_REDUCE_SUM}, 1, NULL,
                               ta_cell_type_of(TA_FLOAT64), NULL);
}

static void assert_part_of(const ta_tile *whole, ta_layer *layer, ta_window window)
{
    ta_tile *part = stitch(layer);
    for (int k = 0; k < window.cols * window.rows; k++) {
        const int col = k % window.cols, row = k / window.cols;
        double got, wanted;
        assert_ok(ta_tile_get_double(part, 0, col, row, &got, &err));
        assert_ok(ta_tile_get_double(whole, 0, window.col + col, window.row + row, &wanted, &err));
        assert_same_double(got, wanted);
    }
    ta_tile_release(part);
}

static void parts_and_a_table_have_the_cells_of_the_whole(void)
{
    ta_flow *flow = new_flow(2, 0);
    const ta_scene_list *list = list_squares(flow, true);
    const ta_scene_plan *plan = ta_scene_list_plan(list, "A + cloud", NULL);
    ta_layer *sum = sum_of(ta_scene_list_compile(list, "A + cloud", NULL));
    assert_ok(ta_flow_check(flow, &err));
    const ta_grid *grid = ta_scene_plan_grid(plan);
    assert_true(ta_grid_equal(grid, ta_layer_grid(sum)));
    ta_tile *whole = stitch(sum);
    for (int col = 0; col + 15 <= grid->cols; col += 15) {
        const ta_window window = {col, 0, 15, grid->rows};
        ta_flow *scope;
        assert_ok(ta_flow_new_scope(flow, NULL, &scope, &err));
        const ta_series *series = ta_scene_plan_compile(plan, scope, window);
        assert_in_range(ta_series_count(series), 1, 4);
        assert_part_of(whole, sum_of(series), window);
        ta_flow_free(scope);
    }
    ta_scene_list *again = ta_scene_list_new(flow);
    ta_scene_list_add_table(again, ta_scene_plan_table(plan));
    assert_part_of(whole, sum_of(ta_scene_list_compile(again, "A + cloud", NULL)),
                   (ta_window){0, 0, grid->cols, grid->rows});
    ta_tile_release(whole);
    ta_flow_free(flow);
}

static ta_status plan_and_freeze(void *user, ta_error *err)
{
    (void)user;
    ta_flow *flow;
    ta_status status = ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 1), &flow, err);
    if (status != TA_OK)
        return status;
    ta_scene_list *list = ta_scene_list_new(flow), *again = ta_scene_list_new(flow);
    add_scene(list, "0.tif", NULL, "p", 1);
    add_scene(list, "0.tif", NULL, "p", 2);
    ta_scene_list_add_definition(list, TA_EVERY_SCENE, "C", "A");
    ta_scene_list_add_definition(list, TA_EVERY_SCENE, "clear", "C > 0");
    const ta_series_options options = {sizeof options, .mask = "clear", .where = "cloud < 9"};
    ta_scene_list_add_table(again, ta_scene_plan_table(ta_scene_list_plan(list, "A", &options)));
    sum_of(ta_scene_list_compile(again, "A", &options));
    status = ta_flow_check(flow, err);
    ta_flow_free(flow);
    return status;
}

static void each_allocation_may_fail(void)
{
    ta_tile *cells = TILE_ROW("uint16ud0", 1, 2, 3);
    write_raster(cells, NULL, "0.tif", NULL);
    ta_tile_release(cells);
    fail_each_allocation(plan_and_freeze, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        file_test(windows_find_their_scenes_with_no_file),
        file_test(parts_and_a_table_have_the_cells_of_the_whole),
        file_test(each_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* frontend/viewing.h. The command's viewer tests it with CRSs and overviews. */
#include "frontend/viewing.h"
#include "support/support.h"

static double work_of(const char *formula)
{
    ta_expr *expr;
    assert_ok(ta_expr_compile(formula, &(ta_expr_input){.name = "A"}, 1, NULL, &expr, &err));
    const double work = ta_expr_work(expr);
    ta_expr_release(expr);
    return work;
}

static void work_counts_each_window_that_is_used(void)
{
    assert_same_double(work_of("focal_median(A, 10)") - work_of("A"), 21 * 21);
    assert_same_double(work_of("w = focal_median(A, 10); w + w") - work_of("A + A"), 21 * 21);
    assert_same_double(work_of("w = focal_median(A, 10); A"), work_of("A"));
    assert_same_double(ta_expr_work(NULL), 0);
}

static void a_layer_moves_to_a_grid_of_its_size(void)
{
    ta_flow *flow;
    ta_tile *tile, *cells;
    assert_ok(ta_flow_new(NULL, &flow, &err));
    assert_ok(ta_tile_new(3, 2, 1, ta_cell_type_of(TA_INT16), &tile, &err));
    assert_ok(ta_tile_set_int(tile, 0, 2, 1, 7, &err));
    ta_grid grid = {sizeof grid, 3, 2, .transform = {100, 10, 0, 50, 0, -10}};
    ta_layer *placed = ta_layer_with_grid(ta_layer_from_tile(flow, tile, NULL), &grid);
    const ta_grid corner = {sizeof corner, 1, 1, .transform = {120, 10, 0, 40, 0, -10}};
    ta_layer_stitch(ta_layer_regrid(placed, &corner, TA_RESAMPLE_NEAREST), &cells);
    assert_ok(ta_flow_run(flow, &err));
    int32_t value;
    assert_ok(ta_tile_get_int(cells, 0, 0, 0, &value, &err));
    assert_int_equal(value, 7);
    grid.cols++;
    assert_null(ta_layer_with_grid(placed, &grid));
    assert_fails(ta_flow_check(flow, &err), TA_ERR_MISMATCH, "4 x 2");
    ta_tile_release(cells);
    ta_tile_release(tile);
    ta_flow_free(flow);
}

static void add_area(const double *xy, size_t count, void *user)
{
    double twice = 0;
    for (size_t i = 0, next = 1; i < count; i++, next = (next + 1) % count)
        twice += xy[2 * i] * xy[2 * next + 1] - xy[2 * next] * xy[2 * i + 1];
    *(double *)user += fabs(twice) / 2;
}

static void an_outline_has_every_ring(void)
{
    static const double xy[] = {0, 0, 8, 0, 8, 8, 0, 8, 1, 1, 3, 1, 3, 2};
    ta_flow *flow;
    assert_ok(ta_flow_new(NULL, &flow, &err));
    const ta_features *polygon = ta_features_new(
        flow, TA_OPTIONS(ta_feature_arrays, .count = 1, .xy = xy, .vertex_count = 7,
                         .part_starts = (int64_t[]){0, 2}, .ring_starts = (int64_t[]){0, 4, 7},
                         .part_count = 1, .ring_count = 2));
    double area = 0;
    assert_true(ta_features_outline(flow, polygon, NULL, add_area, &area));
    assert_same_double(area, 64 + 1);
    assert_false(ta_features_outline(flow, NULL, NULL, add_area, &area));
    ta_flow_free(flow);
}

int main(void)
{
    const struct CMUnitTest tests[] = {plain_test(work_counts_each_window_that_is_used),
                                       plain_test(a_layer_moves_to_a_grid_of_its_size),
                                       plain_test(an_outline_has_every_ring)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

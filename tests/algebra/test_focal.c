/* Focal operations on tiles, against a window gathered cell by cell. */
#include <stdlib.h>

#include "support/tiles.h"

static const ta_focal_options windows[] = {
    {sizeof *windows, .radius = 1},
    {sizeof *windows, .radius = 7, .fill_nodata = true},
    {sizeof *windows, TA_SHAPE_CIRCLE, .radius = 4.5},
    {sizeof *windows, TA_SHAPE_CROSS, .radius = 40},
    {sizeof *windows, TA_SHAPE_ANNULUS, 3, .inner_radius = 2},
    {sizeof *windows, TA_SHAPE_WEDGE, 5, .start_angle = 90, .end_angle = 0, .fill_nodata = true}};

static bool is_inside(const ta_focal_options *window, int right, int down)
{
    const bool in_ring = hypot(right, down) <= window->radius && hypot(right, down) >= window->inner_radius;
    return window->shape == TA_SHAPE_SQUARE  ? true
           : window->shape == TA_SHAPE_CROSS ? right == 0 || down == 0
           : window->shape == TA_SHAPE_WEDGE ? in_ring && !(right > 0 && down < 0)
                                             : in_ring;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Fills in `wanted` for the operations up to the mode. */
static void summarise_window(const ta_tile *tile, const ta_focal_options *window, int col, int row,
                             double *wanted)
{
    double values[256];
    int count = 0;
    const int reach = (int)window->radius;
    const bool has_result = window->fill_nodata || !isnan(reference_load(tile, 0, col, row, false));
    for (int y = 0; has_result && y < ta_tile_rows(tile); y++)
        for (int x = col > reach ? col - reach : 0;
             abs(y - row) <= reach && x <= col + reach && x < ta_tile_cols(tile); x++)
            if (is_inside(window, x - col, y - row))
                count += !isnan(values[count] = reference_load(tile, 0, x, y, false));
    for (int op = TA_FOCAL_SUM; op <= TA_FOCAL_MODE; op++)
        wanted[op] = NAN;
    if (count == 0)
        return;
    qsort(values, (size_t)count, sizeof *values, compare);
    exact sum = 0, squares = 0;
    for (int i = 0, repeats = 0, most = 0; i < count; i++) {
        sum += values[i];
        repeats = i > 0 && values[i] == values[i - 1] ? repeats + 1 : 1;
        if (repeats > most) {
            most = repeats;
            wanted[TA_FOCAL_MODE] = values[i];
        }
    }
    for (int i = 0; i < count; i++)
        squares += (values[i] - sum / count) * (values[i] - sum / count);
    wanted[TA_FOCAL_SUM] = (double)sum;
    wanted[TA_FOCAL_MEAN] = (double)(sum / count);
    wanted[TA_FOCAL_MIN] = values[0];
    wanted[TA_FOCAL_MAX] = values[count - 1];
    wanted[TA_FOCAL_STDDEV] = sqrt((double)(squares / count));
    wanted[TA_FOCAL_MEDIAN] = (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static ta_tile *focal(const ta_tile *tile, int op, const ta_focal_options *window, ta_counts *counts)
{
    ta_tile *out;
    assert_ok(ta_focal(tile, (ta_focal_op)op, window, ta_cell_type_of(TA_FLOAT64),
                       TA_OPTIONS(ta_kernel_options, .counts = counts), &out, &err));
    return out;
}

static void every_shape_is_as_gathered(void)
{
    ta_tile *tiles[] = {random_tile(1, 133, 35, "int16", false), random_tile(2, 1, 3, "float32", false),
                        random_tile(3, 30, 9, "bool", false)};
    for (int i = 0; i < COUNT_OF(tiles) * COUNT_OF(windows); i++) {
        const ta_tile *tile = tiles[i % COUNT_OF(tiles)];
        const ta_focal_options *window = &windows[i / COUNT_OF(tiles)];
        ta_tile *got[TA_FOCAL_MODE + 1] = {0};
        for (int op = TA_FOCAL_SUM; op <= TA_FOCAL_MODE; op++)
            got[op] = focal(tile, op, window, NULL);
        for (int cell = 0, cols = ta_tile_cols(tile); cell < cols * ta_tile_rows(tile); cell++) {
            double wanted[TA_FOCAL_MODE + 1];
            summarise_window(tile, window, cell % cols, cell / cols, wanted);
            for (int op = TA_FOCAL_SUM; op <= TA_FOCAL_MODE; op++) {
                const double value = reference_load(got[op], 0, cell % cols, cell / cols, false);
                if (isnan(value) != isnan(wanted[op]) || fabs(value - wanted[op]) > 1e-13 * (1 + fabs(value)))
                    fail_msg("case %d, operation %d, cell %d: %.17g, not %.17g", i, op, cell, value,
                             wanted[op]);
            }
        }
        for (int op = TA_FOCAL_SUM; op <= TA_FOCAL_MODE; op++)
            ta_tile_release(got[op]);
    }
    for (int i = 0; i < COUNT_OF(tiles); i++)
        ta_tile_release(tiles[i]);
}

static void extremes_spoil_only_their_windows(void)
{
    ta_tile *tile = TILE_ROW("float64", INFINITY, NAN, -INFINITY, 1, 2, 3, 0x1p900, 4, 5, 6);
    ta_counts counts = {0};
    assert_row(focal(tile, TA_FOCAL_SUM, NULL, &counts), "float64", INFINITY, NAN, -INFINITY, -INFINITY, 6,
               0x1p900, 0x1p900, 0x1p900, 15, 11);
    assert_counts("sum", counts, (ta_counts){.valid = 9, .nodata = 1});
    counts = (ta_counts){0};
    ta_tile_release(focal(tile, TA_FOCAL_SUM, TA_OPTIONS(ta_focal_options, .fill_nodata = true), &counts));
    assert_counts("filled", counts, (ta_counts){.valid = 9, .nodata = 1, .undefined = 1});
    ta_tile_release(tile);
}

static void a_small_spread_survives_a_large_mean(void)
{
    ta_tile *tile = TILE_ROW("float64", 1e12 + 0.1, 1e12 + 0.1, 1e12 + 0.1, NAN, 1e12, 1e12 + 1);
    assert_row(focal(tile, TA_FOCAL_STDDEV, NULL, NULL), "float64", 0, 0, 0, NAN, 0.5, 0.5);
    assert_fails(ta_focal(tile, TA_FOCAL_SUM, NULL, type_named("float64"),
                          TA_OPTIONS(ta_kernel_options, .into = tile), NULL, &err),
                 TA_ERR_ARGUMENT, "its own input");
    ta_tile_release(tile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {each_cpu_test(every_shape_is_as_gathered),
                                       each_cpu_test(extremes_spoil_only_their_windows),
                                       each_cpu_test(a_small_spread_survives_a_large_mean)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

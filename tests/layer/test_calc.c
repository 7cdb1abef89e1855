/* Formulas over layers: what is read, missing tiles, positions, explanations and alignment. */
#include <stdio.h>
#include <string.h>

#include "support/threads.h"
#include "support/tiles.h"

static char told[4096];

static void keep_notice(const char *text, void *user)
{
    (void)user;
    snprintf(told + strlen(told), sizeof told - strlen(told), "%s\n", text);
}

static ta_flow *telling_flow(int threads)
{
    ta_flow *flow;
    told[0] = '\0';
    assert_ok(
        ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = threads, .notice = keep_notice), &flow, &err));
    return flow;
}

/* Takes over the tile. */
static ta_layer *placed(ta_flow *flow, ta_tile *cells, double x, double y, double cell_size)
{
    ta_layer *layer =
        ta_layer_from_tile(flow, cells,
                           TA_OPTIONS(ta_grid, .cols = ta_tile_cols(cells), .rows = ta_tile_rows(cells),
                                      .transform = {x, cell_size, 0, y, 0, -cell_size}));
    ta_tile_release(cells);
    return layer;
}

static ta_layer *calc(const char *formula, ta_layer *a, ta_layer *b, const ta_grid_options *grid)
{
    ta_expr *expr;
    const ta_expr_input inputs[] = {ta_layer_as_input(a, "A"), ta_layer_as_input(b, "B")};
    assert_ok(ta_expr_compile(formula, inputs, 2, NULL, &expr, &err));
    ta_layer *result = ta_layer_calc(expr, (ta_layer *[]){a, b}, grid, ta_cell_type_of(TA_FLOAT64), NULL);
    ta_expr_release(expr);
    return result;
}

static ta_tile *cells_of(ta_flow *flow, ta_layer *layer)
{
    ta_tile *cells = NULL;
    ta_layer_stitch(layer, &cells);
    assert_ok(ta_flow_run(flow, &err));
    return cells;
}

static ta_status count_cells(const ta_tile *tile, const ta_place *place, void *user, ta_tile **out,
                             ta_error *err)
{
    (void)err;
    *(atomic_int *)user += place->window.cols * place->window.rows;
    *out = ta_tile_retain(tile);
    return TA_OK;
}

static ta_layer *counted(ta_layer *layer, atomic_int *cells_read)
{
    const ta_expr_input input = ta_layer_as_input(layer, "");
    return ta_layer_map_bands(layer, count_cells, cells_read, input.bands, input.band_count);
}

static void layers_give_the_cells_of_tiles_from_one_read(void)
{
    static const char formula[] = "t = nd(A, B[2]); [t, square = t * t, B * A + idxX - row() * ncols()]";
    ta_tile *tiles[] = {scaled(random_tile(1, 70, 45, "uint16", false), 1e-4, -0.1),
                        random_tile(2, 70, 45, "int8 float32", true)};
    ta_tile *wanted;
    ta_expr *expr;
    assert_ok(
        ta_expr_compile(formula, (ta_expr_input[]){{"A", 1, NULL}, {"B", 2, NULL}}, 2, NULL, &expr, &err));
    assert_ok(ta_expr_run(expr, tiles, ta_cell_type_of(TA_FLOAT64), NULL, &wanted, &err));
    for (int i = 0; i < THREAD_COUNTS; i++) {
        ta_flow *flow = telling_flow(thread_counts[i]);
        ta_layer *layers[2];
        atomic_int reads[2] = {0};
        for (int k = 0; k < 2; k++)
            layers[k] =
                counted(ta_layer_with_tile_size(ta_layer_from_tile(flow, tiles[k], NULL), 16 + i), &reads[k]);
        ta_layer *result = calc(formula, layers[0], layers[1], NULL);
        check_and_release(cells_of(flow, result), ta_tile_retain(wanted));
        assert_true(reads[0] == 70 * 45 && reads[1] == 70 * 45);
        assert_string_equal(ta_layer_band(result, 1)->name, "square");
        assert_non_null(strstr(told, "-0.1"));
        ta_tile_release(cells_of(flow, calc("A + 1", layers[0], layers[1], NULL)));
        assert_int_equal(reads[1], 70 * 45);
        ta_flow_free(flow);
    }
    ta_expr_release(expr);
    ta_tile_release(wanted), ta_tile_release(tiles[0]), ta_tile_release(tiles[1]);
}

static void missing_tiles_read_as_nodata(void)
{
    ta_flow *flow = telling_flow(2);
    ta_layer *all = ta_layer_with_tile_size(placed(flow, TILE_ROW("uint8raw", 1, 2, 3, 4), 0, 0, 1), 2);
    ta_layer *left = ta_layer_filter_keys(all, (ta_key_bounds){{0, 0}, {0, 0}});
    assert_row(cells_of(flow, calc("A + B", left, all, NULL)), "float64", 2, 4, NAN, NAN);
    assert_row(cells_of(flow, calc("coalesce(A, -B)", left, all, NULL)), "float64", 1, 2, -3, -4);
    assert_row(cells_of(flow, calc("isnull(A)", left, all, NULL)), "float64", 0, 0, 1, 1);
    ta_flow_free(flow);
}

static void flags_keep_their_width_and_may_fill_many_bands(void)
{
    ta_flow *flow = telling_flow(2);
    ta_layer *a = placed(flow, TILE_ROW("uint8raw", 1), 0, 0, 1),
             *b = placed(flow, TILE_ROW("uint8raw", 0, 0), 0, 0, 1);
    assert_row(cells_of(flow, calc("~A + B", a, b, TA_OPTIONS(ta_grid_options, .extent = TA_EXTENT_UNION))),
               "float64", 254, NAN);
    static const int first_band[2 * TA_MAX_FLOW_DEPTH];
    ta_tile *cells =
        cells_of(flow, calc("A & 1", ta_layer_select_bands(a, first_band, COUNT_OF(first_band)), b, NULL));
    assert_same_double(reference_load(cells, COUNT_OF(first_band) - 1, 0, 0, false), 1);
    ta_tile_release(cells);
    ta_flow_free(flow);
}

static void positions_are_those_of_the_whole_grid(void)
{
    ta_flow *flow = telling_flow(2);
    ta_layer *a =
        ta_layer_with_tile_size(placed(flow, random_tile(1, 5, 4, "uint8", false), 100, 900, 10), 2);
    ta_tile *cells = cells_of(
        flow, ta_layer_crop(calc("[col(), row(), x(), y(), ncols(), nrows(), ewres(), nsres()]", a, a, NULL),
                            (ta_window){3, 2, 1, 1}));
    static const double wanted[] = {4, 3, 135, 875, 5, 4, 10, 10};
    for (int band = 0; band < COUNT_OF(wanted); band++)
        assert_same_double(reference_load(cells, band, 0, 0, false), wanted[band]);
    ta_tile_release(cells);
    ta_flow_free(flow);
}

static void keep_step(const char *text, double value, void *user)
{
    (void)user;
    snprintf(told + strlen(told), sizeof told - strlen(told), "%s: %g\n", text, value);
}

static void explaining_reads_one_cell(void)
{
    ta_flow *flow = telling_flow(2);
    atomic_int reads = 0;
    ta_layer *a = counted(placed(flow, scaled(TILE_ROW("uint16", 1, 4000, 1), 1e-4, -0.1), 0, 0, 1), &reads);
    ta_layer *result =
        calc("(A - B) / (A + B)", a, placed(flow, TILE_ROW("float64", 1, 0.05, 1), 0, 0, 1), NULL);
    ta_layer_explain(result, 1, 0, keep_step, NULL);
    assert_ok(ta_flow_run(flow, &err));
    static const char *const steps[] = {"raw(A): 4000\n", "A: 0.3\n",      "B: 0.05\n",
                                        "A - B: 0.25\n",  "A + B: 0.35\n", ": 0.714286\n"};
    for (int i = 0; i < COUNT_OF(steps); i++)
        if (!strstr(told, steps[i]))
            fail_msg("no \"%s\" in\n%s", steps[i], told);
    assert_int_equal(reads, 1);
    ta_layer_explain(result, 3, 0, keep_step, NULL);
    assert_run_fails(flow, TA_ERR_ARGUMENT, "3");
}

static void grids_that_line_up_meet_on_the_finest(void)
{
    /* clang-format off */
    static const struct {
        double x, y, cell_size; /* of B, which is 1, 2, 3. A is 10 to 40 in cells of 10 from (0, 0). */
        ta_extent extent;
        double origin;
        int cols;
        exact wanted[6];
        bool told;
    } cases[] = {{1e-7, -1e-7, 10 + 1e-9, 0, 0, 3, {11, 22, 33}, true},
                 {20, 0, 10, 0, 20, 2, {31, 42}, true},
                 {0, 0, 20, 0, 0, 4, {11, 21, 32, 42}, true},
                 {-10, 10, 20, 0, 0, 4, {11, 22, 32, 43}, true},
                 {-50, 0, 30, 0, 0, 4, {12, 23, 33, 43}, true},
                 {-20, 0, 10, TA_EXTENT_UNION, -20, 6, {NAN, NAN, 13, NAN, NAN, NAN}, false}};
    /* clang-format on */
    for (int i = 0; i < 2 * COUNT_OF(cases); i++) {
        ta_flow *flow = telling_flow(2);
        ta_layer *a = placed(flow, TILE_ROW("uint8raw", 10, 20, 30, 40), 0, 0, 10);
        ta_layer *b = placed(flow, TILE_ROW("uint8raw", 1, 2, 3), cases[i / 2].x, cases[i / 2].y,
                             cases[i / 2].cell_size);
        ta_layer *sum = calc("A + B", i % 2 ? b : a, i % 2 ? a : b,
                             TA_OPTIONS(ta_grid_options, .extent = cases[i / 2].extent));
        check_and_release(cells_of(flow, sum),
                          tile_from("float64", cases[i / 2].cols, 1, cases[i / 2].wanted));
        assert_true(fabs(ta_layer_grid(sum)->transform[0] - cases[i / 2].origin) < 1e-6);
        assert_true(*told || !cases[i / 2].told);
        ta_flow_free(flow);
    }
    ta_flow *flow = telling_flow(1);
    ta_layer *a = placed(flow, TILE_ROW("uint8", 1, 2), 0, 0, 10);
    assert_row(
        cells_of(flow, calc("A + B", a, placed(flow, TILE_ROW("uint8", 1, 2), 1e-7, 0, 10 - 1e-9), NULL)),
        "float64", 2, 4);
    assert_row(cells_of(flow, calc("A", a, placed(flow, TILE_ROW("uint8", 1), 5, 5, 7), NULL)), "float64", 1,
               2);
    assert_string_equal(told, "");
    ta_flow_free(flow);
}

static void other_grids_are_refused_by_name(void)
{
    /* Half a cell apart, no multiple, drifting apart over the width, beside each other, and with no place. */
    static const double others[][3] = {{5, 0, 10}, {0, 0, 15}, {0, 0, 10.001}, {20000, 0, 10}, {0, 0, 0}};
    for (int i = 0; i < COUNT_OF(others); i++) {
        ta_flow *flow = telling_flow(1);
        ta_layer *a = placed(flow, random_tile(1, 2000, 1, "uint8", false), 0, 0, 10);
        ta_layer *b =
            placed(flow, random_tile(1, 1999, 1, "uint8", false), others[i][0], others[i][1], others[i][2]);
        const ta_grid_text first = ta_grid_describe(ta_layer_grid(a)),
                           second = ta_grid_describe(ta_layer_grid(b));
        assert_null(calc("A + B", a, b, NULL));
        assert_fails(ta_flow_check(flow, &err), TA_ERR_MISMATCH, first.text);
        assert_fails(ta_flow_check(flow, &err), TA_ERR_MISMATCH, second.text);
        assert_run_fails(flow, TA_ERR_MISMATCH, i < 3 ? "resampl" : "");
    }
}

static ta_status align_and_run(void *user, ta_error *err)
{
    ta_flow *flow;
    ta_expr *expr = NULL;
    ta_tile *cells = NULL;
    ta_status status = ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 1), &flow, err);
    ta_layer *layers[] = {
        ta_layer_from_tile(flow, user, TA_OPTIONS(ta_grid, 3, 1, .transform = {0, 1, 0, 0, 0, -1})),
        ta_layer_from_tile(flow, user, TA_OPTIONS(ta_grid, 3, 1, .transform = {1, 2, 0, 0, 0, -2}))};
    const ta_expr_input inputs[] = {ta_layer_as_input(layers[0], "A"), ta_layer_as_input(layers[1], "B")};
    status = status ? status : ta_flow_check(flow, err);
    status = status ? status : ta_expr_compile("[A + B, x()]", inputs, 2, NULL, &expr, err);
    if (status == TA_OK) {
        ta_layer *result = ta_layer_calc(expr, layers, NULL, ta_cell_type_of(TA_FLOAT32), NULL);
        ta_layer_explain(result, 0, 0, keep_step, NULL);
        ta_layer_stitch(result, &cells);
        status = ta_flow_run(flow, err);
    }
    ta_tile_release(cells);
    ta_expr_release(expr);
    ta_flow_free(flow);
    return status;
}

static void any_allocation_may_fail(void)
{
    ta_tile *cells = TILE_ROW("uint8raw", 1, 2, 3);
    fail_each_allocation(align_and_run, cells);
    ta_tile_release(cells);
}

int main(void)
{
    const struct CMUnitTest tests[] = {plain_test(layers_give_the_cells_of_tiles_from_one_read),
                                       plain_test(missing_tiles_read_as_nodata),
                                       plain_test(flags_keep_their_width_and_may_fill_many_bands),
                                       plain_test(positions_are_those_of_the_whole_grid),
                                       plain_test(explaining_reads_one_cell),
                                       plain_test(grids_that_line_up_meet_on_the_finest),
                                       plain_test(other_grids_are_refused_by_name),
                                       plain_test(any_allocation_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Lists of scenes and their series, against values worked out by hand and against float64. */
#include <stdio.h>
#include <string.h>

#include "layer/calc.h"
#include "support/files.h"

static const ta_reducer median = {.reduction = TA_REDUCE_MEDIAN};

/* Takes over the tile. */
static void save(const char *path, ta_tile *cells)
{
    write_raster(cells, NULL, path, NULL);
    ta_tile_release(cells);
}

static void save_three_dates(void)
{
    save("20200301_a.tif", TILE_ROW("uint16ud0", 30, 0, 0));
    save("20200101_a.tif", TILE_ROW("uint16ud0", 10, 4, 0));
    save("20200201_a.tif", TILE_ROW("uint16ud0", 50, 8, 0));
    save("base.tif", TILE_ROW("uint16ud0", 1, 2, 3));
}

static ta_scene_list *list_three_dates(ta_flow *flow)
{
    ta_scene_list *list = ta_scene_list_new(flow);
    ta_scene_list_add_globs(list, (ta_glob[]){{"A", "*_a.tif"}, {"B", "base.tif"}}, 2);
    return list;
}

static int add_file(ta_scene_list *list, const char *path, const ta_scene_entry *entry)
{
    const int scene = ta_scene_list_add(list, entry);
    ta_scene_list_add_asset(list, scene, TA_OPTIONS(ta_asset, .name = "A", .source = path));
    return scene;
}

static ta_layer *median_of(const ta_series *series)
{
    return ta_series_composite(series, &median, 1, NULL, ta_cell_type_of(TA_FLOAT64), NULL);
}

static void assert_cells(ta_layer *layer, double first, double second, double third)
{
    ta_tile *cells = stitch(layer);
    const double wanted[] = {first, second, third};
    for (int col = 0; col < COUNT_OF(wanted); col++) {
        double value;
        assert_ok(ta_tile_get_double(cells, 0, col, 0, &value, &err));
        assert_same_double(value, wanted[col]);
    }
    ta_tile_release(cells);
}

static void a_list_is_read_back_with_no_file_opened(void)
{
    ta_flow *flow = new_flow(1, 0);
    ta_scene_list *list = ta_scene_list_new(flow);
    char pass[] = "S2A 2020-01-01";
    const int scene = add_file(list, "absent.tif:2",
                               TA_OPTIONS(ta_scene_entry, .date = {2020, 1, 1}, .has_time = true, .time = 60,
                                          .pass = pass, .grid = TA_OPTIONS(ta_grid, .cols = 7, .rows = 9)));
    pass[0] = 'x';
    ta_scene_list_add_number(list, scene, "cloud", 12.5);
    ta_scene_list_add_definition(list, TA_EVERY_SCENE, "clear", "A > 0");
    assert_ok(ta_flow_check(flow, &err));
    assert_int_equal(ta_scene_list_count(list), 1);
    assert_string_equal(ta_scene_list_entry(list, 0)->pass, "S2A 2020-01-01");
    assert_int_equal(ta_scene_list_entry(list, 0)->grid->rows, 9);
    assert_string_equal(ta_scene_list_asset(list, 0, 0)->source, "absent.tif:2");
    assert_same_double(ta_scene_list_number(list, 0, 0)->value, 12.5);
    assert_string_equal(ta_scene_list_definition(list, TA_EVERY_SCENE, 0)->formula, "A > 0");
    assert_null(ta_scene_list_entry(list, 1));
    assert_null(ta_scene_list_asset(list, 0, 1));
    assert_null(ta_scene_list_compile(list, "A", NULL));
    assert_fails(ta_flow_check(flow, &err), TA_ERR_IO, "absent.tif");
    ta_flow_free(flow);
}

static void globs_are_dated_filtered_and_share_a_formula(void)
{
    save_three_dates();
    ta_flow *flow = new_flow(1, 0);
    const ta_scene_list *list = list_three_dates(flow);
    assert_string_equal(ta_scene_list_asset(list, TA_EVERY_SCENE, 0)->name, "B");
    const ta_series *all = ta_scene_list_compile(list, "A + B", NULL);
    assert_int_equal(ta_series_count(all), 3);
    assert_int_equal(ta_series_at(all, 2)->date.month, 3);
    assert_ptr_equal(ta_series_at(all, 0)->expr, ta_series_at(all, 2)->expr);
    assert_cells(median_of(all), 31, 8, NAN);
    assert_cells(
        median_of(ta_scene_list_compile(list, "A", TA_OPTIONS(ta_series_options, .first = {2020, 2, 1}))), 40,
        8, NAN);
    const ta_periods *months =
        ta_series_composite_per(all, TA_PERIOD_MONTH, &median, 1, NULL, ta_cell_type_of(TA_FLOAT64), NULL);
    assert_int_equal(months->count, 3);
    assert_cells(months->layers[1], 51, 10, NAN);
    ta_flow_free(flow);
}

static void scenes_keep_their_own_numbers_and_scaling(void)
{
    save_three_dates();
    ta_flow *flow = new_flow(1, 0);
    ta_scene_list *list = ta_scene_list_new(flow);
    for (int i = 0; i < 3; i++) {
        const int scene = ta_scene_list_add(list, NULL);
        ta_scene_list_add_asset(list, scene,
                                TA_OPTIONS(ta_asset, .name = "A", .source = "base.tif", .nodata = "3",
                                           .rescaling = {.has_scale = i == 2, .scale = 100}));
        ta_scene_list_add_number(list, scene, "gain", i + 1);
    }
    const ta_series *gained = ta_scene_list_compile(list, "A * gain", NULL);
    const ta_series *plain = ta_scene_list_compile(list, "A", NULL);
    assert_ptr_equal(ta_series_at(plain, 0)->expr, ta_series_at(plain, 1)->expr);
    const ta_reducer sum = {.reduction = TA_REDUCE_SUM};
    assert_cells(ta_series_composite(gained, &sum, 1, NULL, ta_cell_type_of(TA_FLOAT64), NULL), 303, 606,
                 NAN);
    assert_cells(ta_series_composite(plain, &sum, 1, NULL, ta_cell_type_of(TA_FLOAT64), NULL), 102, 204, NAN);
    ta_flow_free(flow);
}

static void a_day_is_merged_unless_times_differ(void)
{
    save_three_dates();
    ta_flow *flow = new_flow(1, 0);
    ta_scene_list *list = ta_scene_list_new(flow);
    add_file(list, "base.tif",
             TA_OPTIONS(ta_scene_entry, .date = {2020, 5, 1}, .has_time = true, .time = 900));
    add_file(list, "20200301_a.tif", TA_OPTIONS(ta_scene_entry, .date = {2020, 5, 1}));
    add_file(list, "20200101_a.tif", TA_OPTIONS(ta_scene_entry, .date = {2020, 5, 1}));
    ta_layer *days = ta_series_by_day(ta_scene_list_compile(list, "A", NULL));
    assert_int_equal(ta_layer_scene_count(days), 2);
    assert_int_equal(ta_layer_date(days, 0).month, 5);
    assert_cells(ta_layer_select_scenes(days, &(int){0}, 1), 30, 4, NAN);
    assert_cells(ta_layer_select_scenes(days, &(int){1}, 1), 1, 2, 3);
    ta_flow_free(flow);
}

static void note_scene(const char *scene, const char *why, void *user)
{
    assert_non_null(strstr(why, scene));
    snprintf(user, 64, "%s", scene);
}

static void unreadable_scenes_are_skipped_on_request(void)
{
    save_three_dates();
    save_text("20200201_a.tif", "<html>");
    ta_flow *flow = new_flow(1, 0);
    char skipped[64] = "";
    const ta_series *series = ta_scene_list_compile(
        list_three_dates(flow), "A",
        TA_OPTIONS(ta_series_options, .skip_unreadable = true, .unreadable = note_scene, .user = skipped));
    assert_string_equal(skipped, "20200201_a.tif");
    assert_int_equal(ta_series_at(series, 1)->listed, 2);
    assert_cells(median_of(series), 20, 4, NAN);
    ta_flow_free(flow);
}

static void copied_bands_keep_their_type_and_give_the_cells_of_float64(void)
{
    static const char *const types[] = {"uint16ud0", "int16", "uint16raw", "uint8ud7", "float32", "int32"};
    static const char *const formulas[] = {"A", "raw(A)", "A > B ? A : nodata", "[A, B]", "A + B"};
    const ta_reducer reducers[] = {
        median, {TA_REDUCE_MEAN, 0}, {TA_REDUCE_MODE, 0}, {TA_REDUCE_PERCENTILE, 10}};
    const ta_cell_type float64 = ta_cell_type_of(TA_FLOAT64);
    for (int trial = 0; trial < COUNT_OF(types) * 3; trial++) {
        const char *type = types[trial / 3];
        const ta_rescaling rescaling = {trial % 3 > 0, trial % 3 > 0, trial % 3 == 1 ? 2.75e-5 : -3, -0.2};
        ta_flow *flow = new_flow(1, 0);
        ta_scene_list *list = ta_scene_list_new(flow);
        for (int i = 0; i < 10; i++) {
            char path[32];
            snprintf(path, sizeof path, "%d_%d.tif", trial, i);
            save(path, random_tile((uint64_t)trial * 10 + (uint64_t)i, 40, 5, type, true));
            ta_scene_list_add_asset(
                list, i % 2 ? i / 2 : ta_scene_list_add(list, NULL),
                TA_OPTIONS(ta_asset, .name = i % 2 ? "B" : "A", .source = path, .rescaling = rescaling));
        }
        for (int k = 0; k < COUNT_OF(formulas); k++) {
            const ta_series *series = ta_scene_list_compile(list, formulas[k], NULL);
            ta_layer *narrow = ta_series_composite(series, reducers, COUNT_OF(reducers), NULL, float64, NULL);
            assert_ok(ta_flow_check(flow, &err));
            if (k == 0 && ta_storage_size(type_named(type).storage) <= 2)
                assert_true(ta_cell_type_equal(narrow->inputs[0]->bands[0].type, type_named(type)));
            ta_layer *wide = ta_layer_composite(ta_series_layer(series, float64), reducers,
                                                COUNT_OF(reducers), NULL, float64, NULL);
            check_and_release(stitch(narrow), stitch(wide));
        }
        ta_flow_free(flow);
    }
}

static void mistakes_are_named(void)
{
    save_three_dates();
    ta_flow *flow = new_flow(1, 0);
    ta_scene_list_add_globs(ta_scene_list_new(flow), (ta_glob[]){{"A", "*_a.tif"}, {"B", "b*.tif"}}, 2);
    assert_fails(ta_flow_check(flow, &err), TA_ERR_MISMATCH, "A has 3, B has 1");
    ta_flow_free(flow);

    flow = new_flow(1, 0);
    const ta_input_override misnamed = {"C", .nodata = "0"};
    ta_scene_list_compile(
        list_three_dates(flow), "A",
        TA_OPTIONS(ta_series_options,
                   .inputs = TA_OPTIONS(ta_input_options, .overrides = &misnamed, .override_count = 1)));
    assert_fails(ta_flow_check(flow, &err), TA_ERR_ARGUMENT, "no input named \"C\"");
    ta_flow_free(flow);

    flow = new_flow(1, 0);
    ta_scene_list_add_number(ta_scene_list_new(flow), 0, "cloud", 1);
    assert_fails(ta_flow_check(flow, &err), TA_ERR_ARGUMENT, "no scene 0");
    ta_flow_free(flow);

    flow = new_flow(1, 0);
    ta_scene_list_add(ta_scene_list_new(flow), TA_OPTIONS(ta_scene_entry, .date = {2021, 2, 29}));
    assert_fails(ta_flow_check(flow, &err), TA_ERR_ARGUMENT, "not a date");
    ta_flow_free(flow);
}

static ta_status build_composites(void *user, ta_error *err)
{
    (void)user;
    ta_flow *flow;
    const ta_status made = ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 1), &flow, err);
    if (made != TA_OK)
        return made;
    ta_scene_list *list = list_three_dates(flow);
    ta_scene_list_add_number(list, TA_EVERY_SCENE, "least", 2);
    const ta_series *series = ta_scene_list_compile(
        list, "A", TA_OPTIONS(ta_series_options, .mask = "B > least", .skip_unreadable = true));
    ta_series_by_day(series);
    ta_series_composite_per(series, TA_PERIOD_YEAR, &median, 1, NULL, ta_cell_type_of(TA_FLOAT32), NULL);
    const ta_status status = ta_flow_check(flow, err);
    ta_flow_free(flow);
    return status;
}

static void dated_bands_become_scenes_with_their_times(void)
{
    save_three_dates();
    ta_flow *flow = new_flow(1, 0);
    ta_inputs *inputs = ta_inputs_new(flow, NULL);
    ta_inputs_add(inputs, TA_OPTIONS(ta_asset, .name = "A", .source = "base.tif"));
    ta_layer *base = ta_inputs_at(inputs, 0)->layer;
    const ta_expr *bands =
        ta_inputs_compile(inputs, "[d20200102T0600 = 5 * A, d20200102T0000 = A, d20190101 = 0 * A]", NULL);
    ta_geotiff_write(ta_layer_calc(bands, &base, NULL, ta_cell_type_of(TA_FLOAT32), NULL), "stack.tif", NULL);
    assert_int_equal(ta_flow_run(flow, NULL), TA_OK);

    ta_scene_list *list = ta_scene_list_new(flow);
    add_file(list, "stack.tif", NULL);
    const ta_series *series = ta_scene_list_compile(
        list, "A", TA_OPTIONS(ta_series_options, .first = {2020, 1, 1}, .bands_as_scenes = true));
    assert_int_equal(ta_series_count(series), 2);
    const ta_series_scene *later = ta_series_at(series, 1);
    assert_true(later->listed == 0 && later->date.day == 2 && later->second == 6 * 3600 &&
                later->by_day == 1);
    assert_ptr_equal(later->expr, ta_series_at(series, 0)->expr);
    assert_cells(median_of(series), 3, 6, 9);
    ta_flow_free(flow);
}

static void each_allocation_may_fail(void)
{
    save_three_dates();
    fail_each_allocation(build_composites, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        file_test(a_list_is_read_back_with_no_file_opened),
        file_test(globs_are_dated_filtered_and_share_a_formula),
        file_test(scenes_keep_their_own_numbers_and_scaling),
        file_test(a_day_is_merged_unless_times_differ),
        file_test(unreadable_scenes_are_skipped_on_request),
        file_test(copied_bands_keep_their_type_and_give_the_cells_of_float64),
        file_test(mistakes_are_named),
        file_test(dated_bands_become_scenes_with_their_times),
        file_test(each_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What layers know before they run, and the steps that they refuse. */
#include <limits.h>
#include <string.h>

#include "support/threads.h"
#include "support/tiles.h"

static const ta_grid placed = {sizeof placed, 1100, 600, {1000, 10, 0, 5000, 0, -10}, .pixel_is_point = true};

static ta_status no_tile(const ta_place *place, void *user, ta_tile **out, ta_error *err)
{
    (void)place, (void)user, (void)out, (void)err;
    return TA_OK;
}

static ta_status never_map(const ta_tile *tile, const ta_place *place, void *user, ta_tile **out,
                           ta_error *err)
{
    (void)tile, (void)place, (void)user, (void)out;
    return ta_fail(err, TA_ERR_CALLBACK, "building ran a callback");
}

static ta_status never_reduce(const ta_tile *so_far, const ta_tile *next, const ta_place *place, void *user,
                              ta_tile **out, ta_error *err)
{
    (void)next;
    return never_map(so_far, place, user, out, err);
}

/* Two bands, described from memory that is gone once this returns. */
static ta_layer *scene_on(ta_flow *flow, ta_grid grid)
{
    char name[] = "red";
    ta_color palette[] = {{1, 2, 3, 4}, {5, 6, 7, 8}};
    const ta_band_info *bands[] = {TA_OPTIONS(ta_band_info, .type = type_named("uint16"),
                                              .scaling = {0.0001, -0.1}, .name = name, .unit = "1"),
                                   TA_OPTIONS(ta_band_info, .type = type_named("uint8raw"), .quality = true,
                                              .palette_size = 2, .palette = palette)};
    ta_layer *layer = ta_layer_source(flow, &grid, bands, 2, no_tile, NULL);
    name[0] = '\0';
    palette[1].blue = 0;
    return layer;
}

static void assert_band(const ta_layer *layer, int band, const char *type, double scale, double offset)
{
    const ta_band_info *info = ta_layer_band(layer, band);
    assert_string_equal(ta_cell_type_name(info->type).text, type);
    assert_true((info->scaling.scale == 0 ? 1 : info->scaling.scale) == scale &&
                info->scaling.offset == offset);
}

static void assert_bounds(const ta_layer *layer, ta_key_bounds wanted)
{
    const ta_key_bounds got = ta_layer_key_bounds(layer);
    assert_memory_equal(&got, &wanted, sizeof got);
}

static void metadata_follows_every_step(void)
{
    ta_flow *flow = new_flow(1, 0);
    ta_layer *scene = scene_on(flow, placed), *three = ta_layer_union((ta_layer *[]){scene, scene, scene}, 3);
    ta_layer *corner = ta_layer_filter_keys(scene, (ta_key_bounds){{2, 1}, {INT_MAX, INT_MAX}});
    ta_layer *first = ta_layer_filter_keys(scene, (ta_key_bounds){{INT_MIN, INT_MIN}, {0, 0}});
    const ta_band_info *both[] = {ta_layer_band(scene, 0), ta_layer_band(scene, 1)};
    const ta_key_bounds all = {{0, 0}, {2, 1}};
    const struct {
        const ta_layer *layer;
        int bands, scenes, tile_size, red, flags;
        ta_key_bounds bounds;
    } steps[] = {
        {scene, 2, 1, 512, 0, 1, all},
        {three, 2, 3, 512, 0, 1, all},
        {corner, 2, 1, 512, 0, 1, {{2, 1}, {2, 1}}},
        {ta_layer_union((ta_layer *[]){three, corner}, 2), 2, 4, 512, 0, 1, all},
        {ta_layer_union((ta_layer *[]){first, corner}, 2), 2, 2, 512, 0, 1, all},
        {ta_layer_reduce_by_key(three, never_reduce, NULL), 2, 1, 512, 0, 1, all},
        {ta_layer_select_bands(three, (int[]){1, 1, 0}, 3), 3, 3, 512, 2, 0, all},
        {ta_layer_stack((ta_layer *[]){scene, three}, 2), 4, 3, 512, 2, 1, all},
        {ta_layer_map_bands(corner, never_map, NULL, both, 2), 2, 1, 512, 0, 1, {{2, 1}, {2, 1}}},
        {ta_layer_with_tile_size(three, 100), 2, 3, 100, 0, 1, {{0, 0}, {10, 5}}},
        {ta_layer_with_tile_size(corner, 100), 2, 1, 100, 0, 1, {{10, 5}, {10, 5}}},
        {ta_layer_stack((ta_layer *[]){scene, ta_layer_with_tile_size(scene, 600)}, 2),
         4,
         1,
         600,
         0,
         3,
         {{0, 0}, {1, 0}}},
    };
    assert_ok(ta_flow_check(flow, &err));
    for (int i = 0; i < COUNT_OF(steps); i++) {
        const ta_layer *layer = steps[i].layer;
        assert_ptr_equal(ta_layer_flow(layer), flow);
        assert_true(ta_grid_equal(ta_layer_grid(layer), &placed) && ta_layer_grid(layer)->pixel_is_point);
        assert_int_equal(ta_layer_band_count(layer), steps[i].bands);
        assert_true(!ta_layer_band(layer, steps[i].bands) && !ta_layer_band(layer, -1));
        assert_int_equal(ta_layer_scene_count(layer), steps[i].scenes);
        assert_int_equal(ta_layer_tile_size(layer), steps[i].tile_size);
        assert_bounds(layer, steps[i].bounds);
        assert_band(layer, steps[i].red, "uint16", 0.0001, -0.1);
        assert_string_equal(ta_layer_band(layer, steps[i].red)->name, "red");
        assert_string_equal(ta_layer_band(layer, steps[i].red)->unit, "1");
        const ta_band_info *flags = ta_layer_band(layer, steps[i].flags);
        assert_true(flags->quality && !flags->name && flags->palette_size == 2 &&
                    flags->palette[1].blue == 7);
    }
    const ta_key_bounds none = ta_layer_key_bounds(ta_layer_filter_keys(corner, ta_layer_key_bounds(first)));
    assert_true(none.max.col < none.min.col || none.max.row < none.min.row);
    assert_ok(ta_flow_check(flow, &err));
    ta_flow_free(flow);
}

static void steps_that_compute_describe_their_results(void)
{
    ta_flow *flow = new_flow(1, 0);
    ta_layer *scene = scene_on(flow, placed),
             *layer = ta_layer_map(scene, never_map, NULL, type_named("float32"));
    assert_true(ta_layer_band_count(layer) == 1 && !ta_layer_band(layer, 0)->name);
    assert_band(layer, 0, "float32", 1, 0);

    layer = ta_layer_convert(scene, type_named("float64"), NULL);
    assert_band(layer, 0, "float64", 1, 0);
    assert_string_equal(ta_layer_band(layer, 0)->name, "red");
    layer = ta_layer_convert(scene, type_named("int16"), TA_OPTIONS(ta_kernel_options, .pack = {0.5, 2}));
    assert_band(layer, 0, "int16", 0.5, 2);

    layer = ta_layer_with_band(scene, 0,
                               TA_OPTIONS(ta_band_info, .type = type_named("uint16ud7"), .name = "B04"));
    assert_band(layer, 0, "uint16ud7", 1, 0);
    assert_string_equal(ta_layer_band(layer, 0)->name, "B04");
    assert_band(layer, 1, "uint8raw", 1, 0);
    assert_band(scene, 0, "uint16", 0.0001, -0.1);
    assert_ok(ta_flow_check(flow, &err));
    ta_flow_free(flow);
}

static void a_crop_keeps_its_place_on_the_ground(void)
{
    ta_flow *flow = new_flow(1, 0);
    const ta_window window = {500, 20, 513, 7};
    ta_layer *layer = ta_layer_crop(
        scene_on(flow, (ta_grid){sizeof placed, 1100, 600, .transform = {1000, 10, 1, 5000, 2, -10}}),
        window);
    assert_true(ta_grid_equal(ta_layer_grid(layer),
                              &(ta_grid){sizeof placed, 513, 7, .transform = {6020, 10, 1, 5800, 2, -10}}));
    assert_bounds(layer, (ta_key_bounds){{0, 0}, {1, 0}});

    ta_control_point point = {510, 25, 1, 2, 3};
    layer = scene_on(flow,
                     (ta_grid){sizeof placed, 1100, 600, .control_point_count = 1, .control_points = &point});
    point.x = 0;
    const ta_grid *grid = ta_layer_grid(ta_layer_crop(layer, window));
    assert_true(!ta_grid_has_transform(grid) && grid->control_point_count == 1);
    assert_memory_equal(grid->control_points, (&(ta_control_point){10, 5, 1, 2, 3}), sizeof point);
    ta_flow_free(flow);
}

static void layers_meet_only_on_one_grid(void)
{
    static const struct {
        ta_grid grid;
        bool equal;
    } cases[] = {
        {{sizeof placed, 1100, 600, .transform = {1000.005, 10, 0, 5000, 0, -10}}, true},
        {{sizeof placed, 1100, 600, .transform = {1000.02, 10, 0, 5000, 0, -10}}, false},
        {{sizeof placed, 1100, 600, .transform = {1000, 10.0001, 0, 5000, 0, -10}},
         false}, /* at the far corner */
        {{sizeof placed, 1100, 600, .transform = {1000, 10, 0.001, 5000, 0, -10}}, false},
        {{sizeof placed, 1100, 600, .transform = {1000, 10, 0, -1000, 0, 10}},
         false}, /* the same extent, upside down */
        {{sizeof placed, 1100, 601, .transform = {1000, 10, 0, 5000, 0, -10}}, false},
        {{sizeof placed, 1100, .rows = 600}, false},
    };
    for (int i = 0; i < 2 * COUNT_OF(cases); i++) {
        const ta_grid *grid = &cases[i / 2].grid;
        assert_int_equal(i % 2 ? ta_grid_equal(grid, &placed) : ta_grid_equal(&placed, grid),
                         cases[i / 2].equal);
        ta_flow *flow = new_flow(1, 0);
        ta_layer *layers[] = {scene_on(flow, placed), scene_on(flow, *grid)};
        assert_int_equal((i % 2 ? ta_layer_stack : ta_layer_union)(layers, 2) != NULL, cases[i / 2].equal);
        assert_fails(ta_flow_check(flow, &err), cases[i / 2].equal ? TA_OK : TA_ERR_MISMATCH,
                     ta_grid_describe(grid).text);
        ta_flow_free(flow);
    }
    assert_non_null(strstr(ta_grid_describe(&placed).text, "1100 x 600 cells of 10 x 10 from (1000, 5000)"));
    assert_string_equal(ta_crs_name(NULL), "none");
    assert_true(ta_crs_equal(NULL, NULL));
}

/* `step` may use `scene` and `flow`. */
#define assert_refused(step, status, words)       \
    do {                                          \
        ta_flow *flow = new_flow(1, 0);           \
        ta_layer *scene = scene_on(flow, placed); \
        assert_true(scene && !(step));            \
        assert_run_fails(flow, status, words);    \
    } while (0)
#define PAIR(a, b) (ta_layer *[]){a, b}, 2
#define RELABELLED(...) ta_layer_with_band(scene, 0, TA_OPTIONS(ta_band_info, __VA_ARGS__))

static void wrong_steps_are_refused_by_name(void)
{
    ta_tile *tile = TILE_ROW("uint16", 1, 2);
    const ta_cell_type type = type_named("uint16");
    ta_flow *other = new_flow(1, 0);
    assert_refused(ta_layer_select_bands(scene, (int[]){0, 2}, 2), TA_ERR_ARGUMENT, "band 2");
    assert_refused(ta_layer_select_bands(scene, (int[]){0}, 0), TA_ERR_ARGUMENT, "band");
    assert_refused(ta_layer_with_band(scene, -1, ta_layer_band(scene, 0)), TA_ERR_ARGUMENT, "band -1");
    assert_refused(RELABELLED(.type = type_named("int16")), TA_ERR_MISMATCH, "int16");
    assert_refused(RELABELLED(.type = type, .scaling = {INFINITY, 0}), TA_ERR_ARGUMENT, "inf");
    assert_refused(RELABELLED(.type = type, .palette_size = 2), TA_ERR_ARGUMENT, "palette");
    assert_refused(ta_layer_union(PAIR(scene, RELABELLED(.type = type))), TA_ERR_MISMATCH, "scal");
    assert_refused(
        ta_layer_union(PAIR(scene, RELABELLED(.type = type_named("uint16ud7"), .scaling = {0.0001, -0.1}))),
        TA_ERR_MISMATCH, "uint16ud7");
    assert_refused(ta_layer_union(PAIR(scene, ta_layer_select_bands(scene, (int[]){0}, 1))), TA_ERR_MISMATCH,
                   "band");
    assert_refused(ta_layer_stack(PAIR(ta_layer_union(PAIR(scene, scene)),
                                       ta_layer_union((ta_layer *[]){scene, scene, scene}, 3))),
                   TA_ERR_MISMATCH, "scenes");
    assert_refused(ta_layer_stack(PAIR(scene, scene_on(other, placed))), TA_ERR_ARGUMENT, "flow");
    assert_refused(ta_layer_stack(PAIR(NULL, scene)), TA_ERR_ARGUMENT, "NULL");
    assert_refused(ta_layer_crop(scene, (ta_window){1, 0, INT_MAX, 1}), TA_ERR_ARGUMENT, "1100 x 600");
    assert_refused(ta_layer_with_tile_size(scene, 0), TA_ERR_ARGUMENT, "0");
    assert_refused(ta_layer_map(scene, NULL, NULL, type), TA_ERR_ARGUMENT, "NULL");
    assert_refused(ta_layer_map(scene, never_map, NULL, (ta_cell_type){0}), TA_ERR_ARGUMENT, "storage");
    assert_refused(ta_layer_reduce_by_key(scene, NULL, NULL), TA_ERR_ARGUMENT, "NULL");
    assert_refused(ta_layer_convert(scene, type, TA_OPTIONS(ta_kernel_options, .into = tile)),
                   TA_ERR_ARGUMENT, "into");
    assert_refused(ta_layer_from_tile(flow, tile, &placed), TA_ERR_MISMATCH, "2 x 1");
    assert_refused(ta_layer_from_tile(flow, NULL, NULL), TA_ERR_ARGUMENT, "NULL");
    assert_refused(scene_on(flow, (ta_grid){sizeof placed, 5, .rows = -5}), TA_ERR_ARGUMENT, "-5");
    assert_refused(scene_on(flow, (ta_grid){sizeof placed, 5, .rows = TA_MAX_SIDE + 1}), TA_ERR_LIMIT,
                   "1073741825");
    assert_refused(scene_on(flow, (ta_grid){sizeof placed, 5, 5, .transform = {NAN, 1, 0, 0, 0, 1}}),
                   TA_ERR_ARGUMENT, "transform");
    ta_flow_free(other);
    ta_tile_release(tile);

    assert_true(!ta_layer_flow(NULL) && !ta_layer_grid(NULL) && !ta_layer_band(NULL, 0) &&
                !ta_layer_band_count(NULL));
    assert_true(!ta_layer_scene_count(NULL) && !ta_layer_tile_size(NULL) && !ta_layer_tiles(NULL));
    assert_null(ta_layer_crop(
        ta_layer_convert(ta_layer_map(scene_on(NULL, placed), never_map, NULL, type), type, NULL),
        (ta_window){0, 0, 1, 1}));
}

static void chains_and_scene_counts_have_limits(void)
{
    for (int doubling = 0; doubling < 2; doubling++) {
        ta_flow *flow = new_flow(1, 0);
        ta_layer *layer = scene_on(flow, placed);
        for (int i = 0; i < (doubling ? 32 : TA_MAX_FLOW_DEPTH + 1); i++)
            layer = doubling ? ta_layer_union(PAIR(layer, layer))
                             : ta_layer_map(layer, never_map, NULL, type_named("int8"));
        assert_run_fails(flow, TA_ERR_LIMIT, doubling ? "limit" : "500");
    }
}

static void plans_respect_the_memory_limit(void)
{
    static const size_t limits[] = {1 << 30, 5 << 20, 1 << 18};
    const ta_grid vast = {sizeof vast, TA_MAX_SIDE, .rows = TA_MAX_SIDE};
    for (int i = 0; i < COUNT_OF(limits); i++) {
        ta_flow *flow = new_flow(7, limits[i]);
        ta_layer *layer = scene_on(flow, vast);
        ta_layer_plan plan = {.size = sizeof plan};
        assert_fails(ta_layer_get_plan(layer, &plan, &err), i < 2 ? TA_OK : TA_ERR_LIMIT, "memory limit");
        if (i < 2) {
            assert_true(plan.tiles == 1ULL << 42 && plan.decodes == 1);
            assert_in_range(plan.threads, i ? 1 : 7, i ? 6 : 7);
            assert_in_range(plan.memory, (size_t)plan.threads * 3 * 512 * 512, limits[i]);
        }
        ta_tile *out;
        ta_layer_stitch(layer, &out);
        assert_run_fails(flow, TA_ERR_LIMIT, "memory limit");
        assert_null(out);
    }
}

static void labels_are_copied_and_last_while_they_hold(void **state)
{
    (void)state;
    ta_flow *flow;
    assert_int_equal(ta_flow_new(NULL, &flow, NULL), TA_OK);
    char text[] = "water";
    const char *const names[] = {NULL, text}, *const counts[] = {"7", "8"};
    const ta_attribute_column columns[] = {{"Count", TA_COLUMN_INTEGER, TA_USAGE_CELL_COUNT, counts},
                                           {"Class", TA_COLUMN_TEXT, TA_USAGE_NAME, names}};
    ta_band_info given = {
        sizeof given,
        type_named("uint8"),
        .color_role = TA_COLOR_BLUE,
        .items = &(ta_band_item){"of", text, ""},
        .item_count = 1,
        .categories = names,
        .category_count = 2,
        .attributes = TA_OPTIONS(ta_attribute_table, .column_count = 2, .row_count = 2, .columns = columns)};
    ta_layer *layer = ta_layer_source(flow, &placed, (const ta_band_info *[]){&given}, 1, no_tile, NULL);
    layer = ta_layer_with_rpc(layer, &(ta_rpc){.row_offset = 50, .col_offset = 60});
    text[0] = '\0';

    ta_layer *part = ta_layer_crop(layer, (ta_window){5, 10, 20, 20});
    const ta_band_info *band = ta_layer_band(part, 0);
    assert_string_equal(ta_color_role_name(band->color_role), "Blue");
    assert_string_equal(band->items->value, "water");
    assert_string_equal(band->categories[0], "");
    assert_string_equal(band->categories[1], "water");
    assert_int_equal(band->attributes->column_count, 1);
    assert_string_equal(band->attributes->columns->values[1], "water");
    assert_int_equal(ta_layer_band(layer, 0)->attributes->column_count, 2);
    assert_true(ta_layer_rpc(part)->row_offset == 40 && ta_layer_rpc(part)->col_offset == 55);

    ta_layer *doubled = ta_layer_formula("A * 2", (const char *[]){"A"}, &layer, 1, type_named("uint8"));
    band = ta_layer_band(doubled, 0);
    assert_true(band->item_count == 1 && band->category_count == 0 && !band->attributes);
    assert_true(ta_layer_rpc(doubled)->row_offset == 50);

    given.categories = NULL;
    assert_null(ta_layer_with_band(layer, 0, &given));
    assert_run_fails(flow, TA_ERR_ARGUMENT, "categories");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        plain_test(metadata_follows_every_step),
        plain_test(steps_that_compute_describe_their_results),
        plain_test(labels_are_copied_and_last_while_they_hold),
        plain_test(a_crop_keeps_its_place_on_the_ground),
        plain_test(layers_meet_only_on_one_grid),
        plain_test(wrong_steps_are_refused_by_name),
        plain_test(chains_and_scene_counts_have_limits),
        plain_test(plans_respect_the_memory_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

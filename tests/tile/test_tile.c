#include <limits.h>
#include <stdlib.h>

#include "support/tiles.h"

/* Both views of every cell, singly and in bulk, against the stored values. */
static void assert_views(const ta_tile *tile)
{
    const int cols = ta_tile_cols(tile), count = cols * ta_tile_rows(tile);
    double *all = calloc((size_t)count, sizeof *all);
    for (int band = 0; band < ta_tile_band_count(tile); band++) {
        assert_ok(ta_tile_read(tile, band, all, &err));
        for (int i = 0; i < count; i++) {
            const double wanted = reference_load(tile, band, i % cols, i / cols, false);
            double as_double;
            int32_t as_int;
            assert_ok(ta_tile_get_double(tile, band, i % cols, i / cols, &as_double, &err));
            assert_ok(ta_tile_get_int(tile, band, i % cols, i / cols, &as_int, &err));
            assert_same_double(all[i], wanted);
            assert_same_double(as_double, wanted);
            assert_int_equal(as_int, reference_int_view(wanted));
        }
    }
    free(all);
}

static void new_tiles_are_nodata(void)
{
    for (const char *const *name = every_type; *name; name++) {
        const ta_cell_type type = type_named(*name);
        const exact empty = type.has_marker || is_float_storage(type.storage) ? marker_of(type) : 0;
        ta_tile *tile;
        assert_ok(ta_tile_new(5, 3, 2, type, &tile, &err));
        assert_true(ta_tile_cols(tile) == 5 && ta_tile_rows(tile) == 3 && ta_tile_band_count(tile) == 2);
        assert_true(!ta_tile_band(tile, -1) && !ta_tile_band(tile, 2));
        for (int i = 0; i < 30; i++)
            assert_true(same_value(stored_at(tile, i / 15, i % 5, i % 3), empty));
        ta_tile_release(tile);
    }
}

static void views_agree_with_stored_values(void)
{
    for (const char *const *name = every_type; *name; name++) {
        ta_tile *tile = edge_tile(*name);
        assert_views(tile);
        tile = scaled(tile, 0.1, -3);
        assert_views(tile);
        ta_tile_release(tile);
    }
    static const uint8_t truths[] = {0, 1, 2, 255};
    ta_tile *tile, *numbers;
    assert_ok(ta_tile_wrap(4, 1, &(ta_band_memory){.type = type_named("bool"), .cells = truths}, 1, NULL,
                           &tile, &err));
    assert_views(tile);
    assert_ok(ta_convert(tile, type_named("uint8raw"), NULL, &numbers, &err));
    assert_row(numbers, "uint8raw", 0, 1, 1, 1);
    ta_tile_release(tile);
}

static void setters_follow_the_rules_of_storing(void)
{
    ta_tile *values = edge_tile("float64");
    for (const char *const *name = every_type; *name; name++) {
        const ta_cell_type type = type_named(*name);
        ta_tile *tile;
        assert_ok(ta_tile_new(3, 2, 2, type, &tile, &err));
        for (int i = 0; i < 2 * ta_tile_cols(values); i++) {
            double value = (double)stored_at(values, 0, i / 2, 0);
            const int32_t as_int = reference_int_view(value);
            const bool refused = isnan(value) && !type.has_marker && !is_float_storage(type.storage);
            assert_fails(i % 2 ? ta_tile_set_int(tile, 1, 2, 1, as_int, &err)
                               : ta_tile_set_double(tile, 1, 2, 1, value, &err),
                         refused ? TA_ERR_NODATA : TA_OK, ta_storage_name(type.storage));
            value = i % 2 && !isnan(value) ? as_int : value;
            const exact wanted = reference_store(type, value, &(ta_kernel_options){0}, &(ta_counts){0});
            const exact got = stored_at(tile, 1, 2, 1);
            if (!refused && !same_value(got, wanted))
                fail_msg("%.17g in %s: wanted %.21Lg, got %.21Lg", value, *name, wanted, got);
        }
        ta_tile_release(tile);
    }
    ta_tile_release(values);

    int16_t cell = 0;
    const ta_band_memory packed = {.type = type_named("int16"), .cells = &cell, .scaling = {0.5, 10}};
    assert_ok(ta_tile_wrap(1, 1, &packed, 1, TA_OPTIONS(ta_wrap_options, .writable = true), &values, &err));
    assert_ok(ta_tile_set_int(values, 0, 0, 0, 13, &err));
    assert_int_equal(cell, 6);
    ta_tile_release(values);
}

/* Reads and writes two bands through each layout, in memory that has no byte to spare. */
static void any_layout_can_be_wrapped(void)
{
    enum { COLS = 261, ROWS = 3, ALL = COLS * ROWS };
    static const struct {
        ptrdiff_t first, band, cell, row, skew; /* in cells, but `skew` in bytes */
    } layouts[] = {
        {0, ALL, 1, COLS, 0},                  /* planar */
        {0, ALL, 1, COLS, 1},                  /* unaligned */
        {0, 1, 2, 2L * COLS, 0},               /* interleaved by cell */
        {0, COLS, 1, 2L * COLS, 3},            /* interleaved by row */
        {ALL - COLS, ALL, 1, -COLS, 0},        /* bottom up */
        {2L * ALL - 1, -1, -2, -2L * COLS, 1}, /* wholly backwards */
        {0, ALL, ROWS, 1, 0},                  /* by column */
    };
    static const char *const types[] = {"uint8 int8", "uint16 int16ud-9999", "float32 int32",
                                        "int64 float64"};
    for (int i = 0; i < COUNT_OF(layouts) * COUNT_OF(types); i++) {
        const int k = i / COUNT_OF(types);
        ta_tile *source = random_tile((uint64_t)i, COLS, ROWS, types[i % COUNT_OF(types)], true), *tile, *one,
                *copy;
        const ptrdiff_t size = (ptrdiff_t)ta_storage_size(ta_tile_band(source, 0)->type.storage);
        char *memory = malloc((size_t)(size * 2 * ALL + layouts[k].skew));
        ta_band_memory bands[2];
        for (int band = 0; band < 2; band++) {
            bands[band] = (ta_band_memory){ta_tile_band(source, band)->type,
                                           memory + layouts[k].skew +
                                               (layouts[k].first + band * layouts[k].band) * size,
                                           layouts[k].cell * size,
                                           layouts[k].row * size,
                                           {0, 0}};
            assert_ok(ta_tile_wrap(COLS, ROWS, &bands[band], 1, TA_OPTIONS(ta_wrap_options, .writable = true),
                                   &tile, &err));
            assert_ok(ta_tile_select_bands(source, &band, 1, &one, &err));
            assert_ok(
                ta_convert(one, bands[band].type, TA_OPTIONS(ta_kernel_options, .into = tile), NULL, &err));
            ta_tile_release(one);
            ta_tile_release(tile);
        }
        assert_ok(ta_tile_wrap(COLS, ROWS, bands, 2, NULL, &tile, &err));
        assert_ptr_equal(ta_tile_band(tile, 1)->cells, bands[1].cells);
        assert_same_tile(tile, source);
        assert_views(tile);
        assert_ok(ta_tile_copy(tile, &copy, &err));
        ta_tile_release(tile);
        free(memory);
        check_and_release(copy, source);
    }
}

static void count_release(void *user)
{
    ++*(int *)user;
}

static void memory_is_released_once_after_the_last_view(void)
{
    int releases = 0;
    const int32_t cells[6] = {0};
    const ta_band_memory band = {.type = type_named("int32"), .cells = cells, .cell_stride = 8};
    const ta_wrap_options *options = TA_OPTIONS(ta_wrap_options, .release = count_release, .user = &releases);
    ta_tile *tiles[4];
    assert_fails(ta_tile_wrap(0, 1, &band, 1, options, &tiles[0], &err), TA_ERR_ARGUMENT, "0");
    assert_ok(ta_tile_wrap(3, 1, &band, 1, options, &tiles[0], &err));
    assert_true(ta_tile_band(tiles[0], 0)->row_stride == 24 && ta_tile_band(tiles[0], 0)->scaling.scale == 1);
    assert_fails(ta_tile_set_int(tiles[0], 0, 0, 0, 1, &err), TA_ERR_ARGUMENT, "writ");
    tiles[1] = ta_tile_retain(tiles[0]);
    assert_ok(ta_tile_stack(tiles, 2, &tiles[2], &err));
    assert_ok(ta_tile_crop(tiles[2], (ta_window){1, 0, 1, 1}, &tiles[3], &err));
    for (int i = 0; i < 4; i++) {
        assert_int_equal(releases, 0);
        ta_tile_release(tiles[i]);
    }
    assert_int_equal(releases, 1);
    ta_tile_release(ta_tile_retain(NULL));
}

static void a_long_chain_of_views_is_released(void)
{
    ta_tile *tile = TILE_ROW("int8", 7);
    for (int i = 0; i < 200000; i++)
        tile = scaled(tile, 1, 0);
    assert_row(tile, "int8", 7);
}

static void shared_tiles_never_change(void)
{
    ta_tile *tile = TILE_ROW("int16", 1, 2), *other = ta_tile_retain(tile), *view;
    assert_fails(ta_tile_set_int(tile, 0, 0, 0, 9, &err), TA_ERR_ARGUMENT, "shared");
    ta_tile_release(other);
    assert_ok(ta_tile_set_int(tile, 0, 0, 0, 3, &err));

    assert_ok(ta_tile_crop(tile, (ta_window){0, 0, 2, 1}, &other, &err));
    assert_ok(ta_tile_with_nodata(other, NULL, &view, &err));
    ta_tile_release(other);
    assert_fails(ta_tile_set_double(tile, 0, 0, 0, 9, &err), TA_ERR_ARGUMENT, "shared");
    assert_fails(
        ta_convert(view, type_named("int16"), TA_OPTIONS(ta_kernel_options, .into = tile), NULL, &err),
        TA_ERR_ARGUMENT, "shared");
    ta_tile_release(tile);
    assert_fails(ta_tile_set_int(view, 0, 0, 0, 9, &err), TA_ERR_ARGUMENT, "view");

    assert_ok(ta_tile_copy(view, &other, &err));
    assert_ok(ta_tile_set_int(other, 0, 1, 0, 4, &err));
    assert_row(other, "int16raw", 3, 4);
    assert_row(view, "int16raw", 3, 2);
}

static void views_pick_cells_and_bands(void)
{
    ta_tile *parts[] = {random_tile(1, 9, 7, "uint8 float64", true),
                        scaled(random_tile(2, 9, 7, "int32", true), 2, 1)};
    ta_tile *stack, *picked, *crop, *copy;
    static const int order[] = {2, 0, 2, 1};
    assert_ok(ta_tile_stack(parts, 2, &stack, &err));
    assert_ok(ta_tile_select_bands(stack, order, 4, &picked, &err));
    assert_ok(ta_tile_crop(picked, (ta_window){4, 2, 5, 3}, &crop, &err));
    assert_true(ta_tile_cols(crop) == 5 && ta_tile_rows(crop) == 3 && ta_tile_band_count(crop) == 4);
    assert_ptr_equal(ta_tile_band(picked, 0)->cells, ta_tile_band(parts[1], 0)->cells);
    for (int i = 0; i < 60; i++)
        assert_same_double(
            reference_load(crop, i % 4, i % 5, i % 3, false),
            reference_load(parts[order[i % 4] / 2], order[i % 4] % 2, 4 + i % 5, 2 + i % 3, false));
    ta_tile_release(parts[0]);
    ta_tile_release(parts[1]);
    ta_tile_release(stack);
    ta_tile_release(picked);
    assert_ok(ta_tile_copy(crop, &copy, &err));
    check_and_release(copy, crop);
}

static void relabelling_makes_old_markers_data(void)
{
    ta_tile *tile = TILE_ROW("int16", -32768, -1, 0, 300), *out;
    assert_ok(ta_tile_with_nodata(tile, &(double){300}, &out, &err));
    assert_row(out, "int16ud300", -32768, -1, 0, 300);
    assert_fails(ta_tile_with_nodata(tile, &(double){40000}, &out, &err), TA_ERR_ARGUMENT, "40000");

    static const struct {
        const char *type;
        exact stored[4];
    } readings[] = {
        {"int16ud-1", {-32768, -1, 0, 300}},    {"uint16", {32768, 65535, 0, 300}},
        {"float32", {-32768, -1, 0, 300}},      {"int32ud-1", {-32768, -1, 0, 300}},
        {"float64ud0.0", {-32768, -1, 0, 300}}, {"int8raw", {-128, -1, 0, 127}},
    };
    tile = scaled(tile, 0.5, 1);
    for (int i = 0; i < COUNT_OF(readings); i++) {
        assert_ok(ta_tile_interpret_as(tile, type_named(readings[i].type), &out, &err));
        assert_int_equal(ta_tile_band(out, 0)->cells == ta_tile_band(tile, 0)->cells, i < 2);
        check_and_release(out, scaled(tile_from(readings[i].type, 4, 1, readings[i].stored), 0.5, 1));
    }
    ta_tile_release(tile);

    tile = TILE_ROW("float32ud-9999", NAN, -9999, 2.5);
    assert_ok(ta_tile_interpret_as(tile, type_named("int32"), &out, &err));
    assert_row(out, "int32", INT32_MIN, -9999, 3);
    ta_tile_release(tile);
}

static void wrong_calls_are_refused(void)
{
    ta_tile *tiles[] = {random_tile(1, 4, 3, "int8 int8", false), TILE_ROW("int8", 1)}, *tile = tiles[0],
            *out = tile;
    const ta_cell_type type = type_named("float64");
    double value;
    static const int outside[][3] = {{2, 0, 0},  {-1, 0, 0}, {0, 4, 0},
                                     {0, -1, 1}, {0, 0, 3},  {0, 0, INT_MIN}};
    for (int i = 0; i < COUNT_OF(outside); i++) {
        const int *at = outside[i];
        assert_fails(ta_tile_get_double(tile, at[0], at[1], at[2], &value, &err), TA_ERR_ARGUMENT,
                     i < 2 ? "band" : "4 x 3");
        assert_fails(ta_tile_set_int(tile, at[0], at[1], at[2], 1, &err), TA_ERR_ARGUMENT,
                     i < 2 ? "band" : "4 x 3");
    }
    static const ta_window windows[] = {{-1, 0, 2, 2}, {3, 0, 2, 1},       {0, 1, 1, 3},
                                        {0, 0, 0, 1},  {2, 2, INT_MAX, 1}, {INT_MAX, 0, 1, 1}};
    for (int i = 0; i < COUNT_OF(windows); i++)
        assert_fails(ta_tile_crop(tile, windows[i], &out, &err), TA_ERR_ARGUMENT, "4 x 3");
    assert_null(out);
    assert_fails(ta_tile_select_bands(tile, (int[]){0, 7}, 2, &out, &err), TA_ERR_ARGUMENT, "7");
    assert_fails(ta_tile_select_bands(tile, (int[]){0}, 0, &out, &err), TA_ERR_ARGUMENT, "band");
    assert_fails(ta_tile_stack(tiles, 2, &out, &err), TA_ERR_MISMATCH, "1 x 1");
    assert_fails(ta_tile_stack((ta_tile *[]){tile, NULL}, 2, &out, &err), TA_ERR_ARGUMENT, "NULL");
    assert_fails(ta_tile_with_scaling(tile, (ta_scaling){NAN, 0}, &out, &err), TA_ERR_ARGUMENT, "nan");
    assert_fails(ta_tile_read(tile, 2, &value, &err), TA_ERR_ARGUMENT, "band");
    assert_fails(ta_tile_copy(NULL, &out, &err), TA_ERR_ARGUMENT, "NULL");
    assert_fails(ta_tile_copy(tile, NULL, &err), TA_ERR_ARGUMENT, "NULL");
    assert_fails(ta_tile_wrap(1, 1, &(ta_band_memory){.type = type}, 1, NULL, &out, &err), TA_ERR_ARGUMENT,
                 "NULL");
    assert_fails(ta_tile_new(1, -5, 1, type, &out, &err), TA_ERR_ARGUMENT, "-5");
    assert_fails(ta_tile_new(1, 1, 1, (ta_cell_type){0}, &out, &err), TA_ERR_ARGUMENT, "storage");
    assert_fails(ta_tile_new(1, 1, 1, (ta_cell_type){TA_UINT8, true, {.u = 300}}, &out, &err),
                 TA_ERR_ARGUMENT, "300");
    assert_fails(ta_tile_new(TA_MAX_SIDE + 1, 1, 1, type, &out, &err), TA_ERR_LIMIT, "1073741825");
    assert_fails(ta_tile_new(1, 1, TA_MAX_BANDS + 1, type, &out, &err), TA_ERR_LIMIT, "65536");
    /* Its size in bytes wraps to 0. */
    assert_fails(ta_tile_new(TA_MAX_SIDE, TA_MAX_SIDE, 2, type, &out, &err), TA_ERR_MEMORY, "out of memory");
    assert_ok(ta_tile_new(1, 1, TA_MAX_BANDS, type, &out, &err));
    ta_tile_release(out);
    ta_tile_release(tiles[0]);
    ta_tile_release(tiles[1]);
}

static ta_status make_each_kind_of_tile(void *user, ta_error *err)
{
    ta_tile *t[9] = {0};
    const bool failed =
        ta_tile_new(3, 2, 2, ta_cell_type_of(TA_INT16), &t[0], err) ||
        ta_tile_wrap(3, 2, ta_tile_band(user, 0), 1, NULL, &t[1], err) || ta_tile_stack(t, 2, &t[2], err) ||
        ta_tile_select_bands(t[2], (int[]){2, 0}, 2, &t[3], err) ||
        ta_tile_crop(t[3], (ta_window){1, 1, 2, 1}, &t[4], err) ||
        ta_tile_with_nodata(t[4], NULL, &t[5], err) ||
        ta_tile_with_scaling(t[5], (ta_scaling){2, 0}, &t[6], err) ||
        ta_tile_interpret_as(t[6], ta_cell_type_of(TA_UINT16), &t[7], err) || ta_tile_copy(t[7], &t[8], err);
    for (int i = 0; i < COUNT_OF(t); i++)
        ta_tile_release(t[i]);
    return failed ? err->status : TA_OK;
}

static void any_allocation_may_fail(void)
{
    ta_tile *tile = random_tile(1, 3, 2, "float32", false);
    fail_each_allocation(make_each_kind_of_tile, tile);
    ta_tile_release(tile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        plain_test(new_tiles_are_nodata),
        each_cpu_test(views_agree_with_stored_values),
        each_cpu_test(setters_follow_the_rules_of_storing),
        each_cpu_test(any_layout_can_be_wrapped),
        plain_test(memory_is_released_once_after_the_last_view),
        plain_test(a_long_chain_of_views_is_released),
        plain_test(shared_tiles_never_change),
        plain_test(views_pick_cells_and_bands),
        plain_test(relabelling_makes_old_markers_data),
        plain_test(wrong_calls_are_refused),
        plain_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <pthread.h>

#include "support/tiles.h"

static void assert_converts(const ta_tile *tile, const char *type, ta_kernel_options options)
{
    ta_counts counts = {0}, wanted = {0};
    options.size = sizeof options;
    options.counts = &counts;
    ta_tile *out;
    assert_ok(ta_convert(tile, type_named(type), &options, &out, &err));
    assert_int_equal(ta_tile_band_count(out), ta_tile_band_count(tile));
    for (int band = 0; band < ta_tile_band_count(tile); band++) {
        const ta_name from = ta_cell_type_name(ta_tile_band(tile, band)->type);
        assert_string_equal(ta_cell_type_name(ta_tile_band(out, band)->type).text, type);
        assert_kernel_band(out, band, &(reference_kernel){from.text, 1, .inputs = {{tile, band, 0}}},
                           &options, &wanted);
    }
    assert_counts(type, counts, wanted);
    ta_tile_release(out);
}

static void every_pair_of_types_on_edge_values(void)
{
    for (const char *const *from = every_type; *from; from++) {
        ta_tile *tile = edge_tile(*from);
        for (const char *const *to = every_type; *to; to++)
            assert_converts(tile, *to, (ta_kernel_options){.has_fill = true, .fill = 1});
        ta_tile_release(tile);
    }
}

/* A lone value among ordinary ones, so that no other cell of its run can trigger a slower, careful path. */
static void each_edge_value_alone_in_a_run(void)
{
    ta_tile *edges = edge_tile("float64");
    for (int i = 0; i < ta_tile_cols(edges); i++) {
        exact run[19];
        for (int k = 0; k < COUNT_OF(run); k++)
            run[k] = k == i % COUNT_OF(run) ? stored_at(edges, 0, i, 0) : 7;
        ta_tile *tile = tile_from("float64", COUNT_OF(run), 1, run);
        for (const char *const *to = every_type; *to; to++)
            assert_converts(tile, *to, (ta_kernel_options){.has_fill = true});
        ta_tile_release(tile);
    }
    ta_tile_release(edges);
}

static void scaling_is_applied_ignored_or_packed(void)
{
    ta_tile *tile = scaled(random_tile(1, 131, 2, "uint16 int64 float32 int8raw", false), 0.0001, -0.1);
    for (const char *const *to = every_type; *to; to++) {
        assert_converts(tile, *to, (ta_kernel_options){.has_fill = true});
        assert_converts(tile, *to, (ta_kernel_options){.has_fill = true, .raw = true});
        assert_converts(tile, *to, (ta_kernel_options){.has_fill = true, .pack = {0.003, 0.25}});
        assert_converts(tile, *to, (ta_kernel_options){.has_fill = true, .raw = true, .pack = {0, 100}});
    }
    ta_tile_release(tile);
}

/* Worked by hand, so that the reference is checked too. */
static void rounding_saturation_and_collisions_by_hand(void)
{
    ta_tile *tile = TILE_ROW("float64", -2.5, -0.4, 0.5, 2.5, 254.6, 300, -9999.25, -9998.75, INFINITY, NAN),
            *out;
    ta_counts counts = {0};
    const ta_kernel_options *options = TA_OPTIONS(ta_kernel_options, .counts = &counts);
    assert_ok(ta_convert(tile, type_named("uint8ud255"), options, &out, &err));
    assert_row(out, "uint8ud255", 0, 0, 1, 3, 254, 254, 0, 0, 254, 255);
    assert_counts("uint8", counts, (ta_counts){.valid = 9, .nodata = 1, .clipped = 5, .moved = 3});
    assert_ok(ta_convert(tile, type_named("int16ud-9999"), options, &out, &err));
    assert_row(out, "int16ud-9999", -3, 0, 1, 3, 255, 300, -10000, -9998, 32767, -9999);
    assert_counts("both", counts, (ta_counts){.valid = 18, .nodata = 2, .clipped = 6, .moved = 5});
    ta_tile_release(tile);

    tile = TILE_ROW("uint64", 0, 0x1p53L + 1, 0x1p63L - 1, 0x1p64L - 1);
    assert_ok(ta_convert(tile, type_named("int64"), NULL, &out, &err));
    assert_row(out, "int64", INT64_MIN, 0x1p53L + 1, INT64_MAX, INT64_MAX);
    ta_tile_release(tile);
}

static void nodata_needs_a_marker_or_a_fill(void)
{
    ta_tile *gaps[] = {TILE_ROW("int16", 1, -32768), TILE_ROW("int64", 1, INT64_MIN)},
            *whole = TILE_ROW("int16", 1, 2);
    for (ta_storage storage = TA_BOOL; storage <= TA_UINT64; storage++) {
        const ta_cell_type type = ta_cell_type_raw(storage);
        ta_tile *out = whole;
        for (int i = 0; i < 2; i++)
            assert_fails(ta_convert(gaps[i], type, NULL, &out, &err), TA_ERR_NODATA,
                         ta_storage_name(storage));
        assert_null(out);
        assert_converts(whole, ta_cell_type_name(type).text, (ta_kernel_options){0});
    }
    static const double misfits[] = {256, -1, 0.5, NAN};
    ta_tile *out;
    for (int i = 0; i < COUNT_OF(misfits); i++)
        assert_fails(ta_convert(gaps[0], type_named("uint8raw"),
                                TA_OPTIONS(ta_kernel_options, .has_fill = true, .fill = misfits[i]), &out,
                                &err),
                     TA_ERR_ARGUMENT, "fill");
    assert_converts(gaps[0], "float32raw", (ta_kernel_options){0});
    ta_tile_release(gaps[0]);
    ta_tile_release(gaps[1]);
    ta_tile_release(whole);
}

static void results_go_into_the_callers_tile(void)
{
    int16_t cells[] = {7, 7, 7, 7, 7, 7};
    const ta_cell_type type = type_named("int16");
    const ta_band_memory band = {type, cells, .cell_stride = 4, .scaling = {0.5, 1}};
    ta_tile *tile = TILE_ROW("float32", 2, NAN, 4), *into, *out;
    assert_ok(ta_tile_wrap(3, 1, &band, 1, TA_OPTIONS(ta_wrap_options, .writable = true), &into, &err));
    const ta_kernel_options *options = TA_OPTIONS(ta_kernel_options, .into = into, .pack = {100, 0});
    assert_ok(ta_convert(tile, type, options, &out, &err));
    assert_ptr_equal(out, into);
    ta_tile_release(out);
    assert_memory_equal(cells, ((int16_t[]){2, 7, -32768, 7, 6, 7}), sizeof cells);

    assert_ok(ta_convert(into, type, TA_OPTIONS(ta_kernel_options, .into = into, .raw = true), NULL, &err));
    assert_memory_equal(cells, ((int16_t[]){2, 7, -32768, 7, 10, 7}), sizeof cells);

    assert_fails(ta_convert(tile, type_named("int16raw"), options, NULL, &err), TA_ERR_MISMATCH, "int16raw");
    assert_fails(ta_convert(tile, type, NULL, NULL, &err), TA_ERR_ARGUMENT, "NULL");
    ta_tile_release(tile);
    for (int i = 0; i < 2; i++) {
        tile = i ? TILE_ROW("int8", 1, 2) : random_tile(1, 3, 1, "int8 int8", false);
        assert_fails(ta_convert(tile, type, options, NULL, &err), TA_ERR_MISMATCH, "2");
        ta_tile_release(tile);
    }
    ta_tile_release(into);
}

typedef struct {
    ta_tile *tile;
    ta_counts counts;
} shared_work;

static void *convert_often(void *user)
{
    shared_work *work = user;
    for (int i = 0; i < 500; i++) {
        ta_tile *view = NULL, *out = NULL;
        if (ta_tile_with_scaling(work->tile, (ta_scaling){2, 0}, &view, NULL) ||
            ta_convert(view, ta_cell_type_of(TA_INT8), TA_OPTIONS(ta_kernel_options, .counts = &work->counts),
                       &out, NULL))
            i = 500;
        ta_tile_release(view);
        ta_tile_release(out);
    }
    return NULL;
}

static void threads_share_tiles_and_counts(void)
{
    shared_work work = {.tile = TILE_ROW("int16", 1, 100, -32768)};
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, convert_often, &work), 0);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    assert_counts("threads", work.counts, (ta_counts){.valid = 4000, .nodata = 2000, .clipped = 2000});
    ta_tile_release(work.tile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        each_cpu_test(every_pair_of_types_on_edge_values),
        each_cpu_test(each_edge_value_alone_in_a_run),
        each_cpu_test(scaling_is_applied_ignored_or_packed),
        each_cpu_test(rounding_saturation_and_collisions_by_hand),
        each_cpu_test(nodata_needs_a_marker_or_a_fill),
        each_cpu_test(results_go_into_the_callers_tile),
        plain_test(threads_share_tiles_and_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

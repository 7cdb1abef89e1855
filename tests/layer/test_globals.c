/* Whole-raster values: the same from tiles, runs and readers, found once, and in shared passes. */
#include <pthread.h>
#include <string.h>

#include "support/threads.h"
#include "support/tiles.h"

enum { COLS = 1030, ROWS = 520, WINDOWS = 6, READERS = 4 };

static atomic_int reads;

/* Doubles that crowd round 1, so that a percentile needs several passes, and sums depend on their order. */
static ta_tile *crowded_tile(void)
{
    ta_tile *tile;
    uint64_t seed = 5;
    assert_ok(ta_tile_new(COLS, ROWS, 1, type_named("float64"), &tile, &err));
    for (int cell = 0; cell < COLS * ROWS; cell++) {
        const double noise = (double)(random_bits(&seed) >> 40);
        if (cell % 11)
            assert_ok(ta_tile_set_double(tile, 0, cell % COLS, cell / COLS,
                                         1 + noise * (cell % 97 ? 0x1p-52 : 0x1p-34), &err));
    }
    return tile;
}

static ta_status count_read(const ta_tile *tile, const ta_place *place, void *user, ta_tile **out,
                            ta_error *err)
{
    (void)place, (void)user, (void)err;
    reads++;
    *out = ta_tile_retain(tile);
    return TA_OK;
}

static ta_layer *formula_over(ta_flow *flow, const ta_tile *tile, const char *text, int tile_size)
{
    ta_layer *input = ta_layer_with_tile_size(ta_layer_from_tile(flow, tile, NULL), tile_size);
    input = ta_layer_map(input, count_read, NULL, type_named("float64"));
    reads = 0;
    return ta_layer_formula(text, (const char *[]){"A"}, &input, 1, type_named("float64"));
}

static double cell_of(const ta_tile *tile, int band, int col, int row)
{
    double value;
    assert_ok(ta_tile_get_double(tile, band, col, row, &value, &err));
    return value;
}

static void tiles_and_layers_give_the_same_bits(void)
{
    const char *text = "[global_percentile(A, 37), global_mean(A), global_std(focal_max(A, 1)), otsu(A)]";
    ta_tile *tile = crowded_tile(), *wanted, *got;
    ta_expr *expr;
    assert_ok(ta_expr_compile(text, &(ta_expr_input){.name = "A"}, 1, NULL, &expr, &err));
    assert_ok(ta_expr_run(expr, &tile, type_named("float64"), NULL, &wanted, &err));
    double sorted;
    assert_ok(ta_tile_quantiles(tile, 0, &(double){0.37}, 1, &sorted, &err));
    assert_same_double(cell_of(wanted, 0, 0, 0), sorted);
    for (int i = 0; i < THREAD_COUNTS; i++) {
        ta_flow *flow = new_flow(thread_counts[i], 0);
        ta_layer *layer = formula_over(flow, tile, text, (int[]){512, 100, 2000}[i]);
        ta_layer_stitch(ta_layer_crop(layer, (ta_window){7, 7, 2, 2}), &got);
        assert_run_fails(flow, TA_OK, "");
        for (int band = 0; band < 4; band++)
            assert_same_double(cell_of(got, band, 1, 1), cell_of(wanted, band, 0, 0));
        ta_tile_release(got);
    }
    ta_expr_release(expr);
    ta_tile_release(wanted);
    ta_tile_release(tile);
}

static void add_value(const char *text, double value, void *sum)
{
    assert_non_null(strstr(text, "global_"));
    *(double *)sum += value;
}

static void passes_are_shared_and_not_repeated(void)
{
    ta_tile *tile = crowded_tile();
    ta_flow *flow = new_flow(2, 0);
    ta_layer *layer = formula_over(
        flow, tile, "global_min(col() + A * 0) + global_max(row() - global_min(col() + A * 0) + A * 0)", 512);
    assert_int_equal(ta_layer_global_passes(layer), 2);
    for (int round = 0; round < 2; round++) {
        double sum = 0;
        assert_ok(ta_layer_get_globals(layer, add_value, &sum, &err));
        assert_same_double(sum, ROWS);
        assert_int_equal(reads, 2 * WINDOWS);
    }
    ta_layer_statistics(
        formula_over(flow, tile, "(A - global_mean(A)) / global_std(A) + global_max(-A)", 512));
    assert_run_fails(flow, TA_OK, "");
    assert_int_equal(reads, 2 * WINDOWS);
    ta_tile_release(tile);
}

static void each_scene_of_an_input_has_its_own(void)
{
    ta_flow *flow = new_flow(2, 0);
    ta_tile *tiles[] = {random_tile(1, 40, 30, "uint8", false), random_tile(2, 40, 30, "uint8", false)}, *got;
    ta_layer *scenes = ta_layer_union(
        (ta_layer *[]){ta_layer_from_tile(flow, tiles[0], NULL), ta_layer_from_tile(flow, tiles[1], NULL)},
        2);
    ta_layer *means =
        ta_layer_formula("global_mean(A)", (const char *[]){"A"}, &scenes, 1, type_named("float64"));
    ta_reader *reader;
    assert_ok(ta_reader_new(flow, NULL, &reader, &err));
    for (int scene = 0; scene < 2; scene++) {
        ta_statistics wanted;
        assert_ok(ta_tile_statistics(tiles[scene], 0, &wanted, &err));
        assert_ok(ta_reader_read(reader, means, (ta_window){0, 0, 1, 1},
                                 TA_OPTIONS(ta_read_options, .scene = scene), &got, &err));
        assert_true(fabs(cell_of(got, 0, 0, 0) - wanted.mean) < 1e-9);
        ta_tile_release(got);
        ta_tile_release(tiles[scene]);
    }
    ta_reader_free(reader);
    ta_flow_free(flow);
}

typedef struct {
    ta_reader *reader;
    const ta_layer *layer;
    ta_tile *got;
    ta_status status;
} reading;

static void *read_one_cell(void *user)
{
    reading *r = user;
    r->status = ta_reader_read(r->reader, r->layer, (ta_window){1, 0, 1, 1}, NULL, &r->got, NULL);
    return NULL;
}

static bool after_two_reads(void *user)
{
    (void)user;
    return reads >= 2;
}

static void readers_find_them_once(void)
{
    ta_tile *tile = crowded_tile(), *unread;
    ta_statistics all;
    assert_ok(ta_tile_statistics(tile, 0, &all, &err));
    ta_flow *flow = new_flow(2, 0);
    const ta_layer *layer = formula_over(flow, tile, "global_max(A) - A", 512);
    ta_reader *reader;
    assert_ok(ta_reader_new(flow, NULL, &reader, &err));
    assert_fails(ta_reader_read(reader, layer, (ta_window){0, 0, 1, 1},
                                TA_OPTIONS(ta_read_options, .cancelled = after_two_reads), &unread, &err),
                 TA_ERR_CANCELLED, "");
    reads = 0;
    pthread_t threads[READERS];
    reading readings[READERS];
    for (int i = 0; i < READERS; i++) {
        readings[i] = (reading){reader, .layer = layer};
        assert_int_equal(pthread_create(&threads[i], NULL, read_one_cell, &readings[i]), 0);
    }
    for (int i = 0; i < READERS; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(readings[i].status, TA_OK);
        assert_same_double(cell_of(readings[i].got, 0, 0, 0), all.max - cell_of(tile, 0, 1, 0));
        ta_tile_release(readings[i].got);
    }
    assert_int_equal(reads, WINDOWS + READERS);
    ta_reader_free(reader);
    ta_flow_free(flow);
    ta_tile_release(tile);
}

static ta_status run_small_job(void *tile, ta_error *err)
{
    ta_flow *flow;
    ta_status status = ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 1), &flow, err);
    if (status != TA_OK)
        return status;
    ta_layer_statistics(formula_over(flow, tile, "A - otsu(A - global_percentile(A, 30))", 512));
    status = ta_flow_run(flow, err);
    ta_flow_free(flow);
    return status;
}

static void lack_of_memory_is_reported(void)
{
    ta_tile *tile = random_tile(3, 9, 4, "float64", false);
    fail_each_allocation(run_small_job, tile);
    ta_tile_release(tile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        plain_test(tiles_and_layers_give_the_same_bits), plain_test(passes_are_shared_and_not_repeated),
        plain_test(each_scene_of_an_input_has_its_own), plain_test(readers_find_them_once),
        plain_test(lack_of_memory_is_reported)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

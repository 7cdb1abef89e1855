/* Tracing names every read that reading makes, and a route visits every window once. */
#include <string.h>

#include "layer/route.h"
#include "support/threads.h"
#include "support/tiles.h"

enum { SIDE = 90, MOST_READS = 20000 };

typedef struct {
    ta_window windows[MOST_READS];
    int count;
} journal;

static journal made, traced;

static void note(journal *j, ta_window window)
{
    assert_true(j->count < MOST_READS);
    j->windows[j->count++] = window;
}

static ta_status read_noting(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err)
{
    note(&made, place->window);
    return ta_layer_empty_tile(layer, place->window.cols, place->window.rows, out, err);
}

static size_t trace_noting(const ta_layer *layer, ta_footprint footprint, ta_tracer *tracer)
{
    (void)layer, (void)tracer;
    note(&traced, footprint.window);
    return 0;
}

static ta_layer *random_step(uint64_t *seed, ta_layer *layer, bool *resamples)
{
    const ta_cell_type type = type_named("float64");
    ta_grid grid = *ta_layer_grid(layer);
    static const ta_reducer reducers[] = {{TA_REDUCE_MEDIAN, 0}, {TA_REDUCE_MEAN, 0}};
    switch (random_below(seed, 7)) {
    case 0:
        return ta_layer_focal(layer, TA_FOCAL_MEAN, TA_OPTIONS(ta_focal_options, .radius = 3), type, NULL);
    case 1:
        return ta_layer_crop(layer, (ta_window){3, 2, grid.cols - 4, grid.rows - 5});
    case 2:
        return ta_layer_filter_keys(ta_layer_with_tile_size(layer, 20), (ta_key_bounds){{1, 0}, {2, 1}});
    case 3: {
        ta_layer *same = ta_layer_convert(layer, type, NULL);
        return ta_layer_composite(ta_layer_union((ta_layer *[]){same, same}, 2),
                                  &reducers[random_below(seed, 2)], 1, NULL, type, NULL);
    }
    case 4:
        grid.transform[0] += 7 * grid.transform[1];
        return ta_layer_regrid(layer, &grid, TA_RESAMPLE_NEAREST);
    case 5:
        grid.transform[1] /= 3;
        grid.transform[5] /= 3;
        return ta_layer_regrid(layer, &grid, TA_RESAMPLE_NEAREST);
    default:
        *resamples = true;
        grid.transform[1] *= 0.9;
        grid.transform[2] += grid.transform[1] / 9;
        return ta_layer_regrid(layer, &grid, TA_RESAMPLE_CUBIC);
    }
}

static bool covers(ta_window outer, ta_window inner)
{
    return ta_window_cells(ta_window_intersect(outer, inner)) == ta_window_cells(inner);
}

static void tracing_mirrors_reading(void)
{
    static const ta_layer_ops ops = {.read = read_noting, .trace = trace_noting};
    const ta_band_info *band = TA_OPTIONS(ta_band_info, .type = type_named("int16"));
    int reads = 0;
    for (uint64_t round = 0; round < 300; round++) {
        uint64_t seed = round;
        ta_flow *flow = new_flow(1, 0);
        ta_layer *layer = ta_layer_new_source(
            flow, &ops, NULL,
            TA_OPTIONS(ta_grid, .cols = SIDE, .rows = SIDE, .transform = {0, 9, 0, 0, 0, -9}));
        assert_true(ta_layer_set_bands(layer, &band, 1));
        bool resamples = false;
        for (int steps = 1 + random_below(&seed, 4); steps > 0; steps--)
            layer = random_step(&seed, layer, &resamples);
        ta_reader *reader;
        ta_tile *tile;
        const ta_window window = {random_below(&seed, 40), random_below(&seed, 40), 20, 20};
        assert_ok(ta_reader_new(flow, NULL, &reader, &err));
        made.count = 0;
        assert_ok(ta_reader_read(reader, ta_layer_with_tile_size(layer, 100), window, NULL, &tile, &err));
        traced.count = 0;
        ta_layer_trace(layer, (ta_footprint){window, 0}, &(ta_tracer){.block = NULL});
        if (!resamples) {
            assert_int_equal(traced.count, made.count);
            assert_memory_equal(traced.windows, made.windows, (size_t)made.count * sizeof(ta_window));
        }
        for (int i = 0; resamples && i < made.count; i++) {
            ta_window all = {0};
            for (int k = 0; k < traced.count; k++)
                all = ta_window_cover(all, traced.windows[k]);
            assert_true(covers(all, made.windows[i]));
        }
        reads += made.count;
        ta_tile_release(tile);
        ta_reader_free(reader);
        ta_flow_free(flow);
    }
    assert_true(reads > 300);
}

static void a_route_has_each_window_once_in_narrow_stripes(void)
{
    enum { ROWS = 3, MOST_ACROSS = 250 };
    static const int widths[] = {1, 10980, 12288, 12289, 30000, 109800};
    for (int i = 0; i < COUNT_OF(widths); i++)
        for (int size = 512; size <= 2048; size *= 2) {
            ta_flow *flow = new_flow(1, 0);
            ta_layer *layer = ta_layer_new_source(
                flow, NULL, NULL, TA_OPTIONS(ta_grid, .cols = widths[i], .rows = ROWS * size - 1));
            const ta_traversal traversal = {.tile_size = size};
            const ta_route route = ta_route_of(&layer, &traversal);
            int visited_at[ROWS][MOST_ACROSS] = {{0}};
            uint64_t cells = 0;
            for (uint64_t stop = 0; stop < route.stops; stop++) {
                const ta_window window = ta_stop_at(&route, stop).window;
                const int col = window.col / size, row = window.row / size;
                assert_int_equal(visited_at[row][col], 0);
                visited_at[row][col] = (int)stop + 1;
                cells += ta_window_cells(window);
                if (row > 0)
                    assert_in_range(visited_at[row][col] - visited_at[row - 1][col], 1,
                                    TA_WIDEST_STRIPE / size);
            }
            assert_int_equal(cells, (uint64_t)widths[i] * (uint64_t)(ROWS * size - 1));
            ta_flow_free(flow);
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {plain_test(tracing_mirrors_reading),
                                       plain_test(a_route_has_each_window_once_in_narrow_stripes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Medians and percentiles of every cell type and of stacks of every kind of depth, against sorting each cell.
 */
#include <stdlib.h>

#include "support/support.h"
#include "support/tiles.h"

enum { COLS = 128 + 19, ROWS = 1, MOST = 300 };

static const ta_reducer reducers[] = {{TA_REDUCE_MEDIAN, 0},
                                      {TA_REDUCE_PERCENTILE, 100},
                                      {TA_REDUCE_PERCENTILE, 0},
                                      {TA_REDUCE_PERCENTILE, 12.5},
                                      {TA_REDUCE_PERCENTILE, 90.1}};

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* As numpy computes it. */
static double quantile_of(const double *sorted, int count, ta_reducer how)
{
    if (count == 0)
        return NAN;
    const double position = (how.reduction == TA_REDUCE_MEDIAN ? 0.5 : how.percent / 100) * (count - 1),
                 weight = position - floor(position), low = sorted[(int)position],
                 high = sorted[(int)ceil(position)];
    if (low == high)
        return low;
    if (weight == 0.5)
        return low / 2 + high / 2;
    return weight < 0.5 ? low + (high - low) * weight : high - (high - low) * (1 - weight);
}

/* Releases the scenes. */
static void check(ta_tile **scenes, int depth, ta_scaling scaling, const ta_reducer *wanted, int count)
{
    ta_flow *flow;
    ta_layer *layers[MOST];
    ta_tile *result;
    assert_ok(ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 1), &flow, &err));
    for (int scene = 0; scene < depth; scene++) {
        ta_tile *view = scaled(ta_tile_retain(scenes[scene]), scaling.scale, scaling.offset);
        layers[scene] = ta_layer_from_tile(flow, view, NULL);
        ta_tile_release(view);
    }
    ta_layer_stitch(
        ta_layer_composite(ta_layer_union(layers, depth), wanted, count, NULL, type_named("float64"), NULL),
        &result);
    assert_ok(ta_flow_run(flow, &err));
    for (int col = 0; col < COLS; col++) {
        double values[MOST];
        int valid = 0;
        for (int scene = 0; scene < depth; scene++) {
            double stored;
            assert_ok(ta_tile_get_double(scenes[scene], 0, col, 0, &stored, &err));
            values[valid] = stored * scaling.scale + scaling.offset;
            valid += !isnan(stored);
        }
        qsort(values, (size_t)valid, sizeof *values, compare);
        for (int band = 0; band < count; band++) {
            double got;
            assert_ok(ta_tile_get_double(result, band, col, 0, &got, &err));
            assert_same_double(got + 0.0, quantile_of(values, valid, wanted[band]) + 0.0);
        }
    }
    ta_tile_release(result);
    ta_flow_free(flow);
    for (int scene = 0; scene < depth; scene++)
        ta_tile_release(scenes[scene]);
}

static void check_random(uint64_t *seed, const char *type, int depth)
{
    static const ta_scaling scalings[] = {{1, 0}, {1, 0}, {0.0001, -0.1}, {-0.3, 2}};
    ta_tile *scenes[MOST];
    const bool edges = random_below(seed, 2);
    for (int scene = 0; scene < depth; scene++)
        scenes[scene] = random_tile(random_bits(seed), COLS, ROWS, type, edges);
    const ta_scaling scaling = scalings[random_below(seed, COUNT_OF(scalings))];
    if (random_below(seed, 3) == 0)
        check(scenes, depth, scaling, reducers, COUNT_OF(reducers));
    else
        check(scenes, depth, scaling, reducers + random_below(seed, COUNT_OF(reducers)), 1);
}

static void every_type_equals_the_reference(void)
{
    uint64_t seed = 1;
    for (const char *const *type = every_type; *type; type++) {
        check_random(&seed, *type, 1 + random_below(&seed, 16));
        check_random(&seed, *type, 17 + random_below(&seed, 50));
        check_random(&seed, *type, 100 + random_below(&seed, MOST - 100));
    }
}

static void every_small_depth_equals_the_reference(void)
{
    uint64_t seed = 2;
    for (int depth = 1; depth <= 33; depth++) {
        check_random(&seed, "uint16", depth);
        check_random(&seed, "float32", depth);
        check_random(&seed, "float64", depth);
    }
}

/* From the first column to the last, cells go from no valid value to all. */
static void values_that_differ_only_in_their_last_bits_keep_their_order(void)
{
    static const exact centres[] = {0.3, -0.3, 0, 1e300, -1e300, 7};
    uint64_t seed = 3;
    for (int depth = 40; depth <= MOST; depth += 130)
        for (int count = 1; count <= 2; count++) {
            ta_tile *scenes[MOST];
            for (int scene = 0; scene < depth; scene++) {
                exact cells[COLS];
                for (int col = 0; col < COLS; col++) {
                    const exact centre = centres[random_below(&seed, 1 + col % COUNT_OF(centres))];
                    const double near = (double)(centre * (1 + random_below(&seed, 50) * 1e-12) +
                                                 (random_below(&seed, 9) - 4) * 1e-70);
                    cells[col] = random_below(&seed, COLS - 1) < col ? near : NAN;
                }
                scenes[scene] = tile_from("float64", COLS, ROWS, cells);
            }
            check(scenes, depth, (ta_scaling){1, 0}, reducers, count);
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        each_cpu_test(every_type_equals_the_reference), each_cpu_test(every_small_depth_equals_the_reference),
        each_cpu_test(values_that_differ_only_in_their_last_bits_keep_their_order)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

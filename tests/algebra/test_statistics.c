#include <float.h>
#include <stdlib.h>

#include "support/tiles.h"

enum { COLS = 333, ROWS = 5, CELLS = COLS * ROWS };

static ta_statistics statistics_of(const ta_tile *tile)
{
    ta_statistics result;
    assert_ok(ta_tile_statistics(tile, 0, &result, &err));
    return result;
}

/* By direct sums in extended precision, with a second pass for the deviation. */
static void assert_statistics(ta_statistics got, const ta_tile *tile)
{
    exact sum = 0, sizes = 0, squares = 0;
    double min = INFINITY, max = -INFINITY;
    int valid = 0;
    for (int i = 0; i < 2 * CELLS; i++) {
        const double value = reference_load(tile, 0, i % COLS, i / COLS % ROWS, false);
        if (!isnan(value) && i < CELLS) {
            valid++;
            sum += value;
            sizes += fabs(value);
            min = fmin(min, value);
            max = fmax(max, value);
        } else if (!isnan(value)) {
            squares += powl(value - sum / valid, 2);
        }
    }
    assert_int_equal(got.valid, valid);
    assert_int_equal(got.nodata, CELLS - valid);
    assert_true(got.min == min && got.max == max);
    assert_true(fabsl(got.sum - sum) <= 1e-14 * sizes && fabsl(got.mean * valid - sum) <= 1e-14 * sizes);
    assert_true(fabsl(got.stddev / sqrtl(squares / valid) - 1) < 1e-9);
}

static void statistics_match_direct_sums_whole_or_merged(void)
{
    for (const char *const *name = every_type; *name; name++)
        for (int far = 0; far < 2; far++) {
            /* Far from zero, a sum of squares would lose the deviation. */
            ta_tile *tile = scaled(random_tile(1, COLS, ROWS, *name, false), 1, far * 1e6), *row;
            assert_statistics(statistics_of(tile), tile);
            ta_statistics merged = {0};
            for (int i = 0; i < ROWS; i++) {
                assert_ok(ta_tile_crop(tile, (ta_window){0, i, COLS, 1}, &row, &err));
                merged = ta_statistics_merge(merged, statistics_of(row));
                ta_tile_release(row);
            }
            assert_statistics(ta_statistics_merge(merged, (ta_statistics){0}), tile);
            ta_tile_release(tile);
        }
}

static void statistics_have_the_same_bits_on_every_path(void)
{
    static ta_statistics baseline;
    ta_tile *tile = random_tile(1, COLS, ROWS, "float64", false);
    const ta_statistics got = statistics_of(tile);
    baseline = ta_cpu_path() == TA_CPU_BASELINE ? got : baseline;
    assert_memory_equal(&got, &baseline, sizeof got);
    ta_tile_release(tile);
}

static void statistics_of_nothing_and_of_infinities(void)
{
    ta_tile *tile = TILE_ROW("uint8", 0, 0);
    ta_statistics got = statistics_of(tile);
    for (int nodata = 2; nodata <= 4; nodata += 2) {
        assert_true(got.valid == 0 && got.nodata == (uint64_t)nodata && got.sum == 0);
        assert_true(isnan(got.min) && isnan(got.max) && isnan(got.mean) && isnan(got.stddev));
        got = ta_statistics_merge(got, got);
    }
    double median;
    assert_ok(ta_tile_quantiles(tile, 0, &(double){0.5}, 1, &median, &err));
    assert_true(isnan(median));
    ta_tile_release(tile);

    tile = TILE_ROW("float32", 1, INFINITY, NAN, 2, INFINITY);
    got = ta_statistics_merge(statistics_of(tile), got);
    assert_true(got.valid == 4 && got.nodata == 9 && got.min == 1);
    assert_true(got.max == INFINITY && got.sum == INFINITY && got.mean == INFINITY);
    double quantiles[3];
    assert_ok(ta_tile_quantiles(tile, 0, (double[]){0, 1.0 / 3, 1}, 3, quantiles, &err));
    assert_true(quantiles[0] == 1 && quantiles[1] == 2 && quantiles[2] == INFINITY);
    ta_tile_release(tile);
}

/* The edges are those of numpy's linspace. Steps of 0.1 put many cells on one, or a rounding away. */
static void bins_hold_their_lower_edge(void)
{
    static const struct {
        ta_range range;
        int bins;
    } cases[] = {{{0, 10}, 100}, {{-3, 4}, 7}, {{-1.2, 9.3}, 35}, {{0, 4.9}, 49}, {{1, 2}, 1}};
    ta_tile *tile = scaled(random_tile(1, COLS, ROWS, "int8", false), 0.1, 0);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const ta_range range = cases[i].range;
        uint64_t got[101] = {5}, wanted[101] = {5};
        assert_ok(ta_tile_histogram(tile, 0, range, cases[i].bins, got, &err));
        for (int cell = 0; cell < CELLS; cell++) {
            const double value = reference_load(tile, 0, cell % COLS, cell / COLS, false);
            int bin = cases[i].bins - 1;
            while (bin > 0 && value < bin * ((range.max - range.min) / cases[i].bins) + range.min)
                bin--;
            wanted[bin] += value >= range.min && value <= range.max;
        }
        for (int bin = 0; bin < COUNT_OF(got); bin++)
            assert_int_equal(got[bin], wanted[bin]);
    }
    ta_tile_release(tile);
}

static void extreme_ranges_stay_within_the_bins(void)
{
    ta_tile *tile = TILE_ROW("float64", -INFINITY, -DBL_MAX, 0, 0x1p-1074, DBL_MAX, INFINITY);
    static const ta_range ranges[] = {{-DBL_MAX, DBL_MAX}, {0, 0x1p-1074}};
    for (int i = 0; i < COUNT_OF(ranges); i++) {
        uint64_t counts[2] = {0};
        const ta_status status = ta_tile_histogram(tile, 0, ranges[i], 2, counts, NULL);
        assert_true(status == TA_ERR_ARGUMENT || counts[0] + counts[1] == (i ? 2 : 4));
    }
    ta_tile_release(tile);
}

static void quantiles_interpolate_between_ranks(void)
{
    ta_tile *tile = scaled(TILE_ROW("int16", 40, -32768, 10, 20, 20, -30), -1, 0);
    double got[5];
    assert_ok(ta_tile_quantiles(tile, 0, (double[]){1, 0.5, 0, 0.125, 0.9375}, 5, got, &err));
    assert_memory_equal(got, ((double[]){30, -20, -40, -30, 20}), sizeof got);
    ta_tile_release(tile);

    /* A shuffle of 0 to CELLS - 1, where a quantile is its fraction of the largest. */
    static exact ranks[CELLS];
    for (int i = 0; i < CELLS; i++)
        ranks[i] = i * 1009 % CELLS;
    tile = tile_from("uint16raw", COLS, ROWS, ranks);
    for (int i = 0; i <= 256; i += 7) {
        assert_ok(ta_tile_quantiles(tile, 0, &(double){i / 256.0}, 1, got, &err));
        assert_same_double(got[0], i / 256.0 * (CELLS - 1));
    }
    ta_tile_release(tile);
}

static void wrong_calls_are_refused(void)
{
    ta_tile *tile = TILE_ROW("int8", 1);
    uint64_t count = 0;
    double value;
    assert_fails(ta_tile_statistics(tile, 1, &(ta_statistics){0}, &err), TA_ERR_ARGUMENT, "band 1");
    assert_fails(ta_tile_statistics(tile, 0, NULL, &err), TA_ERR_ARGUMENT, "NULL");
    assert_fails(ta_tile_histogram(tile, 0, (ta_range){0, 1}, 0, &count, &err), TA_ERR_ARGUMENT, "bin");
    static const ta_range ranges[] = {{2, 1}, {NAN, 1}, {0, INFINITY}};
    static const double fractions[] = {-0.1, 1.5, NAN};
    for (int i = 0; i < 3; i++) {
        assert_fails(ta_tile_histogram(tile, 0, ranges[i], 1, &count, &err), TA_ERR_ARGUMENT, "range");
        assert_fails(ta_tile_quantiles(tile, 0, &fractions[i], 1, &value, &err), TA_ERR_ARGUMENT, "fraction");
    }
    ta_tile_release(tile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        each_cpu_test(statistics_match_direct_sums_whole_or_merged),
        each_cpu_test(statistics_have_the_same_bits_on_every_path),
        each_cpu_test(statistics_of_nothing_and_of_infinities),
        each_cpu_test(bins_hold_their_lower_edge),
        plain_test(extreme_ranges_stay_within_the_bins),
        plain_test(quantiles_interpolate_between_ranks),
        plain_test(wrong_calls_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Steps and runs that random formulas seldom reach, against the same sums in plain C. */
#include <stdlib.h>

#include "support/tiles.h"

enum { BANDS = 3, COLS = 2500, EDGE_CELLS = 4 };

/* The bands A, B and C, over the whole range of the type. The first cells pair its ends in every way. */
static ta_tile *random_band(const char *type, int band, ta_scaling scaling)
{
    const ta_cell_type cell_type = type_named(type);
    const ta_storage storage = cell_type.storage;
    const int lowest = (int)lowest_of(storage), highest = (int)highest_of(storage);
    const size_t size = ta_storage_size(storage);
    char *cells = malloc(COLS * size);
    uint64_t seed = (uint64_t)band + 1;
    for (int col = 0; col < COLS; col++) {
        const int edge = col >> band & 1 ? highest : lowest;
        put_stored(storage, cells + (size_t)col * size,
                   col < EDGE_CELLS ? edge : lowest + random_below(&seed, highest - lowest + 1));
    }
    ta_tile *tile;
    assert_ok(ta_tile_wrap(COLS, 1, &(ta_band_memory){cell_type, cells, .scaling = scaling}, 1,
                           TA_OPTIONS(ta_wrap_options, .release = free, .user = cells), &tile, &err));
    return tile;
}

typedef double reference_fn(double a, double b, double c, int col);

static void check(const char *text, reference_fn *reference, const char *from, ta_scaling scaling,
                  const char *to)
{
    static const ta_expr_input inputs[BANDS] = {{.name = "A"}, {.name = "B"}, {.name = "C"}};
    ta_tile *tiles[BANDS], *got;
    for (int band = 0; band < BANDS; band++)
        tiles[band] = random_band(from, band, scaling);
    ta_expr *expr;
    ta_counts counts = {0}, wanted_counts = {0};
    assert_ok(ta_expr_compile(text, inputs, BANDS, NULL, &expr, &err));
    assert_ok(ta_expr_run(expr, tiles, type_named(to), TA_OPTIONS(ta_kernel_options, .counts = &counts), &got,
                          &err));
    for (int col = 0; col < COLS; col++) {
        double values[BANDS];
        for (int band = 0; band < BANDS; band++)
            values[band] = (double)stored_at(tiles[band], 0, col, 0) * scaling.scale + scaling.offset;
        const double wanted = reference(values[0], values[1], values[2], col + 1); /* as col() counts */
        ++*(isnan(wanted) ? &wanted_counts.nodata : &wanted_counts.valid);
        if (!same_value(stored_at(got, 0, col, 0), wanted))
            fail_msg("%s from %s to %s, cell %d: wanted %.17g, got %.17Lg", text, from, to, col, wanted,
                     stored_at(got, 0, col, 0));
    }
    assert_counts(text, counts, wanted_counts);
    ta_tile_release(got);
    ta_expr_release(expr);
    for (int band = 0; band < BANDS; band++)
        ta_tile_release(tiles[band]);
}

#define REFERENCE(name, value)                                \
    static double name(double a, double b, double c, int col) \
    {                                                         \
        (void)a, (void)b, (void)c, (void)col;                 \
        return value;                                         \
    }

/* Adding 0 turns -0, which no integer holds, into 0. */
REFERENCE(midpoint, round((a + b) / 2) + 0)
REFERENCE(midrange, round((fmin(a, b) + fmax(a, c)) / 2) + 0)
REFERENCE(half_difference, round((a - b) / 2) + 0)
REFERENCE(shifted_midpoint, round((a + b) / 2 + 0.5) + 0)

static void midpoints_round_half_away_from_zero(void)
{
    static const char *const types[] = {"int8raw", "uint8raw", "int16raw", "uint16raw"};
    const ta_scaling none = {1, 0};
    for (int k = 0; k < COUNT_OF(types); k++) {
        check("(A + B) / 2", midpoint, types[k], none, types[k]);
        check("A * 0.5 + B * 0.5", midpoint, types[k], none, "int32");
        check("median(A, B)", midpoint, types[k], none, types[k]);
        check("(min(A, B) + max(A, C)) / 2", midrange, types[k], none, types[k]);
        check("(A - B) / 2", half_difference, types[k], none, "int32");
        check("(A + B) / 2 + 0.5", shifted_midpoint, types[k], none, "int32");
    }
}

REFERENCE(evi, 2.5 * (a - b) / (a + 6 * b - 7.5 * c + 1.00001))
REFERENCE(scaled_sum_below, (a - b) / ((a + b) * 0.3 - c + 1.00001))
REFERENCE(shifted_sum_below, (a - b) / (a + b + 0.30001 - c))

static void ratios_of_three_bands_keep_the_order_of_their_sums(void)
{
    const ta_scaling reflectance = {1e-4, -0.1};
    check("2.5 * (A - B) / (A + 6 * B - 7.5 * C + 1.00001)", evi, "uint16raw", reflectance, "float64");
    check("(A - B) / ((A + B) * 0.3 - C + 1.00001)", scaled_sum_below, "uint16raw", reflectance, "float64");
    check("(A - B) / (A + B + 0.30001 - C)", shifted_sum_below, "uint16raw", reflectance, "float64");
}

REFERENCE(in_middle, col > 200 && col < 1300 ? a * b + col : NAN)
REFERENCE(at_end, col > 2450 ? a * b + col : NAN)

static void runs_with_hidden_ends_keep_their_place(void)
{
    const ta_scaling none = {1, 0};
    check("where(col() > 200 && col() < 1300, A * B + col(), nodata)", in_middle, "uint16raw", none,
          "float64");
    check("where(col() > 2450, A * B + col(), nodata)", at_end, "uint16raw", none, "float64");
}

int main(void)
{
    const struct CMUnitTest tests[] = {each_cpu_test(midpoints_round_half_away_from_zero),
                                       each_cpu_test(ratios_of_three_bands_keep_the_order_of_their_sums),
                                       each_cpu_test(runs_with_hidden_ends_keep_their_place)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Regridding between grids that line up, against the source cell under each centre. */
#include <stdatomic.h>

#include "layer/layer.h"
#include "support/support.h"
#include "support/tiles.h"

/* In units that both grids' cells are whole numbers of. */
typedef struct {
    int source_size, size, shift, source_cells, cells;
} axis;

static axis random_axis(uint64_t *seed, bool coarser)
{
    static const int factors[] = {1, 2, 2, 2, 3, 4, 5, 6, 7, 17, 100};
    const int factor = factors[random_below(seed, COUNT_OF(factors))];
    axis a = {coarser ? 1 : factor, coarser ? factor : 1, .source_cells = 1 + random_below(seed, 90)};
    const int span = a.source_cells * a.source_size;
    a.shift = random_below(seed, 3) == 0 ? 0 : random_below(seed, span + 10) - 10;
    a.cells = 1 + random_below(seed, span / a.size + 9 < 150 ? span / a.size + 9 : 150);
    return a;
}

static int source_under(axis a, int cell)
{
    const int found = (int)floor((a.shift + (cell + 0.5) * a.size) / a.source_size);
    return found < a.source_cells ? found : -1;
}

static void check_random(uint64_t *seed, const char *type)
{
    static const ta_resampling methods[] = {TA_RESAMPLE_NEAREST, TA_RESAMPLE_MODE, TA_RESAMPLE_MIN,
                                            TA_RESAMPLE_MAX};
    static const double units[] = {10, 0.1, 1.0 / 3600};
    const axis x = random_axis(seed, random_below(seed, 4) == 0),
               y = random_axis(seed, random_below(seed, 4) == 0);
    const double unit = units[random_below(seed, COUNT_OF(units))];
    const ta_grid *from = TA_OPTIONS(ta_grid, .cols = x.source_cells, .rows = y.source_cells,
                                     .transform = {5, x.source_size * unit, 0, 50, 0, -y.source_size * unit});
    const ta_grid *to = TA_OPTIONS(
        ta_grid, .cols = x.cells, .rows = y.cells,
        .transform = {5 + x.shift * unit, x.size * unit, 0, 50 - y.shift * unit, 0, -y.size * unit});
    const ta_resampling method = methods[x.size * y.size == 1 ? random_below(seed, COUNT_OF(methods)) : 0];
    ta_tile *source = random_tile(random_bits(seed), x.source_cells, y.source_cells, type, false), *result;
    ta_flow *flow;
    assert_ok(ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 2), &flow, &err));
    ta_layer *moved = ta_layer_regrid(ta_layer_from_tile(flow, source, from), to, method);
    ta_layer_stitch(ta_layer_with_tile_size(moved, 16 + random_below(seed, 140)), &result);
    assert_ok(ta_flow_run(flow, &err));
    for (int band = 0; band < ta_tile_band_count(source); band++)
        for (int cell = 0; cell < x.cells * y.cells; cell++) {
            const int col = source_under(x, cell % x.cells), row = source_under(y, cell / x.cells);
            double got, wanted = NAN;
            if (col >= 0 && row >= 0)
                assert_ok(ta_tile_get_double(source, band, col, row, &wanted, &err));
            assert_ok(ta_tile_get_double(result, band, cell % x.cells, cell / x.cells, &got, &err));
            assert_same_double(got, wanted);
        }
    ta_flow_free(flow);
    ta_tile_release(source);
    ta_tile_release(result);
}

static void cells_are_those_under_the_centres(void)
{
    static const char *const types[] = {"uint8", "uint8raw",       "int16",
                                        "int64", "float32ud-9999", "uint16 float32 int8 float64"};
    uint64_t seed = 1;
    for (int i = 0; i < 600; i++)
        check_random(&seed, types[i % COUNT_OF(types)]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {plain_test(cells_are_those_under_the_centres)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

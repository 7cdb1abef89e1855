/* Tables by polygons: counts are the polygons' areas, with the same bits at any tile size. */
#include <math.h>

#include <tilealg/vector.h>

#include "support/support.h"

enum { SIDE = 700, COUNT = 12, CORNERS = 7 };

/* Star-shaped, and so simple. Returns its area. */
static double random_ring(uint64_t *seed, double *xy)
{
    const double radius = (double[]){0.3, 5, 150}[random_below(seed, 3)];
    const double x = 150 + random_below(seed, 4000) / 10.0, y = 150 + random_below(seed, 4000) / 10.0;
    for (size_t i = 0; i < CORNERS; i++) {
        const double reach = radius * (1 + random_below(seed, 100)) / 100,
                     angle = 2 * M_PI * (double)i / CORNERS;
        xy[2 * i] = x + reach * cos(angle);
        xy[2 * i + 1] = y + reach * sin(angle);
    }
    double twice = 0;
    for (size_t i = 0, next = 1; i < CORNERS; i++, next = (i + 1) % CORNERS)
        twice += (xy[2 * i] - x) * (xy[2 * next + 1] - y) - (xy[2 * next] - x) * (xy[2 * i + 1] - y);
    return twice / 2;
}

static void counts_are_areas_at_any_tile_size(void **state)
{
    (void)state;
    uint64_t seed = 1;
    double xy[COUNT][2 * CORNERS], areas[COUNT];
    int64_t starts[COUNT + 1] = {0};
    for (int i = 0; i < COUNT; i++) {
        areas[i] = random_ring(&seed, xy[i]);
        starts[i + 1] = starts[i] + CORNERS;
    }
    ta_flow *flow;
    ta_error err;
    assert_int_equal(ta_flow_new(NULL, &flow, &err), TA_OK);
    const ta_features *polygons =
        ta_features_new(flow, TA_OPTIONS(ta_feature_arrays, .count = COUNT, .xy = (const double *)xy,
                                         .vertex_count = (size_t)COUNT * CORNERS, .ring_count = COUNT,
                                         .ring_starts = starts));
    ta_tile *raster;
    assert_int_equal(ta_tile_new(SIDE, SIDE, 1, ta_cell_type_of(TA_FLOAT64), &raster, &err), TA_OK);
    for (int i = 0; i < SIDE * SIDE; i++)
        assert_int_equal(
            ta_tile_set_double(raster, 0, i % SIDE, i / SIDE, sqrt(random_below(&seed, 1000)), &err), TA_OK);
    ta_layer *values = ta_layer_from_tile(flow, raster, NULL);
    const int sizes[] = {512, 16, 100, 1024};
    const ta_zonal_table *tables[4];
    for (int i = 0; i < 4; i++)
        tables[i] = ta_layer_zonal_polygons(
            ta_layer_with_tile_size(values, sizes[i]), polygons,
            TA_OPTIONS(ta_zonal_options, .percents = (double[]){50}, .percent_count = 1));
    assert_int_equal(ta_flow_run(flow, &err), TA_OK);
    for (int i = 0; i < 4; i++) {
        assert_int_equal(tables[i]->count, COUNT);
        for (int k = 0; k < COUNT; k++) {
            const ta_zonal_row *row = &tables[i]->rows[k], *first = &tables[0]->rows[k];
            assert_int_equal(row->zone, k);
            assert_true(fabs(tables[i]->amounts[k].count - areas[k]) < 1e-6);
            assert_memory_equal(&row->statistics, &first->statistics, sizeof row->statistics);
            assert_true(row->percentiles[0] == first->percentiles[0]);
        }
    }
    ta_flow_free(flow);
    ta_tile_release(raster);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(counts_are_areas_at_any_tile_size)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

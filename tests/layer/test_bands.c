/* Bands that are selected through steps are those of the whole result. */
#include "support/tiles.h"

enum {
    CONVERT,
    FOCAL,
    FORMULA,
    FOCAL_FORMULA,
    LIST,
    STACK,
    JOIN,
    SHIFT,
    RESAMPLE,
    CROP,
    COMPOSITE,
    BEST,
    ALL_IN_TURN,
    STEPS
};

static ta_layer *formula(const char *text, ta_layer *layer)
{
    return ta_layer_formula(text, (const char *[]){"A"}, &layer, 1, ta_cell_type_of(TA_FLOAT32));
}

static ta_layer *composite(ta_layer *layer, ta_reduction first, ta_reduction second)
{
    ta_layer *scenes[] = {formula("A", layer), formula("A / 2 + col()", layer),
                          formula("A > 9 ? row() : nodata", layer)};
    scenes[1] = ta_layer_filter_keys(scenes[1], (ta_key_bounds){{1, 0}, {1, 0}});
    return ta_layer_composite(ta_layer_union(scenes, 3), (ta_reducer[]){{first, 0}, {second, 0}}, 2,
                              TA_OPTIONS(ta_composite_options, .min_count = 2), ta_cell_type_of(TA_FLOAT32),
                              NULL);
}

static ta_layer *step(ta_layer *layer, int which)
{
    const ta_grid shifted = {sizeof shifted, 40, 30, .transform = {-50, 10, 0, 30, 0, -10}};
    const ta_grid finer = {sizeof finer, 50, 30, .transform = {-20, 7, 0, 0, 0, -7}};
    switch (which) {
    case CONVERT:
        return ta_layer_convert(layer, type_named("int32raw"),
                                TA_OPTIONS(ta_kernel_options, .has_fill = true, .fill = 7));
    case FOCAL:
        return ta_layer_focal(layer, TA_FOCAL_MEAN, NULL, ta_cell_type_of(TA_FLOAT64), NULL);
    case FORMULA:
        return formula("A * 2 - A[2]", layer);
    case FOCAL_FORMULA:
        return formula("focal_max(A, 2) - raw(A)", layer);
    case LIST:
        return formula("[A[4], 5, A[1] + A[3], col()]", layer);
    case STACK:
        return ta_layer_stack((ta_layer *[]){formula("[A[4], A[2]]", layer), layer}, 2);
    case JOIN:
        return ta_layer_join(
            ta_layer_filter_keys(formula("[A[1], A[2]]", layer), (ta_key_bounds){{0, 0}, {0, 0}}),
            formula("A", layer), TA_JOIN_LEFT);
    case SHIFT:
        return ta_layer_regrid(layer, &shifted, TA_RESAMPLE_NEAREST);
    case RESAMPLE:
        return ta_layer_regrid(layer, &finer, TA_RESAMPLE_BILINEAR);
    case CROP:
        return ta_layer_crop(layer, (ta_window){3, 2, 20, 15});
    case COMPOSITE:
        return ta_layer_select_bands(composite(layer, TA_REDUCE_MEAN, TA_REDUCE_MEDIAN), (int[]){0, 6, 2, 5},
                                     4);
    case BEST:
        return composite(layer, TA_REDUCE_BEST, TA_REDUCE_COUNT);
    default:
        for (int i = CONVERT; i < ALL_IN_TURN; i++)
            layer = step(layer, i);
        return layer;
    }
}

typedef struct {
    const ta_tile *raster;
    int which;
    const int *bands; /* NULL for all */
    int count;
    ta_tile *result;
} selection;

static ta_status compute(void *user, ta_error *error)
{
    selection *asked = user;
    ta_tile_release(asked->result);
    asked->result = NULL;
    ta_flow *flow;
    ta_status status = ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 1), &flow, error);
    if (status != TA_OK)
        return status;
    const ta_grid grid = {sizeof grid, ta_tile_cols(asked->raster), ta_tile_rows(asked->raster),
                          .transform = {0, 10, 0, 0, 0, -10}};
    ta_layer *layer = ta_layer_with_tile_size(ta_layer_from_tile(flow, asked->raster, &grid), 16);
    layer = step(layer, asked->which);
    /* In two goes, so that a selection is selected from. */
    if (asked->bands)
        layer = ta_layer_select_bands(ta_layer_select_bands(layer, (const int[]){3, 1, 2}, 3), asked->bands,
                                      asked->count);
    ta_layer_stitch(layer, &asked->result);
    status = ta_flow_run(flow, error);
    ta_flow_free(flow);
    return status;
}

static void a_selection_has_the_cells_of_the_whole(void)
{
    static const struct {
        int count, asked[4], of_whole[4];
    } cases[] = {{1, {0}, {3}}, {1, {1}, {1}}, {4, {2, 1, 0, 1}, {2, 1, 3, 1}}};
    ta_tile *raster = random_tile(1, 33, 21, "int16 uint8raw uint16 uint8raw", false);
    for (int which = 0; which < STEPS; which++) {
        selection whole = {raster, .which = which};
        assert_ok(compute(&whole, &err));
        for (int i = 0; i < COUNT_OF(cases); i++) {
            selection part = {raster, which, cases[i].asked, .count = cases[i].count};
            ta_tile *wanted;
            assert_ok(compute(&part, &err));
            assert_ok(ta_tile_select_bands(whole.result, cases[i].of_whole, cases[i].count, &wanted, &err));
            check_and_release(part.result, wanted);
        }
        ta_tile_release(whole.result);
    }
    ta_tile_release(raster);
}

static void a_composite_gives_each_band_alone(void)
{
    ta_tile *raster = random_tile(2, 33, 21, "int16 uint16 int8", false), *whole, *parts[6], *wanted;
    ta_flow *flow;
    assert_ok(ta_flow_new(NULL, &flow, &err));
    ta_layer *layer = composite(ta_layer_with_tile_size(ta_layer_from_tile(flow, raster, NULL), 16),
                                TA_REDUCE_STDDEV, TA_REDUCE_MEDIAN);
    ta_layer_stitch(layer, &whole);
    for (int band = 0; band < 6; band++)
        ta_layer_stitch(ta_layer_select_bands(layer, (int[]){band, 5 - band}, 2), &parts[band]);
    assert_ok(ta_flow_run(flow, &err));
    for (int band = 0; band < 6; band++) {
        assert_ok(ta_tile_select_bands(whole, (int[]){band, 5 - band}, 2, &wanted, &err));
        check_and_release(parts[band], wanted);
    }
    ta_flow_free(flow);
    ta_tile_release(whole);
    ta_tile_release(raster);
}

static void any_allocation_may_fail(void)
{
    ta_tile *raster = random_tile(1, 3, 2, "int16 uint8raw uint16 uint8raw", false);
    for (int which = CONVERT; which <= STACK; which++) {
        selection part = {raster, which, (const int[]){2, 0}, .count = 2};
        fail_each_allocation(compute, &part);
        ta_tile_release(part.result);
    }
    ta_tile_release(raster);
}

int main(void)
{
    const struct CMUnitTest tests[] = {plain_test(a_selection_has_the_cells_of_the_whole),
                                       plain_test(a_composite_gives_each_band_alone),
                                       plain_test(any_allocation_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

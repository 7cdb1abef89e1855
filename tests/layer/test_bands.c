/* Bands that are selected through steps are those of the whole result. */
#include "support/tiles.h"

enum { CONVERT, FOCAL, FORMULA, FOCAL_FORMULA, LIST, STACK, JOIN, SHIFT, RESAMPLE, CROP, ALL_IN_TURN, STEPS };

static ta_layer *formula(const char *text, ta_layer *layer)
{
    return ta_layer_formula(text, (const char *[]){"A"}, &layer, 1, ta_cell_type_of(TA_FLOAT32));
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
                                       plain_test(any_allocation_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

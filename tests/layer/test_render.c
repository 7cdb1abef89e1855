/* Pictures of layers, against colours worked out by hand and a plain shrinking of the whole raster. */
#include <stdlib.h>

#include "support/tiles.h"

static const ta_color none = {0, 0, 0, 0}, red = {255, 0, 0, 255}, blue = {0, 0, 255, 255};
static const ta_ramp black_to_white = {NULL, 2, (const ta_color[]){{0, 0, 0, 255}, {255, 255, 255, 255}}};

#define GRAY(level) ((ta_color){level, level, level, 255})
#define OPTIONS(...) TA_OPTIONS(ta_render_options, __VA_ARGS__)
#define assert_pixels(picture, ...)                                \
    do {                                                           \
        const ta_color wanted[] = {__VA_ARGS__};                   \
        const ta_picture *got = (picture);                         \
        assert_int_equal(got->cols * got->rows, COUNT_OF(wanted)); \
        assert_memory_equal(got->pixels, wanted, sizeof wanted);   \
    } while (0)

static ta_flow *flow_of(int threads, size_t memory)
{
    ta_flow *flow;
    assert_ok(ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = threads, .memory = memory), &flow, &err));
    return flow;
}

/* Takes over the tile. */
static ta_layer *layer_of(ta_flow *flow, ta_tile *tile)
{
    ta_layer *layer = ta_layer_from_tile(flow, tile, NULL);
    ta_tile_release(tile);
    return layer;
}

static const ta_picture *draw(ta_layer *layer, const ta_render_options *options)
{
    const ta_picture *picture = ta_layer_render(layer, options);
    assert_non_null(picture);
    assert_null(picture->pixels);
    assert_ok(ta_flow_run(ta_layer_flow(layer), &err));
    return picture;
}

static void ramps_blend_and_clamp(void)
{
    ta_flow *flow = flow_of(1, 0);
    ta_layer *layer = layer_of(flow, scaled(TILE_ROW("int16", -5, 0, 4, 10, 20, 30, -32768), 0.5, 0));
    const ta_picture *picture = draw(layer, OPTIONS(.ramp = &black_to_white, .range = {0, 10}));
    assert_pixels(picture, GRAY(0), GRAY(0), GRAY(51), GRAY(128), GRAY(255), GRAY(255), none);
    assert_int_equal(picture->transparent, 1);
    assert_pixels(draw(layer, OPTIONS(.ramp = &black_to_white, .range = {10, 0})), GRAY(255), GRAY(255),
                  GRAY(204), GRAY(128), GRAY(0), GRAY(0), none);
    const ta_ramp three = {NULL, 3, (ta_color[]){red, blue, none}};
    assert_pixels(draw(layer, OPTIONS(.ramp = &three, .range = {0, 10})), red, red, {153, 0, 102, 255}, blue,
                  none, none, none);
    assert_string_equal(ta_ramp_at(0)->name, "viridis");
    assert_null(ta_ramp_at(-1));
    ta_flow_free(flow);
}

static void the_stretch_follows_percentiles(void)
{
    ta_flow *flow = flow_of(1, 0);
    exact cells[101], sparse[101] = {7};
    for (int i = 0; i < 101; i++)
        cells[i] = i * 37 % 101;
    ta_layer *layer = layer_of(flow, tile_from("uint8raw", 101, 1, cells));
    const ta_range usual = draw(layer, NULL)->ranges[0],
                   own = draw(layer, OPTIONS(.percentiles = {0, 50}))->ranges[0];
    assert_true(usual.min == 2 && usual.max == 98 && own.min == 0 && own.max == 50);
    assert_true(draw(layer_of(flow, tile_from("uint8raw", 101, 1, sparse)), NULL)->ranges[0].max == 7);
    const ta_render_options *gray = OPTIONS(.ramp = &black_to_white);
    assert_pixels(draw(layer_of(flow, TILE_ROW("float32", 3, INFINITY, 3)), gray), GRAY(128), none,
                  GRAY(128));
    assert_pixels(draw(layer_of(flow, TILE_ROW("float64", -1.7e308, 0, 1.7e308)), gray), GRAY(0), GRAY(128),
                  GRAY(255));
    assert_true(isnan(draw(layer_of(flow, TILE_ROW("float32", NAN)), gray)->ranges[0].min));
    ta_flow_free(flow);
}

static void classes_are_never_averaged(void)
{
    ta_flow *flow = flow_of(1, 0);
    ta_layer *layer = layer_of(flow, TILE_ROW("uint8raw", 0, 2, 0, 2, 0, 2, 9, 9, 9));
    const ta_class_color classes[] = {{2, blue}, {0, red}};
    assert_pixels(draw(layer, OPTIONS(.max_side = 3, .classes = classes, .class_count = 2)), blue, red, none);
    layer = ta_layer_with_band(layer, 0,
                               TA_OPTIONS(ta_band_info, .type = type_named("uint8raw"), .scaling = {10, 1},
                                          .palette_size = 3, .palette = (ta_color[]){blue, GRAY(1), red}));
    assert_pixels(draw(layer, OPTIONS(.max_side = 3)), red, blue, none);
    assert_pixels(draw(layer, OPTIONS(.max_side = 3, .ramp = &black_to_white, .range = {0, 255})), GRAY(21),
                  GRAY(1), GRAY(91));
    ta_flow_free(flow);
}

static void shrinking_is_the_mean_whatever_the_tiling(void)
{
    enum { COLS = 131, ROWS = 77 };
    ta_tile *raster = random_tile(5, COLS, ROWS, "uint8 uint8 uint8", false);
    for (uint64_t seed = 1, round = 0; round < 20; round++) {
        ta_flow *flow = flow_of(1 + random_below(&seed, 4), 0);
        const int side = 1 + random_below(&seed, COLS + 20);
        const ta_picture *picture =
            draw(ta_layer_with_tile_size(ta_layer_from_tile(flow, raster, NULL), 5 + random_below(&seed, 60)),
                 OPTIONS(.max_side = side, .range = {0, 255}));
        assert_int_equal(picture->cols, side < COLS ? side : COLS);
        assert_true(fabs(picture->rows - (double)picture->cols * ROWS / COLS) <= 0.5);
        double(*totals)[3][2] = calloc((size_t)COLS * ROWS, sizeof *totals);
        for (int cell = 0; cell < COLS * ROWS * 3; cell++) {
            const int col = cell % COLS, row = cell / COLS % ROWS, band = cell / COLS / ROWS;
            double value,
                *total =
                    totals[row * picture->rows / ROWS * picture->cols + col * picture->cols / COLS][band];
            assert_ok(ta_tile_get_double(raster, band, col, row, &value, &err));
            total[0] += isnan(value) ? 0 : value;
            total[1] += !isnan(value);
        }
        for (int i = 0; i < picture->cols * picture->rows; i++) {
            const ta_color got = picture->pixels[i];
            assert_int_equal(got.alpha, totals[i][0][1] * totals[i][1][1] * totals[i][2][1] > 0 ? 255 : 0);
            const int levels[] = {got.red, got.green, got.blue};
            for (int band = 0; band < 3 && got.alpha; band++)
                assert_true(fabs(levels[band] - totals[i][band][0] / totals[i][band][1]) < 0.500001);
        }
        free(totals);
        ta_flow_free(flow);
    }
    ta_tile_release(raster);
}

static void assert_refused(const char *types, const ta_render_options *options, ta_status status,
                           const char *words)
{
    ta_flow *flow = flow_of(1, 100000);
    assert_null(ta_layer_render(layer_of(flow, random_tile(1, 100, 100, types, false)), options));
    assert_fails(ta_flow_run(flow, &err), status, words);
    ta_flow_free(flow);
}

static void wrong_options_are_refused(void)
{
    const ta_class_color twice[] = {{1, red}, {2, red}, {1, blue}};
    assert_null(ta_layer_render(NULL, NULL));
    assert_refused("uint8 uint8", NULL, TA_ERR_ARGUMENT, "not 2");
    assert_refused("uint8 uint8 uint8", OPTIONS(.ramp = &black_to_white), TA_ERR_ARGUMENT, "one band");
    assert_refused("uint8", OPTIONS(.ramp = &(ta_ramp){NULL, 1, &red}), TA_ERR_ARGUMENT, "two colours");
    assert_refused("uint8", OPTIONS(.classes = twice, .class_count = 3), TA_ERR_ARGUMENT,
                   "two colours for 1");
    assert_refused("uint8", OPTIONS(.range = {1, NAN}), TA_ERR_ARGUMENT, "finite");
    assert_refused("uint8", OPTIONS(.percentiles = {5, 101}), TA_ERR_ARGUMENT, "101");
    assert_refused("uint8", NULL, TA_ERR_LIMIT, "100 x 100 pixels");
}

static ta_status draw_small(void *raster, ta_error *err)
{
    ta_flow *flow;
    ta_status status = ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 1), &flow, err);
    if (status == TA_OK) {
        ta_layer_render(ta_layer_from_tile(flow, raster, NULL), NULL);
        status = ta_flow_run(flow, err);
    }
    ta_flow_free(flow);
    return status;
}

static void any_allocation_may_fail(void)
{
    ta_tile *raster = TILE_ROW("int16", 1, 2, 3);
    fail_each_allocation(draw_small, raster);
    ta_tile_release(raster);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        plain_test(ramps_blend_and_clamp),      plain_test(the_stretch_follows_percentiles),
        plain_test(classes_are_never_averaged), plain_test(shrinking_is_the_mean_whatever_the_tiling),
        plain_test(wrong_options_are_refused),  plain_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Styles: default stretches, centres, gamma, classes and legends, against values worked out by hand. */
#include <float.h>
#include <stdio.h>
#include <string.h>

#include "support/tiles.h"

#define OPTIONS(...) TA_OPTIONS(ta_render_options, __VA_ARGS__)
#define BAND(...) (&(ta_band_info){__VA_ARGS__})

static const ta_ramp black_to_white = {NULL, 2, (const ta_color[]){{0, 0, 0, 255}, {255, 255, 255, 255}}};

static const ta_ramp *ramp(const char *name)
{
    int position = 0;
    while (strcmp(ta_ramp_at(position)->name, name) != 0)
        position++;
    return ta_ramp_at(position);
}

/* The flow is gone when it returns, so the style must stand alone. */
static ta_status try_style(const ta_tile *sample, const ta_band_info *labels,
                           const ta_render_options *options, ta_style **out, ta_error *err)
{
    ta_flow *flow;
    ta_status status = ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 1), &flow, err);
    if (status != TA_OK)
        return status;
    ta_layer *layer = ta_layer_from_tile(flow, sample, NULL);
    if (layer && labels) {
        ta_band_info band = *labels;
        band.size = sizeof band;
        band.type = ta_layer_band(layer, 0)->type;
        band.scaling = ta_layer_band(layer, 0)->scaling;
        layer = ta_layer_with_band(layer, 0, &band);
    }
    status = layer ? ta_style_new(layer, sample, options, out, err) : ta_flow_run(flow, err);
    ta_flow_free(flow);
    return status;
}

/* Takes over the tile. */
static ta_style *style_of(ta_tile *sample, const ta_band_info *labels, const ta_render_options *options)
{
    ta_style *style = NULL;
    assert_ok(try_style(sample, labels, options, &style, &err));
    ta_tile_release(sample);
    return style;
}

/* 101 even steps, so that percentiles are plain. */
static ta_tile *steps(double first, double last)
{
    exact cells[101];
    for (int i = 0; i <= 100; i++)
        cells[i] = first + (last - first) * i / 100;
    return tile_from("float64", 101, 1, cells);
}

static unsigned color_at(const ta_style *style, double value)
{
    ta_tile *tile = TILE_ROW("float64", value);
    ta_color color;
    assert_ok(ta_style_paint(style, tile, &color, &err));
    ta_tile_release(tile);
    return (unsigned)color.red << 24 | (unsigned)color.green << 16 | (unsigned)color.blue << 8 | color.alpha;
}

static void assert_range(ta_style *style, double min, double max)
{
    assert_true(fabs(style->ranges[0].min - min) < 1e-9 && fabs(style->ranges[0].max - max) < 1e-9);
    ta_style_free(style);
}

static void assert_labels(ta_style *style, const char *wanted)
{
    char text[400] = "";
    for (int i = 0; i < style->legend->entry_count; i++)
        snprintf(text + strlen(text), sizeof text - strlen(text), "%s%s", i ? "|" : "",
                 style->legend->entries[i].label);
    assert_string_equal(text, wanted);
    ta_style_free(style);
}

static void a_diverging_ramp_is_white_at_its_centre(void)
{
    const ta_ramp *diverging = ramp("diverging");
    ta_style *style = style_of(steps(-10, 90), NULL, OPTIONS(.ramp = diverging));
    assert_int_equal(color_at(style, 0), 0xf5f5f5ff);
    assert_int_equal(color_at(style, -44), 0x7fb0d8ff);
    assert_range(style, -88, 88);
    assert_range(style_of(steps(-10, 90), NULL, OPTIONS(.ramp = diverging, .has_center = true, .center = 80)),
                 -8, 168);
    assert_range(style_of(steps(-10, 90), NULL, OPTIONS(.ramp = diverging, .percentiles = {2, 98})), -8, 88);

    style = style_of(steps(0, 1), NULL, OPTIONS(.ramp = diverging, .range = {8, -2}, .has_center = true));
    assert_int_equal(color_at(style, 4), 0x7fb0d8ff);
    assert_int_equal(color_at(style, 0), 0xf5f5f5ff);
    assert_int_equal(color_at(style, -1), 0xee9a78ff);
    assert_int_equal(color_at(style, INFINITY), 0);
    ta_style_free(style);
}

static void dense_vegetation_is_green_in_any_company(void)
{
    const ta_render_options *options = OPTIONS(.ramp = ramp("vegetation"));
    ta_style *style = style_of(steps(0.62, 0.9), NULL, options);
    assert_int_equal(color_at(style, 0.625), 0x6fb252ff);
    assert_range(style, -0.2, 0.9);
    assert_range(style_of(steps(6000, 9000), NULL, options), 0, 8940);
}

static void gamma_lifts_low_values(void)
{
    ta_style *style =
        style_of(steps(0, 1), NULL, OPTIONS(.ramp = &black_to_white, .range = {0, 100}, .gamma = 2));
    assert_int_equal(color_at(style, 4), 0x333333ff);
    ta_style_free(style);
    style = style_of(steps(0, 1), NULL,
                     OPTIONS(.ramp = &black_to_white, .range = {-100, 100}, .gamma = 2, .has_center = true));
    assert_int_equal(color_at(style, -36), 0x333333ff);
    assert_int_equal(color_at(style, 36), 0xccccccff);
    ta_style_free(style);
}

static void ticks_are_round(void)
{
    ta_style *style = style_of(steps(0, 1), BAND(.name = "height", .unit = "m"),
                               OPTIONS(.ramp = &black_to_white, .range = {0.9, -0.2}));
    const ta_legend *legend = style->legend;
    assert_string_equal(legend->caption, "height (m)");
    assert_true(legend->open_above && !legend->open_below);
    assert_true(legend->bar[0].red == 255 && legend->bar[legend->bar_size - 1].red == 0);
    assert_true(fabs(legend->entries[1].position - 2.0 / 11) < 1e-12);
    assert_labels(style, "-0.2|0|0.2|0.4|0.6|0.8");
    assert_labels(style_of(steps(0, 1), NULL, OPTIONS(.range = {1e9, 1e9 + 0.25})),
                  "1000000000|1000000000.05|1000000000.1|1000000000.15|1000000000.2|1000000000.25");
    assert_labels(style_of(steps(0, 1), NULL, OPTIONS(.range = {-DBL_MAX, DBL_MAX})), "-1e+308|0|1e+308");
    assert_labels(style_of(steps(7, 7), NULL, NULL), "7");
    assert_labels(style_of(steps(NAN, NAN), NULL, OPTIONS(.ramp = ramp("diverging"))), "");
}

static const ta_attribute_column columns[] = {
    {"Value", TA_COLUMN_INTEGER, TA_USAGE_VALUE, (const char *const[]){"41", "11"}},
    {"Cover", TA_COLUMN_TEXT, TA_USAGE_OTHER, (const char *const[]){"forest", "water"}},
    {"R", TA_COLUMN_INTEGER, TA_USAGE_RED, (const char *const[]){"1", "4"}},
    {"G", TA_COLUMN_INTEGER, TA_USAGE_GREEN, (const char *const[]){"2", "5"}},
    {"B", TA_COLUMN_REAL, TA_USAGE_BLUE, (const char *const[]){"0.2", "1"}}};
static const ta_attribute_table table = {sizeof table, 5, 2, .columns = columns};

static void classes_have_their_names(void)
{
    const ta_band_info *named =
        BAND(.categories = (const char *const[]){"", "water", "forest"}, .category_count = 3);
    ta_style *style = style_of(TILE_ROW("int16", 1, 9), named, NULL);
    assert_true(style->nearest && !style->ramp && color_at(style, 1) != color_at(style, 2));
    assert_int_equal(color_at(style, 9), 0x808080ff);
    assert_labels(style, "water|forest|other");
    assert_labels(style_of(TILE_ROW("int16", 1), named,
                           OPTIONS(.classes = (ta_class_color[]){{5, {1, 1, 1, 255}}, {2, {2, 2, 2, 255}}},
                                   .class_count = 2)),
                  "forest|5");
    assert_labels(style_of(TILE_ROW("int16", 1), named, OPTIONS(.range = {0, 5})), "0|1|2|3|4|5");

    style = style_of(TILE_ROW("int16", 41), BAND(.attributes = &table), NULL);
    assert_int_equal(color_at(style, 41), 0x010233ff);
    assert_labels(style, "water|forest");

    /* A palette is of stored values, and most of its colours are never used. */
    const ta_color palette[] = {{1, 1, 1, 255}, {2, 2, 2, 255}, {3, 3, 3, 255}};
    style = style_of(scaled(TILE_ROW("int16", 2), 0.1, 5), BAND(.palette = palette, .palette_size = 3), NULL);
    assert_int_equal(color_at(style, 5.1), 0x020202ff);
    assert_labels(style, "2");
}

static void wrong_options_are_refused(void)
{
    ta_tile *sample = steps(0, 1);
    const ta_render_options *wrong[] = {
        OPTIONS(.gamma = -1), OPTIONS(.gamma = NAN), OPTIONS(.has_center = true, .center = NAN),
        OPTIONS(.has_center = true, .range = {0, 1}),
        OPTIONS(.gamma = 2, .classes = &(ta_class_color){.value = 1}, .class_count = 1)};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        ta_style *style = NULL;
        assert_int_equal(try_style(sample, NULL, wrong[i], &style, NULL), TA_ERR_ARGUMENT);
        assert_null(style);
    }
    ta_tile_release(sample);
}

static ta_status make_and_free(void *sample, ta_error *err)
{
    ta_style *style = NULL;
    const ta_status status =
        try_style(sample, BAND(.attributes = &table),
                  OPTIONS(.classes = &(ta_class_color){11, {1, 1, 1, 255}}, .class_count = 1), &style, err);
    ta_style_free(style);
    return status;
}

static void any_allocation_may_fail(void)
{
    ta_tile *sample = TILE_ROW("int16", 11, 41);
    fail_each_allocation(make_and_free, sample);
    ta_tile_release(sample);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        plain_test(a_diverging_ramp_is_white_at_its_centre),
        plain_test(dense_vegetation_is_green_in_any_company),
        plain_test(gamma_lifts_low_values),
        plain_test(ticks_are_round),
        plain_test(classes_have_their_names),
        plain_test(wrong_options_are_refused),
        plain_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

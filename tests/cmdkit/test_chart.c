/* Charts, read back from their PNG files. */
#include <png.h>
#include <stdlib.h>
#include <string.h>

#include "cmdkit/chart.h"
#include "sample.h"
#include "support/support.h"

enum { COLS = 800, ROWS = 520 };
static ta_color pixels[ROWS][COLS];

static void draw(const kit_chart *chart)
{
    kit_job job = {&program, .command = &command};
    assert_true(kit_start(&job) && kit_write_chart(&job, (kit_file){"chart.png", true}, chart));
    assert_int_equal(kit_finish(&job), 0);
    png_image image = {.version = PNG_IMAGE_VERSION};
    assert_true(png_image_begin_read_from_file(&image, "chart.png"));
    assert_true(image.width == COLS && image.height == ROWS);
    image.format = PNG_FORMAT_RGBA;
    assert_true(png_image_finish_read(&image, NULL, pixels, 0, NULL));
    assert_int_equal(remove("chart.png"), 0);
}

typedef struct {
    double col, row;
    int count;
} patch;

/* The middle of the pixels of one colour, between two columns. */
static patch find(ta_color color, int left, int right)
{
    patch sum = {0};
    for (int row = 0; row < ROWS; row++)
        for (int col = left; col < right; col++)
            if (memcmp(&pixels[row][col], &color, sizeof color) == 0)
                sum = (patch){sum.col + col, sum.row + row, sum.count + 1};
    return (patch){sum.col / sum.count, sum.row / sum.count, sum.count};
}

static const ta_color first = {0, 114, 178, 255}, second = {213, 94, 0, 255};

static void dots_and_curves_are_to_scale(void)
{
    const double x[] = {100, 500, NAN, 1100}, y[] = {0.1, 0.5, 9, 0.6}, weights[] = {100, 400, 1, 400};
    const kit_series series[] = {{NULL, x, y, 4, .weights = weights},
                                 {NULL, (double[]){0, 1100}, (double[]){0.35, 0.35}, 2, .is_curve = true}};
    draw(&(kit_chart){"Variogram", "Distance (m)", "Semivariance", series, 2, .from_zero = true});
    const patch a = find(first, 0, 250), b = find(first, 250, 600), c = find(first, 600, COLS);
    assert_true(fabs((b.col - a.col) / (c.col - a.col) - 0.4) < 0.005);
    assert_true(c.row < a.row && fabs((b.row - a.row) / (c.row - a.row) - 0.8) < 0.005);
    assert_true(fabs(find(second, 0, COLS).row - (a.row + c.row) / 2) < 1.5);
    assert_in_range(b.count, 3 * a.count, 6 * a.count);
}

static void one_point_or_none_will_do(void)
{
    draw(&(kit_chart){.series = &(kit_series){NULL, (double[]){5}, (double[]){5}, .count = 1},
                      .series_count = 1});
    assert_in_range(find(first, 0, COLS).col, 380, 440);
    draw(&(kit_chart){.title = "Nothing"});
    assert_int_equal(find(first, 0, COLS).count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {plain_test(dots_and_curves_are_to_scale),
                                       plain_test(one_point_or_none_will_do)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Coverage, against a slow sum of trapezoids, and in windows of any size. */
#include <string.h>

#include "support/support.h"
#include "vector/cover.h"

enum { SIDE = 70, MOST = 160 };
static const ta_grid grid = {sizeof grid, .cols = SIDE, .rows = SIDE};

/* One feature. */
typedef struct {
    ta_point at[MOST];
    int64_t ring_starts[10], part_starts[4];
    size_t rings, parts;
} shape;

/* On a lattice, edges often overlap, and meet at vertices. */
static shape random_shape(uint64_t *seed)
{
    shape s = {.parts = 1 + (size_t)random_below(seed, 3)};
    const int steps = (int[]){3, 4, 8, 1 << 20}[random_below(seed, 4)];
    const double size = (double[]){0.25, 4, 32, 64}[random_below(seed, 4)];
    const int most = random_below(seed, 2) ? 3 : 14;
    int count = 0;
    for (size_t part = 0; part < s.parts; part++) {
        for (int rings = 1 + random_below(seed, 3); rings > 0; rings--) {
            for (int left = 3 + random_below(seed, most); left > 0; left--, count++) {
                s.at[count].x = 2 + size * random_below(seed, steps + 1) / steps;
                s.at[count].y = 3 + size * random_below(seed, steps + 1) / steps;
            }
            s.ring_starts[++s.rings] = count;
        }
        s.part_starts[part + 1] = (int64_t)s.rings;
    }
    return s;
}

static const ta_placement *place(ta_flow *flow, const shape *s)
{
    const ta_feature_arrays arrays = {sizeof arrays,
                                      .count = 1,
                                      .xy = &s->at[0].x,
                                      .vertex_count = (size_t)s->ring_starts[s->rings],
                                      .feature_starts = (int64_t[]){0, (int64_t)s->parts},
                                      .part_starts = s->part_starts,
                                      .ring_starts = s->ring_starts,
                                      .part_count = s->parts,
                                      .ring_count = s->rings};
    return ta_place_features(flow, ta_features_new(flow, &arrays), &grid, true);
}

static ta_point after(const shape *s, int64_t i)
{
    for (size_t r = 0; r < s->rings; r++)
        if (i + 1 == s->ring_starts[r + 1])
            return s->at[s->ring_starts[r]];
    return s->at[i + 1];
}

static double x_at(ta_point a, ta_point b, double y)
{
    return (a.y <= y) != (b.y <= y) ? a.x + (b.x - a.x) * (y - a.y) / (b.y - a.y) : NAN;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* By the rules of docs/vectors.md. */
static bool is_inside(const shape *s, const double *xs, double x, double y)
{
    for (size_t part = 0; part < s->parts; part++) {
        int outline = 0, holes = 0;
        for (int64_t r = s->part_starts[part]; r < s->part_starts[part + 1]; r++) {
            int winding = 0;
            for (int64_t i = s->ring_starts[r]; i < s->ring_starts[r + 1]; i++)
                winding += xs[i] < x ? (s->at[i].y <= y ? 1 : -1) : 0;
            *(r == s->part_starts[part] ? &outline : &holes) += winding != 0;
        }
        if (outline ? holes == 0 : holes % 2)
            return true;
    }
    return false;
}

static double width_at(const shape *s, double y)
{
    double xs[MOST], sorted[MOST], width = 0;
    size_t count = 0;
    for (int64_t i = 0; i < s->ring_starts[s->rings]; i++)
        if (!isnan(xs[i] = x_at(s->at[i], after(s, i), y)))
            sorted[count++] = xs[i];
    qsort(sorted, count, sizeof *sorted, by_value);
    for (size_t i = 1; i < count; i++)
        width += is_inside(s, xs, (sorted[i - 1] + sorted[i]) / 2, y) ? sorted[i] - sorted[i - 1] : 0;
    return width;
}

/* The width is linear between the heights of vertices and crossings. */
static double true_area(const shape *s)
{
    static double heights[MOST * MOST];
    size_t count = 0;
    for (int64_t i = 0; i < s->ring_starts[s->rings]; i++) {
        const ta_point a = s->at[i], b = after(s, i);
        heights[count++] = a.y;
        for (int64_t k = 0; k < i; k++) {
            const ta_point c = s->at[k], d = after(s, k);
            const double t = ((c.x - a.x) * (d.y - c.y) - (c.y - a.y) * (d.x - c.x)) /
                             ((b.x - a.x) * (d.y - c.y) - (b.y - a.y) * (d.x - c.x));
            if (t > 0 && t < 1)
                heights[count++] = a.y + t * (b.y - a.y);
        }
    }
    qsort(heights, count, sizeof *heights, by_value);
    double area = 0;
    for (size_t i = 1; i < count; i++)
        if (heights[i] > heights[i - 1])
            area += (heights[i] - heights[i - 1]) * width_at(s, (heights[i] + heights[i - 1]) / 2);
    return area;
}

static double paint(const ta_placement *placed, int cols, int rows, ta_cell_rule rule,
                    double cells[SIDE][SIDE])
{
    ta_cover cover = {0};
    ta_found found = {0};
    double sum = 0;
    memset(cells, 0, sizeof(double[SIDE][SIDE]));
    for (int row = 0; row < SIDE; row += rows)
        for (int col = 0; col < SIDE; col += cols) {
            const ta_window window = {col, row, cols, rows};
            bool any;
            assert_ok(ta_cover_any(&cover, placed, window, rule, &any, &err));
            assert_ok(ta_placement_find(placed, window, &found, &err));
            assert_ok(ta_cover_polygon(&cover, placed, 0, window, rule, &err));
            assert_true(any == (cover.count > 0) && found.count >= any);
            for (size_t i = 0; i < cover.count; i++) {
                const ta_cover_run run = cover.runs[i];
                assert_true(run.share > 0 && run.share <= 1);
                for (int k = 0; k < run.cols; k++)
                    sum += cells[run.row][run.col + k] += run.share;
            }
        }
    ta_cover_free(&cover);
    free(found.at);
    return sum;
}

static void shares_sum_to_the_area_in_any_windows(void)
{
    static double whole[SIDE][SIDE], tiled[SIDE][SIDE];
    for (uint64_t trial = 1, seed = 1; trial <= 400; trial++) {
        ta_flow *flow;
        assert_ok(ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 1), &flow, &err));
        const shape s = random_shape(&seed);
        const ta_placement *placed = place(flow, &s);
        assert_non_null(placed);
        for (ta_cell_rule rule = TA_CELLS_EXACT; rule <= TA_CELLS_TOUCHED; rule++) {
            const double sum = paint(placed, SIDE, SIDE, rule, whole);
            if (rule == TA_CELLS_EXACT && fabs(sum - true_area(&s)) > 1e-8 + 1e-6 * sqrt(sum))
                fail_msg("trial %d: %.12g, not %.12g", (int)trial, sum, true_area(&s));
            const int cols = 1 + random_below(&seed, 30), rows = 1 + random_below(&seed, 30);
            paint(placed, cols, rows, rule, tiled);
            assert_memory_equal(whole, tiled, sizeof whole);
        }
        ta_flow_free(flow);
    }
}

static void rounding_leaves_no_slivers(void)
{
    static double cells[SIDE][SIDE];
    const shape box = {
        {{2 - 1e-10, 3}, {6, 3 - 1e-10}, {6 + 1e-10, 5}, {2, 5 + 1e-10}}, {0, 4}, {0, 1}, 1, 1};
    ta_flow *flow;
    assert_ok(ta_flow_new(NULL, &flow, &err));
    const ta_placement *placed = place(flow, &box);
    for (ta_cell_rule rule = TA_CELLS_EXACT; rule <= TA_CELLS_TOUCHED; rule++)
        assert_same_double(paint(placed, 4, 4, rule, cells), 8);
    const ta_window round = ta_placement_window(placed, TA_ALL_FEATURES);
    assert_memory_equal(&round, (&(ta_window){2, 3, 4, 2}), sizeof round);
    ta_flow_free(flow);
}

static void points_are_placed_in_order(void)
{
    ta_flow *flow;
    assert_ok(ta_flow_new(NULL, &flow, &err));
    const double xy[] = {4, 4, NAN, NAN, 3.9, 0, SIDE, 1, 7, 7};
    const ta_placement *placed = ta_place_features(
        flow, ta_features_new(flow, TA_OPTIONS(ta_feature_arrays, .count = 5, .xy = xy, .vertex_count = 5)),
        &grid, false);
    assert_true(placed->met == 3 && placed->points[1].feature == 2 && placed->points[3].feature == 4);
    assert_true(placed->points[0].cell.x == 4 && placed->points[2].cell.x == SIDE);
    ta_flow_free(flow);
}

static void wrong_arrays_are_refused(void)
{
    ta_flow *flow;
    assert_ok(ta_flow_new(NULL, &flow, &err));
    assert_null(ta_features_new(flow, TA_OPTIONS(ta_feature_arrays, .count = 2, .xy = (double[6]){0},
                                                 .vertex_count = 3, .ring_starts = (int64_t[]){0, 5, 3},
                                                 .ring_count = 2)));
    assert_fails(ta_flow_check(flow, &err), TA_ERR_ARGUMENT, "`ring_starts` must rise from 0 to 3");
    ta_flow_free(flow);
}

static ta_status place_and_cover(void *user, ta_error *err)
{
    ta_flow *flow;
    TA_TRY(ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 1), &flow, err));
    ta_cover cover = {0};
    const ta_placement *placed = place(flow, user);
    const ta_status status = placed ? ta_cover_polygon(&cover, placed, 0, ta_grid_window(&grid), 0, err)
                                    : ta_flow_check(flow, err);
    ta_cover_free(&cover);
    ta_flow_free(flow);
    return status;
}

static void failed_allocations_are_reported(void)
{
    shape s = random_shape(&(uint64_t){5});
    fail_each_allocation(place_and_cover, &s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        plain_test(shares_sum_to_the_area_in_any_windows), plain_test(rounding_leaves_no_slivers),
        plain_test(points_are_placed_in_order), plain_test(wrong_arrays_are_refused),
        plain_test(failed_allocations_are_reported)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "cmdkit/chart.h"

#include <math.h>

#include "base/ticks.h"
#include "cmdkit/canvas.h"
#include "cmdkit/picture.h"

enum { COLS = 800, ROWS = 520, FONT = 15, LINE = 22, MARGIN = 16, TICK = 5 };

static const ta_color grid_color = {228, 228, 228, 255};
/* Okabe and Ito's, which the colour-blind can tell apart. */
static const ta_color series_colors[] = {
    {0, 114, 178, 255}, {213, 94, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255}};

typedef struct {
    double min, max; /* values */
    double from, to; /* their pixels */
    ta_ticks ticks;
} axis;

static bool is_shown(const kit_series *series, int i)
{
    return isfinite(series->x[i]) && isfinite(series->y[i]);
}

static axis axis_for(const kit_chart *chart, bool is_y)
{
    double min = chart->from_zero ? 0 : NAN, max = min;
    for (int k = 0; k < chart->series_count; k++) {
        const kit_series *series = &chart->series[k];
        for (int i = 0; i < series->count; i++)
            if (is_shown(series, i)) {
                min = fmin(min, is_y ? series->y[i] : series->x[i]);
                max = fmax(max, is_y ? series->y[i] : series->x[i]);
            }
    }
    if (isnan(min))
        min = max = 0;
    const double room = max > min ? max / 25 - min / 25 : fmax(fabs(max) / 10, 1);
    min -= chart->from_zero && min == 0 ? 0 : room;
    max += room;
    return (axis){min, max, .ticks = ta_ticks_between(min, max)};
}

static double pixel_of(const axis *along, double value)
{
    return along->from + (value - along->min) / (along->max - along->min) * (along->to - along->from);
}

static kit_label plain(const char *text, double max_width)
{
    return (kit_label){text, FONT, .max_width = max_width};
}

static kit_label tick_label(kit_job *job, const axis *along, int i)
{
    return plain(kit_format(job, "%.*g", along->ticks.digits, along->ticks.values[i]), 0);
}

static void draw_axes(kit_job *job, kit_canvas *canvas, const axis *x, const axis *y)
{
    const double width = x->to - x->from, height = y->from - y->to;
    for (int i = 0; i < x->ticks.count; i++) {
        const double at = pixel_of(x, x->ticks.values[i]);
        kit_draw_box(canvas, (kit_point){at, y->to}, (kit_point){1, height}, grid_color);
        kit_draw_box(canvas, (kit_point){at, y->from}, (kit_point){1, TICK}, KIT_INK);
        kit_draw_label(canvas, tick_label(job, x, i), (kit_point){at, y->from + TICK + 2},
                       (kit_point){0.5, 0});
    }
    for (int i = 0; i < y->ticks.count; i++) {
        const double at = pixel_of(y, y->ticks.values[i]);
        kit_draw_box(canvas, (kit_point){x->from, at}, (kit_point){width, 1}, grid_color);
        kit_draw_box(canvas, (kit_point){x->from - TICK, at}, (kit_point){TICK, 1}, KIT_INK);
        kit_draw_label(canvas, tick_label(job, y, i), (kit_point){x->from - TICK - 4, at},
                       (kit_point){1, 0.5});
    }
    kit_draw_box(canvas, (kit_point){x->from, y->to}, (kit_point){1, height}, KIT_INK);
    kit_draw_box(canvas, (kit_point){x->from, y->from}, (kit_point){width, 1}, KIT_INK);
}

static void draw_series(kit_job *job, kit_canvas *canvas, const kit_series *series, const axis *x,
                        const axis *y, ta_color color)
{
    double heaviest = 0;
    for (int i = 0; series->weights && i < series->count; i++)
        heaviest = fmax(heaviest, series->weights[i]);
    kit_point *points = kit_alloc(job, (size_t)series->count + 1, sizeof *points);
    int count = 0;
    for (int i = 0; i < series->count; i++) {
        if (!is_shown(series, i))
            continue;
        const kit_point at = {pixel_of(x, series->x[i]) + 0.5, pixel_of(y, series->y[i]) + 0.5};
        if (series->is_curve)
            points[count++] = at;
        else
            kit_draw_dot(canvas, at,
                         series->weights && heaviest > 0 ? fmax(2, 7 * sqrt(series->weights[i] / heaviest))
                                                         : 4,
                         color);
    }
    kit_draw_line(canvas, points, count, 2, color);
}

static void draw_key_row(kit_canvas *canvas, const kit_series *series, kit_point at, ta_color color)
{
    if (series->is_curve)
        kit_draw_line(canvas, (kit_point[]){at, {at.x + LINE, at.y}}, 2, 2, color);
    else
        kit_draw_dot(canvas, (kit_point){at.x + LINE / 2.0, at.y}, 4, color);
    at.x += LINE + 8;
    kit_draw_label(canvas, plain(series->label, COLS - MARGIN - at.x), at, (kit_point){0, 0.5});
}

bool kit_write_chart(kit_job *job, kit_file file, const kit_chart *chart)
{
    kit_canvas *canvas = kit_canvas_new(job);
    if (!canvas || !kit_canvas_begin(canvas, COLS, ROWS))
        return false;
    axis x = axis_for(chart, false), y = axis_for(chart, true);
    for (int i = 0; i < y.ticks.count; i++)
        x.from = fmax(x.from, kit_measure(canvas, tick_label(job, &y, i)).x);
    x.from += MARGIN + (chart->y_label ? LINE + 4 : 0) + TICK + 4;
    x.to = COLS - 2 * MARGIN;
    y.from = ROWS - MARGIN - (chart->x_label ? LINE : 0) - LINE - TICK;

    /* The title and the key stand above the axes, where they hide no point. */
    y.to = MARGIN;
    if (chart->title) {
        const kit_label title = {chart->title, FONT * 1.2, true, .max_width = x.to - x.from, .max_lines = 2};
        kit_draw_label(canvas, title, (kit_point){x.from, y.to}, (kit_point){0, 0});
        y.to += kit_measure(canvas, title).y + 6;
    }
    for (int i = 0; i < chart->series_count; i++)
        if (chart->series[i].label) {
            draw_key_row(canvas, &chart->series[i], (kit_point){x.from, y.to + LINE / 2.0},
                         series_colors[i % KIT_COUNT_OF(series_colors)]);
            y.to += LINE;
        }
    y.to += 8;

    draw_axes(job, canvas, &x, &y);
    if (chart->x_label)
        kit_draw_label(canvas, plain(chart->x_label, x.to - x.from),
                       (kit_point){(x.from + x.to) / 2, ROWS - MARGIN}, (kit_point){0.5, 1});
    if (chart->y_label)
        kit_draw_label(canvas, (kit_label){chart->y_label, FONT, .upright = true, .max_width = y.from - y.to},
                       (kit_point){MARGIN, (y.from + y.to) / 2}, (kit_point){0.5, 0});
    for (int i = 0; i < chart->series_count; i++)
        draw_series(job, canvas, &chart->series[i], &x, &y, series_colors[i % KIT_COUNT_OF(series_colors)]);
    const ta_color *pixels = kit_canvas_end(canvas);
    return pixels && kit_write_png(job, file, COLS, ROWS, pixels);
}

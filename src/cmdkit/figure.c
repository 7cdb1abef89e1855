#include "cmdkit/figure.h"

#include <string.h>

#include "cmdkit/canvas.h"
#include "cmdkit/picture.h"

/* Lengths in ems, the size of the legend's font. That follows the picture's size. */
static const double title_size = 1.35, least_title_width = 24, widest_label = 22, widest_caption = 11;
static const double bar_width = 1.3, shortest_bar = 11, longest_bar = 28, row_height = 1.5;
static const double pixels_per_em = 56, least_em = 13;
enum { LEAST_COLUMN_LENGTH = 16 };

static const kit_point top_left = {0, 0}, middle_left = {0, 0.5};

/* A legend is laid out twice: to learn its size, and then to draw it. */
typedef struct {
    kit_job *job;
    kit_canvas *canvas;
    double em, rule; /* pixels; the rule is the width of lines */
    bool draws;
    kit_point reach; /* the furthest right and down that text has gone */
} sheet;

static double put_label(sheet *page, kit_label label, kit_point at, kit_point anchor)
{
    const kit_point size = kit_measure(page->canvas, label);
    if (page->draws)
        kit_draw_label(page->canvas, label, at, anchor);
    page->reach.x = fmax(page->reach.x, at.x + size.x);
    page->reach.y = fmax(page->reach.y, at.y + size.y * (1 - anchor.y));
    return size.y;
}

static kit_label entry_label(const sheet *page, const char *text)
{
    return (kit_label){text, page->em, .max_width = widest_label * page->em};
}

/* White inside, so that a colour with some transparency looks as it would on paper. */
static void draw_frame(const sheet *page, kit_point corner, kit_point size)
{
    const double rule = page->rule;
    kit_draw_box(page->canvas, (kit_point){corner.x - rule, corner.y - rule},
                 (kit_point){size.x + 2 * rule, size.y + 2 * rule}, KIT_INK);
    kit_draw_box(page->canvas, corner, size, (ta_color){255, 255, 255, 255});
}

/* The arrowhead that says that values go on past an end of the bar. */
static void draw_tip(const sheet *page, kit_point left, double width, double rise, ta_color color)
{
    const kit_point corners[] = {{left.x - page->rule / 2, left.y},
                                 {left.x + width / 2, left.y - rise},
                                 {left.x + width + page->rule / 2, left.y}};
    kit_draw_polygon(page->canvas, corners, 3, color);
    kit_draw_line(page->canvas, corners, 3, page->rule, KIT_INK);
}

static void put_bar(sheet *page, const ta_legend *legend, kit_point at, double bottom)
{
    const double em = page->em, width = round(bar_width * em), tip = em;
    at.y = round(at.y + tip);
    const int height = (int)fmin(fmax(bottom - at.y - tip, shortest_bar * em), longest_bar * em);
    page->reach.y = fmax(page->reach.y, at.y + height + tip);
    if (page->draws) {
        draw_frame(page, at, (kit_point){width, height});
        for (int row = 0; row < height; row++)
            kit_draw_box(page->canvas, (kit_point){at.x, at.y + row}, (kit_point){width, 1},
                         legend->bar[lround((legend->bar_size - 1) * (1 - row / (height - 1.0)))]);
        if (legend->open_above)
            draw_tip(page, at, width, tip, legend->bar[legend->bar_size - 1]);
        if (legend->open_below)
            draw_tip(page, (kit_point){at.x, at.y + height}, width, -tip, legend->bar[0]);
    }
    for (int i = 0; i < legend->entry_count; i++) {
        const kit_point tick = {at.x + width, at.y + (1 - legend->entries[i].position) * (height - 1)};
        if (page->draws)
            kit_draw_box(page->canvas, (kit_point){tick.x, tick.y - floor(page->rule / 2)},
                         (kit_point){em * 0.35, page->rule}, KIT_INK);
        put_label(page, entry_label(page, legend->entries[i].label), (kit_point){tick.x + em * 0.6, tick.y},
                  middle_left);
    }
}

static void put_swatches(sheet *page, const ta_legend *legend, kit_point at, double bottom)
{
    const double em = page->em, step = round(row_height * em);
    const int count = legend->entry_count + (legend->unlisted > 0);
    const int column_length = (int)fmax((bottom - at.y) / step, LEAST_COLUMN_LENGTH);
    for (int i = 0; i < count; i++) {
        if (i > 0 && i % column_length == 0)
            at.x = page->reach.x + em;
        const kit_point corner = {at.x, at.y + i % column_length * step + page->rule};
        const bool is_entry = i < legend->entry_count;
        if (page->draws && is_entry) {
            draw_frame(page, corner, (kit_point){em, em});
            kit_draw_box(page->canvas, corner, (kit_point){em, em}, legend->entries[i].color);
        }
        const char *text =
            is_entry ? legend->entries[i].label : kit_format(page->job, "and %d more", legend->unlisted);
        put_label(page, entry_label(page, text), (kit_point){corner.x + em * 1.5, corner.y + em / 2},
                  middle_left);
    }
}

/* It tries to end above `bottom`. Returns its far corner. */
static kit_point put_legend(sheet *page, const ta_legend *legend, kit_point at, double bottom)
{
    page->reach = at;
    if (*legend->caption) {
        const kit_label caption = {legend->caption, page->em, true, .max_width = widest_caption * page->em,
                                   .max_lines = 3};
        at.y += put_label(page, caption, at, top_left) + round(page->em / 2);
    }
    if (legend->bar_size)
        put_bar(page, legend, at, bottom);
    else
        put_swatches(page, legend, at, bottom);
    return page->reach;
}

bool kit_write_figure(kit_job *job, kit_file file, const kit_figure *figure)
{
    const ta_picture *picture = figure->picture;
    const double em = round(fmax(fmax(picture->cols, picture->rows) / pixels_per_em, least_em)), margin = em;
    sheet page = {job, kit_canvas_new(job), em, .rule = ceil(em / 20)};
    if (!page.canvas)
        return false;
    const double legend_left = margin + picture->cols + round(em * 1.2);
    kit_point end = {margin + picture->cols, picture->rows};
    if (figure->legend) {
        const kit_point reach = put_legend(&page, figure->legend, (kit_point){legend_left, 0}, picture->rows);
        end = (kit_point){reach.x, fmax(end.y, reach.y)};
    }
    const kit_label title = {figure->title, title_size * em, true,
                             .max_width = fmax(end.x - margin, least_title_width * em), .max_lines = 3};
    const kit_point heading = figure->title ? kit_measure(page.canvas, title) : (kit_point){0, 0};
    const int top = (int)(margin + (figure->title ? heading.y + em * 0.7 : 0));
    const int cols = (int)ceil(fmax(end.x, margin + heading.x) + margin),
              rows = (int)ceil(top + end.y + margin);

    if (!kit_canvas_begin(page.canvas, cols, rows))
        return false;
    page.draws = true;
    if (figure->title)
        kit_draw_label(page.canvas, title, (kit_point){margin, margin}, top_left);
    if (figure->legend)
        put_legend(&page, figure->legend, (kit_point){legend_left, top}, top + picture->rows);
    ta_color *pixels = kit_canvas_end(page.canvas);
    for (int row = 0; pixels && row < picture->rows; row++)
        memcpy(pixels + (size_t)(top + row) * (size_t)cols + (size_t)margin,
               picture->pixels + (size_t)row * (size_t)picture->cols, (size_t)picture->cols * sizeof *pixels);
    return pixels && kit_write_png(job, file, cols, rows, pixels);
}

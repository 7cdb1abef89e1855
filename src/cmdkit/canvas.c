#include "cmdkit/canvas.h"

#include <math.h>
#include <pango/pangocairo.h>
#include <string.h>

#include "cmdkit/library.h"
#include "cmdkit/text.h"

#define LIBRARY "libpangocairo-1.0.so.0" /* it brings Pango, Cairo and GObject */

/* clang-format off */
#define CALLS(X) \
    X(g_object_unref) X(pango_cairo_font_map_get_default) X(pango_font_map_create_context) X(pango_layout_new) \
    X(pango_cairo_context_set_font_options) X(pango_cairo_show_layout) X(pango_font_description_from_string) \
    X(pango_font_description_set_absolute_size) X(pango_font_description_free) X(pango_layout_set_auto_dir) \
    X(pango_layout_set_font_description) X(pango_layout_set_text) X(pango_layout_set_width) \
    X(pango_layout_set_height) X(pango_layout_set_wrap) X(pango_layout_set_ellipsize) \
    X(pango_layout_get_pixel_size) X(cairo_font_options_create) X(cairo_font_options_set_antialias) \
    X(cairo_font_options_destroy) X(cairo_image_surface_create_for_data) X(cairo_surface_destroy) \
    X(cairo_create) X(cairo_destroy) X(cairo_status) X(cairo_status_to_string) X(cairo_set_source_rgba) \
    X(cairo_save) X(cairo_restore) X(cairo_translate) X(cairo_rotate) X(cairo_new_path) X(cairo_move_to) \
    X(cairo_line_to) X(cairo_rectangle) X(cairo_arc) X(cairo_fill) X(cairo_stroke) X(cairo_set_line_width)
/* clang-format on */

enum { LONGEST_TEXT = 2000 }; /* bytes; more than a label can show */

struct kit_canvas {
#define DECLARE(name) __typeof__(name) *(name);
    CALLS(DECLARE)
    kit_job *job;
    PangoLayout *layout;
    cairo_t *pen;
    uint32_t *pixels; /* as Cairo has them */
    size_t pixel_count;
};

static bool load(kit_job *job, kit_canvas *canvas)
{
#define NAME(name) #name,
#define POINTER(name) &canvas->name,
    const char *const names[] = {CALLS(NAME) NULL};
    void *const pointers[] = {CALLS(POINTER)};
    return kit_load_library(job, LIBRARY, names, pointers, "text in pictures takes Pango",
                            "install libpangocairo-1.0-0");
}

bool kit_can_draw(kit_job *job)
{
    return kit_ok(job) && load(job, &(kit_canvas){0});
}

static void release(void *object)
{
    kit_canvas *canvas = object;
    if (canvas->pen)
        canvas->cairo_destroy(canvas->pen);
    canvas->g_object_unref(canvas->layout);
    free(canvas->pixels);
    free(canvas);
}

kit_canvas *kit_canvas_new(kit_job *job)
{
    kit_canvas loaded = {.job = job};
    if (!kit_ok(job) || !load(job, &loaded))
        return NULL;
    kit_canvas *canvas = malloc(sizeof *canvas);
    if (!canvas) {
        kit_fail(job, "there is no memory for a picture");
        return NULL;
    }
    *canvas = loaded;
    PangoContext *context = canvas->pango_font_map_create_context(canvas->pango_cairo_font_map_get_default());
    /* Not the coloured fringes that this machine's screen may want. */
    cairo_font_options_t *options = canvas->cairo_font_options_create();
    canvas->cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    canvas->pango_cairo_context_set_font_options(context, options);
    canvas->cairo_font_options_destroy(options);
    canvas->layout = canvas->pango_layout_new(context);
    canvas->g_object_unref(context);
    canvas->pango_layout_set_wrap(canvas->layout, PANGO_WRAP_WORD_CHAR);
    canvas->pango_layout_set_ellipsize(canvas->layout, PANGO_ELLIPSIZE_END);
    canvas->pango_layout_set_auto_dir(canvas->layout, false);
    kit_own(job, canvas, release);
    return canvas;
}

static bool is_sound(kit_canvas *canvas)
{
    const cairo_status_t status = canvas->cairo_status(canvas->pen);
    return status == CAIRO_STATUS_SUCCESS ||
           kit_fail(canvas->job, "the picture cannot be drawn: %s", canvas->cairo_status_to_string(status));
}

bool kit_canvas_begin(kit_canvas *canvas, int cols, int rows)
{
    canvas->pixel_count = (size_t)cols * (size_t)rows;
    canvas->pixels = malloc(canvas->pixel_count * sizeof *canvas->pixels);
    if (!canvas->pixels)
        return kit_fail(canvas->job, "there is no memory for a picture of %d x %d pixels", cols, rows);
    memset(canvas->pixels, 255, canvas->pixel_count * sizeof *canvas->pixels);
    cairo_surface_t *surface = canvas->cairo_image_surface_create_for_data(
        (unsigned char *)canvas->pixels, CAIRO_FORMAT_RGB24, cols, rows, cols * (int)sizeof *canvas->pixels);
    canvas->pen = canvas->cairo_create(surface);
    canvas->cairo_surface_destroy(surface);
    return is_sound(canvas);
}

ta_color *kit_canvas_end(kit_canvas *canvas)
{
    if (!is_sound(canvas))
        return NULL;
    canvas->cairo_destroy(canvas->pen);
    canvas->pen = NULL;
    for (uint32_t *pixel = canvas->pixels; pixel < canvas->pixels + canvas->pixel_count; pixel++)
        memcpy(pixel, &(ta_color){(uint8_t)(*pixel >> 16), (uint8_t)(*pixel >> 8), (uint8_t)*pixel, 255},
               sizeof *pixel);
    return (ta_color *)canvas->pixels;
}

/* It also leaves the label in the layout. */
kit_point kit_measure(kit_canvas *canvas, kit_label label)
{
    PangoFontDescription *font =
        canvas->pango_font_description_from_string(label.bold ? "Sans Bold" : "Sans");
    canvas->pango_font_description_set_absolute_size(font, label.size * PANGO_SCALE);
    canvas->pango_layout_set_font_description(canvas->layout, font);
    canvas->pango_font_description_free(font);
    canvas->pango_layout_set_width(canvas->layout,
                                   label.max_width > 0 ? (int)(label.max_width * PANGO_SCALE) : -1);
    canvas->pango_layout_set_height(canvas->layout, label.max_lines > 1 ? -label.max_lines : -1);
    char *text = kit_format(canvas->job, "%.*s", LONGEST_TEXT, label.text);
    for (char *end = text; (end = strpbrk(end, "\n\r\t"));)
        *end = ' ';
    canvas->pango_layout_set_text(canvas->layout, kit_printable(canvas->job, text), -1);
    int width, height;
    canvas->pango_layout_get_pixel_size(canvas->layout, &width, &height);
    return (kit_point){width, height};
}

static cairo_t *pen_in(kit_canvas *canvas, ta_color color)
{
    canvas->cairo_set_source_rgba(canvas->pen, color.red / 255.0, color.green / 255.0, color.blue / 255.0,
                                  color.alpha / 255.0);
    canvas->cairo_new_path(canvas->pen);
    return canvas->pen;
}

void kit_draw_label(kit_canvas *canvas, kit_label label, kit_point at, kit_point anchor)
{
    const kit_point size = kit_measure(canvas, label);
    cairo_t *pen = pen_in(canvas, KIT_INK);
    canvas->cairo_save(pen);
    canvas->cairo_translate(pen, round(at.x), round(at.y));
    if (label.upright)
        canvas->cairo_rotate(pen, -G_PI_2);
    canvas->cairo_move_to(pen, -round(anchor.x * size.x), -round(anchor.y * size.y));
    canvas->pango_cairo_show_layout(pen, canvas->layout);
    canvas->cairo_restore(pen);
}

void kit_draw_box(kit_canvas *canvas, kit_point corner, kit_point size, ta_color color)
{
    canvas->cairo_rectangle(pen_in(canvas, color), round(corner.x), round(corner.y), round(size.x),
                            round(size.y));
    canvas->cairo_fill(canvas->pen);
}

void kit_draw_dot(kit_canvas *canvas, kit_point middle, double radius, ta_color color)
{
    canvas->cairo_arc(pen_in(canvas, color), middle.x, middle.y, radius, 0, 2 * G_PI);
    canvas->cairo_fill(canvas->pen);
}

static cairo_t *trace(kit_canvas *canvas, const kit_point *points, int count, ta_color color)
{
    cairo_t *pen = pen_in(canvas, color);
    for (int i = 0; i < count; i++)
        canvas->cairo_line_to(pen, points[i].x, points[i].y);
    return pen;
}

void kit_draw_line(kit_canvas *canvas, const kit_point *points, int count, double width, ta_color color)
{
    canvas->cairo_set_line_width(canvas->pen, width);
    canvas->cairo_stroke(trace(canvas, points, count, color));
}

void kit_draw_polygon(kit_canvas *canvas, const kit_point *points, int count, ta_color color)
{
    canvas->cairo_fill(trace(canvas, points, count, color));
}

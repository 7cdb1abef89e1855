/*
 * Drawing text and lines on white, in pixels from the top left. The libraries for it are loaded at the first
 * call, so other jobs don't pay for them. The job owns a canvas.
 */
#ifndef KIT_CANVAS_H
#define KIT_CANVAS_H

#include "cmdkit/job.h"

typedef struct kit_canvas kit_canvas;

typedef struct {
    double x, y;
} kit_point;

typedef struct {
    const char *text; /* any bytes; it is never markup */
    double size;      /* the font's */
    bool bold;
    bool upright;     /* it reads from the bottom up */
    double max_width; /* 0 for no limit. Past it the text takes up to `max_lines`, and is then cut */
    int max_lines;
} kit_label;

#define KIT_INK ((ta_color){34, 34, 34, 255})

/* Fails the job, naming what is missing, if there can be no canvas. Call it before long work. */
bool kit_can_draw(kit_job *job);

/* NULL if the job has failed. It can measure text at once, and draw after kit_canvas_begin(). */
kit_canvas *kit_canvas_new(kit_job *job);
bool kit_canvas_begin(kit_canvas *canvas, int cols, int rows);
/* The pixels, row by row, or NULL if the job has failed. Nothing can be drawn afterwards. */
ta_color *kit_canvas_end(kit_canvas *canvas);

/* Its width and height, as it reads. */
kit_point kit_measure(kit_canvas *canvas, kit_label label);
/* `anchor` is the point of the text that goes at `at`: from 0 to 1 along it, and down it. */
void kit_draw_label(kit_canvas *canvas, kit_label label, kit_point at, kit_point anchor);
void kit_draw_box(kit_canvas *canvas, kit_point corner, kit_point size, ta_color color);
void kit_draw_dot(kit_canvas *canvas, kit_point middle, double radius, ta_color color);
void kit_draw_line(kit_canvas *canvas, const kit_point *points, int count, double width, ta_color color);
void kit_draw_polygon(kit_canvas *canvas, const kit_point *points, int count, ta_color color);

#endif

/* A layer as a small picture. The rules for building, errors, ownership and threads are those of flow.h. */
#ifndef TILEALG_RENDER_H
#define TILEALG_RENDER_H

#include <tilealg/layer.h>
#include <tilealg/local.h>

TA_BEGIN_DECLS

/** Two or more colours, evenly spaced from the lowest value to the highest, and blended between. */
typedef struct ta_ramp {
    const char *name; /* may be NULL in a ramp of your own */
    int color_count;
    const ta_color *colors;
} ta_ramp;

/** The built-in ramps, from 0, which is the default; NULL past the last. They are static. */
TA_API const ta_ramp *ta_ramp_at(int position);

typedef struct ta_class_color {
    double value;
    ta_color color;
} ta_class_color;

typedef struct ta_render_options {
    size_t size;
    int max_side; /* pixels; default 1024. A smaller layer gets one for each cell */
    /** A pixel shows its middle cell, as for classes and quality bands. Default: its valid cells' mean. */
    bool nearest;
    /** For one band, one of these; values that `classes` lacks are transparent. Default: its palette. */
    const ta_ramp *ramp;
    const ta_class_color *classes;
    int class_count;
    /** The values at the ramp's ends, or at black and white. A `max` below `min` reverses them. */
    ta_range range;
    /**
     * Otherwise each band's range is at these percentiles of its pixels (default 2 and 98), or, if they have
     * one value, at the lowest and highest pixel.
     */
    ta_range percentiles;
    /**
     * Read a file's coarsest overview that has a cell for each pixel, also through steps that select,
     * relabel, crop, stack or regrid. For `nearest` and classes, only if the overviews are known to keep
     * their values.
     */
    bool from_overviews;
} ta_render_options;

/**
 * The bands to draw where none were chosen. They are those named red, green and blue (or, in a composite, so
 * with its first reducer), or with those roles; failing that the first three, unless they have names that are
 * more than numbers; and otherwise the first. Returns how many: 3, 1, or 0 if an argument is NULL.
 */
TA_API int ta_layer_picture_bands(const ta_layer *layer, int bands[3]);

/** It may gain fields at its end. */
typedef struct ta_picture {
    int cols, rows;
    const ta_color *pixels; /* row by row, in the layer's order; alpha is not premultiplied */
    uint64_t transparent;   /* how many pixels are wholly so */
    ta_range ranges[3];     /* the stretch of each band; NaN for classes, or if no pixel is valid */
} ta_picture;

/**
 * Has the next ta_flow_run() draw a layer of one scene: one band, or three as red, green and blue. NoData and
 * infinite cells are skipped, and a pixel with no other is transparent. Memory follows the picture's size,
 * not the layer's. The flow owns the result, whose `pixels` are NULL until this sink has succeeded.
 */
TA_API const ta_picture *ta_layer_render(ta_layer *layer, const ta_render_options *options);

TA_END_DECLS
#endif

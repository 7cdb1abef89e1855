/*
 * A layer as a small picture, and the colours of any other tile of it. The rules for building, errors,
 * ownership and threads are those of flow.h.
 */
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
    /**
     * For one band, one of these; values that `classes` lacks are transparent. Default: its palette or named
     * classes, unless a stretch is asked for; then gray for a band named hillshade, and otherwise viridis.
     */
    const ta_ramp *ramp;
    const ta_class_color *classes;
    int class_count;
    /** The values at the ramp's ends, or at black and white. A `max` below `min` reverses them. */
    ta_range range;
    /**
     * Otherwise each band's range is at these percentiles of its pixels, or, if they have one value, at the
     * lowest and highest pixel. With neither they are 2 and 98, but the ramp named diverging is centred on 0,
     * the one named vegetation is fixed for an index, and three bands start at 0 if all is red.
     */
    ta_range percentiles;
    /**
     * Read a file's coarsest overview that has a cell for each pixel, also through steps that select,
     * relabel, crop, stack or regrid. For `nearest` and classes, only if the overviews are known to keep
     * their values.
     */
    bool from_overviews;
    /** The value at the ramp's middle, inside any `range`. Without one, both ends are equally far from it. */
    bool has_center;
    double center;
    /**
     * From 0.1 to 10. Above 1, low values (or those near the centre) get more of the colours, so a picture is
     * brighter. Default: 1, but what lifts the shadows for three bands with no `range` or `percentiles`.
     */
    double gamma;
} ta_render_options;

/**
 * The bands to draw where none were chosen. They are those named red, green and blue (or, in a composite, so
 * with its first reducer), or with those roles; failing that the first three, unless they have names that are
 * more than numbers; and otherwise the first. Returns how many: 3, 1, or 0 if an argument is NULL.
 */
TA_API int ta_layer_picture_bands(const ta_layer *layer, int bands[3]);

typedef struct ta_legend_entry {
    /** UTF-8, and perhaps a file's text: a number, a class's name, or a band and its range. */
    const char *label;
    double value;    /* NaN if it stands for no one value */
    double position; /* of a tick along the bar, from 0 to 1 */
    ta_color color;
} ta_legend_entry;

/** What explains a picture's colours. It may gain fields at its end. */
typedef struct ta_legend {
    const char *caption; /* the band's name and unit, or "" */
    /** A ramp's colours at even steps of value, from the lowest to the highest. Otherwise there are none. */
    const ta_color *bar;
    int bar_size;
    bool open_below, open_above; /* the sample has values past that end of the bar */
    /** The bar's ticks, at round values. With no bar: the classes, or the three bands, each with a colour. */
    const ta_legend_entry *entries;
    int entry_count;
    int unlisted; /* classes in the sample beyond the 64 that are listed */
} ta_legend;

/** Colours for values, with every default settled. It never changes. It may gain fields at its end. */
typedef struct ta_style {
    int band_count;
    bool nearest;        /* cells must not be blended before they are painted */
    const ta_ramp *ramp; /* NULL for classes and for three bands */
    ta_range ranges[3];  /* as in a picture */
    double center;       /* NaN for none */
    double gamma;
    const ta_legend *legend;
} ta_style;

/**
 * The style for a layer of one band or three, given a `sample` of its cells, such as a coarse view of it all.
 * With a NULL sample there is no stretch but `range`. It keeps none of its arguments, and changes no flow, so
 * any thread may call it. Free it with ta_style_free(), which accepts NULL.
 */
TA_CHECKED ta_status ta_style_new(const ta_layer *layer, const ta_tile *sample,
                                  const ta_render_options *options, ta_style **out, ta_error *err);
TA_API void ta_style_free(ta_style *style);

/** Gives each cell of a tile its pixel, row by row. NoData and infinity are transparent. From any thread. */
TA_CHECKED ta_status ta_style_paint(const ta_style *style, const ta_tile *tile, ta_color *pixels,
                                    ta_error *err);

/** It may gain fields at its end. */
typedef struct ta_picture {
    int cols, rows;
    const ta_color *pixels; /* row by row, in the layer's order; alpha is not premultiplied */
    uint64_t transparent;   /* how many pixels are wholly so */
    ta_range ranges[3];     /* the stretch of each band; NaN for classes, or if no pixel is valid */
    const ta_style *style;  /* with the legend; NULL while `pixels` is */
} ta_picture;

/**
 * Has the next ta_flow_run() draw a layer of one scene: one band, or three as red, green and blue. NoData and
 * infinite cells are skipped, and a pixel with no other is transparent. Memory follows the picture's size,
 * not the layer's. The flow owns the result, whose `pixels` are NULL until this sink has succeeded.
 */
TA_API const ta_picture *ta_layer_render(ta_layer *layer, const ta_render_options *options);

TA_END_DECLS
#endif

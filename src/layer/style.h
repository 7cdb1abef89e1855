/* The parts of a style: its stretch, its classes and its legend. */
#ifndef TA_LAYER_STYLE_H
#define TA_LAYER_STYLE_H

#include <tilealg/render.h>

enum { TA_COLOR_BANDS = 3, TA_BAR_SIZE = 256, TA_MOST_ENTRIES = 64 };

/* Values band by band and row by row. Each is finite or NaN. */
typedef struct {
    double *values;
    int cols, rows;
} ta_planes;

static inline size_t ta_plane_size(ta_planes planes)
{
    return (size_t)planes.cols * (size_t)planes.rows;
}

static inline bool ta_range_is_set(ta_range range)
{
    return range.min != 0 || range.max != 0;
}

typedef struct {
    double value;
    const char *name; /* NULL for none. It is the layer's, so it is only for making the legend */
    ta_color color;
    bool is_expected; /* named or asked for, so worth listing though the sample lacks it */
    bool is_seen;
} ta_class;

typedef struct {
    ta_class *items; /* by rising value, and then one more, of value NaN, for all others */
    int count;
    ta_scaling scaling; /* from these values to those of cells */
} ta_classes;

/* What a ta_style is the start of. */
typedef struct {
    ta_style shown;
    ta_ramp ramp;
    ta_classes classes;
    ta_legend legend;
    ta_legend_entry entries[TA_MOST_ENTRIES];
    ta_color bar[TA_BAR_SIZE];
} ta_full_style;

/* style.c. The others take options that have passed this check. */
ta_status ta_style_check(const ta_render_options *options, int band_count, ta_error *err);
bool ta_style_is_nearest(const ta_layer *layer, const ta_render_options *options);
ta_status ta_style_of_planes(const ta_layer *layer, ta_planes sample, const ta_render_options *options,
                             ta_style **out, ta_error *err);
void ta_style_paint_planes(const ta_style *style, ta_planes planes, ta_color *pixels);
ta_color ta_style_ramp_color(const ta_style *style, double value);
/* Where a value lies in a range, from 0 to 1. */
double ta_range_part(ta_range range, double value);

/* style_stretch.c: sets the ranges, centre and gamma, once any ramp is chosen. */
ta_status ta_style_stretch(ta_style *style, ta_planes sample, const ta_render_options *options,
                           ta_error *err);

/* style_classes.c */
bool ta_band_has_classes(const ta_band_info *band);
ta_status ta_classes_check(const ta_class_color *given, int count, ta_error *err);
/* Those given, or else the band's own. The caller frees the items. */
ta_status ta_classes_make(const ta_band_info *band, const ta_class_color *given, int count, ta_classes *out,
                          ta_error *err);
/* The class of a cell's value. Never NULL. */
ta_class *ta_classes_find(const ta_classes *classes, double value);

/* style_legend.c: fills in the legend, once all else is settled. */
ta_status ta_style_explain(ta_full_style *style, const ta_band_info *bands, ta_planes sample, ta_error *err);

#endif

/* Making a style, and painting with it. */
#include "layer/style.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "layer/layer.h"

/* Options */

static bool asks_for_stretch(const ta_render_options *options)
{
    return ta_range_is_set(options->range) || ta_range_is_set(options->percentiles) || options->has_center ||
           options->gamma != 0;
}

static ta_status check_center(const ta_render_options *options, int band_count, ta_error *err)
{
    const ta_range range = options->range;
    const double center = options->center;
    if (band_count != 1)
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "a centre is the middle of a ramp, so it needs one band, not three");
    if (!isfinite(center))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "the centre must be finite");
    if (ta_range_is_set(range) &&
        !(center > fmin(range.min, range.max) && center < fmax(range.min, range.max)))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "the centre, %s, is not inside the range, %s to %s",
                       ta_double_text(center).text, ta_double_text(range.min).text,
                       ta_double_text(range.max).text);
    return TA_OK;
}

ta_status ta_style_check(const ta_render_options *options, int band_count, ta_error *err)
{
    const ta_range range = options->range, percentiles = options->percentiles;
    if (band_count != 1 && band_count != TA_COLOR_BANDS)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a picture shows 1 band or 3, not %d", band_count);
    if (options->max_side < 0 || options->class_count < 0 || (options->class_count && !options->classes))
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "a picture's side or class count is negative, or `classes` is NULL");
    if (options->ramp && (options->ramp->color_count < 2 || !options->ramp->colors))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a ramp needs two colours or more");
    if (band_count != 1 && (options->ramp || options->class_count))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a ramp or a palette colours one band, not three");
    if (options->class_count && (options->ramp || asks_for_stretch(options)))
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "a palette goes with no ramp, range, percentiles, centre or gamma");
    if (ta_range_is_set(range) && ta_range_is_set(percentiles))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "give a range or percentiles, not both");
    if (ta_range_is_set(range) && !(isfinite(range.min) && isfinite(range.max) && range.min != range.max))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a range needs two different, finite values, not %s and %s",
                       ta_double_text(range.min).text, ta_double_text(range.max).text);
    if (ta_range_is_set(percentiles) &&
        !(percentiles.min >= 0 && percentiles.min < percentiles.max && percentiles.max <= 100))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "percentiles must rise, within 0 to 100, and %s and %s don't",
                       ta_double_text(percentiles.min).text, ta_double_text(percentiles.max).text);
    if (options->gamma != 0 && !(options->gamma >= 0.1 && options->gamma <= 10))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "gamma must be from 0.1 to 10, not %s",
                       ta_double_text(options->gamma).text);
    if (options->has_center)
        TA_TRY(check_center(options, band_count, err));
    return options->class_count ? ta_classes_check(options->classes, options->class_count, err) : TA_OK;
}

static bool shows_classes(const ta_layer *layer, const ta_render_options *options)
{
    return options->class_count || (layer->band_count == 1 && !options->ramp && !asks_for_stretch(options) &&
                                    ta_band_has_classes(&layer->bands[0]));
}

bool ta_style_is_nearest(const ta_layer *layer, const ta_render_options *options)
{
    bool nearest = options->nearest || shows_classes(layer, options);
    for (int band = 0; band < layer->band_count; band++)
        nearest |= layer->bands[band].quality || layer->bands[band].palette_size;
    return nearest;
}

/* Painting */

static double within_ends(double part)
{
    return part < 0 ? 0 : part > 1 ? 1 : part;
}

/* Halves keep the differences of the largest doubles finite. */
double ta_range_part(ta_range range, double value)
{
    const double part = (value / 2 - range.min / 2) / (range.max / 2 - range.min / 2);
    return isnan(part) ? 0.5 : within_ends(part);
}

static double lifted(double part, double gamma)
{
    return gamma == 1 ? part : powf((float)part, (float)(1 / gamma));
}

/* How far along the colours a value is, from 0 to 1. */
static double stretched(const ta_style *style, int band, double value)
{
    const ta_range range = style->ranges[band];
    if (isnan(style->center))
        return lifted(ta_range_part(range, value), style->gamma);
    if (value == style->center || isnan(range.min))
        return 0.5;
    const bool is_first_half = (value < style->center) == (range.min < style->center);
    const ta_range half = {style->center, is_first_half ? range.min : range.max};
    return 0.5 + (is_first_half ? -0.5 : 0.5) * lifted(ta_range_part(half, value), style->gamma);
}

static uint8_t blend(uint8_t from, uint8_t to, double part)
{
    const double level = from + (to - from) * part;
    const int whole = (int)level;
    return (uint8_t)(whole + (level - whole >= 0.5));
}

ta_color ta_style_ramp_color(const ta_style *style, double value)
{
    const ta_ramp *ramp = style->ramp;
    const double position = stretched(style, 0, value) * (ramp->color_count - 1);
    const int below = TA_MIN_OF((int)position, ramp->color_count - 2);
    const ta_color from = ramp->colors[below], to = ramp->colors[below + 1];
    const double part = position - below;
    return (ta_color){blend(from.red, to.red, part), blend(from.green, to.green, part),
                      blend(from.blue, to.blue, part), blend(from.alpha, to.alpha, part)};
}

static const ta_color transparent = {0, 0, 0, 0};

static ta_color mixed_color(const ta_style *style, const double *first, size_t plane)
{
    uint8_t levels[TA_COLOR_BANDS];
    for (int band = 0; band < TA_COLOR_BANDS; band++) {
        const double value = first[(size_t)band * plane];
        if (isnan(value))
            return transparent;
        levels[band] = blend(0, 255, stretched(style, band, value));
    }
    return (ta_color){levels[0], levels[1], levels[2], 255};
}

void ta_style_paint_planes(const ta_style *style, ta_planes planes, ta_color *pixels)
{
    const ta_classes *classes = &((const ta_full_style *)style)->classes;
    const size_t count = ta_plane_size(planes);
    for (size_t i = 0; i < count; i++) {
        const double value = planes.values[i];
        if (isnan(value))
            pixels[i] = transparent;
        else if (style->band_count == TA_COLOR_BANDS)
            pixels[i] = mixed_color(style, planes.values + i, count);
        else if (i > 0 && value == planes.values[i - 1])
            pixels[i] = pixels[i - 1];
        else if (style->ramp)
            pixels[i] = ta_style_ramp_color(style, value);
        else
            pixels[i] = ta_classes_find(classes, value)->color;
    }
}

/* The caller frees the values, even after a failure. */
static ta_status read_planes(const ta_tile *tile, int band_count, ta_planes *out, ta_error *err)
{
    if (tile->band_count != band_count)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "the style is for %d bands, and the tile has %d", band_count,
                       tile->band_count);
    *out = (ta_planes){NULL, tile->cols, tile->rows};
    const size_t count = ta_plane_size(*out);
    if (!(out->values = ta_alloc(count, (size_t)band_count * sizeof(double), err)))
        return TA_ERR_MEMORY;
    for (int band = 0; band < band_count; band++)
        TA_TRY(ta_tile_read(tile, band, out->values + (size_t)band * count, err));
    for (size_t i = 0; i < count * (size_t)band_count; i++)
        out->values[i] = isfinite(out->values[i]) ? out->values[i] : NAN;
    return TA_OK;
}

ta_status ta_style_paint(const ta_style *style, const ta_tile *tile, ta_color *pixels, ta_error *err)
{
    if (!style || !tile || !pixels)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "painting needs a style, a tile and pixels");
    ta_planes planes = {0};
    const ta_status status = read_planes(tile, style->band_count, &planes, err);
    if (status == TA_OK)
        ta_style_paint_planes(style, planes, pixels);
    free(planes.values);
    return status;
}

/* Making one */

static const ta_ramp *ramp_named(const char *name)
{
    for (int i = 0; ta_ramp_at(i); i++)
        if (ta_same_word(name, ta_ramp_at(i)->name))
            return ta_ramp_at(i);
    return NULL;
}

static ta_status choose_ramp(ta_full_style *style, const ta_band_info *band, const ta_ramp *given,
                             ta_error *err)
{
    if (!given)
        given = ta_same_word(band->name, "hillshade") ? ramp_named("gray") : ta_ramp_at(0);
    ta_color *colors = ta_alloc((size_t)given->color_count, sizeof *colors, err);
    if (!colors)
        return TA_ERR_MEMORY;
    memcpy(colors, given->colors, (size_t)given->color_count * sizeof *colors);
    const ta_ramp *built_in = ramp_named(given->name);
    style->ramp = (ta_ramp){built_in ? built_in->name : NULL, given->color_count, colors};
    style->shown.ramp = &style->ramp;
    return TA_OK;
}

static ta_status settle(ta_full_style *style, const ta_layer *layer, ta_planes sample,
                        const ta_render_options *options, ta_error *err)
{
    if (shows_classes(layer, options)) {
        TA_TRY(
            ta_classes_make(&layer->bands[0], options->classes, options->class_count, &style->classes, err));
    } else {
        if (layer->band_count == 1)
            TA_TRY(choose_ramp(style, &layer->bands[0], options->ramp, err));
        TA_TRY(ta_style_stretch(&style->shown, sample, options, err));
    }
    return ta_style_explain(style, layer->bands, sample, err);
}

ta_status ta_style_of_planes(const ta_layer *layer, ta_planes sample, const ta_render_options *options,
                             ta_style **out, ta_error *err)
{
    ta_full_style *style = ta_alloc_zeroed(1, sizeof *style, err);
    if (!style)
        return TA_ERR_MEMORY;
    style->shown = (ta_style){layer->band_count,
                              ta_style_is_nearest(layer, options),
                              .ranges = {{NAN, NAN}, {NAN, NAN}, {NAN, NAN}},
                              .center = NAN,
                              .gamma = 1,
                              .legend = &style->legend};
    const ta_status status = settle(style, layer, sample, options, err);
    if (status == TA_OK)
        *out = &style->shown;
    else
        ta_style_free(&style->shown);
    return status;
}

ta_status ta_style_new(const ta_layer *layer, const ta_tile *sample, const ta_render_options *options,
                       ta_style **out, ta_error *err)
{
    if (out)
        *out = NULL;
    if (!layer || !out)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a style needs a layer and a place for the result");
    ta_render_options own;
    TA_TRY(TA_READ_SIZED(ta_render_options, &own, options, err));
    TA_TRY(ta_style_check(&own, layer->band_count, err));
    double nothing[TA_COLOR_BANDS] = {NAN, NAN, NAN};
    if (!sample)
        return ta_style_of_planes(layer, (ta_planes){nothing, 1, 1}, &own, out, err);
    ta_planes planes = {0};
    ta_status status = read_planes(sample, layer->band_count, &planes, err);
    if (status == TA_OK)
        status = ta_style_of_planes(layer, planes, &own, out, err);
    free(planes.values);
    return status;
}

void ta_style_free(ta_style *shown)
{
    ta_full_style *style = (ta_full_style *)shown;
    if (!style)
        return;
    for (int i = 0; i < style->legend.entry_count; i++)
        free((void *)style->entries[i].label);
    free((void *)style->legend.caption);
    free((void *)style->ramp.colors);
    free(style->classes.items);
    free(style);
}

/* Which values get the ends and the middle of the colours. */
#include <tilealg/statistics.h>

#include <float.h>

#include "base/error.h"
#include "base/text.h"
#include "layer/style.h"

/* Water and bare ground are brown on this scale, and an NDVI above 0.5 is green. */
static const ta_range vegetation_index = {-0.2, 0.9};
/* Gamma brings a picture's lower quartile up to this brightness, as far as it may. */
static const double shadow_brightness = 0.28, most_gamma = 2.5;
/* Bands whose high ends are within this factor are taken to be on one scale. */
static const double like_factor = 3;

typedef struct {
    ta_range range;
    double lower_quartile;
} spread;

static ta_status find_spread(ta_planes sample, int band, ta_range percentiles, spread *out, ta_error *err)
{
    const ta_band_memory plane = {ta_cell_type_of(TA_FLOAT64),
                                  .cells = sample.values + (size_t)band * ta_plane_size(sample)};
    const double shares[] = {percentiles.min / 100, percentiles.max / 100, 0, 1, 0.25};
    double at[] = {NAN, NAN, NAN, NAN, NAN};
    ta_tile *tile;
    TA_TRY(ta_tile_wrap(sample.cols, sample.rows, &plane, 1, NULL, &tile, err));
    const ta_status status = ta_tile_quantiles(tile, 0, shares, 5, at, err);
    ta_tile_release(tile);
    *out = (spread){at[0] < at[1] ? (ta_range){at[0], at[1]} : (ta_range){at[2], at[3]}, at[4]};
    return status;
}

static ta_range centred(ta_range range, double center)
{
    const double reach = fmax(fabs(range.min - center), fabs(range.max - center));
    return isnan(reach) ? range : (ta_range){fmax(center - reach, -DBL_MAX), fmin(center + reach, DBL_MAX)};
}

/* Brown must mean little, and not just less than elsewhere in the picture. */
static ta_range for_vegetation(ta_range range)
{
    if (range.min >= -1 && range.max <= 1)
        return vegetation_index;
    return (ta_range){range.min > 0 ? 0 : range.min, range.max};
}

/*
 * A stretch for each band takes away the blue of haze, by making the darkest pixels black. Where even those
 * are plainly red, as in a desert, it would take away the ground's own colour.
 */
static void share_if_all_red(ta_range ranges[TA_COLOR_BANDS])
{
    const ta_range red = ranges[0], green = ranges[1], blue = ranges[2];
    const double top = fmax(red.max, fmax(green.max, blue.max));
    if (!(blue.min > 0 && green.min > 0 && red.min > blue.min / 2 + blue.max / 2) ||
        fmin(green.max, blue.max) * like_factor < top)
        return;
    for (int band = 0; band < TA_COLOR_BANDS; band++)
        ranges[band] = (ta_range){0, top};
}

/* Clouds take the top of the range, and would leave the ground nearly black. */
static double gamma_for_shadows(const ta_range *ranges, const spread *spreads)
{
    double brightness = 0;
    for (int band = 0; band < TA_COLOR_BANDS; band++)
        brightness += ta_range_part(ranges[band], spreads[band].lower_quartile) / TA_COLOR_BANDS;
    const double gamma = brightness > 0 ? log(brightness) / log(shadow_brightness) : most_gamma;
    return round(fmin(fmax(gamma, 1), most_gamma) * 10) / 10;
}

ta_status ta_style_stretch(ta_style *style, ta_planes sample, const ta_render_options *options, ta_error *err)
{
    style->center = options->has_center ? options->center : NAN;
    style->gamma = options->gamma != 0 ? options->gamma : 1;
    if (ta_range_is_set(options->range)) {
        for (int band = 0; band < style->band_count; band++)
            style->ranges[band] = options->range;
        return TA_OK;
    }
    const bool is_default = !ta_range_is_set(options->percentiles);
    spread spreads[TA_COLOR_BANDS] = {0};
    for (int band = 0; band < style->band_count; band++) {
        TA_TRY(find_spread(sample, band, is_default ? (ta_range){2, 98} : options->percentiles,
                           &spreads[band], err));
        style->ranges[band] = spreads[band].range;
    }
    if (is_default && !style->ramp) {
        share_if_all_red(style->ranges);
        if (options->gamma == 0)
            style->gamma = gamma_for_shadows(style->ranges, spreads);
    } else if (is_default && !options->has_center) {
        if (ta_same_word(style->ramp->name, "diverging"))
            style->center = 0;
        else if (ta_same_word(style->ramp->name, "vegetation"))
            style->ranges[0] = for_vegetation(style->ranges[0]);
    }
    if (!isnan(style->center))
        style->ranges[0] = centred(style->ranges[0], style->center);
    return TA_OK;
}

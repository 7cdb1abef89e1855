/* What a legend shows: a ramp's bar and ticks, the classes, or the three bands. */
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/ticks.h"
#include "layer/style.h"

enum { LONGEST_LABEL = 512, MOST_UNSEEN_LISTED = 24 };

static ta_status keep_text(const char *text, const char **out, ta_error *err)
{
    char *copy = ta_alloc(strlen(text) + 1, 1, err);
    if (!copy)
        return TA_ERR_MEMORY;
    *out = memcpy(copy, text, strlen(text) + 1);
    return TA_OK;
}

static ta_status add_entry(ta_full_style *style, ta_legend_entry entry, ta_error *err)
{
    TA_TRY(keep_text(entry.label, &entry.label, err));
    style->entries[style->legend.entry_count++] = entry;
    return TA_OK;
}

static ta_status add_tick(ta_full_style *style, ta_range ends, double value, int digits, ta_error *err)
{
    char label[32];
    ta_format(label, sizeof label, "%.*g", digits, value + 0.0);
    return add_entry(style,
                     (ta_legend_entry){label, value, ta_range_part(ends, value),
                                       ta_style_ramp_color(&style->shown, value)},
                     err);
}

static ta_status explain_ramp(ta_full_style *style, ta_planes sample, ta_error *err)
{
    const ta_range range = style->shown.ranges[0];
    const ta_range ends = {fmin(range.min, range.max), fmax(range.min, range.max)};
    if (!(ends.min < ends.max))
        return isnan(ends.min) ? TA_OK : add_tick(style, ends, ends.min, 7, err);
    for (int i = 0; i < TA_BAR_SIZE; i++) {
        const double part = i / (TA_BAR_SIZE - 1.0);
        style->bar[i] = ta_style_ramp_color(&style->shown, ends.min * (1 - part) + ends.max * part);
    }
    style->legend.bar = style->bar;
    style->legend.bar_size = TA_BAR_SIZE;
    for (size_t i = 0; i < ta_plane_size(sample); i++) {
        style->legend.open_below |= sample.values[i] < ends.min;
        style->legend.open_above |= sample.values[i] > ends.max;
    }
    const ta_ticks ticks = ta_ticks_between(ends.min, ends.max);
    for (int i = 0; i < ticks.count; i++)
        TA_TRY(add_tick(style, ends, ticks.values[i], ticks.digits, err));
    return TA_OK;
}

/* Those in the sample, and the other expected ones if they are few. */
static ta_status explain_classes(ta_full_style *style, ta_planes sample, ta_error *err)
{
    const ta_classes *classes = &style->classes;
    for (size_t i = 0; i < ta_plane_size(sample); i++)
        if (!isnan(sample.values[i]) && (i == 0 || sample.values[i] != sample.values[i - 1]))
            ta_classes_find(classes, sample.values[i])->is_seen = true;
    int expected = 0;
    for (int i = 0; i < classes->count; i++)
        expected += classes->items[i].is_expected;
    for (const ta_class *item = classes->items; item <= classes->items + classes->count; item++) {
        if (!item->color.alpha || !(item->is_seen || (item->is_expected && expected <= MOST_UNSEEN_LISTED)))
            continue;
        const ta_short_text number = ta_double_text(item->value);
        if (style->legend.entry_count == TA_MOST_ENTRIES)
            style->legend.unlisted++;
        else
            TA_TRY(add_entry(
                style, (ta_legend_entry){item->name ? item->name : number.text, item->value, 0, item->color},
                err));
    }
    return TA_OK;
}

/* All before the point, and enough after it to give the range's width to a hundredth. */
static int digits_for(double end, ta_range range)
{
    const double last_place = fmin(floor(log10(fabs(range.max - range.min))) - 2, 0);
    return (int)fmin(fmax(floor(log10(fabs(end))) - last_place + 1, 1), 15);
}

static ta_status explain_bands(ta_full_style *style, const ta_band_info *bands, ta_error *err)
{
    static const char *const roles[] = {"red", "green", "blue"};
    static const ta_color colors[] = {{255, 0, 0, 255}, {0, 255, 0, 255}, {0, 0, 255, 255}};
    for (int band = 0; band < TA_COLOR_BANDS; band++) {
        const ta_range range = style->shown.ranges[band];
        const char *name = bands[band].name, *unit = bands[band].unit;
        char label[LONGEST_LABEL];
        ta_format(label, sizeof label, "%s: %.*g to %.*g%s%s", name && *name ? name : roles[band],
                  digits_for(range.min, range), range.min, digits_for(range.max, range), range.max,
                  unit && *unit ? " " : "", unit ? unit : "");
        if (!isnan(range.min))
            TA_TRY(add_entry(style, (ta_legend_entry){label, NAN, 0, colors[band]}, err));
    }
    return TA_OK;
}

ta_status ta_style_explain(ta_full_style *style, const ta_band_info *bands, ta_planes sample, ta_error *err)
{
    const char *name = bands->name ? bands->name : "", *unit = bands->unit ? bands->unit : "";
    const bool has_three = style->shown.band_count == TA_COLOR_BANDS;
    char caption[LONGEST_LABEL] = "";
    if (!has_three)
        ta_format(caption, sizeof caption, *name && *unit ? "%s (%s)" : "%s%s", name, unit);
    TA_TRY(keep_text(caption, &style->legend.caption, err));
    style->legend.entries = style->entries;
    if (has_three)
        return explain_bands(style, bands, err);
    return style->shown.ramp ? explain_ramp(style, sample, err) : explain_classes(style, sample, err);
}

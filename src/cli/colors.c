#include "cli/colors.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <tilealg/inputs.h>

#include "cmdkit/options.h"

static const char *ramp_name_at(int position)
{
    return ta_ramp_at(position) ? ta_ramp_at(position)->name : NULL;
}

enum { BANDS, RAMP, PALETTE, RANGE, PERCENTILES, CENTER, GAMMA, FULL_RESOLUTION };
static const kit_option options[] = {
    [BANDS] = {"bands", "R,G,B", "Three bands for red, green and blue, or just one, by number or name.",
               .elsewhere = "rgb"},
    [RAMP] = {"ramp", "RAMP",
              "Colours from low to high, as RRGGBB,RRGGBB... or by name; by default viridis, or gray for a "
              "hillshade.",
              .choices = ramp_name_at, .elsewhere = "cmap"},
    [PALETTE] = {"palette", "V=RRGGBB,...", .help = "A colour for each class. Other values are transparent."},
    [RANGE] = {"range", "LOW,HIGH", "The values at the two ends of the colours.", .elsewhere = "scale"},
    [PERCENTILES] = {"percentiles", "LOW,HIGH",
                     "Take those ends at these percentiles of each band. Default: 2,98, but diverging is "
                     "centred on 0, and vegetation is -0.2,0.9 for an index.",
                     .elsewhere = "stretch"},
    [CENTER] = {"center", "VALUE",
                "The value at the middle of the ramp. Without --range, both ends are equally far from it.",
                .elsewhere = "centre"},
    [GAMMA] = {"gamma", "NUMBER",
               .help = "Above 1, it brightens low values. Default: 1, or what lifts the shadows of a colour "
                       "picture with no --range or --percentiles."},
    [FULL_RESOLUTION] = {"full-resolution", NULL,
                         .help = "Read every cell. Default: the coarsest overview that suffices."},
    {0},
};
const kit_group cli_color_options = {"Picture", options};

static ta_color read_color(kit_job *job, const kit_option *option, const char *text)
{
    const char *digits = text + (*text == '#');
    const size_t length = strlen(digits);
    if ((length != 6 && length != 8) || strspn(digits, "0123456789abcdefABCDEF") != length)
        kit_wrong(job, "--%s: \"%s\" is not a colour such as ff8000, or ff800080 with its opacity",
                  option->name, text);
    const unsigned long bits = length == 8 ? strtoul(digits, NULL, 16) : strtoul(digits, NULL, 16) << 8 | 255;
    return (ta_color){(uint8_t)(bits >> 24), (uint8_t)(bits >> 16), (uint8_t)(bits >> 8), (uint8_t)bits};
}

static const ta_ramp *read_ramp(kit_job *job, const char *text)
{
    if (!strchr(text, ','))
        return ta_ramp_at(
            kit_read_choice(job, &options[RAMP], strcasecmp(text, "grey") == 0 ? "gray" : text));
    ta_ramp *ramp = kit_alloc(job, 1, sizeof *ramp);
    const char **items = kit_split_list(job, text, &ramp->color_count);
    ta_color *colors = kit_alloc(job, (size_t)ramp->color_count, sizeof *colors);
    for (int i = 0; i < ramp->color_count; i++)
        colors[i] = read_color(job, &options[RAMP], items[i]);
    ramp->colors = colors;
    return ramp;
}

static const ta_class_color *read_palette(kit_job *job, const char *text, int *count)
{
    const char **items = kit_split_list(job, text, count);
    ta_class_color *classes = kit_alloc(job, (size_t)*count, sizeof *classes);
    for (int i = 0; i < *count; i++) {
        const char *value = kit_take_until(job, &items[i], '=');
        if (!value)
            kit_wrong(job, "--palette takes VALUE=COLOUR pairs, such as 1=1a9850,2=d73027; for a named ramp "
                           "there is --ramp");
        else if (kit_read_numbers(job, &options[PALETTE], value, 1, 1, &classes[i].value))
            classes[i].color = read_color(job, &options[PALETTE], items[i]);
    }
    return classes;
}

static ta_range read_range(kit_job *job, const kit_option *option)
{
    double ends[2] = {0, 0};
    if (kit_numbers(job, option, 2, 2, ends) && ends[0] == ends[1])
        kit_wrong(job, "--%s needs two different values", option->name);
    return (ta_range){ends[0], ends[1]};
}

ta_render_options cli_wanted_colors(kit_job *job, const ta_grid_options *grid)
{
    const char *ramp = kit_value(job, &options[RAMP]), *palette = kit_value(job, &options[PALETTE]);
    ta_render_options wanted = {.size = sizeof wanted};
    wanted.nearest = grid->resampling == TA_RESAMPLE_NEAREST;
    wanted.from_overviews = !kit_given(job, &options[FULL_RESOLUTION]);
    if (grid->from_overviews && !wanted.from_overviews)
        kit_wrong(job, "--full-resolution and --from-overviews contradict each other");
    wanted.ramp = ramp ? read_ramp(job, ramp) : NULL;
    wanted.classes = palette ? read_palette(job, palette, &wanted.class_count) : NULL;
    wanted.range = read_range(job, &options[RANGE]);
    wanted.percentiles = read_range(job, &options[PERCENTILES]);
    wanted.has_center = kit_numbers(job, &options[CENTER], 1, 1, &wanted.center);
    if (kit_numbers(job, &options[GAMMA], 1, 1, &wanted.gamma) && wanted.gamma == 0)
        kit_wrong(job, "gamma must be from 0.1 to 10, not 0");
    return wanted;
}

bool cli_colors_one_band(const ta_render_options *colors)
{
    return colors->ramp || colors->classes || colors->has_center;
}

int cli_bands_to_draw(kit_job *job, const ta_layer *layer, bool wants_one, int bands[3])
{
    const char *given = kit_value(job, &options[BANDS]);
    int count = 1;
    bands[0] = 0;
    if (given) {
        const char **items = kit_split_list(job, given, &count);
        if (count != 1 && count != 3)
            kit_wrong(job, "--bands takes one band, or three for red, green and blue");
        for (int i = 0; i < count && kit_ok(job); i++)
            bands[i] = ta_layer_find_band(layer, items[i]);
    } else if (!wants_one) {
        count = ta_layer_picture_bands(layer, bands);
    }
    return kit_ok(job) ? count : 0;
}

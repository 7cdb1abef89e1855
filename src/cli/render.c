/* tilealg render */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <tilealg/render.h>

#include "cli/grid.h"
#include "cli/inputs.h"
#include "cmdkit/canvas.h"
#include "cmdkit/figure.h"
#include "cmdkit/options.h"
#include "cmdkit/picture.h"
#include "cmdkit/text.h"

enum { LARGEST_SIDE = 16384 };

static const char *ramp_name_at(int position)
{
    return ta_ramp_at(position) ? ta_ramp_at(position)->name : NULL;
}

enum { BANDS, RAMP, PALETTE, RANGE, PERCENTILES, CENTER, GAMMA, LEGEND, TITLE, SIZE, FULL_RESOLUTION };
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
    [LEGEND] = {"legend", NULL, "Add a bar of the colours and their values, or the classes and their names.",
                .elsewhere = "colorbar"},
    [TITLE] = {"title", "TEXT", .help = "Add a title."},
    [SIZE] = {"size", "PIXELS",
              "The most that the longer side may have, before a title or legend. Default: 1024.",
              .elsewhere = "width"},
    [FULL_RESOLUTION] = {"full-resolution", NULL,
                         .help = "Read every cell. Default: the coarsest overview that suffices."},
    {0},
};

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

static ta_render_options read_options(kit_job *job, const ta_grid_options *grid)
{
    const char *ramp = kit_value(job, &options[RAMP]), *palette = kit_value(job, &options[PALETTE]);
    ta_render_options wanted = {sizeof wanted,
                                .max_side = kit_integer(job, &options[SIZE], 1, LARGEST_SIDE, 0)};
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

static ta_layer *choose_bands(kit_job *job, const cli_input *input, bool wants_one)
{
    const char *given = kit_value(job, &options[BANDS]);
    const int total = ta_layer_band_count(input->layer);
    int bands[3] = {0, 1, 2}, count = 1;
    if (given) {
        const char **items = kit_split_list(job, given, &count);
        if (count != 1 && count != 3)
            kit_wrong(job, "--bands takes one band, or three for red, green and blue");
        for (int i = 0; i < count && kit_ok(job); i++)
            bands[i] = ta_layer_find_band(input->layer, items[i]);
    } else if (total > 1) {
        count = wants_one ? 1 : ta_layer_picture_bands(input->layer, bands);
        kit_notice(job, "%s has %d bands: showing %s; --bands chooses others", input->source, total,
                   count == 1 ? "the first"
                              : kit_format(job, "%d,%d,%d as red, green and blue", bands[0] + 1, bands[1] + 1,
                                           bands[2] + 1));
    }
    return kit_ok(job) ? ta_layer_select_bands(input->layer, bands, count) : NULL;
}

static const char *picture_text(kit_job *job, const ta_picture *picture)
{
    const char *ranges = NULL;
    for (const ta_range *range = picture->ranges; range < picture->ranges + 3 && !isnan(range->min); range++)
        ranges = kit_join(job, ranges, ", ", kit_format(job, "%.6g to %.6g", range->min, range->max));
    if (ranges && !isnan(picture->style->center))
        ranges = kit_format(job, "%s, centred on %.6g", ranges, picture->style->center);
    if (ranges && picture->style->gamma != 1)
        ranges = kit_format(job, "%s, with gamma %g", ranges, picture->style->gamma);
    return kit_format(job, "%d x %d pixels, %s transparent%s%s", picture->cols, picture->rows,
                      kit_count_text(job, picture->transparent), ranges ? "; stretched from " : "",
                      ranges ? ranges : "");
}

static bool has_text(const kit_job *job)
{
    return kit_given(job, &options[LEGEND]) || kit_given(job, &options[TITLE]);
}

static bool write_picture(kit_job *job, kit_file file, const ta_picture *picture)
{
    if (!has_text(job))
        return kit_write_png(job, file, picture->cols, picture->rows, picture->pixels);
    const kit_figure figure = {picture, kit_value(job, &options[TITLE]),
                               kit_given(job, &options[LEGEND]) ? picture->style->legend : NULL};
    return kit_write_figure(job, file, &figure);
}

static void run(kit_job *job)
{
    const ta_grid_options wanted_grid = cli_wanted_grid(job);
    ta_render_options wanted = read_options(job, &wanted_grid);
    if (job->operand_count == 2)
        kit_wrong_usage(job, "give one file, or three for red, green and blue; the picture goes after -o");
    const cli_inputs inputs = cli_plain_inputs(job, 0, 3);
    const kit_file file = kit_output_file(job);
    if (!kit_check_file(job, file, ".png") || (has_text(job) && !kit_can_draw(job)))
        return;
    ta_layer **layers = cli_layers(job, &inputs);
    for (int i = 0; i < inputs.count; i++)
        layers[i] = choose_bands(job, &inputs.items[i],
                                 inputs.count > 1 || wanted.ramp || wanted.classes || wanted.has_center);
    if (!kit_ok(job))
        return;
    /* The choice of overview is left to the picture, which knows its size and whether it shows classes. */
    const ta_grid *grid = ta_layers_grid(layers, inputs.count, &wanted_grid);
    for (int i = 0; i < inputs.count; i++)
        layers[i] = ta_layer_regrid(layers[i], grid, wanted_grid.resampling);
    if (!kit_ok(job))
        return;
    ta_layer *shown = cli_clipped(ta_layer_stack(layers, inputs.count), &wanted_grid);
    const ta_picture *picture = ta_layer_render(shown, &wanted);
    kit_hint(job, TA_ERR_LIMIT, "Give a smaller --size, or more --memory.");
    if (kit_run(job) && write_picture(job, file, picture))
        kit_summarise(job, file.path, picture_text(job, picture), NULL);
}

static const kit_group own_options = {"Picture", options};
static const kit_group *const groups[] = {&own_options,      &cli_input_options, &kit_file_options,
                                          &cli_grid_options, &kit_run_options,   NULL};

static const kit_example examples[] = {
    {"A quick look", "tilealg render B08.tif -o look.png"},
    {"With fixed colours, to compare pictures",
     "tilealg render B08.tif --ramp gray --range 0,0.6 -o nir.png"},
    {"For a report", "tilealg render B08.tif --legend --title 'Near infrared' -o report.png"},
    {"False colour, from bands of one file", "tilealg render image.tif --bands 4,3,2 -o false.png"},
    {"True colour, from three files", "tilealg render B04.tif B03.tif B02.tif -o true.png"},
    {"Classes", "tilealg render SCL.tif --palette 4=1a9850,5=d9c27a,6=2c6fbb -o classes.png"},
    {0},
};

const kit_command cli_render = {"render",
                                "Draw a raster as a PNG quick look.",
                                "FILE[:BAND] [GREEN BLUE] -o OUT.png",
                                "Draws one band through a colour ramp or its palette, or three as red, green "
                                "and blue. NoData is transparent. Where "
                                "the raster has more cells than the picture, a pixel is the mean of its "
                                "valid cells; for classes, or with "
                                "--resample nearest, it is the middle one.",
                                groups,
                                examples,
                                .run = run};

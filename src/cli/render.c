/* tilealg render */
#include "cli/colors.h"
#include "cli/operation.h"
#include "cmdkit/canvas.h"
#include "cmdkit/figure.h"
#include "cmdkit/options.h"
#include "cmdkit/picture.h"
#include "cmdkit/text.h"

enum { LARGEST_SIDE = 16384 };

enum { LEGEND, TITLE, SIZE };
static const kit_option options[] = {
    [LEGEND] = {"legend", NULL, "Add a bar of the colours and their values, or the classes and their names.",
                .elsewhere = "colorbar"},
    [TITLE] = {"title", "TEXT", .help = "Add a title."},
    [SIZE] = {"size", "PIXELS",
              "The most that the longer side may have, before a title or legend. Default: 1024.",
              .elsewhere = "width"},
    {0},
};

static ta_layer *choose_bands(kit_job *job, const cli_input *input, bool wants_one)
{
    int bands[3] = {0};
    const int count = cli_bands_to_draw(job, input->layer, wants_one, bands),
              total = ta_layer_band_count(input->layer);
    if (count > 0 && total > 1 && !cli_has_option(job, "bands"))
        kit_notice(job, "%s has %d bands: showing %s; --bands chooses others", input->source, total,
                   count == 1 ? "the first"
                              : kit_format(job, "%d,%d,%d as red, green and blue", bands[0] + 1, bands[1] + 1,
                                           bands[2] + 1));
    return count > 0 ? ta_layer_select_bands(input->layer, bands, count) : NULL;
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
    ta_render_options wanted = cli_wanted_colors(job, &wanted_grid);
    wanted.max_side = kit_integer(job, &options[SIZE], 1, LARGEST_SIDE, 0);
    if (job->operand_count == 2)
        kit_wrong_usage(job, "give one file, or three for red, green and blue; the picture goes after -o");
    const cli_inputs inputs = cli_plain_inputs(job, 0, 3);
    const kit_file file = kit_output_file(job);
    if (!kit_check_file(job, file, ".png") || (has_text(job) && !kit_can_draw(job)))
        return;
    ta_layer **layers = cli_layers(job, &inputs);
    for (int i = 0; i < inputs.count; i++)
        layers[i] = choose_bands(job, &inputs.items[i], inputs.count > 1 || cli_colors_one_band(&wanted));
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

static const kit_group own_options = {NULL, options};
static const kit_group *const groups[] = {
    &cli_color_options, &own_options, &cli_input_options, &kit_file_options, &cli_grid_options,
    &kit_run_options,   NULL};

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

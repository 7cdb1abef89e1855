/* tilealg view */
#include "cli/view/view.h"

#include <string.h>

#include "cli/colors.h"
#include "cli/composite.h"
#include "cli/formula.h"
#include "cli/grid.h"
#include "cmdkit/options.h"

enum { PORT, ZONES, BASE_MAP };
static const kit_option options[] = {
    [PORT] = {"port", "N", .help = "Listen on this port of 127.0.0.1. Default: any that is free."},
    [ZONES] = {"zones", "POLYGONS",
               .help = "Outline these, as FILE[:LAYER]. Those of --clip are outlined too."},
    [BASE_MAP] =
        {"base-map", "URL",
         "Start with these tiles under the map, as https://HOST/{z}/{x}/{y}.png. The browser fetches them.",
         .elsewhere = "basemap"},
    {0},
};

static void run(kit_job *job)
{
    const char *base_map = kit_value(job, &options[BASE_MAP]);
    if (base_map && ((strncmp(base_map, "http://", 7) != 0 && strncmp(base_map, "https://", 8) != 0) ||
                     !strstr(base_map, "{z}") || !strstr(base_map, "{x}") || !strstr(base_map, "y}")))
        kit_wrong(job, "--base-map takes the address of tiles, such as https://HOST/{z}/{x}/{y}.png");
    view_serve(job, kit_integer(job, &options[PORT], 0, UINT16_MAX, 0), kit_value(job, &options[ZONES]),
               base_map);
}

static const kit_group own_options = {"Viewer", options};
static const kit_group *const groups[] = {&own_options,         &cli_color_options, &cli_reduction_options,
                                          &cli_input_options,   &cli_scene_options, &cli_series_options,
                                          &cli_formula_options, &kit_file_options,  &cli_output_options,
                                          &cli_grid_options,    &kit_run_options,   NULL};

static const kit_example examples[] = {
    {"A file", "tilealg view image.tif"},
    {"A formula to try thresholds and masks on", "tilealg view 'ndvi > 0.4' --scene scene --mask clear"},
    {"A composite, and each of its dates",
     "tilealg view ndvi red='dates/*_red.tif' nir='dates/*_nir.tif' --reduce median --ramp vegetation"},
    {0},
};

const kit_command cli_view = {
    "view",
    "Show a raster or a formula as a live map in a browser.",
    "FILE[:BAND] | EXPR NAME=FILE[:BAND]... [--reduce HOW]",
    "Serves a map of a file, or of what calc or composite would write for the same arguments, and prints its "
    "address. Only the tiles in view are computed, from overviews. In the page you can edit the formula and "
    "the "
    "mask, choose colours, step through dates, click a cell for its inputs and steps, and get the command "
    "that "
    "writes what is shown.\n"
    "Other programs find Web Mercator tiles at tiles/{z}/{x}/{y}.png under that address. It listens only on "
    "this "
    "machine, and writes nothing: -o only names the file in that command. Ctrl-C stops it.",
    groups,
    examples,
    .takes_formula = true,
    .run = run};

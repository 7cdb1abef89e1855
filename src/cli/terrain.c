/* tilealg terrain */

#include "cli/grid.h"
#include "cli/operation.h"
#include "cli/output.h"
#include "cmdkit/options.h"
#include "frontend/frontend.h"

static const char *operation_at(int position)
{
    return ta_terrain_op_name((ta_terrain_op)(TA_TERRAIN_SLOPE + position));
}

enum { Z_FACTOR, PERCENT, AZIMUTH, ALTITUDE, ON_MAP };
static const kit_option options[] = {
    [Z_FACTOR] = {"z-factor", "Z", "Multiply the heights, to exaggerate them or to change their unit.",
                  .letter = 'z', .recorded = true},
    [PERCENT] = {"percent", NULL, "Give slope in percent.", .letter = 'p', .recorded = true},
    [AZIMUTH] = {"azimuth", "DEGREES", "Of the sun, clockwise from north; by default 315.", .recorded = true,
                 .elsewhere = "az"},
    [ALTITUDE] = {"altitude", "DEGREES", "Of the sun, above the horizon; by default 45.", .recorded = true,
                  .elsewhere = "alt"},
    [ON_MAP] = {"on-map", NULL, "Take a projected grid's distances and north as they are, as gdaldem does.",
                .recorded = true},
    {0},
};

static ta_terrain_options wanted_terrain(kit_job *job)
{
    ta_terrain_options wanted = {sizeof wanted, .percent = kit_given(job, &options[PERCENT]),
                                 .on_map = kit_given(job, &options[ON_MAP])};
    if (kit_numbers(job, &options[Z_FACTOR], 1, 1, &wanted.z_factor) && wanted.z_factor == 0)
        kit_wrong(job, "--z-factor cannot be 0");
    wanted.has_azimuth = kit_numbers(job, &options[AZIMUTH], 1, 1, &wanted.azimuth);
    wanted.has_altitude = kit_numbers(job, &options[ALTITUDE], 1, 1, &wanted.altitude);
    return wanted;
}

static void run(kit_job *job)
{
    const ta_terrain_op op = (ta_terrain_op)(TA_TERRAIN_SLOPE + cli_read_operation(job));
    const ta_terrain_options wanted = wanted_terrain(job);
    cli_output output = cli_wanted_output(job, ta_terrain_default_type(op, 0).storage);
    if (output.type.has_marker && !cli_has_option(job, "nodata"))
        output.type = ta_terrain_default_type(op, output.type.storage);
    const cli_inputs inputs = cli_plain_inputs(job, 1, 1);
    ta_layer **heights = cli_layers(job, &inputs);
    if (!kit_ok(job) || !cli_check_output(job, &output))
        return;
    /* By the nearest cell a hillside would become stairs. */
    ta_grid_options regridding = cli_wanted_grid(job);
    ta_window within = {0};
    regridding.resampling = regridding.resampling ? regridding.resampling : TA_RESAMPLE_BILINEAR;
    *heights = cli_with_neighbours(*heights, &regridding, 1, &within);
    if (!kit_ok(job))
        return;
    ta_layer_report_scaling(inputs.items->layer, inputs.items->source);
    ta_layer *result = ta_layer_terrain(*heights, op, &wanted, output.type, &output.storing);
    kit_hint(job, TA_ERR_MISMATCH, "Pick it as FILE:BAND.");
    cli_write(job, &output, cli_without_neighbours(result, &regridding, within, &output.storing), &inputs,
              NULL);
}

static const kit_group own_options = {"Terrain", options};
static const kit_group *const groups[] = {&own_options, CLI_OPERATION_GROUPS, NULL};

static const kit_example examples[] = {
    {"Slope in degrees", "tilealg terrain slope dem.tif -o slope.tif"},
    {"Relief in a low sun from the west",
     "tilealg terrain hillshade dem.tif --azimuth 270 --altitude 20 -o shade.tif"},
    {0},
};

const kit_command cli_terrain = {
    "terrain",
    "Derive slope, aspect or hillshade from heights.",
    "slope|aspect|hillshade DEM[:BAND] -o OUT.tif",
    "Uses Horn's method, with the units and values of gdaldem -compute_edges. Slope is in degrees. Aspect is "
    "the downhill bearing, clockwise from north, and NoData where flat. Hillshade is a byte from 1 to 255, "
    "with 0 for NoData.\n"
    "Where the CRS distorts the ground, cells have their true size and true north. Heights are in the unit "
    "of the band, or else of the vertical CRS, or else of the file's CRS: metres for longitudes and "
    "latitudes. For another grid, "
    "heights are resampled bilinearly by default.",
    groups,
    examples,
    .operands = operation_at,
    .run = run};

#include "cli/grid.h"

#include <string.h>

#include <tilealg/geotiff.h>

#include "cli/inputs.h"
#include "cli/parts.h"
#include "cmdkit/options.h"

static const char *extent_at(int position)
{
    static const char *const extents[] = {"intersection", "union", NULL};
    return extents[position];
}

static const char *resampling_at(int position)
{
    return ta_resampling_name((ta_resampling)(TA_RESAMPLE_NEAREST + position));
}

enum { LIKE, CRS, RESOLUTION, BOUNDS, BOUNDS_CRS, CLIP, EXTENT, RESAMPLE, FROM_OVERVIEWS };
static const kit_option options[] = {
    [LIKE] = {"like", "FILE", "Use this file's grid.", .recorded = true},
    [CRS] = {"crs", "CRS", "Reproject, to EPSG:CODE, WKT or a PROJ string.", .recorded = true,
             .elsewhere = "t_srs"},
    [RESOLUTION] = {"resolution", "X[,Y]", "The size of a cell, in the units of the CRS.", .recorded = true,
                    .elsewhere = "tr"},
    [BOUNDS] = {"bounds", "XMIN,YMIN,XMAX,YMAX", "The area to compute, by default in the output's CRS.",
                .recorded = true, .elsewhere = "projwin"},
    [BOUNDS_CRS] = {"bounds-crs", "CRS",
                    "The CRS of --bounds: EPSG:4326 for west, south, east and north in degrees.",
                    .recorded = true, .elsewhere = "te_srs"},
    [CLIP] = {"clip", "POLYGONS", "Cover their bounds, with NoData where a cell's centre is outside them.",
              .recorded = true, .elsewhere = "cutline"},
    [EXTENT] = {"extent", "HOW", "The area of inputs that differ in it; by default their intersection.",
                .recorded = true, .choices = extent_at},
    [RESAMPLE] = {"resample", "METHOD",
                  "Allow inputs that don't line up, and resample so; by default by the nearest cell.",
                  .recorded = true, .choices = resampling_at},
    [FROM_OVERVIEWS] = {"from-overviews", NULL,
                        "Read the coarsest overview that is at least as fine as the output.",
                        .recorded = true, .elsewhere = "ovr"},
    {0},
};
const kit_group cli_grid_options = {"Grid (by default the finest of the inputs, which must line up)",
                                    options};

static const ta_crs *parse_any_crs(kit_job *job, const char *text)
{
    if (!text[strspn(text, "0123456789")])
        text = kit_format(job, "EPSG:%s", text);
    const ta_crs *crs = NULL;
    ta_error err;
    return kit_ok(job) && kit_accept_call(job, ta_crs_parse(job->flow, text, &crs, &err), &err) ? crs : NULL;
}

const ta_crs *cli_parse_crs(kit_job *job, const char *text)
{
    const ta_crs *crs = parse_any_crs(job, text);
    ta_error err;
    if (!crs)
        return NULL;
    const ta_status status = ta_geotiff_check_crs(crs, &err);
    if (status == TA_ERR_UNSUPPORTED)
        kit_wrong(job, "cannot use the CRS \"%.200s\": GeoTIFF cannot express it", text);
    else
        kit_accept_call(job, status, &err);
    return crs;
}

/* As 170 to -170 does. The library checks that the CRS has longitudes. */
static bool crosses_antimeridian(double west, double east)
{
    return west - east >= 180 && west <= 360 && east >= -180;
}

ta_grid_options cli_wanted_grid(kit_job *job)
{
    ta_grid_options wanted = {
        sizeof wanted, .extent = (ta_extent)(TA_EXTENT_INTERSECTION + kit_choice(job, &options[EXTENT], -1)),
        .resampling = (ta_resampling)(TA_RESAMPLE_NEAREST + kit_choice(job, &options[RESAMPLE], -1))};
    wanted.from_overviews = kit_given(job, &options[FROM_OVERVIEWS]);
    double cell[2] = {0, 0}, edges[4] = {0, 0, 0, 0};
    const int sides = kit_numbers(job, &options[RESOLUTION], 1, 2, cell);
    if (sides && !(cell[0] > 0 && cell[sides - 1] > 0))
        kit_wrong(job, "--resolution must be above 0");
    if (kit_numbers(job, &options[BOUNDS], 4, 4, edges) &&
        !((edges[0] < edges[2] || crosses_antimeridian(edges[0], edges[2])) && edges[1] < edges[3]))
        kit_wrong(job, "--bounds takes XMIN,YMIN,XMAX,YMAX, with each minimum below its maximum");
    wanted.x_resolution = cell[0];
    wanted.y_resolution = cell[1];
    wanted.bounds = (ta_bounds){edges[0], edges[1], edges[2], edges[3]};

    const char *like = kit_value(job, &options[LIKE]), *crs = kit_value(job, &options[CRS]);
    if (like && (crs || sides || wanted.extent))
        kit_wrong(job, "--like gives the whole grid, so it goes with no --crs, --resolution or --extent");
    if (like)
        wanted.like = ta_layer_grid(cli_read_as_it_is(job, like));
    if (crs)
        wanted.crs = cli_parse_crs(job, crs);
    const char *bounds_crs = kit_value(job, &options[BOUNDS_CRS]);
    if (bounds_crs && !kit_given(job, &options[BOUNDS]))
        kit_wrong(job, "--bounds-crs goes with --bounds; for the output's CRS there is --crs");
    if (bounds_crs)
        wanted.bounds_crs = parse_any_crs(job, bounds_crs);
    if (!like)
        wanted.lattice = cli_parts_lattice(job);
    const char *clip = kit_value(job, &options[CLIP]);
    if (clip)
        wanted.clip = cli_read_features(job, clip, "clip", TA_GEOMETRY_POLYGONS, (const char *[]){NULL});
    return wanted;
}

ta_layer *cli_clipped(ta_layer *layer, const ta_grid_options *wanted)
{
    return wanted->clip ? ta_layer_clip(layer, wanted->clip, NULL) : layer;
}

ta_layer *cli_with_neighbours(ta_layer *layer, const ta_grid_options *wanted, int reach, ta_window *within)
{
    const ta_grid *grid = ta_layers_grid(&layer, 1, wanted);
    return ta_layer_regrid_with(
        layer, wanted->clip ? ta_layers_grid_with_margin(&layer, 1, grid, reach, within) : grid, wanted);
}

ta_layer *cli_without_neighbours(ta_layer *result, const ta_grid_options *wanted, ta_window within,
                                 const ta_kernel_options *storing)
{
    return wanted->clip ? ta_layer_clip(ta_layer_crop(result, within), wanted->clip, storing) : result;
}

/* tilealg zonal */
#include <string.h>
#include <strings.h>

#include "cli/describe.h"
#include "cli/formula.h"
#include "cli/grid.h"
#include "cli/operation.h"
#include "cli/output.h"
#include "cli/scenes.h"
#include "cli/zonal_zones.h"
#include "cmdkit/options.h"
#include "cmdkit/text.h"
#include "frontend/frontend.h"

static const char *area_unit_at(int position)
{
    static const char *const units[] = {"m2", "ha", "km2", NULL};
    return units[position];
}

enum { STATS, CLASSES, AREA_UNIT, JSON, DRY_RUN };
static const kit_option options[] = {
    [STATS] = {"stats", "NAME[,NAME...]",
               "The columns, of: count, area, sum, mean, stddev, min, max, which are the default; median, "
               "pNN, mode, nodata, fraction (valid cells over all), weight and weighted_sum.",
               .elsewhere = "reduce"},
    [CLASSES] = {"classes", NULL,
                 "A row for each value in a zone, with its count, area and fraction of the valid cells.",
                 .elsewhere = "categorical"},
    [AREA_UNIT] = {"area-unit", "UNIT", "By default m2. The column is then named after it.",
                   .choices = area_unit_at},
    [JSON] = {"json", NULL, .help = "Write JSON: an object for each row."},
    [DRY_RUN] = {"dry-run", NULL, "Show the inputs, zones, work and memory, and compute nothing.",
                 .letter = 'n'},
    {0},
};

static ta_zonal_options read_columns(kit_job *job, cli_zonal_table *table)
{
    table->by_class = kit_given(job, &options[CLASSES]);
    const char *given = kit_value(job, &options[STATS]);
    const int unit = kit_choice(job, &options[AREA_UNIT], -1);
    int count = 0;
    const char **stats = given ? kit_split_list(job, given, &count) : NULL;
    ta_zonal_options wanted = {sizeof wanted, .by_class = table->by_class};
    table->columns =
        ta_zonal_columns_new(job->flow, stats, count, unit < 0 ? NULL : area_unit_at(unit), &wanted);
    return wanted;
}

static void label_bands(kit_job *job, cli_zonal_table *table, const ta_layer *values, int first)
{
    table->band_count = ta_layer_band_count(values);
    table->bands = kit_alloc(job, (size_t)table->band_count, sizeof(const char *));
    for (int band = 0; band < table->band_count; band++) {
        const char *name = ta_layer_band(values, band)->name;
        table->bands[band] = name && *name ? name : kit_format(job, "%d", first + band + 1);
    }
}

static cli_inputs read_plain_file(kit_job *job, cli_zonal_table *table, const kit_group *const *groups)
{
    for (; *groups; groups++)
        for (const kit_option *option = (*groups)->options; option->name; option++)
            if (kit_given(job, option))
                kit_wrong(job, "--%s goes with a formula: in place of FILE, write A A=FILE", option->name);
    const cli_inputs inputs = cli_plain_inputs(job, 0, 1);
    if (!kit_ok(job))
        return (cli_inputs){0};
    ta_layer_report_scaling(inputs.items->layer, inputs.items->source);
    label_bands(job, table, inputs.items->layer, inputs.items->first_band);
    return inputs;
}

static void describe_job(kit_job *job, const cli_zonal_table *table, const cli_inputs *inputs,
                         const cli_zones *zones, const char *path)
{
    const ta_zonal_table *is = table->table;
    ta_layer_plan plan = {.size = sizeof plan};
    ta_error err;
    if (!kit_ok(job) || !kit_accept(job, ta_zonal_get_plan(is, &plan, &err), &err))
        return;
    cli_print_inputs(job, inputs);
    const ta_features_info *polygons = ta_features_get_info(zones->polygons);
    if (polygons)
        cli_print_field(job, "Zones",
                        kit_format(job, "%s: %s polygon%s with %s vertices, in %s", polygons->name,
                                   kit_count_text(job, polygons->count), polygons->count == 1 ? "" : "s",
                                   kit_count_text(job, polygons->vertex_count),
                                   polygons->crs ? ta_crs_name(polygons->crs) : "no CRS"));
    else if (zones->raster)
        cli_print_field(
            job, "Zones",
            kit_format(job, "%s (%s)", zones->source, cli_band_text(job, ta_layer_band(zones->raster, 0))));
    if (zones->weights)
        cli_print_field(job, "Weights", zones->weights);
    for (int i = 0; i < is->scene_count; i++) {
        int first = 0;
        while (is->layers[first] != is->layers[i])
            first++;
        if (first == i)
            cli_print_field(job, "Grid", ta_grid_describe(ta_layer_grid(is->layers[i])).text);
    }
    cli_print_field(job, "Output",
                    kit_format(job, "%s, %s: for each zone, %s of %s", path ? path : "standard output",
                               table->json ? "JSON" : "CSV", kit_plural(job, is->scene_count, "scene"),
                               kit_plural(job, table->band_count, "band")));
    cli_print_plan(job, &plan, ta_layer_global_passes(is->layers[0]),
                   polygons && !table->by_class ? "" : " and the table");
}

static const kit_group *const formula_groups[] = {&cli_scene_options, &cli_series_options,
                                                  &cli_formula_options, NULL};

static void run(kit_job *job)
{
    if (!cli_read_formula_file(job))
        return;
    const kit_file file = kit_output_file(job);
    const char *ending = file.path ? strrchr(file.path, '.') : NULL;
    cli_zonal_table table = {job, .json = kit_given(job, &options[JSON]) ||
                                          (ending && strcasecmp(ending, ".json") == 0)};
    ta_zonal_options wanted = read_columns(job, &table);
    if (file.path)
        kit_check_file(job, file, table.json ? ".json" : ".csv");
    const ta_grid_options grid_options = cli_wanted_grid(job);
    const bool starts_with_file = job->operand_count > 0 && ta_source_exists(job->operands[0]);
    if (starts_with_file && job->operand_count > 1 && !strchr(job->operands[1], '='))
        kit_wrong_usage(job, "there is one FILE: give zones as --zones FILE, and many scenes as A A='GLOB'");
    const bool has_formula = job->operand_count > 1 || cli_has_option(job, "scene") ||
                             cli_lists_scenes(job) ||
                             (job->operand_count == 1 && !starts_with_file && strchr(job->operands[0], '='));
    const cli_zones zones = cli_read_zones(job, &table, &wanted);
    const ta_series *series =
        has_formula
            ? cli_read_series_for_zones(job, &grid_options, cli_area_of_zones(job, &zones), zones.polygons)
            : NULL;
    const cli_inputs plain = has_formula ? (cli_inputs){0} : read_plain_file(job, &table, formula_groups);
    ta_layer *values = plain.count ? plain.items->layer : NULL;
    if (!kit_ok(job))
        return;
    const ta_zonal_request request = {sizeof request, table.columns, &wanted,
                                      zones.polygons, zones.raster,  &grid_options};
    table.table = series ? ta_series_tabulate(series, &request) : ta_layer_tabulate(values, &request);
    const ta_scene_labels *scenes = ta_series_labels(series);
    if (!kit_ok(job) || !table.table)
        return;
    if (scenes) {
        table.scenes = *scenes;
        label_bands(job, &table, table.table->layers[0], 0);
    }
    if (kit_given(job, &options[DRY_RUN])) {
        const cli_inputs inputs = series ? cli_series_inputs(job, series, (ta_date){0}, (ta_date){0}) : plain;
        describe_job(job, &table, &inputs, &zones, file.path);
        return;
    }
    if (!kit_run(job))
        return;
    if (!file.path)
        cli_write_zonal_table(stdout, &table);
    else if (kit_write_file(job, file, cli_write_zonal_table, &table))
        kit_report(job, "wrote %s: %s rows", file.path, kit_count_text(job, table.table->count));
}

static const kit_group own_options = {"Table", options};
static const kit_group *const groups[] = {
    &cli_zone_options,    &own_options,      &cli_input_options, &cli_scene_options, &cli_series_options,
    &cli_formula_options, &kit_file_options, &cli_grid_options,  &kit_run_options,   NULL};

static const kit_example examples[] = {
    {"Each zone's statistics", "tilealg zonal B08.tif --zones SCL.tif"},
    {"The hectares of each class", "tilealg zonal SCL.tif --classes --area-unit ha"},
    {"A time series for each zone", "tilealg zonal ndvi red='dates/*_red.tif' nir='dates/*_nir.tif' --zones "
                                    "SCL.tif --stats mean,median,fraction -o series.csv"},
    {0},
};

const kit_command cli_zonal = {
    "zonal",
    "Summarise a raster, or many scenes, by zones.",
    "FILE[:BAND] | EXPR NAME='GLOB'[:BAND]... --zones FILE",
    "Prints CSV with a row for each zone and band, skipping NoData. Zones are polygons, which count each "
    "cell by the share that they cover, or a raster of ids. Areas are in square metres, on the ellipsoid for "
    "a longitude-latitude grid. Medians "
    "and percentiles are exact.\n"
    "In place of FILE it takes a formula and scenes as composite does, and then gives a row for each zone "
    "and date.",
    groups,
    examples,
    .takes_formula = true,
    .run = run};

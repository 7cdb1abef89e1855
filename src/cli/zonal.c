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

static cli_column read_column(kit_job *job, const char *name, double *percents, int *percent_count)
{
    static const char *const names[CLI_PERCENTILE] = {"count", "nodata", "fraction", "area",
                                                      "sum",   "mean",   "stddev",   "min",
                                                      "max",   "mode",   "weight",   "weighted_sum"};
    for (cli_measure measure = CLI_COUNT; measure < CLI_PERCENTILE; measure++)
        if (strcasecmp(strcasecmp(name, "std") == 0 ? "stddev" : name, names[measure]) == 0)
            return (cli_column){names[measure], .measure = measure};
    ta_reducer reducer = {0};
    if (ta_reducer_parse(name, &reducer, NULL) != TA_OK ||
        (reducer.reduction != TA_REDUCE_MEDIAN && reducer.reduction != TA_REDUCE_PERCENTILE))
        kit_wrong(job, "--stats: \"%s\" is not one of %s, median, or p0 to p100", name,
                  kit_join_all(job, names, CLI_PERCENTILE, ", "));
    percents[*percent_count] = reducer.reduction == TA_REDUCE_MEDIAN ? 50 : reducer.percent;
    return (cli_column){kit_format(job, "%s", ta_reducer_name(reducer).text), CLI_PERCENTILE,
                        (*percent_count)++};
}

static ta_zonal_options read_columns(kit_job *job, cli_zonal_table *table)
{
    table->by_class = kit_given(job, &options[CLASSES]);
    const char *given = kit_value(job, &options[STATS]);
    const char *usual = table->by_class ? "count,area,fraction" : "count,area,sum,mean,stddev,min,max";
    const char **names = kit_split_list(job, given ? given : usual, &table->column_count);
    const int unit = kit_choice(job, &options[AREA_UNIT], 0);
    cli_column *columns = kit_alloc(job, (size_t)table->column_count, sizeof *columns);
    double *percents = kit_alloc(job, (size_t)table->column_count, sizeof *percents);
    ta_zonal_options wanted = {sizeof wanted, percents, .by_class = table->by_class};
    for (int i = 0; i < table->column_count; i++) {
        columns[i] = read_column(job, names[i], percents, &wanted.percent_count);
        wanted.mode |= columns[i].measure == CLI_MODE;
        wanted.check_means |= columns[i].measure == CLI_MEAN;
        if (table->by_class && !strstr(usual, columns[i].name) && columns[i].measure != CLI_WEIGHT)
            kit_wrong(job, "--classes has the columns %s, and no %s", usual, columns[i].name);
        if (columns[i].measure == CLI_AREA && kit_given(job, &options[AREA_UNIT]))
            columns[i].name = kit_format(job, "area_%s", area_unit_at(unit));
    }
    table->columns = columns;
    table->area_unit = (const double[]){1, 1e4, 1e6}[unit];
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

/* How many cells of `b` one of `a` holds. NaN if their CRSs differ. */
static double cell_ratio(const ta_grid *a, const ta_grid *b)
{
    const double *p = a->transform, *q = b->transform;
    return ta_crs_equal(a->crs, b->crs) ? fabs((p[1] * p[5] - p[2] * p[4]) / (q[1] * q[5] - q[2] * q[4]))
                                        : NAN;
}

static bool has_same_cell_size(const ta_grid *a, const ta_grid *b)
{
    return fabs(cell_ratio(a, b) - 1) <= 1e-6;
}

static bool has_dates(const ta_series *series)
{
    bool dated = true;
    for (int i = 0; i < ta_series_count(series); i++)
        dated &= ta_series_at(series, i)->date.year != 0;
    return dated;
}

/*
 * Whether a formula repeats or drops cells of its measurements: of all, or with `any` of one. One is also
 * enough if it is unlike a sensor's other bands, which share a CRS and have cells at most twice as wide.
 */
static bool changes_cells(const ta_series *series, const ta_zonal_table *table, bool any)
{
    const bool dated = has_dates(series);
    for (int i = 0; i < ta_series_count(series); i++) {
        const ta_series_scene *scene = ta_series_at(series, i);
        const ta_grid *grid = ta_layer_grid(table->layers[dated ? scene->by_day : scene->merged]);
        int used = 0, changed = 0;
        for (int k = 0; k < ta_inputs_count(scene->inputs); k++) {
            const ta_layer *layer = ta_inputs_at(scene->inputs, k)->layer;
            if (!ta_expr_uses_input(scene->expr, k) || ta_layer_band(layer, 0)->quality ||
                ta_inputs_at(scene->inputs, k)->features)
                continue;
            used++;
            changed += !has_same_cell_size(ta_layer_grid(layer), grid);
            if (!(cell_ratio(ta_layer_grid(layer), grid) < 4.01) &&
                ta_layer_band(layer, 0)->meaning != TA_MEANS_CLASSES)
                return true;
        }
        if (changed > 0 && (any || changed == used))
            return true;
    }
    return false;
}

/* `series` is NULL for a plain file. */
static void warn_of_sums(kit_job *job, const cli_zonal_table *table, const ta_series *series,
                         const ta_layer *values)
{
    for (int i = 0; i < table->column_count; i++)
        if (table->columns[i].measure == CLI_SUM &&
            (series ? changes_cells(series, table->table, kit_given(job, &options[STATS]))
                    : !has_same_cell_size(ta_layer_grid(values), ta_layer_grid(table->table->layers[0]))))
            kit_warn(job, "the sums are over resampled cells, and are not the input's totals: for counts add "
                          "--resample sum, or else leave sum out of --stats");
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
    ta_layer_tell_of_scaling(inputs.items->layer, inputs.items->source);
    label_bands(job, table, inputs.items->layer, inputs.items->first_band);
    return inputs;
}

static void label_scenes(kit_job *job, cli_zonal_table *table, const ta_series *series)
{
    const bool dated = has_dates(series);
    label_bands(job, table, table->table->layers[0], 0);
    table->scene_count = table->table->scene_count;
    table->scene_column = dated ? "date" : table->scene_count > 1 ? "scene" : NULL;
    table->scenes = kit_alloc(job, (size_t)table->scene_count, sizeof(const char *));
    table->times = dated ? cli_times_of_day(job, series) : NULL;
    for (int i = ta_series_count(series) - 1; i >= 0; i--) {
        const ta_series_scene *scene = ta_series_at(series, i);
        table->scenes[dated ? scene->by_day : scene->merged] =
            dated ? kit_format(job, "%s", ta_date_text(scene->date).text)
                  : ta_inputs_at(scene->inputs, 0)->source;
    }
}

static const ta_zonal_table *summarise_layer(kit_job *job, ta_layer *values, const cli_zones *zones,
                                             const ta_grid_options *asked, const ta_zonal_options *wanted)
{
    if (!kit_ok(job))
        return NULL;
    const ta_grid *grid = ta_layers_grid((ta_layer *[]){values, zones->raster}, zones->raster ? 2 : 1, asked);
    if (grid && ta_grid_has_transform(grid) &&
        fabs(grid->transform[1] / ta_layer_grid(values)->transform[1] - 1) > 1e-6)
        kit_notice(job, "the values are resampled, and counted on %s", ta_grid_describe(grid).text);
    values = cli_clipped(ta_layer_regrid_with(values, grid, asked), asked);
    if (zones->polygons)
        return ta_layer_zonal_polygons(values, zones->polygons, wanted);
    /* What is clipped away is in no zone, so that it doesn't count as NoData. */
    ta_layer *ids = zones->raster || !asked->clip
                        ? cli_clipped(ta_layer_regrid(zones->raster, grid, TA_RESAMPLE_NEAREST), asked)
                        : ta_layer_burn(job->flow, asked->clip, grid,
                                        TA_OPTIONS(ta_burn_options, .nodata_outside = true));
    return ta_layer_zonal(values, ids, wanted);
}

static const ta_zonal_table *summarise_series(kit_job *job, const ta_series *series, const cli_zones *zones,
                                              const ta_grid_options *asked, const ta_zonal_options *wanted)
{
    if (zones->polygons)
        return ta_series_zonal(series, zones->polygons, wanted);
    ta_layer *scenes =
        has_dates(series) ? ta_series_by_day(series) : ta_series_layer(series, ta_cell_type_of(TA_FLOAT64));
    return summarise_layer(job, scenes, zones, asked, wanted);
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
    const ta_features_info *polygons = ta_features_describe(zones->polygons);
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
    cli_print_plan(job, &plan, ta_layer_earlier_passes(is->layers[0]),
                   polygons && !table->by_class ? "" : " and the table");
}

static void tell_of_areas(kit_job *job, const cli_zonal_table *table, const ta_grid *grid)
{
    for (int i = 0; i < table->column_count; i++) {
        if (table->columns[i].measure != CLI_AREA)
            continue;
        if (grid->control_point_count > 0)
            kit_warn(job, "the raster is placed only by control points, so its areas are not known: apply "
                          "them first, with gdalwarp");
        else if (!ta_grid_has_transform(grid))
            kit_warn(job, "the raster has no transform, so areas take each cell for a square metre: give it "
                          "a world file or, if it has RPCs, apply them with gdalwarp");
        else if (!grid->crs)
            kit_warn(job, "there is no CRS, so areas take the grid's unit for a metre: add --input-crs");
    }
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
    table.table = series ? summarise_series(job, series, &zones, &grid_options, &wanted)
                         : summarise_layer(job, values, &zones, &grid_options, &wanted);
    if (!kit_ok(job) || !table.table)
        return;
    if (series)
        label_scenes(job, &table, series);
    tell_of_areas(job, &table, ta_layer_grid(table.table->layers[0]));
    if (grid_options.resampling != TA_RESAMPLE_SUM)
        warn_of_sums(job, &table, series, values);
    if (kit_given(job, &options[DRY_RUN])) {
        const cli_inputs inputs = series ? cli_series_inputs(job, series, (ta_date){0}, (ta_date){0}) : plain;
        describe_job(job, &table, &inputs, &zones, file.path);
        return;
    }
    if (!kit_run(job))
        return;
    if (table.table->count == 0 && zones.polygons)
        kit_warn(job, "the table is empty, since %s has no polygons", zones.source);
    else if (table.table->count == 0)
        kit_warn(job, "the table is empty: no cell has both a zone and a value. Check that the two overlap, "
                      "and the NoData of each");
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

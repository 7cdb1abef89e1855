/* tilealg zonal */
#include <string.h>
#include <strings.h>

#include "cli/formula.h"
#include "cli/grid.h"
#include "cli/operation.h"
#include "cli/scenes.h"
#include "cli/zonal_table.h"
#include "cmdkit/options.h"
#include "cmdkit/text.h"

static const char *area_unit_at(int position)
{
    static const char *const units[] = {"m2", "ha", "km2", NULL};
    return units[position];
}

enum { ZONES, ZONES_NODATA, STATS, CLASSES, AREA_UNIT, JSON };
static const kit_option options[] = {
    [ZONES] = {"zones", "FILE[:BAND]",
               .help = "Whole numbers, with NoData outside every zone. Without it, all cells are one zone."},
    [ZONES_NODATA] = {"zones-nodata", "V",
                      .help = "The id that is outside every zone, such as 0, in place of the file's NoData."},
    [STATS] = {"stats", "NAME[,NAME...]",
               "The columns, of: count, area, sum, mean, stddev, min, max, which are the default; median, "
               "pNN, nodata, and fraction (valid cells over all).",
               .elsewhere = "reduce"},
    [CLASSES] = {"classes", NULL,
                 "A row for each value in a zone, with its count, area and fraction of the valid cells.",
                 .elsewhere = "categorical"},
    [AREA_UNIT] = {"area-unit", "UNIT", "By default m2. The column is then named after it.",
                   .choices = area_unit_at},
    [JSON] = {"json", NULL, .help = "Write JSON: an object for each row."},
    {0},
};

static cli_column read_column(kit_job *job, const char *name, double *percents, int *percent_count)
{
    static const char *const names[CLI_PERCENTILE] = {"count", "nodata", "fraction", "area", "sum",
                                                      "mean",  "stddev", "min",      "max"};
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
        if (table->by_class && !strstr(usual, columns[i].name))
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

static bool has_same_cell_size(const ta_grid *a, const ta_grid *b)
{
    const double *p = a->transform, *q = b->transform, area = fabs(p[1] * p[5] - p[2] * p[4]);
    return ta_crs_equal(a->crs, b->crs) && fabs(area - fabs(q[1] * q[5] - q[2] * q[4])) <= 1e-6 * area;
}

/* Whether a formula repeats or drops cells of its measurements: of all, or with `any` of one. */
static bool changes_cells(const ta_series *series, const ta_grid *grid, bool any)
{
    for (int i = 0; i < ta_series_count(series); i++) {
        const ta_series_scene *scene = ta_series_at(series, i);
        int used = 0, changed = 0;
        for (int k = 0; k < ta_inputs_count(scene->inputs); k++) {
            const ta_layer *layer = ta_inputs_at(scene->inputs, k)->layer;
            if (!ta_expr_uses_input(scene->expr, k) || ta_layer_band(layer, 0)->quality)
                continue;
            used++;
            changed += !has_same_cell_size(ta_layer_grid(layer), grid);
        }
        if (changed > 0 && (any || changed == used))
            return true;
    }
    return false;
}

/* `series` is NULL for a plain file. */
static void warn_of_sums(kit_job *job, const cli_zonal_table *table, const ta_series *series,
                         const ta_layer *values, const ta_grid *grid)
{
    for (int i = 0; i < table->column_count; i++)
        if (table->columns[i].measure == CLI_SUM &&
            (series ? changes_cells(series, grid, kit_given(job, &options[STATS]))
                    : !has_same_cell_size(ta_layer_grid(values), grid)))
            kit_warn(job, "the sums are over resampled cells, and are not the input's totals: for counts add "
                          "--resample sum, or else leave sum out of --stats");
}

static ta_layer *read_plain_file(kit_job *job, cli_zonal_table *table, const kit_group *const *groups)
{
    for (; *groups; groups++)
        for (const kit_option *option = (*groups)->options; option->name; option++)
            if (kit_given(job, option))
                kit_wrong(job, "--%s goes with a formula: in place of FILE, write A A=FILE", option->name);
    const cli_inputs inputs = cli_plain_inputs(job, 0, 1);
    if (!kit_ok(job))
        return NULL;
    ta_layer_tell_of_scaling(inputs.items->layer, inputs.items->source);
    label_bands(job, table, inputs.items->layer, inputs.items->first_band);
    return inputs.items->layer;
}

static ta_layer *read_scenes(kit_job *job, cli_zonal_table *table, const ta_series *series)
{
    bool dated = true;
    for (int i = 0; i < ta_series_count(series); i++)
        dated &= ta_series_at(series, i)->date.year != 0;
    ta_layer *scenes =
        dated ? ta_series_by_day(series) : ta_series_layer(series, ta_cell_type_of(TA_FLOAT64));
    if (!kit_ok(job))
        return NULL;
    label_bands(job, table, scenes, 0);
    table->scene_count = ta_layer_scene_count(scenes);
    table->scene_column = dated ? "date" : table->scene_count > 1 ? "scene" : NULL;
    table->scenes = kit_alloc(job, (size_t)table->scene_count, sizeof(const char *));
    for (int i = 0; dated && i < table->scene_count; i++)
        table->scenes[i] = kit_format(job, "%s", ta_date_text(ta_layer_date(scenes, i)).text);
    if (dated)
        table->times = cli_times_of_day(job, series);
    for (int i = ta_series_count(series) - 1; !dated && i >= 0; i--)
        table->scenes[ta_series_at(series, i)->merged] =
            ta_inputs_at(ta_series_at(series, i)->inputs, 0)->source;
    return scenes;
}

static ta_layer *with_marker(kit_job *job, ta_layer *zones, const char *marker)
{
    ta_band_info band = *ta_layer_band(zones, 0);
    ta_error err;
    if (band.file_storage)
        kit_wrong(job, "--zones-nodata: the zones have a mask, not a NoData value");
    else if (ta_cell_type_with_marker_text(band.type.storage, marker, &band.type, &err) != TA_OK)
        kit_wrong(job, "--zones-nodata: %s", err.message);
    return ta_layer_with_band(zones, 0, &band);
}

static ta_layer *read_zones(kit_job *job)
{
    const char *source = kit_value(job, &options[ZONES]), *marker = kit_value(job, &options[ZONES_NODATA]);
    const char *ending = source ? strrchr(source, '.') : NULL;
    static const char *const vectors[] = {".shp", ".gpkg", ".geojson", ".json", ".kml"};
    for (int i = 0; ending && i < KIT_COUNT_OF(vectors); i++)
        if (strcasecmp(ending, vectors[i]) == 0)
            kit_fail(job, "--zones takes a GeoTIFF: burn the ids of %s into one with gdal_rasterize", source);
    if (marker && !source)
        kit_wrong(job, "--zones-nodata goes with --zones");
    if (!source || !kit_ok(job))
        return NULL;
    ta_layer *zones = cli_read_as_it_is(job, source);
    if (ta_layer_band_count(zones) > 1)
        kit_wrong(job, "--zones: %s has %d bands; pick one as FILE:BAND", source, ta_layer_band_count(zones));
    return marker && kit_ok(job) ? with_marker(job, zones, marker) : zones;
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
    const ta_zonal_options wanted = read_columns(job, &table);
    if (file.path)
        kit_check_file(job, file, table.json ? ".json" : ".csv");
    const ta_grid_options grid_options = cli_wanted_grid(job);
    const bool starts_with_file = job->operand_count > 0 && ta_source_exists(job->operands[0]);
    if (starts_with_file && job->operand_count > 1 && !strchr(job->operands[1], '='))
        kit_wrong_usage(job, "there is one FILE: give zones as --zones FILE, and many scenes as A A='GLOB'");
    const bool has_formula = job->operand_count > 1 || cli_has_option(job, "scene") ||
                             cli_lists_scenes(job) ||
                             (job->operand_count == 1 && !starts_with_file && strchr(job->operands[0], '='));
    ta_layer *zones = read_zones(job);
    const ta_series *series =
        has_formula ? cli_read_series(job, NULL, &grid_options, ta_layer_grid(zones)) : NULL;
    ta_layer *values =
        has_formula ? read_scenes(job, &table, series) : read_plain_file(job, &table, formula_groups);
    if (!kit_ok(job))
        return;
    table.zone_storage = zones ? ta_layer_band(zones, 0)->type.storage : 0;
    const ta_grid *grid = ta_layers_grid((ta_layer *[]){values, zones}, zones ? 2 : 1, &grid_options);
    if (grid && ta_grid_has_transform(grid) &&
        fabs(grid->transform[1] / ta_layer_grid(values)->transform[1] - 1) > 1e-6)
        kit_notice(job, "the values are resampled, and counted on %s", ta_grid_describe(grid).text);
    table.table = ta_layer_zonal(ta_layer_regrid_with(values, grid, &grid_options),
                                 ta_layer_regrid(zones, grid, TA_RESAMPLE_NEAREST), &wanted);
    if (!kit_ok(job) || !grid)
        return;
    tell_of_areas(job, &table, grid);
    if (grid_options.resampling != TA_RESAMPLE_SUM)
        warn_of_sums(job, &table, series, values, grid);
    if (!kit_run(job))
        return;
    if (table.table->count == 0)
        kit_warn(job, "the table is empty: no cell has both a zone and a value. Check that the two overlap, "
                      "and the NoData of each");
    if (!file.path)
        cli_write_zonal_table(stdout, &table);
    else if (kit_write_file(job, file, cli_write_zonal_table, &table))
        kit_report(job, "wrote %s: %s rows", file.path, kit_count_text(job, table.table->count));
}

static const kit_group own_options = {"Table", options};
static const kit_group *const groups[] = {&own_options,        &cli_input_options,   &cli_scene_options,
                                          &cli_series_options, &cli_formula_options, &kit_file_options,
                                          &cli_grid_options,   &kit_run_options,     NULL};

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
    "FILE[:BAND] | EXPR NAME='GLOB'[:BAND]... --zones ZONES.tif",
    "Prints CSV with a row for each zone and band, skipping NoData. It covers the cells that both the values "
    "and the zones have. Areas are in square metres, on the ellipsoid for a longitude-latitude grid. Medians "
    "and percentiles are exact.\n"
    "In place of FILE it takes a formula and scenes as composite does, and then gives a row for each zone "
    "and date.",
    groups,
    examples,
    .takes_formula = true,
    .run = run};

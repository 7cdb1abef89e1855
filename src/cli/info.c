/* tilealg info */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <tilealg/raster.h>
#include <tilealg/remote.h>

#include "cli/describe.h"
#include "cli/histogram.h"
#include "cli/inputs.h"
#include "cmdkit/json.h"
#include "cmdkit/options.h"
#include "cmdkit/text.h"

enum { STATS, HISTOGRAM, BINS, JSON };
static const kit_option options[] = {
    [STATS] = {"stats", NULL,
               .help = "Read every cell, for each band's counts, range, mean and standard deviation."},
    [HISTOGRAM] = {"histogram", NULL,
                   .help = "The same, and then read them again for each band's histogram."},
    [BINS] = {"bins", "N",
              .help = "Its equal bins. Default: 20, or one for each of up to 256 whole numbers."},
    [JSON] = {"json", NULL, .help = "Print JSON."},
    {0},
};

static const char *const validities[] = {[TA_VALIDITY_ALL] = "all",
                                         [TA_VALIDITY_MARKER] = "nodata",
                                         [TA_VALIDITY_MASK] = "mask",
                                         [TA_VALIDITY_ALPHA] = "alpha",
                                         [TA_VALIDITY_NODATA_VALUES] = "nodata_values"};

typedef struct {
    const cli_input *input;
    const ta_grid *grid;
    ta_raster_info file;
    const ta_axis *const *axes;
    const ta_statistics *statistics; /* NULL unless asked for */
    const cli_histogram *histograms; /* likewise */
} report;

static ta_bounds bounds_of(const ta_grid *grid)
{
    const double *t = grid->transform;
    const double across[] = {grid->cols * t[1], grid->cols * t[4]},
                 down[] = {grid->rows * t[2], grid->rows * t[5]};
    return (ta_bounds){
        t[0] + fmin(across[0], 0) + fmin(down[0], 0), t[3] + fmin(across[1], 0) + fmin(down[1], 0),
        t[0] + fmax(across[0], 0) + fmax(down[0], 0), t[3] + fmax(across[1], 0) + fmax(down[1], 0)};
}

/* Text */

static const char *layout_text(kit_job *job, const ta_raster_info *file)
{
    const char *codec =
        file->predictor > 1 ? kit_format(job, ", %s with predictor %d", file->codec, file->predictor)
        : strcmp(file->codec, "unknown") != 0 ? kit_format(job, ", compression %s", file->codec)
                                              : "";
    const char *text = kit_format(job, "%s%s, %s of %d x %d", file->format, codec,
                                  file->tiled ? "tiles" : "strips", file->block_cols, file->block_rows);
    if (file->overview_count)
        text = kit_join(job, text, ", ", kit_plural(job, file->overview_count, "overview"));
    if (file->cog)
        text = kit_join(job, text, ", ", "cloud-optimised");
    return file->image_count > 1 ? kit_format(job, "%s, the first of %d images", text, file->image_count)
                                 : text;
}

static const char *item_key(kit_job *job, const ta_band_item *item)
{
    return kit_join(job, item->domain, ":", item->name);
}

/* The names of the columns for row -1. */
static const char *row_text(kit_job *job, const ta_attribute_table *table, int row)
{
    const char **cells = kit_alloc(job, (size_t)table->column_count, sizeof *cells);
    for (int i = 0; i < table->column_count; i++)
        cells[i] = row < 0 ? table->columns[i].name : table->columns[i].values[row];
    return kit_join_all(job, cells, table->column_count, " | ");
}

static void print_labels(kit_job *job, const ta_band_info *band)
{
    enum { MOST_LINES = 32 };
    for (int i = 0; i < band->item_count; i++)
        cli_print_field(job, i ? "" : "  Items",
                        kit_join(job, item_key(job, &band->items[i]), "=", band->items[i].value));
    for (int value = 0, lines = 0; value < band->category_count && lines <= MOST_LINES; value++) {
        if (!*band->categories[value])
            continue;
        cli_print_field(job, lines ? "" : "  Classes",
                        lines < MOST_LINES ? kit_format(job, "%d: %s", value, band->categories[value])
                                           : "... --json has all");
        lines++;
    }
    for (int row = -1; band->attributes && row < band->attributes->row_count && row <= MOST_LINES; row++)
        cli_print_field(job, row < 0 ? "  Table" : "",
                        row < MOST_LINES ? row_text(job, band->attributes, row) : "... --json has all");
}

static void print_statistics(kit_job *job, const ta_statistics *of)
{
    cli_print_field(job, "",
                    kit_format(job, "%s valid, %s NoData", kit_count_text(job, of->valid),
                               kit_count_text(job, of->nodata)));
    if (of->valid)
        cli_print_field(job, "",
                        kit_format(job, "min %.10g, max %.10g, mean %.7g, stddev %.7g", of->min, of->max,
                                   of->mean, of->stddev));
}

static const char *axis_text(kit_job *job, const ta_axis *axis)
{
    enum { MOST_SHOWN = 40, MOST_TIMES = 4 };
    const char *const *values = axis->values;
    const bool is_short = axis->count <= (strcmp(axis->name, "time") == 0 ? MOST_TIMES : MOST_SHOWN);
    const char *text = is_short
                           ? kit_join_all(job, values, axis->count, ", ")
                           : kit_format(job, "%s, %s ... %s", values[0], values[1], values[axis->count - 1]);
    return kit_format(job, "%s, %s: %s%s%s", axis->name, kit_plural(job, axis->count, "step"), text,
                      axis->problem ? "\nnot dated: " : "", axis->problem ? axis->problem : "");
}

static void print_text(kit_job *job, const report *about)
{
    const ta_grid *grid = about->grid;
    const ta_bounds bounds = bounds_of(grid);
    cli_print_field(job, "File", ta_url_shown(about->input->path).text);
    if (about->file.variable)
        cli_print_field(job, "Variable", about->file.variable);
    cli_print_field(job, "Layout", layout_text(job, &about->file));
    cli_print_field(job, "Grid", ta_grid_describe(grid).text);
    if (ta_grid_has_transform(grid))
        cli_print_field(job, "Bounds",
                        kit_format(job, "%.12g,%.12g,%.12g,%.12g", bounds.x_min, bounds.y_min, bounds.x_max,
                                   bounds.y_max));
    if (grid->control_point_count)
        cli_print_field(job, "Placed by", kit_plural(job, grid->control_point_count, "control point"));
    if (ta_layer_rpc(about->input->layer))
        cli_print_field(job, "Sensor", "modelled by RPCs");
    for (const ta_axis *const *axis = about->axes; *axis; axis++)
        cli_print_field(job, "Axis", axis_text(job, *axis));
    /* The steps of one variable are all alike, and may be thousands. */
    const int count = ta_layer_band_count(about->input->layer),
              shown = *about->axes && about->file.variable && !about->statistics ? 1 : count;
    for (int band = 0; band < shown; band++) {
        cli_print_band(job, about->input->first_band + band + 1, ta_layer_band(about->input->layer, band));
        if (about->statistics)
            print_statistics(job, &about->statistics[band]);
        if (about->histograms)
            cli_print_histogram(job, &about->histograms[band]);
        print_labels(job, ta_layer_band(about->input->layer, band));
    }
    if (shown < count)
        cli_print_field(job, "Bands", kit_format(job, "%d in all; --json has each", count));
    for (int i = 0; i < about->file.metadata_count; i++)
        cli_print_field(job, i ? "" : "Metadata",
                        kit_join(job, about->file.metadata[i].name, "=", about->file.metadata[i].value));
}

/* JSON */

static json_t *numbers_json(kit_job *job, const double *values, int count)
{
    json_t *array = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(array, kit_json_number(job, values[i]));
    return array;
}

static json_t *nodata_json(kit_job *job, const ta_band_info *band)
{
    if (!band->type.has_marker || band->file_storage)
        return json_null();
    const ta_name text = ta_cell_type_marker_text(band->type);
    const double value = strtod(text.text, NULL);
    /* Most readers of JSON would round such an integer. */
    return band->type.storage < TA_FLOAT32 && fabs(value) >= 0x1p53 ? json_string(text.text)
                                                                    : kit_json_number(job, value);
}

static json_t *statistics_json(kit_job *job, const ta_statistics *of)
{
    const char *const names[] = {"min", "max", "mean", "stddev"};
    const double values[] = {of->min, of->max, of->mean, of->stddev};
    json_t *object = json_pack("{sI sI so}", "valid", (json_int_t)of->valid, "nodata", (json_int_t)of->nodata,
                               "sum", kit_json_number(job, of->sum));
    for (int i = 0; i < KIT_COUNT_OF(names); i++)
        json_object_set_new(object, names[i], of->valid ? kit_json_number(job, values[i]) : json_null());
    return object;
}

static json_t *column_json(kit_job *job, const ta_attribute_column *column, int rows)
{
    json_t *values = json_array();
    for (int row = 0; row < rows; row++) {
        const char *text = column->values[row];
        json_array_append_new(values, column->type == TA_COLUMN_TEXT ? kit_json_text(job, text)
                                      : *text ? kit_json_number(job, strtod(text, NULL))
                                              : json_null());
    }
    return json_pack("{so so}", "name", kit_json_text(job, column->name), "values", values);
}

static json_t *with_labels(kit_job *job, json_t *object, const ta_band_info *band)
{
    const ta_attribute_table *table = band->attributes;
    json_t *items = json_object(), *categories = json_array(), *columns = json_array();
    for (int i = 0; i < band->item_count; i++)
        json_object_set_new(items, kit_utf8(job, item_key(job, &band->items[i])),
                            kit_json_text(job, band->items[i].value));
    for (int i = 0; i < band->category_count; i++)
        json_array_append_new(categories, kit_json_text(job, band->categories[i]));
    for (int i = 0; table && i < table->column_count; i++)
        json_array_append_new(columns, column_json(job, &table->columns[i], table->row_count));
    json_object_update_new(object,
                           json_pack("{ss so so so}", "color_role", ta_color_role_name(band->color_role),
                                     "items", items, "categories", categories, "attributes", columns));
    return object;
}

static json_t *band_json(kit_job *job, const report *about, int index)
{
    const ta_band_info *band = ta_layer_band(about->input->layer, index);
    json_t *object =
        json_pack("{si so ss so so so so si so*}", "band", about->input->first_band + index + 1, "name",
                  kit_json_text(job, band->name), "type", cli_storage_name(band), "nodata",
                  nodata_json(job, band), "scale", kit_json_number(job, band->scaling.scale), "offset",
                  kit_json_number(job, band->scaling.offset), "unit", kit_json_text(job, band->unit),
                  "palette_size", band->palette_size, "stats",
                  about->statistics ? statistics_json(job, &about->statistics[index]) : NULL);
    if (about->histograms)
        json_object_set_new(object, "histogram", cli_histogram_json(job, &about->histograms[index]));
    return with_labels(job, object, band);
}

static json_t *layout_json(const ta_raster_info *file)
{
    return json_pack("{ss ss si si si si sb sb sb sb si si}", "format", file->format, "codec", file->codec,
                     "predictor", file->predictor, "bits", file->bits, "block_cols", file->block_cols,
                     "block_rows", file->block_rows, "tiled", file->tiled, "planar", file->planar, "bigtiff",
                     strcmp(file->format, "BigTIFF") == 0, "cog", file->cog, "overviews",
                     file->overview_count, "images", file->image_count);
}

static json_t *axes_json(kit_job *job, const ta_axis *const *axes)
{
    json_t *object = json_object();
    for (; *axes; axes++) {
        json_t *values = json_array();
        for (int i = 0; i < (*axes)->count; i++)
            json_array_append_new(values, kit_json_text(job, (*axes)->values[i]));
        json_object_set_new(object, kit_utf8(job, (*axes)->name), values);
    }
    return object;
}

static void print_json(kit_job *job, const report *about)
{
    const ta_grid *grid = about->grid;
    const ta_bounds box = bounds_of(grid);
    const bool placed = ta_grid_has_transform(grid);
    json_t *bands = json_array(), *metadata = json_object();
    for (int band = 0; band < ta_layer_band_count(about->input->layer); band++)
        json_array_append_new(bands, band_json(job, about, band));
    for (int i = 0; i < about->file.metadata_count; i++)
        json_object_set_new(metadata, kit_utf8(job, about->file.metadata[i].name),
                            kit_json_text(job, about->file.metadata[i].value));
    kit_print_json(
        job, json_pack("{so si si so so? so? sb si sb ss so so so so}", "file",
                       kit_json_text(job, ta_url_shown(about->input->path).text), "cols", grid->cols, "rows",
                       grid->rows, "crs", kit_json_text(job, grid->crs ? ta_crs_name(grid->crs) : NULL),
                       "transform", placed ? numbers_json(job, grid->transform, 6) : NULL, "bounds",
                       placed ? numbers_json(job, (double[]){box.x_min, box.y_min, box.x_max, box.y_max}, 4)
                              : NULL,
                       "pixel_is_point", grid->pixel_is_point, "control_points", grid->control_point_count,
                       "rpc", ta_layer_rpc(about->input->layer) != NULL, "validity",
                       validities[about->file.validity], "layout", layout_json(&about->file), "axes",
                       axes_json(job, about->axes), "bands", bands, "metadata", metadata));
}

static void run(kit_job *job)
{
    const int bins = kit_integer(job, &options[BINS], 1, TA_MAX_HISTOGRAM_BINS, 0);
    const bool counts_bins = kit_given(job, &options[HISTOGRAM]);
    if (bins && !counts_bins)
        kit_wrong(job, "--bins goes with --histogram");
    const cli_inputs inputs = cli_plain_inputs(job, 0, 1);
    if (!kit_ok(job))
        return;
    ta_layer *layer = inputs.items->layer;
    report about = {inputs.items, ta_layer_grid(layer), .file = {.size = sizeof about.file},
                    .axes = ta_layer_axes(layer)};
    ta_error err;
    if (!about.axes || !kit_accept(job, ta_raster_get_info(inputs.items->file, &about.file, &err), &err))
        return;
    if (counts_bins || kit_given(job, &options[STATS])) {
        about.statistics = ta_layer_statistics(layer);
        if (!kit_run(job))
            return;
    }
    if (counts_bins && !(about.histograms = cli_find_histograms(job, layer, about.statistics, bins)))
        return;
    (kit_given(job, &options[JSON]) ? print_json : print_text)(job, &about);
}

static const kit_group own_options = {"Options", options};
static const kit_group *const groups[] = {&own_options, &cli_input_options, &kit_run_options, NULL};

static const kit_example examples[] = {
    {"What is in a file?", "tilealg info B04.tif --stats"},
    {"How are its values spread?", "tilealg info B04.tif --histogram --bins 10"},
    {"The stored values of one band, for a script", "tilealg info image.tif:2 --stats --raw --json"},
    {0},
};

const kit_command cli_info = {"info",
                              "Describe a raster.",
                              "FILE[:BAND] [--stats] [--histogram] [--json]",
                              "Prints a file's layout, grid, bands and metadata. Statistics are exact, skip "
                              "NoData, and have scale and offset applied.",
                              groups,
                              examples,
                              .run = run};

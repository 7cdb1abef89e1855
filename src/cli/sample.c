/* tilealg sample */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include <tilealg/remote.h>

#include "cli/formula.h"
#include "cli/grid.h"
#include "cli/interpolate_table.h"
#include "cli/operation.h"
#include "cli/scenes.h"
#include "cmdkit/csv_writer.h"
#include "cmdkit/options.h"
#include "cmdkit/text.h"
#include "frontend/frontend.h"

enum { AT };
static const kit_option options[] = {
    [AT] = {"at", "POINTS",
            .help = "A CSV table with columns such as x and y, or lon and lat; or a vector file."},
    {0},
};

typedef struct {
    kit_job *job;
    const kit_pieces *table; /* NULL for a vector file */
    const ta_features *points;
    ta_layer *layer;
    const char **headings;
    int heading_count;
    const char **scenes; /* as cells; NULL for no such column */
    const char *const *times;
    int first_band;

    kit_csv csv;
    kit_piece piece; /* of the table, which is read again as its rows are written */
    size_t next_piece, rows_before;
    int own_count;
    uint64_t rows, outside, unplaced;
} sampling;

/* The points */

static bool is_table(const char *source)
{
    static const char *const endings[] = {".csv", ".tsv", ".txt", ".dat", ".xyz"};
    const char *name = strrchr(source, '/') ? strrchr(source, '/') : source, *ending = strrchr(name, '.');
    for (int i = 0; ending && i < KIT_COUNT_OF(endings); i++)
        if (strcasecmp(ending, endings[i]) == 0)
            return true;
    return !ending && !ta_is_url(source);
}

static void read_points(kit_job *job, sampling *s, const char *source)
{
    if (is_table(source)) {
        s->points = cli_read_places(job, source, &s->table);
        return;
    }
    for (const kit_option *option = cli_place_options.options; option->name; option++)
        if (kit_given(job, option))
            kit_wrong(job, "--%s goes with a CSV table; for a vector file's CRS there is --input-crs at=CRS",
                      option->name);
    s->points = cli_read_features(job, source, "at", TA_GEOMETRY_POINTS, NULL);
}

/* The columns */

static bool has_heading(const sampling *s, const char *name)
{
    for (int i = 0; i < s->heading_count; i++)
        if (strcasecmp(s->headings[i], name) == 0)
            return true;
    return false;
}

static void add_heading(sampling *s, const char *name)
{
    s->headings = kit_with_room(s->job, s->headings, s->heading_count, sizeof name);
    s->headings[s->heading_count++] = name;
}

/* The points' own columns keep their names. */
static void add_new_heading(sampling *s, const char *name)
{
    const char *unique = name;
    for (int number = 2; has_heading(s, unique); number++)
        unique = kit_format(s->job, "%s_%d", name, number);
    if (unique != name)
        kit_notice(s->job, "there is a column %s already, so the new one is %s", name, unique);
    add_heading(s, unique);
}

static void add_own_headings(sampling *s)
{
    const ta_features_info *info = ta_features_get_info(s->points);
    s->own_count = s->table ? s->table->head->header.count : info->field_count;
    for (int i = 0; i < s->own_count; i++)
        add_heading(s, s->table ? s->table->head->header.cells[i] : info->fields[i]->name);
    for (int axis = 0; !s->table && axis < 2; axis++)
        add_new_heading(s, axis ? "y" : "x");
}

static void add_band_headings(sampling *s)
{
    const int count = ta_layer_band_count(s->layer);
    for (int band = 0; band < count; band++) {
        const char *name = ta_layer_band(s->layer, band)->name;
        add_new_heading(s, name && *name ? name
                           : count == 1  ? "value"
                                         : kit_format(s->job, "band_%d", s->first_band + band + 1));
    }
}

/* The values */

static void read_file(kit_job *job, sampling *s, const ta_grid_options *grid)
{
    static const kit_group *const groups[] = {&cli_scene_options, &cli_series_options, &cli_formula_options,
                                              NULL};
    for (int i = 0; groups[i]; i++)
        for (const kit_option *option = groups[i]->options; option->name; option++)
            if (kit_given(job, option))
                kit_wrong(job, "--%s goes with a formula: in place of FILE, write A A=FILE", option->name);
    cli_inputs inputs = cli_plain_inputs(job, 0, 1);
    if (!kit_ok(job))
        return;
    ta_layer *layer = inputs.items->layer;
    ta_layer_report_scaling(layer, inputs.items->source);
    s->first_band = inputs.items->first_band;
    s->layer = cli_clipped(ta_layer_regrid_with(layer, ta_layers_grid(&layer, 1, grid), grid), grid);
}

static void read_scenes(kit_job *job, sampling *s, const ta_grid_options *grid)
{
    const ta_series *series =
        cli_read_series(job, NULL, grid, ta_features_bounding_grid(job->flow, s->points));
    s->layer = ta_series_table_layer(series);
    const ta_scene_labels *scenes = ta_series_labels(series);
    if (!kit_ok(job) || !scenes->heading)
        return;
    add_new_heading(s, scenes->heading);
    s->scenes = kit_alloc(job, (size_t)scenes->count, sizeof(const char *));
    for (int i = 0; i < scenes->count; i++)
        s->scenes[i] = kit_csv_cell(job, scenes->labels[i]);
    if ((s->times = scenes->times))
        add_new_heading(s, "time");
}

/* Writing */

static void put_field(sampling *s, const ta_field *field, size_t feature)
{
    char digits[24];
    if (field->missing[feature]) {
        kit_csv_plain(&s->csv, "");
    } else if (field->integers) {
        snprintf(digits, sizeof digits, "%" PRId64, field->integers[feature]);
        kit_csv_plain(&s->csv, digits);
    } else if (field->reals) {
        kit_csv_number(&s->csv, field->reals[feature]);
    } else {
        kit_csv_copy(&s->csv, field->texts[feature]);
    }
}

static void put_headings(sampling *s)
{
    for (int i = 0; i < s->heading_count; i++)
        kit_csv_copy(&s->csv, s->headings[i]);
    kit_csv_end_row(&s->csv);
}

static ta_status open_piece_with(sampling *s, size_t row, ta_error *err)
{
    while (!s->piece.table || row - s->rows_before >= (size_t)s->piece.table->row_count) {
        s->rows_before += s->piece.table ? (size_t)s->piece.table->row_count : 0;
        kit_close_piece(&s->piece, NULL);
        if (s->next_piece == s->table->count)
            return ta_fail(err, TA_ERR_IO, "%s has changed while it was read", s->table->head->path);
        if (!kit_open_piece(s->table, s->next_piece++, &s->piece))
            return kit_close_piece(&s->piece, err);
    }
    s->csv.job = &s->piece.job;
    return TA_OK;
}

static ta_status put_rows(const ta_sample *sample, void *user, ta_error *err)
{
    sampling *s = user;
    const int bands = ta_layer_band_count(s->layer);
    const ta_status status = s->table ? open_piece_with(s, sample->feature, err) : TA_OK;
    if (status != TA_OK)
        return status;
    if (s->rows == 0)
        put_headings(s);
    s->unplaced += isnan(sample->x) != 0;
    s->outside += !isnan(sample->x) && !sample->inside;
    for (int scene = 0; scene < ta_layer_scene_count(s->layer); scene++, s->rows++) {
        for (int i = 0; i < s->own_count; i++)
            if (s->table)
                kit_csv_copy(&s->csv, kit_cell(s->piece.table, (int)(sample->feature - s->rows_before), i));
            else
                put_field(s, ta_features_get_info(s->points)->fields[i], sample->feature);
        for (int axis = 0; !s->table && axis < 2; axis++)
            kit_csv_number(&s->csv, axis ? sample->y : sample->x);
        if (s->scenes)
            kit_csv_plain(&s->csv, s->scenes[scene]);
        if (s->times)
            kit_csv_plain(&s->csv, s->times[scene]);
        for (int band = 0; band < bands; band++)
            kit_csv_number(&s->csv, sample->values[(size_t)scene * (size_t)bands + (size_t)band]);
        kit_csv_end_row(&s->csv);
    }
    return ferror(s->csv.stream) ? ta_fail(err, TA_ERR_IO, "cannot write the table: %s", strerror(errno))
                                 : TA_OK;
}

/* Rows are written as the flow runs, so that they need not all be held. */
static bool run_into(FILE *stream, const void *user)
{
    sampling *s = (sampling *)user;
    s->csv = (kit_csv){s->job, .stream = stream};
    if (ta_features_get_info(s->points)->count == 0)
        put_headings(s);
    const bool ran = kit_run(s->job);
    kit_close_piece(&s->piece, NULL);
    return ran;
}

static void run(kit_job *job)
{
    if (!cli_read_formula_file(job))
        return;
    const kit_file file = kit_output_file(job);
    const char *source = kit_value(job, &options[AT]);
    if (!source)
        kit_wrong_usage(job, "the points are missing: add --at POINTS.csv");
    if (file.path)
        kit_check_file(job, file, ".csv");
    const ta_grid_options grid = cli_wanted_grid(job);
    if (grid.resampling > TA_RESAMPLE_BILINEAR)
        kit_wrong(job,
                  "points are sampled by --resample nearest or bilinear; for areas there is `tilealg zonal`");
    sampling s = {.job = job};
    if (source && kit_ok(job))
        read_points(job, &s, source);
    if (!kit_ok(job))
        return;
    add_own_headings(&s);
    const bool is_file = job->operand_count == 1 && !cli_has_option(job, "scene") && !cli_lists_scenes(job) &&
                         (ta_source_exists(job->operands[0]) || !strchr(job->operands[0], '='));
    (is_file ? read_file : read_scenes)(job, &s, &grid);
    add_band_headings(&s);
    ta_layer_sample_features(s.layer, s.points, grid.resampling, put_rows, &s);
    if (!kit_ok(job))
        return;
    if (!file.path || ta_flow_is_worker(job->flow))
        run_into(stdout, &s);
    else if (kit_write_file(job, file, run_into, &s))
        kit_report(job, "wrote %s: %s row%s", file.path, kit_count_text(job, s.rows), s.rows == 1 ? "" : "s");
    if (s.outside && kit_ok(job))
        kit_notice(job, "no values for %s outside the raster", kit_plural(job, (int)s.outside, "point"));
    if (s.unplaced && kit_ok(job))
        kit_notice(job, "no values for %s with no coordinates", kit_plural(job, (int)s.unplaced, "point"));
}

static const kit_group own_options = {"Points", options};
static const kit_group *const groups[] = {
    &own_options,         &cli_place_options, &cli_input_options, &cli_scene_options, &cli_series_options,
    &cli_formula_options, &kit_file_options,  &cli_grid_options,  &kit_run_options,   NULL};

static const kit_example examples[] = {
    {"The height of each plot, between cells", "tilealg sample dem.tif --at samples.csv --resample bilinear"},
    {"A time series for each",
     "tilealg sample ndvi red='dates/*_red.tif' nir='dates/*_nir.tif' --at samples.csv "
     "-o series.csv"},
    {0},
};

const kit_command cli_sample = {
    "sample",
    "Read a raster, or many scenes, at points.",
    "FILE[:BAND] | EXPR NAME='GLOB'[:BAND]... --at POINTS",
    "Prints CSV with a row for each point, in their order: its own columns, and then one for each band. The "
    "value is that of the cell under the point or, with --resample bilinear, from the four round it. It is "
    "empty on NoData and outside the raster. Only the blocks under the points are read.\n"
    "In place of FILE it takes a formula and scenes as composite does, and then gives a row for each point "
    "and "
    "date.",
    groups,
    examples,
    .takes_formula = true,
    .run = run};

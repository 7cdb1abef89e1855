#include "cli/interpolate_table.h"

#include <string.h>

#include <tilealg/geotiff.h>

#include "cli/grid.h"
#include "cli/inputs.h"
#include "cmdkit/csv_writer.h"
#include "cmdkit/options.h"
#include "cmdkit/text.h"

enum { X, Y, SAMPLES_CRS };
static const kit_option options[] = {
    [X] = {"x", "COLUMN", "The eastings or longitudes; by default x, easting, lon, longitude or the like.",
           .recorded = true},
    [Y] = {"y", "COLUMN", "The northings or latitudes.", .recorded = true},
    [SAMPLES_CRS] = {"samples-crs", "CRS",
                     "The CRS of those columns; by default the first raster's, or EPSG:4326 for lon and lat.",
                     .recorded = true, .elsewhere = "s_srs"},
    {0},
};
const kit_group cli_place_options = {NULL, options};

/* In pairs, the likelier first. */
#define MAP_AXES                                                                                           \
    "x", "y", "easting", "northing", "east", "north", "xcoord", "ycoord", "x_coord", "y_coord", "coord_x", \
        "coord_y", "point_x", "point_y", "utm_x", "utm_y", "utmx", "utmy", "utm_e", "utm_n"
#define DEGREE_AXES \
    "lon", "lat", "long", "lat", "lng", "lat", "longitude", "latitude", "decimallongitude", "decimallatitude"
static const char *const axes[] = {MAP_AXES, DEGREE_AXES, NULL}, *const degree_axes[] = {DEGREE_AXES, NULL};

static const char *heading_of(const kit_table *table, int column)
{
    return table->header.cells[column];
}

static int need_column(kit_job *job, const kit_table *table, const char *name, const char *advice)
{
    const int column = kit_find_column(job, table, name);
    if (column >= 0)
        return column;
    kit_guess guess = {.typed = name};
    for (int i = 0; i < table->header.count; i++)
        kit_offer(&guess, heading_of(table, i), heading_of(table, i));
    kit_fail(job, "%s has no column \"%s\"%s%s\nIts header, in row %d: %s", table->path, name, advice,
             kit_suggestion(job, &guess), table->header.number,
             kit_join_all(job, table->header.cells, table->header.count, ", "));
    return -1;
}

static double *read_column(kit_job *job, const kit_table *table, int column)
{
    double *numbers = kit_alloc(job, (size_t)table->row_count, sizeof *numbers);
    for (int row = 0; row < table->row_count && kit_ok(job); row++) {
        numbers[row] = kit_cell_number(job, table, row, column);
        if (numbers[row] == -9999)
            kit_refuse_cell(job, table, row, column,
                            "is a mark for NoData: leave the cell empty, or write NA");
    }
    return numbers;
}

/* The place */

static bool find_axes(kit_job *job, const kit_table *table, bool must_be_given_ones, int columns[2])
{
    const char *given[] = {kit_value(job, &options[X]), kit_value(job, &options[Y])};
    if (!given[0] != !given[1])
        return kit_wrong(job, "--x and --y go together");
    for (int axis = 0; axis < 2; axis++)
        columns[axis] = !given[axis]         ? -1
                        : must_be_given_ones ? need_column(job, table, given[axis], "")
                                             : kit_find_column(job, table, given[axis]);
    for (const char *const *pair = axes; *pair && (columns[0] < 0 || columns[1] < 0); pair += 2)
        for (int axis = 0; axis < 2; axis++)
            columns[axis] = kit_find_column(job, table, pair[axis]);
    if (columns[0] < 0 || columns[1] < 0)
        return kit_fail(job,
                        "%s has no columns such as x and y, or lon and lat: name them with --x and --y\n"
                        "Its header, in row %d: %s",
                        table->path, table->header.number,
                        kit_join_all(job, table->header.cells, table->header.count, ", "));
    return columns[0] != columns[1] ? kit_ok(job) : kit_wrong(job, "--x and --y name the same column");
}

/* Empty, with each minimum above its maximum, if no point has a place. */
static ta_bounds bounds_of(const double *x, const double *y, int count)
{
    ta_bounds box = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    for (int i = 0; i < count; i++)
        if (isfinite(x[i] + y[i]))
            box = (ta_bounds){fmin(box.x_min, x[i]), fmin(box.y_min, y[i]), fmax(box.x_max, x[i]),
                              fmax(box.y_max, y[i])};
    return box;
}

double cli_gap_between(ta_bounds a, ta_bounds b)
{
    const double across = fmax(a.x_min - b.x_max, b.x_min - a.x_max),
                 down = fmax(a.y_min - b.y_max, b.y_min - a.y_max);
    const ta_bounds both = {fmin(a.x_min, b.x_min), fmin(a.y_min, b.y_min), fmax(a.x_max, b.x_max),
                            fmax(a.y_max, b.y_max)};
    const bool may_wrap = both.x_min >= -361 && both.x_max <= 361 && both.y_min >= -91 && both.y_max <= 91;
    return fmax(may_wrap ? fmin(across, 360 - (both.x_max - both.x_min)) : across, down);
}

static bool may_be_degrees(const ta_points *points)
{
    const ta_bounds box = bounds_of(points->x, points->y, points->count);
    return box.x_min >= -180 && box.x_max <= 360 && box.y_min >= -180 && box.y_max <= 180;
}

static bool says_degrees(const char *x_heading, const ta_points *points)
{
    for (const char *const *name = degree_axes; *name; name++)
        if (kit_same_heading(x_heading, *name))
            return may_be_degrees(points);
    return false;
}

static const ta_crs *choose_crs(kit_job *job, const cli_covariates *covariates, const cli_survey *survey,
                                const cli_survey *samples)
{
    /* A second table's longitudes and latitudes are not in the CRS of the samples' eastings and northings. */
    const bool differs =
        samples && survey->in_degrees &&
        !may_be_degrees(&(ta_points){.count = samples->table->row_count, .x = samples->x, .y = samples->y});
    const char *text = differs ? NULL : kit_value(job, &options[SAMPLES_CRS]);
    if (differs && !samples->points.crs)
        kit_fail(job, "%s has longitudes and latitudes, and the CRS of %s is not known: add --samples-crs",
                 survey->table->path, samples->table->path);
    const bool grid_has_no_crs = covariates->grid && !covariates->grid->crs;
    if (text && grid_has_no_crs)
        kit_warn(job, "the rasters have no CRS, so they are taken to be in that of --samples-crs: if they "
                      "are not, give the samples in the rasters' coordinates");
    if (!text && !grid_has_no_crs && survey->in_degrees && kit_ok(job)) {
        text = "EPSG:4326";
        kit_notice(job, "%s: the coordinates are taken to be in %s%s", survey->table->path, text,
                   differs ? "" : "; for another CRS add --samples-crs");
    }
    return text ? cli_parse_crs(job, text) : covariates->usual_crs;
}

static bool meet_grid(kit_job *job, const ta_points *given, const ta_grid *grid)
{
    const ta_points *points = ta_points_transform(job->flow, given, grid->crs);
    if (!points)
        return false;
    const double *t = grid->transform, across = grid->cols, down = grid->rows;
    const double x[] = {t[0], t[0] + across * t[1], t[0] + down * t[2], t[0] + across * t[1] + down * t[2]};
    const double y[] = {t[3], t[3] + across * t[4], t[3] + down * t[5], t[3] + across * t[4] + down * t[5]};
    const ta_bounds a = bounds_of(points->x, points->y, points->count), b = bounds_of(x, y, 4);
    return cli_gap_between(a, b) <= 0;
}

static bool refuse_outside(kit_job *job, const kit_table *table, const int columns[2],
                           const ta_points *points, const ta_grid *grid)
{
    ta_points swapped = *points;
    swapped.x = points->y;
    swapped.y = points->x;
    const char *x = heading_of(table, columns[0]), *y = heading_of(table, columns[1]);
    const char *advice =
        meet_grid(job, &swapped, grid) && !meet_grid(job, points, grid)
            ? kit_format(job, "They fit with the axes swapped: add --x %s --y %s", kit_quoted(job, y),
                         kit_quoted(job, x))
            : kit_format(job, "Are the axes swapped (--x, --y), or in another CRS (--samples-crs %s)?",
                         may_be_degrees(points) ? "EPSG:4326" : "CRS");
    const ta_bounds box = bounds_of(points->x, points->y, points->count);
    return kit_fail(job,
                    "all points of %s are outside the raster: %s goes from %.10g to %.10g and %s from %.10g "
                    "to %.10g, and the raster has %s\n%s",
                    table->path, x, box.x_min, box.x_max, y, box.y_min, box.y_max,
                    ta_grid_describe(grid).text, advice);
}

ta_bounds cli_survey_bounds(const cli_survey *survey)
{
    return bounds_of(survey->points.x, survey->points.y, survey->points.count);
}

/* Rows that are left out */

typedef struct {
    const char *reason;
    const char *names;
    int count;
} omission;

static void omit(kit_job *job, const cli_survey *survey, omission *rows, bool *omitted, int row)
{
    enum { MOST_NAMED = 30 };
    if (omitted[row])
        return;
    omitted[row] = true;
    if (rows->count++ >= MOST_NAMED)
        return;
    const char *id = kit_cell(survey->table, row, survey->id_column);
    rows->names = kit_join(job, rows->names, ", ",
                           kit_format(job, *id ? "%d (%.40s)" : "%d%s", survey->table->rows[row].number, id));
    if (rows->count == MOST_NAMED)
        rows->names = kit_format(job, "%s ...", rows->names);
}

/* Names the rows where `numbers` has NaN, unless they were named before. */
static void tell_of_gaps(kit_job *job, const cli_survey *survey, bool *omitted, const double *numbers,
                         const bool *inside, const char *name)
{
    omission gaps[] = {{.reason = inside ? "on NoData in" : "with no"}, {.reason = "outside"}};
    for (int row = 0; row < survey->table->row_count; row++)
        if (!isfinite(numbers[row]))
            omit(job, survey, &gaps[inside && !inside[row]], omitted, row);
    for (const omission *rows = gaps; rows < gaps + 2; rows++)
        if (rows->count)
            kit_notice(job, "%s: %s %s %s %s: row%s %s", survey->table->path,
                       survey->values ? "dropped" : "no estimate for",
                       kit_plural(job, rows->count, survey->values ? "sample" : "point"), rows->reason, name,
                       rows->count > 1 ? "s" : "", rows->names);
}

static void tell_if_constant(kit_job *job, const double *numbers, const bool *omitted, int count,
                             const char *name)
{
    double low = INFINITY, high = -INFINITY;
    for (int row = 0; row < count; row++) {
        low = omitted[row] ? low : fmin(low, numbers[row]);
        high = omitted[row] ? high : fmax(high, numbers[row]);
    }
    if (low == high)
        kit_notice(job, "%s is %s at every sample, so it tells nothing", name, kit_number_text(job, low));
}

/* Reading */

static const kit_table *read_table(kit_job *job, const char *path, const char *value)
{
    const char **expected = kit_alloc(job, KIT_COUNT_OF(axes) + 3, sizeof(const char *));
    const char *given[] = {value, kit_value(job, &options[X]), kit_value(job, &options[Y])};
    int count = 0;
    for (int i = 0; i < 3; i++)
        if (given[i])
            expected[count++] = given[i];
    memcpy(expected + count, axes, sizeof axes);
    return kit_ok(job) ? kit_read_table(job, path, expected) : NULL;
}

/* A spreadsheet's row of means lies among the samples, so nothing else would give it away. */
static bool refuse_summaries(kit_job *job, const kit_table *table)
{
    static const char *const words[] = {"total", "totals", "grand total", "sum", "mean", "average", "median"};
    for (int row = 0; row < table->row_count; row++)
        for (int i = 0; i < KIT_COUNT_OF(words); i++)
            if (kit_same_heading(kit_cell(table, row, 0), words[i]))
                return kit_refuse_cell(job, table, row, 0,
                                       "looks like a summary of the samples: delete the row, or rename it");
    return true;
}

static int find_id(kit_job *job, const kit_table *table)
{
    static const char *const names[] = {"id", "sample_id", "sample", "site_id", "site", "point", "name"};
    int column = -1;
    for (int i = 0; i < KIT_COUNT_OF(names) && column < 0; i++)
        column = kit_find_column(job, table, names[i]);
    return column;
}

bool cli_read_survey(kit_job *job, const char *path, const char *value, const cli_covariates *covariates,
                     const cli_survey *samples, cli_survey *survey)
{
    const kit_table *table = read_table(job, path, value);
    int columns[2] = {-1, -1};
    const int value_column = table && value ? need_column(job, table, value, "") : -1;
    if (!table || !kit_ok(job) || !find_axes(job, table, value != NULL, columns))
        return false;
    const int count = table->row_count;
    if (value && !refuse_summaries(job, table))
        return false;
    *survey = (cli_survey){table, find_id(job, table), read_column(job, table, columns[0]),
                           .y = read_column(job, table, columns[1])};
    survey->values = value ? read_column(job, table, value_column) : NULL;
    const double **numbers = kit_alloc(job, (size_t)covariates->count, sizeof(double *));
    ta_points points = {sizeof points, count, survey->x, survey->y, .crs = NULL};
    if (!kit_ok(job))
        return false;
    if (isinf(bounds_of(points.x, points.y, count).x_min))
        return kit_fail(job, "no row of %s has both %s and %s", path, heading_of(table, columns[0]),
                        heading_of(table, columns[1]));
    survey->in_degrees = says_degrees(heading_of(table, columns[0]), &points);
    points.crs = choose_crs(job, covariates, survey, samples);
    if (covariates->grid && !meet_grid(job, &points, covariates->grid))
        return refuse_outside(job, table, columns, &points, covariates->grid);

    bool **inside = kit_alloc(job, (size_t)covariates->count, sizeof(bool *));
    for (int j = 0; j < covariates->count && kit_ok(job); j++) {
        const char *name = covariates->names[j];
        ta_layer *layer = covariates->layers[j];
        const int column = layer ? kit_find_column(job, table, name)
                                 : need_column(job, table, name, ", and no raster is given as NAME=FILE");
        if (column >= 0 && column == value_column)
            return kit_wrong(job, "the column %s is the value, so it cannot be a covariate too", name);
        if (column >= 0 && layer)
            kit_notice(job, "%s: %s comes from its column, not from the raster", path, name);
        inside[j] = column < 0 ? kit_alloc(job, (size_t)count, sizeof(bool)) : NULL;
        numbers[j] =
            column < 0 ? ta_layer_sample(layer, &points, inside[j]) : read_column(job, table, column);
        cli_clear_progress(job);
        if (inside[j] && numbers[j] && !memchr(inside[j], true, (size_t)count))
            return refuse_outside(job, table, columns, &points, ta_layer_grid(layer));
    }
    points.covariate_count = covariates->count;
    points.covariates = numbers;
    const ta_points *on_map =
        kit_ok(job) ? ta_points_transform(job->flow, &points, covariates->map_crs) : NULL;
    if (!on_map)
        return false;
    survey->points = *on_map;

    bool *omitted = kit_alloc(job, (size_t)count, sizeof *omitted);
    if (value)
        tell_of_gaps(job, survey, omitted, survey->values, NULL, heading_of(table, value_column));
    tell_of_gaps(job, survey, omitted, survey->x, NULL, heading_of(table, columns[0]));
    tell_of_gaps(job, survey, omitted, survey->y, NULL, heading_of(table, columns[1]));
    tell_of_gaps(job, survey, omitted, on_map->x, NULL, "place in the map's CRS");
    for (int j = 0; j < covariates->count; j++)
        tell_of_gaps(job, survey, omitted, numbers[j], inside[j], covariates->names[j]);
    for (int j = 0; value && j < covariates->count; j++)
        tell_if_constant(job, numbers[j], omitted, count, covariates->names[j]);
    return true;
}

const ta_features *cli_read_places(kit_job *job, const char *path, const kit_table **out)
{
    const kit_table *table = *out = read_table(job, path, NULL);
    int columns[2] = {-1, -1};
    if (!table || !find_axes(job, table, true, columns))
        return NULL;
    const size_t count = (size_t)table->row_count;
    const ta_points points = {sizeof points, table->row_count, read_column(job, table, columns[0]),
                              .y = read_column(job, table, columns[1])};
    if (kit_ok(job) && isinf(bounds_of(points.x, points.y, points.count).x_min))
        kit_fail(job, "no row of %s has both %s and %s", path, heading_of(table, columns[0]),
                 heading_of(table, columns[1]));
    double *xy = kit_alloc(job, count, 2 * sizeof *xy);
    for (size_t i = 0; i < count; i++) {
        xy[2 * i] = points.x[i];
        xy[2 * i + 1] = points.y[i];
    }
    const cli_survey survey = {table, .in_degrees = says_degrees(heading_of(table, columns[0]), &points)};
    const ta_crs *crs = cli_crs_of_features(job, path, "at");
    crs = crs ? crs : choose_crs(job, &(cli_covariates){0}, &survey, NULL);
    return !kit_ok(job)
               ? NULL
               : ta_features_new(job->flow, TA_OPTIONS(ta_feature_arrays, .count = count, .xy = xy,
                                                       .vertex_count = count, .crs = crs, .name = path));
}

/* Writing */

typedef struct {
    kit_job *job;
    const cli_survey *survey;
    const char *const *headings;
    const double *const *columns;
    int count;
} results;

static bool put_results(FILE *stream, const void *user)
{
    const results *all = user;
    const cli_survey *survey = all->survey;
    kit_csv csv = {all->job, .stream = stream};
    kit_csv_plain(&csv, survey->id_column < 0 ? "row,x,y" : "row,id,x,y");
    for (int i = 0; i < all->count; i++)
        kit_csv_plain(&csv, all->headings[i]);
    kit_csv_end_row(&csv);
    for (int row = 0; row < survey->table->row_count; row++) {
        kit_csv_number(&csv, survey->table->rows[row].number);
        if (survey->id_column >= 0)
            kit_csv_text(&csv, kit_cell(survey->table, row, survey->id_column));
        kit_csv_number(&csv, survey->x[row]);
        kit_csv_number(&csv, survey->y[row]);
        for (int i = 0; i < all->count; i++)
            kit_csv_number(&csv, all->columns[i][row]);
        kit_csv_end_row(&csv);
    }
    return !ferror(stream);
}

bool cli_write_survey(kit_job *job, kit_file file, const cli_survey *survey, const char *const *headings,
                      const double *const *columns, int count)
{
    const results all = {job, survey, headings, columns, count};
    if (!kit_ok(job))
        return false;
    if (!file.path)
        return put_results(stdout, &all);
    if (kit_write_file(job, file, put_results, &all))
        kit_summarise(job, file.path, kit_plural(job, survey->table->row_count, "row"), NULL);
    return kit_ok(job);
}

#include "cli/interpolate_table.h"

#include <stdlib.h>
#include <string.h>

#include "cli/grid.h"
#include "cli/inputs.h"
#include "cmdkit/options.h"
#include "cmdkit/text.h"
#include "frontend/frontend.h"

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

/* The place */

static bool find_axes(kit_job *job, const kit_table *table, bool must_be_given_ones, int axes[2])
{
    const char *given[] = {kit_value(job, &options[X]), kit_value(job, &options[Y])};
    if (!given[0] != !given[1])
        return kit_wrong(job, "--x and --y go together");
    for (int axis = 0; axis < 2; axis++)
        axes[axis] = !given[axis]         ? -1
                     : must_be_given_ones ? need_column(job, table, given[axis], "")
                                          : kit_find_column(job, table, given[axis]);
    for (const char *const *pair = ta_coordinate_headings(); *pair && (axes[0] < 0 || axes[1] < 0); pair += 2)
        for (int axis = 0; axis < 2; axis++)
            axes[axis] = kit_find_column(job, table, pair[axis]);
    if (axes[0] < 0 || axes[1] < 0)
        return kit_fail(job,
                        "%s has no columns such as x and y, or lon and lat: name them with --x and --y\n"
                        "Its header, in row %d: %s",
                        table->path, table->header.number,
                        kit_join_all(job, table->header.cells, table->header.count, ", "));
    return axes[0] != axes[1] ? kit_ok(job) : kit_wrong(job, "--x and --y name the same column");
}

ta_points cli_read_axes(kit_job *job, const kit_table *table, const int axes[2])
{
    const double *x = cli_read_column(job, table, axes[0], NULL);
    return (ta_points){sizeof(ta_points), table->row_count, x,
                       .y = cli_read_column(job, table, axes[1], NULL)};
}

ta_bounds cli_bounds_round(ta_bounds a, ta_bounds b)
{
    return (ta_bounds){fmin(a.x_min, b.x_min), fmin(a.y_min, b.y_min), fmax(a.x_max, b.x_max),
                       fmax(a.y_max, b.y_max)};
}

ta_bounds cli_bounds_of(const ta_points *points)
{
    const double *x = points->x, *y = points->y;
    ta_bounds box = CLI_NO_BOUNDS;
    for (int i = 0; i < points->count; i++)
        if (isfinite(x[i] + y[i]))
            box = cli_bounds_round(box, (ta_bounds){x[i], y[i], x[i], y[i]});
    return box;
}

double cli_gap_between(ta_bounds a, ta_bounds b)
{
    const double across = fmax(a.x_min - b.x_max, b.x_min - a.x_max),
                 down = fmax(a.y_min - b.y_max, b.y_min - a.y_max);
    const ta_bounds both = cli_bounds_round(a, b);
    const bool may_wrap = both.x_min >= -361 && both.x_max <= 361 && both.y_min >= -91 && both.y_max <= 91;
    return fmax(may_wrap ? fmin(across, 360 - (both.x_max - both.x_min)) : across, down);
}

static const ta_crs *choose_crs(kit_job *job, const cli_covariates *covariates, const kit_table *table,
                                const int axes[2], const ta_points *points, const cli_survey *samples)
{
    const bool in_degrees = ta_points_in_degrees(points, heading_of(table, axes[0]));
    /* A second table's longitudes and latitudes are not in the CRS of the samples' eastings and northings. */
    const bool differs = samples && in_degrees && !ta_points_in_degrees(&samples->given, NULL);
    const char *text = differs ? NULL : kit_value(job, &options[SAMPLES_CRS]);
    if (differs && !samples->points.crs)
        kit_fail(job, "%s has longitudes and latitudes, and the CRS of %s is not known: add --samples-crs",
                 table->path, samples->table->path);
    const bool grid_has_no_crs = covariates->grid && !covariates->grid->crs;
    if (text && grid_has_no_crs)
        kit_warn(job, "the rasters have no CRS, so they are taken to be in that of --samples-crs: if they "
                      "are not, give the samples in the rasters' coordinates");
    if (!text && !grid_has_no_crs && in_degrees && kit_ok(job)) {
        text = "EPSG:4326";
        kit_notice(job, "%s: the coordinates are taken to be in %s%s", table->path, text,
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
    const ta_bounds a = cli_bounds_of(points), b = cli_bounds_of(&(ta_points){.count = 4, .x = x, .y = y});
    return cli_gap_between(a, b) <= 0;
}

bool cli_refuse_outside(kit_job *job, const kit_table *table, const int axes[2], const ta_points *points,
                        const ta_grid *grid)
{
    ta_points swapped = *points;
    swapped.x = points->y;
    swapped.y = points->x;
    const char *x = heading_of(table, axes[0]), *y = heading_of(table, axes[1]);
    const char *advice =
        meet_grid(job, &swapped, grid) && !meet_grid(job, points, grid)
            ? kit_format(job, "They fit with the axes swapped: add --x %s --y %s", kit_quoted(job, y),
                         kit_quoted(job, x))
            : kit_format(job, "Are the axes swapped (--x, --y), or in another CRS (--samples-crs %s)?",
                         ta_points_in_degrees(points, NULL) ? "EPSG:4326" : "CRS");
    const ta_bounds box = cli_bounds_of(points);
    return kit_fail(job,
                    "all points of %s are outside the raster: %s goes from %.10g to %.10g and %s from %.10g "
                    "to %.10g, and the raster has %s\n%s",
                    table->path, x, box.x_min, box.x_max, y, box.y_min, box.y_max,
                    ta_grid_describe(grid).text, advice);
}

bool cli_check_places(kit_job *job, const kit_table *table, const int axes[2], const ta_points *points,
                      const ta_grid *grid)
{
    if (kit_ok(job) && isinf(cli_bounds_of(points).x_min))
        kit_fail(job, "no row of %s has both %s and %s", table->path, heading_of(table, axes[0]),
                 heading_of(table, axes[1]));
    if (kit_ok(job) && grid && !meet_grid(job, points, grid))
        cli_refuse_outside(job, table, axes, points, grid);
    return kit_ok(job);
}

/* Rows that are left out */

/* Names the rows where `numbers` has NaN, unless they were named before. */
static void tell_of_gaps(kit_job *job, const cli_survey *survey, bool *omitted, const double *numbers,
                         const bool *inside, const char *name)
{
    cli_omission within = {0}, outside = {0};
    for (int row = 0; row < survey->table->row_count; row++) {
        if (!isfinite(numbers[row]) && !omitted[row])
            cli_omit(inside && !inside[row] ? &outside : &within, survey->table, row, survey->id_column);
        omitted[row] |= !isfinite(numbers[row]);
    }
    const char *path = survey->table->path;
    cli_tell_omission(job, path, &within, "dropped", "sample", inside ? "on NoData in" : "with no", name);
    cli_tell_omission(job, path, &outside, "dropped", "sample", "outside", name);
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
        kit_notice(job, "%s is the same at every sample, so it tells nothing", name);
}

/* Reading */

static const char *const *expected_headings(kit_job *job, const char *value)
{
    const char *const *usual = ta_coordinate_headings();
    size_t usual_count = 0;
    while (usual[usual_count])
        usual_count++;
    const char **expected = kit_alloc(job, usual_count + 4, sizeof(const char *));
    const char *given[] = {value, kit_value(job, &options[X]), kit_value(job, &options[Y])};
    int count = 0;
    for (int i = 0; i < 3; i++)
        if (given[i])
            expected[count++] = given[i];
    memcpy(expected + count, usual, usual_count * sizeof *usual);
    return expected;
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

int cli_covariate_column(kit_job *job, const kit_table *table, const cli_covariates *covariates,
                         int covariate)
{
    const char *name = covariates->names[covariate];
    if (!covariates->layers[covariate])
        return need_column(job, table, name, ", and no raster is given as NAME=FILE");
    const int column = kit_find_column(job, table, name);
    if (column >= 0 && covariates->are_used)
        kit_notice(job, "%s: %s comes from its column, not from the raster", table->path, name);
    return column;
}

/* `*inside` stays NULL unless they come from the raster. */
static const double *read_covariate(kit_job *job, cli_survey *survey, const cli_covariates *covariates, int j,
                                    int value_column, bool **inside)
{
    const kit_table *table = survey->table;
    const char *name = covariates->names[j];
    const int column = cli_covariate_column(job, table, covariates, j);
    if (column == value_column)
        kit_wrong(job, "the column %s is the value, so it cannot be a covariate too", name);
    if (!kit_ok(job))
        return NULL;
    if (covariates->is_class[j]) {
        cli_classes *classes = kit_alloc(job, 1, sizeof *classes);
        *classes = cli_find_classes(job, table, column, covariates->layers[j]);
        survey->classes[j] = classes;
    }
    if (column < 0) {
        *inside = kit_alloc(job, (size_t)table->row_count, sizeof(bool));
        const double *cells = ta_layer_sample(covariates->layers[j], &survey->given, *inside);
        cli_clear_progress(job);
        return cells;
    }
    const double *numbers = cli_read_column(job, table, column, survey->classes[j]);
    if (!kit_ok(job) && !covariates->is_class[j] && strstr(job->failure, "is not a number"))
        kit_hint(job, TA_ERR_IO,
                 kit_format(job, "If it holds classes, add --class %s", kit_quoted(job, name)));
    return numbers;
}

bool cli_read_survey(kit_job *job, const char *path, const char *value, const cli_covariates *covariates,
                     cli_survey *survey)
{
    const kit_table *table = kit_ok(job) ? kit_read_table(job, path, expected_headings(job, value)) : NULL;
    int axes[2] = {-1, -1};
    const int value_column = table ? need_column(job, table, value, "") : -1;
    if (!table || !kit_ok(job) || !find_axes(job, table, true, axes) || !refuse_summaries(job, table))
        return false;
    const size_t count = (size_t)table->row_count;
    *survey = (cli_survey){table, find_id(job, table), .given = cli_read_axes(job, table, axes)};
    survey->values = cli_read_column(job, table, value_column, NULL);
    survey->classes = kit_alloc(job, (size_t)covariates->count, sizeof(cli_classes *));
    ta_points *given = &survey->given;
    if (!cli_check_places(job, table, axes, given, NULL))
        return false;
    given->crs = choose_crs(job, covariates, table, axes, given, NULL);
    cli_check_places(job, table, axes, given, covariates->grid);

    const double **numbers = kit_alloc(job, (size_t)covariates->count, sizeof(double *));
    bool **inside = kit_alloc(job, (size_t)covariates->count, sizeof(bool *));
    for (int j = 0; j < covariates->count && kit_ok(job); j++) {
        numbers[j] = read_covariate(job, survey, covariates, j, value_column, &inside[j]);
        if (inside[j] && numbers[j] && !memchr(inside[j], true, count))
            return cli_refuse_outside(job, table, axes, given, ta_layer_grid(covariates->layers[j]));
    }
    given->covariate_count = covariates->count;
    given->covariates = numbers;
    const ta_points *on_map = kit_ok(job) ? ta_points_transform(job->flow, given, covariates->map_crs) : NULL;
    if (!on_map)
        return false;
    survey->points = *on_map;

    bool *omitted = kit_alloc(job, count, sizeof *omitted);
    tell_of_gaps(job, survey, omitted, survey->values, NULL, heading_of(table, value_column));
    tell_of_gaps(job, survey, omitted, given->x, NULL, heading_of(table, axes[0]));
    tell_of_gaps(job, survey, omitted, given->y, NULL, heading_of(table, axes[1]));
    tell_of_gaps(job, survey, omitted, on_map->x, NULL, "place in the map's CRS");
    for (int j = 0; j < covariates->count; j++)
        tell_of_gaps(job, survey, omitted, numbers[j], inside[j], covariates->names[j]);
    for (int j = 0; covariates->are_used && j < covariates->count; j++)
        tell_if_constant(job, numbers[j], omitted, table->row_count, covariates->names[j]);
    return true;
}

bool cli_open_places(kit_job *job, const char *path, size_t piece_bytes, const cli_covariates *covariates,
                     const cli_survey *samples, cli_places *places)
{
    const kit_pieces *pieces = places->pieces =
        kit_cut_table(job, path, expected_headings(job, NULL), piece_bytes);
    if (!pieces || !find_axes(job, pieces->head, false, places->axes))
        return false;
    places->id_column = find_id(job, pieces->head);
    ta_points first = cli_read_axes(job, pieces->head, places->axes);
    if (kit_ok(job))
        first.crs = places->crs = choose_crs(job, covariates, pieces->head, places->axes, &first, samples);
    return pieces->count > 1 ? kit_ok(job)
                             : cli_check_places(job, pieces->head, places->axes, &first, covariates->grid);
}

/* What ta_layer_sample_features() holds for each, with its share of one value. */
enum { BYTES_OF_SAMPLED_POINT = 80 };

/* Appends a piece's places to `xy` while it has room, and widens `box` round them. */
static void gather_places(kit_job *job, const kit_pieces *pieces, size_t index, const int axes[2], double *xy,
                          size_t room, size_t *count, ta_bounds *box)
{
    kit_piece piece;
    if (kit_open_piece(pieces, index, &piece)) {
        const ta_points points = cli_read_axes(&piece.job, piece.table, axes);
        *box = cli_bounds_round(*box, cli_bounds_of(&points));
        for (int i = 0; i < points.count && *count < room; i++, ++*count) {
            xy[2 * *count] = points.x[i];
            xy[2 * *count + 1] = points.y[i];
        }
    }
    ta_error err;
    kit_accept(job, kit_close_piece(&piece, &err), &err);
}

const ta_features *cli_read_places(kit_job *job, const char *path, const kit_pieces **out)
{
    const kit_pieces *pieces = *out = kit_cut_table(job, path, expected_headings(job, NULL), KIT_PIECE_BYTES);
    int axes[2] = {-1, -1};
    if (!pieces || !find_axes(job, pieces->head, true, axes))
        return NULL;
    /* Rows may be empty, so the count is known only as they are read. */
    const size_t limit = ta_flow_memory(job->flow), most = limit / BYTES_OF_SAMPLED_POINT;
    const size_t room = (size_t)pieces->total_rows <= most ? (size_t)pieces->total_rows : most + 1;
    double *xy = malloc(room * 2 * sizeof *xy);
    if (!xy) {
        kit_fail(job, "out of memory for the points of %s", path);
        return NULL;
    }
    size_t count = 0;
    ta_bounds box = CLI_NO_BOUNDS;
    for (size_t index = 0; index < pieces->count && count <= most && kit_go_on(job); index++)
        gather_places(job, pieces, index, axes, xy, room, &count, &box);
    if (count > most)
        kit_fail(job, "%s: its points need up to %s, and the memory limit is %s: raise that, or split them",
                 path, kit_bytes_text(job, (size_t)pieces->total_rows * BYTES_OF_SAMPLED_POINT),
                 kit_bytes_text(job, limit));
    const ta_points corners = {sizeof corners, 2, (const double[]){box.x_min, box.x_max},
                               .y = (const double[]){box.y_min, box.y_max}};
    const ta_crs *crs = cli_crs_of_features(job, path, "at");
    if (cli_check_places(job, pieces->head, axes, &corners, NULL) && !crs)
        crs = choose_crs(job, &(cli_covariates){0}, pieces->head, axes, &corners, NULL);
    const ta_feature_arrays *arrays = TA_OPTIONS(ta_feature_arrays, .count = count, .xy = xy,
                                                 .vertex_count = count, .crs = crs, .name = path);
    const ta_features *features = kit_ok(job) ? ta_features_new(job->flow, arrays) : NULL;
    free(xy);
    return features;
}

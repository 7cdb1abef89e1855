/* Each task turns a piece of the table into rows of text, and the sink writes them in order. */
#include "cli/interpolate_points.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cmdkit/text.h"

/* Why a row is named in a notice. Those of a covariate come once for each, in this order. */
enum { NO_X, NO_Y, NO_PLACE, FIRST_OF_COVARIATES };
enum { MISSING, OUTSIDE, UNKNOWN_CLASS, OF_EACH_COVARIATE };

enum { ROW_TEXT_BYTES = 256 }; /* allowed for a row of output, in a buffer that doubles */

typedef struct {
    uint64_t rows, placed;
    ta_bounds given, on_map;
} place_tally;

/* A record's key. From 0 it is a reason, and the value a cli_omission. */
enum { ROWS = -2, TALLY = -1 };

typedef struct {
    kit_job *job;
    const cli_points_request *request;
    cli_places places;
    int *columns; /* of each covariate; -1 for one that is read from its raster */
    const ta_predictor *predictor;

    /* The sink's */
    FILE *stream;
    bool has_headings;
    place_tally total;
    cli_omission *omissions;
} estimation;

static int reason_for(int covariate, int kind)
{
    return FIRST_OF_COVARIATES + OF_EACH_COVARIATE * covariate + kind;
}

static int reason_count(const estimation *e)
{
    return reason_for(e->request->covariates->count, 0);
}

/* On the workers */

static ta_status emit(ta_task *task, int key, const void *value, size_t size, ta_error *err)
{
    return ta_emit(task, (ta_bytes){&key, sizeof key}, (ta_bytes){value, size}, err);
}

static ta_points read_points(const estimation *e, kit_piece *piece)
{
    const cli_covariates *covariates = e->request->covariates;
    ta_points points = cli_read_axes(&piece->job, piece->table, e->places.axes);
    const double **numbers = kit_alloc(&piece->job, (size_t)covariates->count, sizeof(double *));
    for (int j = 0; j < covariates->count; j++)
        if (e->columns[j] >= 0)
            numbers[j] =
                cli_read_column(&piece->job, piece->table, e->columns[j], e->request->samples->classes[j]);
    points.covariate_count = covariates->count;
    points.covariates = numbers;
    return points;
}

/* -1 if there is nothing to say of it. */
static int reason_of(const estimation *e, const ta_points *points, int row, const ta_prediction *result)
{
    if (!isfinite(result->x + result->y))
        return isnan(points->x[row]) ? NO_X : isnan(points->y[row]) ? NO_Y : NO_PLACE;
    if (result->missing >= 0)
        return reason_for(result->missing, result->outside ? OUTSIDE : MISSING);
    for (int j = 0; j < points->covariate_count && e->request->covariates->are_used; j++) {
        const cli_classes *classes = e->request->samples->classes[j];
        if (classes && classes->made_up && points->covariates[j][row] == CLI_UNKNOWN_CLASS)
            return reason_for(j, UNKNOWN_CLASS);
    }
    return -1;
}

static ta_status emit_findings(const estimation *e, ta_task *task, kit_piece *piece, const ta_points *points,
                               const ta_prediction *results, ta_error *err)
{
    cli_omission **omissions = kit_alloc(&piece->job, (size_t)reason_count(e), sizeof(cli_omission *));
    place_tally own = {(uint64_t)points->count, .given = cli_bounds_of(points), .on_map = CLI_NO_BOUNDS};
    for (int row = 0; row < points->count; row++) {
        const ta_prediction *result = &results[row];
        const int reason = reason_of(e, points, row, result);
        if (reason >= 0 && !omissions[reason])
            omissions[reason] = kit_alloc(&piece->job, 1, sizeof(cli_omission));
        if (reason >= 0)
            cli_omit(omissions[reason], piece->table, row, e->places.id_column);
        if (!isfinite(result->x + result->y))
            continue;
        own.placed++;
        own.on_map = cli_bounds_round(own.on_map, (ta_bounds){result->x, result->y, result->x, result->y});
    }
    ta_status status = emit(task, TALLY, &own, sizeof own, err);
    for (int reason = 0; reason < reason_count(e) && status == TA_OK; reason++)
        if (omissions[reason])
            status = emit(task, reason, omissions[reason], sizeof(cli_omission), err);
    return status;
}

static ta_status emit_rows(const estimation *e, ta_task *task, kit_piece *piece, const ta_points *points,
                           const ta_prediction *results, ta_error *err)
{
    char *text = NULL;
    size_t size = 0;
    kit_csv csv = {&piece->job, .stream = open_memstream(&text, &size)};
    for (int row = 0; csv.stream && row < points->count; row++) {
        cli_put_place(&csv, piece->table, row, e->places.id_column, points);
        kit_csv_number(&csv, results[row].estimate);
        if (e->request->variance)
            kit_csv_number(&csv, results[row].variance);
        kit_csv_end_row(&csv);
    }
    bool written = csv.stream && !ferror(csv.stream);
    written &= csv.stream && fclose(csv.stream) == 0;
    const ta_status status =
        written && text ? emit(task, ROWS, text, size, err) : ta_fail(err, TA_ERR_MEMORY, "out of memory");
    free(text);
    return status;
}

static ta_status estimate_rows(const estimation *e, ta_task *task, kit_piece *piece, ta_error *err)
{
    const ta_points points = read_points(e, piece);
    if (!kit_ok(&piece->job) || points.count == 0)
        return TA_OK;
    ta_prediction *results = kit_alloc(&piece->job, (size_t)points.count, sizeof *results);
    ta_status status = ta_predictor_run(e->predictor, task, &points, results, err);
    status = status == TA_OK ? emit_findings(e, task, piece, &points, results, err) : status;
    return status == TA_OK ? emit_rows(e, task, piece, &points, results, err) : status;
}

static ta_status estimate_piece(ta_task *task, uint64_t index, void *user, ta_error *err)
{
    const estimation *e = user;
    kit_piece piece;
    const ta_status status =
        kit_open_piece(e->places.pieces, (size_t)index, &piece) ? estimate_rows(e, task, &piece, err) : TA_OK;
    const ta_status of_table = kit_close_piece(&piece, err);
    return of_table != TA_OK ? of_table : status;
}

/* The sink */

static ta_status take_record(const ta_record *record, void *user, ta_error *err)
{
    estimation *e = user;
    int key;
    memcpy(&key, record->key.data, sizeof key);
    if (key >= 0) {
        cli_add_omissions(&e->omissions[key], record->value.data);
    } else if (key == TALLY) {
        const place_tally *more = record->value.data, *total = &e->total;
        e->total = (place_tally){total->rows + more->rows, total->placed + more->placed,
                                 cli_bounds_round(total->given, more->given),
                                 cli_bounds_round(total->on_map, more->on_map)};
    } else {
        if (!e->has_headings)
            cli_put_headings(&(kit_csv){e->job, .stream = e->stream}, e->places.id_column,
                             (const char *[]){"estimate", "variance"}, 1 + e->request->variance);
        e->has_headings = true;
        fwrite(record->value.data, 1, record->value.size, e->stream);
    }
    return ferror(e->stream) ? ta_fail(err, TA_ERR_IO, "cannot write the table: %s", strerror(errno)) : TA_OK;
}

static bool run_into(FILE *stream, const void *user)
{
    estimation *e = (estimation *)user;
    e->stream = stream;
    return kit_run(e->job);
}

/* Before and after */

/* Scattered points meet all of a raster in each piece, so if it cannot be kept the pieces should be few. */
static size_t choose_piece_bytes(kit_job *job, const cli_covariates *covariates, bool *rereads)
{
    enum { USUAL_CELL_BYTES = 4, LARGEST = 16 << 20, MEMORY_PER_BYTE = 128 };
    double bytes = 0;
    for (int j = 0; j < covariates->count; j++) {
        const ta_grid *grid = ta_layer_grid(covariates->layers[j]);
        bytes += grid ? (double)grid->cols * grid->rows * USUAL_CELL_BYTES : 0;
    }
    const size_t limit = ta_flow_memory(job->flow), share = limit / (size_t)ta_flow_threads(job->flow);
    *rereads = bytes > (double)limit / 2;
    return *rereads ? (size_t)fmin(fmax((double)share / MEMORY_PER_BYTE, KIT_PIECE_BYTES), LARGEST)
                    : KIT_PIECE_BYTES;
}

static bool prepare(kit_job *job, estimation *e)
{
    enum { MANY_PIECES = 4 };
    const cli_points_request *request = e->request;
    const cli_covariates *covariates = request->covariates;
    bool rereads, reads = false;
    if (!kit_ok(job) || !cli_open_places(job, request->path, choose_piece_bytes(job, covariates, &rereads),
                                         covariates, request->samples, &e->places))
        return false;
    ta_layer **layers = kit_alloc(job, (size_t)covariates->count, sizeof(ta_layer *));
    e->columns = kit_alloc(job, (size_t)covariates->count, sizeof *e->columns);
    for (int j = 0; j < covariates->count; j++) {
        e->columns[j] = cli_covariate_column(job, e->places.pieces->head, covariates, j);
        layers[j] = e->columns[j] < 0 ? covariates->layers[j] : NULL;
        reads |= layers[j] != NULL;
    }
    if (reads && rereads && e->places.pieces->count >= MANY_PIECES)
        kit_notice(job, "the rasters may not fit in half the memory limit: unless the points are sorted by "
                        "place, a higher limit would be faster");
    e->omissions = kit_alloc(job, (size_t)reason_count(e), sizeof *e->omissions);
    e->predictor = kit_ok(job) ? ta_predictor_new(request->estimator, e->places.crs, layers) : NULL;
    return kit_ok(job);
}

static void tell_of_findings(kit_job *job, const estimation *e)
{
    const cli_covariates *covariates = e->request->covariates;
    const kit_table *head = e->places.pieces->head;
    const ta_bounds box = e->total.given;
    const ta_points corners = {sizeof corners, 2, (const double[]){box.x_min, box.x_max},
                               (const double[]){box.y_min, box.y_max}, .crs = e->places.crs};
    if (!cli_check_places(job, head, e->places.axes, &corners, NULL))
        return;
    for (int j = 0; j < covariates->count; j++)
        if (e->total.placed > 0 && (uint64_t)e->omissions[reason_for(j, OUTSIDE)].count == e->total.placed)
            cli_refuse_outside(job, head, e->places.axes, &corners, ta_layer_grid(covariates->layers[j]));
    if (!kit_ok(job))
        return;
    for (int reason = NO_X; reason < FIRST_OF_COVARIATES; reason++)
        cli_tell_omission(job, head->path, &e->omissions[reason], "no estimate for", "point", "with no",
                          reason == NO_PLACE ? "place in the map's CRS"
                                             : head->header.cells[e->places.axes[reason]]);
    for (int j = 0; j < covariates->count; j++) {
        const cli_omission *of = &e->omissions[reason_for(j, 0)];
        const char *name = covariates->names[j];
        cli_tell_omission(job, head->path, of + MISSING, "no estimate for", "point",
                          e->columns[j] < 0 ? "on NoData in" : "with no", name);
        cli_tell_omission(job, head->path, of + OUTSIDE, "no estimate for", "point", "outside", name);
        if (of[UNKNOWN_CLASS].count)
            kit_warn(job, "%s: no sample shares the class of %s in %s: %s. Check the spelling", head->path,
                     kit_plural(job, of[UNKNOWN_CLASS].count, "point"), name,
                     cli_name_rows(job, of + UNKNOWN_CLASS));
    }
    /* With no raster to fall outside of, only the distance shows swapped axes or another CRS. */
    const ta_bounds near = cli_bounds_of(&e->request->samples->points);
    if (cli_gap_between(near, e->total.on_map) > 3 * hypot(near.x_max - near.x_min, near.y_max - near.y_min))
        kit_warn(job,
                 "all of %s is far from the samples, which lie within %.10g,%.10g,%.10g,%.10g. Are the axes "
                 "swapped, or in another CRS? --samples-crs names theirs",
                 head->path, near.x_min, near.y_min, near.x_max, near.y_max);
}

void cli_estimate_points(kit_job *job, const cli_points_request *request)
{
    estimation e = {job, request, .total = {.given = CLI_NO_BOUNDS, .on_map = CLI_NO_BOUNDS}};
    if (!prepare(job, &e) || request->dry_run)
        return;
    const kit_pieces *pieces = e.places.pieces;
    const size_t row_bytes =
        (2 + (size_t)request->covariates->count) * sizeof(double) + sizeof(ta_prediction) + ROW_TEXT_BYTES;
    const ta_source *source =
        TA_OPTIONS(ta_source, .partitions = pieces->count, .read = estimate_piece,
                   .task_memory = pieces->piece_memory + (size_t)pieces->most_rows * row_bytes +
                                  ta_predictor_memory(e.predictor, pieces->most_rows));
    ta_write(ta_read(job->flow, source, &e),
             TA_OPTIONS(ta_sink, .write = take_record, .kind = TA_SINK_OUTPUT), &e);
    if (!request->output.path || ta_flow_is_worker(job->flow))
        run_into(stdout, &e);
    else if (kit_write_file(job, request->output, run_into, &e))
        kit_summarise(job, request->output.path, kit_plural(job, (int)e.total.rows, "row"), NULL);
    if (kit_ok(job))
        tell_of_findings(job, &e);
}

#include "cli/zonal_table.h"

#include <inttypes.h>

#include "cmdkit/csv_writer.h"
#include "cmdkit/json.h"
#include "cmdkit/text.h"

typedef struct {
    const cli_zonal_table *is;
    const char **scenes, **bands; /* as the format needs them */
    kit_csv csv;
    json_t *object; /* the row in hand, for JSON */
    bool in_header;
} writer;

static const char **prepare_labels(const cli_zonal_table *is, const char *const *labels, int count)
{
    const char **prepared = kit_alloc(is->job, (size_t)count, sizeof(const char *));
    for (int i = 0; i < count; i++)
        prepared[i] = (is->json ? kit_utf8 : kit_csv_cell)(is->job, labels[i]);
    return prepared;
}

static void put_text(writer *w, const char *name, const char *text)
{
    if (w->object)
        json_object_set_new(w->object, name, json_string(text));
    else
        kit_csv_plain(&w->csv, w->in_header ? name : text);
}

static void put_number(writer *w, const char *name, double value)
{
    if (w->object)
        json_object_set_new(w->object, name, isnan(value) ? json_null() : kit_json_number(w->is->job, value));
    else if (w->in_header)
        kit_csv_plain(&w->csv, name);
    else
        kit_csv_number(&w->csv, value);
}

static void put_zone(writer *w, int64_t zone)
{
    const bool is_unsigned = w->is->zone_storage == TA_UINT64;
    char text[24];
    if (is_unsigned)
        snprintf(text, sizeof text, "%" PRIu64, (uint64_t)zone);
    else
        snprintf(text, sizeof text, "%" PRId64, zone);
    /* Most readers of JSON would round a longer integer. */
    if (w->object && fabs((double)zone) < 0x1p53 && !(is_unsigned && zone < 0))
        put_number(w, "zone", (double)zone);
    else
        put_text(w, "zone", text);
}

/* `whole` is the count that the row's is a fraction of. */
static void put_row(writer *w, const ta_zonal_row *row, uint64_t whole)
{
    const cli_zonal_table *is = w->is;
    const ta_statistics *of = &row->statistics;
    const double measures[] = {[CLI_COUNT] = (double)of->valid,
                               [CLI_NODATA] = (double)of->nodata,
                               [CLI_FRACTION] = (double)of->valid / (double)whole,
                               [CLI_AREA] = row->area / is->area_unit,
                               [CLI_SUM] = of->valid ? of->sum : NAN,
                               [CLI_MEAN] = of->mean,
                               [CLI_STDDEV] = of->stddev,
                               [CLI_MIN] = of->min,
                               [CLI_MAX] = of->max};
    if (is->zone_storage)
        put_zone(w, row->zone);
    if (is->scene_column)
        put_text(w, is->scene_column, w->scenes[row->scene]);
    if (is->times)
        put_text(w, "time", is->times[row->scene]);
    put_text(w, "band", w->bands[row->band]);
    if (is->by_class)
        put_number(w, "class", row->class_value);
    for (const cli_column *column = is->columns; column < is->columns + is->column_count; column++)
        put_number(w, column->name,
                   column->measure != CLI_PERCENTILE ? measures[column->measure]
                   : row->percentiles                ? row->percentiles[column->percentile]
                                                     : NAN);
}

/* The cells in the rows of one zone, scene and band, which start at `*end`. Moves that past them. */
static uint64_t count_group(const ta_zonal_table *table, size_t *end)
{
    uint64_t cells = 0;
    for (const ta_zonal_row *first = &table->rows[*end], *row = first;
         *end < table->count && row->zone == first->zone && row->scene == first->scene &&
         row->band == first->band;
         row++, ++*end)
        cells += row->statistics.valid + row->statistics.nodata;
    return cells;
}

bool cli_write_zonal_table(FILE *stream, const void *user)
{
    const cli_zonal_table *is = user;
    writer w = {is,
                prepare_labels(is, is->scenes, is->scene_count),
                prepare_labels(is, is->bands, is->band_count),
                {is->job, .stream = stream},
                .in_header = !is->json};
    if (w.in_header)
        put_row(&w, &(ta_zonal_row){0}, 1);
    w.in_header = false;
    fputs(is->json ? "[" : "", stream);
    uint64_t whole = 0;
    for (size_t i = 0, end = 0; i < is->table->count && !ferror(stream); i++) {
        whole = i == end ? count_group(is->table, &end) : whole;
        fputs(is->json && i > 0 ? "," : "", stream);
        kit_csv_end_row(&w.csv);
        if (is->json && !(w.object = json_object()))
            return false;
        put_row(&w, &is->table->rows[i], whole);
        if (is->json)
            json_dumpf(w.object, stream, 0);
        json_decref(w.object);
    }
    fputs(is->json ? "\n]\n" : "\n", stream);
    return !ferror(stream);
}

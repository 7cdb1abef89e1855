#include "cli/zonal_table.h"

#include <inttypes.h>
#include <string.h>

#include "cmdkit/csv_writer.h"
#include "cmdkit/json.h"
#include "cmdkit/text.h"

typedef struct {
    const cli_zonal_table *is;
    const char **scenes, **bands; /* as the format needs them */
    kit_csv csv;
    const char **names; /* of the kept fields */
    int64_t feature;    /* in hand. For JSON its texts are kept, as they repeat from row to row */
    const char **texts; /* its kept fields, then its id */
    json_t *object;     /* the row in hand, for JSON */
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

static void put_integer(writer *w, const char *name, int64_t zone, bool is_unsigned)
{
    char text[24];
    if (is_unsigned)
        snprintf(text, sizeof text, "%" PRIu64, (uint64_t)zone);
    else
        snprintf(text, sizeof text, "%" PRId64, zone);
    /* Most readers of JSON would round a longer integer. */
    if (w->object && fabs((double)zone) < 0x1p53 && !(is_unsigned && zone < 0))
        put_number(w, name, (double)zone);
    else
        put_text(w, name, text);
}

static void prepare_texts(writer *w, int64_t feature)
{
    const cli_zonal_table *is = w->is;
    for (int i = 0; is->json && feature != w->feature && i <= is->kept_count; i++) {
        const ta_field *field = i < is->kept_count ? is->kept[i] : is->id;
        if (field && field->texts && field->texts[feature])
            w->texts[i] = kit_utf8(is->job, field->texts[feature]);
    }
    w->feature = feature;
}

/* An id is text, whatever the field holds. */
static void put_field(writer *w, const char *name, int position)
{
    const bool is_id = position == w->is->kept_count;
    const ta_field *field = is_id ? w->is->id : w->is->kept[position];
    const int64_t at = w->feature;
    char text[24];
    if (w->in_header)
        kit_csv_text(&w->csv, name);
    else if (field && field->missing[at])
        put_number(w, name, NAN);
    else if (field && field->texts && !w->object)
        kit_csv_copy(&w->csv, field->texts[at]);
    else if (field && field->texts)
        put_text(w, name, w->texts[position]);
    else if (field && field->reals && is_id)
        put_text(w, name, kit_number_text(w->is->job, field->reals[at]));
    else if (field && field->reals)
        put_number(w, name, field->reals[at]);
    else if (field && !is_id)
        put_integer(w, name, field->integers[at], false);
    else if (snprintf(text, sizeof text, "%" PRId64, field ? field->integers[at] : at) > 0)
        put_text(w, name, text);
}

static void put_polygon(writer *w, int64_t feature)
{
    if (!w->in_header)
        prepare_texts(w, feature);
    put_field(w, "zone", w->is->kept_count);
    for (int i = 0; i < w->is->kept_count; i++)
        put_field(w, w->names[i], i);
}

static void put_row(writer *w, const ta_zonal_row *row, const double *values)
{
    const cli_zonal_table *is = w->is;
    if (is->has_polygons)
        put_polygon(w, row->zone);
    else if (is->zone_storage)
        put_integer(w, "zone", row->zone, is->zone_storage == TA_UINT64);
    if (is->scenes.heading)
        put_text(w, is->scenes.heading, w->scenes[row->scene]);
    if (is->scenes.times)
        put_text(w, "time", is->scenes.times[row->scene]);
    put_text(w, "band", w->bands[row->band]);
    if (is->by_class)
        put_number(w, "class", row->class_value);
    for (int i = 0; i < is->columns->count; i++)
        put_number(w, is->columns->names[i], values[i]);
}

/* A field gives way to another column of its name. */
static const char **name_kept_fields(const cli_zonal_table *table)
{
    const char **names = kit_alloc(table->job, (size_t)table->kept_count, sizeof *names);
    const char *const labels[] = {"zone", "band", table->scenes.heading, table->scenes.times ? "time" : NULL,
                                  table->by_class ? "class" : NULL};
    for (int i = 0; i < table->kept_count; i++) {
        const char *name = kit_utf8(table->job, table->kept[i]->name);
        bool is_taken = false;
        for (int k = 0; k < KIT_COUNT_OF(labels); k++)
            is_taken |= labels[k] && strcmp(name, labels[k]) == 0;
        for (int k = 0; k < table->columns->count; k++)
            is_taken |= strcmp(name, table->columns->names[k]) == 0;
        names[i] = is_taken ? kit_format(table->job, "zone_%s", name) : name;
    }
    return names;
}

bool cli_write_zonal_table(FILE *stream, const void *user)
{
    const cli_zonal_table *is = user;
    writer w = {is,
                prepare_labels(is, is->scenes.labels, is->scenes.count),
                prepare_labels(is, is->bands, is->band_count),
                {is->job, .stream = stream},
                name_kept_fields(is),
                -1,
                kit_alloc(is->job, (size_t)is->kept_count + 1, sizeof(const char *)),
                .in_header = !is->json};
    enum { BATCH = 4096 };
    const size_t columns = (size_t)is->columns->count;
    double *values = kit_alloc(is->job, BATCH * columns, sizeof *values);
    if (w.in_header)
        put_row(&w, &(ta_zonal_row){0}, values);
    w.in_header = false;
    fputs(is->json ? "[" : "", stream);
    for (size_t i = 0; i < is->table->count && !ferror(stream); i++) {
        if (i % BATCH == 0)
            ta_zonal_columns_read(is->columns, is->table, i, BATCH, values);
        fputs(is->json && i > 0 ? "," : "", stream);
        kit_csv_end_row(&w.csv);
        if (is->json && !(w.object = json_object()))
            return false;
        put_row(&w, &is->table->rows[i], values + i % BATCH * columns);
        if (is->json)
            json_dumpf(w.object, stream, 0);
        json_decref(w.object);
    }
    fputs(is->json ? "\n]\n" : "\n", stream);
    return !ferror(stream);
}

/* Tables of scenes as CSV. What their columns mean is the library's. */
#include <stdlib.h>
#include <string.h>

#include <tilealg/raster.h>
#include <tilealg/remote.h>

#include "cli/scenes.h"
#include "cmdkit/csv_writer.h"
#include "cmdkit/table.h"
#include "cmdkit/text.h"

/* Reading */

typedef struct {
    kit_job *job;
    const kit_table *table;
} source;

static const char *cell_at(int row, int column, void *user)
{
    return kit_csv_unguarded(kit_cell(((const source *)user)->table, row, column));
}

/* The library may only be asking whether a column holds numbers, so the failure goes to it. */
static ta_status hand_over_failure(kit_job *job, ta_error *err)
{
    if (job->status == TA_OK)
        return TA_OK;
    job->status = TA_OK;
    return ta_fail(err, TA_ERR_FORMAT, "%s", job->failure);
}

static ta_status read_number(int row, int column, void *user, double *out, ta_error *err)
{
    const source *from = user;
    *out = kit_cell_number(from->job, from->table, row, column);
    return hand_over_failure(from->job, err);
}

static ta_status read_date(int row, int column, void *user, ta_date *out, ta_error *err)
{
    const source *from = user;
    *out = kit_cell_date(from->job, from->table, row, column);
    return hand_over_failure(from->job, err);
}

/* Sets `*base` to where it came from, which after a redirect is not `path`. */
static const kit_table *read_csv(kit_job *job, const char *path, const char **base)
{
    static const char *const expected[] = {"date", "scene", "folder", "scale", "offset",
                                           "red",  "nir",   "pass",   NULL};
    *base = path;
    if (!ta_is_url(path))
        return kit_read_table(job, path, expected);
    const ta_fetched *fetched = ta_flow_fetch(job->flow, path);
    if (!kit_ok(job) || !fetched)
        return NULL;
    *base = fetched->url;
    return kit_table_from_bytes(job, ta_url_shown(path).text, fetched->bytes, fetched->byte_count, expected);
}

void cli_add_scene_table(kit_job *job, ta_scene_list *list, const char *path, const char *formulas)
{
    const char *base;
    const kit_table *table = kit_ok(job) ? read_csv(job, path, &base) : NULL;
    if (!table) {
        if (!kit_ok(job) && strstr(job->failure, " is JSON, "))
            kit_hint(
                job, job->status,
                kit_format(job, "If it is STAC, write --stac %s", kit_quoted(job, ta_url_shown(path).text)));
        return;
    }
    const char **headings = kit_alloc(job, (size_t)table->header.count, sizeof(const char *));
    for (int column = 0; column < table->header.count; column++)
        headings[column] = kit_csv_unguarded(table->header.cells[column]);
    int *numbers = kit_alloc(job, (size_t)table->row_count + 1, sizeof *numbers);
    for (int row = -1; row < table->row_count; row++)
        numbers[row + 1] = row < 0 ? table->header.number : table->rows[row].number;
    ta_scene_list_add_table(list, TA_OPTIONS(ta_scene_table, .name = base, .row_count = table->row_count,
                                             .column_count = table->header.count, .headings = headings,
                                             .cell = cell_at, .user = &(source){job, table},
                                             .read_number = read_number, .read_date = read_date,
                                             .row_numbers = numbers, .formulas = formulas));
}

/* Writing */

static bool is_number(const char *text)
{
    char *end;
    strtod(text, &end);
    return !*end && !text[strspn(text, "0123456789+-.e")];
}

static bool needs_no_care(const char *text)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_/:.-";
    return *text == '-' ? is_number(text) : !text[strspn(text, plain)];
}

bool cli_write_scene_table(FILE *stream, const void *user)
{
    const cli_scene_csv *what = user;
    const ta_scene_table *table = what->table;
    kit_csv csv = {what->job, .stream = stream};
    for (int row = -1; row < table->row_count && !ferror(stream); row++) {
        for (int column = 0; column < table->column_count; column++) {
            const char *text = row < 0 ? table->headings[column] : table->cell(row, column, table->user);
            (needs_no_care(text) ? kit_csv_plain : kit_csv_text)(&csv, text);
        }
        kit_csv_end_row(&csv);
    }
    return !ferror(stream);
}

/* Scenes from a table: a row each, with its files, date, scale and offset. */
#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include <tilealg/raster.h>

#include "cli/scenes.h"
#include "cmdkit/table.h"
#include "cmdkit/text.h"

typedef struct {
    kit_job *job;
    const kit_table *table;
    const char *words; /* all the call's formulas */
    int date, folder;
    const char **names; /* of the columns of files */
    int name_count;
    int *files, (*scaling)[2]; /* the columns of each name; the folder's scaling comes first */
    int *constants, constant_count;
} layout;

static int find_any(kit_job *job, const kit_table *table, const char *const *names)
{
    int column = -1;
    for (; *names && column < 0; names++)
        column = kit_find_column(job, table, *names);
    return column;
}

static bool is_in_word(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

/* A heading as the formulas spell it, since a spreadsheet's may be in any letter case. NULL if they don't use
 * it. */
static const char *as_spelt(const layout *l, const char *heading)
{
    const size_t length = strlen(heading);
    const char *found = NULL;
    for (const char *at = l->words; length && (at = strcasestr(at, heading)); at++)
        if ((at == l->words || !is_in_word(at[-1])) && !is_in_word(at[length]) &&
            (!found || strncmp(at, heading, length) == 0))
            found = at;
    return found ? kit_format(l->job, "%.*s", (int)length, found) : NULL;
}

/* From the table's folder, or else from the current one. */
static const char *locate(const layout *l, const char *cell)
{
    const char *slash = strrchr(l->table->path, '/');
    char *given = kit_format(l->job, "%s", cell);
    for (char *mark = given; access(cell, F_OK) != 0 && (mark = strchr(mark, '\\'));)
        *mark = '/';
    if (!slash || *given == '/')
        return given;
    const char *beside =
        kit_format(l->job, "%.*s%s", (int)(slash + 1 - l->table->path), l->table->path, given);
    return ta_source_exists(beside) || !ta_source_exists(given) ? beside : given;
}

static bool holds_files(const layout *l, int column)
{
    for (int row = 0; row < l->table->row_count; row++)
        if (ta_is_raster_name(kit_cell(l->table, row, column)))
            return true;
    return false;
}

static bool holds_flags(const char *name)
{
    return strcasestr(name, "qa") || strcasestr(name, "scl") || strcasestr(name, "mask") ||
           strcasestr(name, "cloud") || strcasestr(name, "quality");
}

/* "red_scale", or else "scale". Returns whether it is the latter. */
static bool find_scaling(const layout *l, const char *name, int *columns)
{
    static const char *const words[] = {"scale", "offset"};
    bool general = false;
    for (int k = 0; k < 2; k++) {
        columns[k] =
            name ? kit_find_column(l->job, l->table, kit_format(l->job, "%s_%s", name, words[k])) : -1;
        if (columns[k] < 0 && !(name && holds_flags(name)))
            general |= (columns[k] = kit_find_column(l->job, l->table, words[k])) >= 0;
    }
    return general;
}

/* A column that is passed over, or taken for a formula's word, changes the result with no other sign. */
static void tell_of_other_columns(const layout *l)
{
    const kit_table *table = l->table;
    for (int column = 0; column < table->header.count; column++) {
        const char *heading = table->header.cells[column];
        bool used = column == l->date || column == l->folder;
        for (int k = 0; k <= l->name_count; k++)
            used |=
                column == l->scaling[k][0] || column == l->scaling[k][1] || (k && column == l->files[k - 1]);
        if (!used && as_spelt(l, heading))
            kit_notice(l->job, "%s: %s is the number in its column", table->path, as_spelt(l, heading));
        else if (!used && (strcasestr(heading, "scale") || strcasestr(heading, "offset") ||
                           (l->date < 0 && strcasestr(heading, "date"))))
            kit_warn(l->job,
                     "%s: the column \"%s\" is not read. The headings are date, scale, offset, NAME_scale "
                     "and NAME_offset",
                     table->path, heading);
    }
}

static void read_header(layout *l)
{
    const kit_table *table = l->table;
    const char *scaled = NULL;
    find_scaling(l, NULL, l->scaling[0]);
    for (int column = 0; column < table->header.count; column++) {
        const char *heading = table->header.cells[column], *spelt = as_spelt(l, heading);
        if (column == l->date || column == l->folder)
            continue;
        if (holds_files(l, column)) {
            const char *name = l->names[l->name_count] = spelt ? spelt : heading;
            l->files[l->name_count++] = column;
            if (find_scaling(l, heading, l->scaling[l->name_count]))
                scaled = kit_join(l->job, scaled, ", ", name);
        } else if (spelt) {
            l->constants[l->constant_count++] = column;
        }
    }
    tell_of_other_columns(l);
    if (scaled)
        kit_notice(l->job, "%s: its scale and offset apply to %s", table->path, scaled);
    if (l->folder < 0 && l->name_count == 0)
        kit_fail(
            l->job,
            "%s has no column of .tif files, and none named \"scene\" for folders. Its header is row %d: %s",
            table->path, table->header.number,
            kit_join_all(l->job, table->header.cells, table->header.count, ", "));
}

static const char *required_path(const layout *l, int row, int column)
{
    if (kit_is_missing(kit_cell(l->table, row, column)))
        kit_refuse_cell(l->job, l->table, row, column, "is not a path");
    return locate(l, kit_cell(l->table, row, column));
}

static ta_rescaling read_scaling(const layout *l, int row, const int *columns)
{
    const ta_scaling scaling = {kit_cell_number(l->job, l->table, row, columns[0]),
                                kit_cell_number(l->job, l->table, row, columns[1])};
    for (int k = 0; k < 2; k++)
        if (columns[k] >= 0 && isnan(k ? scaling.offset : scaling.scale) && kit_ok(l->job))
            kit_warn(l->job,
                     "%s, row %d: %s is empty, so the files' own tags hold: fill it in if they are wrong",
                     l->table->path, l->table->rows[row].number, l->table->header.cells[columns[k]]);
    if (scaling.scale == 0)
        kit_refuse_cell(l->job, l->table, row, columns[0], "cannot be a scale");
    if (scaling.offset == -1000 && scaling.scale != 1)
        kit_refuse_cell(
            l->job, l->table, row, columns[1],
            "is Sentinel-2's offset before scaling. A value here is stored * scale + offset, so write -0.1");
    return (ta_rescaling){!isnan(scaling.scale), !isnan(scaling.offset), scaling.scale, scaling.offset};
}

static ta_date read_date(const layout *l, int row)
{
    ta_date date = kit_cell_date(l->job, l->table, row, l->date);
    if (l->date >= 0 && !date.year)
        kit_refuse_cell(l->job, l->table, row, l->date, "is not a date");
    for (int k = 0; k < l->name_count && !date.year; k++)
        date = ta_date_in_path(kit_cell(l->table, row, l->files[k]));
    return date;
}

static void add_row(const layout *l, ta_scene_list *list, int row)
{
    ta_scene_entry entry = {sizeof entry, .folder = l->folder < 0 ? NULL : required_path(l, row, l->folder)};
    entry.date = read_date(l, row);
    entry.rescaling = read_scaling(l, row, l->scaling[0]);
    if (!kit_ok(l->job))
        return;
    const int scene = ta_scene_list_add(list, &entry);
    for (int k = 0; k < l->name_count; k++) {
        ta_asset asset = {sizeof asset, l->names[k], .source = required_path(l, row, l->files[k])};
        asset.rescaling = read_scaling(l, row, l->scaling[k + 1]);
        ta_scene_list_add_asset(list, scene, &asset);
    }
    for (int k = 0; k < l->constant_count; k++)
        ta_scene_list_add_number(list, scene, as_spelt(l, l->table->header.cells[l->constants[k]]),
                                 kit_cell_number(l->job, l->table, row, l->constants[k]));
}

static const char *formulas_of_call(kit_job *job)
{
    const char *words = job->operands[0];
    for (const kit_argument *given = job->arguments; given < job->arguments + job->argument_count; given++)
        if (given->option->value &&
            (strcmp(given->option->value, "EXPR") == 0 || strcmp(given->option->value, "NAME=VALUE") == 0))
            words = kit_join(job, words, " ", given->value);
    return words;
}

void cli_add_scene_table(kit_job *job, ta_scene_list *list, const char *path)
{
    static const char *const dates[] = {"date", "datetime", "acquired", "acquisition_date", "time", NULL};
    static const char *const folders[] = {"scene", "folder", NULL};
    static const char *const expected[] = {"date", "scene", "folder", "scale", "offset", "red", "nir", NULL};
    const kit_table *table = kit_read_table(job, path, expected);
    if (table && table->row_count > TA_MAX_SCENES)
        kit_fail(job, "%s has more than the limit of %d scenes", path, TA_MAX_SCENES);
    if (!table || !kit_ok(job))
        return;
    const size_t columns = (size_t)table->header.count;
    layout l = {job,
                table,
                formulas_of_call(job),
                find_any(job, table, dates),
                find_any(job, table, folders),
                .names = kit_alloc(job, columns, sizeof(const char *)),
                .files = kit_alloc(job, columns, sizeof(int)),
                .scaling = kit_alloc(job, columns + 1, sizeof *l.scaling),
                .constants = kit_alloc(job, columns, sizeof(int))};
    if (l.folder >= 0 && holds_files(&l, l.folder))
        l.folder = -1;
    read_header(&l);
    /* Beside files, such a column is more often the scenes' names. */
    if (l.folder >= 0 && l.name_count > 0 && !ta_source_exists(locate(&l, kit_cell(table, 0, l.folder))))
        l.folder = -1;
    for (int row = 0; row < table->row_count && kit_ok(job); row++)
        add_row(&l, list, row);
}

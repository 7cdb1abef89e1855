#include "cli/omissions.h"

#include <stdio.h>
#include <string.h>

#include "cmdkit/text.h"

void cli_omit(cli_omission *rows, const kit_table *table, int row, int id_column)
{
    const char *id = kit_cell(table, row, id_column);
    if (rows->count < KIT_COUNT_OF(rows->names))
        snprintf(rows->names[rows->count], sizeof *rows->names, *id ? "%d (%.40s)" : "%d%.0s",
                 table->rows[row].number, id);
    rows->count++;
}

void cli_add_omissions(cli_omission *rows, const cli_omission *later)
{
    for (int i = 0; i < later->count && rows->count + i < KIT_COUNT_OF(rows->names); i++)
        memcpy(rows->names[rows->count + i], later->names[i], sizeof *rows->names);
    rows->count += later->count;
}

const char *cli_name_rows(kit_job *job, const cli_omission *rows)
{
    const char *names = NULL;
    for (int i = 0; i < rows->count && i < KIT_COUNT_OF(rows->names); i++)
        names = kit_join(job, names, ", ", rows->names[i]);
    return kit_format(job, "row%s %s%s", rows->count > 1 ? "s" : "", names ? names : "",
                      rows->count > KIT_COUNT_OF(rows->names) ? " ..." : "");
}

void cli_tell_omission(kit_job *job, const char *path, const cli_omission *rows, const char *outcome,
                       const char *noun, const char *reason, const char *name)
{
    if (rows->count)
        kit_notice(job, "%s: %s %s %s %s: %s", path, outcome, kit_plural(job, rows->count, noun), reason,
                   name, cli_name_rows(job, rows));
}

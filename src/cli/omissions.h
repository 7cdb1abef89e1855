/* Telling which rows of a table were left out. */
#ifndef CLI_OMISSIONS_H
#define CLI_OMISSIONS_H

#include "cmdkit/table.h"

/* Rows that are left out for one reason. Start it zeroed. It has no pointers, so it can be a record. */
typedef struct {
    int count;
    char names[30][56]; /* of the first */
} cli_omission;

void cli_omit(cli_omission *rows, const kit_table *table, int row, int id_column);
void cli_add_omissions(cli_omission *rows, const cli_omission *later);
/* "rows 3 (S1), 4 (S2)", if there are any. */
const char *cli_name_rows(kit_job *job, const cli_omission *rows);
/* "PATH: <outcome> 2 <noun>s <reason> <name>: rows 3, 4", if there are any. */
void cli_tell_omission(kit_job *job, const char *path, const cli_omission *rows, const char *outcome,
                       const char *noun, const char *reason, const char *name);

#endif

/* The tables that `tilealg interpolate` writes. A row starts with its number, id and place. */
#ifndef CLI_INTERPOLATE_RESULTS_H
#define CLI_INTERPOLATE_RESULTS_H

#include "cli/interpolate_table.h"
#include "cmdkit/csv_writer.h"
#include "cmdkit/file.h"

void cli_put_headings(kit_csv *csv, int id_column, const char *const *headings, int count);
void cli_put_place(kit_csv *csv, const kit_table *table, int row, int id_column, const ta_points *points);
bool cli_write_survey(kit_job *job, kit_file file, const cli_survey *survey, const char *const *headings,
                      const double *const *columns, int count);

#endif

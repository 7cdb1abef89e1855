#include "cli/interpolate_results.h"

#include "cmdkit/text.h"

void cli_put_headings(kit_csv *csv, int id_column, const char *const *headings, int count)
{
    kit_csv_plain(csv, id_column < 0 ? "row,x,y" : "row,id,x,y");
    for (int i = 0; i < count; i++)
        kit_csv_plain(csv, headings[i]);
    kit_csv_end_row(csv);
}

void cli_put_place(kit_csv *csv, const kit_table *table, int row, int id_column, const ta_points *points)
{
    char number[16];
    snprintf(number, sizeof number, "%d", table->rows[row].number);
    kit_csv_plain(csv, number);
    if (id_column >= 0)
        kit_csv_copy(csv, kit_cell(table, row, id_column));
    kit_csv_number(csv, points->x[row]);
    kit_csv_number(csv, points->y[row]);
}

typedef struct {
    kit_job *job;
    const cli_survey *survey;
    const char *const *headings;
    const double *const *columns;
    int count;
} result_table;

static bool put_results(FILE *stream, const void *user)
{
    const result_table *all = user;
    const cli_survey *survey = all->survey;
    kit_csv csv = {all->job, .stream = stream};
    cli_put_headings(&csv, survey->id_column, all->headings, all->count);
    for (int row = 0; row < survey->table->row_count; row++) {
        cli_put_place(&csv, survey->table, row, survey->id_column, &survey->given);
        for (int i = 0; i < all->count; i++)
            kit_csv_number(&csv, all->columns[i][row]);
        kit_csv_end_row(&csv);
    }
    return !ferror(stream);
}

bool cli_write_survey(kit_job *job, kit_file file, const cli_survey *survey, const char *const *headings,
                      const double *const *columns, int count)
{
    const result_table all = {job, survey, headings, columns, count};
    if (kit_ok(job) && kit_write_file(job, file, put_results, &all))
        kit_summarise(job, file.path, kit_plural(job, survey->table->row_count, "row"), NULL);
    return kit_ok(job);
}

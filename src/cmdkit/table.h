/*
 * CSV tables as people and spreadsheets save them: commas, semicolons, tabs or bars; UTF-8, or UTF-16 with
 * its mark; titles above the header; empty rows. What could be read two ways fails the job, with its row and
 * the fix.
 */
#ifndef KIT_TABLE_H
#define KIT_TABLE_H

#include <tilealg/date.h>

#include "cmdkit/job.h"

enum { KIT_MAX_TABLE_BYTES = 1 << 29, KIT_MAX_TABLE_COLUMNS = 16384 };

typedef struct {
    const char **cells; /* without the spaces round them, and without the empty ones at its end */
    int count;
    int number; /* from 1, as a spreadsheet shows it */
} kit_row;

typedef struct {
    const char *path;
    char separator;
    kit_row header;
    kit_row *rows;
    int row_count;
    int *habits;    /* how each column, and then the whole table, writes numbers and dates */
    bool continues; /* it is a later piece of a table, with the habits of the first */
} kit_table;

/*
 * The job owns the result, which is NULL on failure and has at least one row otherwise. `expected` lists
 * names, up to a NULL, that help to tell the header from a title.
 */
const kit_table *kit_read_table(kit_job *job, const char *path, const char *const *expected);
/* The same from a file's bytes, with a NUL after them. `path` is only for messages. */
const kit_table *kit_table_from_bytes(kit_job *job, const char *path, const char *bytes, size_t size,
                                      const char *const *expected);

/* A whole file as UTF-8, from the same encodings as a table. The job owns it. NULL on failure. */
const char *kit_read_text(kit_job *job, const char *path, size_t limit);

/* Equal but for letter case, and spaces or dashes in place of underscores. */
bool kit_same_heading(const char *a, const char *b);
/* -1 if there is none. An exact name wins, and two that match alike fail the job. */
int kit_find_column(kit_job *job, const kit_table *table, const char *name);

/* "" where the row is short, and for column -1. */
const char *kit_cell(const kit_table *table, int row, int column);
/* Empty, NA, N/A, #N/A, NaN, null or a dash. */
bool kit_is_missing(const char *cell);
/* With a decimal point or comma, and any thousands marks. NaN if it is missing, and after failing the job. */
double kit_cell_number(kit_job *job, const kit_table *table, int row, int column);
/* Any time of day is dropped. No date if it is missing, and after failing the job. */
ta_date kit_cell_date(kit_job *job, const kit_table *table, int row, int column);

/* Fails the job with "PATH, row N, column NAME: "CELL" <problem>". */
bool kit_refuse_cell(kit_job *job, const kit_table *table, int row, int column, const char *problem);

/* For the reader of pieces: the separator of a text's start, and more rows of a table. */
char kit_separator_of(const char *start);
const kit_table *kit_table_continued(kit_job *job, const kit_table *head, const char *bytes, size_t size,
                                     int rows_before);

/* For the reader: what a cell shows of its writer's habits, as flags. */
int kit_habits_of(const char *cell);

#endif

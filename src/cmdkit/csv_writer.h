/* Writing CSV, a cell at a time. A failure stays in the stream, for ferror(). Start it as {job, .stream =
 * stream}. */
#ifndef KIT_CSV_WRITER_H
#define KIT_CSV_WRITER_H

#include <stdio.h>

#include "cmdkit/job.h"

typedef struct {
    kit_job *job;
    FILE *stream;
    bool in_row;
} kit_csv;

/*
 * Users' text, quoted where it needs to be. Text that a spreadsheet would take for a formula, as it starts
 * with one of = + - @, gets an apostrophe in front. NULL gives an empty cell. The job keeps a copy, so in a
 * long table prepare text that repeats with kit_csv_cell(), and write it as plain.
 */
void kit_csv_text(kit_csv *csv, const char *text);
const char *kit_csv_cell(kit_job *job, const char *text);
/* A cell of a user's table, as text but for a number, which keeps its sign. The job keeps no copy. */
void kit_csv_copy(kit_csv *csv, const char *text);
/* A cell that was read back, without that apostrophe. */
const char *kit_csv_unguarded(const char *cell);
/* With the fewest digits that read back as the same double. NaN gives an empty cell. */
void kit_csv_number(kit_csv *csv, double value);
/* The program's own text, such as a date or a long integer, as it is. */
void kit_csv_plain(kit_csv *csv, const char *text);
void kit_csv_end_row(kit_csv *csv);

#endif

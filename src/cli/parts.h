/* --parts: the result as a folder of COGs and a VRT, which the same call completes or brings up to date. */
#ifndef CLI_PARTS_H
#define CLI_PARTS_H

#include <tilealg/parts.h>

#include "cli/output.h"

/* For cli_check_output(). What is there already is judged when the job runs. */
bool cli_check_parts(kit_job *job, const cli_output *output);

/* The cells of the call's earlier parts, for its grid options. NULL if it has none, or writes none. */
const ta_grid *cli_parts_lattice(kit_job *job);

/* `format` must last as long as the result is used. */
ta_parts_options cli_parts_options(kit_job *job, const cli_output *output,
                                   const ta_geotiff_write_options *format);

/* Adds up the outputs of one call. */
typedef struct {
    const ta_parts_report **reports;
    int count;
} cli_parts;

/* Keeps what ta_parts_write() or its like gave. */
void cli_add_parts(kit_job *job, cli_parts *parts, const ta_parts_report *report);
/* The line of a dry run. */
void cli_print_parts(kit_job *job, const cli_output *output, const cli_parts *parts);
/* As kit_summarise(). */
void cli_summarise_parts(kit_job *job, const cli_output *output, const cli_parts *parts, const char *path,
                         const char *contents);

#endif

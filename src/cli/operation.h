/* What the subcommands share that apply one operation to one file. */
#ifndef CLI_OPERATION_H
#define CLI_OPERATION_H

#include "cli/grid.h"
#include "cli/inputs.h"
#include "cli/output.h"

#define CLI_OPERATION_GROUPS \
    &cli_input_options, &kit_file_options, &cli_output_options, &cli_grid_options, &kit_run_options

/* The position of the first operand among the command's `operands`; 0 after making the call wrong. */
int cli_read_operation(kit_job *job);

/* Whether the call has the option of this name, for a default that depends on the operation. */
bool cli_has_option(const kit_job *job, const char *name);

#endif

/* Rasters in words. The job owns what these return. */
#ifndef CLI_DESCRIBE_H
#define CLI_DESCRIBE_H

#include <tilealg/layer.h>

#include "cmdkit/job.h"

/* As the file has it, where a masked band was widened. */
const char *cli_storage_name(const ta_band_info *band);
/* "uint16, NoData 0, scale 0.0001, offset -0.1" */
const char *cli_band_text(kit_job *job, const ta_band_info *band);

/* A line of a report on standard output, with `label` in a column of its own. */
void cli_print_field(kit_job *job, const char *label, const char *text);
/* Such a line for a band, with its name. `number` counts from 1. */
void cli_print_band(kit_job *job, int number, const ta_band_info *band);

/* The lines of a dry run on work, the network and memory. `besides` follows the bytes of memory. */
void cli_print_plan(kit_job *job, const ta_layer_plan *plan, int earlier_passes, const char *besides);

#endif

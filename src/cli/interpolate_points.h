/* `tilealg interpolate --at`: from a table of any length to one of estimates. */
#ifndef CLI_INTERPOLATE_POINTS_H
#define CLI_INTERPOLATE_POINTS_H

#include "cli/interpolate_results.h"

typedef struct {
    const char *path;
    const ta_estimator *estimator;
    const cli_survey *samples;
    const cli_covariates *covariates;
    kit_file output; /* standard output if it has no path */
    bool variance, dry_run;
} cli_points_request;

void cli_estimate_points(kit_job *job, const cli_points_request *request);

#endif

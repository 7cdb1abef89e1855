/* How a call reduces its scenes. */
#ifndef CLI_COMPOSITE_H
#define CLI_COMPOSITE_H

#include "cli/output.h"
#include "cli/scenes.h"

/* --reduce, --best, --min-count, --per, --anomaly and --baseline. */
extern const kit_group cli_reduction_options;

typedef struct {
    ta_reducer *items;
    int count;
} cli_reducers;

typedef struct {
    cli_reducers how;
    ta_composite_options limits;
    ta_period period; /* 0 for one result of all scenes */
    bool is_anomaly;
    ta_anomaly_options anomaly;
    const char *score; /* or NULL */
    cli_dates dates;   /* of the scenes to read */
} cli_reduction;

cli_reduction cli_wanted_reduction(kit_job *job);

/* For one with a period. NULL on failure. */
const ta_periods *cli_reduce_periods(const ta_series *series, const cli_reduction *wanted,
                                     const cli_output *output);

/* The file of one period, by the output's name. NULL for NULL. */
const char *cli_dated_path(kit_job *job, const char *path, ta_date start, ta_period period);

#endif

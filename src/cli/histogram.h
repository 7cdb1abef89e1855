/* The histograms of `info`. */
#ifndef CLI_HISTOGRAM_H
#define CLI_HISTOGRAM_H

#include <tilealg/calc.h>

#include "cmdkit/json.h"

typedef struct {
    ta_range range;
    int bins;      /* 0 if the band has no finite range */
    bool by_value; /* a bin for each whole number */
    const uint64_t *counts;
} cli_histogram;

/* Runs the job, for one of each band. `bins` may be 0 for the default. NULL on failure. */
const cli_histogram *cli_find_histograms(kit_job *job, ta_layer *layer, const ta_statistics *statistics,
                                         int bins);

void cli_print_histogram(kit_job *job, const cli_histogram *of);
json_t *cli_histogram_json(kit_job *job, const cli_histogram *of);

#endif

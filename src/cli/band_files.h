/* The names of the files of `-o 'b_{band}.tif'`. */
#ifndef CLI_BAND_FILES_H
#define CLI_BAND_FILES_H

#include <tilealg/layer.h>

#include "cmdkit/job.h"

/* A different one for each band; or NULL, unless `pattern` has {band}. It and `formula` may be NULL. */
const char *const *cli_band_paths(kit_job *job, const char *pattern, const ta_layer *layer,
                                  const char *formula);

#endif

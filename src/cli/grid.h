/* The grid that a call asks for. */
#ifndef CLI_GRID_H
#define CLI_GRID_H

#include <tilealg/regrid.h>

#include "cmdkit/job.h"

/* --like, --crs, --resolution, --bounds, --bounds-crs, --extent, --resample and --from-overviews. */
extern const kit_group cli_grid_options;

ta_grid_options cli_wanted_grid(kit_job *job);

/* An option's CRS, where a bare number is an EPSG code. Refuses one that an output could not hold. */
const ta_crs *cli_parse_crs(kit_job *job, const char *text);

/* Replaces each of `layers` with itself on that grid. */
bool cli_align(kit_job *job, ta_layer **layers, int count);

#endif

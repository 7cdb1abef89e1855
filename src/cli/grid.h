/* The grid that a call asks for. */
#ifndef CLI_GRID_H
#define CLI_GRID_H

#include <tilealg/regrid.h>

#include "cmdkit/job.h"

/* --like, --crs, --resolution, --bounds, --bounds-crs, --clip, --extent, --resample and --from-overviews. */
extern const kit_group cli_grid_options;

ta_grid_options cli_wanted_grid(kit_job *job);

/* An option's CRS, where a bare number is an EPSG code. Refuses one that an output could not hold. */
const ta_crs *cli_parse_crs(kit_job *job, const char *text);

/* Applies any --clip to a layer that no formula has made. */
ta_layer *cli_clipped(ta_layer *layer, const ta_grid_options *wanted);

/* Onto the wanted grid, before and after a step that sees `reach` cells round each, outside any --clip too.
 */
ta_layer *cli_with_neighbours(ta_layer *layer, const ta_grid_options *wanted, int reach, ta_window *within);
ta_layer *cli_without_neighbours(ta_layer *result, const ta_grid_options *wanted, ta_window within,
                                 const ta_kernel_options *storing);

#endif

/* The colours that a call asks for, in a picture or a map. */
#ifndef CLI_COLORS_H
#define CLI_COLORS_H

#include <tilealg/regrid.h>
#include <tilealg/render.h>

#include "cmdkit/job.h"

/* --bands, --ramp, --palette, --range, --percentiles, --center, --gamma and --full-resolution. */
extern const kit_group cli_color_options;

ta_render_options cli_wanted_colors(kit_job *job, const ta_grid_options *grid);
/* Whether those are only for a single band. */
bool cli_colors_one_band(const ta_render_options *colors);

/* Those of --bands, or else the layer's default. Returns how many: 1, 3, or 0 on failure. */
int cli_bands_to_draw(kit_job *job, const ta_layer *layer, bool wants_one, int bands[3]);

#endif

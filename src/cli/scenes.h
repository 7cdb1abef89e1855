/* The many scenes that a call names, by globs, folders or a table, and a formula over each. */
#ifndef CLI_SCENES_H
#define CLI_SCENES_H

#include <tilealg/catalog.h>

#include "cli/inputs.h"

/* --scenes, --from, --to, --keep-order and --skip-unreadable. They follow cli_scene_options. */
extern const kit_group cli_series_options;

/* In scene_table.c. */
void cli_add_scene_table(kit_job *job, ta_scene_list *list, const char *path);

/* The first operand as a formula, over the scenes of the others. `score` may be NULL, as is a failure. */
const ta_series *cli_read_series(kit_job *job, const char *score, const ta_grid_options *grid);
/* The inputs that are used in the scenes from `first` to before `end`, with their dates, to be recorded. Zero
 * dates set no limit. */
cli_inputs cli_series_inputs(kit_job *job, const ta_series *series, ta_date first, ta_date end);

#endif

/* The many scenes that a call names, by globs, folders, a table or STAC, and a formula over each. */
#ifndef CLI_SCENES_H
#define CLI_SCENES_H

#include <stdio.h>

#include <tilealg/catalog.h>

#include "cli/inputs.h"

/* --scenes, --stac, and the options that choose among scenes. They follow cli_scene_options. */
extern const kit_group cli_series_options;
/* Whether --scenes or --stac is given. */
bool cli_lists_scenes(const kit_job *job);

/* On a second run, a glob may well match the first one's result. `path` may be NULL. */
void cli_warn_of_own_output(kit_job *job, const char *path, const cli_inputs *inputs);

/* In scene_table.c. `path` may be a URL, and `formulas` is as in ta_scene_table. */
void cli_add_scene_table(kit_job *job, ta_scene_list *list, const char *path, const char *formulas);
typedef struct {
    kit_job *job;
    const ta_scene_table *table;
} cli_scene_csv;
/* A kit_write_fn for one of those. */
bool cli_write_scene_table(FILE *stream, const void *csv);

typedef struct {
    ta_date first, last;
} cli_dates;
/* --from and --to. */
cli_dates cli_wanted_dates(kit_job *job);

/* The checks and warnings that each series gets as it is read. */
void cli_review_series(kit_job *job, const ta_series *series);

/* These give NULL on failure. */

/* The first operand as a formula, over the scenes of the others. `score` and `area` may be NULL. */
const ta_series *cli_read_series(kit_job *job, const char *score, const ta_grid_options *grid,
                                 const ta_grid *area);
const ta_series *cli_read_series_for_zones(kit_job *job, const ta_grid_options *grid, const ta_grid *area,
                                           bool keep_grids);
/* The same with `dates` in place of --from and --to. */
const ta_series *cli_read_series_within(kit_job *job, const char *score, const ta_grid_options *grid,
                                        const ta_grid *area, cli_dates dates);
/*
 * The same for a call that is made with one formula after another. `*listed` gets its scenes. Unless it is
 * NULL, it comes with those of an earlier call in a flow round this one, so that no search is repeated.
 */
const ta_series *cli_read_series_again(kit_job *job, const char *score, const ta_grid_options *grid,
                                       cli_dates dates, const ta_scene_list **listed);
/* As the first, but many scenes that a catalog places are not opened: `*plan` is set, and there is no series.
 */
const ta_series *cli_read_series_or_plan(kit_job *job, const char *score, const ta_grid_options *grid,
                                         const ta_scene_plan **plan);
/* `formula` over those scenes, which must be one, or one pass. */
const ta_series *cli_read_one_pass(kit_job *job, const char *formula, const ta_grid_options *grid);
/* The scenes of all the operands, for no formula. */
const ta_scene_plan *cli_plan_scenes(kit_job *job, const ta_grid_options *grid);

/* The inputs that are used in the scenes from `first` to before `end`, with their dates, to be recorded. Zero
 * dates set no limit. */
cli_inputs cli_series_inputs(kit_job *job, const ta_series *series, ta_date first, ta_date end);

#endif

/* The many scenes that a call names, by globs, folders or a table, and a formula over each. */
#ifndef CLI_SCENES_H
#define CLI_SCENES_H

#include <tilealg/composite.h>

#include "cli/inputs.h"

/* --scenes, --from, --to, --keep-order and --skip-unreadable. They follow cli_scene_options. */
extern const kit_group cli_series_options;

enum { CLI_MAX_SCENES = 100000 };

/* A scene before it is opened. */
typedef struct {
    const char *folder;   /* for a sensor preset, or NULL */
    const char **sources; /* FILE[:BAND] for each of the list's names */
    ta_date date;
    /* From a table, for the folder and then each name; NaN where it gives none. May be NULL. */
    ta_scaling *scalings;
    const ta_expr_definition *constants;
    int constant_count;
} cli_scene;

typedef struct {
    const char **names;
    int name_count;
    cli_scene *scenes;
    int count;
} cli_scene_list;

/* In scene_globs.c. Takes NAME=GLOB from the operands from `first`, and each --scene. Files that all scenes
 * share go to `shared`. */
cli_scene_list cli_scenes_of_globs(kit_job *job, int first, cli_inputs *shared);
/* In scene_table.c. */
cli_scene_list cli_scenes_of_table(kit_job *job, const char *path);

typedef struct {
    int count;
    ta_scene_formula *formulas; /* by date, unless the call keeps their order */
    cli_inputs *inputs;
} cli_series;

/* Opens all the scenes, and compiles `formula` for each. `score` may be NULL. The job owns the result. */
cli_series cli_read_series(kit_job *job, int first, const char *formula, const char *score);
/* The inputs of the scenes from `first` to before `end`, with their dates, to be recorded. Zero dates set no
 * limit. */
cli_inputs cli_series_inputs(kit_job *job, const cli_series *series, ta_date first, ta_date end);

#endif

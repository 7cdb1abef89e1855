/* The rasters that a call names, as layers of the job's flow. Failures stay in the job, and leave layers
 * NULL. */
#ifndef CLI_INPUTS_H
#define CLI_INPUTS_H

#include <tilealg/scene.h>

#include "cmdkit/job.h"

/* --raw, --input-nodata and --input-scale. */
extern const kit_group cli_input_options;
/* --scene, --sensor and --offset. */
extern const kit_group cli_scene_options;
const kit_option *cli_scene_option(void);

typedef struct {
    const char *name;   /* NULL for a plain FILE[:BAND] */
    const char *source; /* FILE[:BAND] */
    ta_layer *layer;    /* with the input options applied */
    /* Unless it is a scene's: the whole file as it was read, and the band of it that `layer` starts at. */
    ta_layer *file;
    int first_band;
    const char *path, *nodata;
} cli_input;

/* Start it at zero. */
typedef struct {
    cli_input *items;
    ta_expr_definition *definitions;
    int count, definition_count;
} cli_inputs;

/* Opens FILE[:BAND]. It takes the place of a scene's band of that name. NULL on failure. */
ta_layer *cli_add_file(kit_job *job, cli_inputs *inputs, const char *name, const char *source);
/* Opens FILE[:BAND] as none of the inputs, so that the input options don't apply. NULL on failure. */
ta_layer *cli_read_as_it_is(kit_job *job, const char *source);
/* Adds an input that is open. */
void cli_add_input(kit_job *job, cli_inputs *inputs, cli_input input);
/* Adds a scene's bands and definitions. `prefix` may be NULL, and `known_offset` NaN. NULL on failure. */
const ta_scene *cli_add_scene(kit_job *job, cli_inputs *inputs, const char *prefix, const char *folder,
                              double known_offset);
/* Adds a name for a formula, in place of any earlier one. */
void cli_define(kit_job *job, cli_inputs *inputs, const char *name, const char *formula);
/* After the last input: refuses input options that name none of them. */
bool cli_check_inputs(kit_job *job, const cli_inputs *inputs);

/* All of a call's: each --scene, then NAME=FILE[:BAND] in the operands from `first`. There must be some. */
cli_inputs cli_named_inputs(kit_job *job, int first);
/* The same for plain FILE[:BAND] operands, of which there may be up to `most`. */
cli_inputs cli_plain_inputs(kit_job *job, int first, int most);

/* Makes the call wrong unless `word` is NAME=FILE. */
bool cli_check_named(kit_job *job, const char *word);
/* Whether there is a file or folder for FILE[:BAND]. */
bool cli_source_exists(kit_job *job, const char *source);

/* A band's number from 1 or its name, as an index from 0; -1 after making the call wrong. */
int cli_find_band(kit_job *job, const ta_layer *layer, const char *path, const char *text);
/* Each input's layer. */
ta_layer **cli_layers(kit_job *job, const cli_inputs *inputs);

#endif

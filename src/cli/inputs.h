/* The rasters that a call names, as layers of the job's flow. Failures stay in the job, and leave layers
 * NULL. */
#ifndef CLI_INPUTS_H
#define CLI_INPUTS_H

#include <tilealg/inputs.h>

#include "cmdkit/job.h"

/* --raw, --input-nodata, --input-scale and --input-crs. */
extern const kit_group cli_input_options;
/* --scene, --sensor and --offset. */
extern const kit_group cli_scene_options;
const kit_option *cli_scene_option(void);

/* What those options say. `prefix` is a scene's, or NULL. */
ta_input_options cli_wanted_inputs(kit_job *job);
ta_scene_options cli_wanted_scene(kit_job *job, const char *prefix);
/* What --input-crs gives for exactly this name or, with NULL, for any file that lacks a CRS. May be NULL. */
const ta_crs *cli_input_crs(kit_job *job, const char *name);

/* Its name is NULL for a plain FILE[:BAND]. */
typedef ta_named_input cli_input;

/* Start it at zero. */
typedef struct {
    cli_input *items; /* copies of those in `set`; the layer of one that goes unused is cleared */
    int count;
    ta_inputs *set;
} cli_inputs;

/* Opens FILE[:BAND]. It takes the place of a scene's band of that name. NULL on failure. */
ta_layer *cli_add_file(kit_job *job, cli_inputs *inputs, const char *name, const char *source);
/* Opens FILE[:BAND] as none of the inputs, so that only a plain --input-crs applies. NULL on failure. */
ta_layer *cli_read_as_it_is(kit_job *job, const char *source);
/* What --input-crs gives for the features of an option, such as "clip", by that word or by their file. */
const ta_crs *cli_crs_of_features(kit_job *job, const char *source, const char *option);
/* Reads their FILE[:LAYER], with `fields` as in ta_features_options. NULL on failure. */
const ta_features *cli_read_features(kit_job *job, const char *source, const char *option,
                                     ta_geometry_kind kind, const char *const *fields);
/* After the last input: refuses input options that name none of them. */
bool cli_check_inputs(kit_job *job, const ta_inputs *inputs);

/* All of a call's: each --scene, then NAME=FILE[:BAND] in the operands from `first`. There must be some. */
cli_inputs cli_named_inputs(kit_job *job, int first);
/* The same for plain FILE[:BAND] operands, of which there may be up to `most`. */
cli_inputs cli_plain_inputs(kit_job *job, int first, int most);

/* Makes the call wrong unless `word` is NAME=FILE. */
bool cli_check_named(kit_job *job, const char *word);

/* Each input's layer. */
ta_layer **cli_layers(kit_job *job, const cli_inputs *inputs);
/* Its own, or else the one date that its inputs have; or zero. */
ta_date cli_date_of_result(kit_job *job, const ta_layer *result, const cli_inputs *inputs);

#endif

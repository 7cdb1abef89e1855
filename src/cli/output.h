/* The GeoTIFF that a call makes. A subcommand reads the options, builds a layer by them, and has it written.
 */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include <tilealg/parts.h>

#include "cli/inputs.h"
#include "cmdkit/file.h"

/* --type, --nodata, --fill, --pack, --compress, --cog, --overviews, --sparse, --parts and --dry-run. They
 * follow kit_file_options. */
extern const kit_group cli_output_options;

typedef struct {
    kit_file file;
    const char *const *scene_paths; /* or NULL: a file for each scene, which `file` then only describes */
    bool dry_run;
    int part_side; /* or 0 for one file */
    /* For the layer's last step. Its counts make the summary. */
    ta_cell_type type;
    ta_kernel_options storing;
    ta_geotiff_write_options format;
} cli_output;

/* `storage` is the default for --type. */
cli_output cli_wanted_output(kit_job *job, ta_storage storage);
/* Fails now if the file could not be made later. A dry run needs none. */
bool cli_check_output(kit_job *job, const cli_output *output);

/*
 * Runs the job with progress and a summary, or in a dry run describes it. The file records the call,
 * `formula` (which may be NULL) and those of `inputs` that have a layer.
 */
bool cli_write(kit_job *job, const cli_output *output, ta_layer *layer, const cli_inputs *inputs,
               const char *formula);

/* The same in parts, as by ta_parts_write_plan(). `result` puts the first layer that it builds in `*first`.
 */
bool cli_write_plan(kit_job *job, const cli_output *output, const ta_scene_plan *plan,
                    ta_series_result_fn *result, void *user, ta_layer *const *first, const char *formula);

/* The lines of a dry run for those of `inputs` that have a layer. */
void cli_print_inputs(kit_job *job, const cli_inputs *inputs);

#endif

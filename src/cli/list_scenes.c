/* tilealg scenes */
#include <string.h>

#include <tilealg/remote.h>

#include "cli/grid.h"
#include "cli/scenes.h"
#include "cmdkit/file.h"
#include "cmdkit/options.h"
#include "cmdkit/text.h"

static void run(kit_job *job)
{
    const kit_file file = kit_output_file(job);
    if (file.path)
        kit_check_file(job, file, ".csv");
    const char *first = job->operand_count > 0 ? job->operands[0] : "", *ending = strrchr(first, '.');
    if (ta_is_url(first) || (ending && strcmp(ending, ".json") == 0 && !strchr(first, '=')))
        kit_wrong_usage(
            job, kit_format(job, "for STAC, write --stac %s", kit_quoted(job, ta_url_shown(first).text)));
    const ta_grid_options area = cli_wanted_grid(job);
    const cli_scene_csv csv = {job, ta_scene_plan_table(cli_plan_scenes(job, &area))};
    if (!kit_ok(job))
        return;
    if (!file.path)
        cli_write_scene_table(stdout, &csv);
    else if (kit_write_file(job, file, cli_write_scene_table, &csv))
        kit_report(job, "wrote %s: %s", file.path, kit_plural(job, csv.table->row_count, "scene"));
}

static const kit_group *const groups[] = {&cli_scene_options, &cli_series_options, &cli_grid_options,
                                          &kit_file_options,  &kit_run_options,    NULL};

static const kit_example examples[] = {
    {"Which files would be paired, and their dates",
     "tilealg scenes red='dates/*_red.tif' nir='dates/*_nir.tif'"},
    {"A table to edit, and to give to --scenes", "tilealg scenes --scene 'scene*' -o scenes.csv"},
    {0},
};

const kit_command cli_scenes = {
    "scenes",
    "List the scenes that a search or globs choose, as a table.",
    "--stac FILE|URL | --scene 'GLOB' | NAME='GLOB'[:BAND]...",
    "Prints CSV with a row for each scene: its date, time, pass, sensor, scaling, grid, numbers and files. "
    "It opens "
    "only the files that may have a time axis, whose steps get a row each. --scenes reads the table back to "
    "the same cells, so a search can be frozen, edited and shared. "
    "Links lose their queries and passwords.",
    groups,
    examples,
    .run = run};

/* tilealg composite */
#include <string.h>
#include <sys/stat.h>

#include "cli/formula.h"
#include "cli/grid.h"
#include "cli/output.h"
#include "cli/scenes.h"
#include "cmdkit/options.h"
#include "cmdkit/text.h"

static const char *period_at(int position)
{
    static const char *const periods[] = {"day", "month", "year", NULL};
    return periods[position];
}

enum { REDUCE, BEST, MIN_COUNT, PER };
static const kit_option options[] = {
    [REDUCE] = {"reduce", "HOW[,HOW...]",
                "A band for each of: min, max, mean, sum, stddev, count, median, pNN, first, last, mode, "
                "date_of_min, date_of_max. Dates are days since 1970-01-01.",
                .recorded = true},
    [BEST] = {"best", "EXPR",
              "Copy all bands from the scene where this score is highest, the earliest on a tie. --reduce is "
              "then of the score.",
              .recorded = true},
    [MIN_COUNT] = {"min-count", "N", "Give NoData where fewer scenes are valid.", .recorded = true},
    [PER] = {"per", "PERIOD",
             "Write a file for each period. Its date goes in place of {date} in the output's name, or else "
             "at the end.",
             .recorded = true, .choices = period_at},
    {0},
};
static const kit_group reduction_options = {"Reduction", options};

typedef struct {
    ta_reducer *items;
    int count;
} reducers;

static reducers wanted_reducers(kit_job *job)
{
    int count = 0;
    const char *given = kit_value(job, &options[REDUCE]),
               **names = given ? kit_split_list(job, given, &count) : NULL;
    reducers list = {kit_alloc(job, (size_t)count + 1, sizeof(ta_reducer)), kit_given(job, &options[BEST])};
    list.items[0].reduction = TA_REDUCE_BEST;
    ta_error err;
    for (int i = 0; i < count; i++, list.count++)
        if (kit_accept_call(job, ta_reducer_parse(names[i], &list.items[list.count], &err), &err) &&
            list.items[list.count].reduction == TA_REDUCE_BEST)
            kit_wrong(job, "the best pixel needs a score: write --best EXPR");
    if (list.count == 0)
        kit_wrong_usage(job, "say how to reduce the scenes: add --reduce median, or --best EXPR");
    return list;
}

static const char *dated_path(kit_job *job, const char *path, ta_date start, ta_period period)
{
    static const int date_lengths[] = {[TA_PERIOD_DAY] = sizeof "2019-12-31" - 1,
                                       [TA_PERIOD_MONTH] = sizeof "2019-12" - 1,
                                       [TA_PERIOD_YEAR] = sizeof "2019" - 1};
    if (!path)
        return NULL;
    const char *mark = strstr(path, "{date}"), *dot = strrchr(path, '.');
    const char *extension = dot && !strchr(dot, '/') ? dot : path + strlen(path),
               *cut = mark ? mark : extension;
    path = kit_format(job, "%.*s%s%.*s%s", (int)(cut - path), path, mark ? "" : "_", date_lengths[period],
                      ta_date_text(start).text, mark ? mark + strlen("{date}") : cut);
    return strstr(path, "{date}") ? dated_path(job, path, start, period) : path;
}

/* On a second run, a glob may well match the first one's result. */
static void warn_of_own_output(kit_job *job, const char *path, const cli_inputs *inputs)
{
    struct stat output, input;
    for (int i = 0; path && i < inputs->count && stat(path, &output) == 0; i++)
        if (inputs->items[i].layer && inputs->items[i].path && stat(inputs->items[i].path, &input) == 0 &&
            input.st_dev == output.st_dev && input.st_ino == output.st_ino)
            kit_warn(job,
                     "%s is the output, and also counts as one of the scenes: give it a name that the globs "
                     "don't match",
                     inputs->items[i].path);
}

static void write_scenes(kit_job *job, const cli_output *output, ta_layer *composite,
                         const cli_inputs *inputs)
{
    warn_of_own_output(job, output->file.path, inputs);
    cli_write(job, output, composite, inputs, job->operands[0]);
}

static void write_periods(kit_job *job, cli_output output, const ta_series *series, const ta_periods *periods,
                          ta_period period)
{
    const char *path = output.file.path;
    for (int i = 0; i < periods->count; i++) {
        output.file.path = dated_path(job, path, periods->starts[i], period);
        cli_check_output(job, &output);
    }
    for (int i = 0; i < periods->count && kit_ok(job); i++) {
        const ta_date next = i + 1 < periods->count ? periods->starts[i + 1] : (ta_date){0};
        const cli_inputs inputs = cli_series_inputs(job, series, periods->starts[i], next);
        output.file.path = dated_path(job, path, periods->starts[i], period);
        *output.storing.counts = (ta_counts){0};
        write_scenes(job, &output, periods->layers[i], &inputs);
    }
}

static void run(kit_job *job)
{
    const reducers how = wanted_reducers(job);
    const ta_composite_options limits = {sizeof limits,
                                         kit_integer(job, &options[MIN_COUNT], 1, TA_MAX_SCENES, 1)};
    const ta_period period = (ta_period)(TA_PERIOD_DAY + kit_choice(job, &options[PER], -1));
    cli_output output = cli_wanted_output(job, TA_FLOAT32);
    const char *path = output.file.path;
    if (path && !period && strstr(path, "{date}"))
        kit_wrong(job, "{date} in the output's name goes with --per day, month or year");
    if (!path || !period)
        cli_check_output(job, &output);
    const ta_grid_options grid = cli_wanted_grid(job);
    const ta_series *series = cli_read_series(job, kit_value(job, &options[BEST]), &grid, NULL);
    const cli_inputs inputs = cli_series_inputs(job, series, (ta_date){0}, (ta_date){0});
    if (period) {
        const ta_periods *periods = ta_series_composite_per(series, period, how.items, how.count, &limits,
                                                            output.type, &output.storing);
        if (periods)
            write_periods(job, output, series, periods, period);
        return;
    }
    ta_layer *composite =
        ta_series_composite(series, how.items, how.count, &limits, output.type, &output.storing);
    if (composite)
        write_scenes(job, &output, composite, &inputs);
}

static const kit_group *const groups[] = {
    &reduction_options, &cli_input_options,  &cli_scene_options, &cli_series_options, &cli_formula_options,
    &kit_file_options,  &cli_output_options, &cli_grid_options,  &kit_run_options,    NULL};

static const kit_example examples[] = {
    {"The median NDVI of many dates, and how many were valid",
     "tilealg composite ndvi red='dates/*_red.tif' nir='dates/*_nir.tif' --reduce median,count -o "
     "median.tif"},
    {"Each month's greenest pixel, with its date",
     "tilealg composite '[red, nir]' red='dates/*_red.tif' nir='dates/*_nir.tif' --best ndvi --reduce "
     "date_of_max --per month -o 'green_{date}.tif'"},
    {"A mosaic of scene folders, without their clouds",
     "tilealg composite ndvi --scene 'scene*' --mask clear --reduce first -o mosaic.tif"},
    {0},
};

const kit_command cli_composite = {
    "composite",
    "Reduce many scenes to one, cell by cell.",
    "EXPR NAME='GLOB'[:BAND]... --reduce HOW -o OUT.tif",
    "Computes EXPR for each scene as calc does, then reduces over the scenes, "
    "skipping NoData. The output covers their union, so "
    "neighbouring scenes make a mosaic.\n"
    "The files of the globs are paired in sorted order, and their dates are "
    "read from their names. A name may be given several times, "
    "and one with a single plain file serves all scenes. Here --scene takes a "
    "glob too, and each folder is a scene. Scenes may also come from a table, or from STAC. Those of one "
    "pass are mosaicked first, so overlaps count once.",
    groups,
    examples,
    .takes_formula = true,
    .run = run};

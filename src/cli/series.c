/* tilealg series */
#include <string.h>

#include "cli/formula.h"
#include "cli/grid.h"
#include "cli/output.h"
#include "cli/scenes.h"
#include "cmdkit/options.h"
#include "cmdkit/text.h"
#include "frontend/frontend.h"

static const char *filling_at(int position)
{
    static const char *const ways[] = {
        [TA_GAPS_LINEAR] = "linear", [TA_GAPS_NEAREST] = "nearest", [TA_GAPS_PREVIOUS] = "previous", NULL};
    return ways[position];
}

enum { EVERY, GAPS, MAX_GAP, SMOOTH, PHENOLOGY, THRESHOLD };
static const kit_option options[] = {
    [EVERY] = {"every", "STEP",
               "The step between dates, in days, weeks, months or years: 10d, 2w, 1m, 1y. They run from "
               "--from or the first scene, up to the last scene.",
               .recorded = true},
    [GAPS] = {"gaps", "HOW",
              "How a date gets its value from the valid observations on either side; by default linear.",
              .recorded = true, .choices = filling_at},
    [MAX_GAP] = {"max-gap", "DAYS", "Give NoData between two valid observations that are further apart.",
                 .recorded = true},
    [SMOOTH] = {"smooth", "METHOD",
                "savgol:WINDOW,ORDER fits polynomials to the filled dates, as in savgol:7,2. "
                "whittaker:LAMBDA fits a curve to the observations, stiffer as LAMBDA grows: whittaker:10.",
                .recorded = true},
    [PHENOLOGY] = {"phenology", NULL,
                   "Write the season instead: start, end, peak_date, peak_value, amplitude and integral. "
                   "Dates are days since 1970-01-01.",
                   .recorded = true},
    [THRESHOLD] = {"threshold", "SHARE",
                   "The share of the amplitude at which the season starts and ends; by default 0.5.",
                   .recorded = true},
    {0},
};
static const kit_group time_options = {"Dates", options};

enum { MOST_DAYS = 100000 };

static ta_regular_options wanted_dates(kit_job *job)
{
    const char *gap = kit_value(job, &options[MAX_GAP]);
    ta_regular_options wanted = {sizeof wanted, .first = cli_wanted_dates(job).first,
                                 .gaps = (ta_gap_filling)kit_choice(job, &options[GAPS], TA_GAPS_LINEAR)};
    const char *step = kit_value(job, &options[EVERY]), *smoothing = kit_value(job, &options[SMOOTH]);
    ta_error err;
    if (step)
        kit_accept(job, ta_regular_parse_step(step, &wanted, &err), &err);
    else
        kit_wrong_usage(job, "say how far apart the dates are: add --every 10d");
    if (smoothing)
        kit_accept(job, ta_regular_parse_smoothing(smoothing, &wanted, &err), &err);
    if (gap) {
        const size_t length = strlen(gap);
        const char *days = kit_format(job, "%.*s", (int)length - (length > 1 && gap[length - 1] == 'd'), gap);
        wanted.max_gap = kit_read_integer(job, &options[MAX_GAP], days, 1, MOST_DAYS);
    }
    return wanted;
}

static ta_phenology_options wanted_season(kit_job *job, const char *path)
{
    ta_phenology_options wanted = {.size = sizeof wanted};
    const bool is_wanted = kit_given(job, &options[PHENOLOGY]);
    if (kit_numbers(job, &options[THRESHOLD], 1, 1, &wanted.threshold) && !is_wanted)
        kit_wrong(job, "--threshold goes with --phenology");
    if (kit_given(job, &options[THRESHOLD]) && !(wanted.threshold > 0 && wanted.threshold < 1))
        kit_wrong(job, "--threshold is a share of the amplitude, above 0 and below 1, such as 0.2");
    if (is_wanted && path && strstr(path, "{date}"))
        kit_wrong(job, "--phenology writes one file, so its name cannot have {date}");
    return wanted;
}

static const char *with_date(kit_job *job, const char *path, ta_date date)
{
    for (const char *mark; (mark = strstr(path, "{date}"));)
        path = kit_format(job, "%.*s%s%s", (int)(mark - path), path, ta_date_text(date).text,
                          mark + strlen("{date}"));
    return path;
}

static void write_each_date(kit_job *job, cli_output output, ta_layer *dates, const cli_inputs *inputs)
{
    const int count = ta_layer_scene_count(dates);
    const char **paths = kit_alloc(job, (size_t)count, sizeof(const char *));
    for (int i = 0; i < count && kit_ok(job); i++) {
        cli_output one = output;
        one.file.path = paths[i] = with_date(job, output.file.path, ta_layer_date(dates, i));
        cli_check_output(job, &one);
        cli_warn_of_own_output(job, paths[i], inputs);
    }
    output.scene_paths = paths;
    cli_write(job, &output, dates, inputs, job->operands[0]);
}

static void run(kit_job *job)
{
    const ta_regular_options regular = wanted_dates(job);
    const cli_output output = cli_wanted_output(job, TA_FLOAT32);
    const char *path = output.file.path;
    const ta_phenology_options season = wanted_season(job, path);
    const bool each_date = path && strstr(path, "{date}"), is_season = kit_given(job, &options[PHENOLOGY]);
    if (!each_date)
        cli_check_output(job, &output);
    const ta_grid_options grid = cli_wanted_grid(job);
    const ta_series *series = cli_read_series(job, NULL, &grid, NULL);
    if (!series)
        return;
    const cli_inputs inputs = cli_series_inputs(job, series, (ta_date){0}, (ta_date){0});
    const ta_cell_type exact = ta_cell_type_of(TA_FLOAT64);
    ta_layer *dates =
        ta_layer_regular_dates(ta_series_layer(series, exact), &regular, is_season ? exact : output.type,
                               is_season ? NULL : &output.storing);
    if (!kit_ok(job) && !ta_series_at(series, 0)->date.year)
        kit_hint(job, TA_ERR_MISMATCH,
                 "A series needs dates: put them in the files' names, as in a_2019-12-31.tif, or in the "
                 "column \"date\" of a table for --scenes.");
    if (!dates)
        return;
    if (each_date) {
        write_each_date(job, output, dates, &inputs);
        return;
    }
    cli_warn_of_own_output(job, path, &inputs);
    ta_layer *result = is_season ? ta_layer_phenology(dates, &season, output.type, &output.storing)
                                 : ta_layer_scenes_as_bands(dates);
    cli_write(job, &output, result, &inputs, job->operands[0]);
}

static const kit_group *const groups[] = {
    &time_options,     &cli_input_options,  &cli_scene_options, &cli_series_options, &cli_formula_options,
    &kit_file_options, &cli_output_options, &cli_grid_options,  &kit_run_options,    NULL};

static const kit_example examples[] = {
    {"NDVI every ten days, with the gaps filled: a band for each date",
     "tilealg series ndvi red='dates/*_red.tif' nir='dates/*_nir.tif' --every 10d -o filled.tif"},
    {"Smoothed, in a file for each date",
     "tilealg series ndvi red='dates/*_red.tif' nir='dates/*_nir.tif' --every 2w --smooth whittaker:10 -o "
     "'smooth_{date}.tif'"},
    {"When the season starts, peaks and ends",
     "tilealg series ndvi red='dates/*_red.tif' nir='dates/*_nir.tif' --every 5d --smooth whittaker:10 "
     "--phenology -o season.tif"},
    {0},
};

const kit_command cli_series = {
    "series",
    "Give each cell's values on regular dates, filled and smoothed.",
    "EXPR NAME='GLOB'[:BAND]... --every STEP -o OUT.tif",
    "Computes EXPR for each scene as composite does. Each regular date then gets a value from the cell's "
    "valid observations on either side, at their true dates. Dates before its first or after its last are "
    "NoData. Scenes of one pass are mosaicked, and other valid values of one day count as their mean.\n"
    "The output has a band for each date, named by it. With {date} in its name, each date gets a file.",
    groups,
    examples,
    .takes_formula = true,
    .run = run};

/* tilealg composite */
#include "cli/composite.h"

#include <stdlib.h>
#include <string.h>

#include "cli/formula.h"
#include "cli/grid.h"
#include "cmdkit/options.h"
#include "cmdkit/text.h"
#include "frontend/frontend.h"

static const char *period_at(int position)
{
    static const char *const periods[] = {"day",  "month",  "year",          "dekad",
                                          "week", "season", "month-of-year", NULL};
    return periods[position];
}

static const char *anomaly_at(int position)
{
    static const char *const kinds[] = {[TA_ANOMALY_DIFFERENCE] = "difference", [TA_ANOMALY_Z] = "z", NULL};
    return kinds[position];
}

enum { REDUCE, BEST, MIN_COUNT, PER, ANOMALY, BASELINE };
static const kit_option options[] = {
    [REDUCE] = {"reduce", "HOW[,HOW...]",
                "A band for each of: min, max, mean, sum, stddev, count, median, pNN, first, last, mode, "
                "date_of_min, date_of_max (days since 1970-01-01); the trends slope, intercept, r2, sen, "
                "pvalue (slopes are per year); medoid, geomedian (of all bands together).",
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
    [ANOMALY] =
        {"anomaly", "KIND",
         "With --per: each period's departure from the mean of the same period in the baseline's years, "
         "as it is or in their standard deviations.",
         .recorded = true, .choices = anomaly_at},
    [BASELINE] = {"baseline", "FROM,TO",
                  "The years for --anomaly, such as 1991,2020, whatever --from and --to are. By default, "
                  "those of all the scenes chosen.",
                  .recorded = true},
    {0},
};
const kit_group cli_reduction_options = {"Reduction", options};

static cli_reducers wanted_reducers(kit_job *job)
{
    int count = 0;
    const char *given = kit_value(job, &options[REDUCE]),
               **names = given ? kit_split_list(job, given, &count) : NULL;
    cli_reducers list = {kit_alloc(job, (size_t)count + 1, sizeof(ta_reducer)),
                         kit_given(job, &options[BEST])};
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

/* A year, or its first or last day as `day` has it. 0 for anything else. */
static int read_year(const char *text, const char *day)
{
    const bool is_year = strspn(text, "0123456789") == 4 && (!text[4] || strcmp(text + 4, day) == 0);
    return is_year ? (int)strtol(text, NULL, 10) : 0;
}

static ta_anomaly_options wanted_anomaly(kit_job *job, ta_period period)
{
    ta_anomaly_options anomaly = {sizeof anomaly, .kind = (ta_anomaly)kit_choice(job, &options[ANOMALY], 0)};
    const char *baseline = kit_value(job, &options[BASELINE]);
    if (kit_given(job, &options[ANOMALY]) && (!period || period == TA_PERIOD_MONTH_OF_YEAR))
        kit_wrong(job,
                  "--anomaly compares a period with the same one in other years: add --per month, or day, "
                  "week, dekad, season or year");
    if (!baseline)
        return anomaly;
    if (!kit_given(job, &options[ANOMALY]))
        kit_wrong(job, "--baseline goes with --anomaly difference or z");
    int count;
    const char **years = kit_split_list(job, baseline, &count);
    if (count == 2) {
        anomaly.first_year = read_year(years[0], "-01-01");
        anomaly.last_year = read_year(years[1], "-12-31");
    }
    if (!anomaly.first_year || anomaly.last_year < anomaly.first_year)
        kit_wrong(job, "--baseline takes its first and last year, such as 1991,2020, not \"%s\"", baseline);
    return anomaly;
}

cli_reduction cli_wanted_reduction(kit_job *job)
{
    cli_reduction wanted = {wanted_reducers(job), .is_anomaly = kit_given(job, &options[ANOMALY]),
                            .score = kit_value(job, &options[BEST])};
    wanted.limits = (ta_composite_options){sizeof wanted.limits,
                                           kit_integer(job, &options[MIN_COUNT], 1, TA_MAX_SCENES, 1)};
    wanted.period = (ta_period)(TA_PERIOD_DAY + kit_choice(job, &options[PER], -1));
    wanted.anomaly = wanted_anomaly(job, wanted.period);
    wanted.dates = cli_wanted_dates(job);
    if (kit_ok(job))
        ta_anomaly_widen_dates(wanted.period, &wanted.anomaly, &wanted.dates.first, &wanted.dates.last);
    return wanted;
}

const ta_periods *cli_reduce_periods(const ta_series *series, const cli_reduction *wanted,
                                     const cli_output *output)
{
    const ta_periods *periods =
        ta_series_composite_per(series, wanted->period, wanted->how.items, wanted->how.count, &wanted->limits,
                                wanted->is_anomaly ? ta_cell_type_of(TA_FLOAT64) : output->type,
                                wanted->is_anomaly ? NULL : &output->storing);
    return wanted->is_anomaly
               ? ta_periods_anomaly(periods, wanted->period, &wanted->anomaly, output->type, &output->storing)
               : periods;
}

const char *cli_dated_path(kit_job *job, const char *path, ta_date start, ta_period period)
{
    if (!path)
        return NULL;
    const char *mark = strstr(path, "{date}"), *dot = strrchr(path, '.');
    const char *extension = dot && !strchr(dot, '/') ? dot : path + strlen(path),
               *cut = mark ? mark : extension;
    path = kit_format(job, "%.*s%s%s%s", (int)(cut - path), path, mark ? "" : "_",
                      ta_period_name(period, start).text, mark ? mark + strlen("{date}") : cut);
    return strstr(path, "{date}") ? cli_dated_path(job, path, start, period) : path;
}

static void write_scenes(kit_job *job, const cli_output *output, ta_layer *composite,
                         const cli_inputs *inputs)
{
    cli_warn_of_own_output(job, output->file.path, inputs);
    cli_write(job, output, composite, inputs, job->operands[0]);
}

static cli_inputs inputs_of_period(kit_job *job, const ta_series *series, const ta_periods *periods,
                                   ta_period period, int position)
{
    const ta_date start = periods->starts[position], none = {0};
    if (kit_given(job, &options[ANOMALY]))
        return cli_series_inputs(job, series, none, none);
    if (period != TA_PERIOD_MONTH_OF_YEAR)
        return cli_series_inputs(job, series, start,
                                 position + 1 < periods->count ? periods->starts[position + 1] : none);
    cli_inputs inputs = cli_series_inputs(job, series, none, none);
    int kept = 0;
    for (int i = 0; i < inputs.count; i++)
        if (inputs.items[i].date.month == start.month)
            inputs.items[kept++] = inputs.items[i];
    inputs.count = kept;
    return inputs;
}

static void write_periods(kit_job *job, cli_output output, const ta_series *series, const ta_periods *periods,
                          ta_period period)
{
    const char *path = output.file.path;
    for (int i = 0; i < periods->count; i++) {
        output.file.path = cli_dated_path(job, path, periods->starts[i], period);
        cli_check_output(job, &output);
    }
    for (int i = 0; i < periods->count && kit_ok(job); i++) {
        const cli_inputs inputs = inputs_of_period(job, series, periods, period, i);
        output.file.path = cli_dated_path(job, path, periods->starts[i], period);
        *output.storing.counts = (ta_counts){0};
        write_scenes(job, &output, periods->layers[i], &inputs);
    }
}

typedef struct {
    kit_job *job;
    const cli_reduction *wanted;
    const cli_output *output;
    ta_layer *first; /* that was built */
} planned_composite;

static ta_layer *reduce_planned(const ta_series *series, void *user)
{
    planned_composite *planned = user;
    const cli_reduction *wanted = planned->wanted;
    ta_layer *composite = ta_series_composite(series, wanted->how.items, wanted->how.count, &wanted->limits,
                                              planned->output->type, &planned->output->storing);
    if (!planned->first) {
        cli_review_series(planned->job, series);
        planned->first = composite;
    }
    return composite;
}

static bool may_plan(kit_job *job, const cli_output *output, cli_reducers how)
{
    return output->part_side && output->file.path && !strstr(output->file.path, "{band}") &&
           !kit_given(job, &options[PER]) &&
           !ta_composite_needs_all_scenes(how.items, how.count, output->type, &output->storing);
}

static void run(kit_job *job)
{
    if (!cli_read_formula_file(job))
        return;
    const cli_reduction wanted = cli_wanted_reduction(job);
    const ta_period period = wanted.period;
    cli_output output = cli_wanted_output(job, TA_FLOAT32);
    const char *path = output.file.path;
    if (path && !period && strstr(path, "{date}"))
        kit_wrong(job, "{date} in the output's name goes with --per, such as --per month");
    if (!path || !period)
        cli_check_output(job, &output);
    const ta_grid_options grid = cli_wanted_grid(job);
    const ta_scene_plan *plan = NULL;
    const ta_series *series = may_plan(job, &output, wanted.how)
                                  ? cli_read_series_or_plan(job, wanted.score, &grid, &plan)
                                  : cli_read_series_within(job, wanted.score, &grid, NULL, wanted.dates);
    if (plan) {
        planned_composite planned = {job, &wanted, .output = &output};
        cli_write_plan(job, &output, plan, reduce_planned, &planned, &planned.first, job->operands[0]);
        return;
    }
    const cli_inputs inputs = cli_series_inputs(job, series, (ta_date){0}, (ta_date){0});
    if (period) {
        const ta_periods *periods = cli_reduce_periods(series, &wanted, &output);
        if (periods)
            write_periods(job, output, series, periods, period);
        return;
    }
    ta_layer *composite = ta_series_composite(series, wanted.how.items, wanted.how.count, &wanted.limits,
                                              output.type, &output.storing);
    if (composite)
        write_scenes(job, &output, composite, &inputs);
}

static const kit_group *const groups[] = {&cli_reduction_options, &cli_input_options,
                                          &cli_scene_options,     &cli_series_options,
                                          &cli_formula_options,   &kit_file_options,
                                          &cli_output_options,    &cli_grid_options,
                                          &kit_run_options,       NULL};

static const kit_example examples[] = {
    {"The median NDVI of many dates, and how many were valid",
     "tilealg composite ndvi red='dates/*_red.tif' nir='dates/*_nir.tif' --reduce median,count -o "
     "median.tif"},
    {"Each month's greenest pixel, with its date",
     "tilealg composite '[red, nir]' red='dates/*_red.tif' nir='dates/*_nir.tif' --best ndvi --reduce "
     "date_of_max --per month -o 'green_{date}.tif'"},
    {"The trend of NDVI per year, and its significance",
     "tilealg composite ndvi red='dates/*_red.tif' nir='dates/*_nir.tif' --reduce sen,pvalue -o trend.tif"},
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

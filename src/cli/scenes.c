#include "cli/scenes.h"

#include <stdlib.h>
#include <string.h>

#include "cli/formula.h"
#include "cmdkit/options.h"
#include "cmdkit/text.h"

enum { TABLE, FROM, TO, KEEP_ORDER, SKIP };
static const kit_option options[] = {
    [TABLE] = {"scenes", "TABLE.csv",
               "A row for each scene: a column of files for each name, or \"scene\" for folders; and perhaps "
               "date, scale and offset.",
               .recorded = true},
    [FROM] = {"from", "DATE", "Leave out the scenes before this date, written as 2019-12-31.",
              .recorded = true},
    [TO] = {"to", "DATE", "Leave out the scenes after this date.", .recorded = true},
    [KEEP_ORDER] =
        {"keep-order", NULL,
         "Take the scenes as they are listed, not by date: for a mosaic with the best scene first.",
         .recorded = true},
    [SKIP] = {"skip-unreadable", NULL, "List the scenes that cannot be opened, and go on without them.",
              .recorded = true},
    {0},
};
const kit_group cli_series_options = {NULL, options};

static ta_date read_limit(kit_job *job, const kit_option *option)
{
    const char *text = kit_value(job, option);
    const ta_date date = ta_date_in_path(text);
    if (text && (!date.year || strlen(text) > sizeof "2019-12-31" - 1))
        kit_wrong(job, "--%s takes a date from 1970 on, such as 2019-12-31, not \"%s\"", option->name, text);
    return date;
}

static const char *label_of(const cli_scene *scene)
{
    return scene->folder ? scene->folder : scene->sources[0];
}

static bool is_in_range(kit_job *job, const cli_scene *scene)
{
    const ta_date from = read_limit(job, &options[FROM]), to = read_limit(job, &options[TO]);
    if (!scene->date.year)
        return (!from.year && !to.year) ||
               kit_fail(job, "%s has no date in its name: give the dates in a table for --scenes",
                        label_of(scene));
    const int day = ta_date_to_days(scene->date);
    return (!from.year || day >= ta_date_to_days(from)) && (!to.year || day <= ta_date_to_days(to));
}

/* The table's scale and offset, in place of those of the inputs from `first` on. */
static void rescale(cli_inputs *inputs, int first, ta_scaling given)
{
    for (cli_input *input = inputs->items + first;
         !(isnan(given.scale) && isnan(given.offset)) && input < inputs->items + inputs->count; input++)
        for (int band = 0; band < ta_layer_band_count(input->layer); band++) {
            ta_band_info info = *ta_layer_band(input->layer, band);
            info.scaling = (ta_scaling){isnan(given.scale) ? info.scaling.scale : given.scale,
                                        isnan(given.offset) ? info.scaling.offset : given.offset};
            /* A product's thermal band has a scale of its own. */
            if (input->file || strcmp(input->name, "thermal") != 0)
                input->layer = ta_layer_with_band(input->layer, band, &info);
        }
}

static cli_inputs open_scene(kit_job *job, const cli_scene_list *list, cli_scene *scene)
{
    cli_inputs inputs = {0};
    const ta_scaling unchanged = {NAN, NAN};
    if (scene->folder) {
        const ta_scaling given = scene->scalings ? scene->scalings[0] : unchanged;
        const ta_scene *found = cli_add_scene(job, &inputs, NULL, scene->folder, given.offset);
        if (!found)
            return inputs;
        rescale(&inputs, 0, given);
        scene->date = scene->date.year && (scene->scalings || !found->date.year) ? scene->date : found->date;
    }
    for (int k = 0; k < list->name_count && cli_add_file(job, &inputs, list->names[k], scene->sources[k]);
         k++) {
        /* It may have taken the place of one of the folder's bands. */
        cli_inputs added = {inputs.items, .count = 1};
        while (strcmp(added.items->name, list->names[k]) != 0)
            added.items++;
        rescale(&added, 0, scene->scalings ? scene->scalings[k + 1] : unchanged);
    }
    for (const ta_expr_definition *number = scene->constants;
         number && number < scene->constants + scene->constant_count; number++) {
        for (int k = 0; k < inputs.definition_count; k++)
            if (strcmp(inputs.definitions[k].name, number->name) == 0)
                kit_wrong(job,
                          "%s is both a column of the table and a name that %s defines: rename the column",
                          number->name, label_of(scene));
        cli_define(job, &inputs, number->name, number->formula);
    }
    return inputs;
}

/* A failure would stay in the job's flow, so this tries the scene in one of its own. */
static bool is_readable(kit_job *job, const cli_scene_list *list, cli_scene scene)
{
    kit_job trial = kit_trial(job);
    open_scene(&trial, list, &scene);
    const bool readable = kit_ok(&trial) || trial.status == TA_ERR_ARGUMENT || trial.status == TA_ERR_MEMORY;
    if (!readable)
        kit_warn(job, "skipping the scene of %s: %s", label_of(&scene), trial.failure);
    kit_free(&trial);
    return readable;
}

typedef struct {
    ta_scene_formula formula;
    cli_inputs inputs;
    int position;
} opened_scene;

static int compare_dates(const void *a, const void *b)
{
    const opened_scene *p = a, *q = b;
    const int days = ta_date_to_days(p->formula.date) - ta_date_to_days(q->formula.date);
    return days ? days : p->position - q->position;
}

static cli_series put_in_order(kit_job *job, opened_scene *opened, int count)
{
    int dated = 0, first = INT32_MAX, last = INT32_MIN;
    for (int i = 0; i < count; i++) {
        const int day = ta_date_to_days(opened[i].formula.date);
        dated += opened[i].formula.date.year != 0;
        first = day < first ? day : first;
        last = day > last ? day : last;
    }
    if (dated == count && !kit_given(job, &options[KEEP_ORDER]))
        qsort(opened, (size_t)count, sizeof *opened, compare_dates);
    if (dated == count && first == last)
        kit_notice(job, "%s of %s", kit_plural(job, count, "scene"),
                   ta_date_text(ta_date_from_days(first)).text);
    else if (dated == count)
        kit_notice(job, "%s, from %s to %s", kit_plural(job, count, "scene"),
                   ta_date_text(ta_date_from_days(first)).text, ta_date_text(ta_date_from_days(last)).text);
    else
        kit_notice(job, "%s in the order given; %d of them with no date", kit_plural(job, count, "scene"),
                   count - dated);
    const cli_series series = {count, kit_alloc(job, (size_t)count, sizeof(ta_scene_formula)),
                               kit_alloc(job, (size_t)count, sizeof(cli_inputs))};
    for (int i = 0; i < count; i++) {
        series.formulas[i] = opened[i].formula;
        series.inputs[i] = opened[i].inputs;
    }
    return series;
}

/* Scenes may differ in this, as Sentinel-2's do in their offset, so the job says each way once. */
static void tell_of_scaling(kit_job *job, const cli_inputs *inputs)
{
    for (const cli_input *input = inputs->items; input && input < inputs->items + inputs->count; input++) {
        const ta_band_info *band = ta_layer_band(input->layer, 0);
        if (band && (band->scaling.scale != 1 || band->scaling.offset != 0))
            kit_notice(job, "%s: applying scale %.10g and offset %.10g where a scene has them", input->name,
                       band->scaling.scale, band->scaling.offset);
    }
}

static cli_scene_list list_scenes(kit_job *job, int first, cli_inputs *shared)
{
    const char *table = kit_value(job, &options[TABLE]);
    const cli_scene_list globbed = cli_scenes_of_globs(job, first, shared);
    if (table && globbed.count > 0)
        kit_wrong(job, "--scenes lists the scenes, so it goes with no glob and no --scene; NAME=FILE adds a "
                       "file to all of them");
    if (!table && globbed.count == 0)
        kit_wrong_usage(job, "there are no scenes: add NAME='GLOB', --scene 'GLOB' or --scenes TABLE.csv");
    return table && kit_ok(job) ? cli_scenes_of_table(job, table) : globbed;
}

cli_series cli_read_series(kit_job *job, int first, const char *formula, const char *score)
{
    cli_inputs shared = {0};
    const cli_scene_list list = list_scenes(job, first, &shared);
    opened_scene *opened = kit_alloc(job, (size_t)list.count, sizeof *opened);
    int count = 0, skipped = 0;
    for (cli_scene *scene = list.scenes; scene && scene < list.scenes + list.count && kit_go_on(job);
         scene++) {
        if (scene->date.year && !is_in_range(job, scene))
            continue;
        if (kit_given(job, &options[SKIP]) && !is_readable(job, &list, *scene)) {
            skipped++;
            continue;
        }
        cli_inputs inputs = open_scene(job, &list, scene);
        if (!kit_ok(job) && job->status != TA_ERR_ARGUMENT && list.count > 1)
            kit_hint(job, job->status, "--skip-unreadable goes on without such scenes.");
        if (!kit_ok(job) || !is_in_range(job, scene))
            continue;
        for (int k = 0; k < shared.count; k++)
            cli_add_input(job, &inputs, shared.items[k]);
        const ta_expr *expr =
            cli_check_inputs(job, &inputs) ? cli_compile_scored(job, formula, score, &inputs) : NULL;
        if (!expr && count > 0)
            kit_hint(job, job->status, kit_format(job, "That is in the scene of %s.", label_of(scene)));
        tell_of_scaling(job, &inputs);
        opened[count] = (opened_scene){{expr, cli_layers(job, &inputs), scene->date}, inputs, count};
        count++;
    }
    if (count == 0)
        kit_fail(job, "none of the %s is left: %d cannot be read, and %d are outside --from and --to",
                 kit_plural(job, list.count, "scene"), skipped, list.count - skipped);
    return kit_ok(job) ? put_in_order(job, opened, count) : (cli_series){0};
}

cli_inputs cli_series_inputs(kit_job *job, const cli_series *series, ta_date first, ta_date end)
{
    cli_inputs all = {0};
    for (int i = 0; i < series->count; i++) {
        const ta_date date = series->formulas[i].date;
        if ((first.year && ta_date_to_days(date) < ta_date_to_days(first)) ||
            (end.year && ta_date_to_days(date) >= ta_date_to_days(end)))
            continue;
        for (int k = 0; k < series->inputs[i].count; k++) {
            cli_input input = series->inputs[i].items[k];
            input.name = date.year ? kit_format(job, "%s %s", ta_date_text(date).text, input.name)
                                   : kit_format(job, "%d %s", i + 1, input.name);
            all.items = kit_with_room(job, all.items, all.count, sizeof input);
            all.items[all.count++] = input;
        }
    }
    return all;
}

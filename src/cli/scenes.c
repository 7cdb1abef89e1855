#include "cli/scenes.h"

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

static bool names_a_day(const char *text)
{
    const size_t digits = strspn(text, "0123456789");
    return digits > 4 || (digits == 4 && text[4] && strchr(text + 5, text[4]));
}

static ta_date read_limit(kit_job *job, const kit_option *option)
{
    const char *text = kit_value(job, option);
    const ta_date date = ta_date_in_path(text);
    /* A month would be read as its first day. */
    if (text && (!date.year || strlen(text) > sizeof "2019-12-31" - 1 || !names_a_day(text)))
        kit_wrong(job, "--%s takes a date from 1970 on, such as 2019-12-31, not \"%s\"", option->name, text);
    return date;
}

static void add_globs(kit_job *job, ta_scene_list *list)
{
    ta_glob *globs = kit_alloc(job, (size_t)job->argument_count + (size_t)job->operand_count, sizeof *globs);
    int count = 0;
    const char *pattern;
    for (int position = 0; (pattern = kit_next(job, cli_scene_option(), &position));)
        globs[count++] = (ta_glob){NULL, pattern};
    for (int i = 1; i < job->operand_count && cli_check_named(job, job->operands[i]); i++) {
        pattern = job->operands[i];
        const char *name = kit_take_until(job, &pattern, '=');
        globs[count++] = (ta_glob){name, pattern};
    }
    if (!kit_ok(job))
        return;
    ta_scene_list_add_globs(list, globs, count);
    kit_hint(job, TA_ERR_MISMATCH, "Narrow the globs, or list the scenes in a table for --scenes.");
}

static const ta_scene_list *list_scenes(kit_job *job)
{
    ta_scene_list *list = ta_scene_list_new(job->flow);
    const char *table = kit_value(job, &options[TABLE]);
    if (table)
        cli_add_scene_table(job, list, table);
    const int rows = ta_scene_list_count(list);
    add_globs(job, list);
    if (table && ta_scene_list_count(list) > rows)
        kit_wrong(job, "--scenes lists the scenes, so it goes with no glob and no --scene; NAME=FILE adds a "
                       "file to all of them");
    if (ta_scene_list_count(list) == 0)
        kit_wrong_usage(job, "there are no scenes: add NAME='GLOB', --scene 'GLOB' or --scenes TABLE.csv");
    return list;
}

typedef struct {
    kit_job *job;
    bool stopped_the_job;
} unreadable_scenes;

static void note_unreadable(const char *scene, const char *why, void *user)
{
    unreadable_scenes *seen = user;
    if (kit_given(seen->job, &options[SKIP]))
        kit_warn(seen->job, "skipping the scene of %s: %s", scene, why);
    else
        seen->stopped_the_job = true;
}

static const ta_series *compile_series(kit_job *job, const char *score, const ta_grid_options *grid)
{
    const ta_scene_list *list = list_scenes(job);
    const ta_input_options inputs = cli_wanted_inputs(job);
    const ta_scene_options folders = cli_wanted_scene(job, NULL);
    unreadable_scenes seen = {job, false};
    ta_series_options wanted = {sizeof wanted,
                                .mask = cli_wanted_mask(job),
                                .score = score,
                                .first = read_limit(job, &options[FROM]),
                                .last = read_limit(job, &options[TO]),
                                .keep_order = kit_given(job, &options[KEEP_ORDER]),
                                .inputs = &inputs,
                                .folders = &folders,
                                .grid = grid,
                                .skip_unreadable = kit_given(job, &options[SKIP]),
                                .unreadable = note_unreadable,
                                .user = &seen};
    wanted.definitions = cli_settings(job, &wanted.definition_count);
    const ta_series *series = kit_ok(job) ? ta_scene_list_compile(list, job->operands[0], &wanted) : NULL;
    if (!kit_ok(job) && seen.stopped_the_job && ta_scene_list_count(list) > 1)
        kit_hint(job, job->status, "--skip-unreadable goes on without such scenes.");
    for (int i = 0; i < ta_series_count(series) && kit_ok(job); i++) {
        const ta_series_scene *scene = ta_series_at(series, i);
        if (i == 0 || scene->expr != ta_series_at(series, i - 1)->expr) {
            cli_check_inputs(job, scene->inputs);
            cli_review_formula(job, scene->expr, scene->inputs);
        }
    }
    return kit_ok(job) ? series : NULL;
}

const ta_series *cli_read_series(kit_job *job, const char *score, const ta_grid_options *grid)
{
    static const char advice[] = "the formula must come first: for the cells as they are, write A A='GLOB'";
    if (job->operand_count == 0)
        kit_wrong_usage(job, advice);
    if (!kit_ok(job))
        return NULL;
    const ta_series *series = compile_series(job, score, grid);
    /* NAME=FILE also reads as a formula with a named result, so only a failure shows that it was none. */
    const char *formula = job->operands[0], *after_name = formula + strcspn(formula, "=<>!([ ");
    if (after_name[0] == '=' && after_name[1] != '=')
        kit_hint(job, TA_ERR_ARGUMENT, kit_format(job, "If %s is an input, %s", formula, advice));
    return series;
}

cli_inputs cli_series_inputs(kit_job *job, const ta_series *series, ta_date first, ta_date end)
{
    cli_inputs all = {0};
    for (int i = 0; i < ta_series_count(series); i++) {
        const ta_series_scene *scene = ta_series_at(series, i);
        const ta_date date = scene->date;
        if ((first.year && ta_date_to_days(date) < ta_date_to_days(first)) ||
            (end.year && ta_date_to_days(date) >= ta_date_to_days(end)))
            continue;
        for (int k = 0; k < ta_inputs_count(scene->inputs); k++) {
            if (cli_is_unused(scene->expr, scene->inputs, k))
                continue;
            cli_input input = *ta_inputs_at(scene->inputs, k);
            input.date = date;
            input.name = date.year ? kit_format(job, "%s %s", ta_date_text(date).text, input.name)
                                   : kit_format(job, "%d %s", i + 1, input.name);
            all.items = kit_with_room(job, all.items, all.count, sizeof input);
            all.items[all.count++] = input;
        }
    }
    return all;
}

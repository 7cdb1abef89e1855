#include "cli/scenes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/formula.h"
#include "cmdkit/options.h"
#include "cmdkit/text.h"
#include "frontend/frontend.h"

enum { TABLE, STAC, COLLECTION, ALTERNATE, FROM, TO, WHERE, BANDS, KEEP_ORDER, SKIP };
static const kit_option options[] = {
    [TABLE] = {"scenes", "TABLE.csv",
               "A row for each scene: a column of files for each name, or \"scene\" for folders; and perhaps "
               "date, scale and offset. It may be a URL, and `tilealg scenes` writes one.",
               .recorded = true},
    [STAC] = {"stac", "FILE|URL", "Scenes from STAC items, a static catalog or a search API.",
              .repeats = true, .recorded = true},
    [COLLECTION] = {"collection", "NAME[,NAME...]", "Only the items of these STAC collections.",
                    .repeats = true, .recorded = true, .elsewhere = "collections"},
    [ALTERNATE] = {"alternate", "NAME", "Read STAC assets by their other link of this name, such as s3.",
                   .recorded = true},
    [FROM] = {"from", "DATE", "Leave out the scenes before this date, written as 2019-12-31.",
              .recorded = true},
    [TO] = {"to", "DATE", "Leave out the scenes after this date.", .recorded = true},
    [WHERE] = {"where", "EXPR",
               "Keep the scenes whose numbers, or date, year, month, day and doy, make this true, as in "
               "'cloud < 20'.",
               .recorded = true, .elsewhere = "filter"},
    [BANDS] = {"bands-as-scenes", NULL,
               "Take each band of a stack as a scene, dated by its name. FILE:WORD takes those with that "
               "word in it.",
               .recorded = true},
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
    ta_date date = ta_date_in_path(text);
    /* Climate records start before the years that are sought in names. */
    if (text && !date.year && strlen(text) == strlen("1961-01-01") &&
        strspn(text, "0123456789-") == strlen(text) && text[4] == '-' && text[7] == '-')
        date = (ta_date){(int)strtol(text, NULL, 10), (int)strtol(text + 5, NULL, 10),
                         (int)strtol(text + 8, NULL, 10)};
    /* A month would be read as its first day. */
    if (text && (!ta_date_is_valid(date) || strlen(text) > sizeof "2019-12-31" - 1 || !names_a_day(text)))
        kit_wrong(job, "--%s takes a date such as 2019-12-31, not \"%s\"", option->name, text);
    return date;
}

cli_dates cli_wanted_dates(kit_job *job)
{
    return (cli_dates){read_limit(job, &options[FROM]), read_limit(job, &options[TO])};
}

void cli_warn_of_own_output(kit_job *job, const char *path, const cli_inputs *inputs)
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

static void add_globs(kit_job *job, ta_scene_list *list, int first)
{
    ta_glob *globs = kit_alloc(job, (size_t)job->argument_count + (size_t)job->operand_count, sizeof *globs);
    int count = 0;
    const char *pattern;
    for (int position = 0; (pattern = kit_next(job, cli_scene_option(), &position));)
        globs[count++] = (ta_glob){NULL, pattern};
    for (int i = first; i < job->operand_count && cli_check_named(job, job->operands[i]); i++) {
        pattern = job->operands[i];
        const char *name = kit_take_until(job, &pattern, '=');
        globs[count++] = (ta_glob){name, pattern};
    }
    if (!kit_ok(job))
        return;
    ta_scene_list_add_globs(list, globs, count);
    kit_hint(job, TA_ERR_MISMATCH, "Narrow the globs, or list the scenes in a table for --scenes.");
}

bool cli_lists_scenes(const kit_job *job)
{
    return kit_given(job, &options[TABLE]) || kit_given(job, &options[STAC]);
}

static void add_stac(kit_job *job, ta_scene_list *list, const ta_series_options *wanted)
{
    const char *names = NULL, *value;
    for (int position = 0; (value = kit_next(job, &options[COLLECTION], &position));)
        names = kit_join(job, names, ",", value);
    ta_stac_options search = {sizeof search, .alternate = kit_value(job, &options[ALTERNATE])};
    if (names)
        search.collections = kit_split_list(job, names, &search.collection_count);
    for (int position = 0; (value = kit_next(job, &options[STAC], &position)) && kit_ok(job);)
        ta_scene_list_add_stac_for(list, value, &search, wanted);
}

/* All of the call's, for a table to tell which columns they use. */
static const char *formulas_of_call(kit_job *job, const char *formula)
{
    for (const kit_argument *given = job->arguments; given < job->arguments + job->argument_count; given++)
        if (given->option->value &&
            (strcmp(given->option->value, "EXPR") == 0 || strcmp(given->option->value, "NAME=VALUE") == 0))
            formula = kit_join(job, formula, " ", given->value);
    return formula;
}

/* With no `formula` the first operand is an input too. */
static const ta_scene_list *list_scenes(kit_job *job, const char *formula, const ta_series_options *wanted)
{
    ta_scene_list *list = ta_scene_list_new(job->flow);
    const char *table = kit_value(job, &options[TABLE]);
    for (int option = COLLECTION; option <= ALTERNATE; option++)
        if (kit_given(job, &options[option]) && !kit_given(job, &options[STAC]))
            kit_wrong(job, "--%s goes with --stac", options[option].name);
    for (int i = formula != NULL; i < job->operand_count; i++)
        cli_check_named(job, job->operands[i]);
    if (table)
        cli_add_scene_table(job, list, table, formula ? formulas_of_call(job, formula) : NULL);
    add_stac(job, list, wanted);
    const int listed = ta_scene_list_count(list);
    add_globs(job, list, formula != NULL);
    if (cli_lists_scenes(job) && ta_scene_list_count(list) > listed)
        kit_wrong(job,
                  "--%s lists the scenes, so it goes with no glob and no --scene; NAME=FILE adds a file to "
                  "all of them",
                  table ? "scenes" : "stac");
    if (ta_scene_list_count(list) == 0)
        kit_wrong_usage(
            job, "there are no scenes: add NAME='GLOB', --scene 'GLOB', --scenes TABLE.csv or --stac URL");
    return kit_ok(job) ? list : NULL;
}

static ta_series_options wanted_scenes(kit_job *job, const ta_grid_options *grid)
{
    ta_scene_options *presets = kit_alloc(job, 1, sizeof *presets);
    *presets = cli_wanted_scene(job, NULL);
    return (ta_series_options){sizeof(ta_series_options),
                               .first = read_limit(job, &options[FROM]),
                               .last = read_limit(job, &options[TO]),
                               .keep_order = kit_given(job, &options[KEEP_ORDER]),
                               .presets = presets,
                               .grid = grid,
                               .skip_unreadable = kit_given(job, &options[SKIP]),
                               .where = kit_value(job, &options[WHERE]),
                               .bands_as_scenes = kit_given(job, &options[BANDS])};
}

const ta_scene_plan *cli_plan_scenes(kit_job *job, const ta_grid_options *grid)
{
    const ta_series_options wanted = wanted_scenes(job, grid);
    return ta_scene_list_plan(list_scenes(job, NULL, &wanted), NULL, &wanted);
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

/* Before any is opened. */
static void require_one_pass(kit_job *job, const ta_scene_list *list, const ta_series_options *wanted)
{
    const ta_scene_plan *plan = ta_scene_list_plan(list, NULL, wanted);
    const ta_planned_scene *last = ta_scene_plan_at(plan, ta_scene_plan_count(plan) - 1);
    if (!last || last->merged == 0)
        return;
    const ta_date from = ta_scene_plan_at(plan, 0)->date, to = last->date;
    kit_wrong(job,
              "%s takes one scene or one pass, and there are %d%s. Narrow them with --from, --to or --where, "
              "or use "
              "`tilealg composite`: with --reduce first --per day, it writes a file for each date",
              job->command->name, last->merged + 1,
              from.year && to.year
                  ? kit_format(job, ", from %s to %s", ta_date_text(from).text, ta_date_text(to).text)
                  : "");
}

static void copy_names(ta_scene_list *copy, const ta_scene_list *list, int scene)
{
    const ta_asset *asset;
    for (int i = 0; (asset = ta_scene_list_asset(list, scene, i)); i++)
        ta_scene_list_add_asset(copy, scene, asset);
    const ta_scene_number *number;
    for (int i = 0; (number = ta_scene_list_number(list, scene, i)); i++)
        ta_scene_list_add_number(copy, scene, number->name, number->value);
    const ta_expr_definition *definition;
    for (int i = 0; (definition = ta_scene_list_definition(list, scene, i)); i++)
        ta_scene_list_add_definition(copy, scene, definition->name, definition->formula);
}

/* A table in a file is read again, since the formula says which of its columns are numbers. */
static const ta_scene_list *list_again(kit_job *job, const char *formula, const ta_series_options *wanted,
                                       const ta_scene_list *known)
{
    const char *table = kit_value(job, &options[TABLE]);
    struct stat file;
    if (!known || (table && stat(table, &file) == 0 && S_ISREG(file.st_mode)))
        return list_scenes(job, formula, wanted);
    ta_scene_list *copy = ta_scene_list_new(job->flow);
    for (int i = 0; i < ta_scene_list_count(known); i++)
        copy_names(copy, known, ta_scene_list_add(copy, ta_scene_list_entry(known, i)));
    copy_names(copy, known, TA_EVERY_SCENE);
    return copy;
}

void cli_review_series(kit_job *job, const ta_series *series)
{
    for (int i = 0; i < ta_series_count(series) && kit_ok(job); i++) {
        const ta_series_scene *scene = ta_series_at(series, i);
        if (i == 0 || scene->expr != ta_series_at(series, i - 1)->expr) {
            cli_check_inputs(job, scene->inputs);
            cli_review_formula(job, scene->expr, scene->inputs);
        }
    }
}

/* `wanted` is from wanted_scenes(). `listed` is NULL, or as for cli_read_series_again(), and `plan` as for
 * cli_read_series_or_plan(). */
static const ta_series *compile_series(kit_job *job, const char *formula, ta_series_options wanted,
                                       bool one_pass, const ta_scene_list **listed,
                                       const ta_scene_plan **plan)
{
    const ta_input_options inputs = cli_wanted_inputs(job);
    unreadable_scenes *seen = kit_alloc(job, 1, sizeof *seen);
    seen->job = job;
    wanted.mask = cli_wanted_mask(job);
    wanted.inputs = &inputs;
    wanted.unreadable = note_unreadable;
    wanted.user = seen;
    wanted.definitions = cli_settings(job, &wanted.definition_count);
    const ta_scene_list *list = list_again(job, formula, &wanted, listed ? *listed : NULL);
    if (listed)
        *listed = list;
    if (one_pass)
        require_one_pass(job, list, &wanted);
    if (plan && kit_ok(job) && cli_lists_scenes(job) &&
        (*plan = ta_scene_list_plan_if_many(list, formula, &wanted)))
        return NULL;
    const ta_series *series = kit_ok(job) ? ta_scene_list_compile(list, formula, &wanted) : NULL;
    if (!kit_ok(job) && seen->stopped_the_job && ta_scene_list_count(list) > 1)
        kit_hint(job, job->status, "--skip-unreadable goes on without such scenes.");
    cli_review_series(job, series);
    return kit_ok(job) ? series : NULL;
}

const ta_series *cli_read_one_pass(kit_job *job, const char *formula, const ta_grid_options *grid)
{
    return compile_series(job, formula, wanted_scenes(job, grid), true, NULL, NULL);
}

const ta_series *cli_read_series(kit_job *job, const char *score, const ta_grid_options *grid,
                                 const ta_grid *area)
{
    return cli_read_series_within(job, score, grid, area, cli_wanted_dates(job));
}

/* `wanted` is from wanted_scenes(). */
static const ta_series *read_series(kit_job *job, ta_series_options wanted, const ta_scene_plan **plan)
{
    static const char advice[] = "the formula must come first: for the cells as they are, write A A='GLOB'";
    if (job->operand_count == 0)
        kit_wrong_usage(job, advice);
    if (!kit_ok(job))
        return NULL;
    const ta_series *series = compile_series(job, job->operands[0], wanted, false, NULL, plan);
    /* NAME=FILE also reads as a formula with a named result, so only a failure shows that it was none. */
    const char *formula = job->operands[0], *after_name = formula + strcspn(formula, "=<>!([ ");
    if (after_name[0] == '=' && after_name[1] != '=')
        kit_hint(job, TA_ERR_ARGUMENT, kit_format(job, "If %s is an input, %s", formula, advice));
    return series;
}

const ta_series *cli_read_series_within(kit_job *job, const char *score, const ta_grid_options *grid,
                                        const ta_grid *area, cli_dates dates)
{
    ta_series_options wanted = wanted_scenes(job, grid);
    wanted.first = dates.first;
    wanted.last = dates.last;
    wanted.score = score;
    wanted.area = area;
    return read_series(job, wanted, NULL);
}

const ta_series *cli_read_series_again(kit_job *job, const char *score, const ta_grid_options *grid,
                                       cli_dates dates, const ta_scene_list **listed)
{
    ta_series_options wanted = wanted_scenes(job, grid);
    wanted.first = dates.first;
    wanted.last = dates.last;
    wanted.score = score;
    return kit_ok(job) ? compile_series(job, job->operands[0], wanted, false, listed, NULL) : NULL;
}

const ta_series *cli_read_series_or_plan(kit_job *job, const char *score, const ta_grid_options *grid,
                                         const ta_scene_plan **plan)
{
    ta_series_options wanted = wanted_scenes(job, grid);
    wanted.score = score;
    return read_series(job, wanted, plan);
}

const ta_series *cli_read_series_for_zones(kit_job *job, const ta_grid_options *grid, const ta_grid *area,
                                           bool keep_grids)
{
    ta_series_options wanted = wanted_scenes(job, grid);
    wanted.area = area;
    wanted.keep_grids = keep_grids;
    return read_series(job, wanted, NULL);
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
            if (ta_inputs_is_unused(scene->inputs, scene->expr, k))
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

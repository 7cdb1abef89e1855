#include "cli/view/map.h"

#include <stdlib.h>
#include <string.h>

#include <tilealg/remote.h>

#include "cli/formula.h"
#include "cli/grid.h"
#include "cli/operation.h"
#include "cmdkit/options.h"
#include "cmdkit/text.h"
#include "frontend/frontend.h"
#include "frontend/viewing.h"

/* For what a request sends. A kernel cannot be cancelled, so these bound how long one may run. */
enum { LONGEST_TEXT = 4096, MOST_WORK = 10000, MOST_PASSES = 8 };

/* Calls */

void view_copy_call(kit_job *job, const kit_job *call)
{
    int room = call->argument_count;
    for (int i = 0; kit_option_at(call->command, i); i++)
        room++;
    kit_argument *arguments = kit_alloc(job, (size_t)room, sizeof *arguments);
    const char **operands = kit_alloc(job, (size_t)call->operand_count + 1, sizeof *operands);
    job->arguments = memcpy(arguments, call->arguments, (size_t)call->argument_count * sizeof *arguments);
    job->operands = memcpy(operands, call->operands, (size_t)call->operand_count * sizeof *operands);
    job->argument_count = call->argument_count;
    job->operand_count = call->operand_count;
}

const kit_option *view_option(const kit_job *job, const char *name)
{
    const kit_option *option;
    for (int i = 0; (option = kit_option_at(job->command, i)) && strcmp(option->name, name) != 0; i++)
        continue;
    return option;
}

void view_set_option(kit_job *job, const char *name, const char *value)
{
    const kit_option *option = view_option(job, name);
    const int count = job->argument_count;
    job->argument_count = 0;
    for (int i = 0; i < count; i++)
        if (job->arguments[i].option != option)
            job->arguments[job->argument_count++] = job->arguments[i];
    if (value && *value)
        job->arguments[job->argument_count++] = (kit_argument){option, kit_format(job, "%s", value)};
}

static bool has_any(const kit_job *job, const kit_group *group)
{
    for (const kit_option *option = group->options; option->name; option++)
        if (kit_given(job, option))
            return true;
    return false;
}

static bool is_glob(const char *source)
{
    return ta_is_url(source) ? source[strcspn(source, "*?")] == '*'
                             : strpbrk(source, "*?[{") && !ta_source_exists(source);
}

/* Whether only composite could take these inputs and options. */
static bool is_over_scenes(const kit_job *job)
{
    bool is = has_any(job, &cli_reduction_options) || has_any(job, &cli_series_options);
    const char *folder;
    for (int position = 0, plain = 0; (folder = kit_next(job, cli_scene_option(), &position));)
        if (!strchr(folder, '=') || ta_source_exists(folder))
            is |= is_glob(folder) || ++plain > 1;
    for (int i = 1; i < job->operand_count; i++) {
        const char *word = job->operands[i], *equals = strchr(word, '=');
        is |= equals && is_glob(equals + 1);
        for (int k = 1; equals && k < i; k++)
            is |= strncmp(word, job->operands[k], (size_t)(equals + 1 - word)) == 0;
    }
    return is;
}

/* Files in place of a formula get names, and one that copies them. Returns the file, if there is just one. */
static const char *name_files(kit_job *job)
{
    static const char *const colors[] = {"red", "green", "blue"};
    const char **given = job->operands;
    const int count = job->operand_count;
    bool are_files = count > 0 && !cli_has_option(job, "scene") && !cli_lists_scenes(job);
    for (int i = 0; i < count; i++)
        are_files &= ta_source_exists(given[i]) || !strchr(given[i], '=');
    /* Otherwise the first is a formula, whose inputs lack their names. */
    if (!are_files || (count > 1 && !ta_source_exists(given[0])))
        return NULL;
    if (count != 1 && count != 3) {
        kit_wrong_usage(job,
                        "give one file, or three for red, green and blue; for dates, put a glob in quotes");
        return NULL;
    }
    job->operands = kit_alloc(job, (size_t)count + 2, sizeof *job->operands);
    job->operands[0] = count == 1 ? "A" : "[red, green, blue]";
    for (int i = 0; i < count; i++)
        job->operands[i + 1] = kit_format(job, "%s=%s", count == 1 ? "A" : colors[i], given[i]);
    job->operand_count++;
    return count == 1 ? given[0] : NULL;
}

static bool has_time_steps(kit_job *job)
{
    const cli_inputs inputs = cli_named_inputs(job, 1);
    const ta_axis *const *axes = kit_ok(job) ? ta_layer_axes(inputs.items->layer) : NULL;
    return axes && axes[0] && strcmp(axes[0]->name, "time") == 0 && axes[0]->count > 1 && !axes[0]->problem;
}

/* Building */

static void add_frame(view_map *map, view_frame frame)
{
    map->frames = kit_with_room(map->job, map->frames, map->frame_count, sizeof frame);
    map->frames[map->frame_count++] = frame;
}

static void build_calculation(view_map *map)
{
    kit_job *job = map->job;
    cli_inputs inputs = cli_named_inputs(job, 1);
    const ta_expr *expr = map->expr = cli_compile(job, map->formula, &inputs);
    map->inputs = inputs.set;
    if (!expr)
        return;
    map->work = ta_expr_work(expr);
    ta_layer **layers = cli_layers(job, &inputs);
    ta_layer *shown = map->calculated =
        ta_layer_calc(expr, layers, &map->grid, map->output.type, &map->output.storing);
    /* A copy in float32 would lose what the file's own type says of its colours. */
    map->is_plain_file =
        map->file && strcmp(map->formula, "A") == 0 && !*map->mask && !has_any(job, &cli_output_options);
    if (shown && map->is_plain_file)
        shown = cli_clipped(ta_layer_regrid_with(layers[0], ta_layer_grid(shown), &map->grid), &map->grid);
    add_frame(map, (view_frame){VIEW_RESULT, "", .layer = shown});
}

static void add_reductions(view_map *map)
{
    kit_job *job = map->job;
    const cli_reduction *wanted = &map->reduction;
    const char *names = NULL;
    for (int i = 0; i < wanted->how.count; i++)
        names = kit_join(job, names, ",", kit_format(job, "%s", ta_reducer_name(wanted->how.items[i]).text));
    if (!wanted->period) {
        add_frame(map, (view_frame){VIEW_RESULT, names,
                                    .layer = ta_series_composite(map->series, wanted->how.items,
                                                                 wanted->how.count, &wanted->limits,
                                                                 map->output.type, &map->output.storing)});
        return;
    }
    const ta_periods *periods = cli_reduce_periods(map->series, wanted, &map->output);
    for (int i = 0; periods && i < periods->count; i++)
        add_frame(map, (view_frame){VIEW_PERIOD,
                                    kit_format(job, "%s %s", names,
                                               ta_period_name(wanted->period, periods->starts[i]).text),
                                    periods->layers[i], .date = periods->starts[i]});
}

static void add_scenes(view_map *map)
{
    kit_job *job = map->job;
    map->is_dated = true;
    for (int i = 0; i < ta_series_count(map->series); i++) {
        map->is_dated &= ta_series_at(map->series, i)->date.year != 0;
        map->work = fmax(map->work, ta_expr_work(ta_series_at(map->series, i)->expr));
    }
    map->scenes = ta_series_table_layer(map->series);
    const ta_scene_labels *labels = ta_series_labels(map->series);
    const char *const *times = labels ? labels->times : NULL;
    for (int i = 0; i < ta_layer_scene_count(map->scenes); i++) {
        const ta_date date = map->is_dated ? ta_layer_date(map->scenes, i) : (ta_date){0};
        const char *label = map->is_dated ? kit_format(job, "%s", ta_date_text(date).text)
                                          : kit_format(job, "scene %d", i + 1);
        add_frame(map,
                  (view_frame){VIEW_SCENE, times && *times[i] ? kit_join(job, label, " ", times[i]) : label,
                               map->scenes, i, date});
    }
}

static void build_series(view_map *map)
{
    kit_job *job = map->job;
    map->reduction = has_any(job, &cli_reduction_options) ? cli_wanted_reduction(job)
                                                          : (cli_reduction){.dates = cli_wanted_dates(job)};
    map->series =
        cli_read_series_again(job, map->reduction.score, &map->grid, map->reduction.dates, &map->list);
    if (map->series && map->reduction.how.count > 0)
        add_reductions(map);
    if (map->series)
        add_scenes(map);
}

view_map *view_first_map(kit_job *job)
{
    view_map *map = kit_alloc(job, 1, sizeof *map);
    if (job->operand_count == 0)
        kit_wrong_usage(job, "give a file, or a formula and its inputs");
    map->job = job;
    map->file = name_files(job);
    if (!kit_ok(job) || !cli_read_formula_file(job))
        return NULL;
    map->formula = job->operands[0];
    map->mask = cli_wanted_mask(job) ? cli_wanted_mask(job) : "";
    map->grid = cli_wanted_grid(job);
    map->output = cli_wanted_output(job, TA_FLOAT32);
    map->output.storing.counts = NULL;
    if (map->output.dry_run)
        kit_wrong(job, "view writes nothing, so it has no dry run");
    if (is_over_scenes(job) || (map->file && has_time_steps(job)))
        build_series(map);
    else
        build_calculation(map);
    return kit_ok(job) ? map : NULL;
}

/* Edits */

static void keep_warning(const char *text, void *user)
{
    enum { MOST_WARNINGS = 8 };
    view_map *map = user;
    if (map->warning_count == MOST_WARNINGS)
        return;
    map->warnings = kit_with_room(map->job, (void *)map->warnings, map->warning_count, sizeof text);
    map->warnings[map->warning_count++] = kit_format(map->job, "%s", text);
}

static void check_length(kit_job *job, const char *what, const char *text, const char *given)
{
    if (strlen(text) > LONGEST_TEXT && strcmp(text, given) != 0)
        kit_wrong(job, "the %s has %zu bytes, and the viewer's limit is %d: give it on the command line",
                  what, strlen(text), LONGEST_TEXT);
}

static int passes_of(const view_map *map)
{
    return ta_layer_global_passes(map->frames->layer);
}

/* What the command line's own formula takes is allowed on top. */
static void check_work(const view_map *map, const view_map *first)
{
    if (map->work > first->work + MOST_WORK)
        kit_wrong(map->job,
                  "the formula takes about %.0f operations a cell, and the viewer's limit is %d: use smaller "
                  "windows, or give it on the command line",
                  map->work, MOST_WORK);
    if (passes_of(map) > passes_of(first) + MOST_PASSES)
        kit_wrong(
            map->job,
            "the formula takes %d passes over the whole raster, and the viewer's limit is %d: give it on "
            "the command line",
            passes_of(map), MOST_PASSES);
}

view_map *view_edit_map(const view_map *first, const char *formula, const char *mask, uint64_t number,
                        kit_job *asker)
{
    check_length(asker, "formula", formula, first->formula);
    check_length(asker, "mask", mask, first->mask);
    kit_job *job = kit_ok(asker) ? malloc(sizeof *job) : NULL;
    if (!job) {
        kit_fail(asker, "out of memory");
        return NULL;
    }
    *job = (kit_job){first->job->program, first->job->command, .is_trial = true, .quiet = true};
    view_map *map = kit_alloc(job, 1, sizeof *map);
    *map = (view_map){job,
                      number,
                      kit_format(job, "%s", formula),
                      kit_format(job, "%s", mask),
                      first->file,
                      .grid = first->grid,
                      .output = first->output,
                      .list = first->list};
    view_copy_call(job, first->job);
    job->operands[0] = map->formula;
    view_set_option(job, "mask", map->mask);
    const ta_scope_options options = {sizeof options, .warning = keep_warning, .user = map};
    ta_error err;
    if (kit_accept(job, ta_flow_new_scope(first->job->flow, &options, &job->flow, &err), &err))
        (first->series ? build_series : build_calculation)(map);
    if (kit_ok(job) && map->frames)
        check_work(map, first);
    if (kit_ok(job))
        return map;
    (job->status == TA_ERR_ARGUMENT ? kit_wrong : kit_fail)(asker, "%s", job->failure);
    view_free_edited_map(map);
    return NULL;
}

void view_free_edited_map(void *map)
{
    kit_job *job = ((view_map *)map)->job;
    kit_free(job);
    free(job);
}

/* Frames */

const view_frame *view_find_frame(const view_map *map, const char *label, kit_job *asker)
{
    for (const view_frame *frame = map->frames; frame < map->frames + map->frame_count; frame++)
        if (!label || !*label || strcmp(label, frame->label) == 0)
            return frame;
    kit_wrong(asker, "the map has no date \"%.100s\"", label);
    return NULL;
}

ta_layer *view_borrow_frame(ta_flow *scope, const view_frame *frame)
{
    ta_layer *layer = ta_layer_borrow(scope, frame->layer);
    return frame->kind == VIEW_SCENE ? ta_layer_select_scenes(layer, &frame->scene, 1) : layer;
}

bool view_frame_has(const view_map *map, const view_frame *frame, const ta_series_scene *scene)
{
    return frame->scene == (map->is_dated ? scene->by_day : scene->merged);
}

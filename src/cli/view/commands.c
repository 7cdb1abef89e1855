/* The commands that write what the page shows: its cells, and then its picture. */
#include <string.h>
#include <strings.h>

#include <tilealg/crs.h>

#include "cli/view/site.h"
#include "cmdkit/options.h"
#include "cmdkit/text.h"

extern const kit_command cli_calc, cli_composite, cli_render;

static void drop_group(kit_job *call, const kit_group *group)
{
    for (const kit_option *option = group->options; option->name; option++)
        view_set_option(call, option->name, NULL);
}

/* When a frame's first scene was taken, in days and a little early. */
static double start_of(const view_map *map, const view_frame *frame)
{
    const ta_series_scene *scene = ta_series_at(map->series, 0);
    for (int i = 1; !view_frame_has(map, frame, scene); i++)
        scene = ta_series_at(map->series, i);
    return ta_date_to_days(frame->date) + (fmax(scene->second, 0) - 0.5) / 86400;
}

static bool is_same_day(const view_frame *a, const view_frame *b)
{
    return a->kind == b->kind && ta_date_to_days(a->date) == ta_date_to_days(b->date);
}

static void narrow_to_date(kit_job *call, const view_map *map, const view_frame *frame)
{
    drop_group(call, &cli_reduction_options);
    view_set_option(call, "reduce", "first");
    view_set_option(call, "from", ta_date_text(frame->date).text);
    view_set_option(call, "to", ta_date_text(frame->date).text);
    const char *given = kit_value(call, view_option(call, "where")), *times = NULL;
    if (frame > map->frames && is_same_day(frame - 1, frame))
        times = kit_format(call, "date >= %.6f", start_of(map, frame));
    if (frame + 1 < map->frames + map->frame_count && is_same_day(frame + 1, frame))
        times = kit_join(call, times, " && ", kit_format(call, "date < %.6f", start_of(map, frame + 1)));
    if (times)
        view_set_option(call, "where", given ? kit_format(call, "(%s) && %s", given, times) : times);
}

/* For calc, where the scene is one of the globs'. */
static void narrow_to_files(kit_job *call, const view_map *map, const view_frame *frame)
{
    const int listed = ta_series_at(map->series, frame->scene)->listed;
    view_set_option(call, "scene", ta_scene_list_entry(map->list, listed)->folder);
    call->operand_count = 1;
    const ta_asset *asset;
    for (int own = 0; own < 2; own++)
        for (int i = 0; (asset = ta_scene_list_asset(map->list, own ? listed : TA_EVERY_SCENE, i)); i++) {
            call->operands =
                kit_with_room(call, (void *)call->operands, call->operand_count, sizeof(const char *));
            call->operands[call->operand_count++] = kit_format(call, "%s=%s", asset->name, asset->source);
        }
}

static bool have_same_grids(const ta_inputs *a, const ta_inputs *b)
{
    bool same = ta_inputs_count(a) == ta_inputs_count(b);
    for (int i = 0; same && i < ta_inputs_count(a); i++) {
        const ta_grid *one = ta_layer_grid(ta_inputs_at(a, i)->layer),
                      *other = ta_layer_grid(ta_inputs_at(b, i)->layer);
        same = one == other || (one && other && ta_grid_equal(one, other));
    }
    return same;
}

static const char *pair_text(kit_job *job, double first, double second)
{
    return kit_join(job, kit_number_text(job, first), ",", kit_number_text(job, second));
}

/* The map's grid follows from all of its scenes. Where they differ, a few alone would give another. */
static void keep_grid(kit_job *call, const view_map *map)
{
    bool differ = false;
    for (int i = 1; i < ta_series_count(map->series) && !differ; i++)
        differ = !have_same_grids(ta_series_at(map->series, 0)->inputs, ta_series_at(map->series, i)->inputs);
    const ta_grid *grid = ta_layer_grid(map->scenes);
    const double *t = grid->transform;
    if (!differ || map->grid.like || !(t[1] > 0 && t[5] < 0 && t[2] == 0 && t[4] == 0))
        return;
    if (grid->crs && !map->grid.crs) {
        const char *crs = ta_crs_name(grid->crs);
        if (strncmp(crs, "EPSG:", 5) == 0 || ta_crs_wkt(grid->crs, &crs, NULL) == TA_OK)
            view_set_option(call, "crs", crs);
    }
    view_set_option(call, "resolution", pair_text(call, t[1], -t[5]));
    view_set_option(call, "bounds",
                    kit_join(call, pair_text(call, t[0], t[3] + grid->rows * t[5]), ",",
                             pair_text(call, t[0] + grid->cols * t[1], t[3])));
    view_set_option(call, "bounds-crs", NULL);
    view_set_option(call, "extent", NULL);
}

/* A scene is shown as it is computed. How a composite is stored, perhaps as a count, need not suit it. */
static void drop_storing(kit_job *call)
{
    static const char *const names[] = {"type", "nodata", "fill", "pack"};
    for (int i = 0; i < KIT_COUNT_OF(names); i++)
        view_set_option(call, names[i], NULL);
}

/* -o names the picture if it ends so, and otherwise the cells. */
static const char *output_name(const view_map *map, bool of_picture)
{
    const char *path = map->output.file.path, *ending = path ? strrchr(path, '.') : NULL;
    if (path && (ending && strcasecmp(ending, ".png") == 0) == of_picture)
        return path;
    return of_picture ? "out.png" : "out.tif";
}

static const char *with_output(kit_job *job, const view_map *map, const char *line, const char *name)
{
    return kit_format(job, "%s -o %s%s", line, kit_quoted(job, name),
                      map->output.file.overwrite ? " --overwrite" : "");
}

/* Returns the file that it writes, in `*path`. NULL if there is no such command. */
static const char *command_for_cells(kit_job *call, const view_map *map, const view_frame *frame,
                                     const char **path)
{
    const bool is_lone_scene = frame->kind == VIEW_SCENE && !map->is_dated;
    if (is_lone_scene &&
        (cli_lists_scenes(call) || ta_series_count(map->series) != ta_scene_list_count(map->list)))
        return NULL;
    if (is_lone_scene)
        narrow_to_files(call, map, frame);
    else if (frame->kind == VIEW_SCENE)
        narrow_to_date(call, map, frame);
    if (frame->kind == VIEW_SCENE) {
        keep_grid(call, map);
        drop_storing(call);
    }
    if (strncmp(call->operands[0], "--", 2) == 0)
        call->operands[0] = kit_format(call, " %s", call->operands[0]);
    call->command = map->series && !is_lone_scene ? &cli_composite : &cli_calc;
    const char *name = output_name(map, false);
    if (frame->kind == VIEW_SCENE && strstr(name, "{date}"))
        name = cli_dated_path(call, name, frame->date, TA_PERIOD_DAY);
    *path =
        frame->kind == VIEW_PERIOD ? cli_dated_path(call, name, frame->date, map->reduction.period) : name;
    return with_output(call, map, kit_recorded_call(call), name);
}

static const char *with_option(kit_job *job, const char *line, const char *name, const char *value)
{
    return value ? kit_format(job, "%s --%s %s", line, name, kit_quoted(job, value)) : line;
}

static const char *given(const kit_job *job, const char *name)
{
    return kit_value(job, view_option(job, name));
}

/* The style's own numbers, wherever an option can give them. */
static const char *with_colors(const view_sight *sight, const ta_style *style, const char *line)
{
    kit_job *job = sight->job;
    const char *bands = NULL;
    const ta_range range = style->ranges[0];
    bool has_one_range = range.min < range.max || range.max < range.min;
    for (int i = 0; i < sight->band_count; i++) {
        bands = kit_join(job, bands, ",", kit_format(job, "%d", sight->bands[i] + 1));
        has_one_range &= style->ranges[i].min == range.min && style->ranges[i].max == range.max;
    }
    line = with_option(job, line, "bands", ta_layer_band_count(sight->frame->layer) > 1 ? bands : NULL);
    line = with_option(job, line, "palette", given(job, "palette"));
    line = with_option(job, line, "ramp",
                       style->ramp && style->ramp->name ? style->ramp->name : given(job, "ramp"));
    if (!has_one_range)
        return with_option(job, with_option(job, line, "percentiles", given(job, "percentiles")), "gamma",
                           given(job, "gamma"));
    line = with_option(job, line, "range", pair_text(job, range.min, range.max));
    line =
        with_option(job, line, "center", isnan(style->center) ? NULL : kit_number_text(job, style->center));
    return with_option(job, line, "gamma", style->gamma == 1 ? NULL : kit_number_text(job, style->gamma));
}

const char *view_commands(const view_sight *sight, const ta_style *style)
{
    const view_map *map = sight->map;
    kit_job call = {map->job->program, .command = map->job->command};
    view_copy_call(&call, map->job);
    const char *lines, *path;
    if (map->is_plain_file) {
        call.command = &cli_render;
        call.operands[0] = map->file;
        call.operand_count = 1;
        lines = kit_recorded_call(&call);
    } else if ((lines = command_for_cells(&call, map, sight->frame, &path))) {
        /* After a refusal to replace the file, its old cells must not be drawn. */
        lines = kit_format(&call, "%s &&\n%s render %s", lines, call.program->name, kit_quoted(&call, path));
    }
    if (lines)
        lines = with_output(sight->job, map, with_colors(sight, style, lines), output_name(map, true));
    kit_free(&call);
    return lines;
}

/* The cell under a click, at full resolution: its place, its values, its formula's steps and its series. */
#include "cli/view/site.h"

enum { MOST_VALUES = 64, MOST_CURVES = 4, SCENES_AT_ONCE = 32 };

typedef struct {
    const view_sight *sight;
    kit_job *job;
    ta_window at;
} cell;

static double value_of(const ta_tile *tile, int band)
{
    double value;
    return tile && ta_tile_get_double(tile, band, 0, 0, &value, NULL) == TA_OK ? value : NAN;
}

/* NoData is null. */
static json_t *value_json(kit_job *job, double value)
{
    return isnan(value) ? json_null() : kit_json_number(job, value);
}

static json_t *band_name(kit_job *job, const ta_layer *layer, int band)
{
    const char *name = ta_layer_band(layer, band)->name;
    return kit_json_text(job, name && *name                     ? name
                              : ta_layer_band_count(layer) == 1 ? "value"
                                                                : kit_format(job, "band %d", band + 1));
}

static ta_status number_cells(const ta_place *place, void *user, ta_tile **out, ta_error *err)
{
    (void)user;
    const ta_window at = place->window;
    ta_status status = ta_tile_new(at.cols, at.rows, 2, ta_cell_type_of(TA_INT32), out, err);
    for (int row = 0; row < at.rows; row++)
        for (int col = 0; col < at.cols; col++)
            for (int band = 0; band < 2 && status == TA_OK; band++)
                status = ta_tile_set_int(*out, band, col, row, band ? at.row + row : at.col + col, err);
    return status;
}

/* Cell numbers are brought there as a tile's values are, so it is the one that is drawn, round the globe too.
 */
static bool find_cell(cell *c, const double place[2])
{
    const view_tiling *tiling = &c->sight->site->tiling;
    const double side = ldexp(1, -tiling->cell_zoom - 20),
                 x = tiling->is_mercator ? place[0] - floor(place[0]) : place[0];
    if (!(x >= 0 && x <= 1 && place[1] >= 0 && place[1] <= 1))
        return false;
    const ta_grid *own = ta_layer_grid(view_placed(view_borrow_frame(c->job->flow, c->sight->frame)));
    const ta_band_info band = {sizeof band, .type = ta_cell_type_of(TA_INT32)};
    ta_layer *numbers =
        ta_layer_source(c->job->flow, own, (const ta_band_info *[]){&band, &band}, 2, number_cells, NULL);
    const ta_grid spot = view_grid_at(tiling, x - side / 2, place[1] - side / 2, side, 1);
    const ta_tile *found =
        view_read(c->sight, ta_layer_regrid(numbers, &spot, TA_RESAMPLE_NEAREST), (ta_window){0, 0, 1, 1});
    const double col = value_of(found, 0), row = value_of(found, 1);
    if (isnan(col + row))
        return false;
    c->at = (ta_window){(int)col, (int)row, 1, 1};
    return true;
}

static json_t *describe_place(const cell *c)
{
    const ta_grid *grid = ta_layer_grid(c->sight->frame->layer);
    const double col = c->at.col + 0.5, row = c->at.row + 0.5, *t = grid->transform;
    if (!ta_grid_has_transform(grid))
        return json_null();
    return json_pack("{sf sf so}", "x", t[0] + col * t[1] + row * t[2], "y", t[3] + col * t[4] + row * t[5],
                     "crs", kit_json_text(c->job, grid->crs ? ta_crs_name(grid->crs) : NULL));
}

/* Of every band, unless there are many. */
static json_t *describe_values(const cell *c)
{
    const view_sight *sight = c->sight;
    ta_layer *layer = view_borrow_frame(c->job->flow, sight->frame);
    const bool has_many = ta_layer_band_count(layer) > MOST_VALUES;
    ta_layer *read = has_many ? ta_layer_select_bands(layer, sight->bands, sight->band_count) : layer;
    const ta_tile *tile = view_read(sight, read, c->at);
    json_t *values = json_array();
    for (int i = 0; tile && i < ta_tile_band_count(tile); i++)
        json_array_append_new(values,
                              json_pack("[oo]", band_name(c->job, layer, has_many ? sight->bands[i] : i),
                                        value_json(c->job, value_of(tile, i))));
    return values;
}

/* The series */

static void add_points(const cell *c, const view_frame *frames, int count, const int *bands, int band_count,
                       json_t *points)
{
    /* One read of several scenes fetches them side by side. */
    ta_layer *layers[SCENES_AT_ONCE];
    for (int i = 0; i < count; i++)
        layers[i] = ta_layer_select_bands(view_borrow_frame(c->job->flow, &frames[i]), bands, band_count);
    const ta_tile *tile = view_read(c->sight, ta_layer_stack(layers, count), c->at);
    for (int i = 0; tile && i < count; i++) {
        json_t *values = json_array();
        for (int k = 0; k < band_count; k++)
            json_array_append_new(values, value_json(c->job, value_of(tile, i * band_count + k)));
        json_array_append_new(
            points, json_pack("{so so}", "label", kit_json_text(c->job, frames[i].label), "values", values));
    }
}

static json_t *describe_series(const cell *c)
{
    const view_sight *sight = c->sight;
    const view_map *map = sight->map;
    const int scene_count = ta_layer_scene_count(map->scenes), all_bands = ta_layer_band_count(map->scenes);
    if (scene_count < 2)
        return json_null();
    const bool is_scene = sight->frame->kind == VIEW_SCENE;
    const int count = is_scene ? sight->band_count : all_bands < MOST_CURVES ? all_bands : MOST_CURVES;
    int bands[MOST_CURVES];
    json_t *names = json_array(), *points = json_array();
    for (int i = 0; i < count; i++) {
        bands[i] = is_scene ? sight->bands[i] : i;
        json_array_append_new(names, band_name(c->job, map->scenes, bands[i]));
    }
    const view_frame *frames = map->frames + map->frame_count - scene_count;
    for (int first = 0, left = scene_count; left > 0 && kit_ok(c->job);
         first += SCENES_AT_ONCE, left -= SCENES_AT_ONCE)
        add_points(c, frames + first, left < SCENES_AT_ONCE ? left : SCENES_AT_ONCE, bands, count, points);
    return json_pack("{so sb so}", "names", names, "isDated", map->is_dated, "points", points);
}

/* The steps */

typedef struct {
    kit_job *job;
    json_t *steps;
    bool has_data, has_result; /* any step is valid; the last is */
} explanation;

static void add_step(const char *text, double value, void *user)
{
    enum { MOST_STEPS = 500 };
    explanation *found = user;
    found->has_result = !isnan(value);
    found->has_data |= found->has_result;
    if (json_array_size(found->steps) < MOST_STEPS)
        json_array_append_new(
            found->steps, json_pack("[oo]", kit_json_text(found->job, text), value_json(found->job, value)));
}

static explanation explain(const cell *c, ta_layer *calculated)
{
    explanation found = {c->job, .steps = json_array()};
    ta_error err;
    ta_layer_explain(calculated, c->at.col, c->at.row, add_step, &found);
    if (kit_ok(c->job))
        kit_accept(c->job, ta_flow_run(c->job->flow, &err), &err);
    return found;
}

/* `scene` is NULL, or gives the time. */
static ta_layer *calculate_again(const cell *c, const ta_expr *expr, const ta_inputs *inputs,
                                 const ta_grid_options *grid, const ta_series_scene *scene)
{
    ta_layer **layers = kit_alloc(c->job, (size_t)ta_inputs_count(inputs), sizeof(ta_layer *));
    for (int i = 0; i < ta_inputs_count(inputs); i++) {
        layers[i] = ta_layer_borrow(c->job->flow, ta_inputs_at(inputs, i)->layer);
        if (scene && scene->date.year && !ta_inputs_at(inputs, i)->features)
            layers[i] =
                ta_layer_with_time(ta_layer_with_date(layers[i], scene->date), fmax(scene->second, 0));
    }
    return ta_layer_calc(expr, layers, grid, ta_cell_type_of(TA_FLOAT64), NULL);
}

/* Of the frame's first scene that has a result there, or else of one that has any value. */
static json_t *steps_in_scenes(const cell *c)
{
    const view_map *map = c->sight->map;
    const ta_grid_options *wanted = &map->grid;
    ta_grid_options grid = {sizeof grid, ta_layer_grid(map->scenes), .resampling = wanted->resampling,
                            .from_overviews = wanted->from_overviews, .clip = wanted->clip};
    if (grid.clip) {
        grid.bounds = wanted->bounds;
        grid.bounds_crs = wanted->bounds_crs;
    }
    explanation best = {.steps = json_array()};
    for (int i = 0; i < ta_series_count(map->series) && !best.has_result; i++) {
        const ta_series_scene *scene = ta_series_at(map->series, i);
        if (!view_frame_has(map, c->sight->frame, scene) ||
            !view_begin_scope(c->sight->request, map->job->flow))
            continue;
        ta_layer *layer = calculate_again(c, scene->expr, scene->inputs, &grid, scene);
        if (ta_flow_check(c->job->flow, NULL) == TA_ERR_MISMATCH) { /* it is off the grid */
            view_end_scope(c->sight->request);
            continue;
        }
        const explanation found = explain(c, layer);
        const bool is_better = found.has_result || (found.has_data && !best.has_data);
        json_decref(is_better ? best.steps : found.steps);
        best = is_better ? found : best;
    }
    return best.steps;
}

/* It may end the request's scope. */
static json_t *describe_steps(const cell *c)
{
    const view_map *map = c->sight->map;
    if (map->series)
        return c->sight->frame->kind == VIEW_SCENE ? steps_in_scenes(c) : json_array();
    if (map->is_plain_file)
        return json_array();
    /* The map's own layer knows its whole-raster values. But a clipped one is explained only in its own flow.
     */
    return explain(c, map->grid.clip ? calculate_again(c, map->expr, map->inputs, &map->grid, NULL)
                                     : ta_layer_borrow(c->job->flow, map->calculated))
        .steps;
}

json_t *view_describe_cell(const view_sight *sight, const double place[2])
{
    cell c = {sight, .job = sight->job};
    if (!find_cell(&c, place))
        return json_pack("{sb}", "isInside", false);
    json_t *values = describe_values(&c), *series = describe_series(&c), *steps = describe_steps(&c);
    return json_pack("{sb si si so so so so}", "isInside", true, "col", c.at.col, "row", c.at.row, "place",
                     describe_place(&c), "values", values, "series", series, "steps", steps);
}

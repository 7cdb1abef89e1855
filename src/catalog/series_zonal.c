/* A series by polygons. Its days are sorted by their grids, so that none need be resampled to another's. */
#include "catalog/arrays.h"
#include "catalog/series.h"
#include "layer/bounds.h"
#include "layer/mapping.h"
#include "layer/shapes.h"
#include "vector/zonal.h"

typedef struct {
    const ta_series *series;
    bool is_dated;
    int day_count;          /* with no dates, a pass stands for a day */
    int *groups;            /* of each day, plus one */
    const ta_grid **models; /* for each group, a grid with its cells */
    int group_count;
} sorted_days;

static int day_of(const sorted_days *days, int position)
{
    const ta_series_scene *scene = &days->series->scenes[position].scene;
    return days->is_dated ? scene->by_day : scene->merged;
}

static double cell_area(const ta_grid *grid)
{
    const double *t = grid->transform;
    return fabs(t[1] * t[5] - t[2] * t[4]);
}

/* The finest that its formula reads, of those in the CRS of the first. */
static const ta_grid *own_grid(const ta_opened_scene *opened)
{
    const ta_grid *finest = NULL;
    for (int k = 0; k < ta_inputs_count(opened->scene.inputs); k++) {
        const ta_grid *grid = ta_layer_grid(opened->layers[k]);
        if (ta_expr_uses_input(opened->scene.expr, k) && !ta_layer_is_loose(opened->layers[k]) &&
            (!finest ||
             (ta_crs_equal(grid->crs, finest->crs) && cell_area(grid) < 0.999 * cell_area(finest))))
            finest = grid;
    }
    return finest ? finest : ta_layer_grid(opened->layers[0]);
}

static bool has_same_cells(ta_flow *flow, const ta_grid *a, const ta_grid *b)
{
    ta_mapping mapping;
    return ta_grid_equal(a, b) ||
           (ta_crs_equal(a->crs, b->crs) && fabs(cell_area(a) / cell_area(b) - 1) < 0.001 &&
            ta_mapping_init(&mapping, flow, a, b, "a scene") && mapping.lined_up);
}

/* A day goes by its first scene, which is on top of the others. */
static void sort_days(sorted_days *days)
{
    const ta_series *series = days->series;
    const ta_grid_options *asked = &series->grid;
    const bool has_one_grid = asked->like || (asked->crs && !series->chose_crs) || asked->x_resolution != 0 ||
                              ta_has_bounds(asked->bounds);
    for (int i = 0; i < series->count && ta_flow_ok(series->flow); i++) {
        const int day = day_of(days, i);
        if (days->groups[day])
            continue;
        const ta_grid *grid = own_grid(&series->scenes[i]);
        int group = 0;
        while (!has_one_grid && group < days->group_count &&
               !has_same_cells(series->flow, grid, days->models[group]))
            group++;
        if (group == days->group_count)
            days->models[days->group_count++] = has_one_grid ? NULL : grid;
        days->groups[day] = group + 1;
        days->day_count++;
    }
}

static ta_zonal_part part_of(const sorted_days *days, int group)
{
    const ta_series *whole = days->series;
    ta_series part = *whole;
    part.count = 0;
    part.scenes = NULL;
    int *numbers = NULL, number_count = 0;
    for (int day = 0; day < days->day_count; day++)
        if (days->groups[day] == group + 1)
            ta_flow_append(whole->flow, &numbers, &number_count, &day, sizeof day);
    for (int i = 0, pass = -1, merged = -1; i < whole->count; i++) {
        ta_opened_scene opened = whole->scenes[i];
        if (days->groups[day_of(days, i)] != group + 1)
            continue;
        pass += opened.scene.merged != merged;
        merged = opened.scene.merged;
        opened.scene.merged = pass;
        ta_flow_append(whole->flow, &part.scenes, &part.count, &opened, sizeof opened);
    }
    if (!ta_flow_ok(whole->flow))
        return (ta_zonal_part){0};
    if (whole->chose_crs && days->models[group])
        part.grid.crs = days->models[group]->crs;
    return (ta_zonal_part){days->is_dated ? ta_series_by_day(&part)
                                          : ta_series_layer(&part, ta_cell_type_of(TA_FLOAT64)),
                           .scenes = numbers};
}

const ta_zonal_table *ta_series_zonal(const ta_series *series, const ta_features *polygons,
                                      const ta_zonal_options *options)
{
    if (!series)
        return NULL;
    ta_flow *flow = series->flow;
    const size_t most = (size_t)series->count;
    sorted_days days = {series, ta_series_is_dated(series), .groups = ta_flow_alloc(flow, most, sizeof(int)),
                        .models = ta_flow_alloc(flow, most, sizeof(ta_grid *))};
    sort_days(&days);
    ta_zonal_part *parts = ta_flow_alloc(flow, (size_t)days.group_count, sizeof *parts);
    for (int i = 0; ta_flow_ok(flow) && i < days.group_count; i++) {
        parts[i] = part_of(&days, i);
        if (parts->values && parts[i].values && parts[i].values->band_count != parts->values->band_count)
            ta_flow_fail(flow, TA_ERR_MISMATCH, "the formula gives %d bands for %s, and %d for %s",
                         parts->values->band_count, ta_layer_origin(parts->values),
                         parts[i].values->band_count, ta_layer_origin(parts[i].values));
    }
    if (days.group_count > 1)
        ta_flow_notice(flow, "the scenes are on %d grids, and each %s is counted on its own",
                       days.group_count, days.is_dated ? "date" : "scene");
    return ta_flow_ok(flow) ? ta_zonal_by_polygons(parts, days.group_count, polygons, options) : NULL;
}

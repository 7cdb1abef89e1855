/* A layer of scenes that are made by a formula each, on one grid. */
#include <tilealg/composite.h>

#include "base/memory.h"
#include "layer/calc.h"
#include "layer/date.h"
#include "layer/globals.h"
#include "layer/meet.h"
#include "layer/rounding.h"
#include "layer/unit_checks.h"

static const ta_grid *meet_all(ta_flow *flow, ta_calculation *const *calcs, int count,
                               const ta_grid_options *options, ta_resampling *resampling)
{
    size_t total = 0;
    for (int i = 0; i < count; i++)
        total += (size_t)calcs[i]->count;
    ta_layer **all = ta_flow_alloc(flow, total, sizeof(ta_layer *));
    int *scenes = ta_flow_alloc(flow, total, sizeof *scenes);
    for (int i = 0, next = 0; all && scenes && i < count; i++)
        for (int k = 0;
             k < calcs[i]->count && ta_layer_require_one_scene(calcs[i]->layers[k], "take as one scene");
             k++) {
            scenes[next] = i;
            all[next++] = calcs[i]->layers[k];
        }
    return ta_flow_ok(flow) ? ta_meet(all, (int)total, options, scenes, resampling) : NULL;
}

/* A formula such as isnodata(A) has values everywhere, and its scene has none beyond its inputs. */
static ta_layer *within_inputs(ta_layer *layer, const ta_calculation *calc, bool is_union)
{
    ta_layer *scene = ta_layer_with_tile_size(layer, ta_layer_tile_size(layer));
    if (!scene)
        return NULL;
    scene->extent = calc->layers[0]->extent;
    for (int k = 1; k < calc->count; k++)
        scene->extent =
            (is_union ? ta_window_cover : ta_window_intersect)(scene->extent, calc->layers[k]->extent);
    /* With a clip, the inputs' grid may have a margin. */
    scene->extent.col -= calc->within.col;
    scene->extent.row -= calc->within.row;
    scene->extent = ta_window_intersect(scene->extent, ta_grid_window(&scene->grid));
    scene->has_gaps |= scene->extent.cols < scene->grid.cols || scene->extent.rows < scene->grid.rows;
    scene->dates = NULL;
    ta_set_area_of_globals(calc, scene->extent);
    return scene;
}

/* Where the scenes meet, and how they get there. */
typedef struct {
    const ta_grid *grid;
    ta_resampling resampling;
    bool lined_up; /* no option has allowed grids that don't line up */
} meeting;

static bool keeps_its_values(const ta_layer *layer, meeting at)
{
    const double *own = layer->grid.transform, *common = at.grid->transform;
    return at.resampling == TA_RESAMPLE_NEAREST ||
           (at.lined_up && own[1] == common[1] && own[5] == common[5]);
}

/* The band whose stored values a result holds, with the scaling that it is read by. False if it is computed.
 */
static bool find_copied_band(const ta_calculation *calc, int result, meeting at, ta_band_info *out)
{
    const int node = ta_expr_copied_band(calc->expr, calc->expr->results[result]);
    if (node < 0)
        return false;
    const ta_operation *is = &calc->expr->graph.nodes[node].is;
    int band;
    const ta_layer *input = ta_calculation_input(calc, node, &band);
    *out = input->bands[band];
    out->scaling = is->raw || out->quality ? (ta_scaling){1, 0} : out->scaling;
    bool may_lack_cells = node != calc->expr->results[result];
    for (int i = 0; i < calc->count; i++)
        may_lack_cells |= calc->layers[i]->has_gaps || !ta_grid_equal(&calc->layers[i]->grid, at.grid);
    return keeps_its_values(input, at) && (ta_holds_nodata(out->type) || !may_lack_cells);
}

/* Whether storing a loaded value by the same scaling gives the cell back, in a type that is worth keeping. */
static bool survives_copying(const ta_band_info *band)
{
    /* Beyond this many steps from zero, float64 no longer tells neighbouring cells apart with room to spare.
     */
    static const double farthest_offset = 1e12;
    const ta_scaling scaling = band->scaling;
    if (band->type.storage == TA_FLOAT32)
        return !ta_is_scaled(scaling);
    return band->type.storage != TA_BOOL && ta_storage_size(band->type.storage) <= 2 &&
           fabs(scaling.offset / scaling.scale) < farthest_offset && fabs(scaling.scale) < farthest_offset &&
           fabs(scaling.scale) > 1 / farthest_offset;
}

/* Whether all results of all scenes are copies of bands like `*out`. */
static bool only_copy(ta_calculation *const *calcs, int count, meeting at, ta_band_info *out)
{
    if (!find_copied_band(calcs[0], 0, at, out) || !survives_copying(out))
        return false;
    for (int i = 0; i < count; i++)
        for (int result = 0; result < calcs[i]->expr->result_count; result++) {
            ta_band_info band;
            if (!find_copied_band(calcs[i], result, at, &band) || !ta_cell_type_equal(band.type, out->type) ||
                band.scaling.scale != out->scaling.scale || band.scaling.offset != out->scaling.offset)
                return false;
        }
    return true;
}

static int compare_addresses(const void *a, const void *b)
{
    const uintptr_t p = *(const uintptr_t *)a, q = *(const uintptr_t *)b;
    return (p > q) - (p < q);
}

/* Each scene may have a formula of its own, and all keep their tables to the end. */
static size_t table_bytes_of_each(ta_flow *flow, const ta_scene_formula *scenes, int count)
{
    uintptr_t *formulas = ta_flow_alloc(flow, (size_t)count, sizeof *formulas);
    if (!formulas)
        return 0;
    for (int i = 0; i < count; i++)
        formulas[i] = (uintptr_t)scenes[i].expr;
    qsort(formulas, (size_t)count, sizeof *formulas, compare_addresses);
    int distinct = 1;
    /* Globals differ from scene to scene, and so do the tables that are made with them. */
    for (int i = 1; i < count; i++)
        distinct += formulas[i] != formulas[i - 1] || scenes[i].expr->global_count > 0;
    return (size_t)TA_MIN_OF(TA_TABLE_BYTES, 4 * TA_TABLE_BYTES / distinct);
}

ta_layer *ta_layer_calc_or_copy_scenes(const ta_scene_formula *scenes, const double *times, int count,
                                       const ta_grid_options *grid, ta_cell_type type, ta_output *reduced)
{
    ta_calculation *first = scenes && count > 0 ? ta_calculation_new(scenes->expr, scenes->layers) : NULL;
    if (!first)
        return NULL;
    ta_flow *flow = first->layers[0]->flow;
    ta_calculation **calcs = ta_flow_alloc(flow, (size_t)count, sizeof(ta_calculation *));
    ta_layer **layers = ta_flow_alloc(flow, (size_t)count, sizeof(ta_layer *));
    for (int i = 0; i < count; i++)
        if (!ta_flow_ok(flow) ||
            !(calcs[i] = i ? ta_calculation_new(scenes[i].expr, scenes[i].layers) : first))
            return ta_flow_fail(flow, TA_ERR_ARGUMENT, "scene %d needs a formula and its layers", i);
    ta_check_formula_scenes(calcs, count);
    ta_grid_options wanted;
    ta_error err;
    if (!ta_flow_ok(flow) || !ta_flow_accept(flow, TA_READ_SIZED(ta_grid_options, &wanted, grid, &err), &err))
        return NULL;
    ta_resampling resampling;
    const ta_grid *common = meet_all(flow, calcs, count, grid, &resampling);
    if (!common)
        return NULL;
    if (reduced)
        ta_choose_nodata(calcs, count, common, wanted.clip != NULL, &reduced->type, &reduced->options);
    for (int i = 0; i < count; i++)
        ta_look_through_alpha(calcs[i]);
    const meeting at = {common, resampling,
                        !wanted.like && !wanted.crs && wanted.x_resolution == 0 && !wanted.resampling};
    ta_kernel_options storing = {.size = sizeof storing};
    ta_band_info copied;
    if (reduced && only_copy(calcs, count, at, &copied) && (!wanted.clip || ta_holds_nodata(copied.type))) {
        type = copied.type;
        storing.pack = ta_is_scaled(copied.scaling) ? copied.scaling : (ta_scaling){0};
    }
    const size_t table_bytes = table_bytes_of_each(flow, scenes, count);
    int changed = 0, outside = 0;
    for (int i = 0; i < count; i++) {
        calcs[i]->table_bytes = table_bytes;
        calcs[i]->days = ta_days_at(scenes[i].date, times ? times[i] : 0);
        ta_layer *layer = within_inputs(ta_calculation_layer(calcs[i], common, grid, type, &storing, false),
                                        calcs[i], wanted.extent == TA_EXTENT_UNION);
        calcs[i]->is_scene = count > 1;
        if (!layer || (!reduced && !ta_watch_rounding(layer, calcs[i]->output, calcs[i]->expr->reach)))
            return NULL;
        layers[i] = scenes[i].date.year ? ta_layer_with_date(layer, scenes[i].date) : layer;
        if (layers[i] && scenes[i].date.year && times)
            layers[i]->times = &times[i];
        outside += ta_window_is_empty(layer->extent);
        changed += calcs[i]->resamples && !ta_window_is_empty(layer->extent);
    }
    if (changed)
        ta_flow_notice(flow, "%d of %d scenes have bands that are resampled (%s)", changed, count,
                       ta_resampling_name(resampling));
    if (outside)
        ta_flow_notice(flow,
                       "%d of %d scenes have no cell with all their inputs in the output, and are not read",
                       outside, count);
    return ta_layer_union(layers, count);
}

ta_layer *ta_layer_calc_scenes(const ta_scene_formula *scenes, int count, const ta_grid_options *grid,
                               ta_cell_type type)
{
    return ta_layer_calc_or_copy_scenes(scenes, NULL, count, grid, type, NULL);
}

/* Passing over the scenes that a catalog places outside the area. */
#include <tilealg/crs.h>

#include "catalog/plan.h"
#include "layer/bounds.h"
#include "layer/layer.h"
#include "layer/mapping.h"

/* Catalogs simplify footprints. In degrees. */
static const double FOOTPRINT_MARGIN = 0.005;

typedef struct {
    ta_grid grid;
    bool has_degrees; /* they are worked out when a footprint first needs them */
    ta_bounds degrees;
} area;

static bool is_on_earth(const ta_crs *crs)
{
    ta_crs_geometry geometry;
    return crs->ops->get_geometry(crs, &geometry, &(ta_error){0}) == TA_OK &&
           fabs(geometry.semi_major / 6378137 - 1) < 0.01;
}

static bool meets_footprint(ta_flow *flow, area *a, ta_bounds footprint)
{
    if (!ta_has_bounds(footprint) || (!a->has_degrees && !is_on_earth(a->grid.crs)))
        return true;
    if (!a->has_degrees) {
        const ta_crs *degrees = ta_crs_from_epsg(flow, 4326);
        if (!degrees || !ta_grid_bounds_in(flow, &a->grid, degrees, &a->degrees))
            return true;
        a->has_degrees = true;
    }
    const double west = footprint.x_min - FOOTPRINT_MARGIN,
                 east = footprint.x_max + (footprint.x_max < footprint.x_min ? 360 : 0) + FOOTPRINT_MARGIN;
    return footprint.y_min - FOOTPRINT_MARGIN < a->degrees.y_max &&
           footprint.y_max + FOOTPRINT_MARGIN > a->degrees.y_min &&
           ceil((a->degrees.x_min - east) / 360) <= floor((a->degrees.x_max - west) / 360);
}

static bool meets_grid(ta_flow *flow, const area *a, const ta_grid *grid, const char *name)
{
    ta_mapping onto, back;
    return !ta_mapping_init(&onto, flow, grid, &a->grid, name) ||
           !ta_mapping_init(&back, flow, &a->grid, grid, name) ||
           !ta_window_is_empty(ta_mapping_preimage(&back, &onto, ta_grid_window(grid)));
}

static bool meets(const ta_scene_plan *plan, area *a, const ta_listed_scene *scene)
{
    if (!meets_footprint(plan->flow, a, scene->entry.footprint))
        return false;
    const ta_grid *tried = NULL;
    for (int k = scene->entry.folder ? -1 : 0; k < scene->asset_count; k++) {
        const ta_asset *asset = k < 0 ? NULL : &scene->assets[k];
        const ta_grid *grid = ta_listed_grid(plan, &scene->entry, asset);
        if (!grid || (!(tried && ta_grid_equal(tried, grid)) &&
                      meets_grid(plan->flow, a, grid, asset ? asset->name : scene->entry.folder)))
            return true;
        tried = grid;
    }
    return !tried;
}

static void keep_within(ta_scene_plan *plan, const ta_grid *grid)
{
    if (!grid || !grid->crs || !ta_grid_has_transform(grid))
        return;
    area a = {.grid = *grid};
    int kept = 0;
    for (int i = 0; i < plan->count; i++)
        if (meets(plan, &a, &plan->scenes[i].needed))
            plan->scenes[kept++] = plan->scenes[i];
    plan->out_of_area += plan->count - kept;
    plan->count = kept;
}

/* Bounds with no CRS are in the output's, so that is chosen before they narrow the scenes. NULL if unknown.
 */
static const ta_crs *crs_of_scenes(ta_scene_plan *plan)
{
    const ta_grid **grids = ta_flow_alloc(plan->flow, (size_t)plan->count, sizeof(ta_grid *));
    for (int i = 0; grids && i < plan->count; i++) {
        const ta_listed_scene *scene = &plan->scenes[i].needed;
        grids[i] = ta_listed_grid(plan, &scene->entry, NULL);
        for (int k = 0; k < scene->asset_count && !grids[i]; k++)
            grids[i] = ta_listed_grid(plan, &scene->entry, &scene->assets[k]);
        if (!grids[i])
            return NULL;
    }
    int distinct = 0;
    const ta_crs *crs = grids ? ta_commonest_crs(plan->flow, plan, grids, plan->count, &distinct) : NULL;
    if (distinct <= 1)
        return crs;
    if (!plan->is_catalogued)
        return NULL;
    ta_tell_of_crs(plan->flow, crs, distinct);
    return plan->grid_options.crs = crs;
}

static void keep_in_bounds(ta_scene_plan *plan)
{
    const ta_grid_options *wanted = &plan->grid_options;
    const ta_crs *crs = wanted->bounds_crs ? wanted->bounds_crs
                        : wanted->like     ? wanted->like->crs
                        : wanted->crs      ? wanted->crs
                                           : crs_of_scenes(plan);
    const ta_bounds bounds = ta_bounds_unwrapped(wanted->bounds, crs);
    const ta_grid grid = ta_grid_over(bounds, crs);
    ta_error err;
    if (crs && ta_flow_accept(plan->flow, ta_check_bounds(bounds, &err), &err))
        keep_within(plan, &grid);
}

void ta_keep_in_area(ta_scene_plan *plan)
{
    keep_within(plan, plan->options.area);
    keep_within(plan, ta_features_bounding_grid(plan->flow, plan->grid_options.clip));
    if (ta_has_bounds(plan->grid_options.bounds))
        keep_in_bounds(plan);
    else
        keep_within(plan, plan->grid_options.like);
    if (plan->out_of_area > 0 && plan->count > 0)
        ta_flow_notice(plan->flow, "%d of %d scenes lie outside the area, and are not opened",
                       plan->out_of_area, plan->out_of_area + plan->count);
}

#include "vector/fit.h"

#include "base/text.h"
#include "flow/flow.h"
#include "layer/coarsen.h"
#include "vector/path.h"

ta_crs_geometry ta_geometry_of(const ta_crs *crs)
{
    ta_crs_geometry geometry;
    return crs && crs->ops->get_geometry(crs, &geometry, &(ta_error){0}) == TA_OK ? geometry
                                                                                  : (ta_crs_geometry){0};
}

ta_bounds ta_bounds_of_grid(const ta_grid *grid)
{
    ta_point corners[4];
    for (int i = 0; i < 4; i++)
        corners[i] = ta_grid_to_world(grid, (ta_point){i % 2 ? grid->cols : 0, i < 2 ? grid->rows : 0});
    return ta_bounds_with(TA_NO_BOUNDS, corners, 4);
}

static ta_grid_text extent_text(ta_bounds b, const ta_crs *crs)
{
    ta_grid_text out;
    ta_format(out.text, sizeof out.text, "x %.9g to %.9g and y %.9g to %.9g %s%.160s", b.x_min, b.x_max,
              b.y_min, b.y_max, crs ? "in " : "with no CRS", crs ? ta_crs_name(crs) : "");
    return out;
}

void ta_warn_of_miss(ta_flow *flow, const ta_features *features, const ta_grid *grid)
{
    const ta_features_info *info = &features->info;
    ta_flow_warn(flow,
                 "%s misses the raster altogether: it spans %s, and the raster %s. If its CRS is wrong, "
                 "give the right one with --input-crs",
                 info->name, extent_text(info->bounds, info->crs).text,
                 extent_text(ta_bounds_of_grid(grid), grid->crs).text);
}

bool ta_is_possible(ta_bounds b, const ta_crs *crs)
{
    const ta_crs_geometry geometry = ta_geometry_of(crs);
    const double x = fmax(-b.x_min, b.x_max), y = fmax(-b.y_min, b.y_max);
    /* The outer cells of a global grid, made into polygons, may pass a pole. */
    return !geometry.turn ||
           (x <= 1.5 * geometry.turn && (!geometry.geographic || y <= 0.255 * geometry.turn));
}

static bool settle_impossible(ta_flow *flow, const ta_features *features, const ta_crs *target,
                              const ta_grid *grid)
{
    const ta_features_info *info = &features->info;
    const ta_bounds b = info->bounds;
    char problem[1200];
    ta_format(problem, sizeof problem, "%.300s cannot be in %s: it spans %s%s%s", info->name,
              features->crs_is_implied ? "degrees, as GeoJSON that names no CRS should be" : "its stated CRS",
              extent_text(b, info->crs).text, grid ? ", and the raster " : "",
              grid ? extent_text(ta_bounds_of_grid(grid), grid->crs).text : "");
    if (features->crs_is_implied && ta_is_possible(b, target) &&
        (grid ? ta_bounds_meet(b, ta_bounds_of_grid(grid)) : target != NULL)) {
        if (ta_is_first_mention(flow, &features->crs_is_implied))
            ta_flow_warn(flow, "%s. It is taken to be in the raster's CRS: name its own with --input-crs",
                         problem);
        return true;
    }
    const bool may_be_swapped = ta_is_possible((ta_bounds){b.y_min, b.x_min, b.y_max, b.x_max}, info->crs);
    ta_flow_fail(flow, TA_ERR_MISMATCH, "%s. %s its CRS with --input-crs", problem,
                 may_be_swapped ? "Put longitude before latitude, or give" : "Give");
    return false;
}

bool ta_choose_source_crs(ta_flow *flow, const ta_features *features, const ta_crs *target,
                          const ta_grid *grid, const ta_crs **out)
{
    const ta_features_info *info = &features->info;
    *out = NULL;
    if (info->vertex_count == 0)
        return true;
    if (!info->crs && target && !ta_is_possible(info->bounds, target)) {
        ta_flow_fail(
            flow, TA_ERR_MISMATCH,
            "%s has no CRS, and cannot be in the raster's: it spans %s%s%s. Give its CRS with --input-crs",
            info->name, extent_text(info->bounds, NULL).text, grid ? ", and the raster " : "",
            grid ? extent_text(ta_bounds_of_grid(grid), grid->crs).text : "");
        return false;
    }
    if (!info->crs && target && features->is_from_file)
        ta_flow_warn(flow,
                     "%s has no CRS, and is taken to be in the raster's, %s: name its own with --input-crs",
                     info->name, ta_crs_name(target));
    else if (info->crs && !target && grid && !features->crs_is_implied)
        ta_flow_warn(flow,
                     "the raster has no CRS, and is taken to be in that of %s, %s: name its own with "
                     "--input-crs",
                     info->name, ta_crs_name(info->crs));
    if (!info->crs || !target)
        return true;
    if (!ta_is_possible(info->bounds, info->crs))
        return settle_impossible(flow, features, target, grid);
    *out = ta_crs_equal(info->crs, target) ? NULL : info->crs;
    return true;
}

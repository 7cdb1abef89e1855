#include "cli/view/tiling.h"

#include <tilealg/crs.h>

#include "frontend/viewing.h"

#define EQUATOR 40075016.68557849 /* metres, in Web Mercator */

ta_layer *view_placed(ta_layer *layer)
{
    const ta_grid *own = ta_layer_grid(layer);
    if (!own || ta_grid_has_transform(own))
        return layer;
    return ta_layer_with_grid(
        layer, TA_OPTIONS(ta_grid, .cols = own->cols, .rows = own->rows, .transform = {0, 1, 0, 0, 0, -1}));
}

static ta_grid part_of(const ta_grid *grid, double left, double top, double side, int cells)
{
    const double *t = grid->transform, cell = side / cells;
    return (ta_grid){sizeof(ta_grid),
                     cells,
                     cells,
                     {t[0] + left * t[1] + top * t[2], cell * t[1], cell * t[2],
                      t[3] + left * t[4] + top * t[5], cell * t[4], cell * t[5]},
                     .crs = grid->crs};
}

ta_grid view_grid_at(const view_tiling *tiling, double left, double top, double side, int cells)
{
    return part_of(&tiling->world, left, top, side, cells);
}

void view_find_place(const view_tiling *tiling, double x, double y, double place[2])
{
    const double *t = tiling->world.transform, area = t[1] * t[5] - t[2] * t[4];
    place[0] = ((x - t[0]) * t[5] - (y - t[3]) * t[2]) / area;
    place[1] = ((y - t[3]) * t[1] - (x - t[0]) * t[4]) / area;
}

static int zoom_for(double cells_round_world)
{
    return (int)fmin(fmax(ceil(log2(cells_round_world / VIEW_TILE_SIDE)), 0), VIEW_MOST_ZOOM);
}

static view_tiling by_cells(const ta_grid *grid)
{
    const int zoom = zoom_for(fmax(grid->cols, grid->rows));
    const double side = ldexp(VIEW_TILE_SIDE, zoom);
    return (view_tiling){
        part_of(grid, 0, 0, side, 1), false, {0, 0, grid->cols / side, grid->rows / side}, zoom};
}

/* Web Mercator ends at 85 degrees, and would show little or nothing of a raster round a pole. */
static bool has_middle_on_map(ta_flow *scope, const ta_grid *grid, const ta_crs *mercator)
{
    const ta_grid middle = part_of(grid, grid->cols / 2.0, grid->rows / 2.0, 1, 1);
    const ta_features *point = ta_features_new(
        scope, TA_OPTIONS(ta_feature_arrays, .kind = TA_GEOMETRY_POINTS, .count = 1, .vertex_count = 1,
                          .xy = (double[]){middle.transform[0], middle.transform[3]}, .crs = grid->crs));
    ta_bounds at;
    return ta_features_bounds(scope, point, mercator, &at) && fabs(at.y_min) < EQUATOR / 2;
}

/* In a scope, since a CRS may have no way there. */
static bool find_mercator_grid(const ta_layer *layer, const ta_crs *mercator, ta_grid *out)
{
    ta_flow *scope;
    if (ta_flow_new_scope(ta_layer_flow(layer), NULL, &scope, NULL) != TA_OK)
        return false;
    ta_layer *borrowed = ta_layer_borrow(scope, layer);
    const ta_grid *found = ta_layers_grid(&borrowed, 1, TA_OPTIONS(ta_grid_options, .crs = mercator));
    const bool fits = found && has_middle_on_map(scope, ta_layer_grid(layer), mercator);
    if (fits)
        *out = *found;
    ta_flow_free(scope);
    return fits;
}

static ta_bounds places_of(const view_tiling *tiling, const ta_grid *grid)
{
    ta_bounds box = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    for (int corner = 0; corner < 4; corner++) {
        const ta_grid at = part_of(grid, corner & 1 ? grid->cols : 0, corner & 2 ? grid->rows : 0, 1, 1);
        double place[2];
        view_find_place(tiling, at.transform[0], at.transform[3], place);
        box = (ta_bounds){fmin(box.x_min, place[0]), fmin(box.y_min, place[1]), fmax(box.x_max, place[0]),
                          fmax(box.y_max, place[1])};
    }
    return (ta_bounds){box.x_min, fmax(box.y_min, 0), box.x_max, fmin(box.y_max, 1)};
}

view_tiling view_choose_tiling(kit_job *job, ta_layer *layer)
{
    const ta_grid *own = ta_layer_grid(layer);
    const ta_crs *mercator = ta_crs_from_epsg(job->flow, 3857);
    view_tiling tiling = {
        {sizeof(ta_grid), 1, 1, {-EQUATOR / 2, EQUATOR, 0, EQUATOR / 2, 0, -EQUATOR}, .crs = mercator},
        .is_mercator = true};
    ta_grid moved;
    const bool has_place = mercator && own->crs && ta_grid_has_transform(own);
    if (has_place && find_mercator_grid(layer, mercator, &moved)) {
        tiling.data = places_of(&tiling, &moved);
        tiling.cell_zoom = zoom_for(EQUATOR / hypot(moved.transform[1], moved.transform[4]));
    }
    if (tiling.data.y_min < tiling.data.y_max) {
        ta_layer_regrid(layer, &moved, TA_RESAMPLE_NEAREST); /* for its warnings, as of a datum */
        return tiling;
    }
    kit_notice(job, "the raster has %s, so it is shown by its cells",
               has_place  ? "no place in Web Mercator"
               : own->crs ? "no transform"
                          : "no CRS");
    own = ta_layer_grid(view_placed(layer));
    return own ? by_cells(own) : tiling;
}

/* The box round features, in any CRS. */
#include "layer/bounds.h"
#include "layer/extent.h"
#include "vector/fit.h"
#include "vector/move.h"

typedef struct {
    ta_box *at;
    size_t count, capacity;
} box_list;

static ta_status add_box(const ta_path *piece, void *user, ta_error *err)
{
    box_list *boxes = user;
    const ta_bounds b = ta_bounds_with(TA_NO_BOUNDS, piece->at, piece->count);
    TA_TRY(ta_reserve(&boxes->at, &boxes->capacity, boxes->count + 1, sizeof(ta_box), err));
    boxes->at[boxes->count++] = (ta_box){b.x_min, b.y_min, b.x_max, .bottom = b.y_max};
    return TA_OK;
}

static ta_status find_boxes(ta_mover *mover, const ta_features *features, box_list *boxes, ta_error *err)
{
    for (uint32_t i = 0; i < features->first_rings[features->info.count]; i++) {
        const ta_feature_ring ring = features->rings[i];
        const ta_point *at = features->vertices + ring.first;
        if (ring.role != TA_RING_POINTS)
            TA_TRY(ta_move_ring(mover, at, ring.count, add_box, boxes, err));
        for (uint32_t k = 0; ring.role == TA_RING_POINTS && k < ring.count; k++) {
            ta_point point = ta_move_point(mover, at[k]);
            TA_TRY(isnan(point.x) ? TA_OK : add_box(&(ta_path){&point, .count = 1}, boxes, err));
        }
    }
    if (boxes->count > 0)
        return TA_OK;
    return TA_FAIL(err, TA_ERR_MISMATCH, "it has no bounds, since %s",
                   features->info.vertex_count
                       ? "none of it is on the raster's map: give its CRS with --input-crs"
                       : "it is empty");
}

bool ta_features_bounds(ta_flow *flow, const ta_features *features, const ta_crs *crs, ta_bounds *out)
{
    if (!ta_flow_ok(flow) || !features || !out) {
        ta_flow_fail(flow, TA_ERR_ARGUMENT, "%s: `features` or `out` is NULL", __func__);
        return false;
    }
    ta_error err;
    ta_mover mover;
    box_list boxes = {0};
    const bool found =
        ta_mover_init(&mover, flow, features, crs, NULL) &&
        ta_flow_accept(
            flow, ta_add_context(&err, find_boxes(&mover, features, &boxes, &err), "%s", features->info.name),
            &err);
    if (found) {
        const double turn = mover.to.turn;
        const ta_box all = ta_box_union(boxes.at, (int)boxes.count, turn ? turn : INFINITY);
        *out = (ta_bounds){all.left, all.top, all.right, all.bottom};
        if (turn && all.right - all.left >= turn)
            *out = (ta_bounds){-turn / 2, all.top, turn / 2, all.bottom};
    }
    ta_mover_free(&mover);
    free(boxes.at);
    return found;
}

const ta_grid *ta_features_bounding_grid(ta_flow *flow, const ta_features *features)
{
    const ta_features_info *info = ta_features_get_info(features);
    ta_bounds b;
    if (!info || !info->crs || info->vertex_count == 0 || !ta_is_possible(info->bounds, info->crs) ||
        !ta_features_bounds(flow, features, info->crs, &b))
        return NULL;
    /* About a metre, so that a single point has an area too. */
    const bool in_degrees = ta_geometry_of(info->crs).geographic;
    const double margin = in_degrees ? 1e-5 : 1,
                 pole = in_degrees ? ta_geometry_of(info->crs).turn / 4 : INFINITY;
    const ta_grid area = ta_grid_over((ta_bounds){b.x_min - margin, fmax(b.y_min - margin, -pole),
                                                  b.x_max + margin, fmin(b.y_max + margin, pole)},
                                      info->crs);
    return ta_flow_copy(flow, &area, 1, sizeof area);
}

#include "vector/placement.h"

#include <string.h>

#include "base/medium.h"
#include "layer/circle.h"
#include "vector/builder.h"
#include "vector/fit.h"
#include "vector/move.h"

typedef struct {
    ta_flow *flow;
    ta_placement *out;
    ta_mover mover;
    ta_bounds extent; /* of the grid */
    ta_tangle *tangle;
    ta_path cells, scratch;
    uint32_t part;
    bool is_hole;
    size_t cut_count; /* of features that pass the rim of the map */
} placing;

static bool meets_grid(const ta_placement *placement, ta_spot_box box)
{
    return ta_spot_boxes_meet(box, ta_spot_box_of_window(ta_grid_window(&placement->grid)));
}

static ta_status add_to_index(ta_placement *placement, size_t item, ta_spot_box box, ta_error *err)
{
    if (!meets_grid(placement, box))
        return TA_OK;
    placement->met++;
    return ta_tree_add(&placement->index, (ta_tree_node){box, (uint32_t)item, .sign = 1}, err);
}

size_t ta_placed_points_bytes(const ta_features *points)
{
    const ta_features_info *info = &points->info;
    return info->vertex_count * (sizeof(ta_point) + sizeof(ta_placed_point)) +
           info->count * sizeof *points->first_rings +
           points->first_rings[info->count] * sizeof *points->rings;
}

static size_t bytes_held(const ta_placement *p)
{
    if (p->points)
        return ta_placed_points_bytes(p->features);
    return p->features->info.vertex_count * sizeof(ta_point) + p->borders.count * sizeof(ta_spot) +
           (p->borders.nodes.count + p->index.count) * sizeof(ta_tree_node);
}

/* Polygons */

static ta_status add_piece(const ta_path *piece, void *user, ta_error *err)
{
    placing *p = user;
    const ta_grid *grid = &p->out->grid;
    const ta_turns turns = ta_turns_to_meet(piece, p->extent, p->mover.to.turn);
    for (int turn = turns.first; turn <= turns.last; turn++) {
        TA_TRY(ta_path_set(&p->cells, piece->at, piece->count, turn * p->mover.to.turn, err));
        for (size_t i = 0; i < piece->count; i++) {
            const ta_point cell = p->cells.at[i] = ta_grid_to_cell(grid, p->cells.at[i]);
            if (!(fabs(cell.x) + fabs(cell.y) < 1e100))
                return TA_FAIL(err, TA_ERR_MISMATCH, "it is too far from the raster to be measured in cells");
        }
        TA_TRY(
            ta_path_clip(&p->cells, (ta_bounds){-1, -1, grid->cols + 1, grid->rows + 1}, &p->scratch, err));
        TA_TRY(ta_tangle_add(p->tangle, &p->cells, p->part, p->is_hole, err));
    }
    return TA_OK;
}

static ta_status place_polygon(placing *p, size_t feature, ta_error *err)
{
    const ta_features *features = p->out->features;
    ta_borders *borders = &p->out->borders;
    p->part = 0;
    p->mover.lost_some = false;
    for (uint32_t i = features->first_rings[feature]; i < features->first_rings[feature + 1]; i++) {
        const ta_feature_ring ring = features->rings[i];
        p->is_hole = ring.role == TA_RING_HOLE;
        p->part += !p->is_hole;
        TA_TRY(ta_move_ring(&p->mover, features->vertices + ring.first, ring.count, add_piece, p, err));
    }
    const size_t first = borders->nodes.count;
    TA_TRY(ta_untangle(p->tangle, borders, err));
    p->out->roots[feature] = UINT32_MAX;
    if (borders->nodes.count == first)
        return TA_OK;
    TA_TRY(ta_tree_grow(&borders->nodes, first, err));
    p->out->roots[feature] = (uint32_t)borders->nodes.count - 1;
    p->cut_count += p->mover.lost_some;
    ta_spot_box box = borders->nodes.at[borders->nodes.count - 1].box;
    box.right--, box.bottom--; /* it has no area in the cells that start where it ends */
    return add_to_index(p->out, feature, box, err);
}

static ta_status place_polygons(placing *p, ta_error *err)
{
    const ta_features_info *info = &p->out->features->info;
    TA_KEPT(p->out->roots = ta_flow_alloc(p->flow, info->count + 1, sizeof(uint32_t)), err);
    TA_KEPT(p->tangle = ta_tangle_new(err), err);
    for (size_t i = 0; i < info->count; i++) {
        if (ta_flow_cancelled(p->flow))
            return ta_fail_cancelled(err);
        const ta_status status = place_polygon(p, i, err);
        if (status != TA_OK)
            return ta_add_context(err, status, "feature %zu", i);
        TA_TRY(ta_check_vertices(p->out->borders.count / 2, bytes_held(p->out), p->mover.memory, err));
    }
    if (p->mover.took_short_way)
        ta_flow_notice(p->flow,
                       "%s: edges that span 270 degrees or more are taken the short way, across the "
                       "antimeridian. For the long way, add a vertex between their ends",
                       info->name);
    if (p->cut_count)
        ta_flow_warn(p->flow,
                     "%s: %zu of its polygons pass the rim of the raster's map, and are cut straight "
                     "across there: clip them to it",
                     info->name, p->cut_count);
    return TA_OK;
}

/* Points */

static void place_point(placing *p, size_t index, ta_point given)
{
    const ta_grid *grid = &p->out->grid;
    const double turn = p->mover.to.turn;
    ta_point world = ta_move_point(&p->mover, given), *cell = &p->out->points[index].cell;
    if (turn && (world.x < p->extent.x_min || world.x >= p->extent.x_max))
        world.x -= turn * floor((world.x - (p->extent.x_min + p->extent.x_max - turn) / 2) / turn);
    *cell = ta_grid_to_cell(grid, world);
    if (!(cell->x > -1 && cell->y > -1 && cell->x < grid->cols && cell->y < grid->rows))
        return;
    const ta_spot spot = {ta_snapped(cell->x), ta_snapped(cell->y)};
    *cell = (ta_point){(double)spot.x / (double)TA_CELL, (double)spot.y / (double)TA_CELL};
    p->out->met += meets_grid(p->out, ta_spot_box_of(spot, spot));
}

static ta_status place_points(placing *p, ta_error *err)
{
    const ta_features *features = p->out->features;
    TA_KEPT(p->out->points = ta_flow_alloc(p->flow, features->info.vertex_count + 1, sizeof(ta_placed_point)),
            err);
    size_t next = 0;
    for (uint32_t feature = 0; feature < features->info.count; feature++)
        for (uint32_t r = features->first_rings[feature]; r < features->first_rings[feature + 1]; r++)
            for (uint32_t i = 0; i < features->rings[r].count; i++) {
                p->out->points[next].feature = feature;
                place_point(p, next++, features->vertices[features->rings[r].first + i]);
            }
    return TA_OK;
}

/* Both */

static ta_status place(placing *p, ta_error *err)
{
    ta_placement *out = p->out;
    if (out->grid.control_point_count > 0)
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "only control points place the raster: warp it first");
    if (out->grid.cols > TA_LONGEST_SIDE || out->grid.rows > TA_LONGEST_SIDE)
        return TA_FAIL(err, TA_ERR_LIMIT, "the raster has more than %d cells on a side", TA_LONGEST_SIDE);
    const double *t = out->grid.transform, turn = p->mover.to.turn;
    out->distinct_cols = turn && t[2] == 0 && t[4] == 0
                             ? (int)fmin(ceil(turn / fabs(t[1]) - 0.5), out->grid.cols)
                             : out->grid.cols;
    TA_TRY(out->features->info.kind == TA_GEOMETRY_POINTS ? place_points(p, err) : place_polygons(p, err));
    TA_TRY(out->index.count ? ta_tree_grow(&out->index, 0, err) : TA_OK);
    out->bytes = bytes_held(out);
    return TA_OK;
}

typedef struct known_placement {
    ta_placement placement;
    struct known_placement *next;
} known_placement;

static void free_placement(void *object)
{
    ta_placement *placement = object;
    free(placement->borders.spots);
    free(placement->borders.nodes.at);
    free(placement->index.at);
}

static known_placement *new_placement(ta_flow *flow, const ta_features *features, const ta_grid *grid)
{
    known_placement *known = ta_flow_alloc(flow, 1, sizeof *known);
    if (!known || !ta_flow_own(flow, known, free_placement))
        return NULL;
    known->placement = (ta_placement){features, .grid = *grid};
    placing p = {flow, &known->placement, .extent = ta_bounds_of_grid(grid)};
    ta_error err;
    const bool placed =
        ta_mover_init(&p.mover, flow, features, grid->crs, grid) &&
        ta_flow_accept(flow, ta_add_context(&err, place(&p, &err), "%s", features->info.name), &err);
    ta_mover_free(&p.mover);
    ta_tangle_free(p.tangle);
    free(p.cells.at);
    free(p.scratch.at);
    return placed ? known : NULL;
}

static bool is_same_grid(const ta_grid *a, const ta_grid *b)
{
    bool same = a->cols == b->cols && a->rows == b->rows && a->control_point_count == b->control_point_count;
    for (size_t i = 0; i < TA_COUNT_OF(a->transform); i++)
        same &= a->transform[i] == b->transform[i];
    return same && ta_crs_equal(a->crs, b->crs);
}

const ta_placement *ta_place_features(ta_flow *flow, const ta_features *features, const ta_grid *grid,
                                      bool may_miss)
{
    if (!ta_flow_ok(flow) || !features)
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "the polygons or points are NULL");
    void **slot = ta_flow_slot(flow, features);
    if (!slot)
        return NULL;
    known_placement *known = *slot;
    while (known && !is_same_grid(&known->placement.grid, grid))
        known = known->next;
    if (!known) {
        if (!(known = new_placement(flow, features, grid)))
            return NULL;
        known->next = *slot;
        *slot = known;
    }
    if (!may_miss && known->placement.met == 0 && features->info.vertex_count > 0)
        ta_warn_of_miss(flow, features, grid);
    return &known->placement;
}

ta_window ta_placement_window(const ta_placement *p, size_t feature)
{
    const bool of_all = feature == TA_ALL_FEATURES;
    if (of_all ? p->index.count == 0 : p->roots[feature] == UINT32_MAX)
        return (ta_window){0};
    const ta_spot_box box =
        (of_all ? p->index.at[p->index.count - 1] : p->borders.nodes.at[p->roots[feature]]).box;
    const int col = (int)(box.left >> TA_CELL_BITS), row = (int)(box.top >> TA_CELL_BITS);
    return ta_window_intersect((ta_window){col, row, (int)((box.right - !of_all) >> TA_CELL_BITS) + 1 - col,
                                           (int)((box.bottom - !of_all) >> TA_CELL_BITS) + 1 - row},
                               ta_grid_window(&p->grid));
}

static int by_number(const void *a, const void *b)
{
    const uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

ta_status ta_placement_find(const ta_placement *placement, ta_window window, ta_found *found, ta_error *err)
{
    found->count = 0;
    if (placement->index.count == 0 || window.cols <= 0 || window.rows <= 0)
        return TA_OK;
    ta_tree_search search;
    ta_tree_search_start(&search, &placement->index, placement->index.count - 1,
                         ta_spot_box_of_window(window));
    for (const ta_tree_node *leaf; (leaf = ta_tree_search_next(&search));) {
        TA_TRY(ta_reserve(&found->at, &found->capacity, found->count + 1, sizeof *found->at, err));
        found->at[found->count++] = leaf->first;
    }
    if (found->count > 1)
        qsort(found->at, found->count, sizeof *found->at, by_number);
    return TA_OK;
}

#include "vector/zonal.h"

#include "vector/cover.h"
#include "vector/fit.h"

/* A task holds about this many runs at once, however many polygons overlap in its window. */
enum { RUNS_AT_ONCE = 1 << 17, QUARTER = TA_ZONAL_WINDOW / 2 };

typedef struct {
    ta_zone_shapes shapes;
    const ta_placement *placement;
    ta_cell_rule rule;
} polygon_zones;

/* It may be a little larger than their cells. After a failure, which reading meets again, it is all. */
static ta_window box_of_cells(const polygon_zones *zones, ta_window square, ta_found *near, ta_cover *cover)
{
    ta_error err;
    if (ta_placement_find(zones->placement, square, near, &err) != TA_OK)
        return square;
    ta_window box = {0};
    bool has_cells = false;
    for (size_t i = 0; i < near->count; i++) {
        const ta_window whole = ta_placement_window(zones->placement, near->at[i]),
                        part = ta_window_intersect(whole, square);
        box = ta_window_cover(box, part);
        has_cells |= ta_window_cells(part) == ta_window_cells(whole);
    }
    /* One row settles most, at little cost. */
    const ta_window tries[] = {{box.col, box.row + box.rows / 2, box.cols, 1}, box};
    for (int i = 0; i < 2 && !has_cells && near->count > 0; i++)
        if (ta_cover_any(cover, zones->placement, tries[i], zones->rule, &has_cells, &err) != TA_OK)
            return square;
    return has_cells ? box : (ta_window){0};
}

static int find_pieces(const ta_zone_shapes *shapes, ta_window window, ta_window pieces[TA_MOST_PIECES])
{
    ta_found near = {0};
    ta_cover cover = {0};
    ta_window all = {0};
    int count = 0, squares = 0;
    /* Columns that repeat the first ones would count a place twice. */
    window.cols =
        TA_MIN_OF(window.cols, ((const polygon_zones *)shapes)->placement->distinct_cols - window.col);
    if (window.cols <= 0)
        return 0;
    for (int i = 0; i < TA_MOST_PIECES; i++) {
        const ta_window square =
            ta_window_intersect(window, (ta_window){window.col + i % 2 * QUARTER,
                                                    window.row + i / 2 * QUARTER, QUARTER, QUARTER});
        if (ta_window_is_empty(square))
            continue;
        squares++;
        pieces[count] = box_of_cells((const polygon_zones *)shapes, square, &near, &cover);
        all = ta_window_cover(all, pieces[count]);
        count += !ta_window_is_empty(pieces[count]);
    }
    free(near.at);
    ta_cover_free(&cover);
    if (count < squares)
        return count;
    pieces[0] = all;
    return 1;
}

static ta_status add_polygon(const polygon_zones *zones, size_t feature, ta_window piece, ta_cover *cover,
                             ta_zone_runs *found, ta_error *err)
{
    TA_TRY(ta_cover_polygon(cover, zones->placement, feature, piece, zones->rule, err));
    if (cover->count == 0)
        return TA_OK;
    ta_share_run *runs;
    TA_TRY(ta_add_zone(found, (int64_t)feature, cover->count, &runs, err));
    for (size_t i = 0; i < cover->count; i++) {
        const ta_cover_run run = cover->runs[i];
        runs[i] = (ta_share_run){(uint16_t)(run.row - piece.row), (uint16_t)(run.col - piece.col),
                                 (uint16_t)run.cols, run.share};
    }
    return TA_OK;
}

static ta_status find_polygons(const ta_zone_shapes *shapes, ta_window piece, ta_zone_runs *found,
                               ta_error *err)
{
    const polygon_zones *zones = (const polygon_zones *)shapes;
    ta_found near = {0};
    ta_cover cover = {0};
    ta_status status = ta_placement_find(zones->placement, piece, &near, err);
    size_t next = found->start;
    while (status == TA_OK && next < near.count && found->run_count < RUNS_AT_ONCE)
        status = add_polygon(zones, near.at[next++], piece, &cover, found, err);
    found->end = TA_MAX_OF(next, 1);
    found->is_last = next == near.count;
    free(near.at);
    ta_cover_free(&cover);
    return status;
}

/* A route comes to the bottom right corner of a box after all the rest of it. */
static ta_status find_ending(const ta_zone_shapes *shapes, ta_window window, ta_zone_runs *found,
                             ta_error *err)
{
    const ta_placement *placement = ((const polygon_zones *)shapes)->placement;
    ta_found near = {0};
    ta_status status = ta_placement_find(placement, window, &near, err);
    for (size_t i = 0; status == TA_OK && i < near.count; i++) {
        const ta_window box = ta_placement_window(placement, near.at[i]);
        if (box.col + box.cols <= window.col + window.cols && box.row + box.rows <= window.row + window.rows)
            status = ta_add_zone(found, near.at[i], 0, &(ta_share_run *){NULL}, err);
    }
    free(near.at);
    return status;
}

const ta_zonal_table *ta_zonal_by_polygons(ta_zonal_part *parts, int count, const ta_features *polygons,
                                           const ta_zonal_options *options)
{
    ta_flow *flow = ta_layers_flow(&parts->values, 1);
    ta_zonal_options wanted;
    ta_error err;
    if (!flow || !ta_flow_accept(flow, TA_READ_SIZED(ta_zonal_options, &wanted, options, &err), &err))
        return NULL;
    if (!polygons || polygons->info.kind != TA_GEOMETRY_POLYGONS)
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "zones must be polygons, not %s",
                            polygons ? "points" : "NULL");
    if ((unsigned)wanted.cells > TA_CELLS_TOUCHED)
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "%d is not a rule for cells", (int)wanted.cells);
    polygon_zones *zones = ta_flow_alloc(flow, (size_t)count, sizeof *zones);
    size_t met = 0, bytes = 0;
    for (int i = 0; i < count; i++) {
        const ta_placement *placement =
            ta_flow_ok(flow) ? ta_place_features(flow, polygons, &parts[i].values->grid, true) : NULL;
        if (!placement)
            return NULL;
        met += placement->met;
        bytes += placement->bytes;
        const ta_window window = ta_placement_window(placement, TA_ALL_FEATURES);
        const size_t runs = TA_MIN_OF(ta_window_cells(window), RUNS_AT_ONCE);
        zones[i] =
            (polygon_zones){{window, 0, TA_COVER_BYTES + runs * (sizeof(ta_cover_run) + sizeof(ta_share_run)),
                             find_pieces, find_polygons, find_ending},
                            placement,
                            wanted.cells};
        parts[i].shapes = &zones[i].shapes;
    }
    for (int i = 0; i < count; i++)
        zones[i].shapes.bytes = bytes;
    if (met == 0 && polygons->info.vertex_count > 0)
        ta_warn_of_miss(flow, polygons, &parts->values->grid);
    return ta_zonal_of_parts(parts, count, polygons->info.count, &wanted);
}

const ta_zonal_table *ta_layer_zonal_polygons(ta_layer *values, const ta_features *polygons,
                                              const ta_zonal_options *options)
{
    return ta_zonal_by_polygons(&(ta_zonal_part){.values = values}, 1, polygons, options);
}

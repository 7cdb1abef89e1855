/* The grid on which a catalog's scenes meet. */
#include "base/hash.h"
#include "base/memory.h"
#include "catalog/arrays.h"
#include "catalog/plan.h"
#include "layer/coarsen.h"
#include "layer/grid.h"
#include "layer/layer.h"
#include "layer/mapping.h"
#include "layer/meet.h"

const ta_grid *ta_listed_grid(const ta_scene_plan *plan, const ta_scene_entry *entry, const ta_asset *asset)
{
    const ta_input_options *inputs = &plan->no_inputs->options;
    for (int k = 0; k < inputs->override_count; k++)
        if (inputs->overrides[k].crs && inputs->overrides[k].name)
            return NULL;
    const ta_grid *grid = asset && asset->grid ? asset->grid : entry->grid;
    const bool is_placed = grid && grid->crs && ta_grid_has_transform(grid);
    return is_placed && (!asset || !asset->crs || ta_crs_equal(asset->crs, grid->crs)) ? grid : NULL;
}

/* Choosing a CRS */

typedef struct {
    const ta_crs *crs;
    int count;
} tally;

/* A tie goes by the name, so that the order of the scenes doesn't matter. */
static bool is_commoner(tally a, tally b)
{
    return a.count != b.count ? a.count > b.count : strcmp(ta_crs_name(a.crs), ta_crs_name(b.crs)) < 0;
}

const ta_crs *ta_commonest_crs(ta_flow *flow, const ta_scene_plan *plan, const ta_grid *const *grids,
                               int count, int *distinct)
{
    tally *tallies = NULL, best = {0};
    *distinct = 0;
    for (int i = 0; i < count; i++) {
        int k = 0;
        while (k < *distinct && !ta_crs_equal(tallies[k].crs, grids[i]->crs))
            k++;
        if (k == *distinct &&
            !ta_flow_append(flow, &tallies, distinct, &(tally){grids[i]->crs, 0}, sizeof best))
            return NULL;
        tallies[k].count++;
    }
    for (int k = 0; k < *distinct; k++) {
        if (plan->options.area && ta_crs_equal(plan->options.area->crs, tallies[k].crs))
            return tallies[k].crs;
        best = is_commoner(tallies[k], best) ? tallies[k] : best;
    }
    return best.crs;
}

void ta_tell_of_crs(ta_flow *flow, const ta_crs *crs, int distinct)
{
    ta_flow_notice(flow, "the scenes are in %d CRSs, and the result is in %s: --crs chooses another",
                   distinct, ta_crs_name(crs));
}

static bool all_line_up(ta_flow *flow, const ta_grid *const *grids, int count)
{
    const ta_grid *finest = grids[0];
    for (int i = 1; i < count; i++)
        finest = fabs(grids[i]->transform[1]) < 0.9995 * fabs(finest->transform[1]) ? grids[i] : finest;
    ta_mapping mapping;
    for (int i = 0; i < count; i++)
        if (!ta_mapping_init(&mapping, flow, grids[i], finest, "a scene") || !mapping.lined_up)
            return false;
    return true;
}

void ta_let_grids_meet(ta_flow *flow, const ta_scene_plan *plan, const ta_grid *const *grids, int count,
                       ta_grid_options *options)
{
    if (!plan->is_catalogued || options->like || options->crs || count == 0)
        return;
    for (int i = 0; i < count; i++)
        if (!grids[i]->crs || !ta_grid_has_transform(grids[i]))
            return;
    int distinct;
    const ta_crs *crs = ta_commonest_crs(flow, plan, grids, count, &distinct);
    const ta_crs *earlier = options->lattice ? options->lattice->crs : NULL;
    const bool keeps_earlier = earlier && !ta_crs_equal(earlier, crs);
    crs = keeps_earlier ? earlier : crs;
    if (distinct > 1 && !plan->options.keep_grids)
        ta_tell_of_crs(flow, crs, distinct);
    if (distinct > 1 || keeps_earlier || !all_line_up(flow, grids, count))
        options->crs = crs;
}

/* Planning with no file opened */

/* The assets' grids, scene after scene. */
typedef struct {
    const ta_grid **grids;
    int *scenes;
    int count;
} listed_grids;

static bool list_grids(const ta_scene_plan *plan, listed_grids *all)
{
    size_t most = 0;
    for (int i = 0; i < plan->count; i++)
        most += (size_t)plan->scenes[i].needed.asset_count + 1;
    *all = (listed_grids){ta_flow_alloc(plan->flow, most, sizeof(ta_grid *)),
                          .scenes = ta_flow_alloc(plan->flow, most, sizeof(int))};
    for (int i = 0; ta_flow_ok(plan->flow) && i < plan->count; i++) {
        const ta_listed_scene *scene = &plan->scenes[i].needed;
        for (int k = scene->entry.folder || !scene->asset_count ? -1 : 0; k < scene->asset_count; k++) {
            all->scenes[all->count] = i;
            if (!(all->grids[all->count++] =
                      ta_listed_grid(plan, &scene->entry, k < 0 ? NULL : &scene->assets[k])))
                return false;
        }
    }
    return ta_flow_ok(plan->flow);
}

static bool have_same_grids(const listed_grids *all, int a, int b, int length)
{
    for (int k = 0; k < length; k++)
        if (all->scenes[a + k] != all->scenes[a] || !ta_grid_equal(all->grids[a + k], all->grids[b + k]))
            return false;
    return all->scenes[a + length] != all->scenes[a];
}

/*
 * Outlines are slow to move to another CRS, and a catalog has each tile on many dates. So this keeps in
 * `distinct` only the first scene with each list of grids, and gives that scene for each.
 */
static const int *find_twins(const ta_scene_plan *plan, const listed_grids *all, listed_grids *distinct)
{
    ta_flow *flow = plan->flow;
    int *twins = ta_flow_alloc(flow, (size_t)plan->count, sizeof *twins);
    *distinct = (listed_grids){ta_flow_alloc(flow, (size_t)all->count, sizeof(ta_grid *)),
                               .scenes = ta_flow_alloc(flow, (size_t)all->count, sizeof(int))};
    ta_hash_table starts = {0};
    ta_error err;
    for (int start = 0, end = 0; start < all->count && ta_flow_ok(flow); start = end) {
        const int scene = all->scenes[start];
        uint64_t hash = 0;
        for (; end < all->count && all->scenes[end] == scene; end++)
            hash = ta_hash(hash, all->grids[end]->transform, sizeof all->grids[end]->transform);
        twins[scene] = scene;
        for (ta_hash_search search = ta_hash_find(&starts, hash);
             twins[scene] == scene && ta_hash_next(&search);)
            if (have_same_grids(all, (int)search.item.position, start, end - start))
                twins[scene] = all->scenes[search.item.position];
        if (twins[scene] != scene)
            continue;
        ta_flow_accept(flow, ta_hash_add(&starts, hash, (ta_hash_item){.position = (uintptr_t)start}, &err),
                       &err);
        for (int i = start; i < end; i++, distinct->count++) {
            distinct->grids[distinct->count] = all->grids[i];
            distinct->scenes[distinct->count] = scene;
        }
    }
    ta_hash_table_free(&starts);
    return ta_flow_ok(flow) ? twins : NULL;
}

/* Choosing a grid looks only at layers' grids and names, so these need be no more than that. */
static const ta_grid *meet_stand_ins(const ta_scene_plan *plan, const listed_grids *all,
                                     const ta_grid_options *options)
{
    ta_arena arena = {0};
    ta_error err;
    ta_layer *stand_ins = TA_ARENA_NEW(&arena, ta_layer, all->count, &err);
    ta_layer **layers = TA_ARENA_NEW(&arena, ta_layer *, all->count, &err);
    const ta_grid *grid = NULL;
    if (ta_flow_accept(plan->flow, arena.failed ? TA_ERR_MEMORY : TA_OK, &err)) {
        for (int i = 0; i < all->count; i++) {
            const char *id = plan->scenes[all->scenes[i]].whole.entry.id;
            stand_ins[i] = (ta_layer){plan->flow, .origin = id ? id : "a scene", .grid = *all->grids[i]};
            layers[i] = &stand_ins[i];
        }
        grid = ta_meet(layers, all->count, options, all->scenes, &(ta_resampling){0});
    }
    ta_arena_free(&arena);
    return grid;
}

static ta_window window_on(const ta_scene_plan *plan, const ta_grid *grid)
{
    ta_mapping onto, back;
    ta_box box;
    if (!ta_mapping_init(&onto, plan->flow, grid, plan->grid, "a scene"))
        return (ta_window){0};
    /* A few points are enough for a scene that bends little, with half a cell of it to spare. */
    if (onto.projection && onto.turn == 0 && ta_mapping_bound(&onto, ta_grid_window(grid), &box)) {
        const double margin =
            1 + (box.right - box.left + box.bottom - box.top) / TA_MIN_OF(grid->cols, grid->rows);
        return ta_box_cells(box, margin, margin, ta_grid_window(plan->grid));
    }
    return ta_mapping_init(&back, plan->flow, plan->grid, grid, "a scene")
               ? ta_mapping_preimage(&back, &onto, ta_grid_window(grid))
               : (ta_window){0};
}

static bool lies_within(const ta_grid *grid, const ta_grid *listed)
{
    if (!ta_crs_equal(grid->crs, listed->crs))
        return false;
    for (int corner = 0; corner < 4; corner++) {
        const ta_point own = {corner & 1 ? grid->cols : 0, corner & 2 ? grid->rows : 0},
                       cell = ta_grid_to_cell(listed, ta_grid_to_world(grid, own));
        if (!(cell.x > -1 && cell.x < listed->cols + 1 && cell.y > -1 && cell.y < listed->rows + 1))
            return false;
    }
    return true;
}

void ta_check_listed_place(ta_flow *flow, const ta_scene_plan *plan, const ta_chosen_scene *scene,
                           ta_layer *const *layers)
{
    static const char topic = 0;
    const ta_listed_scene *needed = &scene->needed;
    for (int k = 0; !needed->entry.folder && k < needed->asset_count; k++) {
        const ta_grid *listed = ta_listed_grid(plan, &needed->entry, &needed->assets[k]);
        if (listed && !lies_within(&layers[k]->grid, listed) && ta_is_first_mention(flow, &topic))
            ta_flow_warn(flow,
                         "%s reaches beyond the grid that its catalog gives it, so the result may lack those "
                         "cells: correct the catalog",
                         ta_layer_origin(layers[k]));
    }
}

void ta_plan_grid(ta_scene_plan *plan)
{
    listed_grids listed, all;
    const int *twins = list_grids(plan, &listed) ? find_twins(plan, &listed, &all) : NULL;
    if (!twins)
        return;
    ta_grid_options options = plan->grid_options;
    ta_let_grids_meet(plan->flow, plan, listed.grids, listed.count, &options);
    plan->grid = meet_stand_ins(plan, &all, &options);
    ta_window *windows = plan->grid ? ta_flow_alloc(plan->flow, (size_t)plan->count, sizeof *windows) : NULL;
    for (int i = 0; windows && i < all.count; i++) {
        const int scene = all.scenes[i];
        if (i == 0 || scene != all.scenes[i - 1] || !ta_grid_equal(all.grids[i], all.grids[i - 1]))
            windows[scene] = ta_window_cover(windows[scene], window_on(plan, all.grids[i]));
    }
    for (int scene = 0; windows && scene < plan->count; scene++)
        windows[scene] = windows[twins[scene]];
    plan->windows = windows;
}

/* The scenes of a list that a job takes, chosen with no raster opened. */
#ifndef TA_CATALOG_PLAN_H
#define TA_CATALOG_PLAN_H

#include "catalog/inputs.h"
#include "catalog/list.h"

typedef struct {
    ta_planned_scene planned;
    ta_listed_scene whole;  /* as it was listed */
    ta_listed_scene needed; /* without the assets and numbers that the formulas leave alone */
} ta_chosen_scene;

struct ta_scene_plan {
    ta_flow *flow;
    const char *formula;
    ta_series_options options; /* whose parts are the plan's own */
    ta_scene_options presets;
    ta_grid_options grid_options;
    const ta_inputs *no_inputs; /* holds the input options */
    ta_listed_scene shared;
    const char **numbers; /* those that the formulas use, of any scene */
    ta_chosen_scene *scenes;
    int count, number_count;
    int listed, out_of_dates, unwanted, out_of_area;
    bool is_catalogued; /* so its scenes meet on one grid whatever their own */
    const ta_grid *grid;
    const ta_window *windows; /* of each scene on that grid, if there is one */
};

/* ta_scene_list_plan() without the order, the grid and the windows, which the files will give. */
ta_scene_plan *ta_choose_scenes(const ta_scene_list *list, const char *formula,
                                const ta_series_options *options);
/* Fails the flow if there is a range of dates and `date` is none. */
bool ta_is_in_dates(ta_flow *flow, const ta_scene_plan *plan, const ta_listed_scene *scene, ta_date date);
/* Fails the flow, with the reasons. `unreadable` and `out_of_dates` are what opening has found. */
void *ta_refuse_no_scenes(ta_flow *flow, const ta_scene_plan *plan, int unreadable, int out_of_dates);
/* With the offset that the options give it. */
ta_asset ta_asset_to_open(const ta_scene_plan *plan, const ta_scene_entry *entry, const ta_asset *asset);

/* In series.c. As ta_scene_plan_compile(), but on the whole grid, for several windows and one more scene. */
const ta_series *ta_compile_scenes_under(const ta_scene_plan *plan, ta_flow *flow, const ta_window *windows,
                                         size_t count, int also);

/* In plan_cloud.c. Reads the folders' metadata, if `where` or the score names a `cloud` that nothing defines.
 */
void ta_add_cloud_of_products(ta_scene_plan *plan);

/* In plan_where.c and plan_area.c. Each drops scenes, and counts them. */
void ta_keep_where(ta_scene_plan *plan);
void ta_keep_in_area(ta_scene_plan *plan);

/* In plan_grid.c. */

/* What the catalog says of an asset, or NULL. */
const ta_grid *ta_listed_grid(const ta_scene_plan *plan, const ta_scene_entry *entry, const ta_asset *asset);
/* That of the most grids, unless the options' `area` has one of theirs. Counts the different ones. */
const ta_crs *ta_commonest_crs(ta_flow *flow, const ta_scene_plan *plan, const ta_grid *const *grids,
                               int count, int *distinct);
void ta_tell_of_crs(ta_flow *flow, const ta_crs *crs, int distinct);
/* Gives `options` a CRS, if a catalog's grids would not meet without. */
void ta_let_grids_meet(ta_flow *flow, const ta_scene_plan *plan, const ta_grid *const *grids, int count,
                       ta_grid_options *options);
/* Warns if a scene's files, whose layers start with those of its assets, lie elsewhere than it was planned.
 */
void ta_check_listed_place(ta_flow *flow, const ta_scene_plan *plan, const ta_chosen_scene *scene,
                           ta_layer *const *layers);
/* Sets the grid and the scenes' windows, if all the assets that are needed have a grid. */
void ta_plan_grid(ta_scene_plan *plan);

#endif

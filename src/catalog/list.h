/* A list of scenes, as the rest of this folder sees it. */
#ifndef TA_CATALOG_LIST_H
#define TA_CATALOG_LIST_H

#include <tilealg/catalog.h>
#include <tilealg/remote.h>

#include "flow/flow.h"

typedef struct {
    ta_scene_entry entry;
    ta_asset *assets;
    ta_scene_number *numbers;
    ta_expr_definition *definitions;
    int asset_count, number_count, definition_count;
} ta_listed_scene;

struct ta_scene_list {
    ta_flow *flow;
    ta_listed_scene *scenes;
    int count;
    ta_listed_scene shared; /* TA_EVERY_SCENE */
};

/* For messages: its id, its folder, or its first file. */
ta_url_text ta_listed_scene_label(const ta_listed_scene *scene);
/* Whether it has an asset, a number or a definition of exactly that name. */
bool ta_listed_scene_has(const ta_listed_scene *scene, const char *name);

/*
 * Adds a sound scene as it is, so that scenes can share texts and grids. All that it points to is the flow's,
 * and its arrays are its own, with the room that ta_flow_append() counts on.
 */
void ta_scene_list_adopt(ta_scene_list *list, const ta_listed_scene *scene);

/* A copy that the flow owns. NULL for NULL, and after failing the flow. */
const ta_grid *ta_copy_grid(ta_flow *flow, const ta_grid *grid);

#endif

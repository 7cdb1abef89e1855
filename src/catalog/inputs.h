/* A set of inputs, as the rest of this folder sees it. */
#ifndef TA_CATALOG_INPUTS_H
#define TA_CATALOG_INPUTS_H

#include <tilealg/inputs.h>

#include "catalog/scene.h"

typedef struct {
    ta_named_input input;
    const char *nodata;        /* what its file was opened with */
    const ta_crs *crs;         /* likewise */
    const ta_scene_band *band; /* NULL unless it is a preset's */
    bool is_rescaled;          /* by the user, in place of the preset */
} ta_opened_input;

struct ta_inputs {
    ta_flow *flow;
    ta_input_options options;
    ta_opened_input *items;
    ta_expr_definition *definitions;
    int count, definition_count;
};

/* An empty set, which borrows the options of `other`. */
ta_inputs *ta_inputs_new_like(ta_flow *flow, const ta_inputs *other);
/*
 * The file that ta_inputs_add() would open, and the text that chooses among its bands, or NULL. A file that
 * cannot be opened doesn't fail the flow.
 */
ta_status ta_open_whole_asset(const ta_inputs *inputs, const ta_asset *asset, ta_layer **file,
                              const char **band, ta_error *err);
/* ta_inputs_add() for one that is open. */
int ta_inputs_put(ta_inputs *inputs, ta_opened_input opened);
/* Adds the bands and definitions of a scene from ta_scene_open(), which may be NULL. */
const ta_scene *ta_inputs_add_scene(ta_inputs *inputs, const ta_scene *scene);
/* Applies to the bands of the folders so far, but for thermal ones, which have a scale of their own. */
void ta_inputs_rescale_folders(ta_inputs *inputs, ta_rescaling rescaling);
/* Fails the flow if an override names none of the inputs. */
void ta_inputs_check_overrides(const ta_inputs *inputs);

ta_status ta_check_rescaling(ta_rescaling rescaling, ta_error *err);
/* Checks an asset, and copies it and its text. False after failing the flow. */
bool ta_copy_asset(ta_flow *flow, const ta_asset *asset, ta_asset *copy);

#endif

#include "catalog/doubts.h"

#include "catalog/arrays.h"

/* A text that names a file is new in each scene, so the search is short. */
enum { SEARCHED = 16 };

static void add(ta_flow *flow, ta_doubts *doubts, const char *scene, const char *text)
{
    for (int i = doubts->count - 1; text && i >= 0 && i >= doubts->count - SEARCHED; i--) {
        ta_doubt *known = &doubts->items[i];
        if (strcmp(known->text, text) == 0) {
            known->scenes += known->last_scene != scene;
            known->last_scene = scene;
            return;
        }
    }
    if (text)
        ta_flow_append(flow, &doubts->items, &doubts->count, &(ta_doubt){text, scene, scene, 1},
                       sizeof(ta_doubt));
}

void ta_gather_doubts(ta_doubts *doubts, const ta_inputs *inputs, const ta_expr *expr)
{
    for (int i = 0; i < inputs->count; i++) {
        const ta_opened_input *opened = &inputs->items[i];
        const ta_scene_band *band = opened->band;
        if (!band || !ta_expr_uses_input(expr, i))
            continue;
        add(inputs->flow, doubts, band->scene, band->sensor_doubt);
        if (!opened->is_rescaled)
            add(inputs->flow, doubts, band->scene, band->scaling_doubt);
    }
}

void ta_warn_of_doubts(ta_flow *flow, const ta_doubts *doubts)
{
    for (int i = 0; i < doubts->count; i++) {
        const ta_doubt *doubt = &doubts->items[i];
        if (doubt->scenes == 1)
            ta_flow_warn(flow, "%s: %s", doubt->first_scene, doubt->text);
        else
            ta_flow_warn(flow, "%s, and %d more scene%s: %s", doubt->first_scene, doubt->scenes - 1,
                         doubt->scenes == 2 ? "" : "s", doubt->text);
    }
}

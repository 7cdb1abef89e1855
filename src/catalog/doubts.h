/* The warnings of presets, for the bands that a formula reads, and once for all the scenes that share one. */
#ifndef TA_CATALOG_DOUBTS_H
#define TA_CATALOG_DOUBTS_H

#include "catalog/inputs.h"

typedef struct {
    const char *text, *first_scene, *last_scene;
    int scenes;
} ta_doubt;

/* Start it zeroed. Its memory is the flow's. */
typedef struct {
    ta_doubt *items;
    int count;
} ta_doubts;

void ta_gather_doubts(ta_doubts *doubts, const ta_inputs *inputs, const ta_expr *expr);
void ta_warn_of_doubts(ta_flow *flow, const ta_doubts *doubts);

#endif

/* A list's scenes, open and in order, each with its formula. */
#ifndef TA_CATALOG_SERIES_H
#define TA_CATALOG_SERIES_H

#include "catalog/order.h"

typedef struct {
    ta_series_scene scene;
    ta_moment moment;
    ta_layer **layers;
} ta_opened_scene;

struct ta_series {
    ta_flow *flow;
    ta_opened_scene *scenes;
    int count;
    ta_grid_options grid;
    bool has_score;
    bool chose_crs; /* that of `grid` is not the caller's */
};

static inline bool ta_series_is_dated(const ta_series *series)
{
    for (int i = 0; i < series->count; i++)
        if (!series->scenes[i].scene.date.year)
            return false;
    return true;
}

/* In series_repeats.c. For reducers to which it matters that a value counts twice. */
void ta_warn_of_repeats(const ta_series *series);

#endif

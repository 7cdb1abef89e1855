/* A layer's scenes as each cell's observations: in order of time, and one for each day. */
#ifndef TA_LAYER_OBSERVATIONS_H
#define TA_LAYER_OBSERVATIONS_H

#include <tilealg/time_series.h>

#include "algebra/apply.h"
#include "algebra/curves.h"
#include "base/memory.h"
#include "layer/calc.h"

typedef struct {
    int scene, day;
    double moment; /* in days: the mean of that day's scenes' */
} ta_observed_scene;

/* For one task. */
typedef struct {
    const ta_observed_scene *sorted;
    int scene_count;
    bool raw;
    ta_loader *loaders; /* of the sorted scenes; one with no tile has no `load` */
    double *days;
    ta_run_values *values;
} ta_observations;

/* `sorted` is from ta_scenes_by_day(). Check the arena afterwards. */
ta_observations ta_observations_new(ta_arena *arena, const ta_observed_scene *sorted, int scene_count,
                                    bool raw, ta_error *err);
static inline size_t ta_observations_bytes(int scene_count)
{
    return (size_t)scene_count * (sizeof(ta_loader) + sizeof(double) + sizeof(ta_run_values));
}

/* Turns to one band of a piece, which has a tile or NULL for each scene. */
void ta_observe_band(ta_observations *seen, ta_tile *const *tiles, int band);
/* They last until the next call. A day with no tile is left out, unless `keeps_blanks`. */
ta_curves ta_observe_run(const ta_observations *seen, int col, int row, size_t length, bool keeps_blanks);

/* The scenes in order of time. NULL after failing the flow, as when one has no date. */
const ta_observed_scene *ta_scenes_by_day(const ta_layer *layer);

/* Sets up the storers of all the bands of `tile`. */
ta_status ta_begin_storing(const ta_output *output, const ta_tile *tile, ta_storer *storers, ta_error *err);

#endif

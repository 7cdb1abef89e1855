/* Rings of plain coordinates. The last vertex leads back to the first. */
#ifndef TA_VECTOR_PATH_H
#define TA_VECTOR_PATH_H

#include <math.h>

#include <tilealg/regrid.h>

#include "base/memory.h"
#include "layer/grid.h"

/* Start it zeroed, and free `at`. */
typedef struct {
    ta_point *at;
    size_t count, capacity;
} ta_path;

static inline ta_status ta_path_add(ta_path *path, ta_point point, ta_error *err)
{
    if (path->count == path->capacity)
        TA_TRY(ta_reserve(&path->at, &path->capacity, path->count + 1, sizeof point, err));
    path->at[path->count++] = point;
    return TA_OK;
}

/* Replaces its vertices with these, moved along x. */
ta_status ta_path_set(ta_path *path, const ta_point *points, size_t count, double shift, ta_error *err);

/* Cuts off what is outside `box`. It then winds round each place in the box as often as before. */
ta_status ta_path_clip(ta_path *path, ta_bounds box, ta_path *scratch, ta_error *err);

#define TA_NO_BOUNDS ((ta_bounds){INFINITY, INFINITY, -INFINITY, -INFINITY})
ta_bounds ta_bounds_with(ta_bounds bounds, const ta_point *points, size_t count);

static inline bool ta_bounds_meet(ta_bounds a, ta_bounds b)
{
    return a.x_min <= b.x_max && b.x_min <= a.x_max && a.y_min <= b.y_max && b.y_min <= a.y_max;
}

/* The numbers of turns that bring a ring to meet `target` along x. Only 0 if `turn` is 0. */
typedef struct {
    int first, last;
} ta_turns;
ta_turns ta_turns_to_meet(const ta_path *ring, ta_bounds target, double turn);

#endif

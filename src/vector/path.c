#include "vector/path.h"

enum { MOST_TURNS = 8 };

ta_status ta_path_set(ta_path *path, const ta_point *points, size_t count, double shift, ta_error *err)
{
    TA_TRY(ta_reserve(&path->at, &path->capacity, count, sizeof *points, err));
    for (size_t i = 0; i < count; i++)
        path->at[i] = (ta_point){points[i].x + shift, points[i].y};
    path->count = count;
    return TA_OK;
}

ta_bounds ta_bounds_with(ta_bounds b, const ta_point *points, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const ta_point p = points[i];
        b = (ta_bounds){TA_MIN_OF(p.x, b.x_min), TA_MIN_OF(p.y, b.y_min), TA_MAX_OF(p.x, b.x_max),
                        TA_MAX_OF(p.y, b.y_max)};
    }
    return b;
}

ta_turns ta_turns_to_meet(const ta_path *ring, ta_bounds target, double turn)
{
    if (turn == 0 || isinf(target.x_min))
        return (ta_turns){0, 0};
    const ta_bounds own = ta_bounds_with(TA_NO_BOUNDS, ring->at, ring->count);
    return (ta_turns){(int)fmin(fmax(ceil((target.x_min - own.x_max) / turn), -MOST_TURNS), MOST_TURNS + 1),
                      (int)fmax(fmin(floor((target.x_max - own.x_min) / turn), MOST_TURNS), -MOST_TURNS - 1)};
}

/* It is measured from the end inside, so that neighbours, which run opposite ways, get the same point. */
static ta_point crossing(ta_point in, ta_point out, bool along_x, double limit)
{
    return along_x ? (ta_point){limit, in.y + (out.y - in.y) * ((limit - in.x) / (out.x - in.x))}
                   : (ta_point){in.x + (out.x - in.x) * ((limit - in.y) / (out.y - in.y)), limit};
}

/* Keeps the side of `limit` that `sign` points to. */
static ta_status cut(ta_path *path, bool along_x, double limit, double sign, ta_path *kept, ta_error *err)
{
    kept->count = 0;
    for (size_t i = 0; i < path->count; i++) {
        const ta_point a = path->at[i ? i - 1 : path->count - 1], b = path->at[i];
        const bool had = ((along_x ? a.x : a.y) - limit) * sign >= 0;
        const bool has = ((along_x ? b.x : b.y) - limit) * sign >= 0;
        if (had != has)
            TA_TRY(ta_path_add(kept, crossing(has ? b : a, has ? a : b, along_x, limit), err));
        if (has)
            TA_TRY(ta_path_add(kept, b, err));
    }
    const ta_path before = *path;
    *path = *kept;
    *kept = before;
    return TA_OK;
}

ta_status ta_path_clip(ta_path *path, ta_bounds box, ta_path *scratch, ta_error *err)
{
    const ta_bounds own = ta_bounds_with(TA_NO_BOUNDS, path->at, path->count);
    if (!ta_bounds_meet(own, box))
        path->count = 0;
    TA_TRY(own.x_min < box.x_min ? cut(path, true, box.x_min, 1, scratch, err) : TA_OK);
    TA_TRY(own.x_max > box.x_max ? cut(path, true, box.x_max, -1, scratch, err) : TA_OK);
    TA_TRY(own.y_min < box.y_min ? cut(path, false, box.y_min, 1, scratch, err) : TA_OK);
    return own.y_max > box.y_max ? cut(path, false, box.y_max, -1, scratch, err) : TA_OK;
}

/* The space in which distances are measured: the map's plane, a region of longitudes, or the globe. */
#include <math.h>
#include <string.h>

#include "interpolate/estimator.h"
#include "layer/circle.h"

static ta_status check_latitudes(const ta_estimator *estimator, ta_error *err)
{
    const ta_bounds box = estimator->bounds;
    if (fmax(-box.y_min, box.y_max) <= estimator->space.turn / 4 * (1 + 1e-9))
        return TA_OK;
    return TA_FAIL(
        err, TA_ERR_MISMATCH,
        "the samples' y goes from %.12g to %.12g, which is no latitude in %s: are x and y swapped, "
        "or in another CRS?",
        box.y_min, box.y_max, estimator->crs->name);
}

/* Brings every longitude within half a turn of `middle`, and returns their span. */
static double gather_longitudes(ta_estimator *estimator, double middle)
{
    const double turn = estimator->space.turn;
    ta_bounds *box = &estimator->bounds;
    box->x_min = INFINITY;
    box->x_max = -INFINITY;
    for (double *x = estimator->sites.x; x < estimator->sites.x + estimator->sites.count; x++) {
        *x -= turn * floor((*x - middle) / turn + 0.5);
        box->x_min = fmin(box->x_min, *x);
        box->x_max = fmax(box->x_max, *x);
    }
    return box->x_max - box->x_min;
}

ta_status ta_choose_space(ta_estimator *estimator, ta_error *err)
{
    ta_crs_geometry geometry = {0};
    if (estimator->crs)
        TA_TRY(estimator->crs->ops->get_geometry(estimator->crs, &geometry, err));
    ta_space *space = &estimator->space;
    *space = (ta_space){.turn = geometry.geographic ? geometry.turn : 0, .x_scale = 1};
    if (!geometry.geographic)
        return TA_OK;
    TA_TRY(check_latitudes(estimator, err));
    const ta_sites *sites = &estimator->sites;
    const ta_bounds *box = &estimator->bounds;
    const double span = gather_longitudes(estimator, sites->x[0]);
    if (span >= space->turn / 2)
        gather_longitudes(estimator, 0);
    space->middle = (box->x_min + box->x_max) / 2;
    space->x_scale = cos((box->y_min * geometry.unit + box->y_max * geometry.unit) / 2);
    space->is_globe = span > space->turn / 4;
    for (size_t i = 0; i < sites->count && space->is_globe; i++)
        sites->x[i] = fabs(sites->y[i]) == space->turn / 4 ? 0 : sites->x[i]; /* a pole is one place */
    return TA_OK;
}

/* A place has the same bits on any turn, since kriging tells it from its nearest neighbours. */
static ta_meridian meridian_at(double x, double turn)
{
    const double longitude = (x - turn * floor(x / turn + 0.5)) / (turn / (2 * M_PI));
    return (ta_meridian){x, cos(longitude), sin(longitude)};
}

void ta_space_place(const ta_space *space, const double *x, const double *y, size_t count, double *to_x,
                    double *to_y, double *to_z, ta_meridian *known)
{
    const double turn = space->turn, radius = turn / (2 * M_PI);
    if (!space->is_globe) {
        memmove(to_x, x, count * sizeof *x);
        memmove(to_y, y, count * sizeof *y);
        if (to_z)
            memset(to_z, 0, count * sizeof *to_z);
        for (size_t i = 0; turn > 0 && i < count; i++)
            to_x[i] = ta_turned_towards(to_x[i], space->middle, turn / 2, turn) * space->x_scale;
        return;
    }
    double latitude = NAN, from_axis = 0, height = 0;
    for (size_t i = 0; i < count; i++) {
        if (y[i] != latitude) {
            latitude = y[i];
            from_axis = fabs(latitude) == turn / 4 ? 0 : radius * cos(latitude / radius);
            height = radius * sin(latitude / radius);
        }
        const ta_meridian meridian =
            known && known[i].x == x[i] && known[i].cosine != 0 ? known[i] : meridian_at(x[i], turn);
        if (known)
            known[i] = meridian;
        to_x[i] = from_axis * meridian.cosine;
        to_y[i] = from_axis * meridian.sine;
        to_z[i] = height;
    }
}

ta_status ta_place_sites(ta_estimator *estimator, ta_error *err)
{
    ta_sites *sites = &estimator->sites;
    if (estimator->space.is_globe && !(sites->z = TA_ARENA_NEW(&estimator->arena, double, sites->count, err)))
        return TA_ERR_MEMORY;
    ta_space_place(&estimator->space, sites->x, sites->y, sites->count, sites->x, sites->y, sites->z, NULL);
    return TA_OK;
}

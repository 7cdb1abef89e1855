#include "layer/ground.h"

#include <string.h>

ta_status ta_ground_of(const ta_grid *grid, ta_ground *out, ta_error *err)
{
    *out = (ta_ground){.crs.unit = 1, .transform = {0, 1, 0, 0, 0, -1}};
    if (grid->control_point_count > 0 && !ta_grid_has_transform(grid))
        out->crs.unit = NAN;
    if (!ta_grid_has_transform(grid))
        return TA_OK;
    memcpy(out->transform, grid->transform, sizeof out->transform);
    return grid->crs ? grid->crs->ops->get_geometry(grid->crs, &out->crs, err) : TA_OK;
}

/* In radians, at a position counted in rows from the top edge. */
static double latitude_at(const ta_ground *ground, double rows)
{
    const double latitude = (ground->transform[3] + rows * ground->transform[5]) * ground->crs.unit;
    return fmax(-M_PI_2, fmin(latitude, M_PI_2));
}

static double squared_eccentricity(const ta_ground *ground)
{
    return ground->crs.flattening * (2 - ground->crs.flattening);
}

ta_point ta_ground_unit(const ta_ground *ground, int row)
{
    const double unit = ground->crs.unit;
    if (!ground->crs.geographic)
        return (ta_point){unit, unit};
    const double latitude = latitude_at(ground, row + 0.5), e2 = squared_eccentricity(ground);
    const double w2 = 1 - e2 * sin(latitude) * sin(latitude), across = ground->crs.semi_major / sqrt(w2);
    return (ta_point){across * cos(latitude) * unit, across * (1 - e2) / w2 * unit};
}

/* From the equator, for a radian of longitude on an ellipsoid whose semi-major axis is 1. */
static double area_up_to(double latitude, double e2)
{
    const double sine = sin(latitude), e = sqrt(e2);
    return e == 0 ? sine : (1 - e2) / 2 * (sine / (1 - e2 * sine * sine) + atanh(e * sine) / e);
}

double ta_ground_area(const ta_ground *ground, int row)
{
    const double *t = ground->transform, unit = ground->crs.unit, e2 = squared_eccentricity(ground);
    if (!ground->crs.geographic)
        return fabs(t[1] * t[5] - t[2] * t[4]) * unit * unit;
    if (!ta_ground_has_even_rows(ground))
        return NAN;
    const double belt =
        area_up_to(latitude_at(ground, row), e2) - area_up_to(latitude_at(ground, row + 1), e2);
    return fabs(belt * t[1] * unit) * ground->crs.semi_major * ground->crs.semi_major;
}

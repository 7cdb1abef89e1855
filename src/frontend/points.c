/* The columns of a table that place its points. */

#include "base/text.h"

#include "frontend/frontend.h"

#define MAP_AXES                                                                                           \
    "x", "y", "easting", "northing", "east", "north", "xcoord", "ycoord", "x_coord", "y_coord", "coord_x", \
        "coord_y", "point_x", "point_y", "utm_x", "utm_y", "utmx", "utmy", "utm_e", "utm_n"
#define DEGREE_AXES \
    "lon", "lat", "long", "lat", "lng", "lat", "longitude", "latitude", "decimallongitude", "decimallatitude"
static const char *const axes[] = {MAP_AXES, DEGREE_AXES, NULL}, *const degree_axes[] = {DEGREE_AXES, NULL};

const char *const *ta_coordinate_headings(void)
{
    return axes;
}

bool ta_points_in_degrees(const ta_points *points, const char *x_heading)
{
    bool may_be = !x_heading;
    for (const char *const *name = degree_axes; *name; name++)
        may_be |= ta_same_word(x_heading, *name);
    for (int i = 0; points && may_be && i < points->count; i++) {
        const double x = points->x[i], y = points->y[i];
        may_be = !isfinite(x + y) || (x >= -180 && x <= 360 && fabs(y) <= 180);
    }
    return points && may_be;
}

/* The geometric model. Its times are seconds from a whole second of UTC. docs/correlator.md has its accuracy.
 */
#ifndef TA_VLBI_GEOMETRY_H
#define TA_VLBI_GEOMETRY_H

#include <tilealg/radio/geometry.h>

#define TA_VLBI_LIGHT_SPEED 299792458.0
#define TA_UNIX_JULIAN_DATE 2440587.5
#define TA_EARTH_TURNS 1.00273781191135448 /* in a day */
enum { TA_GEOMETRY_TERMS = 6 };

/* The sky at one time, in the ITRF's axes. */
typedef struct {
    double source[3];     /* its apparent direction */
    double offsets[2][3]; /* how that changes for a radian to the east, and to the north, in the ICRS */
    double spin[3];       /* of the Earth, in radians a second */
    double sidereal_time; /* Greenwich's apparent one, in radians */
    double tai_utc;
} ta_sky_view;

/* Copies a caller's geometry, and checks it. */
ta_status ta_read_geometry(ta_geometry *copy, const ta_geometry *given, ta_error *err);
ta_status ta_check_position(const double *position, ta_error *err);

ta_status ta_view_sky(const ta_geometry *geometry, ta_instant time, ta_sky_view *out, ta_error *err);
void ta_project_station(const ta_sky_view *view, const double *position, double uvw[3]);

/* Adds the delay from `start`, in powers of the seconds since, to the first TA_GEOMETRY_TERMS of `terms`. */
ta_status ta_add_geometric_delay(const ta_geometry *geometry, const double *position, ta_instant start,
                                 double duration, double *terms, ta_error *err);

#endif

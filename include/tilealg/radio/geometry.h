/* Geometric delays and u, v, w of stations on the Earth. The library must have been built with ERFA. */
#ifndef TILEALG_RADIO_GEOMETRY_H
#define TILEALG_RADIO_GEOMETRY_H

#include <tilealg/radio/recording.h>

TA_BEGIN_DECLS

/** A source beyond the solar system, and the Earth's orientation, as the IERS gives it for the day. */
typedef struct ta_geometry {
    size_t size;
    const char *source; /* its name; optional */
    double ra, dec;     /* ICRS, in radians */
    double ut1_utc;     /* seconds */
    double pole[2];     /* x and y of the polar motion, in radians */
} ta_geometry;

/**
 * A station's u, v and w for the wavefront that passes the geocentre at `time`, in metres towards the east,
 * the north and the source. Its delay is -w / c, and a baseline's are the first station's less the second's.
 * `position` is x, y and z in the ITRF, in metres. Any thread may call it. Without ERFA it is
 * TA_ERR_UNSUPPORTED.
 */
TA_CHECKED ta_status ta_station_uvw(const ta_geometry *geometry, const double position[3], ta_instant time,
                                    double uvw[3], ta_error *err);

TA_END_DECLS
#endif

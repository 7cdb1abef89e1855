/* A plane wave from the source's apparent place, which ERFA gives, meets a station that turns with the Earth.
 */
#include "radio/vlbi/geometry.h"

#include <math.h>
#ifdef TA_HAS_ERFA
#include <erfa.h>
#include <erfam.h>
#endif

#include "base/error.h"
#include "radio/vlbi/header.h"

#define ARCSECOND (M_PI / 180 / 3600)

static double dot(const double *a, const double *b)
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

ta_status ta_read_geometry(ta_geometry *copy, const ta_geometry *given, ta_error *err)
{
    TA_TRY(TA_READ_SIZED(ta_geometry, copy, given, err));
    if (!(fabs(copy->ra) <= 2 * M_PI && fabs(copy->dec) <= M_PI_2))
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "a right ascension of %g and a declination of %g degrees cannot be",
                       copy->ra * 180 / M_PI, copy->dec * 180 / M_PI);
    if (!(fabs(copy->ut1_utc) <= 1 && fabs(copy->pole[0]) <= ARCSECOND && fabs(copy->pole[1]) <= ARCSECOND))
        return TA_FAIL(
            err, TA_ERR_ARGUMENT,
            "UT1 - UTC is within 1 s and polar motion within 1 arcsecond, not %g s, %g and %g arcseconds",
            copy->ut1_utc, copy->pole[0] / ARCSECOND, copy->pole[1] / ARCSECOND);
    return TA_OK;
}

ta_status ta_check_position(const double *position, ta_error *err)
{
    TA_REQUIRE(position, err);
    const double radius = sqrt(dot(position, position));
    if (!(radius > 6.35e6 && radius < 6.39e6))
        return TA_FAIL(
            err, TA_ERR_ARGUMENT,
            "its position is %.6g m from the geocentre, and so not on the ground: give x, y and z in "
            "the ITRF, in metres",
            radius);
    return TA_OK;
}

#ifdef TA_HAS_ERFA
/* From the ICRS, through the Sun's bending of light, aberration, precession and nutation, to the ground's
 * axes. */
static void point_at(eraASTROM *astrometry, double to_ground[3][3], double *direction, double *out)
{
    double ra, dec;
    eraC2s(direction, &ra, &dec);
    eraAtciqz(ra, dec, astrometry, &ra, &dec);
    eraS2c(ra, dec, out);
    eraRxp(to_ground, out, out);
}

ta_status ta_view_sky(const ta_geometry *geometry, ta_instant time, ta_sky_view *out, ta_error *err)
{
    const int64_t days = time.second / TA_DAY;
    const double midnight = TA_UNIX_JULIAN_DATE + (double)days,
                 utc = (double)(time.second % TA_DAY) + time.offset;
    int year, month, day;
    if (!(fabs(time.offset) < 1e8) || eraJd2cal(midnight, 0, &year, &month, &day, &(double){0}) != 0 ||
        year < 1972 || year > 2100 || eraDat(year, month, day, 0, &out->tai_utc) < 0)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "the geometric model holds from 1972 to 2100");
    const double tt = (utc + out->tai_utc + ERFA_TTMTAI) / TA_DAY;
    const double rotation = eraEra00(midnight, (utc + geometry->ut1_utc) / TA_DAY);
    eraASTROM astrometry;
    double origins, wobble[3][3], to_ground[3][3];
    eraApci13(midnight, tt, &astrometry, &origins);
    out->sidereal_time = eraAnp(rotation - origins);
    eraPom00(geometry->pole[0], geometry->pole[1], eraSp00(midnight, tt), wobble);
    eraIr(to_ground);
    eraC2tcio(to_ground, rotation, wobble, to_ground);
    eraRxp(wobble, (double[]){0, 0, TA_EARTH_TURNS * 2 * M_PI / TA_DAY}, out->spin);

    const double step = 1e-5;
    double source[3], axes[2][3];
    eraS2c(geometry->ra, geometry->dec, source);
    eraS2c(geometry->ra + M_PI_2, 0, axes[0]);
    eraPxp(source, axes[0], axes[1]);
    point_at(&astrometry, to_ground, source, out->source);
    for (int axis = 0; axis < 2; axis++) {
        double sides[2][3];
        for (int side = 0; side < 2; side++) {
            eraPpsp(source, side ? step : -step, axes[axis], sides[side]);
            point_at(&astrometry, to_ground, sides[side], sides[side]);
        }
        for (int i = 0; i < 3; i++)
            out->offsets[axis][i] = (sides[1][i] - sides[0][i]) / (2 * step);
    }
    return TA_OK;
}
#else
ta_status ta_view_sky(const ta_geometry *geometry, ta_instant time, ta_sky_view *out, ta_error *err)
{
    (void)geometry;
    (void)time;
    *out = (ta_sky_view){0};
    return TA_FAIL(err, TA_ERR_UNSUPPORTED,
                   "geometric delays need ERFA, and libtilealg-radio was built without it (liberfa-dev)");
}
#endif

/* The station moves on, by up to ten metres, between the wavefront's passing it and the geocentre. */
void ta_project_station(const ta_sky_view *view, const double *position, double uvw[3])
{
    double velocity[3], met[3];
    for (int i = 0; i < 3; i++)
        velocity[i] =
            view->spin[(i + 1) % 3] * position[(i + 2) % 3] - view->spin[(i + 2) % 3] * position[(i + 1) % 3];
    const double closing = TA_VLBI_LIGHT_SPEED + dot(view->source, velocity);
    const double delay = -dot(view->source, position) / closing;
    for (int i = 0; i < 3; i++)
        met[i] = position[i] + velocity[i] * delay;
    for (int axis = 0; axis < 2; axis++)
        uvw[axis] = dot(view->offsets[axis], met) * TA_VLBI_LIGHT_SPEED / closing;
    uvw[2] = -delay * TA_VLBI_LIGHT_SPEED;
}

ta_status ta_station_uvw(const ta_geometry *geometry, const double position[3], ta_instant time,
                         double uvw[3], ta_error *err)
{
    TA_REQUIRE(geometry, err);
    TA_REQUIRE(uvw, err);
    ta_geometry copy;
    ta_sky_view view;
    TA_TRY(ta_read_geometry(&copy, geometry, err));
    TA_TRY(ta_check_position(position, err));
    TA_TRY(ta_view_sky(&copy, time, &view, err));
    ta_project_station(&view, position, uvw);
    return TA_OK;
}

/* Newton's interpolation through Chebyshev's nodes. */
ta_status ta_add_geometric_delay(const ta_geometry *geometry, const double *position, ta_instant start,
                                 double duration, double *terms, ta_error *err)
{
    enum { COUNT = TA_GEOMETRY_TERMS };
    double times[COUNT], values[COUNT];
    for (int i = 0; i < COUNT; i++) {
        /* Nodes that were any closer would turn rounding into high terms. */
        times[i] = (duration - fmax(duration, 60) * cos(M_PI * (i + 0.5) / COUNT)) / 2;
        double uvw[3];
        TA_TRY(ta_station_uvw(geometry, position, (ta_instant){start.second, start.offset + times[i]}, uvw,
                              err));
        values[i] = -uvw[2] / TA_VLBI_LIGHT_SPEED;
    }
    for (int order = 1; order < COUNT; order++)
        for (int i = COUNT - 1; i >= order; i--)
            values[i] = (values[i] - values[i - 1]) / (times[i] - times[i - order]);
    for (int node = COUNT - 2; node >= 0; node--)
        for (int i = node; i < COUNT - 1; i++)
            values[i] -= times[node] * values[i + 1];
    for (int i = 0; i < COUNT; i++)
        terms[i] += values[i];
    return TA_OK;
}

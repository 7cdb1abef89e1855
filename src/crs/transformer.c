/* What layers ask of a CRS beyond equality, answered by PROJ. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "crs/proj_objects.h"
#include "crs/record.h"

/* The commonest projection is told by its name, since trying one takes milliseconds. */
static bool may_be_cylindrical(PJ_CONTEXT *context, const PJ *crs)
{
    PJ *conversion =
        proj_get_type(crs) == PJ_TYPE_PROJECTED_CRS ? proj_crs_get_coordoperation(context, crs) : NULL;
    const char *method = NULL;
    const bool may = conversion &&
                     proj_coordoperation_get_method_info(context, conversion, &method, NULL, NULL) &&
                     method && !strstr(method, "Transverse");
    proj_destroy(conversion);
    return may;
}

/* A map is cylindrical if its meridians are upright and evenly spaced, and its parallels level. */
static double cylinder_turn(PJ_CONTEXT *context, const PJ *crs)
{
    PJ *base = may_be_cylindrical(context, crs) ? proj_crs_get_geodetic_crs(context, crs) : NULL;
    PJ *angles = base ? proj_normalize_for_visualization(context, base) : NULL;
    PJ *axes = angles ? proj_crs_get_coordinate_system(context, angles) : NULL;
    PJ *project = axes ? proj_create_crs_to_crs_from_pj(context, angles, crs, NULL, NULL) : NULL;
    double unit = 0, turn = 0;
    if (project && proj_cs_get_axis_info(context, axes, 0, NULL, NULL, NULL, &unit, NULL, NULL, NULL)) {
        PJ_XY at[3], north[3];
        for (int i = 0; i < 3; i++) {
            const double longitude = (0.1 + (i - 1) * 2 * M_PI / 3) / unit;
            at[i] = proj_trans(project, PJ_FWD, proj_coord(longitude, 0, 0, HUGE_VAL)).xy;
            north[i] = proj_trans(project, PJ_FWD, proj_coord(longitude, 1 / unit, 0, HUGE_VAL)).xy;
        }
        /* The map's edge lies within at most one of these thirds. */
        turn = 3 * fmin(fabs(at[1].x - at[0].x), fabs(at[2].x - at[1].x));
        for (int i = 0; i < 3; i++)
            if (!(fabs(north[i].x - at[i].x) + fabs(north[i].y - north[0].y) +
                      fabs(remainder(at[i].x - at[0].x, turn / 3)) <
                  1e-9 * turn))
                turn = 0;
    }
    proj_destroy(project);
    proj_destroy(axes);
    proj_destroy(angles);
    proj_destroy(base);
    return turn;
}

static ta_status measure(PJ_CONTEXT *context, const PJ *object, ta_crs_geometry *out, ta_error *err)
{
    const bool bound = proj_get_type(object) == PJ_TYPE_BOUND_CRS;
    PJ *own = bound ? proj_get_source_crs(context, object) : proj_clone(context, object);
    PJ *axes = own ? proj_crs_get_coordinate_system(context, own) : NULL;
    PJ *ellipsoid = own ? proj_get_ellipsoid(context, own) : NULL;
    double inverse_flattening = 0;
    *out = (ta_crs_geometry){.geographic = axes && proj_cs_get_type(context, axes) == PJ_CS_TYPE_ELLIPSOIDAL};
    if (axes)
        proj_cs_get_axis_info(context, axes, 0, NULL, NULL, NULL, &out->unit, NULL, NULL, NULL);
    if (ellipsoid)
        proj_ellipsoid_get_parameters(context, ellipsoid, &out->semi_major, NULL, NULL, &inverse_flattening);
    out->flattening = inverse_flattening != 0 ? 1 / inverse_flattening : 0;
    out->turn = out->geographic ? rint(2e9 * M_PI / out->unit) / 1e9 : own ? cylinder_turn(context, own) : 0;
    proj_destroy(ellipsoid);
    proj_destroy(axes);
    proj_destroy(own);
    return out->unit > 0 ? TA_OK : TA_FAIL(err, TA_ERR_UNSUPPORTED, "it has no unit");
}

ta_status ta_crs_get_geometry(const ta_crs *crs, ta_crs_geometry *out, ta_error *err)
{
    PJ_CONTEXT *context;
    PJ *object;
    TA_TRY(ta_proj_context_new(&context, err));
    ta_status status = ta_crs_to_proj(crs, context, &object, err);
    if (status == TA_OK)
        status = ta_add_context(err, measure(context, object, out, err), "%s", crs->name);
    proj_destroy(object);
    proj_context_destroy(context);
    return status;
}

struct ta_transformer {
    PJ_CONTEXT *context;
    PJ *operation;
};

void ta_transformer_free(ta_transformer *transformer)
{
    if (!transformer)
        return;
    proj_destroy(transformer->operation);
    if (transformer->context)
        proj_context_destroy(transformer->context);
    free(transformer);
}

static ta_status find_operation(ta_transformer *transformer, const ta_crs *from, const ta_crs *to,
                                ta_error *err)
{
    PJ *source = NULL, *target = NULL;
    TA_TRY(ta_proj_context_new(&transformer->context, err));
    TA_TRY(ta_proj_require_database(transformer->context, err));
    ta_status status = ta_crs_to_proj(from, transformer->context, &source, err);
    if (status == TA_OK)
        status = ta_crs_to_proj(to, transformer->context, &target, err);
    ta_proj_reason reason = {""};
    ta_proj_listen(transformer->context, &reason);
    if (status == TA_OK && !(transformer->operation = proj_create_crs_to_crs_from_pj(
                                 transformer->context, source, target, NULL, NULL)))
        status = ta_proj_fail(transformer->context, &reason, TA_ERR_UNSUPPORTED,
                              "PROJ knows no way from one to the other", err);
    ta_proj_listen(transformer->context, NULL);
    proj_destroy(source);
    proj_destroy(target);
    return status;
}

ta_status ta_transformer_new(const ta_crs *from, const ta_crs *to, ta_transformer **out, ta_error *err)
{
    if (!(*out = ta_alloc_zeroed(1, sizeof **out, err)))
        return TA_ERR_MEMORY;
    const ta_status status = find_operation(*out, from, to, err);
    if (status != TA_OK) {
        ta_transformer_free(*out);
        *out = NULL;
    }
    return ta_add_context(err, status, "cannot transform from %s to %s", from->name, to->name);
}

void ta_transformer_run(ta_transformer *transformer, double *x, double *y, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        PJ_COORD point = proj_coord(x[i], y[i], 0, HUGE_VAL); /* at no particular time */
        if (isfinite(x[i]) && isfinite(y[i])) {
            proj_errno_reset(transformer->operation);
            point = proj_trans(transformer->operation, PJ_FWD, point);
        }
        const bool placed = isfinite(point.xy.x) && isfinite(point.xy.y);
        x[i] = placed ? point.xy.x : NAN;
        y[i] = placed ? point.xy.y : NAN;
    }
}

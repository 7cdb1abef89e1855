/* How well PROJ can shift between two datums. Left alone, it silently takes the best way that it has files
 * for. */
#include <math.h>

#include "base/error.h"
#include "base/text.h"
#include "crs/proj_objects.h"
#include "crs/record.h"

/* In degrees from Greenwich, to within a datum's shift. Not finite if the point has no place. */
static PJ_XY locate(PJ_CONTEXT *context, const PJ *crs, double x, double y)
{
    PJ *degrees = proj_create(context, "+proj=longlat +ellps=WGS84 +type=crs");
    PJ *way = degrees ? proj_create_crs_to_crs_from_pj(context, crs, degrees, NULL, NULL) : NULL;
    const PJ_XY place = way ? proj_trans(way, PJ_FWD, proj_coord(x, y, 0, HUGE_VAL)).xy : (PJ_XY){NAN, NAN};
    proj_destroy(way);
    proj_destroy(degrees);
    return place;
}

/* The best first, whether or not their grids are here. */
static PJ_OBJ_LIST *list_ways(PJ_CONTEXT *context, const PJ *source, const PJ *target, PJ_XY place)
{
    const double margin = 1e-3, longitude = fmax(-180 + margin, fmin(remainder(place.x, 360), 180 - margin));
    PJ_OPERATION_FACTORY_CONTEXT *wishes = proj_create_operation_factory_context(context, NULL);
    if (!wishes)
        return NULL;
    proj_operation_factory_context_set_area_of_interest(context, wishes, longitude - margin,
                                                        fmax(place.y - margin, -90), longitude + margin,
                                                        fmin(place.y + margin, 90));
    proj_operation_factory_context_set_spatial_criterion(context, wishes,
                                                         PROJ_SPATIAL_CRITERION_PARTIAL_INTERSECTION);
    proj_operation_factory_context_set_grid_availability_use(context, wishes,
                                                             PROJ_GRID_AVAILABILITY_USED_FOR_SORTING);
    PJ_OBJ_LIST *ways = proj_create_operations(context, source, target, wishes);
    proj_operation_factory_context_destroy(wishes);
    return ways;
}

/* The first that it lacks, or NULL. */
static const char *missing_grid(PJ_CONTEXT *context, const PJ *way)
{
    for (int i = 0; i < proj_coordoperation_get_grid_used_count(context, way); i++) {
        const char *name;
        int is_here;
        if (proj_coordoperation_get_grid_used(context, way, i, &name, NULL, NULL, NULL, NULL, NULL,
                                              &is_here) &&
            !is_here)
            return name;
    }
    return NULL;
}

static void rate_ways(PJ_CONTEXT *context, const PJ_OBJ_LIST *ways, ta_datum_shift *out)
{
    double usable = INFINITY, lacking = INFINITY; /* the best accuracy of each kind */
    out->is_ballpark = true;
    for (int i = 0; i < proj_list_get_count(ways); i++) {
        PJ *way = proj_list_get(context, ways, i);
        if (way && !proj_coordoperation_has_ballpark_transformation(context, way)) {
            const double stated = proj_coordoperation_get_accuracy(context, way);
            const double accuracy = stated < 0 ? INFINITY : stated;
            const char *grid = missing_grid(context, way);
            if (!grid) {
                out->is_ballpark = false;
                usable = fmin(usable, accuracy);
            } else if (accuracy < lacking || !out->missing_grid[0]) {
                lacking = accuracy;
                ta_format(out->missing_grid, sizeof out->missing_grid, "%s", grid);
            }
        }
        proj_destroy(way);
    }
    out->accuracy = isfinite(usable) ? usable : -1;
    if (!out->is_ballpark && usable <= lacking)
        out->missing_grid[0] = '\0';
}

ta_status ta_crs_rate_shift(const ta_crs *from, const ta_crs *to, double x, double y, ta_datum_shift *out,
                            ta_error *err)
{
    PJ_CONTEXT *context;
    PJ *source, *target = NULL;
    *out = (ta_datum_shift){.accuracy = -1};
    TA_TRY(ta_proj_context_new(&context, err));
    ta_status status = ta_crs_to_proj(from, context, &source, err);
    if (status == TA_OK)
        status = ta_crs_to_proj(to, context, &target, err);
    const PJ_XY place = status == TA_OK ? locate(context, source, x, y) : (PJ_XY){NAN, NAN};
    PJ_OBJ_LIST *ways = isfinite(place.x + place.y) ? list_ways(context, source, target, place) : NULL;
    if (ways)
        rate_ways(context, ways, out);
    proj_list_destroy(ways);
    proj_destroy(source);
    proj_destroy(target);
    proj_context_destroy(context);
    return status;
}

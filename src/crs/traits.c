/* What a CRS says of heights and datums. PROJ is asked once for each CRS. */
#include <stdatomic.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "crs/proj_objects.h"
#include "crs/record.h"

/* Threads that ask at once find the same, and the first one's copy stays. */
static void keep(_Atomic(void *) *place, const void *found, size_t size)
{
    void *copy = malloc(size), *none = NULL;
    if (copy && !atomic_compare_exchange_strong(place, &none, memcpy(copy, found, size)))
        free(copy);
}

ta_status ta_crs_known_geometry(const ta_crs *crs, ta_crs_geometry *out, ta_error *err)
{
    ta_crs_record *record = ta_crs_record_of(crs);
    const ta_crs_geometry *known = record->geometry;
    if (known) {
        *out = *known;
        return TA_OK;
    }
    TA_TRY(ta_crs_get_geometry(crs, out, err));
    keep(&record->geometry, out, sizeof *out);
    return TA_OK;
}

static void read_heights(PJ_CONTEXT *context, const PJ *vertical, ta_crs_traits *out)
{
    const bool bound = proj_get_type(vertical) == PJ_TYPE_BOUND_CRS;
    PJ *own = bound ? proj_get_source_crs(context, vertical) : proj_clone(context, vertical);
    if (own && proj_get_type(own) == PJ_TYPE_VERTICAL_CRS) {
        PJ *axes = proj_crs_get_coordinate_system(context, own);
        PJ *datum = proj_crs_get_datum_forced(context, own);
        const char *unit = NULL, *name = datum ? proj_get_name(datum) : NULL;
        if (axes && proj_cs_get_axis_info(context, axes, 0, NULL, NULL, NULL, NULL, &unit, NULL, NULL))
            ta_format(out->height_unit, sizeof out->height_unit, "%s", unit);
        if (name && !ta_proj_name_is_made_up(name))
            ta_format(out->height_datum, sizeof out->height_datum, "%s", name);
        proj_destroy(datum);
        proj_destroy(axes);
    }
    proj_destroy(own);
}

static void ask_proj(const ta_crs *crs, ta_crs_traits *out)
{
    const ta_crs_definition *definition = ta_crs_definition_of(crs);
    PJ_CONTEXT *context;
    if (ta_proj_context_new(&context, NULL) != TA_OK)
        return;
    PJ *whole = NULL, *vertical = ta_proj_from_epsg(context, definition->vertical_code, PJ_CATEGORY_CRS);
    if (!definition->code && ta_crs_to_proj_as_defined(crs, context, &whole, NULL) == TA_OK) {
        out->datum_is_nameless = ta_proj_datum_is_nameless(context, whole);
        if (!vertical && proj_get_type(whole) == PJ_TYPE_COMPOUND_CRS)
            vertical = proj_crs_get_sub_crs(context, whole, 1);
    }
    if (vertical)
        read_heights(context, vertical, out);
    proj_destroy(vertical);
    proj_destroy(whole);
    proj_context_destroy(context);
}

ta_crs_traits ta_crs_get_traits(const ta_crs *crs)
{
    static const char *const units[] = {"metre", "foot", "US survey foot"}; /* in the order of their codes */
    ta_crs_record *record = ta_crs_record_of(crs);
    const ta_crs_definition *definition = &record->definition;
    const ta_crs_traits *known = record->traits;
    if (known)
        return *known;
    ta_crs_traits traits = {0};
    if (!definition->code || definition->vertical_code)
        ask_proj(crs, &traits);
    const size_t unit = (size_t)(definition->height_unit_code - TA_EPSG_METRE);
    if (unit < TA_COUNT_OF(units))
        ta_format(traits.height_unit, sizeof traits.height_unit, "%s", units[unit]);
    if (ta_is_utm_code(definition->code) &&
        (!definition->unit_code || definition->unit_code == TA_EPSG_METRE))
        traits.utm_hemisphere = definition->code < 32700 ? 1 : -1;
    keep(&record->traits, &traits, sizeof traits);
    return traits;
}

ta_status ta_crs_get_base(const ta_crs *crs, ta_flow *flow, const ta_crs **out, ta_error *err)
{
    PJ_CONTEXT *context;
    PJ *object;
    TA_TRY(ta_proj_context_new(&context, err));
    ta_status status = ta_crs_to_proj(crs, context, &object, err);
    PJ *base = object ? proj_crs_get_geodetic_crs(context, object) : NULL;
    const ta_crs_definition definition = {
        .wkt =
            base ? proj_as_wkt(context, base, PJ_WKT2_2019, (const char *[]){"MULTILINE=NO", NULL}) : NULL};
    if (status == TA_OK)
        status = definition.wkt ? ta_crs_define(flow, &definition, definition.wkt, out, err)
                                : TA_FAIL(err, TA_ERR_UNSUPPORTED, "%s has no latitudes", crs->name);
    proj_destroy(base);
    proj_destroy(object);
    proj_context_destroy(context);
    return status;
}

#include "crs/proj_objects.h"

#include <math.h>
#include <proj_experimental.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "crs/record.h"

static void keep_first_error(void *user, int level, const char *message)
{
    ta_proj_reason *reason = user;
    const char *after_function = strncmp(message, "proj_", 5) == 0 ? strstr(message, ": ") : NULL;
    if (reason && !reason->text[0] && level == PJ_LOG_ERROR)
        ta_format(reason->text, sizeof reason->text, "%s", after_function ? after_function + 2 : message);
}

void ta_proj_listen(PJ_CONTEXT *context, ta_proj_reason *reason)
{
    proj_log_func(context, reason, keep_first_error);
}

ta_status ta_proj_require_database(PJ_CONTEXT *context, ta_error *err)
{
    ta_proj_reason reason = {""};
    ta_proj_listen(context, &reason);
    const bool usable = proj_context_get_database_path(context) != NULL;
    ta_proj_listen(context, NULL);
    return usable ? TA_OK
                  : TA_FAIL(err, TA_ERR_IO,
                            "PROJ cannot use its database (%s): set PROJ_DATA to the folder that holds its "
                            "proj.db, or unset it",
                            reason.text);
}

ta_status ta_proj_fail(PJ_CONTEXT *context, const ta_proj_reason *reason, ta_status status, const char *what,
                       ta_error *err)
{
    TA_TRY(ta_proj_require_database(context, err));
    return TA_FAIL(err, status, "%s%s%s", what, reason->text[0] ? ": " : "", reason->text);
}

ta_status ta_proj_context_new(PJ_CONTEXT **out, ta_error *err)
{
    if (!(*out = proj_context_create()))
        return TA_FAIL(err, TA_ERR_MEMORY, "out of memory in PROJ");
    ta_proj_listen(*out, NULL);
    proj_log_level(*out, PJ_LOG_ERROR);
    proj_context_set_enable_network(*out, false);
    proj_context_use_proj4_init_rules(*out, true);
    return TA_OK;
}

bool ta_proj_equivalent(PJ_CONTEXT *context, const PJ *a, const PJ *b)
{
    PJ *first = a ? proj_normalize_for_visualization(context, a) : NULL;
    PJ *second = b ? proj_normalize_for_visualization(context, b) : NULL;
    const bool equivalent =
        first && second &&
        proj_is_equivalent_to_with_ctx(context, first, second, PJ_COMP_EQUIVALENT_EXCEPT_AXIS_ORDER_GEOGCRS);
    proj_destroy(first);
    proj_destroy(second);
    return equivalent;
}

bool ta_proj_name_is_made_up(const char *name)
{
    static const char *const words[] = {"unknown", "specified", "unnamed"}; /* as in "Not specified" */
    char lower[256];
    ta_format(lower, sizeof lower, "%s", name);
    for (char *letter = lower; *letter; letter++)
        *letter = ta_lower(*letter);
    for (size_t i = 0; i < TA_COUNT_OF(words); i++)
        if (strstr(lower, words[i]))
            return true;
    return false;
}

bool ta_proj_datum_is_nameless(PJ_CONTEXT *context, const PJ *crs)
{
    PJ *datum = proj_crs_get_horizontal_datum(context, crs);
    const char *name = datum ? proj_get_name(datum) : NULL;
    const bool made_up = name && ta_proj_name_is_made_up(name);
    proj_destroy(datum);
    return made_up;
}

/* The CRS from its parameters alone, with WGS 84 as its ellipsoid. NULL if its datum's name says more. */
static PJ *nameless(PJ_CONTEXT *context, const PJ *object)
{
    static const char datum[] = "+datum=WGS84";
    const bool has_name = !ta_proj_datum_is_nameless(context, object);
    const char *parameters = proj_as_proj_string(context, object, PJ_PROJ_5, NULL);
    const char *wgs84 = parameters ? strstr(parameters, datum) : NULL;
    if (!wgs84)
        return parameters && !has_name ? proj_create(context, parameters) : NULL;
    char text[1024];
    ta_format(text, sizeof text, "%.*s+ellps=WGS84%s", (int)(wgs84 - parameters), parameters,
              wgs84 + strlen(datum));
    return proj_create(context, text);
}

bool ta_proj_alike_and_nameless(PJ_CONTEXT *context, const PJ *a, const PJ *b)
{
    if (!ta_proj_datum_is_nameless(context, a) && !ta_proj_datum_is_nameless(context, b))
        return false;
    PJ *first = nameless(context, a), *second = nameless(context, b);
    const bool alike = ta_proj_equivalent(context, first, second);
    proj_destroy(first);
    proj_destroy(second);
    return alike;
}

PJ *ta_proj_from_wkt(PJ_CONTEXT *context, const char *wkt)
{
    return proj_create_from_wkt(context, wkt, (const char *[]){"STRICT=NO", NULL}, NULL, NULL);
}

/* Replaces an object by one that was made from it. */
static void replace(PJ **object, PJ *successor)
{
    proj_destroy(*object);
    *object = successor;
}

PJ *ta_proj_from_epsg(PJ_CONTEXT *context, int code, PJ_CATEGORY category)
{
    char text[16];
    ta_format(text, sizeof text, "%d", code);
    return code > 0 ? proj_create_from_database(context, "EPSG", text, category, false, NULL) : NULL;
}

const char *ta_proj_portable_wkt(PJ_CONTEXT *context, const PJ *object, size_t size)
{
    static const PJ_WKT_TYPE dialects[] = {PJ_WKT1_ESRI, PJ_WKT1_GDAL, PJ_WKT2_2019, PJ_WKT2_2019_SIMPLIFIED};
    for (size_t i = 0; i < TA_COUNT_OF(dialects); i++) {
        const char *wkt = proj_as_wkt(context, object, dialects[i], (const char *[]){"MULTILINE=NO", NULL});
        PJ *read_back = wkt && strlen(wkt) < size ? ta_proj_from_wkt(context, wkt) : NULL;
        const bool faithful = ta_proj_equivalent(context, object, read_back);
        proj_destroy(read_back);
        if (faithful)
            return wkt;
    }
    return NULL;
}

/* The geographic CRS that is named by its code or its datum's, or NULL. */
static PJ *named_base(PJ_CONTEXT *context, const ta_crs_parameters *parameters)
{
    PJ *base = ta_proj_from_epsg(context, parameters->base_code, PJ_CATEGORY_CRS);
    PJ *datum = base ? NULL : ta_proj_from_epsg(context, parameters->datum_code, PJ_CATEGORY_DATUM);
    if (datum) {
        PJ *axes = proj_create_ellipsoidal_2D_cs(context, PJ_ELLPS2D_LATITUDE_LONGITUDE, NULL, 0);
        base = axes ? proj_create_geographic_crs_from_datum(context, "unknown", datum, axes) : NULL;
        proj_destroy(axes);
    }
    proj_destroy(datum);
    return base;
}

static PJ *from_parameters(PJ_CONTEXT *context, const ta_crs_parameters *parameters)
{
    char text[sizeof parameters->proj_string + sizeof parameters->datum_shift];
    if (parameters->local) {
        ta_format(text, sizeof text, "LOCAL_CS[\"unknown\",UNIT[\"unknown\",%.17g]]",
                  parameters->unit_metres);
        return ta_proj_from_wkt(context, text);
    }
    if (!parameters->proj_string[0])
        return NULL;
    PJ *base = named_base(context, parameters);
    ta_format(text, sizeof text, "%s%s", parameters->proj_string, base ? "" : parameters->datum_shift);
    PJ *object = proj_create(context, text);
    if (object && base)
        replace(&object, proj_crs_alter_geodetic_crs(context, object, base));
    if (object && fabs(parameters->unit_degrees - 1) > 1e-10)
        replace(&object, proj_crs_alter_cs_angular_unit(context, object, "unknown",
                                                        parameters->unit_degrees * M_PI / 180, NULL, NULL));
    proj_destroy(base);
    return object;
}

static bool get_parameters(const ta_crs_definition *definition, PJ_CONTEXT *context, ta_crs_parameters *out)
{
    return definition->format && definition->format->get_parameters(definition->encoding, context, out);
}

static void overrule_unit(const ta_crs_definition *definition, PJ_CONTEXT *context, PJ **object)
{
    ta_crs_parameters parameters;
    if (proj_get_type(*object) != PJ_TYPE_PROJECTED_CRS || !get_parameters(definition, context, &parameters))
        return;
    double metres = 0;
    PJ *axes = proj_crs_get_coordinate_system(context, *object);
    if (axes)
        proj_cs_get_axis_info(context, axes, 0, NULL, NULL, NULL, &metres, NULL, NULL, NULL);
    proj_destroy(axes);
    if (fabs(metres - parameters.unit_metres) > 1e-10 * metres)
        replace(object, proj_crs_alter_cs_linear_unit(context, *object, "unknown", parameters.unit_metres,
                                                      NULL, NULL));
}

static ta_status fail_senseless(const ta_crs *crs, PJ_CONTEXT *context, const ta_proj_reason *reason,
                                ta_error *err)
{
    char what[192];
    ta_format(what, sizeof what, "PROJ cannot make sense of %s", crs->name);
    return ta_proj_fail(context, reason, TA_ERR_UNSUPPORTED, what, err);
}

ta_status ta_crs_to_proj_as_defined(const ta_crs *crs, PJ_CONTEXT *context, PJ **out, ta_error *err)
{
    const ta_crs_definition *definition = ta_crs_definition_of(crs);
    ta_crs_parameters parameters;
    ta_proj_reason reason = {""};
    *out = NULL;
    if (definition->code && !ta_is_common_code(definition->code))
        TA_TRY(ta_proj_require_database(context, err));
    ta_proj_listen(context, &reason);
    *out = ta_proj_from_epsg(context, definition->code, PJ_CATEGORY_CRS);
    if (*out && definition->unit_code)
        overrule_unit(definition, context, out);
    if (!*out && definition->wkt)
        *out = ta_proj_from_wkt(context, definition->wkt);
    if (!*out && get_parameters(definition, context, &parameters))
        *out = from_parameters(context, &parameters);
    if (*out && !proj_is_crs(*out))
        replace(out, NULL);
    ta_proj_listen(context, NULL);
    return *out ? TA_OK : fail_senseless(crs, context, &reason, err);
}

ta_status ta_crs_to_proj(const ta_crs *crs, PJ_CONTEXT *context, PJ **out, ta_error *err)
{
    TA_TRY(ta_crs_to_proj_as_defined(crs, context, out, err));
    if (proj_get_type(*out) == PJ_TYPE_COMPOUND_CRS)
        replace(out, proj_crs_get_sub_crs(context, *out, 0));
    if (*out && proj_get_type(*out) == PJ_TYPE_GEOGRAPHIC_3D_CRS)
        replace(out, proj_crs_demote_to_2D(context, NULL, *out));
    if (*out)
        replace(out, proj_normalize_for_visualization(context, *out));
    return *out ? TA_OK : fail_senseless(crs, context, &(ta_proj_reason){""}, err);
}

/*
 * From GeoKeys to a PROJ object. libgeotiff fills in what the keys' codes imply. Its own PROJ string is not
 * used, as it drops the datum and rounds the parameters.
 */
#include <geo_normalize.h>
#include <geo_simpletags.h>
#include <geo_tiffp.h>
#include <geovalues.h>
#include <proj_experimental.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "crs/crs.h"

static void log_nothing(void *user, int level, const char *message)
{
    (void)user, (void)level, (void)message;
}

ta_status ta_proj_context_new(PJ_CONTEXT **out, ta_error *err)
{
    if (!(*out = proj_context_create()))
        return TA_FAIL(err, TA_ERR_MEMORY, "out of memory in PROJ");
    proj_log_func(*out, NULL, log_nothing);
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

/* The CRS from its parameters alone, or NULL if its datum has a name that says more. */
static PJ *nameless(PJ_CONTEXT *context, const PJ *object)
{
    PJ *datum = proj_crs_get_horizontal_datum(context, object);
    const char *name = datum ? proj_get_name(datum) : NULL;
    const bool known =
        !name || !(strstr(name, "nknown") || strstr(name, "specified") || strstr(name, "unnamed"));
    proj_destroy(datum);
    const char *parameters = known ? NULL : proj_as_proj_string(context, object, PJ_PROJ_5, NULL);
    return parameters ? proj_create(context, parameters) : NULL;
}

bool ta_proj_alike_and_nameless(PJ_CONTEXT *context, const PJ *a, const PJ *b)
{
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

static PJ *from_database(PJ_CONTEXT *context, int code, PJ_CATEGORY category)
{
    char text[16];
    ta_format(text, sizeof text, "%d", code);
    return code > 0 && code != KvUserDefined
               ? proj_create_from_database(context, "EPSG", text, category, false, NULL)
               : NULL;
}

static void ignore_message(GTIF *keys, int level, const char *format, ...)
{
    (void)keys, (void)level, (void)format;
}

static bool normalise(const ta_geo_crs *crs, PJ_CONTEXT *context, GTIFDefn *definition)
{
    ta_key_directory directory = ta_crs_directory(crs, false);
    ST_TIFF *tags = ST_Create();
    ST_SetKey(tags, TA_TAG_KEYS, (int)directory.count, STT_SHORT, directory.values);
    if (crs->doubles.count)
        ST_SetKey(tags, TA_TAG_KEY_DOUBLES, (int)crs->doubles.count, STT_DOUBLE, (void *)crs->doubles.values);
    if (crs->text.count)
        ST_SetKey(tags, TA_TAG_KEY_TEXT, (int)crs->text.count + 1, STT_ASCII, (void *)crs->text.values);
    TIFFMethod methods;
    GTIFSetSimpleTagsMethods(&methods);
    GTIF *keys = GTIFNewWithMethodsEx(tags, &methods, ignore_message, NULL);
    if (keys)
        GTIFAttachPROJContext(keys, context);
    const bool done = keys && GTIFGetDefn(keys, definition);
    GTIFFree(keys);
    ST_Destroy(tags);
    return done;
}

typedef struct {
    char text[1024];
} proj_string;

static void add(proj_string *string, const char *name, double value)
{
    const size_t used = strlen(string->text);
    ta_format(string->text + used, sizeof string->text - used, " +%s=%.17g", name, value);
}

typedef struct {
    int method;
    const char *name;
    const char *latitude, *longitude, *parallel; /* PROJ's names, where not lat_0, lon_0 and lat_1 */
} projection;

static const projection projections[] = {
    {CT_TransverseMercator, .name = "tmerc"},
    {CT_TransvMercator_SouthOrientated, .name = "tmerc +axis=wsu"},
    {CT_ObliqueMercator, "omerc +no_uoff", .longitude = "lonc"},
    {CT_HotineObliqueMercatorAzimuthCenter, "omerc", .longitude = "lonc"},
    {CT_ObliqueMercator_Laborde, .name = "labrd"},
    {CT_Mercator, "merc", .parallel = "lat_ts"},
    {CT_LambertConfConic_2SP, .name = "lcc"},
    {CT_LambertConfConic_1SP, .name = "lcc"},
    {CT_LambertAzimEqualArea, .name = "laea"},
    {CT_AlbersEqualArea, .name = "aea"},
    {CT_AzimuthalEquidistant, .name = "aeqd"},
    {CT_EquidistantConic, .name = "eqdc"},
    {CT_Stereographic, .name = "stere"},
    {CT_PolarStereographic, "stere", .latitude = "lat_ts"},
    {CT_ObliqueStereographic, .name = "sterea"},
    {CT_Equirectangular, "eqc", .parallel = "lat_ts"},
    {CT_CassiniSoldner, .name = "cass"},
    {CT_Gnomonic, .name = "gnom"},
    {CT_MillerCylindrical, .name = "mill +R_A"},
    {CT_Orthographic, .name = "ortho"},
    {CT_Polyconic, .name = "poly"},
    {CT_Robinson, .name = "robin"},
    {CT_Sinusoidal, .name = "sinu"},
    {CT_VanDerGrinten, .name = "vandg +R_A"},
    {CT_NewZealandMapGrid, .name = "nzmg"},
    {CT_CylindricalEqualArea, "cea", .parallel = "lat_ts"},
};

static void add_latitude(proj_string *string, const projection *projection, double value)
{
    const bool polar = projection->method == CT_PolarStereographic;
    if (polar)
        add(string, "lat_0", copysign(90, value));
    if (projection->method == CT_LambertConfConic_1SP)
        add(string, "lat_1", value);
    if (!polar || fabs(value) != 90)
        add(string, projection->latitude ? projection->latitude : "lat_0", value);
}

static void add_parameter(proj_string *string, const projection *projection, int key, double value)
{
    switch (key) {
    case ProjNatOriginLatGeoKey:
    case ProjFalseOriginLatGeoKey:
    case ProjCenterLatGeoKey:
        add_latitude(string, projection, value);
        break;
    case ProjNatOriginLongGeoKey:
    case ProjFalseOriginLongGeoKey:
    case ProjCenterLongGeoKey:
    case ProjStraightVertPoleLongGeoKey:
        add(string, projection->longitude ? projection->longitude : "lon_0", value);
        break;
    case ProjStdParallel1GeoKey:
        add(string, projection->parallel ? projection->parallel : "lat_1", value);
        break;
    case ProjStdParallel2GeoKey:
        add(string, "lat_2", value);
        break;
    case ProjScaleAtNatOriginGeoKey:
    case ProjScaleAtCenterGeoKey:
        if (value != 1)
            add(string, "k_0", value);
        break;
    case ProjFalseEastingGeoKey:
    case ProjFalseOriginEastingGeoKey:
    case ProjCenterEastingGeoKey:
        add(string, "x_0", value);
        break;
    case ProjFalseNorthingGeoKey:
    case ProjFalseOriginNorthingGeoKey:
    case ProjCenterNorthingGeoKey:
        add(string, "y_0", value);
        break;
    case ProjAzimuthAngleGeoKey:
        add(string, projection->method == CT_ObliqueMercator_Laborde ? "azi" : "alpha", value);
        break;
    case ProjRectifiedGridAngleGeoKey:
        add(string, "gamma", value);
        break;
    default:
        break;
    }
}

/* The geographic CRS that the keys name by its code or its datum's, or NULL. */
static PJ *named_base(PJ_CONTEXT *context, const GTIFDefn *definition)
{
    PJ *base = from_database(context, definition->GCS, PJ_CATEGORY_CRS);
    PJ *datum = base ? NULL : from_database(context, definition->Datum, PJ_CATEGORY_DATUM);
    if (datum) {
        PJ *axes = proj_create_ellipsoidal_2D_cs(context, PJ_ELLPS2D_LATITUDE_LONGITUDE, NULL, 0);
        base = axes ? proj_create_geographic_crs_from_datum(context, "unknown", datum, axes) : NULL;
        proj_destroy(axes);
    }
    proj_destroy(datum);
    return base;
}

/* Keys that give only a unit describe a plane that lies nowhere in particular. */
static PJ *local_plane(PJ_CONTEXT *context, const GTIFDefn *definition)
{
    char wkt[128];
    ta_format(wkt, sizeof wkt, "LOCAL_CS[\"unknown\",UNIT[\"unknown\",%.17g]]",
              definition->UOMLengthInMeters);
    return ta_proj_from_wkt(context, wkt);
}

static PJ *from_parameters(PJ_CONTEXT *context, const GTIFDefn *definition)
{
    const projection *projection = NULL;
    for (size_t i = 0; i < TA_COUNT_OF(projections); i++)
        if (definition->Model == ModelTypeProjected && projections[i].method == definition->CTProjection)
            projection = &projections[i];
    if (!projection && definition->Model != ModelTypeGeographic)
        return NULL;
    proj_string string;
    ta_format(string.text, sizeof string.text, "+type=crs +proj=%s",
              projection ? projection->name : "longlat");
    for (int i = 0; projection && i < definition->nParms; i++)
        add_parameter(&string, projection, definition->ProjParmId[i], definition->ProjParm[i]);
    if (projection)
        add(&string, "to_meter", definition->UOMLengthInMeters);
    add(&string, "a", definition->SemiMajor);
    add(&string, "b", definition->SemiMinor);
    if (definition->PMLongToGreenwich != 0)
        add(&string, "pm", definition->PMLongToGreenwich);

    PJ *base = named_base(context, definition);
    for (int i = 0; !base && i < definition->TOWGS84Count; i++) {
        const size_t used = strlen(string.text);
        ta_format(string.text + used, sizeof string.text - used, "%s%.17g",
                  i ? "," : " +towgs84=", definition->TOWGS84[i]);
    }
    PJ *object = proj_create(context, string.text);
    if (object && base)
        replace(&object, proj_crs_alter_geodetic_crs(context, object, base));
    if (object && !projection && fabs(definition->UOMAngleInDegrees - 1) > 1e-10)
        replace(&object,
                proj_crs_alter_cs_angular_unit(context, object, "unknown",
                                               definition->UOMAngleInDegrees * M_PI / 180, NULL, NULL));
    proj_destroy(base);
    return object;
}

/* GDAL lets the unit key overrule the unit of the code. */
static void apply_unit(const ta_geo_crs *crs, PJ_CONTEXT *context, PJ **object)
{
    GTIFDefn definition;
    if (!ta_crs_key(crs, ProjLinearUnitsGeoKey) || proj_get_type(*object) != PJ_TYPE_PROJECTED_CRS ||
        !normalise(crs, context, &definition))
        return;
    double metres = 0;
    PJ *axes = proj_crs_get_coordinate_system(context, *object);
    if (axes)
        proj_cs_get_axis_info(context, axes, 0, NULL, NULL, NULL, &metres, NULL, NULL, NULL);
    proj_destroy(axes);
    if (fabs(metres - definition.UOMLengthInMeters) > 1e-10 * metres)
        replace(object, proj_crs_alter_cs_linear_unit(context, *object, "unknown",
                                                      definition.UOMLengthInMeters, NULL, NULL));
}

static ta_status from_citation(const ta_geo_crs *crs, PJ_CONTEXT *context, PJ **out, ta_error *err)
{
    const ta_tag citation = ta_crs_key_text(crs, PCSCitationGeoKey);
    const size_t prefix = strlen(TA_WKT_CITATION);
    if (citation.count <= prefix || memcmp(citation.values, TA_WKT_CITATION, prefix) != 0)
        return TA_OK;
    char *wkt = ta_alloc_zeroed(citation.count - prefix + 1, 1, err);
    if (!wkt)
        return TA_ERR_MEMORY;
    memcpy(wkt, (const char *)citation.values + prefix, citation.count - prefix);
    *out = ta_proj_from_wkt(context, wkt);
    free(wkt);
    return TA_OK;
}

ta_status ta_crs_to_proj(const ta_geo_crs *crs, PJ_CONTEXT *context, PJ **out, ta_error *err)
{
    GTIFDefn definition;
    *out = from_database(context, crs->code, PJ_CATEGORY_CRS);
    if (*out && crs->code)
        apply_unit(crs, context, out);
    if (!*out)
        TA_TRY(from_citation(crs, context, out, err));
    if (!*out && normalise(crs, context, &definition))
        *out = definition.Model == KvUserDefined && ta_crs_key(crs, ProjLinearUnitsGeoKey)
                   ? local_plane(context, &definition)
                   : from_parameters(context, &definition);
    if (*out && proj_get_type(*out) == PJ_TYPE_COMPOUND_CRS)
        replace(out, proj_crs_get_sub_crs(context, *out, 0));
    if (*out && proj_get_type(*out) == PJ_TYPE_GEOGRAPHIC_3D_CRS)
        replace(out, proj_crs_demote_to_2D(context, NULL, *out));
    if (*out)
        replace(out, proj_is_crs(*out) ? proj_normalize_for_visualization(context, *out) : NULL);
    return *out ? TA_OK : TA_FAIL(err, TA_ERR_UNSUPPORTED, "PROJ cannot make sense of %s", crs->base.name);
}

/*
 * From GeoKeys to the parameters of a CRS. libgeotiff fills in what the keys' codes imply. Its own PROJ
 * string is not used, as it drops the datum and rounds the parameters.
 */
#include <geo_normalize.h>
#include <geo_simpletags.h>
#include <geo_tiffp.h>
#include <geovalues.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "geotiff/geokeys.h"

static void ignore_message(GTIF *reader, int level, const char *format, ...)
{
    (void)reader;
    (void)level;
    (void)format;
}

static bool normalise(const ta_geokeys *keys, void *proj_context, GTIFDefn *definition)
{
    ta_geokey_directory directory = ta_geokeys_directory(keys, false);
    ST_TIFF *tags = ST_Create();
    ST_SetKey(tags, TA_TAG_KEYS, (int)directory.count, STT_SHORT, directory.values);
    if (keys->doubles.count)
        ST_SetKey(tags, TA_TAG_KEY_DOUBLES, (int)keys->doubles.count, STT_DOUBLE,
                  (void *)keys->doubles.values);
    if (keys->text.count)
        ST_SetKey(tags, TA_TAG_KEY_TEXT, (int)keys->text.count + 1, STT_ASCII, (void *)keys->text.values);
    TIFFMethod methods;
    GTIFSetSimpleTagsMethods(&methods);
    GTIF *reader = GTIFNewWithMethodsEx(tags, &methods, ignore_message, NULL);
    if (reader)
        GTIFAttachPROJContext(reader, proj_context);
    const bool done = reader && GTIFGetDefn(reader, definition);
    GTIFFree(reader);
    ST_Destroy(tags);
    return done;
}

static void add(ta_crs_parameters *out, const char *name, double value)
{
    const size_t used = strlen(out->proj_string);
    ta_format(out->proj_string + used, sizeof out->proj_string - used, " +%s=%.17g", name, value);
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

static void add_latitude(ta_crs_parameters *out, const projection *projection, double value)
{
    const bool polar = projection->method == CT_PolarStereographic;
    if (polar)
        add(out, "lat_0", copysign(90, value));
    if (projection->method == CT_LambertConfConic_1SP)
        add(out, "lat_1", value);
    if (!polar || fabs(value) != 90)
        add(out, projection->latitude ? projection->latitude : "lat_0", value);
}

static void add_parameter(ta_crs_parameters *out, const projection *projection, int key, double value)
{
    switch (key) {
    case ProjNatOriginLatGeoKey:
    case ProjFalseOriginLatGeoKey:
    case ProjCenterLatGeoKey:
        add_latitude(out, projection, value);
        break;
    case ProjNatOriginLongGeoKey:
    case ProjFalseOriginLongGeoKey:
    case ProjCenterLongGeoKey:
    case ProjStraightVertPoleLongGeoKey:
        add(out, projection->longitude ? projection->longitude : "lon_0", value);
        break;
    case ProjStdParallel1GeoKey:
        add(out, projection->parallel ? projection->parallel : "lat_1", value);
        break;
    case ProjStdParallel2GeoKey:
        add(out, "lat_2", value);
        break;
    case ProjScaleAtNatOriginGeoKey:
    case ProjScaleAtCenterGeoKey:
        if (value != 1)
            add(out, "k_0", value);
        break;
    case ProjFalseEastingGeoKey:
    case ProjFalseOriginEastingGeoKey:
    case ProjCenterEastingGeoKey:
        add(out, "x_0", value);
        break;
    case ProjFalseNorthingGeoKey:
    case ProjFalseOriginNorthingGeoKey:
    case ProjCenterNorthingGeoKey:
        add(out, "y_0", value);
        break;
    case ProjAzimuthAngleGeoKey:
        add(out, projection->method == CT_ObliqueMercator_Laborde ? "azi" : "alpha", value);
        break;
    case ProjRectifiedGridAngleGeoKey:
        add(out, "gamma", value);
        break;
    default:
        break;
    }
}

static const projection *find_projection(const GTIFDefn *definition)
{
    for (size_t i = 0; i < TA_COUNT_OF(projections); i++)
        if (definition->Model == ModelTypeProjected && projections[i].method == definition->CTProjection)
            return &projections[i];
    return NULL;
}

/* `projection` is NULL for a geographic CRS. */
static void spell_out(const GTIFDefn *definition, const projection *projection, ta_crs_parameters *out)
{
    ta_format(out->proj_string, sizeof out->proj_string, "+type=crs +proj=%s",
              projection ? projection->name : "longlat");
    if (projection) {
        for (int i = 0; i < definition->nParms; i++)
            add_parameter(out, projection, definition->ProjParmId[i], definition->ProjParm[i]);
        add(out, "to_meter", definition->UOMLengthInMeters);
    }
    add(out, "a", definition->SemiMajor);
    add(out, "b", definition->SemiMinor);
    if (definition->PMLongToGreenwich != 0)
        add(out, "pm", definition->PMLongToGreenwich);
    for (int i = 0; i < definition->TOWGS84Count; i++) {
        const size_t used = strlen(out->datum_shift);
        ta_format(out->datum_shift + used, sizeof out->datum_shift - used, "%s%.17g",
                  i ? "," : " +towgs84=", definition->TOWGS84[i]);
    }
}

bool ta_geokeys_get_parameters(const void *encoding, void *proj_context, ta_crs_parameters *out)
{
    const ta_geokeys *keys = encoding;
    GTIFDefn definition;
    if (!normalise(keys, proj_context, &definition))
        return false;
    const bool geographic = definition.Model == ModelTypeGeographic;
    *out = (ta_crs_parameters){.local = definition.Model == KvUserDefined &&
                                        ta_geokey_number(keys, ProjLinearUnitsGeoKey),
                               .base_code = ta_geokey_as_code(definition.GCS),
                               .datum_code = ta_geokey_as_code(definition.Datum),
                               .unit_metres = definition.UOMLengthInMeters,
                               .unit_degrees = geographic ? definition.UOMAngleInDegrees : 1};
    const projection *projection = find_projection(&definition);
    if (projection || geographic)
        spell_out(&definition, projection, out);
    return true;
}

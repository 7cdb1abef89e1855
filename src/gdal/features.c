#include "gdal/features.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <ogr_api.h>
#include <ogr_srs_api.h>

#include "base/text.h"
#include "gdal/guard.h"
#include "gdal/streams.h"
#include "gdal/vrt.h"

/* Opening. Only formats that are plain files: others name services, databases or further files. */

static const char *const on_disk[] = {"GPKG",         "FlatGeobuf", "ESRI Shapefile",
                                      "OpenFileGDB",  "SQLite",     "GML",
                                      "KML",          "LIBKML",     "GPX",
                                      "MapInfo File", "CSV",        "DXF",
                                      "Parquet",      "Arrow",      "GeoJSON",
                                      "GeoJSONSeq",   "JML",        NULL};
static const char *const anywhere[] = {"GPKG", "FlatGeobuf", "ESRI Shapefile", "KML", "GPX", "Parquet", NULL};

static ta_status open_dataset(ta_plugin_file *file, GDALDatasetH *out, ta_error *err)
{
    const ta_plugin_source *source = &file->source;
    if (!source->path)
        TA_TRY(ta_stream_of_bytes(file, source->name, source->bytes, &file->root, err));
    else if (STARTS_WITH(source->path, "/vsi") && ta_names_network(source->path))
        return TA_FAIL(err, TA_ERR_UNSUPPORTED, "GDAL would fetch it itself, and is kept off the network");
    if (!source->path && EQUAL(CPLGetExtension(file->root), "shp"))
        return TA_FAIL(err, TA_ERR_UNSUPPORTED,
                       "a Shapefile is several files: save them to disk, or zip them");
    const bool is_zip = EQUAL(CPLGetExtension(file->root), "zip") && !STARTS_WITH(file->root, "/vsizip/");
    const char *name = is_zip ? ta_file_format(file, "/vsizip/{%s}", file->root) : file->root;
    TA_KEPT(name, err);
    const char *const *drivers = source->path ? on_disk : anywhere;
    ta_forget_gdal_failures();
    *out = GDALOpenEx(name, GDAL_OF_VECTOR, drivers, NULL, NULL);
    /* Such an archive often has one file or folder, in which the layers are. */
    char **members = !*out && is_zip ? VSIReadDir(name) : NULL;
    if (members && CSLCount(members) == 1)
        *out = GDALOpenEx(CPLFormFilename(name, members[0], NULL), GDAL_OF_VECTOR, drivers, NULL, NULL);
    CSLDestroy(members);
    if (*out)
        return TA_OK;
    return ta_gdal_has_failed() ? ta_gdal_failure(err)
                                : TA_FAIL(err, TA_ERR_FORMAT,
                                          "it is not GeoJSON, nor a vector file that is read through GDAL%s",
                                          source->path ? ": ogr2ogr may convert it" : " from a URL");
}

static ta_status choose_layer(GDALDatasetH dataset, const char *name, OGRLayerH *out, ta_error *err)
{
    char names[1200] = "";
    int count = 0;
    for (int i = 0; i < GDALDatasetGetLayerCount(dataset); i++) {
        OGRLayerH layer = GDALDatasetGetLayer(dataset, i);
        if (OGR_L_GetGeomType(layer) == wkbNone)
            continue;
        *out = layer;
        if (name && EQUAL(name, OGR_L_GetName(layer)))
            return TA_OK;
        const size_t used = strlen(names);
        const OGRwkbGeometryType type = OGR_GT_Flatten(OGR_L_GetGeomType(layer));
        ta_format(names + used, sizeof names - used, "%s%s (%s)", count++ ? ", " : "", OGR_L_GetName(layer),
                  type == wkbUnknown ? "mixed" : OGRGeometryTypeToName(type));
    }
    if (count == 0)
        return TA_FAIL(err, TA_ERR_FORMAT, "it has no layer with geometry");
    if (name)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "it has no layer \"%s\": choose one of %s", name, names);
    return count == 1 ? TA_OK
                      : TA_FAIL(err, TA_ERR_ARGUMENT,
                                "it has %d layers: add :LAYER to its name, with one of %s", count, names);
}

static ta_status pass_crs(OGRSpatialReferenceH crs, const ta_feature_sink *sink, ta_error *err)
{
    /* A GeoPackage must name one, and has these for none. */
    if (!crs || !OSRGetName(crs) || STARTS_WITH_CI(OSRGetName(crs), "Undefined "))
        return TA_OK;
    const char *authority = OSRGetAuthorityName(crs, NULL), *code = OSRGetAuthorityCode(crs, NULL);
    if (authority && code && EQUAL(authority, "EPSG"))
        return sink->name_crs(sink->builder, CPLSPrintf("EPSG:%s", code), err);
    char *wkt = NULL;
    const ta_status status = OSRExportToWktEx(crs, &wkt, (const char *[]){"FORMAT=WKT2", NULL}) == OGRERR_NONE
                                 ? sink->name_crs(sink->builder, wkt, err)
                                 : ta_gdal_failure(err);
    CPLFree(wkt);
    return status;
}

/* Features */

static ta_status pass_geometry(OGRGeometryH geometry, ta_ring_role role, const ta_feature_sink *sink,
                               ta_error *err)
{
    const OGRwkbGeometryType type = OGR_GT_Flatten(OGR_G_GetGeometryType(geometry));
    if (type == wkbPoint || type == wkbLineString) {
        for (int i = 0, count = OGR_G_GetPointCount(geometry); i < count; i++) {
            double x, y;
            OGR_G_GetPoint(geometry, i, &x, &y, &(double){0});
            TA_TRY(sink->add_vertex(sink->builder, x, y, err));
        }
        return sink->end_ring(sink->builder, type == wkbPoint ? TA_RING_POINTS : role, err);
    }
    const bool has_rings = type == wkbPolygon || type == wkbTriangle;
    for (int i = 0; i < OGR_G_GetGeometryCount(geometry); i++)
        TA_TRY(pass_geometry(OGR_G_GetGeometryRef(geometry, i),
                             !has_rings ? TA_RING_LINE
                             : i        ? TA_RING_HOLE
                                        : TA_RING_OUTLINE,
                             sink, err));
    return TA_OK;
}

/* Old Shapefiles don't name their encoding, and most are in this one. */
static char *recoded_unless_utf8(const char *text)
{
    return CPLIsUTF8(text, -1) ? NULL : CPLRecode(text, CPL_ENC_ISO8859_1, CPL_ENC_UTF8);
}

static ta_status pass_field(OGRFeatureH feature, int index, const ta_feature_sink *sink, ta_error *err)
{
    OGRFieldDefnH field = OGR_F_GetFieldDefnRef(feature, index);
    const OGRFieldType type = OGR_Fld_GetType(field);
    ta_field_value value = {0};
    char *name = recoded_unless_utf8(OGR_Fld_GetNameRef(field)), *text = NULL;
    const bool is_set = OGR_F_IsFieldSetAndNotNull(feature, index);
    if (is_set && (type == OFTInteger || type == OFTInteger64)) {
        value = (ta_field_value){TA_VALUE_INTEGER, .integer = OGR_F_GetFieldAsInteger64(feature, index)};
    } else if (is_set && type == OFTReal) {
        value = (ta_field_value){TA_VALUE_REAL, .real = OGR_F_GetFieldAsDouble(feature, index)};
    } else if (is_set) {
        const char *stored = OGR_F_GetFieldAsString(feature, index);
        /* GDAL writes 2020/01/31 12:00:00, where the files and ISO have 2020-01-31T12:00:00. */
        const bool is_date = type == OFTDate || type == OFTDateTime;
        text = is_date ? CPLStrdup(stored) : recoded_unless_utf8(stored);
        for (char *at = text; is_date && *at; at++)
            *at = (char)(*at == '/' ? '-' : *at == ' ' ? 'T' : *at);
        value = (ta_field_value){TA_VALUE_TEXT, .text = text ? text : stored};
    }
    const ta_status status =
        sink->set_field(sink->builder, name ? name : OGR_Fld_GetNameRef(field), value, err);
    CPLFree(name);
    CPLFree(text);
    return status;
}

static ta_status pass_feature(OGRFeatureH feature, const char *key, const ta_feature_sink *sink,
                              ta_error *err)
{
    if (*key)
        TA_TRY(sink->set_field(sink->builder, key,
                               (ta_field_value){TA_VALUE_INTEGER, .integer = OGR_F_GetFID(feature)}, err));
    for (int i = 0; i < OGR_F_GetFieldCount(feature); i++)
        TA_TRY(pass_field(feature, i, sink, err));
    OGRGeometryH stored = OGR_F_GetGeometryRef(feature);
    OGRGeometryH straight =
        stored && OGR_G_HasCurveGeometry(stored, false) ? OGR_G_GetLinearGeometry(stored, 0.5, NULL) : NULL;
    const ta_status status =
        stored ? pass_geometry(straight ? straight : stored, TA_RING_LINE, sink, err) : TA_OK;
    OGR_G_DestroyGeometry(straight);
    return status == TA_OK ? sink->end_feature(sink->builder, err) : status;
}

static ta_status pass_layer(GDALDatasetH dataset, const char *name, const ta_feature_sink *sink,
                            ta_error *err)
{
    OGRLayerH layer = NULL;
    TA_TRY(choose_layer(dataset, name, &layer, err));
    TA_TRY(pass_crs(OGR_L_GetSpatialRef(layer), sink, err));
    ta_forget_gdal_failures();
    ta_status status = TA_OK;
    GIntBig count = 0;
    for (OGRFeatureH feature;
         status == TA_OK && !ta_gdal_has_failed() && (feature = OGR_L_GetNextFeature(layer)); count++) {
        status = pass_feature(feature, OGR_L_GetFIDColumn(layer), sink, err);
        OGR_F_Destroy(feature);
    }
    if (status != TA_OK || ta_gdal_has_failed())
        return status != TA_OK ? status : ta_gdal_failure(err);
    /* This driver takes the end of a file that was cut between features for its true end. */
    if (EQUAL(GDALGetDriverShortName(GDALGetDatasetDriver(dataset)), "FlatGeobuf") &&
        count < OGR_L_GetFeatureCount(layer, false))
        return TA_FAIL(err, TA_ERR_FORMAT, "the file is truncated after %lld features", count);
    return TA_OK;
}

ta_status ta_read_features(ta_plugin_file *file, const char *layer, const ta_feature_sink *sink,
                           ta_error *err)
{
    GDALDatasetH dataset;
    TA_TRY(open_dataset(file, &dataset, err));
    const ta_status status = pass_layer(dataset, layer, sink, err);
    GDALClose(dataset);
    return status;
}

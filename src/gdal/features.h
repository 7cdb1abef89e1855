/* Polygons and points, from any of GDAL's vector formats. It runs on a guard. */
#ifndef TA_GDAL_FEATURES_H
#define TA_GDAL_FEATURES_H

#include "gdal/file.h"

/* `layer` may be NULL, if the file has only one with geometry. */
ta_status ta_read_features(ta_plugin_file *file, const char *layer, const ta_feature_sink *sink,
                           ta_error *err);

#endif

/* A scene whose bands are in one file, as Earth Engine exports it. */
#ifndef TA_CATALOG_SCENE_EXPORT_H
#define TA_CATALOG_SCENE_EXPORT_H

#include "catalog/scene.h"

/* Goes by the bands' names. `file` is open on `path`, which the flow owns. May fail the flow. */
void ta_describe_export(const ta_layer *file, const char *path, const ta_scene_options *options,
                        ta_scene_parts *out);

#endif

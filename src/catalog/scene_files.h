/* Finding a scene's parts in a folder, an archive, the files of a glob or one file. */
#ifndef TA_CATALOG_SCENE_FILES_H
#define TA_CATALOG_SCENE_FILES_H

#include "catalog/scene.h"

/* Reads names, Sentinel-2's XML, and a lone file's header. `options` is whole. The flow owns the text. False
 * after failing it. */
bool ta_find_scene_files(ta_flow *flow, const char *folder, const ta_scene_options *options,
                         ta_scene_parts *out);

#endif

/*
 * What a VRT names, checked before GDAL sees it. Local sources must be there and whole, and URLs become
 * streams. All of it runs on a guard.
 */
#ifndef TA_GDAL_VRT_H
#define TA_GDAL_VRT_H

#include "gdal/file.h"

/* If `file->root` is a VRT, it may become a stream of other text. Sets `file->hints`. */
ta_status ta_vet_vrt(ta_plugin_file *file, ta_error *err);

/* Accepts formats that name no files, and VRTs, for which `*text` is what GDAL must read instead. */
ta_status ta_vet_remote_source(ta_plugin_file *file, const char *url, const ta_medium *bytes, int depth,
                               char **text, ta_error *err);

/* Whether one of GDAL's names leads to the network, perhaps from within another. */
bool ta_names_network(const char *name);

#endif

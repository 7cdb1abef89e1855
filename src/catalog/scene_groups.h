/* Sorting the files that a glob matches into scenes. */
#ifndef TA_CATALOG_SCENE_GROUPS_H
#define TA_CATALOG_SCENE_GROUPS_H

#include "flow/flow.h"

/*
 * A source for each scene, in the order of their first paths: a folder, an archive, a file with all its
 * bands, or a pattern that matches just one scene's band files, as "a/X.{B04,B05}.tif". A folder's path ends
 * with a slash. The flow owns the result. Returns their number, or 0 after failing the flow.
 */
int ta_group_by_scene(ta_flow *flow, char *const *paths, size_t count, const char ***out);

#endif

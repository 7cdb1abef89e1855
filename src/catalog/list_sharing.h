/* Scenes that the driver of a cluster finds once, for all its workers, or a program for all its flows. */
#ifndef TA_CATALOG_LIST_SHARING_H
#define TA_CATALOG_LIST_SHARING_H

#include "catalog/list.h"

/*
 * The driver sends its scenes from `first` on, and a worker adds them to its list. On the pool it does
 * nothing. They are as STAC gives them: no asset has a CRS of its own, and each grid is a transform in a CRS
 * with a code.
 */
void ta_scene_list_share(ta_scene_list *list, int first);

/* Such scenes as bytes that the list's flow owns, and the same added to any list. */
ta_bytes ta_scene_list_pack(ta_scene_list *list);
void ta_scene_list_unpack(ta_scene_list *list, ta_bytes packed);

#endif

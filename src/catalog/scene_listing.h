/* The files among which a scene's bands are: those of a folder, an archive or a glob. */
#ifndef TA_CATALOG_SCENE_LISTING_H
#define TA_CATALOG_SCENE_LISTING_H

#include "catalog/scene_names.h"

typedef struct {
    const char *path;
    ta_name_key key; /* without the extension */
    int resolution;  /* in metres, by its name or its folder's; 0 if they don't say */
    bool is_jpeg2000;
} ta_image_file;

typedef struct {
    ta_flow *flow;
    const char *folder; /* for messages */
    ta_name_key folder_key;
    ta_image_file *images; /* in the order of their paths */
    size_t count, capacity;
    const char *lone_file;    /* set if that is all there is, and it may hold every band */
    const char *metadata;     /* Sentinel-2's XML */
    bool is_level1c;          /* by the name of that */
    bool is_among_others;     /* the folder has other scenes' files, and so may that be */
    const char *landsat_text; /* its MTL file, whose name has the id */
    ta_name_key landsat_key;
    const char *other_path, *other_title; /* the first file of a product that has no preset */
} ta_scene_listing;

/* May fail the flow, which owns the text. Free `images` whatever happens. */
ta_scene_listing ta_list_scene(ta_flow *flow, const char *source);

#endif

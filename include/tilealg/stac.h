/*
 * Scenes from STAC items, catalogs and search APIs. The rules for building, errors, ownership and threads are
 * those of flow.h. Present where TA_HAS_GEOTIFF is 1.
 */
#ifndef TILEALG_STAC_H
#define TILEALG_STAC_H

#include <tilealg/catalog.h>

TA_BEGIN_DECLS

typedef struct ta_stac_options {
    size_t size;
    const char *const *collections; /* only the items of these; with none, of all */
    int collection_count;
    ta_date first, last; /* only those dated between these, both included, in UTC; zero sets no limit */
    /** Only those that meet this area; all zero for any. Longitudes may run from 170 to 190, or to -170. */
    ta_bounds bounds;
    const ta_crs *bounds_crs; /* default: longitude and latitude */
    const char *alternate;    /* such as "s3": use the link of that name, where an asset has one */
    /**
     * Those that the series will get. A sensor is for items that don't name their product. With an
     * offset there is no warning of items whose own is in doubt.
     */
    const ta_scene_options *presets;
    /**
     * The JSON of `source`, if the caller has it. `source` then only names it, and is where its links start.
     */
    const char *document;
} ta_stac_options;

/**
 * Adds a scene for each item that `source` holds or leads to, in the order of their passes, and the newest
 * processing first within each. It is a path or URL of STAC 1.0 or 1.1: items, a static catalog or
 * collection, or an API. A URL needs a flow that allows the network. No raster is opened. If no item is left,
 * it fails with TA_ERR_MISMATCH and says why. docs/stac.md has the names that formulas can use, and the
 * limits. On a cluster only the driver reads `source`, and workers get its scenes.
 */
TA_API void ta_scene_list_add_stac(ta_scene_list *list, const char *source, const ta_stac_options *options);

TA_END_DECLS
#endif

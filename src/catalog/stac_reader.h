/*
 * What the parts of the STAC reader share. stac_walk.c finds the items, stac_item.c chooses them and makes
 * each a scene, with stac_assets.c and stac_products.c, and stac.c gives the scenes their passes and order.
 */
#ifndef TA_CATALOG_STAC_READER_H
#define TA_CATALOG_STAC_READER_H

#include <tilealg/stac.h>

#include "base/hash.h"
#include "catalog/list.h"
#include "catalog/products.h"
#include "catalog/stac_json.h"
#include "layer/bounds.h"

enum {
    TA_STAC_MOST_ITEMS = 1000000, /* that are read, chosen or not */
    TA_STAC_MOST_DOCUMENTS = 200000,
    TA_STAC_MOST_PAGES = 10000, /* of one search */
    TA_STAC_DEEPEST = 32,
    TA_STAC_MOST_NAMES = 1024, /* of an item: inputs, definitions and numbers */
    TA_STAC_LONGEST_NAME = 128
};

/* A scene, and what decides its place in the list. Its texts are shared, so equal ones have one address. */
typedef struct {
    ta_listed_scene listed;
    const char *platform;
    double seconds;  /* since 1970 */
    double baseline; /* of its processing, or 0 */
    double processed;
    int solar_day;
} ta_stac_scene;

/* How many items something is true of, and the first one's id. */
typedef struct {
    int count;
    const char *first;
} ta_stac_tally;

typedef struct {
    ta_flow *flow;
    ta_stac_options options;
    ta_scene_options presets;
    unsigned sensor_products; /* those that `presets` admits, or 0 */
    bool has_area;
    ta_bounds area; /* in degrees, as an entry's footprint */

    ta_stac_scene *scenes;
    size_t count, capacity;
    ta_hash_table kept; /* the flow's copies of texts and grids */
    ta_hash_table seen; /* digests of items and of requests */
    json_t *chosen_collections, *other_collections;

    int items, repeats, of_other_collections, of_other_dates, of_other_places, pruned;
    ta_stac_tally without_rasters, offset_unknown, offset_disputed;

    /* Of the item being read. Each has claimed a name, so there is room. */
    ta_asset assets[TA_STAC_MOST_NAMES];
    ta_expr_definition definitions[TA_STAC_MOST_NAMES];
    ta_scene_number numbers[TA_STAC_MOST_NAMES];
} ta_stac_reader;

/* An item, while it becomes a scene. */
typedef struct {
    ta_stac_reader *reader;
    const json_t *json, *properties;
    const char *collection;
    const char *location; /* of its document */
    bool is_alone;        /* in that */
    ta_stac_scene scene;
    const ta_product *product; /* NULL if no preset knows it */
    bool is_mosaic;            /* Copernicus's of Sentinel-2, which has no offset */
    bool has_unknown_offset, has_disputed_offset;
    json_t *names; /* that are taken */
} ta_stac_item;

static inline ta_status ta_stac_stored(int failed, ta_error *err)
{
    return failed ? TA_FAIL(err, TA_ERR_MEMORY, "out of memory") : TA_OK;
}

/* The degrees from one longitude to another, both within 180 of Greenwich. */
static inline double ta_stac_eastwards(double from, double to)
{
    return to - from + (to < from ? 360 : 0);
}

/* stac.c */

/* With no options. NULL after failing the flow. */
ta_stac_reader *ta_stac_reader_new(ta_flow *flow);
void ta_stac_reader_free(ta_stac_reader *reader);

/* One copy for all that ask, in the flow's memory. NULL after failing the flow. */
const void *ta_stac_keep(ta_stac_reader *reader, const void *bytes, size_t size);
const char *ta_stac_keep_text(ta_stac_reader *reader, const char *text);
/* True only the first time. */
bool ta_stac_is_new(ta_stac_reader *reader, uint64_t digest);

/* stac_walk.c */

ta_status ta_stac_walk(ta_stac_reader *reader, const char *source, ta_error *err);
/* What `href` names in `document`, which came from `location`. The caller frees it. */
ta_status ta_stac_resolve(const json_t *document, const char *location, bool is_alone, const char *href,
                          char **out, ta_error *err);

/* stac_search.c. The results are the caller's, or NULL when out of memory. */

/* How many searches cover the area. */
int ta_stac_search_count(const ta_stac_reader *reader);
/* The parameters of one, as the body of a POST. */
json_t *ta_stac_search(const ta_stac_reader *reader, int part, bool names_collections);
/* `url` with those of the parameters that it lacks. */
char *ta_stac_search_url(const char *url, json_t *search);

/* stac_item.c */

/* `item` has only its reader, JSON, document and inherited collection. `is_wanted` where its catalog is one
 * of the collections asked for. */
ta_status ta_stac_read_item(ta_stac_item *item, bool is_wanted, ta_error *err);
bool ta_stac_names_collection(const ta_stac_reader *reader, const char *id);
/* Adds to a set of names for messages. */
ta_status ta_stac_note_collection(json_t *collections, const char *id, ta_error *err);
/* False if a collection's `extent` lies outside the area or the dates. */
bool ta_stac_extent_may_match(const ta_stac_reader *reader, const json_t *extent);

typedef struct {
    char text[TA_STAC_LONGEST_NAME];
} ta_stac_name;

/* As a formula can have it: "eo:cloud_cover" is "eo_cloud_cover". */
ta_stac_name ta_stac_name_of(const char *text, size_t length);
/* The flow's copy of a name that was free. NULL if it is taken, or the flow has failed. */
const char *ta_stac_claim(ta_stac_item *item, const char *name);

/* stac_assets.c */

/* Gives the scene its assets, definitions and grid. */
ta_status ta_stac_read_assets(ta_stac_item *item, ta_error *err);

/* stac_products.c */

void ta_stac_find_product(ta_stac_item *item);
/* Completes what an item declares of one of its product's bands. */
void ta_stac_apply_product(ta_stac_item *item, const ta_product_band *band, bool is_float, ta_asset *asset);

#endif

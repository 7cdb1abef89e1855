/* The products that presets know, and how their files are told from their names. */
#ifndef TA_CATALOG_SCENE_FILES_H
#define TA_CATALOG_SCENE_FILES_H

#include <tilealg/date.h>

#include "flow/flow.h"

enum { TA_MAX_SCENE_BANDS = 14 };

typedef enum { TA_BAND_REFLECTANCE, TA_BAND_THERMAL, TA_BAND_QUALITY } ta_band_kind;

typedef struct {
    const char *code;        /* NULL ends a product's list */
    const char *role;        /* may be NULL */
    const char *common_name; /* another name for its file; may be NULL */
    ta_band_kind kind;
} ta_product_band;

typedef struct {
    double scale, offset, fill;
    double shift; /* from the product's unit to ours: Celsius to kelvin */
} ta_product_encoding;

typedef struct {
    const char *sensor;
    const char *title;
    const char
        *satellites; /* Landsat's that share the product, for a title where the names don't tell which */
    const char *choices[5]; /* the values of the `sensor` option that admit it, as keys */
    const char *marks[6];   /* patterns of its product ids */
    const char *clear;
    bool offset_varies;    /* with the processing baseline */
    bool files_take_roles; /* red.tif */
    bool nir_is_narrow;
    ta_product_encoding encodings[TA_BAND_QUALITY + 1];
    ta_product_band bands[TA_MAX_SCENE_BANDS + 1];
} ta_product;

/* The flow owns the text. */
typedef struct {
    const ta_product *product;
    const char *title;
    const char *paths[TA_MAX_SCENE_BANDS]; /* of each of the product's bands, or NULL */
    const char *metadata;                  /* the path of Sentinel-2's XML, or NULL */
    ta_date date;                          /* from the names, or zero */
    const char *dated_file;                /* the file whose name has it, unless only the folder's does */
} ta_scene_files;

/* Reads only names. `sensor` may be NULL. False after failing the flow. */
bool ta_find_scene_files(ta_flow *flow, const char *folder, const char *sensor, ta_scene_files *out);

#endif

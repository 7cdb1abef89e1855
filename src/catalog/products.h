/* The products that presets know: their bands and roles, what their numbers mean, and which cells are clear.
 */
#ifndef TA_CATALOG_PRODUCTS_H
#define TA_CATALOG_PRODUCTS_H

#include "flow/flow.h"

enum { TA_MAX_SCENE_BANDS = 14 };

typedef enum { TA_BAND_REFLECTANCE, TA_BAND_THERMAL, TA_BAND_QUALITY } ta_band_kind;

typedef struct {
    const char *code;        /* NULL ends a product's list */
    const char *role;        /* may be NULL */
    const char *common_name; /* what STAC calls it, where that is not its role; may be NULL */
    ta_band_kind kind;
    const char *subset_name; /* in the files of NASA's subsetter for HLS; may be NULL */
} ta_product_band;

typedef struct {
    double scale, offset, fill;
    double shift;     /* from the product's unit to ours: Celsius to kelvin */
    double saturated; /* the number of a cell that was too bright to measure, or 0 */
} ta_product_encoding;

typedef struct {
    const char *sensor;
    const char *title;
    const char *satellites; /* Landsat's that share the product */
    const char *choices[5]; /* the values of the `sensor` option that admit it */
    const char *clear;
    bool offset_varies; /* with the processing baseline */
    bool nir_is_narrow;
    ta_product_encoding encodings[TA_BAND_QUALITY + 1];
    ta_product_band bands[TA_MAX_SCENE_BANDS + 1];
} ta_product;

enum { TA_SENTINEL2, TA_LANDSAT_OLI, TA_LANDSAT_TM, TA_HLS_L30, TA_HLS_S30, TA_PRODUCTS };
extern const ta_product ta_products[TA_PRODUCTS];
/* Its files' names are those of L2A, so only its metadata chooses it. It has no quality band. */
extern const ta_product ta_sentinel2_l1c;

/* A bit for each product that a value of the `sensor` option admits. 0 after failing the flow. */
unsigned ta_products_of_sensor(ta_flow *flow, const char *sensor);

/* The band with this code, role or common name in any letter case, or -1. Never by the role "qa", which
 * catalogs give to other things. */
int ta_product_find_band(const ta_product *product, const char *name);

#endif

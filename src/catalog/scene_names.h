/* What the names of files and folders tell of a scene. These look at no file. */
#ifndef TA_CATALOG_SCENE_NAMES_H
#define TA_CATALOG_SCENE_NAMES_H

#include <limits.h>

#include "catalog/scene.h"

/* Names are compared as keys: in upper case, with one '_' round each word, so "s2-b04" is "_S2_B04_". */
typedef struct {
    char text[NAME_MAX + 3];
} ta_name_key;

/* Of at most `length` letters. */
ta_name_key ta_key_of(const char *name, size_t length);

/* Such as ".tif". Accepts NULL. */
bool ta_is_band_extension(const char *extension);

typedef struct {
    int band;          /* -1 unless the name has exactly one */
    bool by_code;      /* and not only by its role */
    ta_name_key scene; /* the rest, which is the same for all of a scene's files */
} ta_named_band;

ta_named_band ta_band_named(const ta_product *product, const char *key);

/* A bit for each product whose id or satellite the name has. */
unsigned ta_products_named(const char *key);
/* Which of the product's satellites it is, or 0. */
int ta_landsat_named(const ta_product *product, const char *key);

/* A product with like names, whose numbers mean something else. */
typedef struct {
    const char *title;
    bool is_sentinel2;
    const char *marks[7];
} ta_other_product;

/* NULL if it names none. */
const ta_other_product *ta_other_product_named(const char *key);

/* In metres, from a word such as 10m, or R10m for a folder; or 0. */
int ta_resolution_named(const char *key);
bool ta_is_resolution_folder(const char *key);

/* Adds Sentinel-2's baseline and provider, where `evidence` lacks them. It keeps `source`. */
void ta_note_offset_evidence(const char *key, const char *source, ta_offset_evidence *evidence);

/* Whether two paths of one date both name a product, and the same band of it and time of day, if any. */
bool ta_name_one_acquisition(const char *a, const char *b);

#endif

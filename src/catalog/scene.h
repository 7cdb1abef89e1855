/*
 * From a scene's parts to labelled layers. It doesn't matter here how they were found: fill in a
 * ta_scene_parts from a folder, a catalog or an archive, and open it.
 */
#ifndef TA_CATALOG_SCENE_H
#define TA_CATALOG_SCENE_H

#include <tilealg/scene.h>

#include "catalog/sentinel2.h"

typedef enum {
    TA_NOT_GUESSED,
    TA_GUESSED_FROM_CODES,
    TA_GUESSED_FROM_ROLES,
    TA_GUESSED_LEVEL
} ta_sensor_guess;

/* Only the first three are needed. The text must last as long as the flow. */
typedef struct {
    const char *label; /* of the scene, for messages */
    const ta_product *product;
    const char *sources[TA_MAX_SCENE_BANDS]; /* at ta_product_find_band(), or NULL */
    const char *title;                       /* default: the product's */
    ta_date date;
    ta_sensor_guess guess;
    bool codes_unknown; /* any of the sensor's products would fit, so the bands have only their roles */
    bool fills_range; /* the Copernicus Browser's: reflectance 0 to 1 spans the type, and band 2 is a mask */
    ta_offset_evidence offset;
    bool reads_no_cells; /* for distant sources: nothing is checked, and untagged floats are in doubt */
    int numbers[TA_MAX_SCENE_BANDS]; /* of each in its source, from 1; 0 where that has no other band */
} ta_scene_parts;

/* What more a set of inputs needs of each of a scene's. */
typedef struct {
    const char *scene;         /* its label */
    ta_layer *with_saturated;  /* the band before such cells became NoData */
    const char *sensor_doubt;  /* the text of a warning, or NULL; it names neither the scene nor a band */
    const char *scaling_doubt; /* the same, for as long as the band has the preset's scaling */
} ta_scene_band;

/* Gives no warnings: those are the bands' doubts, to be told if they are used. NULL after failing the flow.
 */
const ta_scene *ta_scene_open(ta_flow *flow, const ta_scene_parts *parts, const ta_scene_options *options);
/* The same for a folder: ta_scene_read() without its warnings. */
const ta_scene *ta_scene_open_folder(ta_flow *flow, const char *folder, const ta_scene_options *options);
/* Of a scene from those, by the position of its input. */
const ta_scene_band *ta_scene_band_at(const ta_scene *scene, int position);

#endif

/*
 * Sensor presets: a scene's folder as a formula's inputs, with the product's scale, offset and fill. The
 * rules for building, errors, ownership and threads are those of flow.h. Present where TA_HAS_GEOTIFF is 1.
 */
#ifndef TILEALG_SCENE_H
#define TILEALG_SCENE_H

#include <tilealg/calc.h>
#include <tilealg/date.h>

TA_BEGIN_DECLS

typedef struct ta_scene_options {
    size_t size;
    /**
     * "sentinel2", "landsat" or "hls"; default: known from the file names. Where they don't tell the
     * satellite either: "landsat4" to "landsat9", "hls-l30" or "hls-s30".
     */
    const char *sensor;
    const char *prefix; /* "before" gives the names "before.red", "before.clear" and so on */
    /** Sentinel-2: the offset in reflectance, 0 or -0.1, in place of what tags and metadata say. */
    bool has_offset;
    double offset;
} ta_scene_options;

/** The flow owns all of it. It may gain fields at its end. */
typedef struct ta_scene {
    const char *sensor;  /* "sentinel2", "landsat" or "hls" */
    const char *product; /* for people, such as "Landsat 8 Collection 2 Level 2" */
    ta_date date;        /* from the metadata or the names; zero if they don't say */
    /** A band file each, named by its role (`red`, `nir`, `qa` ...), or by its code where it has none. */
    int input_count;
    const ta_expr_input *inputs;
    ta_layer *const *layers;
    const char *const *paths;
    /** `clear`, where there is a quality band, and each band's code (`B04`, `SR_B5`) as another name. */
    int definition_count;
    const ta_expr_definition *definitions;
} ta_scene;

/**
 * `folder` may also be a .zip or .tar, a glob of one scene's files, or one file with named bands.
 * Finds the band files, and reads their headers and a sample of cells. Fails if a header is unreadable. It
 * warns where the sensor or the scaling is a guess, or the cells contradict it.
 */
TA_API const ta_scene *ta_scene_read(ta_flow *flow, const char *folder, const ta_scene_options *options);

TA_END_DECLS
#endif

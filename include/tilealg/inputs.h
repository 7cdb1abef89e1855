/*
 * A formula's named inputs, opened from files and sensors' folders. The rules for building, errors, ownership
 * and threads are those of flow.h. Present where TA_HAS_GEOTIFF is 1.
 */
#ifndef TILEALG_INPUTS_H
#define TILEALG_INPUTS_H

#include <tilealg/geotiff.h>
#include <tilealg/scene.h>
#include <tilealg/vector.h>

TA_BEGIN_DECLS

/** Either number or both, in place of a band's own. A value is stored * scale + offset. */
typedef struct ta_rescaling {
    bool has_scale, has_offset;
    double scale, offset;
} ta_rescaling;

/** A raster under a name. It is only a description. */
typedef struct ta_asset {
    size_t size;
    const char *name;
    const char *source;     /* a path or URL, perhaps with ":BAND", a number from 1 or a band's name */
    ta_rescaling rescaling; /* in place of the file's tags. Unless `is_declared`, it has the last word */
    const char *nodata;     /* in place of the file's: a number, "nan" or "none" */
    bool quality;           /* flags or classes, which are never scaled or interpolated */
    const ta_crs *crs;      /* in place of the file's; the cells are not moved */
    /**
     * A catalog gave `rescaling`, and not the user. So ta_input_options beat it, as the offset of a series'
     * `presets` does where the scene's sensor is "sentinel2" and the scale is 0.0001.
     */
    bool is_declared;
    double saturated;    /* a second stored value that is NoData, unless the user gives one; 0 for none */
    const char *unit;    /* of the scaled values, in place of the file's */
    const ta_grid *grid; /* what a catalog says of the file, to plan by. Its cells go by the file's own */
} ta_asset;

/** A user's correction to one input. With no name it is for those that have none of their own. */
typedef struct ta_input_override {
    const char *name;
    /** As in ta_asset, or NULL. With no name it spares quality bands of folders and assets. */
    const char *nodata;
    ta_scaling scaling; /* a scale of 0 changes nothing. With no name it spares quality bands */
    /**
     * As in ta_asset, or NULL. With no name it is only for inputs that lack one. A nameless asset's source
     * serves as its name.
     */
    const ta_crs *crs;
} ta_input_override;

typedef struct ta_input_options {
    size_t size;
    bool raw; /* ignore the scale and offset of files and presets */
    const ta_input_override *overrides;
    int override_count;
} ta_input_options;

/** One that is open. The flow owns all of it. It may gain fields at its end. */
typedef struct ta_named_input {
    const char *name, *source; /* a URL as it is shown, with no secrets */
    ta_layer *layer;
    /**
     * Unless it is a folder's: the whole file, its path or whole URL, and the band at which `layer` starts.
     */
    ta_layer *file;
    const char *path;
    int first_band;
    ta_date date; /* its scene's, or from its file's name or TA_DATE_ITEM; or zero */
    /** NULL for a raster. For polygons `layer` has no cells until a formula or regridding gives it a grid. */
    const ta_features *features;
} ta_named_input;

typedef struct ta_inputs ta_inputs;

/** The flow owns the set, which is empty. */
TA_API ta_inputs *ta_inputs_new(ta_flow *flow, const ta_input_options *options);

/**
 * Opens a file, and returns its position, or -1. It takes the place of a folder's band or a definition of the
 * same name. Bands of one file share their decoded blocks. A formula needs all to have names.
 * A vector file, as FILE[:LAYER][:FIELD], is as in ta_layer_burn(); any NoData that is given for it by name
 * makes the outside NoData.
 */
TA_API int ta_inputs_add(ta_inputs *inputs, const ta_asset *asset);
/** Adds what ta_scene_read() finds. Its warnings come on compiling, for the bands that the formula reads. */
TA_API const ta_scene *ta_inputs_add_folder(ta_inputs *inputs, const char *folder,
                                            const ta_scene_options *options);
/** A name for a formula, in place of any earlier definition of it. */
TA_API void ta_inputs_define(ta_inputs *inputs, const char *name, const char *formula);

/**
 * `formula` over the inputs in their order, as for ta_layer_calc(), with their definitions. `mask` may be
 * NULL. A mistake in the text is TA_ERR_ARGUMENT, and warnings go to the flow's `warning` function.
 */
TA_API const ta_expr *ta_inputs_compile(const ta_inputs *inputs, const char *formula, const char *mask);

TA_API int ta_inputs_count(const ta_inputs *inputs);
/** These count from 0, and give NULL past the end. The results last until the set next changes. */
TA_API const ta_named_input *ta_inputs_at(const ta_inputs *inputs, int position);
TA_API const ta_expr_definition *ta_inputs_definition(const ta_inputs *inputs, int position);

/** The band, from 0, for text as in ":BAND". If there is none, -1 after failing the flow. */
TA_API int ta_layer_find_band(const ta_layer *layer, const char *text);

/**
 * An axis along which a layer's bands lie. ":level=850" in a source chooses the bands at one of its values.
 * It may gain fields at its end.
 */
typedef struct ta_axis {
    const char *name; /* "time", or as in the file */
    int count;
    /** In the bands' order. Times are as "2019-12-31 06:00:00", or at midnight the date. */
    const char *const *values;
    const char *problem; /* why the times are left as the file's numbers, or NULL */
} ta_axis;

/** From the bands' items: any time axis, the others, and then NULL. The flow owns them. NULL on failure. */
TA_API const ta_axis *const *ta_layer_axes(const ta_layer *layer);

/** Whether there is a file or folder for an asset's `source`. A URL is taken on trust. */
TA_API bool ta_source_exists(const char *source);

TA_END_DECLS
#endif

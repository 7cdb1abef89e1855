/* An opened raster of any format: one image, with all that its file says about it. It never changes. */
#ifndef TA_RASTER_RASTER_H
#define TA_RASTER_RASTER_H

#include <tilealg/raster.h>

#include "raster/image.h"

/* The cells at one resolution. */
typedef struct {
    ta_image *image;
    ta_image *mask; /* of one band or of as many as the image, or NULL */
} ta_resolution;

typedef struct ta_raster {
    const char *name;
    ta_image *image;
    ta_image *mask; /* under TA_VALIDITY_MASK */
    ta_grid grid;
    const ta_rpc *rpc;              /* or NULL */
    ta_band_info *bands;            /* with the types that a layer has, widened where masked */
    const ta_cell_type *all_marked; /* each band's value, under TA_VALIDITY_NODATA_VALUES */
    ta_raster_info info;
    bool has_variables;

    const struct ta_raster *coarser; /* its next overview, which has the same bands and validity; or NULL */
    const char *overview_fault;      /* why some are left out of that list, or NULL */
} ta_raster;

struct ta_opening;
struct ta_description;

/* The formats that a call accepts. */
typedef struct {
    const ta_driver *const *drivers; /* and then NULL */
    /* Describes or refuses a file that none recognises, given the same first bytes. */
    ta_status (*describe_other)(const struct ta_opening *opening, const unsigned char *start,
                                struct ta_description *out, ta_error *err);
    /* Optional: a second try at what a driver doesn't support. With it folders are opened too, as empty
     * inputs. */
    bool (*describe_refused)(const struct ta_opening *opening, const char *reason,
                             struct ta_description *out);
    bool takes_urls; /* and files in archives */
} ta_formats;

/*
 * Gives the same object for the same path and options, in a flow and its scopes, while the file stays
 * unchanged. The flow that first opened it owns it. Ignores `options->raw`. Messages name the file.
 */
ta_status ta_raster_load(ta_flow *flow, const char *name, const ta_raster_options *options,
                         const ta_formats *formats, const ta_raster **out, ta_error *err);

/* The same as a layer of all its bands, as a step of building. */
ta_layer *ta_raster_layer(ta_flow *flow, const char *name, const ta_raster_options *options,
                          const ta_formats *formats);
/* NULL unless the layer comes straight from a raster. */
const ta_raster *ta_layer_raster(const ta_layer *layer);

#endif

/* An opened GeoTIFF: one of its images, with all that tags and sidecars say about it. The flow owns it. */
#ifndef TA_GEOTIFF_FILE_H
#define TA_GEOTIFF_FILE_H

#include "geotiff/image.h"

typedef struct {
    const char *name;
    ta_image *image;
    ta_image *mask; /* of one band or of as many as the image, under TA_VALIDITY_MASK */
    ta_grid grid;
    ta_band_info *bands;            /* with the types that a layer has, widened where masked */
    const ta_cell_type *all_marked; /* each band's value, under TA_VALIDITY_NODATA_VALUES */
    ta_geotiff_info info;
} ta_file;

/* Neither reads `options->raw`. Messages name the file. */

/* Gives the same object for the same path and options, while the file stays unchanged. */
ta_status ta_file_open(ta_flow *flow, const char *path, const ta_geotiff_read_options *options,
                       const ta_file **out, ta_error *err);
ta_status ta_file_open_input(ta_flow *flow, const ta_geotiff_input *given,
                             const ta_geotiff_read_options *options, const ta_file **out, ta_error *err);

/* Whether something other than its own values says where the band is valid. */
static inline bool ta_file_masks_band(const ta_file *file, int band)
{
    const ta_validity validity = file->info.validity;
    return validity > TA_VALIDITY_MARKER &&
           !(validity == TA_VALIDITY_ALPHA && band == file->image->bands - 1);
}

#endif

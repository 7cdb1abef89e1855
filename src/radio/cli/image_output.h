/* What `image` makes of a finished image: its FITS files, its quick look and the closing report. */
#ifndef RADIO_IMAGE_OUTPUT_H
#define RADIO_IMAGE_OUTPUT_H

#include <math.h>

#include <tilealg/radio/imaging.h>

#include "cmdkit/file.h"

#define ARCSEC (M_PI / 648000)

/* One field, in one window or in all that were chosen. */
typedef struct {
    ta_imaging_options options;
    ta_image_kind main_kind;
    kit_file files[TA_IMAGE_RESTORED + 1], picture; /* with no path if not wanted */
} radio_target;

void radio_write_image(kit_job *job, const ta_sky_image *image, const radio_target *planned);

#endif

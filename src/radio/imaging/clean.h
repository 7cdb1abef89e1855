/* Deconvolution, on images laid out as in ta_sky_image. */
#ifndef TA_RADIO_IMAGING_CLEAN_H
#define TA_RADIO_IMAGING_CLEAN_H

#include <tilealg/radio/imaging.h>

/* Sets the image's beam_major, beam_minor and beam_angle from its beam's main lobe. */
void ta_fit_beam(ta_sky_image *image);

/* Adds the model, convolved with that Gaussian. */
void ta_restore(const ta_sky_image *image, const double *model, double *restored);

/* Makes the dirty image of the data less `model`, which is in Jy. */
typedef ta_status ta_major_cycle_fn(void *user, const double *model, double *residual, ta_error *err);

/*
 * From the dirty image and the fitted beam. The model, residual and restored image must be there, as zeros.
 * A source's sidelobes reach across the whole image, twice as far as the beam's image does. `far_beam` has
 * them, as ny rows of 2 nx with the centre at column nx of row 0. The other half is its mirror image.
 */
ta_status ta_clean(ta_sky_image *image, const float *far_beam, const ta_imaging_options *options,
                   ta_major_cycle_fn *major_cycle, void *user, ta_error *err);

#endif

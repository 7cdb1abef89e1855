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

/* What the beam's image cannot tell of a source away from the centre. */
typedef struct {
    /*
     * Its sidelobes reach across the whole image, twice as far as that one does. These are they, without w,
     * as ny rows of 2 nx with the centre at column nx of row 0. The other half is their mirror image.
     */
    const float *pixels;
    /*
     * Where the baselines lie near a plane, as in a snapshot, w is this times (u, v) along rows and columns.
     * It then only warps the sky. Zeros where they don't.
     */
    double tilt[2];
} ta_far_beam;

/* From the dirty image and the fitted beam. The model, residual and restored image must be there, as zeros.
 */
ta_status ta_clean(ta_sky_image *image, const ta_far_beam *far_beam, const ta_imaging_options *options,
                   ta_major_cycle_fn *major_cycle, void *user, ta_error *err);

#endif

/*
 * Plans for FFTW. They are estimated, never measured, since measured plans differ from run to run, and so
 * would results. Make them before the workers start. Any number of threads may then run one with
 * fftw_execute_dft() or fftwf_execute_dft(), on arrays of their own that are aligned to TA_FFT_ALIGNMENT.
 */
#ifndef TA_RADIO_FFT_H
#define TA_RADIO_FFT_H

#include <fftw3.h>

#include "base/error.h"

enum { TA_FFT_ALIGNMENT = 64 };

/* Unnormalised complex transforms of `count` lines. Input and output have the same layout. */
typedef struct {
    int length;
    int sign;     /* of the exponent: FFTW_FORWARD is -1 */
    int count;    /* default 1 */
    int stride;   /* between a line's elements; default 1 */
    int distance; /* between lines; default `length` */
    bool in_place;
} ta_fft_shape;

/* Safe from any thread, even while the host program plans too. So is fftw(f)_destroy_plan() afterwards. */
ta_status ta_fft_plan(ta_fft_shape shape, fftw_plan *out, ta_error *err);
ta_status ta_fft_plan_float(ta_fft_shape shape, fftwf_plan *out, ta_error *err);

#endif

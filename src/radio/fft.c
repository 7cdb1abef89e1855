#include "radio/fft.h"

/* An estimate looks only at the arrays' addresses, so two stand-ins of one element do. */
#define DEFINE_PLANNER(name, prefix)                                                                    \
    ta_status name(ta_fft_shape shape, prefix##_plan *out, ta_error *err)                               \
    {                                                                                                   \
        _Alignas(TA_FFT_ALIGNMENT) prefix##_complex from[1];                                            \
        _Alignas(TA_FFT_ALIGNMENT) prefix##_complex to[1];                                              \
        const int count = shape.count ? shape.count : 1, stride = shape.stride ? shape.stride : 1;      \
        const int distance = shape.distance ? shape.distance : shape.length;                            \
        prefix##_make_planner_thread_safe();                                                            \
        *out = prefix##_plan_many_dft(1, &shape.length, count, from, NULL, stride, distance,            \
                                      shape.in_place ? from : to, NULL, stride, distance, shape.sign,   \
                                      FFTW_ESTIMATE);                                                   \
        return *out ? TA_OK                                                                             \
                    : TA_FAIL(err, TA_ERR_UNSUPPORTED, "FFTW has no plan for %d points", shape.length); \
    }

DEFINE_PLANNER(ta_fft_plan, fftw)
DEFINE_PLANNER(ta_fft_plan_float, fftwf)

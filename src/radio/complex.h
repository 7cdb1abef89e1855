/* <complex.h>, whole: glibc hides CMPLX from Clang. */
#ifndef TA_RADIO_COMPLEX_H
#define TA_RADIO_COMPLEX_H

#include <complex.h>

#ifndef CMPLX
#define CMPLX(real, imaginary) __builtin_complex((double)(real), (double)(imaginary))
#define CMPLXF(real, imaginary) __builtin_complex((float)(real), (float)(imaginary))
#endif

#endif

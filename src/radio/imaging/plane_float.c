#define REAL float
#define NAME(name) name##_float
#define FFTW(name) fftwf_##name
#include "radio/imaging/plane.inc"

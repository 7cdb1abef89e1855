#define REAL double
#define NAME(name) name
#define FFTW(name) fftw_##name
#include "radio/imaging/plane.inc"

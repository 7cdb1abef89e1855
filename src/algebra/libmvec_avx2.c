#ifndef __AVX2__
#error "This file must be compiled with -mavx2."
#endif

#define PATH(name) name##_avx2
#define PREFIX "_ZGVdN4"
#include "algebra/libmvec.inc"

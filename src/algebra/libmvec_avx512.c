#ifndef __AVX512F__
#error "This file must be compiled with -mavx512f."
#endif

#define PATH(name) name##_avx512
#define PREFIX "_ZGVeN8"
#include "algebra/libmvec.inc"

/*
 * Compiles one kernel source for every CPU path. Define TA_TEMPLATE as its file name, then include this.
 * The source marks functions with TA_TARGET and names them through TA_PATH(). Afterwards
 * TA_SELECT_PATH(name) gives the address of the instance of `name` that suits the CPU.
 */
#include <tilealg/formula.h>

/* For loops so short that counting is much of their time. Clang unrolls them unasked. */
#ifdef __clang__
#define TA_UNROLL
#else
#define TA_UNROLL _Pragma("GCC unroll 4")
#endif

#define TA_TARGET
#define TA_PATH(name) name##_baseline
#include TA_TEMPLATE
#undef TA_TARGET
#undef TA_PATH

#ifdef __x86_64__
#define TA_TARGET TA_PP_AVX2
#define TA_PATH(name) name##_avx2
#include TA_TEMPLATE
#undef TA_TARGET
#undef TA_PATH

#define TA_TARGET TA_PP_AVX512
#define TA_PATH(name) name##_avx512
#include TA_TEMPLATE
#undef TA_TARGET
#undef TA_PATH

#define TA_SELECT_PATH(name) \
    ((const __typeof__(name##_baseline) *[]){&name##_baseline, &name##_avx2, &name##_avx512}[ta_cpu_path()])
#else
#define TA_SELECT_PATH(name) (&name##_baseline)
#endif

#undef TA_TEMPLATE

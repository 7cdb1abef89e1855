/*
 * Which cells of a transcendental function go to libmvec, glibc's vector library. vector_math.inc has the
 * loops. The names `vector` and `mask` are those of the CPU path being compiled.
 */
#ifndef TA_ALGEBRA_VECTOR_MATH_H
#define TA_ALGEBRA_VECTOR_MATH_H

#include <float.h>
#include <immintrin.h>

/* For each path: its cells to a vector, libmvec's prefix for them, and a bit for each lane set in a mask. */
#define LANES_baseline 1 /* with two, many functions are slower than the scalar ones */
#define LANES_avx2 4
#define PREFIX_avx2 "_ZGVdN4"
#define LANE_BITS_avx2(lanes) _mm256_movemask_pd((__m256d)(lanes))
#define LANES_avx512 8
#define PREFIX_avx512 "_ZGVeN8"
#define LANE_BITS_avx512(lanes) _mm512_movepi64_mask((__m512i)(lanes))

#define ALL(value) ((value) - (vector){0})
#define NO_LANES ((mask){0})
#define PICK(lanes, x, y) ((vector)(((mask)(lanes) & (mask)(x)) | (~(mask)(lanes) & (mask)(y))))
#define ABS(x) ((vector)((mask)(x)&INT64_MAX))
#define WITH_SIGN(positive, of) ((vector)((mask)(positive) | ((mask)(of)&INT64_MIN)))

/* On the fast path of every function, as either operand. */
#define HARMLESS 0.75

/* Simple parts of pi come out as they do from the scalar functions. */
#define IS_PLAIN_SINE(x) ((ABS(x) == 0.5) | ((x) == 0))
#define PLAIN_ASIN(x) PICK(ABS(x) > 1, ALL(TA_NODATA), PICK(ABS(x) == 1, (x)*M_PI_2, (x) * (2 * asin(0.5))))
#define PLAIN_ACOS(x)                \
    PICK(ABS(x) > 1, ALL(TA_NODATA), \
         PICK((x) == 0.5, ALL(acos(0.5)), PICK((x) == -0.5, ALL(acos(-0.5)), (1 - (x)) * M_PI_2)))
#define PLAIN_ATAN2(y, x)                                                                          \
    PICK(((y) != (y)) | ((x) != (x)), ALL(TA_NODATA),                                              \
         WITH_SIGN(PICK((y) == 0, PICK((mask)(x) < 0, ALL(M_PI), ALL(0.0)),                        \
                        PICK((x) == 0, ALL(M_PI_2), PICK((x) > 0, ALL(M_PI_4), ALL(3 * M_PI_4)))), \
                   y))

#define IS_INFINITE(x) (ABS(x) == INFINITY)
#define IS_WHOLE(x) ((ABS(x) + 0x1p52 - 0x1p52 == ABS(x)) | (ABS(x) >= 0x1p52))
/* A whole power of a short base may be exact in all 53 bits, as 3**33 is, or be a decimal, as 10**-2 is. */
#define NEEDS_SCALAR_POWER(a, b)                                   \
    ((IS_WHOLE(b) & ((b) != 0) & ((a) == (a)) & ((mask)(a) != 0) & \
      (((a) < 0) | ((b) == 1) | (((mask)(a)&0x3FFFFFF) == 0))) |   \
     IS_INFINITE(a) | IS_INFINITE(b))
#define PLAIN_POWER(a, b) \
    PICK(((b) == 0) & ((a) == (a)), ALL(1.0), PICK(((a) == 0) & ((b) > 0), ALL(0.0), ALL(TA_NODATA)))

/*
 * X(operation, arity, function, usual, otherwise, scalar), in terms of the operands `a` and `b`.
 *   usual      the lanes for the function. It is slow at NaN, outside its domain, and at some zeros.
 *   otherwise  the result in the other lanes
 *   scalar     the lanes, of either kind, that are left to the scalar loop
 */
/* clang-format off */
#define EACH_VECTOR_OP(X) \
    X(TA_EXP, 1, exp, ABS(a) < 746, PICK(a < 0, ALL(0.0), a * DBL_MAX), NO_LANES) \
    X(TA_LOG, 1, log, a > 0, ALL(TA_NODATA), NO_LANES) \
    X(TA_LOG2, 1, log2, a > 0, ALL(TA_NODATA), NO_LANES) \
    X(TA_LOG10, 1, log10, a > 0, ALL(TA_NODATA), NO_LANES) \
    X(TA_SIN, 1, sin, ABS(a) > 0, a, NO_LANES) \
    X(TA_COS, 1, cos, a == a, a, NO_LANES) \
    X(TA_TAN, 1, tan, ABS(a) > 0, a, NO_LANES) \
    X(TA_ASIN, 1, asin, (ABS(a) < 1) & ~IS_PLAIN_SINE(a), PLAIN_ASIN(a), NO_LANES) \
    X(TA_ACOS, 1, acos, (ABS(a) < 1) & ~IS_PLAIN_SINE(a), PLAIN_ACOS(a), NO_LANES) \
    X(TA_ATAN, 1, atan, (ABS(a) > 0) & (ABS(a) != 1), a * M_PI_4, IS_INFINITE(a)) \
    X(TA_SINH, 1, sinh, (ABS(a) > 0) & (ABS(a) < 711), a * DBL_MAX, NO_LANES) \
    X(TA_COSH, 1, cosh, ABS(a) < 711, ABS(a) * DBL_MAX, NO_LANES) \
    X(TA_TANH, 1, tanh, ABS(a) > 0, a, NO_LANES) \
    X(TA_POWER, 2, pow, (a > 0) & (ABS(b) > 0), PLAIN_POWER(a, b), NEEDS_SCALAR_POWER(a, b)) \
    X(TA_ATAN2, 2, atan2, (ABS(a) > 0) & (ABS(b) > 0) & (ABS(a) != ABS(b)), PLAIN_ATAN2(a, b), \
      IS_INFINITE(a) | IS_INFINITE(b)) \
    X(TA_HYPOT, 2, hypot, (ABS(a) > 0) & (ABS(b) > 0), ABS(a) + ABS(b), NO_LANES)
#define VECTOR_LOG_BASE(X) \
    X(TA_LOG_BASE, 2, log_base, (a > 0) & (b > 0), ALL(TA_NODATA), NO_LANES)
/* clang-format on */

#endif

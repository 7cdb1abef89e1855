/*
 * Which cells of a transcendental function go to libmvec, glibc's vector library, and what the others give.
 * vector_math.inc has the loops. Conditions use `&` and `|`, so that those loops vectorise.
 */
#ifndef TA_ALGEBRA_VECTOR_MATH_H
#define TA_ALGEBRA_VECTOR_MATH_H

#include <float.h>

#include "base/memory.h"
#include "tile/cells.h"

/* The cells in a vector of each CPU path. */
#define LANES_baseline 1 /* with two, many functions are slower than the scalar ones */
#define LANES_avx2 4
#define LANES_avx512 8

/* The cells that go through each pass together. A multiple of every path's lanes. */
enum { BATCH = 64 };
enum { VECTOR_ALIGNMENT = 64 };

/* On the fast path of every function, as either operand. */
#define HARMLESS 0.75

/* Simple parts of pi come out as they do from the scalar functions. */
#define IS_USUAL_SINE(x) ((fabs(x) < 1) & (fabs(x) != 0.5) & ((x) != 0))

static inline double unusual_asin(double x)
{
    return fabs(x) > 1 ? TA_NODATA : x * (fabs(x) == 1 ? M_PI_2 : 2 * asin(0.5));
}

static inline double unusual_acos(double x)
{
    const double quarter_turns = fabs(x) > 1 ? TA_NODATA : 1 - x;
    return fabs(x) == 0.5 ? (x > 0 ? acos(0.5) : acos(-0.5)) : quarter_turns * M_PI_2;
}

/* On an axis or a diagonal. */
static inline double unusual_atan2(double y, double x)
{
    const double from_x_axis = y == 0 ? 0 : x == 0 ? M_PI_2 : M_PI_4;
    const double angle = copysign(1, x) < 0 ? M_PI - from_x_axis : from_x_axis;
    return __builtin_isunordered(y, x) ? TA_NODATA : copysign(angle, y);
}

static inline double unusual_power(double a, double b)
{
    const double of_zero = ((a == 0) & (b > 0)) ? 0 : TA_NODATA;
    return ((b == 0) & (a == a)) ? 1 : of_zero;
}

#define EITHER_IS_INFINITE(a, b) ((fabs(a) == INFINITY) | (fabs(b) == INFINITY))

/*
 * A whole power of a short base may be exact in all 53 bits, as 3**33 is, or be a decimal, as 10**-2 is.
 * libmvec takes no negative base, and unusual_power() does not mind the sign of a zero.
 */
#define IS_SHORT(x) ((bits_of(x) & 0x3FFFFFF) == 0)
#define NEEDS_SCALAR_POWER(a, b)                                          \
    ((((b) == trunc(b)) & ((b) != 0) & ((a) == (a)) & (bits_of(a) != 0) & \
      (((a) < 0) | ((b) == 1) | IS_SHORT(a))) |                           \
     EITHER_IS_INFINITE(a, b))

/*
 * X(operation, arity, function, usual, otherwise, scalar), in terms of the operands `a` and `b`.
 *   usual      whether the cell goes to the function, which is slow at NaN, outside its domain, and at some
 * zeros otherwise  the result if not scalar     whether, in either case, the scalar loop has the last word
 */
/* clang-format off */
#define EACH_LIBMVEC_OP(X) \
    X(TA_EXP, 1, exp, fabs(a) < 746, a < 0 ? 0 : a * DBL_MAX, false) \
    X(TA_LOG, 1, log, a > 0, TA_NODATA, false) \
    X(TA_LOG2, 1, log2, a > 0, TA_NODATA, false) \
    X(TA_LOG10, 1, log10, a > 0, TA_NODATA, false) \
    X(TA_SIN, 1, sin, fabs(a) > 0, a, false) \
    X(TA_COS, 1, cos, a == a, a, false) \
    X(TA_TAN, 1, tan, fabs(a) > 0, a, false) \
    X(TA_ASIN, 1, asin, IS_USUAL_SINE(a), unusual_asin(a), false) \
    X(TA_ACOS, 1, acos, IS_USUAL_SINE(a), unusual_acos(a), false) \
    X(TA_ATAN, 1, atan, (fabs(a) > 0) & (fabs(a) != 1), a * M_PI_4, fabs(a) == INFINITY) \
    X(TA_SINH, 1, sinh, (fabs(a) > 0) & (fabs(a) < 711), a * DBL_MAX, false) \
    X(TA_COSH, 1, cosh, fabs(a) < 711, fabs(a) * DBL_MAX, false) \
    X(TA_TANH, 1, tanh, fabs(a) > 0, a, false) \
    X(TA_POWER, 2, pow, (a > 0) & (fabs(b) > 0), unusual_power(a, b), NEEDS_SCALAR_POWER(a, b)) \
    X(TA_ATAN2, 2, atan2, (fabs(a) > 0) & (fabs(b) > 0) & (fabs(a) != fabs(b)), unusual_atan2(a, b), \
      EITHER_IS_INFINITE(a, b)) \
    X(TA_HYPOT, 2, hypot, (fabs(a) > 0) & (fabs(b) > 0), fabs(a) + fabs(b), false)

#define EACH_VECTOR_OP(X) \
    EACH_LIBMVEC_OP(X) \
    X(TA_LOG_BASE, 2, log_base, (a > 0) & (b > 0), TA_NODATA, false)
/* clang-format on */

/*
 * Replaces each of `x` with the function of it, or of it and `y`. Both have VECTOR_ALIGNMENT, and are padded
 * past `length` to a whole vector. Only for a CPU that has the path.
 */
typedef void ta_libmvec_call(double *x, const double *y, size_t length);
#define DECLARE_LIBMVEC_CALLS(op, arity, function, ...) \
    ta_libmvec_call ta_libmvec_##function##_avx2, ta_libmvec_##function##_avx512;
EACH_VECTOR_OP(DECLARE_LIBMVEC_CALLS)

#endif

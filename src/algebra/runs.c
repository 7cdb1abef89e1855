/* What each local operation means for one cell. */
#include "algebra/runs.h"

#include <string.h>

#include "tile/cells.h"

#ifdef TA_HAS_LIBMVEC
#include "algebra/vector_math.h"
#endif

/* For the operations that wouldn't pass a NaN on by themselves. */
#define IF_SET(value) (__builtin_isunordered(a, b) ? TA_NODATA : (value))
#define TRUTH(condition) IF_SET((condition) ? 1.0 : 0.0)
#define IF_WHOLE(value) (((fabs(a) < 0x1p53) & (fabs(b) < 0x1p53)) ? (double)(value) : TA_NODATA)
#define IF_SHIFT(value) (((fabs(a) < 0x1p53) & (b > -1) & (b < 64)) ? (value) : TA_NODATA)

__attribute__((const)) static inline uint64_t bits_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* 2 to a power from -63 to 63, whose fraction is cut. */
static inline double power_of_two(double exponent)
{
    const uint64_t bits = (uint64_t)(1023 + (int32_t)exponent) << 52;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline double floored_modulo(double a, double b)
{
    const double remainder = fmod(a, b);
    if (remainder == 0)
        return copysign(0, b);
    return (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

/* Not floor(a / b), whose quotient may round up to a whole number: 1 // 0.1 is 9. */
static inline double floored_quotient(double a, double b)
{
    const double remainder = fmod(a, b);
    const double whole = (a - remainder) / b - (remainder != 0 && (remainder < 0) != (b < 0));
    if (b == 0)
        return a / b;
    return whole == 0 ? copysign(0, a / b) : floor(whole) + (whole - floor(whole) > 0.5);
}

/* Within 8 ulps of a number of 37 significant bits or fewer. */
#define IS_NEARLY_SHORT(x) (((bits_of(x) + 8) & 0xFFF0) == 0)
/* Such a result may be an exact one that was missed, so it is computed again with more care. */
#define JUST_MISSES_SHORT(x) (IS_NEARLY_SHORT(x) & ((bits_of(x) & 0xFFFF) != 0))

static inline double logarithm_to_base(double a, double base)
{
    if (!(a > 0 && base > 0))
        return TA_NODATA;
    const double quotient = log(a) / log(base);
    return JUST_MISSES_SHORT(quotient) ? (double)(logl(a) / logl(base)) : quotient;
}

/* clang-format off */
#define EACH_BINARY_OP(X) \
    X(TA_ADD, a + b) \
    X(TA_SUBTRACT, a - b) \
    X(TA_MULTIPLY, a * b) \
    X(TA_DIVIDE, a / b) \
    X(TA_FLOOR_DIVIDE, floored_quotient(a, b)) \
    X(TA_MODULO, floored_modulo(a, b)) \
    X(TA_FMOD, fmod(a, b)) \
    X(TA_MIN, IF_SET(b < a ? b : a)) \
    X(TA_MAX, IF_SET(b > a ? b : a)) \
    X(TA_MIN_VALID, ((b < a) | (a != a)) ? b : a) \
    X(TA_MAX_VALID, ((b > a) | (a != a)) ? b : a) \
    X(TA_EQUAL, TRUTH(a == b)) \
    X(TA_NOT_EQUAL, TRUTH(a != b)) \
    X(TA_LESS, TRUTH(a < b)) \
    X(TA_LESS_EQUAL, TRUTH(a <= b)) \
    X(TA_GREATER, TRUTH(a > b)) \
    X(TA_GREATER_EQUAL, TRUTH(a >= b)) \
    X(TA_AND, TRUTH((a != 0) & (b != 0))) \
    X(TA_OR, TRUTH((a != 0) | (b != 0))) \
    X(TA_XOR, TRUTH((a != 0) ^ (b != 0))) \
    X(TA_BIT_AND, IF_WHOLE((int64_t)a & (int64_t)b)) \
    X(TA_BIT_OR, IF_WHOLE((int64_t)a | (int64_t)b)) \
    X(TA_BIT_XOR, IF_WHOLE((int64_t)a ^ (int64_t)b)) \
    X(TA_SHIFT_LEFT, IF_SHIFT((trunc(a) + 0.0) * power_of_two(b))) \
    X(TA_SHIFT_RIGHT, IF_SHIFT(floor((trunc(a) + 0.0) * power_of_two(-b)))) \
    X(TA_MASK, ((b < 0) | (b > 0)) ? a : TA_NODATA) \
    X(TA_MERGE, a != a ? b : a)

#define EACH_UNARY_OP(X) \
    X(TA_NEGATE, -a) \
    X(TA_ABS, fabs(a)) \
    X(TA_SIGN, a > 0 ? 1 : a < 0 ? -1 : a + 0.0) \
    X(TA_FLOOR, floor(a)) \
    X(TA_CEIL, ceil(a)) \
    X(TA_ROUND, trunc(a + copysign(TA_JUST_UNDER_HALF, a))) \
    X(TA_RINT, rint(a)) \
    X(TA_TRUNC, trunc(a)) \
    X(TA_SQRT, sqrt(a)) \
    X(TA_NOT, a != a ? a : a == 0 ? 1.0 : 0.0) \
    X(TA_BIT_NOT, fabs(a) < 0x1p53 ? -1 - trunc(a) : TA_NODATA) \
    X(TA_IS_NODATA, a != a ? 1.0 : 0.0) \
    X(TA_IS_VALID, a == a ? 1.0 : 0.0)

#define EACH_TERNARY_OP(X) \
    X(TA_SELECT, ((a < 0) | (a > 0)) ? b : a == 0 ? c : a)

/* With libmvec, these serve only the cells that vector_math.inc leaves to them. */
#define EACH_BINARY_TRANSCENDENTAL(X) \
    X(TA_POWER, IF_SET(pow(a, b))) \
    X(TA_ATAN2, atan2(a, b)) \
    X(TA_HYPOT, IF_SET(hypot(a, b))) \
    X(TA_LOG_BASE, logarithm_to_base(a, b))

#define EACH_UNARY_TRANSCENDENTAL(X) \
    X(TA_EXP, exp(a)) \
    X(TA_LOG, log(a)) \
    X(TA_LOG2, log2(a)) \
    X(TA_LOG10, log10(a)) \
    X(TA_SIN, sin(a)) \
    X(TA_COS, cos(a)) \
    X(TA_TAN, tan(a)) \
    X(TA_ASIN, asin(a)) \
    X(TA_ACOS, acos(a)) \
    X(TA_ATAN, atan(a)) \
    X(TA_SINH, sinh(a)) \
    X(TA_COSH, cosh(a)) \
    X(TA_TANH, tanh(a))
/* clang-format on */

#define TA_TEMPLATE "algebra/runs.inc"
#include "base/each_cpu.h"

const ta_run_loops *ta_select_run_loops(void)
{
    return TA_SELECT_PATH(loops);
}

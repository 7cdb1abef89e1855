#include "interpolate/loops.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "tile/cells.h"

/* Sums across lanes use this on every path, so that they round alike. */
typedef double quad __attribute__((vector_size(32), aligned(8), may_alias));
#define SUM_OF(lanes) (((lanes)[0] + (lanes)[2]) + ((lanes)[1] + (lanes)[3]))

/* Work that stays in its lanes uses the path's own registers. */
enum { VECTOR_BYTES_baseline = 16, VECTOR_BYTES_avx2 = 32, VECTOR_BYTES_avx512 = 64 };
#define VECTOR TA_PATH(vector)
#define FLAGS TA_PATH(flags)
#define VECTORS (TA_WIDTH * 8 / TA_PATH(VECTOR_BYTES))
#define WHERE(condition, values) ((VECTOR)((condition) & (FLAGS)(values))) /* and else 0 */

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* A sample that all but repeats another gets this much noise of its own, so no matrix is singular. */
#define LEAST_PIVOT 1e-12

/* exp(-t) for t from 0, to 1e-14. The C library's would not vectorise, and differs between CPUs. */
ALWAYS_INLINE double decay(double t)
{
    const double rounder = 0x1.8p52, bounded = t < 600 ? t : 600;
    const double shifted = rounder - bounded * M_LOG2E, r = (rounder - shifted) * M_LN2 - bounded;
    const double r2 = r * r, r4 = r2 * r2;
    const double low = (1 + r) + r2 * (1 / 2.0 + r * (1 / 6.0));
    const double middle = (1 / 24.0 + r * (1 / 120.0)) + r2 * (1 / 720.0 + r * (1 / 5040.0));
    const double high = (1 / 40320.0 + r * (1 / 362880.0)) + r2 * (1 / 3628800.0 + r * (1 / 39916800.0));
    uint64_t bits;
    double power;
    memcpy(&bits, &shifted, sizeof bits);
    bits = (bits + 1023) << 52;
    memcpy(&power, &bits, sizeof power);
    return (low + r4 * (middle + r4 * high)) * power;
}

ALWAYS_INLINE double squared(double value)
{
    return value * value;
}

#define TA_TEMPLATE "interpolate/loops.inc"
#include "base/each_cpu.h"

const ta_estimator_loops *ta_select_estimator_loops(void)
{
    return TA_SELECT_PATH(loops);
}

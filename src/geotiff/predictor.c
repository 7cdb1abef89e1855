#include "geotiff/predictor.h"

#include <stdint.h>
#include <string.h>

#define EACH_WIDTH(X) X(8) X(16) X(32) X(64)

typedef uint8_t lanes8 __attribute__((vector_size(16)));
typedef uint16_t lanes16 __attribute__((vector_size(16)));
typedef uint32_t lanes32 __attribute__((vector_size(16)));
typedef uint64_t lanes64 __attribute__((vector_size(16)));

/* The sixteen bytes that `index(i, n)` picks from those of `a` and then `b`. */
#define INDICES(index, n)                                                                                   \
    index(0, n), index(1, n), index(2, n), index(3, n), index(4, n), index(5, n), index(6, n), index(7, n), \
        index(8, n), index(9, n), index(10, n), index(11, n), index(12, n), index(13, n), index(14, n),     \
        index(15, n)
#ifdef __clang__
#define SHUFFLE(a, b, index, n) __builtin_shufflevector((lanes8)(a), (lanes8)(b), INDICES(index, n))
#else
#define SHUFFLE(a, b, index, n) __builtin_shuffle((lanes8)(a), (lanes8)(b), (lanes8){INDICES(index, n)})
#endif
#define SHIFTED_UP(i, bytes) (16 + (i) - (bytes))
#define LAST_LANE(i, bytes) (16 - (bytes) + (i) % (bytes))

/* The float predictor stores a row as planes of bytes, the most significant first. */
#define BYTE_OF_PLANE(plane, size) (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? (plane) : (size)-1 - (plane))

#define TA_TEMPLATE "geotiff/predictor_kernels.h"
#include "base/each_cpu.h"

const ta_predictors *ta_select_predictors(void)
{
    return TA_SELECT_PATH(predictors);
}

/* No compiler vectorises these loops, so each path supplies the steps that sieve.inc takes for one vector. */
#include "algebra/sieve.h"

#include <string.h>

#include <tilealg/formula.h>

static inline const void *nodata_of_size(size_t size)
{
    static const int32_t int_nodata = TA_NODATA_INT;
    static const double double_nodata = TA_NODATA;
    return size == sizeof int_nodata ? (const void *)&int_nodata : &double_nodata;
}

/* The baseline's vector is one cell. */

static inline size_t vector_bytes_baseline(size_t size)
{
    return size;
}

static inline unsigned valid_baseline(const void *cells, size_t size)
{
    return size == sizeof(int32_t) ? *(const int32_t *)cells != TA_NODATA_INT
                                   : !isnan(*(const double *)cells);
}

static inline size_t kept_bytes_baseline(unsigned bits, size_t size)
{
    return bits * size;
}

static inline void pack_vector_baseline(void *to, const void *from, unsigned bits, size_t size)
{
    (void)bits;
    memmove(to, from, size);
}

static inline void spread_vector_baseline(void *to, const void *from, unsigned bits, size_t size)
{
    const void *const choices[] = {nodata_of_size(size), from}; /* a branch would be mispredicted */
    memmove(to, choices[bits], size);
}

#define TARGET
#define PATH(name) name##_baseline
#include "algebra/sieve.inc"

#ifdef __x86_64__
#include <immintrin.h>

/* An AVX2 vector is eight words with a bit each, so a double has two bits. AVX-512 uses these steps too. */

/* An order has a byte for each word: the word that it is taken from, or -1 for NoData. */
#define IS_KEPT(bits, word) ((bits) >> (word)&1)
#define KEPT_BEFORE(bits, word) __builtin_popcount((bits) & ((1U << (word)) - 1))
#define PACK(bits, word) ((uint64_t)IS_KEPT(bits, word) * (word) << 8 * KEPT_BEFORE(bits, word))
#define SPREAD(bits, word) ((uint64_t)(IS_KEPT(bits, word) ? KEPT_BEFORE(bits, word) : 0xff) << 8 * (word))
#define ORDER(X, bits) \
    (X(bits, 0) | X(bits, 1) | X(bits, 2) | X(bits, 3) | X(bits, 4) | X(bits, 5) | X(bits, 6) | X(bits, 7))
#define ORDERS_4(X, n) ORDER(X, n), ORDER(X, (n) + 1), ORDER(X, (n) + 2), ORDER(X, (n) + 3)
#define ORDERS_16(X, n) ORDERS_4(X, n), ORDERS_4(X, (n) + 4), ORDERS_4(X, (n) + 8), ORDERS_4(X, (n) + 12)
#define ORDERS_64(X, n) \
    ORDERS_16(X, n), ORDERS_16(X, (n) + 16), ORDERS_16(X, (n) + 32), ORDERS_16(X, (n) + 48)
#define ORDERS(X) ORDERS_64(X, 0), ORDERS_64(X, 64), ORDERS_64(X, 128), ORDERS_64(X, 192)
static const uint64_t pack_orders[] = {ORDERS(PACK)}, spread_orders[] = {ORDERS(SPREAD)};

static inline size_t vector_bytes_avx2(size_t size)
{
    (void)size;
    return sizeof(__m256);
}

TA_PP_AVX2 static inline unsigned valid_avx2(const void *cells, size_t size)
{
    if (size == sizeof(int32_t))
        return (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(
            _mm256_cmpgt_epi32(_mm256_loadu_si256(cells), _mm256_set1_epi32(TA_NODATA_INT))));
    const __m256d vector = _mm256_loadu_pd(cells);
    return (unsigned)_mm256_movemask_ps(_mm256_castpd_ps(_mm256_cmp_pd(vector, vector, _CMP_ORD_Q)));
}

TA_PP_AVX2 static inline size_t kept_bytes_avx2(unsigned bits, size_t size)
{
    (void)size;
    return (size_t)__builtin_popcount(bits) * sizeof(int32_t);
}

TA_PP_AVX2 static inline __m256i load_order(const uint64_t *order)
{
    return _mm256_cvtepi8_epi32(_mm_loadl_epi64((const void *)order));
}

TA_PP_AVX2 static inline void pack_vector_avx2(void *to, const void *from, unsigned bits, size_t size)
{
    (void)size;
    _mm256_storeu_ps(to, _mm256_permutevar8x32_ps(_mm256_loadu_ps(from), load_order(&pack_orders[bits])));
}

TA_PP_AVX2 static inline void spread_vector_avx2(void *to, const void *from, unsigned bits, size_t size)
{
    const __m256 nodata = size == sizeof(int32_t) ? _mm256_castsi256_ps(_mm256_set1_epi32(TA_NODATA_INT))
                                                  : _mm256_castpd_ps(_mm256_set1_pd(TA_NODATA));
    const __m256i order = load_order(&spread_orders[bits]);
    const __m256 spread = _mm256_permutevar8x32_ps(_mm256_loadu_ps(from), order);
    _mm256_storeu_ps(to, _mm256_blendv_ps(spread, nodata, _mm256_castsi256_ps(order)));
}

#define TARGET TA_PP_AVX2
#define PATH(name) name##_avx2
#include "algebra/sieve.inc"
#endif

const ta_sieve_loops *ta_select_sieve_loops(bool int_view)
{
#ifdef __x86_64__
    if (ta_cpu_path() != TA_CPU_BASELINE)
        return &loops_avx2[int_view];
#endif
    return &loops_baseline[int_view];
}

/* The yardstick: it reads and writes the bytes that NDVI does, with the least arithmetic and no NoData. */
#include "methods.h"

#ifdef __x86_64__
__attribute__((target_clones("avx512f", "avx2", "default")))
#endif
static void
add(const uint16_t *restrict a, const uint16_t *restrict b, float *restrict sums, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sums[i] = (float)(a[i] + b[i]);
}

ta_status only_add(const workload *work, ta_error *err)
{
    add(work->red, work->nir, work->results, (size_t)work->cols * work->rows);
    return TA_OK;
}

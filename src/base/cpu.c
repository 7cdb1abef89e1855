#include <stdlib.h>
#include <strings.h>

#include <tilealg/status.h>

static ta_cpu best_path(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq"))
        return TA_CPU_AVX512;
    if (__builtin_cpu_supports("avx2"))
        return TA_CPU_AVX2;
#endif
    return TA_CPU_BASELINE;
}

/* Asked once for each tile, so there is no need to keep the answer in a global. */
ta_cpu ta_cpu_path(void)
{
    const ta_cpu best = best_path();
    const char *forced = getenv("TILEALG_CPU");
    for (ta_cpu path = TA_CPU_BASELINE; forced && path < best; path++)
        if (strcasecmp(forced, ta_cpu_name(path)) == 0)
            return path;
    return best;
}

const char *ta_cpu_name(ta_cpu cpu)
{
    return cpu == TA_CPU_AVX512 ? "avx512" : cpu == TA_CPU_AVX2 ? "avx2" : "baseline";
}

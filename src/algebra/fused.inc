/* Mending the NoData that a fused loop took for data; compiled for each CPU path. */

/* FLAG is as wide as CELL, so that the usual run, with no NoData, is checked in the most lanes. */
#define IS_NODATA(CELL) \
    ((((const CELL *)cells)[i] == (CELL)marker) | (((const CELL *)cells)[i] != ((const CELL *)cells)[i]))
#define DEFINE_NODATA_LOOPS(id, name, CELL, FLAG)                                                     \
    TA_TARGET static bool TA_PATH(has_nodata_##name)(const void *cells, double marker, size_t length) \
    {                                                                                                 \
        FLAG any = 0;                                                                                 \
        TA_UNROLL                                                                                     \
        for (size_t i = 0; i < length; i++)                                                           \
            any |= (FLAG)-IS_NODATA(CELL);                                                            \
        return any;                                                                                   \
    }                                                                                                 \
    TA_TARGET static void TA_PATH(flag_##name)(const void *cells, double marker, size_t length,       \
                                               int32_t *restrict flags)                               \
    {                                                                                                 \
        for (size_t i = 0; i < length; i++)                                                           \
            flags[i] |= IS_NODATA(CELL);                                                              \
    }
#define EACH_FUSED_STORAGE(X)             \
    X(TA_UINT8, uint8, uint8_t, uint8_t)  \
    X(TA_INT16, int16, int16_t, uint16_t) \
    X(TA_UINT16, uint16, uint16_t, uint16_t) X(TA_FLOAT32, float32, float, uint32_t)
EACH_FUSED_STORAGE(DEFINE_NODATA_LOOPS)

/* x - x is +0, with no bit set, exactly where x is finite. */
TA_TARGET static bool TA_PATH(has_non_finite)(const float *results, size_t length)
{
    uint32_t any = 0;
    TA_UNROLL
    for (size_t i = 0; i < length; i++) {
        uint32_t bits;
        memcpy(&bits, &(float){results[i] - results[i]}, sizeof bits);
        any |= bits;
    }
    return any;
}

TA_TARGET static bool TA_PATH(mend)(const int32_t *restrict flags, size_t length, float *restrict results,
                                    ta_counts *counts)
{
    int32_t flagged = 0, nodata = 0, infinite = 0;
    for (size_t i = 0; i < length; i++) {
        const int32_t is_nodata = flags[i] | (results[i] != results[i]);
        results[i] = is_nodata ? NAN : results[i];
        flagged += flags[i];
        nodata += is_nodata;
        infinite |= fabsf(results[i]) == INFINITY;
    }
    if (infinite)
        return false;
    counts->valid += length - (size_t)nodata;
    counts->nodata += (uint64_t)nodata;
    counts->undefined += (uint64_t)(nodata - flagged);
    return true;
}

#define HAS_NODATA_ENTRY(id, name, CELL, FLAG) [id] = TA_PATH(has_nodata_##name),
#define FLAG_ENTRY(id, name, CELL, FLAG) [id] = TA_PATH(flag_##name),
static const mend_loops TA_PATH(loops) = {TA_PATH(has_non_finite),
                                          {EACH_FUSED_STORAGE(HAS_NODATA_ENTRY)},
                                          {EACH_FUSED_STORAGE(FLAG_ENTRY)},
                                          TA_PATH(mend)};

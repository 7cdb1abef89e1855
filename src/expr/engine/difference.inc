/* The normalised difference of unscaled integers, with its NoData and counts; compiled for each CPU path. */

/* By its bits: a compiler would put the division under a condition, and then not vectorise it. */
TA_TARGET static inline float TA_PATH(or_nan)(float value, int32_t mask)
{
    const float nan = NAN;
    int32_t bits, nan_bits;
    memcpy(&bits, &value, sizeof bits);
    memcpy(&nan_bits, &nan, sizeof nan_bits);
    bits = (bits & ~mask) | (nan_bits & mask);
    memcpy(&value, &bits, sizeof value);
    return value;
}

/*
 * Sums of 16-bit integers are exact in a float, and a quotient rounded twice is as one rounded once. The
 * usual loop only looks for NoData, in lanes as narrow as the cells, and leaves such a span to the careful
 * one.
 */
#define DEFINE_DIFFERENCE(name, CELL)                                                                        \
    TA_TARGET static bool TA_PATH(usual_##name)(const void *first, const void *second, const float *markers, \
                                                int length, float *restrict results)                         \
    {                                                                                                        \
        const CELL *a = first, *b = second;                                                                  \
        const CELL a_has_marker = (CELL)(-!isnan(markers[0])), b_has_marker = (CELL)(-!isnan(markers[1]));   \
        const CELL a_marker = (CELL)(a_has_marker ? markers[0] : 0),                                         \
                   b_marker = (CELL)(b_has_marker ? markers[1] : 0);                                         \
        CELL a_missing = 0, b_missing = 0, may_be_undefined = 0;                                             \
        for (int i = 0; i < length; i++) {                                                                   \
            results[i] = (float)(a[i] - b[i]) / (float)(a[i] + b[i]);                                        \
            a_missing |= (CELL)(-(a[i] == a_marker));                                                        \
            b_missing |= (CELL)(-(b[i] == b_marker));                                                        \
            may_be_undefined |= (CELL)(-((CELL)(a[i] + b[i]) == 0));                                         \
        }                                                                                                    \
        return !((a_missing & a_has_marker) | (b_missing & b_has_marker) | may_be_undefined);                \
    }                                                                                                        \
    TA_TARGET static bool TA_PATH(careful_##name)(const void *first, const void *second,                     \
                                                  const float *markers, int length, float *restrict results, \
                                                  ta_counts *counts)                                         \
    {                                                                                                        \
        const float a_marker = markers[0], b_marker = markers[1];                                            \
        int32_t missing = 0, nodata = 0;                                                                     \
        for (int i = 0; i < length; i++) {                                                                   \
            const float a = ((const CELL *)first)[i], b = ((const CELL *)second)[i], sum = a + b;            \
            const int32_t is_missing = -(a == a_marker) | -(b == b_marker);                                  \
            const int32_t is_nodata = is_missing | -(sum == 0);                                              \
            results[i] = TA_PATH(or_nan)((a - b) / sum, is_nodata);                                          \
            missing -= is_missing;                                                                           \
            nodata -= is_nodata;                                                                             \
        }                                                                                                    \
        counts->valid += (uint64_t)(length - nodata);                                                        \
        counts->nodata += (uint64_t)nodata;                                                                  \
        counts->undefined += (uint64_t)(nodata - missing);                                                   \
        return nodata == 0;                                                                                  \
    }
DEFINE_DIFFERENCE(uint8, uint8_t)
DEFINE_DIFFERENCE(int16, int16_t)
DEFINE_DIFFERENCE(uint16, uint16_t)

static const difference_loops TA_PATH(loops)[TA_STORAGE_END] = {
    [TA_UINT8] = {TA_PATH(usual_uint8), TA_PATH(careful_uint8)},
    [TA_INT16] = {TA_PATH(usual_int16), TA_PATH(careful_int16)},
    [TA_UINT16] = {TA_PATH(usual_uint16), TA_PATH(careful_uint16)}};

#include "algebra/bins.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

static inline uint64_t bits_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* It rises with the value, and is the same for both zeros. */
static inline uint64_t key_of(double value)
{
    const uint64_t sign = UINT64_C(1) << 63, bits = bits_of(value);
    return bits & sign ? -bits : bits | sign;
}

/* Sizes from 2^-32 to 2^32 have bins of their own. */
static inline size_t bin_by_size(double value)
{
    enum { HALF = TA_BIN_COUNT / 2, SHIFT = 52 - 9 };
    const int64_t above = (int64_t)(bits_of(fabs(value)) >> SHIFT) - (int64_t)(bits_of(0x1p-32) >> SHIFT);
    const size_t size = (size_t)TA_MIN_OF(TA_MAX_OF(above, 0), HALF - 1);
    return value < 0 ? HALF - 1 - size : HALF + size;
}

static inline size_t bin_of(ta_binning how, double value)
{
    if (how.kind == TA_BINS_BY_SIZE)
        return bin_by_size(value);
    if (how.kind == TA_BINS_BY_WIDTH) {
        const double place = (value - how.range.min) / (how.range.max - how.range.min) * TA_BIN_COUNT;
        return (size_t)TA_MIN_OF((int)place, TA_BIN_COUNT - 1);
    }
    const uint64_t first = key_of(how.range.min), span = (key_of(how.range.max) - first) >> TA_BIN_BITS;
    return (size_t)((key_of(value) - first) >> (span ? 64 - __builtin_clzll(span) : 0));
}

static inline void merge(ta_bin *bin, ta_bin more)
{
    if (bin->count == 0)
        bin->min = bin->max = more.min;
    bin->count += more.count;
    bin->min = TA_MIN_OF(bin->min, more.min);
    bin->max = TA_MAX_OF(bin->max, more.max);
}

void ta_bins_add(ta_bin *restrict bins, ta_binning how, const double *restrict values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if ((values[i] >= how.range.min) & (values[i] <= how.range.max))
            merge(&bins[bin_of(how, values[i])], (ta_bin){1, values[i], values[i]});
}

void ta_bins_merge(ta_bin *bins, ta_binning how, ta_bin more)
{
    if (more.min >= how.range.min && more.min <= how.range.max)
        merge(&bins[bin_of(how, more.min)], more);
}

size_t ta_bins_compact(ta_bin *bins)
{
    size_t count = 0;
    for (size_t i = 0; i < TA_BIN_COUNT; i++)
        if (bins[i].count)
            bins[count++] = bins[i];
    return count;
}

/* From 0 to 1, so that no sum overflows. */
static double middle_of(const ta_bin *bin, ta_range all)
{
    return ((bin->min - all.min) / (all.max - all.min) + (bin->max - all.min) / (all.max - all.min)) / 2;
}

double ta_otsu_threshold(const ta_bin *bins, size_t count)
{
    const ta_range all = {bins->min, bins[count - 1].max};
    double cells = 0, sum = 0;
    for (const ta_bin *bin = bins; bin < bins + count; bin++) {
        cells += (double)bin->count;
        sum += (double)bin->count * middle_of(bin, all);
    }
    double cells_below = 0, sum_below = 0, best = -1, threshold = all.min;
    for (const ta_bin *bin = bins; bin < bins + count - 1; bin++) {
        cells_below += (double)bin->count;
        sum_below += (double)bin->count * middle_of(bin, all);
        const double gap = (sum - sum_below) / (cells - cells_below) - sum_below / cells_below,
                     between = cells_below * (cells - cells_below) * gap * gap;
        threshold = between > best ? bin->max : threshold;
        best = TA_MAX_OF(between, best);
    }
    return threshold;
}

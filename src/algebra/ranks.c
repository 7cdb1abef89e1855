#include "algebra/ranks.h"

#include <string.h>

#include "algebra/stack.h"

/* Bits that sort as the value does. Negating keeps the low bits of a short number zero. */
static uint64_t key_of(double value)
{
    const uint64_t sign = (uint64_t)1 << 63;
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits & sign ? -bits : bits | sign;
}

static void sort_by_insertion(ta_ranked *items, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        const ta_ranked item = items[i];
        size_t at = i;
        for (; at > 0 && items[at - 1].value > item.value; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

/* A radix sort from the highest bits that differ, so that the parts soon fit the cache. */
void ta_sort_ranked(ta_ranked *items, ta_ranked *spare, size_t count)
{
    enum { FEW = 32, BITS = 8 };
    if (count <= FEW) {
        sort_by_insertion(items, count);
        return;
    }
    uint64_t least = UINT64_MAX, greatest = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t key = key_of(items[i].value);
        least = key < least ? key : least;
        greatest = key > greatest ? key : greatest;
    }
    if (least == greatest)
        return;
    const int width = 64 - __builtin_clzll(greatest - least), shift = width > BITS ? width - BITS : 0;
    size_t next[(1 << BITS) + 1] = {0};
    for (size_t i = 0; i < count; i++)
        next[((key_of(items[i].value) - least) >> shift) + 1]++;
    for (int digit = 0; digit < 1 << BITS; digit++)
        next[digit + 1] += next[digit];
    for (size_t i = 0; i < count; i++)
        spare[next[(key_of(items[i].value) - least) >> shift]++] = items[i];
    memcpy(items, spare, count * sizeof *items);
    for (size_t digit = 0, start = 0; start < count; start = next[digit++])
        if (next[digit] - start > 1)
            ta_sort_ranked(items + start, spare, next[digit] - start);
}

size_t ta_compact_ranked(ta_ranked *items, ta_ranked *spare, size_t count)
{
    ta_sort_ranked(items, spare, count);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (kept > 0 && items[kept - 1].value == items[i].value)
            items[kept - 1].number += items[i].number;
        else
            items[kept++] = items[i];
    return kept;
}

double ta_quantile_of_ranked(const ta_ranked *items, uint64_t total, double fraction)
{
    if (total == 0)
        return NAN;
    const double position = fraction * (double)(total - 1), weight = position - floor(position);
    uint64_t rank = (uint64_t)position;
    for (; rank >= items->number; items++)
        rank -= items->number;
    return ta_between_ranks(items->value, items[weight > 0 && rank + 1 == items->number].value, weight);
}

size_t ta_compact_weighted(ta_ranked *items, ta_ranked *spare, size_t count)
{
    ta_sort_ranked(items, spare, count);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (kept > 0 && items[kept - 1].value == items[i].value)
            items[kept - 1].weight += items[i].weight;
        else
            items[kept++] = items[i];
    return kept;
}

/* The mean over a stretch of the sorted weights that is as long as a typical one. */
double ta_quantile_of_weighted(const ta_ranked *items, size_t count, double weight, double squared_weight,
                               double fraction)
{
    if (count == 0 || fraction == 0 || fraction == 1)
        return count ? items[fraction == 0 ? 0 : count - 1].value : NAN;
    const double length = squared_weight / weight;
    const ta_ranked *last = items + count - 1;
    double before = fraction * (weight - length);
    for (; items < last && before >= items->weight; items++)
        before -= items->weight;
    double mean = items->value;
    for (double taken = items->weight - before; items < last && taken < length;) {
        const double more = fmin((++items)->weight, length - taken);
        taken += more;
        mean = ta_between_ranks(mean, items->value, more / taken);
    }
    return mean;
}

double ta_mode_of_ranked(const ta_ranked *items, size_t count, bool is_weighted)
{
    /* Weights that differ only by rounding are a tie. */
    const double margin = 1 + 1e-9;
    size_t best = 0;
    for (size_t i = 1; i < count; i++)
        if (is_weighted ? items[i].weight > items[best].weight * margin
                        : items[i].number > items[best].number)
            best = i;
    return count ? items[best].value : NAN;
}

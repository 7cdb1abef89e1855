/*
 * The loops of focal_fold.c; compiled for each CPU path.
 *
 *   IN_PLACE_LOOP   goes before a loop whose results may be one of its operands
 */

#define MERGE_FUNCTION(name)                                                                            \
    TA_TARGET static void TA_PATH(name)(const folder *f, double *out, const double *a, const double *b, \
                                        double weight __attribute__((unused)), size_t length)

MERGE_FUNCTION(merge_sums)
{
    for (size_t start = 0; start < f->channels * f->gap; start += f->gap) {
        IN_PLACE_LOOP
        for (size_t i = start; i < start + length; i++)
            out[i] = a[i] + b[i] * weight;
        /* Unless it divides, the second channel only says whether there is data, and so must not cancel. */
        weight = f->patch->near->normalize ? weight : fabs(weight);
    }
}

#define DEFINE_MERGE_EXTREMES(name, beats)                           \
    MERGE_FUNCTION(name)                                             \
    {                                                                \
        (void)f;                                                     \
        IN_PLACE_LOOP                                                \
        for (size_t i = 0; i < length; i++) {                        \
            const double first = a[i], second = b[i];                \
            const double best = first beats second ? first : second; \
            out[i] = second != second ? first : best;                \
        }                                                            \
    }
DEFINE_MERGE_EXTREMES(merge_least, <)
DEFINE_MERGE_EXTREMES(merge_greatest, >)

/* Chan's update, which keeps a small spread round a large mean, and gives equal values none at all. */
MERGE_FUNCTION(merge_spreads)
{
    const size_t count = f->gap, squares = 2 * f->gap;
    IN_PLACE_LOOP
    for (size_t i = 0; i < length; i++) {
        const double in_a = a[count + i], both = in_a + b[count + i];
        const double step = b[i] - a[i], shift = step * (b[count + i] / (both + (both == 0)));
        out[squares + i] = a[squares + i] + b[squares + i] + shift * in_a * step;
        out[i] = a[i] + shift;
        out[count + i] = both;
    }
}

TA_TARGET static void TA_PATH(split)(const double *restrict cells, double *restrict values,
                                     double *restrict counts, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        values[i] = cells[i] == cells[i] ? cells[i] : 0;
        counts[i] = cells[i] == cells[i] ? 1 : 0;
    }
}

TA_TARGET static size_t TA_PATH(finish)(const double *restrict totals, const double *restrict counts,
                                        const ta_neighbourhood *near, double *restrict results, size_t length)
{
    int64_t undefined = 0;
    if (near->op == TA_FOCAL_STDDEV)
        for (size_t i = 0; i < length; i++)
            results[i] = sqrt(totals[i] / counts[i]);
    else if (near->op == TA_FOCAL_MEAN || near->normalize)
        for (size_t i = 0; i < length; i++)
            results[i] = totals[i] / counts[i];
    else
        memcpy(results, totals, length * sizeof *results);
    for (size_t i = 0; i < length; i++) {
        const double result = results[i];
        undefined += (result != result) & (counts[i] != 0);
        results[i] = counts[i] != 0 ? result : TA_NODATA;
    }
    return (size_t)undefined;
}

static const fold_loops TA_PATH(loops) = {TA_PATH(merge_sums),     TA_PATH(merge_least),
                                          TA_PATH(merge_greatest), TA_PATH(merge_spreads),
                                          TA_PATH(split),          TA_PATH(finish)};

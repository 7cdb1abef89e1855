/* The medoid and the geometric median. Part of history.inc. */

KERNEL VECTOR TA_PATH(squared_distance)(const VECTOR *a, const VECTOR *b, int bands)
{
    VECTOR sum = (a[0] - b[0]) * (a[0] - b[0]);
    for (int band = 1; band < bands; band++)
        sum += (a[band] - b[band]) * (a[band] - b[band]);
    return sum;
}

TA_TARGET static void TA_PATH(medoid)(const ta_history *history, ta_run_values *results)
{
    const int bands = history->bands;
    for (size_t first = 0; first < history->length; first += CELLS) {
        BLOCK b;
        TA_PATH(gather)(history, first, bands, 1, &b);
        VECTOR *sums = b.notes, *best = b.spare, least = ALL(NAN);
        memset(sums, 0, (size_t)b.depth * sizeof *sums);
        for (int i = 0; i < b.depth; i++) {
            const VECTOR *point = b.values + (ptrdiff_t)i * bands;
            VECTOR sum = sums[i];
            for (int j = i + 1; j < b.depth; j++) {
                const VECTOR squared =
                                 TA_PATH(squared_distance)(point, b.values + (ptrdiff_t)j * bands, bands),
                             distance = TA_PATH(root)(WHERE(squared > 0, squared));
                sum += distance;
                sums[j] += distance;
            }
            /* Sums that differ only by rounding are a tie, which the earliest wins. */
            const BITS wins = (BITS)(*point < INFINITY) & ~(BITS)(sum >= least * (1 - 1e-13));
            least = CHOOSE(wins, sum, least);
            for (int band = 0; band < bands; band++)
                best[band] = CHOOSE(wins, point[band], best[band]);
        }
        for (int band = 0; band < bands; band++)
            TA_PATH(put)(&b, best[band], results[band] + first);
    }
}

/*
 * Weiszfeld's step from `at` to `to`, and the sum of the distances from `at`. His step stalls beside an
 * observation, so the nearest is left out of the weighted mean, and then pulls that towards itself as its
 * true distance would. That lands on it where it is the median.
 */
KERNEL VECTOR TA_PATH(step)(const BLOCK *b, int bands, const VECTOR *restrict at, VECTOR *restrict nearest,
                            VECTOR *restrict to)
{
    VECTOR least = ALL(INFINITY), total = {0}, weights = {0}, copies = {0};
    for (int band = 0; band < bands; band++)
        nearest[band] = to[band] = ALL(0);
    const VECTOR *point = b->values;
    for (int i = 0; i < b->depth; i++, point += bands) {
        const VECTOR squared = TA_PATH(squared_distance)(point, at, bands);
        const BITS is_nearer = (BITS)(squared < least);
        least = CHOOSE(is_nearer, squared, least);
        for (int band = 0; band < bands; band++)
            nearest[band] = CHOOSE(is_nearer, point[band], nearest[band]);
        b->notes[i] = TA_PATH(root)(squared);
    }
    point = b->values;
    for (int i = 0; i < b->depth; i++, point += bands) {
        const VECTOR distance = b->notes[i];
        BITS differences = {0};
        for (int band = 0; band < bands; band++)
            differences |= (BITS)(point[band] - nearest[band]);
        const BITS is_copy = (BITS)((VECTOR)differences == 0), counts = (BITS)(distance > 0) & ~is_copy;
        const VECTOR weight = WHERE(counts, 1 / distance);
        total += WHERE(distance > 0, distance);
        copies += WHERE(is_copy, ALL(1));
        weights += weight;
        for (int band = 0; band < bands; band++)
            to[band] += WHERE(counts, weight * (point[band] - nearest[band]));
    }
    VECTOR pull = {0};
    for (int band = 0; band < bands; band++)
        pull += to[band] * to[band];
    pull = TA_PATH(root)(pull);
    const VECTOR share = WHERE(pull > copies, (pull - copies) / (pull * weights));
    for (int band = 0; band < bands; band++)
        to[band] = nearest[band] + share * to[band];
    return total;
}

/*
 * Steps from the mean until they are a tiny part of the mean distance. Each pair of steps is extrapolated, by
 * Anderson's method, no farther than has gone well, and taken back if the distances then grow. `points` has
 * room for POINTS_HELD.
 */
KERNEL void TA_PATH(find_centre)(const BLOCK *b, int bands, VECTOR *points, ta_run_values *results,
                                 size_t first)
{
    enum { MOST_STEPS = 1000 };
    const double tolerance = 1e-9;
    VECTOR *at = points, *to = at + bands, *nearest = to + bands, *last_to = nearest + bands,
           *last_step = last_to + bands, last_total = ALL(INFINITY), farthest = ALL(16);
    for (int band = 0; band < bands; band++) {
        VECTOR sum = {0};
        for (const VECTOR *value = b->values + band; value < b->values + (ptrdiff_t)b->depth * bands;
             value += bands)
            sum += WHERE(*value == *value, *value);
        at[band] = last_to[band] = sum / b->count;
        last_step[band] = ALL(0);
    }
    BITS moving = (BITS)(b->count > 0), has_last = {0};
    for (int step = 0; step < MOST_STEPS && TA_PATH(any)((TRUTHS)moving); step++) {
        const VECTOR total = TA_PATH(step)(b, bands, at, nearest, to);
        const BITS goes_back = has_last & (BITS)(total > last_total * (1 + 1e-14)),
                   keeps = moving & ~goes_back;
        VECTOR length = {0}, along = {0}, change = {0};
        for (int band = 0; band < bands; band++) {
            const VECTOR own = to[band] - at[band], difference = own - last_step[band];
            length += own * own;
            along += own * difference;
            change += difference * difference;
            last_step[band] = own;
        }
        VECTOR reach = WHERE(has_last & (BITS)(change > 0), along / change);
        const BITS is_held = (BITS)(reach * reach > farthest * farthest);
        reach = CHOOSE(is_held, -farthest, reach);
        farthest = CHOOSE(goes_back, farthest / 8 + 1, CHOOSE(is_held, farthest * 2, farthest));
        const VECTOR small = tolerance * total / b->count;
        for (int band = 0; band < bands; band++) {
            at[band] = CHOOSE(keeps, to[band] - reach * (to[band] - last_to[band]), last_to[band]);
            last_to[band] = CHOOSE(keeps, to[band], last_to[band]);
        }
        last_total = total;
        has_last = keeps;
        moving &= goes_back | (BITS)(length > small * small);
    }
    for (int band = 0; band < bands; band++)
        TA_PATH(put)(b, last_to[band], results[band] + first);
}

KERNEL void TA_PATH(find_centres)(const ta_history *history, const int bands, VECTOR *points,
                                  ta_run_values *results)
{
    for (size_t first = 0; first < history->length; first += CELLS) {
        BLOCK b;
        TA_PATH(gather)(history, first, bands, 1, &b);
        TA_PATH(find_centre)(&b, bands, points ? points : b.spare, results, first);
    }
}

/* With a constant count of bands, the points stay in registers. */
TA_TARGET static void TA_PATH(geomedian)(const ta_history *history, ta_run_values *results)
{
#define BANDS(n)                                            \
    case n: {                                               \
        VECTOR points[POINTS_HELD * (n)];                   \
        TA_PATH(find_centres)(history, n, points, results); \
        break;                                              \
    }
    switch (history->bands) {
        BANDS(2)
        BANDS(3)
        BANDS(4)
        BANDS(5)
        BANDS(6)
    default:
        TA_PATH(find_centres)(history, history->bands, NULL, results);
    }
#undef BANDS
}

/* Least squares, Theil-Sen and Mann-Kendall. Part of history.inc. */

TA_TARGET static void TA_PATH(line)(const ta_history *history, ta_run_values *kept)
{
    const int depth = history->depth;
    for (size_t first = 0; first < history->length; first += CELLS) {
        VECTOR sums[TA_LINE_RUNS];
        for (int k = 0; k < TA_LINE_RUNS; k++) {
            sums[k] = *(VECTOR *)(kept[k] + first);
            /* What follows is wanted next, and is seldom in the cache. */
            __builtin_prefetch(
                (const double *)(kept + TA_LINE_RUNS) + first * TA_LINE_RUNS + (size_t)k * CELLS, 1);
        }
        for (int i = 0; i < depth; i++) {
            const VECTOR value = *(VECTOR *)(history->values[i] + first), day = ALL(history->days[i]);
            const TRUTHS valid = (TRUTHS)((VECTOR)((TRUTHS)value & INT64_MAX) < INFINITY),
                         is_first = (TRUTHS)(sums[TA_LINE_COUNT] == 0);
            sums[TA_LINE_T0] = CHOOSE(is_first, day, sums[TA_LINE_T0]);
            sums[TA_LINE_Y0] = CHOOSE(is_first, value, sums[TA_LINE_Y0]);
            const VECTOR t = WHERE(valid, day - sums[TA_LINE_T0]), y = WHERE(valid, value - sums[TA_LINE_Y0]);
            sums[TA_LINE_COUNT] += WHERE(valid, ALL(1));
            sums[TA_LINE_T] += t;
            sums[TA_LINE_Y] += y;
            sums[TA_LINE_TT] += t * t;
            sums[TA_LINE_TY] += t * y;
            sums[TA_LINE_YY] += y * y;
        }
        for (int k = 0; k < TA_LINE_RUNS; k++)
            *(VECTOR *)(kept[k] + first) = sums[k];
    }
}

/* One pair's slopes as floats fill half a vector. */
typedef float TA_PATH(half) __attribute__((vector_size(sizeof(VECTOR) / 2), may_alias));
typedef float TA_PATH(floats) __attribute__((vector_size(sizeof(VECTOR)), may_alias));
typedef int32_t TA_PATH(ints) __attribute__((vector_size(sizeof(VECTOR)), may_alias));

/* The factors from date `i` to each later one, in the block's notes. */
KERNEL const double *TA_PATH(factors_from)(const BLOCK *b, int i)
{
    double *restrict factors = (double *)b->notes;
    const double *days = b->days, day = days[i];
    for (int j = i + 1, depth = b->depth; j < depth; j++)
        factors[j] = per_year(days[j] - day);
    return factors;
}

/* How many slopes are not above `limit`, and the least of the others. No slope is within a limit of NaN. */
KERNEL TRUTHS TA_PATH(count_slopes)(const BLOCK *b, VECTOR limit, VECTOR *next)
{
    TRUTHS count = {0};
    VECTOR least = ALL(INFINITY);
    for (int i = 0; i < b->depth; i++) {
        const double *factors = TA_PATH(factors_from)(b, i);
        VECTOR least_in_row = ALL(INFINITY);
        for (int j = i + 1; j < b->depth; j++) {
            const VECTOR slope = (b->values[j] - b->values[i]) * factors[j];
            const TRUTHS within = (TRUTHS)(slope <= limit);
            const VECTOR above = (VECTOR)((TRUTHS)slope | within); /* all ones are a NaN */
            count -= within;
            for (int k = 0; k < CELLS; k++)
                least_in_row[k] = above[k] < least_in_row[k] ? above[k] : least_in_row[k];
        }
        least = CHOOSE(least_in_row < least, least_in_row, least);
    }
    *next = least;
    return count;
}

/* The pairs of valid values at different moments. */
KERNEL TRUTHS TA_PATH(count_pairs)(const BLOCK *b)
{
    TRUTHS pairs = {0}, earlier = {0}, so_far = {0};
    for (int i = 0; i < b->depth; i++) {
        const TRUTHS valid = (TRUTHS)(b->values[i] < INFINITY);
        if (i > 0 && b->days[i] > b->days[i - 1])
            earlier = so_far;
        pairs += earlier & valid;
        so_far -= valid;
    }
    return pairs;
}

/*
 * A limit a little under the slope of that rank. The slopes are kept as floats, and the one of that rank is
 * found bit by bit: it is the largest number with no more slopes below it than the rank.
 */
KERNEL VECTOR TA_PATH(bisect_kept)(const BLOCK *b, TRUTHS rank)
{
    typedef TA_PATH(floats) floats;
    typedef TA_PATH(ints) ints;
    TA_PATH(half) *halves = (void *)b->spare;
    size_t count = 0;
    for (int i = 0; i < b->depth; i++) {
        const double *factors = TA_PATH(factors_from)(b, i);
        for (int j = i + 1; j < b->depth; j++)
            halves[count++] =
                __builtin_convertvector((b->values[j] - b->values[i]) * factors[j], TA_PATH(half));
    }
    while (count % (2 * (size_t)GROUP) != 0)
        halves[count++] = (TA_PATH(half)){0} + NAN;
    ints found = (ints){0} + INT32_MIN, passed = {0}, ranks, other_half;
    for (int k = 0; k < 2 * CELLS; k++) {
        ranks[k] = (int32_t)rank[k % CELLS];
        other_half[k] = k ^ CELLS;
    }
    /* The last step or two are cheaper to climb. */
    for (int bit = 31; bit >= 0 && TA_PATH(any)((TRUTHS)(ints)(ranks - passed > 1)); bit--) {
        /* As integers in the order of their floats, whose negative bits run backwards. */
        const ints key = found ^ (int32_t)(UINT32_C(1) << bit);
        const floats trial = (floats)(key ^ ((key >> 31) & INT32_MAX));
        ints below = {0}, both;
        for (const floats *kept = (const void *)halves; kept < (const floats *)(halves + count);
             kept += GROUP)
            for (int k = 0; k < GROUP; k++)
                below -= (ints)(kept[k] < trial);
        for (int k = 0; k < 2 * CELLS; k++)
            both[k] = below[k] + below[other_half[k]];
        const ints takes = (ints)(both <= ranks) & (ints)(key <= 0x7f800000);
        found ^= (found ^ key) & takes;
        passed ^= (passed ^ both) & takes;
    }
    found -= (ints)(found > INT32_MIN) & 1;
    const floats under = (floats)(found ^ ((found >> 31) & INT32_MAX));
    VECTOR limit;
    for (int k = 0; k < CELLS; k++)
        limit[k] = under[k];
    return limit;
}

/* The largest limit with no more slopes within it than the rank. It keeps nothing, and takes far longer. */
TA_TARGET static void TA_PATH(bisect_afresh)(const BLOCK *b, const TRUTHS *rank, VECTOR *limit)
{
    TRUTHS found = (TRUTHS){0} + INT64_MIN;
    for (int bit = 63; bit >= 0; bit--) {
        const TRUTHS key = found ^ (int64_t)(UINT64_C(1) << bit);
        VECTOR unused;
        const TRUTHS within = TA_PATH(count_slopes)(b, (VECTOR)(key ^ ((key >> 63) & INT64_MAX)), &unused);
        found ^= (found ^ key) & (TRUTHS)(within <= *rank) & (TRUTHS)(key <= 0x7ff0000000000000);
    }
    *limit = (VECTOR)(found ^ ((found >> 63) & INT64_MAX));
}

/* Climbs from `limit` through the exact slopes to the middle. False if that takes too many steps. */
KERNEL bool TA_PATH(climb)(const BLOCK *b, TRUTHS pairs, VECTOR limit, VECTOR *median)
{
    enum { MOST_STEPS = 16 };
    TRUTHS climbing = (TRUTHS)(pairs > 0);
    *median = ALL(NAN);
    for (int step = 0; step < MOST_STEPS && TA_PATH(any)(climbing); step++) {
        VECTOR next;
        const TRUTHS within = TA_PATH(count_slopes)(b, limit, &next),
                     arrived = climbing & (TRUTHS)(within > (pairs - 1) >> 1);
        const VECTOR middle = CHOOSE(within > pairs >> 1, limit, limit * 0.5 + next * 0.5);
        *median = CHOOSE(arrived, middle + 0.0, *median);
        climbing &= ~arrived;
        limit = next;
    }
    return !TA_PATH(any)(climbing);
}

TA_TARGET static void TA_PATH(sen)(const ta_history *history, ta_run_values *results)
{
    for (size_t first = 0; first < history->length; first += CELLS) {
        BLOCK b;
        TA_PATH(gather)(history, first, 1, 2, &b);
        const TRUTHS pairs = TA_PATH(count_pairs)(&b), rank = (pairs - 1) >> 1;
        VECTOR median, limit;
        if (b.depth > MOST_KEPT_DATES ||
            !TA_PATH(climb)(&b, pairs, TA_PATH(bisect_kept)(&b, rank), &median)) {
            TA_PATH(bisect_afresh)(&b, &rank, &limit);
            TA_PATH(climb)(&b, pairs, limit, &median);
        }
        TA_PATH(put)(&b, median, *results + first);
    }
}

/* Adds to the sums of `ties` a value that makes its group one larger than `before`. */
KERNEL void TA_PATH(add_tie)(VECTOR before, VECTOR sums[3])
{
    sums[0] += 2 * before;
    sums[1] += 3 * before * (before - 1);
    sums[2] += 6 * before * (before + 2);
}

TA_TARGET static void TA_PATH(pvalue)(const ta_history *history, ta_run_values *results)
{
    for (size_t first = 0; first < history->length; first += CELLS) {
        BLOCK b;
        TA_PATH(gather)(history, first, 1, 3, &b);
        TRUTHS score = {0};
        VECTOR values[3] = {{0}}, moments[3] = {{0}}, at_moment = {0};
        for (int j = 0, earlier = 0; j < b.depth; j++) {
            const VECTOR value = b.values[j];
            if (b.days[j] > b.days[earlier]) {
                earlier = j;
                at_moment = ALL(0);
            }
            VECTOR equal = {0};
            for (int i = 0; i < earlier; i++)
                score += (TRUTHS)(value < b.values[i]) - (TRUTHS)(value > b.values[i]);
            for (int i = 0; i < j; i++)
                equal += WHERE(value == b.values[i], ALL(1));
            TA_PATH(add_tie)(equal, values);
            TA_PATH(add_tie)(WHERE(value == value, at_moment), moments);
            at_moment += WHERE(value == value, ALL(1));
        }
        for (int k = 0; k < CELLS; k++) {
            const double n = b.count[k];
            (*results)[first + (size_t)k] =
                moments[0][k] < n * (n - 1)
                    ? kendall_pvalue((double)score[k], n, (ties){values[0][k], values[1][k], values[2][k]},
                                     (ties){moments[0][k], moments[1][k], moments[2][k]})
                    : TA_NODATA;
        }
    }
}

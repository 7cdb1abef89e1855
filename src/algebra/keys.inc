/*
 * Finds ranks among integer keys. NoData has the largest key. Part of a template for each CPU path.
 *
 *   LANE                 a signed integer type, which also holds the depth
 *   LANE_MIN, LANE_MAX   its range
 *   LANES(name)          `name` for this type and CPU path
 */
#include "algebra/network.inc"

/* Makes the depth a multiple of GROUP. */
TA_TARGET static void LANES(pad_levels)(LANE (*levels)[TA_RUN], int depth, size_t length)
{
    for (int level = depth; level % GROUP != 0; level++)
        for (size_t i = 0; i < length; i++)
            levels[level][i] = LANE_MAX;
}

/* The key of a rank is the largest number with no more keys below it than the rank. */
TA_TARGET static void LANES(bisect)(LANE (*levels)[TA_RUN], int depth, size_t length, const int32_t *ranks,
                                    LANE *restrict found)
{
    LANE trial[TA_RUN], below[TA_RUN];
    for (size_t i = 0; i < length; i++)
        found[i] = LANE_MIN;
    for (int bit = 8 * (int)sizeof(LANE) - 1; bit >= 0; bit--) {
        for (size_t i = 0; i < length; i++) {
            trial[i] = (LANE)(found[i] + ((int64_t)1 << bit));
            below[i] = 0;
        }
        for (int level = 0; level < depth; level += GROUP)
            for (size_t i = 0; i < length; i++) {
                LANE count = below[i];
                for (int k = 0; k < GROUP; k++)
                    count = (LANE)(count + (levels[level + k][i] < trial[i]));
                below[i] = count;
            }
        for (size_t i = 0; i < length; i++)
            found[i] = (LANE)(below[i] <= ranks[i] ? trial[i] : found[i]);
    }
}

/* The keys at the high ranks, which are those at the low ones or the next larger. */
TA_TARGET static void LANES(step_up)(LANE (*levels)[TA_RUN], int depth, size_t length, const int32_t *ranks,
                                     const LANE *low, LANE *restrict high)
{
    LANE above[TA_RUN];
    for (size_t i = 0; i < length; i++) {
        above[i] = 0;
        high[i] = LANE_MAX;
    }
    for (int level = 0; level < depth; level++)
        for (size_t i = 0; i < length; i++) {
            const LANE key = levels[level][i], larger = (LANE)(key > low[i] ? key : LANE_MAX);
            above[i] = (LANE)(above[i] + (key > low[i]));
            high[i] = (LANE)(larger < high[i] ? larger : high[i]);
        }
    for (size_t i = 0; i < length; i++)
        high[i] = (LANE)(depth - above[i] > ranks[i] ? low[i] : high[i]);
}

TA_TARGET static void LANES(prepare)(const ta_selection *selection)
{
    if (selection->sorts)
        LANES(sort_levels)(selection->keys, selection->stack->depth, selection->stack->length);
    else
        LANES(pad_levels)(selection->keys, selection->stack->depth, selection->stack->length);
}

TA_TARGET static void LANES(find_keys)(const ta_selection *selection, int32_t (*ranks)[TA_RUN],
                                       int32_t (*restrict found)[TA_RUN])
{
    LANE(*levels)[TA_RUN] = selection->keys;
    const int depth = selection->stack->depth;
    const size_t length = selection->stack->length;
    if (selection->sorts) {
        for (size_t i = 0; i < length; i++) {
            found[LOW][i] = levels[ranks[LOW][i]][i];
            found[HIGH][i] = levels[ranks[HIGH][i]][i];
        }
        return;
    }
    LANE low[TA_RUN], high[TA_RUN];
    LANES(bisect)(levels, depth, length, ranks[LOW], low);
    LANES(step_up)(levels, depth, length, ranks[HIGH], low, high);
    for (size_t i = 0; i < length; i++) {
        found[LOW][i] = low[i];
        found[HIGH][i] = high[i];
    }
}

#undef LANE
#undef LANE_MIN
#undef LANE_MAX
#undef LANES

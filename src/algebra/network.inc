/*
 * Sorts each cell's values across the levels of a stack, by Batcher's merge exchange. A network has no
 * branches on the data, so it sorts a vector of cells at a time. Part of a template for each CPU path.
 *
 *   LANE          the type of a value, which is never NaN
 *   LANES(name)   `name` for this type and CPU path
 */

/* In one round, each level whose `bit` is as in `side` meets the level `distance` above it. */
#define ROUND_OF(top, bit, span) \
    const int side = (span) == 2 * (top) ? 0 : (bit), distance = side ? (span) - (bit) : (bit)

TA_TARGET static inline void LANES(exchange)(LANE *restrict low, LANE *restrict high, size_t length)
{
    TA_UNROLL
    for (size_t i = 0; i < length; i++) {
        const LANE a = low[i], b = high[i];
        low[i] = (LANE)(a < b ? a : b);
        high[i] = (LANE)(a > b ? a : b);
    }
}

TA_TARGET static void LANES(sort_in_memory)(LANE (*levels)[TA_RUN], int depth, size_t length)
{
    int top = 1;
    while (2 * top < depth)
        top *= 2;
    for (int bit = top; bit > 0; bit /= 2)
        for (int span = 2 * top; span > bit; span /= 2) {
            ROUND_OF(top, bit, span);
            for (int level = 0; level + distance < depth; level++)
                if ((level & bit) == side)
                    LANES(exchange)(levels[level], levels[level + distance], length);
        }
}

/* With a constant `depth` the inner loops unroll, and a value is loaded and stored only once. */
TA_TARGET static inline __attribute__((always_inline)) void
LANES(sort_in_registers)(LANE (*levels)[TA_RUN], const int depth, size_t length)
{
    enum { MOST = TA_MOST_IN_REGISTERS, BITS = 4, TOP = MOST / 2 };
    for (size_t i = 0; i < length; i++) {
        LANE held[MOST];
#pragma GCC unroll 16
        for (int level = 0; level < MOST; level++)
            held[level] = (LANE)(level < depth ? levels[level][i] : 0);
#pragma GCC unroll 16
        for (int round = 0; round < BITS * BITS; round++) {
            const int top = depth > 8 ? 8 : depth > 4 ? 4 : 2;
            const int bit = TOP >> round / BITS, span = MOST >> round % BITS;
            ROUND_OF(top, bit, span);
#pragma GCC unroll 16
            for (int level = 0; level < MOST; level++)
                if (span <= 2 * top && span > bit && level + distance < depth && (level & bit) == side) {
                    const LANE a = held[level], b = held[level + distance];
                    held[level] = (LANE)(a < b ? a : b);
                    held[level + distance] = (LANE)(a > b ? a : b);
                }
        }
#pragma GCC unroll 16
        for (int level = 0; level < MOST; level++)
            if (level < depth)
                levels[level][i] = held[level];
    }
}

TA_TARGET static void LANES(sort_levels)(LANE (*levels)[TA_RUN], int depth, size_t length)
{
#define DEPTH(n)                                     \
    case n:                                          \
        LANES(sort_in_registers)(levels, n, TA_RUN); \
        break
    /* Only whole runs, or each network would need more copies for the cells that fill no vector. */
    switch (length == TA_RUN ? depth : 0) {
        DEPTH(3);
        DEPTH(4);
        DEPTH(5);
        DEPTH(6);
        DEPTH(7);
        DEPTH(8);
        DEPTH(9);
        DEPTH(10);
        DEPTH(11);
        DEPTH(12);
        DEPTH(13);
        DEPTH(14);
        DEPTH(15);
        DEPTH(16);
    default:
        LANES(sort_in_memory)(levels, depth, length);
    }
#undef DEPTH
}

#undef ROUND_OF

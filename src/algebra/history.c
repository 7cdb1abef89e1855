#include "algebra/history.h"

#include <string.h>

#include "algebra/tally.h"

/* The cells in a vector of doubles. */
enum {
    WIDTH_baseline = 2,
    WIDTH_avx2 = 4,
    WIDTH_avx512 = 8,
    WIDEST = 8,
    VECTOR_BYTES = WIDEST * sizeof(double)
};
/* For logic on truths. SSE2 has no choice between 64-bit integers, and GCC 12 fails where it wants one. */
typedef int32_t bits_lane_baseline;
typedef int64_t bits_lane_avx2, bits_lane_avx512;
/* Up to this many dates, a vector of cells keeps the slopes of all its pairs, in a megabyte. */
enum { MOST_KEPT_DATES = 256 };
enum { GROUP = 8 };       /* vectors of kept slopes that are counted at a time */
enum { POINTS_HELD = 5 }; /* by the search for a geometric median */

static size_t kept_slope_vectors(int depth)
{
    const size_t dates = (size_t)TA_MIN_OF(depth, MOST_KEPT_DATES);
    return dates * dates / 4 + GROUP + 1;
}

/* A vector for each band of each date, and two more for the date; then one to align them. */
static size_t scratch_bytes(int depth, int bands)
{
    const size_t dates = ta_size_mul((size_t)depth, (size_t)bands + 2),
                 own = TA_MAX_OF(kept_slope_vectors(depth), (size_t)POINTS_HELD * (size_t)bands);
    return ta_size_mul(ta_size_add(dates, own + 1), VECTOR_BYTES);
}

size_t ta_history_bytes(int depth, int bands)
{
    return ta_size_add(ta_size_mul(ta_size_mul((size_t)depth, (size_t)bands), sizeof(ta_run_values)),
                       scratch_bytes(depth, bands));
}

ta_history ta_history_new(ta_arena *arena, int depth, int bands, ta_error *err)
{
    ta_history history = {ta_arena_alloc(arena, (size_t)depth * (size_t)bands, sizeof(ta_run_values), err),
                          .days = TA_ARENA_NEW(arena, double, depth, err)};
    char *scratch = ta_arena_alloc(arena, scratch_bytes(depth, bands), 1, err);
    history.scratch = scratch ? scratch + -(uintptr_t)scratch % VECTOR_BYTES : NULL;
    return history;
}

/* What turns a difference between two moments into a slope. NaN for one moment. */
static inline double per_year(double days)
{
    return days > 0 ? TA_YEAR_DAYS / days : NAN;
}

/* Kendall's sums over the groups of t values that tie: of t(t-1), t(t-1)(t-2) and t(t-1)(2t+5). */
typedef struct {
    double pairs, triples, spread;
} ties;

/* Two-sided, by the normal distribution with a correction for continuity. */
static double kendall_pvalue(double score, double n, ties values, ties moments)
{
    const double variance = (n * (n - 1) * (2 * n + 5) - values.spread - moments.spread) / 18 +
                            values.triples * moments.triples / (9 * n * (n - 1) * (n - 2)) +
                            values.pairs * moments.pairs / (2 * n * (n - 1));
    return fabs(score) > 1 ? erfc((fabs(score) - 1) / sqrt(2 * variance)) : 1;
}

#define TA_TEMPLATE "algebra/history.inc"
#include "base/each_cpu.h"

const ta_history_loops *ta_select_history_loops(void)
{
    return TA_SELECT_PATH(loops);
}

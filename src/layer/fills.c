#include "layer/fills.h"

#include <float.h>
#include <string.h>

#include "base/memory.h"
#include "tile/cells.h"

/* The last four stand for all values beyond HUGE_FILL: programs round the extremes of floats in many ways. */
static const double fills[] = {-999,       -9999,     -32767,   -32768,  -99999,    -999999,
                               -INT32_MAX, INT32_MIN, -FLT_MAX, FLT_MAX, -INFINITY, INFINITY};
#define HUGE_FILL 1e30
enum { FILL_COUNT = TA_COUNT_OF(fills), EXACT_COUNT = FILL_COUNT - 4, MOST_NAMED = 3 };

struct ta_fill_watch {
    ta_fill_watch *earlier;
    const char *origin;
    ta_storage storage;
    /* Of cells with each value, and of others near it: depths pass through -9999, and a fill stands alone. */
    uint64_t counts[2][FILL_COUNT];
    uint64_t largest[FILL_COUNT]; /* the bits of a huge one's size. A cluster's driver doesn't get these */
    bool expected[FILL_COUNT];
};

static const char list_key;

/* Its place among `fills`, or -1. */
static int kind_of(double value)
{
    if (fabs(value) >= HUGE_FILL)
        return EXACT_COUNT + 2 * (isinf(value) != 0) + (value > 0);
    for (int kind = 0; kind < EXACT_COUNT; kind++)
        if (value == fills[kind])
            return kind;
    return -1;
}

static void keep_largest(uint64_t *largest, double value)
{
    uint64_t bits, seen = __atomic_load_n(largest, __ATOMIC_RELAXED);
    memcpy(&bits, &(double){fabs(value)}, sizeof bits);
    while (bits > seen &&
           !__atomic_compare_exchange_n(largest, &seen, bits, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}

static void look_at_run(ta_fill_watch *watch, const double *values, size_t length,
                        uint64_t (*counts)[FILL_COUNT])
{
    const double nearness = 0.1, highest = fills[0] * (1 - nearness);
    /* Extremes in lanes, since the baseline CPU cannot count comparisons of doubles in vectors. */
    enum { LANES = 8 };
    double lows[LANES] = {0}, highs[LANES] = {0};
    size_t next = 0;
    for (; next + LANES <= length; next += LANES)
        for (size_t k = 0; k < LANES; k++) {
            lows[k] = lows[k] > values[next + k] ? values[next + k] : lows[k];
            highs[k] = highs[k] < values[next + k] ? values[next + k] : highs[k];
        }
    bool suspects = false;
    for (size_t k = 0; k < LANES; k++)
        suspects |= lows[k] <= highest || highs[k] >= HUGE_FILL;
    for (; next < length; next++)
        suspects |= values[next] <= highest || values[next] >= HUGE_FILL;
    for (size_t i = 0; suspects && i < length; i++) {
        const int kind = kind_of(values[i]);
        if (kind >= 0)
            counts[0][kind]++;
        if (kind >= EXACT_COUNT)
            keep_largest(&watch->largest[kind], values[i]);
        for (int other = 0; kind < 0 && other < EXACT_COUNT; other++)
            counts[1][other] += fabs(values[i] - fills[other]) < -fills[other] * nearness;
    }
}

void ta_look_for_fills(ta_fill_watch *watch, const ta_grid *grid, ta_window window, const ta_tile *tile)
{
    if (!watch)
        return;
    const int apart = ta_rows_between_looks(grid);
    uint64_t counts[2][FILL_COUNT] = {0};
    double values[TA_RUN];
    for (int band = 0; band < tile->band_count; band++) {
        const ta_loader loader = ta_loader_for(&tile->bands[band].memory, true);
        for (int row = (apart - window.row % apart) % apart; row < window.rows; row += apart)
            for (int col = 0; col < window.cols; col += TA_RUN) {
                ta_load(&loader, col, row, ta_run_length(col, window.cols), values);
                look_at_run(watch, values, ta_run_length(col, window.cols), counts);
            }
    }
    for (int near = 0; near < 2; near++)
        for (int kind = 0; kind < FILL_COUNT; kind++)
            if (counts[near][kind])
                __atomic_fetch_add(&watch->counts[near][kind], counts[near][kind], __ATOMIC_RELAXED);
}

/* The commonest fill value that was seen, or NaN. */
static double found_fill(const ta_fill_watch *watch)
{
    const uint64_t *cells = watch->counts[0], *near = watch->counts[1];
    int best = -1;
    for (int kind = 0; kind < FILL_COUNT; kind++)
        if (!watch->expected[kind] && cells[kind] > near[kind] && (best < 0 || cells[kind] > cells[best]))
            best = kind;
    if (best < 0 || !watch->largest[best])
        return best < 0 ? NAN : fills[best];
    double size;
    memcpy(&size, &watch->largest[best], sizeof size);
    return copysign(size, fills[best]);
}

static void judge(ta_flow *flow, void *list)
{
    int files = 0;
    for (ta_fill_watch *watch = *(void **)list; watch; watch = watch->earlier) {
        const double fill = found_fill(watch);
        const int digits = watch->storage == TA_FLOAT32 ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG;
        if (!isnan(fill) && files++ < MOST_NAMED)
            ta_flow_warn(
                flow,
                "%s has cells of %.*g, which count as values since no tag calls them NoData: if they "
                "are fill, add --input-nodata %.*g",
                watch->origin, digits, fill, digits, fill);
        memset(watch->counts, 0, sizeof watch->counts);
    }
    if (files > MOST_NAMED)
        ta_flow_warn(flow, "%d more of the inputs have such cells", files - MOST_NAMED);
}

ta_fill_watch *ta_watch_fills(ta_flow *flow, const char *origin, ta_storage storage)
{
    void **list =
        ta_is_float(storage) || ta_storage_holds(storage, fills[0]) ? ta_flow_slot(flow, &list_key) : NULL;
    if (!list || (!*list && !ta_flow_after_runs(flow, judge, list)))
        return NULL;
    ta_fill_watch *watch =
        ta_flow_copy(flow, &(ta_fill_watch){*list, origin, .storage = storage}, 1, sizeof *watch);
    if (!watch)
        return NULL;
    ta_flow_add_counters(flow, (uint64_t *)watch->counts, 2 * (size_t)FILL_COUNT);
    return *list = watch;
}

void ta_expect_fill(const ta_layer *layer, double value)
{
    const int kind = kind_of(value);
    ta_fill_watch *watch = kind < 0 ? NULL : (ta_fill_watch *)ta_flow_peek_slot(layer->flow, &list_key);
    for (; watch; watch = watch->earlier)
        watch->expected[kind] |= watch->origin == layer->origin;
}

void ta_expect_fills_under(const ta_layer *layer, double limit)
{
    for (int kind = 0; kind < FILL_COUNT; kind++)
        if (fills[kind] < fmin(limit, 0))
            ta_expect_fill(layer, fills[kind]);
}

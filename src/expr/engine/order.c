/* Quantiles and modes of several values, in steps. */
#include "expr/engine/value.h"

enum { MOST_IN_NETWORK = 32 };

typedef struct {
    int any_nodata, any_undefined, all_missing;
    ta_value_range range;
    bool single, infinite;
} summary;

static summary check_all(ta_graph *steps, ta_planned *values, int count)
{
    summary all = {TA_NEVER, TA_NEVER, TA_ALWAYS, values->range, .single = true};
    for (ta_planned *value = values; value < values + count; value++) {
        *value = ta_checked(steps, *value);
        all.any_nodata = ta_mask_or(steps, all.any_nodata, value->nodata);
        all.any_undefined = ta_mask_or(steps, all.any_undefined, value->undefined);
        all.all_missing = ta_mask_and(steps, all.all_missing, ta_missing(steps, *value));
        all.range = ta_range_union(all.range, value->range);
        all.single &= ta_is_single(steps, *value);
        all.infinite |= value->infinite;
    }
    return all;
}

/* Batcher's merge exchange. Only the steps that the middle needs are run, which makes it a selection. */
static void sort(ta_graph *steps, ta_storage lane, int *levels, int count)
{
    int top = 1;
    while (2 * top < count)
        top *= 2;
    for (int bit = top; bit > 0; bit /= 2)
        for (int span = 2 * top; span > bit; span /= 2) {
            const int side = span == 2 * top ? 0 : bit, distance = side ? span - bit : bit;
            for (int low = 0; low + distance < count; low++)
                if ((low & bit) == side) {
                    const int a = levels[low], b = levels[low + distance];
                    levels[low] = ta_steps_compare(steps, TA_STEP_MIN, lane, a, b);
                    levels[low + distance] = ta_steps_compare(steps, TA_STEP_MAX, lane, a, b);
                }
        }
}

/* As ta_between_ranks(). Halving loses a digit of the very smallest doubles, so equal ones stay as they are.
 */
static ta_planned halfway(ta_graph *steps, ta_planned low, ta_planned high)
{
    const ta_planned half = ta_plan_constant(steps, 0.5);
    const ta_planned from_low = ta_plan_operation(steps, TA_MULTIPLY, low, half, false);
    const ta_planned from_high = ta_plan_operation(steps, TA_MULTIPLY, high, half, false);
    const ta_planned middle = ta_plan_operation(steps, TA_ADD, from_low, from_high, false);
    if (ta_is_single(steps, low))
        return middle;
    return ta_choose(steps, ta_plan_operation(steps, TA_EQUAL, low, high, false).step, low, middle);
}

/* Missing values go to the bottom and the top in turn, so the median of the others stays in the middle. */
static ta_planned median_by_network(ta_graph *steps, summary all, bool skips, const ta_planned *values,
                                    int *levels, int count)
{
    const ta_storage lane = all.single ? TA_FLOAT32 : TA_FLOAT64;
    const int top = ta_steps_constant(steps, lane, INFINITY),
              bottom = ta_steps_constant(steps, lane, -INFINITY);
    int odd_missing = TA_NEVER;
    for (int k = 0; k < count; k++) {
        const int missing = skips ? ta_missing(steps, values[k]) : TA_NEVER;
        const int filler = ta_steps_select(steps, odd_missing, top, bottom);
        levels[k] = ta_steps_select(steps, missing, filler, ta_steps_convert(steps, lane, values[k].step));
        odd_missing = ta_mask_xor(steps, odd_missing, missing);
    }
    sort(steps, lane, levels, count);
    const int middle = (count - 1) / 2;
    const ta_planned low = {levels[middle], TA_NEVER, TA_NEVER, .range = all.range},
                     high = {levels[TA_MIN_OF(middle + 1, count - 1)], TA_NEVER, TA_NEVER,
                             .range = all.range};
    if (odd_missing == TA_NEVER)
        return count % 2 ? low : halfway(steps, low, high);
    const ta_planned between = halfway(steps, low, high);
    return count % 2 ? ta_choose(steps, odd_missing, between, low)
                     : ta_choose(steps, odd_missing, high, between);
}

static ta_planned order_by_sorting(ta_graph *steps, const ta_operation *is, summary all,
                                   const ta_planned *values, int *levels, int count)
{
    for (int k = 0; k < count; k++)
        levels[k] = ta_double_view(steps, values[k]);
    const int step = ta_graph_add(
        steps, (ta_operation){TA_STEP_STACK, .lane = TA_FLOAT64, .flags = is->op, .number = is->number},
        levels, count);
    all.range.grain = is->op == TA_OP_MODE || is->number == 0.5 ? all.range.grain / 2 : 0;
    /* Halfway between two infinities is undefined. */
    return (ta_planned){step, TA_NEVER, all.infinite ? ta_mask_of_nan(steps, step) : TA_NEVER, all.range,
                        .infinite = all.infinite};
}

ta_planned ta_plan_order(ta_graph *steps, const ta_operation *is, ta_planned *values, int *scratch, int count)
{
    const bool skips = is->flags & TA_SKIPS_NODATA;
    const summary all = check_all(steps, values, count);
    const bool by_network = is->op == TA_OP_MEDIAN && is->number == 0.5 && count <= MOST_IN_NETWORK &&
                            !all.infinite && steps->node_count < TA_MAX_NODES;
    ta_planned result = by_network ? median_by_network(steps, all, skips, values, scratch, count)
                                   : order_by_sorting(steps, is, all, values, scratch, count);
    if (!skips) {
        result.undefined = ta_mask_or(steps, result.undefined, all.any_undefined);
        result.nodata = all.any_nodata;
    } else if (all.any_undefined == TA_NEVER && result.undefined == TA_NEVER) {
        result.nodata = all.all_missing;
    } else {
        result.undefined = ta_mask_or(steps, result.undefined, all.all_missing);
        result.nodata = ta_mask_and(steps, result.undefined, all.any_nodata);
    }
    return result;
}

/* The tables of `classify`, `reclass`, `isin` and `interp`, in steps. */
#include "expr/engine/value.h"

/* With more keys, a binary search is quicker than comparing with each. */
enum { MOST_KEYS_ON_STAIRS = 48 };

static int climb_stairs(ta_graph *steps, ta_storage lane, int x, const double *keys, const double *values,
                        int key_count)
{
    int arrays[] = {ta_steps_convert(steps, lane, x), TA_NODATA_NODE};
    arrays[1] = ta_steps_constant(steps, lane, values[0]);
    for (int first = 0; first < key_count; first += TA_STAIRS) {
        double numbers[2 * TA_STAIRS];
        for (int k = 0; k < TA_STAIRS; k++) {
            const int key = TA_MIN_OF(first + k, key_count - 1);
            numbers[k] = lane == TA_FLOAT32 ? ta_float_at_least(keys[key]) : keys[key];
            numbers[TA_STAIRS + k] = values[key + 1];
        }
        arrays[1] = ta_steps_add(steps, (ta_operation){TA_STEP_STAIRS, .lane = lane}, arrays, 2, numbers,
                                 2 * TA_STAIRS);
    }
    return arrays[1];
}

static int search(ta_graph *steps, int x, const double *keys, const double *values, int key_count)
{
    x = ta_steps_convert(steps, TA_FLOAT64, x);
    const int rank = ta_graph_add(
        steps, (ta_operation){TA_STEP_RANK, .lane = TA_INT32, .data = keys, .table_size = key_count}, &x, 1);
    return ta_graph_add(steps, (ta_operation){TA_STEP_LOOK_UP_64, .lane = TA_FLOAT64, .data = values}, &rank,
                        1);
}

ta_planned ta_plan_table(ta_graph *steps, ta_planned a, const double *keys, const double *values,
                         int key_count)
{
    a = ta_checked(steps, a);
    ta_planned result = {.nodata = a.nodata, .undefined = a.undefined, .range = ta_range_of_number(0)};
    bool single = ta_is_single(steps, a), has_nodata = false, has_finite = false;
    for (const double *value = values; value <= values + key_count; value++) {
        has_nodata |= isnan(*value) != 0;
        result.infinite |= isinf(*value) != 0;
        if (!isfinite(*value))
            continue;
        single &= ta_float_at_least(*value) == *value;
        const ta_value_range own = ta_range_of_number(*value);
        result.range = has_finite ? ta_range_union(result.range, own) : own;
        has_finite = true;
    }
    result.step = key_count > MOST_KEYS_ON_STAIRS ? search(steps, a.step, keys, values, key_count)
                                                  : climb_stairs(steps, single ? TA_FLOAT32 : TA_FLOAT64,
                                                                 a.step, keys, values, key_count);
    if (has_nodata) {
        const int listed = ta_mask_of_nan(steps, result.step);
        result.nodata =
            ta_mask_or(steps, a.nodata, ta_mask_and(steps, listed, ta_mask_not(steps, a.undefined)));
    }
    return result;
}

#include "expr/engine/value.h"

#include <float.h>

/* Ranges. Rounding keeps order, so an operation's results on the ends of ranges bound all its results. */

#define COARSEST_GRAIN 0x1p60
static const ta_value_range any_finite = {-DBL_MAX, DBL_MAX, 0};

static double size_of(ta_value_range range)
{
    return fmax(fabs(range.low), fabs(range.high));
}

static bool is_whole(ta_planned a)
{
    return a.range.grain >= 1 && !a.infinite;
}

/* Far from the ends of float32's range, so that no quotient of two such leaves it. */
static bool fits_float32(ta_value_range range)
{
    return range.grain >= 1 / COARSEST_GRAIN && size_of(range) <= fmin(range.grain * 0x1p24, COARSEST_GRAIN);
}

ta_value_range ta_range_of_number(double number)
{
    if (number == 0 || !isfinite(number))
        return (ta_value_range){0, 0, COARSEST_GRAIN};
    int exponent;
    const uint64_t digits = (uint64_t)ldexp(frexp(fabs(number), &exponent), DBL_MANT_DIG);
    return (ta_value_range){
        number, number, fmin(ldexp(1, exponent - DBL_MANT_DIG + __builtin_ctzll(digits)), COARSEST_GRAIN)};
}

ta_value_range ta_range_union(ta_value_range a, ta_value_range b)
{
    return (ta_value_range){fmin(a.low, b.low), fmax(a.high, b.high), fmin(a.grain, b.grain)};
}

static ta_value_range range_of_four(double a, double b, double c, double d, double grain)
{
    return (ta_value_range){fmin(fmin(a, b), fmin(c, d)), fmax(fmax(a, b), fmax(c, d)),
                            fmin(grain, COARSEST_GRAIN)};
}

static bool may_be_zero(ta_value_range range)
{
    return range.low <= 0 && range.high >= 0;
}

/* Its ends are infinite if the operation may overflow. */
static ta_value_range range_of_arithmetic(int op, ta_value_range a, ta_value_range b)
{
    if (op == TA_ADD)
        return (ta_value_range){a.low + b.low, a.high + b.high, fmin(a.grain, b.grain)};
    if (op == TA_SUBTRACT)
        return (ta_value_range){a.low - b.high, a.high - b.low, fmin(a.grain, b.grain)};
    if (op == TA_MULTIPLY)
        return range_of_four(a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high,
                             a.grain * b.grain);
    if (!may_be_zero(b))
        return range_of_four(a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high, 0);
    const double size = b.grain > 0 ? size_of(a) / b.grain : INFINITY;
    return (ta_value_range){-size, size, 0};
}

static ta_value_range finite_part(ta_value_range range)
{
    return (ta_value_range){fmin(fmax(range.low, -DBL_MAX), DBL_MAX),
                            fmax(fmin(range.high, DBL_MAX), -DBL_MAX), range.grain};
}

/* Lanes and masks */

/* NaN unless it is a constant. */
static double constant_of(const ta_graph *steps, ta_planned a)
{
    const ta_operation *is = ta_step_at(steps, a.step);
    return is->op == TA_STEP_CONSTANT ? is->number : NAN;
}

double ta_float_at_least(double number)
{
    if (isfinite(number) && fabs(number) > FLT_MAX)
        return number > 0 ? INFINITY : -FLT_MAX;
    const float nearest = (float)number;
    return nearest < number ? nextafterf(nearest, INFINITY) : nearest;
}

bool ta_is_single(const ta_graph *steps, ta_planned a)
{
    const double number = constant_of(steps, a);
    return ta_lane_of(steps, a.step) != TA_FLOAT64 || ta_float_at_least(number) == number;
}

static ta_storage lane_for(const ta_graph *steps, ta_planned a, ta_planned b)
{
    return ta_is_single(steps, a) && ta_is_single(steps, b) ? TA_FLOAT32 : TA_FLOAT64;
}

int ta_mask_of_nan(ta_graph *steps, int step)
{
    return ta_mask_not(steps, TA_STEP(steps, TA_STEP_EQUAL, TA_BOOL, step, step));
}

ta_planned ta_checked(ta_graph *steps, ta_planned a)
{
    if (a.unchecked) {
        const int failed =
            a.infinite ? ta_mask_of_nan(steps, a.step) : TA_STEP(steps, TA_STEP_NOT_FINITE, TA_BOOL, a.step);
        a.undefined = ta_mask_or(steps, a.undefined, failed);
    }
    a.nan_filled &= !a.unchecked || a.infinite;
    a.unchecked = false;
    return a;
}

int ta_missing(ta_graph *steps, ta_planned a)
{
    return ta_mask_or(steps, a.nodata, a.undefined);
}

int ta_double_view(ta_graph *steps, ta_planned a)
{
    a = ta_checked(steps, a);
    const int doubles = ta_steps_convert(steps, TA_FLOAT64, a.step);
    if (a.nan_filled)
        return doubles;
    const int missing = ta_missing(steps, a);
    return ta_steps_select(steps, missing, ta_steps_constant(steps, TA_FLOAT64, NAN), doubles);
}

/* A value that is missing wherever `a` or `b` is. */
static ta_planned from_both(ta_graph *steps, ta_planned a, ta_planned b, int step, ta_value_range range)
{
    const int nodata = ta_mask_or(steps, a.nodata, b.nodata);
    return (ta_planned){step, nodata, ta_mask_or(steps, a.undefined, b.undefined), .range = range};
}

static ta_planned truth(int mask)
{
    return (ta_planned){mask, TA_NEVER, TA_NEVER, .range = {0, 1, 1}};
}

/* Leaves */

ta_planned ta_plan_constant(ta_graph *steps, double number)
{
    const bool is_nodata = isnan(number);
    return (ta_planned){is_nodata ? TA_NEVER : ta_steps_constant(steps, TA_FLOAT64, number),
                        is_nodata ? TA_ALWAYS : TA_NEVER, TA_NEVER, ta_range_of_number(number),
                        .infinite = isinf(number)};
}

ta_planned ta_plan_position(ta_graph *steps, ta_step_kind kind)
{
    return (ta_planned){ta_graph_add(steps, (ta_operation){kind, .lane = TA_FLOAT64}, NULL, 0), TA_NEVER,
                        TA_NEVER, .range = {0, TA_MAX_SIDE, 1}};
}

static ta_value_range range_of_type(ta_cell_type type, bool careful)
{
    if (ta_is_float(type.storage))
        return careful && type.storage == TA_FLOAT64
                   ? any_finite
                   : (ta_value_range){-FLT_MAX, FLT_MAX, type.storage == TA_FLOAT32 ? FLT_TRUE_MIN : 0};
    const double low = (double)ta_storage_min(type.storage), high = (double)ta_storage_max(type.storage),
                 marker = ta_marker_as_double(type);
    return (ta_value_range){low + (marker == low), high - (marker == high), 1};
}

static ta_planned stored_values(ta_graph *steps, int input, const ta_cell_type *type, bool careful)
{
    static const ta_cell_type false_as_marker = {TA_UINT8, true, {0}};
    const bool is_bool = type->storage == TA_BOOL;
    const ta_storage storage = is_bool ? TA_UINT8 : type->storage;
    const int cells = ta_graph_add(steps, (ta_operation){TA_STEP_CELLS, input, .lane = storage}, NULL, 0);
    const ta_operation test = {TA_STEP_IS_NODATA, .lane = TA_BOOL, .data = is_bool ? &false_as_marker : type};
    const int marked = is_bool || ta_holds_nodata(*type) ? ta_graph_add(steps, test, &cells, 1) : TA_NEVER;
    if (is_bool)
        return truth(ta_mask_not(steps, marked));
    const ta_storage lane = ta_storage_size(storage) <= 2 || storage == TA_FLOAT32 ? TA_FLOAT32 : TA_FLOAT64;
    return (ta_planned){ta_steps_convert(steps, lane, cells),
                        marked,
                        TA_NEVER,
                        range_of_type(*type, careful),
                        .infinite = careful && ta_is_float(storage),
                        .nan_filled = ta_is_float(storage) && isnan(ta_marker_as_double(*type))};
}

/* Scaling is no operation of the formula, so an overflow in it is data. */
ta_planned ta_plan_band(ta_graph *steps, int input, const ta_cell_type *type, ta_scaling scaling,
                        bool careful)
{
    ta_planned band = stored_values(steps, input, type, careful);
    if (!ta_is_scaled(scaling))
        return band;
    const bool has_minus_zero = ta_is_float(type->storage) || scaling.scale < 0;
    const double offset = scaling.offset == 0 && !has_minus_zero ? -0.0 : scaling.offset;
    const int scaled =
        ta_steps_product(steps, TA_FLOAT64, band.step, ta_steps_constant(steps, TA_FLOAT64, scaling.scale));
    band.step = ta_steps_sum(steps, TA_FLOAT64, scaled, ta_steps_constant(steps, TA_FLOAT64, offset));
    const ta_value_range range = range_of_arithmetic(
        TA_ADD, range_of_arithmetic(TA_MULTIPLY, band.range, ta_range_of_number(scaling.scale)),
        ta_range_of_number(offset));
    band.infinite |= isinf(size_of(range));
    band.range = finite_part(range);
    return band;
}

/* Operations */

static bool is_unary(int op)
{
    return op >= TA_NEGATE;
}

static int add_call(ta_graph *steps, ta_step_kind kind, int op, int a, int b)
{
    return ta_graph_add(steps, (ta_operation){kind, .lane = TA_FLOAT64, .flags = op}, (const int[]){a, b},
                        is_unary(op) ? 1 : 2);
}

/* Any operation, by the loops of runs.h. Missing cells go in as NaN, since some values are slow to work on.
 */
static ta_planned call(ta_graph *steps, int op, ta_planned a, ta_planned b)
{
    const bool infinite = a.infinite || b.infinite;
    const int x = ta_double_view(steps, a), y = ta_double_view(steps, b);
    const int step = add_call(steps, infinite ? TA_STEP_GUARDED_CALL : TA_STEP_CALL, op, x, y);
    const int nodata = ta_mask_or(steps, a.nodata, b.nodata);
    return (ta_planned){
        step, nodata, TA_NEVER, any_finite, .unchecked = true, .infinite = infinite, .nan_filled = true};
}

static bool is_power_of_two(double number)
{
    return isnormal(number) && isnormal(1 / number) && fabs(frexp(number, &(int){0})) == 0.5;
}

/* What is not finite stays so through these, but for a divisor, so one check at the end finds it all. */
static ta_planned arithmetic(ta_graph *steps, int op, ta_planned a, ta_planned b, bool to_float32)
{
    const double number = constant_of(steps, b);
    if (op == TA_DIVIDE && is_power_of_two(number) && b.nodata == TA_NEVER && b.undefined == TA_NEVER)
        return arithmetic(steps, TA_MULTIPLY, a, ta_plan_constant(steps, 1 / number), to_float32);
    ta_value_range range = range_of_arithmetic(op, a.range, b.range);
    if (op == TA_MULTIPLY && a.step == b.step)
        range.low = fmax(range.low, 0);
    const bool infinite = a.infinite || b.infinite,
               may_fail = isinf(size_of(range)) || (op == TA_DIVIDE && may_be_zero(b.range));
    /* Only a guard tells an infinity that is a failure from one that is data. */
    if (infinite && (may_fail || (op == TA_DIVIDE && b.infinite)))
        return call(steps, op, a, b);
    a = infinite && !a.infinite ? ta_checked(steps, a) : a;
    b = (infinite && !b.infinite) || op == TA_DIVIDE ? ta_checked(steps, b) : b;
    /* A quotient of floats that is rounded to a double and then to a float is as one rounded once. */
    const bool float_will_do =
        op == TA_DIVIDE ? to_float32 && fits_float32(a.range) && fits_float32(b.range) : fits_float32(range);
    const ta_storage lane = float_will_do ? lane_for(steps, a, b) : TA_FLOAT64;
    const int step = (op == TA_ADD        ? ta_steps_sum
                      : op == TA_SUBTRACT ? ta_steps_difference
                      : op == TA_MULTIPLY ? ta_steps_product
                                          : ta_steps_quotient)(steps, lane, a.step, b.step);
    ta_planned result = from_both(steps, a, b, step, finite_part(range));
    result.unchecked = a.unchecked || b.unchecked || may_fail || infinite;
    result.infinite = infinite;
    return result;
}

static ta_planned with_number(ta_graph *steps, int op, ta_planned a, double number)
{
    return arithmetic(steps, op, a, ta_plan_constant(steps, number), false);
}

/* A float is below a number just where it is below that number rounded up to a float. */
static int less(ta_graph *steps, ta_planned a, ta_planned b)
{
    if (ta_is_single(steps, a) && !isnan(constant_of(steps, b)))
        b = ta_plan_constant(steps, ta_float_at_least(constant_of(steps, b)));
    else if (ta_is_single(steps, b) && !isnan(constant_of(steps, a)))
        a = ta_plan_constant(steps, -ta_float_at_least(-constant_of(steps, a)));
    return ta_steps_compare(steps, TA_STEP_LESS, lane_for(steps, a, b), a.step, b.step);
}

static int equal(ta_graph *steps, ta_planned a, ta_planned b)
{
    return ta_steps_compare(steps, TA_STEP_EQUAL, lane_for(steps, a, b), a.step, b.step);
}

static int non_zero(ta_graph *steps, ta_planned a)
{
    if (ta_lane_of(steps, a.step) == TA_BOOL)
        return a.step;
    return ta_mask_not(steps, equal(steps, a, ta_plan_constant(steps, 0)));
}

static int mask_of_test(ta_graph *steps, int op, ta_planned a, ta_planned b)
{
    switch (op) {
    case TA_EQUAL:
        return equal(steps, a, b);
    case TA_NOT_EQUAL:
        return ta_mask_not(steps, equal(steps, a, b));
    case TA_LESS:
        return less(steps, a, b);
    case TA_LESS_EQUAL:
        return ta_mask_not(steps, less(steps, b, a));
    case TA_GREATER:
        return less(steps, b, a);
    case TA_GREATER_EQUAL:
        return ta_mask_not(steps, less(steps, a, b));
    case TA_NOT:
        return ta_mask_not(steps, non_zero(steps, a));
    default:
        break;
    }
    const int x = non_zero(steps, a), y = non_zero(steps, b);
    return (op == TA_AND ? ta_mask_and : op == TA_OR ? ta_mask_or : ta_mask_xor)(steps, x, y);
}

static ta_planned test(ta_graph *steps, int op, ta_planned a, ta_planned b)
{
    a = ta_checked(steps, a);
    b = ta_checked(steps, b);
    return from_both(steps, a, b, mask_of_test(steps, op, a, b), truth(TA_NEVER).range);
}

static ta_planned extreme(ta_graph *steps, bool least, ta_planned a, ta_planned b)
{
    a = ta_checked(steps, a);
    b = ta_checked(steps, b);
    ta_value_range range = ta_range_union(a.range, b.range);
    if (!a.infinite && !b.infinite) {
        range.low = least ? range.low : fmax(a.range.low, b.range.low);
        range.high = least ? fmin(a.range.high, b.range.high) : range.high;
    }
    const int step =
        ta_steps_compare(steps, least ? TA_STEP_MIN : TA_STEP_MAX, lane_for(steps, a, b), a.step, b.step);
    ta_planned result = from_both(steps, a, b, step, range);
    result.infinite = a.infinite || b.infinite;
    return result;
}

ta_planned ta_choose(ta_graph *steps, int mask, ta_planned a, ta_planned b)
{
    if (a.infinite != b.infinite) {
        a = ta_checked(steps, a);
        b = ta_checked(steps, b);
    }
    ta_planned result = a.nodata == TA_ALWAYS ? b : a;
    if (a.nodata != TA_ALWAYS && b.nodata != TA_ALWAYS) {
        const bool of_masks = ta_lane_of(steps, a.step) == TA_BOOL && ta_lane_of(steps, b.step) == TA_BOOL;
        const ta_storage lane = of_masks ? TA_BOOL : lane_for(steps, a, b);
        const int x = ta_steps_convert(steps, lane, a.step), y = ta_steps_convert(steps, lane, b.step);
        result = (ta_planned){.step = ta_steps_select(steps, mask, x, y),
                              .undefined = ta_steps_select(steps, mask, a.undefined, b.undefined),
                              .range = ta_range_union(a.range, b.range),
                              .unchecked = a.unchecked || b.unchecked,
                              .infinite = a.infinite || b.infinite};
    }
    result.nodata = ta_steps_select(steps, mask, a.nodata, b.nodata);
    result.nan_filled = false;
    return result;
}

ta_planned ta_plan_select(ta_graph *steps, ta_planned condition, ta_planned a, ta_planned b)
{
    condition = ta_checked(steps, condition);
    ta_planned result = ta_choose(steps, non_zero(steps, condition), a, b);
    /* Neither branch counts where the condition is undefined. */
    result.nodata = ta_mask_and(steps, result.nodata, ta_mask_not(steps, condition.undefined));
    result.nodata = ta_mask_or(steps, result.nodata, condition.nodata);
    result.undefined = ta_mask_or(steps, result.undefined, condition.undefined);
    return result;
}

/* TA_MERGE, TA_MIN_VALID and TA_MAX_VALID. */
static ta_planned skipping(ta_graph *steps, int op, ta_planned a, ta_planned b)
{
    a = ta_checked(steps, a);
    b = ta_checked(steps, b);
    const int lacks_a = ta_missing(steps, a), lacks_b = ta_missing(steps, b);
    const ta_planned both = op == TA_MERGE ? a : extreme(steps, op == TA_MIN_VALID, a, b);
    ta_planned result = ta_choose(steps, lacks_a, b, op == TA_MERGE ? a : ta_choose(steps, lacks_b, a, both));
    /* NaN in the values is quicker to choose by than a mask. A minimum or maximum with NaN is its first
     * operand. */
    if (a.nan_filled && (b.nan_filled || lacks_b == TA_NEVER)) {
        const ta_storage lane = lane_for(steps, a, b);
        const int first = ta_steps_convert(steps, lane, op == TA_MERGE ? a.step : both.step);
        result.step = TA_STEP(steps, TA_STEP_MERGE, lane, first, ta_steps_convert(steps, lane, b.step));
        result.nan_filled = true;
    }
    const int lacks_both = ta_mask_and(steps, lacks_a, lacks_b);
    const bool may_be_undefined = a.undefined != TA_NEVER || b.undefined != TA_NEVER;
    result.undefined = may_be_undefined ? lacks_both : TA_NEVER;
    result.nodata =
        may_be_undefined ? ta_mask_and(steps, lacks_both, ta_mask_or(steps, a.nodata, b.nodata)) : lacks_both;
    return result;
}

static ta_planned absolute(ta_graph *steps, ta_planned a)
{
    const ta_storage lane = lane_for(steps, a, a);
    a.step = TA_STEP(steps, TA_STEP_ABS, lane, ta_steps_convert(steps, lane, a.step));
    a.range = (ta_value_range){0, size_of(a.range), a.range.grain};
    return a;
}

static ta_planned to_whole(ta_graph *steps, int op, ta_planned a)
{
    if (a.range.grain >= 1)
        return a;
    const ta_storage lane = op == TA_FLOOR ? lane_for(steps, a, a) : TA_FLOAT64;
    const int x = ta_steps_convert(steps, lane, a.step);
    a.step =
        op == TA_FLOOR ? TA_STEP(steps, TA_STEP_FLOOR, lane, x) : add_call(steps, TA_STEP_CALL, op, x, x);
    a.range = (ta_value_range){floor(a.range.low), ceil(a.range.high), 1};
    return a;
}

static ta_planned square_root(ta_graph *steps, ta_planned a)
{
    const int x = ta_steps_convert(steps, TA_FLOAT64, a.step);
    a.step = add_call(steps, TA_STEP_CALL, TA_SQRT, x, x);
    a.unchecked |= a.range.low < 0 || a.infinite;
    a.range = (ta_value_range){0, sqrt(size_of(a.range)), 0};
    return a;
}

static bool is_within(ta_planned a, double limit)
{
    return !a.infinite && size_of(a.range) < limit;
}

static ta_planned bitwise(ta_graph *steps, int op, ta_planned a, ta_planned b)
{
    if (!is_within(a, ta_bit_limit(TA_FLOAT64) - 1) || !is_within(b, ta_bit_limit(TA_FLOAT64) - 1))
        return call(steps, op, a, b);
    a = to_whole(steps, TA_TRUNC, ta_checked(steps, a));
    b = to_whole(steps, TA_TRUNC, ta_checked(steps, b));
    const double size = fmax(size_of(a.range), size_of(b.range)), limit = exp2(logb(fmax(size, 1)) + 1);
    ta_value_range range = {a.range.low < 0 || b.range.low < 0 ? -limit : 0, limit - 1, 1};
    if (op == TA_BIT_AND && b.range.low >= 0)
        range = (ta_value_range){0, b.range.high, b.range.grain};
    const ta_storage lane = size < ta_bit_limit(TA_FLOAT32) ? lane_for(steps, a, b) : TA_FLOAT64;
    const int x = ta_steps_convert(steps, lane, a.step), y = ta_steps_convert(steps, lane, b.step);
    return from_both(steps, a, b, TA_STEP(steps, TA_STEP_BIT_AND + (op - TA_BIT_AND), lane, x, y), range);
}

static ta_planned shift(ta_graph *steps, int op, ta_planned a, ta_planned b)
{
    const double count = constant_of(steps, b);
    if (!is_within(a, 0x1p53) || !(count > -1 && count < 64))
        return call(steps, op, a, b);
    const ta_planned whole = with_number(steps, TA_ADD, to_whole(steps, TA_TRUNC, a), 0);
    const ta_planned factor =
        ta_plan_constant(steps, ldexp(1, op == TA_SHIFT_LEFT ? (int)count : -(int)count));
    return to_whole(
        steps, TA_FLOOR,
        arithmetic(steps, TA_MULTIPLY, whole, from_both(steps, b, b, factor.step, factor.range), false));
}

/* No quotient of such whole numbers rounds up to a whole one, and every product here is exact. */
static ta_planned floored(ta_graph *steps, int op, ta_planned a, ta_planned b)
{
    if (!is_whole(a) || !is_whole(b) || !is_within(a, 0x1p50) || !is_within(b, 0x1p50) || b.range.low < 0)
        return call(steps, op, a, b);
    const ta_planned quotient = to_whole(steps, TA_FLOOR, arithmetic(steps, TA_DIVIDE, a, b, false));
    if (op == TA_FLOOR_DIVIDE)
        return quotient;
    ta_planned rest =
        arithmetic(steps, TA_SUBTRACT, a, arithmetic(steps, TA_MULTIPLY, quotient, b, false), false);
    rest.range = (ta_value_range){0, b.range.high, 1};
    return rest;
}

ta_planned ta_plan_operation(ta_graph *steps, int op, ta_planned a, ta_planned b, bool to_float32)
{
    if ((op >= TA_EQUAL && op <= TA_XOR) || op == TA_NOT)
        return test(steps, op, a, b);
    switch (op) {
    case TA_ADD:
    case TA_SUBTRACT:
    case TA_MULTIPLY:
    case TA_DIVIDE:
        return arithmetic(steps, op, a, b, to_float32);
    case TA_NEGATE:
        return with_number(steps, TA_MULTIPLY, a, -1);
    case TA_FLOOR_DIVIDE:
    case TA_MODULO:
        return floored(steps, op, a, b);
    case TA_MIN:
    case TA_MAX:
        return extreme(steps, op == TA_MIN, a, b);
    case TA_MIN_VALID:
    case TA_MAX_VALID:
    case TA_MERGE:
        return skipping(steps, op, a, b);
    case TA_IS_NODATA:
        return truth(ta_missing(steps, ta_checked(steps, a)));
    case TA_IS_VALID:
        return truth(ta_mask_not(steps, ta_missing(steps, ta_checked(steps, a))));
    case TA_SQRT:
        return square_root(steps, a);
    case TA_ABS:
        return absolute(steps, a);
    case TA_FLOOR:
    case TA_CEIL:
    case TA_ROUND:
    case TA_RINT:
    case TA_TRUNC:
        return to_whole(steps, op, a);
    case TA_BIT_AND:
    case TA_BIT_OR:
    case TA_BIT_XOR:
        return bitwise(steps, op, a, b);
    case TA_BIT_NOT:
        return is_within(a, 0x1p53) ? arithmetic(steps, TA_SUBTRACT, ta_plan_constant(steps, -1),
                                                 to_whole(steps, TA_TRUNC, a), false)
                                    : call(steps, op, a, a);
    case TA_SHIFT_LEFT:
    case TA_SHIFT_RIGHT:
        return shift(steps, op, a, b);
    default:
        return call(steps, op, a, b);
    }
}

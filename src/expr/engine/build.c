#include "expr/engine/build.h"

void ta_steps_init(ta_graph *steps, ta_error *err)
{
    ta_graph_init(steps, err);
    steps->derived = true;
    ta_steps_constant(steps, TA_BOOL, 0);
    ta_steps_constant(steps, TA_BOOL, 1);
}

int ta_array_count(const ta_graph *steps, int node)
{
    int count = steps->nodes[node].argument_count;
    while (count > 0 && ta_step_at(steps, ta_arguments_of(steps, node)[count - 1])->op == TA_OP_CONSTANT)
        count--;
    return count;
}

int ta_steps_add(ta_graph *steps, ta_operation operation, const int *arrays, int array_count,
                 const double *numbers, int number_count)
{
    int arguments[4 + TA_MOST_NUMBERS];
    for (int k = 0; k < array_count; k++)
        arguments[k] = arrays[k];
    for (int k = 0; k < number_count; k++)
        arguments[array_count + k] = ta_graph_constant(steps, numbers[k]);
    return ta_graph_add(steps, operation, arguments, array_count + number_count);
}

int ta_steps_constant(ta_graph *steps, ta_storage lane, double number)
{
    return ta_graph_add(steps, (ta_operation){TA_STEP_CONSTANT, .lane = lane, .number = number}, NULL, 0);
}

static int argument_of(const ta_graph *steps, int node, int k)
{
    return ta_arguments_of(steps, node)[k];
}

static double number_of(const ta_graph *steps, int node, int k)
{
    return ta_step_at(steps, argument_of(steps, node, k))->number;
}

static bool is_constant(const ta_graph *steps, int node)
{
    return ta_step_at(steps, node)->op == TA_STEP_CONSTANT;
}

/* If both are copies of narrow integers of one type, changes them to those and returns true. */
static bool find_narrow_pair(const ta_graph *steps, int *a, int *b)
{
    const int x = ta_narrow_source(steps, *a), y = ta_narrow_source(steps, *b);
    if (!x || !y || ta_lane_of(steps, x) != ta_lane_of(steps, y))
        return false;
    *a = x;
    *b = y;
    return true;
}

/* Masks */

static int add_and(ta_graph *steps, int a, int b, int flips)
{
    return ta_graph_add(steps, (ta_operation){TA_STEP_AND, .lane = TA_BOOL, .flags = flips},
                        (const int[]){a, b}, 2);
}

static bool is_negation(const ta_graph *steps, int mask)
{
    return ta_step_at(steps, mask)->op == TA_STEP_AND &&
           argument_of(steps, mask, 0) == argument_of(steps, mask, 1);
}

int ta_mask_not(ta_graph *steps, int a)
{
    if (a == TA_NEVER || a == TA_ALWAYS)
        return a == TA_NEVER ? TA_ALWAYS : TA_NEVER;
    if (is_negation(steps, a))
        return argument_of(steps, a, 0);
    if (ta_step_at(steps, a)->op == TA_STEP_AND)
        return add_and(steps, argument_of(steps, a, 0), argument_of(steps, a, 1),
                       ta_step_at(steps, a)->flags ^ TA_FLIP_RESULT);
    return add_and(steps, a, a, TA_FLIP_RESULT);
}

/* Leaves `*mask` unflipped, so that a mask and its negation share one step. True if it was flipped. */
static bool strip_flip(ta_graph *steps, int *mask)
{
    const ta_operation *is = ta_step_at(steps, *mask);
    const bool flipped = is->op == TA_STEP_AND && (is->flags & TA_FLIP_RESULT);
    if (flipped)
        *mask = ta_mask_not(steps, *mask);
    return flipped;
}

int ta_mask_and(ta_graph *steps, int a, int b)
{
    if (a > b)
        return ta_mask_and(steps, b, a);
    if (a == TA_NEVER || a == b)
        return a;
    if (a == TA_ALWAYS)
        return b;
    const int flips = (strip_flip(steps, &a) ? TA_FLIP_A : 0) | (strip_flip(steps, &b) ? TA_FLIP_B : 0);
    return a == b ? TA_NEVER : add_and(steps, a, b, flips);
}

int ta_mask_or(ta_graph *steps, int a, int b)
{
    const int not_a = ta_mask_not(steps, a), not_b = ta_mask_not(steps, b);
    return ta_mask_not(steps, ta_mask_and(steps, not_a, not_b));
}

int ta_mask_xor(ta_graph *steps, int a, int b)
{
    if (a > b)
        return ta_mask_xor(steps, b, a);
    if (a == b)
        return TA_NEVER;
    if (is_constant(steps, a))
        return a == TA_NEVER ? b : ta_mask_not(steps, b);
    return TA_STEP(steps, TA_STEP_XOR, TA_BOOL, a, b);
}

static int select_masks(ta_graph *steps, int mask, int a, int b)
{
    if (a == TA_ALWAYS)
        return ta_mask_or(steps, mask, b);
    const int unset = ta_mask_not(steps, mask);
    if (b == TA_ALWAYS)
        return ta_mask_or(steps, unset, a);
    const int from_a = ta_mask_and(steps, mask, a);
    return ta_mask_or(steps, from_a, ta_mask_and(steps, unset, b));
}

int ta_steps_select(ta_graph *steps, int mask, int a, int b)
{
    if (a == b || is_constant(steps, mask))
        return mask == TA_ALWAYS ? a : b;
    if (ta_lane_of(steps, a) == TA_BOOL)
        return select_masks(steps, mask, a, b);
    if (is_negation(steps, mask))
        return ta_steps_select(steps, argument_of(steps, mask, 0), b, a);
    const ta_storage lane = ta_lane_of(steps, a);
    find_narrow_pair(steps, &a, &b);
    return ta_steps_convert(steps, lane, TA_STEP(steps, TA_STEP_SELECT, ta_lane_of(steps, a), a, b, mask));
}

/* Arithmetic. Each of its steps but a ratio ends in `* factor + addend`, its last two numbers. */

typedef struct {
    double factor, addend;
} ending;

static const ending no_ending = {1, -0.0};

static bool adds_nothing(ending end)
{
    return end.addend == 0 && signbit(end.addend);
}

static ending ending_of(const ta_graph *steps, int node)
{
    const int count = steps->nodes[node].argument_count;
    return (ending){number_of(steps, node, count - 2), number_of(steps, node, count - 1)};
}

static bool is_conversion(const ta_graph *steps, int node)
{
    return ta_step_at(steps, node)->op == TA_STEP_TO_FLOAT ||
           ta_step_at(steps, node)->op == TA_STEP_TO_DOUBLE;
}

static int add_conversion(ta_graph *steps, ta_storage lane, int a, ending end)
{
    if (ta_lane_of(steps, a) == lane && end.factor == 1 && adds_nothing(end))
        return a;
    return ta_steps_add(
        steps, (ta_operation){lane == TA_FLOAT32 ? TA_STEP_TO_FLOAT : TA_STEP_TO_DOUBLE, .lane = lane}, &a, 1,
        (const double[]){end.factor, end.addend}, 2);
}

int ta_steps_convert(ta_graph *steps, ta_storage lane, int a)
{
    if (ta_lane_of(steps, a) == lane)
        return a;
    if (is_constant(steps, a))
        return ta_steps_constant(steps, lane, ta_step_at(steps, a)->number);
    /* What was exact in floats is the same in doubles. */
    if (ta_step_at(steps, a)->op == TA_STEP_TO_FLOAT)
        return add_conversion(steps, lane, argument_of(steps, a, 0), ending_of(steps, a));
    return add_conversion(steps, lane, a, no_ending);
}

static bool has_open_ending(const ta_graph *steps, int node)
{
    const int op = ta_step_at(steps, node)->op;
    return op >= TA_STEP_TO_FLOAT && op <= TA_STEP_PRODUCT && adds_nothing(ending_of(steps, node));
}

static int with_ending(ta_graph *steps, int node, ending end)
{
    const int count = steps->nodes[node].argument_count - 2;
    int arguments[4 + TA_MOST_NUMBERS];
    for (int k = 0; k < count; k++)
        arguments[k] = argument_of(steps, node, k);
    return ta_steps_add(steps, *ta_step_at(steps, node), arguments, count,
                        (const double[]){end.factor, end.addend}, 2);
}

static int times(ta_graph *steps, int a, double factor)
{
    if (has_open_ending(steps, a) && (fabs(factor) == 1 || fabs(ending_of(steps, a).factor) == 1))
        return with_ending(steps, a, (ending){ending_of(steps, a).factor * factor, -0.0});
    return add_conversion(steps, ta_lane_of(steps, a), a, (ending){factor, -0.0});
}

static int plus(ta_graph *steps, int a, double addend)
{
    if (has_open_ending(steps, a))
        return with_ending(steps, a, (ending){ending_of(steps, a).factor, addend});
    return add_conversion(steps, ta_lane_of(steps, a), a, (ending){1, addend});
}

/* What a conversion gives before its ending. */
static int before_ending(ta_graph *steps, int conversion)
{
    return add_conversion(steps, ta_lane_of(steps, conversion), argument_of(steps, conversion, 0), no_ending);
}

static int add_terms(ta_graph *steps, ta_storage lane, int a, int b, double sign)
{
    int terms[] = {ta_steps_convert(steps, lane, a), ta_steps_convert(steps, lane, b)};
    if (is_constant(steps, terms[1]))
        return plus(steps, terms[0], sign * ta_step_at(steps, terms[1])->number);
    if (is_constant(steps, terms[0]))
        return plus(steps, times(steps, terms[1], sign), ta_step_at(steps, terms[0])->number);
    double numbers[] = {1, sign, no_ending.factor, no_ending.addend};
    for (int k = 0; k < 2; k++)
        if (is_conversion(steps, terms[k]) && adds_nothing(ending_of(steps, terms[k]))) {
            numbers[k] *= ending_of(steps, terms[k]).factor;
            terms[k] = before_ending(steps, terms[k]);
        }
    return ta_steps_add(steps, (ta_operation){TA_STEP_SUM, .lane = lane}, terms, 2, numbers, 4);
}

int ta_steps_sum(ta_graph *steps, ta_storage lane, int a, int b)
{
    return add_terms(steps, lane, a, b, 1);
}

int ta_steps_difference(ta_graph *steps, ta_storage lane, int a, int b)
{
    return add_terms(steps, lane, a, b, -1);
}

int ta_steps_product(ta_graph *steps, ta_storage lane, int a, int b)
{
    const int factors[] = {ta_steps_convert(steps, lane, a), ta_steps_convert(steps, lane, b)};
    for (int k = 0; k < 2; k++)
        if (is_constant(steps, factors[1 - k]))
            return times(steps, factors[k], ta_step_at(steps, factors[1 - k])->number);
    return ta_steps_add(steps, (ta_operation){TA_STEP_PRODUCT, .lane = lane}, factors, 2,
                        (const double[]){no_ending.factor, no_ending.addend}, 2);
}

static bool is_loaded(const ta_graph *steps, int node)
{
    return ta_step_at(steps, is_conversion(steps, node) ? argument_of(steps, node, 0) : node)->op ==
           TA_STEP_CELLS;
}

/* One side of a ratio: two terms with their factors, and then a factor above the line or an addend below it.
 */
typedef struct {
    int terms[2];
    double factors[2], last;
} side;

static side side_of(ta_graph *steps, ta_storage lane, int node, bool above)
{
    if (ta_step_at(steps, node)->op == TA_STEP_SUM) {
        const ending end = ending_of(steps, node);
        const int a = argument_of(steps, node, 0), b = argument_of(steps, node, 1);
        if ((above ? adds_nothing(end) : end.factor == 1) &&
            (ta_lane_of(steps, node) == lane || (is_loaded(steps, a) && is_loaded(steps, b)))) {
            const int x = ta_steps_convert(steps, lane, a), y = ta_steps_convert(steps, lane, b);
            return (side){{x, y},
                          {number_of(steps, node, 2), number_of(steps, node, 3)},
                          above ? end.factor : end.addend};
        }
    }
    node = ta_steps_convert(steps, lane, node);
    const bool peels = is_conversion(steps, node) && ta_lane_of(steps, argument_of(steps, node, 0)) == lane;
    const ending end = peels ? ending_of(steps, node) : no_ending;
    return (side){{peels ? argument_of(steps, node, 0) : node, ta_steps_constant(steps, lane, 1)},
                  {end.factor, end.addend},
                  above ? no_ending.factor : no_ending.addend};
}

int ta_narrow_source(const ta_graph *steps, int a)
{
    const bool is_copy =
        is_conversion(steps, a) && ending_of(steps, a).factor == 1 && adds_nothing(ending_of(steps, a));
    const ta_storage from = is_copy ? ta_lane_of(steps, argument_of(steps, a, 0)) : 0;
    return from >= TA_INT8 && from <= TA_UINT16 ? argument_of(steps, a, 0) : TA_NODATA_NODE;
}

int ta_steps_compare(ta_graph *steps, ta_step_kind kind, ta_storage lane, int a, int b)
{
    if (!find_narrow_pair(steps, &a, &b)) {
        a = ta_steps_convert(steps, lane, a);
        b = ta_steps_convert(steps, lane, b);
    }
    if (kind == TA_STEP_LESS || kind == TA_STEP_EQUAL)
        return TA_STEP(steps, kind, TA_BOOL, a, b);
    return ta_steps_convert(steps, lane, TA_STEP(steps, kind, ta_lane_of(steps, a), a, b));
}

/* Whether they are the lesser and the greater of one pair. */
static bool are_sorted_pair(const ta_graph *steps, int low, int high)
{
    return ta_step_at(steps, low)->op == TA_STEP_MIN && ta_step_at(steps, high)->op == TA_STEP_MAX &&
           argument_of(steps, low, 0) == argument_of(steps, high, 0) &&
           argument_of(steps, low, 1) == argument_of(steps, high, 1);
}

int ta_steps_rounded_midpoint(ta_graph *steps, int a)
{
    if (ta_step_at(steps, a)->op != TA_STEP_SUM)
        return TA_NODATA_NODE;
    const double factor = number_of(steps, a, 2);
    const ending end = ending_of(steps, a);
    const bool halves = (factor == 0.5 && end.factor == 1) || (factor == 1 && end.factor == 0.5);
    int x = argument_of(steps, a, 0), y = argument_of(steps, a, 1);
    if (!halves || number_of(steps, a, 3) != factor || end.addend != 0 || !find_narrow_pair(steps, &x, &y))
        return TA_NODATA_NODE;
    if (are_sorted_pair(steps, x, y)) {
        x = argument_of(steps, x, 0);
        y = argument_of(steps, y, 1);
    }
    return ta_steps_convert(steps, TA_FLOAT32, TA_STEP(steps, TA_STEP_MIDPOINT, ta_lane_of(steps, x), x, y));
}

/* Whether a term of a ratio loads cells that an index in its lane can load for itself. */
static bool loads_for_index(const ta_graph *steps, int term)
{
    if (ta_lane_of(steps, term) == TA_FLOAT32)
        return ta_narrow_source(steps, term);
    const ta_storage from = is_conversion(steps, term) ? ta_lane_of(steps, argument_of(steps, term, 0)) : 0;
    return (from >= TA_INT8 && from <= TA_UINT16) || from == TA_FLOAT32;
}

/* Whether both sides are sums of the same two bands, of one type. */
static bool is_index(const ta_graph *steps, side above, side below)
{
    const int a = above.terms[0], b = above.terms[1];
    return below.terms[0] == a && below.terms[1] == b && loads_for_index(steps, a) &&
           loads_for_index(steps, b) &&
           ta_lane_of(steps, argument_of(steps, a, 0)) == ta_lane_of(steps, argument_of(steps, b, 0));
}

/* Whether the first term below the line is itself a plain sum of the two above it. */
static bool is_long_ratio(const ta_graph *steps, side above, side below)
{
    const int sum = below.terms[0];
    return ta_step_at(steps, sum)->op == TA_STEP_SUM && ta_lane_of(steps, sum) == TA_FLOAT64 &&
           below.factors[0] == 1 && ending_of(steps, sum).factor == 1 &&
           adds_nothing(ending_of(steps, sum)) && argument_of(steps, sum, 0) == above.terms[0] &&
           argument_of(steps, sum, 1) == above.terms[1];
}

static int add_long_ratio(ta_graph *steps, side above, side below)
{
    const int sum = below.terms[0], arrays[] = {above.terms[0], above.terms[1], below.terms[1]};
    const double numbers[] = {
        above.factors[0],         above.factors[1], above.last, number_of(steps, sum, 2),
        number_of(steps, sum, 3), below.factors[1], below.last};
    return ta_steps_add(steps, (ta_operation){TA_STEP_LONG_RATIO, .lane = TA_FLOAT64}, arrays, 3, numbers, 7);
}

/* The divider is slow, and the sums above and below the line are made while it works. */
int ta_steps_quotient(ta_graph *steps, ta_storage lane, int a, int b)
{
    const side above = side_of(steps, lane, a, true);
    side below = side_of(steps, lane, b, false);
    if (is_long_ratio(steps, above, below))
        return add_long_ratio(steps, above, below);
    if (below.terms[1] == above.terms[0])
        below = (side){{below.terms[1], below.terms[0]}, {below.factors[1], below.factors[0]}, below.last};
    int arrays[] = {above.terms[0], above.terms[1], below.terms[0], below.terms[1]};
    double numbers[TA_MOST_NUMBERS] = {above.factors[0], above.factors[1], above.last,
                                       below.factors[0], below.factors[1], below.last};
    if (!is_index(steps, above, below))
        return ta_steps_add(steps, (ta_operation){TA_STEP_RATIO, .lane = lane}, arrays, 4, numbers, 6);
    for (int k = 0; k < 2; k++) {
        numbers[6 + 2 * k] = ending_of(steps, arrays[k]).factor;
        numbers[7 + 2 * k] = ending_of(steps, arrays[k]).addend;
        arrays[k] = argument_of(steps, arrays[k], 0);
    }
    const ta_step_kind kind = lane == TA_FLOAT32 ? TA_STEP_FLOAT_INDEX : TA_STEP_DOUBLE_INDEX;
    return ta_steps_add(steps, (ta_operation){kind, .lane = lane}, arrays, 2, numbers, TA_MOST_NUMBERS);
}

/* Costs, as measured with AVX2. Only their proportions matter. */

static double own_cost(const ta_graph *steps, int node)
{
    const ta_operation *is = ta_step_at(steps, node);
    if (steps->nodes[node].argument_count == 0)
        return 0;
    const size_t widest =
        TA_MAX_OF(ta_storage_size(is->lane), ta_storage_size(ta_lane_of(steps, argument_of(steps, node, 0))));
    const double one_pass = 0.035 * (double)widest;
    switch (is->op) {
    case TA_STEP_STAIRS:
        return 2 * one_pass;
    case TA_STEP_RATIO:
    case TA_STEP_LONG_RATIO:
    case TA_STEP_FLOAT_INDEX:
    case TA_STEP_DOUBLE_INDEX:
    case TA_STEP_PACK:
        return 4 * one_pass;
    case TA_STEP_LOOK_UP_8:
    case TA_STEP_LOOK_UP_16:
    case TA_STEP_LOOK_UP_32:
    case TA_STEP_LOOK_UP_64:
        return TA_COST_OF_LOOK_UP;
    case TA_STEP_CALL:
    case TA_STEP_GUARDED_CALL:
        return is->flags >= TA_SIGN && is->flags <= TA_TRUNC ? one_pass : 4;
    case TA_STEP_RANK:
    case TA_STEP_STACK:
        return 8;
    default:
        return one_pass;
    }
}

double *ta_steps_costs(ta_graph *steps, ta_arena *arena)
{
    double *costs =
        steps->status == TA_OK ? TA_ARENA_NEW(arena, double, steps->node_count, steps->err) : NULL;
    if (!ta_graph_accept(steps, costs ? TA_OK : TA_ERR_MEMORY) || !costs)
        return NULL;
    for (int node = 0; node < steps->node_count; node++) {
        costs[node] = own_cost(steps, node);
        for (int k = 0; k < steps->nodes[node].argument_count; k++)
            costs[node] += costs[argument_of(steps, node, k)];
    }
    return costs;
}

/*
 * A value is valid, NoData (an input's, the word `nodata`, a table's entry) or undefined. A result that is
 * not valid is undefined unless an operand that it needed was NoData.
 */
#include "evaluator.h"

typedef struct {
    double number; /* NaN unless it is valid */
    bool undefined;
} value;

static value given(double number)
{
    return (value){number, false};
}

static value result_of(double number, const value *operands, int count)
{
    bool infinite = false, nodata = false;
    for (int k = 0; k < count; k++) {
        infinite |= isinf(operands[k].number) != 0;
        nodata |= isnan(operands[k].number) && !operands[k].undefined;
    }
    number = isinf(number) && !infinite ? NAN : number;
    return (value){number, isnan(number) && !nodata};
}

static value binary(ta_binary_op op, value a, value b)
{
    return result_of(reference_binary(op, a.number, b.number), (value[]){a, b}, 2);
}

static value unary(ta_unary_op op, value a, ta_storage storage)
{
    return result_of(reference_unary(op, a.number, storage), &a, 1);
}

static value where(value condition, value a, value b)
{
    return isnan(condition.number) ? condition : condition.number != 0 ? a : b;
}

static value fold(ta_binary_op op, const value *operands, int count)
{
    value result = operands[0];
    for (int k = 1; k < count; k++)
        result = binary(op, result, operands[k]);
    return result;
}

/* Of no valid values it is NoData, even if all were undefined. */
static value total_of_valid(const value *operands, int count, bool mean)
{
    value sum = given(0);
    int valid = 0;
    for (int k = 0; k < count; k++) {
        sum = isnan(operands[k].number) ? sum : binary(TA_ADD, sum, operands[k]);
        valid += !isnan(operands[k].number);
    }
    return valid == 0 ? given(NAN) : mean ? binary(TA_DIVIDE, sum, given(valid)) : sum;
}

static double mode_of(const double *sorted, int count)
{
    int best = 0, most = 0;
    for (int start = 0, end = 0; start < count; start = end) {
        while (end < count && sorted[end] == sorted[start])
            end++;
        if (end - start > most) {
            best = start;
            most = end - start;
        }
    }
    return sorted[best];
}

double percentile_of(const double *sorted, int count, double percent)
{
    const double position = percent / 100 * (count - 1), weight = position - floor(position),
                 low = sorted[(int)position], high = sorted[(int)ceil(position)];
    if (low == high || weight == 0.5)
        return low == high ? low : low * 0.5 + high * 0.5;
    return weight < 0.5 ? low + (high - low) * weight : high - (high - low) * (1 - weight);
}

static value order_statistic(int op, double percent, const value *operands, int count)
{
    double sorted[MAX_OPERANDS];
    int valid = 0;
    for (int k = 0; k < count; k++) {
        if (isnan(operands[k].number))
            continue;
        int place = valid++;
        for (; place > 0 && sorted[place - 1] > operands[k].number; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = operands[k].number;
    }
    if (valid == 0 || (valid < count && (op == MEDIAN || op == MODE || op == PERCENTILE)))
        return result_of(NAN, operands, count);
    if (op == MODE || op == NANMODE)
        return given(mode_of(sorted, valid));
    return result_of(percentile_of(sorted, valid, percent), operands, count);
}

static value place_of_extreme(int op, const value *operands, int count)
{
    int best = -1;
    for (int k = 0; k < count; k++) {
        const double x = operands[k].number;
        if (isnan(x) && op == ARGMAX)
            return result_of(NAN, operands, count);
        if (!isnan(x) && (best < 0 || (op == ARGMAX ? x > operands[best].number : x < operands[best].number)))
            best = k;
    }
    return given(best < 0 ? NAN : best + 1.0);
}

static int keys_up_to(const table *t, double x)
{
    int rank = 0;
    while (rank < t->count && t->keys[rank] <= x)
        rank++;
    return rank;
}

/* The slopes are entries of a table, so one that is NaN is NoData. */
static value interpolate(const table *t, value x)
{
    x = binary(TA_MIN, binary(TA_MAX, x, given(t->keys[0])), given(t->keys[t->count - 1]));
    const int k = keys_up_to(t, x.number) - 1;
    const double slope =
        k + 1 < t->count ? (t->values[k + 1] - t->values[k]) / (t->keys[k + 1] - t->keys[k]) : 0;
    const value along = binary(TA_SUBTRACT, x, given(t->keys[k]));
    return binary(TA_ADD, binary(TA_MULTIPLY, given(slope), along), given(t->values[k]));
}

static value look_up(const term *t, const value *operands)
{
    const value x = operands[0];
    if (isnan(x.number))
        return x;
    const int rank = keys_up_to(t->table, x.number);
    const bool found = rank > 0 && t->table->keys[rank - 1] == x.number;
    switch (t->op) {
    case CLASSIFY:
        return given(t->table->values[rank]);
    case ISIN:
        return given(found);
    case RECLASS:
        return found ? given(t->table->values[rank - 1]) : t->count > 1 ? operands[1] : given(NAN);
    default:
        return interpolate(t->table, x);
    }
}

static value bit_field(value of, double first, double last)
{
    const value field = binary(TA_BIT_AND, of, given(exp2(last + 1) - exp2(first)));
    return binary(TA_SHIFT_RIGHT, field, given(first));
}

static value power(const term *exponent, value a, value b)
{
    if (exponent->op == CONSTANT && b.number == 2)
        return binary(TA_MULTIPLY, a, a);
    if (exponent->op == CONSTANT && (b.number == 3 || b.number == 4)) {
        const value square = binary(TA_MULTIPLY, a, a);
        return binary(TA_MULTIPLY, square, b.number == 3 ? a : square);
    }
    if (exponent->op == CONSTANT && b.number == 0.5)
        return unary(TA_SQRT, a, TA_FLOAT64);
    return binary(TA_POWER, a, b);
}

static value apply(const formula *f, const term *t, const value *x, ta_tile *const *tiles)
{
    const term *first = &f->terms[t->operands[0]];
    if (t->table)
        return look_up(t, x);
    if (is_order_statistic(t->op))
        return order_statistic(t->op, t->constant, x, t->count);
    switch (t->op) {
    case WHERE:
        return where(x[0], x[1], x[2]);
    case ND:
        return binary(TA_DIVIDE, binary(TA_SUBTRACT, x[0], x[1]), binary(TA_ADD, x[0], x[1]));
    case CLIP:
        return binary(TA_MIN, binary(TA_MAX, x[0], x[1]), x[2]);
    case SKIPPING_AND:
        return x[0].number == 0 || x[1].number == 0 ? given(0) : binary(TA_AND, x[0], x[1]);
    case SKIPPING_OR:
        return fabs(x[0].number) > 0 || fabs(x[1].number) > 0 ? given(1) : binary(TA_OR, x[0], x[1]);
    case UNSIGNED_SHIFT:
        return binary(TA_SHIFT_RIGHT, binary(TA_BIT_AND, x[0], given(UINT32_MAX)), x[1]);
    case BITS:
        return bit_field(x[0], x[1].number, x[t->count - 1].number);
    case FOLD_MIN:
        return fold(TA_MIN, x, t->count);
    case FOLD_NANMIN:
        return fold(TA_MIN_VALID, x, t->count);
    case FOLD_MAX:
        return fold(TA_MAX, x, t->count);
    case MEAN:
        return binary(TA_DIVIDE, fold(TA_ADD, x, t->count), given(t->count));
    case ARGMAX:
    case NANARGMIN:
        return place_of_extreme(t->op, x, t->count);
    case NANSUM:
    case NANMEAN:
        return total_of_valid(x, t->count, t->op == NANMEAN);
    case TA_POWER:
        return power(&f->terms[t->operands[1]], x[0], x[1]);
    case TA_BIT_NOT:
        return unary(TA_BIT_NOT, x[0],
                     first->op == INPUT ? ta_tile_band(tiles[first->input], 0)->type.storage : TA_FLOAT64);
    default:
        return t->count == 2 ? binary((ta_binary_op)t->op, x[0], x[1])
                             : unary((ta_unary_op)t->op, x[0], TA_FLOAT64);
    }
}

static bool is_word_nodata(const term *t)
{
    return t->op == CONSTANT && isnan(t->constant);
}

/* The tile whose stored values a term only copies or hides, or NULL. */
static const ta_tile *copied_tile(const formula *f, const term *t, ta_tile *const *tiles, bool raw)
{
    if (t->op == WHERE) {
        const term *a = &f->terms[t->operands[1]], *b = &f->terms[t->operands[2]];
        return is_word_nodata(a) || is_word_nodata(b) ? copied_tile(f, is_word_nodata(a) ? b : a, tiles, raw)
                                                      : NULL;
    }
    if (t->op != INPUT && t->op != RAW)
        return NULL;
    const ta_scaling scaling = ta_tile_band(tiles[t->input], 0)->scaling;
    return raw || t->op == RAW || (scaling.scale == 1 && scaling.offset == 0) ? tiles[t->input] : NULL;
}

void evaluate_cell(const formula *f, ta_tile *const *tiles, int col, int row, bool raw, outcome *results)
{
    value values[MAX_TERMS], operands[MAX_OPERANDS] = {0};
    for (int i = 0; i < f->term_count; i++) {
        const term *t = &f->terms[i];
        if (!t->needed)
            continue;
        for (int k = 0; k < t->count; k++)
            operands[k] = values[t->operands[k]];
        values[i] = t->count > 0        ? apply(f, t, operands, tiles)
                    : t->op == CONSTANT ? given(t->constant)
                    : t->op == COL      ? given(col + 1)
                    : t->op == ROW      ? given(row + 1)
                                   : given(reference_load(tiles[t->input], 0, col, row, raw || t->op == RAW));
    }
    for (int k = 0; k < f->result_count; k++) {
        const value result =
            where(f->mask < 0 ? given(1) : values[f->mask], values[f->results[k]], given(NAN));
        const ta_tile *copied =
            isnan(result.number) ? NULL : copied_tile(f, &f->terms[f->results[k]], tiles, raw);
        results[k] = (outcome){copied ? stored_at(copied, 0, col, row) : result.number, result.undefined};
    }
}

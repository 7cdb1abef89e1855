/* The table of built-in functions, and the simple ones among them. */
#include "expr/functions.h"

#include <string.h>

#include "base/text.h"

/* Of one or two values */

static ta_term unary(const ta_function_call *f)
{
    return ta_unary(f->c, f->is->op, f->arguments);
}

static ta_term chain(const ta_function_call *f)
{
    ta_term result = f->arguments[0];
    for (int k = 1; k < f->count; k++)
        result = ta_binary(f->c, f->is->op, &result, &f->arguments[k]);
    return result;
}

static ta_term nothing(const ta_function_call *f)
{
    return value(NUMBER(TA_NODATA));
}

static ta_term unchanged(const ta_function_call *f)
{
    return f->arguments[0];
}

static ta_term to_number(const ta_function_call *f)
{
    return value(ARGUMENT(0));
}

static ta_term to_truth(const ta_function_call *f)
{
    return truth(OP(TA_NOT_EQUAL, ARGUMENT(0), NUMBER(0)));
}

static ta_term compare_with_infinity(const ta_function_call *f)
{
    const int size = OP(TA_ABS, ARGUMENT(0)), compared = OP(f->is->op, size, NUMBER(INFINITY));
    return truth(OP(TA_MERGE, compared, NUMBER(0)));
}

static ta_term nodata_to_number(const ta_function_call *f)
{
    return value(OP(TA_MERGE, ARGUMENT(0), f->count > 1 ? ARGUMENT(1) : NUMBER(0)));
}

static ta_term square(const ta_function_call *f)
{
    return value(OP(TA_MULTIPLY, ARGUMENT(0), ARGUMENT(0)));
}

static ta_term to_degrees(const ta_function_call *f)
{
    return value(OP(TA_MULTIPLY, ARGUMENT(0), NUMBER(180 / M_PI)));
}

static ta_term to_radians(const ta_function_call *f)
{
    return value(OP(TA_MULTIPLY, ARGUMENT(0), NUMBER(M_PI / 180)));
}

static ta_term logarithm(const ta_function_call *f)
{
    return value(f->count == 1 ? OP(TA_LOG, ARGUMENT(0)) : OP(TA_LOG_BASE, ARGUMENT(0), ARGUMENT(1)));
}

static ta_term exponential(const ta_function_call *f)
{
    return f->count == 1 ? ta_unary(f->c, TA_EXP, f->arguments) : chain(f);
}

static ta_term arctangent(const ta_function_call *f)
{
    return f->count == 1
               ? unary(f)
               : ta_refuse(f->c, f->at,
                           "GRASS's `atan(x, y)` has x first, and numpy's has y\nWrite `atan2(y, x)`.");
}

static ta_term rounded(const ta_function_call *f)
{
    const bool to_even = f->from_numpy || !ta_span_is(f->name, "round");
    if (f->count == 1)
        return value(OP(to_even ? TA_RINT : TA_ROUND, ARGUMENT(0)));
    if (!to_even && !f->arguments[1].name.start)
        return ta_refuse(f->c, f->at,
                         "the second argument of `round` is decimals in numpy, and a step in GRASS\n"
                         "Write `np.round(x, decimals)` or `round(x / step) * step`.");
    const double decimals = ta_constant_of(f->c, &f->arguments[1]);
    if (!(fabs(decimals) <= 22) || decimals != floor(decimals))
        return ta_refuse(f->c, f->arguments[1].span, "the decimals must be a whole number from -22 to 22");
    const int factor = NUMBER(pow(10, fabs(decimals)));
    const int whole = OP(TA_RINT, OP(decimals < 0 ? TA_DIVIDE : TA_MULTIPLY, ARGUMENT(0), factor));
    return value(OP(decimals < 0 ? TA_MULTIPLY : TA_DIVIDE, whole, factor));
}

static ta_term clip(const ta_function_call *f)
{
    return value(OP(TA_MIN, OP(TA_MAX, ARGUMENT(0), ARGUMENT(1)), ARGUMENT(2)));
}

/* Conditions */

static ta_term condition(const ta_function_call *f)
{
    const ta_term *a = f->arguments;
    if (f->count == 1)
        return to_truth(f);
    if (f->count < 4)
        return ta_select(f->c, &a[0], &a[1],
                         f->count == 3 ? &a[2] : &(ta_term){.node = NUMBER(0), .boolean = true});
    const int zero = NUMBER(0), rest = OP(TA_SELECT, ARGUMENT(0), ARGUMENT(3), ARGUMENT(2));
    return value(OP(TA_SELECT, OP(TA_GREATER, ARGUMENT(0), zero), ARGUMENT(1), rest));
}

static ta_term first_that_holds(const ta_function_call *f)
{
    const ta_term *conditions = &f->arguments[0], *choices = &f->arguments[1];
    if (!is_list(conditions) || !is_list(choices) || conditions->count != choices->count)
        return ta_refuse(f->c, f->at, "`select` needs a list of conditions, and one of as many values");
    ta_term result = value(f->count > 2 ? ARGUMENT(2) : NUMBER(0));
    for (int k = conditions->count - 1; k >= 0; k--)
        result = ta_select(f->c, &conditions->items[k], &choices->items[k], &result);
    return result;
}

/* Bands and places */

static ta_term normalised_difference(const ta_function_call *f)
{
    const int difference = OP(TA_SUBTRACT, ARGUMENT(0), ARGUMENT(1));
    return value(OP(TA_DIVIDE, difference, OP(TA_ADD, ARGUMENT(0), ARGUMENT(1))));
}

static ta_term stored_values(const ta_function_call *f)
{
    ta_graph *graph = f->c->graph;
    ta_node band = graph->nodes[ARGUMENT(0)];
    if (band.is.op != TA_OP_BAND)
        return ta_refuse(f->c, f->arguments[0].span, "`raw` takes a band, as in `raw(A)` or `raw(A[2])`");
    band.is.raw = true;
    const int node = ta_graph_add(graph, band.is, NULL, 0);
    graph->nodes[node].each = ta_compiling(f->c) ? band.each : 0;
    return value(node);
}

static ta_term bit_field(const ta_function_call *f)
{
    const double first = ta_constant_of(f->c, &f->arguments[1]),
                 last = ta_constant_of(f->c, &f->arguments[f->count - 1]);
    if (!(first >= 0 && first <= last && last <= 52) || first != floor(first) || last != floor(last))
        return ta_refuse(f->c, f->arguments[1].span, "bits are numbered from 0 to 52, the lower first");
    const ta_term field =
        ta_binary(f->c, TA_BIT_AND, f->arguments, &(ta_term){.node = NUMBER(exp2(last + 1) - exp2(first))});
    return (ta_term){.node = OP(TA_MULTIPLY, field.node, NUMBER(exp2(-first))), .boolean = f->count == 2};
}

static int leaf(const ta_function_call *f, int op, int number)
{
    return ta_graph_add(f->c->graph, (ta_operation){op, .number = number}, NULL, 0);
}

static ta_term position(const ta_function_call *f)
{
    const int from_zero = leaf(f, f->is->op, 0);
    return value(OP(TA_ADD, from_zero, NUMBER(1)));
}

static ta_term coordinate(const ta_function_call *f)
{
    int sum = leaf(f, TA_OP_GRID, f->is->grid_number);
    for (int axis = 0; axis < 2; axis++) {
        const int half = NUMBER(0.5), step = leaf(f, TA_OP_GRID, f->is->grid_number + 1 + axis);
        sum = OP(TA_ADD, sum,
                 OP(TA_MULTIPLY, OP(TA_ADD, leaf(f, axis ? TA_OP_ROW : TA_OP_COL, 0), half), step));
    }
    return value(sum);
}

static ta_term grid_size(const ta_function_call *f)
{
    return value(leaf(f, TA_OP_GRID, f->is->grid_number));
}

static ta_term cell_size(const ta_function_call *f)
{
    const int along_x = leaf(f, TA_OP_GRID, f->is->grid_number);
    return value(OP(TA_HYPOT, along_x, leaf(f, TA_OP_GRID, f->is->grid_number + 3)));
}

static ta_term focal(const ta_function_call *f)
{
    return ta_focal_term(f->c, f->is->focal, f->arguments, f->count);
}

/* Of the whole raster */

double ta_fraction_of(const ta_function_call *f, const ta_term *percent)
{
    const double number = ta_constant_of(f->c, percent);
    if (!(number >= 0 && number <= 100))
        ta_refuse(f->c, percent->span, "a percentile is from 0 to 100");
    return number / 100;
}

static ta_term global(const ta_function_call *f)
{
    const double fraction = f->count > 1 ? ta_fraction_of(f, &f->arguments[1]) : 0;
    return value(ta_global_node(f->c, f->is->global, ARGUMENT(0), fraction));
}

enum { ANY = INT32_MAX };

/* clang-format off */
#define ONE(names, code) {names, 1, 1, unary, .op = (code)}
#define TWO(names, code) {names, 2, 2, chain, .op = (code)}
#define SEVERAL(names, ...) {names, 1, ANY, __VA_ARGS__, .keyword = "axis"}
#define GLOBAL(names, code) {names, 1, 1, global, .global = (code)}
#define FOCAL(names, code) {names, 2, 3, focal, .focal = (code)}
static const ta_function casts[] = {
    {"float double single float32 float64 float_", 1, 1, .build = to_number},
    ONE("int int8 uint8 byte int16 uint16 int32 uint32 int64 uint64", TA_TRUNC),
    {"bool bool_", 1, 1, .build = to_truth}};
static const ta_function functions[] = {
    {"where", 3, 3, .build = condition}, {"if", 1, 4, .build = condition},
    {"select", 2, 3, first_that_holds, .keyword = "default"},
    {"null nodata", 0, 0, .build = nothing},
    ONE("isnodata isnull isnan", TA_IS_NODATA), ONE("isvalid", TA_IS_VALID),
    {"isfinite", 1, 1, compare_with_infinity, .op = TA_LESS}, {"isinf", 1, 1, compare_with_infinity, .op = TA_EQUAL},
    {"coalesce", 2, ANY, chain, .op = TA_MERGE}, {"nan_to_num", 1, 2, nodata_to_number, .keyword = "nan"},
    {"nd", 2, 2, .build = normalised_difference}, {"raw", 1, 1, .build = stored_values},
    {"bit", 2, 2, .build = bit_field}, {"bits", 3, 3, .build = bit_field},

    SEVERAL("min amin", ta_build_extreme, TA_MIN), SEVERAL("max amax", ta_build_extreme, TA_MAX),
    SEVERAL("nanmin nmin", ta_build_extreme, TA_MIN_VALID), SEVERAL("nanmax nmax", ta_build_extreme, TA_MAX_VALID),
    {"minimum", 2, ANY, chain, .op = TA_MIN}, {"maximum", 2, ANY, chain, .op = TA_MAX},
    {"fmin", 2, ANY, chain, .op = TA_MIN_VALID}, {"fmax", 2, ANY, chain, .op = TA_MAX_VALID},
    SEVERAL("sum", ta_build_sum), SEVERAL("nansum", ta_build_sum, .skips_nodata = true),
    SEVERAL("mean avg average", ta_build_mean), SEVERAL("nanmean", ta_build_mean, .skips_nodata = true),
    SEVERAL("std", ta_build_deviation), SEVERAL("nanstd", ta_build_deviation, .skips_nodata = true),
    SEVERAL("median", ta_build_order_statistic, TA_OP_MEDIAN),
    SEVERAL("nanmedian nmedian", ta_build_order_statistic, TA_OP_MEDIAN, .skips_nodata = true),
    SEVERAL("mode", ta_build_order_statistic, TA_OP_MODE),
    SEVERAL("nmode", ta_build_order_statistic, TA_OP_MODE, .skips_nodata = true),
    {"percentile", 2, 3, ta_build_percentile, TA_OP_MEDIAN, "axis", .takes_bands = true},
    {"nanpercentile", 2, 3, ta_build_percentile, TA_OP_MEDIAN, "axis", .takes_bands = true, .skips_nodata = true},
    SEVERAL("argmin", ta_build_place_of_extreme, TA_LESS, .takes_bands = true),
    SEVERAL("nanargmin", ta_build_place_of_extreme, TA_LESS, .takes_bands = true, .skips_nodata = true),
    SEVERAL("argmax", ta_build_place_of_extreme, TA_GREATER, .takes_bands = true),
    SEVERAL("nanargmax", ta_build_place_of_extreme, TA_GREATER, .takes_bands = true, .skips_nodata = true),
    {"array stack", 1, 1, .build = unchanged},

    ONE("floor", TA_FLOOR), ONE("ceil", TA_CEIL), ONE("trunc fix", TA_TRUNC), ONE("rint", TA_RINT),
    {"round around", 1, 2, rounded, .keyword = "decimals"},
    ONE("abs absolute fabs", TA_ABS), ONE("sign", TA_SIGN), ONE("sqrt", TA_SQRT), {"square", 1, 1, .build = square},
    {"exp", 1, 2, exponential, .op = TA_POWER}, {"log", 1, 2, .build = logarithm},
    ONE("ln", TA_LOG), ONE("log2", TA_LOG2), ONE("log10", TA_LOG10), TWO("pow power", TA_POWER), TWO("hypot", TA_HYPOT),
    TWO("mod remainder", TA_MODULO), TWO("fmod", TA_FMOD), {"clip", 3, 3, .build = clip},

    ONE("sin", TA_SIN), ONE("cos", TA_COS), ONE("tan", TA_TAN), ONE("asin arcsin", TA_ASIN), ONE("acos arccos", TA_ACOS),
    {"atan arctan", 1, 2, arctangent, .op = TA_ATAN}, TWO("atan2 arctan2", TA_ATAN2),
    ONE("sinh", TA_SINH), ONE("cosh", TA_COSH), ONE("tanh", TA_TANH),
    {"degrees rad2deg", 1, 1, .build = to_degrees}, {"radians deg2rad", 1, 1, .build = to_radians},

    TWO("add", TA_ADD), TWO("subtract", TA_SUBTRACT), TWO("multiply", TA_MULTIPLY), TWO("divide true_divide", TA_DIVIDE),
    TWO("floor_divide", TA_FLOOR_DIVIDE), ONE("negative", TA_NEGATE),
    TWO("equal", TA_EQUAL), TWO("not_equal", TA_NOT_EQUAL), TWO("less", TA_LESS), TWO("less_equal", TA_LESS_EQUAL),
    TWO("greater", TA_GREATER), TWO("greater_equal", TA_GREATER_EQUAL),
    {"logical_and and", 2, ANY, chain, .op = TA_AND}, {"logical_or or", 2, ANY, chain, .op = TA_OR},
    TWO("logical_xor", TA_XOR), ONE("logical_not not", TA_NOT),
    TWO("bitwise_and", TA_BIT_AND), TWO("bitwise_or", TA_BIT_OR), TWO("bitwise_xor xor", TA_BIT_XOR),
    ONE("bitwise_not invert", TA_BIT_NOT), TWO("left_shift", TA_SHIFT_LEFT), TWO("right_shift", TA_SHIFT_RIGHT),

    {"classify", 2, 3, .build = ta_build_classify}, {"digitize", 2, 2, ta_build_digitize, .keyword = "bins"},
    {"reclass", 2, 3, ta_build_reclass, .keyword = "default"}, {"isin", 2, 2, .build = ta_build_is_in},
    {"graph interp", 3, ANY, .build = ta_build_piecewise_linear},

    FOCAL("focal_sum", TA_FOCAL_SUM), FOCAL("focal_mean", TA_FOCAL_MEAN), FOCAL("focal_min", TA_FOCAL_MIN),
    FOCAL("focal_max", TA_FOCAL_MAX), FOCAL("focal_stddev focal_std", TA_FOCAL_STDDEV), FOCAL("focal_mode", TA_FOCAL_MODE),
    FOCAL("focal_median", TA_FOCAL_MEDIAN), FOCAL("focal_gaussian", TA_FOCAL_GAUSSIAN),

    GLOBAL("global_mean", TA_GLOBAL_MEAN), GLOBAL("global_std global_stddev", TA_GLOBAL_STD), GLOBAL("otsu", TA_GLOBAL_OTSU),
    GLOBAL("global_min", TA_GLOBAL_MIN), GLOBAL("global_max", TA_GLOBAL_MAX),
    {"global_percentile", 2, 2, global, .global = TA_GLOBAL_PERCENTILE},

    {"col", 0, 0, position, .op = TA_OP_COL}, {"row", 0, 0, position, .op = TA_OP_ROW},
    {"x", 0, 0, coordinate, .grid_number = 0}, {"y", 0, 0, coordinate, .grid_number = 3},
    {"ncols", 0, 0, grid_size, .grid_number = TA_GRID_COLS}, {"nrows", 0, 0, grid_size, .grid_number = TA_GRID_ROWS},
    {"ewres", 0, 0, cell_size, .grid_number = 1}, {"nsres", 0, 0, cell_size, .grid_number = 2}};
/* clang-format on */

/* The function that has the guess's very word. The others are offered to it. */
static const ta_function *find(const ta_function *list, size_t count, ta_guess *guess)
{
    for (const ta_function *f = list; f < list + count; f++)
        for (const char *name = f->names; *name;) {
            const ta_text_span word = {name, name + strcspn(name, " ")};
            ta_guess_offer(guess, word, true);
            if (guess->best.start == name && guess->distance == 0)
                return f;
            name = word.end + (*word.end == ' ');
        }
    return NULL;
}

void ta_offer_functions(ta_guess *guess)
{
    find(functions, TA_COUNT_OF(functions), guess);
}

ta_term ta_cast(ta_compiler *c, const ta_token *type, const ta_term *value)
{
    ta_guess guess = {.misspelt = type->word};
    ta_strip_numpy(&guess.misspelt);
    const ta_function_call f = {c, find(casts, TA_COUNT_OF(casts), &guess), .arguments = value, .count = 1};
    return f.is ? f.is->build(&f)
                : ta_refuse(c, type->span, "this is not a type\nWrite `float`, `int` or `bool`.");
}

static ta_term refuse_unknown(const ta_function_call *f, const ta_guess *guess)
{
    char name[16];
    ta_format(name, sizeof name, "%.*s", TA_SPAN_TEXT(f->name));
    const ta_index *index = ta_index_find(name);
    if (index)
        return ta_refuse(f->c, f->at,
                         "`%s` takes no arguments, since tools order them differently\n"
                         "Write `%s`, or the name alone with inputs that are named so.",
                         name, index->formula);
    if (guess->best.start)
        return ta_refuse(f->c, f->at, "there is no function `%.*s`\nDid you mean `%.*s`?",
                         TA_SPAN_TEXT(f->name), TA_SPAN_TEXT(guess->best));
    return ta_refuse(f->c, f->at,
                     "there is no function `%.*s`\nThe manual's formulas.md lists them. A product needs `*`, "
                     "and `A.abs()` is written `abs(A)`.",
                     TA_SPAN_TEXT(f->name));
}

ta_term ta_call(ta_compiler *c, const ta_token *name, const ta_term *arguments, int count)
{
    ta_function_call f = {c, .at = name->span, .name = name->word, .arguments = arguments, .count = count};
    f.from_numpy = ta_strip_numpy(&f.name);
    ta_guess guess = {.misspelt = f.name};
    if (!(f.is = find(functions, TA_COUNT_OF(functions), &guess)) &&
        !(f.is = find(casts, TA_COUNT_OF(casts), &guess)))
        return refuse_unknown(&f, &guess);
    for (int k = count - 1; k >= 0; k--) {
        const ta_text_span keyword = arguments[k].name;
        if (keyword.start && !(k > 0 && f.is->build == focal) &&
            !(k > 0 && k == count - 1 && f.is->keyword && ta_span_is(keyword, f.is->keyword)))
            return ta_refuse(
                c, keyword,
                "`%.*s` takes no `%.*s =` here\nWrite `==` to compare, and give arguments in their order.",
                TA_SPAN_TEXT(f.name), TA_SPAN_TEXT(keyword));
    }
    if (count < f.is->least || count > f.is->most)
        return ta_refuse(c, f.at, "`%.*s` takes %s%d arguments, not %d", TA_SPAN_TEXT(f.name),
                         f.is->least == f.is->most ? ""
                         : count < f.is->least     ? "at least "
                                                   : "at most ",
                         count < f.is->least ? f.is->least : f.is->most, count);
    return f.is->build(&f);
}

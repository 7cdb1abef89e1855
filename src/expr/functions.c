/* The built-in functions, each made from the graph's few operations. */
#include <string.h>

#include "algebra/stack.h"
#include "base/text.h"
#include "expr/compiler.h"

typedef struct call call;

typedef struct {
    const char *names; /* with spaces between */
    int least, most;   /* arguments */
    ta_term (*build)(const call *f);
    int op;
    const char *keyword; /* that its last argument may have */
} function;

struct call {
    ta_compiler *c;
    const function *is;
    ta_text_span at, name;
    bool from_numpy;
    const ta_term *arguments;
    int count;
};

enum { ANY = INT32_MAX, SKIPS = 1 << 10, ACROSS = 1 << 11 };

#define OP(...) TA_GRAPH_OP(f->c->graph, __VA_ARGS__)
#define NUMBER(value) ta_graph_constant(f->c->graph, value)
#define ARGUMENT(k) ta_value_of(f->c, &f->arguments[k])

static ta_term value(int node)
{
    return (ta_term){.node = node};
}

static ta_term truth(int node)
{
    return (ta_term){.node = node, .boolean = true};
}

/* Of one or two values */

static ta_term unary(const call *f)
{
    return ta_unary(f->c, f->is->op, f->arguments);
}

static ta_term chain(const call *f)
{
    ta_term result = f->arguments[0];
    for (int k = 1; k < f->count; k++)
        result = ta_binary(f->c, f->is->op, &result, &f->arguments[k]);
    return result;
}

static ta_term nothing(const call *f)
{
    return value(NUMBER(TA_NODATA));
}

static ta_term unchanged(const call *f)
{
    return f->is->op ? value(ARGUMENT(0)) : f->arguments[0];
}

static ta_term to_truth(const call *f)
{
    return truth(OP(TA_NOT_EQUAL, ARGUMENT(0), NUMBER(0)));
}

static ta_term compare_with_infinity(const call *f)
{
    const int size = OP(TA_ABS, ARGUMENT(0)), compared = OP(f->is->op, size, NUMBER(INFINITY));
    return truth(OP(TA_MERGE, compared, NUMBER(0)));
}

static ta_term nodata_to_number(const call *f)
{
    return value(OP(TA_MERGE, ARGUMENT(0), f->count > 1 ? ARGUMENT(1) : NUMBER(0)));
}

static ta_term square(const call *f)
{
    return value(OP(TA_MULTIPLY, ARGUMENT(0), ARGUMENT(0)));
}

static ta_term convert_angle(const call *f)
{
    return value(OP(TA_MULTIPLY, ARGUMENT(0), NUMBER(f->is->op ? 180 / M_PI : M_PI / 180)));
}

static ta_term logarithm(const call *f)
{
    return value(f->count == 1 ? OP(TA_LOG, ARGUMENT(0)) : OP(TA_LOG_BASE, ARGUMENT(0), ARGUMENT(1)));
}

static ta_term exponential(const call *f)
{
    return f->count == 1 ? ta_unary(f->c, TA_EXP, f->arguments) : chain(f);
}

static ta_term arctangent(const call *f)
{
    return f->count == 1
               ? unary(f)
               : ta_refuse(f->c, f->at,
                           "GRASS's `atan(x, y)` has x first, and numpy's has y\nWrite `atan2(y, x)`.");
}

static ta_term rounded(const call *f)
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

static ta_term clip(const call *f)
{
    return value(OP(TA_MIN, OP(TA_MAX, ARGUMENT(0), ARGUMENT(1)), ARGUMENT(2)));
}

/* Conditions */

static ta_term condition(const call *f)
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

static bool is_list(const ta_term *term)
{
    return term->kind == TA_TERM_LIST || term->kind == TA_TERM_TUPLE;
}

static ta_term first_that_holds(const call *f)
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

static ta_term normalised_difference(const call *f)
{
    const int difference = OP(TA_SUBTRACT, ARGUMENT(0), ARGUMENT(1));
    return value(OP(TA_DIVIDE, difference, OP(TA_ADD, ARGUMENT(0), ARGUMENT(1))));
}

static ta_term stored_values(const call *f)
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

static ta_term bit_field(const call *f)
{
    const double first = ta_constant_of(f->c, &f->arguments[1]),
                 last = ta_constant_of(f->c, &f->arguments[f->count - 1]);
    if (!(first >= 0 && first <= last && last <= 52) || first != floor(first) || last != floor(last))
        return ta_refuse(f->c, f->arguments[1].span, "bits are numbered from 0 to 52, the lower first");
    const ta_term field =
        ta_binary(f->c, TA_BIT_AND, f->arguments, &(ta_term){.node = NUMBER(exp2(last + 1) - exp2(first))});
    return (ta_term){.node = OP(TA_MULTIPLY, field.node, NUMBER(exp2(-first))), .boolean = f->count == 2};
}

static int leaf(const call *f, int op, int number)
{
    return ta_graph_add(f->c->graph, (ta_operation){op, .number = number}, NULL, 0);
}

static ta_term position(const call *f)
{
    const int from_zero = leaf(f, f->is->op, 0);
    return value(OP(TA_ADD, from_zero, NUMBER(1)));
}

static ta_term coordinate(const call *f)
{
    int sum = leaf(f, TA_OP_GRID, f->is->op);
    for (int axis = 0; axis < 2; axis++) {
        const int half = NUMBER(0.5), step = leaf(f, TA_OP_GRID, f->is->op + 1 + axis);
        sum = OP(TA_ADD, sum,
                 OP(TA_MULTIPLY, OP(TA_ADD, leaf(f, axis ? TA_OP_ROW : TA_OP_COL, 0), half), step));
    }
    return value(sum);
}

static ta_term grid_size(const call *f)
{
    return value(leaf(f, TA_OP_GRID, f->is->op));
}

static ta_term cell_size(const call *f)
{
    const int along_x = leaf(f, TA_OP_GRID, f->is->op);
    return value(OP(TA_HYPOT, along_x, leaf(f, TA_OP_GRID, f->is->op + 3)));
}

static ta_term focal(const call *f)
{
    return ta_focal_term(f->c, (ta_focal_op)f->is->op, f->arguments, f->count);
}

/* Of the whole raster */

static double fraction_of(const call *f, const ta_term *percent)
{
    const double number = ta_constant_of(f->c, percent);
    if (!(number >= 0 && number <= 100))
        ta_refuse(f->c, percent->span, "a percentile is from 0 to 100");
    return number / 100;
}

static ta_term global(const call *f)
{
    const double fraction = f->count > 1 ? fraction_of(f, &f->arguments[1]) : 0;
    return value(ta_global_node(f->c, (ta_global_kind)f->is->op, ARGUMENT(0), fraction));
}

/* Of several values */

typedef struct {
    int *nodes, count;
} values;

/* The name of what it would be over a whole raster, or NULL. */
static const char *global_of(const function *is)
{
    static const char *const names[][2] = {{"mean", "global_mean(x)"},
                                           {"std", "global_std(x)"},
                                           {"min", "global_min(x)"},
                                           {"max", "global_max(x)"},
                                           {"median", "global_percentile(x, 50)"},
                                           {"percentile", "global_percentile(x, p)"}};
    const char *name = is->names + (strncmp(is->names, "nan", 3) == 0 ? 3 : 0);
    for (size_t i = 0; i < TA_COUNT_OF(names); i++)
        if (strncmp(name, names[i][0], strlen(names[i][0])) == 0)
            return names[i][1];
    return NULL;
}

static void refuse_lone_value(const call *f, bool has_bands)
{
    const char *whole = global_of(f->is);
    char advice[80] = "Take that number from `tilealg info --stats`, and write it in the formula.";
    if (whole)
        ta_format(advice, sizeof advice, "Write `%s` for one value of the whole raster.", whole);
    ta_refuse(f->c, f->at, "`%.*s` works cell by cell, and needs several values%s%s", TA_SPAN_TEXT(f->name),
              !has_bands ? ": it is no statistic of a whole raster\n"
              : whole    ? "\nAdd `axis=0` for all the bands of an input. "
                         : "\nAdd `axis=0` for all the bands of an input.",
              whole || !has_bands ? advice : "");
}

/* Whether a lone value stands for its bands with no `axis=0`: where numpy's users cannot mean all cells. */
static bool means_its_bands(const call *f)
{
    const int node = ARGUMENT(0);
    return f->c->graph->nodes[node].each &&
           (ta_graph_first_each(f->c->graph, node)->table_size || (f->is->op & ACROSS && !f->from_numpy));
}

static values gather(const call *f)
{
    const ta_term *items = f->arguments, *last = &items[f->count - 1];
    const bool has_axis = f->count == 2 && (last->name.start || is_list(items));
    const bool is_lone = f->count == 1 && !is_list(items);
    int count = f->count - has_axis;
    if (has_axis && ta_constant_of(f->c, last) != 0)
        ta_refuse(f->c, last->span, "only `axis=0`, across bands, works cell by cell");
    else if (last->name.start && !has_axis)
        ta_refuse(f->c, last->name, "with `axis=0`, put the values in one list");
    else if (f->from_numpy && !has_axis && count == 2 && f->is->least == 1 &&
             f->c->graph->nodes[last->node].is.op == TA_OP_CONSTANT)
        ta_refuse(f->c, last->span,
                  "numpy takes this for an axis\nWrite `axis=0` for all bands, or drop `np.` for a value.");
    else if (is_lone && !means_its_bands(f))
        refuse_lone_value(f, f->c->graph->nodes[ARGUMENT(0)].each > 0);
    const bool all_bands = (has_axis || is_lone) && !is_list(items);
    if (all_bands && (count = f->c->graph->nodes[ARGUMENT(0)].each) == 0)
        ta_refuse(f->c, items->span, "`axis=0` needs a list, or an input of several bands");
    if (is_list(items) && f->count - has_axis == 1) {
        count = items->count;
        items = items->items;
    }
    if (count == 0)
        ta_refuse(f->c, f->arguments->span, "this list is empty");
    const values all = {ta_scratch(f->c, (size_t)count, sizeof(int)), count};
    if (all.nodes && all_bands)
        ta_graph_expand(f->c->graph, items->node, all.nodes);
    for (int k = 0; all.nodes && !all_bands && k < count; k++)
        all.nodes[k] = ta_value_of(f->c, &items[k]);
    return all.nodes ? all : (values){0};
}

static int fold(const call *f, int op, values all)
{
    int result = all.count ? all.nodes[0] : TA_NODATA_NODE;
    for (int k = 1; k < all.count; k++)
        result = OP(op, result, all.nodes[k]);
    return result;
}

static ta_term extreme(const call *f)
{
    return value(fold(f, f->is->op, gather(f)));
}

/* Their sum, or their mean. */
static int total(const call *f, values all, bool divided)
{
    if (!(f->is->op & SKIPS)) {
        const int sum = fold(f, TA_ADD, all);
        return divided ? OP(TA_DIVIDE, sum, NUMBER(all.count)) : sum;
    }
    const int zero = NUMBER(0);
    int sum = zero, valid = zero;
    for (int k = 0; k < all.count; k++) {
        sum = OP(TA_ADD, sum, OP(TA_MERGE, all.nodes[k], zero));
        valid = OP(TA_ADD, valid, OP(TA_IS_VALID, all.nodes[k]));
    }
    return OP(TA_SELECT, valid, divided ? OP(TA_DIVIDE, sum, valid) : sum, TA_NODATA_NODE);
}

static ta_term sum_or_mean(const call *f)
{
    return value(total(f, gather(f), (f->is->op & ~SKIPS) == TA_DIVIDE));
}

static ta_term deviation(const call *f)
{
    const values all = gather(f);
    const int mean = total(f, all, true);
    for (int k = 0; k < all.count; k++) {
        const int difference = OP(TA_SUBTRACT, all.nodes[k], mean);
        all.nodes[k] = OP(TA_MULTIPLY, difference, difference);
    }
    return value(OP(TA_SQRT, total(f, all, true)));
}

static ta_term by_order(const call *f, double fraction)
{
    const values all = gather(f);
    const ta_operation is = {f->is->op & ~(SKIPS | ACROSS), .flags = f->is->op & SKIPS ? TA_SKIPS_NODATA : 0,
                             .number = fraction};
    return value(ta_graph_add(f->c->graph, is, all.nodes, all.count));
}

static ta_term order_statistic(const call *f)
{
    return by_order(f, 0.5);
}

static ta_term percentile(const call *f)
{
    if (f->arguments[1].name.start)
        return ta_refuse(f->c, f->arguments[1].name,
                         "the percentile comes second, as in `percentile(A, 90)`");
    if (f->count == 3 && !f->arguments[2].name.start && !is_list(f->arguments) && !f->from_numpy)
        return ta_refuse(f->c, f->at, "put the values in one list, as in `percentile([A, B], 90)`");
    ta_term others[2] = {f->arguments[0], f->arguments[f->count - 1]};
    others[1].name = ta_span_of("axis");
    call rest = *f;
    rest.arguments = others;
    rest.count--;
    return by_order(&rest, fraction_of(f, &f->arguments[1]));
}

/* The first on a tie. As numpy's it counts from 0. */
static ta_term place_of_extreme(const call *f)
{
    const values all = gather(f);
    const bool skips = f->is->op & SKIPS, is_max = (f->is->op & ~(SKIPS | ACROSS)) == TA_GREATER;
    const int keep = is_max ? (skips ? TA_MAX_VALID : TA_MAX) : (skips ? TA_MIN_VALID : TA_MIN);
    int place = TA_NODATA_NODE, best = TA_NODATA_NODE;
    for (int k = 0; k < all.count; k++) {
        const int next = all.nodes[k], number = NUMBER(k + !f->from_numpy);
        int wins = k ? OP(is_max ? TA_GREATER : TA_LESS, next, best) : OP(TA_IS_VALID, next);
        if (k && skips)
            wins = OP(TA_MERGE, wins, OP(TA_IS_VALID, next));
        place = OP(TA_SELECT, wins, number, place);
        best = k ? OP(keep, best, next) : next;
    }
    return value(place);
}

/* Classes and tables */

/* Entry 0 is for values below the first key, and entry k for those from key k up. */
typedef struct {
    double *keys, *values;
    int count;
} table;

static table new_table(const call *f, int count)
{
    if (count < 1)
        ta_refuse(f->c, f->at, "`%.*s` needs a list of numbers, such as `[1, 2]`", TA_SPAN_TEXT(f->name));
    double *numbers = ta_scratch(f->c, 2 * ((size_t)count + 1), sizeof *numbers);
    return numbers ? (table){numbers, numbers + count + 1, count} : (table){0};
}

static void set_key(const call *f, table t, int k, const ta_term *key, bool must_rise)
{
    t.keys[k] = ta_constant_of(f->c, key);
    if (isnan(t.keys[k]))
        ta_refuse(f->c, key->span,
                  "NoData cannot be looked up\nWrite `coalesce(x, value)` or `isnodata(x)`.");
    else if (must_rise && k > 1 && t.keys[k] <= t.keys[k - 1])
        ta_refuse(f->c, key->span, "these numbers must rise");
}

static int look_up(const call *f, int op, int node, const double *numbers, int count)
{
    return numbers ? ta_graph_lookup(f->c->graph, op, node, numbers, count) : TA_NODATA_NODE;
}

static int rank_in(const call *f, int node, table t)
{
    return look_up(f, TA_OP_RANK, node, t.keys ? t.keys + 1 : NULL, t.count);
}

static ta_term classify(const call *f)
{
    const ta_term *breaks = &f->arguments[1], *classes = f->count > 2 ? &f->arguments[2] : NULL;
    if (f->count > 2 && (!is_list(classes) || classes->count != breaks->count + 1))
        return ta_refuse(f->c, classes->span, "%d breaks need a list of %d values", breaks->count,
                         breaks->count + 1);
    const table t = new_table(f, is_list(breaks) ? breaks->count : 0);
    for (int k = 0; t.keys && k <= t.count; k++) {
        if (k > 0)
            set_key(f, t, k, &breaks->items[k - 1], true);
        t.values[k] = classes ? ta_constant_of(f->c, &classes->items[k]) : k + f->is->op;
    }
    return value(look_up(f, TA_OP_PICK, rank_in(f, ARGUMENT(0), t), t.values, t.count + 1));
}

/* The keys and values of `{key: value, [key, key]: value}`, or the keys of a list, sorted. */
static table read_table(const call *f, const ta_term *given)
{
    const int stride = given->kind == TA_TERM_TABLE ? 2 : 1;
    int count = 0;
    for (int k = 0; k < given->count; k += stride)
        count += is_list(&given->items[k]) ? given->items[k].count : 1;
    const table t = new_table(f, count);
    double(*pairs)[2] = ta_scratch(f->c, (size_t)count, sizeof *pairs);
    if (!pairs || !t.keys)
        return (table){0};
    for (int k = 0, next = 0; k < given->count; k += stride) {
        const ta_term *key = &given->items[k];
        for (int i = 0; i < (is_list(key) ? key->count : 1); i++, next++) {
            set_key(f, t, 0, is_list(key) ? &key->items[i] : key, false);
            pairs[next][0] = t.keys[0];
            pairs[next][1] = stride == 2 ? ta_constant_of(f->c, key + 1) : 1;
        }
    }
    qsort(pairs, (size_t)count, sizeof *pairs, ta_compare_doubles);
    for (int k = 0; k <= count; k++) {
        t.keys[k] = pairs[TA_MAX_OF(k - 1, 0)][0];
        t.values[k] = pairs[TA_MAX_OF(k - 1, 0)][1];
        if (k > 1 && stride == 2 && t.keys[k] == t.keys[k - 1])
            ta_refuse(f->c, given->span, "%g is in this table twice", t.keys[k]);
    }
    return t;
}

static ta_term match(const call *f)
{
    const bool gives_values = f->is->op;
    if (gives_values != (f->arguments[1].kind == TA_TERM_TABLE))
        return ta_refuse(f->c, f->arguments[1].span, "`%.*s` needs %s", TA_SPAN_TEXT(f->name),
                         gives_values ? "a table, such as `{11: 1, [41, 42]: 2}`"
                                      : "a list, such as `[4, 5, 6]`");
    const table t = read_table(f, &f->arguments[1]);
    const int x = ARGUMENT(0), rank = rank_in(f, x, t);
    const int found = OP(TA_EQUAL, x, look_up(f, TA_OP_PICK, rank, t.keys, t.count + 1));
    if (!gives_values)
        return truth(found);
    return value(OP(TA_SELECT, found, look_up(f, TA_OP_PICK, rank, t.values, t.count + 1),
                    f->count > 2 ? ARGUMENT(2) : TA_NODATA_NODE));
}

static ta_term piecewise_linear(const call *f)
{
    const ta_term *a = f->arguments;
    const bool in_lists = f->count == 3 && is_list(&a[1]) && is_list(&a[2]);
    if (in_lists ? a[1].count != a[2].count : f->count % 2 == 0)
        return ta_refuse(f->c, f->at, "`%.*s` needs a y for every x", TA_SPAN_TEXT(f->name));
    const table t = new_table(f, in_lists ? a[1].count : f->count / 2);
    double *slopes = ta_scratch(f->c, (size_t)t.count + 1, sizeof *slopes);
    if (!slopes || !t.keys)
        return value(TA_NODATA_NODE);
    for (int k = 1; k <= t.count; k++) {
        const ta_term *x = in_lists ? &a[1].items[k - 1] : &a[2 * k - 1];
        set_key(f, t, k, x, true);
        t.values[k] = ta_constant_of(f->c, in_lists ? &a[2].items[k - 1] : x + 1);
        if (k > 1)
            slopes[k - 1] = (t.values[k] - t.values[k - 1]) / (t.keys[k] - t.keys[k - 1]);
    }
    const int above_first = OP(TA_MAX, ARGUMENT(0), NUMBER(t.keys[1])),
              x = OP(TA_MIN, above_first, NUMBER(t.keys[t.count]));
    const int rank = rank_in(f, x, t),
              along = OP(TA_SUBTRACT, x, look_up(f, TA_OP_PICK, rank, t.keys, t.count + 1));
    const int rise = OP(TA_MULTIPLY, look_up(f, TA_OP_PICK, rank, slopes, t.count + 1), along);
    return value(OP(TA_ADD, rise, look_up(f, TA_OP_PICK, rank, t.values, t.count + 1)));
}

/* clang-format off */
#define ONE(names, code) {names, 1, 1, unary, .op = (code)}
#define TWO(names, code) {names, 2, 2, chain, .op = (code)}
#define SEVERAL(names, build, code) {names, 1, ANY, build, code, "axis"}
#define GLOBAL(names, code) {names, 1, 1, global, .op = (code)}
#define FOCAL(names, code) {names, 2, 3, focal, .op = (code)}
static const function casts[] = {
    {"float double single float32 float64 float_", 1, 1, unchanged, .op = true},
    ONE("int int8 uint8 byte int16 uint16 int32 uint32 int64 uint64", TA_TRUNC),
    {"bool bool_", 1, 1, .build = to_truth}};
static const function functions[] = {
    {"where", 3, 3, .build = condition}, {"if", 1, 4, .build = condition},
    {"select", 2, 3, first_that_holds, .keyword = "default"},
    {"null nodata", 0, 0, .build = nothing},
    ONE("isnodata isnull isnan", TA_IS_NODATA), ONE("isvalid", TA_IS_VALID),
    {"isfinite", 1, 1, compare_with_infinity, .op = TA_LESS}, {"isinf", 1, 1, compare_with_infinity, .op = TA_EQUAL},
    {"coalesce", 2, ANY, chain, .op = TA_MERGE}, {"nan_to_num", 1, 2, nodata_to_number, .keyword = "nan"},
    {"nd", 2, 2, .build = normalised_difference}, {"raw", 1, 1, .build = stored_values},
    {"bit", 2, 2, .build = bit_field}, {"bits", 3, 3, .build = bit_field},

    SEVERAL("min amin", extreme, TA_MIN), SEVERAL("max amax", extreme, TA_MAX),
    SEVERAL("nanmin nmin", extreme, TA_MIN_VALID), SEVERAL("nanmax nmax", extreme, TA_MAX_VALID),
    {"minimum", 2, ANY, chain, .op = TA_MIN}, {"maximum", 2, ANY, chain, .op = TA_MAX},
    {"fmin", 2, ANY, chain, .op = TA_MIN_VALID}, {"fmax", 2, ANY, chain, .op = TA_MAX_VALID},
    SEVERAL("sum", sum_or_mean, TA_ADD), SEVERAL("nansum", sum_or_mean, TA_ADD | SKIPS),
    SEVERAL("mean avg average", sum_or_mean, TA_DIVIDE), SEVERAL("nanmean", sum_or_mean, TA_DIVIDE | SKIPS),
    SEVERAL("std", deviation, 0), SEVERAL("nanstd", deviation, SKIPS),
    SEVERAL("median", order_statistic, TA_OP_MEDIAN), SEVERAL("nanmedian nmedian", order_statistic, TA_OP_MEDIAN | SKIPS),
    SEVERAL("mode", order_statistic, TA_OP_MODE), SEVERAL("nmode", order_statistic, TA_OP_MODE | SKIPS),
    {"percentile", 2, 3, percentile, TA_OP_MEDIAN | ACROSS, "axis"},
    {"nanpercentile", 2, 3, percentile, TA_OP_MEDIAN | ACROSS | SKIPS, "axis"},
    SEVERAL("argmin", place_of_extreme, TA_LESS | ACROSS), SEVERAL("nanargmin", place_of_extreme, TA_LESS | ACROSS | SKIPS),
    SEVERAL("argmax", place_of_extreme, TA_GREATER | ACROSS), SEVERAL("nanargmax", place_of_extreme, TA_GREATER | ACROSS | SKIPS),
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
    {"degrees rad2deg", 1, 1, convert_angle, .op = true}, {"radians deg2rad", 1, 1, convert_angle, .op = false},

    TWO("add", TA_ADD), TWO("subtract", TA_SUBTRACT), TWO("multiply", TA_MULTIPLY), TWO("divide true_divide", TA_DIVIDE),
    TWO("floor_divide", TA_FLOOR_DIVIDE), ONE("negative", TA_NEGATE),
    TWO("equal", TA_EQUAL), TWO("not_equal", TA_NOT_EQUAL), TWO("less", TA_LESS), TWO("less_equal", TA_LESS_EQUAL),
    TWO("greater", TA_GREATER), TWO("greater_equal", TA_GREATER_EQUAL),
    {"logical_and and", 2, ANY, chain, .op = TA_AND}, {"logical_or or", 2, ANY, chain, .op = TA_OR},
    TWO("logical_xor", TA_XOR), ONE("logical_not not", TA_NOT),
    TWO("bitwise_and", TA_BIT_AND), TWO("bitwise_or", TA_BIT_OR), TWO("bitwise_xor xor", TA_BIT_XOR),
    ONE("bitwise_not invert", TA_BIT_NOT), TWO("left_shift", TA_SHIFT_LEFT), TWO("right_shift", TA_SHIFT_RIGHT),

    {"classify", 2, 3, classify, .op = 1}, {"digitize", 2, 2, classify, 0, "bins"},
    {"reclass", 2, 3, match, true, "default"}, {"isin", 2, 2, match, .op = false},
    {"graph interp", 3, ANY, .build = piecewise_linear},

    FOCAL("focal_sum", TA_FOCAL_SUM), FOCAL("focal_mean", TA_FOCAL_MEAN), FOCAL("focal_min", TA_FOCAL_MIN),
    FOCAL("focal_max", TA_FOCAL_MAX), FOCAL("focal_stddev focal_std", TA_FOCAL_STDDEV), FOCAL("focal_mode", TA_FOCAL_MODE),
    FOCAL("focal_median", TA_FOCAL_MEDIAN), FOCAL("focal_gaussian", TA_FOCAL_GAUSSIAN),

    GLOBAL("global_mean", TA_GLOBAL_MEAN), GLOBAL("global_std global_stddev", TA_GLOBAL_STD), GLOBAL("otsu", TA_GLOBAL_OTSU),
    GLOBAL("global_min", TA_GLOBAL_MIN), GLOBAL("global_max", TA_GLOBAL_MAX),
    {"global_percentile", 2, 2, global, .op = TA_GLOBAL_PERCENTILE},

    {"col", 0, 0, position, .op = TA_OP_COL}, {"row", 0, 0, position, .op = TA_OP_ROW},
    {"x", 0, 0, coordinate, .op = 0}, {"y", 0, 0, coordinate, .op = 3},
    {"ncols", 0, 0, grid_size, .op = TA_GRID_COLS}, {"nrows", 0, 0, grid_size, .op = TA_GRID_ROWS},
    {"ewres", 0, 0, cell_size, .op = 1}, {"nsres", 0, 0, cell_size, .op = 2}};
/* clang-format on */

/* The function that has the guess's very word. The others are offered to it. */
static const function *find(const function *list, size_t count, ta_guess *guess)
{
    for (const function *f = list; f < list + count; f++)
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
    const call f = {c, find(casts, TA_COUNT_OF(casts), &guess), .arguments = value, .count = 1};
    return f.is ? f.is->build(&f)
                : ta_refuse(c, type->span, "this is not a type\nWrite `float`, `int` or `bool`.");
}

static ta_term refuse_unknown(const call *f, const ta_guess *guess)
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
    call f = {c, .at = name->span, .name = name->word, .arguments = arguments, .count = count};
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

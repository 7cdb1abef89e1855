/* The functions that look a value up: classes, tables and piecewise lines. */
#include "algebra/stack.h"
#include "expr/functions.h"

/* Entry 0 is for values below the first key, and entry k for those from key k up. */
typedef struct {
    double *keys, *values;
    int count;
} table;

static table new_table(const ta_function_call *f, int count)
{
    if (count < 1)
        ta_refuse(f->c, f->at, "`%.*s` needs a list of numbers, such as `[1, 2]`", TA_SPAN_TEXT(f->name));
    double *numbers = ta_scratch(f->c, 2 * ((size_t)count + 1), sizeof *numbers);
    return numbers ? (table){numbers, numbers + count + 1, count} : (table){0};
}

static void set_key(const ta_function_call *f, table t, int k, const ta_term *key, bool must_rise)
{
    t.keys[k] = ta_constant_of(f->c, key);
    if (isnan(t.keys[k]))
        ta_refuse(f->c, key->span,
                  "NoData cannot be looked up\nWrite `coalesce(x, value)` or `isnodata(x)`.");
    else if (must_rise && k > 1 && t.keys[k] <= t.keys[k - 1])
        ta_refuse(f->c, key->span, "these numbers must rise");
}

static int look_up(const ta_function_call *f, int op, int node, const double *numbers, int count)
{
    return numbers ? ta_graph_lookup(f->c->graph, op, node, numbers, count) : TA_NODATA_NODE;
}

static int rank_in(const ta_function_call *f, int node, table t)
{
    return look_up(f, TA_OP_RANK, node, t.keys ? t.keys + 1 : NULL, t.count);
}

static ta_term classes_from(const ta_function_call *f, int first_class)
{
    const ta_term *breaks = &f->arguments[1], *classes = f->count > 2 ? &f->arguments[2] : NULL;
    if (f->count > 2 && (!is_list(classes) || classes->count != breaks->count + 1))
        return ta_refuse(f->c, classes->span, "%d breaks need a list of %d values", breaks->count,
                         breaks->count + 1);
    const table t = new_table(f, is_list(breaks) ? breaks->count : 0);
    for (int k = 0; t.keys && k <= t.count; k++) {
        if (k > 0)
            set_key(f, t, k, &breaks->items[k - 1], true);
        t.values[k] = classes ? ta_constant_of(f->c, &classes->items[k]) : first_class + k;
    }
    return value(look_up(f, TA_OP_PICK, rank_in(f, ARGUMENT(0), t), t.values, t.count + 1));
}

ta_term ta_build_classify(const ta_function_call *f)
{
    return classes_from(f, 1);
}

ta_term ta_build_digitize(const ta_function_call *f)
{
    return classes_from(f, 0);
}

/* The keys and values of `{key: value, [key, key]: value}`, or the keys of a list, sorted. */
static table read_table(const ta_function_call *f, const ta_term *given)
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

static ta_term match(const ta_function_call *f, bool gives_values)
{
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

ta_term ta_build_reclass(const ta_function_call *f)
{
    return match(f, true);
}

ta_term ta_build_is_in(const ta_function_call *f)
{
    return match(f, false);
}

ta_term ta_build_piecewise_linear(const ta_function_call *f)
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

/* The functions of several values in each cell: sums, extremes and order statistics. */
#include <string.h>

#include "base/text.h"
#include "expr/functions.h"

typedef struct {
    int *nodes, count;
} values;

/* The name of what it would be over a whole raster, or NULL. */
static const char *global_of(const ta_function *is)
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

static void refuse_lone_value(const ta_function_call *f, bool has_bands)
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
static bool means_its_bands(const ta_function_call *f)
{
    const int node = ARGUMENT(0);
    return f->c->graph->nodes[node].each &&
           (ta_graph_first_each(f->c->graph, node)->table_size || (f->is->takes_bands && !f->from_numpy));
}

static values gather(const ta_function_call *f)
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

static int fold(const ta_function_call *f, int op, values all)
{
    int result = all.count ? all.nodes[0] : TA_NODATA_NODE;
    for (int k = 1; k < all.count; k++)
        result = OP(op, result, all.nodes[k]);
    return result;
}

ta_term ta_build_extreme(const ta_function_call *f)
{
    return value(fold(f, f->is->op, gather(f)));
}

/* Their sum, or their mean. */
static int total(const ta_function_call *f, values all, bool divided)
{
    if (!f->is->skips_nodata) {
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

ta_term ta_build_sum(const ta_function_call *f)
{
    return value(total(f, gather(f), false));
}

ta_term ta_build_mean(const ta_function_call *f)
{
    return value(total(f, gather(f), true));
}

ta_term ta_build_deviation(const ta_function_call *f)
{
    const values all = gather(f);
    const int mean = total(f, all, true);
    for (int k = 0; k < all.count; k++) {
        const int difference = OP(TA_SUBTRACT, all.nodes[k], mean);
        all.nodes[k] = OP(TA_MULTIPLY, difference, difference);
    }
    return value(OP(TA_SQRT, total(f, all, true)));
}

static ta_term by_order(const ta_function_call *f, double fraction)
{
    const values all = gather(f);
    const ta_operation is = {f->is->op, .flags = f->is->skips_nodata ? TA_SKIPS_NODATA : 0,
                             .number = fraction};
    return value(ta_graph_add(f->c->graph, is, all.nodes, all.count));
}

ta_term ta_build_order_statistic(const ta_function_call *f)
{
    return by_order(f, 0.5);
}

ta_term ta_build_percentile(const ta_function_call *f)
{
    if (f->arguments[1].name.start)
        return ta_refuse(f->c, f->arguments[1].name,
                         "the percentile comes second, as in `percentile(A, 90)`");
    if (f->count == 3 && !f->arguments[2].name.start && !is_list(f->arguments) && !f->from_numpy)
        return ta_refuse(f->c, f->at, "put the values in one list, as in `percentile([A, B], 90)`");
    ta_term others[2] = {f->arguments[0], f->arguments[f->count - 1]};
    others[1].name = ta_span_of("axis");
    ta_function_call rest = *f;
    rest.arguments = others;
    rest.count--;
    return by_order(&rest, ta_fraction_of(f, &f->arguments[1]));
}

/* The first on a tie. As numpy's it counts from 0. */
ta_term ta_build_place_of_extreme(const ta_function_call *f)
{
    const values all = gather(f);
    const bool skips = f->is->skips_nodata, is_max = f->is->op == TA_GREATER;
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

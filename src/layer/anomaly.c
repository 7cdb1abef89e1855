/* Each period's departure from the same period of other years. */
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "layer/calc.h"
#include "layer/date.h"

typedef struct {
    ta_flow *flow;
    ta_period period;
    ta_anomaly_options options;
    const ta_periods *all;
    const ta_expr *expr; /* over A, a period, and B, its baseline */
} comparison;

static ta_place_in_year place_of(const comparison *c, int position)
{
    return ta_period_in_year(c->period, c->all->starts[position]);
}

static bool is_in_baseline(const comparison *c, int position)
{
    const int year = place_of(c, position).year;
    return year >= c->options.first_year && (!c->options.last_year || year <= c->options.last_year);
}

static bool is_wanted(const comparison *c, int position)
{
    const int start = ta_date_to_days(c->all->starts[position]);
    return (!c->options.first.year ||
            start >= ta_date_to_days(ta_period_start(c->period, c->options.first))) &&
           (!c->options.last.year || start <= ta_date_to_days(c->options.last));
}

static void release_expr(void *expr)
{
    ta_expr_release(expr);
}

/* B has every band's mean and then, for z, every band's deviation. */
static const ta_expr *compile(const comparison *c, int band_count)
{
    enum { MOST_LETTERS = 48 };
    const bool is_z = c->options.kind == TA_ANOMALY_Z;
    char *text = ta_flow_alloc(c->flow, (size_t)band_count + 1, MOST_LETTERS), *end = text;
    for (int band = 1; text && band <= band_count; band++, end += strlen(end)) {
        char divisor[16] = "";
        if (is_z)
            ta_format(divisor, sizeof divisor, "/B[%d]", band_count + band);
        ta_format(end, MOST_LETTERS, "%s(A[%d]-B[%d])%s%s", band == 1 ? "[" : "", band, band, divisor,
                  band == band_count ? "]" : ",");
    }
    const ta_expr_input inputs[] = {{"A", band_count, NULL}, {"B", band_count * (1 + is_z), NULL}};
    ta_expr *expr;
    ta_error err;
    return text && ta_flow_accept(c->flow, ta_expr_compile(text, inputs, 2, NULL, &expr, &err), &err) &&
                   ta_flow_own(c->flow, expr, release_expr)
               ? expr
               : NULL;
}

/* With too few years it is NoData, and `*lacks_years` is set. */
static ta_layer *baseline_of(const comparison *c, int position, ta_layer **years, bool *lacks_years)
{
    static const ta_reducer moments[] = {{TA_REDUCE_MEAN, 0}, {TA_REDUCE_STDDEV, 0}};
    const int needed = c->options.kind == TA_ANOMALY_Z ? 2 : 1, part = place_of(c, position).part;
    int count = 0;
    for (int i = 0; i < c->all->count; i++)
        if (place_of(c, i).part == part && is_in_baseline(c, i))
            years[count++] = c->all->layers[i];
    *lacks_years = count < needed;
    if (count == 0)
        years[count++] = c->all->layers[position];
    return ta_layer_composite(ta_layer_union(years, count), moments, needed,
                              TA_OPTIONS(ta_composite_options, .min_count = *lacks_years ? 2 : needed),
                              ta_cell_type_of(TA_FLOAT64), NULL);
}

static ta_layer *labelled(const comparison *c, ta_layer *anomaly, int position)
{
    const ta_layer *own = c->all->layers[position];
    const bool is_z = c->options.kind == TA_ANOMALY_Z;
    for (int band = 0; anomaly && band < anomaly->band_count; band++) {
        const ta_band_info *from = &own->bands[band];
        char name[256];
        ta_format(name, sizeof name, "%.200s%s%s", from->name ? from->name : "", from->name ? "_" : "",
                  is_z ? "z" : "difference");
        const ta_band_info info = {sizeof info,
                                   anomaly->bands[band].type,
                                   .scaling = anomaly->bands[band].scaling,
                                   .name = name,
                                   .unit = is_z                                             ? NULL
                                           : from->unit && strstr(from->unit, "days since") ? "days"
                                                                                            : from->unit,
                                   .meaning = TA_MEANS_AMOUNTS};
        if (!ta_layer_set_band(anomaly, band, &info))
            return NULL;
    }
    return ta_layer_with_date(anomaly, c->all->starts[position]);
}

static bool check(const comparison *c)
{
    const ta_anomaly_options *o = &c->options;
    if (!ta_is_period(c->period) || c->period == TA_PERIOD_MONTH_OF_YEAR)
        return ta_flow_fail(c->flow, TA_ERR_ARGUMENT, "an anomaly needs periods that each lie in one year");
    if ((o->kind != TA_ANOMALY_DIFFERENCE && o->kind != TA_ANOMALY_Z) ||
        (o->first.year && !ta_date_is_valid(o->first)) || (o->last.year && !ta_date_is_valid(o->last)))
        return ta_flow_fail(c->flow, TA_ERR_ARGUMENT, "an anomaly's kind, or one of its dates, is not valid");
    bool has_baseline = false, has_wanted = false;
    for (int i = 0; i < c->all->count; i++) {
        has_baseline |= is_in_baseline(c, i);
        has_wanted |= is_wanted(c, i);
    }
    const int first_year = place_of(c, 0).year;
    if (has_baseline && o->kind == TA_ANOMALY_DIFFERENCE && first_year == place_of(c, c->all->count - 1).year)
        ta_flow_warn(c->flow, "all scenes are of %d, so each period is its own baseline: add other years",
                     first_year);
    if (has_baseline && has_wanted)
        return true;
    const ta_name from = ta_period_name(c->period, c->all->starts[0]),
                  to = ta_period_name(c->period, c->all->starts[c->all->count - 1]);
    return ta_flow_fail(c->flow, TA_ERR_MISMATCH, "no scene is in %s: their periods run from %s to %s",
                        has_baseline ? "the dates that are asked for" : "the baseline's years", from.text,
                        to.text);
}

const ta_periods *ta_periods_anomaly(const ta_periods *composites, ta_period period,
                                     const ta_anomaly_options *options, ta_cell_type type,
                                     const ta_kernel_options *storing)
{
    comparison c = {composites ? ta_layers_flow(composites->layers, composites->count) : NULL, period,
                    .all = composites};
    ta_error err;
    if (!c.flow ||
        !ta_flow_accept(c.flow, TA_READ_SIZED(ta_anomaly_options, &c.options, options, &err), &err) ||
        !check(&c))
        return NULL;
    const size_t most = (size_t)composites->count;
    ta_date *starts = ta_flow_alloc(c.flow, most, sizeof *starts);
    ta_layer **layers = ta_flow_alloc(c.flow, most, sizeof(ta_layer *)),
             **years = ta_flow_alloc(c.flow, most, sizeof(ta_layer *));
    ta_periods anomalies = {0, starts, layers};
    c.expr = compile(&c, composites->layers[0]->band_count);
    int lacking = 0, example = 0;
    for (int i = 0; i < composites->count && ta_flow_ok(c.flow); i++) {
        if (!is_wanted(&c, i) || !ta_layer_require_one_scene(composites->layers[i], "compare"))
            continue;
        bool lacks_years;
        ta_layer *pair[] = {composites->layers[i], baseline_of(&c, i, years, &lacks_years)};
        if (lacks_years && lacking++ == 0)
            example = i;
        starts[anomalies.count] = composites->starts[i];
        layers[anomalies.count++] = labelled(&c, ta_layer_calc(c.expr, pair, NULL, type, storing), i);
    }
    if (lacking)
        ta_flow_warn(c.flow,
                     "%d of %d periods, such as %s, have %s in the baseline, and are all NoData: widen the "
                     "baseline, or take longer periods",
                     lacking, anomalies.count, ta_period_name(period, composites->starts[example]).text,
                     c.options.kind == TA_ANOMALY_Z ? "fewer than two years" : "no year");
    return ta_flow_ok(c.flow) ? ta_flow_copy(c.flow, &anomalies, 1, sizeof anomalies) : NULL;
}

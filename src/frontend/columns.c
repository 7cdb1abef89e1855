#include "frontend/columns.h"

#include "base/memory.h"
#include "base/text.h"
#include "flow/flow.h"

typedef struct {
    ta_zonal_columns shown;
    ta_measure *measures;
    double area_unit; /* in square metres */
    bool by_class, are_chosen;
} column_list;

static const char *const measure_names[TA_MEASURE_PERCENTILE] = {"count", "area", "fraction", "nodata",
                                                                 "sum",   "mean", "stddev",   "min",
                                                                 "max",   "mode", "weight",   "weighted_sum"};

bool ta_columns_measure(const ta_zonal_columns *columns, ta_measure measure)
{
    for (int i = 0; i < columns->count; i++)
        if (((const column_list *)columns)->measures[i] == measure)
            return true;
    return false;
}

bool ta_columns_are_chosen(const ta_zonal_columns *columns)
{
    return ((const column_list *)columns)->are_chosen;
}

/* Gives the column's name. `*percent` is set for a percentile. */
static const char *read_measure(ta_flow *flow, const char *word, ta_measure *measure, double *percent)
{
    for (*measure = TA_MEASURE_COUNT; *measure < TA_MEASURE_PERCENTILE; ++*measure)
        if (ta_same_word(ta_same_word(word, "std") ? "stddev" : word, measure_names[*measure]))
            return measure_names[*measure];
    ta_reducer reducer = {0};
    if (ta_reducer_parse(word, &reducer, NULL) != TA_OK ||
        (reducer.reduction != TA_REDUCE_MEDIAN && reducer.reduction != TA_REDUCE_PERCENTILE))
        return ta_flow_fail(
            flow, TA_ERR_ARGUMENT,
            "--stats: \"%s\" is not one of count, nodata, fraction, area, sum, mean, stddev, min, "
            "max, mode, weight, weighted_sum, median, or p0 to p100",
            word ? word : "");
    *percent = reducer.reduction == TA_REDUCE_MEDIAN ? 50 : reducer.percent;
    return ta_flow_copy_text(flow, ta_reducer_name(reducer).text);
}

/* Gives the name of the column of areas. */
static const char *read_area_unit(ta_flow *flow, const char *unit, double *square_metres)
{
    static const struct {
        const char *unit, *column;
        double square_metres;
    } units[] = {{"m2", "area_m2", 1}, {"ha", "area_ha", 1e4}, {"km2", "area_km2", 1e6}};
    for (int i = 0; i < (int)TA_COUNT_OF(units); i++)
        if (!unit || ta_same_word(unit, units[i].unit)) {
            *square_metres = units[i].square_metres;
            return unit ? units[i].column : "area";
        }
    return ta_flow_fail(flow, TA_ERR_ARGUMENT, "--area-unit: \"%s\" is not one of m2, ha, km2", unit);
}

const ta_zonal_columns *ta_zonal_columns_new(ta_flow *flow, const char *const *stats, int count,
                                             const char *area_unit, ta_zonal_options *options)
{
    static const char *const usual[] = {"count", "area", "sum", "mean", "stddev", "min", "max"};
    if (!ta_flow_ok(flow))
        return NULL;
    if (!options || count < 0 || (count > 0 && !stats))
        return ta_flow_fail(flow, TA_ERR_ARGUMENT,
                            "a table's columns need their names, and options to fill in");
    column_list list = {.by_class = options->by_class, .are_chosen = count > 0};
    if (count == 0) {
        stats = list.by_class ? measure_names : usual;
        count = list.by_class ? TA_MEASURE_FRACTION + 1 : (int)TA_COUNT_OF(usual);
    }
    const char *area = read_area_unit(flow, area_unit, &list.area_unit);
    const char **names = ta_flow_alloc(flow, (size_t)count, sizeof *names);
    double *percents = ta_flow_alloc(flow, (size_t)count, sizeof *percents);
    list.measures = ta_flow_alloc(flow, (size_t)count, sizeof *list.measures);
    list.shown = (ta_zonal_columns){count, names};
    options->percents = percents;
    options->percent_count = 0;
    for (int i = 0; i < count && ta_flow_ok(flow); i++) {
        const char *name = read_measure(flow, stats[i], &list.measures[i], &percents[options->percent_count]);
        const ta_measure measure = list.measures[i];
        if (name && list.by_class && measure > TA_MEASURE_FRACTION && measure != TA_MEASURE_WEIGHT)
            ta_flow_fail(flow, TA_ERR_ARGUMENT, "--classes has the columns count,area,fraction, and no %s",
                         name);
        names[i] = measure == TA_MEASURE_AREA ? area : name;
        options->percent_count += measure == TA_MEASURE_PERCENTILE;
        options->mode |= measure == TA_MEASURE_MODE;
        options->check_means |= measure == TA_MEASURE_MEAN;
    }
    return ta_flow_ok(flow) ? ta_flow_copy(flow, &list, 1, sizeof list) : NULL;
}

static ta_zonal_amounts amounts_of(const ta_zonal_table *table, size_t row)
{
    const ta_statistics *of = &table->rows[row].statistics;
    return table->amounts
               ? table->amounts[row]
               : (ta_zonal_amounts){(double)of->valid, (double)of->nodata, (double)of->valid, of->sum};
}

static bool same_group(const ta_zonal_row *a, const ta_zonal_row *b)
{
    return a->zone == b->zone && a->scene == b->scene && a->band == b->band;
}

/* What a row's fraction is of, with the others of its zone, scene and band. `*end` is the row after those. */
static double whole_of_group(const column_list *list, const ta_zonal_table *table, size_t row, size_t *end)
{
    *end = row;
    while (*end > 0 && same_group(&table->rows[*end - 1], &table->rows[row]))
        --*end;
    double whole = 0;
    for (; *end < table->count && same_group(&table->rows[*end], &table->rows[row]); ++*end) {
        const ta_zonal_amounts amounts = amounts_of(table, *end);
        whole += list->by_class ? amounts.weight : amounts.count + amounts.nodata;
    }
    return whole;
}

static void read_row(const column_list *list, const ta_zonal_table *table, size_t at, double whole,
                     double *out)
{
    const ta_zonal_row *row = &table->rows[at];
    const ta_statistics *of = &row->statistics;
    const ta_zonal_amounts amounts = amounts_of(table, at);
    const double values[] = {[TA_MEASURE_COUNT] = amounts.count,
                             [TA_MEASURE_NODATA] = amounts.nodata,
                             [TA_MEASURE_FRACTION] =
                                 (list->by_class ? amounts.weight : amounts.count) / whole,
                             [TA_MEASURE_AREA] = row->area / list->area_unit,
                             [TA_MEASURE_SUM] = of->valid ? of->sum : NAN,
                             [TA_MEASURE_MEAN] = of->mean,
                             [TA_MEASURE_STDDEV] = of->stddev,
                             [TA_MEASURE_MIN] = of->min,
                             [TA_MEASURE_MAX] = of->max,
                             [TA_MEASURE_MODE] = table->modes ? table->modes[at] : NAN,
                             [TA_MEASURE_WEIGHT] = amounts.weight,
                             [TA_MEASURE_WEIGHTED_SUM] = of->valid ? amounts.weighted_sum : NAN};
    for (int i = 0, percentile = 0; i < list->shown.count; i++)
        out[i] = list->measures[i] != TA_MEASURE_PERCENTILE ? values[list->measures[i]]
                 : row->percentiles                         ? row->percentiles[percentile++]
                                                            : NAN;
}

void ta_zonal_columns_read(const ta_zonal_columns *columns, const ta_zonal_table *table, size_t first,
                           size_t count, double *out)
{
    const column_list *list = (const column_list *)columns;
    double whole = 0;
    for (size_t row = first, end = first; list && table && out && row < table->count && row - first < count;
         row++) {
        whole = row == end ? whole_of_group(list, table, row, &end) : whole;
        read_row(list, table, row, whole, out + (row - first) * (size_t)columns->count);
    }
}

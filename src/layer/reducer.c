/* Reducers by name, and what they ask of their input. */
#include <tilealg/composite.h>

#include "base/memory.h"
#include "base/text.h"
#include "tile/cell_type.h"

static const char *const names[] = {[TA_REDUCE_MIN] = "min",
                                    [TA_REDUCE_MAX] = "max",
                                    [TA_REDUCE_MEAN] = "mean",
                                    [TA_REDUCE_SUM] = "sum",
                                    [TA_REDUCE_STDDEV] = "stddev",
                                    [TA_REDUCE_COUNT] = "count",
                                    [TA_REDUCE_FIRST] = "first",
                                    [TA_REDUCE_LAST] = "last",
                                    [TA_REDUCE_DATE_OF_MIN] = "date_of_min",
                                    [TA_REDUCE_DATE_OF_MAX] = "date_of_max",
                                    [TA_REDUCE_BEST] = "best",
                                    [TA_REDUCE_MEDIAN] = "median",
                                    [TA_REDUCE_MODE] = "mode",
                                    [TA_REDUCE_SLOPE] = "slope",
                                    [TA_REDUCE_INTERCEPT] = "intercept",
                                    [TA_REDUCE_R2] = "r2",
                                    [TA_REDUCE_SEN] = "sen",
                                    [TA_REDUCE_PVALUE] = "pvalue",
                                    [TA_REDUCE_MEDOID] = "medoid",
                                    [TA_REDUCE_GEOMEDIAN] = "geomedian"};

ta_status ta_reducer_parse(const char *name, ta_reducer *out, ta_error *err)
{
    TA_REQUIRE(name, err);
    TA_REQUIRE(out, err);
    char plain[16];
    ta_format(plain, sizeof plain, "%s", ta_same_word(name, "std") ? "stddev" : name);
    for (char *letter = plain; *letter; letter++)
        *letter = (char)(*letter == '-' ? '_' : *letter);
    for (*out = (ta_reducer){.reduction = TA_REDUCE_MIN}; out->reduction < TA_COUNT_OF(names);
         out->reduction++)
        if (ta_same_word(names[out->reduction], plain))
            return TA_OK;
    out->reduction = TA_REDUCE_PERCENTILE;
    if (ta_lower(*name) == 'p' && name[1] >= '0' && name[1] <= '9' &&
        ta_parse_double(name + 1, &out->percent) && out->percent <= 100)
        return TA_OK;
    return TA_FAIL(
        err, TA_ERR_FORMAT,
        "\"%s\" is not a reducer: there are min, max, mean, sum, stddev, count, median, p0 to p100, "
        "first, last, mode, date_of_min, date_of_max, slope, intercept, r2, sen, pvalue, medoid and "
        "geomedian",
        name);
}

ta_name ta_reducer_name(ta_reducer reducer)
{
    ta_name name = {"invalid"};
    if (reducer.reduction == TA_REDUCE_PERCENTILE)
        ta_format(name.text, sizeof name.text, "p%s", ta_double_text(reducer.percent).text);
    else if (reducer.reduction >= TA_REDUCE_MIN && reducer.reduction < TA_COUNT_OF(names))
        ta_format(name.text, sizeof name.text, "%s", names[reducer.reduction]);
    return name;
}

/* Rounding keeps order, so it may come before a reduction that only picks a value by order or by scene. */
ta_cell_type ta_composite_input_type(const ta_reducer *reducers, int count, ta_cell_type type,
                                     const ta_kernel_options *storing)
{
    bool may_round = reducers && type.storage == TA_FLOAT32 && !(storing && ta_is_scaled(storing->pack));
    for (int i = 0; may_round && i < count; i++) {
        const ta_reduction r = reducers[i].reduction;
        may_round = r == TA_REDUCE_MIN || r == TA_REDUCE_MAX || r == TA_REDUCE_COUNT ||
                    r == TA_REDUCE_FIRST || r == TA_REDUCE_LAST;
    }
    return ta_cell_type_of(may_round ? TA_FLOAT32 : TA_FLOAT64);
}

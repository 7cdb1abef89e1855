#include "raster/overview.h"

#include <math.h>

#include "base/text.h"

/* An overview of an odd number of cells may have been rounded down. */
static bool suffices(int cols, int rows, const ta_raster *raster, ta_coarsening wanted)
{
    const double noise = 1e-6;
    return cols >= floor(raster->grid.cols / wanted.across + noise) &&
           rows >= floor(raster->grid.rows / wanted.down + noise);
}

/* Where a file doesn't say, only a palette is a sign that their maker knew of the classes. */
static bool keeps_values(const ta_raster *raster)
{
    const char *method = raster->info.overview_method;
    if (!method)
        return raster->bands[0].palette_size > 0;
    return ta_same_word(method, "nearest") || ta_same_word(method, "near") || ta_same_word(method, "mode");
}

static void tell_of_classes(ta_flow *flow, const ta_raster *raster)
{
    static const char topic = 0;
    const char *method = raster->info.overview_method;
    if (ta_is_first_mention(flow, &topic))
        ta_flow_notice(
            flow, "%s is read at full resolution: its overviews were made by %.40s, which may blend classes",
            raster->name, method ? method : "a method that it doesn't name");
}

static void tell_of_fault(ta_flow *flow, const ta_raster *raster)
{
    static const char topic = 0;
    if (ta_is_first_mention(flow, &topic))
        ta_flow_notice(flow, "not all overviews of %s can be used: %s", raster->name, raster->overview_fault);
}

const ta_raster *ta_choose_overview(ta_flow *flow, const ta_raster *raster, ta_coarsening wanted)
{
    const ta_raster *chosen = raster;
    for (const ta_raster *overview = raster->coarser; overview; overview = overview->coarser)
        if (suffices(overview->grid.cols, overview->grid.rows, raster, wanted))
            chosen = overview;
    if (!wanted.trial && raster->overview_fault &&
        suffices(chosen->grid.cols / 2, chosen->grid.rows / 2, raster, wanted))
        tell_of_fault(flow, raster);
    if (chosen == raster || !wanted.classes || keeps_values(raster))
        return chosen;
    if (!wanted.trial)
        tell_of_classes(flow, raster);
    return raster;
}

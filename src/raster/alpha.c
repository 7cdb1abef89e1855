#include "raster/alpha.h"

#include <string.h>

#include "layer/fills.h"
#include "tile/cells.h"

enum { CLEAR, OPAQUE, BETWEEN, COUNT_END };

struct ta_alpha_watch {
    const ta_raster *raster;
    uint64_t counts[COUNT_END];
};

static void judge(ta_flow *flow, void *user)
{
    ta_alpha_watch *watch = user;
    if (watch->counts[CLEAR] > 0 && watch->counts[BETWEEN] > watch->counts[OPAQUE])
        ta_flow_warn(
            flow,
            "band %d of %s is tagged as alpha, so cells where it is 0 are NoData, but it looks like a "
            "measurement such as near infrared: if it is one, add --input-nodata none",
            watch->raster->image->bands, watch->raster->name);
    memset(watch->counts, 0, sizeof watch->counts);
}

ta_alpha_watch *ta_watch_alpha(ta_flow *flow, const ta_raster *raster)
{
    for (int band = 0; raster->info.validity == TA_VALIDITY_ALL && band < raster->image->bands - 1; band++)
        if (raster->bands[band].color_role == TA_COLOR_ALPHA)
            ta_flow_warn(
                flow,
                "band %d of %s is tagged as alpha but is not the last, so transparent cells count as "
                "values: give it a name for --mask, and add --input-nodata none",
                band + 1, raster->name);
    ta_alpha_watch *watch = raster->info.validity == TA_VALIDITY_ALPHA
                                ? ta_flow_copy(flow, &(ta_alpha_watch){.raster = raster}, 1, sizeof *watch)
                                : NULL;
    if (!watch || !ta_flow_after_runs(flow, judge, watch))
        return NULL;
    ta_flow_add_counters(flow, watch->counts, COUNT_END);
    return watch;
}

void ta_look_at_alpha(ta_alpha_watch *watch, const ta_grid *grid, ta_window window,
                      const ta_band_memory *alpha)
{
    const int apart = ta_rows_between_looks(grid);
    const ta_loader loader = ta_loader_for(alpha, true);
    uint64_t counts[COUNT_END] = {0};
    double values[TA_RUN];
    for (int row = (apart - window.row % apart) % apart; row < window.rows; row += apart)
        for (int col = 0; col < window.cols; col += TA_RUN) {
            const size_t length = ta_run_length(col, window.cols);
            ta_load(&loader, col, row, length, values);
            for (size_t i = 0; i < length; i++) {
                /* Opaque is all ones, in any number of bits. */
                const uint32_t bits = (uint32_t)ta_to_int_view(values[i]);
                counts[values[i] == 0 ? CLEAR : bits & (bits + 1) ? BETWEEN : OPAQUE]++;
            }
        }
    for (int k = 0; k < COUNT_END; k++)
        __atomic_fetch_add(&watch->counts[k], counts[k], __ATOMIC_RELAXED);
}

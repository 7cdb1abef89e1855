#include "layer/rounding.h"

#include <limits.h>
#include <string.h>

#include "base/memory.h"
#include "tile/cells.h"

enum { SHOWN_ROWS = 32, LEAST_ROWS_APART = 16 };
/* Fewer clipped cells than one in so many are strays, as where an index divides by almost nothing. */
enum { STRAYS_ONE_IN = 1000 };
/* A stretch, or cubic resampling, takes more of a picture's cells past black and white. */
enum { SATURATED_ONE_IN = 10 };
enum { VALID, KEPT, LOST, CLIPPED, MOVED, COUNT_END };

struct ta_rounding {
    uint64_t counts[COUNT_END]; /* a zero is neither kept nor lost */
    const ta_band_info *band;
    int rows_apart;
};

static void warn_of_clipped(ta_flow *flow, const char *how_many, const char *name, ta_storage storage)
{
    ta_flow_warn(flow,
                 "%s values of %.100s are beyond what %s holds, and are clipped: choose another --type or "
                 "--pack, or clip() them in a formula",
                 how_many, name, ta_storage_name(storage));
}

static bool is_color(const ta_band_info *band)
{
    return band->color_role > TA_COLOR_GRAY && band->color_role != TA_COLOR_ALPHA &&
           !ta_is_scaled(band->scaling);
}

static bool clips_many(uint64_t clipped, uint64_t valid, const ta_band_info *band)
{
    return clipped > valid / (band && is_color(band) ? SATURATED_ONE_IN : STRAYS_ONE_IN);
}

/* One step is nothing to a colour or a packed measurement, but makes a code or a count another. */
static bool minds_a_step(const ta_band_info *band)
{
    return !ta_is_scaled(band->scaling) && !is_color(band);
}

static void warn_of_moved(ta_flow *flow, ta_cell_type type)
{
    ta_flow_warn(flow,
                 "valid cells of %s would read as NoData, and are moved to the nearest other value: choose "
                 "another --nodata, or none, or a wider --type",
                 ta_cell_type_marker_text(type).text);
}

/* Returns whether it warned of clipped values. */
static bool judge_band(ta_flow *flow, struct ta_rounding *watch)
{
    const uint64_t *counts = watch->counts;
    const ta_band_info *band = watch->band;
    const char *name = band->name && *band->name ? band->name : "the result",
               *type = ta_storage_name(band->type.storage);
    if (counts[MOVED] > 0 && minds_a_step(band))
        warn_of_moved(flow, band->type);
    const bool clips = clips_many(counts[CLIPPED], counts[VALID], band);
    if (clips)
        warn_of_clipped(flow, counts[CLIPPED] > counts[VALID] / 2 ? "most" : "some", name,
                        band->type.storage);
    else if (counts[LOST] > 4 * counts[KEPT] && ta_is_scaled(band->scaling))
        ta_flow_warn(flow, "steps of %g are too coarse for the values of %.100s: give --pack a smaller scale",
                     band->scaling.scale, name);
    else if (counts[LOST] > 4 * counts[KEPT])
        ta_flow_warn(
            flow,
            "%s rounds the small values of %.100s to whole numbers; --type int16 --pack 0.0001 keeps "
            "four decimals",
            type, name);
    memset(watch->counts, 0, sizeof watch->counts);
    return clips;
}

/* The caller's counts, which cover all cells, show what the rows that were looked at may have missed. */
static void judge_counts(ta_flow *flow, const ta_output *output, bool told_of_clipped)
{
    const ta_counts *all = output->options.counts;
    const ta_band_info *first = output->rounding ? output->rounding[0]->band : NULL;
    if (clips_many(all->clipped, all->valid, first) && !told_of_clipped)
        warn_of_clipped(flow, "some", "the result", output->type.storage);
    /* A cell that is clipped to the marker counts as both. */
    if (all->moved > all->clipped && (!first || minds_a_step(first)))
        warn_of_moved(flow, output->type);
}

static void judge(ta_flow *flow, void *user)
{
    const ta_output *output = user;
    bool told_of_clipped = false;
    for (int band = 0; output->rounding && band < output->band_count; band++)
        told_of_clipped |= judge_band(flow, output->rounding[band]);
    if (output->options.counts)
        judge_counts(flow, output, told_of_clipped);
}

ta_layer *ta_watch_rounding(ta_layer *step, const ta_output *output, int reach)
{
    if (!step || output->type.storage == TA_BOOL)
        return step;
    ta_flow *flow = step->flow;
    if (ta_is_float(output->type.storage))
        return !output->options.counts || ta_flow_after_runs(flow, judge, (void *)output) ? step : NULL;
    const int rows = step->grid.rows;
    const int apart = TA_MAX_OF(rows / SHOWN_ROWS, reach ? LEAST_ROWS_APART * (2 * reach + 1) : 1);
    struct ta_rounding **watches = ta_flow_alloc(flow, (size_t)output->band_count, sizeof(void *));
    for (int band = 0; watches && band < output->band_count; band++) {
        const struct ta_rounding watch = {.band = &step->bands[band], .rows_apart = TA_MIN_OF(apart, rows)};
        if (!(watches[band] = ta_flow_copy(flow, &watch, 1, sizeof watch)))
            return NULL;
        ta_flow_add_counters(flow, watches[band]->counts, COUNT_END);
    }
    ((ta_output *)output)->rounding = watches;
    return watches && ta_flow_after_runs(flow, judge, (void *)output) ? step : NULL;
}

int ta_next_shown_row(const ta_output *output, int row)
{
    if (!output->rounding)
        return INT_MAX;
    const int apart = output->rounding[0]->rows_apart;
    return row + (apart + apart / 2 - row % apart) % apart;
}

void ta_show_run(const ta_output *output, int band, int row, const double *values, size_t length)
{
    if (ta_next_shown_row(output, row) != row)
        return;
    const ta_scaling pack = ta_scaling_resolve(output->rounding[band]->band->scaling);
    const double least = (double)ta_storage_min(output->type.storage) - 0.5,
                 most = (double)ta_storage_max(output->type.storage) + 0.5;
    const double marker = output->type.has_marker ? ta_marker_as_double(output->type) : NAN;
    uint64_t counts[COUNT_END] = {0};
    for (size_t i = 0; i < length; i++) {
        const double stored = (values[i] - pack.offset) / pack.scale, size = fabs(stored);
        const bool is_lost = (size > 1e-9) & (size < 1.999) & (fabs(size - 1) > 1e-3);
        counts[VALID] += !isnan(stored);
        counts[LOST] += is_lost;
        counts[KEPT] += (size > 0.5) & !is_lost;
        counts[CLIPPED] += (stored < least) | (stored > most);
        counts[MOVED] += fabs(stored - marker) < 0.5;
    }
    for (int k = 0; k < COUNT_END; k++)
        __atomic_fetch_add(&output->rounding[band]->counts[k], counts[k], __ATOMIC_RELAXED);
}

void ta_show_row(const ta_output *output, int row, const ta_tile *results, int at)
{
    double values[TA_RUN];
    for (int band = 0; band < results->band_count; band++) {
        const ta_loader loader = ta_loader_for(&results->bands[band].memory, output->options.raw);
        for (int col = 0; col < results->cols; col += TA_RUN) {
            ta_load(&loader, col, at, ta_run_length(col, results->cols), values);
            ta_show_run(output, band, row, values, ta_run_length(col, results->cols));
        }
    }
}

/* A histogram of each band of a layer. */
#include <string.h>

#include <tilealg/calc.h>

#include "base/memory.h"
#include "layer/bands.h"

enum { GROUP_BANDS = 16 };

typedef struct {
    const ta_range *ranges;
    const int *bins;
    size_t *starts; /* of each band's counts, and then their end */
    uint64_t *counts;
    int band_count;
} histograms;

static ta_status count_tile(const ta_tile *tile, const ta_place *place, int part, void *user, ta_error *err)
{
    const histograms *all = user;
    for (int i = 0; i < ta_tile_band_count(tile); i++) {
        const int band = part * GROUP_BANDS + i;
        const size_t size = (size_t)all->bins[band] * sizeof(uint64_t);
        uint64_t *counts = ta_alloc_zeroed(size, 1, err);
        ta_status status = counts
                               ? ta_tile_histogram(tile, i, all->ranges[band], all->bins[band], counts, err)
                               : TA_ERR_MEMORY;
        if (status == TA_OK)
            status = ta_emit(place->task, (ta_bytes){&band, sizeof band}, (ta_bytes){counts, size}, err);
        free(counts);
        TA_TRY(status);
    }
    return TA_OK;
}

static ta_status add_counts(const ta_record *record, void *user, ta_error *err)
{
    (void)err;
    const histograms *all = user;
    int band;
    memcpy(&band, record->key.data, sizeof band);
    for (int bin = 0; bin < all->bins[band]; bin++)
        all->counts[all->starts[band] + (size_t)bin] += ((const uint64_t *)record->value.data)[bin];
    return TA_OK;
}

static void clear_counts(void *user)
{
    const histograms *all = user;
    memset(all->counts, 0, all->starts[all->band_count] * sizeof *all->counts);
}

const uint64_t *ta_layer_histogram(ta_layer *layer, const ta_range *ranges, const int *bins)
{
    ta_flow *flow = ta_layers_flow(&layer, 1);
    if (!flow || !ranges || !bins)
        return ta_flow_fail(flow, TA_ERR_ARGUMENT, "ta_layer_histogram needs a range and bins for each band");
    const size_t count = (size_t)layer->band_count;
    histograms all = {ta_flow_copy(flow, ranges, count, sizeof *ranges),
                      ta_flow_copy(flow, bins, count, sizeof *bins),
                      ta_flow_alloc(flow, count + 1, sizeof(size_t)), .band_count = layer->band_count};
    size_t most = 0;
    for (size_t band = 0; all.starts && band < count; band++) {
        const ta_range range = ranges[band];
        if (bins[band] < 1 || bins[band] > TA_MAX_HISTOGRAM_BINS || !(range.min < range.max) ||
            !isfinite(range.max - range.min))
            return ta_flow_fail(
                flow, TA_ERR_ARGUMENT,
                "a histogram needs 1 to %d bins and a finite, rising range, not %d from %g to %g",
                TA_MAX_HISTOGRAM_BINS, bins[band], range.min, range.max);
        all.starts[band + 1] = all.starts[band] + (size_t)bins[band];
        most = TA_MAX_OF(most, (size_t)bins[band]);
    }
    ta_traversal traversal = {layer->tile_size, .visit = count_tile, .extent_only = true};
    if (!all.starts || !ta_flow_ok(flow) ||
        !(traversal.parts = ta_layer_band_groups(layer, GROUP_BANDS, &traversal.part_count)))
        return NULL;
    traversal.sink_bytes = all.starts[count] * sizeof(uint64_t);
    traversal.task_bytes = 3 * most * sizeof(uint64_t) * (size_t)traversal.parts[0]->band_count;
    histograms *kept = traversal.user = ta_flow_copy(flow, &all, 1, sizeof all);
    ta_collection *counts = ta_layer_traverse(layer, &traversal);
    if (!counts || !(kept->counts = ta_flow_alloc(flow, all.starts[count], sizeof(uint64_t))))
        return NULL;
    ta_write(counts,
             TA_OPTIONS(ta_sink, .write = add_counts, .discard = clear_counts, .kind = TA_SINK_MEMORY), kept);
    return ta_flow_ok(flow) ? kept->counts : NULL;
}

/* The statistics of a whole layer: of each tile on the workers, merged in order. */
#include <string.h>

#include <tilealg/calc.h>

#include "base/memory.h"
#include "layer/layer.h"

typedef struct {
    int band_count, next_band;
    ta_statistics *merged, *result;
} summary;

static ta_status summarise_tile(const ta_tile *tile, const ta_place *place, void *user, ta_error *err)
{
    const summary *all = user;
    for (int band = 0; band < all->band_count; band++) {
        ta_statistics part = {
            0, (uint64_t)place->window.cols * (uint64_t)place->window.rows, NAN, NAN, 0, NAN, NAN};
        if (tile)
            TA_TRY(ta_tile_statistics(tile, band, &part, err));
        TA_TRY(ta_emit(place->task, (ta_bytes){0}, (ta_bytes){&part, sizeof part}, err));
    }
    return TA_OK;
}

static ta_status merge_part(const ta_record *record, void *user, ta_error *err)
{
    (void)err;
    summary *all = user;
    all->merged[all->next_band] =
        ta_statistics_merge(all->merged[all->next_band], *(const ta_statistics *)record->value.data);
    all->next_band = (all->next_band + 1) % all->band_count;
    return TA_OK;
}

static ta_status hand_over(void *user, ta_error *err)
{
    (void)err;
    const summary *all = user;
    memcpy(all->result, all->merged, (size_t)all->band_count * sizeof *all->result);
    return TA_OK;
}

const ta_statistics *ta_layer_statistics(ta_layer *layer)
{
    ta_flow *flow = ta_layers_flow(&layer, 1);
    ta_statistics *both = flow ? ta_flow_alloc(flow, 2 * (size_t)layer->band_count, sizeof *both) : NULL;
    summary *all = both ? ta_flow_copy(flow, &(summary){layer->band_count, 0, both + layer->band_count, both},
                                       1, sizeof *all)
                        : NULL;
    if (!all)
        return NULL;
    ta_write(
        ta_layer_traverse(layer, &(ta_traversal){layer->tile_size, .visit = summarise_tile, .user = all}),
        TA_OPTIONS(ta_sink, .write = merge_part, .commit = hand_over, .kind = TA_SINK_MEMORY), all);
    return ta_flow_ok(flow) ? both : NULL;
}

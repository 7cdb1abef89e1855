#include "radio/imaging/index.h"

#include <string.h>

/* Counts each bucket into `starts`, or, once there are `ids`, fills it from its end. */
static void distribute(ta_vis_index *index, const ta_w_plan *plan)
{
    const ta_vis_batch batch = index->batch;
    const int strips = plan->grid[1] / TA_UV_TILE;
    const double last_plane = plan->planes - plan->layers;
    for (size_t row = batch.rows; row-- > 0;)
        for (size_t channel = (size_t)batch.channels; channel-- > 0;) {
            double uvw[3], offset;
            ta_vis_position(&batch, row, channel, uvw);
            const double sign = ta_mirror_sign(uvw[2]);
            const double u = sign * uvw[0] * plan->pixel[0], v = sign * uvw[1] * plan->pixel[1];
            /* The plan has seen these bounds hold, but a file can change under it. */
            if (ta_vis_weight(&batch, row * (size_t)batch.channels + channel) == 0 ||
                !(fabs(u) < TA_MAX_TURNS && fabs(v) < TA_MAX_TURNS))
                continue;
            const double place = (fabs(uvw[2]) - plan->least_w) * plan->planes_per_w;
            const int plane = place > 0 ? (int)TA_MIN_OF(place, last_plane) : 0;
            const int strip = ta_first_cell(v, plan->grid[1], plan->support, &offset) / TA_UV_TILE;
            uint32_t *start = &index->starts[(size_t)plane * (size_t)strips + (size_t)strip];
            if (!index->ids) {
                ++*start;
                continue;
            }
            const uint32_t at = --*start;
            index->ids[at] = (uint32_t)(row << index->channel_bits | channel);
            index->tiles[at] =
                (uint16_t)(ta_first_cell(u, plan->grid[0], plan->support, &offset) / TA_UV_TILE);
        }
}

static void sort_by_tile(uint32_t *ids, uint16_t *tiles, uint32_t count, uint32_t *places, size_t tile_count,
                         uint32_t *spare)
{
    memset(places, 0, (tile_count + 1) * sizeof *places);
    for (uint32_t i = 0; i < count; i++)
        places[tiles[i] + 1]++;
    for (size_t tile = 0; tile < tile_count; tile++)
        places[tile + 1] += places[tile];
    for (uint32_t i = 0; i < count; i++)
        spare[places[tiles[i]]++] = ids[i];
    memcpy(ids, spare, count * sizeof *ids);
    for (size_t tile = 0, i = 0; tile < tile_count; tile++)
        while (i < places[tile])
            tiles[i++] = (uint16_t)tile;
}

ta_status ta_vis_index_build(ta_vis_index *index, const ta_w_plan *plan, const ta_vis_batch *batch,
                             ta_error *err)
{
    const size_t buckets = ta_vis_buckets(plan), tile_count = (size_t)plan->grid[0] / TA_UV_TILE;
    *index = (ta_vis_index){*batch, .starts = ta_alloc_zeroed(buckets + 1, sizeof(uint32_t), err)};
    if (!index->starts)
        return TA_ERR_MEMORY;
    while (1 << index->channel_bits < batch->channels)
        index->channel_bits++;
    distribute(index, plan);
    uint32_t total = 0, fullest = 0;
    for (size_t bucket = 0; bucket <= buckets; bucket++) {
        fullest = TA_MAX_OF(fullest, index->starts[bucket]);
        total += index->starts[bucket];
        index->starts[bucket] = total;
    }
    index->ids = ta_alloc_zeroed((size_t)total + TA_INDEX_SLACK, sizeof *index->ids, err);
    index->tiles = index->ids ? ta_alloc_zeroed(total, sizeof *index->tiles, err) : NULL;
    uint32_t *spare = index->tiles ? ta_alloc(fullest + tile_count + 1, sizeof *spare, err) : NULL;
    if (!spare)
        return TA_ERR_MEMORY;
    distribute(index, plan);
    for (const uint32_t *start = index->starts; start < index->starts + buckets; start++)
        if (start[1] - start[0] > 1)
            sort_by_tile(index->ids + *start, index->tiles + *start, start[1] - start[0], spare + fullest,
                         tile_count, spare);
    free(spare);
    return TA_OK;
}

void ta_vis_index_free(ta_vis_index *index)
{
    free(index->starts);
    free(index->ids);
    free(index->tiles);
    *index = (ta_vis_index){0};
}

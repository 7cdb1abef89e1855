/* A batch's visibilities in the order that planes visit them: by first plane, strip and tile. */
#ifndef TA_RADIO_IMAGING_INDEX_H
#define TA_RADIO_IMAGING_INDEX_H

#include "radio/imaging/plan.h"

enum {
    TA_INDEX_BYTES = 10, /* for each visibility, at most, while it is built */
    TA_INDEX_SLACK = 64  /* ids of 0 after the last, so that loops can look ahead */
};

typedef struct {
    ta_vis_batch batch;
    int channel_bits;
    uint32_t *starts; /* of each [first plane][strip], and the end */
    uint32_t *ids;    /* row << channel_bits | channel */
    uint16_t *tiles;  /* along the strip */
} ta_vis_index;

static inline size_t ta_vis_buckets(const ta_w_plan *plan)
{
    return (size_t)(plan->planes - plan->layers + 1) * (size_t)(plan->grid[1] / TA_UV_TILE);
}

/* Borrows the batch's arrays. Whatever the result, end with ta_vis_index_free(), which leaves it empty. */
ta_status ta_vis_index_build(ta_vis_index *index, const ta_w_plan *plan, const ta_vis_batch *batch,
                             ta_error *err);
void ta_vis_index_free(ta_vis_index *index);

/* A real image cannot tell a visibility from its conjugate at (-u, -v, -w), so w is made positive. */
static inline double ta_mirror_sign(double w)
{
    return copysign(1, w);
}

#endif

/* W-stacking on a flow: each partition is one plane of one batch, and the sink adds them up in order. */
#ifndef TA_RADIO_IMAGING_STACK_H
#define TA_RADIO_IMAGING_STACK_H

#include <tilealg/cluster.h>

#include "radio/imaging/plane.h"

/* Visibilities that come into memory a batch at a time. */
typedef struct {
    ta_vis_extent extent; /* of all batches */
    bool single;
    ta_sink_kind sink_kind; /* what the result is to later work */
    size_t batches;
    size_t batch_points; /* the most visibilities in one */
    size_t memory;       /* what the caller holds meanwhile, which counts towards the flow's limit */
    /* One call at a time, from any thread. A batch must last until the next. */
    ta_status (*load)(void *user, size_t batch, ta_vis_batch *out, ta_error *err);
    void *user;
    bool omits_n; /* both directions go without the factor 1/n, so that pixels hold flux */
} ta_vis_feed;

/* Both take checked options, and an image of floats if `single_image`, which needs a feed of floats. */
ta_status ta_stack_grid(ta_flow *flow, const ta_vis_feed *feed, const ta_gridder_options *options,
                        void *image, bool single_image, ta_error *err);
/* Fills `values`, in the feed's precision, with one batch after another. It ignores the batches' values. */
ta_status ta_stack_degrid(ta_flow *flow, const ta_vis_feed *feed, const ta_gridder_options *options,
                          const void *image, bool single_image, void *values, ta_error *err);

/* The flow's memory limit, as the driver of a cluster has it. Batches follow from it. */
size_t ta_stack_memory(ta_flow *flow);

#endif

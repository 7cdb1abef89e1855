/*
 * The chunks that go into one image, as batches for the gridder. Its first axis is the image's rows, so
 * (u, v) is turned to (-v, u). Imaging weights add up to 1.
 */
#ifndef TA_RADIO_IMAGING_SELECTION_H
#define TA_RADIO_IMAGING_SELECTION_H

#include <tilealg/radio/imaging.h>

#include "radio/imaging/observation.h"
#include "radio/imaging/stack.h"

typedef struct {
    ta_arena arena;
    ta_observation *observation;
    ta_imaging_options options;
    ta_vis_chunk *chunks;
    size_t chunk_count;
    double *frequencies; /* of the chosen windows, one after another */
    uint32_t *spectra;   /* where each of the observation's windows starts among them */
    double lowest, highest;
    ta_dropped dropped;
    ta_provenance provenance;
    ta_vis_feed feed;

    /* A visibility's weight is multiplied by scale / (offset + density of its cell), or by `scale` alone. */
    double *density, offset, scale;

    size_t *batch_starts; /* among the chunks, and their end */
    size_t loaded;        /* the batch that the arrays hold, or SIZE_MAX */
    ta_vis_batch batch;
    double *uvw;
    uint32_t *row_spectra;
    void *values, *weights;
} ta_vis_selection;

/* Surveys the data, and fills in the options' grid. Whatever the result, end by freeing the arena. */
ta_status ta_vis_selection_open(ta_vis_selection *chosen, ta_flow *flow, ta_observation *observation,
                                const ta_imaging_options *options, ta_error *err);
/* Finds the weights and completes the feed. The caller holds `memory`, and maybe a second copy of values. */
ta_status ta_vis_selection_prepare(ta_vis_selection *chosen, ta_flow *flow, size_t memory, bool predicts,
                                   ta_error *err);

#endif

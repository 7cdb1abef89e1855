/* What the files of the composite step share. */
#ifndef TA_LAYER_COMPOSITE_STATE_H
#define TA_LAYER_COMPOSITE_STATE_H

#include <tilealg/composite.h>

#include "algebra/tally.h"
#include "layer/facts.h"
#include "layer/layer.h"

enum { TA_NO_TALLY = -1 };
/* A line's sums are too many to bring from memory for each scene, so they take in several at once. */
enum { TA_SCENES_IN_BATCH = 8 };

static inline bool ta_is_trend(ta_reduction how)
{
    return how >= TA_REDUCE_SLOPE && how <= TA_REDUCE_PVALUE;
}

static inline bool ta_joins_bands(ta_reduction how)
{
    return how == TA_REDUCE_MEDOID || how == TA_REDUCE_GEOMEDIAN;
}

/* A band of the result. Its tallies are given as places among a cell's runs. */
typedef struct {
    ta_reducer reducer;
    int band, tally, count_tally;
    int min_count; /* below which it is NoData */
    bool of_history;
} ta_composite_band;

typedef struct {
    const ta_output *output;
    int min_count;
    ta_composite_band *results;
    int (*places)[TA_TALLY_END]; /* of each input band's tallies */
    int run_count;
    bool needs_stacks, has_score;
    int history_bands;  /* the most that a reducer takes at once; 0 if none needs a history */
    int batch;          /* scenes that are tallied together */
    int *ranks, *dates; /* of each scene by date, and of each rank */
    int *by_time;       /* the scenes in order of date and time */
    double *days;       /* of each scene */
} ta_composite;

/* For its ta_layer_ops. In composite_read.c. */
ta_status ta_read_composite(const ta_layer *layer, const ta_place *place, ta_tile **out, ta_error *err);
size_t ta_trace_composite(const ta_layer *layer, ta_footprint footprint, ta_tracer *tracer);
bool ta_skip_blank_composite(const ta_layer *layer, ta_window window);
void ta_identify_composite(const ta_layer *layer, ta_window window, ta_facts *facts);

/* False after failing the flow. With `alone`, each band of the input gives one result. In composite_labels.c.
 */
bool ta_label_composite_band(ta_layer *layer, int k, bool by_band, bool alone, bool dated);

#endif

/* Visibilities in memory, and the bounds that a plan is made from. */
#ifndef TA_RADIO_IMAGING_BATCH_H
#define TA_RADIO_IMAGING_BATCH_H

#include <math.h>

#include "base/memory.h"

#define TA_LIGHT_SPEED 299792458.0

/* Arrays of reals hold floats if `single`, and otherwise doubles. */
static inline size_t ta_real_size(bool single)
{
    return single ? sizeof(float) : sizeof(double);
}

static inline double ta_real_at(const void *reals, bool single, size_t at)
{
    return single ? ((const float *)reals)[at] : ((const double *)reals)[at];
}

static inline void ta_set_real(void *reals, bool single, size_t at, double value)
{
    if (single)
        ((float *)reals)[at] = (float)value;
    else
        ((double *)reals)[at] = value;
}

/* So that a row and a channel fit in 32 bits, side by side. */
enum { TA_MAX_BATCH_POINTS = 1 << 30 };

typedef struct {
    size_t rows;
    int channels;
    bool single;
    const double *uvw, *frequencies;
    const uint32_t *spectra; /* where each row's frequencies start; NULL if all start at 0 */
    const void *values;      /* NULL for ones */
    const void *weights;     /* NULL for ones */
} ta_vis_batch;

static inline double ta_vis_weight(const ta_vis_batch *batch, size_t at)
{
    return batch->weights ? ta_real_at(batch->weights, batch->single, at) : 1;
}

/* In wavelengths. */
static inline void ta_vis_position(const ta_vis_batch *batch, size_t row, size_t channel, double uvw[3])
{
    const size_t spectrum = batch->spectra ? batch->spectra[row] : 0;
    const double per_metre = batch->frequencies[spectrum + channel] * (1 / TA_LIGHT_SPEED);
    for (int axis = 0; axis < 3; axis++)
        uvw[axis] = batch->uvw[3 * row + axis] * per_metre;
}

/* Of the visibilities that have weight. Start it at zero. */
typedef struct {
    uint64_t count;
    double weight;
    double reach[3];          /* the largest |u|, |v| and |w| */
    double least_w;           /* the smallest |w| */
    double shortest, longest; /* of u^2 + v^2 */
} ta_vis_extent;

void ta_vis_extent_join(ta_vis_extent *extent, const ta_vis_extent *other);
/* Refuses what is not finite. Messages count rows from `first_row`. */
ta_status ta_vis_survey(const ta_vis_batch *batch, size_t first_row, ta_vis_extent *out, ta_error *err);

#endif

#include "radio/imaging/batch.h"

static inline void join(ta_vis_extent *extent, const ta_vis_extent *other)
{
    extent->least_w = extent->count ? TA_MIN_OF(extent->least_w, other->least_w) : other->least_w;
    extent->shortest = extent->count ? TA_MIN_OF(extent->shortest, other->shortest) : other->shortest;
    extent->longest = TA_MAX_OF(extent->longest, other->longest);
    for (int axis = 0; axis < 3; axis++)
        extent->reach[axis] = TA_MAX_OF(extent->reach[axis], other->reach[axis]);
    extent->count += other->count;
    extent->weight += other->weight;
}

void ta_vis_extent_join(ta_vis_extent *extent, const ta_vis_extent *other)
{
    if (other->count > 0)
        join(extent, other);
}

static bool value_is_finite(const ta_vis_batch *batch, size_t at)
{
    return !batch->values || (isfinite(ta_real_at(batch->values, batch->single, 2 * at)) &&
                              isfinite(ta_real_at(batch->values, batch->single, 2 * at + 1)));
}

ta_status ta_vis_survey(const ta_vis_batch *batch, size_t first_row, ta_vis_extent *out, ta_error *err)
{
    ta_vis_extent extent = {0};
    for (size_t row = 0, at = 0; row < batch->rows; row++)
        for (size_t channel = 0; channel < (size_t)batch->channels; channel++, at++) {
            const double weight = ta_vis_weight(batch, at);
            if (weight == 0)
                continue;
            double uvw[3];
            ta_vis_position(batch, row, channel, uvw);
            const double square = uvw[0] * uvw[0] + uvw[1] * uvw[1], w = fabs(uvw[2]);
            const char *fault = !isfinite(weight)             ? "weight"
                                : !isfinite(square + w)       ? "uvw or frequency"
                                : !value_is_finite(batch, at) ? "value"
                                                              : NULL;
            if (fault)
                return TA_FAIL(err, TA_ERR_ARGUMENT, "the %s of row %zu, channel %zu is not finite", fault,
                               first_row + row, channel);
            join(&extent, &(ta_vis_extent){1, weight, {fabs(uvw[0]), fabs(uvw[1]), w}, w, square, square});
        }
    *out = extent;
    return TA_OK;
}

/* The gridder on the caller's arrays. */
#include "radio/imaging/stack.h"

enum { SURVEY_POINTS = 1 << 17 };

typedef struct {
    ta_vis_batch all;
    size_t step; /* rows in a slice */
} slices;

/* The number of slices, once they are as even as they can be with at most `points` in each. */
static size_t cut(slices *arrays, size_t points)
{
    const size_t rows = TA_MAX_OF(arrays->all.rows, 1);
    const size_t count = (rows - 1) / TA_MAX_OF(points / (size_t)arrays->all.channels, 1) + 1;
    arrays->step = (rows - 1) / count + 1;
    return (rows - 1) / arrays->step + 1;
}

static ta_status load_slice(void *user, size_t number, ta_vis_batch *out, ta_error *err)
{
    (void)err;
    const slices *arrays = user;
    const size_t first = number * arrays->step;
    const size_t bytes = first * (size_t)arrays->all.channels * ta_real_size(arrays->all.single);
    *out = arrays->all;
    out->rows = TA_MIN_OF(arrays->step, out->rows - first);
    out->uvw += 3 * first;
    out->values = out->values ? (const char *)out->values + 2 * bytes : NULL;
    out->weights = out->weights ? (const char *)out->weights + bytes : NULL;
    return TA_OK;
}

static ta_status survey_slice(ta_task *task, uint64_t partition, void *user, ta_error *err)
{
    ta_vis_batch batch;
    ta_vis_extent extent;
    TA_TRY(load_slice(user, partition, &batch, err));
    TA_TRY(ta_vis_survey(&batch, partition * ((slices *)user)->step, &extent, err));
    return ta_emit(task, (ta_bytes){"", 0}, (ta_bytes){&extent, sizeof extent}, err);
}

static ta_status join_extent(const ta_record *record, void *extent, ta_error *err)
{
    (void)err;
    ta_vis_extent_join(extent, record->value.data);
    return TA_OK;
}

static ta_status transform(ta_flow *flow, const ta_sampling *given, const void *input, const void *weights,
                           const ta_gridder_options *wanted, void *output, bool single, bool degrids,
                           ta_error *err)
{
    ta_sampling sampling;
    ta_gridder_options options;
    TA_TRY(TA_READ_SIZED(ta_sampling, &sampling, given, err));
    TA_TRY(TA_READ_SIZED(ta_gridder_options, &options, wanted, err));
    if (!flow || !input || !output || !sampling.uvw || !sampling.frequencies)
        return TA_FAIL(err, TA_ERR_ARGUMENT,
                       "the gridder needs a flow, uvw, frequencies, values and an image");
    if (sampling.channels < 1 || sampling.channels > TA_MAX_BATCH_POINTS)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a row has 1 to %d channels, not %d", TA_MAX_BATCH_POINTS,
                       sampling.channels);
    TA_TRY(ta_gridder_check(&options, single, err));

    slices arrays = {.all = {sampling.rows, sampling.channels, single, sampling.uvw, sampling.frequencies,
                             .values = degrids ? NULL : input, .weights = weights}};
    ta_vis_feed feed = {.single = single, .sink_kind = TA_SINK_MEMORY, .load = load_slice, .user = &arrays};
    const ta_source survey = {sizeof survey, cut(&arrays, SURVEY_POINTS), .read = survey_slice};
    ta_write(ta_read(flow, &survey, &arrays),
             TA_OPTIONS(ta_sink, .write = join_extent, .kind = TA_SINK_MEMORY), &feed.extent);
    TA_TRY(ta_flow_run(flow, err));

    const size_t point_bytes = TA_INDEX_BYTES + (degrids ? 2 * sizeof(ta_vis_share) : 0);
    const size_t points = ta_stack_memory(flow) / 4 / point_bytes;
    feed.batches = cut(&arrays, TA_MIN_OF(points, TA_MAX_BATCH_POINTS));
    feed.batch_points = arrays.step * (size_t)sampling.channels;
    return degrids ? ta_stack_degrid(flow, &feed, &options, input, single, output, err)
                   : ta_stack_grid(flow, &feed, &options, output, single, err);
}

ta_status ta_grid_visibilities(ta_flow *flow, const ta_sampling *sampling, const double *values,
                               const double *weights, const ta_gridder_options *options, double *image,
                               ta_error *err)
{
    return transform(flow, sampling, values, weights, options, image, false, false, err);
}

ta_status ta_grid_visibilities_float(ta_flow *flow, const ta_sampling *sampling, const float *values,
                                     const float *weights, const ta_gridder_options *options, float *image,
                                     ta_error *err)
{
    return transform(flow, sampling, values, weights, options, image, true, false, err);
}

ta_status ta_degrid_visibilities(ta_flow *flow, const ta_sampling *sampling, const double *image,
                                 const double *weights, const ta_gridder_options *options, double *values,
                                 ta_error *err)
{
    return transform(flow, sampling, image, weights, options, values, false, true, err);
}

ta_status ta_degrid_visibilities_float(ta_flow *flow, const ta_sampling *sampling, const float *image,
                                       const float *weights, const ta_gridder_options *options, float *values,
                                       ta_error *err)
{
    return transform(flow, sampling, image, weights, options, values, true, true, err);
}

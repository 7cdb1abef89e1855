/* From an observation to its images. */
#include <string.h>

#include "radio/imaging/clean.h"
#include "radio/imaging/selection.h"

typedef struct {
    ta_flow *flow;
    ta_selection chosen;
    ta_gridder_options gridder;
    ta_gridder_plan plan;
    ta_sky_image *image;

    /* For major cycles. */
    double *scratch;    /* an image */
    void *predicted;    /* values for a batch */
    ta_vis_batch batch; /* the one in hand */
} imager;

static size_t pixel_count(const ta_sky_image *image)
{
    return (size_t)image->nx * (size_t)image->ny;
}

static ta_status load_ones(void *user, size_t number, ta_vis_batch *out, ta_error *err)
{
    const ta_vis_feed *data = user;
    TA_TRY(data->load(data->user, number, out, err));
    out->values = NULL;
    return TA_OK;
}

static ta_status load_in_hand(void *batch, size_t number, ta_vis_batch *out, ta_error *err)
{
    (void)number;
    (void)err;
    *out = *(const ta_vis_batch *)batch;
    return TA_OK;
}

/* The degridder divides by n, and a model is in Jy. */
static void multiply_by_n(const ta_sky_image *image, const double *model, double *out)
{
    for (int y = -(image->ny / 2); y < image->ny - image->ny / 2; y++)
        for (int x = -(image->nx / 2); x < image->nx - image->nx / 2; x++)
            *out++ =
                *model++ * (1 + ta_n_minus_one((1.0 * x * x + 1.0 * y * y) * image->scale * image->scale));
}

static ta_status major_cycle(void *user, const double *model, double *residual, ta_error *err)
{
    imager *work = user;
    const ta_vis_feed *data = &work->chosen.feed;
    ta_vis_feed one = *data;
    one.batches = 1;
    one.load = load_in_hand;
    one.user = &work->batch;
    one.extent.count /= data->batches;
    memset(residual, 0, pixel_count(work->image) * sizeof *residual);
    for (size_t number = 0; number < data->batches; number++) {
        ta_vis_batch *batch = &work->batch;
        TA_TRY(data->load(data->user, number, batch, err));
        multiply_by_n(work->image, model, work->scratch);
        TA_TRY(ta_stack_degrid(work->flow, &one, &work->gridder, work->scratch, false, work->predicted, err));
        /* Both directions apply the weights, so once is taken out. */
        for (size_t at = 0; at < 2 * batch->rows * (size_t)batch->channels; at++)
            if (ta_vis_weight(batch, at / 2) != 0)
                ta_set_real(work->predicted, one.single, at,
                            ta_real_at(batch->values, one.single, at) -
                                ta_real_at(work->predicted, one.single, at) / ta_vis_weight(batch, at / 2));
        batch->values = work->predicted;
        TA_TRY(ta_stack_grid(work->flow, &one, &work->gridder, work->scratch, false, err));
        for (size_t at = 0; at < pixel_count(work->image); at++)
            residual[at] += work->scratch[at];
    }
    return TA_OK;
}

static void describe(ta_sky_image *image, const ta_selection *chosen, double accuracy)
{
    const ta_vis_extent *extent = &chosen->feed.extent;
    *image = (ta_sky_image){chosen->options.nx,
                            chosen->options.ny,
                            chosen->options.scale,
                            .field = chosen->observation->fields[chosen->options.field],
                            .frequency = (chosen->lowest + chosen->highest) / 2,
                            .bandwidth = chosen->highest - chosen->lowest,
                            .accuracy = accuracy,
                            .used = extent->count,
                            .flagged = chosen->dropped.flagged + chosen->dropped.one_hand,
                            .not_finite = chosen->dropped.not_finite,
                            .weight = extent->weight,
                            .longest_baseline = sqrt(extent->longest)};
}

static ta_status make_images(imager *work, ta_error *err)
{
    const ta_imaging_options *options = &work->chosen.options;
    ta_vis_feed *feed = &work->chosen.feed;
    work->plan.size = sizeof work->plan;
    work->gridder =
        (ta_gridder_options){sizeof work->gridder,          options->ny,        options->nx, options->scale,
                             .accuracy = options->accuracy, .plan = &work->plan};
    TA_TRY(ta_gridder_check(&work->gridder, false, err));
    ta_sky_image *image = work->image = ta_alloc(1, sizeof *image, err);
    if (!image)
        return TA_ERR_MEMORY;
    describe(image, &work->chosen, work->gridder.accuracy);

    const bool cleans = options->iterations > 0 || options->threshold > 0;
    const size_t kinds = cleans ? TA_IMAGE_RESTORED + 1 : 1 + options->beam, pixels = pixel_count(image);
    feed->single = image->accuracy >= 1e-5;
    /* CLEAN branches on what its sinks get. With no kind, a cluster refuses it. */
    feed->sink_kind = cleans ? 0 : TA_SINK_OUTPUT;
    TA_TRY(ta_selection_prepare(&work->chosen, work->flow, (kinds + cleans) * pixels * sizeof(double), cleans,
                                err));
    double *all = ta_alloc_zeroed(kinds * pixels, sizeof *all, err);
    if (!all)
        return TA_ERR_MEMORY;
    for (size_t kind = 0; kind < kinds; kind++)
        image->pixels[kind] = all + kind * pixels;

    TA_TRY(ta_stack_grid(work->flow, feed, &work->gridder, all, false, err));
    image->support = work->plan.support;
    image->planes = work->plan.planes;
    for (size_t at = 0; at < pixels; at++)
        if (!isfinite(all[at]))
            return TA_FAIL(err, TA_ERR_LIMIT, "the visibilities are so large that the image overflows");
    if (kinds > TA_IMAGE_BEAM) {
        ta_vis_feed ones = *feed;
        ones.load = load_ones;
        ones.user = feed;
        TA_TRY(ta_stack_grid(work->flow, &ones, &work->gridder, all + pixels, false, err));
        ta_fit_beam(image);
    }
    if (!cleans)
        return TA_OK;
    work->scratch = TA_ARENA_NEW(&work->chosen.arena, double, pixels, err);
    work->predicted =
        ta_arena_alloc(&work->chosen.arena, feed->batch_points, 2 * ta_real_size(feed->single), err);
    return work->predicted ? ta_clean(image, options, major_cycle, work, err) : TA_ERR_MEMORY;
}

ta_status ta_sky_image_make(ta_flow *flow, ta_observation *observation, const ta_imaging_options *options,
                            ta_sky_image **out, ta_error *err)
{
    TA_CLEAR_OUT(out, err);
    imager work = {.flow = flow};
    ta_status status = ta_selection_open(&work.chosen, flow, observation, options, err);
    if (status == TA_OK)
        status = make_images(&work, err);
    ta_arena_free(&work.chosen.arena);
    if (status == TA_OK)
        *out = work.image;
    else
        ta_sky_image_free(work.image);
    return status;
}

ta_status ta_sky_image_choose_grid(ta_flow *flow, ta_observation *observation, ta_imaging_options *options,
                                   ta_error *err)
{
    TA_REQUIRE(options, err);
    ta_selection chosen;
    const ta_status status = ta_selection_open(&chosen, flow, observation, options, err);
    ta_arena_free(&chosen.arena);
    return status == TA_OK
               ? ta_write_sized(options, &chosen.options, sizeof chosen.options, "ta_imaging_options", err)
               : status;
}

void ta_sky_image_free(ta_sky_image *image)
{
    if (image)
        free((void *)image->pixels[TA_IMAGE_DIRTY]);
    free(image);
}

/* From an observation to its images. */
#include <string.h>

#include "radio/imaging/clean.h"
#include "radio/imaging/selection.h"

typedef struct {
    ta_flow *flow;
    ta_vis_selection chosen;
    ta_gridder_options gridder;
    ta_gridder_plan plan;
    ta_sky_image *image;

    /* For major cycles. */
    double *scratch;    /* an image */
    void *predicted;    /* values for a batch */
    ta_vis_batch batch; /* the one in hand */
    int shift[2];       /* rows and columns, for the far beam */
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

/* The data's weights, with phases that bring the beam at `shift` to the image's centre. */
static ta_status load_shifted(void *user, size_t number, ta_vis_batch *out, ta_error *err)
{
    const imager *work = user;
    const ta_vis_feed *data = &work->chosen.feed;
    TA_TRY(data->load(data->user, number, out, err));
    for (size_t row = 0, at = 0; row < out->rows; row++)
        for (size_t channel = 0; channel < (size_t)out->channels; channel++, at++) {
            double uvw[3];
            ta_vis_position(out, row, channel, uvw);
            const double turns = (uvw[0] * work->shift[0] + uvw[1] * work->shift[1]) * work->image->scale;
            const float phase =
                ta_vis_weight(out, at) != 0 ? (float)(2 * M_PI * (turns - ta_nearest(turns))) : 0;
            ta_set_real(work->predicted, out->single, 2 * at, cosf(phase));
            ta_set_real(work->predicted, out->single, 2 * at + 1, sinf(phase));
        }
    out->values = work->predicted;
    return TA_OK;
}

/* From two images of the usual size, so that the gridder needs no more memory than for the others. */
static ta_status make_far_beam(imager *work, float *far_beam, ta_error *err)
{
    const size_t nx = (size_t)work->image->nx, ny = (size_t)work->image->ny;
    ta_vis_feed shifted = work->chosen.feed;
    shifted.load = load_shifted;
    shifted.user = work;
    ta_gridder_options flat = work->gridder;
    flat.ignore_w = true;
    flat.accuracy = fmax(flat.accuracy, 1e-5);
    for (size_t half = 0; half < 2; half++) {
        work->shift[0] = work->image->ny / 2;
        work->shift[1] = work->image->nx / 2 - (half ? 0 : work->image->nx);
        TA_TRY(ta_stack_grid(work->flow, &shifted, &flat, work->scratch, false, err));
        for (size_t row = 0; row < ny; row++)
            for (size_t col = 0; col < nx; col++)
                far_beam[(2 * row + half) * nx + col] = (float)work->scratch[row * nx + col];
    }
    return TA_OK;
}

/* By least squares. A plane that leaves more than a quarter of the variance of w is no help. */
static ta_status find_tilt(const ta_vis_feed *data, double tilt[2], ta_error *err)
{
    double uu = 0, uv = 0, vv = 0, uw = 0, vw = 0, ww = 0;
    for (size_t number = 0; number < data->batches; number++) {
        ta_vis_batch batch;
        TA_TRY(data->load(data->user, number, &batch, err));
        for (size_t row = 0, at = 0; row < batch.rows; row++) {
            double weight = 0;
            for (int channel = 0; channel < batch.channels; channel++)
                weight += ta_vis_weight(&batch, at++);
            if (weight == 0)
                continue;
            const double u = batch.uvw[3 * row], v = batch.uvw[3 * row + 1], w = batch.uvw[3 * row + 2];
            uu += weight * u * u;
            uv += weight * u * v;
            vv += weight * v * v;
            uw += weight * u * w;
            vw += weight * v * w;
            ww += weight * w * w;
        }
    }
    const double determinant = uu * vv - uv * uv;
    const double a = (uw * vv - vw * uv) / determinant, b = (vw * uu - uw * uv) / determinant;
    const bool fits = determinant > 1e-6 * uu * vv && a * uw + b * vw > 0.75 * ww && hypot(a, b) < 100;
    tilt[0] = fits ? a : 0;
    tilt[1] = fits ? b : 0;
    return TA_OK;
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
        TA_TRY(ta_stack_degrid(work->flow, &one, &work->gridder, model, false, work->predicted, err));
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

static void describe(ta_sky_image *image, const ta_vis_selection *chosen, double accuracy)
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
                            .longest_baseline = sqrt(extent->longest),
                            .start_mjd = chosen->provenance.start_mjd};
    memcpy(image->telescope, chosen->provenance.telescope, sizeof image->telescope);
    memcpy(image->spectral_frame, chosen->provenance.spectral_frame, sizeof image->spectral_frame);
}

static bool allows_nothing(const bool *mask, size_t pixels)
{
    return mask && !memchr(mask, true, pixels);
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

    const bool cleans = options->iterations > 0 || options->threshold > 0 || options->threshold_sigmas > 0;
    const size_t kinds = cleans ? TA_IMAGE_RESTORED + 1 : 1 + options->beam, pixels = pixel_count(image);
    if (cleans && allows_nothing(options->mask, pixels))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "the mask leaves CLEAN no pixel");
    feed->omits_n = true;
    feed->single = image->accuracy >= 1e-5;
    /* CLEAN branches on what its sinks get. With no kind, a cluster refuses it. */
    feed->sink_kind = cleans ? 0 : TA_SINK_OUTPUT;
    const size_t for_clean = cleans ? sizeof *work->scratch + 2 * sizeof(float) : 0;
    TA_TRY(ta_vis_selection_prepare(&work->chosen, work->flow, (kinds * sizeof(double) + for_clean) * pixels,
                                    cleans, err));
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
    float *far_beam = TA_ARENA_NEW(&work->chosen.arena, float, 2 * pixels, err);
    work->predicted =
        ta_arena_alloc(&work->chosen.arena, feed->batch_points, 2 * ta_real_size(feed->single), err);
    if (!work->predicted)
        return TA_ERR_MEMORY;
    TA_TRY(make_far_beam(work, far_beam, err));
    ta_far_beam beyond = {.pixels = far_beam};
    TA_TRY(find_tilt(feed, beyond.tilt, err));
    return ta_clean(image, &beyond, options, major_cycle, work, err);
}

ta_status ta_sky_image_make(ta_flow *flow, ta_observation *observation, const ta_imaging_options *options,
                            ta_sky_image **out, ta_error *err)
{
    TA_CLEAR_OUT(out, err);
    imager work = {.flow = flow};
    ta_status status = ta_vis_selection_open(&work.chosen, flow, observation, options, err);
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
    ta_vis_selection chosen;
    const ta_status status = ta_vis_selection_open(&chosen, flow, observation, options, err);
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

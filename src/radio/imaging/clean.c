/* Cotton and Schwab's CLEAN: Clark's minor cycles on the brightest pixels, between exact residuals. */
#include "radio/imaging/clean.h"

#include <string.h>

#include <tilealg/statistics.h>

#include "radio/imaging/plan.h"

enum {
    MOST_CANDIDATES = 1 << 15,
    MOST_SAMPLES = 1 << 16, /* pixels that give the noise, to about 1% */
    LONGEST_CYCLE = 10000,  /* iterations; it bounds the time to notice a cancellation */
    PATIENCE = 4            /* cycles in a row that may fail to lower the residual */
};

typedef struct {
    int col, row;
    double value;
    float x, y; /* its column and row on the warped sky */
} bright_pixel;

typedef struct {
    ta_sky_image *image;
    const ta_far_beam *far_beam;
    const bool *mask; /* may be NULL */
    bright_pixel *candidates;
    double *sample; /* for the noise */
} cleaner;

static size_t pixel_count(const cleaner *work)
{
    return (size_t)work->image->nx * (size_t)work->image->ny;
}

static bool is_allowed(const cleaner *work, size_t at)
{
    return !work->mask || work->mask[at];
}

/* In radians. */
static double distance_from_centre(const ta_sky_image *image, int col, int row)
{
    const int x = col - image->nx / 2, y = row - image->ny / 2;
    return sqrt(1.0 * x * x + 1.0 * y * y) * image->scale;
}

static bright_pixel candidate_at(const cleaner *work, size_t at)
{
    const ta_sky_image *image = work->image;
    const int col = (int)(at % (size_t)image->nx), row = (int)(at / (size_t)image->nx);
    const double sag = ta_n_minus_one(pow(distance_from_centre(image, col, row), 2)) / image->scale;
    return (bright_pixel){col, row, image->pixels[TA_IMAGE_RESIDUAL][at],
                          (float)(col - work->far_beam->tilt[1] * sag),
                          (float)(row - work->far_beam->tilt[0] * sag)};
}

/* The pixels from `*floor` up. It is raised until they are few enough. Those beyond the horizon are 0. */
static size_t find_candidates(const cleaner *work, double peak, double *floor)
{
    const double *residual = work->image->pixels[TA_IMAGE_RESIDUAL];
    const size_t pixels = pixel_count(work);
    for (int tries = 1;; tries++) {
        size_t count = 0, at = 0;
        for (; at < pixels && count < MOST_CANDIDATES; at++)
            if (fabs(residual[at]) >= *floor && residual[at] != 0 && is_allowed(work, at))
                work->candidates[count++] = candidate_at(work, at);
        if (at == pixels || *floor == peak)
            return count;
        *floor = tries < 20 ? *floor + (peak - *floor) / 4 : peak;
    }
}

/* What 1 Jy gives at so many columns and rows from itself. */
static inline double response(const cleaner *work, int x, int y)
{
    const int nx = work->image->nx, ny = work->image->ny, col = x + nx / 2, row = y + ny / 2;
    if (col >= 0 && col < nx && row >= 0 && row < ny)
        return work->image->pixels[TA_IMAGE_BEAM][(ptrdiff_t)row * nx + col];
    return work->far_beam->pixels[(ptrdiff_t)abs(y) * 2 * nx + nx + (y < 0 ? -x : x)];
}

/* The same on the warped sky, between the far beam's pixels. */
static inline double warped_response(const cleaner *work, float x, float y)
{
    const int width = 2 * work->image->nx;
    x = (float)work->image->nx + (y < 0 ? -x : x);
    y = fabsf(y);
    if (!(x >= 0 && x < (float)(width - 1) && y < (float)(work->image->ny - 1)))
        return 0;
    const int col = (int)x, row = (int)y;
    const float *below = work->far_beam->pixels + (ptrdiff_t)row * width + col, *above = below + width;
    const float across = x - (float)col, lower = below[0] + across * (below[1] - below[0]);
    return lower + (y - (float)row) * (above[0] + across * (above[1] - above[0]) - lower);
}

/* Whether the warp moves a source's sidelobes by half a pixel from where the beam's image has them. */
static bool is_warped(const cleaner *work, bright_pixel source)
{
    const double *tilt = work->far_beam->tilt;
    return work->image->ny > 1 && hypot(tilt[0], tilt[1]) *
                                          distance_from_centre(work->image, source.col, source.row) *
                                          TA_MAX_OF(work->image->nx, work->image->ny) >
                                      1;
}

/* Returns the iterations done. */
static int minor_cycle(const cleaner *work, size_t count, double floor, double gain, int most, double *model)
{
    bright_pixel taken = {0};
    double first = 0;
    for (int done = 0;; done++) {
        const bool warps = is_warped(work, taken);
        bright_pixel best = {0};
        for (bright_pixel *pixel = work->candidates; pixel < work->candidates + count; pixel++) {
            pixel->value -=
                taken.value * (warps ? warped_response(work, pixel->x - taken.x, pixel->y - taken.y)
                                     : response(work, pixel->col - taken.col, pixel->row - taken.row));
            if (fabs(pixel->value) > fabs(best.value))
                best = *pixel;
        }
        first = done == 0 ? fabs(best.value) : first;
        if (done == most || fabs(best.value) < floor || best.value == 0 || fabs(best.value) > 1.5 * first)
            return done;
        taken = best;
        taken.value *= gain;
        model[(ptrdiff_t)best.row * work->image->nx + best.col] += taken.value;
    }
}

static double find_peak(const cleaner *work, double *squares)
{
    const double *residual = work->image->pixels[TA_IMAGE_RESIDUAL];
    double peak = 0, sum = 0;
    for (size_t at = 0, pixels = pixel_count(work); at < pixels; at++)
        if (is_allowed(work, at)) {
            peak = TA_MAX_OF(fabs(residual[at]), peak);
            sum += residual[at] * residual[at];
        }
    *squares = sum;
    return peak;
}

static ta_status find_median(const double *values, int count, double *out, ta_error *err)
{
    ta_tile *tile;
    TA_TRY(ta_tile_wrap(count, 1, &(ta_band_memory){ta_cell_type_of(TA_FLOAT64), .cells = values}, 1, NULL,
                        &tile, err));
    const ta_status status = ta_tile_quantiles(tile, 0, &(double){0.5}, 1, out, err);
    ta_tile_release(tile);
    return status;
}

/* From the median absolute deviation, which sources barely move. Pixels beyond the horizon are 0. */
static ta_status measure_noise(const cleaner *work, ta_error *err)
{
    const double *residual = work->image->pixels[TA_IMAGE_RESIDUAL];
    const size_t pixels = pixel_count(work);
    /* An odd step doesn't keep to a few columns of the usual sizes. */
    const size_t step = (pixels + MOST_SAMPLES - 1) / MOST_SAMPLES | 1;
    int count = 0;
    for (size_t at = 0; at < pixels; at += step)
        if (residual[at] != 0)
            work->sample[count++] = residual[at];
    double median = 0, deviation = 0;
    if (count > 0) {
        TA_TRY(find_median(work->sample, count, &median, err));
        for (int i = 0; i < count; i++)
            work->sample[i] = fabs(work->sample[i] - median);
        TA_TRY(find_median(work->sample, count, &deviation, err));
    }
    work->image->noise = 1.4826 * deviation;
    return TA_OK;
}

static ta_status run_cycles(const cleaner *work, const ta_imaging_options *options,
                            ta_major_cycle_fn *major_cycle, void *user, ta_error *err)
{
    ta_sky_image *image = work->image;
    const size_t bytes = pixel_count(work) * sizeof(double);
    const int limit = options->iterations ? options->iterations : 100000;
    const double gain = options->gain != 0 ? options->gain : 0.1;
    double *model = (double *)image->pixels[TA_IMAGE_MODEL],
           *residual = (double *)image->pixels[TA_IMAGE_RESIDUAL];
    /* Until the end, the restored image's memory keeps the best model so far. */
    double *best_model = (double *)image->pixels[TA_IMAGE_RESTORED];
    memcpy(residual, image->pixels[TA_IMAGE_DIRTY], bytes);

    /* A cycle goes down to this part of its peak. Where w changes the beam, it may have to be shallower. */
    double depth = 1 - (options->major_gain != 0 ? options->major_gain : 0.7), least = INFINITY, squares;
    for (int best_iterations = 0, failures = 0;;) {
        if (options->threshold_sigmas > 0)
            TA_TRY(measure_noise(work, err));
        const double threshold = fmax(options->threshold, options->threshold_sigmas * image->noise);
        const double peak = find_peak(work, &squares);
        if (peak <= threshold) {
            image->clean_end = TA_CLEAN_THRESHOLD;
            return TA_OK;
        }
        if (squares < least) {
            least = squares;
            failures = 0;
            best_iterations = image->iterations;
            memcpy(best_model, model, bytes);
        } else {
            depth = (1 + depth) / 2;
            failures++;
        }
        if (failures == PATIENCE || (failures > 0 && image->iterations == limit && !(squares < 2 * least))) {
            image->clean_end = TA_CLEAN_STALLED;
            image->iterations = best_iterations;
            return major_cycle(user, memcpy(model, best_model, bytes), residual, err);
        }
        if (image->iterations == limit) {
            image->clean_end = TA_CLEAN_ITERATIONS;
            return TA_OK;
        }
        /* A little past the threshold, or the last cycles would each find a few pixels just above it. */
        double floor = fmax(depth * peak, 0.95 * threshold);
        const size_t count = find_candidates(work, peak, &floor);
        image->iterations +=
            minor_cycle(work, count, floor, gain, TA_MIN_OF(limit - image->iterations, LONGEST_CYCLE), model);
        image->major_cycles++;
        TA_TRY(major_cycle(user, model, residual, err));
    }
}

ta_status ta_clean(ta_sky_image *image, const ta_far_beam *far_beam, const ta_imaging_options *options,
                   ta_major_cycle_fn *major_cycle, void *user, ta_error *err)
{
    cleaner work = {image, far_beam, options->mask,
                    .candidates = ta_alloc(MOST_CANDIDATES, sizeof(bright_pixel), err)};
    work.sample = work.candidates ? ta_alloc(MOST_SAMPLES, sizeof *work.sample, err) : NULL;
    ta_status status = work.sample ? run_cycles(&work, options, major_cycle, user, err) : TA_ERR_MEMORY;
    if (status == TA_OK)
        status = measure_noise(&work, err);
    free(work.candidates);
    free(work.sample);
    if (status == TA_OK)
        ta_restore(image, image->pixels[TA_IMAGE_MODEL],
                   memcpy((double *)image->pixels[TA_IMAGE_RESTORED], image->pixels[TA_IMAGE_RESIDUAL],
                          pixel_count(&work) * sizeof(double)));
    return status;
}

/* Cotton and Schwab's CLEAN: Clark's minor cycles on the brightest pixels, between exact residuals. */
#include "radio/imaging/clean.h"

#include <string.h>

#include "radio/imaging/batch.h"

enum {
    MOST_CANDIDATES = 1 << 15,
    LONGEST_CYCLE = 10000, /* iterations; it bounds the time to notice a cancellation */
    PATIENCE = 4           /* cycles in a row that may fail to lower the residual */
};

/* exp(-(a x^2 + 2 b x y + c y^2)) has these sums of least squares, each with the target at its end. */
static void add_to_fit(double sums[3][4], int x, int y, double value)
{
    const double terms[4] = {x * x, 2.0 * x * y, y * y, -log(fmax(value, 0.01))};
    for (int i = 0; i < 3; i++)
        for (int k = 0; k < 4; k++)
            sums[i][k] += terms[i] * terms[k] * pow(fmax(value, 0.01), 2);
}

/* The lobe is what can be reached from the centre going downhill, above this. */
static bool in_main_lobe(const ta_sky_image *image, int x, int y)
{
    const double *centre =
        image->pixels[TA_IMAGE_BEAM] + (ptrdiff_t)(image->ny / 2) * image->nx + image->nx / 2;
    const int steps = TA_MAX_OF(abs(x), abs(y));
    double lowest = *centre;
    for (int step = steps; step > 0 && lowest > 0.35 && steps > 1; step--)
        lowest = centre[lround((double)y * step / steps) * image->nx + lround((double)x * step / steps)];
    return steps <= 1 || lowest > 0.35;
}

void ta_fit_beam(ta_sky_image *image)
{
    const int nx = image->nx, ny = image->ny;
    const int reach_x = TA_MIN_OF((nx - 1) / 2, 256), reach_y = TA_MIN_OF((ny - 1) / 2, 256);
    double sums[3][4] = {0};
    for (int y = -reach_y; y <= reach_y; y++)
        for (int x = -reach_x; x <= reach_x; x++)
            if (in_main_lobe(image, x, y))
                add_to_fit(sums, x, y,
                           image->pixels[TA_IMAGE_BEAM][(ptrdiff_t)(ny / 2 + y) * nx + nx / 2 + x]);
    for (int pivot = 0; pivot < 3; pivot++)
        for (int i = 0; i < 3; i++)
            for (int k = 3; k >= pivot && i != pivot; k--)
                sums[i][k] -= sums[pivot][k] * sums[i][pivot] / sums[pivot][pivot];
    const double a = sums[0][3] / sums[0][0], b = sums[1][3] / sums[1][1], c = sums[2][3] / sums[2][2];
    const double spread = hypot((a - c) / 2, b), curvatures[2] = {(a + c) / 2 - spread, (a + c) / 2 + spread};
    double widths[2];
    /* A beam that doesn't fall off, as along a single baseline's fringe, is as wide as the image. */
    for (int i = 0; i < 2; i++)
        widths[i] = fmin(curvatures[i] > 0 ? 2 * sqrt(M_LN2 / curvatures[i]) : INFINITY, TA_MAX_OF(nx, ny));
    image->beam_major = widths[0] * image->scale;
    image->beam_minor = widths[1] * image->scale;
    image->beam_angle = isfinite(spread) ? atan2(2 * b, a - c) / 2 : 0;
}

static void restore(const ta_sky_image *image, const double *model, double *restored)
{
    const int nx = image->nx, ny = image->ny;
    const double major = image->beam_major / image->scale, minor = image->beam_minor / image->scale;
    const double sine = sin(image->beam_angle), cosine = cos(image->beam_angle);
    const int reach = (int)ceil(2.5 * major); /* where it is down to 3e-8 */
    for (int row = 0; row < ny; row++)
        for (int col = 0; col < nx; col++) {
            const double flux = model[(ptrdiff_t)row * nx + col];
            for (int y = -TA_MIN_OF(reach, row); flux != 0 && y <= TA_MIN_OF(reach, ny - 1 - row); y++)
                for (int x = -TA_MIN_OF(reach, col); x <= TA_MIN_OF(reach, nx - 1 - col); x++) {
                    const double along = (y * cosine - x * sine) / major,
                                 across = (x * cosine + y * sine) / minor;
                    restored[(ptrdiff_t)(row + y) * nx + col + x] +=
                        flux * exp(-4 * M_LN2 * (along * along + across * across));
                }
        }
}

typedef struct {
    int col, row;
    double value;
} candidate;

/* The pixels from `*floor` up. It is raised until they are few enough. */
static size_t find_candidates(const ta_sky_image *image, double peak, double *floor, candidate *out)
{
    const double *residual = image->pixels[TA_IMAGE_RESIDUAL];
    const size_t nx = (size_t)image->nx, pixels = nx * (size_t)image->ny;
    for (int tries = 1;; tries++) {
        size_t count = 0, at = 0;
        for (; at < pixels && count < MOST_CANDIDATES; at++)
            if (fabs(residual[at]) >= *floor)
                out[count++] = (candidate){(int)(at % nx), (int)(at / nx), residual[at]};
        if (at == pixels || *floor == peak)
            return count;
        *floor = tries < 20 ? *floor + (peak - *floor) / 4 : peak;
    }
}

/* Returns the iterations done. */
static int minor_cycle(const ta_sky_image *image, candidate *pixels, size_t count, double floor, double gain,
                       int most, double *model)
{
    const int nx = image->nx, ny = image->ny;
    const double *beam = image->pixels[TA_IMAGE_BEAM];
    candidate taken = {0};
    double first = 0;
    for (int done = 0;; done++) {
        candidate best = {0};
        for (candidate *pixel = pixels; pixel < pixels + count; pixel++) {
            const int col = pixel->col - taken.col + nx / 2, row = pixel->row - taken.row + ny / 2;
            if (col >= 0 && col < nx && row >= 0 && row < ny)
                pixel->value -= taken.value * beam[(ptrdiff_t)row * nx + col];
            if (fabs(pixel->value) > fabs(best.value))
                best = *pixel;
        }
        first = done == 0 ? fabs(best.value) : first;
        if (done == most || fabs(best.value) < floor || fabs(best.value) > 1.5 * first)
            return done;
        taken = (candidate){best.col, best.row, gain * best.value};
        model[(ptrdiff_t)best.row * nx + best.col] += taken.value;
    }
}

static double find_peak(const double *values, size_t count, double *squares)
{
    double peak = 0;
    *squares = 0;
    for (size_t i = 0; i < count; i++) {
        peak = TA_MAX_OF(fabs(values[i]), peak);
        *squares += values[i] * values[i];
    }
    return peak;
}

ta_status ta_clean(ta_sky_image *image, const ta_imaging_options *options, ta_major_cycle_fn *major_cycle,
                   void *user, ta_error *err)
{
    const size_t pixels = (size_t)image->nx * (size_t)image->ny, bytes = pixels * sizeof(double);
    const int limit = options->iterations ? options->iterations : 100000;
    const double gain = options->gain != 0 ? options->gain : 0.1;
    double *model = (double *)image->pixels[TA_IMAGE_MODEL],
           *residual = (double *)image->pixels[TA_IMAGE_RESIDUAL];
    /* Until the end, the restored image's memory keeps the best model so far. */
    double *restored = (double *)image->pixels[TA_IMAGE_RESTORED], *best_model = restored;
    candidate *candidates = ta_alloc(MOST_CANDIDATES, sizeof *candidates, err);
    ta_status status = candidates ? TA_OK : TA_ERR_MEMORY;
    memcpy(residual, image->pixels[TA_IMAGE_DIRTY], bytes);

    /* A cycle goes down to this part of its peak. Sidelobes beyond the beam's edge call for shallower ones.
     */
    double depth = 0.3, least = INFINITY, squares;
    for (int best_iterations = 0, failures = 0; status == TA_OK;) {
        const double peak = find_peak(residual, pixels, &squares);
        if (peak <= options->threshold) {
            image->clean_end = TA_CLEAN_THRESHOLD;
            break;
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
            status = major_cycle(user, memcpy(model, best_model, bytes), residual, err);
            break;
        }
        if (image->iterations == limit) {
            image->clean_end = TA_CLEAN_ITERATIONS;
            break;
        }
        /* A little past the threshold, or the last cycles would each find a few pixels just above it. */
        double floor = fmax(depth * peak, 0.95 * options->threshold);
        const size_t count = find_candidates(image, peak, &floor, candidates);
        image->iterations += minor_cycle(image, candidates, count, floor, gain,
                                         TA_MIN_OF(limit - image->iterations, LONGEST_CYCLE), model);
        image->major_cycles++;
        status = major_cycle(user, model, residual, err);
    }
    free(candidates);
    if (status == TA_OK)
        restore(image, model, memcpy(restored, residual, bytes));
    return status;
}

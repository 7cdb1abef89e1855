#include "radio/imaging/plan.h"

#include <float.h>
#include <string.h>

#include "base/text.h"

/* exp(beta * support * ((1 - t^2)^mu - 1)) for |t| <= 1, with the beta and mu that give the least error. */
typedef struct {
    int support;
    double oversampling, beta, mu;
    double error; /* along one axis, at the worst pixel */
} kernel;

static const kernel kernels[] = {
    {4, 1.25, 1.3266, 0.5959, 8.5e-3},  {4, 1.5, 1.5501, 0.5784, 2.3e-3},   {4, 2, 1.9076, 0.5467, 5.2e-4},
    {6, 1.25, 1.5767, 0.5360, 5.1e-4},  {6, 1.5, 1.8200, 0.5270, 5.3e-5},   {6, 2, 2.1271, 0.5183, 6.6e-6},
    {7, 1.25, 1.6235, 0.5281, 1.2e-4},  {7, 1.5, 1.8857, 0.5187, 8.8e-6},   {7, 2, 2.1136, 0.5200, 7.7e-7},
    {8, 1.25, 1.6858, 0.5200, 2.7e-5},  {8, 1.5, 1.9245, 0.5144, 1.6e-6},   {8, 2, 2.1344, 0.5171, 8.3e-8},
    {10, 1.25, 1.7575, 0.5113, 2.0e-6}, {10, 1.5, 1.9770, 0.5091, 5.0e-8},  {10, 2, 2.1993, 0.5111, 9.6e-10},
    {12, 1.25, 1.7542, 0.5113, 1.2e-7}, {12, 1.5, 1.9624, 0.5102, 1.4e-9},  {12, 2, 2.2538, 0.5067, 1.2e-11},
    {14, 1.25, 1.8041, 0.5065, 7.8e-9}, {14, 1.5, 2.0094, 0.5061, 3.3e-11}, {14, 2, 2.2377, 0.5074, 1.5e-13},
};

static double kernel_at(const kernel *shape, double cells)
{
    const double t = 2 * cells / shape->support;
    return exp(shape->beta * shape->support * (pow(1 - t * t, shape->mu) - 1));
}

/* The kernel is as good as 0 at its ends, so the midpoint rule converges at once. */
static double transform_at(const kernel *shape, double frequency)
{
    enum { PER_CELL = 8 };
    double sum = 0;
    for (int i = shape->support * PER_CELL / 2 - 1; i >= 0; i--) {
        const double cells = (i + 0.5) / PER_CELL;
        sum += kernel_at(shape, cells) * cos(2 * M_PI * frequency * cells);
    }
    return 2 * sum / PER_CELL;
}

static double node(int at, int count)
{
    return cos(M_PI * (at + 0.5) / count);
}

/* The Chebyshev series through `values` at the nodes. */
static void fit_series(const double *values, int count, double *series)
{
    for (int order = 0; order < count; order++) {
        double sum = 0;
        for (int at = 0; at < count; at++)
            sum += values[at] * cos(M_PI * (order * (2 * at + 1) % (4 * count)) / (2 * count));
        series[order] = sum * (order ? 2 : 1) / count;
    }
}

/* The same as powers, the highest first, `stride` apart. */
static void fit_powers(const double *values, int count, double *powers, size_t stride)
{
    double series[TA_MAX_TERMS], before[TA_MAX_TERMS + 1] = {0}, now[TA_MAX_TERMS + 1] = {1};
    fit_series(values, count, series);
    for (int order = 0; order < count; order++)
        for (int power = order + 1; power >= 0; power--) {
            if (power <= order)
                powers[(size_t)(count - 1 - power) * stride] += series[order] * now[power];
            const double next = (power ? (order ? 2 : 1) * now[power - 1] : 0) - before[power];
            before[power] = now[power];
            now[power] = next;
        }
}

static void fit_kernel(ta_w_plan *plan, const kernel *shape)
{
    double values[2][TA_MAX_TERMS];
    plan->band = 0.5 / shape->oversampling;
    plan->terms = shape->support + 3;
    plan->w_terms = plan->layers > 1 ? (shape->support + 7) / 2 * 2 : 2;
    plan->w_taps[0][1][0] = plan->layers == 1;
    for (int tap = 0; tap < shape->support; tap++) {
        const double middle = (shape->support - 1) * 0.5 - tap;
        for (int at = 0; at < plan->terms; at++)
            values[0][at] = kernel_at(shape, middle + node(at, plan->terms) / 2);
        fit_powers(values[0], plan->terms, &plan->taps[0][0] + tap, TA_MAX_SUPPORT);
        for (int at = 0; at < plan->w_terms; at++) {
            const double cells = middle + node(at, plan->w_terms) / 2;
            values[0][at] = kernel_at(shape, cells) * cos(2 * M_PI * plan->band * cells);
            values[1][at] = kernel_at(shape, cells) * sin(2 * M_PI * plan->band * cells);
        }
        for (int part = 0; part < 2 && plan->layers > 1; part++)
            fit_powers(values[part], plan->w_terms, &plan->w_taps[tap][0][0] + part, 2);
    }
    for (int at = 0; at < TA_MAX_TERMS; at++)
        values[0][at] = transform_at(shape, plan->band * sqrt((1 + node(at, TA_MAX_TERMS)) / 2));
    fit_series(values[0], TA_MAX_TERMS, plan->transform);
}

/* Whole tiles, at least two, in a number that FFTW is quick with. */
static int grid_size(int size, double oversampling)
{
    for (int tiles = TA_MAX_OF(2, (int)ceil(size * oversampling / TA_UV_TILE));; tiles++) {
        int rest = tiles;
        for (int factor = 2; factor <= 7; factor++)
            while (rest % factor == 0)
                rest /= factor;
        if (rest == 1)
            return tiles * TA_UV_TILE;
    }
}

/* Undoing the taper magnifies rounding, and most at the image's corner. */
static bool is_accurate(const kernel *shape, bool single, int axes, double accuracy)
{
    const double edge = M_PI / (2 * shape->oversampling * shape->beta);
    const double taper = exp(shape->beta * shape->support * (1 - sqrt(1 - edge * edge)));
    const double rounding = 3 * (single ? FLT_EPSILON : DBL_EPSILON) * pow(0.55 * taper, axes);
    /* The bound on rounding alone keeps the two directions adjoint, however coarse the accuracy is. */
    return axes * shape->error + rounding <= accuracy && rounding <= (single ? 1e-5 : 1e-12);
}

/* Measured nanoseconds. Only their ratios matter, and they must not depend on the machine. */
static double transform_cost(const ta_w_plan *plan, const ta_vis_extent *extent, const int grid[2])
{
    const double rows = grid[1] * fmin(1, 2 * extent->reach[1] * plan->pixel[1]);
    const double points = rows * grid[0] * log2(grid[0]) + 1.0 * plan->size[0] * grid[1] * log2(grid[1]);
    return (plan->single ? 0.25 : 0.4) * points + 4.0 * plan->size[0] * plan->size[1];
}

static double spreading_cost(const ta_w_plan *plan, int support)
{
    return 8 + 1.2 * support * ta_div_up(support, plan->single ? 8 : 4);
}

ta_status ta_gridder_check(ta_gridder_options *options, bool single, ta_error *err)
{
    const double finest = single ? 1e-5 : 1e-12;
    options->pixel_y = options->pixel_y != 0 ? options->pixel_y : options->pixel_x;
    options->accuracy = options->accuracy != 0 ? options->accuracy : 1e-5;
    if (TA_MIN_OF(options->nx, options->ny) < 1 || TA_MAX_OF(options->nx, options->ny) > TA_MAX_IMAGE_SIDE)
        return TA_FAIL(err, TA_ERR_ARGUMENT, "an image has 1 to %d pixels a side, not %d x %d",
                       TA_MAX_IMAGE_SIDE, options->nx, options->ny);
    if (!(options->pixel_x > 0 && options->pixel_x <= 1 && options->pixel_y > 0 && options->pixel_y <= 1))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "a pixel is above 0 and at most 1 radian wide, not %g x %g",
                       options->pixel_x, options->pixel_y);
    if (!(options->accuracy >= finest && options->accuracy <= 0.1))
        return TA_FAIL(err, TA_ERR_ARGUMENT, "the accuracy goes from %g to 0.1%s, and is %g", finest,
                       single ? " in single precision" : "", options->accuracy);
    return TA_OK;
}

ta_status ta_w_plan_make(const ta_gridder_options *options, bool single, const ta_vis_extent *extent,
                         size_t batches, ta_w_plan *plan, ta_error *err)
{
    *plan = (ta_w_plan){.size = {options->nx, options->ny},
                        .pixel = {options->pixel_x, options->pixel_y},
                        .single = single,
                        .ignore_w = options->ignore_w};
    double corner = 0;
    for (int axis = 0; axis < 2; axis++) {
        const int half = plan->size[axis] / 2;
        corner += pow(half * plan->pixel[axis], 2);
        if (extent->reach[axis] * plan->pixel[axis] >= TA_MAX_TURNS)
            return TA_FAIL(err, TA_ERR_LIMIT, "a baseline of %g wavelengths is too long for pixels of %g rad",
                           extent->reach[axis], plan->pixel[axis]);
    }
    plan->depth = plan->ignore_w ? 0 : -ta_n_minus_one(corner) / 2;
    const double w_error = 4 * M_PI * plan->depth * extent->reach[2];
    const bool flat = w_error <= options->accuracy / 4;
    const double turns = (extent->reach[2] - extent->least_w) * 2 * plan->depth;

    /* The last is the most accurate, and is enough for whatever the options admit. */
    const kernel *best = &kernels[TA_COUNT_OF(kernels) - 1];
    double least = INFINITY;
    for (const kernel *shape = kernels; shape < kernels + TA_COUNT_OF(kernels); shape++) {
        const int grid[2] = {grid_size(plan->size[0], shape->oversampling),
                             grid_size(plan->size[1], shape->oversampling)};
        const int layers = flat ? 1 : shape->support;
        const double planes = floor(turns * shape->oversampling) + layers;
        const double cost = planes * (double)batches * transform_cost(plan, extent, grid) +
                            layers * (double)extent->count * spreading_cost(plan, shape->support);
        if (cost < least &&
            is_accurate(shape, single, flat ? 2 : 3, options->accuracy - (flat ? w_error : 0))) {
            least = cost;
            best = shape;
        }
    }
    plan->support = best->support;
    plan->layers = flat ? 1 : best->support;
    for (int axis = 0; axis < 2; axis++)
        plan->grid[axis] = grid_size(plan->size[axis], best->oversampling);
    if (!flat) {
        plan->least_w = extent->least_w;
        plan->planes_per_w = 2 * plan->depth * best->oversampling;
        plan->w_step = 1 / plan->planes_per_w;
        plan->first_w = plan->least_w - (plan->support - 2) * 0.5 * plan->w_step;
    }
    const double planes = floor((extent->reach[2] - plan->least_w) * plan->planes_per_w) + plan->layers;
    if (planes > TA_MAX_W_PLANES)
        return TA_FAIL(err, TA_ERR_LIMIT,
                       "a field of %.3g degrees with w up to %.3g wavelengths takes %.3g w planes, and the "
                       "limit is %d: image a smaller field",
                       plan->size[0] * plan->pixel[0] * 180 / M_PI, extent->reach[2], planes,
                       TA_MAX_W_PLANES);
    plan->planes = (int)planes;

    /* Too few planes leave cores idle. Parts repeat the transforms, so they are for where those are cheap. */
    const double per_plane = (double)extent->count / (double)batches * plan->layers / planes;
    const double parts = per_plane * spreading_cost(plan, plan->support) /
                         (2 * transform_cost(plan, extent, plan->grid) + 1e5);
    plan->parts = (int)fmax(1, fmin(parts, 32 / planes));
    fit_kernel(plan, best);
    if (!options->plan)
        return TA_OK;
    const ta_gridder_plan told = {sizeof told, plan->support, plan->grid[0], plan->grid[1], plan->planes};
    return ta_write_sized(options->plan, &told, sizeof told, "ta_gridder_plan", err);
}

enum { RUN = 32 };

/* Replaces frequencies by the kernel's transform there. */
static void look_up_transform(const ta_w_plan *plan, double values[RUN])
{
    double x[RUN], last[RUN] = {0}, before[RUN] = {0};
    for (int i = 0; i < RUN; i++)
        x[i] = values[i] * values[i] * (2 / (plan->band * plan->band)) - 1;
    for (int order = TA_MAX_TERMS - 1; order > 0; order--)
        for (int i = 0; i < RUN; i++) {
            const double next = 2 * x[i] * last[i] + (plan->transform[order] - before[i]);
            before[i] = last[i];
            last[i] = next;
        }
    for (int i = 0; i < RUN; i++)
        values[i] = x[i] * last[i] + (plan->transform[0] - before[i]);
}

/* The factors for the pixels `i` and 0, 1, 2 ... away from the centre. */
static void find_factors(const ta_w_plan *plan, double *const tapers[2], int i, double *factors)
{
    for (int first = 0; first <= plan->size[1] / 2; first += RUN) {
        double n[RUN], w_taper[RUN];
        for (int j = 0; j < RUN; j++) {
            const double x = i * plan->pixel[0], y = (first + j) * plan->pixel[1];
            const double below = plan->ignore_w ? 0 : ta_n_minus_one(x * x + y * y);
            n[j] = plan->omits_n && below > -1 ? 1 : 1 + below;
            w_taper[j] = plan->layers > 1 ? (below + plan->depth) * plan->w_step : 1;
        }
        if (plan->layers > 1)
            look_up_transform(plan, w_taper);
        for (int j = 0; j < RUN; j++)
            factors[first + j] = n[j] > 0 ? 1 / (tapers[0][i] * tapers[1][first + j] * w_taper[j] * n[j]) : 0;
    }
}

ta_status ta_w_plan_correct(const ta_w_plan *plan, void *image, bool single, ta_error *err)
{
    const int nx = plan->size[0], ny = plan->size[1];
    const size_t length = (size_t)TA_MAX_OF(nx, ny) / 2 + RUN;
    double *factors = ta_alloc(3 * length, sizeof *factors, err);
    if (!factors)
        return TA_ERR_MEMORY;
    double *const tapers[2] = {factors + length, factors + 2 * length};
    for (int axis = 0; axis < 2; axis++)
        for (int first = 0; first <= plan->size[axis] / 2; first += RUN) {
            for (int i = first; i < first + RUN; i++)
                tapers[axis][i] = (double)i / plan->grid[axis];
            look_up_transform(plan, tapers[axis] + first);
        }
    for (int away = 0; away <= nx / 2; away++) {
        find_factors(plan, tapers, away, factors);
        for (int i = nx / 2 - away; i <= nx / 2 + away && i < nx; i += TA_MAX_OF(2 * away, 1))
            for (int j = 0; j < ny; j++) {
                const size_t at = (size_t)i * (size_t)ny + (size_t)j;
                ta_set_real(image, single, at, ta_real_at(image, single, at) * factors[abs(j - ny / 2)]);
            }
    }
    free(factors);
    return TA_OK;
}

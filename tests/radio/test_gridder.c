/* The gridder against the direct sum. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <tilealg/radio/gridder.h>

#include "support/support.h"

typedef struct {
    ta_sampling sampling;
    ta_gridder_options options;
    ta_gridder_plan plan;
    ta_flow_options flow;
    bool single;
    size_t points, pixels;
    double frequencies[5], *uvw, *weights, *values, *image;
} problem;

/* From -1 to 1, and exact as a float. */
static double uniform(uint64_t *seed)
{
    return (random_below(seed, 1 << 24) - (1 << 23)) / (double)(1 << 23);
}

static double *random_array(uint64_t *seed, size_t count)
{
    double *values = calloc(count + 1, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = uniform(seed);
    return values;
}

/* `field` is in radians; `reach` is in turns per pixel, and wraps past 0.5; `w` is in wavelengths. */
static void pose(problem *p, uint64_t *seed, size_t rows, int nx, int ny, double field, double reach,
                 double w)
{
    const int channels = 1 + random_below(seed, 5);
    *p = (problem){.options = {sizeof p->options, nx, ny, field / nx, 0.8 * field / ny, .plan = &p->plan},
                   .plan = {.size = sizeof p->plan},
                   .flow = {sizeof p->flow, .threads = 2},
                   .points = rows * (size_t)channels,
                   .pixels = (size_t)nx * (size_t)ny};
    for (int i = 0; i < channels; i++)
        p->frequencies[i] = 299792458.0 * (1 - 0.07 * i);
    p->uvw = random_array(seed, 3 * rows);
    const double scales[] = {reach / p->options.pixel_x, reach / p->options.pixel_y, w};
    for (size_t i = 0; i < 3 * rows; i++)
        p->uvw[i] *= scales[i % 3];
    p->sampling = (ta_sampling){sizeof p->sampling, rows, channels, p->uvw, p->frequencies};
    p->weights = random_array(seed, p->points);
    for (size_t i = 0; i < p->points; i++)
        p->weights[i] = i % 7 == 3 ? 0 : fabs(p->weights[i]);
    p->values = random_array(seed, 2 * p->points);
    p->image = random_array(seed, p->pixels);
}

static void drop(problem *p)
{
    free(p->uvw);
    free(p->weights);
    free(p->values);
    free(p->image);
}

static float *as_floats(const double *values, size_t count)
{
    float *floats = calloc(count + 1, sizeof *floats);
    for (size_t i = 0; i < count; i++)
        floats[i] = (float)values[i];
    return floats;
}

static ta_status apply(problem *p, bool degrids, double *out, ta_error *err)
{
    ta_flow *flow;
    ta_status status = ta_flow_new(&p->flow, &flow, err);
    if (status != TA_OK)
        return status;
    const double *in = degrids ? p->image : p->values;
    if (p->single) {
        const size_t count = degrids ? 2 * p->points : p->pixels;
        float *from = as_floats(in, degrids ? p->pixels : 2 * p->points), *to = as_floats(out, count);
        float *weights = as_floats(p->weights, p->points);
        status = (degrids ? ta_degrid_visibilities_float : ta_grid_visibilities_float)(
            flow, &p->sampling, from, weights, &p->options, to, err);
        for (size_t i = 0; i < count; i++)
            out[i] = to[i];
        free(from);
        free(to);
        free(weights);
    } else {
        status = (degrids ? ta_degrid_visibilities : ta_grid_visibilities)(flow, &p->sampling, in, p->weights,
                                                                           &p->options, out, err);
    }
    ta_flow_free(flow);
    return status;
}

static void sum_directly(const problem *p, double *image, double *values)
{
    const ta_gridder_options *o = &p->options;
    for (size_t pixel = 0; pixel < p->pixels; pixel++) {
        const int i = (int)pixel / o->ny - o->nx / 2, j = (int)pixel % o->ny - o->ny / 2;
        const double x = i * o->pixel_x, y = j * o->pixel_y, square = o->ignore_w ? 0 : x * x + y * y;
        const double n = square < 1 ? sqrt(1 - square) : 0;
        for (size_t k = 0; k < p->points && n > 0; k++) {
            const double *uvw = p->uvw + 3 * (k / (size_t)p->sampling.channels);
            const double turns = (uvw[0] * x + uvw[1] * y + uvw[2] * square / (1 + n)) *
                                 p->frequencies[k % (size_t)p->sampling.channels] / 299792458.0;
            const double c = cos(2 * M_PI * turns) * p->weights[k] / n,
                         s = sin(2 * M_PI * turns) * p->weights[k] / n;
            image[pixel] += p->values[2 * k] * c - p->values[2 * k + 1] * s;
            values[2 * k] += p->image[pixel] * c;
            values[2 * k + 1] -= p->image[pixel] * s;
        }
    }
}

static double dot(const double *a, const double *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static double relative_error(const double *got, const double *wanted, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += pow(got[i] - wanted[i], 2);
    return sqrt(sum / dot(wanted, wanted, count));
}

static void check(problem *p)
{
    const size_t reals = 2 * p->points, both = p->pixels + reals;
    double *image = calloc(2 * both, sizeof *image), *values = image + p->pixels;
    sum_directly(p, image + both, values + both);
    assert_ok(apply(p, false, image, &err));
    assert_ok(apply(p, true, values, &err));
    const double gridding = relative_error(image, image + both, p->pixels);
    const double degridding = relative_error(values, values + both, reals);
    const double asymmetry = fabs(dot(p->values, values, reals) - dot(p->image, image, p->pixels)) /
                             sqrt(fmin(dot(p->values, p->values, reals) * dot(values, values, reals),
                                       dot(p->image, p->image, p->pixels) * dot(image, image, p->pixels)));
    const double rounding = p->single ? 1e-6 : 1e-13;
    if (!(gridding <= p->options.accuracy && degridding <= p->options.accuracy && asymmetry <= rounding))
        fail_msg("%d x %d, support %d, %d planes: errors %g and %g for %g, and adjoint to %g", p->options.nx,
                 p->options.ny, p->plan.support, p->plan.planes, gridding, degridding, p->options.accuracy,
                 asymmetry);
    free(image);
}

static void both_directions_keep_the_accuracy_and_are_adjoint(void)
{
    static const double fields[] = {1e-9, 1e-3, 0.05, 0.4, 1.2, 2.5};
    uint64_t seed = 1 + (uint64_t)ta_cpu_path();
    for (int round = 0; round < 108; round++) {
        problem p;
        const int nx = 1 + random_below(&seed, 70), ny = 2 + random_below(&seed, 50);
        const double field = fields[random_below(&seed, 6)];
        pose(&p, &seed, 30, nx, ny, fmin(field, fmin(nx, ny)), round % 5 ? 0.45 : 1.7,
             fmin(8 / field / field, 1e6));
        p.single = round % 3 == 0;
        p.options.accuracy = p.single ? pow(10, -1 - round / 3 % 5) : pow(10, -1 - round / 3 % 12);
        p.options.ignore_w = round % 11 == 0;
        check(&p);
        drop(&p);
    }
}

/* The taper is deepest there. A large image with few visibilities gets the smallest grid that will do. */
static void a_source_in_the_corner_keeps_the_accuracy(void)
{
    uint64_t seed = 2;
    for (int digits = 2; digits <= 16; digits++) {
        problem p;
        pose(&p, &seed, 8, 128, 64, 0.3, 0.5, 100);
        memset(p.image + 1, 0, (p.pixels - 1) * sizeof *p.image);
        p.single = digits > 12;
        p.options.accuracy = pow(10, p.single ? 11 - digits : -digits);
        check(&p);
        drop(&p);
    }
}

static void only_a_narrow_field_takes_one_plane(void)
{
    uint64_t seed = 3;
    for (int wide = 0; wide < 2; wide++) {
        problem p;
        pose(&p, &seed, 50, 32, 32, wide ? 1e-5 : 1e-9, 0.4, 1e9);
        p.options.accuracy = 1e-5;
        check(&p);
        assert_int_equal(p.plan.planes > 1, wide);
        drop(&p);
    }
}

/* Crowded enough to be split into parts, and under the small limit into batches. */
static void threads_change_no_bit_and_batches_keep_the_accuracy(void)
{
    uint64_t seed = 4;
    for (int round = 0; round < 4; round++) {
        problem p;
        pose(&p, &seed, 30000, 6, 4, 0.1, 0.3, round % 2 ? 300 : 0);
        p.single = round < 2;
        p.options.accuracy = 1e-5;
        p.flow.memory = 1 << 20;
        check(&p);
        for (int degrids = 0; degrids < 2; degrids++) {
            const size_t count = degrids ? 2 * p.points : p.pixels;
            double *results = calloc(2 * count, sizeof *results);
            p.flow = (ta_flow_options){sizeof p.flow, .threads = 1, .memory = 2 << 20};
            assert_ok(apply(&p, degrids, results, &err));
            p.flow.threads = 5;
            assert_ok(apply(&p, degrids, results + count, &err));
            assert_true(memcmp((void *)results, (void *)(results + count), count * sizeof *results) == 0);
            free(results);
        }
        drop(&p);
    }
}

static void bad_input_is_named(void)
{
    uint64_t seed = 5;
    problem p;
    double out[256] = {1};
    pose(&p, &seed, 10, 16, 16, 0.1, 0.4, 100);
    p.values[6] = NAN; /* its weight is 0 */
    assert_ok(apply(&p, false, out, &err));
    assert_true(isfinite(out[0]));
    p.values[1] = NAN;
    assert_fails(apply(&p, false, out, &err), TA_ERR_ARGUMENT, "value of row 0, channel 0");
    p.image[18] = INFINITY;
    assert_fails(apply(&p, true, out, &err), TA_ERR_ARGUMENT, "pixel [1][2]");
    p.values[1] = 0;
    p.uvw[2] = NAN;
    assert_fails(apply(&p, false, out, &err), TA_ERR_ARGUMENT, "uvw or frequency of row 0");
    p.uvw[2] = 1e12;
    assert_fails(apply(&p, false, out, &err), TA_ERR_LIMIT, "w planes");
    p.uvw[0] = 1e100;
    assert_fails(apply(&p, false, out, &err), TA_ERR_LIMIT, "too long");
    p.uvw[0] = p.uvw[2] = 0;
    p.flow.memory = 100000;
    assert_fails(apply(&p, false, out, &err), TA_ERR_LIMIT, "16 x 16 pixels needs");
    p.flow.memory = 0;
    p.sampling.rows = 0;
    assert_ok(apply(&p, false, out, &err));
    assert_true(dot(out, out, p.pixels) == 0);
    p.single = true;
    p.options.accuracy = 1e-6;
    assert_fails(apply(&p, false, out, &err), TA_ERR_ARGUMENT, "single precision");
    p.options.pixel_x = 0;
    assert_fails(apply(&p, false, out, &err), TA_ERR_ARGUMENT, "a pixel is above 0");
    p.options.nx = 0;
    assert_fails(apply(&p, false, out, &err), TA_ERR_ARGUMENT, "not 0 x 16");
    drop(&p);
}

static ta_status there_and_back(void *p, ta_error *err)
{
    double out[128];
    const ta_status status = apply(p, false, out, err);
    return status == TA_OK ? apply(p, true, out, err) : status;
}

static void any_allocation_may_fail(void)
{
    uint64_t seed = 6;
    problem p;
    pose(&p, &seed, 4, 10, 10, 0.1, 0.4, 0);
    p.flow.threads = 1;
    fail_each_allocation(there_and_back, &p);
    drop(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        each_cpu_test(both_directions_keep_the_accuracy_and_are_adjoint),
        plain_test(a_source_in_the_corner_keeps_the_accuracy),
        plain_test(only_a_narrow_field_takes_one_plane),
        plain_test(threads_change_no_bit_and_batches_keep_the_accuracy),
        plain_test(bad_input_is_named),
        plain_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

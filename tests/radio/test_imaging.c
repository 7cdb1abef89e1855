/* Imaging through the C interface. test_image_command.py compares pixels with the direct sum. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <tilealg/radio/imaging.h>

#include "support/support.h"
#include "uvfits_sample.h"

/* The examples of docs/imaging.md. */
static ta_status clean_to_file(ta_flow *flow, const char *input, const char *output, ta_error *err)
{
    const ta_imaging_options *options =
        TA_OPTIONS(ta_imaging_options, .nx = 32, .weighting = TA_WEIGHT_BRIGGS, .threshold = 0.05);
    ta_observation *observation;
    ta_sky_image *image = NULL;
    ta_status status = ta_observation_open(&input, 1, NULL, &observation, err);
    if (status == TA_OK)
        status = ta_sky_image_make(flow, observation, options, &image, err);
    if (status == TA_OK)
        status = ta_sky_image_write(image, TA_IMAGE_RESTORED, output, NULL, err);
    ta_sky_image_free(image);
    ta_observation_close(observation);
    return status;
}

static ta_status grid_two_rows(ta_flow *flow, double image[64 * 64], ta_error *err)
{
    const double uvw[] = {120, 35, 8, -60, 210, -14}, frequencies[] = {1.4e9};
    const double values[] = {1, 0, 0.5, -0.5};
    const ta_sampling *sampling =
        TA_OPTIONS(ta_sampling, .rows = 2, .channels = 1, .uvw = uvw, .frequencies = frequencies);
    const ta_gridder_options *options =
        TA_OPTIONS(ta_gridder_options, .nx = 64, .ny = 64, .pixel_x = 2e-4, .accuracy = 1e-9);
    return ta_grid_visibilities(flow, sampling, values, NULL, options, image, err);
}

static ta_flow *new_flow(int threads, size_t memory)
{
    ta_flow *flow;
    assert_ok(ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = threads, .memory = memory), &flow, &err));
    return flow;
}

static ta_observation *open_sample(long rows)
{
    ta_observation *observation;
    assert_int_equal(write_uvfits_sample("in.uvfits", rows), 0);
    assert_ok(ta_observation_open((const char *[]){"in.uvfits", "in.uvfits"}, 2, NULL, &observation, &err));
    return observation;
}

static void the_examples_work(void)
{
    static double pixels[64 * 64];
    ta_flow *flow = new_flow(2, 0);
    assert_ok(grid_two_rows(flow, pixels, &err));
    assert_true(fabs(pixels[32 * 64 + 32] - 1.5) < 1e-8);
    assert_int_equal(write_uvfits_sample("in.uvfits", 100), 0);
    assert_ok(clean_to_file(flow, "in.uvfits", "out.fits", &err));
    assert_int_equal(remove("out.fits"), 0);
    ta_flow_free(flow);
}

static void fields_and_windows_are_shared_between_files(void)
{
    ta_observation *observation = open_sample(11);
    assert_string_equal(ta_observation_field(observation, 1)->name, "two");
    assert_true(fabs(ta_observation_field(observation, 1)->dec - M_PI / 90) < 1e-15);
    assert_null(ta_observation_field(observation, 2));
    assert_same_double(ta_observation_window(observation, 0)->frequencies[2], 1.02e9);
    assert_same_double(ta_observation_window(observation, 1)->frequencies[2], 1.08e9);
    assert_null(ta_observation_window(observation, -1));
    assert_int_equal(ta_observation_rows(observation, 0, 1), 12);
    assert_int_equal(ta_observation_rows(observation, 1, -1), 20);

    ta_flow *flow = new_flow(1, 0);
    ta_sky_image *image;
    ta_imaging_options options = {sizeof options, .field = 2};
    assert_fails(ta_sky_image_make(flow, observation, &options, &image, &err), TA_ERR_ARGUMENT, "no field 2");
    options = (ta_imaging_options){sizeof options, .windows = (int[]){2}, .window_count = 1};
    assert_fails(ta_sky_image_make(flow, observation, &options, &image, &err), TA_ERR_ARGUMENT,
                 "from 0 to 1");
    ta_flow_cancel(flow);
    assert_fails(ta_sky_image_make(flow, observation, NULL, &image, &err), TA_ERR_CANCELLED, "cancelled");
    assert_null(image);
    ta_flow_free(flow);

    flow = new_flow(1, 0);
    assert_int_equal(write_uvfits_sample("in.uvfits", 5), 0);
    assert_fails(ta_sky_image_make(flow, observation, NULL, &image, &err), TA_ERR_IO, "has changed");
    ta_flow_free(flow);
    ta_observation_close(observation);
}

static void clean_in_batches_has_the_same_bits_on_any_threads(void)
{
    ta_observation *observation = open_sample(6000);
    ta_sky_image *images[2];
    for (int i = 0; i < 2; i++) {
        ta_flow *flow = new_flow(1 + 3 * i, 3 << 20);
        const ta_imaging_options options = {sizeof options,   .field = 1,        .nx = 16,
                                            .accuracy = 1e-3, .threshold = 0.01, .gain = 0.95};
        assert_ok(ta_sky_image_make(flow, observation, &options, &images[i], &err));
        ta_flow_free(flow);
    }
    assert_int_equal(images[0]->clean_end, TA_CLEAN_THRESHOLD);
    assert_true(fabs(images[0]->pixels[TA_IMAGE_MODEL][8 * 16 + 8] - 2) < 0.011);
    for (int kind = 0; kind <= TA_IMAGE_RESTORED; kind++)
        assert_memory_equal(images[0]->pixels[kind], images[1]->pixels[kind], sizeof(double[16][16]));
    ta_sky_image_free(images[0]);
    ta_sky_image_free(images[1]);
    ta_observation_close(observation);
}

static ta_status clean_briefly(void *user, ta_error *err)
{
    (void)user;
    const ta_imaging_options options = {sizeof options, .nx = 4, .scale = 1e-9,
                                        .weighting = TA_WEIGHT_UNIFORM, .iterations = 1};
    ta_flow *flow;
    ta_observation *observation = NULL;
    ta_sky_image *image = NULL;
    ta_status status = ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 1), &flow, err);
    if (status == TA_OK)
        status = ta_observation_open((const char *[]){"in.uvfits"}, 1, NULL, &observation, err);
    if (status == TA_OK)
        status = ta_sky_image_make(flow, observation, &options, &image, err);
    ta_sky_image_free(image);
    ta_observation_close(observation);
    ta_flow_free(flow);
    return status;
}

static void any_allocation_may_fail(void)
{
    assert_int_equal(write_uvfits_sample("in.uvfits", 6), 0);
    fail_each_allocation(clean_briefly, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        plain_test(the_examples_work),
        plain_test(fields_and_windows_are_shared_between_files),
        plain_test(clean_in_batches_has_the_same_bits_on_any_threads),
        plain_test(any_allocation_may_fail),
    };
    char folder[] = "imaging-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0)
        return 1;
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    return remove("in.uvfits") || chdir("..") || rmdir(folder) || failures;
}

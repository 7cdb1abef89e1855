/* The VLBI functions from C: threads, CPU paths, failing allocations, cancellation and wrong calls. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <tilealg/radio/fringe.h>
#include <tilealg/radio/simulate.h>

#include "support/support.h"

static const ta_sub_band band = {.sky_frequency = 8.4e9};
static const char *const paths[] = {"a.vdif", "b.vdif"};

typedef struct {
    int threads;
    double duration;
    bool cancels;
    ta_flow *flow;
    ta_recording *recordings[2];
    ta_spectra *spectra;
    ta_fringe found;
} observation;

static ta_status keep_fringe(const ta_fringe *fringe, void *user, ta_error *err)
{
    (void)err;
    ((observation *)user)->found = *fringe;
    return TA_OK;
}

#define TRY(call)                        \
    do {                                 \
        const ta_status status = (call); \
        if (status != TA_OK)             \
            return status;               \
    } while (0)

static ta_status run_steps(observation *run, ta_error *err)
{
    TRY(ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = run->threads), &run->flow, err));
    for (int i = 0; i < 2; i++) {
        TRY(ta_recording_simulate(run->flow,
                                  TA_OPTIONS(ta_simulation_options, .sample_rate = 16e6, .bands = &band,
                                             .band_count = 1, .duration = run->duration, .correlation = 0.3,
                                             .station = i, .delay = {i * 1.01e-5, i * 1e-6}),
                                  paths[i], err));
        TRY(ta_recording_open(run->flow, paths[i], NULL, &run->recordings[i], err));
    }
    ta_inspection *inspection;
    TRY(ta_recording_inspect(run->flow, run->recordings[0], &inspection, err));
    assert_int_equal(inspection->levels->count, lround(run->duration * 16e6));
    ta_inspection_free(inspection);
    if (run->cancels)
        ta_flow_cancel(run->flow);
    const ta_station *stations[] = {TA_OPTIONS(ta_station, .name = "A", .recording = run->recordings[0]),
                                    TA_OPTIONS(ta_station, .name = "B", .recording = run->recordings[1],
                                               .delays = &(ta_delay){.terms = {1e-5, 1e-6}},
                                               .delay_count = 1)};
    TRY(ta_correlate(run->flow, stations, 2,
                     TA_OPTIONS(ta_correlation_options, .bands = &band, .band_count = 1, .channels = 16,
                                .integration = run->duration / 3),
                     "vis.fits", NULL, err));
    TRY(ta_spectra_open("vis.fits", &run->spectra, err));
    return ta_fringe_search(run->flow, run->spectra,
                            TA_OPTIONS(ta_fringe_options, .interval = run->duration * 0.6), keep_fringe, run,
                            err);
}

static ta_status observe(void *user, ta_error *err)
{
    observation *given = user, run = *given;
    const ta_status status = run_steps(&run, err);
    given->found = run.found;
    ta_spectra_close(run.spectra);
    for (int i = 0; i < 2; i++)
        ta_recording_close(run.recordings[i]);
    ta_flow_free(run.flow);
    return status;
}

static void the_fringe_is_the_same_on_any_threads(void)
{
    observation one = {.threads = 1, .duration = 0.04}, three = {.threads = 3, .duration = 0.04};
    assert_ok(observe(&one, &err));
    assert_ok(observe(&three, &err));
    assert_true(one.found.detected && fabs(one.found.delay - 1e-7) < 5e-9);
    assert_same_double(one.found.delay, three.found.delay);
    assert_same_double(one.found.snr, three.found.snr);
}

static void the_picture_has_the_peak_where_the_search_found_it(void)
{
    static ta_fringe_plane views[2];
    assert_ok(observe(&(observation){.threads = 1, .duration = 0.01}, &err));
    ta_spectra *spectra;
    assert_ok(ta_spectra_open("vis.fits", &spectra, &err));
    assert_fails(ta_fringe_draw(spectra, NULL, 1, &views[0], &views[1], &err), TA_ERR_MISMATCH, "no data");
    assert_ok(ta_fringe_draw(spectra, NULL, 0, &views[0], &views[1], &err));
    ta_spectra_close(spectra);
    for (const ta_fringe_plane *view = views; view < views + 2; view++) {
        const float *row = view->snr[TA_FRINGE_PLANE_SIDE / 2];
        int best = 0;
        for (int x = 0; x < TA_FRINGE_PLANE_SIDE; x++)
            best = row[x] > row[best] ? x : best;
        const double delay =
            view->delays[0] + (view->delays[1] - view->delays[0]) * (best + 0.5) / TA_FRINGE_PLANE_SIDE;
        assert_true(fabs(delay - 1e-7) < 2e-8 && row[best] > 7);
    }
}

static void failures_leave_nothing(void)
{
    fail_each_allocation(observe, &(observation){.threads = 1, .duration = 0.002});
    assert_int_equal(unlink("vis.fits"), 0);
    assert_fails(observe(&(observation){.threads = 2, .duration = 0.002, .cancels = true}, &err),
                 TA_ERR_CANCELLED, "");
    assert_int_not_equal(access("vis.fits", F_OK), 0);
}

static const double positions[2][3] = {{6378137, 0, 0}, {6378000, 40000, 0}};
static const ta_geometry geometry = {sizeof geometry, .ra = 1.75, .dec = 0.2};

static ta_status correlate_in_place(ta_flow *flow, ta_recording **recording, ta_spectra **spectra,
                                    ta_error *err)
{
    const ta_sub_band bands[] = {{.sky_frequency = 8.4e9}, {.sky_frequency = 8.5e9}};
    TRY(ta_recording_open(flow, paths[0], NULL, recording, err));
    const ta_station *stations[] = {TA_OPTIONS(ta_station, .name = "A", .recording = *recording,
                                               .bands = (int[2]){0}, .position = positions[0]),
                                    TA_OPTIONS(ta_station, .name = "B", .recording = *recording,
                                               .bands = (int[2]){0}, .position = positions[1])};
    TRY(ta_correlate(flow, stations, 2,
                     TA_OPTIONS(ta_correlation_options, .bands = bands, .band_count = 2, .channels = 8,
                                .duration = 1e-4, .geometry = &geometry, .uvfits = "vis.uvfits"),
                     "vis.fits", NULL, err));
    TRY(ta_spectra_open("vis.fits", spectra, err));
    observation run = {0};
    TRY(ta_fringe_search(flow, *spectra, TA_OPTIONS(ta_fringe_options, .multi_band = true), keep_fringe, &run,
                         err));
    assert_true(run.found.band == TA_ALL_BANDS && run.found.ambiguity == 1e-8);
    return TA_OK;
}

static ta_status observe_in_place(void *user, ta_error *err)
{
    (void)user;
    ta_flow *flow;
    ta_recording *recording = NULL;
    ta_spectra *spectra = NULL;
    TRY(ta_flow_new(TA_OPTIONS(ta_flow_options, .threads = 1), &flow, err));
    const ta_status status = correlate_in_place(flow, &recording, &spectra, err);
    ta_spectra_close(spectra);
    ta_recording_close(recording);
    ta_flow_free(flow);
    return status;
}

static void a_geometry_works_or_names_what_it_lacks(void)
{
#ifdef HAS_ERFA
    fail_each_allocation(observe_in_place, NULL);
    assert_true(unlink("vis.fits") == 0 && unlink("vis.uvfits") == 0);
    double uvw[3];
    const ta_instant time = {1704067200, 0};
    assert_ok(ta_station_uvw(&geometry, positions[0], time, uvw, &err));
    assert_true(fabs(hypot(hypot(uvw[0], uvw[1]), uvw[2]) / positions[0][0] - 1) < 2e-4);
    assert_fails(ta_station_uvw(&geometry, NULL, time, uvw, &err), TA_ERR_ARGUMENT, "position");
    assert_fails(ta_station_uvw(&geometry, positions[0], (ta_instant){0}, uvw, &err), TA_ERR_ARGUMENT,
                 "1972");
#else
    assert_fails(observe_in_place(NULL, &err), TA_ERR_UNSUPPORTED, "ERFA");
#endif
}

static void wrong_calls_are_refused(void)
{
    ta_flow *flow;
    ta_recording *recording;
    float samples[4] = {1, 1, 1, 1};
    assert_ok(ta_flow_new(NULL, &flow, &err));
    assert_fails(ta_recording_simulate(flow, NULL, "c.vdif", &err), TA_ERR_ARGUMENT, "sample rate");
    assert_fails(ta_recording_open(flow, NULL, NULL, &recording, &err), TA_ERR_ARGUMENT, "path");
    assert_ok(ta_recording_open(flow, paths[0], NULL, &recording, &err));
    assert_fails(ta_recording_read(recording, 1, 0, 4, samples, &err), TA_ERR_ARGUMENT, "sub-bands");
    assert_ok(ta_recording_read(recording, 0, -2, 4, samples, &err));
    assert_true(samples[1] == 0 && fabsf(samples[2]) >= 1);
    const ta_station *stations[] = {TA_OPTIONS(ta_station, .name = "A,B", .recording = recording)};
    const ta_correlation_options *options =
        TA_OPTIONS(ta_correlation_options, .bands = &band, .band_count = 1);
    assert_fails(ta_correlate(flow, stations, 1, NULL, "vis.fits", NULL, &err), TA_ERR_ARGUMENT,
                 "sky frequencies");
    assert_fails(ta_correlate(flow, stations, 1, options, "vis.fits", NULL, &err), TA_ERR_ARGUMENT, "A,B");
    ta_recording_close(recording);
    ta_flow_free(flow);
}

int main(void)
{
    char folder[] = "vlbi-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0)
        return 1;
    const struct CMUnitTest tests[] = {
        each_cpu_test(the_fringe_is_the_same_on_any_threads),
        plain_test(the_picture_has_the_peak_where_the_search_found_it), plain_test(failures_leave_nothing),
        plain_test(a_geometry_works_or_names_what_it_lacks), plain_test(wrong_calls_are_refused)};
    /* The folder can go only if no draft was left in it. */
    return cmocka_run_group_tests(tests, NULL, NULL) || unlink(paths[0]) != 0 || unlink(paths[1]) != 0 ||
           chdir("..") != 0 || rmdir(folder) != 0;
}
